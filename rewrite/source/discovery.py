"""Which files a run covers, and where their project begins."""

from __future__ import annotations

import os
import re
from collections.abc import Iterable, Iterator, Sequence
from typing import TYPE_CHECKING

from rewrite.model.errors import ReusefixError
from rewrite.model.finding import Skipped
from rewrite.source.settings import Settings, upwards

if TYPE_CHECKING:
    from pathspec import GitIgnoreSpec

SAVED_SYMBOL = "-symbol.json"
_SUFFIXES = (".py", ".ipynb", SAVED_SYMBOL)
_NEVER = frozenset({"__pycache__", "node_modules", "site-packages", "dist-packages"})
_ENVIRONMENT_MARKS = ("pyvenv.cfg", "conda-meta")
_PROJECT_MARKS = (".git", "pyproject.toml", "setup.py", "reusefix.toml")

_Ignore = tuple[str, "GitIgnoreSpec"]


def common_folder(paths: Sequence[str]) -> str:
    real = [os.path.realpath(path) for path in paths]
    return os.path.commonpath([p if os.path.isdir(p) else os.path.dirname(p) for p in real])


def project_root(folder: str) -> str:
    """The nearest top of a project, or the working directory if that needs nothing above it."""
    here = os.path.realpath(os.getcwd())
    tops = (f for f in upwards(folder) if any(_has(f, mark) for mark in _PROJECT_MARKS))
    top = next(tops, None)
    if here in upwards(folder) and not (top and len(top) > len(here)):
        return top if top and top != here and _reaches_out(folder, top) else here
    return top or next((f for f in upwards(folder) if not _has(f, "__init__.py")), folder)


def _reaches_out(folder: str, top: str) -> bool:
    """Whether a file in it seems to import from above."""
    from pathlib import Path

    names = {name.removesuffix(".py") for name in set(os.listdir(top)) - set(os.listdir(folder))}
    modules = "|".join(name for name in names if name.isidentifier()) or "$^"
    pattern = re.compile(
        rf"sys\.path\b.*(\.\.|dirname.*dirname|parent)|^\s*from\s+\.\.|^\s*(from|import)\s+({modules})\b".encode(),
        re.MULTILINE,
    )
    sources = (Path(path) for path in _walk(folder, [], [], []) if os.access(path, os.R_OK))
    return any(pattern.search(path.read_bytes()) for path in sources if path.is_file())


def _has(folder: str, name: str) -> bool:
    return os.path.exists(os.path.join(folder, name))


def discover(paths: Sequence[str], settings: Settings) -> tuple[list[str], list[Skipped]]:
    """A file that is named outright is always taken, as ruff does."""
    found: dict[str, None] = {}
    skipped: list[Skipped] = []
    for given in paths:
        path = os.path.realpath(given)
        if not os.path.exists(path):
            raise ReusefixError(f"{given} does not exist; name a Python file, notebook or folder")
        if not os.path.isdir(path):
            found[path] = None
            continue
        excluded = _excluded(settings)
        inside = list(_walk(path, _inherited(path), excluded, skipped))
        # A folder is not named for nothing: if git ignores all of it, git has no say.
        found.update(dict.fromkeys(inside or _walk(path, None, excluded, [])))
    return list(found), skipped


def is_left_out(file: str, settings: Settings) -> bool:
    """Whether a file is excluded by the settings, or is part of an installed package."""
    folder = os.path.dirname(file)
    is_installed = bool(_NEVER.intersection(folder.split(os.sep)))
    return is_installed or _ignored(file, _excluded(settings))


def also_from_here(patterns: Iterable[str]) -> Iterator[str]:
    """A path on the command line may start from the working directory, as a shell completes it."""
    for pattern in patterns:
        yield pattern
        if path := re.fullmatch(r"(!?)(.*[/\\].+)", pattern):
            yield path[1] + os.path.realpath(path[2]) + "/" * pattern.endswith("/")


def _excluded(settings: Settings) -> list[_Ignore]:
    patterns = [
        one for pattern in settings.exclude for one in _as_git_would(pattern, settings.root)
    ]
    return [(settings.root, _spec(patterns))] if patterns else []


def _as_git_would(pattern: str, root: str) -> Iterable[str]:
    """Each way to read it, since a pattern that misses lets `fix` edit what it was not to."""
    top = os.path.join(root, "").replace(os.sep, "/")
    paths = (re.sub(r"\\(?=\w)", "/", part.strip()) for part in pattern.split(","))
    anchored = (re.sub(rf"^(!?)(\./|{re.escape(top)})", r"\1/", path) for path in paths)
    return dict.fromkeys([re.sub(r"^\./", "/", pattern), *anchored])


def _spec(patterns: Sequence[str]) -> GitIgnoreSpec:
    from pathspec import GitIgnoreSpec

    def valid(pattern: str) -> bool:  # git passes over a malformed line
        try:
            return GitIgnoreSpec.from_lines([pattern]) is not None
        except ValueError:
            return False

    return GitIgnoreSpec.from_lines(filter(valid, patterns))


def _gitignore(folder: str) -> list[_Ignore]:
    try:
        with open(os.path.join(folder, ".gitignore"), encoding="utf-8-sig", errors="replace") as f:
            return [(folder, _spec(f.read().splitlines()))]
    except OSError:
        return []


def _inherited(folder: str) -> list[_Ignore]:
    """The ignore files above a folder, up to the top of its repository."""
    chain = list(upwards(folder))
    top = next((index for index, above in enumerate(chain) if _has(above, ".git")), 0)
    ignores = [ignore for above in reversed(chain[1 : top + 1]) for ignore in _gitignore(above)]
    return [] if _ignored(folder + "/", ignores) else ignores


def _ignored(path: str, ignores: list[_Ignore]) -> bool:
    for folder, spec in reversed(ignores):
        if path.startswith(folder):
            verdict = spec.check_file(path[len(folder) :].lstrip(os.sep)).include
            if verdict is not None:
                return verdict
    return False


def _walk(
    folder: str, ignores: list[_Ignore] | None, excluded: list[_Ignore], skipped: list[Skipped]
) -> Iterator[str]:
    try:
        entries = sorted(os.scandir(folder), key=lambda entry: entry.name)
    except OSError as error:
        skipped.append(Skipped(folder, error.strerror or str(error)))
        return
    ignores = None if ignores is None else ignores + _gitignore(folder)
    for entry in entries:
        is_folder = entry.is_dir(follow_symlinks=False)
        if not is_folder and not entry.name.lower().endswith(_SUFFIXES):
            continue
        if _ignored(entry.path + ("/" if is_folder else ""), (ignores or []) + excluded):
            continue
        if not is_folder:
            is_linked = entry.is_symlink() and os.path.exists(entry.path)
            yield os.path.realpath(entry.path) if is_linked else entry.path
        elif not (
            entry.name.startswith(".")
            or entry.name in _NEVER
            or any(_has(entry.path, mark) for mark in _ENVIRONMENT_MARKS)
        ):
            yield from _walk(entry.path, ignores, excluded, skipped)
