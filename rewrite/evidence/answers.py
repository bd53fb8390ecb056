"""What the user's `# reusefix: ...` comments settle."""

from __future__ import annotations

from collections.abc import Iterable, Iterator
from dataclasses import replace
from itertools import takewhile

from rewrite.model import pairing
from rewrite.model.duplicate import Duplicate
from rewrite.model.fault import Decision, Evidence, Intent, Weight
from rewrite.model.kinds import StepKind
from rewrite.model.trace import Site
from rewrite.source import comments
from rewrite.source.workspace import Workspace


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


def for_copies(
    violation: Duplicate, decision: Decision, workspace: Workspace, is_shared: bool = False
) -> Decision | None:
    """A helper's line serves many faults, so only a comment at the divergence answers for one."""
    uses = [copy.step.site for copy in violation.divergences[0][1:]]
    in_loop = [*(site for site, _ in violation.related), *_calls_of_a_pass(violation)]
    said = said_at([violation.site, *uses, *(in_loop if violation.in_loop else ())], workspace)
    if not said:
        return _unless_contradicted(violation, decision, workspace)
    intents = set(said.values())
    is_for_all = len(intents) == 1 and violation.site in said
    is_by_use = len(set(uses)) > 1 and said.keys() <= set(uses) and Intent.REBUILD not in intents
    if is_by_use and not is_for_all:
        return _for_each_use(violation, decision, said)
    return None if is_shared and intents == {Intent.SHARE} else settled_by(said, decision)


def _calls_of_a_pass(violation: Duplicate) -> Iterator[Site]:
    """The first, if all the variables come from it."""
    paths = (access.path[violation.depth :] for access in violation.divergences[0][0].accesses)
    firsts = {next((s for s in path if s.kind != StepKind.WITH), None) for path in paths}
    yield from (s.site for s in firsts if len(firsts) == 1 and s and s.kind == StepKind.CALL)


def _unless_contradicted(
    violation: Duplicate, decision: Decision, workspace: Workspace
) -> Decision:
    """A comment on the first use or in the helper settles nothing, but no repair goes against it.

    One on a line that repeats an earlier one, or in a loop, may be the answer to another finding.
    """
    first, depth = violation.pair[0], violation.depth
    steps = takewhile(lambda step: step.kind != StepKind.LOOP, first.path[depth - 1 :])
    for number, site in enumerate(step.site for step in steps):
        around = comments.around(workspace, site) if number else ()
        for found in (*comments.at(workspace, site), *around):
            is_contrary = found.word in decision.options and found.word != decision.intent
            if is_contrary and (number or not _repeats_an_earlier_use(violation)):
                own = workspace.place(violation.site, violation.site)
                comment = comments.cited(workspace, found, site, violation.site)
                sentence = f"{comment} would settle this if it stood at {own}"
                piece = Evidence(Intent(found.word), Weight.DECISIVE, sentence)
                return replace(decision, intent=None, evidence=(piece, *decision.evidence))
    return decision


def _repeats_an_earlier_use(violation: Duplicate) -> bool:
    first = violation.pair[0]
    earlier = takewhile(lambda access: access is not first, violation.trace.accesses)
    return any(access.path[-1].site == first.path[-1].site for access in earlier)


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
