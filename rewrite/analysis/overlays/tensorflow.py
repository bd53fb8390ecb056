"""The way into TensorFlow's handlers, and what a program does around its model."""

from __future__ import annotations

from functools import cache
from typing import Any, NamedTuple

from rewrite.analysis import flags
from rewrite.analysis.classes import Instance
from rewrite.analysis.external import Library
from rewrite.analysis.functions import Function
from rewrite.analysis.interpreter import Interpreter, handles
from rewrite.analysis.overlays import tf_cells, tf_eager, tf_keras, tf_sessions, tf_store
from rewrite.analysis.overlays.tf_store import HANDLERS
from rewrite.analysis.standard import identity, namespace
from rewrite.analysis.values import (
    Args,
    Block,
    Bound,
    Handler,
    Native,
    Raised,
    Seq,
    Unknown,
    Value,
    fresh_token,
    is_constant,
)
from rewrite.frameworks import tensorflow as table
from rewrite.model.kinds import NodeKind
from rewrite.model.trace import Origin, Outcome, Reuse, is_exact

_MAY_MAKE_VARIABLES = ("contrib", "slim", "tf_slim", "layers", "feature_column", "legacy_seq2seq")
_GRAPH_MODE = (
    *("placeholder", "Session", "InteractiveSession", "reset_default_graph"),
    *("disable_eager_execution", "disable_v2_behavior"),
)
_AVERAGE = "ExponentialMovingAverage"
_COMPUTED = (NodeKind.OP, NodeKind.ADD, NodeKind.SUBTRACT, NodeKind.DISTANCE)
_KERAS_ALIASES = ("tensorflow.optimizers.", "tensorflow.metrics.")
_MAKE_NONE = ("initializer", "regularizer", "flatten", "dropout", "pool", "loss", "Helper")


class _Optimizer(Value):
    """Slots come from `get_variable`, so reuse that is still on refuses them."""

    def __init__(self, slot: str) -> None:
        self.slot = slot
        self.state: dict[str, Any] = {}

    def get(self, m: Interpreter, name: str) -> Any:
        if name in ("compute_gradients", "minimize"):
            return Native(lambda m, args: self._minimise(m, args, name == "minimize"))
        return Native(self._apply) if name in ("apply_gradients", "apply") else Unknown()

    def _minimise(self, m: Interpreter, args: Args, applies: bool) -> Any:
        gradients = m.tensor(
            NodeKind.OPTIMIZE, [args.get("loss", 0), args.keywords.get("global_step")]
        )
        return self._apply(m, Args([gradients])) if applies else gradients

    def _apply(self, m: Interpreter, args: Args) -> Unknown:
        scope, graph = tf_store.scope(m), tf_store.graph(m)
        first = next((r.name for r, _ in graph.variables if r.trainable), None)
        is_new = not self.state
        if scope.reuse is Reuse.ON and self._averages_a_tensor(m, args):
            first, is_new = fresh_token(), True  # its slot is named after the operation
        if self.slot and first and is_new and not m.unknown_scope:
            m.put(self.state, "applied", True)
            with tf_store.variable_scope(m, None, f"{first}/{self.slot}") as counted:
                name = (
                    counted.name if is_exact(counted.name) else scope.below(f"{first}/{self.slot}")
                )
            refused = scope.reuse is Reuse.ON and name not in graph.store
            refused = refused and (m.is_script or scope.switch is not None)
            if refused and m.catching:
                raise Raised
            outcome = Outcome.MISSING if refused else Outcome.UNKNOWN
            tf_store.record(m, name, Origin.SLOT, outcome, trainable=False)
        return m.tensor(NodeKind.UPDATE, args.values())

    def _averages_a_tensor(self, m: Interpreter, args: Args) -> bool:
        given = args.get("var_list", 0)
        if self.slot != _AVERAGE or type(given) is not Seq:
            return False
        return any(m.record.nodes[node].kind in _COMPUTED for node in m.flow(given.items, 0))


@handles(HANDLERS, [*table.OPTIMIZER_SLOTS, _AVERAGE])
def _optimizer(m: Interpreter, api: str, args: Args) -> Value:
    m.effects += 1
    return _Optimizer(table.OPTIMIZER_SLOTS.get(api, api))


@handles(
    HANDLERS,
    "gradients create_train_op slim.create_train_op slim.optimize_loss ScipyOptimizerInterface",
)
def _gradients(m: Interpreter, api: str, args: Args) -> Unknown:
    return m.tensor(NodeKind.OPTIMIZE, args.values()[:1])


@handles(Interpreter.unknown_methods, "minimize compute_gradients")
def _minimise_with_unknown(m: Interpreter, args: Args) -> Unknown:
    return m.tensor(NodeKind.OPTIMIZE, [args.get("loss", 1)])


@handles(Interpreter.unknown_methods, f"get_next {table.DRAWS}")
def _draw(m: Interpreter, args: Args) -> Unknown:
    is_in_the_graph = m.flow(args.positional[:1])
    return m.tensor(NodeKind.RANDOM, args.values()) if is_in_the_graph else m.derived(args.values())


@handles(Interpreter.unknown_methods, "restore")
def _restore(m: Interpreter, args: Args) -> Unknown:
    return m.event(NodeKind.RESTORE)


@handles(Interpreter.unknown_methods, "load")
def _load(m: Interpreter, args: Args) -> Unknown:
    is_variable = args.positional[0].is_tensor
    m.note_sessions(() if is_variable else args.values())
    return m.event(NodeKind.RESTORE) if is_variable else m.derived(args.values())


@handles(
    Interpreter.unknown_methods,
    "assign assign_sub assign_add scatter_update scatter_add scatter_nd_update scatter_nd_add",
)
def _assign(m: Interpreter, args: Args) -> Unknown:
    return m.tensor(NodeKind.ASSIGN, args.values())


@handles(
    HANDLERS,
    "trainable_variables global_variables all_variables get_collection "
    "slim.get_variables slim.get_trainable_variables",
)
def _collection(m: Interpreter, api: str, args: Args) -> Any:
    prefix = args.get("scope", 1 if api == "get_collection" else 0)
    prefix = prefix.name if isinstance(prefix, tf_store.Scope) else prefix
    key = args.get("key", 0) if api == "get_collection" else api
    key = str(getattr(key, "dotted", key)).lower()
    if "variables" not in key:
        return Unknown()
    if type(prefix) is str and is_constant(prefix):
        m.event(NodeKind.FILTER, label=prefix)
    held = [
        (r.name, v) for r, v in tf_store.graph(m).variables if r.trainable or "train" not in key
    ]
    if prefix is not None and not (type(prefix) is str and is_constant(prefix)):
        return m.derived(variable for _, variable in held)
    chosen = [v for name, v in held if name.startswith(prefix or "") or not is_exact(name)]
    return Seq(chosen, open=not m.sees_all)


@handles(HANDLERS, "name_scope device control_dependencies colocate_with op_scope GFile Open")
def _neutral_block(m: Interpreter, api: str, args: Args) -> Block:
    return Block(lambda body: body(fresh_token()))


@handles(HANDLERS, "cond smart_cond while_loop map_fn scan foldl foldr")
def _control_flow(m: Interpreter, api: str, args: Args) -> Unknown:
    """A graph holds every branch and body, so each function is called once."""
    data, results = m.derived(args.values()), []
    for function in args.values():
        inner = function.function if isinstance(function, Bound) else function
        if isinstance(inner, Function):
            count = len(inner.positional) - len(inner.defaults) - (inner is not function)
            results.append(m.call(function, Args([data] * count)))
        elif isinstance(function, Native | Instance):
            m.complete = False
    return m.tensor(NodeKind.OP, [data, *results])


@handles(HANDLERS, "add_arg_scope slim.add_arg_scope")
def _transparent_decorator(m: Interpreter, api: str, args: Args) -> Any:
    return identity(m, args)


@handles(HANDLERS, "HParams")
def _hyperparameters(m: Interpreter, api: str, args: Args) -> Any:
    return namespace(m, args) if m.is_script else Unknown()


class _Spelling(NamedTuple):
    """What the spelling of a call says."""

    api: str
    is_keras: bool
    handler: Handler | None  # for names that no row stands for
    may_make_variables: bool
    kind: NodeKind
    gives_tensor: bool


@cache
def _classified(dotted: str) -> _Spelling:
    api = table.row_name(dotted)
    name = api.rpartition(".")[2]
    is_builder = any(part in _MAY_MAKE_VARIABLES for part in dotted.split("."))
    return _Spelling(
        api,
        api.startswith("keras.") or dotted.startswith(_KERAS_ALIASES),
        tf_eager.function if dotted.endswith(".function") else flags.handler_for(dotted),
        name == "import_meta_graph" or (is_builder and not any(w in name for w in _MAKE_NONE)),
        table.FLOW_KINDS.get(name, NodeKind.OP),
        # A predicate's answer is not known, and neither is what a decorator returns.
        not name.startswith(("is_", "get_", "latest_", "constant_value")),
    )


def _call(m: Interpreter, dotted: str, args: Args) -> Any:
    api, is_keras, handler, may_make_variables, kind, gives_tensor = _classified(dotted)
    scoped = m.context.get("arg_scope")
    if type(scoped) is dict and api in scoped:
        args = Args(args.positional, scoped[api] | args.keywords, args.open)
    if api in _GRAPH_MODE:
        tf_store.note_execution(m, "graph")
    if is_keras and (made := tf_keras.construct(m, dotted, args)) is not None:
        return made
    if api in HANDLERS:
        return HANDLERS[api](m, api, args)
    if handler:
        return handler(m, args)
    if may_make_variables:
        m.complete = False
    if api != table.START_QUEUES:
        m.note_sessions(args.positional[:1])
    m.effects += kind in (NodeKind.INPUT, NodeKind.SEED)
    result = m.tensor(kind, () if kind == NodeKind.SHAPE else args.values())
    if kind == NodeKind.INPUT:
        result.attributes = {"declared": (dotted, args)}
    elif api in table.SHAPED:
        result.attributes = {"filled": tf_store.shape_of(args.get("shape", 0))}
    result.is_tensor = gives_tensor
    return result


def _constant(m: Interpreter, dotted: str) -> Any:
    if dotted.endswith(".AUTO_REUSE"):
        return tf_store.AUTO_REUSE
    return Unknown() if dotted.endswith("__version__") else flags.constant_for(m, dotted)


def _base_for(m: Interpreter, dotted: str, instance: Instance) -> Value | None:
    api = table.row_name(dotted)
    if dotted.endswith(".test.TestCase"):
        return tf_sessions.TestCase()
    return tf_keras.base_for(m, dotted, instance) or tf_cells.base_for(m, api, instance)


LIBRARIES = dict.fromkeys(
    table.PACKAGES,
    Library(_call, _constant, _base_for, lambda dotted: tf_cells.is_cell(table.row_name(dotted))),
)
