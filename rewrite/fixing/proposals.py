"""Repairs as data, and the rehearsal that picks among them when nothing is built."""

from __future__ import annotations

import os
from collections import Counter
from collections.abc import Iterator
from dataclasses import replace

from rewrite.analysis.roots import trace_of
from rewrite.diagnosis import Diagnosis, family, remaining_size
from rewrite.fixing import outcomes
from rewrite.fixing.project import Project
from rewrite.intent import expectation
from rewrite.model.fault import Intent
from rewrite.model.finding import Count, Finding, Repair, Status, TextEdit, Verdict
from rewrite.model.trace import REFUSED, Outcome, Trace, readable
from rewrite.model.weights import Effect
from rewrite.repair.plan import plans
from rewrite.repair.scene import Plan, Scene
from rewrite.source import diff
from rewrite.source.file import UnreadableError
from rewrite.source.workspace import Workspace
from rewrite.verify import lineage
from rewrite.verify.counting import count

Proposal = tuple[Plan, Workspace]
NOT_BUILT = "no graph was built"


def proposals(
    project: Project, workspace: Workspace, diagnosis: Diagnosis, reasons: list[str]
) -> Iterator[Proposal]:
    scene = Scene(diagnosis.fault, diagnosis.decision, diagnosis.flow, workspace)
    for plan in plans(scene, reasons):
        try:
            if all(project.may_edit(edit.path) for edit in plan.edits):
                yield plan, workspace.edited(plan.edits)
            else:
                reasons.append("the repair would edit a file that is excluded")
        except UnreadableError as error:
            reasons.append(f"the edit cannot be made: {error}")


def expected_count(diagnosis: Diagnosis) -> Count | None:
    fault, decision, flow = diagnosis.fault, diagnosis.decision, diagnosis.flow
    if not fault.partings or decision.intent is Intent.REBUILD:
        return None
    if decision.intent is Intent.SHARE:
        merged = frozenset(
            later.variable for later, _ in expectation.sharing(fault, decision, flow)
        )
        return count(fault.trace, merged)
    new = [
        r
        for r, earlier in expectation.separation(fault, decision, flow).items()
        if not earlier and not r.creates
    ]
    return Count(count(fault.trace).variables + len(new)) if new else count(fault.trace)


def passes_rehearsal(
    project: Project, workspace: Workspace, diagnosis: Diagnosis, repaired: Workspace
) -> bool:
    """Whether the analysis finds the fault gone, and as many variables as the intent gives."""
    before = diagnosis.fault.trace
    machine = project.rerun(repaired, before)
    if machine is None:
        return False
    after, kind = trace_of(machine), family(diagnosis)
    if (
        remaining_size(after, repaired, kind)
        > remaining_size(before, workspace, kind) - diagnosis.size
    ):
        return False
    expected = expected_count(diagnosis)
    if expected and count(after).variables != expected.variables:
        return False
    return bool(diagnosis.fault.uses) or not _refusals(after) - _refusals(before)


def _refusals(trace: Trace) -> Counter[Outcome]:
    return Counter(request.outcome for request in trace.requests if request.outcome in REFUSED)


def rehearsed(
    project: Project, workspace: Workspace, diagnosis: Diagnosis, reasons: list[str]
) -> Proposal | None:
    for plan, repaired in proposals(project, workspace, diagnosis, reasons):
        if diagnosis.fault.trace.recorded or passes_rehearsal(
            project, workspace, diagnosis, repaired
        ):
            return plan, repaired
        reasons.append(f"“{plan.title}” would not give the intended variables")
    return None


def repair_of(
    workspace: Workspace,
    diagnosis: Diagnosis,
    plan: Plan,
    verdict: Verdict,
    repaired: Workspace | None = None,
) -> Repair:
    """`repaired` is the plan applied, if the caller has that: making it parses each file."""
    edits = tuple(
        TextEdit(workspace.file(e.path).location(e.start, e.end), e.text) for e in plan.edits
    )
    changes = (repaired or workspace.edited(plan.edits)).changes(workspace)
    patch = diff.unified(changes, os.getcwd()).decode(errors="replace")
    assert diagnosis.decision.intent
    return Repair(plan.title, diagnosis.decision.intent, edits, patch, verdict, changes=changes)


def unverified(diagnosis: Diagnosis, reason: str = NOT_BUILT) -> Verdict:
    expected = expected_count(diagnosis)
    return Verdict(Status.UNVERIFIED, reason, expected and count(diagnosis.fault.trace), expected)


def why_not(reasons: list[str]) -> str:
    return "no repair fits this code" + (
        f": {'; '.join(list(dict.fromkeys(reasons))[-3:])}" if reasons else ""
    )


def with_candidates(
    project: Project, workspace: Workspace, diagnosis: Diagnosis, reason: str = NOT_BUILT
) -> Finding:
    """The finding with its repair, or one for each intent where a choice is needed."""
    decision = diagnosis.decision
    answers = (
        [diagnosis]
        if decision.intent
        else [diagnosis.told(intent, "chosen") for intent in decision.options]
    )
    repairs, reasons = [], list[str]()
    for answer in answers:
        is_far_fetched = (
            not decision.intent
            and answer.decision.intent is Intent.REBUILD
            and not _loads_twice(diagnosis)
        )
        if not is_far_fetched and (found := rehearsed(project, workspace, answer, reasons)):
            repair = repair_of(workspace, answer, found[0], unverified(answer, reason), found[1])
            repairs.append(replace(repair, effect=_expected_effect(project, answer, found[1])))
    declined = None if repairs else why_not(reasons)
    return replace(diagnosis.finding(workspace), repairs=tuple(repairs), declined=declined)


def _expected_effect(project: Project, diagnosis: Diagnosis, repaired: Workspace) -> Effect | None:
    """As far as the analysis knows the names."""
    before = diagnosis.fault.trace
    machine = None if before.recorded else project.rerun(repaired, before)
    if machine is None:
        return None
    after = trace_of(machine)
    old = {variable: (name,) for variable, (name, _) in lineage.saved_names(before).items()}
    variables = lineage.saved(lineage.by_order(before, after), old, lineage.saved_names(after))
    stems = {name.partition("/")[0] for name in map(readable, diagnosis.fault.names)}
    involved = [entry for entry in variables.values() if entry.name.partition("/")[0] in stems]
    return outcomes.by_object(diagnosis, involved) or lineage.effect(variables.values())


def _loads_twice(diagnosis: Diagnosis) -> bool:
    """Whether the first copy is given its values before the second is made."""
    first, second = diagnosis.fault.partings[0][:2]
    loads = diagnosis.flow.of_kind("initialize", "restore")
    return any(first.time < node < second.time for node in loads)
