"""A checkpoint that lists a model's layers one by one would not hold a layer that is hoisted."""

from __future__ import annotations

import ast

from rewrite.frameworks import tensorflow
from rewrite.model.violations import Recreation
from rewrite.source.syntax import last_name, root_name
from rewrite.source.usage import Usage, place
from rewrite.source.workspace import Workspace

_WHOLE = 2  # layers; one alone is rather a pretrained part


def left_out_of_a_checkpoint(violation: Recreation, workspace: Workspace) -> str | None:
    syntax, call = workspace.syntax(violation.site.file), workspace.node(violation.site)
    method = syntax.function(call) if call and violation.sample.role == "layer" else None
    if not method or not syntax.is_method(method):
        return None
    called = (node.func for node in ast.walk(method) if isinstance(node, ast.Call))
    layers = {last_name(callee) for callee in called if root_name(callee) == "self"}
    for other in Usage(workspace).matching(tensorflow.CHECKPOINT) if layers else ():
        for checkpoint in other.calls.get(tensorflow.CHECKPOINT, ()):
            given = [*checkpoint.args, *(keyword.value for keyword in checkpoint.keywords)]
            parts = [g for g in given if isinstance(g, ast.Attribute) and g.attr in layers]
            is_whole = {ast.unparse(part.value) for part in parts} & set(map(ast.unparse, given))
            if len(parts) >= min(len(layers), _WHOLE) and not is_whole:
                return (
                    f"{place(other, checkpoint)} lists the model's layers one by one, and would "
                    "not save this one; give it the model"
                )
    return None
