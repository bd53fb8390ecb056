"""The literal that a string expression ends in: `name + "_fc"`, `"l%d" % layer`, and the like."""

from __future__ import annotations

import libcst as cst

from codemods.core.build import added, quoted
from codemods.core.code import File
from codemods.core.nodes import Expression, last_name, replaced

_Literal = cst.SimpleString | cst.FormattedString


def last_text(string: Expression) -> str | None:
    """As written, with its fields and escapes. Of an f-string, what follows its last field."""
    literal = _last_literal(string)
    if isinstance(literal, cst.FormattedString):
        last = literal.parts[-1] if literal.parts else None
        return last.value if isinstance(last, cst.FormattedStringText) else ""
    return literal.raw_value if literal else None


def with_last_text(string: Expression, text: str) -> Expression:
    literal = _last_literal(string)
    assert literal
    if isinstance(literal, cst.FormattedString):
        parts = literal.parts[:-1] if last_text(literal) else literal.parts
        new: _Literal = literal.with_changes(parts=[*parts, cst.FormattedStringText(text)])
    else:
        new = literal.with_changes(value=f"{literal.prefix}{literal.quote}{text}{literal.quote}")
    changed: Expression = replaced(string, {literal: new})
    return changed


def suffixed(file: File, string: Expression, suffix: str) -> Expression:
    """`suffix` is made of letters, digits and underscores."""
    text = last_text(string)
    return (
        added(string, quoted(file, suffix))
        if text is None
        else with_last_text(string, text + suffix)
    )


def _last_literal(string: Expression) -> _Literal | None:
    match string:
        case cst.SimpleString() | cst.FormattedString():
            return string
        case cst.BinaryOperation(operator=cst.Add(), right=right):
            return _last_literal(right)
        case cst.BinaryOperation(left=cst.SimpleString() as template, operator=cst.Modulo()):
            return template
        case cst.Call(func=cst.Attribute(value=cst.SimpleString() as template)):
            return template if last_name(string) == "format" else None
    return None
