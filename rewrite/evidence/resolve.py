"""Weighs evidence. With none, or with a conflict, the user has to choose."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Iterable
from dataclasses import replace

from rewrite.evidence import (
    comment_hints,
    declarations,
    devices,
    doubts,
    gluon,
    keeper,
    listing,
    neighbours,
    passes,
    rebuilding,
    separation,
    sharing,
    stated,
    stepping,
    syncing,
    training,
    untrained,
)
from rewrite.evidence.pair import Doubt, Pair, pairs_of
from rewrite.model.duplicate import Duplicate, roots
from rewrite.model.fault import HINT, Apart, Decision, Evidence, Intent, Weight
from rewrite.model.trace import TENSORFLOW, Origin, Site
from rewrite.source.workspace import Workspace

Verdicts = dict[tuple[Site, Site], list[Evidence]]
HEURISTICS = [
    heuristic
    for module in (
        stated,
        declarations,
        sharing,
        untrained,
        devices,
        stepping,
        training,
        separation,
        syncing,
        gluon,
        neighbours,
        listing,
        passes,
        rebuilding,
        comment_hints,
        doubts,
    )
    for heuristic in module.HEURISTICS
]


def settled(intent: Intent, sentence: str, more: Iterable[Evidence] = ()) -> Decision:
    """Where the fault allows only one intent."""
    agreeing = (piece for piece in more if piece.intent is intent)
    return Decision(intent, (Evidence(intent, Weight.STATED, sentence), *agreeing), (), (intent,))


def decided(violation: Duplicate, workspace: Workspace) -> Decision:
    """Evidence is about the variables that it names: a head's shapes say nothing of the trunk."""
    pairs = pairs_of(violation, workspace)
    whole, misfits = _weighed(violation, pairs), separation.misfits(pairs)
    if len(whole.groups) == 2 and all(map(keeper.is_the_second, pairs)):
        whole = replace(whole, groups=whole.groups[::-1])
    head, trunk = violation.only(misfits), violation.only(set(violation.names) - misfits)
    if not (head.divergences and trunk.divergences) or whole.intent is Intent.REBUILD:
        return whole
    apart, rest = (_weighed(part, pairs_of(part, workspace)) for part in (head, trunk))
    if rest.intent is Intent.SEPARATE or apart.intent is not Intent.SEPARATE:
        return whole
    return replace(rest, apart=Apart(misfits, apart))


def _weighed(violation: Duplicate, pairs: Iterable[Pair]) -> Decision:
    verdicts: Verdicts = {}
    for pair in pairs:
        verdicts.setdefault((pair.a.step.site, pair.b.step.site), []).extend(gathered([pair]))
    return conclude(violation, verdicts)


def gathered(pairs: Iterable[Pair]) -> tuple[Evidence, ...]:
    said = [piece for pair in pairs for h in HEURISTICS if (piece := h(pair))]
    found = [piece for piece in said if not isinstance(piece, Doubt)]
    top = max(found, key=lambda piece: piece.weight, default=None)
    for doubt in (piece for piece in said if isinstance(piece, Doubt)):
        if top and top.intent is not doubt.intent and top.weight <= doubt.weight:
            found.append(Evidence(doubt.intent, top.weight, doubt.sentence))
    return distinct(found)


def distinct(evidence: Iterable[Evidence]) -> tuple[Evidence, ...]:
    """The weightiest first, and each sentence once."""
    said: dict[tuple[Intent, str], Evidence] = {}
    for piece in sorted(evidence, key=lambda piece: -piece.weight):
        said.setdefault((piece.intent, piece.sentence), piece)
    return tuple(said.values())


def weigh(evidence: Iterable[Evidence]) -> Intent | None:
    pieces = list(evidence)
    top = max((piece.weight for piece in pieces), default=None)
    intents = {piece.intent for piece in pieces if piece.weight == top}
    if Intent.REBUILD in {piece.intent for piece in pieces}:
        return Intent.REBUILD  # the next attempt may well have other shapes
    if top is HINT and len(set(pieces)) == 1:
        return None
    if top is Weight.WEAK:
        intents = {piece.intent for piece in pieces}  # too little to act against the author's words
    if top is Weight.DECISIVE and any(
        piece.intent is Intent.SHARE and piece.weight >= Weight.FIRM for piece in pieces
    ):
        stated = any(p.intent is Intent.SHARE and p.weight is Weight.STATED for p in pieces)
        return None if stated else intents.pop()
    return intents.pop() if len(intents) == 1 else None


def conclude(violation: Duplicate, verdicts: Verdicts) -> Decision:
    evidence = distinct(e for found in verdicts.values() for e in found)
    intents = {sites: weigh(found) for sites, found in verdicts.items()}
    in_a_graph = (
        violation.framework == TENSORFLOW and violation.accesses[0].origin is not Origin.OBJECT
    )
    options = tuple(Intent) if in_a_graph else (Intent.SHARE, Intent.SEPARATE)
    if Intent.REBUILD in intents.values():
        reasons = tuple(piece for piece in evidence if piece.intent is Intent.REBUILD)
        return Decision(Intent.REBUILD, reasons, options=options)
    if violation.in_loop:
        return Decision(weigh(evidence), evidence, options=options)
    groups = _groups(violation, intents)
    side = {site: index for index, group in enumerate(groups) for site in group}
    apart = {
        frozenset(map(side.get, s)) for s, intent in intents.items() if intent is Intent.SEPARATE
    }
    if any(len(pair) == 1 for pair in apart):
        return Decision(None, evidence, options=options)
    if len(groups) == 1:
        return Decision(Intent.SHARE, evidence, options=options)
    crossing = {frozenset(map(side.get, s)) for s in intents if side[s[0]] != side[s[1]]}
    is_each_judged = len(frozenset().union(*apart)) == len(groups)
    intent = Intent.SEPARATE if crossing <= apart and is_each_judged else None
    return Decision(intent, evidence, groups, options)


def _groups(
    violation: Duplicate, intents: dict[tuple[Site, Site], Intent | None]
) -> tuple[tuple[Site, ...], ...]:
    sites = list(
        dict.fromkeys(copy.step.site for divergence in violation.divergences for copy in divergence)
    )
    root = roots(pair for pair, intent in intents.items() if intent is Intent.SHARE)
    groups = defaultdict(list)
    for site in sites:
        groups[root(site)].append(site)
    return tuple(map(tuple, groups.values()))
