"""The repairs of TensorFlow Fold's own faults."""

from __future__ import annotations

import ast

from codemods import fold
from codemods.declined import Declined
from codemods.editor import Editor
from rewrite.repair.scene import Scene, Strategy


def scope_cell(scene: Scene, editor: Editor) -> None:
    step = scene.fault.uses[0][0].made[-1]
    fold.scope_cell(editor, scene.source(step), scene.call(step))


def split_layers(scene: Scene, editor: Editor) -> None:
    chosen = [
        uses for uses in scene.fault.uses if uses[0].made[-1].site in scene.decision.groups[0]
    ]
    made, models = [uses[0].made[-1] for uses in chosen], dict[ast.AST, None]()
    source = scene.source(made[0])
    for use in (use for uses in chosen for use in uses):
        own = (step for step in use.path if step not in use.made)
        step = next((step for step in own if scene.opened(step, "variable_scope")), None)
        if step is None or scene.source(step) is not source:
            raise Declined("the scopes are not opened in the file that constructs the layers")
        models[scene.node(step)] = None
    blocks = [block for block in models if isinstance(block, ast.With)]
    fold.layers_for_each_model(editor, source, list(map(scene.call, made)), blocks)


SCOPE_CELL = Strategy("Share these weights: wrap the cell in a td.ScopedLayer", scope_cell)
SPLIT_LAYERS = Strategy("Give each its own weights: make the layers in each scope", split_layers)
