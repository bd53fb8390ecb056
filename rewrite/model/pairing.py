"""What an intent means for each copy of a variable: who shares with whom, and who does not."""

from __future__ import annotations

import re
from collections import defaultdict
from collections.abc import Iterable
from dataclasses import replace
from itertools import product, starmap

from rewrite.model.duplicate import Duplicate
from rewrite.model.expectation import Collected
from rewrite.model.fault import Decision, Intent
from rewrite.model.flow import LOADS, Flow, Instance
from rewrite.model.kinds import NodeKind
from rewrite.model.trace import (
    REFUSED,
    CallPath,
    Origin,
    Outcome,
    Plain,
    Reuse,
    Site,
    VariableAccess,
    common_suffix,
    is_exact,
    readable,
    within,
)

Twins = tuple[VariableAccess, VariableAccess]  # the later, and the earlier
_WORD = re.compile(r"[a-z]{2,}")


def parts(violation: Duplicate, decision: Decision) -> list[tuple[Duplicate, Decision]]:
    """Of a mixed decision: what is separated, and the rest."""
    assert decision.apart
    names, apart = decision.apart
    rest = violation.only(set(violation.names) - names)
    return [(violation.only(names), apart), (rest, replace(decision, apart=None))]


def sharing(violation: Duplicate, decision: Decision) -> list[Twins]:
    """Each later request with the first copy's that it should be answered by.

    What the framework numbers apart never collides, and would leave the model half shared,
    so it is paired too, by its route through the code that both copies run.
    """
    pairs = []
    whole = _shares_the_whole(violation, decision)
    for first, *others in violation.divergences:
        loose = _loose(violation.flow, first) if whole else []
        earlier = list(first.accesses)
        for copy in others:
            named = paired(first, earlier, copy, list(copy.accesses), violation.names_differ)
            known = {access.name for access in earlier}
            earlier += [
                r for r in copy.accesses if r.name not in known and not violation.names_differ
            ]
            extra = _loose(violation.flow, copy) if whole else []
            counted = alongside(first, loose, copy, extra, named)
            pairs += [
                *named,
                *(t for t in counted if violation.names_differ or not _is_scoped_apart(*t)),
            ]
            pairs += _statistics(violation.flow, first, copy, named)
    return sorted(pairs, key=lambda pair: pair[0].time)


def _is_scoped_apart(one: VariableAccess, other: VariableAccess) -> bool:
    """`hop_0/dense` and `hop_1/dense` are kept apart by the author, and not by counting."""
    scopes = (access.uncounted.rpartition("/")[0] for access in (one, other))
    return bool(one.uncounted and other.uncounted) and len(set(map(readable, scopes))) == 2


def alongside(
    first: Instance,
    earlier: list[VariableAccess],
    copy: Instance,
    later: list[VariableAccess],
    named: list[Twins],
) -> list[Twins]:
    """Those that take one route: from the divergence, or from where the routes of `named` join.

    One side may come to the model by a longer way, and more than once.
    """
    joins = {(copy.prefix, first.prefix): None}
    for one, other in named if earlier and later else ():
        room = min(len(one.path) - len(copy.prefix), len(other.path) - len(first.prefix))
        if (common := min(common_suffix(one.path, other.path), room)) > 0:
            joins[one.path[:-common], other.path[:-common]] = None

    def way(start: CallPath, access: VariableAccess) -> object:
        return _route(start, access) if access.numbered else access.path[len(start) :]

    found: dict[VariableAccess, VariableAccess] = {}
    for ours, theirs in joins:
        free = defaultdict(list)
        for access in (access for access in earlier if within(access.path, theirs)):
            free[way(theirs, access)].append(access)
        for access in (access for access in later if within(access.path, ours)):
            if alike := free[way(ours, access)]:
                found.setdefault(access, alike.pop(0))
    return list(found.items())


def idle_one(flow: Flow, first: Instance, copy: Instance) -> Instance | None:
    """The one of the two that no optimizer trains, as a copy for testing or sampling."""
    idle = [one for one in (first, copy) if not flow.is_trained(flow.body(one))]
    return idle[0] if len(idle) == 1 else None


def state_within(flow: Flow, copy: Instance, origin: Origin) -> list[VariableAccess]:
    """What is kept between a copy's layers, and not before or after them as a queue or a metric.

    The state of an RNN belongs to each use.
    """
    span, end = flow.span(copy.prefix, copy.time), copy.accesses[-1].time
    made = (r for r in map(flow.access_at.get, span) if r and r.origin is origin)
    kept = [access for access in made if origin is Origin.SLOT or not access.trainable]
    sites = {access.path[-1].site for access in kept if copy.time < access.time < end}
    return [] if NodeKind.RNN in flow.kinds(span) else [r for r in kept if r.path[-1].site in sites]


def _statistics(flow: Flow, first: Instance, copy: Instance, named: list[Twins]) -> list[Twins]:
    """A batch norm's own `tf.Variable`s, which only the trained copy brings up to date."""
    earlier, later = (state_within(flow, one, Origin.PLAIN) for one in (first, copy))
    if not (earlier and later and (idle := idle_one(flow, first, copy))):
        return []
    writes = set(flow.of_kind(NodeKind.ASSIGN))
    updates = writes & flow.below(flow.weights)

    def is_statistic(tested: VariableAccess, trained: VariableAccess) -> bool:
        is_only_read = writes.isdisjoint(flow.readers(tested.variable))
        return is_only_read and not updates.isdisjoint(flow.readers(trained.variable))

    found = alongside(first, earlier, copy, later, named)
    return [twins for twins in found if is_statistic(*(twins if idle is copy else twins[::-1]))]


def _shares_the_whole(violation: Duplicate, decision: Decision) -> bool:
    """Declaring one MXNet variable by name says nothing of the unnamed layers beside it."""
    declared = all(access.origin is Origin.EXPLICIT for access in violation.accesses)
    reasons = [piece for piece in decision.evidence if piece.intent is Intent.SHARE]
    weights = not all(access.is_input for access in violation.accesses)
    return not declared or (weights and len(reasons) > 1)


def _loose(flow: Flow, copy: Instance) -> list[VariableAccess]:
    """Keras layers are shared as objects in a model, and weight by weight under reuse."""
    aside = Origin.KERAS if copy.accesses[0].origin is Origin.OBJECT else Origin.OBJECT
    under = [
        r for r in flow.accesses_under(copy) if r not in copy.accesses and r.origin is not aside
    ]
    made = [r for r in under if r.numbered and r.outcome is Outcome.CREATED and r.role != "label"]
    layers = {access.path for access in made if access.trainable or access.origin is Origin.STORE}
    return [access for access in made if access.path in layers]


def _route(start: CallPath, access: VariableAccess) -> tuple[object, ...]:
    leaf = access.role or (access.origin is not Origin.PLAIN and access.name.rpartition("/")[2])
    return (*access.path[len(start) :], leaf)


def paired(
    first: Instance,
    earlier: list[VariableAccess],
    copy: Instance,
    later: list[VariableAccess],
    by_route: bool,
) -> list[Twins]:
    pairs, free = [], {access.time: access for access in earlier}
    names, routes = defaultdict(list), defaultdict(list)
    for access in earlier:
        names[access.name].append(access)
        routes[_route(first.prefix, access)].append(access)
    for access in later:
        named = names[access.name]
        routed = [r for r in routes[_route(copy.prefix, access)] if r.time in free]
        choices = (
            [r for r in routed if r.name == access.name]
            or [r for r in named if r.time in free]
            or named
            or ((routed or _under_other_scopes(access, free.values())) if by_route else [])
        )
        if choices:
            pairs.append((access, choices[0]))
            free.pop(choices[0].time, None)
    return pairs + _in_the_same_scopes(pairs, later, free.values()) if by_route else pairs


def _in_the_same_scopes(
    pairs: list[Twins], later: list[VariableAccess], free: Iterable[VariableAccess]
) -> list[Twins]:
    """Once `Valid/rnn/kernel` is `Train/rnn/kernel`, `Valid/embedding` is `Train/embedding`."""

    def stems(one: VariableAccess, other: VariableAccess) -> tuple[str, ...]:
        names = [access.name.split("/") for access in (one, other)]
        shared = common_suffix(*names)
        return tuple("/".join(parts[: len(parts) - shared]) for parts in names)

    known, done = set(starmap(stems, pairs)), dict(pairs)
    left = product((access for access in later if access not in done), free)
    return [(a, b) for a, b in left if a.path[-1] == b.path[-1] and stems(a, b) in known]


def _under_other_scopes(
    asked: VariableAccess, made: Iterable[VariableAccess]
) -> list[VariableAccess]:
    """What the same statement made under a name that ends alike, the most alike first."""

    def ending(access: VariableAccess) -> int:
        return common_suffix(access.name.split("/"), asked.name.split("/"))

    alike = [r for r in made if r.path[-1].site == asked.path[-1].site]
    alike = [r for r in alike if ending(r) > min(1, r.name.count("/"))]
    if asked.outcome in REFUSED:
        return sorted(alike, key=ending, reverse=True)
    # Two callers may each reach one helper by a line of their own.
    plain = [r for r in made if r.origin is Origin.PLAIN and r.path[-1] == asked.path[-1]]
    return sorted(plain, key=lambda r: common_suffix(r.path, asked.path), reverse=True)


def groups(violation: Duplicate, decision: Decision) -> list[tuple[Site, ...]]:
    """The sites that stay together under `separate`. The first group keeps its names."""
    copies = [copy for divergence in violation.divergences for copy in divergence]
    found = list(
        decision.groups or [(site,) for site in dict.fromkeys(c.step.site for c in copies)]
    )
    fixed = {copy.step.site for copy in _keeping_their_names(violation.flow, copies)}
    return sorted(found, key=lambda group: not fixed.intersection(group))


def _keeping_their_names(flow: Flow, copies: list[Instance]) -> list[Instance]:
    """A saved symbol does, and one of several outputs: their names are the keys of their losses."""
    loaded = [copy for copy in copies if copy.accesses[0].origin is Origin.LOADED]
    objects = [copy for copy in copies if copy.accesses[0].origin is Origin.OBJECT]
    return loaded + [c for c in objects if len(flow.outputs) > 1 and flow.outputs & flow.body(c)]


def pretrained(flow: Flow, copies: list[Instance]) -> list[Instance]:
    """The one frozen copy, if it may have its values from a checkpoint, by its names."""
    weights = {copy: [r for r in copy.accesses if r.origin is Origin.STORE] for copy in copies}
    frozen = [c for c, own in weights.items() if own and not any(r.trainable for r in own)]
    is_loaded = flow.of_kind(NodeKind.RESTORE) and not flow.of_kind(NodeKind.ASSIGN)
    return frozen if is_loaded and len(frozen) == 1 else []


def is_an_ensemble(violation: Duplicate) -> bool:
    """One code builds them side by side, in a program that only restores, and in several places."""
    flow, (first, second) = violation.flow, violation.pair
    if flow.of_kind(NodeKind.OPTIMIZE) or first.path[-1].site != second.path[-1].site:
        return False
    paths = (flow.nodes[node].path for node in flow.of_kind(NodeKind.RESTORE))
    places = {tuple(step.site for step in path) for path in paths}
    readers = flow.readers(second.variable)
    return len(places) > 1 and flow.below([first.variable]).isdisjoint(readers)


def separation(
    violation: Duplicate, decision: Decision
) -> dict[VariableAccess, VariableAccess | None]:
    """For each request of the doubled names: None for a new variable, or the one it looks up."""
    side_of = {site: n for n, group in enumerate(groups(violation, decision)) for site in group}
    made: dict[tuple[int, str, object], list[VariableAccess]] = defaultdict(list)
    wishes: dict[VariableAccess, VariableAccess | None] = {}
    looped = violation.divergences[0][0].step.site if violation.in_loop else None
    for access in violation.flow.named(violation.names):
        sides = [
            s.iteration if looped else side_of[s.site] for s in access.path if s.site in side_of
        ]
        if not (sides or looped) and (like := _labelled_like(violation, access)):
            sides = [side_of[like.step.site]]
        earlier = made[access.graph, access.name, sides[0] if sides else None]
        if access.creates or not earlier:
            earlier.append(access)
        if sides:  # another fault may double it again, and then a lookup goes by its route
            wishes[access] = None if earlier[-1] is access else _nearest(earlier, access.path)
    return wishes


def _nearest(made: list[VariableAccess], path: CallPath) -> VariableAccess:
    return max(made, key=lambda access: common_suffix(access.path, path))


def collecting(violation: Duplicate) -> dict[int, Collected]:
    """Where a copy collects variables by a scope that holds nothing but the copies'."""
    flow, found = violation.flow, {}
    filters = flow.of_kind(NodeKind.FILTER)
    under = {copy: flow.accesses_under(copy) for copy in violation.copies if filters}
    theirs = {access for accesses in under.values() for access in accesses}
    for copy, own in under.items():
        for node in (node for node in flow.span(copy.prefix, copy.time) if node in filters):
            made = (r for r in flow.trace.accesses if r.creates and r.is_parameter)
            scope = flow.nodes[node].label
            picked = [r for r in made if r.time < node and r.name.startswith(scope)]
            if theirs.issuperset(picked) and not set(picked).isdisjoint(copy.accesses):
                others = (r for r in picked if r not in own and r in violation.accesses)
                found[node] = Collected(tuple(r for r in picked if r in own), tuple(others))
    return found


def vacant_beside(flow: Flow, access: VariableAccess, part: str) -> str | None:
    """What `part` of its name would have to be, to fill a scope that is collected and empty."""
    outer, is_part, _ = f"/{access.name}".partition(f"/{part}/")
    scopes = (f"/{scope}".rstrip("/").rpartition("/") for scope in flow.empty_scopes(access.graph))
    found = {own for above, _, own in scopes if is_part and above == outer}
    return found.pop() if len(found) == 1 else None


def unfed_beside(flow: Flow, access: VariableAccess) -> list[str]:
    """The names like its own that MXNet is to be fed along with it, and that no variable has."""
    calls = defaultdict(set)
    for node in flow.of_kind(NodeKind.FED):
        calls[flow.nodes[node].path].add(flow.nodes[node].label)
    beside = (
        fed for fed in calls.values() if any(f"_{n}".endswith(f"_{access.name}") for n in fed)
    )
    fed, own = set[str]().union(*beside), set(_WORD.findall(access.name))
    if not all(map(is_exact, [*fed, *flow.by_name] if fed else ())):
        return []
    return sorted(name for name in fed - flow.by_name.keys() if own & set(_WORD.findall(name)))


def idle_declaration(flow: Flow, access: VariableAccess) -> VariableAccess | None:
    """An MXNet variable that was declared for this one's place, and then given to no operator."""
    earlier = (r for r in flow.by_name[access.name] if r.time < access.time)
    idle = [r for r in earlier if r.origin is Origin.EXPLICIT and not flow.consumers[r.variable]]
    return idle[-1] if idle and access.origin is Origin.IMPLICIT else None


def _labelled_like(violation: Duplicate, lookup: VariableAccess) -> Instance | None:
    """The one earlier copy that was given the same texts, on the way that both take."""
    given = violation.trace.arguments

    def texts(path: CallPath, length: int) -> list[tuple[str, Plain]]:
        frames = (given.get(path[:n], {}) for n in range(len(path) - length, len(path)))
        return [item for frame in frames for item in frame.items() if type(item[1]) is str]

    matches = []
    for copy in violation.copies if lookup.outcome is Outcome.REUSED else ():
        for made in (r for r in copy.accesses if (r.name, r.graph) == (lookup.name, lookup.graph)):
            length = min(common_suffix(made.path, lookup.path), len(made.path) - len(copy.prefix))
            if (own := texts(made.path, length)) == texts(lookup.path, length):
                matches.append(copy if own and made.time < lookup.time else None)
    return matches[0] if len(matches) == 1 else None


def stray_lookups(violation: Duplicate, decision: Decision) -> list[VariableAccess]:
    """Lookups of a doubled name from elsewhere, which might mean either copy.

    One that comes by the route of a third creation means that, and is another finding's concern.
    """
    placed = separation(violation, decision)

    def means_a_third(lookup: VariableAccess) -> bool:
        made = [r for r in violation.flow.by_name[lookup.name] if r.creates]
        own, others = (
            max((common_suffix(r.path, lookup.path) for r in made if (r in placed) is s), default=0)
            for s in (True, False)
        )
        return others > own

    later = (r for r in violation.flow.named(violation.names) if r.time > violation.time)
    found = (r for r in later if r.outcome is Outcome.REUSED and r not in placed)
    return [lookup for lookup in found if not means_a_third(lookup)]


def from_outside(flow: Flow, copy: Instance, nodes: Iterable[int]) -> list[int]:
    """The placeholders among them, and the variables of statements that the copy does not run."""
    own = {access.path[-1].site for access in flow.accesses_under(copy)}

    def is_outside(node: int) -> bool:
        made = flow.access_at.get(node)
        return bool(made and made.is_parameter and made.path[-1].site not in own)

    return [node for node in nodes if flow.nodes[node].kind == NodeKind.INPUT or is_outside(node)]


def beginning(flow: Flow, earlier: Instance, copy: Instance) -> int | None:
    """The first node of a model that is built again; None if it reads from the old graph."""
    used = flow.between(earlier.time, copy.time, NodeKind.RUN, *LOADS)
    old = [n for n in (*used, *flow.below(flow.body(earlier))) if earlier.time < n < copy.time]
    end = max(old, default=earlier.time)
    needed = flow.above(flow.body(copy))
    trainers = (n for n in flow.below(flow.body(copy)) if flow.nodes[n].kind == NodeKind.OPTIMIZE)
    counters = [
        n for t in trainers for n in flow.nodes[t].inputs if flow.nodes[n].kind == NodeKind.VARIABLE
    ]
    # Initialisers and collections gather the old model too, but only because it is still there.
    fed = flow.above(n for access in copy.accesses for n in flow.consumers[access.variable][:1])
    # In a build, merged summaries and summed losses also reach its inputs, through its results.
    made = (r.variable for r in flow.trace.accesses if r.time <= end) if flow.trace.recorded else ()
    gathered = frozenset(node for node in flow.below(made) if node <= end)
    bundles = flow.of_kind(NodeKind.BUNDLE) if flow.trace.recorded else ()
    read = flow.above(flow.body(copy).difference(bundles), skipping=gathered)
    inputs = from_outside(flow, copy, read)
    # A name that the second model would create finds the first model's variable only for now.
    own_names = {r.name for r in flow.accesses_under(copy) if r.creates or r.reuse is Reuse.AUTO}
    remade = {r.variable for r in flow.accesses_under(earlier) if r.creates and r.name in own_names}
    older = {
        n for n in (*fed, *inputs, *counters) if n < end and flow.nodes[n].kind != NodeKind.ARGUMENT
    }
    if older - remade:
        return None
    own = (
        *needed,
        *flow.between(end, copy.time + 1, NodeKind.SESSION, NodeKind.INPUT, NodeKind.VARIABLE),
    )
    return min(node for node in own if node > end)
