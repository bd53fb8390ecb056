"""From a trace to diagnosed faults: rules, then intent, then the user's own answers."""

from __future__ import annotations

from collections.abc import Iterable
from dataclasses import dataclass, replace
from itertools import combinations

from rewrite.intent import answers, weighing
from rewrite.intent.decide import decide
from rewrite.model.fault import MODEL_BUILT_AGAIN, Decision, Fault, Intent, Rule
from rewrite.model.finding import Finding
from rewrite.model.flow import Flow
from rewrite.model.trace import Site, Trace, readable
from rewrite.rules import find_faults
from rewrite.source import comments
from rewrite.source.workspace import Workspace

_FAMILIES = {"RF102": "RF101", "RF105": "RF104", "RF111": "RF110"}


@dataclass(frozen=True, eq=False)
class Diagnosis:
    fault: Fault
    decision: Decision
    flow: Flow

    @property
    def rule(self) -> Rule:
        is_rebuilt = self.decision.intent is Intent.REBUILD and not self.fault.remaking
        return MODEL_BUILT_AGAIN if is_rebuilt else self.fault.rule

    @property
    def sites(self) -> list[Site]:
        return [self.fault.site, *(site for site, _ in self.fault.related)]

    @property
    def place(self) -> Site:
        """What two witnesses of one fault agree on."""
        return (
            self.fault.related[0][0]
            if self.fault.refused and self.fault.related
            else self.fault.site
        )

    @property
    def size(self) -> int:
        """What its repair should take off the fault. Copies that stay together still collide."""
        together = 0
        for parting in self.fault.partings:
            for group in self.decision.groups:
                copies = [copy for copy in parting if copy.step.site in group]
                for one, other in combinations(copies, 2):
                    together += sum(a.name == b.name for a in one.requests for b in other.requests)
        return max(self.fault.size - together, 1)

    def told(self, intent: Intent, source: str) -> Diagnosis:
        """The user's answer overrules the evidence."""
        return replace(self, decision=answers.overruled(self.decision, intent, source))

    def finding(self, workspace: Workspace) -> Finding:
        fault = self.fault
        again = ": the model is built again in the same graph" * (self.rule is MODEL_BUILT_AGAIN)
        return Finding(
            self.rule,
            fault.message + again,
            workspace.location(fault.site),
            tuple(workspace.location(site, label) for site, label in fault.related),
            tuple(map(readable, fault.names)),
            self.decision.intent,
            self.decision.evidence,
            assumption=fault.trace.assumption,
        )


def diagnose(trace: Trace, workspace: Workspace) -> list[Diagnosis]:
    if not trace.requests and not trace.uses:
        return []
    flow = Flow(trace)
    found = []
    for fault in find_faults(flow):
        decision = decide(fault, flow, workspace)
        if decision and (answered := answers.with_comments(fault, decision, workspace)):
            found.append(Diagnosis(fault, answered, flow))
    return _one_for_each_rebuild(found)


def is_silenced(diagnosis: Diagnosis, workspace: Workspace) -> bool:
    return comments.is_silenced(workspace, diagnosis.sites, diagnosis.rule.code)


def _one_for_each_rebuild(found: list[Diagnosis]) -> list[Diagnosis]:
    """Every layer of a model that is built again collides, but there is one thing to mend."""
    kept, seen = [], set()
    for diagnosis in sorted(found, key=lambda d: d.fault.time):
        if diagnosis.rule is MODEL_BUILT_AGAIN:
            earlier = sum(
                n < diagnosis.fault.time for n in diagnosis.flow.of_kind("initialize", "restore")
            )
            if earlier in seen:
                continue
            seen.add(earlier)
        kept.append(diagnosis)
    return kept


def distinct(diagnoses: Iterable[Diagnosis]) -> list[Diagnosis]:
    """One for each place. A recorded one is preferred, then one from a script as it stands."""

    def doubt(diagnosis: Diagnosis) -> tuple[bool, bool, bool, bool]:
        trace, is_open = diagnosis.fault.trace, diagnosis.decision.intent is None
        return not trace.recorded, trace.function is not None, bool(trace.assumption), is_open

    chosen: dict[tuple[Site, str], list[Diagnosis]] = {}
    for diagnosis in sorted(diagnoses, key=doubt):
        rivals = chosen.setdefault((diagnosis.place, family(diagnosis)), [])
        if not rivals or rivals[0].fault.trace is diagnosis.fault.trace:
            rivals.append(diagnosis)
    return sorted((d for rivals in chosen.values() for d in rivals), key=lambda d: d.fault.site)


def family(diagnosis: Diagnosis) -> str:
    """The witnesses may differ on whether a cell made a variable, or why a lookup failed."""
    return _FAMILIES.get(diagnosis.fault.rule.code, diagnosis.fault.rule.code)


def remaining_size(trace: Trace, workspace: Workspace, kind: str) -> int:
    """How much is wrong in one family of faults."""
    flow = Flow(trace)
    faults = (f for f in find_faults(flow) if _FAMILIES.get(f.rule.code, f.rule.code) == kind)
    return sum(fault.size for fault in faults if decide(fault, flow, workspace))


def reconciled(recorded: Diagnosis, analysed: Diagnosis) -> Diagnosis:
    """A build knows shapes, but the analysis also sees what the build did not get to run."""
    ours, theirs = recorded.decision, analysed.decision
    if recorded.fault.remaking and not ours.intent and not ours.evidence:
        return replace(recorded, decision=theirs) if recorded.fault.remaking.inner else recorded
    if ours.intent is theirs.intent or not recorded.fault.partings:
        return recorded
    evidence = weighing.distinct((*ours.evidence, *theirs.evidence))
    intent = weighing.weigh(evidence)
    sites = {copy.step.site for parting in recorded.fault.partings for copy in parting}
    fits = not theirs.groups or sites == {site for group in theirs.groups for site in group}
    agreeing = [d for d in (ours, theirs)[: 1 + fits] if d.intent is intent]
    decision = (
        replace(agreeing[0], evidence=evidence)
        if agreeing
        else Decision(None, evidence, (), ours.options)
    )
    return replace(recorded, decision=decision)
