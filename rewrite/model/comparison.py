"""Whether two versions of a program are the same model."""

from __future__ import annotations

from dataclasses import dataclass
from enum import StrEnum, auto

from rewrite.model.location import Location
from rewrite.model.weights import NameMap


class Likeness(StrEnum):
    SAME = auto()  # up to renaming
    DIFFERENT = auto()
    UNKNOWN = auto()


class DifferenceKind(StrEnum):
    STOPS = auto()
    TIED = auto()
    UNTIED = auto()
    ADDED = auto()
    DROPPED = auto()
    RESIZED = auto()
    TRAINING = auto()
    OPERATION = auto()
    INITIALIZER = auto()
    REGULARIZER = auto()
    RENAMED = auto()


@dataclass(frozen=True)
class Difference:
    """`old` and `new` are its places in the two versions, where it has any."""

    kind: DifferenceKind
    message: str
    old: Location | None = None
    new: Location | None = None


@dataclass(frozen=True)
class Comparison:
    """`reason` says what the verdict rests on, or why there is none."""

    verdict: Likeness
    reason: str
    differences: tuple[Difference, ...] = ()
    notes: tuple[str, ...] = ()
    name_maps: tuple[NameMap, ...] = ()
