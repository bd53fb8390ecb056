"""The repairs of TensorFlow Fold's own faults."""

from __future__ import annotations

import ast

from codemods import fold
from codemods.declined import Declined
from codemods.editor import Editor
from rewrite.repairs.context import RepairContext, Strategy


def scope_cell(context: RepairContext, editor: Editor) -> None:
    step = context.violation.uses[0][0].made[-1]
    fold.scope_cell(editor, context.source(step), context.call(step))


def split_layers(context: RepairContext, editor: Editor) -> None:
    chosen = [
        uses
        for uses in context.violation.uses
        if uses[0].made[-1].site in context.decision.groups[0]
    ]
    made, models = [uses[0].made[-1] for uses in chosen], dict[ast.AST, None]()
    source = context.source(made[0])
    for use in (use for uses in chosen for use in uses):
        own = (step for step in use.path if step not in use.made)
        step = next((step for step in own if context.opened(step, "variable_scope")), None)
        if step is None or context.source(step) is not source:
            raise Declined("the scopes are not opened in the file that constructs the layers")
        models[context.node(step)] = None
    blocks = [block for block in models if isinstance(block, ast.With)]
    fold.layers_for_each_model(editor, source, list(map(context.call, made)), blocks)


SCOPE_CELL = Strategy("Share these weights: wrap the cell in a td.ScopedLayer", scope_cell)
SPLIT_LAYERS = Strategy("Give each its own weights: make the layers in each scope", split_layers)
