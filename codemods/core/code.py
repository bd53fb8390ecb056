"""Parsed files: where each node stands, and what encloses it."""

from __future__ import annotations

from bisect import bisect_right
from collections.abc import Callable, Iterator, Sequence
from functools import cached_property
from itertools import accumulate
from typing import Any, Protocol

import libcst as cst
from libcst.metadata import MetadataWrapper, PositionProvider

from codemods.core.nodes import (
    Declined,
    Expression,
    N,
    Node,
    Scope,
    Statement,
    body_of,
    children,
    dotted,
    last_name,
    stores,
    targets_of,
)

NewNames = dict[Node, dict[str, str]]  # by scope, with the purpose of each
_LINE_LENGTHS = (79, 80, 88, 100)
_LINES_THAT_SHOW_A_LIMIT = 60


def margin(line: str) -> str:
    return line[: len(line) - len(line.lstrip(" \t\f"))]


def _words(line: str) -> set[str]:
    return set("".join(c if c.isalnum() or c == "_" else " " for c in line).split())


class File:
    """`masked` is `text` with Python 2 syntax hidden, character for character.

    Offsets count in `printed`, which may differ from the text in a line's margin.
    `added_lines` are not in the user's file, and so do not count in a line's number.
    `place_of` words a line's number for the user, who may have the text as cells.
    """

    def __init__(
        self,
        path: str,
        text: str,
        masked: str | None = None,
        added_lines: Sequence[int] = (),
        place_of: Callable[[int], str] = "line {}".format,
    ) -> None:
        self.path, self.text, self.masked = path, text, masked or text
        self._added_lines, self._place_of = added_lines, place_of
        self.module = _parse(self.masked if text.endswith("\n") else self.masked + "\n")
        self.printed = self.module.code
        self.lines, self._own_lines = self.printed.split("\n"), self.masked.split("\n")
        if len(self.lines) != len(text.removesuffix("\n").split("\n")) + 1:
            raise Declined("the file's layout cannot be kept")
        self.starts = [0, *accumulate(len(line) + 1 for line in self.lines)]
        self._own_starts = [0, *accumulate(len(line) + 1 for line in self._own_lines)]
        self.positions = MetadataWrapper(self.module, True).resolve(PositionProvider)
        self.nodes: list[Node] = [self.module]
        self.parents: dict[Node, Node] = {}
        self._by_kind: dict[type, list[Any]] = {}
        for parent in self.nodes:
            for child in children(parent):
                self.parents[child] = parent
                self.nodes.append(child)

    def every(self, kind: type[N]) -> list[N]:
        if kind not in self._by_kind:
            self._by_kind[kind] = [node for node in self.nodes if isinstance(node, kind)]
        return self._by_kind[kind]

    def extent(self, node: Node) -> tuple[int, int]:
        """With its own parentheses and decorators."""
        first: Sequence[Node] = getattr(node, "decorators", None) or [node]
        last: Sequence[Node] = [node]
        if isinstance(node, cst.BaseExpression) and node.lpar:
            first, last = node.lpar, node.rpar
        start, end = self.positions[first[0]].start, self.positions[last[-1]].end
        return self.starts[start.line - 1] + start.column, self.starts[end.line - 1] + end.column

    def line(self, row: int) -> int:
        return row - bisect_right(self._added_lines, row)

    def place(self, row: int) -> str:
        return self._place_of(self.line(row))

    def in_text(self, offset: int) -> int:
        number = bisect_right(self.starts, offset) - 1
        column, start = offset - self.starts[number], self._own_starts[number]
        ours, theirs = (
            len(margin(lines[number])) if column else 0 for lines in (self.lines, self._own_lines)
        )
        if ours != theirs and column < ours:
            raise Declined(f"{self.place(number + 1)} mixes tabs and spaces")
        return start + column + theirs - ours

    def is_masked(self, start: int, end: int) -> bool:
        span = slice(self.in_text(start), self.in_text(end))
        return self.text[span] != self.masked[span]

    @cached_property
    def hidden_words(self) -> set[str]:
        """Those that are masked: a magic, or a cell that does not parse, may use any variable."""
        pairs = zip(self.text.split("\n"), self._own_lines, strict=False)
        hidden = (pair for pair in pairs if pair[0] != pair[1] and not pair[0].startswith("#"))
        return {word for text, masked in hidden for word in _words(text) - _words(masked)}

    def is_in_a_magic(self, offset: int) -> bool:
        place = self.in_text(offset)
        span = slice(self.text.rfind("\n", 0, place) + 1, place)
        return self.text[span].count("%") > self.masked[span].count("%")

    def f_string_around(self, start: int, end: int) -> cst.FormattedString | None:
        extents = ((string, self.extent(string)) for string in self.every(cst.FormattedString))
        return next((string for string, (a, b) in extents if a < start and end < b), None)

    def at(self, start: int, end: int, kind: Any) -> Any:
        """The innermost node of a kind that holds a range of the text."""
        end = start + len(self.text[start:end].rstrip("; \t"))  # libcst ends a block before a `;`
        near = self._by_line.get(bisect_right(self._own_starts, start), ())
        extents = ((n, self.extent(n)) for n in reversed(near) if isinstance(n, kind))
        return next(
            n for n, (a, b) in extents if self.in_text(a) <= start and end <= self.in_text(b)
        )

    @cached_property
    def _by_line(self) -> dict[int, list[Node]]:
        found: dict[int, list[Node]] = {}
        for node in self.nodes[1:]:
            first, last = (bisect_right(self.starts, offset) for offset in self.extent(node))
            for line in range(first, last + 1):
                found.setdefault(line, []).append(node)
        return found

    @cached_property
    def assignments(self) -> dict[str, list[Statement]]:
        """By the name, with or without dots, that they assign to."""
        found: dict[str, list[Statement]] = {}
        for line in self.every(cst.SimpleStatementLine):
            for name in set(map(dotted, targets_of(line))):
                found.setdefault(name, []).append(line)
        return found

    @cached_property
    def names(self) -> dict[str, list[cst.Name]]:
        """Each place at which a variable is read or assigned to."""
        found: dict[str, list[cst.Name]] = {}
        for name in self.every(cst.Name):
            found.setdefault(name.value, []).append(name)
        return found

    @cached_property
    def stores(self) -> dict[str, list[Expression]]:
        """What is assigned to, by its last name."""
        found: dict[str, list[Expression]] = {}
        for target in stores(self.module):
            found.setdefault(last_name(target), []).append(target)
        return found

    @cached_property
    def line_length(self) -> int:
        """The narrowest usual limit that nearly all lines keep to. A short file shows none."""
        widths = sorted(len(line.rstrip()) for line in self.lines if line.strip())
        if len(widths) < _LINES_THAT_SHOW_A_LIMIT:
            return _LINE_LENGTHS[-1]
        widest = widths[len(widths) * 98 // 100]
        return next((limit for limit in _LINE_LENGTHS if widest <= limit), _LINE_LENGTHS[-1])

    @cached_property
    def quote(self) -> str:
        """What most of its arguments are written with."""
        strings = [s for s in self.every(cst.SimpleString) if isinstance(self.parents[s], cst.Arg)]
        quotes = [string.quote for string in strings]
        return "'" if quotes.count("'") > quotes.count('"') else '"'


def _parse(code: str) -> cst.Module:
    """Python 2 lets a margin mix tabs and spaces, with a tab stop every eight columns."""
    spaced = (margin(line).expandtabs() + line[len(margin(line)) :] for line in code.split("\n"))
    for variant in (code, "\n".join(spaced)):
        try:
            return cst.parse_module(variant)
        except (cst.ParserSyntaxError, cst.CSTValidationError, cst.CSTLogicError):
            continue
    raise Declined("the file uses syntax that cannot be rewritten")


class Surroundings(Protocol):
    """What the whole project does with a class or function."""

    def attributes(self, class_name: str) -> set[str]: ...
    def setter(self, attribute: str, class_name: str, is_held: bool) -> str | None: ...
    def counter_of_layers(self, class_name: str) -> str | None: ...
    def heir_that_skips(self, class_name: str, method: str, user: str) -> str | None: ...
    def overrides_a_stub(self, class_name: str, method: str) -> bool: ...
    def has_attribute_elsewhere(self, name: str, path: str) -> bool: ...
    def is_used_elsewhere(self, name: str, path: str) -> bool: ...


class Code:
    """The files that a repair has looked into. Other repairs of them have `reserved` names."""

    def __init__(
        self, *files: File, project: Surroundings | None = None, reserved: NewNames | None = None
    ) -> None:
        self.files, self.project = {file.path: file for file in files}, project
        self.reserved = {} if reserved is None else reserved

    def file(self, node: Node) -> File:
        return next(file for file in self.files.values() if node in file.positions)

    def parent(self, node: Node) -> Node:
        return self.file(node).parents[node]

    def ancestors(self, node: Node) -> Iterator[Node]:
        parents = self.file(node).parents
        while node in parents:
            yield (node := parents[node])

    def contains(self, outer: Node, node: Node) -> bool:
        return outer is node or outer in self.ancestors(node)

    def are_alternatives(self, one: Node, other: Node) -> bool:
        """Whether they stand in different branches of one `if`, outside any loop."""
        shared, *outer = (a for a in self.ancestors(one) if self.contains(a, other))
        if not isinstance(shared, cst.If) or any(isinstance(a, cst.For | cst.While) for a in outer):
            return False
        return not any(self.contains(shared.test, node) for node in (one, other))

    def start(self, node: Node) -> int:
        return self.file(node).extent(node)[0]

    def end(self, node: Node) -> int:
        return self.file(node).extent(node)[1]

    def row(self, node: Node) -> int:
        """In `File.lines`, counted from 1."""
        return self.file(node).positions[node].start.line

    def line(self, node: Node) -> int:
        """As the user counts."""
        return self.file(node).line(self.row(node))

    def place(self, node: Node) -> str:
        return self.file(node).place(self.row(node))

    def statements(self, node: Node) -> list[Statement]:
        """Those that hold a node, the innermost first."""
        return [n for n in (node, *self.ancestors(node)) if isinstance(n, Statement)]

    def statement(self, node: Node) -> Statement:
        if any(isinstance(n, cst.SimpleStatementSuite) for n in self.ancestors(node)):
            raise Declined(f"the statement on {self.place(node)} does not start its own line")
        return self.statements(node)[0]

    def holder(self, statement: Statement) -> Node:
        """The module, or the statement or clause whose block it stands in."""
        parent = self.parent(statement)
        return self.parent(parent) if isinstance(parent, cst.IndentedBlock) else parent

    def block(self, statement: Statement) -> list[Statement]:
        """The statement and its siblings. An `elif` has none."""
        siblings = body_of(self.holder(statement))
        return siblings if statement in siblings else [statement]

    def member(self, block: Sequence[Statement], node: Node) -> Statement | None:
        return next((holder for holder in self.statements(node) if holder in block), None)

    def run_between(self, nodes: Sequence[Node]) -> list[Statement]:
        """The shortest run of sibling statements that holds all the nodes."""
        for block in map(self.block, self.statements(nodes[0])):
            indices = [block.index(m) for node in nodes if (m := self.member(block, node))]
            if len(indices) == len(nodes):
                return block[min(indices) : max(indices) + 1]
        raise Declined("the places to change are in different files")

    def function(self, node: Node) -> cst.FunctionDef | None:
        return next((n for n in self.ancestors(node) if isinstance(n, cst.FunctionDef)), None)

    def scope(self, node: Node) -> Scope:
        return self.function(node) or self.file(node).module

    def owner(self, function: cst.FunctionDef | None) -> cst.ClassDef | None:
        """The class of a method that takes its object."""
        if not function or any(
            last_name(d.decorator) == "staticmethod" for d in function.decorators
        ):
            return None
        return holder if isinstance(holder := self.holder(function), cst.ClassDef) else None

    def indent(self, node: Node) -> str:
        return margin(self.file(node).lines[self.row(self.statements(node)[0]) - 1])
