"""A model that is built again gets a fresh graph, before its first placeholder or session."""

from __future__ import annotations

import ast
from collections.abc import Iterator
from functools import partial
from itertools import pairwise

from codemods import blocks
from codemods.declined import Declined
from codemods.editor import Editor
from codemods.imports import tensorflow_name
from codemods.names import free_names, fresh, identifiers, scope_of
from codemods.scope import own_graph, reset_graph
from rewrite.evidence import expectation
from rewrite.model.kinds import NodeKind
from rewrite.model.trace import common_prefix
from rewrite.repairs.context import RepairContext, Strategy
from rewrite.source.syntax import Syntax, last_name


def _beginnings(context: RepairContext, outward: int) -> Iterator[tuple[Syntax, ast.stmt]]:
    for divergence in context.violation.divergences:
        for earlier, copy in pairwise(divergence):
            start = expectation.beginning(context.flow, earlier, copy)
            if start is None:
                raise Declined("the second model reads tensors that were made for the first")
            path = context.trace.nodes[start].path
            depth = min(common_prefix(path, copy.accesses[0].path), len(path) - 1) - outward
            if depth < 0:
                raise Declined("there is no outer place for the new graph")
            source = context.source(path[depth])
            yield source, blocks.run_between(source, [context.node(path[depth])])[0]


def _seeding(
    context: RepairContext, editor: Editor, source: Syntax, statement: ast.stmt
) -> list[str]:
    """The seed belongs to the graph, so a new graph has to be given it again."""
    for node in context.flow.of_kind(NodeKind.SEED)[:1]:
        step = context.trace.nodes[node].path[-1]
        call, home = context.call(step), context.source(step)
        follows = (
            home is source
            and source.function(call) is source.function(statement)
            and call.lineno >= statement.lineno
        )
        if not follows and last_name(call) == "set_random_seed" and call.args:
            seed = home.text(call.args[0])
            tf, setter = tensorflow_name(editor, source), home.function(call)
            is_elsewhere = setter is not None and setter is not source.function(statement)
            hidden = _local_names(setter) if setter and is_elsewhere else set()
            if free_names(seed) - (identifiers(source.file.tree) - hidden):
                seed = fresh(editor, scope_of(source, statement), "graph_seed")
                blocks.insert_before(
                    editor, source, statement, [f"{seed} = {tf}.get_default_graph().seed"]
                )
            return [f"{tf}.set_random_seed({seed})"]
    return []


def _local_names(function: ast.AST) -> set[str]:
    nodes = list(ast.walk(function))
    stored = {n.id for n in nodes if isinstance(n, ast.Name) and isinstance(n.ctx, ast.Store)}
    return stored | {node.arg for node in nodes if isinstance(node, ast.arg)}


def reset(context: RepairContext, editor: Editor, outward: int) -> None:
    for source, statement in _beginnings(context, outward):
        reset_graph(editor, source, statement, _seeding(context, editor, source, statement))


def enter_new_graph(context: RepairContext, editor: Editor) -> None:
    for source, statement in _beginnings(context, 0):
        block = source.block(statement)
        own_graph(
            editor,
            source,
            block[block.index(statement) :],
            _seeding(context, editor, source, statement),
        )


_TITLE = "Build in a fresh graph"
STRATEGIES = [
    Strategy(_TITLE, partial(reset, outward=0)),
    Strategy(_TITLE, enter_new_graph),
    Strategy(_TITLE, partial(reset, outward=1)),
    Strategy(_TITLE, partial(reset, outward=2)),
]
