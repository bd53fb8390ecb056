"""Merges what the analysis and the builds found, and finds a way to build what no run reached."""

from __future__ import annotations

import hashlib
import itertools
import os
from dataclasses import dataclass, replace

from rewrite.analysis.driver import Driver, drivers
from rewrite.diagnosis import Diagnosis, distinct, family, reconciled
from rewrite.fixing.builds import Builds
from rewrite.model.trace import Site
from rewrite.source.workspace import Workspace
from rewrite.verify import command as commands
from rewrite.verify import environments
from rewrite.verify.command import Command
from rewrite.verify.verifier import stopped

_MOST_DRIVERS = 3


@dataclass(frozen=True, eq=False)
class Case:
    """A diagnosis, the command whose build shows it, and what the analysis said of it."""

    diagnosis: Diagnosis
    command: Command | None = None
    analysed: Diagnosis | None = None


def _place(diagnosis: Diagnosis) -> tuple[Site, str]:
    return diagnosis.place, family(diagnosis)


def counterpart(wanted: Diagnosis, among: list[Diagnosis]) -> Diagnosis | None:
    alike = [diagnosis for diagnosis in among if _place(diagnosis) == _place(wanted)]
    named = [d for d in alike if set(d.fault.names) & set(wanted.fault.names)]
    return next(iter(named or alike), None)


def cases(builds: Builds, workspace: Workspace, runs: list[Command]) -> list[Case]:
    project = builds.project
    analysed = project.analysed(workspace)
    surveys = {command: builds.survey(workspace, command) for command in runs}
    recorded = {d: command for command, (_, found) in surveys.items() for d in found}
    merged = []
    for diagnosis in distinct([*recorded, *analysed]):
        twin = counterpart(diagnosis, analysed)
        if diagnosis in recorded:
            merged.append(
                Case(reconciled(diagnosis, twin) if twin else diagnosis, recorded[diagnosis], twin)
            )
        elif not any(_refutes(c, builds, workspace, diagnosis) for c in runs):
            merged.append(Case(diagnosis, None, diagnosis))
    return [case for case in merged if project.wants(case.diagnosis, workspace)]


def _refutes(command: Command, builds: Builds, workspace: Workspace, diagnosis: Diagnosis) -> bool:
    """The real framework went through the very same calls, and had no objection."""
    build = builds.survey(workspace, command)[0]
    seen = {request.path for request in build.trace.requests}
    paths = {request.path for request in diagnosis.fault.requests}
    if diagnosis.fault.remaking:  # the two witnesses count its rounds differently
        seen, paths = ({path[-1:] for path in side} for side in (seen, paths))
    return (
        bool(paths)
        and paths <= seen
        and not diagnosis.fault.trace.assumption
        and not (build.needed_help or build.failure)
    )


def reach(
    builds: Builds, workspace: Workspace, case: Case, runs: list[Command], tried: list[Command]
) -> Case | str:
    """The case as some build shows it, or why none does."""
    wanted, project = case.diagnosis, builds.project
    trace, root = wanted.fault.trace, workspace.root
    script = commands.for_script(trace.entry, root, trace.assumption)
    named = [run for run in runs if run.target == trace.entry]
    attempts: list[tuple[Command, Driver | None]] = []
    if named and trace.assumption:
        attempts.append((replace(named[0], arguments=named[0].arguments + script.arguments), None))
    elif not runs and not trace.function:
        attempts.append((script, None))
    attempts = [attempt for attempt in attempts if attempt[0] not in tried]
    machine = project.rerun(workspace, trace)
    written = (
        list(itertools.islice(drivers(machine, wanted.fault, root), _MOST_DRIVERS))
        if machine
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
    reasons = [stopped(run, builds.survey(workspace, run)[0]) for run in runs + tried]
    for command, driver_used in attempts:
        if not _may_run(builds, command, wanted, bool(runs)):
            return "this system cannot confine a build, so name the program to build with --run"
        build, found = builds.survey(workspace, command)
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


def _may_run(builds: Builds, command: Command, hint: Diagnosis, named: bool) -> bool:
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
