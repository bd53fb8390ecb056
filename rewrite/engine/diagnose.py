"""From a trace to diagnosed faults: rules, then intent, then the user's own answers."""

from __future__ import annotations

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, field, replace
from functools import lru_cache

from rewrite.engine.contrary import comment_against
from rewrite.evidence import answers
from rewrite.model.expectation import Expectation
from rewrite.model.fault import Decision, Intent, Part, Rule, Violation
from rewrite.model.finding import Finding
from rewrite.model.flow import Flow
from rewrite.model.trace import REFUSED, Site, Trace, readable
from rewrite.rules import CHECKERS
from rewrite.rules.core.checker import AnyChecker
from rewrite.source import comments
from rewrite.source.workspace import Workspace

DRIVER_STEM = "reusefix_driver_"  # of a script of ours, which the user cannot open


@dataclass(frozen=True, eq=False)
class Diagnostic:
    finder: AnyChecker
    violation: Violation
    decision: Decision
    _expected: dict[Workspace, Expectation] = field(default_factory=dict, init=False, repr=False)

    @property
    def checker(self) -> AnyChecker:
        return next((c for c in CHECKERS if c.adopts(self.violation, self.decision)), self.finder)

    @property
    def rule(self) -> Rule:
        return self.checker.rule

    @property
    def family(self) -> str:
        return _family(self.finder)

    @property
    def place(self) -> tuple[Site, str]:
        """What a static and a recorded trace agree on."""
        return self.violation.place, self.family

    @property
    def sites(self) -> list[Site]:
        return [self.violation.site, *(site for site, _ in self.violation.related)]

    @property
    def is_silent(self) -> bool:
        """Whether the framework is seen to have no objection."""
        violation = self.violation
        is_refused = any(a.outcome in REFUSED or a.is_traced for a in violation.accesses)
        has_stopped = violation.trace.recorded and not violation.trace.complete
        return self.finder.may_be_silent and not (is_refused or has_stopped)

    def told(self, intent: Intent, source: str) -> Diagnostic:
        """The user's answer overrules the evidence."""
        return replace(self, decision=answers.overruled(self.decision, intent, source))

    def reconciled(self, analysed: Diagnostic) -> Diagnostic:
        decision = self.finder.reconciled(self.violation, self.decision, analysed.decision)
        return replace(self, decision=decision)

    def expectation(self, workspace: Workspace, renames_first: bool = False) -> Expectation:
        """Each check of a repair asks, so the latest is kept."""
        if workspace not in self._expected:
            self._expected.clear()
            self._expected[workspace] = self.checker.expect(
                self.violation, self.decision, workspace
            )
        expected = self._expected[workspace]
        if not renames_first:
            return expected
        return replace(expected, may_rename=expected.may_rename | expected.may_rename_first)

    def finding(self, workspace: Workspace) -> Finding:
        violation = self.violation
        places = [(violation.site, ""), *violation.related]
        (site, _), *related = [p for p in places if DRIVER_STEM not in p[0].file] or places
        return Finding(
            self.rule,
            self.checker.message(violation),
            workspace.location(site),
            tuple(workspace.location(*place) for place in related),
            tuple(map(readable, violation.names)),
            self.decision.intent,
            self.decision.evidence,
            assumption=str(assumed) if (assumed := violation.trace.assumption) else None,
            declined=comment_against(self, workspace)
            if self.decision.options
            else "reusefix has no repair for this",
            parts=self._parts(),
            is_silent=self.is_silent,
        )

    def _parts(self) -> tuple[Part, ...]:
        decision, names = self.decision, self.violation.names
        if not decision.is_mixed or not decision.apart:
            return ()
        apart, reasons = decision.apart
        return tuple(
            Part(
                tuple(readable(n) for n in names if (n in apart) is is_apart),
                own.intent,
                own.evidence,
            )
            for is_apart, own in ((False, decision), (True, reasons))
        )


def _family(checker: AnyChecker) -> str:
    return checker.family or checker.rule.code


def _decided(
    trace: Trace, workspace: Workspace, checkers: Iterable[AnyChecker]
) -> Iterator[Diagnostic]:
    flow = Flow(trace)
    for checker in checkers if trace.accesses or trace.uses or trace.error else ():
        for violation in checker.detect(flow):
            if decision := checker.decide(violation, workspace):
                yield Diagnostic(checker, violation, decision)


def diagnose(trace: Trace, workspace: Workspace) -> list[Diagnostic]:
    found: dict[tuple[Rule, object], Diagnostic] = {}
    for first in sorted(_decided(trace, workspace, CHECKERS), key=lambda d: d.violation.time):
        if decision := first.finder.answered(first.violation, first.decision, workspace):
            answered = replace(first, decision=decision)
            found.setdefault((answered.rule, answered.checker.cause(first.violation)), answered)
    explained = [d for d in found.values() if not d.finder.is_last_resort]
    return explained or list(found.values())


def has_a_fault(trace: Trace, workspace: Workspace) -> bool:
    found = _decided(trace, workspace, CHECKERS)
    return any(d.finder.answered(d.violation, d.decision, workspace) for d in found)


def is_silenced(diagnostic: Diagnostic, workspace: Workspace) -> bool:
    return comments.is_silenced(workspace, diagnostic.sites, diagnostic.rule)


def is_mended(
    diagnostics: Sequence[Diagnostic], before: Workspace, after: Trace, repaired: Workspace
) -> bool:
    """Whether each family of faults has shrunk by all that the repairs should take off it."""
    for family in {diagnostic.family for diagnostic in diagnostics}:
        own = [diagnostic for diagnostic in diagnostics if diagnostic.family == family]
        due = sum(max(d.violation.size - d.expectation(before).left_over, 1) for d in own)
        if _size(after, repaired, family) > _size(own[0].violation.trace, before, family) - due:
            return False
    return True


@lru_cache(maxsize=4)  # each repair that is tried asks about the same trace from before
def _size(trace: Trace, workspace: Workspace, family: str) -> int:
    checkers = (checker for checker in CHECKERS if _family(checker) == family)
    return sum(d.violation.size for d in _decided(trace, workspace, checkers))


def by_trace(diagnostics: Iterable[Diagnostic]) -> dict[Trace, list[Diagnostic]]:
    groups: dict[Trace, list[Diagnostic]] = {}
    for diagnostic in diagnostics:
        groups.setdefault(diagnostic.violation.trace, []).append(diagnostic)
    return groups


def distinct(diagnostics: Iterable[Diagnostic]) -> list[Diagnostic]:
    """One for each place. A recorded one is preferred, then one from a script as it stands."""

    def doubt(diagnostic: Diagnostic) -> tuple[bool, bool, bool, bool]:
        trace, is_open = diagnostic.violation.trace, diagnostic.decision.intent is None
        return not trace.recorded, trace.function is not None, bool(trace.assumption), is_open

    chosen: dict[tuple[Site, str], list[Diagnostic]] = {}
    for diagnostic in sorted(diagnostics, key=doubt):
        rivals = chosen.setdefault(diagnostic.place, [])
        if not rivals or rivals[0].violation.trace is diagnostic.violation.trace:
            rivals.append(diagnostic)
    return sorted((d for rivals in chosen.values() for d in rivals), key=lambda d: d.violation.site)
