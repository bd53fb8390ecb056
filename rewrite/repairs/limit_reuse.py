"""Reuse that reaches too far: end it where its work is done, with no change of name."""

from __future__ import annotations

import ast
from collections import defaultdict

from codemods import blocks, reuse
from codemods.calls import Argument, remove_keyword
from codemods.declined import Declined
from codemods.editor import Editor
from codemods.imports import tensorflow_name
from codemods.names import loop_index
from rewrite.model.kinds import NodeKind, StepKind
from rewrite.model.trace import CallPath, Outcome, Site, common_prefix, within
from rewrite.repairs.context import RepairContext, Strategy
from rewrite.repairs.reusing import FLAG, cover
from rewrite.source.syntax import last_name


def switches(context: RepairContext) -> dict[Site, tuple[list[CallPath], list[CallPath]]]:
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


def fence(context: RepairContext, editor: Editor) -> None:
    refused = [access.path for access in context.violation.refused]
    for own, served in switches(context).values():
        switch = own[0]
        near = [path for path in served if len(own) == 1 or _nearest(path, own) is switch]
        depth = min([common_prefix(switch, path) for path in near] + [len(switch) - 1])
        while depth and _in_a_loop_of_its_function(switch, depth):
            depth -= 1  # with one pass now, the later passes would still rely on it
        source = context.source(switch[depth])
        run = blocks.run_between(source, [context.node(path[depth]) for path in (switch, *near)])
        offenders = [context.node(p[depth]) for p in refused if within(p, switch[:depth])]
        block = source.block(run[0])
        for following in block[block.index(run[-1]) + 1 :]:  # a branch that this run did not take
            is_done = (near or isinstance(run[0], ast.For)) and not isinstance(following, ast.If)
            if is_done or any(source.contains(following, node) for node in offenders):
                break
            run.append(following)
        if any(source.contains(statement, node) for statement in run for node in offenders):
            raise Declined("new variables are made in the midst of the reused ones")
        reuse.reenter_scope(editor, source, run)
        call, inner = context.call(switch[-1]), context.source(switch[-1])
        if (
            isinstance(call.func, ast.Attribute)
            and last_name(call.func.value) != "get_variable_scope"
        ):
            editor.replace(
                inner, call.func.value, f"{tensorflow_name(editor, inner)}.get_variable_scope()"
            )


def _nearest(path: CallPath, candidates: list[CallPath]) -> CallPath:
    return max(candidates, key=lambda candidate: common_prefix(candidate, path))


def _in_a_loop_of_its_function(path: CallPath, depth: int) -> bool:
    for step in reversed(path[:depth]):
        if step.kind != StepKind.WITH:
            return step.kind == StepKind.LOOP
    return False


def remove_switch(context: RepairContext, editor: Editor, switch: CallPath) -> str:
    """Returns the condition under which it was called, or the empty string."""
    source = context.source(switch[-1])
    statement = source.statement(context.node(switch[-1]))
    guard = source.parents[statement]
    if isinstance(guard, ast.If) and guard.body == [statement] and not guard.orelse:
        blocks.remove(editor, source, guard)
        return source.text(guard.test)
    blocks.remove(editor, source, statement)
    return ""


def make_explicit(context: RepairContext, editor: Editor) -> None:
    """Drop the switch, and ask for reuse around just the statements that relied on it."""
    refused = [access.path for access in context.violation.refused]
    for own, served in switches(context).values():
        switch, flag = own[0], remove_switch(context, editor, own[0])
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
            flag = "{} > {}".format(
                *loop_index(editor, context.source(loops[-1]), context.node(loops[-1]))
            )
        if served:
            cover(context, editor, served, refused, depth, flag or "True")


def _block_with_reuse(context: RepairContext, path: CallPath) -> tuple[int, Argument]:
    for depth in reversed(range(len(path))):
        for item in context.opened(path[depth], "variable_scope"):
            if isinstance(item.context_expr, ast.Call):
                slot = Argument(context.source(path[depth]), item.context_expr, FLAG, 8)
                if slot.given is not None:
                    return depth, slot
    raise Declined("no scope on the way asks for reuse")


def narrow_argument(context: RepairContext, editor: Editor) -> None:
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
    cover(context, editor, served, refused, depth + 1, slot.source.text(slot.given))


def move_out_of_block(context: RepairContext, editor: Editor) -> None:
    """The last statements of a block that reuses were only indented too far."""
    path = context.violation.refused[0].path
    opened = [n for n, step in enumerate(path) if context.opened(step, "variable_scope")]
    switch = context.violation.refused[0].switch
    if switch is not None:
        opened = [n for n in opened if n < common_prefix(path, context.trace.nodes[switch].path)]
    depth = opened[-1] if opened and switch is not None else _block_with_reuse(context, path)[0]
    source, block = context.source(path[depth]), context.node(path[depth])
    first = source.member(getattr(block, "body", []), context.node(path[depth + 1]))
    if not isinstance(block, ast.With) or first is None or first is block.body[0]:
        raise Declined("the new variables are not made at the end of the block")
    blocks.dedent(editor, source, block.body[block.body.index(first) :], block)


def allow_creation(context: RepairContext, editor: Editor) -> None:
    """An inner AUTO_REUSE is the only argument that overrides an inherited `reuse=True`."""
    served = [r.path for r in context.trace.accesses if r.outcome is Outcome.REUSED]
    for access in context.violation.refused:
        depth = max((common_prefix(access.path, path) for path in served), default=len(access.path))
        step = access.path[min(depth, len(access.path) - 1)]
        source = context.source(step)
        flag = f"{tensorflow_name(editor, source)}.AUTO_REUSE"
        reuse.reenter_scope(editor, source, blocks.run_between(source, [context.node(step)]), flag)


STRATEGIES = [
    Strategy("Confine the reuse", fence),
    Strategy("Confine the reuse to the statements that need it", make_explicit),
    Strategy("Confine the reuse: end the block earlier", move_out_of_block),
    Strategy("Confine the reuse to the statements that need it", narrow_argument),
]
LAST_RESORTS = [Strategy("Let the new variables be created, with AUTO_REUSE", allow_creation)]
