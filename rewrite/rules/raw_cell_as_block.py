"""An RNN cell is used as a Fold block, with no td.ScopedLayer around it."""

from __future__ import annotations

from collections.abc import Iterator, Sequence

from rewrite import repairs
from rewrite.evidence.resolve import settled
from rewrite.model.expectation import Expectation
from rewrite.model.fault import Decision, Intent, Rule
from rewrite.model.flow import Flow
from rewrite.model.violations import Tie
from rewrite.rules.core.checker import Checker
from rewrite.source.workspace import Workspace


class RawCellAsBlock(Checker[Tie]):
    rule = Rule("RF114", "raw-cell-as-block")
    errors = ("cannot be converted to a block", "cannot infer initial_state type")

    def detect(self, flow: Flow) -> Iterator[Tie]:
        message = "this cell is used as a Fold block, which needs a td.ScopedLayer around it"
        for made, uses in flow.uses_by_object("raw").items():
            related = tuple((step.site, "used here") for step in uses[0].path[-1:])
            yield Tie(flow, message, made[-1].site, related, (tuple(uses),))

    def decide(self, violation: Tie, workspace: Workspace) -> Decision | None:
        return settled(Intent.SHARE, "one cell is one set of weights")

    def expect(self, violation: Tie, decision: Decision, workspace: Workspace) -> Expectation:
        owned = violation.flow.owned_by([violation.site])
        return Expectation(violation, clone=dict.fromkeys(violation.uses[0][1:]), may_rename=owned)

    def strategies(self, context: repairs.RepairContext[Tie]) -> Sequence[repairs.Strategy[Tie]]:
        return [repairs.fold.SCOPE_CELL]
