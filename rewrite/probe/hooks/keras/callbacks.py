"""Code that TensorFlow and Keras run again and again: tf.function, `call` and `fit`.

A tf.function runs eagerly here. That gets past its refusal of new variables, and keeps the
user's frames in sight, which AutoGraph would hide. A build that is `unaided` traces for real.
"""

import importlib
import inspect
import sys

from ...patching import around
from ...recorder import Recorder
from ..modules import loaded
from ..sampling import numpy

MYPY = False
if MYPY:
    from collections.abc import Callable
    from typing import Any

TRAINERS = (
    "keras.src.backend.tensorflow.trainer.TensorFlowTrainer",
    "keras.src.backend.tensorflow.trainer.Trainer",
    "tf_keras.src.engine.training.Model",
)
# Keras 3 loads a model without its optimizer if a subclass seems to have a `compile` of its own.
COMPILERS = (
    "keras.src.trainers.trainer.Trainer",
    "keras.src.trainers.trainer.BaseTrainer",
    "tf_keras.src.engine.training.Model",
)
_MOST_EPOCHS = 2  # of one step each
_MOST_PLOTTED = 10**5  # epochs that the history is filled up for; more stand for "until it stops"


class Callbacks(object):
    """`stack` has the kind, holder, turn and depth of each tf.function that is running."""

    def __init__(self, recorder, is_watched, keep):
        # type: (Recorder, Callable[[], bool], Callable[[str, Any], None]) -> None
        self.recorder, self.is_watched, self.keep = recorder, is_watched, keep
        self.tf = sys.modules["tensorflow"]
        self.stack = []  # type: list[list[Any]]
        self.constructions = 0
        self._iterations = {}  # type: dict[Any, tuple[Any, int]]
        self._once = {}  # type: dict[int, Callable[[], Any] | None]
        function = type(self.tf.function(lambda: None))
        around(function, "__call__", self._call)
        around(
            importlib.import_module("tensorflow.python.framework.ops"),
            "init_scope",
            self._lift,
            ("tensorflow",),
        )
        for trainer in loaded(*TRAINERS):
            around(trainer, "fit", self._briefly)
            around(trainer, "evaluate", self._briefly)
            around(trainer, "train_on_batch", self._one_batch)

    def _call(self, original, function, *args, **kwargs):
        # type: (Callable[..., Any], Any, *Any, **Any) -> Any
        if self.is_watched() and self.is_working_out_shapes():
            return self.run("fit", function, lambda: function.python_function(*args, **kwargs))
        if not self.recorder.active or not self.tf.executing_eagerly():
            return original(function, *args, **kwargs)
        self.recorder.pace.note_step(not self.stack)
        if not self.is_watched():
            return original(function, *args, **kwargs)
        body = function.python_function
        is_own = not self.recorder.position.split()[1]
        given, named = (
            self.tf.nest.map_structure(self._as_tensor, (args, kwargs), check_types=False)
            if is_own
            else (args, kwargs)
        )
        for position, spec in enumerate((function.input_signature or ())[: len(given)]):
            if is_own and isinstance(spec, self.tf.TensorSpec):
                value = self.tf.convert_to_tensor(args[position], spec.dtype)
                given = given[:position] + (value,) + given[position + 1 :]
        result = self.run("traced" if is_own else "fit", function, lambda: body(*given, **named))
        if not self.stack:
            self.keep("output", result)
        return self.tf.nest.map_structure(self._as_result, result) if is_own else result

    def is_working_out_shapes(self):
        # type: () -> bool
        """Keras calls a layer of a functional model in a graph that it throws away."""
        name = getattr(self.tf.compat.v1.get_default_graph(), "name", "")
        return "scratch_graph" in name

    def _as_tensor(self, value):
        # type: (Any) -> Any
        is_array = isinstance(value, (numpy.ndarray, numpy.generic))
        return self.tf.convert_to_tensor(value) if is_array else value

    def _as_result(self, value):
        # type: (Any) -> Any
        is_plain = isinstance(value, (int, float, numpy.ndarray, self.tf.Variable))
        return self.tf.convert_to_tensor(value) if is_plain else value

    def run(self, kind, holder, body):
        # type: (str, Any, Callable[[], Any]) -> Any
        position = self.recorder.position
        depth = len(position.steps(position.split()[0]))
        self.stack.append([kind, id(holder), self._iteration(holder, object()), depth])
        try:
            return self.noting(holder, body, lambda: self.run(kind, holder, body))
        finally:
            self.stack.pop()

    def noting(self, holder, body, again):
        # type: (Any, Callable[[], Any], Callable[[], Any]) -> Any
        """Remember how to repeat a first run that constructs something."""
        before, is_first = self.constructions, id(holder) not in self._once
        self._once[id(holder)] = None
        result = body()
        if is_first and self.constructions > before:
            self._once[id(holder)] = again
        return result

    def repeat_single_runs(self):
        # type: () -> None
        """Only a second run tells creation on every call from creation behind a guard."""
        for holder in list(self._once):
            again = self._once[holder]
            try:
                again and again()
            except Exception:  # its input may be used up
                continue

    def _iteration(self, holder, run):
        # type: (Any, Any) -> int
        """Holder and run are kept, so that no other object gets their ids."""
        (_, last), iteration = self._iterations.get(id(holder), ((None, None), -1))
        iteration += run is not last
        self._iterations[id(holder)] = ((holder, run), iteration)
        return iteration

    def around_frames(self, frames):
        # type: (list[Any]) -> list[list[Any]]
        """The stack, with the `call` and `build` of each layer or module among `frames`."""
        found = [list(entry) for entry in self.stack]
        for depth, frame in enumerate(frames):
            name, owner = frame.f_code.co_name, frame.f_locals.get("self")
            is_layer = hasattr(type(owner), "add_weight")
            if name in (("call", "build") if is_layer else ("__call__",)):
                is_traced = any(entry[3] == depth for entry in self.stack if entry[0] == "traced")
                if is_layer or (isinstance(owner, self.tf.Module) and not is_traced):
                    iteration = 0 if name == "build" else self._iteration(owner, frame)
                    found.append([name.strip("_"), id(owner), iteration, depth])
        return sorted(found, key=lambda entry: entry[3])

    def _lift(self, original):
        # type: (Callable[..., Any]) -> Any
        is_own = self.stack and not self.recorder.position.split()[1]
        return _Outside(self, original()) if is_own else original()

    def _one_batch(self, original, model, *args, **kwargs):
        # type: (Callable[..., Any], Any, *Any, **Any) -> Any
        """Keras's own step could not be repeated: its iterator is used up."""

        def step():
            # type: () -> Any
            return original(model, *args, **kwargs)

        holder = getattr(model, "optimizer", None)
        return self.noting(holder, step, step) if holder and self.is_watched() else step()

    def _briefly(self, original, model, *args, **kwargs):
        # type: (Callable[..., Any], Any, *Any, **Any) -> Any
        if not self.recorder.active or not self.tf.executing_eagerly():
            return original(model, *args, **kwargs)
        signature = inspect.signature(inspect.unwrap(original))
        given = signature.bind(model, *args, **kwargs)
        options = given.arguments
        start = first = options.get("initial_epoch", 0)
        if "epochs" in signature.parameters:
            self.recorder.pace.note_step(True)
            options["initial_epoch"] = first = max(start, options.get("epochs", 1) - _MOST_EPOCHS)
        validates = options.get("validation_data") is not None or options.get("validation_split")
        counts = ["steps_per_epoch", "steps"] + ["validation_steps"] * bool(validates)
        for name in set(counts) & set(signature.parameters):
            options[name] = 1
        result = original(*given.args, **given.kwargs)
        if 0 < first - start < _MOST_PLOTTED and hasattr(result, "history"):
            result.epoch[:0] = range(start, first)
            for values in result.history.values():
                values[:0] = values[:1] * (first - start)
        return result


class _Outside(object):
    """`tf.init_scope()`: what is made here is not the function's."""

    def __init__(self, callbacks, block):
        # type: (Callbacks, Any) -> None
        self.callbacks, self.block, self.stack = callbacks, block, callbacks.stack

    def __enter__(self):
        # type: () -> Any
        self.callbacks.stack = []
        return self.block.__enter__()

    def __exit__(self, *error):
        # type: (*Any) -> Any
        self.callbacks.stack = self.stack
        return self.block.__exit__(*error)
