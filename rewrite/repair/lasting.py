"""Making last what is made anew in code that runs again and again."""

from __future__ import annotations

import ast
import re
from collections.abc import Callable
from functools import partial

from codemods import attributes, blocks, fold, functions, hoist
from codemods.declined import Declined
from codemods.editor import Editor
from codemods.lifting import Need
from rewrite.intent.remaking import restarts
from rewrite.model.fault import Intent, Remaking
from rewrite.model.trace import Origin, Path, Request, common_prefix, readable
from rewrite.repair.scene import Scene, Strategy
from rewrite.source.syntax import last_name


def _need(scene: Scene, sample: Request, depth: int) -> Need:
    step = sample.path[depth]
    call = scene.call(step)
    name = readable(sample.name).rpartition("/")[2].replace("…", "")
    is_named = not sample.numbered or any(keyword.arg == "name" for keyword in call.keywords)
    kind = re.sub(r"(?<=[a-z])(?=[A-Z])", "_", last_name(call)).lower().removeprefix("make_")
    hint = name if is_named and name else kind
    inherits = sample.origin not in (Origin.OBJECT, Origin.PLAIN)
    return Need(call, None, scene.source(step).text(call), hint, str(step.site), inherits)


def _raised(scene: Scene, editor: Editor, remaking: Remaking, top: int) -> tuple[Need, int]:
    """The need as the function that holds step `top` has it, and the depth of its call there."""
    path, need, depth = (
        remaking.sample.path,
        _need(scene, remaking.sample, remaking.maker),
        remaking.maker,
    )
    others = {r.path[top : remaking.maker] for made in remaking.rounds for r in made}
    for level in reversed(range(top, remaking.maker)):
        if hop := scene.hop(path, level):
            if len({tuple(step.site for step in route) for route in others}) > 1:
                raise Declined("the helper that makes it is called from several places")
            (need,), depth = hoist.pass_each(editor, hop, [need]), level
    return need, depth


def _passes(scene: Scene, remaking: Remaking, need: Need) -> ast.AST | None:
    """The loop whose passes get one each."""
    if scene.decision.intent is not Intent.SEPARATE or not remaking.inner:
        return None
    step = remaking.inner[0].partings[0][0].step
    source, loop = scene.source(step), scene.node(step)
    is_around = step.kind == "loop" and source.function(loop) is source.function(need.call)
    if len(remaking.inner) > 1 or not is_around:
        raise Declined("the copies to keep apart are not the passes of one loop")
    return loop


def _last_method(scene: Scene, remaking: Remaking) -> int | None:
    """The first step in the innermost method on the way to the maker."""
    path, found, method = remaking.sample.path, None, None
    for depth in range(remaking.start, remaking.maker + 1):
        source = scene.source(path[depth])
        function = source.function(scene.node(path[depth]))
        if function and function is not method and source.is_method(function):
            found, method = (depth, function) if function.name != "__init__" else (found, method)
    return found


def move_out(scene: Scene, editor: Editor, remaking: Remaking, as_keras: bool = False) -> None:
    in_method = _last_method(scene, remaking)
    top = remaking.start if in_method is None else in_method
    need, depth = _raised(scene, editor, remaking, top)
    source = scene.source(remaking.sample.path[depth])
    if as_keras:
        need = need._replace(expression=_tracked_by_keras(source.file.code, need.expression))
    restart = restarts(remaking, scene.decision, scene.flow)
    if restart and need.keyword:
        raise Declined("it would have to be reset in a helper")
    move = attributes.before_function if in_method is None else attributes.to_owner
    move(editor, source, need, _passes(scene, remaking, need), restart)


def _tracked_by_keras(code: str, expression: str) -> str:
    """Keras 3 does not track a bare tf.Variable."""
    spelled = re.search(r"\b(?:tf\.)?keras(?=\.)", code)
    if not spelled or not re.match(r"tf\.Variable\(", expression):
        raise Declined("it is no tf.Variable in a Keras layer")
    return spelled[0] + expression.removeprefix("tf")


def move_above_loop(scene: Scene, editor: Editor, remaking: Remaking) -> None:
    if scene.decision.intent is not Intent.SHARE:
        raise Declined("the copies to keep apart are made in a training loop")
    step = remaking.sample.path[remaking.outermost]
    need, _ = _raised(scene, editor, remaking, remaking.outermost + 1)
    attributes.before_loop(editor, scene.source(step), need, scene.node(step))


def make_lazily(scene: Scene, editor: Editor, remaking: Remaking) -> None:
    """For what needs its input's shape, in a class that has no `build`."""
    if scene.decision.intent is not Intent.SHARE:
        raise Declined("only one thing, kept from call to call, can be made at its first use")
    step = remaking.sample.path[remaking.maker]
    attributes.at_first_use(
        editor, scene.source(step), _need(scene, remaking.sample, remaking.maker)
    )


def move_all_above_loop(scene: Scene, editor: Editor, remaking: Remaking) -> None:
    step, needs = remaking.sample.path[remaking.start - 1], []
    for first, *_ in remaking.rounds:
        if step.kind != "loop" or scene.hops(first.path, remaking.start, len(first.path)):
            raise Declined("it is not made in the loop itself")
        needs.append(_need(scene, first, -1))
    hoist.out_of_loop(editor, scene.source(step), scene.node(step), needs, scene.is_pure)


def template(scene: Scene, editor: Editor, remaking: Remaking, inward: int) -> None:
    path = remaking.sample.path
    hops = scene.hops(path, max(remaking.start - 1, 0), len(path))
    # The function that opens the scope is the model; those above it run it.
    scoped = [
        number
        for number, hop in enumerate(hops)
        if any(last_name(node) == "variable_scope" for node in ast.walk(hop.callee))
    ]
    number = min(scoped, default=len(hops) - 1) + inward
    if not 0 <= number < len(hops):
        raise Declined("the variables are not made in a function")
    functions.make_template(editor, hops[number].callee_source, hops[number].callee)


def move_out_of_block(scene: Scene, editor: Editor, remaking: Remaking) -> None:
    sample = remaking.sample
    is_layer_function = sample.origin is Origin.STORE and sample.api != "get_variable"
    if (
        is_layer_function
        or remaking.inner
        or any(s.kind == "with" for s in sample.path[remaking.start :])
    ):
        raise Declined("what makes it cannot stand outside the function")
    move_out(scene, editor, remaking)


def template_block(scene: Scene, editor: Editor, remaking: Remaking) -> None:
    step = remaking.sample.path[remaking.start]
    source, node = scene.source(step), scene.node(step)
    body = next(n for n in source.ancestors(node) if isinstance(n, ast.FunctionDef | ast.Lambda))
    calls = (call for call in source.numbered if isinstance(call, ast.Call) and call.args)
    given = [call.args[0] for call in calls if last_name(call) == "Function"]
    own = [f for f in given if f is body or last_name(f) == getattr(body, "name", None)]
    if len(own) != 1:
        raise Declined("the function is not given to exactly one td.Function in its file")
    fold.template_function(editor, source, own[0])


def trace_each(scene: Scene, editor: Editor, remaking: Remaking) -> None:
    holder = next(r.holder for r in remaking.sample.reruns if r.depth == remaking.start)
    calls: dict[Path, Request] = {}
    for request in scene.fault.requests:
        depth = next(r.depth for r in request.reruns if r.holder == holder)
        calls[request.path[:depth]] = request
    source = scene.source(remaking.sample.path[remaking.maker])
    if any(scene.source(path[-1]) is not source for path in calls):
        raise Declined("the function is called from several files")
    places = {scene.call(path[-1]): _own_stretch(scene, path, calls) for path in calls}
    hop = scene.hop(remaking.sample.path, remaking.maker)
    callee = hop and (hop.callee_source, hop.callee)
    is_imported = scene.workspace.is_imported(source.file.path)
    functions.trace_each(editor, source, places, callee, is_imported)


def _own_stretch(scene: Scene, path: Path, calls: dict[Path, Request]) -> ast.stmt:
    """The outermost statement around a call, in its function, that serves one model alone."""
    source, call, owner = scene.source(path[-1]), scene.call(path[-1]), calls[path].owner or ()
    rivals = (other for other in calls if other != path and other[-1].site == path[-1].site)
    depth = max([common_prefix(path, owner), *(common_prefix(path, r) + 1 for r in rivals)])
    nodes = [scene.node(step) for step in path[min(depth, len(path) - 1) :]]
    inside = [
        n for n in nodes if n in source.parents and source.function(n) is source.function(call)
    ]
    return blocks.run_between(source, inside[:1])[0]


def strategies(scene: Scene, remaking: Remaking) -> list[Strategy]:
    is_apart = scene.decision.intent is Intent.SEPARATE
    title = "Share these weights: make them once"
    if is_apart:
        title = "Give each its own weights: make one for each pass"
        title = title if remaking.inner else "Start afresh on each call: make it once, and reset it"
    before_loop = f"{title}, before the loop"
    ways: list[tuple[str, Callable[..., None]]]
    if remaking.kind == "late":
        ways = [("Build in a fresh graph: a tf.function for each model", trace_each)]
    elif remaking.kind == "loop":
        ways = [(before_loop, move_above_loop)]
    elif remaking.kind == "block":
        ways = [
            (title, move_out_of_block),
            ("Share these weights: make a template", template_block),
        ]
    elif remaking.kind == "unstored":
        templates = (partial(template, inward=n) for n in (0, -1, 1))
        ways = [("Share these weights: make a template", way) for way in templates]
        ways.append((before_loop, move_all_above_loop))
    else:
        ways = [(title, move_out), (title, partial(move_out, as_keras=True))]
        ways.append((f"{title}, at the first call", make_lazily))
    return [Strategy(name, partial(way, remaking=remaking)) for name, way in ways]
