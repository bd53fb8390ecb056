"""RF107: reuse hands one layer's variables to a different layer.

Every sharing under AUTO_REUSE is a suspect here. It is reported only on firm evidence that
the layers differ, or when TensorFlow refuses the shape.
"""

from __future__ import annotations

from collections.abc import Iterator

from rewrite.model.fault import HIDDEN_COLLISION, Violation
from rewrite.model.flow import Flow
from rewrite.model.trace import Origin, Outcome, Reuse, VariableAccess, both_happen
from rewrite.rules.divergences import by, places


def find(flow: Flow) -> Iterator[Violation]:
    trace = flow.trace
    suspect = {r.name for r in trace.accesses if _is_suspect(r)}
    asked = (r for r in trace.accesses if r.name in suspect and r.origin is Origin.STORE)
    for place in places(by(asked, lambda r: (r.graph, r.name)), _are_tied):
        yield place.violation(HIDDEN_COLLISION, trace, "is handed to two different layers by reuse")


def _is_suspect(access: VariableAccess) -> bool:
    shared = access.outcome is Outcome.REUSED and access.reuse is Reuse.AUTO
    return shared or access.outcome is Outcome.MISMATCHED


def _are_tied(earlier: VariableAccess, later: VariableAccess) -> bool:
    if earlier.owner is not None and earlier.owner == later.owner:
        return False  # one object, called again
    same = later.outcome is Outcome.MISMATCHED or earlier.variable == later.variable
    return same and _is_suspect(later) and both_happen(earlier.guard, later.guard)
