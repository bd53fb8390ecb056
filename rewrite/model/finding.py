"""What front ends show: findings, their repairs, and how far each can be trusted."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import dataclass, field
from enum import StrEnum

from rewrite.model.fault import Evidence, Intent, Part, Rule
from rewrite.model.location import Location
from rewrite.model.weights import Effect, NameMap, Weights
from rewrite.model.wording import counted


@dataclass(frozen=True)
class TextEdit:
    location: Location
    replacement: str


class Status(StrEnum):
    VERIFIED = "verified"
    REFUTED = "refuted"
    UNVERIFIED = "unverified"


@dataclass(frozen=True)
class Count:
    """`values` is None where a shape is unknown."""

    variables: int
    values: int | None = None

    def __str__(self) -> str:
        values = "" if self.values is None else f" ({self.values:,} parameters)"
        return f"{counted(self.variables, 'variable')}{values}"


@dataclass(frozen=True)
class Verdict:
    status: Status
    reason: str = ""
    before: Count | None = None
    after: Count | None = None
    notes: tuple[str, ...] = ()


@dataclass(frozen=True)
class Change:
    """The bytes of one file as they were read, and as they should become."""

    before: bytes
    after: bytes


@dataclass(frozen=True)
class Repair:
    """One all-or-nothing set of edits. A verified one has its variables `before` and `after`."""

    title: str
    intent: Intent
    edits: tuple[TextEdit, ...]
    diff: str
    verdict: Verdict
    applied: bool = False
    changes: Mapping[str, Change] = field(default_factory=dict, compare=False, repr=False)
    effect: Effect | None = None
    before: tuple[Weights, ...] = ()
    after: tuple[Weights, ...] = ()


@dataclass(frozen=True)
class Finding:
    """`intent` is None where a choice is needed; `declined` says why there is no repair.

    With `parts`, some variables cannot be shared, and `intent` is that of the others.
    """

    rule: Rule
    message: str
    location: Location
    related: tuple[Location, ...] = ()
    variables: tuple[str, ...] = ()
    intent: Intent | None = None
    evidence: tuple[Evidence, ...] = ()
    repairs: tuple[Repair, ...] = ()
    assumption: str | None = None
    declined: str | None = None
    parts: tuple[Part, ...] = ()
    is_silent: bool = False  # no error about reuse comes of it

    @property
    def repaired(self) -> bool:
        return any(repair.applied for repair in self.repairs)


@dataclass(frozen=True)
class Skipped:
    """A file that was not read, or with `partly`, one whose analysis stopped at a limit."""

    path: str
    reason: str
    partly: bool = False


@dataclass(frozen=True)
class Report:
    findings: tuple[Finding, ...] = ()
    skipped: tuple[Skipped, ...] = ()
    notes: tuple[str, ...] = ()
    changes: Mapping[str, Change] = field(default_factory=dict)
    errors: tuple[str, ...] = ()  # a build, or a file that was named, could not be used
    name_maps: tuple[NameMap, ...] = ()  # one for each framework
    built: tuple[str, ...] = ()  # the commands whose builds were searched for faults
