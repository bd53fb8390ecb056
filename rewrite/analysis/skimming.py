"""Keeps a long run short: a call in the source is followed twice with the same constants.

After that it is followed up to its first variable, whose name and reuse stand for the others.
This only shows whether a run is worth following in full; nothing is reported from it.
"""

from __future__ import annotations

from collections import Counter
from collections.abc import Callable
from dataclasses import dataclass, field
from typing import Any

from rewrite.analysis.interpreter import Interpreter, OutOfSteps
from rewrite.analysis.summaries import is_data, items_of, like, lists_in
from rewrite.analysis.values import Args, Table, Unknown, is_constant
from rewrite.model.kinds import NodeKind

_FULL_VISITS = 2  # the least that can collide
_DEPTH = 3
_LASTING = (NodeKind.REUSE, NodeKind.STACK, NodeKind.USE, NodeKind.MODEL, NodeKind.UPDATE)


@dataclass(slots=True)
class Visits:
    """What one call in the source has done so far."""

    result: Any = None
    has_variables: bool = False
    is_needed_whole: bool = False  # for its result, or for what it leaves behind
    counts: Counter[tuple[object, ...]] = field(default_factory=Counter)  # by mode
    names: set[int] = field(default_factory=set)  # the arguments that go into variables' names

    def mode(self, given: list[Any]) -> tuple[object, ...]:
        """A flag, a width or a word such as "eval" may choose other code."""
        return tuple((n, v) for n, v in enumerate(given) if n not in self.names and is_constant(v))


def skimmed(m: Interpreter, function: object, args: Args, run: Callable[[], Any]) -> Any:
    key = (function, m.path[-1].site if m.path else None)
    visits: Visits = m.visits.get(key) or m.visits.setdefault(key, Visits())
    if visits.is_needed_whole:
        return run()
    given = args.values()
    if visits.counts[visits.mode(given)] < _FULL_VISITS:
        return _visited(m, visits, given, run)
    start = len(m.record.nodes)
    if visits.has_variables:
        budget = m.budget
        if budget.glance is not None:
            return run()
        floor, budget.glance = budget.floor, m.guard
        try:
            return run()
        except OutOfSteps:
            if budget.steps < floor:
                raise
        finally:
            budget.floor, budget.glance = floor, None
    inputs = (*m.flow(given), *range(start, len(m.record.nodes)))
    kind = NodeKind.LAYER if visits.has_variables else NodeKind.OP
    return like(m, visits.result, m.node(kind, inputs) if inputs else None)


def _visited(m: Interpreter, visits: Visits, given: list[Any], run: Callable[[], Any]) -> Any:
    record, mark = m.record, len(m.journal)
    accesses, start, graphs = len(record.accesses), len(record.nodes), record.graphs
    visits.result = result = run()
    if len(record.accesses) > accesses:
        visits.has_variables, name = True, record.accesses[accesses].name
        visits.names.update(n for n, v in enumerate(given) if type(v) is str and v and v in name)
    visits.counts[visits.mode(given)] += 1
    held = {id(seq.state) for seq in lists_in(given, _DEPTH)}
    held.update(id(value.attributes) for value in given if hasattr(value, "of"))
    held.update(id(value.entries) for value in given if type(value) is Table)
    visits.is_needed_whole = (
        not (result is None or _is_unknown(result))
        or record.graphs > max(graphs, 1)
        or not record.kinds_since(start).isdisjoint(_LASTING)
        or (bool(held) and any(id(state) in held for state, _, _ in m.journal[mark:]))
    )
    return result


def _is_unknown(value: Any) -> bool:
    """A name, a size or a flag may differ from one call to the next, and may matter."""
    if (items := items_of(value)) is not None:
        return is_data(value, _DEPTH) and any(map(_is_unknown, items))
    return isinstance(value, Unknown)
