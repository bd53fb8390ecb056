"""Lists of arguments, parameters and items, lengthened so that their layout carries on."""

from __future__ import annotations

from collections import Counter
from collections.abc import Mapping
from typing import Any

import libcst as cst

from codemods.core.code import Code, margin
from codemods.core.editor import printed
from codemods.core.nodes import Declined, Expression, replaced, walk


def _appended(items: list[Any], index: int, new: Any, gap: Any, trailing: str) -> list[Any]:
    """Whatever followed the last item, a comma or a line break, now follows the new one."""
    if index < len(items):
        return [*items[:index], new.with_changes(comma=gap), *items[index:]]
    if not items:
        return [new]
    *others, last = items
    if isinstance(last.comma, cst.Comma) and walk(last.comma, cst.Comment, True):
        after: Any = last.comma.whitespace_after  # the comment stays with its argument
        indent = getattr(gap.whitespace_after, "last_line", after.last_line)
        closing = after.with_changes(first_line=cst.TrailingWhitespace(), empty_lines=())
        commented = cst.Comma(whitespace_after=after.with_changes(last_line=indent))
        return [
            *others,
            last.with_changes(comma=commented),
            new.with_changes(comma=cst.Comma(whitespace_after=closing)),
        ]
    moved = {"comma": last.comma, trailing: getattr(last, trailing)}
    nothing = {trailing: cst.SimpleWhitespace("")}
    return [*others, last.with_changes(comma=gap, **nothing), new.with_changes(**moved)]


def _gap(indent: str | None, block: str) -> cst.Comma:
    """`indent` is that of a new line, and `block` that of the statement."""
    if indent is None:
        return cst.Comma(whitespace_after=cst.SimpleWhitespace(" "))
    rest = cst.SimpleWhitespace(indent.removeprefix(block))
    return cst.Comma(
        whitespace_after=cst.ParenthesizedWhitespace(
            indent=indent.startswith(block), last_line=rest
        )
    )


def with_keyword(call: cst.Call, new: cst.Arg, column: int, block: str, limit: int) -> cst.Call:
    """For a call whose bracket opens at `column`. It goes before `**`, for Python 2."""
    items = list(call.args)
    if items and isinstance(items[0].value, cst.GeneratorExp) and not items[0].value.lpar:
        raise Declined("the call's only argument is a bare generator")
    index = next((n for n, item in enumerate(items) if item.star == "**"), len(items))
    # The line breaks of a chain of calls are not this call's, so filler stands in for the callee.
    own = call.with_changes(func=cst.Name("_" * max(column, 1)), lpar=(), rpar=())
    lines = printed([own], block).split("\n")
    filled = [line for line in lines if line.strip(" \t)")] or lines
    indent, added = margin(filled[1]) if filled[1:] else " " * (column + 1), printed([new])
    is_too_long = len(filled[-1]) + len(added) + 2 > limit and len(indent) < limit
    gap = _gap(indent if items and (len(filled) > len(items) or is_too_long) else None, block)
    return call.with_changes(args=_appended(items, index, new, gap, "whitespace_after_arg"))


def with_parameter(function: cst.FunctionDef, new: cst.Param, block: str) -> cst.FunctionDef:
    """At the end, where no existing call is affected."""
    spec = function.params
    field = "params" if isinstance(spec.star_arg, cst.MaybeSentinel) else "kwonly_params"
    items = list(getattr(spec, field))
    header = function.with_changes(
        leading_lines=(),
        decorators=(),
        lines_after_decorators=(),
        body=cst.SimpleStatementSuite([cst.Pass()]),
    )
    lines = printed([header], block).splitlines()
    gap = _gap(margin(lines[1]) if len(lines) > max(len(items), 1) else None, block)
    if spec.star_kwarg:
        items.append(new.with_changes(comma=gap))
    else:
        items = _appended(items, len(items), new, gap, "whitespace_after_param")
    return function.with_changes(params=spec.with_changes(**{field: items}))


def fits(code: Code, changes: Mapping[Expression, Expression]) -> bool:
    """Whether the lines stay short enough, with each expression in the place of its key."""
    widths = Counter[int]()
    for old, new in changes.items():
        number = code.row(old)
        widths.setdefault(number, len(code.file(old).printed.split("\n")[number - 1].rstrip()))
        widths[number] += len(printed([new])) - len(printed([old]))
    return all(widths[code.row(old)] <= code.file(old).line_length for old in changes)


def broken_before_for(code: Code, old: Expression, new: cst.ListComp) -> cst.ListComp:
    """Its last `for` starts a line. The comprehension takes the place of `old`."""
    block, column = code.indent(old), code.file(old).positions[old].start.column
    gap = _gap(block + " " * (column - len(block) + 1), block).whitespace_after
    last = new.for_in.inner_for_in or new.for_in
    broken: cst.ListComp = replaced(new, {last: last.with_changes(whitespace_before=gap)})
    return broken
