"""Repairs as data, and the static check that picks among them when nothing is built."""

from __future__ import annotations

import os
import re
from collections import Counter
from collections.abc import Collection, Iterator, Sequence

from codemods.core.editor import Edit
from rewrite.engine.bystanders import Bystanders
from rewrite.engine.diagnose import Diagnostic, is_mended
from rewrite.engine.namesakes import Namesakes
from rewrite.engine.project import Project
from rewrite.model.expectation import Expectation
from rewrite.model.finding import Repair, TextEdit, Verdict
from rewrite.model.trace import REFUSED, Outcome, Trace
from rewrite.repairs.context import Fix, RepairContext
from rewrite.source import diff
from rewrite.source.file import UnreadableError
from rewrite.source.syntax import Syntax
from rewrite.source.workspace import Workspace
from rewrite.verify.counting import count, expected_count
from rewrite.verify.variable_mapping import paired

Candidate = tuple[Fix, Workspace]
_BOUND = re.compile(r"(?<=def )\w+|[\w.]+(?= = )")


class _Objection(str):
    """Why an edit that fits would do harm. It says more than why the other edits do not fit."""


def fixes(workspace: Workspace, diagnostic: Diagnostic, reasons: list[str]) -> Iterator[Fix]:
    violation, decision = diagnostic.violation, diagnostic.decision
    if decision.intent not in decision.options:
        reasons.append(f"`{decision.intent}` does not apply to this fault")
        return
    if obstacle := diagnostic.checker.obstacle(violation, decision, workspace):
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
    for fix in fixes(workspace, diagnostic, reasons):
        try:
            repaired = workspace.edited(fix.edits)
            if is_harmless(project, workspace, repaired, [diagnostic], fix.edits, reasons):
                yield fix, repaired
        except UnreadableError as error:
            reasons.append(f"the edit cannot be made: {error}")


def joined(workspace: Workspace, chosen: Collection[Fix]) -> Workspace | None:
    """The source with them all, unless they overlap or have each taken the same new name.

    That holds for equal edits too: two layers that are both made `self.dense` would become one.
    """
    takers: dict[object, Fix] = {}
    for fix in chosen:
        for edit in fix.edits:
            for name in set(_BOUND.findall(edit.text)):
                key = (edit.path, name, _namespace(workspace.syntax(edit.path), edit.start, name))
                if takers.setdefault(key, fix) is not fix:
                    return None
    try:
        # Repairs that meet in one helper ask for the same edit of it.
        return workspace.edited(dict.fromkeys(edit for fix in chosen for edit in fix.edits))
    except UnreadableError:
        return None


def _namespace(syntax: Syntax, offset: int, name: str) -> object:
    """Classes that derive from another of the file, or have heirs there, may share attributes."""
    if "." not in name and (functions := syntax.functions_at(offset)):
        return functions[-1]
    owner = syntax.class_at(offset)
    return owner if owner and owner.name not in syntax.related_classes else None


def is_harmless(
    project: Project,
    workspace: Workspace,
    repaired: Workspace,
    faults: Sequence[Diagnostic],
    edits: Sequence[Edit],
    reasons: list[str],
) -> bool:
    """Whether the rest of the project has no objection."""
    if not all(project.may_edit(edit.path) for edit in edits):
        reasons.append("the repair would edit a file that is excluded or ignored")
        return False
    if "bystanders" not in project.derived:
        project.derived["bystanders"] = Bystanders(project), Namesakes(project, fixes)
    bystanders, namesakes = project.derived["bystanders"]
    objection = bystanders.objection(workspace, repaired, faults, edits)
    if objection := objection or namesakes.objection(workspace, repaired, faults):
        reasons.append(_Objection(objection))
    return not objection


def passes_static_check(
    project: Project, workspace: Workspace, faults: Sequence[Diagnostic], repaired: Workspace
) -> bool:
    """Whether the analysis finds the faults gone, and as many variables as the intents give."""
    before = faults[0].violation.trace
    if not (after := project.retraced(repaired, before)):
        return False
    had = count(before).variables
    expectations = [fault.expectation(workspace) for fault in faults]
    wanted = list(map(expected_count, expectations))
    added = sum(total.variables - had for total in wanted if total)
    return (
        is_mended(faults, workspace, after, repaired)
        and all(_lookups_follow(expected, after) for expected in expectations)
        and (not all(wanted) or count(after).variables == had + added)
        and (all(f.violation.cells for f in faults) or not _refusals(after) - _refusals(before))
    )


def _lookups_follow(expected: Expectation, after: Trace) -> bool:
    """Once copies are apart, each later use has to find its own."""
    lookups = [twins for twins in expected.share.items() if not twins[0].creates]
    if not (expected.separate and lookups):
        return True
    found = {old: new.variable for old, new in paired(expected.violation.trace, after)}
    return all(found.get(lookup) == found.get(made) for lookup, made in lookups)


def _refusals(trace: Trace) -> Counter[Outcome]:
    return Counter(access.outcome for access in trace.accesses if access.outcome in REFUSED)


def statically_checked(
    project: Project, workspace: Workspace, diagnostic: Diagnostic, reasons: list[str]
) -> Candidate | None:
    for fix, repaired in candidates(project, workspace, diagnostic, reasons):
        if diagnostic.violation.trace.recorded or passes_static_check(
            project, workspace, [diagnostic], repaired
        ):
            return fix, repaired
        reasons.append(f"“{fix.title}” would not give the intended variables")
    return None


def repair_of(
    workspace: Workspace,
    diagnostic: Diagnostic,
    fix: Fix,
    verdict: Verdict,
) -> Repair:
    edits = tuple(
        TextEdit(workspace.file(e.path).location(e.start, e.end), e.text) for e in fix.edits
    )
    changes = workspace.changes_by(fix.edits)
    patch = diff.unified(changes, os.getcwd()).decode(errors="replace")
    assert diagnostic.decision.intent
    return Repair(fix.title, diagnostic.decision.intent, edits, patch, verdict, changes=changes)


def why_not(reasons: list[str]) -> str:
    objections = [reason for reason in reasons if isinstance(reason, _Objection)]
    why = "; ".join(dict.fromkeys(objections or reasons))
    return "no repair fits this code" + (why and f": {why}")
