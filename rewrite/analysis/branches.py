"""Runs both sides of a condition that is unknown, and joins what they did."""

from __future__ import annotations

import ast
import itertools
from collections.abc import Callable, Iterable
from typing import Any, NamedTuple

from rewrite.analysis.interpreter import Env, Interpreter
from rewrite.analysis.values import ABSENT, CONSTANTS, Raised, Seq, Unknown, truth
from rewrite.model.trace import both_happen

Writes = dict[tuple[int, Any], tuple[dict[Any, Any], Any, Any]]
_conditions = itertools.count()
_RAISED = object()
_SHAPES = ("shape", "get_shape", "int_shape")


class _Side(NamedTuple):
    result: Any
    writes: Writes
    guard: frozenset[tuple[int, bool]]


class Question(Unknown):
    """Whether a setting is true, or a given word. Asked again, it has the same answer."""

    __slots__ = ("condition",)

    def __init__(self, setting: Unknown, word: str | None, holds: bool) -> None:
        super().__init__()
        number = setting.known().setdefault(("is", word), next(_conditions))
        self.condition = (number, holds)


def about_shapes(m: Interpreter, test: ast.expr, value: Any) -> Any:
    """A layer meets the same shapes on each call, so a test of them goes the same way."""
    callbacks = m.context.get("callbacks")
    if type(callbacks) is not tuple or not callbacks or isinstance(value, Question):
        return value
    if not any(getattr(node, "attr", "") in _SHAPES for node in ast.walk(test)):
        return value
    asked = m.context.setdefault("shape tests", {})
    place = (callbacks[-1].holder, m.path[callbacks[-1].depth :], test)
    return Question(asked.setdefault(place, Unknown()), None, True)


def decided(m: Interpreter, test: Any) -> bool | None:
    if isinstance(test, Question):
        number, holds = test.condition
        return next((side is holds for side in (True, False) if (number, side) in m.guard), None)
    return truth(test)


def join(m: Interpreter, first: Any, second: Any) -> Any:
    if first is second:
        return first
    kind = type(first)
    if kind is type(second):
        if (kind in CONSTANTS or kind is dict) and first == second:
            return first
        if kind is tuple:  # the items of a list
            return tuple(join(m, *pair) for pair in zip(first, second, strict=False)) + (
                first[len(second) :] or second[len(first) :]
            )
        if kind is Seq and first.fields == second.fields:
            unsure = first.open or second.open or len(first.items) != len(second.items)
            if not any(isinstance(item, Seq) and item.kind == "list" for item in first.items):
                joined = Seq(join(m, first.items, second.items), first.kind, unsure)
                joined.fields = first.fields
                return joined
    # Which kind of cell was picked changes the names, but not who shares with whom.
    if getattr(first, "interchangeable", False) and getattr(second, "interchangeable", False):
        return first
    if kind is type(second) and (name := _class_name(first)) and name == _class_name(second):
        if not m.project.reaches_variables(name):
            return second  # a base class that is written once for each version of a library
    either = m.derived([first, second])
    if isinstance(first, Unknown) and isinstance(second, Unknown):
        either.is_tensor = first.is_tensor and second.is_tensor
    return either


def _class_name(value: Any) -> str:
    node = getattr(value, "node", None)
    return node.name if isinstance(node, ast.ClassDef) else ""


def writes_since(m: Interpreter, mark: int) -> Writes:
    return {(id(s), key): (s, key, s.get(key, ABSENT)) for s, key, _ in m.journal[mark:]}


def _speculate(m: Interpreter, run: Callable[[], Any], condition: tuple[int, bool]) -> _Side:
    mark, guard = len(m.journal), m.guard
    m.guard = guard | {condition}
    m.speculating += 1
    try:
        result = run()
    except Raised:
        result = _RAISED
    finally:
        m.speculating -= 1
        inner, m.guard = m.guard, guard
    if len(m.journal) == mark:
        return _Side(result, {}, inner)
    writes = writes_since(m, mark)
    m.budget.steps -= len(writes) // 8
    m.undo(mark)
    return _Side(result, writes, inner)


def _sides(
    m: Interpreter, then: Callable[[], Any], otherwise: Callable[[], Any], test: Any = None
) -> list[_Side]:
    """The sides that do not raise."""
    number, holds = test.condition if isinstance(test, Question) else (next(_conditions), True)
    both = (_speculate(m, then, (number, holds)), _speculate(m, otherwise, (number, not holds)))
    sides = [side for side in both if side.result is not _RAISED]
    if not sides:
        raise Raised
    return sides


def _merge(m: Interpreter, sides: list[_Side], env: Env) -> None:
    first, second = sides[0].writes, sides[-1].writes
    merged = []
    for slot, (state, key, _) in (first | second).items():
        current = state.get(key, ABSENT)
        one = first[slot][2] if slot in first else current
        other = second[slot][2] if slot in second else current
        if one is other or (other is ABSENT and state is env.names):
            merged.append((state, key, one))
        elif one is ABSENT and state is env.names:
            merged.append((state, key, other))
        elif type(one) is tuple and type(other) is tuple:
            merged.append((state, key, join(m, one, other)))
            if len(one) != len(other):
                merged.append((state, "open", True))
        else:
            present = other if one is ABSENT else one
            keep = ABSENT in (one, other) and getattr(present, "interchangeable", False)
            merged.append((state, key, present if keep else join(m, one, other)))
    for state, key, value in merged:
        m.put(state, key, value)


def either_value(
    m: Interpreter, env: Env, then: Callable[[], Any], other: Callable[[], Any]
) -> Any:
    sides = _sides(m, then, other)
    _merge(m, sides, env)
    return join(m, sides[0].result, sides[-1].result)


def either_block(
    m: Interpreter,
    env: Env,
    then: Callable[[], str | None],
    otherwise: Callable[[], str | None],
    test: Any = None,
) -> str | None:
    """If one side leaves, what follows happens only on the other, and carries its guard."""
    asked = len(m.record.accesses)
    sides = _sides(m, then, otherwise, test)
    staying = [side for side in sides if side.result is None]
    made = m.record.accesses[asked:] if len(sides) == 1 else ()
    if not all(both_happen(access.guard, sides[0].guard) for access in made):
        m.guard = sides[0].guard  # the other side has built something, and ended the program
    if len(sides) == 2 and len(staying) == 1:
        m.guard = staying[0].guard
        leaving = sides[sides[0] is staying[0]]
        if leaving.result == "return":  # its local names are of no further interest
            for slot in [s for s, (state, _, _) in leaving.writes.items() if state is env.names]:
                del leaving.writes[slot]
            leaving.writes.update((s, w) for s, w in staying[0].writes.items() if w[0] is env.names)
    elif len(staying) == 2:
        _keep_inner_guards(m, sides)
    _merge(m, sides, env)
    if staying:
        return None
    signals = (sides[0].result, sides[-1].result)
    return next(signal for signal in ("continue", "break", "return") if signal in signals)


def _keep_inner_guards(m: Interpreter, sides: list[_Side]) -> None:
    """A nested branch left the function, so what follows excludes that branch."""
    for side in sides:
        if len(side.guard) > len(m.guard) + 1:
            m.guard = m.guard | {(next(_conditions), True)}
            return


def forget_progress(m: Interpreter, mark: int) -> None:
    """A loop was cut short: whatever its last pass changed would have gone on changing."""
    before = {(id(s), key): old for s, key, old in reversed(m.journal[mark:])}
    writes = writes_since(m, mark).items()
    plain = ((slot, write) for slot, write in writes if type(write[2]) is not Unknown)
    forget(m, (w for slot, w in plain if type(w[2]) is tuple or before[slot] != w[2]))


def forget(m: Interpreter, writes: Iterable[tuple[dict[Any, Any], Any, Any]]) -> None:
    """Code that is passed over would have changed these again."""
    for state, key, value in writes:
        if type(value) is tuple:
            m.put(state, "open", True)
        elif type(value) in (*CONSTANTS, dict, Unknown):
            m.put(state, key, Unknown())
