"""Reuse that is on from the first use: let the first use create, and the later ones reuse."""

from __future__ import annotations

import libcst as cst

from codemods import reuse
from codemods.calls import Argument, switch_flag_off, thread
from codemods.core import build
from codemods.core.editor import Editor
from codemods.core.nodes import Declined, dotted, is_constant
from rewrite.frameworks import tensorflow
from rewrite.model import pairing
from rewrite.model.duplicate import Duplicate, by, duplicates
from rewrite.model.expectation import Expectation
from rewrite.model.trace import CallPath
from rewrite.model.violations import Refusal
from rewrite.repairs import reusing
from rewrite.repairs.context import RepairContext, Strategy
from rewrite.repairs.reusing import FLAG, automatic

Context = RepairContext[Refusal]


def _as_sharing(context: Context) -> RepairContext[Duplicate]:
    """The same program seen as a first use and its repeats, which is how it will be."""
    made = {access.variable for access in context.violation.refused}
    groups = by((r for r in context.trace.accesses if r.variable in made), lambda r: r.variable)
    found = duplicates(context.flow, groups)
    if not found:
        raise Declined("the variables are used only once")
    outermost = min(found, key=lambda duplicate: duplicate.depth)
    expectation = Expectation(outermost, dict(pairing.sharing(outermost, context.decision)))
    return context.about(outermost, context.decision, expectation)


def _asking(context: Context, path: CallPath, computed: bool = False) -> Argument:
    """The outermost argument on a path that is, or defaults to, a constant `reuse=True`."""
    for depth, step in enumerate(path):
        edge = context.edge(path, depth)
        calls = [
            *context.opened(step, tensorflow.VARIABLE_SCOPE, tensorflow.ARG_SCOPE),
            context.node(step),
        ]
        for call in (c for c in calls if isinstance(c, cst.Call)):
            slot = edge.slot(FLAG) if edge else Argument(call, FLAG)
            value = slot.given or (edge.default(FLAG) if edge else None)
            if dotted(value) == "True" if is_constant(value) else value and computed:
                return slot
    raise Declined("reuse is not switched on by a constant")


def switch_off(context: Context, editor: Editor) -> None:
    for access in context.violation.refused:
        if access.switch is not None:
            reuse.remove_switch(editor, context.call(context.trace.nodes[access.switch].path[-1]))
        else:
            switch_flag_off(editor, _asking(context, access.path))


def guard_switch(context: Context, editor: Editor) -> None:
    cause = context.violation.refused[0].switch
    if cause is None:
        raise Declined("reuse comes from an argument")
    repeated, switch = _as_sharing(context), context.trace.nodes[cause].path
    for copy in repeated.violation.divergences[0][1:]:
        depth = len(copy.prefix) - 1
        if len(switch) <= depth + 1 or switch[depth] != repeated.violation.divergences[0][0].step:
            raise Declined("the switch is outside the repeated code")
        edges = context.edges((*copy.prefix, *switch[depth + 1 :]), depth, len(switch) - 1)
        flag = reusing.flag_for(repeated, editor, copy)
        thread(editor, edges, FLAG, "None", flag)
        editor.wrap([context.statement(switch[-1])], build.when(FLAG if edges else flag))


def pass_flag(context: Context, editor: Editor) -> None:
    reusing.pass_flag(_as_sharing(context), editor)


def switch_off_and_reopen(context: Context, editor: Editor) -> None:
    switch_off(context, editor)
    reusing.reopen_scope(_as_sharing(context), editor)


def only_for_the_first(context: Context, editor: Editor) -> None:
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


def reuse_automatically(context: Context, editor: Editor) -> None:
    for access in context.violation.refused:
        slot = _asking(context, access.path, computed=True)
        reuse.set_flag(editor, slot, automatic(editor, slot.call))


_TITLE = "Let the first use create the variables"
STRATEGIES = [
    Strategy(_TITLE, only_for_the_first),
    Strategy(_TITLE, guard_switch),
    Strategy(_TITLE, pass_flag),
    Strategy(_TITLE, switch_off_and_reopen),
    Strategy(_TITLE, switch_off),
    Strategy(_TITLE + ", with AUTO_REUSE", reuse_automatically),
]
