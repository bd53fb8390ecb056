"""Finds what is constructed anew each time that some code runs again."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Hashable, Iterator
from dataclasses import replace

from rewrite.model.duplicate import duplicates
from rewrite.model.flow import BOOKKEEPING, Flow
from rewrite.model.kinds import NodeKind, Repeat, StepKind
from rewrite.model.trace import CallPath, Origin, Reuse, Site, VariableAccess, readable, within
from rewrite.model.violations import Recreation
from rewrite.rules.core.checker import once_per_flow

Round = list[VariableAccess]
_ROUNDS_JUDGED = 4
_PROBLEMS = {
    Repeat.TRACED: "is created each time that this tf.function is traced",
    Repeat.FIT: "is created each time that Keras traces this step",
    Repeat.BLOCK: "is created each time that Fold runs this td.Function",
    Repeat.CALL: "is constructed anew on every call, and so is never trained",
    Repeat.LOOP: "is constructed anew on every training step, and so is never trained",
}
_REFUSED = "is constructed anew on every call, and tf.function refuses its new variables"


class _Maker:
    """One call in the source, and for each holder the rounds in which that call made something."""

    def __init__(self, kind: Repeat) -> None:
        self.kind = kind
        self.rounds: dict[Hashable, dict[Hashable, Round]] = defaultdict(lambda: defaultdict(list))
        self.outermost = 0
        self.depths: dict[int, tuple[int, int]] = {}

    def repeats(self) -> list[Round]:
        """A later round that needs a condition of its own may be guarded against."""
        found = []
        for first, *later in (list(rounds.values()) for rounds in self.rounds.values()):
            if any(r[0].guard <= first[0].guard for r in later):
                found += [first, *later]
        return found


@once_per_flow
def remade(flow: Flow) -> Iterator[Recreation]:
    makers: dict[Site, _Maker] = {}
    loops: dict[tuple[Site, ...], tuple[int, int] | None] = {}
    constructed = filter(_is_constructed, flow.trace.accesses)
    placed = [(r, place) for r in constructed if (place := _round_of(flow, r, loops))]
    # A round whose operations were not recorded must not put its maker elsewhere.
    depths = defaultdict[tuple[Site, ...], list[int]](list)
    for access, (*_, start) in placed:
        if len(found := depths[_route(access, start)]) < _ROUNDS_JUDGED:
            found.append(_maker_depth(flow, access, start) - start)
    for access, (kind, holder, iteration, start) in placed:
        depth = start + max(depths[_route(access, start)])
        maker = makers.setdefault(access.path[depth].site, _Maker(kind))
        maker.rounds[holder][iteration].append(access)
        maker.depths[access.time] = (start, depth)
        maker.outermost = start - len(iteration) if isinstance(iteration, tuple) else 0
    for site, maker in makers.items():
        nested = [other for inner, other in makers.items() if _encloses(site, inner)]
        rounds = maker.repeats()
        if rounds and not any(_encloses(outer, site) for outer in makers):
            parts = [made for other in nested for made in other.repeats()]
            if owner := next((r for m in rounds + parts for r in m if _matters(flow, r)), None):
                yield _recreation(flow, maker, rounds, parts, owner)


def _route(access: VariableAccess, start: int = 0) -> tuple[Site, ...]:
    return tuple(step.site for step in access.path[start:])


def _is_constructed(access: VariableAccess) -> bool:
    is_unshared = access.origin is Origin.UNSTORED and access.reuse is Reuse.OFF
    in_a_block = not access.owner and any(
        callback.kind == Repeat.BLOCK for callback in access.callbacks
    )
    return access.creates and (
        is_unshared or in_a_block or access.origin in (Origin.OBJECT, Origin.PLAIN)
    )


def _encloses(outer: Site, inner: Site) -> bool:
    is_inside = outer[1:3] <= inner[1:3] and inner[3:] <= outer[3:]
    return outer.file == inner.file and is_inside and outer != inner


def _round_of(
    flow: Flow, access: VariableAccess, loops: dict[tuple[Site, ...], tuple[int, int] | None]
) -> tuple[Repeat, Hashable, Hashable, int] | None:
    """The kind, holder and turn of the innermost code that runs again, and where it starts."""
    if access.callbacks:
        kind, holder, iteration, depth = access.callbacks[-1]
        is_inside = depth < len(access.path)
        return (kind, holder, iteration, depth) if kind != Repeat.BUILD and is_inside else None
    path, route = access.path, _route(access)
    if route not in loops:  # the first speaks for all: the last is often kept
        # In a graph, `minimize` only adds an operation, and is no step of training.
        in_a_graph = flow.of_kind(NodeKind.SESSION, NodeKind.INITIALIZE)
        trains = flow.of_kind(NodeKind.OPTIMIZE) and not in_a_graph
        loops[route] = _training_loops(flow, access) if trains else None
    if not (found := loops[route]):
        return None
    outer, inner = found
    return Repeat.LOOP, (path[:outer], path[outer].site), path[outer : inner + 1], inner + 1


def _training_loops(flow: Flow, access: VariableAccess) -> tuple[int, int] | None:
    """The depths of the loop over epochs and of that over steps. A fold constructs other things."""
    path = access.path
    depths = [depth for depth, step in enumerate(path) if step.kind == StepKind.LOOP][::-1]
    inner = next((d for d in depths if _is_one_step(flow, access, path[: d + 1])), None)
    if inner is None:
        return None
    outer, steps = inner, (path[inner].site,)
    for depth in (d for d in depths if d < inner):
        made = (r for r in flow.trace.accesses if within(r.path, path[: depth + 1]) and r.creates)
        if any(tuple(step.site for step in r.path[inner : inner + 1]) != steps for r in made):
            break
        outer = depth
    return outer, inner


def _is_one_step(flow: Flow, access: VariableAccess, step: CallPath) -> bool:
    """It takes part in one update and is dropped. A trial's own model would get many."""
    span, nodes = flow.span(step, access.time), flow.nodes
    below = flow.below([access.variable], (NodeKind.OPTIMIZE,), span.stop)
    inside = [n for n in below if n in span]
    trainers = {
        n for node in inside for n in flow.consumers[node] if nodes[n].kind == NodeKind.OPTIMIZE
    }
    if len(trainers) != 1 or flow.kinds(inside) & {NodeKind.FIT, NodeKind.RESTORE}:
        return False
    (trainer,) = trainers
    repeats = any(s.kind == StepKind.LOOP for s in nodes[trainer].path[len(step) :])
    updates = [
        n for n in span if n > trainer and nodes[n].kind in (NodeKind.UPDATE, NodeKind.ASSIGN)
    ]
    lasts = any(n not in span for n in flow.readers(access.variable))
    state = flow.above([trainer]) & flow.weights | {n for u in updates for n in nodes[u].inputs}
    is_new = any(r.role == "optimizer" and r.time in span for r in flow.trace.accesses)
    is_trial = is_new and all(n in span for n in state)
    return trainer in span and bool(updates) and not (repeats or lasts or is_trial)


def _maker_depth(flow: Flow, access: VariableAccess, start: int) -> int:
    """The outermost call that only makes things: a constructor, or a function that acts as one."""
    path = access.path
    for depth in (d for d in range(start, len(path) - 1) if path[d].kind == StepKind.CALL):
        span = flow.span(path[: depth + 1], access.time)
        users = flow.kinds(n for n in flow.below([access.variable], before=span.stop) if n in span)
        is_fed = NodeKind.DATA in flow.kinds(span) or any(
            source not in span for n in span for source in flow.nodes[n].inputs
        )
        # In one statement with its constructor, a layer gets its weights only by being applied.
        owned = (r for r in flow.by_owner[path] if r.origin is Origin.KERAS)
        is_applied = any(r.path[-1].site[:3] == path[-1].site[:3] for r in owned if r.path != path)
        is_applied |= any(NodeKind.DATA in flow.kinds(flow.nodes[n].inputs) for n in span)
        if (users <= set(BOOKKEEPING) and not is_applied) or (
            NodeKind.MODEL in flow.kinds(span) and not is_fed
        ):
            return depth
    return len(path) - 1


def _matters(flow: Flow, access: VariableAccess) -> bool:
    """Tracing refuses any state. Under eager execution only weights to be trained are lost."""
    owned = [r for r in flow.by_owner[access.path] if r.creates]
    if access.is_traced:
        return access.origin is not Origin.OBJECT or access.shape is not None or bool(owned)
    is_scratch = NodeKind.ASSIGN in flow.kinds(flow.consumers[access.variable]) and access.callbacks
    return any(r.trainable for r in (access, *owned)) and not is_scratch


def _recreation(
    flow: Flow, maker: _Maker, rounds: list[Round], parts: list[Round], owner: VariableAccess
) -> Recreation:
    """The round with the most flow is the one to judge by: Keras's first is only symbolic."""
    last = max(rounds, key=lambda made: len(flow.below(r.variable for r in made)))
    start, depth = maker.depths[last[0].time]
    firsts = {r.path[: maker.depths[r.time][1] + 1]: r for r in reversed(last)}
    repeated = sorted(firsts.values(), key=lambda access: access.time)
    inner = duplicates(flow, [repeated] if len(repeated) > 1 else [])
    entry = last[0].path[:start]
    made = (r for one in (*last, owner) for r in (one, *flow.by_owner[one.path]))
    is_only_state = maker.kind == Repeat.CALL and not any(r.trainable for r in made)
    return Recreation(
        flow,
        f"`{readable(owner.name)}` {_REFUSED if is_only_state else _PROBLEMS[maker.kind]}",
        last[0].path[depth].site,
        ((entry[-1].site, "this runs it again"),) if entry else (),
        maker.kind,
        tuple(map(tuple, rounds + parts)),
        last[0],
        start,
        depth,
        tuple(replace(passes, names_differ=True) for passes in inner),
        maker.outermost,
    )
