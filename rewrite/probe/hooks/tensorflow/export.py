"""Writes a TensorFlow graph down without anything that depends on names."""

from __future__ import absolute_import

import hashlib

MYPY = False
if MYPY:
    from typing import Any

    from ...protocol import Graph

_NAMING_ATTRIBUTES = frozenset(
    "_class shared_name debug_name frame_name tensor_array_name source token stack_name "
    "_user_specified_name _output_shapes metadata _input_shapes".split()
)
_STRING_TYPE = 7


def operation_of(value):
    # type: (Any) -> Any
    if not type(value).__module__.startswith("tensorflow"):
        return None
    try:
        return value if hasattr(value, "control_inputs") else value.op
    except (AttributeError, NotImplementedError):
        return None


def flatten(values):
    # type: (Any) -> list[Any]
    """Unlike `nest.flatten`, this takes dictionaries whose keys cannot be sorted."""
    if not isinstance(values, (dict, list, tuple)):
        return [values]
    items = values.values() if isinstance(values, dict) else values
    return [leaf for item in items for leaf in flatten(item)]


def digest(*parts):
    # type: (*Any) -> str
    return hashlib.sha1(repr(parts).encode("utf-8")).hexdigest()[:16]


class _Details(object):
    """A function attribute stands for a digest of the function's body."""

    def __init__(self, graph):
        # type: (Any) -> None
        self.graph = graph
        self.functions = None  # type: Any
        self.digests = {}  # type: dict[str, str]

    def of(self, node):
        # type: (Any) -> str
        attributes = [
            (str(name), self._value(node.attr[name]))
            for name in sorted(node.attr)
            if name not in _NAMING_ATTRIBUTES
        ]
        return digest(str(node.device), attributes)

    def _value(self, value):
        # type: (Any) -> Any
        kind = value.WhichOneof("value")
        if kind == "func":
            return self._function(value.func.name)
        if kind == "list" and value.list.func:
            return [self._function(function.name) for function in value.list.func]
        if kind == "tensor" and value.tensor.dtype == _STRING_TYPE:
            return "text"  # summaries and assertions hold names
        return hashlib.sha1(value.SerializeToString()).hexdigest()

    def _function(self, name):
        # type: (str) -> str
        if self.functions is None:
            library = self.graph.as_graph_def().library
            self.functions = {function.signature.name: function for function in library.function}
        if name not in self.digests and name in self.functions:
            self.digests[name] = "recursive"
            self.digests[name] = self._body(self.functions[name])
        return self.digests.get(name, "")

    def _body(self, function):
        # type: (Any) -> str
        known = {a.name: digest(n, a.type) for n, a in enumerate(function.signature.input_arg)}

        def source(reference):
            # type: (str) -> Any
            name, _, output = reference.lstrip("^").partition(":")
            return known.get(name), str(output), reference.startswith("^")

        for node in function.node_def:
            kind = self._function(node.op) or str(node.op)
            data = [source(name) for name in node.input if not name.startswith("^")]
            order = sorted(str(source(name)) for name in node.input if name.startswith("^"))
            known[node.name] = digest(kind, self.of(node), data, order)
        results = [source(function.ret[a.name]) for a in function.signature.output_arg]
        return digest(results, sorted(known.values()))


def export(number, graph, made, variables):
    # type: (int, Any, dict[Any, tuple[int, str]], dict[Any, tuple[Any, Any]]) -> Graph
    ops, details = graph.get_operations(), _Details(graph)
    # By name, because TensorFlow 1.3 hands out proxies for some operations.
    index = {op.name: position for position, op in enumerate(ops)}
    rows, listed, time = [], [], 0  # type: list[Any], list[Any], int
    for op in ops:
        node, part = made.get(op, (-1, "variable"))
        time = max(time, variables[op][1]["time"] if op in variables else node)
        inputs = [[index[tensor.op.name], tensor.value_index] for tensor in op.inputs]
        inputs += [[index[earlier.name], -1] for earlier in op.control_inputs]
        is_float = bool(op.outputs) and op.outputs[0].dtype.is_floating
        measurable = is_float and op._control_flow_context is None and op.type != "Switch"
        rows.append([op.name, op.type, details.of(op.node_def), inputs, part, time, measurable])
        if op in variables:
            variable, access = variables[op]
            shape = variable.get_shape()
            sizes = shape.as_list() if shape.ndims is not None else None
            listed.append([op.name, sizes, access["trainable"], index[op.name], access["variable"]])
    for key in graph.get_all_collection_keys():
        for item in graph.get_collection(key) if isinstance(key, str) else ():
            member = index.get(getattr(operation_of(item), "name", None))
            if member is not None:
                row = [
                    key,
                    "Collection",
                    key,
                    [[member, 0]],
                    rows[member][4],
                    rows[member][5],
                    False,
                ]
                rows.append(row)
    return {"id": number, "operations": rows, "variables": listed, "seed": graph.seed}
