"""A whole model is built again in the graph that holds the first."""

from __future__ import annotations

from bisect import bisect_left
from collections.abc import Sequence

from rewrite import repairs
from rewrite.frameworks import tensorflow
from rewrite.model import pairing
from rewrite.model.duplicate import Duplicate
from rewrite.model.expectation import Expectation, FreshGraphs
from rewrite.model.fault import Decision, Intent, Rule, Violation
from rewrite.model.flow import LOADS
from rewrite.rules.core.duplicates import DuplicateChecker
from rewrite.source.workspace import Workspace


class ModelBuiltAgain(DuplicateChecker):
    rule = Rule("RF108", "model-built-again")
    errors = (tensorflow.EXISTS,)

    def adopts(self, violation: Violation, decision: Decision) -> bool:
        return isinstance(violation, Duplicate) and decision.intent is Intent.REBUILD

    def message(self, violation: Duplicate) -> str:
        return f"{violation.message}: the model is built again in the same graph"

    def cause(self, violation: Duplicate) -> object:
        """Every layer of the model collides, but there is one thing to mend."""
        return bisect_left(violation.flow.of_kind(*LOADS), violation.time)

    def expect(self, violation: Duplicate, decision: Decision, workspace: Workspace) -> Expectation:
        first, second = violation.divergences[0][:2]
        later = tuple(copy for divergence in violation.divergences for copy in divergence[1:])
        start = pairing.beginning(violation.flow, first, second) or second.time
        return Expectation(violation, restructured=FreshGraphs(first, later, start))

    def strategies(
        self, context: repairs.RepairContext[Duplicate]
    ) -> Sequence[repairs.Strategy[Duplicate]]:
        return repairs.rebuild.STRATEGIES
