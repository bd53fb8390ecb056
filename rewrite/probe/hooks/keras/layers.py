"""Watches Keras layers being called and joined into models, and gets past duplicate names."""

import inspect

from ...patching import around
from ...recorder import Recorder
from ..layer_names import join
from ..modules import is_of_keras, loaded, modules
from ..tensorflow.export import digest, flatten
from .objects import LAYERS, Objects
from .stream import is_symbolic

MYPY = False
if MYPY:
    from collections.abc import Callable
    from typing import Any

_NODES = ("keras.src.ops.node.Node", "tf_keras.src.engine.node.Node")
_SEQUENCES = ("keras.src.models.sequential.Sequential", "tf_keras.src.engine.sequential.Sequential")
_MAPPERS = (
    ("keras.src.ops.function", "map_graph"),
    ("keras.src.ops.function", "_map_graph"),
    ("tf_keras.src.engine.functional", "_map_graph_network"),
    ("tf_keras.src.engine.network", "_map_graph_network"),
)
_NAMING = ("name", "function", "layers", "input_layers", "output_layers", "shared_object_id")


def _settings(value):
    # type: (Any) -> Any
    """A layer's configuration, without names and code."""
    if isinstance(value, dict):
        kept = (key for key in sorted(value, key=str) if key not in _NAMING)
        return [(key, _settings(value[key])) for key in kept]
    if isinstance(value, (list, tuple)):
        return [_settings(item) for item in value]
    return value if isinstance(value, (str, int, float)) else None


def _arguments_of(node):
    # type: (Any) -> list[Any]
    """By the version of Keras: 3, 2.4 and later, and before."""
    if hasattr(node, "operation"):
        return list(node.arguments._flat_arguments)
    if hasattr(node, "call_args"):
        return flatten([node.call_args, node.call_kwargs])
    return flatten([node.input_tensors, node.arguments or {}])


class Layers(object):
    """`applied` has the layer and the inputs behind each symbolic tensor.

    `called` has the first arguments of each layer that the program has called itself.
    """

    def __init__(self, recorder, objects):
        # type: (Recorder, Objects) -> None
        self.recorder, self.objects = recorder, objects
        self.stream, self.callbacks = objects.stream, objects.callbacks
        self.applied = {}  # type: dict[int, tuple[Any, list[Any]]]
        self.tapes = self._depth = 0
        self.have_run = set()  # type: set[int]
        self.called = {}  # type: dict[int, Any]
        self._details = {}  # type: dict[int, tuple[Any, str]]
        for layer in loaded(*LAYERS):
            around(layer, "__call__", self._call)
        for node in loaded(*_NODES):
            around(node, "__init__", self._connect)
        for sequence in loaded(*_SEQUENCES):
            around(sequence, "add", self._add)
        for path, name in _MAPPERS:
            for module in modules(path):
                around(module, name, self._map)

    def _detail(self, layer):
        # type: (Any) -> str
        if id(layer) not in self._details:
            is_own = not is_of_keras(type(layer))
            is_own = is_own or type(layer).__name__ == "Lambda" or hasattr(layer, "fit")
            try:
                settings = None if is_own else _settings(layer.get_config())
            except Exception:
                settings = None
            self._details[id(layer)] = (layer, digest(settings, getattr(layer, "symbol", "")))
        return self._details[id(layer)][1]

    def _apply(self, layer, inputs, outputs=()):
        # type: (Any, list[Any], Any) -> None
        made, sources = self.objects.objects.get(id(layer)), list(map(self.stream.source, inputs))
        if made and made.row < 0:
            made.row = self.stream.add("Object", "", [])
        sources += [(made.row, 0)] if made else []
        # A Lambda may become a class. Only the operations of either say what it does.
        kind = type(layer).__name__
        is_custom = kind == "Lambda" or not is_of_keras(type(layer))
        self.stream.add("Layer" if is_custom else kind, self._detail(layer), sources, outputs)

    def _node(self, layer, inputs, outputs):
        # type: (Any, list[Any], list[Any]) -> None
        recorder, made = self.recorder, self.objects.objects.get(id(layer))
        sources = self.stream.nodes_of(inputs)
        if inputs and not sources:
            sources = [recorder.node("data")]
        sources += self.stream.nodes_of(outputs) + ([made.access["variable"]] if made else [])
        name = getattr(layer, "symbol", None) or type(layer).__name__
        kind = "layer" if getattr(layer, "weights", None) else "" if inputs else "input"
        self.stream.mark(outputs, recorder.node(kind, inputs=sources, api="keras." + name))

    def _call(self, original, layer, *args, **kwargs):
        # type: (Callable[..., Any], Any, *Any, **Any) -> Any
        def body():
            # type: () -> Any
            return original(layer, *args, **kwargs)

        if not self.callbacks.is_watched():
            return self._counted(body)
        stream, code = self.stream, getattr(inspect.unwrap(type(layer).call), "__code__", None)
        is_own = code is not None and code.co_filename in self.recorder.position.sources
        quiet, stream.quiet = stream.quiet, not is_own
        self._depth += 1
        try:
            if type(layer).__name__ == "Lambda":
                result = self.callbacks.run("call", layer, body)
            else:
                result = self.callbacks.noting(layer, body, body) if is_own else body()
        finally:
            stream.quiet = quiet
            self._depth -= 1
        outputs = [v for v in flatten(result) if isinstance(v, stream.ops.EagerTensor)]
        if outputs and stream.is_on:
            self.have_run.add(id(layer))
            inputs = [v for v in flatten([args, kwargs]) if hasattr(v, "shape")]
            if id(layer) in self.objects.objects:
                self._apply(layer, inputs)
                self._node(layer, inputs, outputs)
            if not self._depth:
                self.called.setdefault(id(layer), args)
                stream.keep("output", outputs)
                self.recorder.pace.note_call(not self.tapes and not self.callbacks.stack)
        return result

    def _counted(self, body):
        # type: (Callable[[], Any]) -> Any
        """A build that is unaided has its loops cut short too."""
        if self.recorder.active and self.callbacks.tf.executing_eagerly():
            self.recorder.pace.note_call(not self.tapes and not self._depth)
        self._depth += 1
        try:
            return body()
        finally:
            self._depth -= 1

    def _connect(self, original, node, *args, **kwargs):
        # type: (Callable[..., Any], Any, *Any, **Any) -> None
        original(node, *args, **kwargs)
        if self.callbacks.is_watched() and self.stream.is_on:
            layer = getattr(node, "operation", None) or node.outbound_layer
            given = _arguments_of(node)
            outputs = list(filter(is_symbolic, flatten(node.output_tensors)))
            inputs = list(filter(is_symbolic, given))
            if not any(id(output) in self.applied for output in outputs) or inputs:
                self._apply(layer, [v for v in given if v is not None], outputs)
                self._node(layer, inputs, outputs)
                self.applied.update((id(output), (layer, inputs)) for output in outputs)

    def _map(self, original, inputs, outputs):
        # type: (Callable[..., Any], Any, Any) -> Any
        seen, pending, members = set(map(id, flatten(inputs))), flatten(outputs), []
        while pending:
            tensor = pending.pop()
            if id(tensor) not in seen and id(tensor) in self.applied:
                seen.add(id(tensor))
                members.append(self.applied[id(tensor)][0])
                pending += self.applied[id(tensor)][1]
        if self.callbacks.is_watched():
            join(self.recorder, self.objects.objects, members, "Model")
        return original(inputs, outputs)

    def _add(self, original, sequence, layer, *args, **kwargs):
        # type: (Callable[..., Any], Any, Any, *Any, **Any) -> Any
        if self.callbacks.is_watched():
            join(self.recorder, self.objects.objects, list(sequence.layers) + [layer], "Sequential")
        return original(sequence, layer, *args, **kwargs)
