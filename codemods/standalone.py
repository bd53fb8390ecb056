"""Whether an expression means the same when it is evaluated once, somewhere earlier."""

from __future__ import annotations

from collections.abc import Iterable

import libcst as cst

from codemods.core.code import Code
from codemods.core.names import free_names, substituted
from codemods.core.nodes import (
    Declined,
    Expression,
    Node,
    Statement,
    dotted,
    stored_names,
    stores,
    targets_of,
    value_of,
    walk,
)
from codemods.slicing import mutated

_MOST_SUBSTITUTIONS = 12


def attribute_stores(scope: Node, name: str) -> list[cst.Attribute]:
    return [t for t in stores(scope) if isinstance(t, cst.Attribute) and t.attr.value == name]


def written_out(
    code: Code, scope: Node, expression: Expression, keep: Iterable[str] = ()
) -> Expression:
    """The expression, with each local name that is assigned once replaced by its value."""
    for _ in range(_MOST_SUBSTITUTIONS):
        local = free_names(expression).intersection(stored_names(scope)).difference(keep)
        if not local:
            return expression
        first, *others = (target for target in stores(scope) if dotted(target) == min(local))
        statement = code.statements(first)[0]
        value = value_of(statement) if first in targets_of(statement) else None
        if (
            others
            or not value
            or code.holder(statement) is not scope
            or min(local) in mutated(scope)
        ):
            break
        expression = substituted(expression, {min(local): value})
    raise Declined(f"making it depends on `{min(local)}`, which each run works out anew")


def require_no_argument(expression: Expression, parameters: Iterable[str]) -> None:
    if wanted := free_names(expression).intersection(parameters):
        raise Declined(f"making it depends on the argument `{min(wanted)}`")


def require_settled(code: Code, expression: Expression, place: Statement) -> None:
    """No attribute that it reads is set outside a constructor, and no name after `place`."""
    read = {attribute.attr.value for attribute in walk(expression, cst.Attribute)}
    names = set() if isinstance(code.holder(place), cst.ClassDef) else free_names(expression)
    for store in stores(code.file(place).module):
        name = store.attr.value if isinstance(store, cst.Attribute) else dotted(store)
        if name in (read if isinstance(store, cst.Attribute) else names):
            setter, is_later = code.function(store), code.line(store) > code.line(place)
            if setter is code.function(place):
                is_settled = not is_later
            else:
                is_settled = isinstance(store, cst.Name) or bool(
                    setter and setter.name.value == "__init__"
                )
            if not is_settled:
                raise Declined(f"making it reads `{name}`, which line {code.line(store)} sets")
