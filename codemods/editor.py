"""The edits of one repair, and what a codemod needs to know of a file."""

from __future__ import annotations

import ast
from collections.abc import Iterator
from typing import NamedTuple, Protocol

from codemods.concrete import with_keywords

Function = ast.FunctionDef | ast.AsyncFunctionDef


class File(Protocol):
    """`code` is `text` with Python 2 syntax masked, character for character."""

    path: str
    text: str

    @property
    def code(self) -> str: ...
    @property
    def tree(self) -> ast.Module: ...


class Source(Protocol):
    @property
    def file(self) -> File: ...
    @property
    def parents(self) -> dict[ast.AST, ast.AST]: ...
    def extent(self, node: ast.AST) -> tuple[int, int]: ...
    def text(self, node: ast.AST) -> str: ...
    def ancestors(self, node: ast.AST) -> Iterator[ast.AST]: ...
    def contains(self, outer: ast.AST, node: ast.AST) -> bool: ...
    def statement(self, node: ast.AST) -> ast.stmt: ...
    def function(self, node: ast.AST) -> Function | None: ...
    def block(self, statement: ast.stmt) -> list[ast.stmt]: ...
    def member(self, block: list[ast.stmt], node: ast.AST) -> ast.stmt | None: ...
    def is_method(self, function: Function) -> bool: ...


class Edit(NamedTuple):
    path: str
    start: int
    end: int
    text: str


class Editor:
    """Asking twice for one change makes it once. Insertions at one place keep their order."""

    def __init__(self) -> None:
        self._edits: dict[tuple[Edit, str], None] = {}
        self.arguments: dict[ast.Call, tuple[Source, dict[str, str]]] = {}
        self.claimed: dict[tuple[ast.AST, str], str] = {}

    def splice(self, source: Source, start: int, end: int, text: str, purpose: str = "") -> None:
        self._edits[Edit(source.file.path, start, end, text), purpose] = None

    def replace(self, source: Source, node: ast.AST, text: str) -> None:
        self.change(source, source.extent(node)[0], source.text(node), text)

    def change(self, source: Source, start: int, old: str, new: str) -> None:
        """Touch only the part that differs, so that edits further inside stay possible."""
        head = tail = 0
        shorter = min(len(old), len(new))
        while head < shorter and old[head] == new[head]:
            head += 1
        while tail < shorter - head and old[-1 - tail] == new[-1 - tail]:
            tail += 1
        if old != new:
            self.splice(source, start + head, start + len(old) - tail, new[head : len(new) - tail])

    def edits(self) -> tuple[Edit, ...]:
        for call, (source, keywords) in self.arguments.items():
            start, end = source.extent(call)
            old = source.file.code[start:end]
            column = start - source.file.code.rfind("\n", 0, start) - 1
            self.change(source, start, old, with_keywords(old, keywords, column))
        self.arguments.clear()
        return tuple(edit for edit, _ in self._edits)
