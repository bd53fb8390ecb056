"""A model that is built again gets a fresh graph, before its first placeholder or session."""

from __future__ import annotations

from collections.abc import Iterator
from functools import partial
from itertools import pairwise

import libcst as cst

from codemods.core import build
from codemods.core.editor import Editor
from codemods.core.imports import tensorflow_name
from codemods.core.names import free_names, fresh, identifiers
from codemods.core.nodes import (
    Declined,
    Statement,
    dotted,
    last_name,
    parameters,
    stored_names,
    stores,
    targets_of,
    walk,
)
from codemods.scope import own_graph, reset_graph
from rewrite.frameworks import tensorflow
from rewrite.model import pairing
from rewrite.model.duplicate import Duplicate
from rewrite.model.kinds import NodeKind
from rewrite.model.trace import common_prefix
from rewrite.repairs.context import RepairContext, Strategy

Context = RepairContext[Duplicate]


def _beginnings(context: Context, outward: int) -> Iterator[Statement]:
    for divergence in context.violation.divergences:
        for earlier, copy in pairwise(divergence):
            start = pairing.beginning(context.flow, earlier, copy)
            if start is None:
                raise Declined("the second model reads tensors that were made for the first")
            path = context.trace.nodes[start].path
            depth = min(common_prefix(path, copy.accesses[0].path), len(path) - 1) - outward
            if depth < 0:
                raise Declined("there is no outer place for the new graph")
            yield context.run_between([path[depth]])[0]


def _seeding(context: Context, editor: Editor, statement: Statement) -> list[Statement]:
    """The seed belongs to the graph, so a new graph has to be given it again."""
    code = context.code
    for node in context.flow.of_kind(NodeKind.SEED)[:1]:
        call = context.call(context.trace.nodes[node].path[-1])
        setter, is_beside = code.function(call), code.scope(call) is code.scope(statement)
        follows = is_beside and code.line(call) >= code.line(statement)
        if not follows and last_name(call) == tensorflow.SET_SEED and call.args:
            seed, tf = call.args[0].value, tensorflow_name(editor, statement)
            hidden = (
                {*stored_names(setter), *parameters(setter)} if setter and not is_beside else set()
            )
            if free_names(seed) - (identifiers(code.file(statement).module) - hidden):
                seed = cst.Name(fresh(editor, code.scope(statement), "graph_seed"))
                old = build.expression("{tf}.get_default_graph().seed", tf=tf)
                editor.insert_before(statement, [build.assign(seed, old)])
            return [build.line(build.call(f"{tf}.set_random_seed", seed))]
    return []


def _require_the_old_session_done(context: Context) -> None:
    """After a reset, what is made for the first model's session lands in the wrong graph."""
    code, (first, second) = context.code, context.violation.divergences[0][:2]
    later = context.statement(second.step)
    for node in context.flow.of_kind(NodeKind.SESSION):
        path = context.trace.nodes[node].path
        if node > second.time or context.violation.in_loop or len(path) < len(first.prefix):
            continue
        opening = context.statement(path[-1])
        if (
            code.scope(opening) is not code.scope(later)
            or path[: len(first.prefix)] == first.prefix
        ):
            continue
        names = set(map(dotted, targets_of(opening)))
        scope, start = code.scope(later), code.start(later)
        again = [
            code.start(s) for s in stores(scope) if dotted(s) in names and code.start(s) > start
        ]
        for use in (
            n for n in walk(scope) if dotted(n) in names and code.start(n) > code.end(later)
        ):
            is_closed = last_name(code.parent(use)) == "close"
            if code.start(use) < min(again, default=code.start(use) + 1) and not is_closed:
                raise Declined(f"line {code.line(use)} still uses the first model's session")


def reset(context: Context, editor: Editor, outward: int) -> None:
    _require_the_old_session_done(context)
    for statement in _beginnings(context, outward):
        reset_graph(editor, statement, _seeding(context, editor, statement))


def enter_new_graph(context: Context, editor: Editor) -> None:
    for statement in _beginnings(context, 0):
        block = context.code.block(statement)
        own_graph(editor, block[block.index(statement) :], _seeding(context, editor, statement))


_TITLE = "Build in a fresh graph"
STRATEGIES = [
    Strategy(_TITLE, partial(reset, outward=0)),
    Strategy(_TITLE, enter_new_graph),
    Strategy(_TITLE, partial(reset, outward=1)),
    Strategy(_TITLE, partial(reset, outward=2)),
]
