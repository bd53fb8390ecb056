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
    saved = {
        place(other, checkpoint): [*checkpoint.args, *(k.value for k in checkpoint.keywords)]
        for other in (Usage(workspace).matching(tensorflow.CHECKPOINT) if layers else ())
        for checkpoint in other.calls.get(tensorflow.CHECKPOINT, ())
    }
    wholes = {ast.unparse(one) for given in saved.values() for one in given}
    for at, given in saved.items():
        parts = [one for one in given if isinstance(one, ast.Attribute) and one.attr in layers]
        owners = {ast.unparse(part.value) for part in parts}
        if len(parts) >= min(len(layers), _WHOLE) and owners.isdisjoint(wholes):
            return (
                f"{at} lists the model's layers one by one, and would not save this one; "
                "give it the model"
            )
    return None
