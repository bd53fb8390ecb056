"""Arithmetic, comparison, formatting and subscripts over abstract values."""

from __future__ import annotations

import ast
import operator
import re
import string
from collections.abc import Callable
from typing import Any

from rewrite.analysis import flags
from rewrite.analysis.interpreter import Interpreter
from rewrite.analysis.values import (
    ABSENT,
    CONSTANTS,
    MAX_ITEMS,
    Args,
    Range,
    Seq,
    Table,
    Unknown,
    Value,
    fresh_token,
    is_constant,
    is_settled,
    key_of,
    text_of,
)
from rewrite.model.kinds import NodeKind

_ARITHMETIC: dict[type, Callable[[Any, Any], Any]] = {
    ast.Add: operator.add,
    ast.Sub: operator.sub,
    ast.Mult: operator.mul,
    ast.Div: operator.truediv,
    ast.FloorDiv: operator.floordiv,
    ast.Mod: operator.mod,
    ast.Pow: lambda base, power: base**power if abs(power) < 64 else Unknown(),
    ast.BitAnd: operator.and_,
    ast.BitOr: operator.or_,
}
_ORDER: dict[type, Callable[[Any, Any], Any]] = {
    ast.Lt: operator.lt,
    ast.LtE: operator.le,
    ast.Gt: operator.gt,
    ast.GtE: operator.ge,
}
_FLOW_KINDS: dict[type, NodeKind] = {ast.Sub: NodeKind.SUBTRACT, ast.Add: NodeKind.ADD}
_NUMBERS = (int, float, bool)
_MAX_TEXT = 2000
_PERCENT = re.compile(r"%(?:\((\w+)\))?([-#0 +]*\d{0,2}(?:\.\d{1,2})?[a-zA-Z%])")
UNKNOWN_REPEATS = 2


def binary(m: Interpreter, op: type, left: Any, right: Any) -> Any:
    if type(left) in _NUMBERS and type(right) in _NUMBERS and op in _ARITHMETIC:
        try:
            result = _ARITHMETIC[op](left, right)
        except (ArithmeticError, TypeError):
            return Unknown()
        return result if type(result) in _NUMBERS and abs(result) < 1e30 else Unknown()
    if type(left) is str and op is ast.Mod:
        return _bounded(percent_format(left, right))
    if op is ast.Add and str in (type(left), type(right)):
        if getattr(right if type(left) is str else left, "is_a_scope", False):
            m.note_error("a scope object would be added to a string")
        return _bounded(text_of(left) + text_of(right))
    if op is ast.Add and Seq in (type(left), type(right)):
        parts = [s if type(s) is Seq else Seq([m.derived([s])], open=True) for s in (left, right)]
        return Seq(parts[0].items + parts[1].items, parts[0].kind, parts[0].open or parts[1].open)
    if op is ast.Mult and Seq in (type(left), type(right)):
        return repetition(m, left, right, most=1)
    for one, other in ((left, right), (right, left)) if op is ast.RShift else ():
        if isinstance(one, Value) and (piped := one.pipe(m, other)):
            return piped
    inputs = m.flow([left, right])
    if not inputs:
        return Unknown()
    is_tensor = isinstance(left, Unknown) and left.is_tensor
    is_tensor = is_tensor or (isinstance(right, Unknown) and right.is_tensor)
    return Unknown(m.node(_FLOW_KINDS.get(op, NodeKind.OP), inputs), m.epoch, is_tensor)


def _bounded(text: str) -> str:
    return text if len(text) < _MAX_TEXT else fresh_token()


def percent_format(template: str, operand: Any) -> str:
    is_tuple = type(operand) is Seq and operand.kind == "tuple"
    values = iter(operand.items if is_tuple else [operand])

    def fill(field: re.Match[str]) -> str:
        if field[2] == "%":
            return "%"
        named = field[1] and type(operand) is Table
        value = operand.entries.get(field[1], Unknown()) if named else next(values, Unknown())
        try:
            return f"%{field[2]}" % value if is_constant(value) else text_of(value)
        except (TypeError, ValueError, OverflowError):
            return fresh_token()

    return _PERCENT.sub(fill, template)


def formatted(value: Any, spec: str) -> str:
    try:
        exact = is_constant(value) and not re.search(r"\d{3}", spec)
        return format(value, spec) if exact else text_of(value)
    except (TypeError, ValueError):
        return fresh_token()


def brace_format(template: str, args: Args) -> str:
    pieces, position = [], 0
    try:
        for literal, field, spec, _ in string.Formatter().parse(template):
            pieces.append(literal)
            if field is not None:
                index = int(field) if field.isdecimal() else position if not field else None
                position += not field
                pieces.append(formatted(args.get(field, index, Unknown()), spec or ""))
    except ValueError:
        return fresh_token()
    return _bounded("".join(pieces))


def repetition(m: Interpreter, left: Any, right: Any, most: int = MAX_ITEMS) -> Seq:
    """The items of a list of more than `most` are taken to be repeated on purpose."""
    items, count = (left, right) if type(left) is Seq else (right, left)
    times = min(count, MAX_ITEMS + 1) if type(count) is int else UNKNOWN_REPEATS
    for item in items.items if len(items.items) <= most else ():
        if isinstance(item, Value):
            item.repeat(m, times)
    return Seq(items.items * times, items.kind, items.open or type(count) is not int)


def equal(left: Any, right: Any) -> bool | None:
    if left is right:
        return True
    if left is None or right is None:
        other = right if left is None else left
        return None if isinstance(other, Unknown) and not other.is_tensor else False
    if is_constant(left) and is_constant(right):
        return bool(left == right)
    if type(left) is str and type(right) is str and left == right:
        return True
    if type(left) is Table and type(right) is Table:
        sizes = {left.truth(), right.truth()}
        return True if sizes == {False} else False if sizes == {False, True} else None
    if getattr(left, "has_own_equality", False) or getattr(right, "has_own_equality", False):
        return None
    first, second = key_of(left), key_of(right)
    if is_settled(first) and is_settled(second) and type(first) is type(second):
        is_external = getattr(first, "dotted", None)  # two spellings may name one constant
        return (first == second or None) if is_external else bool(first == second)
    return None


def contains(container: Any, item: Any) -> bool | None:
    if type(container) is str and is_constant(item) and type(item) is str:
        return True if item in container else False if is_constant(container) else None
    if type(container) is Table:
        key = key_of(item)
        if key in container.entries:  # an entry that only one branch made is an unknown
            entry = container.entries[key]
            return None if type(entry) is Unknown and not entry.is_tensor else True
        settled = not container.open and all(map(is_settled, (key, *container.entries)))
        return False if settled or container.truth() is False else None
    if type(container) is Seq:
        results = [equal(item, other) for other in container.items]
        return None if container.open else True in results or (None if None in results else False)
    return None


def compare(op: type, left: Any, right: Any) -> bool | None:
    if op in _ORDER:
        numbers = type(left) in _NUMBERS and type(right) in _NUMBERS
        return bool(_ORDER[op](left, right)) if numbers else None
    if op in (ast.Is, ast.IsNot) and left is not right:
        are_unlike = type(left) is not type(right) and is_constant(left) and is_constant(right)
        if are_unlike or Table is type(left) is type(right):  # `1 is True`, `{} is {}`
            return op is ast.IsNot
    result = contains(right, left) if op in (ast.In, ast.NotIn) else equal(left, right)
    return result if result is None or op in (ast.Eq, ast.Is, ast.In) else not result


def subscript(m: Interpreter, value: Any, index: Any) -> Any:
    if type(value) is Range and value.stop is not None and type(value.start) is int:
        value = Seq(range(value.start, value.stop, value.step))
    if type(value) is Seq:
        return _item(m, value, index)
    if type(value) is Table:
        return entry(m, value, index, ABSENT)
    if type(value) is str:
        try:
            return value[index] if is_constant(value) else fresh_token()
        except (TypeError, IndexError, ValueError):
            return fresh_token()
    if isinstance(value, Unknown):
        if inputs := m.flow([value]):
            return Unknown(m.node(NodeKind.SLICE, inputs), m.epoch, value.is_tensor)
        return value.part((index,)) if type(index) in CONSTANTS else Unknown()
    if isinstance(value, Value):
        return m.call(value.get(m, "__getitem__"), Args([index]))
    return Unknown()


def _item(m: Interpreter, sequence: Seq, index: Any) -> Any:
    items = sequence.items
    if type(index) is slice:
        if all(type(n) in (int, type(None)) for n in (index.start, index.stop, index.step)):
            return Seq(items[index] if index.step != 0 else (), sequence.kind, sequence.open)
    elif type(index) is int and -len(items) <= index < len(items):
        item = items[index]
        return Unknown() if index < 0 and sequence.open and is_constant(item) else item
    return m.derived(items)


def entry(m: Interpreter, table: Table, index: Any, default: Any) -> Any:
    key = key_of(index)
    if key in table.entries:
        if id(key) in m.words:
            flags.note_lookup(m, key, table.entries)
        return table.entries[key]
    if default is not ABSENT and contains(table, index) is False:
        return default
    values = list(table.entries.values())
    if values and not is_settled(key) and all(getattr(v, "interchangeable", 0) for v in values):
        return values[0] if all(hasattr(v, "dotted") for v in values) else Unknown()
    return m.derived(values)
