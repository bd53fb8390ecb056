"""Gathers the evidence on a fault, in the way that its rule calls for."""

from __future__ import annotations

import ast
from itertools import combinations, pairwise

from rewrite.intent import (
    devices,
    fold,
    hidden,
    neighbours,
    rebuilding,
    remaking,
    remarks,
    separation,
    sharing,
    stepping,
)
from rewrite.intent.loops import DEPTH_WORDS
from rewrite.intent.pair import Loop, Pair, loop_words, words_in
from rewrite.intent.weighing import Verdicts, conclude, distinct, weigh
from rewrite.model.fault import (
    DUPLICATE_LAYER_NAME,
    HIDDEN_COLLISION,
    IGNORED_REUSE,
    NOTHING_TO_REUSE,
    RAW_CELL,
    SHARED_FOLD_LAYER,
    Decision,
    Evidence,
    Fault,
    Intent,
    Weight,
)
from rewrite.model.flow import Flow
from rewrite.model.trace import Origin, Reuse, common_prefix
from rewrite.source.syntax import argument_of
from rewrite.source.workspace import Workspace

_WITNESSES = [
    witness
    for module in (sharing, devices, stepping, separation, neighbours, rebuilding, remarks)
    for witness in module.WITNESSES
]
_CONTAINERS = ("keras.Layer", "keras.Model", "keras.Sequential")
_MAX_SITES, _MAX_PASSES, _MAX_PARTINGS = 10, 4, 3


def decide(fault: Fault, flow: Flow, workspace: Workspace) -> Decision | None:
    """None means that the suspect is no fault after all."""
    if fault.remaking:
        return remaking.decide(
            fault, flow, workspace, lambda inner: _weighed(inner, flow, workspace)
        )
    if fault.rule is SHARED_FOLD_LAYER:
        return fold.decide(fault, workspace)
    if fault.rule is RAW_CELL:
        return _settled(Intent.SHARE, "one cell is one set of weights")
    if fault.uses:
        return _tied_cell(fault, workspace)
    if fault.refused:
        sentence = "reuse is asked for; only where it applies is wrong"
        return _settled(Intent.SHARE, sentence)
    pairs = _pairs(fault, flow, workspace)
    if fault.rule is HIDDEN_COLLISION:
        return hidden.decide(pairs)
    verdicts = _verdicts(pairs)
    if fault.rule in (IGNORED_REUSE, NOTHING_TO_REUSE):
        evidence = distinct(e for found in verdicts.values() for e in found)
        return _under_reuse(fault, pairs, evidence)
    if fault.rule is DUPLICATE_LAYER_NAME and not _has_weights(fault, flow):
        return _settled(Intent.SEPARATE, "the layers have no weights, so only the names matter")
    return conclude(fault, verdicts)


def _verdicts(pairs: list[Pair]) -> Verdicts:
    verdicts: Verdicts = {}
    for pair in pairs:
        found = (piece for witness in _WITNESSES if (piece := witness(pair)))
        verdicts.setdefault((pair.a.step.site, pair.b.step.site), []).extend(found)
    return verdicts


def _weighed(fault: Fault, flow: Flow, workspace: Workspace) -> Decision:
    return conclude(fault, _verdicts(_pairs(fault, flow, workspace)))


def _has_weights(fault: Fault, flow: Flow) -> bool:
    """In any copy, named or not. The analysis cannot tell for the user's own layers."""
    under = (r for copy in fault.partings[0] for r in flow.requests_under(copy))
    return any(r.shape is not None or r.api in _CONTAINERS for r in (*fault.requests, *under))


def _pairs(fault: Fault, flow: Flow, workspace: Workspace) -> list[Pair]:
    found = []
    for parting in fault.partings[:_MAX_PARTINGS]:
        if fault.in_loop:
            copies = pairwise(parting[:_MAX_PASSES])
            found += [Pair(fault, flow, workspace, a, b) for a, b in copies]
        else:
            found += [
                Pair(fault, flow, workspace, *two) for two in combinations(parting[:_MAX_SITES], 2)
            ]
    named = [p for p in found if {r.name for r in p.a.requests} & {r.name for r in p.b.requests}]
    return named or found


def _settled(intent: Intent, sentence: str, *more: Evidence) -> Decision:
    return Decision(intent, (Evidence(intent, Weight.STATED, sentence), *more), options=(intent,))


def _tied_cell(fault: Fault, workspace: Workspace) -> Decision | None:
    first, second = fault.uses[0][:2]
    if first.role == "rnn":
        parting = second.path[common_prefix(first.path, second.path) :][:1]
        loops = [node for step in parting if isinstance(node := workspace.node(step.site), Loop)]
        call = workspace.node(second.path[-1].site)
        carries_state = isinstance(call, ast.Call) and argument_of(call, "initial_state", 3)
        over_layers = any(loop_words(loop) & DEPTH_WORDS for loop in loops)
        if not over_layers and (first.scope == second.scope or carries_state):
            return None
    if first.role == "item" and remarks.say_it_is_shared(workspace, second.path[-1].site):
        return None
    if any(remarks.statement_speaks_of_tying(workspace, u.path[-1].site) for u in (first, second)):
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
    fault: Fault, pairs: list[Pair], evidence: tuple[Evidence, ...]
) -> Decision | None:
    against = weigh(evidence) is Intent.SEPARATE and evidence[0].weight >= Weight.FIRM
    if fault.rule is IGNORED_REUSE and fault.requests[0].origin is Origin.STORE:
        # Counting on is how unnamed layers stack, so only firm evidence makes it a fault.
        firm = (
            sharing.results_are_compared,
            sharing.copy_is_never_trained,
            devices.loop_over_devices,
        )
        if not all(any(witness(pair) for witness in firm) and not pair.chained for pair in pairs):
            return None
    elif fault.rule is IGNORED_REUSE:
        automatic = any(request.reuse is Reuse.AUTO for request in fault.requests)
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
    steps = (pair.b.step, *pair.route(pair.b.requests[0]))
    return any(step.kind == "with" for step in steps) and not pair.chained
