"""Repairs as data, and the static check that picks among them when nothing is built."""

from __future__ import annotations

import os
from collections import Counter
from collections.abc import Iterator
from dataclasses import replace

from rewrite.analysis.entry_points import trace_of
from rewrite.engine import outcomes
from rewrite.engine.bystanders import Bystanders
from rewrite.engine.diagnose import Diagnostic, is_mended
from rewrite.engine.project import Project
from rewrite.model.expectation import Expectation
from rewrite.model.finding import Finding, Repair, Status, TextEdit, Verdict
from rewrite.model.trace import REFUSED, Outcome, Trace, readable
from rewrite.model.weights import Effect
from rewrite.repairs.context import Fix, RepairContext
from rewrite.source import diff
from rewrite.source.file import UnreadableError
from rewrite.source.workspace import Workspace
from rewrite.verify import variable_mapping
from rewrite.verify.counting import count, expected_count

Candidate = tuple[Fix, Workspace]
NOT_BUILT = "no graph was built"


def fixes(workspace: Workspace, diagnostic: Diagnostic, reasons: list[str]) -> Iterator[Fix]:
    violation, decision = diagnostic.violation, diagnostic.decision
    if decision.intent not in decision.options:
        reasons.append(f"`{decision.intent}` does not apply to this fault")
        return
    if obstacle := diagnostic.checker.obstacle(violation, decision):
        reasons.append(obstacle)
        return
    context = RepairContext(violation, decision, diagnostic.expectation(workspace), workspace)
    try:
        yield from context.fixes(diagnostic.checker.strategies, reasons)
    except Exception as error:  # one odd finding must not cost the others their repair
        if os.environ.get("REUSEFIX_TRACEBACK"):
            raise
        reasons.append(f"reusefix itself failed here ({error!r}); please report that")


def candidates(
    project: Project, workspace: Workspace, diagnostic: Diagnostic, reasons: list[str]
) -> Iterator[Candidate]:
    bystanders = project.derived.setdefault("bystanders", Bystanders(project))
    for fix in fixes(workspace, diagnostic, reasons):
        try:
            if not all(project.may_edit(edit.path) for edit in fix.edits):
                reasons.append("the repair would edit a file that is excluded or ignored")
                continue
            repaired = workspace.edited(fix.edits)
            if objection := bystanders.objection(workspace, repaired, diagnostic, fix.edits):
                reasons.append(objection)
            else:
                yield fix, repaired
        except UnreadableError as error:
            reasons.append(f"the edit cannot be made: {error}")


def passes_static_check(
    project: Project, workspace: Workspace, diagnostic: Diagnostic, repaired: Workspace
) -> bool:
    """Whether the analysis finds the fault gone, and as many variables as the intent gives."""
    before = diagnostic.violation.trace
    interpreter = project.rerun(repaired, before)
    if interpreter is None:
        return False
    after, expected = trace_of(interpreter), diagnostic.expectation(workspace)
    wanted = expected_count(expected)
    return (
        is_mended([diagnostic], workspace, after, repaired)
        and (not wanted or count(after).variables == wanted.variables)
        and (bool(expected.violation.cells) or not _refusals(after) - _refusals(before))
    )


def _refusals(trace: Trace) -> Counter[Outcome]:
    return Counter(access.outcome for access in trace.accesses if access.outcome in REFUSED)


def statically_checked(
    project: Project, workspace: Workspace, diagnostic: Diagnostic, reasons: list[str]
) -> Candidate | None:
    for fix, repaired in candidates(project, workspace, diagnostic, reasons):
        if diagnostic.violation.trace.recorded or passes_static_check(
            project, workspace, diagnostic, repaired
        ):
            return fix, repaired
        reasons.append(f"“{fix.title}” would not give the intended variables")
    return None


def repair_of(
    workspace: Workspace,
    diagnostic: Diagnostic,
    fix: Fix,
    verdict: Verdict,
    repaired: Workspace | None = None,
) -> Repair:
    """`repaired` is the plan applied, if the caller has that: making it parses each file."""
    edits = tuple(
        TextEdit(workspace.file(e.path).location(e.start, e.end), e.text) for e in fix.edits
    )
    changes = (repaired or workspace.edited(fix.edits)).changes(workspace)
    patch = diff.unified(changes, os.getcwd()).decode(errors="replace")
    assert diagnostic.decision.intent
    return Repair(fix.title, diagnostic.decision.intent, edits, patch, verdict, changes=changes)


def _unverified(expected: Expectation, reason: str) -> Verdict:
    wanted = expected_count(expected)
    return Verdict(Status.UNVERIFIED, reason, wanted and count(expected.violation.trace), wanted)


def why_not(reasons: list[str]) -> str:
    why = "; ".join(dict.fromkeys(reasons))
    return "no repair fits this code" + (why and f": {why}")


def with_candidates(
    project: Project, workspace: Workspace, diagnostic: Diagnostic, reason: str = NOT_BUILT
) -> Finding:
    """The finding with its repair, or one for each intent where a choice is needed."""
    offered = diagnostic.checker.offered(diagnostic.violation, diagnostic.decision)
    answers = [diagnostic.told(intent, "chosen") for intent in offered]
    repairs, reasons = [], list[str]()
    for answer in [diagnostic] if diagnostic.decision.intent else answers:
        if found := statically_checked(project, workspace, answer, reasons):
            (fix, repaired), expected = found, answer.expectation(workspace)
            repair = repair_of(workspace, answer, fix, _unverified(expected, reason), repaired)
            repairs.append(replace(repair, effect=_expected_effect(project, expected, repaired)))
    declined = None if repairs else why_not(reasons)
    return replace(diagnostic.finding(workspace), repairs=tuple(repairs), declined=declined)


def _expected_effect(project: Project, expected: Expectation, repaired: Workspace) -> Effect | None:
    """As far as the analysis knows the names."""
    before = expected.violation.trace
    interpreter = None if before.recorded else project.rerun(repaired, before)
    if interpreter is None:
        return None
    after = trace_of(interpreter)
    old = {
        variable: (name,) for variable, (name, _) in variable_mapping.saved_names(before).items()
    }
    variables = variable_mapping.saved(
        variable_mapping.by_order(before, after), old, variable_mapping.saved_names(after)
    )
    stems = {name.partition("/")[0] for name in map(readable, expected.violation.names)}
    involved = [entry for entry in variables.values() if entry.name.partition("/")[0] in stems]
    return outcomes.by_object(expected, involved) or variable_mapping.effect(variables.values())
