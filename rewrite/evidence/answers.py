"""What the user's `# reusefix: ...` comments settle."""

from __future__ import annotations

from dataclasses import replace

from rewrite.evidence import expectation
from rewrite.model.fault import (
    HIDDEN_COLLISION,
    SHARED_FOLD_LAYER,
    TIED_CELL,
    Decision,
    Evidence,
    Intent,
    Violation,
    Weight,
)
from rewrite.model.trace import Outcome, Site
from rewrite.source import comments
from rewrite.source.workspace import Workspace


def overruled(decision: Decision, intent: Intent, source: str) -> Decision:
    evidence = (Evidence(intent, Weight.DECISIVE, source), *decision.evidence)
    groups = decision.groups if intent is Intent.SEPARATE else ()
    return Decision(intent, evidence, groups, decision.options)


def with_comments(
    violation: Violation, decision: Decision, workspace: Workspace
) -> Decision | None:
    """None means that the program does what the comment asks for."""
    # A helper's line serves many faults, so only a comment at the divergence can answer for one.
    uses = [copy.step.site for divergence in violation.divergences[:1] for copy in divergence[1:]]
    related = [
        site for site, _ in violation.related if violation.in_loop or violation.rule is TIED_CELL
    ]
    said = {
        site: Intent(word)
        for site in (violation.site, *uses, *related)
        for word in comments.directives(workspace, [site])
        if word in tuple(Intent)
    }
    intents = list(dict.fromkeys(said.values()))
    if not intents:
        return decision
    is_for_all = len(intents) == 1 and violation.site in said
    is_by_use = len(set(uses)) > 1 and said.keys() <= set(uses) and Intent.REBUILD not in intents
    if is_by_use and not is_for_all:
        return _for_each_use(violation, decision, said)
    if len(intents) > 1:
        conflict = (Evidence(intent, Weight.DECISIVE, _source(intent)) for intent in intents)
        return replace(decision, intent=None, evidence=(*conflict, *decision.evidence))
    if intents[0] is Intent.SHARE and _shares_already(violation):
        return None
    return overruled(decision, intents[0], _source(intents[0]))


def _for_each_use(violation: Violation, decision: Decision, said: dict[Site, Intent]) -> Decision:
    """Uses marked `separate` are set apart first. The others still collide, and are judged next."""
    groups = expectation.groups(violation, decision)
    apart = [site for site, intent in said.items() if intent is Intent.SEPARATE]
    if apart:
        followers = {group[0]: group[1:] for group in groups}
        own = [(s, *(other for other in followers.get(s, ()) if other not in apart)) for s in apart]
        moved = {site for group in own for site in group}
        rest = tuple(site for group in groups for site in group if site not in moved)
        split = replace(decision, groups=(rest, *own))
        lines = ", ".join(str(site.line) for site in apart)
        return overruled(split, Intent.SEPARATE, f"{_source(Intent.SEPARATE)} for line {lines}")
    if decision.intent is Intent.SHARE:
        return decision
    joining = [group for group in groups[1:] if group[0] in said]
    others = [group for group in groups[1:] if group not in joining]
    if not others:
        return overruled(decision, Intent.SHARE, _source(Intent.SHARE))
    return replace(decision, groups=(sum(joining, groups[0]), *others))


def _shares_already(violation: Violation) -> bool:
    is_silent = violation.rule in (TIED_CELL, HIDDEN_COLLISION, SHARED_FOLD_LAYER)
    return is_silent and all(r.outcome is not Outcome.MISMATCHED for r in violation.accesses)


def _source(intent: Intent) -> str:
    return f"the comment `# reusefix: {intent}` says so"
