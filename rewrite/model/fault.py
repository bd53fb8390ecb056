"""A fault as a rule sees it in one trace, before anyone has asked what was meant."""

from __future__ import annotations

from dataclasses import dataclass
from enum import IntEnum, StrEnum
from typing import NamedTuple

from rewrite.model.kinds import Repeat
from rewrite.model.trace import CallPath, CellUse, Site, Step, Trace, VariableAccess


class Rule(NamedTuple):
    code: str
    name: str


DUPLICATE_VARIABLE = Rule("RF101", "duplicate-variable")
CELLS_IN_ONE_SCOPE = Rule("RF102", "cells-in-one-scope")
TIED_CELL = Rule("RF103", "tied-cell")
LEAKED_REUSE = Rule("RF104", "leaked-reuse")
NOTHING_TO_REUSE = Rule("RF105", "nothing-to-reuse")
IGNORED_REUSE = Rule("RF106", "ignored-reuse")
HIDDEN_COLLISION = Rule("RF107", "hidden-collision")
MODEL_BUILT_AGAIN = Rule("RF108", "model-built-again")
DUPLICATE_SAVED_INPUT = Rule("RF109", "duplicate-saved-input")
CREATED_WHILE_TRACING = Rule("RF110", "created-in-tf-function")
REMADE_LAYER = Rule("RF111", "remade-layer")
DUPLICATE_LAYER_NAME = Rule("RF112", "duplicate-layer-name")
EAGER_GET_VARIABLE = Rule("RF113", "eager-get-variable")
RAW_CELL = Rule("RF114", "raw-cell-as-block")
SHARED_FOLD_LAYER = Rule("RF115", "shared-fold-layer")
CREATED_IN_BLOCK = Rule("RF116", "created-in-td-function")

RULES = (
    DUPLICATE_VARIABLE,
    CELLS_IN_ONE_SCOPE,
    TIED_CELL,
    LEAKED_REUSE,
    NOTHING_TO_REUSE,
    IGNORED_REUSE,
    HIDDEN_COLLISION,
    MODEL_BUILT_AGAIN,
    DUPLICATE_SAVED_INPUT,
    CREATED_WHILE_TRACING,
    REMADE_LAYER,
    DUPLICATE_LAYER_NAME,
    EAGER_GET_VARIABLE,
    RAW_CELL,
    SHARED_FOLD_LAYER,
    CREATED_IN_BLOCK,
)


class Intent(StrEnum):
    SHARE = "share"
    SEPARATE = "separate"
    REBUILD = "rebuild"


class Weight(IntEnum):
    """Evidence outranks all lighter evidence. Opposed evidence of one weight is a conflict."""

    WORDS = 1
    WEAK = 2
    FIRM = 3
    STATED = 4
    DECISIVE = 5


class Evidence(NamedTuple):
    intent: Intent
    weight: Weight
    sentence: str


@dataclass(frozen=True)
class Instance:
    """One side of a divergence: the call, loop pass or block `prefix`, and its requests."""

    prefix: CallPath
    accesses: tuple[VariableAccess, ...]

    @property
    def step(self) -> Step:
        return self.prefix[-1]

    @property
    def time(self) -> int:
        return self.accesses[0].time


Divergence = tuple[Instance, ...]


@dataclass(frozen=True, eq=False)
class Recreation:
    """What is made anew in each of several `rounds` of code that runs again.

    On the path of `sample`, a round begins at step `start`, and step `maker` is the call to make
    once. `inner` are the same call's repetitions within one round.
    """

    kind: Repeat
    rounds: tuple[tuple[VariableAccess, ...], ...]
    sample: VariableAccess
    start: int
    maker: int
    inner: tuple[Violation, ...] = ()
    outermost: int = 0  # the step of the loop over epochs, or else of that over steps


@dataclass(frozen=True, eq=False)
class Violation:
    """`divergences` has an entry for each time that the program came by the faulty place.

    A fault that is no divergence of paths has `refused` lookups, cell `uses` or a `recreation`.
    `size` counts the wrong pairs or lookups, so that a repair's progress can be measured.
    """

    rule: Rule
    trace: Trace
    message: str
    site: Site
    related: tuple[tuple[Site, str], ...] = ()
    divergences: tuple[Divergence, ...] = ()
    refused: tuple[VariableAccess, ...] = ()
    uses: tuple[tuple[CellUse, ...], ...] = ()
    size: int = 1
    recreation: Recreation | None = None

    @property
    def accesses(self) -> tuple[VariableAccess, ...]:
        parted = (
            r for divergence in self.divergences for copy in divergence for r in copy.accesses
        )
        remade = (r for made in (self.recreation.rounds if self.recreation else ()) for r in made)
        return (*parted, *self.refused, *remade)

    @property
    def names(self) -> tuple[str, ...]:
        return tuple(dict.fromkeys(access.name for access in self.accesses))

    @property
    def framework(self) -> str:
        return self.uses[0][0].framework if self.uses else self.accesses[0].framework

    @property
    def in_loop(self) -> bool:
        """Whether the copies come from one place in the source, run again and again."""
        return bool(self.divergences) and len({c.step.site for c in self.divergences[0]}) == 1

    @property
    def time(self) -> int:
        if self.uses:
            return self.uses[0][:2][-1].time
        return self.divergences[0][1].time if self.divergences else self.accesses[0].time


@dataclass(frozen=True)
class Decision:
    """`intent` is None where a choice is needed. Sites in one of `groups` stay together."""

    intent: Intent | None
    evidence: tuple[Evidence, ...] = ()
    groups: tuple[tuple[Site, ...], ...] = ()
    options: tuple[Intent, ...] = (Intent.SHARE, Intent.SEPARATE)
