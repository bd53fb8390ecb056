"""Remembers where and with what an object was constructed, so that it can be made again."""

from __future__ import absolute_import

from ..patching import around_new
from ..recorder import Recorder

MYPY = False
if MYPY:
    from collections.abc import Callable
    from typing import Any


class Constructions(object):
    def __init__(self, recorder, is_cell):
        # type: (Recorder, Callable[[Any], bool]) -> None
        self.recorder, self.is_cell = recorder, is_cell
        self.made = {}  # type: dict[int, tuple[Any, int, Any, Any]]
        self._clones = {}  # type: dict[tuple[int, str], tuple[Any, Any]]

    def watch(self, base):
        # type: (Any) -> None
        around_new(base, self._new)

    def _new(self, make, cls, args, kwargs):
        # type: (Callable[[], Any], Any, Any, Any) -> Any
        made = make()
        if self.recorder.active:
            self.made[id(made)] = (made, self.recorder.path(), args, kwargs)
        return made

    def as_planned(self, cell, key):
        # type: (Any, str) -> Any
        """The cell that the intervention gives to the use with this key."""
        if key not in self.recorder.plan["clone"]:
            return cell
        label = self.recorder.plan["clone"][key]
        if label is None:
            return self.clone(cell)
        if (id(cell), label) not in self._clones:
            self._clones[id(cell), label] = (
                cell,
                self.clone(cell),
            )  # held, so that its id stays its own
        return self._clones[id(cell), label][1]

    def clone(self, value):
        # type: (Any) -> Any
        """A new cell like `value`, with new cells inside it too."""
        if type(value) in (list, tuple):
            return type(value)(self.clone(item) for item in value)
        if not self.is_cell(value) or id(value) not in self.made:
            return value
        _, _, args, kwargs = self.made[id(value)]
        return type(value)(*self.clone(args), **{k: self.clone(v) for k, v in kwargs.items()})
