"""Reuse is on, and the variable does not exist.

Either reuse reached too far, or it was on from the first use, or the second use asks by
another name than the first made.
"""

from __future__ import annotations

import re
from collections import defaultdict
from collections.abc import Iterator, Sequence
from itertools import takewhile

from rewrite.evidence.resolve import settled
from rewrite.frameworks import tensorflow
from rewrite.model.duplicate import Duplicate, duplicates
from rewrite.model.expectation import Expectation
from rewrite.model.fault import Decision, Intent
from rewrite.model.flow import Flow
from rewrite.model.kinds import NodeKind, StepKind
from rewrite.model.trace import (
    Origin,
    Outcome,
    VariableAccess,
    common_suffix,
    innermost_call,
    readable,
    within,
)
from rewrite.model.violations import Refusal
from rewrite.rules.core.checker import Checker, once_per_flow
from rewrite.rules.core.meant import why_not_new
from rewrite.source.workspace import Workspace


class Leak(Refusal):
    """The reuse was wanted for other variables."""


class InSharedLayers(Leak):
    """The reuse is wanted even here, and only these variables cannot obey it."""


class RefusalChecker(Checker[Refusal]):
    family = "lookup"

    def decide(self, violation: Refusal, workspace: Workspace) -> Decision:
        return settled(Intent.SHARE, "reuse is asked for; only where it applies is wrong")

    def expect(self, violation: Refusal, decision: Decision, workspace: Workspace) -> Expectation:
        refusal = violation.trace.first_refusal
        unsaved = (r for r in violation.trace.accesses if r.time >= refusal)
        counted = frozenset(r for r in unsaved if r.numbered or r.origin is Origin.SLOT)
        return Expectation(violation, create=violation.refused, may_rename=counted)

    def obstacle(self, violation: Refusal, decision: Decision, workspace: Workspace) -> str | None:
        return why_not_new(violation, isinstance(violation, Leak), workspace)


@once_per_flow
def failed_lookups(flow: Flow) -> Iterator[Duplicate | Refusal]:
    trace = flow.trace
    missing = [access for access in trace.accesses if access.outcome is Outcome.MISSING]
    yield from duplicates(flow, misdirected(flow))
    if not missing:
        return
    made = [r for r in trace.accesses if r.outcome is Outcome.CREATED and r.origin is Origin.STORE]
    real = {access.variable for access in made}
    served = [r for r in trace.accesses if r.outcome is Outcome.REUSED and r.variable in real]
    twins: dict[int, list[VariableAccess]] = {}
    grouped: dict[tuple[bool, object], list[VariableAccess]] = defaultdict(list)
    for access in missing:
        leaked = access.origin is Origin.SLOT or _had_its_use(access, served)
        twin = None if access.origin is Origin.SLOT else _twin(access, missing, made)
        if twin and leaked and not (access.numbered and uncounted(twin) == uncounted(access)):
            twin = None  # a later layer that only goes through the same helper
        if twin:
            twins.setdefault(twin.time, [twin]).append(access)
        else:
            cause = trace.nodes[access.switch].label if access.switch is not None else None
            grouped[leaked, cause].append(access)
    yield from duplicates(flow, twins.values())
    for (leaked, _), refused in grouped.items():
        inside = _inside_the_shared_layers(flow, refused) if leaked else []
        parts = (InSharedLayers, inside), (Leak if leaked else Refusal, refused[len(inside) :])
        yield from (_refusal(kind, flow, part) for kind, part in parts if part)


def _inside_the_shared_layers(
    flow: Flow, refused: Sequence[VariableAccess]
) -> list[VariableAccess]:
    """As a batch norm's moving averages are, in each tower. There the reuse is no leak.

    An average of the tower's loss comes after all its layers, and there it is one.
    """
    first, switches = refused[0], [flow.nodes[n].path for n in flow.of_kind(NodeKind.REUSE)]
    tower = next((n + 1 for n, step in enumerate(first.path) if step.kind == StepKind.LOOP), 0)
    if not any(r.time > first.time and within(r.path, first.path[:tower]) for r in flow.reused):
        return []

    def is_inside(access: VariableAccess) -> bool:
        layer = innermost_call(access.path) if access.origin is Origin.SLOT else ()
        is_shared = layer and any(
            r.time < access.time and within(r.path, layer) for r in flow.reused
        )
        return bool(is_shared) and not any(within(switch, layer) for switch in switches)

    return list(takewhile(is_inside, refused))


def misdirected(flow: Flow) -> list[list[VariableAccess]]:
    """An unnamed layer that is given `reuse` asks for `dense`, though it made `dense_1`."""
    made: dict[tuple[object, ...], list[VariableAccess]] = defaultdict(list)
    found: dict[VariableAccess, list[VariableAccess]] = {}
    for access in (r for r in flow.trace.accesses if r.api in tensorflow.LAYERS):
        alike = made[access.graph, access.path[-1].site, uncounted(access)]
        if access.outcome is Outcome.CREATED and access.numbered:
            alike.append(access)
        elif alike and access.outcome in (Outcome.REUSED, Outcome.MISMATCHED):
            if any(other.name == access.name for other in alike):  # its scope may hold a number
                alike = [other for other in alike if _scope_of(other) == _scope_of(access)]
            twin = max(
                alike, key=lambda r: (common_suffix(r.path, access.path), r.name == access.name)
            )
            if twin.name != access.name:
                found.setdefault(twin, [twin]).append(access)
    return list(found.values())


def _scope_of(layer: VariableAccess) -> list[str]:
    return layer.name.split("/")[:-2]


def _had_its_use(access: VariableAccess, served: list[VariableAccess]) -> bool:
    """Whether the reuse in force has already shared something, so that it was wanted."""
    if access.switch is not None:
        return any(r.switch == access.switch for r in served)
    top = access.name.partition("/")[0]
    blocks = (r for r in served if r.switch is None and r.graph == access.graph)
    return any(r.name.partition("/")[0] == top for r in blocks)


def _twin(
    access: VariableAccess, missing: list[VariableAccess], made: list[VariableAccess]
) -> VariableAccess | None:
    """The variable that the same code made before, under a counted name or another scope."""
    alike = [
        r
        for r in made
        if r.time < access.time
        and r.graph == access.graph
        and r.path[-1].site == access.path[-1].site
        and (uncounted(r) == uncounted(access) or _leaf(r) == _leaf(access))
    ]
    best = max((common_suffix(r.path, access.path) for r in alike), default=0)
    alike = [r for r in alike if common_suffix(r.path, access.path) == best]
    before = [r for r in missing if r.path == access.path and _leaf(r) == _leaf(access)]
    return alike[before.index(access) % len(alike)] if alike else None


def uncounted(access: VariableAccess) -> str:
    return re.sub(r"_\d+(?=/)", "", access.name)


def _leaf(access: VariableAccess) -> tuple[str, object]:
    return access.name.rpartition("/")[2], access.shape


def _refusal(kind: type[Refusal], flow: Flow, refused: list[VariableAccess]) -> Refusal:
    first, leaked = refused[0], issubclass(kind, Leak)
    name = readable(first.name) + ("/" if first.origin is Origin.SLOT else "")
    related = []
    if first.switch is not None:
        related.append((flow.nodes[first.switch].path[-1].site, "reuse is switched on here"))
    elif blocks := [step.site for step in first.path if step.kind == StepKind.WITH]:
        related.append((blocks[0], "inside this block"))
    reason = "reuse is still on" if leaked else "reuse is on before anything has created it"
    message = f"`{name}` cannot be created: {reason}"
    site = first.path[-1].site
    return kind(flow, message, site, tuple(related), tuple(refused), size=len(refused))
