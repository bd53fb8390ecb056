"""One Keras optimizer is applied to one set of weights, and then to another."""

from __future__ import annotations

import ast
from collections import defaultdict
from collections.abc import Iterator, Sequence

from rewrite import repairs
from rewrite.evidence.resolve import settled
from rewrite.frameworks import tensorflow
from rewrite.model.expectation import Expectation
from rewrite.model.fault import Decision, Intent, Rule
from rewrite.model.flow import Flow
from rewrite.model.trace import CellUse, Site, both_happen
from rewrite.model.violations import Tie
from rewrite.rules.core.checker import Checker
from rewrite.source.syntax import last_name
from rewrite.source.workspace import Workspace


class OneOptimizer(Checker[Tie]):
    rule = Rule("RF118", "one-optimizer")
    errors = (tensorflow.OTHER_WEIGHTS,)

    def detect(self, flow: Flow) -> Iterator[Tie]:
        for made, uses in flow.uses_by_object("update").items():
            by_site: dict[Site, list[CellUse]] = defaultdict(list)
            for use in uses:
                if use.container != uses[0].container and both_happen(uses[0].guard, use.guard):
                    by_site[use.path[-1].site].append(use)
            for site, later in by_site.items():
                message = "this optimizer was built for other weights, and Keras refuses these"
                places = {
                    uses[0].path[-1].site: "first applied here",
                    made[-1].site: "constructed once, here",
                }
                related = tuple(place for place in places.items() if place[0] != site)
                yield Tie(flow, message, site, related, ((uses[0], *later),))

    def decide(self, violation: Tie, workspace: Workspace) -> Decision | None:
        """From source, only two lines of one function that spell out two models are sure."""
        if not violation.trace.recorded:
            first, second = (_model(use, workspace) for use in violation.uses[0][:2])
            is_beside = violation.uses[0][0].path[:-1] == violation.uses[0][1].path[:-1]
            if (
                not (first and second and is_beside)
                or first.startswith(second)
                or second.startswith(first)
            ):
                return None
        return settled(
            Intent.SEPARATE, "an optimizer keeps its state for the weights of its first step"
        )

    def expect(self, violation: Tie, decision: Decision, workspace: Workspace) -> Expectation:
        """The build has given each its own already, to get past the error."""
        return Expectation(violation, unsaved=())

    def strategies(self, context: repairs.RepairContext[Tie]) -> Sequence[repairs.Strategy[Tie]]:
        return repairs.optimizers.strategies(context)


def _model(use: CellUse, workspace: Workspace) -> str:
    """`critic.` for a call that reads `critic.trainable_variables`, and no other weights."""
    call = workspace.node(use.path[-1].site)
    read = (node for node in ast.walk(call or ast.Pass()) if isinstance(node, ast.Attribute))
    owners = {ast.unparse(node.value) for node in read if last_name(node) in tensorflow.TRAINED}
    return f"{owners.pop()}." if len(owners) == 1 else ""
