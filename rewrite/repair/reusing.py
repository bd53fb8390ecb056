"""Sharing in TensorFlow: an explicit `reuse`, threaded through to where it is needed."""

from __future__ import annotations

import ast
from collections import defaultdict
from collections.abc import Callable, Iterable
from functools import partial

from codemods import blocks, reuse
from codemods.calls import Slot, set_argument, thread
from codemods.declined import Declined
from codemods.editor import Editor
from codemods.scope import swap_scope_kind
from codemods.wording import loop_index, quoted, tensorflow_name
from rewrite.model.fault import Copy
from rewrite.model.trace import Origin, Path, Request, Reuse, Site, Step, is_exact
from rewrite.repair import hoisting
from rewrite.repair.scene import Scene, Strategy
from rewrite.tables import tensorflow as table

FLAG = "reuse"
Apply = Callable[[Scene, Editor], None]


def flag_for(scene: Scene, editor: Editor, copy: Copy) -> str:
    """An expression, at the parting, that is true for every copy but the first."""
    if not scene.fault.in_loop:
        return "True"
    index, first = loop_index(editor, scene.source(copy.step), scene.node(copy.step))
    return f"{index} > {first}"


def flag_slot(scene: Scene, request: Request, start: int) -> tuple[int, Slot]:
    """The outermost scope or layer from `start` on that takes a `reuse` argument."""
    path = request.path
    for depth in range(start, len(path)):
        for item in scene.opened(path[depth], "variable_scope"):
            if isinstance(item.context_expr, ast.Call):
                return depth, Slot(scene.source(path[depth]), item.context_expr, FLAG, 8)
    if request.api not in table.LAYERS and request.api not in ("slim.repeat", "slim.stack"):
        raise Declined("no scope or layer on the way to the variable takes `reuse`")
    return len(path) - 1, Slot(scene.source(path[-1]), scene.call(path[-1]), FLAG)


def pass_flag(scene: Scene, editor: Editor) -> None:
    first_sites = {
        step.site for request in scene.fault.partings[0][0].requests for step in request.path
    }
    for copy, requests in scene.later_copies():
        start = len(copy.prefix) - 1
        for request in requests:
            depth, slot = flag_slot(scene, request, start)
            hops, flag = scene.hops(request.path, start, depth), flag_for(scene, editor, copy)
            is_own = request.path[depth].site not in first_sites
            if is_own and flag == "True" and not any(FLAG in hop.parameters for hop in hops):
                hops = []
            if (
                hops
                and hops[0].slot(FLAG).given is not None
                and not _asks_for_reuse(scene, request, start)
            ):
                reuse.set_flag(editor, hops[0].slot(FLAG), flag)
            thread(editor, hops, FLAG, "None", flag)
            reuse.set_flag(editor, slot, FLAG if hops else flag)


def _asks_for_reuse(scene: Scene, request: Request, start: int) -> bool:
    given = (
        scene.trace.arguments.get(request.path[:n], {}) for n in range(start + 1, len(request.path))
    )
    return bool(next((arguments[FLAG] for arguments in given if FLAG in arguments), False))


def cover(
    scene: Scene,
    editor: Editor,
    wanted: list[Path],
    unwanted: list[Path],
    depth: int,
    flag: str,
    deeper: int = 0,
) -> None:
    """Put the statements that lead to `wanted`, and none that leads to `unwanted`, under reuse.

    A statement that leads to both is entered, and the flag goes along as a parameter.
    """
    routes: dict[Site, list[Path]] = defaultdict(list)
    for path in wanted:
        routes[path[depth].site].append(path)
    source = scene.source(wanted[0][depth])
    avoided = [
        scene.node(path[depth])
        for path in unwanted
        if len(path) > depth and path[depth].site.file == source.file.path
    ]
    covered = []
    for site, paths in routes.items():
        step, hop = paths[0][depth], scene.hop(paths[0], depth)
        statement = source.statement(scene.node(step))
        mixed = any(source.contains(statement, node) for node in avoided)
        if not mixed and not (deeper and (hop or step.kind != "call")):
            covered.append(statement)
        elif all(len(path) > depth + 1 for path in paths):
            thread(editor, [hop] if hop else [], FLAG, "None", flag)
            inside = [path for path in unwanted if len(path) > depth and path[depth].site == site]
            cover(
                scene,
                editor,
                paths,
                inside,
                depth + 1,
                FLAG if hop else flag,
                deeper and deeper - bool(hop),
            )
        else:
            raise Declined("one statement both creates variables and reuses others")
    runs: list[list[ast.stmt]] = []
    for statement in sorted(set(covered), key=source.extent):
        joined = blocks.run_between(source, [runs[-1][0], statement]) if runs else []
        if joined and not any(source.contains(s, node) for s in joined for node in avoided):
            runs[-1] = joined
        else:
            runs.append(blocks.run_between(source, [statement]))
    for run in runs:
        reuse.reenter_scope(editor, source, run, flag)


def reopen_scope(scene: Scene, editor: Editor, deeper: int = 0) -> None:
    by_site: dict[Site, tuple[Copy, list[Path], list[Path]]] = {}
    for copy, requests in scene.later_copies():
        span = scene.flow.span(copy.prefix, copy.time)
        new = [
            r for r in scene.trace.requests if r.time in span and r.creates and r not in requests
        ]
        entry = by_site.setdefault(copy.step.site, (copy, [], []))
        entry[1].extend(
            request.path for request in requests if len(copy.prefix) == len(entry[0].prefix)
        )
        entry[2].extend(r.path for r in new if r.origin is not Origin.PLAIN)
    for copy, wanted, unwanted in by_site.values():
        depth, flag = len(copy.prefix) - 1, flag_for(scene, editor, copy)
        if isinstance(scene.node(copy.step), ast.For) and scene.fault.in_loop:
            cover(scene, editor, wanted, unwanted, depth + 1, flag, deeper)
        elif scene.fault.in_loop:
            cover(scene, editor, wanted, unwanted, depth + 1, flag, 1)
        else:
            unwanted += _others_at(scene, copy.step, depth)
            cover(scene, editor, wanted, unwanted, depth, flag, deeper)


def _others_at(scene: Scene, step: Step, depth: int) -> Iterable[Path]:
    """Creations by other calls in the statement of `step`, such as the first copy's."""
    prefix = scene.fault.partings[0][0].prefix[:depth]
    source = scene.source(step)
    statement = source.statement(scene.node(step))
    later = {copy.step.site for parting in scene.fault.partings for copy in parting[1:]}
    for request in scene.trace.requests:
        other = (
            request.path[depth]
            if request.path[:depth] == prefix and len(request.path) > depth
            else step
        )
        if request.creates and other.site not in later and other.site.file == step.site.file:
            if source.contains(statement, scene.node(other)):
                yield request.path


def reuse_automatically(scene: Scene, editor: Editor) -> None:
    """For a number of calls that nothing counts, as under `map` or in a while loop."""
    for copy, requests in scene.later_copies():
        for request in requests:
            try:
                slot = flag_slot(scene, request, len(copy.prefix) - 1)[1]
                reuse.set_flag(editor, slot, f"{tensorflow_name(editor, slot.source)}.AUTO_REUSE")
            except Declined:
                source = scene.source(request.path[-1])
                flag = f"{tensorflow_name(editor, source)}.AUTO_REUSE"
                reuse.reenter_scope(
                    editor, source, [source.statement(scene.node(request.path[-1]))], flag
                )


def use_store(scene: Scene, editor: Editor) -> None:
    """Make every `tf.Variable` among the shared ones obey reuse, under the name that it has."""
    for request in {earlier for _, earlier in scene.shared if earlier.origin is Origin.PLAIN}:
        source, call = scene.source(request.path[-1]), scene.call(request.path[-1])
        given = Slot(source, call, "name", 5).given
        name = source.text(given) if given else quoted(source, _only_name(scene, request, -1))
        reuse.use_store(editor, source, call, name)


def pin_names(scene: Scene, editor: Editor) -> None:
    """Give each unnamed layer the name that it gets the first time."""
    for later, earlier in scene.shared:
        if later.name != earlier.name and earlier.numbered and earlier.origin is Origin.STORE:
            is_object = earlier.api not in table.LAYERS
            step = (earlier.owner if is_object and earlier.owner else earlier.path)[-1]
            keyword = "name" if is_object else table.LAYERS[earlier.api].name_argument
            slot = Slot(scene.source(step), scene.call(step), keyword)
            if slot.given is not None:
                raise Declined("the layer's name is counted by a scope around it")
            set_argument(editor, slot, quoted(slot.source, _only_name(scene, earlier, -2)))


def _only_name(scene: Scene, request: Request, position: int) -> str:
    alike = [e for _, e in scene.shared if e.path[-1].site == request.path[-1].site]
    if len({e.path for e in alike}) > len(scene.fault.partings):
        raise Declined("one line makes several unnamed variables")
    return request.name.split("/")[position]


def restart_counting(scene: Scene, editor: Editor) -> None:
    """Default names count from where they did once the current scope is entered anew."""
    copy, requests = next(scene.later_copies())
    depth = len(copy.prefix)
    steps = [request.path[depth] for request in requests if len(request.path) > depth]
    if not steps:
        raise Declined("the layers are not in a function or loop of their own")
    source = scene.source(steps[0])
    reuse.reenter_scope(editor, source, blocks.run_between(source, [scene.node(s) for s in steps]))


def use_the_first_scope(scene: Scene, editor: Editor) -> None:
    """The second use asks under a scope of its own: in place of the first's, or besides."""
    for later, earlier in scene.shared:
        extra = set(later.name.split("/")) - set(earlier.name.split("/"))
        lacking = set(earlier.name.split("/")) - set(later.name.split("/"))
        for step in later.path:
            for item in scene.opened(step, "variable_scope"):
                call, source = item.context_expr, scene.source(step)
                if not isinstance(call, ast.Call) or not call.args:
                    continue
                if getattr(call.args[0], "value", None) not in extra:
                    continue
                if len(lacking) == 1 and is_exact(earlier.name):
                    editor.replace(source, call.args[0], quoted(source, min(lacking)))
                elif len(call.args) == 1 and not call.keywords:
                    swap_scope_kind(editor, source, item, "name_scope")


def _together(*steps: Apply) -> Apply:
    def apply(scene: Scene, editor: Editor) -> None:
        for step in steps:
            step(scene, editor)

    return apply


def strategies(scene: Scene) -> list[Strategy]:
    origins = {later.origin for later, _ in scene.shared}
    if Origin.KERAS in origins:
        return hoisting.STRATEGIES
    ways: list[tuple[str, Apply]] = [
        ("Share these weights: pass `reuse`", pass_flag),
        ("Share these weights: re-enter the scope with `reuse`", reopen_scope),
        ("Share these weights: re-enter the scope with `reuse`", partial(reopen_scope, deeper=1)),
        ("Share these weights with AUTO_REUSE", reuse_automatically),
    ]
    if all(later.reuse is not Reuse.OFF for later, _ in scene.shared):
        ways = [("Share these weights: make them obey `reuse`", lambda scene, editor: None)]
        ways.append(("Share these weights: count default names anew", restart_counting))
        ways.append(("Share these weights: ask in the first scope", use_the_first_scope))
    found = [Strategy(title, _together(way, use_store, pin_names)) for title, way in ways[:-1]]
    found += [Strategy(title, _together(way, use_store)) for title, way in ways[:-1]]
    last = Strategy(ways[-1][0], _together(ways[-1][1], use_store))
    depth = len(scene.fault.partings[0][0].prefix)
    direct = all(
        r.api == "get_variable" and not scene.hops(r.path, depth, len(r.path))
        for r, _ in scene.shared
    )
    if scene.fault.in_loop and direct:
        return [hoisting.STRATEGIES[0], *found, last]
    return [*found, *(hoisting.STRATEGIES if Origin.PLAIN in origins else ()), last]
