"""Python's built-in functions."""

from __future__ import annotations

import ast
from collections.abc import Iterable
from functools import reduce
from typing import Any

from rewrite.analysis import flags, operators
from rewrite.analysis.classes import Class, Dictionary, Instance, Super
from rewrite.analysis.containers import to_table
from rewrite.analysis.external import External
from rewrite.analysis.functions import Function
from rewrite.analysis.imports import import_by_name
from rewrite.analysis.interpreter import Env, Interpreter, handles
from rewrite.analysis.loops import MAX_BUILDING_PASSES, elements
from rewrite.analysis.modules import Module
from rewrite.analysis.values import (
    CONSTANTS,
    Args,
    Block,
    Handler,
    Native,
    Raised,
    Range,
    Record,
    Seq,
    Table,
    Unknown,
    Value,
    is_constant,
    text_of,
    truth,
)
from rewrite.model.kinds import NodeKind

_HANDLERS: dict[str, Handler] = {}
_TYPES: dict[str, type] = {"str": str, "int": int, "float": float, "bool": bool}


def super_of(args: Args, env: Env) -> Any:
    owner, receiver = args.positional if len(args.positional) == 2 else env.owner or (None, None)
    if isinstance(owner, Class) and isinstance(receiver, Instance):
        return Super(owner, receiver)
    return Unknown()


@handles(_HANDLERS, "__import__")
def _import(m: Interpreter, args: Args) -> Any:
    members, level = args.get("fromlist", 3), args.get("level", 4, 0)
    is_inner = truth(members)
    if level != 0 or is_inner is None or not (modules := import_by_name(m, args.get("name", 0))):
        return Unknown()
    return modules[-1 if is_inner else 0]


@handles(_HANDLERS, "range xrange")
def _range(m: Interpreter, args: Args) -> Any:
    values = args.positional
    if not 1 <= len(values) <= 3:
        return Unknown()
    start, stop, step = (0, values[0], 1) if len(values) == 1 else (*values, 1)[:3]
    if type(step) is not int or not step:
        return Range(None, None, 1)
    return Range(start, stop if type(stop) is int else None, step)


@handles(_HANDLERS, "len")
def _len(m: Interpreter, args: Args) -> Any:
    value = args.get("", 0)
    if type(value) in (Seq, Table, Range) or (type(value) is str and is_constant(value)):
        items = elements(m, value)
        may_coincide = items.kind == "set" and not all(map(is_constant, items.items))
        return Unknown() if items.open or may_coincide else len(items.items)
    return Unknown()


@handles(_HANDLERS, "list iter")
def _list(m: Interpreter, args: Args) -> Any:
    value = args.get("", 0, Seq())
    if isinstance(value, Unknown):
        return Unknown(value.node, value.epoch)
    items = elements(m, value)
    return Seq(items.items, "list", items.open)


@handles(_HANDLERS, "tuple")
def _tuple(m: Interpreter, args: Args) -> Any:
    listed = _list(m, args)
    return Seq(listed.items, "tuple", listed.open) if type(listed) is Seq else listed


@handles(_HANDLERS, "set frozenset")
def _set(m: Interpreter, args: Args) -> Any:
    items = elements(m, args.get("", 0, Seq()))
    return Seq(items.items, "set", items.open)


@handles(_HANDLERS, "reversed")
def _reversed(m: Interpreter, args: Args) -> Any:
    items = elements(m, args.get("", 0))
    return m.derived(items.items) if items.open else Seq(items.items[::-1])


@handles(_HANDLERS, "sorted")
def _sorted(m: Interpreter, args: Args) -> Any:
    items = elements(m, args.get("", 0))
    kinds = {type(item) for item in items.items}
    is_plain = args.keywords.keys() <= {"reverse"} and truth(args.get("reverse")) is not None
    if is_plain and kinds in ({str}, {int}) and all(map(is_constant, items.items)):
        return Seq(sorted(items.items, reverse=bool(args.get("reverse"))), open=items.open)
    return Seq(items.items, open=True)


@handles(_HANDLERS, "enumerate")
def _enumerate(m: Interpreter, args: Args) -> Seq:
    items, start = elements(m, args.get("iterable", 0)), args.get("start", 1, 0)
    counted = ((operators.binary(m, ast.Add, start, n), x) for n, x in enumerate(items.items))
    return Seq((Seq(pair, "tuple") for pair in counted), open=items.open)


@handles(_HANDLERS, "zip")
def _zip(m: Interpreter, args: Args) -> Seq:
    columns = [elements(m, value) for value in args.positional]
    rows = zip(*(column.items for column in columns), strict=False)
    return Seq((Seq(row, "tuple", args.open) for row in rows), open=any(c.open for c in columns))


def _call_back(m: Interpreter, function: Any, iteration: int, values: Iterable[Any]) -> Any:
    """Each time that a built-in enters one of the user's functions is a turn of its call."""
    path = m.path
    if path and not isinstance(function, External):
        m.path = (*path[:-1], path[-1]._replace(iteration=iteration))
    try:
        return m.call(function, Args(values))
    finally:
        m.path = path


@handles(_HANDLERS, "map")
def _map(m: Interpreter, args: Args) -> Seq:
    rows = _zip(m, Args(args.positional[1:]))
    taken = enumerate(rows.items[:MAX_BUILDING_PASSES])
    results = [_call_back(m, args.get("", 0), iteration, row.items) for iteration, row in taken]
    return Seq(results, open=rows.open or len(results) < len(rows.items))


@handles(_HANDLERS, "reduce")
def _reduce(m: Interpreter, args: Args) -> Any:
    items = [*args.positional[2:], *elements(m, args.get("", 1)).items[:MAX_BUILDING_PASSES]]
    result = items[0] if items else Unknown()
    for iteration, item in enumerate(items[1:]):
        result = _call_back(m, args.get("", 0), iteration, [result, item])
    return result


@handles(_HANDLERS, "sum")
def _sum(m: Interpreter, args: Args) -> Any:
    items = elements(m, args.get("", 0))
    if items.open or m.flow(items.items):
        return m.tensor(NodeKind.ADD, items.items) if m.flow(items.items) else Unknown()
    return reduce(lambda a, b: operators.binary(m, ast.Add, a, b), items.items, args.get("", 1, 0))


@handles(_HANDLERS, "str unicode repr")
def _str(m: Interpreter, args: Args) -> str:
    return text_of(args.get("", 0, ""))


@handles(_HANDLERS, "bool")
def _bool(m: Interpreter, args: Args) -> Any:
    known = truth(args.get("", 0))
    return Unknown() if known is None else known


def _pure(function: Any) -> Handler:
    def apply(m: Interpreter, args: Args) -> Any:
        try:
            if args.positional and not args.keywords and all(map(is_constant, args.positional)):
                return function(*args.positional)
        except (TypeError, ValueError, OverflowError):
            pass
        return m.derived(args.positional) if function is abs else Unknown()

    return apply


_HANDLERS.update({function.__name__: _pure(function) for function in (int, float, abs, min, max)})


@handles(_HANDLERS, "isinstance")
def _isinstance(m: Interpreter, args: Args) -> Any:
    value, wanted = args.get("", 0), args.get("", 1)
    results = [_is_a(value, kind) for kind in (wanted.items if type(wanted) is Seq else [wanted])]
    return True in results or (Unknown() if None in results else False)


def _is_a(value: Any, kind: Any) -> bool | None:
    if isinstance(value, Instance) and isinstance(kind, Class):
        return kind in value.of.lineage
    name = next((n for n in (*_TYPES, "list", "tuple", "dict") if BUILTINS[n] is kind), None)
    if name is None:
        return False if type(value) in CONSTANTS and isinstance(kind, Class) else None
    if type(value) in CONSTANTS:
        return name in _TYPES and isinstance(value, _TYPES[name])
    if isinstance(value, Seq | Table):
        return name == (value.kind if isinstance(value, Seq) else "dict")
    return None if isinstance(value, Unknown | Instance | Range) else False


@handles(_HANDLERS, "callable")
def _callable(m: Interpreter, args: Args) -> Any:
    value = args.get("", 0)
    return isinstance(value, Function) or (type(value) not in CONSTANTS and Unknown())


@handles(_HANDLERS, "hasattr")
def _hasattr(m: Interpreter, args: Args) -> Any:
    value, name = args.get("", 0), args.get("", 1)
    if isinstance(value, Instance) and is_constant(name):
        held = value.attributes.get(name)
        if name in value.attributes and (type(held) is not Unknown or held.is_tensor):
            return True
        if value.lacks(name):
            return False
        if name not in value.attributes and value.defines(name) and value.is_own(name):
            return True
    return Unknown()


@handles(_HANDLERS, "getattr")
def _getattr(m: Interpreter, args: Args) -> Any:
    value, name = args.get("", 0), args.get("", 1)
    if type(name) is not str or not is_constant(name):
        return Unknown()
    if len(args.positional) == 3 and _hasattr(m, args) is False:
        return args.positional[2]
    found, is_family = m.get(value, name), id(name) not in m.words  # by a prefix or a suffix
    if is_family and isinstance(value, Module) and isinstance(found, Function | Class):
        alike = [key for key, other in value.env.names.items() if type(other) is type(found)]
        flags.note_lookup(m, name, alike)
    return found


@handles(_HANDLERS, "setattr")
def _setattr(m: Interpreter, args: Args) -> None:
    if isinstance(args.get("", 0), Value):
        args.positional[0].set(m, text_of(args.get("", 1)), args.get("", 2))


@handles(_HANDLERS, "delattr")
def _delattr(m: Interpreter, args: Args) -> None:
    if isinstance(owner := args.get("", 0), Value):
        owner.delete(m, text_of(args.get("", 1)))


@handles(_HANDLERS, "type")
def _type(m: Interpreter, args: Args) -> Any:
    value = args.get("", 0)
    return value.of if isinstance(value, Instance) else Unknown()


@handles(_HANDLERS, "vars")
def _vars(m: Interpreter, args: Args) -> Any:
    value = args.get("", 0)
    return value.get(m, "__dict__") if isinstance(value, Record | Instance | Module) else Unknown()


@handles(_HANDLERS, "exit quit")
def _exit(m: Interpreter, args: Args) -> None:
    raise Raised


@handles(_HANDLERS, "open")
def _open(m: Interpreter, args: Args) -> Block:
    return Block(lambda body: body(Unknown()))


@handles(_HANDLERS, "print super locals globals eval id any all round next filter")
def _harmless(m: Interpreter, args: Args) -> Unknown:
    return m.derived(args.values())


def _binding(kind: str) -> Handler:
    def mark(m: Interpreter, args: Args) -> Any:
        function = args.get("", 0)
        if not isinstance(function, Function):
            return Unknown()
        function.binding = kind
        function.setter = args.get("fset", 1) if kind == "property" else None
        return function

    return mark


_HANDLERS.update(
    staticmethod=_binding("static"), classmethod=_binding("class"), property=_binding("property")
)


class _DictClass(Native):
    def subclass(self, m: Interpreter, instance: Instance) -> Dictionary | None:
        """One with lookups of its own is costly to follow, and its entries are seldom known."""
        return None if instance.defines("__getitem__") else Dictionary(instance)


BUILTINS: dict[str, Any] = {name: Native(handler) for name, handler in _HANDLERS.items()}
BUILTINS["dict"] = _DictClass(to_table)
