"""Two copies that start from one tensor may still hand their weights different values."""

from __future__ import annotations

import ast

from rewrite.evidence.pair import Pair
from rewrite.frameworks import tensorflow
from rewrite.model.flow import Instance
from rewrite.model.kinds import NodeKind, StepKind
from rewrite.model.trace import CallPath
from rewrite.source.syntax import last_name, names_in

_ARITHMETIC = {NodeKind.OP, NodeKind.ADD, NodeKind.SUBTRACT}


def prepares_differently(pair: Pair) -> bool:
    """By chance, by another branch, or by arithmetic that the loop's variable may enter."""
    flow = pair.flow
    if NodeKind.RANDOM in flow.kinds(flow.body(pair.b)) or _compares_two_masks(pair):
        return True
    first, second = (
        [
            (flow.nodes[node].kind, _as_written(pair, flow.nodes[node].path[len(copy.prefix) :]))
            for node in sorted(_ahead_of_the_weights(pair, copy))
        ]
        for copy in (pair.a, pair.b)
    )
    computes = any(kind in _ARITHMETIC for kind, _ in second)
    return first != second or (computes and _reads_the_turn(pair))


def _as_written(pair: Pair, route: CallPath) -> list[object]:
    """One call that is written out in both copies is the same step."""
    nodes = zip(route, map(pair.node, route), strict=True)
    return [ast.dump(node) if isinstance(node, ast.Call) else step for step, node in nodes]


def reads_one_input(pair: Pair) -> bool:
    """Also where each of two calls joins the same tensors for itself."""

    def parts(node: int) -> object:
        kind, _, inputs, *_ = pair.flow.nodes[node]
        return inputs if kind == NodeKind.CONCAT and inputs and not pair.loop else node

    first, second = (set(map(parts, pair.flow.inputs(copy))) for copy in (pair.a, pair.b))
    return first == second


def _compares_two_masks(pair: Pair) -> bool:
    """A cell's dropout is no operation of its own in a trace."""
    meetings = pair.flow.kinds(node for node, _, _ in pair.meetings)
    if not meetings & {NodeKind.SUBTRACT, NodeKind.DISTANCE}:
        return False
    made = pair.flow.accesses_under(pair.b)
    files = {step.site.file for access in made for step in access.owner or ()}
    return any(tensorflow.DROPOUT_WRAPPER in pair.workspace.file(file).text for file in files)


def _ahead_of_the_weights(pair: Pair, copy: Instance) -> set[int]:
    flow = pair.flow
    readers = {node for access in copy.accesses for node in flow.readers(access.variable)}
    return (flow.above(readers) - flow.below(readers)) & flow.body(copy)


def _reads_the_turn(pair: Pair) -> bool:
    """Other than to make a name."""
    loop = pair.loop
    if loop is None or isinstance(loop, ast.While):
        return loop is not None
    whole = pair.workspace.syntax(pair.b.step.site.file).parents[loop]
    nodes = list(ast.walk(whole if isinstance(loop, ast.comprehension) else loop))
    in_names = {part for node in nodes if is_a_template(node) for part in ast.walk(node)}
    read = (n for n in nodes if isinstance(n, ast.Name) and isinstance(n.ctx, ast.Load))
    return any(n.id in names_in(loop.target, ast.Store) and n not in in_names for n in read)


def varies_its_input(pair: Pair) -> bool:
    """An operation ahead of the weights takes the loop's variable, as `rot90(x, k)` does."""
    flow, loop = pair.flow, pair.loop
    if loop is None or isinstance(loop, ast.While):
        return False
    ahead = _ahead_of_the_weights(pair, pair.b)
    paths = (flow.nodes[node].path[len(pair.b.prefix) :] for node in ahead)
    calls = {pair.node(step) for path in paths for step in path if step.kind == StepKind.CALL}
    calls -= {pair.node(step) for access in pair.b.accesses for step in access.path}
    return any(call and names_in(call) & names_in(loop.target, ast.Store) for call in calls)


def is_a_template(node: ast.AST) -> bool:
    if isinstance(node, ast.BinOp):
        return isinstance(getattr(node.left, "value", None), str)
    is_format = isinstance(node, ast.Call) and last_name(node) == "format"
    return is_format or isinstance(node, ast.JoinedStr)
