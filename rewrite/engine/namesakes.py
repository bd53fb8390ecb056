"""Programs that build one model by different code have to go on naming its variables alike."""

from __future__ import annotations

import os
from collections import defaultdict
from collections.abc import Callable, Iterable, Sequence
from contextlib import suppress

from rewrite.analysis.entry_points import trace_of
from rewrite.engine.bystanders import program_name
from rewrite.engine.diagnose import Diagnostic, diagnose
from rewrite.engine.project import Project
from rewrite.model.fault import Intent
from rewrite.model.trace import Trace, readable
from rewrite.repairs.context import Fix
from rewrite.source.file import UnreadableError
from rewrite.source.workspace import Workspace

Fixes = Callable[[Workspace, Diagnostic, list[str]], Iterable[Fix]]


class Namesakes:
    """One restores what the other saves, as a branch for decoding does beside that for training."""

    def __init__(self, project: Project, fixes: Fixes) -> None:
        self._project, self._fixes = project, fixes
        self._models: dict[str, dict[frozenset[str], list[Diagnostic]]] = defaultdict(dict)
        for found in project.analysed(project.workspace):
            if not (trace := found.violation.trace).function:
                folder = self._models[os.path.dirname(trace.entry)]
                folder.setdefault(_names(trace), []).append(found)

    def objection(
        self, before: Workspace, after: Workspace, faults: Sequence[Diagnostic]
    ) -> str | None:
        parted = (fault for fault in faults if fault.decision.intent is Intent.SEPARATE)
        doubled = {readable(name) for fault in parted for name in fault.violation.names}
        for found in self._models[os.path.dirname(faults[0].violation.trace.entry)].values():
            alike = [d for d in found if doubled.intersection(map(readable, d.violation.names))]
            traces = dict.fromkeys(diagnostic.violation.trace for diagnostic in alike)
            for own in traces if len(traces) > 1 else ():
                new = _names(self._run(after, own)) - _names(self._run(before, own))
                for other in (trace for trace in traces if trace is not own and new):
                    if not self._can_have(new, doubled, after, other):
                        name = program_name(other, before)
                        return f"{name} builds the same model, and would lack `{min(new)}`"
        return None

    def _can_have(
        self, new: frozenset[str], doubled: set[str], workspace: Workspace, like: Trace
    ) -> bool:
        """As it stands, or by a repair of its own. With no repair it is still reported."""
        trace, results = self._run(workspace, like), []
        for fault in diagnose(trace, workspace):
            if doubled.intersection(map(readable, fault.violation.names)):
                for fix in self._fixes(workspace, fault.told(Intent.SEPARATE, ""), []):
                    with suppress(UnreadableError):
                        results.append(new <= _names(self._run(workspace.edited(fix.edits), like)))
                return any(results) or not results
        return new <= _names(trace)

    def _run(self, workspace: Workspace, like: Trace) -> Trace:
        interpreter = self._project.rerun(workspace, like)
        return trace_of(interpreter) if interpreter else like


def _names(trace: Trace) -> frozenset[str]:
    return frozenset(readable(access.name) for access in trace.accesses if access.is_parameter)
