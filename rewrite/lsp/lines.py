"""Positions as an editor counts them. pygls would also break lines at form feeds and U+2028."""

from __future__ import annotations

import difflib
import re

from lsprotocol import types

from rewrite.api import Location

_LINE = re.compile(r"[^\r\n]*(?:\r\n|\r|\n)|[^\r\n]*\Z")
_CODECS = {"utf-8": ("utf-8", 1), "utf-16": ("utf-16-le", 2), "utf-32": ("utf-32-le", 4)}


class Lines:
    """`lines` keep their ends, and the last one has none."""

    def __init__(self, text: str, encoding: str) -> None:
        self.text, self.encoding = text, encoding
        self.lines = _LINE.findall(text)
        if len(self.lines) > 1 and not self.lines[-2].endswith(("\r", "\n")):
            self.lines.pop()

    def _units(self, text: str) -> int:
        codec, width = _CODECS[self.encoding]
        return len(text.encode(codec, "surrogatepass")) // width

    def position(self, line: int, column: int) -> types.Position:
        """From a location's line and column, which count no byte order mark."""
        index = min(line, len(self.lines)) - 1
        column += index == 0 and self.text.startswith("\ufeff")
        return types.Position(index, self._units(self.lines[index].rstrip("\r\n")[: column - 1]))

    def range(self, location: Location) -> types.Range:
        end = self.position(location.end_line, location.end_column)
        if location.end_line > len(self.lines):  # a notebook cell is read with a final newline
            end = self.position(len(self.lines), len(self.lines[-1]) + 1)
        start = self.position(location.line, location.column)
        return types.Range(end if location.line > len(self.lines) else start, end)

    def offset(self, position: types.Position) -> int:
        if position.line >= len(self.lines):
            return len(self.text)
        codec, width = _CODECS[self.encoding]
        line = self.lines[position.line].rstrip("\r\n").encode(codec, "surrogatepass")
        head = line[: position.character * width].decode(codec, "ignore")
        return sum(map(len, self.lines[: position.line])) + len(head)

    def replaced(self, span: types.Range, text: str) -> str:
        return self.text[: self.offset(span.start)] + text + self.text[self.offset(span.end) :]

    def edits_to(self, text: str) -> list[types.TextEdit]:
        """Whole lines are replaced, so that marks and cursors elsewhere stay."""
        mark = "\ufeff" if self.text.startswith("\ufeff") and not text.startswith("\ufeff") else ""
        wanted = Lines(mark + text, self.encoding).lines
        matcher = difflib.SequenceMatcher(None, self.lines, wanted, autojunk=False)
        return [
            types.TextEdit(types.Range(self._start(a), self._start(b)), "".join(wanted[c:d]))
            for tag, a, b, c, d in matcher.get_opcodes()
            if tag != "equal"
        ]

    def _start(self, index: int) -> types.Position:
        if index < len(self.lines):
            return types.Position(index, 0)
        return types.Position(index - 1, self._units(self.lines[-1]))
