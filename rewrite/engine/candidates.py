"""Repairs as data, and the static check that picks among them when nothing is built."""

from __future__ import annotations

import os
import re
from collections import Counter
from collections.abc import Collection, Iterable, Iterator, Mapping, Sequence

from codemods.attributes import LIBRARY_BASES
from codemods.core.code import NewNames
from codemods.core.editor import Edit
from rewrite.engine.bystanders import Bystanders
from rewrite.engine.contrary import comment_against
from rewrite.engine.diagnose import Diagnostic, by_trace, is_mended
from rewrite.engine.namesakes import Namesakes
from rewrite.engine.project import Project
from rewrite.engine.readers import new_names
from rewrite.model.expectation import Expectation
from rewrite.model.finding import Repair, TextEdit, Verdict
from rewrite.model.trace import REFUSED, Origin, Outcome, Trace, is_exact, readable
from rewrite.repairs.context import Fix, RepairContext
from rewrite.source import diff
from rewrite.source.file import UnreadableError
from rewrite.source.relocation import starts_after
from rewrite.source.syntax import last_name
from rewrite.source.usage import Usage
from rewrite.source.workspace import PendingChanges, Workspace
from rewrite.verify.counting import comparable_counts, count, expected_count
from rewrite.verify.variable_mapping import in_order

Candidate = tuple[Fix, Workspace]
_SAVED_BY_OBJECT = (Origin.OBJECT, Origin.KERAS)
# A name that an edit defines or assigns to.
_BOUND = re.compile(
    r"\b(?:(?P<keyword>def|class) |(?P<owner>(?:\w+\.)*))(?P<name>\w+)(?(keyword)|(?= = ))"
)


class _Objection(str):
    """Why an edit that fits would do harm. It says more than why the other edits do not fit."""


class _Comment(str):
    """Why the user's own comment stands in the way of any edit."""


def fixes(
    workspace: Workspace,
    diagnostic: Diagnostic,
    reasons: list[str],
    reserved: NewNames | None = None,
) -> Iterator[Fix]:
    """Repairs that may be applied together share `reserved`, and take no new name twice."""
    violation, decision = diagnostic.violation, diagnostic.decision
    if decision.intent not in decision.options:
        reasons.append(f"`{decision.intent}` does not apply to this fault")
        return
    if comment := comment_against(diagnostic, workspace):
        reasons.append(_Comment(comment))
        return
    if obstacle := diagnostic.checker.obstacle(violation, decision, workspace):
        reasons.append(obstacle)
        return
    context = RepairContext(
        violation, decision, diagnostic.expectation(workspace), workspace, reserved
    )
    try:
        yield from context.fixes(diagnostic.checker.strategies, reasons)
    except Exception as error:  # one odd finding must not cost the others their repair
        if os.environ.get("REUSEFIX_TRACEBACK"):
            raise
        reasons.append(f"reusefix itself failed here ({error!r}); please report that")


def candidates(
    project: Project,
    workspace: Workspace,
    diagnostic: Diagnostic,
    reasons: list[str],
    reserved: NewNames | None = None,
) -> Iterator[Candidate]:
    for fix in fixes(workspace, diagnostic, reasons, reserved):
        try:
            repaired = workspace.edited(fix.edits)
            if is_harmless(project, workspace, repaired, {diagnostic: fix}, reasons):
                yield fix, repaired
        except UnreadableError as error:
            reasons.append(f"the edit cannot be made: {error}")


def edits_of(chosen: Iterable[Fix]) -> list[Edit]:
    """Repairs that meet in one helper ask for the same edit of it."""
    return list(dict.fromkeys(edit for fix in chosen for edit in fix.edits))


def joined(workspace: Workspace, chosen: Collection[Fix]) -> Workspace | None:
    """The source with them all, unless they overlap or have each taken the same new name.

    That holds for equal edits too: two layers that are both made `self.dense` would become one.
    """
    try:
        repaired = workspace.edited(edits := edits_of(chosen))
    except UnreadableError:
        return None
    starts, takers = starts_after(edits), dict[object, Fix]()
    for fix, edit in ((one, edit) for one in chosen for edit in one.edits):
        for bound in _BOUND.finditer(edit.text):
            home = _namespace(repaired, edit.path, starts[edit] + bound.start(), bound)
            if takers.setdefault((home, bound["name"]), fix) is not fix:
                return None
    return repaired


def _namespace(repaired: Workspace, path: str, offset: int, bound: re.Match[str]) -> object:
    """Classes that have heirs, or a base outside the library, may share their attributes."""
    syntax = repaired.syntax(path)
    if not (bound["keyword"] or bound["owner"]):
        return (path, *syntax.functions_at(offset))
    if not (owner := syntax.class_at(offset)) or bound["keyword"] == "class":
        return None
    has_own_base = any(last_name(base) not in LIBRARY_BASES for base in owner.bases)
    return None if has_own_base or Usage(repaired).descendants(owner.name) else owner


def is_harmless(
    project: Project,
    workspace: Workspace,
    repaired: Workspace,
    chosen: Mapping[Diagnostic, Fix],
    reasons: list[str],
) -> bool:
    """Whether the rest of the project has no objection."""
    if not all(project.may_edit(edit.path) for edit in edits_of(chosen.values())):
        reasons.append("the repair would edit a file that is excluded or ignored")
        return False
    if "bystanders" not in project.derived:
        project.derived["bystanders"] = Bystanders(project), Namesakes(project, fixes)
    bystanders, namesakes = project.derived["bystanders"]
    renamings = (namesakes.objection(workspace, repaired, own) for own in by_trace(chosen).values())
    objection = bystanders.objection(workspace, repaired, chosen)
    if objection := objection or next(filter(None, renamings), None):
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
        and _lookups_follow(expectations, after)
        and not _renames_another(expectations, after)
        and (not all(wanted) or had + added in comparable_counts(expectations, after))
        and (all(f.violation.cells for f in faults) or not _refusals(after) - _refusals(before))
    )


def _lookups_follow(expectations: Sequence[Expectation], after: Trace) -> bool:
    """Each use has to find the variable that is meant, and not another of the same shape."""
    found = dict(in_order(expectations[0].violation.trace, after))
    return all(
        readable(found[later].name) == readable(found[made].name)
        or found[later].outcome is Outcome.UNKNOWN
        for expected in expectations
        for later, made in expected.share.items()
        if later in found and made in found
    )


def _renames_another(expectations: Sequence[Expectation], after: Trace) -> bool:
    """A variable that is no part of the fault has to keep its name, for checkpoints."""
    if not all(expected.separate for expected in expectations):
        return False
    free = {r for e in expectations for r in (*e.may_rename, *e.may_rename_first, *e.separate)}
    variables = {access.variable for access in free}
    return any(
        access.name != name and is_exact(access.name + name) and not access.numbered
        for access, name in new_names((expectations[0].violation.trace, after)).items()
        if access.variable not in variables and access.origin not in _SAVED_BY_OBJECT
    )


def _refusals(trace: Trace) -> Counter[Outcome]:
    return Counter(access.outcome for access in trace.accesses if access.outcome in REFUSED)


def statically_checked(
    project: Project,
    workspace: Workspace,
    diagnostic: Diagnostic,
    reasons: list[str],
    reserved: NewNames | None = None,
) -> Candidate | None:
    for fix, repaired in candidates(project, workspace, diagnostic, reasons, reserved):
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
    changes = PendingChanges(workspace, fix.edits)
    patch = diff.unified(workspace.changes_by(fix.edits), os.getcwd()).decode(errors="replace")
    assert diagnostic.decision.intent
    return Repair(fix.title, diagnostic.decision.intent, edits, patch, verdict, changes=changes)


def why_not(reasons: list[str]) -> str:
    if reasons and isinstance(reasons[0], _Comment):
        return str(reasons[0])
    objections = [reason for reason in reasons if isinstance(reason, _Objection)]
    fullest = (one for one in reasons if not any(r.startswith(f"{one},") for r in reasons))
    why = "; ".join(dict.fromkeys(objections[:1] or fullest))
    return "no repair fits this code" + (why and f": {why}")
