"""Reuse that is on from the first use: let the first use create, and the later ones reuse."""

from __future__ import annotations

import ast
from dataclasses import replace

from codemods import blocks, reuse
from codemods.calls import Slot, remove_keyword, set_argument, thread
from codemods.declined import Declined
from codemods.editor import Editor
from codemods.wording import tensorflow_name
from rewrite.model.trace import Path
from rewrite.repair import confine, reusing
from rewrite.repair.reusing import FLAG
from rewrite.repair.scene import Scene, Strategy
from rewrite.rules.partings import by, places
from rewrite.source.syntax import default_of


def _as_sharing(scene: Scene) -> Scene:
    """The same program seen as a first use and its repeats, which is how it will be."""
    made = {request.variable for request in scene.fault.refused}
    groups = by((r for r in scene.trace.requests if r.variable in made), lambda r: r.variable)
    found = places(groups, lambda earlier, later: True)
    if not found:
        raise Declined("the variables are used only once")
    outermost = min(found, key=lambda place: len(place.partings[0][0].prefix))
    fault = replace(scene.fault, partings=outermost.partings, refused=())
    return Scene(fault, scene.decision, scene.flow, scene.workspace)


def _asking(scene: Scene, path: Path, computed: bool = False) -> Slot:
    """The outermost argument on a path that is, or defaults to, a constant `reuse=True`."""
    for depth, step in enumerate(path):
        hop = scene.hop(path, depth)
        calls: list[ast.AST] = [
            i.context_expr for i in scene.opened(step, "variable_scope", "arg_scope")
        ] or [scene.node(step)]
        for call in (c for c in calls if isinstance(c, ast.Call)):
            slot = hop.slot(FLAG) if hop else Slot(scene.source(step), call, FLAG)
            value = slot.given or (default_of(hop.callee, FLAG) if hop else None)
            if value.value is True if isinstance(value, ast.Constant) else value and computed:
                return slot
    raise Declined("reuse is not switched on by a constant")


def switch_off(scene: Scene, editor: Editor) -> None:
    for request in scene.fault.refused:
        if request.switch is not None:
            confine.remove_switch(scene, editor, scene.trace.nodes[request.switch].path)
        elif (slot := _asking(scene, request.path)).given is None:
            set_argument(editor, slot, "False")
        else:
            remove_keyword(editor, slot)


def guard_switch(scene: Scene, editor: Editor) -> None:
    cause = scene.fault.refused[0].switch
    if cause is None:
        raise Declined("reuse comes from an argument")
    repeated, switch = _as_sharing(scene), scene.trace.nodes[cause].path
    for copy in repeated.fault.partings[0][1:]:
        depth = len(copy.prefix) - 1
        if len(switch) <= depth + 1 or switch[depth] != repeated.fault.partings[0][0].step:
            raise Declined("the switch is outside the repeated code")
        hops = scene.hops((*copy.prefix, *switch[depth + 1 :]), depth, len(switch) - 1)
        flag, source = reusing.flag_for(repeated, editor, copy), scene.source(switch[-1])
        thread(editor, hops, FLAG, "None", flag)
        blocks.wrap(
            editor,
            source,
            [source.statement(scene.node(switch[-1]))],
            f"if {FLAG if hops else flag}:",
        )


def pass_flag(scene: Scene, editor: Editor) -> None:
    reusing.pass_flag(_as_sharing(scene), editor)


def switch_off_and_reopen(scene: Scene, editor: Editor) -> None:
    switch_off(scene, editor)
    reusing.reopen_scope(_as_sharing(scene), editor)


def only_for_the_first(scene: Scene, editor: Editor) -> None:
    """The flag is the first use's own, so dropping it leaves the later uses as they are."""
    made = {request.variable for request in scene.fault.refused}
    for request in scene.trace.requests:
        if request.variable in made and request not in scene.fault.refused:
            first = next(r for r in scene.fault.refused if r.variable == request.variable)
            if request.switch is not None or _asking(scene, request.path) == _asking(
                scene, first.path
            ):
                raise Declined("the later uses rely on the same flag")
    switch_off(scene, editor)


def reuse_automatically(scene: Scene, editor: Editor) -> None:
    for request in scene.fault.refused:
        slot = _asking(scene, request.path, computed=True)
        reuse.set_flag(editor, slot, f"{tensorflow_name(editor, slot.source)}.AUTO_REUSE")


_TITLE = "Let the first use create the variables"
STRATEGIES = [
    Strategy(_TITLE, only_for_the_first),
    Strategy(_TITLE, guard_switch),
    Strategy(_TITLE, pass_flag),
    Strategy(_TITLE, switch_off_and_reopen),
    Strategy(_TITLE, switch_off),
    Strategy(_TITLE + ", with AUTO_REUSE", reuse_automatically),
]
