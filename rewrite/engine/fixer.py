"""The loop that repairs a project in memory, until nothing more can be done."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Hashable
from dataclasses import dataclass, replace
from itertools import pairwise, takewhile
from typing import NamedTuple

from rewrite.engine import candidates, cases, planning
from rewrite.engine.attempts import Attempts, Result, can_be_batched
from rewrite.engine.builds import Builds
from rewrite.engine.cases import Case
from rewrite.engine.diagnose import Diagnostic
from rewrite.engine.ladder import Ladder, Unconfined
from rewrite.engine.outcomes import Transition
from rewrite.engine.project import Project
from rewrite.model.errors import ReusefixError
from rewrite.model.fault import Intent, Weight
from rewrite.model.finding import Finding, Status, Verdict
from rewrite.model.location import cited
from rewrite.model.trace import REFUSED, Outcome
from rewrite.runner.build import Build
from rewrite.runner.command import Command
from rewrite.source.relocation import as_read
from rewrite.source.workspace import Workspace
from rewrite.verify.verifier import stands_alone, stopped, stops_as_before

_MOST_REPAIRS = 500
_LAST_PREVIEWS = 5
_WAS_SHARED = "these weights were shared, by the reuse that has just been confined"


@dataclass(frozen=True)
class Done:
    """A repair, and the state of the source that its finding speaks of."""

    key: Hashable
    finding: Finding
    workspace: Workspace
    command: Command | None
    transitions: list[Transition]


class Sound(NamedTuple):
    """The last state in which every repaired program built with no help, and its cases."""

    workspace: Workspace
    repairs: int
    cases: list[Case]


class Fixer:
    def __init__(self, project: Project, builds: Builds) -> None:
        self.project, self.builds, self.options = project, builds, project.options
        self.workspace = project.workspace
        self.done: list[Done] = []
        self.failed: dict[Hashable, Finding] = {}
        self.failed_early: dict[Hashable, int] = {}  # how many repairs had been made by then
        self.answers: dict[Hashable, Intent | None] = {}
        self.runs = builds.named(project.runs) if self.options.verify else []
        self.ladder = Ladder(builds, self.runs)
        self.asked: set[Hashable] | None = None  # the findings that `at` names
        self.derived: list[Command] = []  # the project's own scripts that we chose to build
        self.sound = Sound(self.workspace, 0, [])
        self._finished: set[Command] = set()  # not built again, unless a repair edits their code
        self._dismissed: set[Hashable] = set()  # findings of the analysis that a build refuted
        self._unreached: set[Hashable] = set()  # findings that no build has shown
        self._has_confined = False  # some reuse, on which code that no build ran may have relied
        self._is_main_due = self.options.verify and not (
            self.runs or self.options.at or self.options.buffers
        )

    def run(self) -> list[Finding]:
        """Returns the findings that remain. If it raises, `give_up` tells what is known."""
        self.sound = Sound(
            self.workspace,
            0,
            cases.cases(self.builds, self.workspace, [], self.project.analysed(self.workspace)),
        )
        self.runs[:] = self.builds.with_children(self.workspace, self.runs)
        if self.options.at:
            self.asked = {self._key(case) for case in self._cases() if self._is_asked_about(case)}
        while True:
            found = self._cases()
            blocked = self._blocked()
            if not blocked:
                self.sound = Sound(self.workspace, len(self.done), found)
            self._forget_outdated_failures(found)
            pending = [
                c for c in found if c.diagnostic.decision.intent and self._key(c) not in self.failed
            ]
            if pending and len(self.done) < _MOST_REPAIRS:
                pending.sort(key=_urgency)
                if self.options.verify:
                    self._advance(pending)
                else:
                    self._advance_unbuilt(pending)
            elif blocked:
                if not self._reconsider():
                    self._withdraw(blocked)
            elif self._is_main_due and not self.derived:
                self._build_main()
            else:
                untried = [case.diagnostic for case in found if self._key(case) not in self.failed]
                planned = planning.planned(self.project, self.workspace, untried)
                return [planned.get(case.diagnostic) or self._as_it_stands(case) for case in found]

    def give_up(self, reason: str) -> list[Finding]:
        """Goes back to the last state that builds with no help. Returns the findings in it.

        It is time to stop, so only the first few are given a repair to look at.
        """
        self.workspace, self.done = self.sound.workspace, self.done[: self.sound.repairs]
        found = [c for c in self.sound.cases if not self.options.at or self._is_asked_about(c)]
        return [
            self._remaining(case, reason)
            if number < _LAST_PREVIEWS or self._key(case) in self.failed
            else replace(case.diagnostic.finding(self.workspace), declined=reason)
            for number, case in enumerate(found)
        ]

    def _forget_outdated_failures(self, found: list[Case]) -> None:
        """Once a model is built in a graph of its own, its line may still double a name."""
        for case in found:
            failed = self.failed.get(key := self._key(case))
            is_stale = self.failed_early.get(key, _MOST_REPAIRS) < len(self.done)
            if failed and is_stale and failed.intent is Intent.REBUILD:
                if case.diagnostic.decision.intent is not Intent.REBUILD:
                    del self.failed[key], self.failed_early[key]

    def _build_main(self) -> None:
        """Some faults show only in a build."""
        self._is_main_due = False
        try:
            if main := self.ladder.main(self.workspace):
                self._add_derived([main])
                self._try_again_with(main)
        except (ReusefixError, Unconfined) as obstacle:
            self.builds.notes[f"the project's main script was not built: {obstacle}"] = None

    def _try_again_with(self, main: Command) -> None:
        """It may reach what nothing led to, as a model that is taken from a registry."""
        shown = (case.analysed for case in self._cases() if case.command and case.analysed)
        for key in self._unreached & {self._key(Case(analysed)) for analysed in shown}:
            self.failed.pop(key, None)
            self._finished.discard(main)

    def _add_derived(self, commands: list[Command]) -> None:
        found = self.builds.with_children(self.workspace, commands)
        self.derived += [other for other in found if other not in self.derived]

    def _cases(self) -> list[Case]:
        analysed = self.project.analysed(self.workspace)
        active = [command for command in self.derived if command not in self._finished]
        found = cases.cases(self.builds, self.workspace, self.runs + active, analysed)
        wanted = {self._key(Case(d)) for d in analysed if self.project.wants(d, self.workspace)}
        self._dismissed |= wanted - {
            self._key(Case(case.analysed)) for case in found if case.analysed
        }
        self._finished |= {command for command in active if self._is_finished(command, found)}
        found = [case for case in found if case.command or self._key(case) not in self._dismissed]
        return [
            self._answered(c) for c in found if self.asked is None or self._key(c) in self.asked
        ]

    def _is_finished(self, command: Command, found: list[Case]) -> bool:
        """Whether the analysis alone can go on reporting what the script's build shows."""
        own = (case for case in found if case.command == command)
        is_sound = not self._blocked()
        return is_sound and all(
            c.analysed and self._key(Case(c.analysed)) in self.failed for c in own
        )

    def _is_asked_about(self, case: Case) -> bool:
        twins = filter(None, (case.diagnostic, case.analysed))
        return self.project.is_asked_about(
            *(self.workspace.location(d.violation.site) for d in twins)
        )

    def _key(self, case: Case) -> Hashable:
        """Names a finding in a way that edits elsewhere do not change."""
        site, family = case.diagnostic.place
        file = self.workspace.file(site.file)
        text = file.lines[site.line - 1].strip()
        repeats = file.repeats[site.line - 1]
        origins = tuple(access.origin for access in case.diagnostic.violation.accesses[:1])
        return site.file, text, repeats, family, origins, case.diagnostic.violation.in_loop

    def _answered(self, case: Case) -> Case:
        diagnostic, told = case.diagnostic, self.options.intent
        if self._has_confined and self._was_shared(case):
            return replace(case, diagnostic=diagnostic.told(Intent.SHARE, _WAS_SHARED))
        if diagnostic.decision.intent or not diagnostic.decision.options:
            return case
        if told:
            return replace(
                case, diagnostic=diagnostic.told(told, f"you said so, with --intent {told}")
            )
        key = self._key(case)
        if key not in self.answers and self.options.choose:
            with self.builds.budget.paused():
                self.answers[key] = self.options.choose(self._remaining(case))
        answer = self.answers.get(key)
        return replace(case, diagnostic=diagnostic.told(answer, "you chose so")) if answer else case

    def _was_shared(self, case: Case) -> bool:
        """Whether it relied on a leak that has been removed since."""
        decision = case.diagnostic.decision
        is_told = any(piece.weight is Weight.DECISIVE for piece in decision.evidence)
        if not case.analysed or is_told or Intent.SHARE not in decision.options:
            return False
        violation = case.analysed.violation
        if not any(access.outcome is Outcome.COLLIDED for access in violation.accesses):
            return False
        before = self.project.retraced(self.project.workspace, violation.trace)
        accesses, names = before.accesses if before else (), set(violation.names)
        seen = {access.outcome for access in accesses if access.name in names}
        return seen == {Outcome.CREATED, Outcome.REUSED}

    def _advance_unbuilt(self, pending: list[Case]) -> None:
        """Each script has its turn, unless an earlier one has edited its code."""
        by_script, start = defaultdict(list), self.workspace
        for case in pending:
            by_script[case.diagnostic.violation.trace.entry].append(case)
        if len(by_script) > 1:
            kind = planning.kind_of(pending[0].diagnostic)
            leading = (_next_due(own, start) for own in by_script.values())
            due = [fault for own in leading for fault in own if planning.kind_of(fault) == kind]
            if batch := next(planning.in_batches(self.project, start, due, {}), None):
                self._record(pending, _applied(*batch))
        for script, group in by_script.items():
            read = self.project.read_for(start, script)
            is_current = self.workspace is start or (
                read and not self.workspace.differs_in(start, read)
            )
            if is_current and len(self.done) < _MOST_REPAIRS:
                self._record(group, self._unbuilt(group))

    def _advance(self, pending: list[Case]) -> None:
        first = pending[0]
        reached = first if first.command else self._reach(first)
        if isinstance(reached, Case):
            attempts = Attempts(self.builds, self.workspace, self.runs + self.derived)
            self._record(pending, attempts.make(pending if first.command else [reached]), reached)
        else:
            self._unreached.update([self._key(first)] if reached else ())
            self._record(pending, Result(failed=reached))

    def _record(self, pending: list[Case], result: Result, built: Case | None = None) -> None:
        first, key = built or pending[0], self._key(pending[0])
        if result.failed:
            self.failed[key] = result.failed
            self.failed_early.setdefault(key, len(self.done))
        self._has_confined |= bool(
            result.done and first.diagnostic.expectation(self.workspace).create
        )
        rivals = pending if result.done[1:] else ()
        placed = {case.diagnostic.finding(self.workspace).location: case for case in rivals}
        for finding in result.done:
            case = placed.get(finding.location, pending[0])
            self.done.append(
                Done(
                    self._key(case),
                    finding,
                    self.workspace,
                    first.command,
                    result.transitions,
                )
            )
        self.workspace = result.repaired or self.workspace

    def _reach(self, case: Case) -> Case | Finding | None:
        """The case in a driver's build, or the finding with why none shows it.

        None if scripts have been added, whose cases are yet to be found.
        """
        assert case.analysed
        wanted = replace(case.analysed, decision=case.diagnostic.decision)
        # In a script, a build may tell more of a fault that stops it.
        is_settled = wanted.violation.trace.function or wanted.violation.cells
        if is_settled and not any(candidates.candidates(self.project, self.workspace, wanted, [])):
            return self._remaining(case)  # there is nothing to verify
        if scripts := self.ladder.scripts(self.workspace, wanted, self.runs + self.derived):
            self._add_derived(scripts)
            return None
        reached = self.ladder.alone(self.workspace, wanted)
        return reached if isinstance(reached, Case) else self._remaining(case, reached)

    def _unbuilt(self, pending: list[Case]) -> Result:
        first, workspace = pending[0].diagnostic, self.workspace
        group = _next_due(pending, workspace)
        if batch := next(planning.in_batches(self.project, workspace, group, {}), None):
            return _applied(*batch)
        finding, edited = planning.alone(self.project, workspace, first)
        return _applied({first: finding}, edited) if edited else Result(failed=finding)

    def _blocked(self) -> dict[Command, str]:
        """Why the recent repairs do not yet give programs that build with no help from us."""
        reasons = {}
        recent = self.done[self.sound.repairs :]
        for command, last in {done.command: done for done in recent if done.command}.items():
            _, build, _, found, _ = self.builds.baseline(self.workspace, command)
            if stands_alone(build) or stops_as_before(
                command, last.transitions[0].before.build, build
            ):
                continue
            if command.is_named or not _awaits_answers(build, found):
                findings = (diagnostic.finding(self.workspace) for diagnostic in found[:3])
                places = (as_read(finding, self.workspace).location for finding in findings)
                lines = ", ".join(cited(place.path, place.cell, place.line) for place in places)
                waiting = f"`{command}` cannot build until the finding at {lines} is settled too"
                reasons[command] = (
                    waiting
                    if found
                    else stopped(command, build) or f"`{command}` does not build unaided"
                )
        return reasons

    def _reconsider(self) -> bool:
        """Give one more try to each repair that a fault, mended since, may have spoilt."""
        stale = [key for key, count in self.failed_early.items() if count < len(self.done)]
        for key in stale:
            self.failed.pop(key, None)
            self.failed_early[key] = _MOST_REPAIRS
        return bool(stale)

    def _withdraw(self, reasons: dict[Command, str]) -> None:
        """The repairs of other programs go too, and are made again."""
        for done in self.done[self.sound.repairs :]:
            if done.command and done.command in reasons:
                verdict = Verdict(Status.UNVERIFIED, reasons[done.command])
                repair = replace(done.finding.repairs[0], verdict=verdict, applied=False)
                self.failed[done.key] = replace(done.finding, repairs=(repair,))
        self.workspace, self.done = self.sound.workspace, self.done[: self.sound.repairs]

    def _as_it_stands(self, case: Case) -> Finding:
        """Repairs since it was declined may have moved the lines that the reason cites."""
        finding = self._remaining(case)
        is_stale = self.failed_early.get(self._key(case)) != len(self.done)
        if finding.declined and is_stale and self.workspace.will_be_written:
            again = planning.alone(self.project, self.workspace, case.diagnostic)[0]
            return replace(finding, declined=again.declined or finding.declined)
        return finding

    def _remaining(self, case: Case, reason: str = planning.NOT_BUILT) -> Finding:
        if failed := self.failed.get(self._key(case)):
            current = case.diagnostic.finding(self.workspace)
            return replace(failed, location=current.location, related=current.related)
        return planning.alone(self.project, self.workspace, case.diagnostic, reason)[0]


def _next_due(pending: list[Case], workspace: Workspace) -> list[Diagnostic]:
    """The first faults of a script, which can be repaired in any order."""
    faults = [case.diagnostic for case in pending]
    if local := list(takewhile(lambda fault: can_be_batched(fault, faults[0], workspace), faults)):
        return local
    return [faults[0], *(later for _, later in takewhile(_are_in_turn, pairwise(faults)))]


def _are_in_turn(pair: tuple[Diagnostic, Diagnostic]) -> bool:
    """A fresh graph, or the end of a reuse, is nothing to a fault that only begins after it."""
    earlier, later = ([access.time for access in fault.violation.accesses] for fault in pair)
    is_alike = planning.kind_of(pair[0]) == planning.kind_of(pair[1])
    return is_alike and bool(earlier and later) and max(earlier) < min(later)


def _applied(findings: dict[Diagnostic, Finding], repaired: Workspace) -> Result:
    done = [replace(f, repairs=(replace(f.repairs[0], applied=True),)) for f in findings.values()]
    return Result(repaired, done)


def _awaits_answers(build: Build, found: list[Diagnostic]) -> bool:
    """Whether it got to its end, and needed help only with findings that need a choice."""
    refused = {access.time for access in build.trace.accesses if access.outcome in REFUSED}
    undecided = {a.time for d in found if not d.decision.intent for a in d.violation.accesses}
    return not build.failure and bool(refused) and refused <= undecided


def _urgency(case: Case) -> tuple[int, ...]:
    """Mend what is inside a copy before the copy itself, and untie before sharing."""
    diagnostic: Diagnostic = case.diagnostic
    violation = diagnostic.violation
    is_rebuild = diagnostic.decision.intent is Intent.REBUILD
    is_silent = not any(access.outcome in REFUSED for access in violation.accesses)
    return (
        case.command is None,
        bool(violation.trace.function),
        bool(violation.trace.function) and is_silent,
        violation.precedence,
        not is_rebuild,
        -violation.depth,
        violation.time,
    )
