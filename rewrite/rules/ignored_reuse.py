"""Code runs again under reuse, and silently gets new variables all the same.

`tf.Variable` and Keras layers ignore reuse, and unnamed layers count on under AUTO_REUSE.
"""

from __future__ import annotations

from collections.abc import Iterator

from rewrite.evidence import devices, resolve, sharing
from rewrite.evidence.pair import Pair, pairs_of
from rewrite.evidence.resolve import settled
from rewrite.frameworks import tensorflow as table
from rewrite.model.duplicate import Duplicate, by, duplicates
from rewrite.model.fault import Decision, Intent, Rule, Weight
from rewrite.model.flow import Flow
from rewrite.model.kinds import StepKind
from rewrite.model.trace import (
    Origin,
    Outcome,
    Reuse,
    VariableAccess,
    both_happen,
    common_suffix,
)
from rewrite.rules.core.duplicates import DuplicateChecker
from rewrite.source.workspace import Workspace

_CAUSES = {
    Origin.PLAIN: "tf.Variable ignores reuse",
    Origin.KERAS: "a Keras layer ignores reuse",
    Origin.STORE: "an unnamed layer counts on under AUTO_REUSE",
}
# Counting on is how unnamed layers stack, so only firm evidence makes that a fault.
_OF_UNNAMED_LAYERS = (
    sharing.results_are_compared,
    sharing.copy_is_never_trained,
    devices.loop_over_devices,
)


class IgnoredReuse(DuplicateChecker):
    rule = Rule("RF106", "ignored-reuse")

    def detect(self, flow: Flow) -> Iterator[Duplicate]:
        for counted in (False, True):
            loose = (r for r in flow.trace.accesses if r.trainable and _is_loose(r, counted))
            groups = by(loose, lambda r: (r.graph, _scope(r), r.path[-1].site, _role(r)))
            for copy in duplicates(flow, (pair for group in groups for pair in _repeats(group))):
                problem = f"is a second copy: {_CAUSES[copy.pair[1].origin]}"
                yield copy.stating(problem, names_differ=True)

    def decide(self, violation: Duplicate, workspace: Workspace) -> Decision | None:
        pairs = pairs_of(violation, workspace)
        evidence = resolve.gathered(pairs)
        if violation.accesses[0].origin is Origin.STORE:
            if any(p.chained or not any(h(p) for h in _OF_UNNAMED_LAYERS) for p in pairs):
                return None
        elif evidence and evidence[0].weight is Weight.DECISIVE:
            return None
        elif any(access.reuse is Reuse.AUTO for access in violation.accesses):
            is_apart = (
                resolve.weigh(evidence) is Intent.SEPARATE and evidence[0].weight >= Weight.FIRM
            )
            if is_apart or not all(map(_opens_the_scope_itself, pairs)):
                return None
        return settled(Intent.SHARE, "the same code runs again with reuse on", evidence)


def _is_loose(access: VariableAccess, counted: bool) -> bool:
    if not counted:
        return access.origin in (Origin.PLAIN, Origin.KERAS)
    is_unnamed = access.numbered and access.api in table.LAYERS
    return is_unnamed and access.reuse is Reuse.AUTO and access.outcome is Outcome.CREATED


def _scope(access: VariableAccess) -> str:
    """An unnamed layer's own scope is what differs, so it is left out."""
    return access.scope.rpartition("/")[0] if access.origin is Origin.STORE else access.scope


def _repeats(group: list[VariableAccess]) -> Iterator[list[VariableAccess]]:
    """Each variable made without reuse, with those that the same code made under it."""
    firsts = [r for r in group if r.reuse is Reuse.OFF]
    automatic = [r for r in group if r.reuse is Reuse.AUTO]
    repeats: dict[int, list[VariableAccess]] = {}
    for access in group:
        if access.reuse in (Reuse.ON, Reuse.AUTO):
            earlier = [r for r in firsts + automatic if r.time < access.time]
            earlier = [r for r in earlier if both_happen(r.guard, access.guard)]
            twin = max(earlier, key=lambda r: common_suffix(r.path, access.path), default=None)
            if twin and twin.shape == access.shape:
                repeats.setdefault(twin.time, [twin]).append(access)
    yield from repeats.values()


def _role(access: VariableAccess) -> str:
    """Tells the weights of one layer apart."""
    return access.name.rpartition("/")[2] if access.origin is not Origin.PLAIN else ""


def _opens_the_scope_itself(pair: Pair) -> bool:
    """Under one AUTO_REUSE block, a helper that is called twice makes two layers."""
    steps = (pair.b.step, *pair.route(pair.b.accesses[0]))
    return any(step.kind == StepKind.WITH for step in steps) and not pair.chained
