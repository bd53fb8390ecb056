"""One copy feeds the other in a stack of layers, but also in the steps of one function."""

from __future__ import annotations

import ast

from rewrite.intent.pair import Pair, Witness
from rewrite.model.fault import Evidence, Intent, Weight
from rewrite.source.syntax import parameters_of

_WEIGHTED = ("layer", "rnn", "lookup")
_SUMS = ("add", "subtract")


def may_be_steps(pair: Pair) -> bool:
    ways = (_reads_a_trial_point, _each_reads_new_data, _applies_a_given_function)
    return pair.same_code and any(way(pair) for way in ways)


def _reads_a_trial_point(pair: Pair) -> bool:
    """The second alone reads `start + first`, and its result is added to `start` again.

    A residual layer's sum is carried on instead.
    """
    flow = pair.flow
    first, second = flow.body(pair.a), flow.body(pair.b)
    after_first, after_second = (flow.below(body, ("optimize", "run")) for body in (first, second))
    starts = flow.above(flow.inputs(pair.a), _WEIGHTED)
    for point in flow.inputs(pair.b) & (after_first - first):
        readers = {n for n in flow.consumers[point] if flow.nodes[n].kind != "shape"}
        if flow.nodes[point].kind in _SUMS and readers <= second:
            for start in starts.intersection(flow.nodes[point].inputs):
                if flow.kinds(after_second.intersection(flow.consumers[start])) & set(_SUMS):
                    return True
    return False


def _each_reads_new_data(pair: Pair) -> bool:
    """Beside a state, as a recurrence does that is written out step by step."""
    flow = pair.flow
    first, second = (flow.above(flow.inputs(copy), _WEIGHTED) for copy in (pair.a, pair.b))
    second -= flow.below(flow.body(pair.a))
    ends = [n for n in first if not flow.nodes[n].inputs or flow.nodes[n].kind in _WEIGHTED]
    is_new = "input" in flow.kinds(second - first) or "slice" in flow.kinds(second)
    return is_new and len(ends) > 1


def _applies_a_given_function(pair: Pair) -> bool:
    """A routine that takes any function may as well iterate it as stack it."""
    function = pair.function_at(pair.b.step.site)
    calls = [pair.node(copy.step) for copy in (pair.a, pair.b)]
    callees = {ast.unparse(call.func) if isinstance(call, ast.Call) else "" for call in calls}
    is_given = len(callees) == 1 and callees <= set(parameters_of(function) if function else ())
    return is_given and all(first == second for _, _, first, second in pair.arguments())


def stages_of_a_solver(pair: Pair) -> Evidence | None:
    call = pair.node(pair.route(pair.b.requests[0])[0] if pair.loop else pair.b.step)
    operators = (n.op for n in ast.walk(call) if isinstance(n, ast.BinOp)) if call else ()
    has_step_size = any(isinstance(operator, ast.Mult | ast.Div) for operator in operators)
    if pair.same_code and has_step_size and _reads_a_trial_point(pair):
        sentence = "it is evaluated again a small step further on, as in a Runge-Kutta method"
        return Evidence(Intent.SHARE, Weight.FIRM, sentence)
    return None


WITNESSES: tuple[Witness, ...] = (stages_of_a_solver,)
