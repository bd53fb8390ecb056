"""The command lines that a project's README, shell scripts and Makefile give."""

from __future__ import annotations

import os
import re
from collections.abc import Iterator, Sequence
from dataclasses import replace
from itertools import dropwhile

from rewrite.runner import shell
from rewrite.runner.command import Command

_GUIDES = re.compile(r"(?i)readme.*|usage.*|makefile|.*\.(sh|bash)")
_HELP = {"-h", "--help"}
_CODE = re.compile(r"`([^`\n]+)`")
_STARTS = re.compile(r"\b(?:python[\d.]*|cd|export|bash|sh)\s|\./|^\s*(?:--?\w|\w+=)|\\$")
_PLACEHOLDER = re.compile(r"(?<=\s)(?:\[[^\]\n]*\]|\.\.\.)(?=\s|$)|<[\w -/]+>|(?<!\$)\{[\w -/]+\}")


def commands(root: str, sources: Sequence[str]) -> list[Command]:
    """Those that start one of `sources`, a README's first and in its order."""
    known = set(sources)

    def locate(cwd: str, path: str) -> str | None:
        """A guide often leaves unsaid which folder it is in."""
        ending = os.sep + os.path.normpath(path)
        holders = [source.removesuffix(ending) for source in sources if source.endswith(ending)]
        tried = (cwd, root, *holders) if len(holders) == 1 else (cwd, root)
        return next((f for f in tried if os.path.isfile(os.path.join(f, path))), None)

    found: list[Command] = []
    for guide in sorted(
        _guides(root, sources), key=lambda g: ("readme" not in g.lower(), g.count(os.sep), g)
    ):
        text = shell.read(guide)
        reader = shell.Shell(os.path.dirname(guide), {"0": guide, "BASH_SOURCE": guide}, locate)
        found += reader.script(text if guide.endswith("sh") else _code_in(text))
    found = [replace(command, arguments=_filled_in(command.arguments)) for command in found]
    kept = (
        replace(c, python=None, is_named=False)
        for c in found
        if c.file in known and not _HELP & set(c.arguments)
    )
    return list(dict.fromkeys(kept))


def _filled_in(arguments: tuple[str, ...]) -> tuple[str, ...]:
    """Without what the reader is to fill in, which the build supplies if it is required."""
    kept: list[str] = []
    for word in arguments:
        if shell.UNKNOWN not in word:
            kept.append(word)
        elif kept and kept[-1].startswith("-") and "=" not in kept[-1] and word[0] != "-":
            kept.pop()
        elif word[0] != "-":
            rest = arguments[arguments.index(word) + 1 :]  # later positional ones would move up
            return (*kept, *_filled_in(tuple(dropwhile(lambda w: w[:1] != "-", rest))))
    return tuple(kept)


def _guides(root: str, sources: Sequence[str]) -> Iterator[str]:
    """Beside the sources, and in the folders just below the top."""
    folders = {root, *map(os.path.dirname, sources)}
    folders |= {entry.path for entry in _entries(root) if not entry.name.startswith(".")}
    for entry in (entry for folder in folders for entry in _entries(folder)):
        if _GUIDES.fullmatch(entry.name) and entry.is_file():
            yield entry.path


def _entries(folder: str) -> list[os.DirEntry[str]]:
    try:
        return list(os.scandir(folder))
    except OSError:
        return []


def _code_in(prose: str) -> str:
    """Each line, or else the spans of code in it, without what the reader is to fill in."""
    lines = (
        part
        for line in prose.split("\n")
        for part in _CODE.findall(line) or [line if _STARTS.search(line) else ""]
    )
    return _PLACEHOLDER.sub(shell.UNKNOWN, "\n".join(lines))
