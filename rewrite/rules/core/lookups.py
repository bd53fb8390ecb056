"""Reuse is on, and the variable does not exist.

Either reuse reached too far, or it was on from the first use, or the second use asks by
another name than the first made.
"""

from __future__ import annotations

import ast
import re
from collections import defaultdict
from collections.abc import Iterator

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
    readable,
    shapes_differ,
)
from rewrite.model.violations import Refusal
from rewrite.rules.core.checker import Checker, once_per_flow
from rewrite.source.syntax import argument_of, last_name
from rewrite.source.workspace import Workspace


class Leak(Refusal):
    """The reuse was wanted for other variables."""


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
        for access in (r for r in violation.refused if _is_a_failed_lookup(violation.flow, r)):
            return (
                f"nothing would train a new `{readable(access.name)}`; "
                "the code may mean a variable that is created under another name"
            )
        if problem := _why_only_a_lookup(violation, workspace):
            return problem
        if pasted := _doubled_beside(violation):
            return (
                f"{workspace.place(pasted.path[-1].site)} repeats another layer's name, "
                "and may be meant to create this one"
            )
        return None


def _why_only_a_lookup(violation: Refusal, workspace: Workspace) -> str | None:
    first, *others = (_meant_by(violation, access, workspace) for access in violation.refused)
    if first and all(others):
        name, place = readable(first.name), workspace.place(first.path[-1].site)
        why = "; `get_variable` finds no `tf.Variable`" if first.origin is Origin.PLAIN else ""
        return f"the code may mean `{name}` of {place}, and not a new variable{why}"
    bare = next((r for r in violation.refused if _is_only_named(r, workspace)), None)
    return bare and f"`{readable(bare.name)}` is given no shape, and so can only be looked up"


def _meant_by(
    violation: Refusal, lookup: VariableAccess, workspace: Workspace
) -> VariableAccess | None:
    """One of its name in another scope, or a layer's in its scope, if only one line asks for it."""
    flow, (scope, _, name) = violation.flow, lookup.name.rpartition("/")
    is_fetched = last_name(workspace.node(lookup.path[-1].site) or ast.Pass()) == "get_variable"
    askers = {r.path[-1].site for r in flow.by_name[lookup.name] if r.origin is Origin.STORE}
    if not is_fetched or len(askers) > 1:
        return None
    if isinstance(violation, Leak) and not _is_only_named(lookup, workspace):
        return None
    for other in flow.by_graph[lookup.graph]:
        if other.outcome is Outcome.CREATED and other.is_parameter and other.time < lookup.time:
            its_scope, _, its_name = other.name.rpartition("/")
            is_near = its_name == name or (its_scope == scope and other.api in tensorflow.LAYERS)
            if is_near and not shapes_differ(other.shape, lookup.shape):
                return other
    return None


def _is_only_named(access: VariableAccess, workspace: Workspace) -> bool:
    call = workspace.node(access.path[-1].site)
    if not isinstance(call, ast.Call) or last_name(call) != "get_variable":
        return False
    given = [*call.args, *call.keywords]
    return len(given) == 1 and argument_of(call, "name", 0) is not None


def _doubled_beside(violation: Refusal) -> VariableAccess | None:
    own = violation.refused[0]
    for access in violation.flow.by_graph[own.graph]:
        if access.outcome is Outcome.COLLIDED and access.time < own.time and access.is_beside(own):
            return None if access.name in violation.names else access
    return None


def _is_a_failed_lookup(flow: Flow, access: VariableAccess) -> bool:
    """As in a sampler, after layers that are reused, or where values are loaded by name."""
    if access.origin is not Origin.STORE or not access.trainable or access.shape == ():
        return False
    if not flow.of_kind(NodeKind.OPTIMIZE) or flow.is_trained([access.variable]):
        return False
    readers = set(flow.readers(access.variable))
    if NodeKind.ASSIGN in (kinds := flow.kinds(readers)):
        return kinds == {NodeKind.ASSIGN}  # or else it is a target network's, or a counter
    # If those are not seen to be trained either, the loss comes from a collection.
    return flow.is_trained(flow.above(readers).intersection(r.variable for r in flow.reused))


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
        if twin and leaked and not (access.numbered and _uncounted(twin) == _uncounted(access)):
            twin = None  # a later layer that only goes through the same helper
        if twin:
            twins.setdefault(twin.time, [twin]).append(access)
        else:
            cause = trace.nodes[access.switch].label if access.switch is not None else None
            grouped[leaked, cause].append(access)
    yield from duplicates(flow, twins.values())
    yield from (_refusal(flow, refused, leaked) for (leaked, _), refused in grouped.items())


def misdirected(flow: Flow) -> list[list[VariableAccess]]:
    """An unnamed layer that is given `reuse` asks for `dense`, though it made `dense_1`."""
    made: dict[tuple[object, ...], list[VariableAccess]] = defaultdict(list)
    found: dict[VariableAccess, list[VariableAccess]] = {}
    for access in (r for r in flow.trace.accesses if r.api in tensorflow.LAYERS):
        alike = made[access.graph, access.path[-1].site, _uncounted(access)]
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
        and (_uncounted(r) == _uncounted(access) or _leaf(r) == _leaf(access))
    ]
    best = max((common_suffix(r.path, access.path) for r in alike), default=0)
    alike = [r for r in alike if common_suffix(r.path, access.path) == best]
    before = [r for r in missing if r.path == access.path and _leaf(r) == _leaf(access)]
    return alike[before.index(access) % len(alike)] if alike else None


def _uncounted(access: VariableAccess) -> str:
    return re.sub(r"_\d+(?=/)", "", access.name)


def _leaf(access: VariableAccess) -> tuple[str, object]:
    return access.name.rpartition("/")[2], access.shape


def _refusal(flow: Flow, refused: list[VariableAccess], leaked: bool) -> Refusal:
    first = refused[0]
    name = readable(first.name) + ("/" if first.origin is Origin.SLOT else "")
    related = []
    if first.switch is not None:
        related.append((flow.nodes[first.switch].path[-1].site, "reuse is switched on here"))
    elif blocks := [step.site for step in first.path if step.kind == StepKind.WITH]:
        related.append((blocks[0], "inside this block"))
    reason = "reuse is still on" if leaked else "reuse is on before anything has created it"
    message = f"`{name}` cannot be created: {reason}"
    site = first.path[-1].site
    kind = Leak if leaked else Refusal
    return kind(flow, message, site, tuple(related), tuple(refused), size=len(refused))
