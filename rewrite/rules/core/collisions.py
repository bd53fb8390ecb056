"""Finds the variables that are created twice under one name."""

from __future__ import annotations

from bisect import bisect_left
from collections import defaultdict
from collections.abc import Iterator
from itertools import pairwise

from rewrite.frameworks import tensorflow as table
from rewrite.model.duplicate import Duplicate, among, by, by_model, duplicates
from rewrite.model.flow import LOADS, Flow, Instance
from rewrite.model.kinds import NodeKind
from rewrite.model.pairing import from_outside
from rewrite.model.trace import (
    MXNET,
    TENSORFLOW,
    Node,
    Origin,
    Outcome,
    Trace,
    VariableAccess,
    both_happen,
    shapes_differ,
)
from rewrite.rules.core.checker import once_per_flow


@once_per_flow
def collisions(flow: Flow) -> Iterator[Duplicate]:
    yield from _in_the_store(flow)
    yield from in_symbols(flow)


def is_between_cells(collision: Duplicate) -> bool:
    return all(
        r.origin is Origin.CELL
        or (r.framework == TENSORFLOW and (r.api in table.CELLS or r.api in table.RNNS))
        for r in collision.pair
    )


def _in_the_store(flow: Flow) -> list[Duplicate]:
    """TensorFlow refuses a name that it already holds."""
    trace = flow.trace
    refused = {r.origin for r in trace.accesses if r.outcome is Outcome.COLLIDED}
    if not refused or any(access.origin is Origin.UNSTORED for access in trace.accesses):
        return []
    # Slots that collide beside weights are a consequence, not a second fault.
    origin = Origin.STORE if Origin.STORE in refused else Origin.SLOT
    made = (access for access in trace.accesses if access.origin is origin and access.creates)
    found = duplicates(flow, by(made, lambda r: (r.graph, r.name)), _collide)
    return [part for duplicate in found for part in _by_phase(duplicate)]


def _by_phase(duplicate: Duplicate) -> list[Duplicate]:
    """Copies for training and validation are one fault, and a third in a later session another."""
    flow, (copies, *others) = duplicate.flow, duplicate.divergences
    if others or duplicate.in_loop or len(copies) < 3:
        return [duplicate]
    phases = [[copies[0]]]
    for earlier, copy in pairwise(copies):
        if _begins_a_phase(flow, earlier, copy):
            phases.append([])
        phases[-1].append(copy)
    if len(phases) in (1, len(copies)):
        return [duplicate]
    across = [phases[0][-1], *(phase[0] for phase in phases[1:])]
    return [part for some in (*phases, across) if (part := among(flow, some))]


def _begins_a_phase(flow: Flow, earlier: Instance, copy: Instance) -> bool:
    """With inputs, a session and values of its own."""
    if not (loads := flow.loads_between(earlier, copy)) or not flow.follows(copy.time, *LOADS):
        return False
    read = from_outside(flow, copy, flow.above(flow.body(copy)))
    return flow.follows(loads[-1], NodeKind.SESSION) and all(node > loads[-1] for node in read)


def _collide(earlier: VariableAccess, later: VariableAccess) -> bool:
    is_rerun = (
        earlier.path[-1].site == later.path[-1].site and later.is_traced
    )  # a tf.function or Fold
    return (
        later.outcome is Outcome.COLLIDED
        and both_happen(earlier.guard, later.guard)
        and not is_rerun
    )


def in_symbols(flow: Flow) -> Iterator[Duplicate]:
    """In MXNet, two variable nodes of one name are a fault if they reach one output."""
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
        yield from duplicates(flow, by_model(kind, meetings.links), meetings.meet)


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
        self.links: list[tuple[int, int]] = []  # the edges below those variables
        masks: list[int] = []
        for index, node in enumerate(trace.nodes):
            sources = [] if _is_a_part(trace, node) else [masks[source] for source in node.inputs]
            mask = self.bits.get(index, 0)
            for source in sources:
                mask |= source
            masks.append(mask)
            self.links += ((index, source) for source in node.inputs if masks[source])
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


def _is_a_part(trace: Trace, node: Node) -> bool:
    """As one member of a `Group` is."""
    if node.kind == NodeKind.SLICE and node.inputs and not trace.recorded:
        return trace.nodes[node.inputs[0]].kind == NodeKind.OUTPUT
    return node.kind == NodeKind.PART
