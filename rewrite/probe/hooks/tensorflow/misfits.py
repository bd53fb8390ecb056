"""Watches for a cell that is built, and then fails on inputs of another width."""

from __future__ import absolute_import

import sys

from ...patching import around
from ..constructions import Constructions

MYPY = False
if MYPY:
    from collections.abc import Callable
    from typing import Any


class Misfits(object):
    """Under the intervention, such a cell has a twin for each further width."""

    def __init__(self, cells, modules, owners):
        # type: (Constructions, list[Any], Callable[[Any], list[Any]]) -> None
        self.cells, self.owners = cells, owners
        self._first = {}  # type: dict[int, tuple[int, dict[str, Any]]]
        self._twins = {}  # type: dict[int, dict[int, Any]]
        names = ("RNNCell", "LayerRNNCell")
        for base in {getattr(module, name, object) for module in modules for name in names}:
            if "__call__" in vars(base):
                around(base, "__call__", self._call)

    def _call(self, original, cell, *args, **kwargs):
        # type: (Callable[..., Any], Any, *Any, **Any) -> Any
        recorder, width = self.cells.recorder, _width(args[0] if args else kwargs.get("inputs"))
        if not recorder.active or width is None or id(cell) not in self.cells.made:
            return original(cell, *args, **kwargs)
        if id(cell) not in self._first:
            self._first[id(cell)] = width, self._here()
        built_for, first = self._first[id(cell)]
        if width == built_for:
            return original(cell, *args, **kwargs)
        later = self._here()
        later["key"] = recorder.key(later["path"], "misfit")
        if later["key"] in recorder.plan["clone"] or id(cell) in self._twins:
            return self._twin(cell, width)(*args, **kwargs)
        try:
            return original(cell, *args, **kwargs)
        except ValueError:
            self._record(cell, first, later)
            raise

    def _here(self):
        # type: () -> dict[str, Any]
        scope = sys.modules["tensorflow.python.ops.variable_scope"].get_variable_scope()
        recorder = self.cells.recorder
        return {"path": recorder.path(), "time": len(recorder.nodes) - 1, "scope": scope.name}

    def _twin(self, cell, width):
        # type: (Any, int) -> Any
        twins = self._twins.setdefault(id(cell), {})
        if width not in twins:
            graph = sys.modules["tensorflow.python.framework.ops"].get_default_graph()
            with graph.control_dependencies(None):  # outside the RNN's while loop
                twins[width] = self.cells.clone(cell)
        return twins[width]

    def _record(self, cell, first, later):
        # type: (Any, dict[str, Any], dict[str, Any]) -> None
        """A stack fails after the cell in it, and it is the stack that needs a twin."""
        uses = self.cells.recorder.uses
        uses[:] = [use for use in uses if use["role"] != "misfit"]
        for owner in (owner for owner in self.owners(cell) if id(owner) in self.cells.made):
            known = {"cell": id(owner), "made": self.cells.made[id(owner)][1], "container": -1}
            uses.extend(dict(use, role="misfit", **known) for use in (first, later))


def _width(inputs):
    # type: (Any) -> int | None
    shape = getattr(inputs, "shape", None)
    if shape is None or not getattr(shape, "ndims", None):
        return None
    sizes = shape.as_list()  # type: list[int | None]
    return sizes[-1]
