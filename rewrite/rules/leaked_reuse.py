"""Reuse stays on after its work is done, so that a new variable cannot be created."""

from __future__ import annotations

from collections.abc import Iterator, Sequence

from rewrite import repairs
from rewrite.frameworks import tensorflow
from rewrite.model.fault import Rule
from rewrite.model.flow import Flow
from rewrite.model.violations import Refusal
from rewrite.rules.core.lookups import InSharedLayers, Leak, RefusalChecker, failed_lookups


class LeakedReuse(RefusalChecker):
    rule = Rule("RF104", "leaked-reuse")
    errors = (tensorflow.MISSING,)

    def detect(self, flow: Flow) -> Iterator[Refusal]:
        return (lookup for lookup in failed_lookups(flow) if isinstance(lookup, Leak))

    def strategies(
        self, context: repairs.RepairContext[Refusal]
    ) -> Sequence[repairs.Strategy[Refusal]]:
        limits = repairs.limit_reuse
        if isinstance(context.violation, InSharedLayers):
            return [*limits.LAST_RESORTS, *limits.STRATEGIES]
        return [*limits.STRATEGIES, *repairs.first_use.STRATEGIES, *limits.LAST_RESORTS]
