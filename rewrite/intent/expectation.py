"""What an intent means for each request: who shares with whom, and who gets a variable."""

from __future__ import annotations

from rewrite.model.fault import (
    IGNORED_REUSE,
    NOTHING_TO_REUSE,
    REMADE_LAYER,
    Copy,
    Decision,
    Fault,
    Intent,
)
from rewrite.model.flow import Flow
from rewrite.model.trace import REFUSED, Origin, Outcome, Request, Reuse, Site, common_suffix


def sharing(fault: Fault, decision: Decision, flow: Flow) -> list[tuple[Request, Request]]:
    """Each later request with the first copy's that it should be answered by.

    What the framework numbers apart never collides, and would leave the model half shared,
    so it is paired too, by its route below the parting.
    """
    pairs = []
    whole = _shares_the_whole(fault, decision)
    for first, *others in fault.partings:
        loose = _loose(flow, first) if whole else []
        earlier = list(first.requests)
        for copy in others:
            pairs += paired(first, earlier, copy, list(copy.requests), names_differ(fault))
            known = {request.name for request in earlier}
            earlier += [r for r in copy.requests if r.name not in known and not names_differ(fault)]
            extra = _loose(flow, copy) if whole else []
            pairs += [
                p
                for p in paired(first, loose, copy, extra, True)
                if _route(first, p[1]) == _route(copy, p[0])
            ]
    return sorted(pairs, key=lambda pair: pair[0].time)


def names_differ(fault: Fault) -> bool:
    """Whether the fault is that the copies of one variable go by different names."""
    return fault.rule in (NOTHING_TO_REUSE, IGNORED_REUSE, REMADE_LAYER)


def _shares_the_whole(fault: Fault, decision: Decision) -> bool:
    """Declaring one MXNet variable by name says nothing of the unnamed layers beside it."""
    declared = all(request.origin is Origin.EXPLICIT for request in fault.requests)
    reasons = [piece for piece in decision.evidence if piece.intent is Intent.SHARE]
    weights = not all(request.is_input for request in fault.requests)
    return not declared or (weights and len(reasons) > 1)


def _loose(flow: Flow, copy: Copy) -> list[Request]:
    """Keras layers are shared as objects in a model, and weight by weight under reuse."""
    aside = Origin.KERAS if copy.requests[0].origin is Origin.OBJECT else Origin.OBJECT
    under = [
        r for r in flow.requests_under(copy) if r not in copy.requests and r.origin is not aside
    ]
    made = [r for r in under if r.numbered and r.outcome is Outcome.CREATED and r.role != "label"]
    layers = {request.path for request in made if request.trainable}
    return [request for request in made if request.path in layers]


def _route(copy: Copy, request: Request) -> tuple[object, ...]:
    leaf = request.role or (request.origin is not Origin.PLAIN and request.name.rpartition("/")[2])
    return (*request.path[len(copy.prefix) :], leaf)


def paired(
    first: Copy, earlier: list[Request], copy: Copy, later: list[Request], by_route: bool
) -> list[tuple[Request, Request]]:
    pairs, free = [], list(earlier)
    for request in later:
        named = [r for r in earlier if r.name == request.name]
        routed = [r for r in free if _route(first, r) == _route(copy, request)]
        choices = (
            [r for r in routed if r in named]
            or [r for r in named if r in free]
            or named
            or (routed or _under_other_scopes(request, free)) * by_route
        )
        if choices:
            pairs.append((request, choices[0]))
            free = [r for r in free if r is not choices[0]]
    return pairs


def _under_other_scopes(asked: Request, made: list[Request]) -> list[Request]:
    """What the same statement made under a name that ends alike, the most alike first."""

    def ending(request: Request) -> int:
        return common_suffix(request.name.split("/"), asked.name.split("/"))

    alike = [r for r in made if r.path[-1].site == asked.path[-1].site]
    alike = [r for r in alike if ending(r) > min(1, r.name.count("/"))]
    return sorted(alike, key=ending, reverse=True) if asked.outcome in REFUSED else []


def groups(fault: Fault, decision: Decision) -> list[tuple[Site, ...]]:
    """The sites that stay together under `separate`. The first group keeps its names."""
    copies = [copy for parting in fault.partings for copy in parting]
    found = list(
        decision.groups or [(site,) for site in dict.fromkeys(c.step.site for c in copies)]
    )
    loaded = {copy.step.site for copy in copies if copy.requests[0].origin is Origin.LOADED}
    return sorted(found, key=lambda group: not loaded.intersection(group))


def separation(fault: Fault, decision: Decision, flow: Flow) -> dict[Request, Request | None]:
    """For each request of the doubled names: None for a new variable, or the one it looks up."""
    side_of = {site: n for n, group in enumerate(groups(fault, decision)) for site in group}
    first_of: dict[tuple[int, str, object], Request] = {}
    wishes: dict[Request, Request | None] = {}
    looped = fault.partings[0][0].step.site if fault.in_loop else None
    names = set(fault.names)
    for request in flow.trace.requests:
        if request.name in names:
            sides = [
                s.turn if looped else side_of[s.site] for s in request.path if s.site in side_of
            ]
            key = (request.graph, request.name, sides[0] if sides else None)
            earlier = first_of.setdefault(key, request)
            if sides:
                wishes[request] = None if earlier is request or request.creates else earlier
    return wishes


def stray_lookups(fault: Fault, decision: Decision, flow: Flow) -> list[Request]:
    """Lookups of a doubled name from elsewhere, which might mean either copy."""
    placed, names = separation(fault, decision, flow), set(fault.names)
    later = (r for r in flow.trace.requests if r.name in names and r.time > fault.time)
    return [r for r in later if r.outcome is Outcome.REUSED and r not in placed]


def beginning(flow: Flow, earlier: Copy, copy: Copy) -> int | None:
    """The first node of a model that is built again; None if it reads from the old graph."""
    used = flow.of_kind("run", "initialize", "restore")
    old = [n for n in (*used, *flow.below(flow.body(earlier))) if earlier.time < n < copy.time]
    end = max(old, default=earlier.time)
    needed = flow.above(flow.body(copy))
    trainers = (n for n in flow.below(flow.body(copy)) if flow.nodes[n].kind == "optimize")
    counters = [
        n for t in trainers for n in flow.nodes[t].inputs if flow.nodes[n].kind == "variable"
    ]
    # Initialisers and collections gather the old model too, but only because it is still there.
    fed = flow.above(n for request in copy.requests for n in flow.consumers[request.variable][:1])
    inputs = (node for node in needed if flow.nodes[node].kind == "input")
    # A name that the second model would create finds the first model's variable only for now.
    own_names = {r.name for r in flow.requests_under(copy) if r.creates or r.reuse is Reuse.AUTO}
    remade = {r.variable for r in flow.requests_under(earlier) if r.creates and r.name in own_names}
    older = {n for n in (*fed, *inputs, *counters) if n < end and flow.nodes[n].kind != "argument"}
    if older - remade:
        return None
    own = (*needed, *flow.of_kind("session", "input", "variable"))
    return min(node for node in own if node > end)
