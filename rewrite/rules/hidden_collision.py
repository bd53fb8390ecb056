"""Reuse hands one layer's variables to a different layer.

Every sharing under AUTO_REUSE is a suspect here. It is reported only on firm evidence that
the layers differ, or when TensorFlow refuses the shape.
"""

from __future__ import annotations

import ast
from collections.abc import Iterator

from rewrite.evidence import (
    answers,
    comment_hints,
    resolve,
    separation,
    sharing,
    stacking,
    stated,
    syncing,
    untrained,
    words,
)
from rewrite.evidence.pair import Pair, pairs_of
from rewrite.evidence.words import words_in
from rewrite.frameworks import tensorflow
from rewrite.model.duplicate import Duplicate, by, duplicates
from rewrite.model.fault import Decision, Evidence, Intent, Rule, Weight
from rewrite.model.flow import Flow
from rewrite.model.kinds import NodeKind, StepKind
from rewrite.model.trace import Origin, Outcome, Reuse, VariableAccess, both_happen
from rewrite.rules.core.duplicates import DuplicateChecker
from rewrite.rules.core.lookups import misdirected
from rewrite.source.syntax import default_of, last_name, names_in
from rewrite.source.workspace import Workspace

_OF_UNNAMED_LAYERS = (
    separation.one_feeds_the_other,
    stacking.loop_over_layers,
    untrained.copy_is_never_trained,
    sharing.read_back_transposed,
    sharing.loop_over_recursions,
    stated.asked_for_without_a_shape,
)


class HiddenCollision(DuplicateChecker):
    rule = Rule("RF107", "hidden-collision")
    errors = (tensorflow.MISFIT,)
    may_be_silent = True

    def detect(self, flow: Flow) -> Iterator[Duplicate]:
        suspect = {r.name for r in flow.trace.accesses if _is_suspect(r)}
        suspect -= {r.name for group in misdirected(flow) for r in group[1:]} if suspect else set()
        asked = (r for r in flow.trace.accesses if r.name in suspect and r.origin is Origin.STORE)
        for tied in duplicates(flow, by(asked, lambda r: (r.graph, r.name)), _are_tied):
            yield tied.stating("is handed to two different layers by reuse")

    def decide(self, violation: Duplicate, workspace: Workspace) -> Decision | None:
        """AUTO_REUSE is itself a wish to share, so only a plain oversight counts against it."""
        pairs, verdicts = pairs_of(violation, workspace), resolve.Verdicts()
        for pair in pairs:
            kept = [piece for piece in _evidence(pair) if piece and piece.weight >= Weight.FIRM]
            default = Evidence(Intent.SHARE, Weight.WEAK, "AUTO_REUSE asks for sharing")
            verdicts.setdefault((pair.a.step.site, pair.b.step.site), []).extend(kept or [default])
        decision = resolve.conclude(violation, verdicts)
        refused = any(
            r.outcome is Outcome.MISMATCHED and r.reuse is Reuse.ON
            for p in pairs
            for r in p.b.accesses
        )
        is_separate = decision.intent is Intent.SEPARATE
        if not is_separate and not any(e.weight is Weight.DECISIVE for e in decision.evidence):
            return None
        evidence = tuple(piece for piece in decision.evidence if piece.intent is Intent.SEPARATE)
        # Beside a layer that cannot be shared, the others may or may not be meant to be.
        is_partial = len(evidence) == 1 and any(map(_ties_other_layers, pairs))
        intent = Intent.SEPARATE if is_separate and not refused and not is_partial else None
        return Decision(intent, evidence, decision.groups, (Intent.SEPARATE,))

    def answered(
        self, violation: Duplicate, decision: Decision, workspace: Workspace
    ) -> Decision | None:
        is_shared = all(r.outcome is not Outcome.MISMATCHED for r in violation.accesses)
        return answers.for_copies(violation, decision, workspace, is_shared)


def _is_suspect(access: VariableAccess) -> bool:
    shared = access.outcome is Outcome.REUSED and access.reuse is Reuse.AUTO
    return shared or access.outcome is Outcome.MISMATCHED


def _are_tied(earlier: VariableAccess, later: VariableAccess) -> bool:
    if earlier.owner is not None and earlier.owner == later.owner:
        return False  # one object, called again
    same = later.outcome is Outcome.MISMATCHED or earlier.variable == later.variable
    return same and _is_suspect(later) and both_happen(earlier.guard, later.guard)


def _evidence(pair: Pair) -> Iterator[Evidence | None]:
    yield separation.shapes_cannot_be_shared(pair)
    yield syncing.one_is_assigned_to_the_other(pair)
    yield separation.collected_under_each_name(pair)
    yield sharing.results_are_compared(pair)
    if _tying_is_spoken_of(pair) or _applies_a_trained_network(pair):
        return
    passed = separation.names_are_passed_and_ignored(pair)
    yield passed
    is_unnamed = _nobody_chose_the_name(pair) and not _may_be_a_cycle(pair)
    if is_unnamed:
        yield from (heuristic(pair) for heuristic in _OF_UNNAMED_LAYERS)
    if passed or is_unnamed or (not pair.loop and _meet_as_twins(pair)):
        yield separation.reads_the_same_input(pair)


def _may_be_a_cycle(pair: Pair) -> bool:
    """A network is run again on what another made of its result, as for a perceptual loss."""
    if not pair.same_code or pair.loop or not pair.chained:
        return False
    if words_in(getattr(pair.callee, "name", "")) & words.KINDS_OF_LAYER or not pair.callee:
        return False
    flow, first = pair.flow, pair.flow.body(pair.a)
    between = flow.below(first, before=pair.b.time) & flow.above(flow.inputs(pair.b))
    return any(
        not flow.weights.isdisjoint(flow.nodes[n].inputs) or flow.nodes[n].kind == NodeKind.LAYER
        for n in between - first
    )


def _applies_a_trained_network(pair: Pair) -> bool:
    """A script that only restores could give a further layer no values."""
    flow = pair.flow
    is_restored = flow.follows(pair.b.time, NodeKind.RESTORE)
    is_own = pair.b.step.site.file == pair.trace.entry
    return is_own and is_restored and not flow.of_kind(NodeKind.OPTIMIZE)


def _meet_as_twins(pair: Pair) -> bool:
    """A trunk that is computed again for each head is no twin of itself."""
    return any(
        pair.flow.nodes[node].kind != NodeKind.ADD
        and not (NodeKind.LAYER in one and NodeKind.LAYER in other)
        for node, one, other in pair.meetings
    )


def _tying_is_spoken_of(pair: Pair) -> bool:
    """Where the copies part, or in a scope's name below that."""
    access = pair.b.accesses[0]
    said = comment_hints.words_against_the_loop(pair)
    steps = [pair.b.step, *(step for step in pair.route(access) if step.kind == StepKind.WITH)]
    given = [text for *_, text in pair.arguments() if isinstance(text, str)]
    layer = access.name.split("/")[-2:][0]
    return (
        bool(said and said.intent is Intent.SHARE)
        or bool(words_in(" ".join([layer, *given])) & words.TIED_LAYER)
        or any(comment_hints.statement_speaks_of_tying(pair.workspace, step.site) for step in steps)
    )


def _ties_other_layers(pair: Pair) -> bool:
    layers = [(b.name.rpartition("/")[0], a.variable == b.variable) for a, b in pair.twins]
    refused = {layer for layer, is_tied in layers if not is_tied}
    return bool(refused) and any(layer not in refused for layer, _ in layers)


def _nobody_chose_the_name(pair: Pair) -> bool:
    """Two statements, or a helper whose name argument neither call gives."""
    if not pair.same_code:
        functions = {pair.function_at(access.path[-1].site) for access in pair.twins[0]}
        pasted = len(functions) == 1 or all(_is_bare(r.name, r.api) for r in pair.b.accesses)
        return (
            pasted
            and not pair.is_lookup_table
            and (pair.chained or not sharing.reads_differently(pair))
        )
    for callee, name, first, second in pair.arguments():
        default = default_of(callee, name) if callee else None
        names_it = second in pair.b.accesses[0].name.split("/")
        is_name = names_it or words_in(name) & words.NAME
        if is_name and isinstance(default, ast.Constant):
            layers = {r.name.rpartition("/")[0] for r in pair.flow.accesses_under(pair.b)}
            return first == second == default.value and (
                len(layers) <= 2 or _is_named_elsewhere(pair, name)
            )
    is_bare = all(r.api.startswith("layers.") and _is_bare(r.name, r.api) for r in pair.b.accesses)
    return bool(pair.loop) and is_bare and not _scope_follows_the_loop(pair)


def _scope_follows_the_loop(pair: Pair) -> bool:
    """As `"group_%d" % (layer // per_group)` does, which repeats on purpose."""
    blocks = (pair.node(step) for step in pair.route(pair.b.accesses[0])[:1])
    opened = (i.context_expr for b in blocks if isinstance(b, ast.With) for i in b.items)
    scopes = (
        c for c in opened if isinstance(c, ast.Call) and last_name(c) == tensorflow.VARIABLE_SCOPE
    )
    varying = names_in(pair.loop, ast.Store) if pair.loop else set()
    return any(names_in(name) & varying for scope in scopes for name in scope.args[:1])


def _is_named_elsewhere(pair: Pair, parameter: str) -> bool:
    return len({given.get(parameter) for given in pair.trace.arguments.values()} - {None}) > 1


def _is_bare(name: str, api: str) -> bool:
    return name.split("/")[-2:-1] == [api.partition(".")[2]]
