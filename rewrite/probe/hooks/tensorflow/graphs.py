"""Watches TensorFlow: every operation, and the events around a model."""

from __future__ import absolute_import

import importlib
import itertools
import sys

from ...patching import around
from ...recorder import Recorder, api_of
from ...repeatable import steady
from . import export, measure, shortcuts
from .cells import Cells
from .keras_layers import KerasLayers
from .sessions import Sessions
from .variables import Variables, part_of

MYPY = False
if MYPY:
    from collections.abc import Callable
    from typing import Any

    from ...protocol import Graph, Measure, Measurement

_PACKAGES = ("tensorflow",)
_FILTERS = ("get_collection", "trainable_variables", "global_variables", "get_variables")


def _module(name):
    # type: (str) -> Any
    return importlib.import_module("tensorflow.python." + name)


class TensorflowHooks(object):
    """`made` has, for each operation, the node that it belongs to and its part of the graph."""

    def __init__(self, recorder):
        # type: (Recorder) -> None
        self.recorder = recorder
        self.version = "TensorFlow " + sys.modules["tensorflow"].__version__
        self.graphs = []  # type: list[Any]
        self.made = {}  # type: dict[Any, tuple[int, str]]
        self.lines = {}  # type: dict[int, tuple[str, int]]
        self._group = None  # type: Any
        self._part = ""
        self._filters = itertools.count()
        shortcuts.install(lambda: recorder.active)
        self.cells = Cells(recorder, self.node_of)
        self.variables = Variables(recorder, self.cells, self.graph_id)
        self.sessions = Sessions(recorder, self.node_of)
        default_graph = _module("framework.ops").get_default_graph
        self.keras = KerasLayers(
            recorder, self.variables.is_watched, lambda: self.graph_id(default_graph())
        )
        graph = _module("framework.ops").Graph
        around(graph, "_add_op", self._add_op)
        around(_module("framework.ops"), "dismantle_graph", self._dismantle)
        around(graph, "get_collection", self._get_collection)
        around(_module("ops.gradients_impl"), "gradients", self._gradients, _PACKAGES)
        seeds = _module("framework.random_seed")
        around(seeds, "set_random_seed", self._set_seed, _PACKAGES)
        # A seed that counts operations would differ after any edit, and none at all every time.
        around(seeds, "get_seed", lambda original, seed: (1, (seed or 0) % 2**30 + 1))
        for name in ("tensorflow.python.autograph", "tensorflow.python.autograph.impl.api"):
            around(sys.modules.get(name), "tf_convert", self._convert, _PACKAGES)

    def _convert(self, original, function, *args, **kwargs):
        # type: (Callable[..., Any], Any, *Any, **Any) -> Any
        """AutoGraph would run a layer's `call` from a temporary file, hiding its frames."""
        return original(function, *args, **kwargs) if self.recorder.plan["unaided"] else function

    def graph_id(self, graph):
        # type: (Any) -> int
        if graph not in self.graphs:
            self.graphs.append(graph)
        return self.graphs.index(graph)

    def _dismantle(self, original, graph):
        # type: (Callable[..., Any], Any) -> None
        """TensorFlow is done with a graph of its own. The others have to keep their numbers."""
        if graph in self.graphs[-1:]:
            self.graphs.pop()
        if graph not in self.graphs:
            original(graph)

    def has_variables(self):
        # type: () -> bool
        return bool(_module("framework.ops").get_default_graph().get_collection_ref("variables"))

    def swap_graph(self, state):
        # type: (Any) -> Any
        """Puts back the default graph of an earlier swap, or else begins a new one."""
        stack = _module("framework.ops")._default_graph_stack
        old = (stack._global_default_graph, stack.stack)
        stack._global_default_graph, stack.stack = state or (None, [])
        return old

    def node_of(self, values):
        # type: (Any) -> list[int]
        operations = [export.operation_of(value) for value in export.flatten(values)]
        nodes = [self.variables.nodes.get(op, self.made.get(op, (-1,))[0]) for op in operations]
        return [node for node in nodes if node >= 0]

    def _add_op(self, original, graph, op, *rest):
        # type: (Callable[..., Any], Any, Any, *Any) -> Any
        result, recorder = original(graph, op, *rest), self.recorder
        if not recorder.active or graph.building_function or self.variables.is_eager():
            return result
        recorder.pace.operations += 1
        self.graph_id(graph)
        own, library = recorder.position.split()
        part = "variable" if self.variables.depth else self._part or part_of(library)
        site = recorder.position.site(own[-1]) if own else None
        if part != "model":
            self.made[op] = (-1, part)
            return result
        # All that one call of the user's adds is one node, as it is to the analysis.
        if (
            not site
            or not self._group
            or self._group[0] is not site
            or self._group[1] != len(recorder.nodes) - 1
        ):
            api = api_of(library) if site else op.type
            self._group = (site, recorder.node("", recorder.path(own), api=api))
            if own:
                self.lines[self._group[1]] = (own[-1].f_code.co_filename, own[-1].f_lineno)
        self.made[op] = (self._group[1], part)
        return result

    def _gradients(self, original, ys, xs, *args, **kwargs):
        # type: (Callable[..., Any], Any, Any, *Any, **Any) -> Any
        if not self.recorder.active:
            return original(ys, xs, *args, **kwargs)
        self.recorder.node("optimize", inputs=self.node_of(ys))
        if self.variables.is_eager() or not shortcuts.are_costly(ys, xs):
            return original(ys, xs, *args, **kwargs)
        self.recorder.pace.is_dry, self._part = True, "gradient"
        try:
            return shortcuts.outline_of_gradients(ys, xs)
        finally:
            self._part = ""

    def _set_seed(self, original, *args, **kwargs):
        # type: (Callable[..., Any], *Any, **Any) -> Any
        if self.recorder.active:
            self.recorder.node("seed")
        return original(*map(steady, args), **kwargs)

    def _get_collection(self, original, graph, name, scope=None):
        # type: (Callable[..., Any], Any, Any, Any) -> Any
        if self.recorder.active and isinstance(scope, str) and "variables" in str(name):
            if api_of(self.recorder.position.split()[1]).endswith(_FILTERS):
                self.recorder.node("filter", label=scope)
                scope = self.recorder.plan["scopes"].get(str(next(self._filters)), scope)
        return original(graph, name, scope)

    def export(self):
        # type: () -> list[Graph]
        """Inputs are read only now, because a while loop's are rewired as it is built."""
        self.keras.settle()
        nodes = self.recorder.nodes
        behind = dict(self.variables.nodes)
        for graph in self.graphs:
            for op in graph.get_operations():
                node, part = self.made.get(op, (-1, "variable"))
                before = [tensor.op for tensor in op.inputs]
                if node >= 0:
                    behind[op] = node
                    if op.type not in ("Shape", "Size", "Rank", "ZerosLike"):
                        before += op.control_inputs
                        nodes[node]["inputs"] += [
                            behind[b] for b in before if behind.get(b, node) < node
                        ]
                elif part == "variable" and op not in behind and before and before[0] in behind:
                    behind[op] = behind[before[0]]  # a variable's read
        return [
            export.export(number, graph, self.made, self.variables.by_operation)
            for number, graph in enumerate(self.graphs)
        ]

    def measure(self, number, access):
        # type: (int, Measure) -> Measurement
        return measure.measure(self.graphs[number], self.variables.by_operation, access)
