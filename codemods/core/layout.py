"""Continuation lines of code that has moved, or that has grown too long."""

from __future__ import annotations

from collections.abc import Iterator
from typing import Any

import libcst as cst
from libcst.metadata import MetadataWrapper, PositionProvider

from codemods.core.code import Code, margin
from codemods.core.nodes import Node, Statement, children, replaced, walk

_HANG = 4
_Break = cst.ParenthesizedWhitespace
_Parents = dict[Node, Node]


def laid_out(code: Code, statement: Statement, beside: Node, deeper: int = 0) -> Statement:
    """For a new statement that stands `deeper` levels in from the one that holds `beside`.

    Its lines line up with their bracket, or hang by one level if that would be too wide.
    """
    file = code.file(beside)
    room = file.line_length - len(code.indent(beside) + deeper * file.module.default_indent)
    aligned = _realigned(statement.deep_clone() if _repeats_a_node(statement) else statement)
    call = next(filter(_has_own_breaks, walk(aligned, cst.Call)), None)
    if not call or _width(aligned) <= room:
        return aligned
    hung = replaced(aligned, {call: call.with_changes(whitespace_before_args=_Break())})
    return min(aligned, _realigned(hung), key=_width)


def _repeats_a_node(statement: Statement) -> bool:
    breaks = walk(statement, _Break, True)
    return len(breaks) > len(set(breaks))


def _has_own_breaks(call: cst.Call) -> bool:
    gaps = (getattr(item.comma, "whitespace_after", None) for item in call.args)
    is_broken = any(isinstance(gap, _Break) for gap in gaps)
    return is_broken and not isinstance(call.whitespace_before_args, _Break)


def _width(statement: Statement) -> int:
    return max(map(len, cst.Module([]).code_for_node(statement).split("\n")))


def _realigned(statement: Statement) -> Statement:
    """From the top down, as each line's place depends on those above it."""
    for number in range(len(walk(statement, _Break, True))):
        module = cst.Module([]).with_changes(body=[statement])
        places = MetadataWrapper(module, True).resolve(PositionProvider)
        parents = {c: node for node in walk(statement, None, True) for c in children(node, True)}
        gap = sorted(walk(statement, _Break, True), key=lambda one: places[one].end.line)[number]
        lines = module.code.split("\n")
        opening = next(_openings(gap, parents), None)
        if opening is None:
            continue
        start, after = places[opening].start, places[gap].end
        column = start.column
        if isinstance(opening, _Break):
            is_closing = lines[after.line - 1][after.column] in ")]}"
            column = len(margin(lines[start.line - 1])) + (0 if is_closing else _HANG)
        new = gap.with_changes(indent=True, last_line=cst.SimpleWhitespace(" " * column))
        statement = replaced(statement, {gap: new})
    return statement


def _openings(node: Node, parents: _Parents) -> Iterator[Any]:
    """The white space just inside each bracket around a node, the innermost first."""
    while node in parents:
        inner, node = node, parents[node]
        if isinstance(node, cst.Call) and inner not in (node.func, *node.lpar, *node.rpar):
            yield node.whitespace_before_args
        for side in ("lbracket", "lbrace"):
            if hasattr(node, side) and inner is not getattr(node, "value", None):
                yield getattr(node, side).whitespace_after
        yield from (paren.whitespace_after for paren in getattr(node, "lpar", ())[-1:])
