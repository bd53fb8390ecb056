"""Repairs as data, and the static check that picks among them when nothing is built."""

from __future__ import annotations

import os
from collections import Counter
from collections.abc import Iterator
from dataclasses import replace

from rewrite.analysis.entry_points import trace_of
from rewrite.engine import outcomes
from rewrite.engine.diagnose import Diagnostic, family, remaining_size
from rewrite.engine.project import Project
from rewrite.evidence import expectation
from rewrite.model.fault import Intent
from rewrite.model.finding import Count, Finding, Repair, Status, TextEdit, Verdict
from rewrite.model.kinds import NodeKind
from rewrite.model.trace import REFUSED, Outcome, Trace, readable
from rewrite.model.weights import Effect
from rewrite.repairs.context import Fix, RepairContext
from rewrite.repairs.strategies import fixes
from rewrite.source import diff
from rewrite.source.file import UnreadableError
from rewrite.source.workspace import Workspace
from rewrite.verify import variable_mapping
from rewrite.verify.counting import count

Candidate = tuple[Fix, Workspace]
NOT_BUILT = "no graph was built"


def candidates(
    project: Project, workspace: Workspace, diagnostic: Diagnostic, reasons: list[str]
) -> Iterator[Candidate]:
    context = RepairContext(diagnostic.violation, diagnostic.decision, diagnostic.flow, workspace)
    for fix in fixes(context, reasons):
        try:
            if all(project.may_edit(edit.path) for edit in fix.edits):
                yield fix, workspace.edited(fix.edits)
            else:
                reasons.append("the repair would edit a file that is excluded")
        except UnreadableError as error:
            reasons.append(f"the edit cannot be made: {error}")


def expected_count(diagnostic: Diagnostic) -> Count | None:
    violation, decision, flow = diagnostic.violation, diagnostic.decision, diagnostic.flow
    if not violation.divergences or decision.intent is Intent.REBUILD:
        return None
    if decision.intent is Intent.SHARE:
        merged = frozenset(
            later.variable for later, _ in expectation.sharing(violation, decision, flow)
        )
        return count(violation.trace, merged)
    new = [
        r
        for r, earlier in expectation.separation(violation, decision, flow).items()
        if not earlier and not r.creates
    ]
    return Count(count(violation.trace).variables + len(new)) if new else count(violation.trace)


def passes_static_check(
    project: Project, workspace: Workspace, diagnostic: Diagnostic, repaired: Workspace
) -> bool:
    """Whether the analysis finds the fault gone, and as many variables as the intent gives."""
    before = diagnostic.violation.trace
    interpreter = project.rerun(repaired, before)
    if interpreter is None:
        return False
    after, kind = trace_of(interpreter), family(diagnostic)
    if (
        remaining_size(after, repaired, kind)
        > remaining_size(before, workspace, kind) - diagnostic.size
    ):
        return False
    expected = expected_count(diagnostic)
    if expected and count(after).variables != expected.variables:
        return False
    return bool(diagnostic.violation.uses) or not _refusals(after) - _refusals(before)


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


def unverified(diagnostic: Diagnostic, reason: str = NOT_BUILT) -> Verdict:
    expected = expected_count(diagnostic)
    return Verdict(
        Status.UNVERIFIED, reason, expected and count(diagnostic.violation.trace), expected
    )


def why_not(reasons: list[str]) -> str:
    return "no repair fits this code" + (
        f": {'; '.join(list(dict.fromkeys(reasons))[-3:])}" if reasons else ""
    )


def with_candidates(
    project: Project, workspace: Workspace, diagnostic: Diagnostic, reason: str = NOT_BUILT
) -> Finding:
    """The finding with its repair, or one for each intent where a choice is needed."""
    decision = diagnostic.decision
    answers = (
        [diagnostic]
        if decision.intent
        else [diagnostic.told(intent, "chosen") for intent in decision.options]
    )
    repairs, reasons = [], list[str]()
    for answer in answers:
        is_far_fetched = (
            not decision.intent
            and answer.decision.intent is Intent.REBUILD
            and not _loads_twice(diagnostic)
        )
        if not is_far_fetched and (
            found := statically_checked(project, workspace, answer, reasons)
        ):
            repair = repair_of(workspace, answer, found[0], unverified(answer, reason), found[1])
            repairs.append(replace(repair, effect=_expected_effect(project, answer, found[1])))
    declined = None if repairs else why_not(reasons)
    return replace(diagnostic.finding(workspace), repairs=tuple(repairs), declined=declined)


def _expected_effect(
    project: Project, diagnostic: Diagnostic, repaired: Workspace
) -> Effect | None:
    """As far as the analysis knows the names."""
    before = diagnostic.violation.trace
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
    stems = {name.partition("/")[0] for name in map(readable, diagnostic.violation.names)}
    involved = [entry for entry in variables.values() if entry.name.partition("/")[0] in stems]
    return outcomes.by_object(diagnostic, involved) or variable_mapping.effect(variables.values())


def _loads_twice(diagnostic: Diagnostic) -> bool:
    """Whether the first copy is given its values before the second is made."""
    first, second = diagnostic.violation.divergences[0][:2]
    loads = diagnostic.flow.of_kind(NodeKind.INITIALIZE, NodeKind.RESTORE)
    return any(first.time < node < second.time for node in loads)
