"""Watches `mx.rnn` and Gluon cells as they are put into stacks."""

from __future__ import absolute_import

from ...patching import around
from ...recorder import Recorder
from ..constructions import Constructions

MYPY = False
if MYPY:
    from collections.abc import Callable
    from typing import Any


class Cells(Constructions):
    def __init__(self, recorder, mx):
        # type: (Recorder, Any) -> None
        bases = (mx.rnn.BaseRNNCell, mx.gluon.rnn.RecurrentCell)
        Constructions.__init__(self, recorder, lambda value: isinstance(value, bases))
        for base, rnn in zip(bases, (mx.rnn, mx.gluon.rnn)):
            self.watch(base)
            around(rnn.SequentialRNNCell, "add", self._add_layer)
            around(getattr(rnn, "HybridSequentialRNNCell", None), "add", self._add_layer)
            around(rnn.BidirectionalCell, "__init__", self._add_directions)

    def _use(self, container, cell, role):
        # type: (Any, Any, str) -> Any
        recorder = self.recorder
        path = recorder.path()
        key = recorder.key(path, "cell")
        inner = cell = self.as_planned(cell, key)
        while hasattr(inner, "base_cell"):
            inner = inner.base_cell
        if id(inner) in self.made and inner._params._params and not hasattr(inner, "_cells"):
            use = {"time": recorder.node("use"), "cell": id(inner), "path": path}
            use.update(made=self.made[id(inner)][1], container=id(container))
            recorder.uses.append(dict(use, role=role, key=key, framework="mxnet"))
        return cell

    def _add_layer(self, original, stack, cell):
        # type: (Callable[..., Any], Any, Any) -> Any
        return original(stack, self._use(stack, cell, "layer"))

    def _add_directions(self, original, both, l_cell, r_cell, *args, **kwargs):
        # type: (Callable[..., Any], Any, Any, Any, *Any, **Any) -> None
        cells = [self._use(both, cell, "direction") for cell in (l_cell, r_cell)]
        original(both, *(cells + list(args)), **kwargs)
