"""One copy feeds the other in a stack of layers, but also in the steps of one function."""

from __future__ import annotations

import ast
from collections.abc import Iterable

from rewrite.evidence import words
from rewrite.evidence.loops import reads_a_slice
from rewrite.evidence.pair import Heuristic, Pair
from rewrite.evidence.words import words_in
from rewrite.model.fault import Evidence, Intent, Weight
from rewrite.model.kinds import NodeKind
from rewrite.source.spread import spread
from rewrite.source.syntax import parameters_of

_WEIGHTED = (NodeKind.LAYER, NodeKind.RNN, NodeKind.LOOKUP)
_SUMS = (NodeKind.ADD, NodeKind.SUBTRACT)


def may_be_steps(pair: Pair) -> bool:
    signs = (
        _reads_a_trial_point,
        _first_is_scaled,
        _first_has_a_loss_of_its_own,
        _each_reads_new_data,
        _goes_on_with_one_sequence,
        _revisits_one_input,
        _undoes_itself,
        _applies_a_given_function,
        _is_called_a_step,
    )
    return pair.same_code and any(sign(pair) for sign in signs)


def _is_called_a_step(pair: Pair) -> bool:
    names = f"{pair.callee.name if pair.callee else ''} {pair.b.accesses[0].name}"
    is_by_hand = pair.callee and not pair.loop and words_in(pair.callee.name) & words.STEP
    return bool(is_by_hand or words_in(names) & words.STEPPING)  # a flow's steps are layers


def _reads_a_trial_point(pair: Pair) -> bool:
    """The second alone reads `start + first`, and its result is added to `start` again.

    A residual layer's sum is carried on instead.
    """
    flow = pair.flow
    first, second = flow.body(pair.a), flow.body(pair.b)
    inputs, avoid = flow.inputs(pair.b), (NodeKind.OPTIMIZE, NodeKind.RUN)
    starts = flow.above(flow.inputs(pair.a), _WEIGHTED)
    for point in (inputs - first) & flow.below_until(first, inputs, avoid):
        readers = {n for n in flow.consumers[point] if flow.nodes[n].kind != NodeKind.SHAPE}
        if flow.nodes[point].kind in _SUMS and readers <= second:
            for start in starts.intersection(flow.nodes[point].inputs):
                sums = {n for n in flow.consumers[start] if flow.nodes[n].kind in _SUMS}
                if flow.leads(second, sums, avoid):
                    return True
    return False


def _is_product(node: ast.AST | None) -> bool:
    return isinstance(node, ast.BinOp) and isinstance(node.op, ast.Mult | ast.Div)


def _scaled_terms(nodes: Iterable[ast.AST]) -> list[set[str]]:
    """For each product that one of them adds, its two factors."""
    sums = (n for n in nodes if isinstance(n, ast.BinOp | ast.AugAssign) and not _is_product(n))
    terms = (term for total in sums for term in ast.iter_child_nodes(total) if _is_product(term))
    return [{ast.dump(t.left), ast.dump(t.right)} for t in terms if isinstance(t, ast.BinOp)]


def _is_given_a_scaled_sum(call: ast.AST | None) -> bool:
    """As in `f(y + dt * k)`."""
    return isinstance(call, ast.Call) and bool(_scaled_terms(call.args))


def _has_one_scale(pair: Pair, call: ast.Call) -> bool:
    """Damped residual layers have. A solver weighs its trial step and its result differently."""
    syntax, (trial, *_) = pair.workspace.syntax(pair.b.step.site.file), _scaled_terms(call.args)
    statements = (syntax.statement(call), *spread(syntax, call))
    terms = [term for s in statements for term in _scaled_terms(ast.walk(s))]
    return len(terms) > 1 and all(trial & term for term in terms)


def _first_is_scaled(pair: Pair) -> bool:
    """`y + dt * f(y)` is Euler's method as well as a damped residual layer."""
    parents, call = pair.workspace.syntax(pair.a.step.site.file).parents, pair.entry(pair.a)
    product = parents.get(call) if call else None
    is_term = product and _is_product(product) and isinstance(parents[product], ast.BinOp)
    return bool(is_term) or _is_given_a_scaled_sum(call)


def _first_has_a_loss_of_its_own(pair: Pair) -> bool:
    """Then it is, or is part of, a whole model whose prediction is fed back to it."""
    flow = pair.flow
    first, second = flow.body(pair.a), flow.body(pair.b)
    if any(flow.nodes[n].kind == NodeKind.RUN for node in first for n in flow.consumers[node]):
        return True
    end = max(second, default=0)
    scored = flow.above(flow.of_kind(NodeKind.OPTIMIZE), _WEIGHTED)  # no layer lies between
    if not flow.leads(first, {node for node in scored if node <= end}):
        return False  # spares the searches below, which cover the whole graph
    feeding = flow.above(second)
    way = flow.below(first, (NodeKind.OPTIMIZE, NodeKind.RUN)) & feeding
    aside = flow.below(way, _WEIGHTED) - way - feeding - flow.below(second)
    return NodeKind.OPTIMIZE in flow.kinds(flow.below(aside, _WEIGHTED) - aside)


def _revisits_one_input(pair: Pair) -> bool:
    """`f(x, f(x, guess))` refines an answer, where layers would pass `x` on."""
    one, other = (pair.node(copy.step) for copy in (pair.a, pair.b))
    if not (isinstance(one, ast.Call) and isinstance(other, ast.Call) and one.args and other.args):
        return False
    syntax = pair.workspace.syntax(pair.a.step.site.file)
    subject = ast.unparse(one.args[0])
    is_common = pair.flow.inputs(pair.a) & pair.flow.inputs(pair.b)
    if not is_common or subject != ast.unparse(other.args[0]):
        return False
    between = range(syntax.statement(one).lineno, syntax.statement(other).lineno)
    stores = (n for n in syntax.bindings.get(subject, ()) if isinstance(n, ast.expr))
    return not any(store.lineno in between for store in stores)


def _undoes_itself(pair: Pair) -> bool:
    """`f(f(x))` is compared with `x`, as in a cycle loss."""
    flow = pair.flow
    readers = {node for result in flow.body(pair.b) for node in flow.consumers[result]}
    compared = (n for n in readers if flow.nodes[n].kind in (NodeKind.SUBTRACT, NodeKind.DISTANCE))
    is_cycle = any(flow.inputs(pair.a).intersection(flow.nodes[n].inputs) for n in compared)
    return is_cycle and bool(flow.inputs(pair.b) & flow.body(pair.a)) and _is_set_alike(pair)


def _is_set_alike(pair: Pair) -> bool:
    return all(first == second for _, _, first, second in pair.arguments())


def _each_reads_new_data(pair: Pair) -> bool:
    """Beside a state, as a recurrence does that is written out step by step."""
    flow = pair.flow
    first, second = (flow.above(flow.inputs(copy), _WEIGHTED) for copy in (pair.a, pair.b))
    after_first = flow.below_until(flow.body(pair.a), second)
    joined = {n for node in second & after_first for n in flow.nodes[node].inputs}
    joined = (joined | flow.inputs(pair.b)) - after_first  # the pieces of one split are one node
    ends = [n for n in first if not flow.nodes[n].inputs or flow.nodes[n].kind in _WEIGHTED]
    fresh = second - first - after_first
    is_declared = any(r.is_input for node in fresh for r in flow.by_variable.get(node, ()))
    is_new = is_declared or flow.kinds(fresh) & {NodeKind.INPUT, NodeKind.SLICE}
    is_piece = NodeKind.SLICE in flow.kinds(joined) or reads_a_slice(pair) == "axis"
    return bool(is_new or is_piece) and len(ends) > 1 and not _is_an_upper_rnn(pair)


def _is_an_upper_rnn(pair: Pair) -> bool:
    """Its sequence is the first's result, and all else that it reads goes into the RNN too."""
    flow = pair.flow
    first, span = flow.body(pair.a), flow.span(pair.b.prefix, pair.b.time)
    runs = {node for node in flow.body(pair.b) if flow.nodes[node].kind == NodeKind.RNN}
    is_above = any(use.time in span and use.input in first for use in pair.trace.uses)
    return is_above and flow.inputs(pair.b) <= flow.above(runs)


def _goes_on_with_one_sequence(pair: Pair) -> bool:
    """An RNN reads one piece of a tensor, and from the state that it ends in, another."""
    flow = pair.flow
    first, second = (
        {flow.nodes[n].inputs for n in flow.inputs(copy) if flow.nodes[n].kind == NodeKind.SLICE}
        for copy in (pair.a, pair.b)
    )
    is_an_rnn = NodeKind.RNN in flow.kinds(flow.body(pair.b))
    return bool(first & second) and is_an_rnn and not _is_an_upper_rnn(pair)


def _applies_a_given_function(pair: Pair) -> bool:
    """A routine that takes any function may as well iterate it as stack it."""
    function = pair.function_at(pair.b.step.site)
    calls = [pair.node(copy.step) for copy in (pair.a, pair.b)]
    callees = {ast.unparse(call.func) if isinstance(call, ast.Call) else "" for call in calls}
    is_given = len(callees) == 1 and callees <= set(parameters_of(function) if function else ())
    return is_given and _is_set_alike(pair)


def stages_of_a_solver(pair: Pair) -> Evidence | None:
    call = pair.entry(pair.b)
    if not (pair.same_code and isinstance(call, ast.Call) and _is_given_a_scaled_sum(call)):
        return None
    if _reads_a_trial_point(pair) and not _has_one_scale(pair, call):
        sentence = "it is evaluated again a small step further on, as in a Runge-Kutta method"
        return Evidence(Intent.SHARE, Weight.FIRM, sentence)
    return None


HEURISTICS: tuple[Heuristic, ...] = (stages_of_a_solver,)
