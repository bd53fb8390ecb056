"""Reuse asks for a variable that nothing has created, or not by that name."""

from __future__ import annotations

from collections.abc import Iterator, Sequence

from rewrite import repairs
from rewrite.evidence import resolve
from rewrite.evidence.pair import pairs_of
from rewrite.evidence.resolve import settled
from rewrite.frameworks import tensorflow
from rewrite.model.duplicate import Duplicate
from rewrite.model.fault import Decision, Intent, Rule, Weight
from rewrite.model.flow import Flow
from rewrite.model.kinds import NodeKind
from rewrite.model.trace import Outcome, VariableAccess, readable
from rewrite.model.violations import Refusal
from rewrite.rules.core.duplicates import DuplicateChecker
from rewrite.rules.core.lookups import RefusalChecker, failed_lookups, uncounted
from rewrite.source.workspace import Workspace


class ReusedFromTheStart(RefusalChecker):
    rule = Rule("RF105", "nothing-to-reuse")
    errors = (tensorflow.MISSING,)

    def detect(self, flow: Flow) -> Iterator[Refusal]:
        return (lookup for lookup in failed_lookups(flow) if type(lookup) is Refusal)

    def strategies(
        self, context: repairs.RepairContext[Refusal]
    ) -> Sequence[repairs.Strategy[Refusal]]:
        limits = repairs.limit_reuse
        return [*repairs.first_use.STRATEGIES, *limits.STRATEGIES, *limits.LAST_RESORTS]


class AskedForByAnotherName(DuplicateChecker):
    rule, family = ReusedFromTheStart.rule, ReusedFromTheStart.family

    def detect(self, flow: Flow) -> Iterator[Duplicate]:
        for lookup in failed_lookups(flow):
            if isinstance(lookup, Duplicate):
                made = readable(lookup.pair[0].name)
                wrong = (
                    "does not exist"
                    if lookup.pair[1].outcome is Outcome.MISSING
                    else "is another layer's"
                )
                problem = f"{wrong}: the first use made it as `{made}`"
                yield lookup.stating(problem, names_differ=True)

    def decide(self, violation: Duplicate, workspace: Workspace) -> Decision:
        evidence = resolve.gathered(pairs_of(violation, workspace))
        if evidence and evidence[0].weight is Weight.DECISIVE:
            return Decision(None, evidence, options=(Intent.SHARE,))
        return settled(Intent.SHARE, "the same code runs again with reuse on", evidence)

    def obstacle(
        self, violation: Duplicate, decision: Decision, workspace: Workspace
    ) -> str | None:
        if own := _of_another_network(violation):
            return (
                f"several calls ask for `{readable(own.name)}`, so it may belong to a "
                "network of its own; if so, take `reuse` off its first use"
            )
        return super().obstacle(violation, decision, workspace)


def _of_another_network(violation: Duplicate) -> VariableAccess | None:
    """One helper builds many a network, and a misspelt scope is seldom misspelt alike twice."""
    flow, (made, asked) = violation.flow, violation.pair
    if asked.outcome is not Outcome.MISSING or uncounted(made) == uncounted(asked):
        return None
    own = [access for access in flow.by_name[asked.name] if access.graph == asked.graph]
    calls = {tuple(step.site for step in access.path[: violation.depth]) for access in own}
    is_trained = flow.is_trained([asked.variable]) or not flow.of_kind(NodeKind.OPTIMIZE)
    return asked if len(calls) > 1 and is_trained else None
