"""RF112: two layer objects of one name are members of one Keras model."""

from __future__ import annotations

from collections.abc import Iterator

from rewrite.model.fault import DUPLICATE_LAYER_NAME, Violation
from rewrite.model.flow import Flow
from rewrite.model.kinds import NodeKind
from rewrite.model.trace import Origin, VariableAccess, both_happen
from rewrite.rules.divergences import by, places


def find(flow: Flow) -> Iterator[Violation]:
    named = (r for r in flow.trace.accesses if r.origin is Origin.OBJECT and not r.numbered)
    groups = by((access for access in named if access.creates), lambda access: access.name)

    def models(access: VariableAccess) -> set[int]:
        return {n for n in flow.consumers[access.variable] if flow.nodes[n].kind == NodeKind.MODEL}

    def meet(earlier: VariableAccess, later: VariableAccess) -> bool:
        return both_happen(earlier.guard, later.guard) and bool(models(earlier) & models(later))

    for place in places(groups, meet):
        yield place.violation(DUPLICATE_LAYER_NAME, flow.trace, "names two layers of one model")
