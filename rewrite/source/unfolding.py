"""A file with each statement on a line of its own, which is all that the codemods know.

`if deep: x = f(x)` and `a = 1; b = 2` are unfolded, and stay so only where a repair needs that.
"""

from __future__ import annotations

import ast
from bisect import bisect_left, bisect_right
from collections.abc import Iterator, Sequence
from itertools import accumulate
from typing import NamedTuple

from rewrite.source.file import SourceFile, Splice, parsed, spliced

_Line = tuple[int, int]  # the extent of a logical line


class _Gap(NamedTuple):
    """What stands before a statement, and the line break to put there."""

    start: int
    end: int
    text: str
    line: _Line


class Unfolded:
    def __init__(self, file: SourceFile) -> None:
        self._file, self._gaps = file, sorted(_gaps(file))
        self.code = spliced(file.code, [gap[:3] for gap in self._gaps])
        if self._gaps and _meaning(self.code) != ast.dump(file.tree):  # as after `if a: \`
            self._gaps, self.code = [], file.code
        self.text = spliced(file.text, [gap[:3] for gap in self._gaps])
        self._shifts = [0, *accumulate(len(g.text) - (g.end - g.start) for g in self._gaps)]
        self._ends = [self.offset(gap.end) for gap in self._gaps]

    @property
    def added_lines(self) -> list[int]:
        """The numbers, in `text`, of the lines that the file does not have."""
        starts = self._file.starts
        return [bisect_right(starts, gap.end) + n for n, gap in enumerate(self._gaps, 1)]

    def offset(self, original: int) -> int:
        return original + self._shifts[bisect_right(self._gaps, original, key=lambda g: g.end)]

    def folded(self, edits: Sequence[Splice]) -> list[Splice]:
        """Edits of `text` as edits of the file."""
        edits = sorted(edits, key=lambda edit: edit[:2])
        lines = self._touched(edits)
        wanted = _meaning(spliced(self.code, edits)) if lines else None
        changed = self._touched([edit for edit in edits if edit[2].strip(" \t")])
        for spared in (lines - changed, *({line} for line in sorted(changed))) if wanted else ():
            if spared and (rest := self._without(edits, spared)) is not None:
                if _meaning(spliced(self._file.code, self._mapped(rest, lines - spared))) == wanted:
                    edits, lines = rest, lines - spared
        return self._mapped(edits, lines)

    def _touched(self, edits: Sequence[Splice]) -> set[_Line]:
        found = set()
        for line in {gap.line for gap in self._gaps}:
            after = bisect_right(edits, self.offset(line[1]), key=lambda edit: edit[0])
            if after and edits[after - 1][1] >= self.offset(line[0]):
                found.add(line)
        return found

    def _without(self, edits: Sequence[Splice], lines: set[_Line]) -> list[Splice] | None:
        """The edits that are left if these lines stay folded; None if one needs the room."""
        extents, rest = [self._extent(gap) for gap in self._gaps if gap.line in lines], []
        for start, end, text in edits:
            before = bisect_left(extents, end, key=lambda extent: extent[0])
            first, last = extents[before - 1] if before else (-1, -1)
            if first < start and end <= last and not text.strip(" \t"):
                continue  # a deeper margin, for a line that is not there
            if start < last:
                return None
            rest.append((start, end, text))
        return rest

    def _extent(self, gap: _Gap) -> tuple[int, int]:
        return self.offset(gap.end) - len(gap.text), self.offset(gap.end)

    def _mapped(self, edits: Sequence[Splice], lines: set[_Line]) -> list[Splice]:
        """With these lines unfolded. An edit that reaches into a gap becomes one with it."""
        gaps = [(*self._extent(gap), None) for gap in self._gaps if gap.line in lines]
        groups: list[tuple[int, int, list[Splice]]] = []
        for start, end, text in sorted([*edits, *gaps], key=lambda part: part[:2]):
            own = [] if text is None else [(start, end, text)]
            if groups and start < groups[-1][1]:
                first, last, earlier = groups.pop()
                start, end, own = first, max(end, last), earlier + own
            groups.append((start, end, own))
        return [
            (
                self._original(start),
                self._original(end),
                spliced(self.text[start:end], [(a - start, b - start, t) for a, b, t in own]),
            )
            for start, end, own in groups
        ]

    def _original(self, offset: int) -> int:
        return offset - self._shifts[bisect_right(self._ends, offset)]


def _meaning(code: str) -> str | None:
    return ast.dump(tree) if (tree := parsed(code)) else None


def _gaps(file: SourceFile) -> Iterator[_Gap]:
    firsts = (statement.body[0] for statement in file.tree.body if hasattr(statement, "body"))
    margins = (file.lines[first.lineno - 1][: first.col_offset] for first in firsts)
    unit = next(filter(str.isspace, margins), "    ")
    for owner in ast.walk(file.tree):
        for block in (getattr(owner, name, None) for name in ("body", "orelse", "finalbody")):
            for run in _runs(block) if isinstance(block, list) else ():
                yield from _gaps_of(file, run, getattr(owner, "pattern", owner), unit)


def _runs(block: list[ast.stmt]) -> list[list[ast.stmt]]:
    """The statements of each logical line."""
    runs: list[list[ast.stmt]] = []
    for statement in block:
        if runs and runs[-1][-1].end_lineno == statement.lineno:
            runs[-1].append(statement)
        else:
            runs.append([statement])
    return runs


def _gaps_of(file: SourceFile, run: list[ast.stmt], owner: ast.AST, unit: str) -> Iterator[_Gap]:
    starts = [file.offset(statement.lineno, statement.col_offset) for statement in run]
    top, last = file.starts[run[0].lineno - 1], run[-1].end_lineno or 0
    margin = file.code[top : starts[0]]
    if margin.strip():  # it follows a colon
        header = file.lines[getattr(owner, "lineno", 1) - 1]
        margin = header[: len(header) - len(header.lstrip())] + unit
    else:
        del starts[0]
    line = (top, file.starts[last - 1] + len(file.lines[last - 1]) + 1)
    for end in starts:
        start = top + len(file.code[top:end].rstrip("; \t"))
        if file.text[start:end] == file.code[start:end]:  # or else it masks a magic
            yield _Gap(start, end, "\n" + margin, line)
