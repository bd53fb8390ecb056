"""Merges what the analysis and the builds found, and finds a way to build what no run reached."""

from __future__ import annotations

import hashlib
import itertools
import os
from dataclasses import dataclass, replace

from rewrite.analysis.driver import Driver, drivers
from rewrite.engine.builds import Builds
from rewrite.engine.diagnose import Diagnostic, distinct, family, reconciled
from rewrite.model.trace import Site
from rewrite.runner import command as commands
from rewrite.runner import environments
from rewrite.runner.command import Command
from rewrite.source.workspace import Workspace
from rewrite.verify.verifier import stopped

_MOST_DRIVERS = 3


@dataclass(frozen=True, eq=False)
class Case:
    """A diagnostic, the command whose build shows it, and what the analysis said of it."""

    diagnostic: Diagnostic
    command: Command | None = None
    analysed: Diagnostic | None = None


def _place(diagnostic: Diagnostic) -> tuple[Site, str]:
    return diagnostic.place, family(diagnostic)


def counterpart(wanted: Diagnostic, among: list[Diagnostic]) -> Diagnostic | None:
    alike = [diagnostic for diagnostic in among if _place(diagnostic) == _place(wanted)]
    named = [d for d in alike if set(d.violation.names) & set(wanted.violation.names)]
    return next(iter(named or alike), None)


def cases(builds: Builds, workspace: Workspace, runs: list[Command]) -> list[Case]:
    project = builds.project
    analysed = project.analysed(workspace)
    baselines = {command: builds.baseline(workspace, command) for command in runs}
    recorded = {d: command for command, (_, found) in baselines.items() for d in found}
    merged = []
    for diagnostic in distinct([*recorded, *analysed]):
        twin = counterpart(diagnostic, analysed)
        if diagnostic in recorded:
            merged.append(
                Case(
                    reconciled(diagnostic, twin) if twin else diagnostic, recorded[diagnostic], twin
                )
            )
        elif not any(_refutes(c, builds, workspace, diagnostic) for c in runs):
            merged.append(Case(diagnostic, None, diagnostic))
    return [case for case in merged if project.wants(case.diagnostic, workspace)]


def _refutes(
    command: Command, builds: Builds, workspace: Workspace, diagnostic: Diagnostic
) -> bool:
    """The real framework went through the very same calls, and had no objection."""
    build = builds.baseline(workspace, command)[0]
    seen = {access.path for access in build.trace.accesses}
    paths = {access.path for access in diagnostic.violation.accesses}
    if diagnostic.violation.recreation:  # the two traces count its rounds differently
        seen, paths = ({path[-1:] for path in side} for side in (seen, paths))
    return (
        bool(paths)
        and paths <= seen
        and not diagnostic.violation.trace.assumption
        and not (build.needed_help or build.failure)
    )


def reach(
    builds: Builds, workspace: Workspace, case: Case, runs: list[Command], tried: list[Command]
) -> Case | str:
    """The case as some build shows it, or why none does."""
    wanted, project = case.diagnostic, builds.project
    trace, root = wanted.violation.trace, workspace.root
    script = commands.for_script(trace.entry, root, trace.assumption)
    named = [run for run in runs if run.target == trace.entry]
    attempts: list[tuple[Command, Driver | None]] = []
    if named and trace.assumption:
        attempts.append((replace(named[0], arguments=named[0].arguments + script.arguments), None))
    elif not runs and not trace.function:
        attempts.append((script, None))
    attempts = [attempt for attempt in attempts if attempt[0] not in tried]
    interpreter = project.rerun(workspace, trace)
    written = (
        list(itertools.islice(drivers(interpreter, wanted.violation, root), _MOST_DRIVERS))
        if interpreter
        else []
    )
    for driver in written:
        path = os.path.join(
            root, f"reusefix_driver_{hashlib.sha256(driver.text.encode()).hexdigest()[:8]}.py"
        )
        workspace.buffers[path] = driver.text.encode()
        guessed = f", with made-up {', '.join(driver.guesses)}" * bool(driver.guesses)
        attempts.append(
            (Command("script", path, root, made_up=f"{driver.name} on its own{guessed}"), driver)
        )
    reasons = [stopped(run, builds.baseline(workspace, run)[0]) for run in runs + tried]
    for command, driver_used in attempts:
        if not _may_run(builds, command, wanted, bool(runs)):
            return "this system cannot confine a build, so name the program to build with --run"
        build, found = builds.baseline(workspace, command)
        if twin := counterpart(wanted, found):
            if not runs and not driver_used:
                builds.notes[f"built `{command}`, from which the analysis reached a finding"] = None
            # Made-up shapes are no evidence, and a driver leaves out how the results are used.
            decided = (
                replace(twin, decision=wanted.decision) if driver_used else reconciled(twin, wanted)
            )
            return Case(decided, command, wanted)
        reasons += [stopped(command, build)] * (not driver_used)
        builds.drop(command)
    reason = next(filter(None, reasons), "no build reached this code")
    return f"{reason}. Complete {_save(written[0])} and pass it to --run" if written else reason


def _may_run(builds: Builds, command: Command, hint: Diagnostic, named: bool) -> bool:
    if builds.builder(command, hint).hello["confinement"] != "guards" or named:
        return True
    if command not in builds.consents:
        question = f"This system cannot keep a build from changing your files. Run `{command}`?"
        builds.consents[command] = builds.project.options.consent(question)
    return builds.consents[command]


def _save(driver: Driver) -> str:
    """Outside the project, and never over a driver that the user may have begun to complete."""
    digest = hashlib.sha256(driver.text.encode()).hexdigest()[:8]
    path = os.path.join(
        environments.cache(), "drivers", f"build_{driver.name.strip('_()')}_{digest}.py"
    )
    try:
        os.makedirs(os.path.dirname(path), exist_ok=True)
        with open(path, "x", encoding="utf-8") as stream:
            stream.write(driver.text)
    except FileExistsError:
        pass
    except OSError:
        return f"a script that calls {driver.name}"
    return path
