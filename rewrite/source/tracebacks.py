"""Reads an error as people paste it, and finds its lines in the project."""

from __future__ import annotations

import html
import re
from collections.abc import Iterable, Iterator
from pathlib import PurePath, PureWindowsPath
from typing import NamedTuple

from rewrite.model.errors import ReusefixError
from rewrite.source.file import SourceFile

_COLOUR = re.compile(r"(?:\x1b|\\x1b|\\u001b|\\033|\^\[|[␛�])?\[\d+(?:;\d+)*m|\x1b\[m")
_QUOTES = "\"'“”‘’"  # noqa: RUF001 - as word processors and chats make them
_FRAMES = tuple(
    map(
        re.compile,
        (
            rf"File \\?[{_QUOTES}](?P<path>.+?)\\?[{_QUOTES}], line (?P<line>\d+)",
            r"File (?P<path>\S.*?\.py):(?P<line>\d+)",  # IPython 8
            r"(?P<path>Cell In ?\[\d*\]|Input In \[\d*\]|<ipython-input-[\w-]+>)(?:,| in )",
            r"(?P<path>(?:\w:)?[^\s>|:]+\.py)c? in [<\w]",  # earlier ones, and Colab
            r"(?P<path>(?:\w:)?[^\s>|:]+\.py):(?P<line>\d+):? +(?:in )?[<\w.]+>?(?: +\*+)?\s*$",
        ),
    )
)
_ARROW = re.compile(r"-+> +(\d+) (.*)")
_ERROR = re.compile(r"\b((?:\w+\.)*\w*(?:Error|Exception)): +(\S.*)")
_ORIGIN = re.compile(r"Originally defined at|Caused by op|Original stack trace")
_INSTALLED = re.compile(r"(?:site|dist)-packages|/lib/python[\d.]+/|tensorflow\w*/python/")
_CELL = re.compile(r"In ?\[|ipython-input|ipykernel_|<stdin>|<string>")


class Frame(NamedTuple):
    """`text` is the line below it, which shows the code, with whatever stands before that."""

    path: str
    line: int
    text: str
    is_origin: bool  # it leads to the variable's first creation, and not to the error


class Pasted(NamedTuple):
    """`errors` has the last line of each exception in a chain, and `text` all that was said."""

    frames: tuple[Frame, ...]
    errors: tuple[str, ...]
    text: str


def parse(text: str) -> Pasted:
    text = _COLOUR.sub("", html.unescape(text)).replace("\xa0", " ")
    lines = (text.replace("\\n", "\n") if "\n" not in text.strip() else text).splitlines()
    frames: list[Frame] = []
    said, is_origin = [], False
    for line, below in zip(lines, [*lines[1:], ""], strict=False):
        if match := next(filter(None, (pattern.search(line) for pattern in _FRAMES)), None):
            number = int(match.groupdict().get("line") or 0)
            frames.append(Frame(match["path"], number, below.rstrip(), is_origin))
        elif frames and (arrow := _ARROW.search(line)):
            frames[-1] = frames[-1]._replace(line=int(arrow[1]), text=arrow[2].rstrip())
        elif not (frames and frames[-1].text == line.rstrip()) or _ERROR.search(line):
            said.append(line)
            is_origin = bool(_ORIGIN.search(line)) or (is_origin and "Traceback" not in line)
    errors = tuple(
        ": ".join(match.groups()).strip() for line in said if (match := _ERROR.search(line))
    )
    if not errors and not frames and not text.strip():
        raise ReusefixError("the traceback is empty")
    return Pasted(tuple(frames), errors, "\n".join(said))


def located(frames: Iterable[Frame], files: list[SourceFile]) -> Iterator[Frame]:
    """Those that are the project's, with its paths. A line that has moved is found by its text."""
    for frame in frames:
        parts = PureWindowsPath(frame.path).parts
        if _CELL.search(frame.path):
            named = sorted(files, key=lambda file: not file.is_notebook)
        else:
            named = [file for file in files if PurePath(file.path).name == parts[-1]]
            named.sort(key=lambda file: -_common_end(parts, PurePath(file.path).parts))
        found = ((file, line) for file in named if (line := _line_of(frame, file)))
        is_installed = _INSTALLED.search("/".join(parts))
        fallback = (
            (named[0], frame.line)
            if named and not is_installed and parts[-1].endswith(".py")
            else None
        )
        if place := next(found, None if _CELL.search(frame.path) else fallback):
            yield frame._replace(path=place[0].path, line=place[1])


def _common_end(one: tuple[str, ...], other: tuple[str, ...]) -> int:
    pairs = zip(reversed(one), reversed(other), strict=False)
    return next((n for n, (a, b) in enumerate(pairs) if a != b), min(len(one), len(other)))


def _line_of(frame: Frame, file: SourceFile) -> int | None:
    """Python 3.7 and earlier show the last line of a call, which may be a bracket alone."""
    shown = _squeezed(frame.text)
    fitting = [
        (-len(code), abs(file.cell_line(number)[1] - frame.line), number)
        for number, code in enumerate(map(_squeezed, file.lines), 1)
        if shown.endswith(code) and (len(code) > 5 or (code and number == frame.line))
    ]
    return min(fitting)[2] if fitting else None


def _squeezed(code: str) -> str:
    return re.sub(rf"[\s\\{_QUOTES}]", "", code)
