"""Reuse that reaches too far: end it where its work is done, with no change of name."""

from __future__ import annotations

import re
from collections import defaultdict
from collections.abc import Callable
from functools import partial

import libcst as cst

from codemods import reuse
from codemods.calls import Argument, remove_keyword
from codemods.core.editor import Editor
from codemods.core.names import is_later_pass
from codemods.core.nodes import Declined, body_of, last_name, walk
from rewrite.frameworks import tensorflow
from rewrite.model.kinds import NodeKind, StepKind
from rewrite.model.trace import (
    CallPath,
    Outcome,
    Site,
    common_prefix,
    innermost_call,
    within,
)
from rewrite.model.violations import Refusal
from rewrite.repairs.context import RepairContext, Strategy
from rewrite.repairs.reusing import FLAG, automatic, cover

Context = RepairContext[Refusal]
_RECURRENT = {*tensorflow.CELLS, *tensorflow.RNNS}
_LONG_LOOP = 20  # lines; below that, one more level of indentation reads well enough
_SHORT_TAIL = 3  # statements at the end of a function, which would look forgotten outside a block


def switches(context: Context) -> dict[Site, tuple[list[CallPath], list[CallPath]]]:
    """For each reuse_variables() on the scope at fault: its paths, and the lookups that need it."""
    cause, nodes = context.violation.refused[0].switch, context.trace.nodes
    if cause is None:
        raise Declined("reuse comes from an argument")
    found: dict[Site, tuple[list[CallPath], list[CallPath]]] = defaultdict(lambda: ([], []))
    for node in context.flow.of_kind(NodeKind.REUSE):
        if nodes[node].label == nodes[cause].label and node < context.violation.refused[-1].time:
            own, served = found[nodes[node].path[-1].site]
            own.append(nodes[node].path)
            served += [
                r.path
                for r in context.trace.accesses
                if r.switch == node and r.outcome is Outcome.REUSED
            ]
    return found


def _keep_for_later_cells(context: Context, editor: Editor) -> None:
    """Before TensorFlow 1.2 a cell looks its weights up at each call, so a later function that
    calls it again relies on the leak there. No build on a newer version shows that.
    """
    flow, refused = context.flow, [access.path for access in context.violation.refused]
    switch = next(iter(switches(context).values()))[0][0]
    opened = [n + 1 for n, s in enumerate(switch) if context.opened(s, tensorflow.VARIABLE_SCOPE)]
    reached, home = switch[: max(opened, default=0)], innermost_call(switch)
    weights = (r.variable for r in flow.trace.accesses if r.owner and r.api in _RECURRENT)
    later = {n for v in weights for n in flow.readers(v) if n > context.violation.time}
    by_call: dict[CallPath, list[CallPath]] = defaultdict(list)
    for node in map(flow.nodes.__getitem__, sorted(later)):
        is_far = within(node.path, reached) and not within(node.path, home)
        if is_far and node.kind in (NodeKind.LAYER, NodeKind.RNN):
            by_call[node.path[: common_prefix(switch, node.path) + 1]].append(node.path)
    for call, paths in by_call.items():
        if not any(within(r.path, call) for r in flow.trace.accesses):
            cover(context, editor, paths, refused, len(call) - 1, "True")


def fence(context: Context, editor: Editor, at_its_function: bool = False) -> None:
    """With `at_its_function`, the code elsewhere that relied on the leak asks for reuse itself."""
    refused = [access.path for access in context.violation.refused]
    for own, served in switches(context).values():
        switch = own[0]
        if at_its_function:
            home = innermost_call(switch)
            far = [path for path in served if not within(path, home)]
            served = [path for path in served if within(path, home)]
            taking = reuse.function_switched_by(context.code, context.call(switch[-1]), FLAG)
            flagged = [taking] if taking else []
            for shared in {common_prefix(switch, path) for path in far}:
                outside = [path for path in far if common_prefix(switch, path) == shared]
                cover(context, editor, outside, refused, shared, "True", flagged=flagged)
        near = [path for path in served if len(own) == 1 or _nearest(path, own) is switch]
        depth = min([common_prefix(switch, path) for path in near] + [len(switch) - 1])
        while depth and _in_a_loop_of_its_function(switch, depth):
            depth -= 1  # with one pass now, the later passes would still rely on it
        run = context.run_between([path[depth] for path in (switch, *near)])
        offenders = [context.node(p[depth]) for p in refused if within(p, switch[:depth])]
        block = context.code.block(run[0])
        for following in block[block.index(run[-1]) + 1 :]:  # a branch that this run did not take
            is_done = (near or isinstance(run[0], cst.For)) and not isinstance(following, cst.If)
            if is_done or any(context.code.contains(following, node) for node in offenders):
                break
            run.append(following)
        if any(context.code.contains(statement, node) for statement in run for node in offenders):
            raise Declined("new variables are made in the midst of the reused ones")
        tail = block[block.index(run[-1]) + 1 :]
        if context.code.holder(run[0]) is context.code.function(run[0]) and not offenders:
            run += tail if len(tail) <= _SHORT_TAIL else []
        if reuse.switch_to_block(editor, context.call(switch[-1]), run):
            continue
        _require_no_written_name_scope(context, switch[depth:])
        reuse.reenter_scope(editor, run)
        called = context.call(switch[-1]).func
        if (
            isinstance(called, cst.Attribute)
            and last_name(called.value) != tensorflow.CURRENT_SCOPE
        ):
            editor.replace(called.value, reuse.current_scope(editor, called))


def _require_no_written_name_scope(context: Context, inside: CallPath) -> None:
    """Inside `model`, a further block turns the ops of `model/tower_0` into `model/model/...`."""
    scope = context.trace.nodes[context.violation.refused[0].switch or 0].label.rstrip("/")
    opened = (call for step in inside for call in context.opened(step, tensorflow.NAME_SCOPE))
    for text in (text for call in opened if scope for text in walk(call, cst.SimpleString)):
        written = f"{scope}/{re.split('[%{]', text.raw_value)[0]}"
        if any(context.usage.matching(written, before="""['"]""")):
            raise Declined(f"the ops that the program finds by `{written}` would be renamed")


def flag_the_blocks(context: Context, editor: Editor) -> None:
    """Where scopes in long loops hold all that needs reuse, they ask for it themselves."""
    code, length = context.code, 0
    refused = {context.node(step) for r in context.violation.refused for step in r.path}
    for own, served in switches(context).values():
        path, switch = own[0], context.call(own[0][-1])
        start = max((n for n, step in enumerate(path) if step.kind == StepKind.LOOP), default=0)
        loop = context.node(path[start])
        if not isinstance(loop, cst.For) or not code.contains(loop, switch):
            raise Declined("no long loop holds the switch")
        blocks = {b: call for b, call in reuse.scopes_in(code, loop).items() if b not in refused}
        is_held = (any(context.node(step) in blocks for step in lookup) for lookup in served)
        if not blocks or not all(is_held) or _in_a_loop_of_its_function(path, start):
            raise Declined("the scopes in the loop do not hold all that is reused")
        slots = [Argument(call, *tensorflow.REUSE) for call in blocks.values()]
        reuse.switch_to_flags(editor, switch, loop, slots)
        length += context.length(loop)
    if length < _LONG_LOOP:
        raise Declined("no long loop holds the switch")


def _nearest(path: CallPath, candidates: list[CallPath]) -> CallPath:
    return max(candidates, key=lambda candidate: common_prefix(candidate, path))


def _in_a_loop_of_its_function(path: CallPath, depth: int) -> bool:
    for step in reversed(path[:depth]):
        if step.kind != StepKind.WITH:
            return step.kind == StepKind.LOOP
    return False


def make_explicit(context: Context, editor: Editor) -> None:
    """Drop the switch, and ask for reuse around just the statements that relied on it."""
    refused = [access.path for access in context.violation.refused]
    for own, served in switches(context).values():
        switch, flag = own[0], reuse.remove_switch(editor, context.call(own[0][-1]))
        depth = len(switch) - 1
        if any(
            len(path) <= depth or [s.site for s in path[:depth]] != [s.site for s in switch[:depth]]
            for path in served
        ):
            raise Declined("code outside the function relies on the leak")
        loops = [
            step
            for n, step in enumerate(switch[:depth])
            if step.kind == StepKind.LOOP and not context.edges(switch, n, depth)
        ]
        if not flag and loops:
            flag = is_later_pass(editor, context.node(loops[-1]))
        if served:
            cover(context, editor, served, refused, depth, flag or "True")


def _block_with_reuse(context: Context, path: CallPath) -> tuple[int, Argument]:
    for depth in reversed(range(len(path))):
        for call in context.opened(path[depth], tensorflow.VARIABLE_SCOPE):
            if (slot := Argument(call, *tensorflow.REUSE)).given is not None:
                return depth, slot
    raise Declined("no scope on the way asks for reuse")


def narrow_argument(context: Context, editor: Editor) -> None:
    """Move a scope's `reuse` argument in, to just the statements that need it."""
    refused = [access.path for access in context.violation.refused]
    depth, slot = _block_with_reuse(context, refused[0])
    served = [
        r.path
        for r in context.trace.accesses
        if r.outcome is Outcome.REUSED and within(r.path, refused[0][: depth + 1])
    ]
    if not served or slot.given is None:
        raise Declined("nothing in the block is reused")
    remove_keyword(editor, slot)
    cover(context, editor, served, refused, depth + 1, slot.given)


def move_out_of_block(context: Context, editor: Editor) -> None:
    """The last statements of a block that reuses were only indented too far."""
    path = context.violation.refused[0].path
    opened = [n for n, step in enumerate(path) if context.opened(step, tensorflow.VARIABLE_SCOPE)]
    switch = context.violation.refused[0].switch
    if switch is not None:
        opened = [n for n in opened if n < common_prefix(path, context.trace.nodes[switch].path)]
    depth = opened[-1] if opened and switch is not None else _block_with_reuse(context, path)[0]
    block, body = context.statement(path[depth]), body_of(context.node(path[depth]))
    first = context.code.member(body, context.node(path[depth + 1]))
    if first is None or first is body[0]:
        raise Declined("the new variables are not made at the end of the block")
    run = body[body.index(first) :]
    editor.rewrite(run, run, level=block)


def allow_creation(context: Context, editor: Editor) -> None:
    """An inner AUTO_REUSE is the only argument that overrides an inherited `reuse=True`."""
    served = [r.path for r in context.trace.accesses if r.outcome is Outcome.REUSED]
    for access in context.violation.refused:
        depth = max((common_prefix(access.path, path) for path in served), default=len(access.path))
        run = context.run_between([access.path[min(depth, len(access.path) - 1)]])
        reuse.reenter_scope(editor, run, automatic(editor, run[0]))


def _ending_a_switch(title: str, confine: Callable[[Context, Editor], None]) -> Strategy[Refusal]:
    def apply(context: Context, editor: Editor) -> None:
        confine(context, editor)
        _keep_for_later_cells(context, editor)

    return Strategy(title, apply)


STRATEGIES = [
    _ending_a_switch("Confine the reuse to the scope that needs it", flag_the_blocks),
    _ending_a_switch("Confine the reuse", fence),
    _ending_a_switch("Confine the reuse to the statements that need it", make_explicit),
    Strategy("Confine the reuse: end the block earlier", move_out_of_block),
    Strategy("Confine the reuse to the statements that need it", narrow_argument),
    _ending_a_switch("Confine the reuse to its function", partial(fence, at_its_function=True)),
]
LAST_RESORTS = [Strategy("Let the new variables be created, with AUTO_REUSE", allow_creation)]
