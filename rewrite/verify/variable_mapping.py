"""Which variables from before a repair each variable after it takes the place of."""

from __future__ import annotations

import re
from collections import Counter, defaultdict
from collections.abc import Container, Iterable, Mapping, Sequence

from rewrite.model.build import Graph
from rewrite.model.expectation import Expectation
from rewrite.model.kinds import StepKind
from rewrite.model.trace import (
    MXNET,
    REFUSED,
    CallPath,
    Origin,
    Shape,
    Site,
    Trace,
    VariableAccess,
    common_suffix,
    readable,
    shapes_differ,
)
from rewrite.model.weights import Effect, Saved
from rewrite.probe.protocol import LAYER_COPY

VariableMapping = Mapping[int, tuple[int, ...]]  # by the variables' ids in their traces


def _creations(trace: Trace) -> dict[int, VariableAccess]:
    made = (r for r in trace.accesses if r.creates and r.is_parameter)
    return {r.variable: r for r in made if not (r.framework == MXNET and _is_fed(r))}


def _is_fed(access: VariableAccess) -> bool:
    is_statistic = "moving" in access.name or "running" in access.name
    return access.role == "label" or not (access.trainable or is_statistic)


def _misfits(trace: Trace, doubled: Container[VariableAccess] = ()) -> set[int]:
    """Doubled variables whose name is saved with another shape, and so gives them no value."""
    holders, found = dict[tuple[int, str], VariableAccess](), set()
    for access in (made := _creations(trace).values()):
        holder = holders.setdefault((access.graph, access.name), access)
        collides = access.outcome in REFUSED or holder.origin is Origin.LOADED or access in doubled
        if collides and shapes_differ(holder.shape, access.shape):
            found.add(access.variable)
    if trace.recorded:
        return found
    # The analysis knows a layer's width by its bias alone.
    layers = {access.path for access in made if access.variable in found}
    return found | {r.variable for r in made if r.shape is None and r.path in layers}


def through_reference(
    expectations: Sequence[Expectation], baseline: Trace, reference: Trace, twins: Mapping[int, int]
) -> VariableMapping:
    """`twins` has, for each variable of the reference, its counterpart after the repair."""
    before, found = _creations(baseline), defaultdict[int, dict[int, None]](dict)
    by_key = {access.key: access.variable for access in baseline.accesses}
    sites = {access.path[-1].site for expected in expectations for access in expected.remade}
    remade = {_maker(r): v for v, r in before.items() if _maker(r)[0] in sites}
    uses = [use for expected in expectations for use in expected.violation.cells]
    usable = before.keys() - _misfits(baseline, {r for e in expectations for r in e.separate})
    for access in (r for r in reference.accesses if r.is_parameter and r.variable in twins):
        source = by_key.get(access.key)
        source = remade.get(_maker(access), source)
        if cells := {use.made for use in uses if access.owner in (use.path, use.made)}:
            source = _original(access, cells, before.values())
        shape = before[source].shape if source in before else None
        if source in usable and not shapes_differ(shape, access.shape):
            found[twins[access.variable]][source] = None
    return {variable: tuple(sources) for variable, sources in found.items()}


def _maker(access: VariableAccess) -> tuple[Site, Shape | None]:
    """What is made in code that runs again has other keys in each build."""
    return (access.owner or access.path)[-1].site, access.shape


def _original(
    clone: VariableAccess, cells: set[CallPath], made: Iterable[VariableAccess]
) -> int | None:
    """A cloned cell's variable has the ending of the name that it has in the tied cell."""

    def ending(access: VariableAccess) -> int:
        return common_suffix(*(r.name.replace("_", "/").split("/") for r in (access, clone)))

    best = max((r for r in made if r.owner in cells), key=ending, default=None)
    return best.variable if best and ending(best) else None


def in_order(before: Trace, after: Trace) -> list[tuple[VariableAccess, VariableAccess]]:
    return side_by_side(*([r for r in t.accesses if r.is_parameter] for t in (before, after)))


def side_by_side(
    old: list[VariableAccess], new: list[VariableAccess]
) -> list[tuple[VariableAccess, VariableAccess]]:
    """Request by request; nothing if a request has come or gone.

    The analysis leaves a loop whose passes collide, and follows the repaired one further.
    """
    if len(new) > len(old):
        followed = {passes_of(access) for access in old}
        new = [access for access in new if passes_of(access) in followed]
    return list(zip(old, new, strict=True)) if len(old) == len(new) else []


def passes_of(access: VariableAccess) -> tuple[int, ...]:
    return tuple(step.iteration for step in access.path if step.kind == StepKind.LOOP)


def paired(before: Trace, after: Trace) -> list[tuple[VariableAccess, VariableAccess]]:
    """Without a reference: in order, or else by name."""
    named = {access.name: access for access in reversed(after.accesses) if access.is_parameter}
    kept = (access for access in before.accesses if access.is_parameter and access.name in named)
    return in_order(before, after) or [(access, named[access.name]) for access in kept]


def by_order(before: Trace, after: Trace) -> VariableMapping:
    found: dict[int, dict[int, None]] = defaultdict(dict)
    misfits = _misfits(before)
    for earlier, later in paired(before, after):
        if earlier.variable not in misfits and not shapes_differ(earlier.shape, later.shape):
            found[later.variable][earlier.variable] = None
    return {variable: tuple(sources) for variable, sources in found.items()}


def saved_names(trace: Trace, graphs: Sequence[Graph] = ()) -> dict[int, tuple[str, Shape | None]]:
    """A checkpoint has the operation's name. Where we got past a refusal, that name is ours."""
    actual = {variable.node: variable.name for graph in graphs for variable in graph.variables}
    found = {}
    for variable, access in _creations(trace).items():
        name = actual.get(variable, access.name)
        is_ours = access.outcome in REFUSED or "/part_" in name
        name = re.sub(rf"{LAYER_COPY}\d+", "", access.name if is_ours else name)
        found[variable] = (readable(name), access.shape)
    return found


def saved(
    mapping: VariableMapping,
    old: Mapping[int, tuple[str, ...]],
    new: Mapping[int, tuple[str, Shape | None]],
) -> dict[int, Saved]:
    """`old` has the names that the earlier variables stand for."""
    return {
        variable: Saved(
            name,
            shape,
            tuple(dict.fromkeys(n for v in mapping.get(variable, ()) for n in old.get(v, ()))),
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
