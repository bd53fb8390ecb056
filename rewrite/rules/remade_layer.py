"""A layer is constructed anew on every call or training step, and so is never trained."""

from __future__ import annotations

from collections.abc import Iterator, Sequence

from rewrite import repairs
from rewrite.evidence import state, words
from rewrite.evidence.pair import Loop, loop_words
from rewrite.frameworks import tensorflow
from rewrite.model.expectation import Expectation
from rewrite.model.fault import Decision, Intent, Rule
from rewrite.model.flow import Flow
from rewrite.model.kinds import Repeat, StepKind
from rewrite.model.violations import Recreation
from rewrite.rules.core.recreations import RecreationChecker, first_counterparts, lasting
from rewrite.rules.core.remade import remade
from rewrite.source.usage import Usage
from rewrite.source.workspace import Workspace


class RemadeOnEachCall(RecreationChecker):
    rule = Rule("RF111", "remade-layer")
    errors = (tensorflow.LATE_VARIABLE,)
    may_be_silent = True
    family = "remade"

    def detect(self, flow: Flow) -> Iterator[Recreation]:
        return (made for made in remade(flow) if made.kind == Repeat.CALL)

    def decide(self, violation: Recreation, workspace: Workspace) -> Decision | None:
        owner, _, method = (violation.trace.function or "").partition(".")
        if method == "call" and Usage(workspace).is_only_a_builder(owner):
            return None
        return state.lasting(
            violation, workspace, "a layer keeps its weights from one call to the next"
        )


class RemadeOnEachStep(RecreationChecker):
    rule, family = RemadeOnEachCall.rule, RemadeOnEachCall.family
    may_be_silent = True

    def detect(self, flow: Flow) -> Iterator[Recreation]:
        return (made for made in remade(flow) if made.kind == Repeat.LOOP)

    def decide(self, violation: Recreation, workspace: Workspace) -> Decision | None:
        """A loop around the training loop might try several settings, and not count epochs."""
        decision = state.lasting(
            violation, workspace, "weights are trained from one step to the next"
        )
        steps = violation.sample.path[violation.outermost : violation.start - 1]
        loops = (workspace.node(step.site) for step in steps if step.kind == StepKind.LOOP)
        are_epochs = all(isinstance(o, Loop) and loop_words(o) & words.EPOCH for o in loops)
        return decision if are_epochs or not decision else Decision(None, options=(Intent.SHARE,))

    def expect(
        self, violation: Recreation, decision: Decision, workspace: Workspace
    ) -> Expectation:
        start = violation.start if decision.intent is Intent.SEPARATE else violation.maker
        share = first_counterparts(
            violation, lambda r: (r.path[: violation.outermost], r.path[start:])
        )
        return lasting(violation, share)

    def strategies(
        self, context: repairs.RepairContext[Recreation]
    ) -> Sequence[repairs.Strategy[Recreation]]:
        return repairs.create_once.out_of_the_loop(context)
