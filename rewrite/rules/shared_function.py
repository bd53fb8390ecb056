"""RF110: a tf.function that has run is given a model or optimizer that has no variables yet."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Iterator

from rewrite.model.fault import CREATED_WHILE_TRACING, Fault, Remaking
from rewrite.model.flow import Flow
from rewrite.model.trace import Origin, Request, Rerun, readable
from rewrite.rules import remade


def find(flow: Flow) -> Iterator[Fault]:
    trace, made = flow.trace, defaultdict[int, list[tuple[Rerun, Request]]](list)
    for request in trace.requests:
        if request.creates and request.origin in (Origin.KERAS, Origin.SLOT, Origin.PLAIN):
            for rerun in (r for r in request.reruns if r.kind == "traced" and r.depth):
                made[rerun.holder].append((rerun, request))
    # What is constructed inside a function is late too, and has to be mended first.
    inside = (r for fault in remade.find(flow) for r in fault.requests) if made else ()
    mended_first = {rerun.holder for request in inside for rerun in request.reruns}
    for holder in made.keys() - mended_first:
        early = [request for rerun, request in made[holder] if not rerun.turn]
        late = [pair for pair in made[holder] if pair[0].turn and _is_sure(flow, pair[1], early)]
        if late:
            (rerun, request), rounds = late[0], defaultdict[int, list[Request]](list)
            for one, member in made[holder]:
                rounds[one.turn].append(member)
            message = (
                f"`{readable(request.name)}` is created by a tf.function that has run before: "
                "one function serves several models or optimizers"
            )
            related = ((request.owner[-1].site, "each has its own"),) if request.owner else ()
            remaking = Remaking(
                "late", tuple(map(tuple, rounds.values())), request, rerun.depth, rerun.depth - 1
            )
            site = request.path[rerun.depth - 1].site
            yield Fault(CREATED_WHILE_TRACING, trace, message, site, related, remaking=remaking)


def _is_sure(flow: Flow, request: Request, early: list[Request]) -> bool:
    """Code out of the analysis's sight may have built an object that it has not seen built."""
    twins = [r for r in early if r.path[-1].site == request.path[-1].site]
    if request.origin is Origin.PLAIN and not any(request.guard <= twin.guard for twin in twins):
        return flow.trace.recorded
    return flow.trace.recorded or flow.trace.complete or bool(twins)
