"""Watches TensorFlow Fold: which layer or cell becomes a block, and under which scope.

Fold makes its variables when it compiles, so each is credited to its layer's constructor.
"""

import importlib

from ..patching import around
from ..recorder import Recorder
from .constructions import Constructions
from .tensorflow.cells import Cells

MYPY = False
if MYPY:
    from collections.abc import Callable
    from typing import Any

_PACKAGE = "tensorflow_fold"


class Fold(Constructions):
    def __init__(self, recorder, cells):
        # type: (Recorder, Cells) -> None
        self.td = td = importlib.import_module(_PACKAGE + ".public.blocks")
        Constructions.__init__(
            self, recorder, lambda v: isinstance(v, td.Layer) or cells.is_cell(v)
        )
        self.cells, self.made = cells, cells.made
        self.scopes = importlib.import_module("tensorflow.python.ops.variable_scope")
        self._stand_ins = {}  # type: dict[Any, Any]
        self._inside = False
        self.watch(td.Layer)
        blocks = importlib.import_module(_PACKAGE + ".blocks.blocks")
        around(blocks, "convert_to_block", self._convert, (_PACKAGE,))
        around(td.Function, "__init__", self._function)
        around(td.Layer, "__init__", self._layer)
        self._watch_scoped()
        for layer in (td.ScopedLayer, td.TensorToTensorLayer):
            around(layer, "__call__", self._call)
        around(td.Compiler, "compile", self._compile)
        around(td.ForwardDeclaration, "__init__", self._event("declaration"))
        around(td.ForwardDeclaration, "resolve_to", self._event("resolution"))

    def _scope(self):
        # type: () -> str
        return str(self.scopes.get_variable_scope().name)

    def _event(self, kind):
        # type: (str) -> Callable[..., Any]
        def hook(original, *args, **kwargs):
            # type: (Callable[..., Any], *Any, **Any) -> Any
            self.recorder.node(kind, label=self._scope())
            return original(*args, **kwargs)

        return hook

    def _compile(self, original, compiler, root):
        # type: (Callable[..., Any], Any, Any) -> Any
        if isinstance(root, (tuple, list)):
            self.recorder.node("record")
        return original(compiler, root)

    def _layer(self, original, layer, *args, **kwargs):
        # type: (Callable[..., Any], Any, *Any, **Any) -> None
        recorder, path, scope = self.recorder, self.recorder.path(), self._scope()
        original(layer, *args, **kwargs)
        fields = {"origin": "object", "role": "fold", "api": "td." + type(layer).__name__}
        if not self._inside:
            access = recorder.access(path=path, name=layer.name, scope=scope, shape=[], **fields)
            access.update(numbered=True, key=recorder.key(path, "layer"))
            access["callbacks"] = list(recorder.callbacks)
            earlier = self._stand_ins.get(recorder.plan["share"].get(access["key"]))
            self._stand_ins[access["key"]] = earlier or layer
            if earlier:
                self._stand_ins[id(layer)] = earlier

    def _watch_scoped(self):
        # type: () -> None
        """Fold reads this constructor's signature, so the hook has to have the same one."""
        fold, original = self, self.td.ScopedLayer.__init__

        def initialise(self, layer_fn, name_or_scope=None):
            # type: (Any, Any, Any) -> None
            if not fold._inside and not hasattr(name_or_scope, "reuse"):
                layer_fn = fold.cells.use(layer_fn, "scoped", -1)
            original(self, layer_fn, name_or_scope)

        self.td.ScopedLayer.__init__ = initialise

    def _call(self, original, layer, *args):
        # type: (Callable[..., Any], Any, *Any) -> Any
        layer = self._stand_ins.get(id(layer), layer)
        self.recorder.owners.append(self.made[id(layer)][1])
        try:
            return original(layer, *args)
        finally:
            self.recorder.owners.pop()

    def _convert(self, original, value):
        # type: (Callable[..., Any], Any) -> Any
        if self.cells.is_cell(value) and not isinstance(value, self.td.Layer):
            self.recorder.node("refusal")
            return self.td.Function(value)
        return original(value)

    def _function(self, original, block, tf_fn, *args, **kwargs):
        # type: (Callable[..., Any], Any, Any, *Any, **Any) -> None
        if id(tf_fn) in self.made:
            tf_fn = self._use(tf_fn)
        elif callable(tf_fn) and not self.recorder.position.split()[1]:
            tf_fn = self._rerun(tf_fn)
        original(block, tf_fn, *args, **kwargs)

    def _use(self, value):
        # type: (Any) -> Any
        """A raw cell gets its ScopedLayer, and under an intervention each scope its own layer."""
        recorder, scope, path = self.recorder, self._scope(), self.recorder.path()
        key, is_raw = recorder.key(path, "block"), not isinstance(value, self.td.Layer)
        use = {"time": recorder.node("use", path), "cell": id(value), "path": path, "key": key}
        use.update(made=self.made[id(value)][1], container=-1, scope=scope)
        recorder.uses.append(dict(use, role="raw" if is_raw else "block"))
        if not is_raw and key not in recorder.plan["clone"]:
            return value
        which = (id(value), None if is_raw else scope)
        if which not in self._stand_ins:
            self._inside = True
            made = self.td.ScopedLayer(value, "cell") if is_raw else self.clone(value)
            self._inside = False
            self._stand_ins[which] = made
            self.made[id(made)] = (made,) + self.made[id(value)][1:]
        return self._stand_ins[which]

    def _rerun(self, function):
        # type: (Callable[..., Any]) -> Callable[..., Any]
        recorder, iterations = self.recorder, []  # type: Recorder, list[None]

        def run(*args):
            # type: (*Any) -> Any
            depth = len(recorder.position.steps(recorder.position.split()[0]))
            recorder.callbacks.append(["block", id(run), len(iterations), depth])
            iterations.append(None)
            try:
                return function(*args)
            finally:
                recorder.callbacks.pop()

        return run
