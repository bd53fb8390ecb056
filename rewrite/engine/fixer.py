"""The loop that repairs a project in memory, until nothing more can be done."""

from __future__ import annotations

import os
from collections.abc import Hashable
from dataclasses import dataclass, replace

from rewrite.engine import candidates, cases
from rewrite.engine.attempts import Attempts, Result
from rewrite.engine.builds import Builds
from rewrite.engine.cases import Case
from rewrite.engine.diagnose import Diagnostic, family
from rewrite.engine.outcomes import Transition
from rewrite.engine.project import Project
from rewrite.model.fault import Intent
from rewrite.model.finding import Finding, Status, Verdict
from rewrite.runner import command as commands
from rewrite.runner.command import Command
from rewrite.source.workspace import Workspace
from rewrite.verify.verifier import stands_alone, stopped

_MOST_REPAIRS = 500


@dataclass(frozen=True)
class Done:
    """A repair, and the state of the source that its finding speaks of."""

    key: Hashable
    finding: Finding
    workspace: Workspace
    command: Command | None
    transitions: list[Transition]


class Fixer:
    def __init__(self, project: Project, builds: Builds) -> None:
        self.project, self.builds, self.options = project, builds, project.options
        self.workspace = project.workspace
        self.done: list[Done] = []
        self.failed: dict[Hashable, Finding] = {}
        self.failed_early: dict[Hashable, int] = {}  # how many repairs had been made by then
        self.answers: dict[Hashable, Intent | None] = {}
        named = [(text, os.path.realpath(os.getcwd())) for text in self.options.run]
        named = named or [(text, project.settings.root) for text in project.settings.run]
        self.runs = [commands.parse(*run) for run in named] if self.options.verify else []
        self.asked: set[Hashable] | None = None  # the findings that `at` names
        self.derived: list[Command] = []  # scripts that the analysis led us to

    def run(self) -> list[Finding]:
        """Returns the findings that remain."""
        sound = (self.workspace, 0)
        if self.options.at:
            self.asked = {self._key(case) for case in self._cases() if self._is_asked_about(case)}
        while True:
            cases = self._cases()
            pending = [
                c for c in cases if c.diagnostic.decision.intent and self._key(c) not in self.failed
            ]
            if pending and len(self.done) < _MOST_REPAIRS:
                self._advance(sorted(pending, key=_urgency))
            elif blocked := self._blocked(sound[1]):
                if self._reconsider():
                    continue
                self._withdraw(*sound, blocked)
            else:
                return [self._remaining(case) for case in cases]
            if not self._blocked(sound[1]):
                sound = (self.workspace, len(self.done))

    def _cases(self) -> list[Case]:
        found = cases.cases(self.builds, self.workspace, self.runs + self.derived)
        return [
            self._answered(c) for c in found if self.asked is None or self._key(c) in self.asked
        ]

    def _is_asked_about(self, case: Case) -> bool:
        twins = filter(None, (case.diagnostic, case.analysed))
        return self.project.is_asked_about(
            *(self.workspace.location(d.violation.site) for d in twins)
        )

    def _key(self, case: Case) -> Hashable:
        """Names a finding in a way that edits elsewhere do not change."""
        site = case.diagnostic.place
        lines = self.workspace.file(site.file).lines
        text = lines[site.line - 1].strip()
        repeats = sum(line.strip() == text for line in lines[: site.line - 1])
        origins = tuple(access.origin for access in case.diagnostic.violation.accesses[:1])
        return (
            site.file,
            text,
            repeats,
            family(case.diagnostic),
            origins,
            case.diagnostic.violation.in_loop,
        )

    def _answered(self, case: Case) -> Case:
        diagnostic, told = case.diagnostic, self.options.intent
        if diagnostic.decision.intent:
            return case
        if told:
            return replace(
                case, diagnostic=diagnostic.told(told, f"you said so, with --intent {told}")
            )
        key = self._key(case)
        if key not in self.answers and self.options.choose:
            self.answers[key] = self.options.choose(self._remaining(case))
        answer = self.answers.get(key)
        return replace(case, diagnostic=diagnostic.told(answer, "you chose so")) if answer else case

    def _advance(self, pending: list[Case]) -> None:
        first = pending[0]
        key = self._key(first)
        if not self.options.verify:
            result = self._unbuilt(first)
        elif first.command:
            result = Attempts(self.builds, self.workspace, self.runs + self.derived).make(pending)
        else:
            reached = cases.reach(self.builds, self.workspace, first, self.runs, self.derived)
            if isinstance(reached, str):
                self.failed[key] = candidates.with_candidates(
                    self.project, self.workspace, first.diagnostic, reached
                )
                return
            assert reached.command
            if not reached.command.made_up and reached.command not in self.derived:
                self.derived.append(reached.command)
                return
            first = reached
            result = Attempts(self.builds, self.workspace, self.runs + self.derived).make([first])
        if result.failed:
            self.failed[key] = result.failed
            self.failed_early.setdefault(key, len(self.done))
        keys = {
            case.diagnostic.finding(self.workspace).location: self._key(case) for case in pending
        }
        self.done += [
            Done(keys.get(f.location, key), f, self.workspace, first.command, result.transitions)
            for f in result.done
        ]
        self.workspace = result.repaired or self.workspace

    def _unbuilt(self, case: Case) -> Result:
        finding = candidates.with_candidates(self.project, self.workspace, case.diagnostic)
        found = candidates.statically_checked(self.project, self.workspace, case.diagnostic, [])
        if not found:
            return Result(failed=finding)
        return Result(
            found[1], [replace(finding, repairs=(replace(finding.repairs[0], applied=True),))]
        )

    def _blocked(self, since: int) -> str:
        """Why the recent repairs do not yet give a program that builds with no help from us."""
        for command in dict.fromkeys(done.command for done in self.done[since:]):
            if command:
                build, found = self.builds.baseline(self.workspace, command)
                if not stands_alone(build):
                    lines = ", ".join(
                        f"{os.path.basename(d.violation.site.file)}:{d.violation.site.line}"
                        for d in found[:3]
                    )
                    waiting = (
                        f"`{command}` cannot build until the finding at {lines} is settled too"
                    )
                    return waiting if found else stopped(command, build)
        return ""

    def _reconsider(self) -> bool:
        """Give one more try to each repair that a fault, mended since, may have spoilt."""
        stale = [key for key, count in self.failed_early.items() if count < len(self.done)]
        for key in stale:
            self.failed.pop(key, None)
            self.failed_early[key] = _MOST_REPAIRS
        return bool(stale)

    def _withdraw(self, workspace: Workspace, count: int, reason: str) -> None:
        for done in self.done[count:]:
            repair = replace(
                done.finding.repairs[0], verdict=Verdict(Status.UNVERIFIED, reason), applied=False
            )
            self.failed[done.key] = replace(done.finding, repairs=(repair,))
        self.workspace, self.done = workspace, self.done[:count]

    def _remaining(self, case: Case) -> Finding:
        if failed := self.failed.get(self._key(case)):
            current = case.diagnostic.finding(self.workspace)
            return replace(failed, location=current.location, related=current.related)
        return candidates.with_candidates(self.project, self.workspace, case.diagnostic)


def _urgency(case: Case) -> tuple[bool, bool, bool, bool, int, int]:
    """Mend what is inside a copy before the copy itself, and untie before sharing."""
    diagnostic: Diagnostic = case.diagnostic
    violation = diagnostic.violation
    depth = len(violation.divergences[0][0].prefix) if violation.divergences else 0
    is_rebuild = diagnostic.decision.intent is Intent.REBUILD
    return (
        case.command is None,
        not violation.uses,
        not is_rebuild,
        bool(violation.refused),
        -depth,
        violation.time,
    )
