"""Merges what the analysis and the builds found."""

from __future__ import annotations

import os
from dataclasses import dataclass

from rewrite.engine.builds import Builds
from rewrite.engine.diagnose import Diagnostic, distinct
from rewrite.runner.command import Command
from rewrite.source.workspace import Workspace


@dataclass(frozen=True, eq=False)
class Case:
    """A diagnostic, the command whose build shows it, and what the analysis said of it."""

    diagnostic: Diagnostic
    command: Command | None = None
    analysed: Diagnostic | None = None


def counterpart(wanted: Diagnostic, among: list[Diagnostic]) -> Diagnostic | None:
    alike = [diagnostic for diagnostic in among if diagnostic.place == wanted.place]
    # A loop may double a name among its passes, and with the loop before it.
    alike = [d for d in alike if d.violation.in_loop == wanted.violation.in_loop] or alike
    named = [d for d in alike if set(d.violation.names) & set(wanted.violation.names)]
    return next(iter(named or alike), None)


def cases(
    builds: Builds, workspace: Workspace, runs: list[Command], analysed: list[Diagnostic]
) -> list[Case]:
    project = builds.project
    baselines = {command: builds.baseline(workspace, command) for command in runs}
    # What only made-up values bring about is no finding.
    recorded = {
        d: command
        for command, baseline in baselines.items()
        for d in baseline.diagnostics
        if d in baseline.confirmed or counterpart(d, analysed)
    }
    merged = []
    for diagnostic in distinct([*recorded, *analysed]):
        if diagnostic in recorded:
            twin = counterpart(diagnostic, analysed)
            merged.append(
                Case(
                    diagnostic.reconciled(twin) if twin else diagnostic, recorded[diagnostic], twin
                )
            )
        elif not (sound := [c for c in runs if _refutes(c, builds, workspace, diagnostic)]):
            merged.append(Case(diagnostic, None, diagnostic))
        elif project.wants(diagnostic, workspace):
            file = os.path.relpath(diagnostic.violation.site.file, workspace.root)
            note = f"`{sound[0]}` runs that code without the fault, in this interpreter"
            builds.notes[f"{diagnostic.rule.code} in {file} is dropped: {note}"] = None
    return [case for case in merged if project.wants(case.diagnostic, workspace)]


def _refutes(
    command: Command, builds: Builds, workspace: Workspace, diagnostic: Diagnostic
) -> bool:
    """The real framework went through the very same calls, and had no objection."""
    build = builds.baseline(workspace, command).build
    return (
        diagnostic.violation.is_retraced_by(build.trace)
        and not diagnostic.violation.trace.assumption
        and not (build.needed_help or build.failure or build.made_up.shapes_model)
    )
