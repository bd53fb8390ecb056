"""What `reuse` would leave with one use of a model though both need it, or the reverse."""

from __future__ import annotations

import re
from collections.abc import Callable, Iterator

from rewrite.model.duplicate import Duplicate
from rewrite.model.fault import Decision
from rewrite.model.flow import Flow, Instance
from rewrite.model.kinds import NodeKind
from rewrite.model.pairing import alongside, idle_one, sharing, state_within
from rewrite.model.trace import Origin, Outcome, Plain, Site, VariableAccess, readable

_NUMBER = re.compile(r"\d+")


def left_apart(
    violation: Duplicate, decision: Decision, place: Callable[[Site], str]
) -> Iterator[str]:
    """Each as a sentence for the user."""
    flow, shared = violation.flow, dict(sharing(violation, decision))
    joined = {*shared, *shared.values()}

    def cited(access: VariableAccess) -> str:
        return f"`{readable(access.name)}` ({place(access.path[-1].site)})"

    def own(copy: Instance) -> list[VariableAccess]:
        made = (r for r in flow.accesses_under(copy) if r.outcome is Outcome.CREATED)
        weights = (r for r in made if r.is_parameter and r.trainable and not r.is_input)
        return [r for r in weights if r not in joined and r.origin is not Origin.PLAIN]

    for state in (access for access in shared if _is_carried_by_an_rnn(flow, access)):
        yield (
            f"{cited(state)} would be shared too, and each use would overwrite the other's "
            "RNN state; create it outside the scope that is reused"
        )
    for first, *others in violation.divergences:
        firsts = own(first)
        for copy in others:
            named = [(access, shared[access]) for access in copy.accesses if access in shared]
            for later, earlier in alongside(first, firsts, copy, own(copy), named):
                if _is_counted(flow, first, earlier, copy, later):
                    yield (
                        f"{cited(later)} would stay apart from `{readable(earlier.name)}`, since "
                        "the two are numbered apart; if they are one layer, give them one name"
                    )
            if idle := idle_one(flow, first, copy):
                trained = flow.accesses_under(copy if idle is first else first)
                asked = {readable(access.name) for access in trained}
                for weight in (r for r in own(idle) if readable(r.name) not in asked):
                    if not flow.is_trained([weight.variable]):
                        yield (
                            f"{cited(weight)} would stay apart, and never be trained; give it "
                            "the name that it has in training"
                        )
                for average in state_within(flow, idle, Origin.SLOT):
                    yield (
                        f"the moving average on {place(average.path[-1].site)} would stay apart "
                        "from that of training; keep the statistics in variables of `get_variable`"
                    )


def _is_carried_by_an_rnn(flow: Flow, access: VariableAccess) -> bool:
    if access.trainable or access.origin is not Origin.STORE:
        return False
    near = {n for user in flow.consumers[access.variable] for n in (user, *flow.consumers[user])}
    results = flow.of_kind(NodeKind.RNN)
    writes = (n for n in flow.consumers[access.variable] if flow.nodes[n].kind == NodeKind.ASSIGN)
    return not near.isdisjoint(results) and not flow.above(writes).isdisjoint(results)


def _is_counted(
    flow: Flow, first: Instance, earlier: VariableAccess, copy: Instance, later: VariableAccess
) -> bool:
    """Whether the two names differ in a number, which is none that the callers pass."""

    def settings(side: Instance, access: VariableAccess) -> dict[str, Plain] | None:
        calls = (access.path[:n] for n in range(len(side.prefix), len(access.path)))
        given = next((flow.trace.arguments[c] for c in calls if c in flow.trace.arguments), None)
        return None if given is None else {k: v for k, v in given.items() if type(v) in (int, str)}

    asked, names = settings(copy, later), {readable(r.name) for r in (later, earlier)}
    stems = {_NUMBER.sub("", name) for name in names}
    is_renumbered = len(names) > len(stems) and not later.numbered
    return is_renumbered and asked is not None and asked == settings(first, earlier)
