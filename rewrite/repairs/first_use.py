"""Reuse that is on from the first use: let the first use create, and the later ones reuse."""

from __future__ import annotations

import ast
from dataclasses import replace

from codemods import blocks, reuse
from codemods.calls import Argument, remove_keyword, set_argument, thread
from codemods.declined import Declined
from codemods.editor import Editor
from codemods.imports import tensorflow_name
from rewrite.model.trace import CallPath
from rewrite.repairs import limit_reuse, reusing
from rewrite.repairs.context import RepairContext, Strategy
from rewrite.repairs.reusing import FLAG
from rewrite.rules.divergences import by, places
from rewrite.source.syntax import default_of


def _as_sharing(context: RepairContext) -> RepairContext:
    """The same program seen as a first use and its repeats, which is how it will be."""
    made = {access.variable for access in context.violation.refused}
    groups = by((r for r in context.trace.accesses if r.variable in made), lambda r: r.variable)
    found = places(groups, lambda earlier, later: True)
    if not found:
        raise Declined("the variables are used only once")
    outermost = min(found, key=lambda place: len(place.divergences[0][0].prefix))
    violation = replace(context.violation, divergences=outermost.divergences, refused=())
    return RepairContext(violation, context.decision, context.flow, context.workspace)


def _asking(context: RepairContext, path: CallPath, computed: bool = False) -> Argument:
    """The outermost argument on a path that is, or defaults to, a constant `reuse=True`."""
    for depth, step in enumerate(path):
        edge = context.edge(path, depth)
        calls: list[ast.AST] = [
            i.context_expr for i in context.opened(step, "variable_scope", "arg_scope")
        ] or [context.node(step)]
        for call in (c for c in calls if isinstance(c, ast.Call)):
            slot = edge.slot(FLAG) if edge else Argument(context.source(step), call, FLAG)
            value = slot.given or (default_of(edge.callee, FLAG) if edge else None)
            if value.value is True if isinstance(value, ast.Constant) else value and computed:
                return slot
    raise Declined("reuse is not switched on by a constant")


def switch_off(context: RepairContext, editor: Editor) -> None:
    for access in context.violation.refused:
        if access.switch is not None:
            limit_reuse.remove_switch(context, editor, context.trace.nodes[access.switch].path)
        elif (slot := _asking(context, access.path)).given is None:
            set_argument(editor, slot, "False")
        else:
            remove_keyword(editor, slot)


def guard_switch(context: RepairContext, editor: Editor) -> None:
    cause = context.violation.refused[0].switch
    if cause is None:
        raise Declined("reuse comes from an argument")
    repeated, switch = _as_sharing(context), context.trace.nodes[cause].path
    for copy in repeated.violation.divergences[0][1:]:
        depth = len(copy.prefix) - 1
        if len(switch) <= depth + 1 or switch[depth] != repeated.violation.divergences[0][0].step:
            raise Declined("the switch is outside the repeated code")
        edges = context.edges((*copy.prefix, *switch[depth + 1 :]), depth, len(switch) - 1)
        flag, source = reusing.flag_for(repeated, editor, copy), context.source(switch[-1])
        thread(editor, edges, FLAG, "None", flag)
        blocks.wrap(
            editor,
            source,
            [source.statement(context.node(switch[-1]))],
            f"if {FLAG if edges else flag}:",
        )


def pass_flag(context: RepairContext, editor: Editor) -> None:
    reusing.pass_flag(_as_sharing(context), editor)


def switch_off_and_reopen(context: RepairContext, editor: Editor) -> None:
    switch_off(context, editor)
    reusing.reopen_scope(_as_sharing(context), editor)


def only_for_the_first(context: RepairContext, editor: Editor) -> None:
    """The flag is the first use's own, so dropping it leaves the later uses as they are."""
    made = {access.variable for access in context.violation.refused}
    for access in context.trace.accesses:
        if access.variable in made and access not in context.violation.refused:
            first = next(r for r in context.violation.refused if r.variable == access.variable)
            if access.switch is not None or _asking(context, access.path) == _asking(
                context, first.path
            ):
                raise Declined("the later uses rely on the same flag")
    switch_off(context, editor)


def reuse_automatically(context: RepairContext, editor: Editor) -> None:
    for access in context.violation.refused:
        slot = _asking(context, access.path, computed=True)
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
