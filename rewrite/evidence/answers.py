"""What the user's `# reusefix: ...` comments settle."""

from __future__ import annotations

from collections.abc import Iterable
from dataclasses import replace

from rewrite.frameworks import tensorflow
from rewrite.model import pairing
from rewrite.model.duplicate import Duplicate
from rewrite.model.fault import Decision, Evidence, Intent, Weight
from rewrite.model.kinds import StepKind
from rewrite.model.trace import Site
from rewrite.source import comments
from rewrite.source.workspace import Workspace

_OF_ONE_VARIABLE = (tensorflow.GET_VARIABLE, "Variable")


def overruled(decision: Decision, intent: Intent, source: str) -> Decision:
    evidence = (Evidence(intent, Weight.DECISIVE, source), *decision.evidence)
    groups = decision.groups if intent is Intent.SEPARATE else ()
    return replace(decision, intent=intent, evidence=evidence, groups=groups)


def said_at(sites: Iterable[Site], workspace: Workspace) -> dict[Site, Intent]:
    words = ((site, found.word) for site in sites for found in comments.at(workspace, site))
    return {site: Intent(word) for site, word in words if word in tuple(Intent)}


def settled_by(said: dict[Site, Intent], decision: Decision) -> Decision:
    intents = list(dict.fromkeys(said.values()))
    if len(intents) > 1:
        conflict = (Evidence(intent, Weight.DECISIVE, _source(intent)) for intent in intents)
        return replace(decision, intent=None, evidence=(*conflict, *decision.evidence))
    return overruled(decision, intents[0], _source(intents[0])) if intents else decision


def places(violation: Duplicate, workspace: Workspace) -> list[Site]:
    """A helper's line serves many faults, so only a comment at the divergence answers for one.

    In a loop, so does one where the variable is created, unless another layer there has none.
    """
    found = [violation.site, *_later_uses(violation)]
    if not violation.in_loop:
        return found
    made = violation.divergences[0][0].accesses
    calls = {
        next((s for s in access.path[violation.depth :] if s.kind != StepKind.WITH), None)
        for access in made
        if access.api not in _OF_ONE_VARIABLE
        or any(step.kind == StepKind.CALL for step in access.path[violation.depth : -1])
    }
    related = [site for site, _ in violation.related]
    if len(calls) < 2:
        return found + related
    creations = list(dict.fromkeys(access.path[-1].site for access in made))
    is_said_of_each = len(said_at(creations, workspace)) == len(creations)
    return found + related + creations if is_said_of_each else found


def _later_uses(violation: Duplicate) -> list[Site]:
    return [copy.step.site for copy in violation.divergences[0][1:]]


def for_copies(
    violation: Duplicate, decision: Decision, workspace: Workspace, is_shared: bool = False
) -> Decision | None:
    said, uses = said_at(places(violation, workspace), workspace), set(_later_uses(violation))
    intents = set(said.values())
    is_for_all = len(intents) == 1 and violation.site in said
    is_by_use = len(uses) > 1 and said.keys() <= uses and Intent.REBUILD not in intents
    if said and is_by_use and not is_for_all:
        return _for_each_use(violation, decision, said)
    return None if is_shared and intents == {Intent.SHARE} else settled_by(said, decision)


def _for_each_use(violation: Duplicate, decision: Decision, said: dict[Site, Intent]) -> Decision:
    """Uses marked `separate` are set apart first. The others still collide, and are judged next."""
    groups = pairing.groups(violation, decision)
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


def _source(intent: Intent) -> str:
    return f"the comment `# reusefix: {intent}` says so"
