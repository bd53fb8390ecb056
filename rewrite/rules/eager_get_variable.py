"""Under eager execution `get_variable` keeps no store, so reuse finds nothing."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Iterator, Sequence

from rewrite import repairs
from rewrite.evidence.resolve import settled
from rewrite.model.duplicate import by
from rewrite.model.expectation import Expectation
from rewrite.model.fault import Decision, Intent, Rule
from rewrite.model.flow import Flow
from rewrite.model.kinds import NodeKind, Repeat
from rewrite.model.trace import (
    Origin,
    Reuse,
    Site,
    VariableAccess,
    both_happen,
    common_suffix,
    readable,
)
from rewrite.model.violations import Recreation
from rewrite.rules.core.recreations import RecreationChecker, lasting
from rewrite.source.workspace import Workspace


class EagerGetVariable(RecreationChecker):
    rule = Rule("RF113", "eager-get-variable")
    may_be_silent = True

    def detect(self, flow: Flow) -> Iterator[Recreation]:
        """The analysis takes variables for stored ones, until it sees a sign of eagerness."""
        trace = flow.trace
        if not any(r.origin is Origin.UNSTORED for r in trace.accesses) or flow.of_kind(
            NodeKind.SESSION
        ):
            return
        asked = (r for r in trace.accesses if r.origin in (Origin.UNSTORED, Origin.STORE))
        by_call: dict[Site, list[list[VariableAccess]]] = defaultdict(list)
        for first, *others in by(asked, lambda access: access.name):
            wishes = [r for r in others if r.reuse in (Reuse.ON, Reuse.AUTO)]
            wishes = [r for r in wishes if both_happen(first.guard, r.guard)]
            if any(r.origin is Origin.UNSTORED and r.creates for r in wishes):
                by_call[first.path[_divergence_of([first, *wishes])].site].append([first, *wishes])
        for groups in by_call.values():
            first, again = groups[0][:2]
            more = f" (and {len(groups) - 1} more)" if len(groups) > 1 else ""
            message = (
                f"`{readable(first.name)}`{more} is a new variable on every call: "
                "under eager execution, get_variable ignores reuse"
            )
            start = _divergence_of(groups[0])
            related = ((again.path[max(start - 1, 0)].site, "this runs it again"),)
            site, rounds = first.path[-1].site, tuple(map(tuple, groups))
            yield Recreation(
                flow, message, site, related, Repeat.UNSTORED, rounds, first, start, start
            )

    def decide(self, violation: Recreation, workspace: Workspace) -> Decision | None:
        return settled(Intent.SHARE, "the scope asks for reuse")

    def expect(
        self, violation: Recreation, decision: Decision, workspace: Workspace
    ) -> Expectation:
        share = {later: first for first, *others in violation.rounds for later in others}
        return lasting(violation, share)

    def strategies(
        self, context: repairs.RepairContext[Recreation]
    ) -> Sequence[repairs.Strategy[Recreation]]:
        return repairs.create_once.AS_A_TEMPLATE


def _divergence_of(accesses: list[VariableAccess]) -> int:
    """The depth, on the first path, from which all the paths go the same way."""
    path = accesses[0].path
    return len(path) - max(min(common_suffix(path, r.path) for r in accesses[1:]), 1)
