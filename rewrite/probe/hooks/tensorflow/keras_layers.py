"""Keras in graph mode: records each layer that the program makes, and each model.

Their variables and operations are in the graph, and are recorded with all others.
"""

from __future__ import absolute_import

from ...patching import around, around_new, around_once
from ...recorder import Recorder
from ..layer_names import Made, join
from ..modules import is_of_keras, loaded, modules
from .export import flatten

MYPY = False
if MYPY:
    from collections.abc import Callable
    from typing import Any

_ENGINES = ("tensorflow.python.keras.engine.", "keras.engine.")  # Keras 2.2 on its own


def _in_each_engine(name):
    # type: (str) -> list[str]
    return [engine + name for engine in _ENGINES]


class KerasLayers(object):
    def __init__(self, recorder, is_watched, graph_id):
        # type: (Recorder, Callable[[], bool], Callable[[], int]) -> None
        self.recorder, self.is_watched, self.graph_id = recorder, is_watched, graph_id
        self.made = {}  # type: dict[int, Made]
        self._by_key = {}  # type: dict[str, Made]
        for layer in loaded(*_in_each_engine("base_layer.Layer")):
            around_new(layer, self._new)
            around(layer, "__call__", self._call)
        for sequence in loaded(*_in_each_engine("sequential.Sequential")):
            around(sequence, "add", self._add)
        for network in modules(*_in_each_engine("network")):
            around(network, "_map_graph_network", self._map)

    def _new(self, make, cls, args, kwargs):
        # type: (Callable[[], Any], Any, Any, Any) -> Any
        made = make()
        if not self.is_watched() or hasattr(cls, "_set_scope"):  # one of `tf.layers`
            return made
        own, library = self.recorder.position.split()
        # `concatenate(..., name=...)` stands for a constructor.
        callers = [f for f in library if not f.f_globals.get("__name__", "").endswith(".merge")]
        return self._construct(made, own) if own and not callers else made

    def _construct(self, layer, own):
        # type: (Any, list[Any]) -> Any
        """An intervention hands out an earlier layer instead, or gives this one another name."""
        recorder = self.recorder
        path = recorder.path(own, with_arguments=True)
        key = recorder.key(path, "object")
        library = next(c for c in type(layer).__mro__ if is_of_keras(c))
        access = {"key": key, "path": path, "origin": "object", "role": "layer", "reuse": "off"}
        earlier = self._by_key.get(recorder.plan["share"].get(key, ""))

        def initialise(original, *args, **kwargs):
            # type: (Callable[..., Any], *Any, **Any) -> None
            fields = dict(access, api="keras." + library.__name__, graph=self.graph_id())
            if earlier:
                variable = earlier.access["variable"]
                fields["numbered"] = earlier.access["numbered"]
                recorder.access(name=earlier.name, outcome="reused", variable=variable, **fields)
                return
            original(*args, **kwargs)
            made = Made(layer, dict(fields, name="", numbered=kwargs.get("name") is None))
            name = made.name
            made.access = recorder.access(**made.access)
            self.made[id(layer)] = self._by_key[key] = made
            made.rename(recorder.plan["create"].get(key, name))

        result = earlier.value if earlier else layer
        around_once(type(result), "__init__", initialise)
        return result

    def _call(self, original, layer, *args, **kwargs):
        # type: (Callable[..., Any], Any, *Any, **Any) -> Any
        start = len(self.recorder.nodes)
        result = original(layer, *args, **kwargs)
        for node in self.recorder.nodes[start:] if id(layer) in self.made else ():
            if not node["kind"]:  # its operations
                node["inputs"].append(self.made[id(layer)].access["variable"])
        return result

    def _map(self, original, inputs, outputs):
        # type: (Callable[..., Any], Any, Any) -> Any
        seen, pending, layers = set(map(id, flatten(inputs))), flatten(outputs), []
        while pending:
            tensor = pending.pop()
            if id(tensor) not in seen and hasattr(tensor, "_keras_history"):
                seen.add(id(tensor))
                layer, call, _ = tensor._keras_history
                layers.append(layer)
                pending += flatten(layer._inbound_nodes[call].input_tensors)
        join(self.recorder, self.made, layers, "Model")
        return original(inputs, outputs)

    def _add(self, original, sequence, layer):
        # type: (Callable[..., Any], Any, Any) -> Any
        join(self.recorder, self.made, list(sequence.layers) + [layer], "Sequential")
        return original(sequence, layer)

    def settle(self):
        # type: () -> None
        for made in self.made.values():
            made.settle()
