"""The repairs of TensorFlow Fold's own faults."""

from __future__ import annotations

import libcst as cst

from codemods import fold
from codemods.core.editor import Editor
from codemods.core.nodes import Declined, Node
from rewrite.frameworks import tensorflow
from rewrite.model.violations import Tie
from rewrite.repairs.context import RepairContext, Strategy

Context = RepairContext[Tie]


def scope_cell(context: Context, editor: Editor) -> None:
    fold.scope_cell(editor, context.call(context.violation.uses[0][0].made[-1]))


def split_layers(context: Context, editor: Editor) -> None:
    made, models = (
        list(dict.fromkeys(use.made[-1] for use in context.expectation.clone)),
        dict[Node, None](),
    )
    for use in context.expectation.clone:
        own = (step for step in use.path if step not in use.made)
        step = next((step for step in own if context.opened(step, tensorflow.VARIABLE_SCOPE)), None)
        if step is None or step.site.file != made[0].site.file:
            raise Declined("the scopes are not opened in the file that constructs the layers")
        models[context.node(step)] = None
    blocks = [block for block in models if isinstance(block, cst.With)]
    fold.layers_for_each_model(editor, list(map(context.call, made)), blocks)


SCOPE_CELL = Strategy("Share these weights: wrap the cell in a td.ScopedLayer", scope_cell)
SPLIT_LAYERS = Strategy("Give each its own weights: make the layers in each scope", split_layers)
