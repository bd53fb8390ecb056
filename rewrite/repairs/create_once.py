"""Making last what is made anew in code that runs again and again."""

from __future__ import annotations

import ast
import re
from collections.abc import Callable
from functools import partial

from codemods import attributes, blocks, fold, functions, hoist
from codemods.declined import Declined
from codemods.editor import Editor
from codemods.slicing import HoistTarget
from rewrite.evidence.recreation import restarts
from rewrite.model.fault import Intent, Recreation
from rewrite.model.kinds import Repeat, StepKind
from rewrite.model.trace import CallPath, Origin, VariableAccess, common_prefix, readable
from rewrite.repairs.context import RepairContext, Strategy
from rewrite.source.syntax import last_name


def _need(context: RepairContext, sample: VariableAccess, depth: int) -> HoistTarget:
    step = sample.path[depth]
    call = context.call(step)
    name = readable(sample.name).rpartition("/")[2].replace("…", "")
    is_named = not sample.numbered or any(keyword.arg == "name" for keyword in call.keywords)
    kind = re.sub(r"(?<=[a-z])(?=[A-Z])", "_", last_name(call)).lower().removeprefix("make_")
    hint = name if is_named and name else kind
    inherits = sample.origin not in (Origin.OBJECT, Origin.PLAIN)
    return HoistTarget(call, None, context.source(step).text(call), hint, str(step.site), inherits)


def _raised(
    context: RepairContext, editor: Editor, recreation: Recreation, top: int
) -> tuple[HoistTarget, int]:
    """The need as the function that holds step `top` has it, and the depth of its call there."""
    path, hoist_target, depth = (
        recreation.sample.path,
        _need(context, recreation.sample, recreation.maker),
        recreation.maker,
    )
    others = {r.path[top : recreation.maker] for made in recreation.rounds for r in made}
    for level in reversed(range(top, recreation.maker)):
        if edge := context.edge(path, level):
            if len({tuple(step.site for step in route) for route in others}) > 1:
                raise Declined("the helper that makes it is called from several places")
            (hoist_target,), depth = hoist.pass_each(editor, edge, [hoist_target]), level
    return hoist_target, depth


def _passes(
    context: RepairContext, recreation: Recreation, hoist_target: HoistTarget
) -> ast.AST | None:
    """The loop whose passes get one each."""
    if context.decision.intent is not Intent.SEPARATE or not recreation.inner:
        return None
    step = recreation.inner[0].divergences[0][0].step
    source, loop = context.source(step), context.node(step)
    is_around = step.kind == StepKind.LOOP and source.function(loop) is source.function(
        hoist_target.call
    )
    if len(recreation.inner) > 1 or not is_around:
        raise Declined("the copies to keep apart are not the passes of one loop")
    return loop


def _last_method(context: RepairContext, recreation: Recreation) -> int | None:
    """The first step in the innermost method on the way to the maker."""
    path, found, method = recreation.sample.path, None, None
    for depth in range(recreation.start, recreation.maker + 1):
        source = context.source(path[depth])
        function = source.function(context.node(path[depth]))
        if function and function is not method and source.is_method(function):
            found, method = (depth, function) if function.name != "__init__" else (found, method)
    return found


def move_out(
    context: RepairContext, editor: Editor, recreation: Recreation, as_keras: bool = False
) -> None:
    in_method = _last_method(context, recreation)
    top = recreation.start if in_method is None else in_method
    hoist_target, depth = _raised(context, editor, recreation, top)
    source = context.source(recreation.sample.path[depth])
    if as_keras:
        hoist_target = hoist_target._replace(
            expression=_tracked_by_keras(source.file.code, hoist_target.expression)
        )
    restart = restarts(recreation, context.decision, context.flow)
    if restart and hoist_target.keyword:
        raise Declined("it would have to be reset in a helper")
    move = attributes.before_function if in_method is None else attributes.to_owner
    move(editor, source, hoist_target, _passes(context, recreation, hoist_target), restart)


def _tracked_by_keras(code: str, expression: str) -> str:
    """Keras 3 does not track a bare tf.Variable."""
    spelled = re.search(r"\b(?:tf\.)?keras(?=\.)", code)
    if not spelled or not re.match(r"tf\.Variable\(", expression):
        raise Declined("it is no tf.Variable in a Keras layer")
    return spelled[0] + expression.removeprefix("tf")


def move_above_loop(context: RepairContext, editor: Editor, recreation: Recreation) -> None:
    if context.decision.intent is not Intent.SHARE:
        raise Declined("the copies to keep apart are made in a training loop")
    step = recreation.sample.path[recreation.outermost]
    hoist_target, _ = _raised(context, editor, recreation, recreation.outermost + 1)
    attributes.before_loop(editor, context.source(step), hoist_target, context.node(step))


def make_lazily(context: RepairContext, editor: Editor, recreation: Recreation) -> None:
    """For what needs its input's shape, in a class that has no `build`."""
    if context.decision.intent is not Intent.SHARE:
        raise Declined("only one thing, kept from call to call, can be made at its first use")
    step = recreation.sample.path[recreation.maker]
    attributes.at_first_use(
        editor, context.source(step), _need(context, recreation.sample, recreation.maker)
    )


def move_all_above_loop(context: RepairContext, editor: Editor, recreation: Recreation) -> None:
    step, needs = recreation.sample.path[recreation.start - 1], []
    for first, *_ in recreation.rounds:
        if step.kind != StepKind.LOOP or context.edges(
            first.path, recreation.start, len(first.path)
        ):
            raise Declined("it is not made in the loop itself")
        needs.append(_need(context, first, -1))
    hoist.out_of_loop(editor, context.source(step), context.node(step), needs, context.is_pure)


def template(context: RepairContext, editor: Editor, recreation: Recreation, inward: int) -> None:
    path = recreation.sample.path
    edges = context.edges(path, max(recreation.start - 1, 0), len(path))
    # The function that opens the scope is the model; those above it run it.
    scoped = [
        number
        for number, edge in enumerate(edges)
        if any(last_name(node) == "variable_scope" for node in ast.walk(edge.callee))
    ]
    number = min(scoped, default=len(edges) - 1) + inward
    if not 0 <= number < len(edges):
        raise Declined("the variables are not made in a function")
    functions.make_template(editor, edges[number].callee_source, edges[number].callee)


def move_out_of_block(context: RepairContext, editor: Editor, recreation: Recreation) -> None:
    sample = recreation.sample
    is_layer_function = sample.origin is Origin.STORE and sample.api != "get_variable"
    if (
        is_layer_function
        or recreation.inner
        or any(s.kind == StepKind.WITH for s in sample.path[recreation.start :])
    ):
        raise Declined("what makes it cannot stand outside the function")
    move_out(context, editor, recreation)


def template_block(context: RepairContext, editor: Editor, recreation: Recreation) -> None:
    step = recreation.sample.path[recreation.start]
    source, node = context.source(step), context.node(step)
    body = next(n for n in source.ancestors(node) if isinstance(n, ast.FunctionDef | ast.Lambda))
    calls = (call for call in source.numbered if isinstance(call, ast.Call) and call.args)
    given = [call.args[0] for call in calls if last_name(call) == "Function"]
    own = [f for f in given if f is body or last_name(f) == getattr(body, "name", None)]
    if len(own) != 1:
        raise Declined("the function is not given to exactly one td.Function in its file")
    fold.template_function(editor, source, own[0])


def trace_each(context: RepairContext, editor: Editor, recreation: Recreation) -> None:
    holder = next(r.holder for r in recreation.sample.callbacks if r.depth == recreation.start)
    calls: dict[CallPath, VariableAccess] = {}
    for access in context.violation.accesses:
        depth = next(r.depth for r in access.callbacks if r.holder == holder)
        calls[access.path[:depth]] = access
    source = context.source(recreation.sample.path[recreation.maker])
    if any(context.source(path[-1]) is not source for path in calls):
        raise Declined("the function is called from several files")
    places = {context.call(path[-1]): _own_stretch(context, path, calls) for path in calls}
    edge = context.edge(recreation.sample.path, recreation.maker)
    callee = edge and (edge.callee_source, edge.callee)
    is_imported = context.workspace.is_imported(source.file.path)
    functions.trace_each(editor, source, places, callee, is_imported)


def _own_stretch(
    context: RepairContext, path: CallPath, calls: dict[CallPath, VariableAccess]
) -> ast.stmt:
    """The outermost statement around a call, in its function, that serves one model alone."""
    source, call, owner = context.source(path[-1]), context.call(path[-1]), calls[path].owner or ()
    rivals = (other for other in calls if other != path and other[-1].site == path[-1].site)
    depth = max([common_prefix(path, owner), *(common_prefix(path, r) + 1 for r in rivals)])
    nodes = [context.node(step) for step in path[min(depth, len(path) - 1) :]]
    inside = [
        n for n in nodes if n in source.parents and source.function(n) is source.function(call)
    ]
    return blocks.run_between(source, inside[:1])[0]


def strategies(context: RepairContext, recreation: Recreation) -> list[Strategy]:
    is_apart = context.decision.intent is Intent.SEPARATE
    title = "Share these weights: make them once"
    if is_apart:
        title = "Give each its own weights: make one for each pass"
        title = (
            title if recreation.inner else "Start afresh on each call: make it once, and reset it"
        )
    before_loop = f"{title}, before the loop"
    ways: list[tuple[str, Callable[..., None]]]
    if recreation.kind == Repeat.LATE:
        ways = [("Build in a fresh graph: a tf.function for each model", trace_each)]
    elif recreation.kind == Repeat.LOOP:
        ways = [(before_loop, move_above_loop)]
    elif recreation.kind == Repeat.BLOCK:
        ways = [
            (title, move_out_of_block),
            ("Share these weights: make a template", template_block),
        ]
    elif recreation.kind == Repeat.UNSTORED:
        templates = (partial(template, inward=n) for n in (0, -1, 1))
        ways = [("Share these weights: make a template", way) for way in templates]
        ways.append((before_loop, move_all_above_loop))
    else:
        ways = [(title, move_out), (title, partial(move_out, as_keras=True))]
        ways.append((f"{title}, at the first call", make_lazily))
    return [Strategy(name, partial(way, recreation=recreation)) for name, way in ways]
