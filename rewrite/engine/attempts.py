"""Tries the repairs of some cases against real builds: together first, then apart."""

from __future__ import annotations

from dataclasses import dataclass, field, replace

from rewrite.engine import candidates
from rewrite.engine.builds import Builds
from rewrite.engine.cases import Case, counterpart
from rewrite.engine.diagnose import Diagnostic
from rewrite.engine.outcomes import Transition, described
from rewrite.model.finding import Finding, Status, Verdict
from rewrite.repairs.context import Fix
from rewrite.runner.command import Command
from rewrite.source.file import UnreadableError
from rewrite.source.workspace import Workspace
from rewrite.verify.verifier import Obstacle, Verification, verify

Choice = tuple[Case, Fix]


@dataclass
class Result:
    """Either `repaired` is the workspace with `done` applied, or `failed` says why not."""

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
            if (result := self._try(choices)[0]).repaired:
                return result
            choices = choices[: len(choices) // 2]
        return self._alone(cases[0])

    def _independent(self, cases: list[Case]) -> list[Choice]:
        choices: list[Choice] = []
        names: set[str] = set()
        first = cases[0].diagnostic
        for case in cases if len(cases) > 1 else ():
            violation, intent = case.diagnostic.violation, case.diagnostic.decision.intent
            alike = case.command == cases[0].command and bool(violation.uses) == bool(
                first.violation.uses
            )
            fits = (
                alike
                and not violation.refused
                and intent != "rebuild"
                and not names & set(violation.names)
            )
            found = (
                next(candidates.candidates(self.project, self.workspace, case.diagnostic, []), None)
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
        # Repairs that meet in one helper ask for the same edit of it.
        edits = list(choices[0][1].edits)
        for _, fix in choices[1:]:
            edits += [edit for edit in fix.edits if edit not in edits]
        try:
            return self.workspace.edited(edits)
        except UnreadableError:
            return None

    def _alone(self, case: Case) -> Result:
        reasons: list[str] = []
        first: Finding | None = None
        for fix, edited in candidates.candidates(
            self.project, self.workspace, case.diagnostic, reasons
        ):
            if not self._suits_its_callers(case, edited):
                reasons.append(f"“{fix.title}” would not give the program the intended variables")
                continue
            result, verdict = self._try([(case, fix)])
            if result.repaired:
                return result
            repair = candidates.repair_of(self.workspace, case.diagnostic, fix, verdict, edited)
            first = first or replace(case.diagnostic.finding(self.workspace), repairs=(repair,))
            if result.obstacle not in (None, Obstacle.NO_REFERENCE):
                break
        declined = replace(
            case.diagnostic.finding(self.workspace), declined=candidates.why_not(reasons)
        )
        return Result(failed=first or declined)

    def _suits_its_callers(self, case: Case, edited: Workspace) -> bool:
        """A driver of ours builds one function, so the analysis has to answer for the rest."""
        if not case.command or not case.command.made_up or not case.analysed:
            return True
        analysed = replace(case.analysed, decision=case.diagnostic.decision)
        return candidates.passes_static_check(self.project, self.workspace, analysed, edited)

    def _try(self, choices: list[Choice]) -> tuple[Result, Verdict]:
        """Every command has to agree: one that does not meet the fault must build as before."""
        repaired, own = self._apply(choices), choices[0][0].command
        assert repaired and own
        titles = choices[0][1].title if len(choices) == 1 else f"{len(choices)} repairs"
        self.project.options.progress(f"Verifying: {titles}")
        transitions, verdicts = list[Transition](), []
        for command in dict.fromkeys([own, *self.runs]):
            baseline, found = self.builds.baseline(self.workspace, command)
            if command != own and not baseline.graphs:
                continue
            met = [(d, fix) for case, fix in choices if (d := self._as_met(case, command, found))]
            diagnostics, renames = [d for d, _ in met], [fix.renames_first for _, fix in met]
            verification = Verification(
                self.builds.builder(command),
                command,
                self.workspace,
                baseline,
                diagnostics,
                renames,
            )
            verdict, after, mapping, obstacle = verify(verification, repaired)
            transitions.append(Transition(command, baseline, after, mapping))
            verdicts.append(verdict)
            if verdict.status is not Status.VERIFIED:
                for transition in transitions:
                    transition.after.close()
                return Result(obstacle=obstacle), verdict
        for transition in transitions:
            self.builds.adopt(repaired, transition.command, transition.after)
        done, diagnostics = [], [case.diagnostic for case, _ in choices]
        for diagnostic, (_, fix) in zip(diagnostics, choices, strict=True):
            repair = candidates.repair_of(self.workspace, diagnostic, fix, verdicts[0])
            repair = described(
                repair, diagnostic, diagnostics, transitions[0], (self.workspace, repaired)
            )
            done.append(
                replace(
                    diagnostic.finding(self.workspace), repairs=(replace(repair, applied=True),)
                )
            )
        return Result(repaired, done, None, transitions), verdicts[0]

    def _as_met(self, case: Case, command: Command, found: list[Diagnostic]) -> Diagnostic | None:
        if command == case.command:
            return case.diagnostic
        twin = counterpart(case.diagnostic, found)
        return replace(twin, decision=case.diagnostic.decision) if twin else None
