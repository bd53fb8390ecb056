"""Untying a cell: construct one for each layer or direction."""

from __future__ import annotations

from collections.abc import Iterator
from contextlib import suppress
from functools import partial
from operator import attrgetter

import libcst as cst

from codemods.cells import kept, local, second
from codemods.cells.chain import Chain
from codemods.core.editor import Editor
from codemods.core.nodes import Declined, Expression, Node, body_of
from rewrite.model.kinds import StepKind
from rewrite.model.trace import MXNET, common_prefix
from rewrite.model.violations import Tie
from rewrite.repairs.context import RepairContext, Strategy

Context = RepairContext[Tie]


def _in_one_function(context: Context) -> Iterator[tuple[cst.Call, list[Node]]]:
    """The call that makes each cell, and the calls beside it that lead to its uses."""
    tie = context.violation
    everywhere = [[use for pair in calls for use in pair] for calls in tie.two_way_calls]
    for uses in everywhere or tie.uses:
        made = uses[0].made
        depth = min(common_prefix(made, use.path) for use in uses)
        origin = next((step for step in made[depth:] if step.kind == StepKind.CALL), None)
        users = [
            next(s for s in use.path[depth:] if s.kind == StepKind.CALL) for use in uses if origin
        ]
        if not origin or any(user.site.file != origin.site.file for user in users):
            raise Declined("the cell is constructed in another module")
        yield context.call(origin), list(dict.fromkeys(map(context.node, users)))


def _takes_it_unbuilt(context: Context) -> bool:
    """Whether a further RNN, in a branch that was not built, has the cell for both directions."""
    code = context.code
    with suppress(Declined):
        for origin, users in _in_one_function(context) if context.violation.two_way_calls else ():
            others = set(Chain(code, origin, min(users, key=code.start)).two_way_calls()) - {*users}
            if any(not code.are_alternatives(other, user) for other in others for user in users):
                return True
    return False


def _require_no_list_of_its_weights(context: Context) -> None:
    listed: list[Expression] = []
    with suppress(Declined):
        for origin, users in _in_one_function(context):
            last = max(users, key=context.code.start)
            listed += Chain(context.code, origin, last).listed_for_training()
    with suppress(Declined):
        for origin, _ in _kept_on_the_object(context):
            listed += kept.listed_for_training(context.code, origin)
    if listed:
        place = context.code.place(listed[0])
        raise Declined(f"{place} takes this cell's weights, and would leave out a new cell's")


def _require_one_stack_for_each_cell(context: Context) -> None:
    """Two stacks of one cell share their weights, which only `reuse` could keep up."""
    tie, seen = context.violation, set()
    cells, stacks = {use.cell for use in tie.cells}, {use.container for use in tie.cells}
    elsewhere = {
        (use.cell, use.container): use
        for use in context.trace.uses
        if use.cell in cells and use.container not in stacks
    }
    firsts = sorted([*(uses[0] for uses in tie.uses), *elsewhere.values()], key=attrgetter("time"))
    for first in (first for first in firsts if first.role == "layer"):
        if first.cell in seen and not first.reuses:
            raise Declined("two stacks hold this cell, and would no longer share their weights")
        seen.add(first.cell)


def _is_run_twice_in_one_scope(context: Context) -> bool:
    cell = context.violation.cells[0].cell
    runs = (u for u in context.trace.uses if (u.cell, u.role, u.reuses) == (cell, "rnn", False))
    scopes = [run.scope for run in runs]
    return len(set(scopes)) < len(scopes)


def construct_each(context: Context, editor: Editor) -> None:
    for origin, users in _in_one_function(context):
        local.cell_for_each_use(editor, origin, users)


def construct_a_pair(context: Context, editor: Editor) -> None:
    for origin, users in _in_one_function(context):
        second.cell_for_each_direction(editor, origin, users)


def construct_a_second(context: Context, editor: Editor) -> None:
    first, later = context.violation.uses[0]
    own = (part for part in later.scope.split("/") if part not in first.scope.split("/"))
    for origin, users in _in_one_function(context):
        second.cell_for_later_use(editor, origin, users, next(own, ""))


def construct_each_to_the_end(context: Context, editor: Editor) -> None:
    """Also for the uses that come after the one at which the build stopped."""
    for origin, users in _in_one_function(context):
        if unclear := Chain(context.code, origin, users[0]).unclear_reads(users):
            raise Declined(f"{context.code.place(unclear[0])} might mean either cell")
        last = body_of(context.code.scope(origin))[-1]
        local.cell_for_each_use(editor, origin, [*users, last])


def construct_each_in_its_maker(context: Context, editor: Editor) -> None:
    """A helper constructs the cell and returns the repeated list."""
    for uses in context.violation.uses:
        call = context.call(uses[0].made[-1])
        function = context.code.function(call)
        if function is None:
            raise Declined("the cell is constructed at the top level")
        local.cell_for_each_use(editor, call, [function.body.body[-1]])


def _kept_on_the_object(context: Context) -> Iterator[tuple[cst.Call, list[cst.Call]]]:
    """The call in one method that makes each cell, and the calls in others that repeat it."""
    tie = context.violation
    for calls in tie.two_way_calls or [[(uses[0], uses[1])] for uses in tie.uses]:
        made, depth = calls[0][0].made, common_prefix(calls[0][0].made, calls[0][1].path)
        makers = [context.call(step) for step in made[depth:] if step.kind == StepKind.CALL]
        origin = next(
            (c for c in makers[::-1] if kept.is_kept_on_the_object(context.code, c)), None
        )
        if origin is None:
            raise Declined("the cell is not kept on the object")
        yield origin, list(dict.fromkeys(context.call(use.path[-1]) for _, use in calls))


def construct_where_it_is_used(context: Context, editor: Editor, is_each_new: bool = False) -> None:
    _require_one_stack_for_each_cell(context)
    for origin, users in _kept_on_the_object(context):
        for user in users:
            kept.construct_in_user(editor, origin, user, is_each_new)


def keep_a_second(context: Context, editor: Editor) -> None:
    for origin, users in _kept_on_the_object(context):
        kept.second_on_the_object(editor, origin, users)


def copy_each(context: Context, editor: Editor) -> None:
    if context.violation.framework == MXNET:
        raise Declined("a copy of an MXNet cell would keep the names of its weights")
    _require_one_stack_for_each_cell(context)
    for uses in context.violation.uses:
        step = uses[1].path[-1]
        kept.copy_for_each_use(editor, context.call(step))


_TITLE = "Give each its own weights: "
_EACH, _PAIR = _TITLE + "construct one for each use", _TITLE + "construct one for each direction"
_FOR_ONE_CALL = [
    Strategy(_EACH, construct_each),
    Strategy(_EACH, construct_each_in_its_maker),
    Strategy(_EACH, construct_where_it_is_used),
    Strategy(_PAIR, keep_a_second),
    Strategy(_TITLE + "copy the cell for each use", copy_each),
]
_SHARING_BY_OBJECT = [Strategy(_PAIR, construct_a_pair), Strategy(_PAIR, keep_a_second)]
_SHARING_BY_SCOPE = [
    Strategy(_EACH, construct_each),
    Strategy(_EACH, partial(construct_where_it_is_used, is_each_new=True)),
]
_FOR_A_MISFIT = [
    Strategy(_EACH, construct_a_second),
    Strategy(_EACH, construct_each_to_the_end),
    _SHARING_BY_SCOPE[1],
]


def strategies(context: Context) -> list[Strategy[Tie]]:
    tie = context.violation
    if tie.is_by_scope:
        return _SHARING_BY_SCOPE[1:]
    if tie.uses[0][0].role == "misfit":
        return _FOR_A_MISFIT
    _require_no_list_of_its_weights(context)
    if _is_run_twice_in_one_scope(context):
        _require_one_stack_for_each_cell(context)
    if twins := _unused_twins(context):  # that cell was meant, and no other will do
        return [Strategy(_TITLE + "use the cell that is left over", partial(_use_twins, twins))]
    cells = [[forward for forward, _ in calls] for calls in tie.two_way_calls if calls[1:]]
    has_one_scope = all(use.scope == uses[0].scope for uses in cells for use in uses)
    if _takes_it_unbuilt(context):
        if not has_one_scope:
            raise Declined("an RNN that was not built takes the cell too")
        return _SHARING_BY_OBJECT
    if not cells:
        return _FOR_ONE_CALL
    is_told = all(
        use.reuses or use.scope not in (earlier.scope for earlier in uses[:n])
        for uses in cells
        for n, use in enumerate(uses)
    )
    if not has_one_scope and not is_told:
        raise Declined("some of the RNNs that take the cell share a scope, and others do not")
    return [*(_SHARING_BY_OBJECT if has_one_scope else ()), *(_SHARING_BY_SCOPE if is_told else ())]


def _unused_twins(context: Context) -> dict[Expression, Expression]:
    first, later, *others = context.violation.uses[0]
    if others or later.role == "item":
        return {}
    calls = next(iter(context.violation.two_way_calls), [(first, later)])
    origin = context.call(first.made[-1])
    found = [local.unused_twin(context.code, origin, context.node(u.path[-1])) for _, u in calls]
    return dict(filter(None, found)) if all(found) else {}


def _use_twins(twins: dict[Expression, Expression], context: Context, editor: Editor) -> None:
    for mention, twin in twins.items():
        editor.replace(mention, twin)
