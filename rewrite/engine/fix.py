"""One run of `fix`: within its budget, and with a report even if it is cut short."""

from __future__ import annotations

from contextlib import closing
from dataclasses import replace

from rewrite.engine.builds import Builds
from rewrite.engine.fixer import Fixer
from rewrite.engine.outcomes import has_real_names, name_maps
from rewrite.engine.project import Project
from rewrite.model.errors import Interrupted
from rewrite.model.finding import Finding, Report
from rewrite.runner.budget import Budget, OutOfBudget
from rewrite.source.relocation import as_read

_LEAST_BUDGET = 300


def repaired(project: Project, as_written: bool) -> Report:
    """With `as_written`, the findings that remain are placed in the repaired files."""
    options = project.options
    project.workspace.will_be_written = as_written
    budget = Budget(options.budget or max(_LEAST_BUDGET, 2.5 * options.timeout))
    with closing(Builds(project, budget)) as builds:
        fixer = Fixer(project, builds)
        try:
            remaining = fixer.run()
            report = builds.report(
                fixer.workspace, fixer.runs + fixer.derived, {done.command for done in fixer.done}
            )
        except OutOfBudget as reason:
            remaining = fixer.give_up(str(reason))
            report = Report(notes=tuple(builds.notes), errors=(str(reason),))
        except KeyboardInterrupt:
            builds.close()
            raise Interrupted(_so_far(fixer)) from None
    transitions = list(dict.fromkeys(t for done in fixer.done for t in done.transitions))
    unmapped = (t.command for t in transitions if not has_real_names(t.command, transitions))
    notes = dict.fromkeys(
        f"`{command}` gives no name map: its variables may not be those of a real run"
        for command in unmapped
        if not command.made_up
    )
    return replace(
        report,
        findings=_findings(fixer, remaining, as_written),
        notes=(*report.notes, *notes),
        changes=fixer.workspace.changes(),
        name_maps=name_maps(transitions),
    )


def _findings(fixer: Fixer, remaining: list[Finding], as_written: bool) -> tuple[Finding, ...]:
    done = (as_read(done.finding, done.workspace) for done in fixer.done)
    return (*done, *(f if as_written else as_read(f, fixer.workspace) for f in remaining))


def _so_far(fixer: Fixer) -> Report:
    """Nothing is written, so not even a verified repair counts as applied."""
    findings = (
        replace(
            finding, repairs=tuple(replace(repair, applied=False) for repair in finding.repairs)
        )
        for finding in _findings(fixer, fixer.give_up("the run was interrupted"), False)
    )
    return Report(tuple(findings), notes=tuple(fixer.builds.notes))
