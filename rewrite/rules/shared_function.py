"""RF110: a tf.function that has run is given a model or optimizer that has no variables yet."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Iterator

from rewrite.model.fault import CREATED_WHILE_TRACING, Recreation, Violation
from rewrite.model.flow import Flow
from rewrite.model.kinds import Repeat
from rewrite.model.trace import Callback, Origin, VariableAccess, readable
from rewrite.rules import remade


def find(flow: Flow) -> Iterator[Violation]:
    trace, made = flow.trace, defaultdict[int, list[tuple[Callback, VariableAccess]]](list)
    for access in trace.accesses:
        if access.creates and access.origin in (Origin.KERAS, Origin.SLOT, Origin.PLAIN):
            for callback in (r for r in access.callbacks if r.kind == Repeat.TRACED and r.depth):
                made[callback.holder].append((callback, access))
    # What is constructed inside a function is late too, and has to be mended first.
    inside = (r for violation in remade.find(flow) for r in violation.accesses) if made else ()
    mended_first = {callback.holder for access in inside for callback in access.callbacks}
    for holder in made.keys() - mended_first:
        early = [access for callback, access in made[holder] if not callback.iteration]
        late = [
            pair for pair in made[holder] if pair[0].iteration and _is_sure(flow, pair[1], early)
        ]
        if late:
            (callback, access), rounds = late[0], defaultdict[int, list[VariableAccess]](list)
            for one, member in made[holder]:
                rounds[one.iteration].append(member)
            message = (
                f"`{readable(access.name)}` is created by a tf.function that has run before: "
                "one function serves several models or optimizers"
            )
            related = ((access.owner[-1].site, "each has its own"),) if access.owner else ()
            recreation = Recreation(
                Repeat.LATE,
                tuple(map(tuple, rounds.values())),
                access,
                callback.depth,
                callback.depth - 1,
            )
            site = access.path[callback.depth - 1].site
            yield Violation(
                CREATED_WHILE_TRACING, trace, message, site, related, recreation=recreation
            )


def _is_sure(flow: Flow, access: VariableAccess, early: list[VariableAccess]) -> bool:
    """Code out of the analysis's sight may have built an object that it has not seen built."""
    twins = [r for r in early if r.path[-1].site == access.path[-1].site]
    if access.origin is Origin.PLAIN and not any(access.guard <= twin.guard for twin in twins):
        return flow.trace.recorded
    return flow.trace.recorded or flow.trace.complete or bool(twins)
