"""Finds a name in the written-out rows that a loop runs over."""

from __future__ import annotations

from collections.abc import Iterable

import libcst as cst

from codemods.core.code import Code, File
from codemods.core.nodes import Declined, Expression, Loop, Node, dotted, text_of, value_of, walk


def rows_of(code: Code, loop: Node) -> list[Expression]:
    """Those of a literal, or of a name that holds one and that only this loop reads."""
    table = loop.iter if isinstance(loop, Loop) else None
    if isinstance(table, cst.Call) and dotted(table.func) == "enumerate" and table.args:
        table = table.args[0].value
    if isinstance(table, cst.Name):
        others = [
            n for n in code.file(loop).every(cst.Name) if n.value == table.value and n is not table
        ]
        is_assigned = len(others) == 1 and isinstance(code.parent(others[0]), cst.AssignTarget)
        table = value_of(code.statement(others[0])) if is_assigned else None
    if not isinstance(table, cst.List | cst.Tuple):
        raise Declined("the loop does not run over rows that are written out for it")
    return [row.value for row in table.elements]


def repeated_text(rows: list[Expression], first: int, later: int, within: str) -> Expression:
    """The string of row `later` that row `first` has too, and that is part of `within`."""
    if later >= len(rows):
        raise Declined("the rows are not written out one by one")
    earlier = {text for node in walk(rows[first]) if (text := text_of(node)) and text in within}
    found = [string for string in walk(rows[later], cst.SimpleString) if text_of(string) in earlier]
    if len(found) != 1:
        raise Declined("no name is repeated in the rows")
    return found[0]


def mentions(files: Iterable[File], string: Expression) -> int:
    return sum(
        text_of(other) == text_of(string) for f in files for other in f.every(cst.SimpleString)
    )
