"""RF104 and RF105: reuse is on, and the variable does not exist.

Either reuse reached too far, or it was on from the first use, or the second use asks by
another name than the first made.
"""

from __future__ import annotations

import re
from collections import defaultdict
from collections.abc import Iterator

from rewrite.model.fault import LEAKED_REUSE, NOTHING_TO_REUSE, Fault
from rewrite.model.flow import Flow
from rewrite.model.trace import Origin, Outcome, Request, Trace, common_suffix, readable
from rewrite.rules.partings import places


def find(flow: Flow) -> Iterator[Fault]:
    trace = flow.trace
    missing = [request for request in trace.requests if request.outcome is Outcome.MISSING]
    if not missing:
        return
    made = [r for r in trace.requests if r.outcome is Outcome.CREATED and r.origin is Origin.STORE]
    real = {request.variable for request in made}
    served = [r for r in trace.requests if r.outcome is Outcome.REUSED and r.variable in real]
    twins: dict[int, list[Request]] = {}
    grouped: dict[tuple[bool, object], list[Request]] = defaultdict(list)
    for request in missing:
        leaked = request.origin is Origin.SLOT or _had_its_use(request, served)
        twin = None if request.origin is Origin.SLOT else _twin(request, missing, made)
        if twin and leaked and not (request.numbered and _uncounted(twin) == _uncounted(request)):
            twin = None  # a later layer that only goes through the same helper
        if twin:
            twins.setdefault(twin.time, [twin]).append(request)
        else:
            cause = trace.nodes[request.switch].label if request.switch is not None else None
            grouped[leaked, cause].append(request)
    for place in places(twins.values(), lambda earlier, later: True):
        problem = f"does not exist: the first use made it as `{readable(place.pair[0].name)}`"
        yield place.fault(NOTHING_TO_REUSE, trace, problem)
    for (leaked, _), refused in grouped.items():
        yield _fault(trace, refused, leaked)


def _had_its_use(request: Request, served: list[Request]) -> bool:
    """Whether the reuse in force has already shared something, so that it was wanted."""
    if request.switch is not None:
        return any(r.switch == request.switch for r in served)
    top = request.name.partition("/")[0]
    return any(r.switch is None and r.name.partition("/")[0] == top for r in served)


def _twin(request: Request, missing: list[Request], made: list[Request]) -> Request | None:
    """The variable that the same code made before, under a counted name or another scope."""
    alike = [
        r
        for r in made
        if r.time < request.time
        and r.graph == request.graph
        and r.path[-1].site == request.path[-1].site
        and (_uncounted(r) == _uncounted(request) or _leaf(r) == _leaf(request))
    ]
    best = max((common_suffix(r.path, request.path) for r in alike), default=0)
    alike = [r for r in alike if common_suffix(r.path, request.path) == best]
    before = [r for r in missing if r.path == request.path and _leaf(r) == _leaf(request)]
    return alike[before.index(request) % len(alike)] if alike else None


def _uncounted(request: Request) -> str:
    return re.sub(r"_\d+(?=/)", "", request.name)


def _leaf(request: Request) -> tuple[str, object]:
    return request.name.rpartition("/")[2], request.shape


def _fault(trace: Trace, refused: list[Request], leaked: bool) -> Fault:
    first = refused[0]
    name = readable(first.name) + ("/" if first.origin is Origin.SLOT else "")
    related = []
    if first.switch is not None:
        related.append((trace.nodes[first.switch].path[-1].site, "reuse is switched on here"))
    elif blocks := [step.site for step in first.path if step.kind == "with"]:
        related.append((blocks[0], "inside this block"))
    rule = LEAKED_REUSE if leaked else NOTHING_TO_REUSE
    reason = "reuse is still on" if leaked else "reuse is on before anything has created it"
    message = f"`{name}` cannot be created: {reason}"
    site = first.path[-1].site
    return Fault(
        rule, trace, message, site, tuple(related), refused=tuple(refused), size=len(refused)
    )
