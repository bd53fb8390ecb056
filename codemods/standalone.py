"""Whether an expression means the same when it is evaluated once, somewhere earlier."""

from __future__ import annotations

from collections.abc import Iterable, Iterator, Sequence
from functools import partial, reduce
from itertools import pairwise, takewhile
from operator import is_not

import libcst as cst

from codemods.core import build
from codemods.core.code import Code
from codemods.core.names import free_names, substituted
from codemods.core.nodes import (
    Declined,
    Expression,
    Node,
    Statement,
    body_of,
    dotted,
    enclosed,
    last_name,
    reads,
    stored_names,
    stores,
    targets_of,
    unpacked,
    value_of,
    walk,
)
from codemods.slicing import mutated

_MOST_SUBSTITUTIONS = 12
_OF_SIZES = ("int", "max", "min", "get_shape", "as_list", "int_shape")
_PURE = ("len", "isinstance", "lower", "startswith")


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
        value = _assigned(statement, first)
        if value and walk(value, cst.Call) and not _is_of_sizes(value):
            if sum(read.value == min(local) for read in reads(expression)) > 1:
                break  # the call would be made twice
        if (
            others
            or not value
            or code.holder(statement) is not scope
            or min(local) in mutated(scope)
        ):
            break
        expression = substituted(expression, {min(local): value})
    raise Declined(f"making it depends on `{min(local)}`, which each run works out anew")


def _is_of_sizes(value: Expression) -> bool:
    return all(last_name(call) in (*_PURE, *_OF_SIZES) for call in walk(value, cst.Call))


def _assigned(statement: Statement, name: Expression) -> Expression | None:
    """Also of `h, w, c = shape[1:]`."""
    value, targets = value_of(statement), targets_of(statement)
    if not value or name in targets:
        return value
    items = (
        [
            item.value
            for item in getattr(targets[0], "elements", ())
            if isinstance(item, cst.Element)
        ]
        if targets
        else []
    )
    if name not in items or len(items) != len(unpacked(targets[0])) or not _is_of_sizes(value):
        return None
    position = items.index(name)
    if isinstance(value, cst.Tuple):
        return value.elements[position].value
    part = value.slice[0].slice if isinstance(value, cst.Subscript) else None
    if isinstance(part, cst.Slice) and isinstance(part.lower, cst.Integer) and not part.step:
        value, position = getattr(value, "value", value), position + part.lower.evaluated_value
    return build.expression("{whole}[{at}]", whole=enclosed(value), at=cst.Integer(str(position)))


def require_no_argument(expression: Expression, parameters: Iterable[str]) -> None:
    if wanted := free_names(expression).intersection(parameters):
        raise Declined(f"making it depends on the argument `{min(wanted)}`")


def set_from_outside(code: Code, node: Node, owner: cst.ClassDef) -> str | None:
    """Which attribute that `node` reads is set on the finished object, and where."""
    own = (a for a in walk(node, cst.Attribute) if dotted(a).startswith("self."))
    # The settings that an object holds may also be overridden by a computed name.
    for name, is_held in sorted({(a.attr.value, dotted(a.value) != "self") for a in own}):
        if place := code.project and code.project.setter(name, owner.name.value, is_held):
            return f"`{name}`, which {place} sets"
    return None


def is_set_in(method: cst.FunctionDef | None, expression: Expression) -> bool:
    read = set(map(dotted, walk(expression, cst.Attribute)))
    return bool(method and read.intersection(map(dotted, stores(method))))


def require_settled(
    code: Code, expression: Expression, place: Statement, setters: Sequence[str] = ("__init__",)
) -> None:
    """No attribute that it reads is set outside the `setters`, and no name after `place`."""
    read = {attribute.attr.value for attribute in walk(expression, cst.Attribute)}
    names = set() if isinstance(code.holder(place), cst.ClassDef) else free_names(expression)
    stored = code.file(place).stores
    for name, store in ((n, s) for n in sorted(read | names) for s in stored.get(n, ())):
        if name in (read if isinstance(store, cst.Attribute) else names):
            setter, is_later = code.function(store), code.row(store) > code.row(place)
            if setter is code.function(place):
                is_settled = not is_later
            else:
                is_settled = _is_local(store, setter) or bool(
                    setter and setter.name.value in setters
                )
            if not is_settled:
                raise Declined(f"making it reads `{name}`, which {code.place(store)} sets")


def _is_local(store: Expression, function: cst.FunctionDef | None) -> bool:
    declarations = walk(function, cst.Global) if function else []
    declared = {item.name.value for declaration in declarations for item in declaration.names}
    return isinstance(store, cst.Name) and store.value not in declared


def require_every_pass(code: Code, node: Node, loop: Node) -> None:
    """A test that the loop cannot change holds in all of its passes, or in none."""
    for test in _tests(code, node, loop):
        if varying := free_names(test).intersection(stored_names(loop)):
            raise Declined(f"it is made only for some values of `{min(varying)}`")


def is_conditional(code: Code, node: Node, scope: Node) -> bool:
    return any(_tests(code, node, scope))


def condition_of(code: Code, node: Node, scope: Node, made: Expression) -> Expression | None:
    """What has to hold for `node` to be reached in `scope`, as far as it is known ahead.

    A test that is not is left out, unless it may be there to protect what `made` reads.
    """
    varying = {*stored_names(scope), *(p.name.value for p in walk(scope, cst.Param))} - {"self"}
    kept: list[Expression] = []
    for test in _tests(code, node, scope):
        try:
            require_no_argument(test, varying)
            require_settled(code, test, code.statements(scope)[0])
            if any(last_name(call) not in _PURE for call in walk(test, cst.Call)):
                raise Declined("the test calls a function")
            kept.append(test)
        except Declined:
            if common := _settings(test) & _settings(made):
                raise Declined(f"it is made only for some values of `{min(common)}`") from None
    return reduce(_both, kept) if kept else None


def _settings(expression: Expression) -> set[str]:
    called = {inner for call in walk(expression, cst.Call) for inner in walk(call.func)}
    named = (n for n in walk(expression, cst.Name | cst.Attribute) if n not in called)
    return set(map(dotted, named)) - {"", "self", "None", "True", "False"}


def _both(inner: Expression, outer: Expression) -> Expression:
    left, right = (t if isinstance(t, cst.Comparison) else enclosed(t) for t in (outer, inner))
    return cst.BooleanOperation(left, cst.And(), right)


def _negated(test: Expression) -> Expression:
    if isinstance(test, cst.UnaryOperation) and isinstance(test.operator, cst.Not):
        return test.expression
    return cst.UnaryOperation(cst.Not(), enclosed(test))


def _tests(code: Code, node: Node, scope: Node) -> Iterator[Expression]:
    """From the inside out: the branches around it, and those before it that leave early."""
    for child, parent in pairwise([node, *code.ancestors(node)]):
        if child is scope:
            return
        if isinstance(parent, cst.If | cst.IfExp) and child is not parent.test:
            yield parent.test if child is parent.body else _negated(parent.test)
        elif isinstance(parent, cst.IndentedBlock):
            for earlier in takewhile(partial(is_not, child), parent.body):
                if isinstance(earlier, cst.If) and not earlier.orelse:
                    if walk(
                        body_of(earlier)[-1] if body_of(earlier) else earlier,
                        cst.Return | cst.Continue,
                    ):
                        yield _negated(earlier.test)
