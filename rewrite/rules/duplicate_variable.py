"""RF101 and RF102 in TensorFlow: the store refuses a name that it already holds."""

from __future__ import annotations

from collections.abc import Iterator

from rewrite.model.fault import CELLS_IN_ONE_SCOPE, DUPLICATE_VARIABLE, Fault
from rewrite.model.flow import Flow
from rewrite.model.trace import Origin, Outcome, Request, both_happen
from rewrite.rules.partings import by, places
from rewrite.tables import tensorflow as table


def find(flow: Flow) -> Iterator[Fault]:
    trace = flow.trace
    refused = {r.origin for r in trace.requests if r.outcome is Outcome.COLLIDED}
    if not refused or any(request.origin is Origin.UNSTORED for request in trace.requests):
        return
    # Slots that collide beside weights are a consequence, not a second fault.
    origin = Origin.STORE if Origin.STORE in refused else Origin.SLOT
    made = (request for request in trace.requests if request.origin is origin and request.creates)
    for place in places(by(made, lambda r: (r.graph, r.name)), _collide):
        if all(_is_of_a_cell(request) for request in place.pair):
            yield place.fault(CELLS_IN_ONE_SCOPE, trace, "is created by two cells in one scope")
        else:
            yield place.fault(DUPLICATE_VARIABLE, trace, "is created twice")


def _collide(earlier: Request, later: Request) -> bool:
    is_rerun = earlier.path[-1].site == later.path[-1].site and later.is_traced  # RF116
    return (
        later.outcome is Outcome.COLLIDED
        and both_happen(earlier.guard, later.guard)
        and not is_rerun
    )


def _is_of_a_cell(request: Request) -> bool:
    return request.api in table.CELLS or request.api in table.RNNS
