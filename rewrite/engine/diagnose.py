"""From a trace to diagnosed faults: rules, then intent, then the user's own answers."""

from __future__ import annotations

from collections.abc import Iterable
from dataclasses import dataclass, replace
from itertools import combinations

from rewrite.evidence import answers, resolve
from rewrite.evidence.decide import decide
from rewrite.model.fault import MODEL_BUILT_AGAIN, Decision, Intent, Rule, Violation
from rewrite.model.finding import Finding
from rewrite.model.flow import Flow
from rewrite.model.kinds import NodeKind
from rewrite.model.trace import Site, Trace, readable
from rewrite.rules import find_violations
from rewrite.source import comments
from rewrite.source.workspace import Workspace

_FAMILIES = {"RF102": "RF101", "RF105": "RF104", "RF111": "RF110"}


@dataclass(frozen=True, eq=False)
class Diagnostic:
    violation: Violation
    decision: Decision
    flow: Flow

    @property
    def rule(self) -> Rule:
        is_rebuilt = self.decision.intent is Intent.REBUILD and not self.violation.recreation
        return MODEL_BUILT_AGAIN if is_rebuilt else self.violation.rule

    @property
    def sites(self) -> list[Site]:
        return [self.violation.site, *(site for site, _ in self.violation.related)]

    @property
    def place(self) -> Site:
        """What a static and a recorded trace agree on."""
        return (
            self.violation.related[0][0]
            if self.violation.refused and self.violation.related
            else self.violation.site
        )

    @property
    def size(self) -> int:
        """What its repair should take off the fault. Copies that stay together still collide."""
        together = 0
        for divergence in self.violation.divergences:
            for group in self.decision.groups:
                copies = [copy for copy in divergence if copy.step.site in group]
                for one, other in combinations(copies, 2):
                    together += sum(a.name == b.name for a in one.accesses for b in other.accesses)
        return max(self.violation.size - together, 1)

    def told(self, intent: Intent, source: str) -> Diagnostic:
        """The user's answer overrules the evidence."""
        return replace(self, decision=answers.overruled(self.decision, intent, source))

    def finding(self, workspace: Workspace) -> Finding:
        violation = self.violation
        again = ": the model is built again in the same graph" * (self.rule is MODEL_BUILT_AGAIN)
        return Finding(
            self.rule,
            violation.message + again,
            workspace.location(violation.site),
            tuple(workspace.location(site, label) for site, label in violation.related),
            tuple(map(readable, violation.names)),
            self.decision.intent,
            self.decision.evidence,
            assumption=violation.trace.assumption,
        )


def diagnose(trace: Trace, workspace: Workspace) -> list[Diagnostic]:
    if not trace.accesses and not trace.uses:
        return []
    flow = Flow(trace)
    found = []
    for violation in find_violations(flow):
        decision = decide(violation, flow, workspace)
        if decision and (answered := answers.with_comments(violation, decision, workspace)):
            found.append(Diagnostic(violation, answered, flow))
    return _one_for_each_rebuild(found)


def is_silenced(diagnostic: Diagnostic, workspace: Workspace) -> bool:
    return comments.is_silenced(workspace, diagnostic.sites, diagnostic.rule.code)


def _one_for_each_rebuild(found: list[Diagnostic]) -> list[Diagnostic]:
    """Every layer of a model that is built again collides, but there is one thing to mend."""
    kept, seen = [], set()
    for diagnostic in sorted(found, key=lambda d: d.violation.time):
        if diagnostic.rule is MODEL_BUILT_AGAIN:
            earlier = sum(
                n < diagnostic.violation.time
                for n in diagnostic.flow.of_kind(NodeKind.INITIALIZE, NodeKind.RESTORE)
            )
            if earlier in seen:
                continue
            seen.add(earlier)
        kept.append(diagnostic)
    return kept


def distinct(diagnostics: Iterable[Diagnostic]) -> list[Diagnostic]:
    """One for each place. A recorded one is preferred, then one from a script as it stands."""

    def doubt(diagnostic: Diagnostic) -> tuple[bool, bool, bool, bool]:
        trace, is_open = diagnostic.violation.trace, diagnostic.decision.intent is None
        return not trace.recorded, trace.function is not None, bool(trace.assumption), is_open

    chosen: dict[tuple[Site, str], list[Diagnostic]] = {}
    for diagnostic in sorted(diagnostics, key=doubt):
        rivals = chosen.setdefault((diagnostic.place, family(diagnostic)), [])
        if not rivals or rivals[0].violation.trace is diagnostic.violation.trace:
            rivals.append(diagnostic)
    return sorted((d for rivals in chosen.values() for d in rivals), key=lambda d: d.violation.site)


def family(diagnostic: Diagnostic) -> str:
    """Two traces may differ on whether a cell made a variable, or why a lookup failed."""
    return _FAMILIES.get(diagnostic.violation.rule.code, diagnostic.violation.rule.code)


def remaining_size(trace: Trace, workspace: Workspace, kind: str) -> int:
    """How much is wrong in one family of faults."""
    flow = Flow(trace)
    violations = (
        f for f in find_violations(flow) if _FAMILIES.get(f.rule.code, f.rule.code) == kind
    )
    return sum(violation.size for violation in violations if decide(violation, flow, workspace))


def reconciled(recorded: Diagnostic, analysed: Diagnostic) -> Diagnostic:
    """A build knows shapes, but the analysis also sees what the build did not get to run."""
    ours, theirs = recorded.decision, analysed.decision
    if recorded.violation.recreation and not ours.intent and not ours.evidence:
        return (
            replace(recorded, decision=theirs) if recorded.violation.recreation.inner else recorded
        )
    if ours.intent is theirs.intent or not recorded.violation.divergences:
        return recorded
    evidence = resolve.distinct((*ours.evidence, *theirs.evidence))
    intent = resolve.weigh(evidence)
    sites = {copy.step.site for divergence in recorded.violation.divergences for copy in divergence}
    fits = not theirs.groups or sites == {site for group in theirs.groups for site in group}
    agreeing = [d for d in (ours, theirs)[: 1 + fits] if d.intent is intent]
    decision = (
        replace(agreeing[0], evidence=evidence)
        if agreeing
        else Decision(None, evidence, (), ours.options)
    )
    return replace(recorded, decision=decision)
