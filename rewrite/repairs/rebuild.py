"""A model that is built again gets a fresh graph, before its first placeholder or session."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from functools import partial
from itertools import pairwise

import libcst as cst

from codemods.core import build
from codemods.core.editor import Editor
from codemods.core.imports import tensorflow_name
from codemods.core.names import free_names, fresh, identifiers
from codemods.core.nodes import (
    Declined,
    Expression,
    Statement,
    last_name,
    parameters,
    stored_names,
)
from codemods.scope import own_graph, reset_graph
from rewrite.frameworks import tensorflow
from rewrite.model import pairing
from rewrite.model.duplicate import Duplicate
from rewrite.model.flow import LOADS, Instance
from rewrite.model.kinds import NodeKind, StepKind
from rewrite.model.trace import CallPath, common_prefix
from rewrite.repairs import earlier_model
from rewrite.repairs.context import RepairContext, Strategy

Context = RepairContext[Duplicate]


def _beginnings(context: Context, outward: int | None) -> Iterator[Statement]:
    """So many calls `outward` of its first operation, or with None, where the copies part."""
    earlier_model.require_complete(context)
    earlier_model.require_a_new_session(context)
    earlier_model.require_no_later_operations(context)
    for divergence in context.violation.divergences:
        for earlier, copy in pairwise(divergence):
            start = pairing.beginning(context.flow, earlier, copy)
            if start is None:
                raise Declined("the second model reads tensors that were made for the first")
            path = context.trace.nodes[start].path
            depth = min(common_prefix(path, copy.accesses[0].path), len(path) - 1)
            parting = len(copy.prefix) - (copy.step.kind != StepKind.LOOP)
            if outward == 0:
                outer = _outside_the_models_file(context, copy, path, depth)
                depth = depth if _reads_the_old_graph(context, start, outer) else outer
            depth = min(depth, parting) if outward is None else depth - outward
            if depth < 0:
                raise Declined("there is no outer place for the new graph")
            if _reads_the_old_graph(context, start, depth):
                raise Declined("the code that builds the model first runs the earlier one")
            statement, model = context.run_between([path[depth]])[0], copy.accesses[0].path
            built = context.node(model[min(depth, len(model) - 1)])
            for test in context.code.ancestors(statement):  # the model is built either way
                if isinstance(test, cst.If) and not context.code.contains(test, built):
                    statement = context.code.statement(test)
            yield statement


def _outside_the_models_file(context: Context, copy: Instance, path: CallPath, depth: int) -> int:
    """A model's own file must not reset the graph of whoever opens the session for it."""
    flow = context.flow
    for session in flow.between(copy.time, len(flow.nodes), NodeKind.SESSION)[:1]:
        shared = common_prefix(path, opening := flow.nodes[session].path)
        is_own_pass = len(copy.prefix) <= shared < min(depth, len(opening))
        outer = (step.site.file for step in (opening[-1], *path[shared : shared + 1]))
        if is_own_pass and path[depth].site.file not in outer:
            return shared
    return depth


def _reads_the_old_graph(context: Context, start: int, depth: int) -> bool:
    """In the call at `depth`, before `start`: it restores, or runs an older session or tensor."""
    flow = context.flow
    first = flow.span(context.trace.nodes[start].path[: depth + 1], start).start - 1
    fetched = (
        flow.above(flow.nodes[run].inputs) for run in flow.between(first, start, NodeKind.RUN)
    )
    is_older = any(min(nodes, default=first) <= first for nodes in fetched)
    opened = min(flow.between(first, start, NodeKind.SESSION), default=start)
    in_an_older_session = flow.between(first, opened, NodeKind.RUN)
    return is_older or bool(in_an_older_session or flow.between(first, start, NodeKind.RESTORE))


def _seeding(context: Context, editor: Editor, statement: Statement) -> list[Statement]:
    """The seed belongs to the graph, so a new graph has to be given it again."""
    code, seen = context.code, context.flow.of_kind(NodeKind.SEED)
    calls = list(dict.fromkeys(context.call(context.trace.nodes[node].path[-1]) for node in seen))
    for call in (call for call in calls if code.scope(call) is code.scope(statement)):
        is_sure = call is calls[0] or code.statement(call) is statement
        if is_sure and code.row(call) >= code.row(statement):
            return []
    seed = _written_seed(context, calls[0], statement) if len(calls) == 1 else None
    is_set_elsewhere = _may_be_seeded_elsewhere(context, statement)
    if not (calls or is_set_elsewhere):
        return []
    tf = tensorflow_name(editor, statement)
    if seed is None or is_set_elsewhere:
        seed = cst.Name(fresh(editor, code.scope(statement), "graph_seed"))
        old = build.expression("{tf}.get_default_graph().seed", tf=tf)
        editor.insert_before(statement, [build.assign(seed, old)])
    return [build.line(build.call(f"{tf}.set_random_seed", seed))]


def _written_seed(context: Context, call: cst.Call, statement: Statement) -> Expression | None:
    """The call's argument, if it is set whenever the statement runs and can be read there."""
    code = context.code
    tests = (a for a in code.ancestors(call) if isinstance(a, cst.If))
    is_plain = last_name(call) == tensorflow.SET_SEED and call.args
    if not is_plain or not all(code.contains(test, statement) for test in tests):
        return None
    if code.file(call) is not code.file(statement):
        return None  # its names mean something else here, and a copied number would not follow it
    setter, seed = code.function(call), call.args[0].value
    is_apart = code.scope(call) is not code.scope(statement)
    hidden = {*stored_names(setter), *parameters(setter)} if setter and is_apart else set()
    return None if free_names(seed) - (identifiers(code.file(statement).module) - hidden) else seed


def _may_be_seeded_elsewhere(context: Context, statement: Statement) -> bool:
    """By a call that this run did not make: under an option, or in another script."""
    usage, nodes = context.usage, context.trace.nodes
    if not (seeding := list(usage.matching(tensorflow.SET_SEED))):
        return False
    ran = {step.site.file for node in nodes for step in node.path}
    seen = {nodes[node].path[-1].site for node in context.flow.of_kind(NodeKind.SEED)}
    users = {file.path for file in usage.importers(context.code.file(statement).path)}
    return any(
        syntax.site(call) not in seen
        for syntax in seeding
        if syntax.file.path in ran | users
        or any(file.path in ran | users for file in usage.importers(syntax.file.path))
        for call in syntax.calls.get(tensorflow.SET_SEED, ())
    )


def _require_no_open_block(context: Context, statement: Statement, *openers: str) -> None:
    """TensorFlow refuses a reset while its graph is entered, and a new graph has no open scope."""
    code = context.code
    for step in context.violation.divergences[0][1].accesses[0].path:
        node = context.node(step)
        is_around = node is not statement and code.contains(node, statement)
        if code.scope(node) is code.scope(statement) and not is_around:
            return
        if context.opened(step, *openers):
            raise Declined(f"the block of {code.place(node)} is open on the old graph")


def _require_loaded_within(context: Context, run: Sequence[Statement]) -> None:
    """After the block, an initializer or a saver would be made in the old graph."""
    flow, second = context.flow, context.violation.divergences[0][1]
    for load in flow.between(second.time, len(flow.nodes), *LOADS)[:1]:
        if not any(context.code.member(run, context.node(s)) for s in flow.nodes[load].path):
            raise Declined("the model is given its values outside the code that builds it")


def reset(context: Context, editor: Editor, outward: int | None) -> None:
    earlier_model.require_its_session_done(context)
    earlier_model.require_nothing_else_in_its_graph(context)
    for statement in _beginnings(context, outward):
        _require_no_open_block(context, statement, *tensorflow.ENTERING_A_GRAPH)
        reset_graph(editor, statement, _seeding(context, editor, statement))


def enter_new_graph(context: Context, editor: Editor) -> None:
    for statement in _beginnings(context, 0):
        block = context.code.block(statement)
        run = block[block.index(statement) :]
        _require_no_open_block(context, statement, tensorflow.VARIABLE_SCOPE, tensorflow.ARG_SCOPE)
        _require_loaded_within(context, run)
        earlier_model.require_no_use_after_the_block(context, context.code.function(statement))
        own_graph(editor, run, _seeding(context, editor, statement))


_TITLE = "Build in a fresh graph"
STRATEGIES = [
    Strategy(_TITLE, partial(reset, outward=0)),
    Strategy(_TITLE, enter_new_graph),
    Strategy(_TITLE, partial(reset, outward=1)),
    Strategy(_TITLE, partial(reset, outward=2)),
    Strategy(_TITLE, partial(reset, outward=None)),
]
