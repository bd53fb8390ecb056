"""Argument and parameter lists, changed with libcst so that their layout carries on."""

from __future__ import annotations

from collections.abc import Mapping
from typing import Any

from codemods.declined import Declined

LINE_LENGTH = 100


def _parse(code: str, statement: bool = False) -> Any:
    import libcst as cst  # slow to import, and only repairs need it

    try:
        return cst.parse_statement(code) if statement else cst.parse_expression(f"({code})")
    except cst.ParserSyntaxError:
        raise Declined("the call or definition uses syntax that cannot be rewritten") from None


def _print(node: Any) -> str:
    import libcst as cst

    return cst.Module([]).code_for_node(node)


def _appended(items: list[Any], index: int, new: Any, gap: Any, trailing: str) -> list[Any]:
    """Whatever followed the last item, a comma or a line break, now follows the new one."""
    import libcst as cst

    if index < len(items):
        return [*items[:index], new.with_changes(comma=gap), *items[index:]]
    if not items:
        return [new]
    last, nothing = items[-1], cst.SimpleWhitespace("")
    tail = _print(getattr(last, trailing)) + (
        _print(last.comma) if isinstance(last.comma, cst.Comma) else ""
    )
    if "#" in tail and isinstance(last.comma, cst.Comma):  # the comment stays with its argument
        indented = (
            last.comma.whitespace_after.with_changes(last_line=gap.whitespace_after.last_line)
            if hasattr(gap.whitespace_after, "last_line")
            else last.comma.whitespace_after
        )
        closing = last.comma.whitespace_after.with_changes(
            first_line=cst.TrailingWhitespace(), empty_lines=()
        )
        return [
            *items[:-1],
            last.with_changes(comma=cst.Comma(whitespace_after=indented)),
            new.with_changes(comma=cst.Comma(whitespace_after=closing)),
        ]
    moved = {"comma": last.comma, trailing: getattr(last, trailing)}
    return [
        *items[:-1],
        last.with_changes(comma=gap, **{trailing: nothing}),
        new.with_changes(**moved),
    ]


def _gap(indent: str | None) -> Any:
    import libcst as cst

    if indent is None:
        return cst.Comma(whitespace_after=cst.SimpleWhitespace(" "))
    broken = cst.ParenthesizedWhitespace(last_line=cst.SimpleWhitespace(indent))
    return cst.Comma(whitespace_after=broken)


def with_keywords(code: str, keywords: Mapping[str, str], column: int) -> str:
    """Add keyword arguments to a call that starts at `column`; before `**`, for Python 2."""
    call = _parse(code)
    for name, value in keywords.items():
        new = _parse(f"f({name}={value})").args[0]
        items = list(call.args)
        if items and type(items[0].value).__name__ == "GeneratorExp" and not items[0].value.lpar:
            raise Declined("the call's only argument is a bare generator")
        index = next((n for n, item in enumerate(items) if item.star == "**"), len(items))
        indent = _continuation(call, column, len(_print(new)))
        call = call.with_changes(
            args=_appended(items, index, new, _gap(indent), "whitespace_after_arg")
        )
    return _print(call)[1:-1]


def _continuation(call: Any, column: int, width: int) -> str | None:
    """The indentation of a new line for the argument, or None if it fits on the last one."""
    lines = (" " * column + _print(call)[1:-1]).split("\n")
    filled = [line for line in lines if line.strip(" \t)")] or lines
    one_each = len(filled) > len(call.args) > 0
    if not call.args or (not one_each and len(filled[-1]) + width + 2 <= LINE_LENGTH):
        return None
    if len(filled) > 1:
        return filled[1][: len(filled[1]) - len(filled[1].lstrip())]
    return " " * (column + len(_print(call.func)) + 1)


def with_parameter(header: str, name: str, default: str) -> str:
    """Add a defaulted parameter to `def f(...):`, where no existing call is affected."""
    function = _parse(header + " pass\n", statement=True)
    new = _parse(f"def f({name}={default}): pass\n", statement=True).params.params[0]
    spec = function.params
    field = "params" if type(spec.star_arg).__name__ == "MaybeSentinel" else "kwonly_params"
    items = list(getattr(spec, field))
    lines = header.split("\n")
    indent = (
        lines[1][: -len(lines[1].lstrip()) or None] if len(lines) > max(len(items), 1) else None
    )
    if spec.star_kwarg:
        items.append(new.with_changes(comma=_gap(indent)))
    else:
        items = _appended(items, len(items), new, _gap(indent), "whitespace_after_param")
    changed = function.with_changes(params=spec.with_changes(**{field: items}))
    return _print(changed)[: -len(" pass\n")]
