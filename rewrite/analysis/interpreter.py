"""The state of one run of the interpreter, and the trace that it writes."""

from __future__ import annotations

import ast
import contextlib
import itertools
from ast import Constant, Name
from collections.abc import Callable, Hashable, Iterable, Iterator
from dataclasses import dataclass, field
from operator import attrgetter
from typing import TYPE_CHECKING, Any, ClassVar

from rewrite.analysis.values import (
    ABSENT,
    CONSTANTS,
    Args,
    Bound,
    Handler,
    Native,
    Seq,
    Table,
    Unknown,
    Value,
    fresh_token,
)
from rewrite.model.kinds import NodeKind, StepKind
from rewrite.model.trace import (
    CallPath,
    CellUse,
    Node,
    PathCondition,
    Plain,
    Site,
    Step,
    VariableAccess,
    is_exact,
)
from rewrite.source.syntax import site_of

if TYPE_CHECKING:
    from rewrite.analysis.imports import ModuleCache

Journal = list[tuple[dict[Any, Any], Any, Any]]
Replay = Callable[["Interpreter"], None]
PATIENT_STEPS = 600
_KIND = attrgetter("kind")
_epochs = itertools.count(1)
_EXPRESSIONS: dict[type, Callable[[Interpreter, Any, Env], Any]] = {}
_STATEMENTS: dict[type, Callable[[Interpreter, Any, Env], str | None]] = {}


class OutOfSteps(Exception):
    """The run has used its budget."""


class Env:
    """One activation's names. `outer` is the enclosing function's, or at last the module's."""

    __slots__ = ("file", "foreign", "names", "on_yield", "outer", "owner", "returns")

    def __init__(self, file: str, names: dict[str, Any], outer: Env | None = None) -> None:
        self.file = file
        self.names = names
        self.outer = outer
        self.foreign: dict[str, Env] | None = None  # declared global or nonlocal
        self.returns: list[Any] = []
        self.on_yield: Callable[[Any], None] | None = None
        self.owner: tuple[Any, Any] | None = None  # class and receiver, for super()

    @property
    def of_the_module(self) -> Env:
        return self.outer.of_the_module if self.outer else self


@dataclass(slots=True)
class Budget:
    steps: int
    floor: int = 0  # below which the run, or the call that a shallow pass is in, ends
    shallow: int = 0  # if set, each call that the root makes is left after so many steps
    skims_below: int = 0  # with fewer steps left, the run only looks for a sign of a fault
    glance: PathCondition | None = None  # of the call that is to end at its first sure variable
    granted: int = field(init=False)

    def __post_init__(self) -> None:
        self.granted = self.steps

    @property
    def spent(self) -> int:
        return self.granted - self.steps

    @property
    def is_skimming(self) -> bool:
        return self.steps < self.skims_below


@dataclass(slots=True)
class Record:
    """What a run has seen, from which its trace and its drivers are made."""

    nodes: list[Node] = field(default_factory=list)
    accesses: list[VariableAccess] = field(default_factory=list)
    uses: list[CellUse] = field(default_factory=list)
    arguments: dict[CallPath, dict[str, Plain]] = field(default_factory=dict)
    calls: dict[CallPath, tuple[Any, dict[str, Any]]] = field(default_factory=dict)
    constructions: list[tuple[Any, dict[str, Any]]] = field(default_factory=list)  # for a method
    entered: set[ast.AST] = field(default_factory=set)
    needed: set[ast.AST] = field(default_factory=set)  # functions that gave variables or options
    reuse_at_calls: set[tuple[tuple[str, int], bool]] = field(default_factory=set)  # by function
    channels: dict[Unknown, int] = field(default_factory=dict)  # of MXNet's symbols
    graphs: int = 0
    fresh_graphs: dict[int, int] = field(default_factory=dict)
    failures: set[tuple[str, Site | None]] = field(default_factory=set)
    cut_short: str | None = None
    has_all_passes: bool = True

    def kinds_since(self, start: int) -> set[NodeKind]:
        return set(map(_KIND, self.nodes[start:]))

    @property
    def called_under_reuse(self) -> set[tuple[str, int]]:
        """The functions that are never called without it, and so may count on it."""
        calls = self.reuse_at_calls
        return {function for function, _ in calls if (function, False) not in calls}


class Interpreter:
    """The state of a run. The modules that give meaning to syntax fill the class-level tables."""

    expressions: ClassVar = _EXPRESSIONS
    statements: ClassVar = _STATEMENTS
    methods: ClassVar[dict[tuple[type, str], Handler]] = {}
    unknown_methods: ClassVar[dict[str, Handler]] = {}

    def __init__(self, project: ModuleCache, entry: str, steps: int) -> None:
        self.project = project
        self.entry = entry
        self.budget, self.record = Budget(steps), Record()
        self.patience = steps - PATIENT_STEPS
        self.epoch = next(_epochs)
        self.is_script = True
        self.is_exhaustive = False  # every variable is wanted, and not only every fault
        self.keeps_arguments = False  # as each call finds them: the run's changes are undone later
        self.summaries: dict[Hashable, Any] = {}
        self.visits: dict[Hashable, Any] = {}
        self.path: CallPath = ()
        self.guard: PathCondition = frozenset()
        self.stack: list[ast.AST] = []
        self.journal: Journal = []
        self.speculating = 0
        self.open_remainders: frozenset[ast.AST] = frozenset()  # `step % 100`, at any later step
        self.not_yet: frozenset[ast.AST] = frozenset()  # `t == steps - 1`, in a loop's first pass
        self.same_answers: dict[ast.AST, Unknown] = {}  # a view's tests, for two equal requests
        self.tried_lookups: frozenset[ast.AST] = frozenset()  # whose failure a handler expects
        self.catching = 0  # inside a try block that expects a refusal
        self.unknown_scope = ""  # a token while something unknown may have changed scope or reuse
        self.context: dict[str, Any] = {}  # the frameworks' current graph, scope and prefix
        self.overrides: dict[str, Any] = {}
        self.options: dict[str, list[Any]] = {}  # options that were read, and their other values
        self.option_names: dict[str, str] = {}  # by flag, as the code reads them
        self.words: dict[int, tuple[str, str]] = {}  # the texts among them, with their flags, by id
        self.numerals: dict[str, set[str]] = {}  # the flags of those that are digits, by the text
        self.effects = 0  # counts what makes a module's top level depend on the run
        self.unshared_imports = 0  # so does one in a cycle, or of a module that depends on the run
        self.replays: list[Replay] = []  # performed or adopted so far, for importers to pass on
        self.replayed: dict[Replay, Any] = {}
        self.imported: Journal = []  # the writes of imports in a branch, which outlast it
        self.modules: dict[str, Any] = {}
        self.complete = True  # in an import, it speaks of that module alone
        self.was_complete = True  # when the imports that are under way began

    @property
    def is_hurried(self) -> bool:
        """Whether to pass over code that reaches no variable: a script gets a head start."""
        return not self.is_script or (
            not self.record.accesses and self.budget.steps < self.patience
        )

    @property
    def sees_all(self) -> bool:
        """Whether no variable can have been made out of sight."""
        return self.is_script and self.complete and self.was_complete

    def evaluate(self, node: Any, env: Env) -> Any:
        """Names and constants are over half of all expressions, and are spared a call."""
        kind = type(node)
        if kind is Name:
            name = node.id
            scope: Env | None = env
            while scope is not None:
                if name in scope.names:
                    return scope.names[name]
                scope = scope.outer
        elif kind is Constant:
            value = node.value
            return value if type(value) in CONSTANTS else Unknown()
        return _EXPRESSIONS.get(kind, _unknown)(self, node, env)

    def execute(self, body: list[ast.stmt], env: Env) -> str | None:
        """Returns `return`, `break` or `continue` if the block ends that way."""
        budget = self.budget
        for statement in body:
            budget.steps -= 1
            if budget.steps < budget.floor:
                raise OutOfSteps
            handler = _STATEMENTS.get(type(statement))
            if handler and (signal := handler(self, statement, env)):
                return signal
        return None

    def call(self, function: Any, args: Args) -> Any:
        return function.call(self, args) if isinstance(function, Value) else Unknown()

    def get(self, value: Any, name: str) -> Any:
        return value.get(self, name) if isinstance(value, Value) else self.method(value, name)

    def method(self, value: Any, name: str) -> Any:
        handler = self.methods.get((type(value), name))
        return Bound(value, Native(handler)) if handler else self.derived([value])

    def step(self, kind: StepKind, node: Any, env: Env, iteration: int = 0) -> Step:
        step: Step | None = getattr(node, "step", None)
        if step is None:
            step = node.step = tuple.__new__(Step, (kind, site_of(env.file, node), 0))
        return Step(kind, step.site, iteration) if iteration else step

    def put(self, state: dict[Any, Any], key: Any, value: Any) -> None:
        self.journal.append((state, key, state.get(key, ABSENT)))
        if value is ABSENT:
            state.pop(key, None)
        else:
            state[key] = value

    def perform(self, action: Replay) -> None:
        """Do something that later runs must do too, if it is part of a module that they adopt."""
        self.effects += bool(self.speculating)  # what may not happen cannot be passed on
        self.replay(action)

    def replay(self, action: Replay) -> None:
        """Once, as a module is imported once."""
        self.replays.append(action)
        if self.replayed.get(action) is not True:
            self.put(self.replayed, action, True)
            action(self)

    def undo(self, mark: int) -> None:
        for state, key, old in reversed(self.journal[mark:]):
            if old is ABSENT:
                state.pop(key, None)
            else:
                state[key] = old
        del self.journal[mark:]

    def undo_all(self) -> None:
        """Leave what runs share as this one found it."""
        self.journal[:0] = self.imported
        self.undo(0)

    def setting(self, state: dict[Any, Any], key: Any, value: Any) -> _Setting:
        return _Setting(self, state, key, value)

    @contextlib.contextmanager
    def in_unknown_scope(self) -> Iterator[None]:
        """Run code under a decorator or context manager that might do anything."""
        old, self.unknown_scope = self.unknown_scope, fresh_token()
        try:
            yield
        finally:
            self.unknown_scope = old

    def flow(self, values: Iterable[Any], depth: int = 3) -> tuple[int, ...]:
        """The nodes that values, and the containers among them, derive from."""
        if not self.record.nodes:
            return ()
        found: dict[int, None] = {}
        _gather(values, self.epoch, depth, found)
        return tuple(found)

    def note(self, access: VariableAccess) -> None:
        self.record.accesses.append(access)
        if (glance := self.budget.glance) is not None:
            if access.numbered or (glance == self.guard and is_exact(access.name)):
                self.budget.floor = self.budget.granted

    def note_wrong_graph(self) -> None:
        what = "`{line}` would fail: another graph is in use there"
        self.record.failures.update((what, step.site) for step in self.path[-1:])

    def note_error(self, what: str, site: Site | None = None) -> None:
        if not self.project.loading:  # a module's top level is not run again for each program
            self.record.failures.add((what, site))

    def node(self, kind: NodeKind, inputs: tuple[int, ...] = (), label: str = "") -> int:
        nodes = self.record.nodes
        nodes.append(tuple.__new__(Node, (kind, self.path, inputs, label)))  # spares a call
        return len(nodes) - 1

    def tensor(self, kind: NodeKind, inputs: Iterable[Any] = (), label: str = "") -> Unknown:
        return Unknown(self.node(kind, self.flow(inputs), label), self.epoch, True)

    def event(self, kind: NodeKind, inputs: Iterable[Any] = (), label: str = "") -> Unknown:
        """Record something whose result is no part of a graph."""
        self.node(kind, self.flow(inputs), label)
        return Unknown()

    def derived(self, values: Iterable[Any]) -> Unknown:
        """An unknown that may come from any of `values`."""
        inputs = self.flow(values)
        if len(inputs) > 1:
            return Unknown(self.node(NodeKind.MAYBE, inputs), self.epoch)
        return Unknown(inputs[0] if inputs else None, self.epoch)

    def opaque_call(self, args: Args, is_method: bool = False) -> Unknown:
        """Code out of sight can make variables once it is handed a tensor or a function."""
        values = args.values()
        if self.complete and not is_method and any(map(_can_build, values)):
            self.complete = False
        self.note_sessions(values)
        return self.derived(values)

    def note_sessions(self, handed: Iterable[Any]) -> None:
        """Code out of sight that is handed a session may run anything."""
        if self.record.accesses and any(isinstance(v, Value) and v.is_a_session for v in handed):
            self.node(NodeKind.RUN)


class _Setting:
    """Puts a value for the length of a `with` block."""

    __slots__ = ("key", "m", "state", "value")

    def __init__(self, m: Interpreter, state: dict[Any, Any], key: Any, value: Any) -> None:
        self.m, self.state, self.key, self.value = m, state, key, value

    def __enter__(self) -> None:
        new, self.value = self.value, self.state.get(self.key, ABSENT)
        self.m.put(self.state, self.key, new)

    def __exit__(self, *raised: object) -> None:
        self.m.put(self.state, self.key, self.value)


def _unknown(m: Interpreter, node: ast.AST, env: Env) -> Unknown:
    return Unknown()


def _gather(values: Iterable[Any], epoch: int, depth: int, found: dict[int, None]) -> None:
    for value in values:
        if type(value) in CONSTANTS:
            continue
        if isinstance(value, Unknown):
            if value.node is not None and value.epoch == epoch:
                found[value.node] = None
        elif depth and type(value) is Seq:
            _gather(value.items, epoch, depth - 1, found)
        elif depth and type(value) is Table:
            _gather(value.entries.values(), epoch, depth - 1, found)


def _can_build(value: Any) -> bool:
    if isinstance(value, Unknown):
        return value.is_tensor
    if isinstance(value, Seq):
        return any(isinstance(item, Unknown) and item.is_tensor for item in value.items)
    return isinstance(value, Value) and not value.is_inert and type(value).call is not Value.call


def expression(*types: type) -> Callable[[Callable[..., Any]], Callable[..., Any]]:
    return _registrar(Interpreter.expressions, types)


def statement(*types: type) -> Callable[[Callable[..., Any]], Callable[..., Any]]:
    return _registrar(Interpreter.statements, types)


def method(owner: type, names: str) -> Callable[[Callable[..., Any]], Callable[..., Any]]:
    return _registrar(Interpreter.methods, [(owner, name) for name in names.split()])


def handles(
    table: dict[str, Any], names: str | Iterable[str]
) -> Callable[[Callable[..., Any]], Callable[..., Any]]:
    return _registrar(table, names.split() if isinstance(names, str) else names)


def _registrar(
    table: dict[Any, Any], keys: Iterable[Any]
) -> Callable[[Callable[..., Any]], Callable[..., Any]]:
    def register(handler: Callable[..., Any]) -> Callable[..., Any]:
        table.update(dict.fromkeys(keys, handler))
        return handler

    return register
