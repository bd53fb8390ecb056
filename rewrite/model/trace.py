"""What a program does to variables, as told by the analysis or by the probe."""

from __future__ import annotations

import re
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from enum import StrEnum
from functools import cached_property
from typing import NamedTuple

from rewrite.model.kinds import NodeKind, Repeat, StepKind

TENSORFLOW = "tensorflow"
MXNET = "mxnet"

# An unknown part of a name is a numbered token, so that one unknown value used twice still
# gives equal names. The delimiters are private-use characters.
TOKEN_START = "\ue000"
TOKEN_END = "\ue001"
_TOKEN = re.compile(f"{TOKEN_START}[^{TOKEN_END}]*{TOKEN_END}")


def is_exact(name: str) -> bool:
    return TOKEN_START not in name


def readable(name: str) -> str:
    return _TOKEN.sub("…", name)


class Site(NamedTuple):
    """The extent of a syntax node, counted as `ast` does: lines from 1, UTF-8 bytes from 0."""

    file: str
    line: int
    column: int
    end_line: int
    end_column: int


class Step(NamedTuple):
    """A `call`, a pass of a `loop`, or a `with` block. `iteration` numbers passes and callbacks."""

    kind: StepKind
    site: Site
    iteration: int = 0


CallPath = tuple[Step, ...]
Plain = str | int | float | bool | None
PathCondition = frozenset[tuple[int, bool]]
Shape = tuple[int | None, ...]


def within(path: CallPath, prefix: CallPath) -> bool:
    return path[: len(prefix)] == prefix


def innermost_call(path: CallPath) -> CallPath:
    """The path as far as the call of the function in which it ends."""
    calls = [n + 1 for n, step in enumerate(path[:-1]) if step.kind == StepKind.CALL]
    return path[: max(calls, default=0)]


def common_prefix(first: Sequence[object], second: Sequence[object]) -> int:
    length = 0
    for one, other in zip(first, second, strict=False):
        if one != other:
            break
        length += 1
    return length


def common_suffix(first: Sequence[object], second: Sequence[object]) -> int:
    return common_prefix(first[::-1], second[::-1])


def both_happen(first: PathCondition, second: PathCondition) -> bool:
    """Whether one event implies the other. Unrelated conditions may exclude each other."""
    return first <= second or second <= first


def shapes_differ(first: Shape | None, second: Shape | None) -> bool:
    if first is None or second is None:
        return False
    pairs = zip(first, second, strict=False)
    return len(first) != len(second) or any(None not in p and p[0] != p[1] for p in pairs)


class Reuse(StrEnum):
    OFF = "off"
    ON = "on"
    AUTO = "auto"
    UNKNOWN = "unknown"


class Outcome(StrEnum):
    """How an access ended. A trace gets past a refusal by making a fresh variable."""

    CREATED = "created"
    REUSED = "reused"
    COLLIDED = "collided"
    MISSING = "missing"
    MISMATCHED = "mismatched"
    REFUSED = "refused"  # by a tf.function that has run before, or by a Keras model for its name
    UNKNOWN = "unknown"


REFUSED = frozenset({Outcome.COLLIDED, Outcome.MISSING, Outcome.MISMATCHED, Outcome.REFUSED})


class Origin(StrEnum):
    """The mechanism that makes a variable, which decides how it can be shared."""

    STORE = "store"  # get_variable, and all that is built on it
    SLOT = "slot"  # optimizer state and moving averages
    PLAIN = "plain"  # tf.Variable
    KERAS = "keras"  # what a Keras layer, metric or optimizer owns
    OBJECT = "object"  # no variable, but the layer, metric or optimizer itself
    UNSTORED = "unstored"  # get_variable under eager execution
    EXPLICIT = "explicit"  # mx.sym.Variable
    IMPLICIT = "implicit"  # an input that an MXNet operator was not given
    CELL = "cell"  # mx.rnn
    GLUON = "gluon"
    LOADED = "loaded"


_IN_MXNET = (Origin.EXPLICIT, Origin.IMPLICIT, Origin.CELL, Origin.GLUON, Origin.LOADED)


class Callback(NamedTuple):
    """Code that the framework runs again and again, entered after `depth` steps of a path.

    `holder` tells the function or layer from others, and `iteration` counts its earlier runs.
    """

    kind: Repeat
    holder: int
    iteration: int
    depth: int


class VariableAccess(NamedTuple):
    """One creation or lookup. `time` and `variable` are ids of the trace's nodes."""

    time: int
    variable: int
    name: str
    path: CallPath
    origin: Origin
    outcome: Outcome = Outcome.CREATED
    reuse: Reuse = Reuse.OFF
    graph: int = 0
    shape: Shape | None = None
    trainable: bool = True
    api: str = ""  # the row of the framework's table that the user called
    role: str = ""  # MXNet: the operator input that it fills; an object: what kind it is
    scope: str = ""
    numbered: bool = False  # the framework chose the name by counting
    uncounted: str = ""  # under counted scopes: its name with their default names
    owner: CallPath | None = None  # where the owning cell or layer object was constructed
    switch: int | None = None  # the reuse_variables() call in force
    guard: PathCondition = frozenset()
    key: str = ""  # the probe's handle, for an intervention
    callbacks: tuple[Callback, ...] = ()  # outermost first
    seed: int | None = None  # the graph's random seed at that moment, in a build

    @property
    def framework(self) -> str:
        return MXNET if self.origin in _IN_MXNET else TENSORFLOW

    @property
    def is_traced(self) -> bool:
        return any(
            callback.kind in (Repeat.TRACED, Repeat.FIT, Repeat.BLOCK)
            for callback in self.callbacks
        )

    @property
    def is_parameter(self) -> bool:
        return self.origin not in (Origin.SLOT, Origin.OBJECT)

    @property
    def is_input(self) -> bool:
        """Whether an MXNet variable is data or a label; of a declared one only the name tells."""
        is_weight = self.name.endswith(("weight", "bias", "gamma", "beta"))
        return self.role == "label" or (self.origin is Origin.EXPLICIT and not is_weight)

    @property
    def creates(self) -> bool:
        return self.outcome not in (Outcome.REUSED, Outcome.UNKNOWN)

    def is_beside(self, other: VariableAccess) -> bool:
        """Whether both come from the same kind of call, in one run of one function or block."""
        return (self.api, self.path[:-1]) == (other.api, other.path[:-1])


class Node(NamedTuple):
    """An operation or event. Its index in `Trace.nodes` is its id and its time."""

    kind: NodeKind
    path: CallPath
    inputs: tuple[int, ...] = ()
    label: str = ""


class CellUse(NamedTuple):
    """A cell that owns its weights is put to work.

    Its `role` is `layer`, `direction`, `rnn` or `scoped` (in a td.ScopedLayer); `item` for a Keras
    layer in a repeated list; `block` for a Fold layer as a block, and `raw` for a cell as one.
    A build that a cell stops with inputs of a second width has two uses with the role `misfit`.
    An optimizer has the role `update`, and a container for each set of weights.
    """

    time: int
    cell: int
    made: CallPath
    path: CallPath
    role: str
    container: int  # tells one stack or RNN call from the next
    input: int | None = None
    scope: str = ""
    guard: PathCondition = frozenset()
    framework: str = TENSORFLOW
    key: str = ""
    site_key: str = ""  # the probe's handle for every use by this call
    reuses: bool = False  # its scope does
    is_one_direction: bool = False  # an `rnn` that is half of a bidirectional one


class Assumption(NamedTuple):
    """Another value for a script's option, or for a function's argument.

    `beside` is a further option that is changed, which only the test of a repair does.
    """

    name: str
    value: Plain
    is_argument: bool = False
    beside: Assumption | None = None

    @property
    def values(self) -> dict[str, Plain]:
        return {**(self.beside.values if self.beside else {}), self.name: self.value}

    @property
    def is_switch(self) -> bool:
        """A function's flag or word, and no count."""
        return self.is_argument and type(self.value) is not int

    def __str__(self) -> str:
        link = "=" if self.is_argument else " set to " if type(self.value) is bool else " "
        return f"{self.name}{link}{self.value}" + (f" and {self.beside}" if self.beside else "")


@dataclass(frozen=True, eq=False)
class Trace:
    """`complete` says that no variable can have been made out of sight."""

    entry: str
    nodes: tuple[Node, ...] = ()
    accesses: tuple[VariableAccess, ...] = ()
    uses: tuple[CellUse, ...] = ()
    arguments: Mapping[CallPath, Mapping[str, Plain]] = field(default_factory=dict)
    recorded: bool = False
    complete: bool = True
    function: str | None = None  # the library function that the analysis started from
    assumption: Assumption | None = None
    cut_short: str | None = None
    error: tuple[str, Site] | None = None  # the framework's own, about reuse, that ended a build
    fresh_graphs: Mapping[int, int] = field(default_factory=dict)  # by graph, its first node
    # What seems bound to raise, with its call if it has one. `{line}` stands for the call's text.
    failures: frozenset[tuple[str, Site | None]] = frozenset()
    has_all_passes: bool = True  # of the loops that make variables

    @cached_property
    def filters(self) -> list[int]:
        """The nodes that collect variables by a scope."""
        return [index for index, node in enumerate(self.nodes) if node.kind == NodeKind.FILTER]

    @cached_property
    def first_refusal(self) -> int:
        """The time at which the program stops, without our help."""
        return min((r.time for r in self.accesses if r.outcome in REFUSED), default=len(self.nodes))

    def passed_along(self, paths: Iterable[CallPath]) -> set[Plain]:
        """The plain arguments of the calls on these paths."""
        frames = (self.arguments.get(path[:n], {}) for path in paths for n in range(len(path)))
        return {value for frame in frames for value in frame.values()}
