"""Where each weight stands in a computation: which others its input has been through."""

from __future__ import absolute_import

MYPY = False
if MYPY:
    from typing import Any

_NOTHING = (0, 0, 0)


class Positions(object):
    """A value has three sets, as bits: its inputs, the weights that are on their way to meet
    an input, and those that have met one.

    `first` has, for each variable, the data that it first meets, and `above` the variables in that.
    """

    def __init__(self):
        # type: () -> None
        self.sets = {}  # type: dict[Any, tuple[int, int, int]]
        self.first = {}  # type: dict[int, tuple[Any, Any]]
        self.above = {}  # type: dict[int, int]

    def of(self, key):
        # type: (Any) -> tuple[int, int, int]
        return self.sets.get(key, _NOTHING)

    def note(self, operation, inputs, outputs):
        # type: (Any, list[tuple[Any, Any]], list[Any]) -> bool
        """Each input comes with its key. Says whether anything was learnt."""
        fed = waiting = met = 0
        for key, _ in inputs:
            sets = self.of(key)
            fed, waiting, met = fed | sets[0], waiting | sets[1], met | sets[2]
        for number in members(waiting) if fed else ():
            data = next(value for key, value in inputs if self.of(key)[0])
            if self.first.setdefault(number, (operation, data))[0] is operation:
                self.above[number] = met
        result = (fed, 0, met | waiting) if fed else (0, waiting, 0)
        is_new = any(self.of(key) != result for key in outputs)
        self.sets.update((key, result) for key in outputs)
        return is_new


def members(bits):
    # type: (int) -> list[int]
    return [number for number, digit in enumerate(bin(bits)[:1:-1]) if digit == "1"]
