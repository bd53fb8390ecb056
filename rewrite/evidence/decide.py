"""Gathers the evidence on a fault, in the way that its rule calls for."""

from __future__ import annotations

import ast
from itertools import combinations, pairwise

from rewrite.evidence import (
    auto_reuse,
    comment_hints,
    devices,
    fold,
    neighbours,
    rebuilding,
    recreation,
    separation,
    sharing,
    stepping,
)
from rewrite.evidence.loops import DEPTH_WORDS
from rewrite.evidence.pair import Loop, Pair, loop_words, words_in
from rewrite.evidence.resolve import Verdicts, conclude, distinct, weigh
from rewrite.model.fault import (
    DUPLICATE_LAYER_NAME,
    HIDDEN_COLLISION,
    IGNORED_REUSE,
    NOTHING_TO_REUSE,
    RAW_CELL,
    SHARED_FOLD_LAYER,
    Decision,
    Evidence,
    Intent,
    Violation,
    Weight,
)
from rewrite.model.flow import Flow
from rewrite.model.kinds import StepKind
from rewrite.model.trace import Origin, Reuse, common_prefix
from rewrite.source.syntax import argument_of
from rewrite.source.workspace import Workspace

_HEURISTICS = [
    heuristic
    for module in (sharing, devices, stepping, separation, neighbours, rebuilding, comment_hints)
    for heuristic in module.HEURISTICS
]
_CONTAINERS = ("keras.Layer", "keras.Model", "keras.Sequential")
_MAX_SITES, _MAX_PASSES, _MAX_DIVERGENCES = 10, 4, 3


def decide(violation: Violation, flow: Flow, workspace: Workspace) -> Decision | None:
    """None means that the suspect is no fault after all."""
    if violation.recreation:
        return recreation.decide(
            violation, flow, workspace, lambda inner: _weighed(inner, flow, workspace)
        )
    if violation.rule is SHARED_FOLD_LAYER:
        return fold.decide(violation, workspace)
    if violation.rule is RAW_CELL:
        return _settled(Intent.SHARE, "one cell is one set of weights")
    if violation.uses:
        return _tied_cell(violation, workspace)
    if violation.refused:
        sentence = "reuse is asked for; only where it applies is wrong"
        return _settled(Intent.SHARE, sentence)
    pairs = _pairs(violation, flow, workspace)
    if violation.rule is HIDDEN_COLLISION:
        return auto_reuse.decide(pairs)
    verdicts = _verdicts(pairs)
    if violation.rule in (IGNORED_REUSE, NOTHING_TO_REUSE):
        evidence = distinct(e for found in verdicts.values() for e in found)
        return _under_reuse(violation, pairs, evidence)
    if violation.rule is DUPLICATE_LAYER_NAME and not _has_weights(violation, flow):
        return _settled(Intent.SEPARATE, "the layers have no weights, so only the names matter")
    return conclude(violation, verdicts)


def _verdicts(pairs: list[Pair]) -> Verdicts:
    verdicts: Verdicts = {}
    for pair in pairs:
        found = (piece for heuristic in _HEURISTICS if (piece := heuristic(pair)))
        verdicts.setdefault((pair.a.step.site, pair.b.step.site), []).extend(found)
    return verdicts


def _weighed(violation: Violation, flow: Flow, workspace: Workspace) -> Decision:
    return conclude(violation, _verdicts(_pairs(violation, flow, workspace)))


def _has_weights(violation: Violation, flow: Flow) -> bool:
    """In any copy, named or not. The analysis cannot tell for the user's own layers."""
    under = (r for copy in violation.divergences[0] for r in flow.accesses_under(copy))
    return any(r.shape is not None or r.api in _CONTAINERS for r in (*violation.accesses, *under))


def _pairs(violation: Violation, flow: Flow, workspace: Workspace) -> list[Pair]:
    found = []
    for divergence in violation.divergences[:_MAX_DIVERGENCES]:
        if violation.in_loop:
            copies = pairwise(divergence[:_MAX_PASSES])
            found += [Pair(violation, flow, workspace, a, b) for a, b in copies]
        else:
            found += [
                Pair(violation, flow, workspace, *two)
                for two in combinations(divergence[:_MAX_SITES], 2)
            ]
    named = [p for p in found if {r.name for r in p.a.accesses} & {r.name for r in p.b.accesses}]
    return named or found


def _settled(intent: Intent, sentence: str, *more: Evidence) -> Decision:
    return Decision(intent, (Evidence(intent, Weight.STATED, sentence), *more), options=(intent,))


def _tied_cell(violation: Violation, workspace: Workspace) -> Decision | None:
    first, second = violation.uses[0][:2]
    if first.role == "rnn":
        divergence = second.path[common_prefix(first.path, second.path) :][:1]
        loops = [node for step in divergence if isinstance(node := workspace.node(step.site), Loop)]
        call = workspace.node(second.path[-1].site)
        carries_state = isinstance(call, ast.Call) and argument_of(call, "initial_state", 3)
        over_layers = any(loop_words(loop) & DEPTH_WORDS for loop in loops)
        if not over_layers and (first.scope == second.scope or carries_state):
            return None
    if first.role == "item" and comment_hints.say_it_is_shared(workspace, second.path[-1].site):
        return None
    if any(
        comment_hints.statement_speaks_of_tying(workspace, u.path[-1].site) for u in (first, second)
    ):
        return None
    if first.role == "item" and not _lists_layers(workspace.node(second.path[-1].site)):
        return Decision(None, options=(Intent.SEPARATE,))
    sentence = {
        "scoped": "each ScopedLayer has a scope for weights of its own",
        "item": "a list of layers is there to give each place its own weights",
        "layer": "the layers of a stack each have their own weights",
        "direction": "the two directions of an RNN each have their own weights",
        "rnn": "each use has a scope or a layer of its own, which a cell that is built ignores",
    }[first.role]
    return _settled(Intent.SEPARATE, sentence)


def _lists_layers(product: ast.AST | None) -> bool:
    """A layer that is kept under a name may be repeated on purpose, as a solver's step is."""
    if not isinstance(product, ast.BinOp):
        return False
    listed, count = product.left, product.right
    listed, count = (listed, count) if isinstance(listed, ast.List) else (count, listed)
    is_in_place = isinstance(listed, ast.List) and isinstance(listed.elts[0], ast.Call)
    return is_in_place or bool(words_in(ast.unparse(count)) & DEPTH_WORDS)


def _under_reuse(
    violation: Violation, pairs: list[Pair], evidence: tuple[Evidence, ...]
) -> Decision | None:
    against = weigh(evidence) is Intent.SEPARATE and evidence[0].weight >= Weight.FIRM
    if violation.rule is IGNORED_REUSE and violation.accesses[0].origin is Origin.STORE:
        # Counting on is how unnamed layers stack, so only firm evidence makes it a fault.
        firm = (
            sharing.results_are_compared,
            sharing.copy_is_never_trained,
            devices.loop_over_devices,
        )
        if not all(
            any(heuristic(pair) for heuristic in firm) and not pair.chained for pair in pairs
        ):
            return None
    elif violation.rule is IGNORED_REUSE:
        automatic = any(access.reuse is Reuse.AUTO for access in violation.accesses)
        if automatic and (against or not all(map(_opens_the_scope_itself, pairs))):
            return None
        if evidence and evidence[0].weight is Weight.DECISIVE:
            return None
    elif evidence and evidence[0].weight is Weight.DECISIVE:
        return Decision(None, evidence, options=(Intent.SHARE,))
    agreeing = (piece for piece in evidence if piece.intent is Intent.SHARE)
    return _settled(Intent.SHARE, "the same code runs again with reuse on", *agreeing)


def _opens_the_scope_itself(pair: Pair) -> bool:
    """Under one AUTO_REUSE block, a helper that is called twice makes two layers."""
    steps = (pair.b.step, *pair.route(pair.b.accesses[0]))
    return any(step.kind == StepKind.WITH for step in steps) and not pair.chained
