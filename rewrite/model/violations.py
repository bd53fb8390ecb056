"""The shapes of fault, other than two copies of one variable (`duplicate.py`)."""

from __future__ import annotations

from dataclasses import dataclass
from functools import cached_property

from rewrite.model.duplicate import Duplicate
from rewrite.model.fault import Violation
from rewrite.model.kinds import Repeat
from rewrite.model.trace import CallPath, CellUse, Site, Trace, VariableAccess


@dataclass(frozen=True, eq=False)
class Refusal(Violation):
    """Reuse is on, and the variables do not exist."""

    refused: tuple[VariableAccess, ...]

    precedence = 2

    @property
    def accesses(self) -> tuple[VariableAccess, ...]:
        return self.refused

    @property
    def paths(self) -> list[CallPath]:
        switches = (access.switch for access in self.refused if access.switch is not None)
        return super().paths + [self.trace.nodes[switch].path for switch in switches]

    @property
    def place(self) -> Site:
        return self.related[0][0] if self.related else self.site


@dataclass(frozen=True, eq=False)
class Tie(Violation):
    """`uses` has, for each cell or layer object, the places where it is put to work."""

    uses: tuple[tuple[CellUse, ...], ...]
    is_by_scope: bool = False  # its scopes say who shares, once each use has a cell of its own

    precedence = 0

    @property
    def cells(self) -> tuple[CellUse, ...]:
        return tuple(use for uses in self.uses for use in uses)

    @property
    def time(self) -> int:
        return self.uses[0][:2][-1].time

    @cached_property
    def two_way_calls(self) -> list[list[tuple[CellUse, CellUse]]]:
        """For each cell that is tied by direction only, every call that takes it for both.

        A repair of one call would end half of its sharing with the others.
        """
        if self.is_by_scope or any(u[0].role != "direction" or u[2:] for u in self.uses):
            return []
        calls: dict[int, dict[int, list[CellUse]]] = {uses[0].cell: {} for uses in self.uses}
        for use in self.trace.uses:
            if use.role == "direction" and use.cell in calls:
                calls[use.cell].setdefault(use.container, []).append(use)
        return [[(u[0], u[1]) for u in own.values() if u[1:]] for own in calls.values()]


@dataclass(frozen=True, eq=False)
class Recreation(Violation):
    """What is made anew in each of several `rounds` of code that runs again.

    On the path of `sample`, a round begins at step `start`, and step `maker` is the call to make
    once. `inner` are the same call's repetitions within one round.
    """

    kind: Repeat
    rounds: tuple[tuple[VariableAccess, ...], ...]
    sample: VariableAccess
    start: int
    maker: int
    inner: tuple[Duplicate, ...] = ()
    outermost: int = 0  # the step of the loop over epochs, or else of that over steps

    is_eager = True

    @property
    def accesses(self) -> tuple[VariableAccess, ...]:
        return tuple(access for made in self.rounds for access in made)

    @property
    def holder(self) -> CallPath:
        """What a layer makes in `call()` shows in one call, whatever loops are around that."""
        first = self.accesses[0]
        depths = [call.depth for call in first.callbacks if call.kind is Repeat.CALL]
        return first.path[: depths[-1]] if depths else super().holder

    def is_retraced_by(self, other: Trace) -> bool:
        """A static and a recorded trace count the rounds differently."""
        return {r.path[-1:] for r in self.accesses} <= {r.path[-1:] for r in other.accesses}
