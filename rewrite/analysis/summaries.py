"""Stands in for a call that has twice done nothing but compute, as a built layer's does."""

from __future__ import annotations

from collections.abc import Callable, Hashable, Iterable, Iterator
from functools import partial
from typing import Any, NamedTuple

from rewrite.analysis.branches import Writes, forget, writes_since
from rewrite.analysis.interpreter import Interpreter
from rewrite.analysis.values import CONSTANTS, Args, Seq, Table, Unknown, Value
from rewrite.model.kinds import EVENTS, NodeKind

_EXACT_STEPS = 2_000  # a run is followed in full for so long
_LEAST_COST = 12  # in steps, of a call that is worth a summary
_DEPTH = 3


class Summary(NamedTuple):
    """What the latest call gave and did. `sources` are the nodes that it read, arguments aside."""

    result: Any
    kind: NodeKind
    sources: tuple[int, ...]
    writes: Writes
    is_confirmed: bool  # by the call before it


def summarised(
    m: Interpreter, function: Value, args: Args, reaches_variables: bool, run: Callable[[], Any]
) -> Any:
    if m.budget.spent < _EXACT_STEPS or m.is_exhaustive:
        return run()
    given = args.values()
    key = (function, tuple(args.keywords), *(_likeness(value, _DEPTH) for value in given))
    known: Summary | None = m.summaries.get(key)
    if known and known.is_confirmed:
        return _applied(m, known, given, reaches_variables)
    record, steps, mark = m.record, m.budget.steps, len(m.journal)
    before, start = (len(record.accesses), len(record.uses), record.graphs), len(record.nodes)
    result = run()
    is_quiet = before == (len(record.accesses), len(record.uses), record.graphs)
    if is_quiet and steps - m.budget.steps >= _LEAST_COST and is_data(result, _DEPTH):
        m.summaries[key] = _summary(m, result, given, start, mark, known)
    else:
        m.summaries.pop(key, None)
    return result


def _summary(
    m: Interpreter, result: Any, given: list[Any], start: int, mark: int, earlier: Summary | None
) -> Summary | None:
    nodes = m.record.nodes[start:]
    kinds, writes = m.record.kinds_since(start), writes_since(m, mark)
    lists = {id(seq.state) for seq in lists_in(given, _DEPTH)}
    if kinds & EVENTS or any(state in lists for state, _ in writes):
        return None
    first = {(id(state), key): old for state, key, old in reversed(m.journal[mark:])}
    # What two calls both change outlives them. The rest is their own.
    changed = {
        slot: write
        for slot, write in writes.items()
        if first[slot] is not write[2] and (not earlier or slot in earlier.writes)
    }
    if earlier and not all(is_data(value, _DEPTH) for _, _, value in changed.values()):
        return None
    read = {source for node in nodes for source in node.inputs} | set(m.flow([result]))
    sources = {source for source in read if source < start} - set(m.flow(given))
    kind = next((k for k in (NodeKind.LAYER, NodeKind.OP) if k in kinds), NodeKind.MAYBE)
    is_alike = bool(earlier and _likeness(earlier.result, _DEPTH) == _likeness(result, _DEPTH))
    return Summary(result, kind, tuple(sorted(sources)), changed, is_alike)


def _applied(m: Interpreter, summary: Summary, given: list[Any], reaches_variables: bool) -> Any:
    m.complete = m.complete and not reaches_variables  # its object may have changed since
    forget(m, summary.writes.values())
    inputs = tuple(dict.fromkeys((*m.flow(given), *summary.sources)))
    node = m.node(summary.kind, inputs) if inputs else None
    return like(m, summary.result, node, keeps_constants=not summary.writes)


def like(m: Interpreter, value: Any, node: int | None, keeps_constants: bool = True) -> Any:
    """A result of the same structure, which derives from `node`."""
    again = partial(like, m, node=node, keeps_constants=keeps_constants)
    if type(value) is Seq:
        copy = Seq(map(again, value.items), value.kind, value.open)
        copy.fields = value.fields
        return copy
    if type(value) is Table:
        return Table({key: again(item) for key, item in value.entries.items()}, value.open)
    if type(value) in CONSTANTS and (value is None or keeps_constants):
        return value
    return Unknown(node, m.epoch, getattr(value, "is_tensor", False))


def items_of(value: Any) -> Iterable[Any] | None:
    if type(value) is Table:
        return value.entries.values()
    return value.items if type(value) is Seq else value if type(value) is tuple else None


def is_data(value: Any, depth: int) -> bool:
    if (items := items_of(value)) is not None:
        return depth > 0 and all(is_data(item, depth - 1) for item in items)
    return type(value) in CONSTANTS or isinstance(value, Unknown)


def lists_in(values: Iterable[Any], depth: int) -> Iterator[Seq]:
    for value in values:
        if type(value) is Seq and depth:
            yield value
            yield from lists_in(value.items, depth - 1)


def _likeness(value: Any, depth: int) -> Hashable:
    """Equal for values that a function cannot tell apart."""
    if type(value) is Seq and depth:
        return value.open, *(_likeness(item, depth - 1) for item in value.items)
    return None if isinstance(value, Unknown) else (type(value).__name__, value)
