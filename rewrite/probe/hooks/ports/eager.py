"""A Keras model or a `tf.Module`: the outermost one that the program has made."""

import copy
import gc
import importlib
import inspect
import sys
from functools import partial

from ...patching import around
from ..sampling import RESULTS, numpy
from ..tensorflow.export import flatten
from . import values
from .side import Side

MYPY = False
if MYPY:
    from collections.abc import Callable
    from typing import Any

    from ...protocol import Description, Trial, TrialResult

_DRAWS = {"RandomUniform": 0.0, "RandomNormal": -0.5, "StandardNormal": -0.5, "Truncated": -0.5}
_OPEN_SIZE = 3


class EagerSide(Side):
    def __init__(self, hooks):
        # type: (Any) -> None
        Side.__init__(self)
        self.tf, self.hooks, self.stream = sys.modules["tensorflow"], hooks, hooks.stream
        self.model = self._outermost()
        self.nodes = {id(made.value): made.access["variable"] for made in hooks.objects.variables}
        self.example = None  # type: Any
        self.draws, self._is_running, self._by_feature = 0, False, False
        fast = importlib.import_module("tensorflow.python.pywrap_tfe")
        around(fast, "TFE_Py_FastPathExecute", self._execute)

    def _outermost(self):
        # type: () -> Any
        sources = self.hooks.recorder.position.sources
        made = [m.value for m in self.hooks.objects.objects.values() if m.access["role"] == "layer"]
        modules = [o for o in gc.get_objects() if issubclass(type(o), self.tf.Module)]
        made += [
            m for m in modules if _file_of(type(m)) in sources and not hasattr(m, "add_weight")
        ]
        inner = {id(part) for one in made for part in _parts(one)}
        tops = [one for one in made if id(one) not in inner]
        tops = [top for top in tops if top.variables or hasattr(top, "fit") or _parts(top)]
        whole = [t for t in tops if _weights([t]) >= _weights(tops)]
        if not whole:
            raise ValueError("no one Keras model or tf.Module holds all the weights")
        return next((top for top in whole[::-1] if getattr(top, "compiled", False)), whole[-1])

    def _execute(self, original, context, kind, *rest):
        # type: (Callable[..., Any], Any, str, *Any) -> Any
        shift = next((shift for name, shift in _DRAWS.items() if name in kind), None)
        if not self._is_running or shift is None or kind.endswith("Int"):
            return original(context, kind, *rest)
        self.draws += 1
        instead = values.pattern(numpy.asarray(rest[1]), self._by_feature)
        return self.tf.constant(instead + shift, rest[-1])

    def _examples(self, offered):
        # type: (list[Any]) -> Any
        """Its arguments, with a shape and a type for each tensor."""
        nest, spec = self.tf.nest, self.tf.TensorSpec
        called = self.hooks.layers.called.get(id(self.model))
        if _is_functional(self.model):
            declared = getattr(self.model, "_functional", None) or self.model
            inputs = getattr(declared, "_inputs_struct", declared.inputs)
            return (nest.map_structure(lambda t: spec(t.shape, t.dtype), inputs),)
        if called:
            return nest.map_structure(
                lambda t: spec([None] + list(t.shape[1:]), t.dtype) if hasattr(t, "shape") else t,
                called,
            )
        needed = [p for p in _parameters(self.model).values() if p.default is p.empty]
        needed = [p for p in needed if p.name != "training" and p.kind is p.POSITIONAL_OR_KEYWORD]
        return tuple(spec(shape, dtype) for shape, dtype in offered[: len(needed)])

    def _specs(self):
        # type: () -> list[Any]
        return [s for s in self.tf.nest.flatten(self.example) if isinstance(s, self.tf.TensorSpec)]

    def _call(self, tensors, is_training):
        # type: (list[Any], bool) -> list[Any]
        pending, spec = iter(tensors), self.tf.TensorSpec
        args = self.tf.nest.map_structure(
            lambda item: next(pending) if isinstance(item, spec) else item, self.example
        )
        takes_it = hasattr(self.model, "add_weight") or "training" in _parameters(self.model)
        was_eager, self._is_running = self.tf.config.functions_run_eagerly(), True
        self.tf.config.run_functions_eagerly(True)
        try:
            result = self.model(*args, **({"training": is_training} if takes_it else {}))
        finally:
            self._is_running = False
            self.tf.config.run_functions_eagerly(was_eager)
        return [t for t in flatten(result) if self.tf.is_tensor(t) and t.dtype.is_floating]

    def _followed(self, tensors, is_training):
        # type: (list[Any], bool) -> list[Any]
        key, positions = self.stream.key, type(self.positions)()
        positions.sets.update((key(t), (1 << n, 0, 0)) for n, t in enumerate(tensors))
        positions.sets.update((key(v), (0, 1 << n, 0)) for n, v in enumerate(self.variables))

        def note(kind, inputs, attributes, outputs, op_name=None, graph=None):
            # type: (Any, Any, Any, Any, Any, Any) -> None
            if graph is None:
                positions.note(object(), [(key(t), t) for t in inputs], list(map(key, outputs)))
                positions.sets.pop(None, None)

        callbacks = importlib.import_module("tensorflow.python.framework.op_callbacks")
        callbacks.add_op_callback(note)
        try:
            return self._call(tensors, is_training)
        finally:
            callbacks.remove_op_callback(note)
            self.positions = positions

    def facts(self, variable):
        # type: (Any) -> tuple[str, int, bool]
        name = getattr(variable, "path", None) or variable.name.partition(":")[0]
        is_trained = any(variable is one for one in self.model.trainable_variables)
        return name, self.nodes.get(id(variable), -1), is_trained

    def describe(self, offered, is_raw):
        # type: (list[Any], bool) -> Description
        self.example = self._examples(offered)
        inputs = [(spec.shape.as_list(), spec.dtype.name) for spec in self._specs()]
        shapes = (([size or _OPEN_SIZE for size in shape], dtype) for shape, dtype in inputs)
        tensors = [self.tf.constant(values.given("", s, dtype, 1)) for s, dtype in shapes]
        self._call(tensors, True)
        draws = bool(self.draws)
        self.variables = [v for v in self.model.variables if "float" in str(v.dtype)]
        self._followed(tensors, False)
        self.arrange([])
        starts = {id(v): start for part in _parts(self.model, True) for v, start in _starts(part)}
        return {
            "inputs": inputs,
            "weights": self.weights([starts.get(id(variable)) for variable in self.variables]),
            "modes": [False, True],
            "draws": draws,
            "draws_each_step": False,
            "is_graph": False,
        }

    def run(self, trial):
        # type: (Trial) -> TrialResult
        tf, chosen, self._by_feature = self.tf, trial["outputs"], trial["draws_each_step"]
        for variable, value in self.made_up(trial):
            variable.assign(value)
        tensors = [
            tf.constant(values.given(given[0], given[1], given[2], trial["scale"]), spec.dtype)
            for spec, given in zip(self._specs(), filter(None, trial["inputs"]))
        ]
        if chosen is None:
            outputs = self._followed(tensors, trial["is_training"])
            arrived = {number: data for number, (_, data) in self.positions.first.items()}
            return {
                "outputs": list(map(values.moments, outputs)),
                "arrivals": self.arrivals(arrived),
                "penalty": float(sum(map(float, getattr(self.model, "losses", ())))),
            }
        trained = {n: v for n, v in enumerate(self.variables) if self.facts(v)[2]}
        with tf.GradientTape() as tape:
            outputs = self._call(tensors, trial["is_training"])
            losses = [values.weighted(tf, outputs[index]) for index in chosen]
        for number, index in enumerate(chosen):
            RESULTS.add("output {}".format(number), numpy.ravel(outputs[index]))
        slopes = zip(trained, tape.gradient(losses, list(trained.values())))
        self.keep("gradient", trial, {n: _dense(g) for n, g in slopes if g is not None})
        means = (pair for pair in enumerate(self.variables) if "moving_mean" in pair[1].name)
        self.keep("state", trial, {n: v.numpy() for n, v in means if trial["is_training"]})
        return {}


def _dense(gradient):
    # type: (Any) -> Any
    return sys.modules["tensorflow"].convert_to_tensor(gradient).numpy()


def _file_of(kind):
    # type: (Any) -> str
    functions = (inspect.unwrap(f) for f in vars(kind).values() if inspect.isfunction(f))
    return next((function.__code__.co_filename for function in functions), "")


def _parts(holder, with_itself=False):
    # type: (Any, bool) -> list[Any]
    if hasattr(holder, "_flatten_layers"):
        return list(holder._flatten_layers(include_self=with_itself))
    held = list(holder._flatten(predicate=lambda part: hasattr(type(part), "variables")))
    return [inner for part in held for inner in [part] + _parts(part)]


def _weights(models):
    # type: (list[Any]) -> set[int]
    """Not the seeds of dropout."""
    return {id(v) for model in models for v in model.variables if "float" in str(v.dtype)}


def _is_functional(model):
    # type: (Any) -> bool
    try:
        return bool(model.inputs)
    except (AttributeError, ValueError):
        return False


def _parameters(model):
    # type: (Any) -> Any
    function = model.call if hasattr(model, "add_weight") else model.__call__
    return inspect.signature(function).parameters


def _starts(layer):
    # type: (Any) -> list[tuple[Any, Any]]
    """What a layer's initialisers give. The weights themselves may have been trained."""
    found = []
    for variable in getattr(
        layer, "_trainable_variables", getattr(layer, "_trainable_weights", ())
    ):
        leaf = variable.name.partition(":")[0].rpartition("/")[2]
        stem = "recurrent" if leaf == "recurrent_kernel" else leaf
        initialiser = getattr(layer, stem + "_initializer", None)
        if callable(initialiser):
            starts = values.draws(partial(_drawn, initialiser, tuple(variable.shape)))
            if leaf == "bias" and getattr(layer, "unit_forget_bias", False):
                for start in starts:
                    start[layer.units : 2 * layer.units] = 1
            found.append((variable, starts))
    return found


def _drawn(initialiser, shape, number):
    # type: (Any, tuple[int, ...], int) -> Any
    """A Keras initialiser gives the same values each time, until its seed is changed."""
    if hasattr(initialiser, "seed"):
        initialiser = copy.copy(initialiser)
        initialiser.seed = number + 1
    return initialiser(shape)
