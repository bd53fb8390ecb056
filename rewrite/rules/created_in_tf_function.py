"""A tf.function creates variables each time that it is traced, or after its first call."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import replace

from rewrite import repairs
from rewrite.evidence import state
from rewrite.evidence.resolve import settled
from rewrite.frameworks import tensorflow
from rewrite.model.expectation import Expectation
from rewrite.model.fault import Decision, Intent, Rule
from rewrite.model.flow import Flow
from rewrite.model.kinds import Repeat
from rewrite.model.trace import Callback, Origin, VariableAccess, readable, within
from rewrite.model.violations import Recreation
from rewrite.rules.core.recreations import RecreationChecker, lasting
from rewrite.rules.core.remade import remade
from rewrite.source.workspace import Workspace


class CreatedOnEachTrace(RecreationChecker):
    rule = Rule("RF110", "created-in-tf-function")
    errors = (tensorflow.LATE_VARIABLE,)
    family = "remade"

    def detect(self, flow: Flow) -> Iterator[Recreation]:
        return (made for made in remade(flow) if made.kind in (Repeat.TRACED, Repeat.FIT))

    def decide(self, violation: Recreation, workspace: Workspace) -> Decision | None:
        reason = "what a traced function makes has to last from one call to the next"
        return state.lasting(violation, workspace, reason)


class OneFunctionForSeveralModels(RecreationChecker):
    rule, family = CreatedOnEachTrace.rule, CreatedOnEachTrace.family

    def detect(self, flow: Flow) -> Iterator[Recreation]:
        trace, made = flow.trace, defaultdict[int, list[tuple[Callback, VariableAccess]]](list)
        for access in trace.accesses:
            if access.creates and access.origin in (Origin.KERAS, Origin.SLOT, Origin.PLAIN):
                for callback in (
                    r for r in access.callbacks if r.kind == Repeat.TRACED and r.depth
                ):
                    if not access.owner or not within(access.owner, access.path[: callback.depth]):
                        made[callback.holder].append((callback, access))
        # What is constructed inside a function is late too, and has to be mended first.
        inside = (r for violation in remade(flow) for r in violation.accesses) if made else ()
        mended_first = {callback.holder for access in inside for callback in access.callbacks}
        for holder in made.keys() - mended_first:
            early = [access for callback, access in made[holder] if not callback.iteration]
            late = [
                pair
                for pair in made[holder]
                if pair[0].iteration and _is_sure(flow, pair[1], early)
            ]
            if late:
                (callback, access), rounds = late[0], defaultdict[int, list[VariableAccess]](list)
                for one, member in made[holder]:
                    rounds[one.iteration].append(member)
                message = (
                    f"`{readable(access.name)}` is created by a tf.function that has run before: "
                    "one function serves several models or optimizers"
                )
                related = ((access.owner[-1].site, "each has its own"),) if access.owner else ()
                site, depth = access.path[callback.depth - 1].site, callback.depth
                turns = tuple(map(tuple, rounds.values()))
                yield Recreation(
                    flow, message, site, related, Repeat.LATE, turns, access, depth, depth - 1
                )

    def decide(self, violation: Recreation, workspace: Workspace) -> Decision | None:
        reason = "each model or optimizer is constructed on its own, and needs its own function"
        return settled(Intent.REBUILD, reason)

    def expect(
        self, violation: Recreation, decision: Decision, workspace: Workspace
    ) -> Expectation:
        """Run eagerly, a function serves any number of models as it is."""
        return replace(lasting(violation), unsaved=())

    def strategies(
        self, context: repairs.RepairContext[Recreation]
    ) -> Sequence[repairs.Strategy[Recreation]]:
        return repairs.retracing.FOR_EACH_MODEL


def _is_sure(flow: Flow, access: VariableAccess, early: list[VariableAccess]) -> bool:
    """Code out of the analysis's sight may have built an object that it has not seen built."""
    twins = [r for r in early if r.path[-1].site == access.path[-1].site]
    if access.origin is Origin.PLAIN and not any(access.guard <= twin.guard for twin in twins):
        return flow.trace.recorded
    return flow.trace.recorded or flow.trace.complete or bool(twins)
