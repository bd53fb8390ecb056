"""Which variables from before a repair each variable after it takes the place of."""

from __future__ import annotations

from collections import Counter, defaultdict
from collections.abc import Iterable, Mapping, Sequence

from rewrite.diagnosis import Diagnosis
from rewrite.model.build import Graph
from rewrite.model.trace import (
    MXNET,
    REFUSED,
    Path,
    Request,
    Shape,
    Site,
    Trace,
    common_suffix,
    readable,
    shapes_differ,
)
from rewrite.model.weights import Effect, Saved

Lineage = Mapping[int, tuple[int, ...]]  # by the variables' ids in their traces


def _creations(trace: Trace) -> dict[int, Request]:
    made = (r for r in trace.requests if r.creates and r.is_parameter)
    return {r.variable: r for r in made if not (r.framework == MXNET and _is_fed(r))}


def _is_fed(request: Request) -> bool:
    is_statistic = "moving" in request.name or "running" in request.name
    return request.role == "label" or not (request.trainable or is_statistic)


def _misfits(trace: Trace) -> set[int]:
    """Refused variables whose name is saved with another shape, and so gives them no value."""
    holders, found = dict[tuple[int, str], Request](), set()
    for request in _creations(trace).values():
        holder = holders.setdefault((request.graph, request.name), request)
        if request.outcome in REFUSED and shapes_differ(holder.shape, request.shape):
            found.add(request.variable)
    return found


def through_reference(
    diagnoses: Sequence[Diagnosis], survey: Trace, reference: Trace, twins: Mapping[int, int]
) -> Lineage:
    """`twins` has, for each variable of the reference, its counterpart after the repair."""
    before, found = _creations(survey), defaultdict[int, dict[int, None]](dict)
    by_key = {request.key: request.variable for request in survey.requests}
    sites = {r.path[-1].site for d in diagnoses if d.fault.remaking for r in d.fault.requests}
    remade = {_maker(r): v for v, r in before.items() if _maker(r)[0] in sites}
    uses = [use for d in diagnoses for tied in d.fault.uses for use in tied]
    usable = before.keys() - _misfits(survey)
    for request in (r for r in reference.requests if r.is_parameter and r.variable in twins):
        source = by_key.get(request.key)
        source = remade.get(_maker(request), source)
        if cells := {use.made for use in uses if request.owner in (use.path, use.made)}:
            source = _original(request, cells, before.values())
        shape = before[source].shape if source in before else None
        if source in usable and not shapes_differ(shape, request.shape):
            found[twins[request.variable]][source] = None
    return {variable: tuple(sources) for variable, sources in found.items()}


def _maker(request: Request) -> tuple[Site, Shape | None]:
    """What is made in code that runs again has other keys in each build."""
    return (request.owner or request.path)[-1].site, request.shape


def _original(clone: Request, cells: set[Path], made: Iterable[Request]) -> int | None:
    """A cloned cell's variable has the ending of the name that it has in the tied cell."""

    def ending(request: Request) -> int:
        return common_suffix(*(r.name.replace("_", "/").split("/") for r in (request, clone)))

    best = max((r for r in made if r.owner in cells), key=ending, default=None)
    return best.variable if best and ending(best) else None


def by_order(before: Trace, after: Trace) -> Lineage:
    """Without a reference: request by request where no request has gone, and else by name."""
    old, new = ([r for r in trace.requests if r.is_parameter] for trace in (before, after))
    pairs: Iterable[tuple[Request, Request]] = zip(old, new, strict=False)
    if len(old) != len(new):
        named = {request.name: request for request in reversed(new)}
        pairs = ((request, named[request.name]) for request in old if request.name in named)
    found: dict[int, dict[int, None]] = defaultdict(dict)
    misfits = _misfits(before)
    for earlier, later in pairs:
        if earlier.variable not in misfits and not shapes_differ(earlier.shape, later.shape):
            found[later.variable][earlier.variable] = None
    return {variable: tuple(sources) for variable, sources in found.items()}


def saved_names(trace: Trace, graphs: Sequence[Graph] = ()) -> dict[int, tuple[str, Shape | None]]:
    """A checkpoint has the operation's name. Where we got past a refusal, that name is ours."""
    actual = {variable.node: variable.name for graph in graphs for variable in graph.variables}
    found = {}
    for variable, request in _creations(trace).items():
        name = actual.get(variable, request.name)
        is_ours = request.outcome in REFUSED or "/part_" in name
        found[variable] = (readable(request.name if is_ours else name), request.shape)
    return found


def saved(
    lineage: Lineage,
    old: Mapping[int, tuple[str, ...]],
    new: Mapping[int, tuple[str, Shape | None]],
) -> dict[int, Saved]:
    """`old` has the names that the earlier variables stand for."""
    return {
        variable: Saved(
            name,
            shape,
            tuple(dict.fromkeys(n for v in lineage.get(variable, ()) for n in old.get(v, ()))),
        )
        for variable, (name, shape) in new.items()
    }


def effect(variables: Iterable[Saved]) -> Effect:
    """A model that is built again has each name several times; the first counts."""
    listed = list({entry.name: entry for entry in reversed(list(variables))}.values())[::-1]
    taken = Counter(entry.name for entry in listed if entry.name in entry.sources)
    added, renamed, merged = [], [], []
    for entry in (entry for entry in listed if entry.sources != (entry.name,)):
        if len(entry.sources) > 1:
            merged.append(entry)
        elif entry.sources and not taken[entry.sources[0]]:
            renamed.append(entry)
        else:
            added.append(entry)
        taken.update(entry.sources)
    return Effect(tuple(added), tuple(renamed), tuple(merged))
