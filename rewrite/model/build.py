"""What goes into a build under the probe, and the graphs that come out."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import dataclass, field
from enum import StrEnum, auto
from typing import NamedTuple

from rewrite.model.expectation import Once
from rewrite.model.trace import Shape


@dataclass(frozen=True)
class Intervention:
    """Makes the original source build what its author meant. Keys are the probe's handles."""

    share: Mapping[str, str] = field(default_factory=dict)  # request -> the earlier request
    create: Mapping[str, str] = field(default_factory=dict)  # request -> a new variable's name
    clone: Mapping[str, str | None] = field(default_factory=dict)  # see `Expectation.clone`
    once: tuple[Once, ...] = ()
    scopes: Mapping[int, str] = field(default_factory=dict)  # for the nth filter of a collection
    unaided: bool = False  # eager programs get no help, and their tf.functions are really traced


@dataclass(frozen=True)
class Choices:
    """How values are made up. Every build of one verification is given the same.

    Sizes are known by keys that no repair changes. Each has the prime of its place among
    `ordinals`, or with `uniform` one round number, unless it is `fixed`.
    """

    variant: int = 0  # which alternative to take where an option or a setting is guessed
    shifted: bool = False  # every size, count, text and truth is another
    uniform: bool = False
    broad: bool = False  # stand in for whole calls that read data, and for options left at None
    ordinals: Mapping[str, int] = field(default_factory=dict)
    fixed: Mapping[str, int] = field(default_factory=dict)
    ranks: Mapping[str, int] = field(default_factory=dict)
    declared: Mapping[str, list[int]] = field(default_factory=dict)  # by a model that took it
    skipped: tuple[str, ...] = ()  # statements that take too long
    patience: float = 0  # seconds after which another counts as such; 0 is never


class PassedOver(NamedTuple):
    """`what` names the absent file, option or package, if that is known."""

    key: str
    where: str
    what: str
    cause: str


@dataclass(frozen=True)
class MadeUp:
    """What a build stood in for. `arrays` has the key and rank of those handed out, in order."""

    passed: tuple[PassedOver, ...] = ()
    sizes: Mapping[str, int] = field(default_factory=dict)
    arrays: tuple[tuple[str, int], ...] = ()
    alternatives: int = 0  # the most that any guess had
    has_missed: bool = False  # it looked for something that is not there
    shapes_model: bool = False  # a value was made up before the last variable
    is_unrepeatable: bool = False  # variables were made after slow work had been broken off


class Operation(NamedTuple):
    """`detail` holds every attribute that does not depend on names.

    An input is (operation index, output index), with output -1 for a control dependency.
    `part` is `model`, `variable`, `gradient`, `optimizer` or `saver`.
    """

    name: str
    type: str
    detail: str
    inputs: tuple[tuple[int, int], ...]
    part: str
    time: int
    measurable: bool


class Variable(NamedTuple):
    """`node` is the variable's id in the trace, `operation` its index in the graph."""

    name: str
    shape: Shape | None
    trainable: bool
    operation: int
    node: int


class Execution(NamedTuple):
    """Of an eager program. `untrained` variables reach a loss, and no gradient was asked for."""

    untrained: list[int]
    is_whole: bool


@dataclass(frozen=True)
class Graph:
    operations: tuple[Operation, ...]
    variables: tuple[Variable, ...]
    seed: int | None = None
    execution: Execution | None = None


class FailureKind(StrEnum):
    DATA = auto()
    MADE_UP = "made-up"  # a stand-in does not fit
    IMPORT = auto()
    LIMIT = auto()
    DENIED = auto()
    ERROR = auto()


@dataclass(frozen=True)
class Failure:
    """Why a program did not reach its end."""

    kind: FailureKind
    type: str
    message: str
    where: str = ""
    file: str = ""

    def __str__(self) -> str:
        text = f"{self.type}: {self.message}" if self.type else self.message
        return f"{text} ({self.where})" if self.where else text
