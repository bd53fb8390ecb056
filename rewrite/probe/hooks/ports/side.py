"""What the two kinds of model have in common, as the runner asks for it."""

from __future__ import absolute_import

from ..sampling import RESULTS, numpy
from . import values
from .layouts import Plain
from .positions import Positions, members

MYPY = False
if MYPY:
    from typing import Any

    from ...protocol import Description, PortWeight, Trial, TrialResult


class Side(object):
    """`variables` are numbered as `positions` has them; `layouts` group those that count."""

    def __init__(self):
        # type: () -> None
        self.variables = []  # type: list[Any]
        self.layouts = []  # type: list[Plain]
        self.positions = Positions()

    def number(self, variable):
        # type: (Any) -> int
        return next(n for n, known in enumerate(self.variables) if known is variable)

    def arrange(self, cells):
        # type: (list[Plain]) -> None
        """What is not trained and meets no input, such as an average, is no part of the model."""
        by_first = {id(layout.variables[0]): layout for layout in cells}
        taken = {id(variable) for layout in cells for variable in layout.variables}
        self.layouts = [
            by_first.get(id(variable)) or Plain([variable])
            for number, variable in enumerate(self.variables)
            if id(variable) in by_first or id(variable) not in taken
            if number in self.positions.first or self.facts(variable)[2] or _is_moving(variable)
        ]

    def facts(self, variable):
        # type: (Any) -> tuple[str, int, bool]
        """Its name, its node in the trace or -1, and whether it is trained."""
        raise NotImplementedError

    def weights(self, first_values):
        # type: (list[Any]) -> list[PortWeight]
        """`first_values` has several results of each variable's initialiser, or None."""
        listed = []  # type: list[PortWeight]
        owners = [layout for layout in self.layouts for _ in layout.roles]
        numbers = {id(layout): list(map(self.number, layout.variables)) for layout in self.layouts}
        for layout in self.layouts:
            met = set(members(self.positions.above.get(numbers[id(layout)][0], 0)))
            above = [
                n for n, o in enumerate(owners) if o is not layout and numbers[id(o)][0] in met
            ]
            starts = [first_values[number] for number in numbers[id(layout)]]
            is_known = all(start is not None for start in starts)
            blanks = [numpy.broadcast_to(0, _shape(variable)) for variable in layout.variables]
            starts = starts if is_known else [[blank] for blank in blanks]
            draws = [
                layout.split([start[n % len(start)] for start in starts])
                for n in range(max(map(len, starts)))
            ]
            for parts, role, source in zip(zip(*draws), layout.roles, layout.sources):
                part, sample = parts[0], parts[: len(starts[source])]
                name, node, is_trained = self.facts(layout.variables[source])
                listed.append(
                    {
                        "name": name,
                        "node": node,
                        "shape": list(part.shape),
                        "role": role,
                        "trainable": is_trained,
                        "above": above,
                        "cell": type(layout).__name__.strip("_") if layout.is_cell else "",
                        "start": values.distribution(sample) if is_known else None,
                    }
                )
        return listed

    def made_up(self, trial):
        # type: (Trial) -> list[tuple[Any, Any]]
        pending = iter(trial["weights"])
        found = []  # type: list[tuple[Any, Any]]
        offset = trial["offset"]
        for layout in self.layouts:
            parts = [values.weight(offset, *next(pending)) for _ in layout.roles]
            pairs = zip(layout.variables, layout.join(parts))
            found += [(variable, value.reshape(_shape(variable))) for variable, value in pairs]
        return found

    def keep(self, kind, trial, by_variable):
        # type: (str, Trial, dict[int, Any]) -> None
        """Gradients or new values, under the seeds that both sides know their weights by."""
        pending = iter(trial["weights"])
        for layout in self.layouts:
            seeds = [next(pending)[0] for _ in layout.roles]
            found = [by_variable.get(self.number(variable)) for variable in layout.variables]
            if all(value is not None for value in found):
                for seed, part in zip(seeds, layout.split(found, True)):
                    RESULTS.add("{} {}".format(kind, seed), numpy.ravel(part))

    def arrivals(self, by_variable):
        # type: (dict[int, Any]) -> list[list[float] | None]
        """Of the data that each weight first meets. A cell's is inside its loop."""
        found = []  # type: list[list[float] | None]
        for layout in self.layouts:
            data = None if layout.is_cell else by_variable.get(self.number(layout.variables[0]))
            found += [None if data is None else values.moments(data)] * len(layout.roles)
        return found

    def describe(self, offered, is_raw):
        # type: (list[Any], bool) -> Description
        raise NotImplementedError

    def run(self, trial):
        # type: (Trial) -> TrialResult
        raise NotImplementedError


def _shape(variable):
    # type: (Any) -> list[int]
    return [int(size) for size in variable.shape]


def _is_moving(variable):
    # type: (Any) -> bool
    return values.role_of(getattr(variable, "path", None) or variable.name) in ("mean", "variance")
