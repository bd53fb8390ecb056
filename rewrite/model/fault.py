"""What a rule sees in one trace, and what its author is taken to have meant."""

from __future__ import annotations

from dataclasses import dataclass, field
from enum import IntEnum, StrEnum
from functools import cached_property
from typing import ClassVar, NamedTuple

from rewrite.model.flow import Flow
from rewrite.model.trace import (
    CallPath,
    CellUse,
    Origin,
    Site,
    Trace,
    VariableAccess,
    common_prefix,
)


class Rule(NamedTuple):
    code: str
    name: str


class Intent(StrEnum):
    SHARE = "share"
    SEPARATE = "separate"
    REBUILD = "rebuild"


class Weight(IntEnum):
    """Evidence outranks all lighter evidence. Opposed evidence of one weight is a conflict.

    One hint, as the author's words are, raises a doubt and decides nothing.
    """

    WORDS = 1
    WEAK = 2
    FIRM = 3
    STATED = 4
    DECISIVE = 5


HINT = Weight.WORDS


class Evidence(NamedTuple):
    intent: Intent
    weight: Weight
    sentence: str


class Part(NamedTuple):
    """Some of a finding's variables, with an intent of their own."""

    variables: tuple[str, ...]
    intent: Intent | None
    evidence: tuple[Evidence, ...]

    def __str__(self) -> str:
        more = f" (and {len(self.variables) - 1} more)" if self.variables[1:] else ""
        reason = f": {self.evidence[0].sentence}" if self.evidence else ""
        return f"for `{self.variables[0]}`{more}, {self.intent or 'needs a choice'}{reason}"


@dataclass(frozen=True)
class Decision:
    """`intent` is None where a choice is needed. Sites in one of `groups` stay together.

    The variables `apart` cannot be shared, so they are separated whatever the others' intent.
    """

    intent: Intent | None
    evidence: tuple[Evidence, ...] = ()
    groups: tuple[tuple[Site, ...], ...] = ()
    options: tuple[Intent, ...] = (Intent.SHARE, Intent.SEPARATE)
    apart: Apart | None = None

    @property
    def is_mixed(self) -> bool:
        return bool(self.apart) and self.intent in (Intent.SHARE, None)


class Apart(NamedTuple):
    names: frozenset[str]
    decision: Decision


@dataclass(frozen=True, eq=False)
class Violation:
    """What all faults have. Each shape of fault is a subclass, which only its rules look into.

    `size` counts the wrong pairs or lookups, so that a repair's progress can be measured.
    """

    flow: Flow
    message: str
    site: Site
    related: tuple[tuple[Site, str], ...]
    size: int = field(default=1, kw_only=True)
    # Where another run may report a part of it by itself.
    other_places: tuple[Site, ...] = field(default=(), kw_only=True)

    precedence: ClassVar[int] = 1  # the lowest is repaired first
    is_eager: ClassVar[bool] = False

    @property
    def trace(self) -> Trace:
        return self.flow.trace

    @property
    def accesses(self) -> tuple[VariableAccess, ...]:
        return ()

    @property
    def cells(self) -> tuple[CellUse, ...]:
        return ()

    @property
    def paths(self) -> list[CallPath]:
        """All that has to run for the fault to show."""
        return [r.path for r in self.accesses] + [p for u in self.cells for p in (u.path, u.made)]

    @property
    def holder(self) -> CallPath:
        """The way to the innermost code that shows the whole fault when it is run."""
        paths = self.paths
        return paths[0][: min(common_prefix(paths[0], path) for path in paths)]

    @cached_property
    def names(self) -> tuple[str, ...]:
        return tuple(dict.fromkeys(access.name for access in self.accesses))

    @cached_property
    def variables(self) -> frozenset[int]:
        """With the weights of its layers and cells."""
        owners = {access.path for access in self.accesses if access.origin is Origin.OBJECT}
        owners |= {use.made for use in self.cells}
        owned = (access for owner in owners for access in self.flow.by_owner[owner])
        return frozenset(access.variable for access in (*self.accesses, *owned))

    @property
    def framework(self) -> str:
        return (self.cells or self.accesses)[0].framework

    @property
    def time(self) -> int:
        return self.accesses[0].time if self.accesses else len(self.trace.nodes)

    @property
    def place(self) -> Site:
        """What a static and a recorded trace agree on."""
        return self.site

    @property
    def depth(self) -> int:
        """Of the step at which the paths of its variables part, counted from 1; else 0."""
        return 0

    @property
    def in_loop(self) -> bool:
        """Whether it comes from one place in the source, run again and again."""
        return False

    @property
    def is_unsaved(self) -> bool:
        """Whether the program stops too early to have saved what it makes from here on."""
        return not self.trace.complete or self.trace.first_refusal <= self.time

    def is_retraced_by(self, other: Trace) -> bool:
        paths = {access.path for access in self.accesses}
        return bool(paths) and paths <= {access.path for access in other.accesses}
