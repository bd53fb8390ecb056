"""RF112: two layer objects of one name are members of one Keras model."""

from __future__ import annotations

from collections.abc import Iterator

from rewrite.model.fault import DUPLICATE_LAYER_NAME, Fault
from rewrite.model.flow import Flow
from rewrite.model.trace import Origin, Request, both_happen
from rewrite.rules.partings import by, places


def find(flow: Flow) -> Iterator[Fault]:
    named = (r for r in flow.trace.requests if r.origin is Origin.OBJECT and not r.numbered)
    groups = by((request for request in named if request.creates), lambda request: request.name)

    def models(request: Request) -> set[int]:
        return {n for n in flow.consumers[request.variable] if flow.nodes[n].kind == "model"}

    def meet(earlier: Request, later: Request) -> bool:
        return both_happen(earlier.guard, later.guard) and bool(models(earlier) & models(later))

    for place in places(groups, meet):
        yield place.fault(DUPLICATE_LAYER_NAME, flow.trace, "names two layers of one model")
