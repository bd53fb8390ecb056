"""A model's variables and who uses each, for people to look at."""

from __future__ import annotations

from dataclasses import dataclass

from rewrite.model.location import Location
from rewrite.model.trace import Shape


@dataclass(frozen=True)
class Weights:
    """One variable. `uses` are where the paths of its readers part; a label counts repeats."""

    name: str
    shape: Shape | None
    made: Location
    uses: tuple[Location, ...] = ()
    collides: bool = False
    graph: int = 0

    @property
    def is_shared(self) -> bool:
        return len(self.uses) > 1 or any(use.label for use in self.uses)

    @property
    def dimensions(self) -> str:
        sizes = ("?" if size is None else str(size) for size in self.shape or ())
        return "?" if self.shape is None else f"[{', '.join(sizes)}]"


@dataclass(frozen=True)
class Model:
    """The variables of a script or build; with `function`, of that function on its own."""

    entry: str
    variables: tuple[Weights, ...]
    function: str | None = None
    recorded: bool = False
    cut_short: str | None = None
