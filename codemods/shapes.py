"""The sizes of an input, however they are spelled."""

from __future__ import annotations

from collections.abc import Iterable

import libcst as cst

from codemods.core.code import Code
from codemods.core.names import free_names
from codemods.core.nodes import (
    Declined,
    Expression,
    Node,
    dotted,
    last_name,
    parameters,
    replaced,
    stores,
    value_of,
    walk,
)

_SIZES = ("shape", "dtype", "get_shape", "int_shape", "zeros_like", "ones_like")


def _is_shape_of(node: Node, tensor: str) -> bool:
    if not isinstance(node, cst.Call):
        return dotted(node) == f"{tensor}.shape"
    if last_name(node) == "as_list":
        return _is_shape_of(getattr(node.func, "value", node.func), tensor)
    is_asked = last_name(node) == "int_shape" and [dotted(a.value) for a in node.args] == [tensor]
    return is_asked or dotted(node.func) == f"{tensor}.get_shape"


def in_terms_of_shape(made: Expression, tensor: str, shape: str) -> Expression:
    swaps: dict[Node, Node] = {n: cst.Name(shape) for n in walk(made) if _is_shape_of(n, tensor)}
    result: Expression = replaced(made, swaps)
    return result


def require_only_sizes(
    code: Code, method: cst.FunctionDef, made: Expression, known: Iterable[str]
) -> None:
    """Whatever it takes from the method's arguments, by way of any names, is a size."""
    arguments, seen, pending = list(parameters(method))[1:], set(known), [made]
    for expression in pending:
        sizes = (n for n in walk(expression, cst.Call | cst.Attribute) if last_name(n) in _SIZES)
        for name in free_names(replaced(expression, dict.fromkeys(sizes, cst.Name("None")))) - seen:
            seen.add(name)
            if name in arguments:
                raise Declined(f"making it depends on the argument `{name}`")
            for store in (store for store in stores(method) if dotted(store) == name):
                statement = code.statements(store)[0]
                if not (value := value_of(statement)) or any(
                    isinstance(s, cst.For | cst.While) for s in code.statements(store)
                ):
                    raise Declined(f"making it depends on `{name}`, which changes within a call")
                pending.append(value)
