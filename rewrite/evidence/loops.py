"""What a loop counts, and what each of its passes reads."""

from __future__ import annotations

import ast

from rewrite.evidence import words
from rewrite.evidence.pair import Loop, Pair, loop_names, loop_words
from rewrite.evidence.words import words_in
from rewrite.model.kinds import NodeKind
from rewrite.source.syntax import last_name, names_in


def counted_words(loop: Loop) -> set[str]:
    """Those of what a loop runs over. Its variable has whatever name came to mind."""
    if isinstance(loop, ast.While):
        return loop_words(loop)
    return words_in(ast.unparse(loop.iter)) - {"len"}


def counts_another_depth(loop: Loop) -> bool:
    """`search_depth` and `noise_levels` count no layers."""
    named = [used for used in map(words_in, loop_names(loop)) if used & words.DEPTH]
    plain = words.LEVEL | words.COUNT | words.NETWORK
    return bool(named) and all(used & words.LEVEL and used - plain for used in named)


def indexes(pair: Pair, loop: Loop) -> list[ast.expr]:
    """The subscripts that hold the loop's variable, and may pick data: no layer, and no size."""
    if isinstance(loop, ast.While):
        return []
    parents = pair.workspace.syntax(pair.b.step.site.file).parents
    nodes = list(ast.walk(parents[loop] if isinstance(loop, ast.comprehension) else loop))
    called = {ast.unparse(node.func) for node in nodes if isinstance(node, ast.Call)}
    own, counts_depth = names_in(loop.target, ast.Store), loop_words(loop) & words.DEPTH
    return [
        node.slice
        for node in nodes
        if isinstance(node, ast.Subscript)
        and names_in(node.slice) & own
        and called.isdisjoint(map(ast.unparse, (node, *getattr(parents[node], "targets", ()))))
        and not (counts_depth and words_in(last_name(node.value)) & words.SIZE)
    ]


def reads_a_slice(pair: Pair) -> str | None:
    """How a pass gets its own piece of one tensor: by `axis`, by `index`, or not at all."""
    loop, flow = pair.loop, pair.flow
    if loop is None or isinstance(loop, ast.While):
        return None
    outside = flow.inputs(pair.b) - flow.below(flow.body(pair.a))
    subscripts = indexes(pair, loop)
    counts = last_name(loop.iter) in ("range", "xrange") or counted_words(loop) & words.SIZE
    if flow.kinds(outside) & {NodeKind.SLICE, NodeKind.RNN} and (subscripts or not counts):
        return "axis"
    if NodeKind.SLICE in flow.kinds(flow.span(pair.b.prefix, pair.b.time)) and subscripts:
        return "axis" if any(isinstance(index, ast.Tuple) for index in subscripts) else "index"
    return None


def carries_a_state(pair: Pair) -> bool:
    """Into the weights of the next pass, which a running sum does not."""
    flow = pair.flow
    earlier = flow.below(flow.body(pair.a), (NodeKind.OPTIMIZE, NodeKind.RUN)) & flow.body(pair.b)
    return pair.chained and any(earlier.intersection(flow.consumers[w]) for w in _weights(pair))


def steps_a_cell(loop: Loop) -> bool:
    """As in `for x in inputs: output, state = cell(x, state)`, with one cell for all passes."""
    if not isinstance(loop, ast.For) or last_name(loop.iter).endswith("range"):
        return False
    items, stored = names_in(loop.target, ast.Store), names_in(loop, ast.Store)
    for statement in loop.body:
        match statement:
            case ast.Assign(
                targets=[ast.Tuple(elts=[_, ast.Name(id=new)])],
                value=ast.Call(func=cell, args=[given, ast.Name(id=old), *_]),
            ) if new == old and names_in(given) & items and not names_in(cell) & stored:
                return bool(words_in(last_name(cell)) & words.CELL)
    return False


def hands_on_a_cells_state(loop: Loop) -> bool:
    """As `h = cell(message, [h])[0]` does. In a stack, a layer's result is the next one's input."""
    body = getattr(loop, "body", ())
    for statement in (line for line in body if isinstance(line, ast.Assign)):
        call = statement.value.value if type(statement.value) is ast.Subscript else statement.value
        if isinstance(call, ast.Call) and call.args[1:]:
            others = (names_in(line, ast.Store) for line in body if line is not statement)
            carried = names_in(statement, ast.Store).difference(names_in(call.args[0]), *others)
            if words_in(last_name(call.func)) & words.CELL and names_in(call.args[1]) & carried:
                return True
    return False


def _weights(pair: Pair) -> set[int]:
    flow = pair.flow
    declared = {access.variable for access in pair.b.accesses}
    return {*declared, *flow.weights, *flow.of_kind(NodeKind.WEIGHTS)}


def counts_time(pair: Pair, loop: Loop, reads_data: bool) -> bool:
    """`t` may count `num_tasks`, and `flow_steps` or `upsampling_steps` are layers."""
    names = [words_in(name) for name in loop_names(loop)]
    if not isinstance(loop, ast.While) and words_in(ast.unparse(loop.target)) & words.EXTENT:
        return False  # `for length in ...` tries several, and is no walk along one
    is_configured = any(
        type(b) is int for _, b in pair.settings.values() if b != pair.b.step.iteration
    )
    if is_configured and not reads_data:
        return False
    if any(used & words.TIME - words.STEP - {"t"} for used in names):
        return True
    counted = [used for used in names if used & (words.COUNT | words.STEP)]
    others = [used for used in counted if used - words.COUNT - words.TIME]
    is_time = all(reads_data and used & words.STEP for used in others)
    return is_time and bool(loop_words(loop) & words.TIME) and (reads_data or _is_open(pair))


def _is_open(pair: Pair) -> bool:
    """Whether a pass reads or gives anything but the state that it carries."""
    flow = pair.flow
    first, second = flow.body(pair.a), flow.body(pair.b)
    readers = {reader for node in first for reader in flow.consumers[node]}
    return bool(flow.inputs(pair.b) - flow.below(first) or readers - first - second)
