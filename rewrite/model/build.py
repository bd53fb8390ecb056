"""What goes into a build under the probe, and the graphs that come out."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import dataclass, field
from enum import StrEnum, auto
from typing import NamedTuple

from rewrite.model.trace import Shape


@dataclass(frozen=True)
class Once:
    """What the calls `numbers` make is made once for its owner; with `each`, once for each pass.

    With `restart`, it gets its first value again whenever it would have been made.
    """

    file: str
    numbers: tuple[int, ...]
    each: bool = False
    restart: bool = False


@dataclass(frozen=True)
class Intervention:
    """Makes the original source build what its author meant. Keys are the probe's handles."""

    share: Mapping[str, str] = field(default_factory=dict)  # request -> the earlier request
    create: Mapping[str, str] = field(default_factory=dict)  # request -> a new variable's name
    clone: frozenset[str] = frozenset()  # cell uses that get a cell of their own
    once: tuple[Once, ...] = ()
    unaided: bool = False  # eager programs get no help, and their tf.functions are really traced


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
    """What an eager program computed: the kind and the digest of each output and gradient.

    `untrained` variables reach a loss, and no gradient was asked for them.
    """

    results: list[tuple[str, tuple[float, float]]]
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
    module: str = ""

    def __str__(self) -> str:
        text = f"{self.type}: {self.message}" if self.type else self.message
        return f"{text} ({self.where})" if self.where else text
