"""Programs that look decided, and may as well mean the opposite."""

from __future__ import annotations

import ast
import re

from rewrite.evidence import words
from rewrite.evidence.devices import loop_over_devices
from rewrite.evidence.feeding import reads_one_input
from rewrite.evidence.loops import carries_a_state
from rewrite.evidence.pair import Doubt, Heuristic, Pair, loop_words
from rewrite.evidence.sharing import (
    differs_only_in_mode,
    loop_over_time,
    reads_differently,
    results_are_compared,
)
from rewrite.evidence.stated import (
    another_use_reuses_it,
    neighbours_are_reused,
    written_to_be_reused,
)
from rewrite.evidence.words import words_in
from rewrite.model.fault import Intent, Weight
from rewrite.model.flow import Instance
from rewrite.model.kinds import NodeKind
from rewrite.model.trace import Origin
from rewrite.source.syntax import last_name


def _is_one_layer(pair: Pair) -> bool:
    flow, own = pair.flow, pair.b.accesses
    readers = {n for access in own for n in flow.readers(access.variable)} & flow.body(pair.b)
    layers = [node for node in readers if flow.nodes[node].kind in (NodeKind.LAYER, NodeKind.RNN)]
    return len({access.path[:-1] for access in own}) == 1 and not layers[1:]


def a_collected_scope_is_empty(pair: Pair) -> Doubt | None:
    """One of the copies may be the network that is missing there, if no use is told to be it."""
    own = pair.b.accesses[0]
    if not pair.same_code or pair.loop or not (scopes := pair.flow.empty_scopes(own.graph)):
        return None
    texts = pair.trace.passed_along(access.path for access in pair.flow.by_name[own.name])
    if scope := next((scope for scope in scopes if scope.rstrip("/") not in texts), None):
        sentence = f"the program collects the variables of `{scope}`, and none is seen there"
        return Doubt(Intent.SEPARATE, Weight.FIRM, sentence)
    return None


def a_target_with_nothing_to_update(pair: Pair) -> Doubt | None:
    """Shared, a target network's update would run over no variables."""
    calls = [pair.entry(copy) for copy in (pair.a, pair.b)]
    syntax = pair.workspace.syntax(pair.b.step.site.file)
    if not pair.same_code or pair.loop or not all(call in syntax.parents for call in calls):
        return None
    kept = (getattr(syntax.statement(call), "targets", ()) for call in calls if call)
    if sum(bool(words_in(" ".join(map(ast.unparse, names))) & words.TARGET) for names in kept) != 1:
        return None
    if any(words_in(access.name) & words.TARGET for access in pair.in_its_graph):
        return None
    for zipped in syntax.calls.get("zip", ()):
        called = (n for n in ast.walk(syntax.statement(zipped)) if isinstance(n, ast.Call))
        if words_in(ast.unparse(zipped)) & words.TARGET and "assign" in map(last_name, called):
            place = syntax.file.place(zipped.lineno)
            sentence = f"{place} updates a target network, and none is named so"
            return Doubt(Intent.SEPARATE, Weight.FIRM, sentence)
    return None


def may_mean_another_network(pair: Pair) -> Doubt | None:
    """`q(state, "target")` was pasted where `"online"` was meant, and not a third."""
    own = pair.b.accesses[0]
    scopes = pair.flow.collected[own.graph] if pair.names_given and not pair.loop else set()
    if not any(own.name.startswith(s) and s.rstrip("/") in pair.names_given for s in scopes):
        return None
    for other in (r for r in pair.flow.by_site[own.path[-1].site] if r.graph == own.graph):
        is_single = sum(r.creates for r in pair.flow.by_name[other.name]) == 1
        theirs = [s for s in scopes if other.name.startswith(s) and not own.name.startswith(s)]
        if is_single and theirs:
            sentence = f"one use may mean `{min(theirs)}`, which the same code builds"
            return Doubt(Intent.SHARE, Weight.FIRM, sentence)
    return None


def may_be_a_teacher(pair: Pair) -> Doubt | None:
    """A frozen teacher and a network's own clean pass look the same."""
    if not pair.same_code or not differs_only_in_mode(pair) or _is_one_layer(pair):
        return None
    if pair.flow.is_trained(node for node, _, _ in pair.meetings):
        sentence = "both results go into one loss, as a teacher's and a student's do"
        return Doubt(Intent.SEPARATE, Weight.WEAK, sentence)
    return None


def one_layer_in_two_streams(pair: Pair) -> Doubt | None:
    """A layer's helper takes `reuse`, or declares its weights, whoever calls it."""
    own = pair.b.accesses
    if not pair.same_code or pair.chained or pair.loop or pair.is_lookup_table:
        return None
    is_declared = own[0].origin is Origin.EXPLICIT and pair.names_given
    if not (is_declared or written_to_be_reused(pair)):
        return None
    if any(words_in(access.name) & words.COMMON for access in own):
        return None
    first, second = (pair.weights_before(copy) for copy in (pair.a, pair.b))
    if first - second and second - first and _is_one_layer(pair):
        sentence = "it is one layer, and each use reads layers that have weights of their own"
        return Doubt(Intent.SEPARATE, Weight.FIRM, sentence)
    return None


def each_has_a_reuse_of_its_own(pair: Pair) -> Doubt | None:
    """Create, create, reuse, reuse: two discriminators that each score real and generated input."""
    if not pair.names_given or not another_use_reuses_it(pair):
        return None
    flow, wanted = pair.flow, pair.b.accesses[0]
    reuses = flow.reusing[wanted.graph, wanted.name]
    later = [Instance(access.path[: len(pair.a.prefix)], (access,)) for access in reuses]
    first, second = (flow.below(flow.body(copy)) for copy in (pair.a, pair.b))
    partners = [
        {use for use in later if not flow.below(flow.body(use)).isdisjoint(alone)}
        for alone in (first - second, second - first)
    ]
    if all(partners) and partners[0].isdisjoint(partners[1]):
        sentence = "each is paired with a reuse of its own, as two networks would be"
        return Doubt(Intent.SEPARATE, Weight.FIRM, sentence)
    return None


def a_further_use_repeats_one_name(pair: Pair) -> Doubt | None:
    """`d(x, "a")`, `d(y, "b")`, `d(z, "b", reuse=True)`: the name says whose weights are meant."""
    own, sites = pair.b.accesses[0], {pair.a.step.site, pair.b.step.site}
    for _, parameter, first, second in pair.arguments() if not pair.loop else ():
        names = {name for name in (first, second) if isinstance(name, str) and name not in own.name}
        if len(names) == 2 and words_in(parameter) & words.NAME:
            others = (r for r in pair.flow.by_name[own.name] if r.graph == own.graph)
            paths = [r.path for r in others if sites.isdisjoint(step.site for step in r.path)]
            if again := names & pair.trace.passed_along(paths):
                sentence = f"the two pass different names, and a further use passes `{min(again)}`"
                return Doubt(Intent.SEPARATE, Weight.STATED, sentence)
    return None


def difference_is_only_reported(pair: Pair) -> Doubt | None:
    """As the effect of a treatment is, between two heads that are each fitted to their cases."""
    flow, kinds = pair.flow, (NodeKind.SUBTRACT, NodeKind.DISTANCE)
    differences = [node for node, _, _ in pair.meetings if flow.nodes[node].kind in kinds]
    if pair.is_trained(pair.a) and pair.is_trained(pair.b) and not flow.is_trained(differences):
        if differences and results_are_compared(pair):
            return Doubt(Intent.SEPARATE, Weight.FIRM, "no loss depends on their difference")
    return None


def one_input_is_fitted_to_two_labels(pair: Pair) -> Doubt | None:
    """The heads of two tasks. A `reuse` that the second is given may be meant for their trunk."""
    if not pair.same_code or pair.loop or pair.chained or not reads_one_input(pair):
        return None
    if reads_differently(pair) or differs_only_in_mode(pair) or not neighbours_are_reused(pair):
        return None
    flow = pair.flow
    below = [flow.below(flow.body(copy)) for copy in (pair.a, pair.b)]
    losses = (
        {n for n in own - other if flow.is_trained([n])} for own, other in (below, below[::-1])
    )
    first, second = (flow.above(own).intersection(flow.of_kind(NodeKind.INPUT)) for own in losses)
    if first - second and second - first:
        sentence = "both read the same input, and each is fitted to labels of its own"
        return Doubt(Intent.SEPARATE, Weight.STATED, sentence)
    return None


def devices_split_the_features(pair: Pair) -> Doubt | None:
    """Towers are joined along the batch. The parts of one wide layer are joined side by side."""
    flow = pair.flow
    if not loop_over_devices(pair):
        return None
    joins = (
        flow.nodes[n].path for n, _, _ in pair.meetings if flow.nodes[n].kind == NodeKind.CONCAT
    )
    for call in (pair.node(path[-1]) for path in joins if path):
        if isinstance(call, ast.Call) and last_name(call) != "stack":
            given = (*call.args, *(keyword.value for keyword in call.keywords))
            if any(re.fullmatch(r"-?[1-9]", ast.unparse(value)) for value in given):
                sentence = "the results are joined along another axis than the batch"
                return Doubt(Intent.SEPARATE, Weight.STATED, sentence)
    return None


def a_head_on_each_level(pair: Pair) -> Doubt | None:
    """RetinaNet has one head for all levels of its pyramid, and SSD one for each."""
    if not pair.loop:
        return None
    named = words_in(pair.b.accesses[0].name) & words.PYRAMID
    if not (named or loop_words(pair.loop) & (words.PYRAMID | words.RESOLUTION)):
        return None
    flow = pair.flow
    earlier = flow.below(access.variable for access in pair.a.accesses)
    readers = flow.body(pair.b).intersection(
        node for access in pair.b.accesses for node in flow.readers(access.variable)
    )
    if readers and earlier.isdisjoint(readers):
        sentence = "it branches off at each level, as the shared head of a feature pyramid does"
        return Doubt(Intent.SHARE, Weight.FIRM, sentence)
    return None


def steps_are_only_added_up(pair: Pair) -> Doubt | None:
    """With one matrix for all lags, a forecast could not tell their order."""
    if not pair.loop or carries_a_state(pair) or not loop_over_time(pair):
        return None
    flow = pair.flow

    def users(copy: Instance) -> set[int]:
        calls = {flow.nodes[n].path for r in copy.accesses for n in flow.readers(r.variable)}
        own = {node for node in flow.body(copy) if flow.nodes[node].path in calls}
        return {user for node in own for user in flow.consumers[node]} - own

    first, second = users(pair.a), users(pair.b)
    is_one_sum = first == second or any(first & set(flow.nodes[n].inputs) for n in second)
    if is_one_sum and flow.kinds(first | second) == {NodeKind.ADD} and _is_one_layer(pair):
        sentence = "the results are only added up, as the lags of a linear model are"
        return Doubt(Intent.SEPARATE, Weight.FIRM, sentence)
    return None


HEURISTICS: tuple[Heuristic, ...] = (
    a_collected_scope_is_empty,
    a_target_with_nothing_to_update,
    may_mean_another_network,
    may_be_a_teacher,
    one_layer_in_two_streams,
    each_has_a_reuse_of_its_own,
    a_further_use_repeats_one_name,
    difference_is_only_reported,
    one_input_is_fitted_to_two_labels,
    devices_split_the_features,
    a_head_on_each_level,
    steps_are_only_added_up,
)
