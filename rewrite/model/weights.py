"""A model's variables and who uses each, for people to look at."""

from __future__ import annotations

from dataclasses import dataclass

from rewrite.model.location import Location
from rewrite.model.trace import Shape


def dimensions(shape: Shape | None) -> str:
    sizes = ("?" if size is None else str(size) for size in shape or ())
    return "?" if shape is None else f"[{', '.join(sizes)}]"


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
        return dimensions(self.shape)


@dataclass(frozen=True)
class Model:
    """The variables of a script or build; with `function`, of that function on its own."""

    entry: str
    variables: tuple[Weights, ...]
    function: str | None = None
    recorded: bool = False
    cut_short: str | None = None


@dataclass(frozen=True)
class Saved:
    """A variable under its name in a checkpoint, and the old names that its value comes from."""

    name: str
    shape: Shape | None
    sources: tuple[str, ...]


@dataclass(frozen=True)
class Effect:
    """What a repair does to saved weights. Of what is added, only a copy has a source."""

    added: tuple[Saved, ...] = ()
    renamed: tuple[Saved, ...] = ()
    merged: tuple[Saved, ...] = ()

    def __str__(self) -> str:
        parts = []
        for verb, listed in (
            ("adds", self.added),
            ("renames", self.renamed),
            ("merges", self.merged),
        ):
            if listed:
                sources, name = (
                    ", ".join(f"`{s}`" for s in listed[0].sources[:3]),
                    f"`{listed[0].name}`",
                )
                copy = f"{name}, a copy of {sources}" if sources else name
                first = {"adds": copy, "renames": f"{sources} to {name}"}.get(
                    verb, f"{sources} into {name}"
                )
                parts.append(
                    f"{verb} {first}"
                    + (f" (and {len(listed) - 1} more)" if len(listed) > 1 else "")
                )
        return "; ".join(parts) or "no name changes"


@dataclass(frozen=True)
class NameMap:
    """Every variable of the repaired programs that is saved by name."""

    framework: str
    variables: tuple[Saved, ...]
