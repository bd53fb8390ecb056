"""A build ends in one of the frameworks' own reuse errors, and no other rule explains it."""

from __future__ import annotations

from collections.abc import Iterator
from itertools import islice

from rewrite.frameworks import mxnet, tensorflow
from rewrite.model.fault import Decision, Rule, Violation
from rewrite.model.flow import Flow
from rewrite.model.trace import REFUSED
from rewrite.rules.core.checker import Checker
from rewrite.source.workspace import Workspace


class ReuseError(Checker[Violation]):
    rule = Rule("RF117", "reuse-error")
    errors = (*tensorflow.REUSE_ERRORS, *mxnet.REUSE_ERRORS)
    is_last_resort = True

    def detect(self, flow: Flow) -> Iterator[Violation]:
        if flow.trace.error:
            message, site = flow.trace.error
            yield Violation(flow, f"the framework stops here: {message}", site, ())
        refused = (access for access in flow.trace.accesses if access.outcome in REFUSED)
        for access in islice(refused, 1) if flow.trace.recorded and not flow.trace.error else ():
            yield Violation(
                flow, f"the framework refuses `{access.name}` here", access.path[-1].site, ()
            )

    def decide(self, violation: Violation, workspace: Workspace) -> Decision:
        return Decision(None, options=())

    def answered(self, violation: Violation, decision: Decision, workspace: Workspace) -> Decision:
        return decision
