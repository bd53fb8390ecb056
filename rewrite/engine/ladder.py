"""Looks for a build that reaches a finding: the project's scripts, then its function alone."""

from __future__ import annotations

import os
from collections.abc import Iterable, Iterator
from contextlib import suppress
from dataclasses import replace

from rewrite.engine import drivers
from rewrite.engine.builds import Baseline, Builds
from rewrite.engine.cases import Case, counterpart
from rewrite.engine.diagnose import Diagnostic
from rewrite.engine.entries import Entries
from rewrite.model.build import FailureKind
from rewrite.model.trace import Site
from rewrite.runner.command import Command
from rewrite.runner.stand_ins import progress
from rewrite.source.workspace import Workspace
from rewrite.verify.verifier import stopped

_MOST_VARIANTS = 3
_RUNG_SECONDS = 30  # after which no further command is begun for one finding
_UNCONFINED = "this system cannot confine a build, so name the program to build with --run"


class Unconfined(Exception):
    """The user would not have a script run that nobody named."""


class Ladder:
    def __init__(self, builds: Builds, runs: list[Command]) -> None:
        self.builds, self.runs = builds, runs
        self.entries = Entries(builds.project)
        self._ends: list[tuple[Command, Baseline]] = []  # of the builds for the latest finding
        self._consents: dict[Command, bool] = {}

    def scripts(
        self, workspace: Workspace, wanted: Diagnostic, tried: list[Command]
    ) -> list[Command]:
        """Builds scripts until one shows the finding. Returns those that show it, or any other."""
        trace, found = wanted.violation.trace, []
        option = None if trace.function else trace.assumption  # a function's is for its driver
        named = [run.assuming(option) for run in self.runs if run.file == trace.entry]
        self._ends = [(run, self.builds.baseline(workspace, run)) for run in self.runs]
        commands = named[:1] if self.runs else self.entries.toward(workspace, wanted)
        with suppress(Unconfined):
            for command, baseline in self._built(workspace, commands, wanted):
                self._ends.append((command, baseline))
                if command in tried or workspace.differs_in(
                    baseline.workspace, baseline.build.files
                ):
                    continue
                is_reached = _shows(baseline, wanted)
                found += [command] if is_reached or baseline.confirmed else []
                if is_reached:
                    break
        return found

    def alone(self, workspace: Workspace, wanted: Diagnostic) -> Case | str:
        """The finding as a build of its function shows it, or why no build has."""
        if namesake := self._loaded_instead(wanted):
            return namesake
        builds, written = self.builds, drivers.written(self.builds.project, workspace, wanted)
        commands = (drivers.command(driver, workspace) for driver in written)
        try:
            for command, baseline in self._built(workspace, commands, wanted):
                if twin := _shows(baseline, wanted):
                    # A driver leaves out how the results are used, which is most of the evidence.
                    return Case(replace(twin, decision=wanted.decision), command, wanted)
                self._ends.append((command, baseline))
                builds.drop(command)
        except Unconfined as refusal:
            return str(refusal)
        whole = [(c, end) for c, end in self._ends if not (end.build.failure or c.made_up)]
        for command, end in whole:
            if wanted.violation.is_retraced_by(end.build.trace):
                return f"`{command}` runs this code without the fault, in this interpreter"
        for command, end in whole:  # where the framework has no objection, no cell is recorded
            if wanted.violation.cells and _has_run(end, workspace, wanted):
                return f"`{command}` runs to its end without the fault, in this interpreter"
        return _why_not(self._ends, drivers.save(written[0]) if written else None)

    def _loaded_instead(self, wanted: Diagnostic) -> str | None:
        """The analysis may have taken the wrong one of two modules of one name."""
        file = wanted.violation.site.file
        for command, (_, build, *_) in self._ends:
            is_meant = command.file == wanted.violation.trace.entry and file not in build.files
            for other in build.files if is_meant else ():
                if os.path.basename(other) == os.path.basename(file) != "__init__.py":
                    return f"`{command}` imports {os.path.relpath(other)}, and not this file"
        return None

    def main(self, workspace: Workspace) -> Command | None:
        """The best way found to build the project's main script."""
        ends: list[tuple[tuple[int, ...], int, Command]] = []
        untried = [command for command in self.entries.main() if not self.builds.latest(command)]
        for command, baseline in self._built(workspace, untried, None):
            ends.append((progress(baseline.build), -len(ends), command))
            if baseline.build.trace.accesses or baseline.build.children:
                break
        return max(ends)[2] if ends else None

    def _built(
        self, workspace: Workspace, commands: Iterable[Command], hint: Diagnostic | None
    ) -> Iterator[tuple[Command, Baseline]]:
        """Each command, and again for as long as it had to guess an option or a setting."""
        deadline = self.builds.budget.spent + _RUNG_SECONDS
        for first in commands:
            for command in (replace(first, variant=n) for n in range(_MOST_VARIANTS)):
                if self.builds.budget.spent > deadline:
                    return
                baseline = self.builds.latest(command)
                if not baseline or not hint or _may_now_reach(baseline, workspace, hint):
                    self._ask_if_unconfined(first, hint)
                    baseline = self.builds.baseline(workspace, command, hint)
                yield command, baseline
                if baseline.build.made_up.alternatives <= command.variant + 1:
                    break

    def _ask_if_unconfined(self, command: Command, hint: Diagnostic | None) -> None:
        builds = self.builds
        if self.runs or builds.builder(command, hint).hello["confinement"] != "guards":
            return
        if command not in self._consents:
            question = f"This system cannot keep a build from changing your files. Run `{command}`?"
            with builds.budget.paused():
                self._consents[command] = builds.project.options.consent(question)
        if not self._consents[command]:
            raise Unconfined(_UNCONFINED)


def _shows(baseline: Baseline, wanted: Diagnostic) -> Diagnostic | None:
    """The analysis and a build may blame different calls for one refusal."""
    kin = (d for d in baseline.diagnostics if d.family == wanted.family)
    alike = (d for d in kin if wanted.violation.site in _places(d, baseline))
    return counterpart(wanted, baseline.diagnostics) or next(alike, None)


def _places(found: Diagnostic, baseline: Baseline) -> list[Site]:
    """Where a driver makes the second call itself, the analysis blames the variable's line."""
    site, accesses = found.violation.site, found.violation.accesses
    is_ours = site.file == baseline.build.trace.entry and site.file in baseline.workspace.buffers
    return [access.path[-1].site for access in accesses] if is_ours and accesses else [site]


def _may_now_reach(earlier: Baseline, workspace: Workspace, wanted: Diagnostic) -> bool:
    """Whether to build again: it ran the finding's function, or had a fault that may be mended."""
    is_mendable = bool(earlier.build.failure and earlier.diagnostics)
    return is_mendable or _has_run(earlier, workspace, wanted)


def _has_run(baseline: Baseline, workspace: Workspace, wanted: Diagnostic) -> bool:
    site = wanted.violation.site
    node = workspace.node(site)
    function = workspace.syntax(site.file).function(node) if node else None
    name = getattr(function, "name", "<lambda>")
    return not function or (site.file, name) in baseline.build.entered


def _why_not(ends: list[tuple[Command, Baseline]], driver: str | None) -> str:
    """What stopped the build that got furthest, and one next step."""
    failed = [(command, baseline.build) for command, baseline in ends if baseline.build.failure]
    step = driver and f"Complete {driver} and pass it to --run"
    if not failed:
        return f"no build reached this code. {step or 'Pass a program that does to --run'}"
    command, build = max(failed, key=lambda end: (len(end[1].trace.accesses), not end[0].made_up))
    assert build.failure
    is_mendable = build.failure.kind in (FailureKind.LIMIT, FailureKind.IMPORT, FailureKind.DENIED)
    return (
        f"`{command}` stopped: {build.failure}. {step}"
        if step and not is_mendable
        else stopped(command, build)
    )
