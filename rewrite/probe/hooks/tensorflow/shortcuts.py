"""Leaves out what makes a large graph slow to build, and tells nothing about its variables."""

from __future__ import absolute_import

import importlib
import sys

from ...patching import around
from .export import flatten

MYPY = False
if MYPY:
    from collections.abc import Callable
    from typing import Any

MOST_OPERATIONS = 1000  # in a graph whose training gradients are really derived


def install(is_active):
    # type: (Callable[[], bool]) -> None
    known = {}  # type: dict[Any, Any]

    def signature(original, function):
        # type: (Callable[..., Any], Any) -> Any
        """TensorFlow inspects one and the same function for each operation."""
        if type(function) is not type(install):
            return original(function)
        if function not in known:
            known[function] = original(function)
        return known[function]

    def unless_active(original, *args, **kwargs):
        # type: (Callable[..., Any], *Any, **Any) -> Any
        return None if is_active() else original(*args, **kwargs)

    around(sys.modules.get("tensorflow.python.util.tf_inspect"), "getfullargspec", signature)
    writer = sys.modules.get("tensorflow.python.summary.writer.writer")
    for name in ("add_graph", "add_meta_graph"):
        around(getattr(writer, "SummaryToEventTransformer", None), name, unless_active)


def are_costly(ys, xs):
    # type: (Any, Any) -> bool
    """Gradients with respect to anything but variables are part of the model."""
    sources = flatten(xs)
    kinds = {getattr(getattr(x, "op", None), "type", "") for x in sources}
    are_variables = bool(kinds) and kinds <= {"Variable", "VariableV2", "VarHandleOp"}
    return are_variables and len(_above(ys)) > MOST_OPERATIONS


def outline_of_gradients(ys, xs):
    # type: (Any, Any) -> list[Any]
    """Zeros that depend on the loss, for each variable that it can be differentiated by."""
    arrays = importlib.import_module("tensorflow.python.ops.array_ops")
    above, losses = _above(ys), flatten(ys)
    with losses[0].graph.as_default(), losses[0].graph.control_dependencies(losses):
        return [
            arrays.zeros_like(x, optimize=False) if x.op in above else None for x in flatten(xs)
        ]


def _above(ys):
    # type: (Any) -> set[Any]
    pending = [y.op for y in flatten(ys) if hasattr(y, "op")]
    found = set(pending)
    while pending:
        op = pending.pop()
        carried = (t for t in op.inputs if not t.dtype.is_integer and t.dtype.name != "bool")
        new = {t.op for t in carried} - found if op.type != "StopGradient" else set()
        found |= new
        pending += new
    return found
