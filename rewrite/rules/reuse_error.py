"""A build ends in one of the frameworks' own reuse errors, and no other rule explains it."""

from __future__ import annotations

import re
from collections.abc import Iterator
from itertools import combinations, islice

from rewrite.frameworks import mxnet, tensorflow
from rewrite.model.fault import Decision, Rule, Violation
from rewrite.model.flow import Flow
from rewrite.model.trace import REFUSED, Origin, Site, common_prefix
from rewrite.rules.core.checker import Checker
from rewrite.source.workspace import Workspace

_MODEL = "keras.Model"


class ReuseError(Checker[Violation]):
    rule = Rule("RF117", "reuse-error")
    errors = (*tensorflow.REUSE_ERRORS, *mxnet.REUSE_ERRORS)
    is_last_resort = True

    def detect(self, flow: Flow) -> Iterator[Violation]:
        if flow.trace.error:
            message, site = flow.trace.error
            related = _networks(flow) if re.search(tensorflow.LAYER_NAME, message) else ()
            yield Violation(flow, f"the framework stops here: {message}", site, related)
        refused = (access for access in flow.trace.accesses if access.outcome in REFUSED)
        for access in islice(refused, 1) if flow.trace.recorded and not flow.trace.error else ():
            yield Violation(
                flow, f"the framework refuses `{access.name}` here", access.path[-1].site, ()
            )

    def decide(self, violation: Violation, workspace: Workspace) -> Decision:
        return Decision(None, options=())

    def answered(self, violation: Violation, decision: Decision, workspace: Workspace) -> Decision:
        return decision


def _networks(flow: Flow) -> tuple[tuple[Site, str], ...]:
    """The calls that give two networks with like weights, as `keras.applications` does."""
    networks = [r for r in flow.trace.accesses if r.origin is Origin.OBJECT and r.api == _MODEL]
    names = {r.path: {w.name for w in flow.by_owner[r.path] if w.is_parameter} for r in networks}
    for one, other in combinations(names, 2):
        if names[one] & names[other]:
            depth = min(common_prefix(one, other), len(one) - 1, len(other) - 1)
            advice = "second network, with the same layer names; see `reusefix explain RF117`"
            return (one[depth].site, "first network"), (other[depth].site, advice)
    return ()
