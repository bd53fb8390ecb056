"""Finds a name in the written-out rows that a loop runs over."""

from __future__ import annotations

import ast
from collections.abc import Iterable

from codemods.declined import Declined
from codemods.editor import Source


def rows_of(source: Source, loop: ast.AST) -> list[ast.expr]:
    """Those of a literal, or of a name that holds one and that only this loop reads."""
    table = loop.iter if isinstance(loop, ast.For | ast.comprehension) else None
    if isinstance(table, ast.Call) and source.text(table.func) == "enumerate" and table.args:
        table = table.args[0]
    if isinstance(table, ast.Name):
        names = (node for node in ast.walk(source.file.tree) if isinstance(node, ast.Name))
        others = [source.parents[n] for n in names if n.id == table.id and n is not table]
        table = others[0].value if len(others) == 1 and isinstance(others[0], ast.Assign) else None
    if not isinstance(table, ast.List | ast.Tuple):
        raise Declined("the loop does not run over rows that are written out for it")
    return table.elts


def repeated_text(rows: list[ast.expr], first: int, later: int, within: str) -> ast.Constant:
    """The string of row `later` that row `first` has too, and that is part of `within`."""
    if later >= len(rows):
        raise Declined("the rows are not written out one by one")
    earlier = {text.value for text in _texts(ast.walk(rows[first]))}
    texts = _texts(ast.walk(rows[later]))
    found = [t for t in texts if t.value in earlier and str(t.value) in within]
    if len(found) != 1:
        raise Declined("no name is repeated in the rows")
    return found[0]


def mentions(sources: Iterable[Source], text: ast.Constant) -> int:
    return sum(found.value == text.value for source in sources for found in _texts(source.parents))


def _texts(nodes: Iterable[ast.AST]) -> list[ast.Constant]:
    constants = (node for node in nodes if isinstance(node, ast.Constant))
    return [node for node in constants if isinstance(node.value, str) and node.value]
