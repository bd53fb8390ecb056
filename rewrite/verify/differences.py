"""Says in the user's terms how two builds by one framework differ."""

from __future__ import annotations

from collections import Counter, defaultdict
from collections.abc import Callable, Hashable, Iterator, Mapping
from difflib import SequenceMatcher
from itertools import zip_longest

from rewrite.model.build import Graph, Operation
from rewrite.model.comparison import Difference
from rewrite.model.comparison import DifferenceKind as Kind
from rewrite.model.location import Location
from rewrite.model.trace import VariableAccess, shapes_differ
from rewrite.model.weights import dimensions
from rewrite.verify.isomorphism import Colouring
from rewrite.verify.variable_mapping import VariableMapping
from rewrite.verify.versions import Version

_Key = Callable[[VariableAccess], Hashable]
_KEYS: tuple[_Key, ...] = (
    lambda access: access.name,
    lambda access: (access.shape, access.role or access.name.rpartition("/")[2]),
    lambda access: access.shape,
)
_BY_NAME = {"Initializer": Kind.INITIALIZER, "Regularizer": Kind.REGULARIZER}
_MOST_TYPES = 4


def aligned(old: Version, new: Version) -> VariableMapping:
    """Request by request, lookups too: by name, and then in order by shape."""
    sides = [[a for a in v.build.trace.accesses if a.is_parameter] for v in (old, new)]
    found: dict[int, dict[int, None]] = defaultdict(dict)
    for key in _KEYS:
        was, now = ([*map(key, side)] for side in sides)
        matcher = SequenceMatcher(None, was, now, autojunk=False)
        pairs = [
            (a + n, b + n) for a, b, size in matcher.get_matching_blocks() for n in range(size)
        ]
        for earlier, later in pairs:
            found[sides[1][later].variable][sides[0][earlier].variable] = None
        taken = [{pair[n] for pair in pairs} for n in range(2)]
        sides = [
            [a for n, a in enumerate(s) if n not in t] for s, t in zip(sides, taken, strict=True)
        ]
    return {variable: tuple(sources) for variable, sources in found.items()}


def of_weights(old: Version, new: Version, mapping: VariableMapping) -> Iterator[Difference]:
    heirs: dict[int, list[int]] = defaultdict(list)
    for variable, sources in sorted(mapping.items()):
        for source in sources:
            heirs[source].append(variable)

    def difference(kind: Kind, message: str, earlier: int = -1, later: int = -1) -> Difference:
        places = old.place_of_variable(earlier), new.place_of_variable(later)
        return Difference(kind, message, *places)

    for number, was in sorted(old.creations.items()):
        if was.is_parameter and number not in heirs:
            yield difference(Kind.DROPPED, f"`{was.name}` {dimensions(was.shape)} is gone", number)
        elif len(heirs.get(number, ())) > 1:
            names = " and ".join(f"`{new.creations[n].name}`" for n in heirs[number][:3])
            yield difference(Kind.UNTIED, f"`{was.name}` is now {names}", number, heirs[number][1])
    for number, now in sorted(new.creations.items()):
        earlier = [old.creations[source] for source in mapping.get(number, ())]
        if now.is_parameter and not earlier:
            yield difference(Kind.ADDED, f"`{now.name}` {dimensions(now.shape)} is new", -1, number)
        elif earlier[1:]:
            names = " and ".join(f"`{was.name}`" for was in earlier[:3])
            message = f"{names} are now one, `{now.name}`"
            yield difference(Kind.TIED, message, earlier[1].variable, number)
        elif earlier and len(heirs[earlier[0].variable]) == 1:
            for kind, message in _changes(earlier[0], now):
                yield difference(kind, message, earlier[0].variable, number)


def exchanged(old: Version, new: Version, mapping: VariableMapping) -> Iterator[Difference]:
    """Two alike weights in each other's place: a checkpoint would restore, into the wrong ones."""
    known = ((n, s[0]) for n, s in sorted(mapping.items()) if s[0] in old.creations)
    pairs = [(old.creations[source], new.creations[number]) for number, source in known]
    renamed = {was.name: now.name for was, now in pairs if not was.numbered}
    for was, now in pairs:
        if was.name < now.name and renamed.get(now.name) == was.name:
            message = f"`{was.name}` and `{now.name}` have changed places"
            places = old.place_of_variable(was.variable), new.place_of_variable(now.variable)
            yield Difference(Kind.OPERATION, message, *places)


def _changes(was: VariableAccess, now: VariableAccess) -> Iterator[tuple[Kind, str]]:
    if shapes_differ(was.shape, now.shape):
        yield (
            Kind.RESIZED,
            f"`{was.name}` was {dimensions(was.shape)}, and is {dimensions(now.shape)}",
        )
    if was.trainable != now.trainable:
        yield Kind.TRAINING, f"`{was.name}` is {'now' if now.trainable else 'no longer'} trained"
    if was.name != now.name:
        yield Kind.RENAMED, f"`{was.name}` is now `{now.name}`"


def of_operations(
    versions: tuple[Version, Version], graphs: tuple[Graph, Graph], mapping: VariableMapping
) -> Iterator[Difference]:
    """Those that one side has more of. If there are none, the first that is wired anew."""
    roots = {source: min(sources) for sources in mapping.values() for source in sources}
    labels = [roots, {variable: roots[sources[0]] for variable, sources in mapping.items()}]
    colours = [
        Colouring(graph, {v.operation: f"#{own[v.node]}" for v in graph.variables if v.node in own})
        for graph, own in zip(graphs, labels, strict=True)
    ]
    changed = [_changed(colours[n], colours[1 - n], labels[n]) for n in (0, 1)]
    if not any(changed) and len(labels[0]) == len(labels[1]) == len(graphs[1].variables):
        changed = [_rewired(*pair) for pair in (colours, colours[::-1])]
    for kind in (Kind.OPERATION, Kind.INITIALIZER, Kind.REGULARIZER):
        grouped = [_by_place(v, ops, kind) for v, ops in zip(versions, changed, strict=True)]
        for was, now in zip_longest(*(group.items() for group in grouped), fillvalue=(None, [])):
            yield Difference(kind, _message(kind, was[1], now[1]), was[0], now[0])


def _changed(own: Colouring, other: Colouring, paired: Mapping[int, int]) -> list[Operation]:
    """Not the making of a variable that only this side has, nor what follows for training."""
    graph, known = own.graph, set(other.colours.values())
    alone = tuple(f"{v.name}/" for v in graph.variables if v.node not in paired)
    untold = {v.operation for v in graph.variables}
    listed = [n for n in own.order if n not in untold and _counts(graph.operations[n])]
    listed = [n for n in listed if not graph.operations[n].name.startswith(alone)]
    others = (other.graph.operations[n] for n in other.order)
    spare = Counter(map(_likeness, (graph.operations[n] for n in listed)))
    spare -= Counter(_likeness(op) for op in others if _counts(op))
    found = []
    for op in (graph.operations[n] for n in listed if own.colours[n] not in known):
        if spare[_likeness(op)] > 0:
            spare[_likeness(op)] -= 1
            found.append(op)
    return found


def _counts(op: Operation) -> bool:
    is_making = op.part == "variable" and _kind(op) is Kind.OPERATION
    return (
        op.part in ("model", "variable") and op.type not in ("Collection", "NoOp") and not is_making
    )


def _likeness(op: Operation) -> Hashable:
    return op.type, op.detail, _kind(op)


def _rewired(own: Colouring, other: Colouring) -> list[Operation]:
    known = set(other.colours.values())
    return [own.graph.operations[n] for n in own.order if own.colours[n] not in known][:1]


def _kind(op: Operation) -> Kind:
    return next((_BY_NAME[part] for part in op.name.split("/") if part in _BY_NAME), Kind.OPERATION)


def _by_place(
    version: Version, operations: list[Operation], kind: Kind
) -> dict[Location | None, list[Operation]]:
    found: dict[Location | None, list[Operation]] = defaultdict(list)
    for op in (op for op in operations if _kind(op) is kind):
        found[version.place_at(op.time)].append(op)
    return found


def _message(kind: Kind, was: list[Operation], now: list[Operation]) -> str:
    if kind is not Kind.OPERATION:
        name = (was or now)[0].name.partition(f"/{kind.title()}")[0]
        state = "has changed" if was and now else "is gone" if was else "is new"
        return f"the {kind} of `{name}` {state}"
    old, new = (
        ", ".join(list(dict.fromkeys(op.type for op in ops))[:_MOST_TYPES]) for ops in (was, now)
    )
    if old == new:
        return "a constant has changed" if old == "Const" else f"{old} has other settings or inputs"
    return f"{old} is now {new}" if was and now else f"{old} is gone" if was else f"{new} is new"
