"""Two weights of one Keras layer have one name, and the model is saved by names."""

from __future__ import annotations

from collections.abc import Iterator, Sequence

from rewrite import repairs
from rewrite.evidence.resolve import settled
from rewrite.frameworks import tensorflow
from rewrite.model.duplicate import Duplicate, by, duplicates
from rewrite.model.expectation import Expectation
from rewrite.model.fault import Decision, Intent, Rule
from rewrite.model.flow import Flow
from rewrite.model.kinds import NodeKind, Repeat
from rewrite.model.trace import Origin, Outcome, VariableAccess, both_happen
from rewrite.rules.core.checker import Checker
from rewrite.source.workspace import Workspace


class DuplicateWeightName(Checker[Duplicate]):
    rule = Rule("RF119", "duplicate-weight-name")
    errors = (tensorflow.WEIGHT_NAME,)

    def detect(self, flow: Flow) -> Iterator[Duplicate]:
        savers = {flow.nodes[node].label for node in flow.of_kind(NodeKind.SAVE)}
        made = (r for r in flow.trace.accesses if savers and _is_made_once_by_hand(r))

        def collide(earlier: VariableAccess, later: VariableAccess) -> bool:
            if flow.trace.recorded:
                return later.outcome is Outcome.REFUSED
            # Keras 3 counts the weights that have no name, but cannot `save_weights` this way.
            is_sure = tensorflow.SAVE_WEIGHTS in savers or not later.name.endswith("/Variable")
            return is_sure and bool(later.owner) and both_happen(earlier.guard, later.guard)

        for weights in duplicates(flow, by(made, lambda r: (r.owner, r.name)), collide):
            yield weights.stating("names two weights of one layer, which HDF5 cannot save")

    def decide(self, violation: Duplicate, workspace: Workspace) -> Decision | None:
        return settled(Intent.SEPARATE, "Keras makes a weight for each; only the names collide")

    def expect(self, violation: Duplicate, decision: Decision, workspace: Workspace) -> Expectation:
        return Expectation(violation, may_rename=frozenset(violation.accesses), unsaved=())

    def strategies(
        self, context: repairs.RepairContext[Duplicate]
    ) -> Sequence[repairs.Strategy[Duplicate]]:
        return repairs.objects.NAME_THE_WEIGHTS


def _is_made_once_by_hand(access: VariableAccess) -> bool:
    is_remade = bool(access.callbacks) and access.callbacks[-1].kind is not Repeat.BUILD
    return access.origin is Origin.PLAIN and access.creates and not is_remade
