"""RF101 and RF102 in MXNet: two variable nodes of one name reach one output."""

from __future__ import annotations

from bisect import bisect_left
from collections import defaultdict
from collections.abc import Iterator

from rewrite.model.fault import CELLS_IN_ONE_SCOPE, DUPLICATE_VARIABLE, Violation
from rewrite.model.flow import Flow
from rewrite.model.kinds import NodeKind
from rewrite.model.trace import MXNET, Origin, Trace, VariableAccess, both_happen, shapes_differ
from rewrite.rules.divergences import by, places


def find(flow: Flow) -> Iterator[Violation]:
    trace = flow.trace
    symbols = (r for r in trace.accesses if r.framework == MXNET and r.creates)
    groups = by(symbols, lambda r: (r.name, r.origin is Origin.GLUON))
    if not groups:
        return
    meetings = _Meetings(trace, [access.variable for group in groups for access in group])
    # A declared variable speaks for sharing and an implicit one does not, so they stay apart.
    # Nor does a label go with the weights: a new name for it would need new data.
    kinds: dict[tuple[bool, bool], list[list[VariableAccess]]] = defaultdict(list)
    for group in groups:
        declared = any(access.origin is Origin.EXPLICIT for access in group)
        is_input = group[0].is_input and (not declared or _beside_other_shapes(groups))
        kinds[declared, is_input].append(group)
    for kind in kinds.values():
        for place in places(kind, meetings.meet):
            if all(access.origin is Origin.CELL for access in place.pair):
                problem = "is created by two cells with one prefix"
                yield place.violation(CELLS_IN_ONE_SCOPE, trace, problem)
            else:
                yield place.violation(DUPLICATE_VARIABLE, trace, "is created twice in one graph")


def _beside_other_shapes(groups: list[list[VariableAccess]]) -> bool:
    """Declared inputs are hoisted with the declared weights, unless those cannot be shared."""
    declared = (group for group in groups if group[0].origin is Origin.EXPLICIT)
    return any(shapes_differ(group[0].shape, r.shape) for group in declared for r in group)


class _Meetings:
    """For each node, a bit mask of the doubled variables above it."""

    def __init__(self, trace: Trace, variables: list[int]) -> None:
        self.bits = {variable: 1 << position for position, variable in enumerate(variables)}
        self.times: list[int] = []
        self.merges: list[tuple[int, list[int]]] = []
        masks: list[int] = []
        for index, node in enumerate(trace.nodes):
            sources = [masks[source] for source in node.inputs]
            mask = self.bits.get(index, 0)
            for source in sources:
                mask |= source
            masks.append(mask)
            if node.kind != NodeKind.MAYBE and len(sources) > 1 and mask not in sources:
                self.times.append(index)
                self.merges.append((mask, sources))

    def meet(self, earlier: VariableAccess, later: VariableAccess) -> bool:
        both = self.bits[earlier.variable] | self.bits[later.variable]
        merges = self.merges[bisect_left(self.times, later.time) :]
        return both_happen(earlier.guard, later.guard) and any(
            mask & both == both and all(source & both != both for source in sources)
            for mask, sources in merges
        )
