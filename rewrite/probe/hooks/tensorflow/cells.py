"""Watches layer and cell objects: where each is constructed, and where a cell is put to work."""

from __future__ import absolute_import

import importlib
import sys

from ...patching import around
from ...recorder import Recorder
from ..constructions import Constructions
from ..modules import loaded, modules
from .misfits import Misfits

MYPY = False
if MYPY:
    from collections.abc import Callable
    from types import FrameType
    from typing import Any

_LIBRARIES = ("tensorflow", "tf_keras", "keras")
_LATEST = 200  # uses, among which are all those of the stack that is being made
_IN_CONTRIB = "tensorflow.contrib.rnn.python.ops."  # in TensorFlow 1.1; before, no cell has weights
_LAYERS = (
    "tensorflow.python.keras.engine.base_layer.Layer",
    "tf_keras.src.engine.base_layer.Layer",
    "keras.src.layers.layer.Layer",
    "keras.engine.base_layer.Layer",
    "tensorflow.python.layers.base.Layer",
    _IN_CONTRIB + "core_rnn_cell_impl.RNNCell",
)
_RNN_MODULES = ("tensorflow.python.ops.rnn", _IN_CONTRIB + "core_rnn")
_CELL_MODULES = (
    "tensorflow.python.ops.rnn_cell_impl",
    "tf_keras.src.layers.rnn.legacy_cells",
    "tf_keras.src.layers.legacy_rnn.rnn_cell_impl",
    _IN_CONTRIB + "core_rnn_cell_impl",
)


def _is_cell(value):
    # type: (Any) -> bool
    return hasattr(type(value), "state_size") and hasattr(type(value), "zero_state")


def _owners(cell):
    # type: (Any) -> list[Any]
    """The cells in `cell` that keep their weights. One with its own `__call__` does not."""
    if not _is_cell(cell):
        return []
    held = [v for k, v in sorted(vars(cell).items()) if _is_cell(v)] + list(
        vars(cell).get("_cells", ())
    )
    inner = {id(owner): owner for one in held for owner in _owners(one)}
    keeps = type(cell).__call__.__module__.startswith(_LIBRARIES)
    return list(inner.values()) or ([cell] if keeps and not held else [])


def _scope_of(given):
    # type: (Any) -> tuple[str, bool]
    """Its name, and whether it reuses, for a call whose `scope` argument is `given`."""
    current = sys.modules["tensorflow.python.ops.variable_scope"].get_variable_scope()
    if isinstance(given, type(current)):
        return given.name, given.reuse is True or current.reuse is True
    return "/".join(filter(None, (current.name, given))), current.reuse is True


class Cells(Constructions):
    def __init__(self, recorder, node_of):
        # type: (Recorder, Callable[[Any], list[int]]) -> None
        Constructions.__init__(self, recorder, _is_cell)
        self.node_of = node_of
        self._inside = False
        importlib.import_module(_RNN_MODULES[0])
        for functions in modules(*_RNN_MODULES):
            for name, parameters in recorder.rnns.items():
                around(functions, name, self._rnn(parameters), _LIBRARIES)
        homes = modules(*_CELL_MODULES)
        Misfits(self, homes, _owners)
        for home in homes:
            around(home, "_checked_scope", self._unless_it_collides)
        for stack in {home.MultiRNNCell for home in homes if hasattr(home, "MultiRNNCell")}:
            around(stack, "__init__", self._stack)
        for layer in set(loaded(*_LAYERS)):
            if not any(base.__name__ == "Layer" for base in layer.__mro__[1:]):
                self.watch(layer)

    def _unless_it_collides(self, original, cell, scope, reuse=None, **options):
        # type: (Callable[..., Any], Any, Any, Any, **Any) -> Any
        """TensorFlow 1.1 refuses a second cell before its variables are asked for."""
        is_left_to_the_store = self.recorder.active and reuse is None and not _scope_of(scope)[1]
        return original(cell, scope, False if is_left_to_the_store else reuse, **options)

    def owner(self, library):
        # type: (list[FrameType]) -> int | None
        """Where the innermost layer object on the stack was constructed."""
        for frame in reversed(library):
            if frame.f_code.co_name == "__call__" and id(frame.f_locals.get("self")) in self.made:
                return self.made[id(frame.f_locals["self"])][1]
        return None

    def use(self, cell, role, container, inputs=None, own_scope=None):
        # type: (Any, str, int, Any, Any) -> Any
        recorder = self.recorder
        path = recorder.path()
        key = recorder.key(path, "cell")
        site_key = repr([step[:2] for step in recorder.steps[path][-1:]])
        known = {use["cell"] for use in recorder.uses[-_LATEST:] if use["container"] == container}
        is_repeated = any(id(owner) in known for owner in _owners(cell))
        general = [site_key] + [site_key + " repeated"] * is_repeated
        planned = next((k for k in general if k in recorder.plan["clone"]), key)
        cell = self.as_planned(cell, planned)
        scope, reuses = _scope_of(own_scope)
        sources = self.node_of(inputs)
        for owner in _owners(cell):
            if id(owner) in self.made:
                use = {"time": recorder.node("use", path), "cell": id(owner), "path": path}
                use.update(made=self.made[id(owner)][1], container=container)
                named = {"site_key": site_key, "role": role, "scope": scope, "key": key}
                recorder.uses.append(
                    dict(use, reuses=reuses, input=sources[0] if sources else None, **named)
                )
        return cell

    def clone(self, value):
        # type: (Any) -> Any
        inside, self._inside = self._inside, True  # a stack that we make is no use of its cells
        try:
            return Constructions.clone(self, value)
        finally:
            self._inside = inside

    def _stack(self, original, stack, cells=(), *args, **kwargs):
        # type: (Callable[..., Any], Any, Any, *Any, **Any) -> None
        if self.recorder.active and not self._inside and type(cells) in (list, tuple):
            container = self.recorder.node("stack")
            cells = type(cells)(self.use(cell, "layer", container) for cell in cells)
        original(stack, cells, *args, **kwargs)

    def _rnn(self, parameters):
        # type: (list[str]) -> Callable[..., Any]
        def hook(original, *args, **kwargs):
            # type: (Callable[..., Any], *Any, **Any) -> Any
            given = dict(zip(parameters, args), **kwargs)
            if self.recorder.active and not self.recorder.position.split()[1]:
                container = self.recorder.node("stack")
                role = "direction" if len(parameters) > 2 else "rnn"
                for name in parameters[:-1]:
                    given[name] = self.use(
                        given.get(name), role, container, given.get("inputs"), given.get("scope")
                    )
            leading = tuple(given.pop(name) for name in parameters if name in given)
            return original(*(leading + args[len(parameters) :]), **given)

        return hook
