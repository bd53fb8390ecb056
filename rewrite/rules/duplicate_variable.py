"""RF101 and RF102 in TensorFlow: the store refuses a name that it already holds."""

from __future__ import annotations

from collections.abc import Iterator

from rewrite.frameworks import tensorflow as table
from rewrite.model.fault import CELLS_IN_ONE_SCOPE, DUPLICATE_VARIABLE, Violation
from rewrite.model.flow import Flow
from rewrite.model.trace import Origin, Outcome, VariableAccess, both_happen
from rewrite.rules.divergences import by, places


def find(flow: Flow) -> Iterator[Violation]:
    trace = flow.trace
    refused = {r.origin for r in trace.accesses if r.outcome is Outcome.COLLIDED}
    if not refused or any(access.origin is Origin.UNSTORED for access in trace.accesses):
        return
    # Slots that collide beside weights are a consequence, not a second fault.
    origin = Origin.STORE if Origin.STORE in refused else Origin.SLOT
    made = (access for access in trace.accesses if access.origin is origin and access.creates)
    for place in places(by(made, lambda r: (r.graph, r.name)), _collide):
        if all(_is_of_a_cell(access) for access in place.pair):
            yield place.violation(CELLS_IN_ONE_SCOPE, trace, "is created by two cells in one scope")
        else:
            yield place.violation(DUPLICATE_VARIABLE, trace, "is created twice")


def _collide(earlier: VariableAccess, later: VariableAccess) -> bool:
    is_rerun = earlier.path[-1].site == later.path[-1].site and later.is_traced  # RF116
    return (
        later.outcome is Outcome.COLLIDED
        and both_happen(earlier.guard, later.guard)
        and not is_rerun
    )


def _is_of_a_cell(access: VariableAccess) -> bool:
    return access.api in table.CELLS or access.api in table.RNNS
