"""Reading libcst nodes, with no regard to where they stand."""

from __future__ import annotations

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import fields
from functools import cache, lru_cache
from types import UnionType
from typing import Any, TypeVar, overload

import libcst as cst

Node = cst.CSTNode
Expression = cst.BaseExpression
Statement = cst.BaseStatement
N = TypeVar("N", bound=Node)
Loop = cst.For | cst.CompFor
Scope = cst.FunctionDef | cst.Module

_LAYOUT = (
    "whitespace",
    "leading",
    "trailing",
    "lines",
    "header",
    "footer",
    "lpar",
    "rpar",
    "comma",
)
_KEPT_WALKS = 128  # each repair of a file goes through its module or class again
_SINGLETONS = {"True": True, "False": False, "None": None}
_ATOMS = cst.Name | cst.Attribute | cst.Call | cst.Subscript | cst.BaseNumber | cst.BaseString
_BRACKETED = cst.BaseList | cst.BaseSet | cst.BaseDict


class Declined(Exception):
    """The code does not fit this transformation. The message says why."""


@cache
def _fields(kind: Any, with_layout: bool) -> tuple[str, ...]:
    """Without layout, a `Name` is a variable: not an attribute, a keyword or a definition's."""
    names = [field.name for field in fields(kind)]
    labels = ("attr", "keyword", "module", *(() if kind is cst.AsName else ("name",)))
    return tuple(n for n in names if with_layout or not (n.startswith(_LAYOUT) or n in labels))


def children(node: Node, with_layout: bool = False) -> Iterator[Node]:
    for name in _fields(type(node), with_layout):
        value = getattr(node, name)
        parts = value if isinstance(value, list | tuple) else (value,)
        yield from (part for part in parts if isinstance(part, Node))


@overload
def walk(node: Node, kind: type[N], with_layout: bool = False) -> list[N]: ...
@overload
def walk(node: Node, kind: UnionType | None = None, with_layout: bool = False) -> list[Any]: ...
def walk(node: Node, kind: Any = None, with_layout: bool = False) -> list[Any]:
    """Breadth first."""
    return list(_walked(node, kind, with_layout))


@lru_cache(maxsize=_KEPT_WALKS)
def _walked(node: Node, kind: Any, with_layout: bool) -> list[Node]:
    if kind:
        return [inner for inner in _walked(node, None, with_layout) if isinstance(inner, kind)]
    found = [node]
    for parent in found:
        found += children(parent, with_layout)
    return found


def replaced(node: Any, swaps: Mapping[Node, Node]) -> Any:
    """Unlike a transformer's result, it keeps the identity of every part that stays."""
    if isinstance(node, list | tuple):
        parts = [replaced(part, swaps) for part in node]
        return node if parts == list(node) else parts
    if not isinstance(node, Node) or node in swaps:
        return swaps[node] if isinstance(node, Node) else node
    values = {name: replaced(getattr(node, name), swaps) for name in _fields(type(node), True)}
    changes = {name: value for name, value in values.items() if value is not getattr(node, name)}
    return node.with_changes(**changes) if changes else node


def dotted(node: Node | None) -> str:
    """`a.b.c`, or the empty string for anything but names and attributes."""
    if isinstance(node, cst.Attribute):
        return f"{owner}.{node.attr.value}" if (owner := dotted(node.value)) else ""
    return node.value if isinstance(node, cst.Name) else ""


def last_name(node: Node | None) -> str:
    """`c` for `a.b.c` and for `a.b.c(...)`."""
    node = node.func if isinstance(node, cst.Call) else node
    return dotted(node.attr if isinstance(node, cst.Attribute) else node)


def is_constant(node: Node | None) -> bool:
    return (
        isinstance(node, cst.BaseNumber) or dotted(node) in _SINGLETONS or text_of(node) is not None
    )


def text_of(node: Node | None) -> str | None:
    """The value of a string literal."""
    is_literal = isinstance(node, cst.SimpleString | cst.ConcatenatedString)
    value = getattr(node, "evaluated_value") if is_literal else None  # noqa: B009
    return value if isinstance(value, str) else None


def positional(call: cst.Call) -> list[Expression]:
    return [item.value for item in call.args if not item.keyword and item.star != "**"]


def keywords(call: cst.Call) -> dict[str, cst.Arg]:
    return {item.keyword.value: item for item in call.args if item.keyword}


def parameters(function: cst.FunctionDef | cst.Lambda) -> dict[str, cst.Param]:
    spec = function.params
    every = (
        *spec.posonly_params,
        *spec.params,
        spec.star_arg,
        *spec.kwonly_params,
        spec.star_kwarg,
    )
    return {item.name.value: item for item in every if isinstance(item, cst.Param)}


def body_of(block: Any) -> list[Statement]:
    """A block that stands on its header's line has no statements of its own."""
    body = block if isinstance(block, cst.Module) else getattr(block, "body", None)
    return list(body.body) if isinstance(body, cst.Module | cst.IndentedBlock) else []


def simple(statement: Node, kind: type[N]) -> N | None:
    """What stands alone on a line, if it is of that kind."""
    small: Sequence[Node] = statement.body if isinstance(statement, cst.SimpleStatementLine) else ()
    return small[0] if len(small) == 1 and isinstance(small[0], kind) else None


def targets_of(statement: Node) -> list[Expression]:
    assignment = simple(statement, cst.Assign)
    return [item.target for item in assignment.targets] if assignment else []


def value_of(statement: Node) -> Expression | None:
    """Of an assignment, or of an expression that stands as a statement."""
    found = simple(statement, cst.Assign) or simple(statement, cst.Expr)
    return found.value if found else None


def unpacked(target: Expression) -> list[Expression]:
    if isinstance(target, cst.Tuple | cst.List):
        return [part for item in target.elements for part in unpacked(item.value)]
    return [target]


@lru_cache(maxsize=_KEPT_WALKS)
def stores(node: Node) -> tuple[Expression, ...]:
    """The names, attributes and subscripts that are assigned to."""
    found = []
    for inner in walk(node):
        target = inner.name if isinstance(inner, cst.AsName) else getattr(inner, "target", None)
        found += unpacked(target) if target else []
    return tuple(found)


def stored_names(node: Node) -> list[str]:
    return [target.value for target in stores(node) if isinstance(target, cst.Name)]


def reads(node: Node) -> list[cst.Name]:
    stored = set(stores(node))
    return [n for n in walk(node, cst.Name) if n not in stored and n.value not in _SINGLETONS]


def read_names(node: Node) -> set[str]:
    return {name.value for name in reads(node)}


def enclosed(node: Expression) -> Expression:
    """Safe as any operand."""
    if node.lpar or isinstance(node, _ATOMS | _BRACKETED):
        return node
    return node.with_changes(lpar=[cst.LeftParen()], rpar=[cst.RightParen()])


def term(node: Expression) -> Expression:
    """Safe on either side of `+`."""
    binds = isinstance(getattr(node, "operator", None), cst.Add | cst.Modulo)
    return node if binds and not walk(node, cst.Newline, True) else enclosed(node)


def fitted(node: Expression, parent: Node | None) -> Expression:
    """With the parentheses that it needs as a child of `parent`."""
    if isinstance(node, cst.Tuple):
        return node if isinstance(parent, Loop | cst.Assign) else enclosed(node)
    if isinstance(getattr(parent, "operator", None), cst.Add):
        return term(node)
    is_operand = isinstance(
        parent, Expression | cst.ComparisonTarget | cst.FormattedStringExpression
    )
    return enclosed(node) if is_operand else node
