"""Watches TensorFlow 2 under eager execution: gradients, saving, and what comes of it all."""

import collections
import importlib
import sys

from ... import repeatable
from ...patching import around, around_new
from ...recorder import Recorder
from ..layer_names import Made
from ..modules import loaded
from ..sampling import RESULTS
from ..tensorflow.export import flatten
from .callbacks import Callbacks
from .idle import Idle
from .layers import Layers
from .objects import LAYERS, Objects
from .optimizers import Optimizers
from .stream import MOST_KEPT_VALUES, MOST_OPERATIONS, Stream

MYPY = False
if MYPY:
    from collections.abc import Callable
    from typing import Any

    from ...protocol import Execution, Graph


class EagerHooks(object):
    """`differentiated` has the variables that a gradient was asked for."""

    version = ""

    def __init__(self, recorder):
        # type: (Recorder) -> None
        self.recorder = recorder
        self.stream = Stream(recorder)
        self.callbacks = Callbacks(recorder, self._is_watched, self.stream.keep)
        self.objects = Objects(recorder, self.stream, self.callbacks)
        self.layers = Layers(recorder, self.objects)
        self.idle = Idle(self.layers)
        self.differentiated = set()  # type: set[Any]
        self.targets = []  # type: list[int]
        Optimizers(self.objects, self._is_watched, self._quietly)
        tape = importlib.import_module("tensorflow.python.eager.backprop").GradientTape
        around(tape, "gradient", self._gradient)
        around(tape, "__enter__", self._count_tapes(1))
        around(tape, "__exit__", self._count_tapes(-1))
        for layer in loaded(*LAYERS):
            around(layer, "set_weights", self._load)
        for model in loaded("tf_keras.src.engine.training.Model", "keras.src.models.model.Model"):
            around(model, "save", self._save)
            around(model, "save_weights", self._save)
        around(sys.modules["tensorflow"].train.Checkpoint, "write", self._aside)
        around(sys.modules["tensorflow"].train.Checkpoint, "_write", self._aside)
        # Keras seeds a layer from Python's generator, so the order of construction would matter.
        seeds = sys.modules.get("keras.src.random.seed_generator")
        around(seeds, "make_default_seed", lambda original: 1, ("keras",))
        for generator in loaded("tf_keras.src.backend.RandomGenerator"):
            around(generator, "_create_seed", lambda original, _, seed: 1 if seed is None else seed)
        mirrored = sys.modules["tensorflow"].distribute.MirroredStrategy
        around_new(mirrored, self._on_one_device)
        # A build has no GPU, and replicas on absent ones would wait for each other.
        around(mirrored, "__init__", lambda init, new, *_, **__: init(new))
        recorder.position.repeated = self._repeated

    def _is_watched(self):
        # type: () -> bool
        recorder = self.recorder
        is_aided = recorder.active and not recorder.plan["unaided"]
        return is_aided and self.stream.ops.executing_eagerly_outside_functions()

    def start(self):
        # type: () -> None
        if self._is_watched():
            self.stream.start()
            repeatable.fix_eager_input()

    def _on_one_device(self, make, cls, args, kwargs):
        # type: (Callable[[], Any], Any, Any, Any) -> Any
        """A strategy runs each replica in a thread of its own, and on copies of the variables."""
        own, library = self.recorder.position.split()
        is_own = self._is_watched() and own and not library
        return self.callbacks.tf.distribute.get_strategy() if is_own else make()

    def _count_tapes(self, change):
        # type: (int) -> Callable[..., Any]
        def hook(original, *args):
            # type: (Callable[..., Any], *Any) -> Any
            self.layers.tapes += change
            return original(*args)

        return hook

    def _quietly(self, body):
        # type: (Callable[[], Any]) -> Any
        quiet, self.stream.quiet = self.stream.quiet, True
        try:
            return body()
        finally:
            self.stream.quiet = quiet

    def _gradient(self, original, tape, target, sources, *args, **kwargs):
        # type: (Callable[..., Any], Any, Any, Any, *Any, **Any) -> Any
        result = self._quietly(lambda: original(tape, target, sources, *args, **kwargs))
        stream = self.stream
        if self.recorder.active and self.callbacks.tf.executing_eagerly():
            self.recorder.pace.note_step(not self.callbacks.stack)
        if self._is_watched() and self.callbacks.tf.executing_eagerly():
            is_fit = any(entry[0] == "fit" for entry in self.callbacks.stack)
            is_own = not is_fit and not self.recorder.position.split()[1]
            kind = "optimize" if is_own else "fit"
            stream.mark(result, self.recorder.node(kind, inputs=stream.nodes_of(target)))
            stream.keep("gradient", result)
            self.differentiated.update(map(stream.key, flatten(sources)))
            self.targets += [stream.source(value)[0] for value in flatten(target)]
        return result

    def _load(self, original, layer, *args, **kwargs):
        # type: (Callable[..., Any], Any, *Any, **Any) -> Any
        if self._is_watched():
            # Before TensorFlow 2.3 a layer lists its parts only as any module does.
            parts = getattr(layer, "_flatten_layers", lambda: (layer,) + layer.submodules)()
            known = (self.objects.objects.get(id(one)) for one in parts)
            self.recorder.node("restore", inputs=[m.access["variable"] for m in known if m])
        return original(layer, *args, **kwargs)

    def _save(self, original, model, *args, **kwargs):
        # type: (Callable[..., Any], Any, *Any, **Any) -> Any
        """HDF5 holds a layer's weights by their names, and refuses one that comes twice."""
        path = str(args[0] if args else kwargs.get("filepath"))
        is_by_name = path.endswith((".h5", ".hdf5")) and not path.endswith(".weights.h5")
        is_traced = original.__name__ == "save" and not is_by_name and not path.endswith(".keras")
        if self._is_watched() and is_traced and self.recorder.pace.is_dry:
            return None  # a SavedModel is traced for real, which is for the unaided build
        if self._is_watched() and is_by_name:
            refused, known = [], {id(m.value): m.access for m in self.objects.variables}
            for layer in model.layers:
                names = [getattr(weight, "path", weight.name) for weight in layer.weights]
                pairs = enumerate(zip(names, layer.weights))
                refused += [known.get(id(w)) for n, (name, w) in pairs if name in names[:n]]
            if refused and all(access and access["origin"] == "plain" for access in refused):
                self.recorder.node("save")
                for access in filter(None, refused):
                    access["outcome"] = "refused"
                return None
        if is_by_name:
            return self._aside(original, model, *args, **kwargs)
        return original(model, *args, **kwargs)

    def _aside(self, original, *args, **kwargs):
        # type: (Callable[..., Any], *Any, **Any) -> Any
        """What saving reads is no part of the model, and a repair may rightly add to it."""
        was_on, self.stream.is_on = self.stream.is_on, False
        try:
            return original(*args, **kwargs)
        finally:
            self.stream.is_on = was_on

    def _repeated(self, items):
        # type: (Any) -> Any
        """The list that `[layer] * count` gave."""
        if type(items) is not list or not items or id(items[0]) not in self.objects.objects:
            return items
        known = (self.objects.objects.get(id(item)) for item in items)
        layers = [made for made in known if made and made.access["role"] == "layer"]
        if len(layers) != len(items):
            return items
        recorder = self.recorder
        path, container = recorder.path(), recorder.node("stack")
        keys = [recorder.key(path, "cell") for _ in layers]
        is_untied = any(key in recorder.plan["clone"] for key in keys)  # a Dropout among them too
        for position, (made, key) in enumerate(zip(layers, keys)):
            if is_untied and made in layers[:position]:
                items[position] = self.objects.clone(made.value)
            use = {"time": recorder.node("use", path), "cell": id(items[position]), "path": path}
            use.update(made=made.access["path"], container=container)
            recorder.uses.append(dict(use, role="item", key=key))
        return items

    def finish(self):
        # type: () -> None
        if self._is_watched():
            self.idle.run()
            self.stream.is_on = False
            self.callbacks.repeat_single_runs()

    def _following(self):
        # type: () -> set[Made]
        """A target network's variables are assigned to, while those made like them are trained."""
        stream, steps = self.stream, self.recorder.steps
        assigned = collections.Counter(
            r[3][0][0] for r in stream.rows if r[1] == "AssignVariableOp"
        )
        places, written = {}, set()  # type: dict[Made, Any], set[Made]
        for made in self.objects.variables:
            path = steps[made.access.get("owner") or made.access["path"]]
            places[made] = path[-1][:2] if path else None
            if assigned[stream.sources.get(stream.key(made.value), (-1,))[0]] > 1:
                written.add(made)
        trained = {made for made in places if stream.key(made.value) in self.differentiated}
        if trained & written:  # a model that is loaded and then trained
            return set()
        twins = {places[made] for made in trained}
        return {made for made in written if places[made] in twins}

    def export(self):
        # type: () -> list[Graph]
        rows, listed = self.stream.rows, []
        if not self.objects.objects and not self.objects.variables:
            return []
        plain = set()
        for made in self.objects.objects.values():
            made.settle()
            if made.row >= 0 and (made.access["shape"] is not None or not made.access["numbered"]):
                listed.append([made.name, None, False, made.row, made.access["variable"]])
            else:
                plain.add(made.row)
        weightless = {key for key, m in self.objects.objects.items() if not m.access["trainable"]}
        self.recorder.uses[:] = [
            u for u in self.recorder.uses if u["cell"] not in weightless or u["role"] == "update"
        ]
        read, untrained, following = _above(rows, self.targets), [], self._following()
        for made in self.objects.variables:
            key, access = self.stream.key(made.value), made.access
            row = self.stream.sources.get(key, (-1,))[0]
            if row >= 0 and rows[row][1] == "VarHandleOp":
                rows[row][2] += str(access["trainable"])
                listed.append(
                    [made.name, access["shape"], access["trainable"], row, access["variable"]]
                )
                is_kept_up = key in self.differentiated or made in following
                if access["trainable"] and row in read and not is_kept_up:
                    untrained.append(access["variable"])
        for fields in rows:
            fields[3] = [source for source in fields[3] if source[0] not in plain]
        execution = {
            "untrained": untrained,
            "is_whole": len(rows) < MOST_OPERATIONS and RESULTS.size <= MOST_KEPT_VALUES,
        }  # type: Execution
        return [
            {"id": 0, "operations": rows, "variables": listed, "seed": None, "execution": execution}
        ]


def _above(rows, targets):
    # type: (list[list[Any]], list[int]) -> set[int]
    found, pending = set(targets), list(targets)
    while pending:
        row = rows[pending.pop()]
        new = [
            n for n, output in row[3] if output >= 0 and n not in found and row[1] != "StopGradient"
        ]
        found.update(new)
        pending += new
    return found
