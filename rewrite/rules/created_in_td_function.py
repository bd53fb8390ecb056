"""A td.Function creates variables, and Fold runs it several times."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from dataclasses import replace

from rewrite import repairs
from rewrite.evidence.resolve import settled
from rewrite.frameworks import tensorflow
from rewrite.model.expectation import Expectation
from rewrite.model.fault import Decision, Intent, Rule
from rewrite.model.flow import Flow
from rewrite.model.kinds import Repeat
from rewrite.model.violations import Recreation
from rewrite.rules.core.recreations import RecreationChecker, first_counterparts, lasting
from rewrite.rules.core.remade import remade
from rewrite.source.workspace import Workspace


class CreatedInBlock(RecreationChecker):
    rule = Rule("RF116", "created-in-td-function")
    errors = (tensorflow.EXISTS,)

    def detect(self, flow: Flow) -> Iterator[Recreation]:
        return (made for made in remade(flow) if made.kind == Repeat.BLOCK)

    def decide(self, violation: Recreation, workspace: Workspace) -> Decision | None:
        return settled(Intent.SHARE, "Fold runs one function several times, for one set of weights")

    def expect(
        self, violation: Recreation, decision: Decision, workspace: Workspace
    ) -> Expectation:
        share = first_counterparts(
            violation, lambda r: (r.callbacks[-1].holder, r.path[r.callbacks[-1].depth :])
        )
        return replace(lasting(violation, share), unsaved=None)

    def strategies(
        self, context: repairs.RepairContext[Recreation]
    ) -> Sequence[repairs.Strategy[Recreation]]:
        return repairs.create_once.OUT_OF_THE_BLOCK
