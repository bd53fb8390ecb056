"""What a repair has to achieve. It comes from the intent alone, before any edit exists."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import NamedTuple

from rewrite.model.fault import Violation
from rewrite.model.flow import Instance
from rewrite.model.trace import CellUse, Site, VariableAccess


@dataclass(frozen=True)
class Once:
    """What the calls `numbers` make is made once for its owner; with `each`, once for each pass.

    With `restart`, it gets its first value again whenever it would have been made.
    With `constant`, it is a tensor and no variable.
    """

    file: str
    numbers: tuple[int, ...]
    each: bool = False
    restart: bool = False
    constant: bool = False
    builders: tuple[int, ...] = ()  # calls that build a whole model, and all get the first one


class FreshGraphs(NamedTuple):
    """Each of the `later` models gets a graph to itself. The second begins at node `start`."""

    first: Instance
    later: tuple[Instance, ...]
    start: int


class Collected(NamedTuple):
    """A copy collects its `own` variables by their scope, which the `others` have too."""

    own: tuple[VariableAccess, ...]
    others: tuple[VariableAccess, ...]


class SplitRecursion(NamedTuple):
    """A recursive Fold model is built in each of `scopes`, with the layers that `makers` make."""

    scopes: frozenset[str]
    makers: tuple[Site, ...]


@dataclass(frozen=True, eq=False)
class Expectation:
    """The intervention, the name check and the static check all derive from this."""

    violation: Violation
    share: Mapping[VariableAccess, VariableAccess] = field(default_factory=dict)  # later: earlier
    separate: tuple[VariableAccess, ...] = ()  # get a variable of their own, under a new name
    create: tuple[VariableAccess, ...] = ()  # get theirs, though reuse was on
    # Get a cell of their own. The uses of one cell that have the same label get the same one.
    clone: Mapping[CellUse, str | None] = field(default_factory=dict)
    collecting: Mapping[int, Collected] = field(default_factory=dict)  # by the node that does it
    once: tuple[Once, ...] = ()
    remade: tuple[VariableAccess, ...] = ()  # made in code that runs again, with no lasting name
    is_frozen: bool = False  # what is made once is not meant to be trained
    may_rename: frozenset[VariableAccess] = frozenset()
    may_rename_first: frozenset[VariableAccess] = frozenset()  # also, by a fix that says so
    has_siblings: bool = False  # faults in other networks, from the same line of a helper
    restructured: FreshGraphs | SplitRecursion | None = None  # what no intervention can impose
    left_over: int = 0  # of the violation's size
    unsaved: tuple[VariableAccess, ...] | None = None  # if weights are saved by object: the new
