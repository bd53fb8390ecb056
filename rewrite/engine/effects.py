"""What repairs that have not been built would do to saved weights."""

from __future__ import annotations

from bisect import bisect_left
from collections import defaultdict
from collections.abc import Mapping, Sequence
from functools import cache
from itertools import starmap

from rewrite.engine import outcomes
from rewrite.engine.project import Project
from rewrite.model.expectation import Expectation
from rewrite.model.kinds import StepKind
from rewrite.model.trace import Origin, Trace
from rewrite.model.weights import Effect, Saved
from rewrite.repairs.context import Fix
from rewrite.source.workspace import FileSplice, Workspace
from rewrite.verify import variable_mapping

_Makers = dict[str, list[tuple[int, int]]]


def predicted(
    project: Project,
    repairs: Sequence[tuple[Expectation, Fix]],
    repaired: Workspace,
    starts: Mapping[FileSplice, int],
) -> list[Effect | None]:
    """Of repairs in one trace, as far as the analysis knows the names."""
    before = repairs[0][0].violation.trace
    if before.recorded or not (after := project.retraced(repaired, before)):
        return [None] * len(repairs)
    old = {v: (name,) for v, (name, _) in variable_mapping.saved_names(before).items()}
    variables = variable_mapping.saved(
        variable_mapping.by_order(before, after), old, variable_mapping.saved_names(after)
    )
    heirs: dict[int, set[int]] = defaultdict(set)
    for was, new in variable_mapping.paired(before, after):
        heirs[was.variable].add(new.variable)
    inherited = set[int]().union(*heirs.values())
    makers = cache(lambda: _makers(after, repaired))  # only hoists and new cells ask

    def listed(some: set[int]) -> list[Saved]:
        return [variables[variable] for variable in sorted(some) if variable in variables]

    def effect(expected: Expectation, fix: Fix) -> Effect:
        is_making = expected.unsaved or expected.violation.cells
        made = _made_by(fix, starts, makers(), repaired) if is_making else set()
        own = {heir for variable in expected.violation.variables for heir in heirs[variable]}
        own |= made - inherited if expected.violation.cells else set()
        return outcomes.by_object(expected, listed(made)) or variable_mapping.effect(
            listed(own) if repairs[1:] else variables.values()
        )

    return list(starmap(effect, repairs))


def _makers(trace: Trace, workspace: Workspace) -> _Makers:
    """By file: where each call on the way to a variable or its layer begins, and that variable."""
    found = defaultdict(set)
    for access in (access for access in trace.accesses if access.creates):
        path = access.path if access.origin is Origin.PLAIN else access.owner or access.path
        for site in (step.site for step in path if step.kind == StepKind.CALL):
            found[site.file].add((workspace.file(site.file).extent(site)[0], access.variable))
    return defaultdict(list, {path: sorted(calls) for path, calls in found.items()})


def _made_by(
    fix: Fix, starts: Mapping[FileSplice, int], makers: _Makers, repaired: Workspace
) -> set[int]:
    """By the calls that it wrote; or, if it left them in place, by those on its lines."""

    def between(path: str, *ends: int) -> set[int]:
        first, last = (bisect_left(makers[path], (offset,)) for offset in ends)
        return {variable for _, variable in makers[path][first:last]}

    written, beside = set(), set()
    for edit in fix.edits:
        text, start = repaired.file(edit.path).text, starts[edit]
        end = start + len(edit.text)
        written |= between(edit.path, start, end)
        beside |= between(edit.path, text.rfind("\n", 0, start), text.find("\n", end) % len(text))
    return written or beside
