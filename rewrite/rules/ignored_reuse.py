"""Code runs again under reuse, and silently gets new variables all the same.

`tf.Variable` and Keras layers ignore reuse, and default names count on under AUTO_REUSE.
"""

from __future__ import annotations

import ast
from collections.abc import Iterator

from rewrite.evidence import comment_hints, devices, resolve, sharing, stated, untrained
from rewrite.evidence.feeding import reads_one_input
from rewrite.evidence.pair import Doubt, Pair, pairs_of, separate
from rewrite.evidence.resolve import settled
from rewrite.evidence.separation import opens_name_scope
from rewrite.frameworks import tensorflow as table
from rewrite.model.duplicate import Duplicate, by, duplicates
from rewrite.model.fault import HINT, Decision, Evidence, Intent, Rule, Weight
from rewrite.model.flow import Flow
from rewrite.model.kinds import NodeKind, StepKind
from rewrite.model.trace import (
    Origin,
    Outcome,
    Reuse,
    VariableAccess,
    both_happen,
    common_suffix,
    within,
)
from rewrite.rules.core.duplicates import DuplicateChecker
from rewrite.source.syntax import argument_of, names_in
from rewrite.source.workspace import Workspace

_CAUSES = {
    Origin.PLAIN: "tf.Variable ignores reuse",
    Origin.KERAS: "a Keras layer ignores reuse",
    Origin.STORE: "an unnamed layer or scope counts on under AUTO_REUSE",
}
_OF_DATA = {NodeKind.INPUT, NodeKind.ARGUMENT, NodeKind.DATA, NodeKind.RANDOM}
_OF_A_TALLY = {NodeKind.ASSIGN, NodeKind.RUN, NodeKind.INITIALIZE, NodeKind.RESTORE}
_OF_SEPARATE_LOSSES = {NodeKind.ADD, NodeKind.OPTIMIZE, NodeKind.UPDATE}
# Counting on is how unnamed layers stack, so only firm evidence makes that a fault.
_OF_UNNAMED_LAYERS = (
    sharing.results_are_compared,
    untrained.copy_is_never_trained,
    devices.loop_over_devices,
)


class IgnoredReuse(DuplicateChecker):
    rule = Rule("RF106", "ignored-reuse")
    may_be_silent = True

    def detect(self, flow: Flow) -> Iterator[Duplicate]:
        for counted in (False, True):
            loose = (r for r in flow.trace.accesses if r.trainable and _is_loose(r, counted))
            loose = (r for r in loose if not _is_a_tally(flow, r))
            groups = by(loose, lambda r: (r.graph, _scope(r), r.path[-1].site, _role(r)))
            for copy in duplicates(flow, (pair for group in groups for pair in _repeats(group))):
                problem = f"is a second copy: {_CAUSES[copy.pair[1].origin]}"
                yield copy.stating(problem, names_differ=True)

    def decide(self, violation: Duplicate, workspace: Workspace) -> Decision | None:
        pairs = pairs_of(violation, workspace)
        evidence = resolve.gathered(pairs)
        is_told = evidence and evidence[0].weight is Weight.DECISIVE
        if violation.accesses[0].origin is Origin.STORE:
            if any(p.chained or not _is_surely_one_layer(p) for p in pairs):
                return None
            if any(map(_each_has_a_target, pairs)):
                return None
        elif (
            is_told or all(map(_is_the_networks_input, pairs)) or any(map(_holds_other_data, pairs))
        ):
            return None
        elif any(access.reuse is Reuse.AUTO for access in violation.accesses):
            is_apart = (
                resolve.weigh(evidence) is Intent.SEPARATE and evidence[0].weight >= Weight.FIRM
            )
            if is_apart or not all(map(_opens_the_scope_itself, pairs)):
                return None
            if all(p.meetings and p.flow.inputs(p.b) and reads_one_input(p) for p in pairs):
                doubt = separate(Weight.FIRM, "they read one input, as the heads of attention do")
                return Decision(None, (doubt, *evidence), options=(Intent.SHARE,))
        if purpose := next(filter(None, map(_meant_for_each_use, pairs)), None):
            return Decision(None, (purpose, *evidence), options=(Intent.SHARE,))
        return settled(Intent.SHARE, "the same code runs again with reuse on", evidence)

    def answered(
        self, violation: Duplicate, decision: Decision, workspace: Workspace
    ) -> Decision | None:
        """The copies are separate as they stand."""
        answer = super().answered(violation, decision, workspace)
        return None if answer and answer.intent is Intent.SEPARATE else answer


def _is_surely_one_layer(pair: Pair) -> bool:
    said = (heuristic(pair) for heuristic in _OF_UNNAMED_LAYERS)
    return any(piece and not isinstance(piece, Doubt) for piece in said)


def _meant_for_each_use(pair: Pair) -> Evidence | None:
    """A head for each task may be made so on purpose, on a trunk that is shared."""
    flow, evidence = pair.flow, resolve.gathered([pair])
    if not stated.neighbours_are_reused(pair) or pair.is_trained(pair.a) != pair.is_trained(pair.b):
        return None
    if (said := comment_hints.the_author_says_so(pair)) and said.intent is Intent.SEPARATE:
        return said
    if _is_labelled_apart(pair):
        return separate(Weight.FIRM, "only these variables get a name scope for each use")
    if _is_trained_by_name(pair):
        return separate(Weight.FIRM, "an optimizer is given its variables one by one")
    of_reuse = {heuristic(pair) for heuristic in stated.HEURISTICS}
    if any(p.intent is Intent.SHARE and p.weight > HINT and p not in of_reuse for p in evidence):
        return None
    is_combined = flow.kinds(node for node, _, _ in pair.meetings) - _OF_SEPARATE_LOSSES
    follows = flow.below(flow.body(pair.a)) & flow.inputs(pair.b)  # also through its gradient
    later = flow.below(flow.body(pair.b), (NodeKind.OPTIMIZE,)) - flow.below(flow.body(pair.a))
    given = flow.above(later) - flow.above(flow.body(pair.b))
    has_labels = flow.kinds(given) & _OF_DATA
    if follows or is_combined or not pair.is_trained(pair.b) or not has_labels:
        return None
    return separate(Weight.FIRM, "each copy is trained by a loss of its own, as a task's head is")


def _is_trained_by_name(pair: Pair) -> bool:
    """As a perturbation or an image is that is optimised for a network that stays as it is."""
    flow, syntax = pair.flow, pair.workspace.syntax(pair.b.step.site.file)
    use = pair.node(pair.b.step)
    results = names_in(syntax.statement(use), ast.Store) if use else set()
    for step in flow.below(flow.body(pair.b)).intersection(flow.of_kind(NodeKind.OPTIMIZE)):
        path = flow.nodes[step].path
        call = pair.node(path[-1]) if path else None
        listed = argument_of(call, "var_list") if isinstance(call, ast.Call) else None
        if isinstance(listed, ast.List | ast.Tuple):
            if within(path, pair.b.prefix) or names_in(listed) & results:
                return True
    return False


def _is_the_networks_input(pair: Pair) -> bool:
    """A latent code is all that the reused layers read: shared, one use would repeat the other."""
    flow, own = pair.flow, {access.variable for access in pair.b.accesses}
    reused = (r for r in flow.accesses_under(pair.b) if r.outcome is Outcome.REUSED)
    layers = {n for access in reused for n in flow.readers(access.variable)} & flow.body(pair.b)
    read = flow.above(layers)
    has_data = read & flow.inputs(pair.b) or flow.kinds(read) & _OF_DATA
    return own <= read and not has_data and pair.is_trained(pair.b)


def _holds_other_data(pair: Pair) -> bool:
    """Each use passes the values that it starts from, as the word vectors of two languages."""
    own = pair.b.accesses[0]
    if own.origin is not Origin.PLAIN or not isinstance(call := pair.node(own.path[-1]), ast.Call):
        return False
    if not isinstance(first := argument_of(call, "initial_value", 0), ast.Name):
        return False
    given = dict(pair.written_for_its_maker()).get(first.id, [])
    return len({ast.unparse(value).removeprefix("self.") for value in given}) > 1


def _is_labelled_apart(pair: Pair) -> bool:
    """A helper that reuses nothing names its variables after the use, as a norm for each domain."""
    reused = (r for r in pair.flow.accesses_under(pair.b) if r.outcome is Outcome.REUSED)
    reusing = {pair.function_at(step.site) for access in reused for step in access.path}
    return any(
        callee and callee not in reusing and opens_name_scope(callee, name)
        for callee, name, first, second in pair.arguments()
        if first != second
    )


def _is_a_tally(flow: Flow, access: VariableAccess) -> bool:
    """A running total is no weight, though nobody said `trainable=False`."""
    uses = flow.kinds(flow.readers(access.variable))
    return NodeKind.ASSIGN in uses and uses <= _OF_A_TALLY


def _each_has_a_target(pair: Pair) -> bool:
    """Two networks that are each fitted to labels may be told to agree, as in co-training."""
    flow = pair.flow
    bodies = [flow.body(copy) for copy in (pair.a, pair.b)]
    labels = set(flow.of_kind(NodeKind.INPUT)) - flow.above(bodies[0] | bodies[1])
    fitted = flow.below(labels)
    return all(
        (flow.below(own) - flow.below(other)) & fitted for own, other in (bodies, bodies[::-1])
    )


def _is_loose(access: VariableAccess, counted: bool) -> bool:
    if not counted:
        return access.origin in (Origin.PLAIN, Origin.KERAS)
    is_unnamed = bool(access.uncounted) and access.api in (*table.LAYERS, table.GET_VARIABLE)
    return is_unnamed and access.reuse is Reuse.AUTO and access.outcome is Outcome.CREATED


def _scope(access: VariableAccess) -> str:
    return access.uncounted if access.origin is Origin.STORE else access.scope


def _repeats(group: list[VariableAccess]) -> Iterator[list[VariableAccess]]:
    """Each variable made without reuse, with those that the same code made under it."""
    firsts = [r for r in group if r.reuse is Reuse.OFF]
    automatic = [r for r in group if r.reuse is Reuse.AUTO]
    repeats: dict[int, list[VariableAccess]] = {}
    for access in group:
        if access.reuse in (Reuse.ON, Reuse.AUTO):
            earlier = [r for r in firsts + automatic if r.time < access.time]
            earlier = [r for r in earlier if both_happen(r.guard, access.guard)]
            twin = max(earlier, key=lambda r: common_suffix(r.path, access.path), default=None)
            if twin and twin.shape == access.shape:
                repeats.setdefault(twin.time, [twin]).append(access)
    yield from repeats.values()


def _role(access: VariableAccess) -> str:
    """Tells the weights of one layer apart."""
    return access.name.rpartition("/")[2] if access.origin is not Origin.PLAIN else ""


def _opens_the_scope_itself(pair: Pair) -> bool:
    """Under one AUTO_REUSE block, a helper that is called twice makes two layers."""
    steps = (pair.b.step, *pair.route(pair.b.accesses[0]))
    return any(step.kind == StepKind.WITH for step in steps) and not pair.chained
