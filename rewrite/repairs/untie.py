"""Untying a cell: construct one for each layer or direction."""

from __future__ import annotations

from collections.abc import Iterator

import libcst as cst

from codemods.cells import kept, local
from codemods.core.editor import Editor
from codemods.core.nodes import Declined
from rewrite.model.kinds import StepKind
from rewrite.model.trace import MXNET, common_prefix
from rewrite.model.violations import Tie
from rewrite.repairs.context import RepairContext, Strategy

Context = RepairContext[Tie]


def construct_each(context: Context, editor: Editor) -> None:
    for uses in context.violation.uses:
        made = uses[0].made
        depth = min(common_prefix(made, use.path) for use in uses)
        origin = next((step for step in made[depth:] if step.kind == StepKind.CALL), None)
        users = [
            next(s for s in use.path[depth:] if s.kind == StepKind.CALL) for use in uses if origin
        ]
        if not origin or any(user.site.file != origin.site.file for user in users):
            raise Declined("the cell is constructed in another module")
        local.cell_for_each_use(editor, context.call(origin), [context.node(u) for u in users])


def construct_each_in_its_maker(context: Context, editor: Editor) -> None:
    """A helper constructs the cell and returns the repeated list."""
    for uses in context.violation.uses:
        call = context.call(uses[0].made[-1])
        function = context.code.function(call)
        if function is None:
            raise Declined("the cell is constructed at the top level")
        local.cell_for_each_use(editor, call, [function.body.body[-1]])


def _kept_on_the_object(context: Context) -> Iterator[tuple[cst.Call, cst.Call]]:
    """The call in one method that makes each cell, and the call in another that repeats it."""
    for uses in context.violation.uses:
        depth = common_prefix(uses[0].made, uses[1].path)
        makers = [context.call(step) for step in uses[0].made[depth:] if step.kind == StepKind.CALL]
        origin = next(
            (c for c in makers[::-1] if kept.is_kept_on_the_object(context.code, c)), None
        )
        if origin is None:
            raise Declined("the cell is not kept on the object")
        yield origin, context.call(uses[1].path[-1])


def construct_where_it_is_used(context: Context, editor: Editor) -> None:
    for origin, user in _kept_on_the_object(context):
        kept.construct_in_user(editor, origin, user)


def construct_in_each_scope(context: Context, editor: Editor) -> None:
    for origin, user in _kept_on_the_object(context):
        kept.construct_in_user(editor, origin, user, is_each_new=True)


def keep_a_second(context: Context, editor: Editor) -> None:
    for origin, user in _kept_on_the_object(context):
        kept.second_on_the_object(editor, origin, user)


def copy_each(context: Context, editor: Editor) -> None:
    if context.violation.framework == MXNET:
        raise Declined("a copy of an MXNet cell would keep the names of its weights")
    for uses in context.violation.uses:
        step = uses[1].path[-1]
        kept.copy_for_each_use(editor, context.call(step))


_TITLE = "Give each its own weights: "
_STRATEGIES = [
    Strategy(_TITLE + "construct one for each use", construct_each),
    Strategy(_TITLE + "construct one for each use", construct_each_in_its_maker),
    Strategy(_TITLE + "construct one for each use", construct_where_it_is_used),
    Strategy(_TITLE + "construct one for each direction", keep_a_second),
    Strategy(_TITLE + "copy the cell for each use", copy_each),
]


def strategies(context: Context) -> list[Strategy[Tie]]:
    """A cell that is made and never used is the one that was meant, and no other will do."""
    if context.violation.is_by_scope:
        return [Strategy(_TITLE + "construct one for each use", construct_in_each_scope)]
    first, second, *others = context.violation.uses[0]
    twin = None
    if not others and second.role != "item":
        twin = local.unused_twin(
            context.code, context.call(first.made[-1]), context.node(second.path[-1])
        )
    if not twin:
        return _STRATEGIES
    return [
        Strategy(_TITLE + "use the cell that is left over", lambda _, editor: editor.replace(*twin))
    ]
