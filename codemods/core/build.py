"""New nodes, in the file's own quotes and style."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any

import libcst as cst

from codemods.core.code import File
from codemods.core.nodes import Expression, Statement, last_name, replaced, term, walk

TIGHT = cst.AssignEqual(cst.SimpleWhitespace(""), cst.SimpleWhitespace(""))
Part = Expression | str  # a string is a name, with or without dots


def name(part: Part) -> Any:
    if not isinstance(part, str):
        return part
    owner, _, last = part.rpartition(".")
    return cst.Attribute(name(owner), cst.Name(last)) if owner else cst.Name(last)


def expression(template: str, /, **parts: Part) -> Expression:
    """The template is ours, and the user's code goes in as `parts`."""
    frame = cst.parse_expression(template.format_map({key: f"_{key}_" for key in parts}))
    holes = (
        hole
        for hole in walk(frame, cst.Name)
        if hole.value.startswith("_") and hole.value[1:-1] in parts
    )
    filled: Expression = replaced(frame, {hole: name(parts[hole.value[1:-1]]) for hole in holes})
    return filled


def keyword(key: str, value: Part) -> cst.Arg:
    return cst.Arg(name(value), cst.Name(key), TIGHT)


def parameter(key: str, default: Part | None = None) -> cst.Param:
    return cst.Param(name(key), None, TIGHT, name(default)) if default else cst.Param(name(key))


def call(function: Part, /, *given: Part, **named: Part) -> cst.Call:
    items = [*(cst.Arg(name(part)) for part in given), *(keyword(*item) for item in named.items())]
    return cst.Call(name(function), items)


def listed(names: Sequence[str]) -> Any:
    """One name, or several as a tuple with no parentheses."""
    return cst.Tuple([cst.Element(name(n)) for n in names], (), ()) if names[1:] else name(names[0])


def line(value: Expression) -> Statement:
    return cst.SimpleStatementLine([cst.Expr(value)])


def assign(target: Part, value: Part) -> Statement:
    return cst.SimpleStatementLine([cst.Assign([cst.AssignTarget(name(target))], name(value))])


def returning(value: Part) -> Statement:
    return cst.SimpleStatementLine([cst.Return(name(value))])


def when(test: Part, *body: Statement) -> cst.If:
    return cst.If(name(test), cst.IndentedBlock(body))


def if_none(value: Part, *body: Statement) -> cst.If:
    return when(expression("{value} is None", value=value), *body)


def opening(manager: Expression) -> cst.With:
    return cst.With([cst.WithItem(manager)], cst.IndentedBlock([]))


def function(title: str, names: Sequence[str], body: Sequence[Statement]) -> cst.FunctionDef:
    return cst.FunctionDef(
        name(title), cst.Parameters(list(map(parameter, names))), cst.IndentedBlock(body)
    )


def added(left: Part, right: Part) -> Expression:
    return cst.BinaryOperation(term(name(left)), cst.Add(), term(name(right)))


def quoted(file: File, text: str) -> cst.SimpleString:
    escaped = text.encode("unicode_escape").decode().replace(file.quote, "\\" + file.quote)
    return cst.SimpleString(file.quote + escaped + file.quote)


def numbered(file: File, before: str, index: str, after: str = "") -> Expression:
    """A string with a number in it, formatted as the file does elsewhere."""
    has_braces = "{" in before + after
    if file.every(cst.FormattedString) and not has_braces:
        return cst.parse_expression("f" + quoted(file, f"{before}{{{index}}}{after}").value)
    if any(last_name(one) == "format" for one in file.every(cst.Call)) and not has_braces:
        return expression(
            "{text}.format({index})", text=quoted(file, before + "{}" + after), index=index
        )
    text = quoted(file, before.replace("%", "%%") + "%d" + after.replace("%", "%%"))
    return expression("{text} % {index}", text=text, index=index)
