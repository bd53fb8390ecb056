"""What an eager program is checked for, beyond running the same operations on the same weights."""

from __future__ import annotations

from collections.abc import Sequence

from rewrite.model.expectation import Expectation
from rewrite.model.trace import VariableAccess
from rewrite.model.wording import counted
from rewrite.runner.build import Build
from rewrite.verify.isomorphism import Different
from rewrite.verify.numerics import UNCHECKED, agreeing


def agreement(reference: Build, after: Build) -> str:
    """Raises Different."""
    reference.ask({})
    after.ask({})
    old, new = (build.answer() for build in (reference, after))
    if reason := old.get("skipped") or new.get("skipped"):
        return f"{UNCHECKED}: {reason}"
    if old["results"].keys() != new["results"].keys():
        raise Different("the program computes other outputs or gradients than the intent gives")
    outputs, gradients = agreeing((reference, after), old["results"], new["results"])
    if not outputs + gradients:
        return f"{UNCHECKED}: no layer or tf.function gave a finite result"
    is_whole = after.execution and after.execution.is_whole
    partly = "" if is_whole else ", as far as the run was recorded"
    equal = f"under equal weights, {counted(outputs, 'output')}"
    if not gradients:
        return f"{equal} agreed{partly}; no gradient was taken"
    return f"{equal} and {counted(gradients, 'gradient')} agree{partly}"


def untrained(
    expectations: Sequence[Expectation], creations: Sequence[VariableAccess]
) -> VariableAccess | None:
    """Of the reference's untrained variables, one that the repair was to bring into training."""
    trained = (expected for expected in expectations if not expected.is_frozen)
    sites = {access.path[-1].site for expected in trained for access in expected.remade}
    return next((r for r in creations if (r.owner or r.path)[-1].site in sites), None)
