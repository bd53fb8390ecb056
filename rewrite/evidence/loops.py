"""What a loop counts, and what each of its passes reads."""

from __future__ import annotations

import ast

from rewrite.evidence.pair import Loop, Pair, loop_names, loop_words, words_in
from rewrite.model.kinds import NodeKind
from rewrite.source.syntax import last_name, names_in

TIME_WORDS = {"t", "time", "step", "steps", "timestep", "timesteps", "seq", "sequence", "length"}
TIME_WORDS |= {"len", "frame", "frames", "word", "words", "token", "tokens", "unroll", "horizon"}
LAYER_WORDS = {"layer", "layers", "nlayers", "nlayer"}
DEPTH_WORDS = {"depth", "block", "blocks", "level", "levels", "stage", "stages", "stack", "stacks"}
DEPTH_WORDS |= LAYER_WORDS
_EXTENT_WORDS = {"length", "len", "horizon"}
_STEP_WORDS = {"step", "steps"}
_COUNT_WORDS = {"n", "num", "nb", "number", "of", "count", "max", "total"}


def indexes(pair: Pair, loop: Loop) -> list[ast.expr]:
    """The subscripts that hold the loop's variable."""
    if isinstance(loop, ast.While):
        return []
    whole = pair.workspace.syntax(pair.b.step.site.file).parents[loop]
    return [
        node.slice
        for node in ast.walk(whole if isinstance(loop, ast.comprehension) else loop)
        if isinstance(node, ast.Subscript)
        and names_in(node.slice) & names_in(loop.target, ast.Store)
    ]


def reads_a_slice(pair: Pair) -> str | None:
    """How a pass gets its own piece of one tensor: by `axis`, by `index`, or not at all."""
    loop, flow = pair.loop, pair.flow
    if loop is None or isinstance(loop, ast.While):
        return None
    outside = flow.inputs(pair.b) - flow.below(flow.body(pair.a))
    subscripts = indexes(pair, loop)
    counts = last_name(loop.iter) in ("range", "xrange")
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


def _weights(pair: Pair) -> set[int]:
    flow = pair.flow
    declared = {access.variable for access in pair.b.accesses}
    return {*declared, *flow.weights, *flow.of_kind(NodeKind.WEIGHTS)}


def counts_time(pair: Pair, loop: Loop, reads_data: bool) -> bool:
    """`t` may count `num_tasks`, and `flow_steps` or `upsampling_steps` are layers."""
    names = [words_in(name) for name in loop_names(loop)]
    if not isinstance(loop, ast.While) and words_in(ast.unparse(loop.target)) & _EXTENT_WORDS:
        return False  # `for length in ...` tries several, and is no walk along one
    if any(words & TIME_WORDS - _STEP_WORDS - {"t"} for words in names):
        return True
    counted = [words for words in names if words & (_COUNT_WORDS | _STEP_WORDS)]
    others = [words for words in counted if words - _COUNT_WORDS - TIME_WORDS]
    is_time = all(reads_data and words & _STEP_WORDS for words in others)
    return is_time and bool(loop_words(loop) & TIME_WORDS) and (reads_data or _is_open(pair))


def _is_open(pair: Pair) -> bool:
    """Whether a pass reads or gives anything but the state that it carries."""
    flow = pair.flow
    first, second = flow.body(pair.a), flow.body(pair.b)
    readers = {reader for node in first for reader in flow.consumers[node]}
    return bool(flow.inputs(pair.b) - flow.below(first) or readers - first - second)
