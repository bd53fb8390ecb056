"""Finds the Python programs that shell text starts. Nothing is run."""

from __future__ import annotations

import itertools
import os
import re
import shlex
from collections.abc import Callable, Iterator, Mapping, Sequence
from pathlib import Path

from rewrite.model.errors import ReusefixError
from rewrite.runner.command import Command

UNKNOWN = "made_up"
_PYTHON = re.compile(r"i?python[\d.]*(\.exe)?|py")
_SHELLS = ("bash", "sh", "zsh", "source", ".")
_KEYWORDS = frozenset("do then else time exec export env nohup sudo { $ >".split())
_LAUNCHERS = frozenset(
    "nice srun stdbuf mpirun mpiexec horovodrun taskset timeout xvfb-run".split()
)
_OPTIONS_WITH_A_VALUE = ("-W", "-X", "-Q")
_ASSIGNMENT = re.compile(r"([A-Za-z_]\w*)=(.*)", re.DOTALL)
_EXPANSION = re.compile(
    r"""\"\$@"|\$\{(\w+|@)(?:\[0\])?(?::?[-=]([^}]*))?\}|\$([A-Za-z_]\w*|[\d@*])"""
)
_SPAN = re.compile(r"""'[^']*'|(?:"[^"]*"|[^'])+""")  # in single quotes, or not
_SUBSTITUTION = re.compile(r"\$\(([^()]*)\)|`([^`]*)`")
_REDIRECTION = re.compile(r"(?:(?<!\S)\d|&)?[<>]+&?")
_QUOTED = r"""'[^']*'|"[^"]*"|\\.|\$\((?:[^()]|\([^()]*\))*\)"""
_PIECE = re.compile(rf"{_QUOTED}|(?<!\S)#.*|{_REDIRECTION.pattern}|.")
_MOST_NESTING = 3

Locate = Callable[[str, str], str | None]


def parse(text: str, cwd: str) -> list[Command]:
    """What `--run` names. Raises ReusefixError unless that is at least one program."""
    text = text.replace(os.sep, "/")  # on Windows a backslash escapes nothing
    is_file = os.path.isfile(os.path.join(cwd, text))
    try:
        found = list(Shell(cwd, os.environ).line(shlex.quote(text) if is_file else text))
    except ValueError as error:
        raise ReusefixError(f"cannot read the command {text!r}: {error}") from None
    if not found:
        raise ReusefixError(
            f"{text!r} names no file that exists in {cwd} and starts Python; --run and the "
            "setting `run` take a script, a notebook, `-m module`, `module:function` or a "
            "shell script"
        )
    return found


def _where_it_stands(cwd: str, path: str) -> str | None:
    return cwd if os.path.isfile(os.path.join(cwd, path)) else None


class Shell:
    """`locate` gives the folder from which a script's path holds, if there is one."""

    def __init__(
        self,
        cwd: str,
        variables: Mapping[str, str],
        locate: Locate = _where_it_stands,
        depth: int = 0,
    ) -> None:
        self.cwd, self.locate, self.depth = cwd, locate, depth
        self.variables = dict(variables)
        self.exported: dict[str, str] = {}
        self._folders: list[str] = []

    def script(self, text: str) -> Iterator[Command]:
        for line in re.sub(r"\\[ \t]*\n", " ", text).split("\n"):
            try:
                yield from self.line(line)
            except ValueError:  # prose, or a quotation over several lines
                continue

    def line(self, line: str) -> Iterator[Command]:
        """Raises ValueError for an open quotation."""
        for text in _simple_commands(line):
            if text == "(":
                self._folders.append(self.cwd)
            elif text == ")":
                self.cwd = self._folders.pop() if self._folders else self.cwd
            else:
                yield from self.words(shlex.split(self._expanded(text)))

    def words(self, words: Sequence[str]) -> Iterator[Command]:
        exports, assigned = "export" in words[:1], {}
        while words and (words[0] in _KEYWORDS or _ASSIGNMENT.fullmatch(words[0])):
            if match := _ASSIGNMENT.fullmatch(words[0]):
                assigned[match[1]] = match[2]
            words = words[1:]
        if not words:
            self.variables |= assigned
            self.exported |= assigned if exports else {}
        elif words[0] == "for" and len(words) > 3:
            self.variables[words[1]] = words[3]
        elif words[0] == "popd":
            self.cwd = self._folders.pop() if self._folders else self.cwd
        elif words[0] in ("cd", "pushd") and len(words) > 1:
            self._folders += [self.cwd] if words[0] == "pushd" else []
            if os.path.isdir(folder := os.path.join(self.cwd, words[1])):
                self.cwd = os.path.realpath(folder)
        else:
            if words[0] in _LAUNCHERS:
                words = list(itertools.dropwhile(lambda word: not _is_python(word), words))
            yield from self._program(list(words), self.exported | assigned)

    def _program(self, words: list[str], environment: dict[str, str]) -> Iterator[Command]:
        python, is_shell = None, bool(words) and os.path.basename(words[0]) in _SHELLS
        is_sourced = words[:1] in (["source"], ["."])
        if words and (is_shell or _is_python(words[0])):
            given = os.path.join(self.cwd, os.path.expanduser(words.pop(0)))
            python = os.path.abspath(given) if not is_shell and os.path.isfile(given) else None
            while words and words[0].startswith("-") and words[0] not in ("-m", "-c"):
                del words[: 2 if words[0] in _OPTIONS_WITH_A_VALUE else 1]
            is_started = True
        else:
            is_started = False
        if not words:
            return
        paths = environment.pop("PYTHONPATH", "").split(os.pathsep)
        common = {
            "import_paths": tuple(os.path.realpath(os.path.join(self.cwd, p)) for p in paths if p),
            "environment": tuple(environment.items()),
            "python": python,
        }
        if is_shell and words[0] == "-c":
            yield from self.script("".join(words[1:2]))
        elif words[0] == "-m" and len(words) > 1:
            yield Command("module", words[1], self.cwd, tuple(words[2:]), **common)  # type: ignore[arg-type]
        elif re.fullmatch(r"[\w.]+:\w+", words[0]):
            yield Command("function", words[0], self.cwd, tuple(words[1:]), **common)  # type: ignore[arg-type]
        elif cwd := self.locate(self.cwd, os.path.expanduser(words[0])):
            path = os.path.realpath(os.path.join(cwd, os.path.expanduser(words[0])))
            if is_shell or (not is_started and _is_shell_script(path)):
                yield from self._nested(path, cwd, words[1:], environment, is_sourced)
            else:
                yield Command("script", path, cwd, tuple(words[1:]), **common)  # type: ignore[arg-type]

    def _nested(
        self,
        path: str,
        cwd: str,
        arguments: list[str],
        environment: dict[str, str],
        is_sourced: bool,
    ) -> Iterator[Command]:
        if self.depth < _MOST_NESTING:
            given = {str(number): word for number, word in enumerate([path, *arguments])}
            given |= {"@": shlex.join(arguments), "BASH_SOURCE": path}
            inner = Shell(cwd, self.variables | environment | given, self.locate, self.depth + 1)
            inner.exported = dict(environment)
            yield from inner.script(read(path))
            if is_sourced:
                self.variables |= {k: v for k, v in inner.variables.items() if k not in given}
                self.exported |= inner.exported

    def _expanded(self, text: str) -> str:
        def variable(match: re.Match[str]) -> str:
            name = (match[1] or match[3] or "@").replace("*", "@")
            usual = {"PWD": self.cwd, "@": "", "PYTHON": "python", "PYTHONPATH": ""}
            value = usual["PWD"] if name == "PWD" else self.variables.get(name)
            value = value or (value if match[2] is None else match[2])
            absent = "" if name.isdigit() and self.depth else UNKNOWN
            return usual.get(name, absent) if value is None else value

        def output(match: re.Match[str]) -> str:
            name, _, rest = (match[1] or match[2] or "").strip().partition(" ")
            path = os.path.join(self.cwd, re.split(r"\s*(?:&&|;)", rest)[0].strip("\"' "))
            known = {
                "dirname": os.path.dirname(path),
                "pwd": self.cwd,
                "cd": path,
                "realpath": path,
            }
            return known.get(name, UNKNOWN)

        def unquoted(match: re.Match[str]) -> str:
            if match[0].startswith("'"):
                return match[0]
            part, count = _EXPANSION.sub(variable, match[0]), 1
            while count:
                part, count = _SUBSTITUTION.subn(output, part)
            return part

        return _SPAN.sub(unquoted, text)


def read(path: str) -> str:
    try:
        return Path(path).read_text("utf-8-sig", "replace")
    except OSError:
        return ""


def _is_python(word: str) -> bool:
    return bool(_PYTHON.fullmatch(os.path.basename(word)))


def _is_shell_script(path: str) -> bool:
    return path.endswith((".sh", ".bash")) or bool(re.match(r"#!.*\b(ba|z)?sh\b", read(path)))


def _simple_commands(line: str) -> Iterator[str]:
    """The parts between `;`, `&&` and `|`, and each parenthesis, with no comment or redirection."""
    text, is_over = "", False
    for piece in [*_PIECE.findall(line), ";"]:
        if piece in (";", "&", "|", "(", ")"):
            yield text
            yield piece if piece in "()" else ""
            text, is_over = "", False
        else:
            is_over = is_over or (bool(text.strip()) and bool(_REDIRECTION.fullmatch(piece)))
            text += "" if is_over or (piece[0] == "#" and not text[-1:].strip()) else piece
