"""What an eager program is checked for, beyond running the same operations on the same weights."""

from __future__ import annotations

from collections import Counter
from collections.abc import Sequence

from rewrite.model.build import Execution
from rewrite.model.expectation import Expectation
from rewrite.model.trace import VariableAccess
from rewrite.verify.isomorphism import Different

_TOLERANCE = 2e-3


def agreement(reference: Execution, after: Execution) -> str:
    """Raises Different."""
    kinds = Counter(kind for kind, _ in after.results)
    if kinds != Counter(kind for kind, _ in reference.results):
        raise Different("the program computes other outputs or gradients than the intent gives")
    pairs = zip(reference.results, after.results, strict=True)
    for (kind, (old, scale)), (_, (new, _)) in pairs:
        if abs(old - new) > _TOLERANCE * (scale + 1e-4):
            raise Different(f"the same weights give another {kind}")
    if not kinds:
        return "outputs and gradients were not checked: no layer or tf.function was run"
    partly = "" if after.is_whole else ", as far as the operations were recorded"
    counted = f"{kinds['output']} outputs and {kinds['gradient']} gradients"
    return f"under equal weights, {counted} agree{partly}"


def untrained(
    expectations: Sequence[Expectation], creations: Sequence[VariableAccess]
) -> VariableAccess | None:
    """Of the reference's untrained variables, one that the repair was to bring into training."""
    sites = {access.path[-1].site for expected in expectations for access in expected.remade}
    return next((r for r in creations if (r.owner or r.path)[-1].site in sites), None)
