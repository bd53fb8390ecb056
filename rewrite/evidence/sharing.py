"""Evidence that two copies were meant to be one set of weights."""

from __future__ import annotations

import ast

from rewrite.evidence import words
from rewrite.evidence.feeding import varies_its_input
from rewrite.evidence.loops import (
    carries_a_state,
    counted_words,
    counts_time,
    hands_on_a_cells_state,
    indexes,
    reads_a_slice,
    steps_a_cell,
)
from rewrite.evidence.pair import Heuristic, Pair, loop_words, share
from rewrite.evidence.words import words_in
from rewrite.frameworks import tensorflow
from rewrite.model.fault import HINT, Evidence, Weight
from rewrite.model.flow import Instance
from rewrite.model.kinds import NodeKind
from rewrite.model.trace import Origin, VariableAccess
from rewrite.source.syntax import last_name, names_in


def read_back_transposed(pair: Pair) -> Evidence | None:
    """As a decoder does that is tied to its encoder."""
    flow = pair.flow

    def is_transposed(access: VariableAccess) -> bool:
        paths = (flow.nodes[node].path for node in flow.consumers[access.variable])
        calls = [
            call for path in paths if path and isinstance(call := pair.node(path[-1]), ast.Call)
        ]
        used = [last_name(c) for c in calls] + [k.arg for c in calls for k in c.keywords]
        return any(word in tensorflow.TRANSPOSING for word in used)

    if all(is_transposed(second) and not is_transposed(first) for first, second in pair.twins):
        return share(Weight.FIRM, "the second use reads it transposed, as a tied layer does")
    return None


def means_the_librarys_variable(pair: Pair) -> Evidence | None:
    """As the matrix does that `crf_log_likelihood` makes, and that decoding needs."""
    apis = {access.api for access in pair.twins[0]}
    layers = {*tensorflow.LAYERS, *tensorflow.LAYER_CLASSES, *tensorflow.CELLS}
    is_stored = all(access.origin is Origin.STORE for access in pair.twins[0])
    if is_stored and len(apis) == 2 and tensorflow.GET_VARIABLE in apis and not apis & layers:
        if not pair.feeds and len(pair.twins) == 1:
            return share(Weight.WEAK, "`get_variable` spells out the name that the library gives")
    return None


def is_only_input(pair: Pair) -> bool:
    labels = any(access.role == "label" for access in pair.b.accesses)
    read = (pair.flow.access_at.get(node) for node in pair.flow.inputs(pair.b))
    return not labels and pair.same_code and all(r and not r.is_input for r in read)


def loop_over_time(pair: Pair) -> Evidence | None:
    if not pair.loop:
        return None
    used, piece = loop_words(pair.loop), reads_a_slice(pair)
    if piece == "axis" and carries_a_state(pair):
        return share(Weight.FIRM, "each pass reads the next slice of the input and carries a state")
    if used & words.DEPTH:
        is_stepped = hands_on_a_cells_state(pair.loop)
        return share(Weight.FIRM, "each pass hands a cell's state on") if is_stepped else None
    if steps_a_cell(pair.loop):
        return share(Weight.FIRM, "each pass steps one cell on, over the next input")
    sources = pair.flow.kinds(
        pair.flow.above(pair.flow.inputs(pair.b), (NodeKind.RNN, NodeKind.LAYER))
    )
    is_long = len(pair.violation.divergences[0]) > 2 and not used & words.STATE  # not (c, h)
    if piece and NodeKind.RNN in sources and is_long:
        return share(Weight.FIRM, "the loop runs over the time steps of an RNN's output")
    if (pair.chained or piece) and counts_time(pair, pair.loop, bool(piece)):
        is_more_than_a_word = piece or counted_words(pair.loop) & words.TIME
        return share(Weight.FIRM if is_more_than_a_word else HINT, "the loop counts time steps")
    return None


def loop_over_recursions(pair: Pair) -> Evidence | None:
    if pair.loop and pair.chained and loop_words(pair.loop) & words.RECURSION:
        return share(Weight.FIRM, "the loop counts recursions, and each feeds the next")
    return None


def loop_over_buckets(pair: Pair) -> Evidence | None:
    """A hash table, an adaptive softmax and age groups have buckets too, but none of lengths."""
    loop = pair.loop
    if not isinstance(loop, ast.For) or pair.chained or not loop_words(loop) & words.BUCKET:
        return None
    bounds = (node.upper for node in ast.walk(loop) if isinstance(node, ast.Slice) and node.upper)
    own = names_in(loop.target, ast.Store) | names_in(loop.iter)
    is_cut = any(own & names_in(bound) for bound in bounds)
    is_length = is_cut or words_in(" ".join(names_in(loop) - {"len"})) & words.EXTENT
    if is_length and NodeKind.RNN in pair.flow.kinds(pair.flow.body(pair.b)):
        return share(Weight.FIRM, "each pass unrolls the RNN for one bucket of lengths")
    return None


def recursion_over_data(pair: Pair) -> Evidence | None:
    """A function that calls itself on the parts of its argument, as a tree network does."""
    function = pair.function_at(pair.b.step.site)
    syntax = pair.workspace.syntax(pair.b.step.site.file)
    calls = syntax.calls.get(function.name, ()) if function else ()
    own = [call for call in calls if function and call.args and syntax.contains(function, call)]
    parts = [call for call in own if isinstance(call.args[0], ast.Attribute | ast.Subscript)]
    counts_depth = any(isinstance(argument, ast.BinOp) for call in own for argument in call.args)
    if len(parts) > 1 and not counts_depth:
        return share(Weight.STATED, "the function calls itself on each branch of its input")
    return None


def first_is_there_to_be_loaded(pair: Pair) -> Evidence | None:
    """As a pretrained network is. A teacher is loaded too, but its result is read."""
    flow, first = pair.flow, pair.violation.divergences[0][0]
    if not pair.same_code or pair.loop or first.step.site == pair.b.step.site:
        return None
    second = pair.violation.time
    if not flow.between(first.time, second, NodeKind.RESTORE):
        return None
    is_read = any(node > second for node in flow.below(flow.body(first)))
    if not is_read and pair.is_trained(pair.b) and not pair.settings:
        if any(copy.prefix == first.prefix for copy in (pair.a, pair.b)):
            return share(Weight.FIRM, "the first use only gives a checkpoint its variables to fill")
    return None


def replaces_what_the_constructor_built(pair: Pair) -> Evidence | None:
    """With a copy of its own, the object would hold weights that nothing can reach."""
    making, again, method = pair.node(pair.a.step), pair.node(pair.b.step), None
    if making and isinstance(again, ast.Call) and isinstance(again.func, ast.Attribute):
        statement = pair.workspace.syntax(pair.a.step.site.file).statement(making)
        if ast.unparse(again.func.value) in map(ast.unparse, getattr(statement, "targets", ())):
            method = next((pair.function_at(s.site) for s in pair.route(pair.b.accesses[0])), None)
    route = pair.route(pair.a.accesses[0])
    if not method or not pair.same_code or pair.settings or pair.flow.users(pair.a):
        return None
    constructor, *inner = [pair.function_at(step.site) for step in route] or [None]
    stores = (n for n in ast.walk(method) if isinstance(getattr(n, "ctx", None), ast.Store))
    is_kept = any(isinstance(store, ast.Attribute) for store in stores)
    if getattr(constructor, "name", "") == "__init__" and method in inner and is_kept:
        return share(Weight.WEAK, "the call replaces what the constructor built, and never used")
    return None


def results_are_compared(pair: Pair) -> Evidence | None:
    """A difference means something only within one embedding space or on one scale."""
    if pair.flow.inputs(pair.a) == pair.flow.inputs(pair.b) and not reads_differently(pair):
        return None
    if (pair.is_input and is_only_input(pair)) or _are_two_answers(pair):
        return None
    for node, one_way, other_way in pair.meetings:
        is_difference = pair.flow.nodes[node].kind in (NodeKind.SUBTRACT, NodeKind.DISTANCE)
        if is_difference and one_way == other_way and not _is_a_prediction(pair, node):
            is_residual = pair.chained and (pair.loop or NodeKind.ADD in one_way)
            if not is_residual and not _reads_two_media(pair):
                return share(Weight.FIRM, "the two results are compared by their difference")
    return None


def views_of_one_input_are_averaged(pair: Pair) -> Evidence | None:
    """As a picture and its mirror image are, when a trained network is tested."""
    flow, is_trained = pair.flow, pair.is_trained(pair.a) or pair.is_trained(pair.b)
    if not pair.same_code or is_trained or NodeKind.RNN in flow.kinds(flow.body(pair.b)):
        return None
    is_summed = any(
        flow.nodes[node].kind == NodeKind.ADD and one == other for node, one, other in pair.meetings
    )
    if is_summed and flow.is_reversal(flow.inputs(pair.a), flow.inputs(pair.b)):
        return share(Weight.WEAK, "the results for an input and its mirror image are added up")
    return None


def _are_two_answers(pair: Pair) -> bool:
    """Each is fitted to a target, from one input but for noise: the bounds of an interval, say."""
    flow, copies = pair.flow, (pair.a, pair.b)
    sources = [
        {
            s
            for n in flow.inputs(c)
            for s in (flow.nodes[n].inputs[:1] if flow.nodes[n].kind == NodeKind.RANDOM else [n])
        }
        for c in copies
    ]
    readers = map(flow.users, copies)
    fitted = (
        any(NodeKind.INPUT in flow.kinds(flow.nodes[n].inputs) for n in nodes) for nodes in readers
    )
    return (
        bool(sources[0] & sources[1] - flow.weights)
        and NodeKind.RANDOM in flow.kinds(flow.inputs(pair.b))
        and all(fitted)
    )


def _reads_two_media(pair: Pair) -> bool:
    """Text and pictures are also compared, each through an encoder and a projection of its own."""
    flow = pair.flow
    spoken = [words_in(" ".join(map(ast.unparse, _given_to(pair, c)))) for c in (pair.a, pair.b)]
    kinds = [[kind for kind in words.KINDS_OF_DATA if kind & said] for said in spoken]
    if all(kinds) and kinds[0] != kinds[1]:
        return True
    first, second = map(pair.weights_before, (pair.a, pair.b))
    if first and second and not first & second:
        return True
    sources = [flow.above(flow.inputs(copy)) for copy in (pair.a, pair.b)]
    nodes = ([flow.nodes[node] for node in above] for above in sources)
    embedded = {
        any(n.kind == NodeKind.LOOKUP and not flow.weights.isdisjoint(n.inputs) for n in side)
        for side in nodes
    }
    return len(embedded) == 2


def _given_to(pair: Pair, copy: Instance) -> list[ast.expr]:
    """In `tower(size)(image)`, both."""
    call = pair.entry(copy)
    outer = pair.workspace.syntax(copy.step.site.file).parents.get(call) if call else None
    applied = outer.args if isinstance(outer, ast.Call) and outer.func is call else []
    return [*getattr(call, "args", ()), *applied]


def _is_a_prediction(pair: Pair, difference: int) -> bool:
    """It is itself measured against a target, as income less cost would be."""
    flow = pair.flow
    errors = (
        n
        for n in flow.consumers[difference]
        if flow.nodes[n].kind in (NodeKind.SUBTRACT, NodeKind.DISTANCE)
    )
    fitted = any(NodeKind.INPUT in flow.kinds(flow.nodes[node].inputs) for node in errors)
    return fitted and flow.nodes[difference].kind == NodeKind.SUBTRACT


def reads_differently(pair: Pair) -> bool:
    """Equal input nodes may still be different outputs of one operation."""
    inputs = pair.flow.inputs(pair.b)
    if not inputs or NodeKind.INPUT in pair.flow.kinds(pair.flow.body(pair.b)):
        return True
    if pair.loop:
        counts = not isinstance(pair.loop, ast.While) and last_name(pair.loop.iter).endswith(
            "range"
        )
        is_named = any(isinstance(b, str) and a != b for _, _, a, b in pair.arguments())
        whole = is_named and not pair.flow.kinds(inputs) & {
            NodeKind.SLICE,
            NodeKind.MAYBE,
            NodeKind.RNN,
        }
        picks = indexes(pair, pair.loop)
        is_unsure = NodeKind.MAYBE in pair.flow.kinds(inputs | pair.flow.body(pair.b))
        is_picked = (picks and is_unsure) or min(len(picks), len(inputs)) > 1  # in another order
        is_own = reads_a_slice(pair) or varies_its_input(pair) or is_picked
        return bool(is_own) or not (counts or whole)
    calls = [pair.node(copy.step) for copy in (pair.a, pair.b)]
    if pair.a.step.site != pair.b.step.site and all(isinstance(c, ast.Call) for c in calls):
        given = [
            [ast.dump(a) for a in (*c.args, *(k.value for k in c.keywords)) if names_in(a)][:1]
            for c in calls
            if isinstance(c, ast.Call)
        ]
        if all(given):
            return given[0] != given[1]
    return bool(pair.flow.kinds(inputs) & {NodeKind.SLICE, NodeKind.MAYBE, NodeKind.RNN})


def judges_real_and_generated(pair: Pair) -> Evidence | None:
    if not pair.same_code or pair.chained or not pair.meetings:
        return None
    generated = [pair.flow.above(pair.flow.inputs(c)) & pair.flow.weights for c in (pair.a, pair.b)]
    if not (generated[0] < generated[1] or generated[1] < generated[0]):
        return None
    real, fake = (pair.a, pair.b) if generated[0] < generated[1] else (pair.b, pair.a)
    if not _is_a_contest(pair, real, fake):
        return None
    for node, one_way, other_way in pair.meetings:
        losses = min(len(one_way), len(other_way)) > 0 and NodeKind.LAYER not in one_way + other_way
        if pair.flow.nodes[node].kind in (NodeKind.ADD, NodeKind.SUBTRACT) and losses:
            if not pair.flow.below([node]) & _weighted(pair):
                return share(Weight.FIRM, "it scores real and generated input for one loss")
    return None


def _is_a_contest(pair: Pair, real: Instance, fake: Instance) -> bool:
    """A generator has its own loss. Heads on a shallow and a deep layer serve one together."""
    flow = pair.flow
    trainers = set(flow.of_kind(NodeKind.OPTIMIZE))
    on_real, on_fake = (flow.below(flow.body(copy)) & trainers for copy in (real, fake))
    if on_fake:
        return bool(on_fake - on_real)
    return not flow.inputs(real) <= flow.above(flow.inputs(fake))


def _weighted(pair: Pair) -> set[int]:
    """The layers, that is, the readers of weights other than the optimizer."""
    flow = pair.flow
    readers = (node for weight in flow.weights for node in flow.consumers[weight])
    return {node for node in readers if flow.nodes[node].kind in (NodeKind.LAYER, NodeKind.RNN)}


def reads_the_firsts_gradient(pair: Pair) -> Evidence | None:
    flow = pair.flow
    earlier = {node for node in flow.of_kind(NodeKind.OPTIMIZE) if node < pair.b.time}
    gradients = earlier and earlier & flow.below(flow.body(pair.a), before=pair.b.time)
    perturbed = flow.below(gradients, (NodeKind.UPDATE, NodeKind.RUN)) & flow.inputs(pair.b)
    if pair.same_code and perturbed and not pair.chained:
        return share(Weight.FIRM, "its input is moved along the first's gradient, as in an attack")
    return None


def same_name_on_the_way_back(pair: Pair) -> Evidence | None:
    """As in a cycle: one name is applied to data, and again to another network's output."""
    named = [a for _, _, a, b in pair.arguments() if isinstance(a, str) and a == b]
    calls = [pair.node(copy.step) for copy in (pair.a, pair.b)]
    written = all(
        call and any(isinstance(n, ast.Constant) and n.value in named for n in ast.walk(call))
        for call in calls
    )
    if written and not pair.chained and pair.same_code and not pair.loop:
        if pair.is_fed_by_weights(pair.a) != pair.is_fed_by_weights(pair.b):
            if pair.route(pair.b.accesses[0]) and _has_cycle(pair):
                return share(
                    Weight.WEAK, "both calls pass the same name, for data and on the way back"
                )
    return None


def _has_cycle(pair: Pair) -> bool:
    """The result of the copy that reads generated input is compared with that input's source."""
    flow = pair.flow
    early, late = (pair.a, pair.b) if pair.is_fed_by_weights(pair.b) else (pair.b, pair.a)
    if not (flow.below(flow.body(early)) - flow.body(early)) & _weighted(pair):
        return False  # in a cycle, each network also hands its result to the other
    sources = flow.above(flow.inputs(late)) - flow.below(flow.weights)
    compared = (
        n
        for n in flow.below(flow.body(late))
        if flow.nodes[n].kind in (NodeKind.SUBTRACT, NodeKind.DISTANCE)
    )
    return any(set(flow.nodes[node].inputs) & sources for node in compared)


def differs_only_in_mode(pair: Pair) -> Evidence | None:
    for name, values in pair.settings.items():
        if words_in(name) & words.MODE and set(values) == {True, False} and not pair.chained:
            return share(Weight.WEAK, f"the two uses differ in `{name}`, not in their weights")
    return None


HEURISTICS: tuple[Heuristic, ...] = (
    read_back_transposed,
    means_the_librarys_variable,
    loop_over_time,
    loop_over_recursions,
    loop_over_buckets,
    recursion_over_data,
    first_is_there_to_be_loaded,
    replaces_what_the_constructor_built,
    results_are_compared,
    views_of_one_input_are_averaged,
    judges_real_and_generated,
    reads_the_firsts_gradient,
    same_name_on_the_way_back,
    differs_only_in_mode,
)
