"""TensorFlow's graphs, variable scopes and variable store."""

from __future__ import annotations

import ast
import contextlib
import itertools
from collections import defaultdict
from collections.abc import Callable, Iterator
from functools import cache, partial
from typing import Any, NamedTuple

from rewrite.analysis.functions import Function
from rewrite.analysis.interpreter import Interpreter, Replay, handles
from rewrite.analysis.values import (
    Args,
    Block,
    Native,
    Raised,
    Seq,
    Unknown,
    Value,
    fresh_token,
    text_of,
    truth,
)
from rewrite.model.kinds import NodeKind, Repeat
from rewrite.model.trace import (
    REFUSED,
    Callback,
    CallPath,
    Origin,
    Outcome,
    Reuse,
    Shape,
    VariableAccess,
    both_happen,
    common_prefix,
    common_suffix,
    is_exact,
    shapes_differ,
)
from rewrite.source.syntax import names_in

# Each handler gets the name of the row that was called, then the arguments.
HANDLERS: dict[str, Callable[[Interpreter, str, Args], Any]] = {}
AUTO_REUSE = Value()
_MAX_COPIES_COMPARED = 12


class _Switch(NamedTuple):
    """Not a plain number, which a loop that is cut short would take for a counter and forget."""

    node: int


class Scope(Value):
    is_a_scope = True

    def __init__(self, name: str, reuse: Reuse, switch: Any = None) -> None:
        self.name = name
        self.uncounted = ""  # in or below a counted scope: its name with the default names
        self.state: dict[str, Any] = {"reuse": reuse, "switch": switch}

    @property
    def reuse(self) -> Reuse:
        reuse = self.state["reuse"]
        return reuse if isinstance(reuse, Reuse) else Reuse.UNKNOWN

    @property
    def switch(self) -> int | None:
        """The node of the reuse_variables() call in force."""
        switch = self.state["switch"]
        return switch.node if isinstance(switch, _Switch) else None

    def below(self, name: str) -> str:
        return f"{self.name}/{name}" if self.name else name

    def get(self, m: Interpreter, name: str) -> Any:
        if name == "name":
            return m.unknown_scope + self.name
        if name == "reuse" and not m.unknown_scope:
            known = {Reuse.ON: True, Reuse.OFF: False, Reuse.AUTO: AUTO_REUSE}
            return known.get(self.reuse, Unknown())
        return Native(self._reuse_variables) if name == "reuse_variables" else Unknown()

    def set(self, m: Interpreter, name: str, value: Any) -> None:
        if name == "_reuse":
            m.put(self.state, "reuse", reuse_mode(value))

    def _reuse_variables(self, m: Interpreter, args: Args) -> None:
        m.effects += 1  # the node is this run's
        m.put(self.state, "switch", _Switch(m.node(NodeKind.REUSE, label=self.name)))
        m.put(self.state, "reuse", Reuse.ON)
        m.put(m.context, "reusing", True)


class _ScopeNames:
    """Gives each a bit, so that a set of them is a number, which each `with` can afford to copy."""

    def __init__(self) -> None:
        self.bits: dict[str, int] = {}
        self.below: dict[str, int] = defaultdict(int)

    def bit(self, name: str) -> int:
        if name not in self.bits:
            self.bits[outer := name] = 1 << len(self.bits)
            while "/" in outer:
                outer = outer.rpartition("/")[0]
                self.below[outer] |= self.bits[name]
        return self.bits[name]


class Graph(Value):
    """`counts` has the scopes that have been `opened`, as far as they are known: `within` one.

    They decide default names.
    """

    def __init__(self, m: Interpreter) -> None:
        m.record.graphs += 1
        self.id = m.record.graphs
        self.state: dict[str, Any] = {
            "scope": Scope("", Reuse.OFF),
            "counts": {"opened": 0, "within": ""},
        }
        self.scope_names = _ScopeNames()
        self.store: dict[str, list[VariableAccess]] = {}
        self.variables: list[tuple[VariableAccess, Unknown]] = []

    def get(self, m: Interpreter, name: str) -> Any:
        return Native(lambda m, args: AsDefault(self, self)) if name == "as_default" else Unknown()


class AsDefault(Value):
    """The block of a graph or session, which a program may also enter and leave by hand."""

    def __init__(self, entered: Graph, target: Value) -> None:
        self.entered, self.target, self.outer = entered, target, entered

    def enter(self, m: Interpreter, body: Callable[[Any], None]) -> None:
        with m.setting(m.context, "graph", self.entered), m.setting(m.context, "entered", True):
            body(self.target)

    def get(self, m: Interpreter, name: str) -> Any:
        if name == "__exit__":
            return Native(lambda m, args: m.put(m.context, "graph", self.outer))
        return Native(self._enter) if name == "__enter__" else Unknown()

    def _enter(self, m: Interpreter, args: Args) -> Value:
        self.outer = graph(m)
        m.put(m.context, "graph", self.entered)
        return self.target


def graph(m: Interpreter) -> Graph:
    if "graph" not in m.context:  # the first is there from the start, whichever branch asks
        m.context["graph"] = Graph(m)
    current = m.context["graph"]
    if not isinstance(current, Graph):
        m.complete = False  # it was reset under an unknown condition
        m.put(m.context, "graph", current := Graph(m))
    return current


def scope(m: Interpreter) -> Scope:
    state = graph(m).state
    if not isinstance(state["scope"], Scope):
        m.put(state, "scope", Scope(fresh_token(), Reuse.UNKNOWN))
    current: Scope = state["scope"]
    return current


def callbacks(m: Interpreter) -> tuple[Callback, ...]:
    found = m.context.get("callbacks")
    return found if type(found) is tuple else ()


def reuse_mode(value: Any) -> Reuse:
    if value is AUTO_REUSE:
        return Reuse.AUTO
    return {True: Reuse.ON, False: Reuse.OFF, None: Reuse.UNKNOWN}[truth(value)]


def _numbered(current: Graph, outer: Scope, prefix: str) -> str:
    counts, bits = current.state["counts"], current.scope_names.bits
    if type(counts) is not dict or not outer.below("").startswith(counts["within"]):
        return prefix + fresh_token()
    names = itertools.chain([prefix], (f"{prefix}_{n}" for n in itertools.count(1)))
    return next(name for name in names if not bits.get(outer.below(name), 0) & counts["opened"])


@contextlib.contextmanager
def variable_scope(
    m: Interpreter, name: Any, default: Any = None, reuse: Any = None
) -> Iterator[Scope]:
    current, outer = graph(m), scope(m)
    state, names = current.state, current.scope_names
    counts, asked = state["counts"], reuse_mode(reuse)
    base = name if isinstance(name, Scope) else outer
    inherited = base.reuse
    if isinstance(name, Scope):
        full = name.name
    elif name is None:
        full = outer.below(_numbered(current, outer, text_of(default)))
    else:
        may_be_none = type(name) is not str and default is not None
        full = outer.below(fresh_token() if may_be_none else text_of(name))
        if type(name) is not str and not getattr(name, "is_argument", False):
            inherited = Reuse.UNKNOWN  # it may be a captured scope
    mode = inherited if asked is Reuse.OFF else asked
    inner = Scope(full, mode, base.state["switch"] if asked is Reuse.OFF else None)
    if isinstance(name, Scope):
        inner.uncounted = name.uncounted
    elif name is None or outer.uncounted:
        own = text_of(default) if name is None else full.removeprefix(outer.below(""))
        inner.uncounted = f"{outer.uncounted or outer.name}/{own}".removeprefix("/")
    opened = after = counts
    if type(counts) is dict:
        opened = {**counts, "opened": counts["opened"] | names.bit(full)}
        if not isinstance(name, Scope):  # counts below a scope end when it is left
            after = {**counts, "opened": opened["opened"] & ~names.below[full]}
    elif name is not None and not isinstance(name, Scope):
        opened = {"opened": names.bit(full), "within": full + "/"}
    m.put(state, "counts", opened)
    try:
        with m.setting(state, "scope", inner), m.setting(m.context, "reusing", mode != Reuse.OFF):
            yield inner
    finally:
        m.put(state, "counts", after)


def shape_of(value: Any) -> Shape | None:
    if type(value) is int:
        return (value,)
    if type(value) is not Seq or value.open:
        return None
    return tuple(size if type(size) is int else None for size in value.items)


def _likeness(m: Interpreter, made: VariableAccess) -> tuple[int, int]:
    """A lookup means the copy of the same route, or else of the same pass."""
    return common_suffix(made.path, m.path), common_prefix(made.path, m.path)


def _outcome(
    m: Interpreter, earlier: list[VariableAccess], reuse: Reuse, shape: Shape | None, name: str
) -> tuple[Outcome, VariableAccess | None]:
    sure = [access for access in earlier if both_happen(access.guard, m.guard)]
    if reuse is Reuse.OFF:
        made = any(access.creates for access in sure)
        return (Outcome.COLLIDED if made else Outcome.CREATED), None
    fitting = [access for access in earlier if not shapes_differ(access.shape, shape)]
    nearest = (
        fitting[0] if len(fitting) == 1 else max(fitting, key=partial(_likeness, m), default=None)
    )
    if reuse is Reuse.UNKNOWN:
        return Outcome.UNKNOWN, nearest
    if nearest:
        return Outcome.REUSED, nearest
    if earlier:
        return (Outcome.MISMATCHED if sure else Outcome.UNKNOWN), None
    if reuse is Reuse.AUTO:
        return Outcome.CREATED, None
    sees_all = m.sees_all and is_exact(name) and all(map(is_exact, graph(m).store))
    return (Outcome.MISSING if sees_all else Outcome.UNKNOWN), None


def get_variable(
    m: Interpreter,
    name: str,
    api: str,
    shape: Shape | None = None,
    *,
    trainable: bool = True,
    numbered: bool = False,
    owner: CallPath | None = None,
) -> Unknown:
    full = m.unknown_scope + scope(m).below(name)
    reuse = Reuse.UNKNOWN if m.unknown_scope else scope(m).reuse
    m.complete = m.complete and not m.unknown_scope
    earlier = graph(m).store.get(full, [])[:_MAX_COPIES_COMPARED]
    outcome, found = _outcome(m, earlier, reuse, shape, full)
    if outcome in REFUSED and m.catching:
        raise Raised
    details: dict[str, Any] = {
        "trainable": trainable,
        "numbered": numbered,
        "owner": owner,
        "shape": shape,
    }
    details["uncounted"] = scope(m).uncounted and f"{scope(m).uncounted}/{name}"
    return record(m, full, Origin.STORE, outcome, found, api=api, **details)


def record(
    m: Interpreter,
    name: str,
    origin: Origin,
    outcome: Outcome = Outcome.CREATED,
    found: VariableAccess | None = None,
    **details: Any,
) -> Unknown:
    current, here = graph(m), scope(m)
    time = m.node(NodeKind.LOOKUP_VARIABLE if found else NodeKind.VARIABLE, label=name)
    access = VariableAccess(
        time,
        found.variable if found else time,
        name,
        m.path,
        origin,
        outcome,
        Reuse.UNKNOWN if m.unknown_scope else here.reuse,
        current.id,
        scope=m.unknown_scope + here.name,
        switch=here.switch,
        guard=m.guard,
        callbacks=callbacks(m),
        **details,
    )
    m.note(access)
    variable = Unknown(access.variable, m.epoch, is_tensor=True)
    variable.attributes = {"name": f"{name}:0"} if origin is Origin.STORE else None
    if not found:
        if origin in (Origin.STORE, Origin.SLOT):
            current.store.setdefault(name, []).append(access)
        if access.is_parameter:
            current.variables.append((access, variable))
    return variable


@handles(HANDLERS, "variable_scope")
def _variable_scope(m: Interpreter, api: str, args: Args) -> Block:
    def run(body: Callable[[Any], None]) -> None:
        name, default = args.get("name_or_scope", 0), args.get("default_name", 1)
        with variable_scope(m, name, default, args.get("reuse", 8)) as opened:
            getter = args.keywords.get("custom_getter")
            has_getter = getter is not None and not _only_forwards(getter)
            with m.in_unknown_scope() if has_getter else contextlib.nullcontext():
                body(opened)

    return Block(run)


def _only_forwards(getter: Any) -> bool:
    """Whether a custom getter always asks once for the very variable. Others may do anything."""
    if not isinstance(getter, Function) or not getter.positional:
        return False
    inner, *given = getter.positional
    nodes = list(ast.walk(getter.node))
    calls = [n for n in nodes if isinstance(n, ast.Call) and ast.unparse(n.func) == inner]
    is_plain = not any(
        isinstance(n, ast.If | ast.IfExp | ast.With | ast.Try | ast.Subscript) for n in nodes
    )
    if len(calls) != 1 or not is_plain or set(given[:1]) & names_in(getter.node, ast.Store):
        return False
    first = ast.unparse(calls[0].args[0]) if calls[0].args else ""
    return (
        first.startswith((*given[:1], "*"))
        and first.lstrip("*").isidentifier()
        and "reuse" not in ast.dump(getter.node)
    )


@handles(HANDLERS, "variable_op_scope")
def _variable_op_scope(m: Interpreter, api: str, args: Args) -> Block:
    return _variable_scope(m, api, Args(args.positional[1:], args.keywords, args.open))  # type: ignore[no-any-return]


@handles(HANDLERS, "get_variable_scope")
def _get_variable_scope(m: Interpreter, api: str, args: Args) -> Scope:
    m.effects += 1
    return scope(m)


def _has_no_store(m: Interpreter) -> bool:
    """Under eager execution only a template, or a tf.function's graph, keeps variables."""
    in_a_graph = any(callback.kind in (Repeat.TRACED, Repeat.FIT) for callback in callbacks(m))
    keeps = in_a_graph or m.unknown_scope or m.context.get("template")
    return m.context.get("execution") == "eager" and m.is_script and not keeps


def note_execution(m: Interpreter, mode: str) -> None:
    """The first sign of `eager` or `graph` execution counts."""
    m.perform(_sign_of(mode))


@cache
def _sign_of(mode: str) -> Replay:
    def note(m: Interpreter) -> None:
        if "execution" not in m.context:
            m.put(m.context, "execution", mode)

    return note


@handles(HANDLERS, "get_variable get_local_variable slim.variable slim.model_variable")
def _get_variable(m: Interpreter, api: str, args: Args) -> Unknown:
    trainable = truth(args.get("trainable", 5, True)) is not False
    name, shape = text_of(args.get("name", 0)), shape_of(args.get("shape", 1))
    if _has_no_store(m):
        full = scope(m).below(name)
        return record(m, full, Origin.UNSTORED, api=api, shape=shape, trainable=trainable)
    return get_variable(m, name, api, shape, trainable=trainable)


@handles(HANDLERS, "Variable keras.Variable")
def _plain_variable(m: Interpreter, api: str, args: Args) -> Unknown:
    given = args.get("name", 5)
    name = scope(m).below("Variable" if given is None else text_of(given))
    trainable = truth(args.get("trainable", 1, True)) is True
    first = args.get("initial_value", 0)
    shape = first.known().get("filled") if isinstance(first, Unknown) else None
    return record(m, name, Origin.PLAIN, api=api, trainable=trainable, numbered=True, shape=shape)


@handles(HANDLERS, "Graph")
def _new_graph(m: Interpreter, api: str, args: Args) -> Graph:
    note_execution(m, "graph")
    return _fresh_graph(m)


def _fresh_graph(m: Interpreter) -> Graph:
    m.effects += 1
    made = Graph(m)
    m.record.fresh_graphs[made.id] = len(m.record.nodes)
    return made


@handles(HANDLERS, "get_default_graph")
def _default_graph(m: Interpreter, api: str, args: Args) -> Graph:
    m.effects += 1
    return graph(m)


@handles(HANDLERS, "reset_default_graph keras.clear_session")
def _reset(m: Interpreter, api: str, args: Args) -> None:
    if m.context.get("entered") is True:  # TensorFlow refuses it in the block of a graph or session
        m.note_wrong_graph()
    m.put(m.context, "graph", _fresh_graph(m))


@handles(Interpreter.unknown_methods, "reuse_variables")
def _reuse_in_unknown_scope(m: Interpreter, args: Args) -> None:
    m.put(scope(m).state, "reuse", Reuse.UNKNOWN)
