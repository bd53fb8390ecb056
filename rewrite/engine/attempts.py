"""Tries the repairs of some cases against real builds: together first, then apart."""

from __future__ import annotations

import ast
import re
from collections.abc import Sequence
from concurrent.futures import Future
from dataclasses import dataclass, field, replace
from functools import partial

from codemods.core.code import NewNames
from codemods.core.editor import Edit
from rewrite.engine import candidates
from rewrite.engine.builds import Baseline, Builds
from rewrite.engine.cases import Case, counterpart
from rewrite.engine.diagnose import Diagnostic, has_a_fault, is_mended
from rewrite.engine.outcomes import Transition, described
from rewrite.model.build import Choices, FailureKind
from rewrite.model.finding import Finding, Status, Verdict
from rewrite.repairs.context import Fix
from rewrite.runner.build import Build
from rewrite.runner.builder import Builder
from rewrite.runner.command import Command
from rewrite.runner.stand_ins import revised
from rewrite.source.workspace import Workspace
from rewrite.verify.verifier import Judgement, Obstacle, Verification, stopped, verify

_IMPORT = re.compile(r"import \w+\n")
Choice = tuple[Case, Fix]


@dataclass
class Result:
    """Either `repaired` is the workspace with `done` applied, or `failed` says why not.

    With neither, other stand-ins have been chosen, and the cases are to be found anew.
    """

    repaired: Workspace | None = None
    done: list[Finding] = field(default_factory=list)
    failed: Finding | None = None
    transitions: list[Transition] = field(default_factory=list)
    obstacle: Obstacle | None = None


class Attempts:
    def __init__(self, builds: Builds, workspace: Workspace, runs: list[Command]) -> None:
        self.builds, self.workspace, self.runs = builds, workspace, runs
        self.project = builds.project

    def make(self, cases: list[Case]) -> Result:
        """The first case, and with it as many independent ones as verify in the same builds."""
        choices = self._independent(cases)
        while len(choices) > 1:
            result, verdict = self._try(choices)
            if result.repaired or not verdict:
                return result
            choices = choices[: len(choices) // 2]
        return self._alone(cases[0])

    def _independent(self, cases: list[Case]) -> list[Choice]:
        choices: list[Choice] = []
        names: set[str] = set()
        reserved: NewNames = {}
        first = cases[0].diagnostic
        for case in cases if len(cases) > 1 else ():
            violation = case.diagnostic.violation
            fits = (
                case.command == cases[0].command
                and can_be_batched(case.diagnostic, first, self.workspace)
                and names.isdisjoint(violation.names)
            )
            found = (
                next(
                    candidates.candidates(
                        self.project, self.workspace, case.diagnostic, [], reserved
                    ),
                    None,
                )
                if fits
                else None
            )
            if found and self._apply([*choices, (case, found[0])]):
                choices.append((case, found[0]))
            elif not choices:
                break
            names |= set(violation.names)
        return choices

    def _apply(self, choices: list[Choice]) -> Workspace | None:
        return candidates.joined(self.workspace, [fix for _, fix in choices])

    def _alone(self, case: Case) -> Result:
        reasons: list[str] = []
        first: Finding | None = None
        for fix, edited in candidates.candidates(
            self.project, self.workspace, case.diagnostic, reasons
        ):
            if case.command and case.command.made_up and not self._suits_its_callers(case, edited):
                reasons.append(f"“{fix.title}” would not give the program the intended variables")
                continue
            result, verdict = self._try([(case, fix)])
            if result.repaired or not verdict:
                return result
            repair = candidates.repair_of(self.workspace, case.diagnostic, fix, verdict)
            first = first or replace(case.diagnostic.finding(self.workspace), repairs=(repair,))
            if result.obstacle not in (None, Obstacle.NO_REFERENCE):
                break
        declined = replace(
            case.diagnostic.finding(self.workspace), declined=candidates.why_not(reasons)
        )
        return Result(failed=first or declined)

    def _suits_its_callers(self, case: Case, edited: Workspace) -> bool:
        """The analysis has to answer for what a build leaves out."""
        if not case.analysed:
            return False
        analysed = replace(case.analysed, decision=case.diagnostic.decision)
        return candidates.passes_static_check(self.project, self.workspace, [analysed], edited)

    def _try(self, choices: list[Choice]) -> tuple[Result, Verdict | None]:
        """Every command has to agree: one that does not meet the fault must build as before."""
        repaired, own = self._apply(choices), choices[0][0].command
        assert repaired and own
        titles = choices[0][1].title if len(choices) == 1 else f"{len(choices)} repairs"
        judged: list[tuple[Command, Baseline, Judgement, Future[Build] | None]] = []
        for command in dict.fromkeys([own, *self.runs]):
            if command != own and not self._runs_any(
                command, [e for _, fix in choices for e in fix.edits]
            ):
                continue
            baseline = self.builds.baseline(self.workspace, command)
            if command != own and not baseline.build.graphs:
                failure, imported = (
                    baseline.build.failure,
                    self.project.imported_by(command.file or ""),
                )
                is_asked_for = command.is_named and not own.made_up
                if is_asked_for and failure and repaired.differs_in(self.workspace, imported):
                    for _, _, earlier, _ in judged:
                        earlier.after.close()
                    return Result(obstacle=Obstacle.STOPPED), Verdict(
                        Status.UNVERIFIED, stopped(command, baseline.build)
                    )
                continue
            other = self.builds.begin_other(repaired, command, baseline.build)
            self.builds.say(f"Verifying with {command}: {titles}")
            judgement = self._judge(choices, command, baseline, repaired)
            judged.append((command, baseline, judgement, other))
            is_retuned = self.builds.retune(command, _better_choices(baseline, judgement))
            if is_retuned or judgement.verdict.status is not Status.VERIFIED:
                for _, _, earlier, _ in judged:
                    earlier.after.close()
                return Result(
                    obstacle=judgement.obstacle
                ), None if is_retuned else judgement.verdict
        transitions = [
            Transition(
                command, baseline, self.builds.adopt(repaired, command, j.after, other), j.mapping
            )
            for command, baseline, j, other in judged
        ]
        verdict, diagnostics = judged[0][2].verdict, [case.diagnostic for case, _ in choices]
        done = []
        for diagnostic, (_, fix) in zip(diagnostics, choices, strict=True):
            repair = candidates.repair_of(self.workspace, diagnostic, fix, verdict)
            repair = described(repair, diagnostic, diagnostics, transitions[0])
            done.append(
                replace(
                    diagnostic.finding(self.workspace), repairs=(replace(repair, applied=True),)
                )
            )
        return Result(repaired, done, None, transitions), verdict

    def _runs_any(self, command: Command, edits: list[Edit]) -> bool:
        """Whether a script that nobody named ran code that is edited. One that was named may."""
        latest = self.builds.latest(command)
        if command.is_named or not latest:
            return True
        for edit in (
            e for e in edits if e.path in latest.build.files and not _IMPORT.fullmatch(e.text)
        ):
            functions = self.workspace.syntax(edit.path).functions_at(edit.start)
            around = [f for f in functions if isinstance(f, ast.FunctionDef)]
            if all((edit.path, function.name) in latest.build.entered for function in around):
                return True
        return False

    def _judge(
        self, choices: list[Choice], command: Command, baseline: Baseline, repaired: Workspace
    ) -> Judgement:
        met = [
            (d, fix.renames_first)
            for case, fix in choices
            if (d := self._as_met(case, command, baseline.diagnostics))
        ]
        builder = self.builds.builder(command)
        judgement = verify(
            verification(builder, command, self.workspace, baseline.build, met), repaired
        )
        failure = judgement.after.failure
        is_partial = failure and failure.kind is FailureKind.MADE_UP
        if is_partial and judgement.verdict.status is Status.VERIFIED:
            if not all(self._suits_its_callers(case, repaired) for case, _ in choices):
                verdict = Verdict(Status.UNVERIFIED, stopped(command, judgement.after))
                return judgement._replace(verdict=verdict, obstacle=Obstacle.NO_REFERENCE)
        return judgement

    def _as_met(self, case: Case, command: Command, found: list[Diagnostic]) -> Diagnostic | None:
        if command == case.command:
            return case.diagnostic
        twin = counterpart(case.diagnostic, found)
        return replace(twin, decision=case.diagnostic.decision) if twin else None


def can_be_batched(fault: Diagnostic, first: Diagnostic, workspace: Workspace) -> bool:
    """Confining reuse, or a fresh graph, changes what the other faults are."""
    expected = fault.expectation(workspace)
    is_local = not (expected.create or expected.restructured or fault.decision.intent == "rebuild")
    return is_local and fault.violation.precedence == first.violation.precedence


def verification(
    builder: Builder,
    command: Command,
    before: Workspace,
    baseline: Build,
    met: Sequence[tuple[Diagnostic, bool]],
) -> Verification:
    """`met` has each fault, and whether its repair renames the first copy too."""
    return Verification(
        builder,
        command,
        before,
        baseline,
        [diagnostic.expectation(before, renames_first) for diagnostic, renames_first in met],
        partial(is_mended, [diagnostic for diagnostic, _ in met], before),
        has_a_fault,
    )


def _better_choices(baseline: Baseline, judgement: Judgement) -> Choices | None:
    """The repaired program may get further than the original, or share what made-up sizes part."""
    before, after = baseline.build, judgement.after
    is_new = after.failure and after.failure != before.failure
    may_be_ours = before.failure or (after.failure and after.failure.kind is FailureKind.MADE_UP)
    if is_new and may_be_ours and (revision := revised(after)):
        return revision
    has_sizes = before.made_up.shapes_model and before.made_up.sizes and not before.choices.uniform
    is_turned_down = judgement.verdict.status is not Status.VERIFIED and after.needed_help
    return replace(before.choices, uniform=True) if has_sizes and is_turned_down else None
