"""Programs that build one model by different code have to go on naming its variables alike."""

from __future__ import annotations

import os
from collections import defaultdict
from collections.abc import Callable, Iterable, Sequence
from contextlib import suppress

from rewrite.engine.bystanders import program_name
from rewrite.engine.diagnose import Diagnostic, diagnose
from rewrite.engine.project import Project
from rewrite.engine.readers import statement_at
from rewrite.model.fault import Intent
from rewrite.model.trace import Trace, common_prefix, readable
from rewrite.repairs.context import Fix
from rewrite.source.file import UnreadableError
from rewrite.source.workspace import Workspace

Fixes = Callable[[Workspace, Diagnostic, list[str]], Iterable[Fix]]
_COMPARED = 3  # all agree if each agrees with the first few


class Namesakes:
    """One restores what the other saves, as a branch for decoding does beside that for training."""

    def __init__(self, project: Project, fixes: Fixes) -> None:
        self._project, self._fixes = project, fixes
        self._others: dict[str, dict[Trace, list[Trace]]] = defaultdict(dict)  # by script and run
        models: dict[object, list[Trace]] = defaultdict(list)
        found = project.analysed(project.workspace)
        for trace in dict.fromkeys(diagnostic.violation.trace for diagnostic in found):
            if not trace.function:
                alike = models[os.path.dirname(trace.entry), _names(trace)]
                alike.append(trace)
                self._others[trace.entry][trace] = alike

    def objection(
        self, before: Workspace, after: Workspace, faults: Sequence[Diagnostic]
    ) -> str | None:
        parted = (fault for fault in faults if fault.decision.intent is Intent.SEPARATE)
        doubled = {readable(name) for fault in parted for name in fault.violation.names}
        for own, alike in self._others[faults[0].violation.trace.entry].items():
            if doubled and len(alike) > 1:
                new = _names(self._run(after, own)) - _names(self._run(before, own))
                for other in (trace for trace in alike[:_COMPARED] if trace is not own and new):
                    name = program_name(other, before)
                    if self._has_them_swapped(faults, before, other):
                        return f"{name} builds the same copies in another order"
                    if not self._can_have(new, doubled, after, other):
                        return f"{name} builds the same model, and would lack `{min(new)}`"
        return None

    def _has_them_swapped(
        self, faults: Sequence[Diagnostic], workspace: Workspace, like: Trace
    ) -> bool:
        """With the same new names, each would then restore the other's weights."""
        ours = [_makers(fault, workspace) for fault in faults]
        theirs = (_makers(f, workspace) for f in diagnose(self._run(workspace, like), workspace))
        return any(a != b and sorted(a) == sorted(b) for b in theirs for a in ours)

    def _can_have(
        self, new: frozenset[str], doubled: set[str], workspace: Workspace, like: Trace
    ) -> bool:
        """As it stands, or by a repair of its own. With no repair it is still reported."""
        trace, has_repair = self._run(workspace, like), False
        for fault in diagnose(trace, workspace):
            if doubled.intersection(map(readable, fault.violation.names)):
                for fix in self._fixes(workspace, fault.told(Intent.SEPARATE, ""), []):
                    with suppress(UnreadableError):
                        if new <= _names(self._run(workspace.edited(fix.edits), like)):
                            return True
                        has_repair = True
                return not has_repair
        return new <= _names(trace)

    def _run(self, workspace: Workspace, like: Trace) -> Trace:
        return self._project.retraced(workspace, like) or like


def _makers(fault: Diagnostic, workspace: Workspace) -> list[str]:
    """For each copy of its first variable, the statement at which their ways part."""
    accesses = fault.violation.accesses
    paths = [access.path for access in accesses if access.name == accesses[0].name]
    depth = min((common_prefix(paths[0], path) for path in paths), default=0)
    return [statement_at(step.site, workspace) for path in paths for step in path[depth:][:1]]


def _names(trace: Trace) -> frozenset[str]:
    return frozenset(readable(access.name) for access in trace.accesses if access.is_parameter)
