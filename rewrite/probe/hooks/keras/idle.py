"""Runs, on made-up input, what a program has set up and never come to run."""

import inspect
import os
import sys
import traceback

from ...patching import around
from .. import sampling
from ..modules import loaded
from ..tensorflow.export import flatten
from .callbacks import COMPILERS
from .layers import Layers

MYPY = False
if MYPY:
    from collections.abc import Callable
    from typing import Any

_MOST_DIFFERENTIATED = 10**8
_MOST_PRODUCTS = 2 * 10**10  # for one example: seconds on one core
_OPEN_SIZE = 2


class Idle(object):
    def __init__(self, layers):
        # type: (Layers) -> None
        self.layers, self.callbacks, self.recorder = layers, layers.callbacks, layers.recorder
        self._compiled = []  # type: list[tuple[Any, Any]]
        for trainer in loaded(*COMPILERS):
            around(trainer, "compile", self._compile)
        around(self.recorder, "in_place_of_fit", self._in_place_of_fit)

    def _in_place_of_fit(self, build, model, call):
        # type: (Callable[..., None], Any, Callable[[], Any]) -> None
        called = self.layers.called.get(id(model))
        if called:
            _if_possible(self._as_fit_would, model, lambda: model(*called))
        else:
            build(model, lambda: self._as_fit_would(model, call))

    def _as_fit_would(self, model, call):
        # type: (Any, Callable[[], Any]) -> Any
        """It traces the model, and then refuses even the variable of a new Dropout."""
        is_compiled = any(model is one for one, _ in self._compiled)
        are_eager = getattr(self.callbacks.tf.config, "functions_run_eagerly", bool)()
        is_traced = is_compiled and not (model.run_eagerly or are_eager)
        return self.callbacks.run("fit", call, call) if is_traced else call()

    def _compile(self, original, model, *args, **kwargs):
        # type: (Callable[..., Any], Any, *Any, **Any) -> Any
        if self.callbacks.is_watched() and not kwargs.get("run_eagerly"):
            self._compiled.append((model, args[1] if args[1:] else kwargs.get("loss")))
        return original(model, *args, **kwargs)

    def run(self):
        # type: () -> None
        untrained = [model for model, _ in self._compiled if id(model) not in self.layers.have_run]
        for model, losses in self._compiled:  # first, since they may construct models
            _if_possible(self._run_losses, model, losses)
        for made in reversed(list(self.layers.objects.objects.values())):
            if hasattr(made.value, "fit") and id(made.value) not in self.layers.have_run:
                _if_possible(self._run_model, made.value)
        for model in untrained:  # its regularisers
            _if_possible(self._run_loss, lambda regularised: regularised.losses, [model])

    def _run_model(self, model):
        # type: (Any) -> None
        if _products(model) > _MOST_PRODUCTS:
            return
        inputs = [_made_up(*numbered) for numbered in enumerate(model.inputs)]
        given = inputs if len(inputs) > 1 else inputs[0]
        with self.callbacks.tf.GradientTape() as tape:
            outputs = flatten(self._as_fit_would(model, lambda: model(given)))
        if model.count_params() < _MOST_DIFFERENTIATED:
            tape.gradient(outputs, model.trainable_weights)

    def _run_losses(self, model, losses):
        # type: (Any, Any) -> None
        """The user's own, as `fit` would have traced them."""
        listed = list(losses) if isinstance(losses, (list, tuple)) else [losses]
        if isinstance(losses, dict):
            listed = [losses.get(name) for name in model.output_names]
        for loss, output in zip(listed, model.outputs):
            code, position = getattr(inspect.unwrap(loss), "__code__", None), self.recorder.position
            if code and code.co_filename in position.sources and code not in position.entered:
                self._run_loss(loss, [_made_up(n, output, 1) for n in range(2)])

    def _run_loss(self, loss, given):
        # type: (Any, list[Any]) -> None
        self.layers.stream.keep("output", self.callbacks.run("fit", loss, lambda: loss(*given)))


def _if_possible(action, *args):
    # type: (Callable[..., None], *Any) -> None
    try:
        action(*args)
    except Exception:  # it has no declared input, or takes no such values
        if os.environ.get("REUSEFIX_SHOW_BUILDS"):
            traceback.print_exc()


def _products(layer):
    # type: (Any) -> int
    """About how many multiplications one example takes."""
    if hasattr(layer, "layers"):
        return sum(map(_products, layer.layers))
    outputs = (flatten(node.output_tensors)[0] for node in layer._inbound_nodes[:1])
    places = sampling.numpy.prod([size or 1 for o in outputs for size in o.shape[1:-1]])
    return int(places * sum(sampling.numpy.prod(w.shape) for w in layer.weights if _is_dense(w)))


def _is_dense(weight):
    # type: (Any) -> bool
    return "embedding" not in weight.name


def _made_up(number, tensor, batch=_OPEN_SIZE):
    # type: (int, Any, int) -> Any
    tf, shape = sys.modules["tensorflow"], [size or _OPEN_SIZE for size in tensor.shape]
    shape[:1] = [size or batch for size in tensor.shape[:1]]
    kind = tf.as_dtype(tensor.dtype)
    values = sampling.uniform("input {}".format(number), shape) + (not kind.is_floating)
    return tf.constant(values.astype(kind.as_numpy_dtype))
