"""Findings with the repairs that the analysis alone vouches for."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import replace

from rewrite.analysis.entry_points import trace_of
from rewrite.engine import candidates, outcomes
from rewrite.engine.diagnose import Diagnostic
from rewrite.engine.project import Project
from rewrite.model.expectation import Expectation
from rewrite.model.finding import Finding, Repair, Status, Verdict
from rewrite.model.trace import Trace, readable
from rewrite.model.weights import Effect, Saved
from rewrite.repairs.context import Fix
from rewrite.source.file import UnreadableError
from rewrite.source.workspace import Workspace
from rewrite.verify import variable_mapping
from rewrite.verify.counting import count, expected_count

NOT_BUILT = "no graph was built"
_FEW = 8  # findings of one program, which can each have an analysis of their own


def planned(project: Project, diagnostics: Sequence[Diagnostic]) -> dict[Diagnostic, Finding]:
    """Many findings of one program are checked in one analysis, and halved if that objects."""
    workspace, found = project.workspace, dict[Diagnostic, Finding]()
    by_trace: dict[Trace, list[Diagnostic]] = defaultdict(list)
    for diagnostic in diagnostics:
        if diagnostic.decision.intent and not diagnostic.violation.trace.recorded:
            by_trace[diagnostic.violation.trace].append(diagnostic)
    groups = list(by_trace.values())
    for group in groups:
        if len(group) > _FEW:
            found |= (together := _together(project, group))
            groups += [] if together else [group[: len(group) // 2], group[len(group) // 2 :]]
    return {d: found.get(d) or with_candidates(project, workspace, d) for d in diagnostics}


def _together(project: Project, group: list[Diagnostic]) -> dict[Diagnostic, Finding]:
    workspace, names = project.workspace, [name for d in group for name in d.violation.names]
    firsts = (next(candidates.fixes(workspace, diagnostic, []), None) for diagnostic in group)
    fixes = list(filter(None, firsts)) if len(set(names)) == len(names) else []
    edits = list(dict.fromkeys(edit for fix in fixes for edit in fix.edits))
    try:
        repaired = candidates.harmless(project, workspace, group, edits, [])
    except UnreadableError:
        return {}
    if len(fixes) < len(group) or not repaired:
        return {}
    if not candidates.passes_static_check(project, workspace, group, repaired):
        return {}
    effects = _effects(project, [d.expectation(workspace) for d in group], repaired)
    return {
        d: replace(d.finding(workspace), repairs=(_repair(workspace, d, fix, NOT_BUILT, effect),))
        for d, fix, effect in zip(group, fixes, effects, strict=True)
    }


def with_candidates(
    project: Project, workspace: Workspace, diagnostic: Diagnostic, reason: str = NOT_BUILT
) -> Finding:
    """The finding with its repair, or one for each intent where a choice is needed."""
    offered = diagnostic.checker.offered(diagnostic.violation, diagnostic.decision)
    answers = [diagnostic.told(intent, "chosen") for intent in offered]
    repairs, reasons = [], list[str]()
    for answer in [diagnostic] if diagnostic.decision.intent else answers:
        if found := candidates.statically_checked(project, workspace, answer, reasons):
            (effect,) = _effects(project, [answer.expectation(workspace)], found[1])
            repairs.append(_repair(workspace, answer, found[0], reason, effect))
    declined = None if repairs else candidates.why_not(reasons)
    return replace(diagnostic.finding(workspace), repairs=tuple(repairs), declined=declined)


def _repair(
    workspace: Workspace, diagnostic: Diagnostic, fix: Fix, reason: str, effect: Effect | None
) -> Repair:
    wanted = expected_count(diagnostic.expectation(workspace))
    verdict = Verdict(
        Status.UNVERIFIED, reason, wanted and count(diagnostic.violation.trace), wanted
    )
    return replace(candidates.repair_of(workspace, diagnostic, fix, verdict), effect=effect)


def _effects(
    project: Project, expectations: Sequence[Expectation], repaired: Workspace
) -> list[Effect | None]:
    """Of repairs in one trace, as far as the analysis knows the names."""
    before = expectations[0].violation.trace
    interpreter = None if before.recorded else project.rerun(repaired, before)
    if interpreter is None:
        return [None] * len(expectations)
    after = trace_of(interpreter)
    old = {v: (name,) for v, (name, _) in variable_mapping.saved_names(before).items()}
    variables = variable_mapping.saved(
        variable_mapping.by_order(before, after), old, variable_mapping.saved_names(after)
    )
    earlier = {new.variable: was.name for was, new in variable_mapping.paired(before, after)}
    by_name: dict[str, list[Saved]] = defaultdict(list)
    by_stem: dict[str, list[Saved]] = defaultdict(list)
    for variable, entry in variables.items():
        by_name[earlier.get(variable, "")].append(entry)
        by_stem[entry.name.partition("/")[0]].append(entry)

    def effect(expected: Expectation) -> Effect:
        names = expected.violation.names
        stems = dict.fromkeys(readable(name).partition("/")[0] for name in names)
        own = [entry for name in names for entry in by_name[name]]
        return outcomes.by_object(
            expected, [entry for stem in stems for entry in by_stem[stem]]
        ) or variable_mapping.effect(own if expectations[1:] else variables.values())

    return list(map(effect, expectations))
