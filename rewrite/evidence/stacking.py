"""Evidence that the passes of a loop are the layers of a stack, or the members of an ensemble."""

from __future__ import annotations

import ast

from rewrite.evidence import words
from rewrite.evidence.feeding import is_a_template
from rewrite.evidence.loops import counted_words, counts_another_depth, reads_a_slice
from rewrite.evidence.pair import Loop, Pair, loop_words, separate
from rewrite.evidence.stepping import may_be_steps
from rewrite.evidence.words import words_in
from rewrite.frameworks import tensorflow
from rewrite.model.fault import HINT, Evidence, Weight
from rewrite.model.flow import LOADS
from rewrite.model.kinds import NodeKind
from rewrite.model.trace import Origin, within
from rewrite.source.syntax import last_name, names_in


def loop_over_layers(pair: Pair) -> Evidence | None:
    if not pair.loop or not pair.chained:
        return None
    used = loop_words(pair.loop) | _name_scope_words(pair) & words.DEPTH
    if pair.is_input:
        return None
    if not used & words.LAYER and (may_be_steps(pair) or _climbs_a_tree(pair, used)):
        return None  # a signal has blocks too, a tree has levels, and a search has a depth
    if used & words.DEPTH and not (used & words.TIME and reads_a_slice(pair)):
        weight = HINT if counts_another_depth(pair.loop) else Weight.FIRM
        return separate(weight, "the loop counts layers, and each feeds the next")
    if _counts_residual_units(pair, pair.loop) and not reads_a_slice(pair):
        return separate(Weight.WEAK, "the loop counts residual units, and each feeds the next")
    if reads_a_slice(pair) or counted_words(pair.loop) & words.TIME:
        return None
    if not isinstance(pair.loop, ast.While) and _iterates_over_sizes(pair, pair.loop.iter):
        return separate(Weight.WEAK, "the loop runs over a list of layer sizes")
    if used & words.TIME:
        return None
    if pair.b.accesses[0].origin is Origin.OBJECT and _calls_its_items(pair.loop):
        return separate(Weight.FIRM, "each pass runs the next layers of a list")
    new_cell = all(r.owner and within(r.owner, pair.b.prefix) for r in pair.b.accesses)
    if new_cell and NodeKind.RNN in pair.flow.kinds(pair.flow.body(pair.b)):
        return separate(Weight.FIRM, "each pass runs a new cell over the last one's output")
    return None


def _counts_residual_units(pair: Pair, loop: Loop) -> bool:
    """An RNN has units too, so what a pass makes has to be called a residual one."""
    if isinstance(loop, ast.While) or last_name(loop.iter) != "range":
        return False
    made = words_in(f"{pair.callee.name if pair.callee else ''} {pair.b.accesses[0].name}")
    is_recurrent = made & words.RECURRENT or loop_words(loop) & words.TIME
    return bool(loop_words(loop) & words.UNIT and made & words.RESIDUAL and not is_recurrent)


def _climbs_a_tree(pair: Pair, used: set[str]) -> bool:
    """A level of a tree uses its weights at each node, and the next has fewer nodes."""
    name = pair.b.accesses[0].name
    first, second = (
        sum(access.name == name for access in pair.flow.accesses_under(copy))
        for copy in (pair.a, pair.b)
    )
    return second < first or (first > 1 and bool(used & words.LEVEL))


def _calls_its_items(loop: Loop) -> bool:
    items = set() if isinstance(loop, ast.While) else names_in(loop.target, ast.Store)
    callees = (node.func for node in ast.walk(loop) if isinstance(node, ast.Call))
    return any(isinstance(callee, ast.Name) and callee.id in items for callee in callees)


def _name_scope_words(pair: Pair) -> set[str]:
    """What the name scope that each pass opens calls it."""
    block = pair.node(pair.route(pair.b.accesses[0])[0])
    items = block.items if isinstance(block, ast.With) else []
    named = (
        i
        for i in items
        if last_name(i.context_expr) == tensorflow.NAME_SCOPE and len(names_in(i)) > 1
    )
    texts = (n.value for item in named for n in ast.walk(item) if isinstance(n, ast.Constant))
    return words_in(" ".join(text for text in texts if isinstance(text, str)))


def _iterates_over_sizes(pair: Pair, source: ast.expr) -> bool:
    if isinstance(source, ast.Call) and last_name(source) == "enumerate" and source.args:
        source = source.args[0]
    if isinstance(source, ast.List | ast.Tuple):
        return all(type(getattr(item, "value", None)) is int for item in source.elts)
    if last_name(source).endswith("range"):
        return False
    iterations = (pair.a.step.iteration, pair.b.step.iteration)
    sizes = ((a, b) for _, _, a, b in pair.arguments() if type(a) is int and type(b) is int)
    configured = any(a != b and (a, b) != iterations for a, b in sizes)
    return configured or bool(words_in(last_name(source)) & words.SIZE)


def named_by_the_count(pair: Pair) -> Evidence | None:
    """`"block%d" % n` in `for i in range(n)`, where the index was meant."""
    loop, call = pair.loop, pair.entry(pair.b)
    if not isinstance(loop, ast.For) or not call or not pair.chained or may_be_steps(pair):
        return None
    counts = loop.iter.args if isinstance(loop.iter, ast.Call) else []
    texts = (n for n in ast.walk(call) if is_a_template(n))
    filled = {ast.dump(part) for text in texts for part in ast.walk(text)}
    is_unread = not names_in(loop) & names_in(loop.target, ast.Store)
    if is_unread and any(names_in(count) and ast.dump(count) in filled for count in counts):
        return separate(Weight.FIRM, "each pass is named by the loop's count, not by its index")
    return None


def objects_in_a_row(pair: Pair) -> Evidence | None:
    loop, call = pair.loop, pair.entry(pair.b)
    if not isinstance(loop, ast.For) or not isinstance(call, ast.Call) or not pair.chained:
        return None
    is_own_method = names_in(call.func) & names_in(loop.target, ast.Store)
    blocks = (pair.node(step) for step in pair.route(pair.b.accesses[0]))
    opened = (i.context_expr for b in blocks if isinstance(b, ast.With) for i in b.items)
    is_named = any(
        last_name(one) == tensorflow.NAME_SCOPE and "self" in names_in(one) for one in opened
    )
    if is_own_method and is_named and not (reads_a_slice(pair) or loop_words(loop) & words.TIME):
        sentence = "each pass feeds another object, whose name reaches only a name scope"
        return separate(Weight.FIRM, sentence)
    return None


def whole_models_built_alike(pair: Pair) -> Evidence | None:
    """Members of an ensemble. Buckets, towers and folds differ in something, or run between."""
    flow, loop = pair.flow, pair.loop
    if loop is None or isinstance(loop, ast.While) or flow.inputs(pair.b) or pair.meetings:
        return None
    whole = pair.workspace.syntax(pair.b.step.site.file).parents[loop]
    read = names_in(whole if isinstance(loop, ast.comprehension) else loop)
    is_whole = {NodeKind.INPUT, NodeKind.OPTIMIZE} <= flow.kinds(
        flow.span(pair.b.prefix, pair.b.time)
    )
    end = flow.span(pair.b.prefix, pair.b.time).stop
    if is_whole and not read & names_in(loop.target, ast.Store):
        if not flow.between(pair.a.time, end, NodeKind.SESSION, NodeKind.RUN, *LOADS):
            sentence = "each is a whole model with its own optimizer: shared, one would be idle"
            return separate(Weight.FIRM, sentence)
    return None
