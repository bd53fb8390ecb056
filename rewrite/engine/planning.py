"""Findings with the repairs that the analysis alone vouches for."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import replace
from functools import cache, partial

from codemods.core.code import NewNames
from rewrite.engine import candidates
from rewrite.engine.diagnose import Diagnostic, by_trace
from rewrite.engine.effects import predicted
from rewrite.engine.project import Project
from rewrite.model.fault import Intent
from rewrite.model.finding import Finding, Repair, Status, Verdict
from rewrite.model.weights import Effect
from rewrite.repairs.context import Fix
from rewrite.source.relocation import starts_after
from rewrite.source.workspace import Workspace
from rewrite.verify.counting import count, expected_count

Batch = tuple[dict[Diagnostic, Finding], Workspace]  # and the source with all their repairs
NOT_BUILT = "no graph was built"
_FEW = 8  # findings, which can each have an analysis of their own


def planned(
    project: Project, workspace: Workspace, diagnostics: Sequence[Diagnostic]
) -> dict[Diagnostic, Finding]:
    answers = {diagnostic: _answers(diagnostic) for diagnostic in diagnostics}
    groups: dict[object, list[Diagnostic]] = defaultdict(list)
    for diagnostic in (d for d in diagnostics if not d.violation.trace.recorded):
        for answer in answers[diagnostic]:
            groups[kind_of(answer), answer is diagnostic].append(answer)
    found: dict[Diagnostic, Finding] = {}
    reserved: NewNames = {}
    by_itself = partial(alone, project, workspace, reserved=reserved)
    for group in groups.values():
        for findings, _ in in_batches(project, workspace, group, reserved):
            found |= findings

    def finding(diagnostic: Diagnostic) -> Finding:
        if found.keys().isdisjoint(answers[diagnostic]):
            return by_itself(diagnostic)[0]
        each = [found.get(a) or by_itself(a)[0] for a in answers[diagnostic]]
        lacking = {one.intent: one.declined or "" for one in each if not one.repairs}
        repairs = [repair for one in each for repair in one.repairs]
        return replace(diagnostic.finding(workspace), repairs=_noting(repairs, lacking))

    return {diagnostic: finding(diagnostic) for diagnostic in diagnostics}


def kind_of(fault: Diagnostic) -> object:
    """Kinds of repair that add or drop requests would blur the effects of the others."""
    return fault.finder.rule, fault.decision.intent


def _noting(repairs: list[Repair], lacking: dict[Intent | None, str]) -> tuple[Repair, ...]:
    """With why the other answers have none, or else the only preview would look like the answer."""
    notes = tuple(f"if you mean `{intent}`, {why}" for intent, why in lacking.items())
    last = [replace(one, verdict=replace(one.verdict, notes=notes)) for one in repairs[-1:]]
    return (*repairs[:-1], *last)


def _answers(diagnostic: Diagnostic) -> list[Diagnostic]:
    if diagnostic.decision.intent:
        return [diagnostic]
    offered = diagnostic.checker.offered(diagnostic.violation, diagnostic.decision)
    return [diagnostic.told(intent, "chosen") for intent in offered]


def in_batches(
    project: Project, workspace: Workspace, group: list[Diagnostic], reserved: NewNames
) -> Iterator[Batch]:
    """Many repairs are checked in one state of the source, and halved if that objects."""
    first_fix = cache(lambda fault: next(candidates.fixes(workspace, fault, [], reserved), None))
    pending = [group]
    while pending:
        if len(group := pending.pop()) <= _FEW:
            continue
        touched = [(d.violation.trace, one) for d in group for one in _changed_by(d, workspace)]
        apart = group if len(set(touched)) == len(touched) else []
        fixes = {fault: fix for fault in apart if (fix := first_fix(fault))}
        if len(fixes) == len(group) and (batch := _together(project, workspace, fixes)):
            yield batch
        else:
            pending += [group[len(group) // 2 :], group[: len(group) // 2]]


def _changed_by(fault: Diagnostic, workspace: Workspace) -> frozenset[int]:
    """A further optimizer leaves the variables of the first as they are."""
    expected = fault.expectation(workspace)
    is_idle = expected.unsaved == () and not expected.may_rename
    return frozenset() if is_idle else fault.violation.variables


def _together(project: Project, workspace: Workspace, fixes: dict[Diagnostic, Fix]) -> Batch | None:
    if not (repaired := candidates.joined(workspace, fixes.values())):
        return None
    if not candidates.is_harmless(project, workspace, repaired, fixes, []):
        return None
    found, starts = {}, starts_after(candidates.edits_of(fixes.values()))
    for faults in by_trace(fixes).values():
        if not candidates.passes_static_check(project, workspace, faults, repaired):
            return None
        expected = [(d.expectation(workspace), fixes[d]) for d in faults]
        effects = predicted(project, expected, repaired, starts)
        for fault, effect in zip(faults, effects, strict=True):
            repair = _repair(workspace, fault, fixes[fault], NOT_BUILT, effect)
            found[fault] = replace(fault.finding(workspace), repairs=(repair,))
    return found, repaired


def alone(
    project: Project,
    workspace: Workspace,
    diagnostic: Diagnostic,
    reason: str = NOT_BUILT,
    reserved: NewNames | None = None,
) -> tuple[Finding, Workspace | None]:
    """The finding with its repair, or one for each intent where a choice is needed."""
    repairs, reasons, lacking, repaired = [], list[str](), {}, None
    for answer in _answers(diagnostic):
        own: list[str] = []
        if found := candidates.statically_checked(project, workspace, answer, own, reserved):
            fix, repaired = found
            expected, starts = answer.expectation(workspace), starts_after(fix.edits)
            (effect,) = predicted(project, [(expected, fix)], repaired, starts)
            repairs.append(_repair(workspace, answer, fix, reason, effect))
        else:
            reasons += own
            lacking[answer.decision.intent] = candidates.why_not(own)
    declined = None if repairs else candidates.why_not(reasons)
    finding = replace(diagnostic.finding(workspace), declined=declined)
    return replace(finding, repairs=_noting(repairs, lacking)), repaired


def _repair(
    workspace: Workspace, diagnostic: Diagnostic, fix: Fix, reason: str, effect: Effect | None
) -> Repair:
    is_counted = diagnostic.violation.trace.has_all_passes
    wanted = expected_count(diagnostic.expectation(workspace)) if is_counted else None
    verdict = Verdict(
        Status.UNVERIFIED, reason, wanted and count(diagnostic.violation.trace), wanted
    )
    return replace(candidates.repair_of(workspace, diagnostic, fix, verdict), effect=effect)
