"""Keras layers, models, metrics and optimizers, and `tf.Module`. Sharing is by object here."""

from __future__ import annotations

import ast
from collections.abc import Iterable, Iterator
from functools import partial
from typing import Any

from rewrite.analysis.classes import Base, Instance
from rewrite.analysis.functions import Function
from rewrite.analysis.index import called_in
from rewrite.analysis.interpreter import Interpreter
from rewrite.analysis.overlays import tf_store
from rewrite.analysis.overlays.functional import connected
from rewrite.analysis.overlays.tf_cells import snake_case
from rewrite.analysis.overlays.tf_eager import callback, traceable
from rewrite.analysis.overlays.tf_layers import variables_of
from rewrite.analysis.values import (
    Args,
    Handler,
    Native,
    Seq,
    Table,
    Unknown,
    Value,
    text_of,
    truth,
)
from rewrite.frameworks import tensorflow as table
from rewrite.model.kinds import NodeKind, Repeat
from rewrite.model.trace import CellUse, Origin, within

_MODELS = ("Model", "Sequential")
_INPUTS = ("Input", "InputLayer")
_DECLARE_AN_INPUT = {"input_shape", "input_dim", "batch_input_shape"}
_READ_WEIGHTS = ("trainable_variables", "trainable_weights", "variables", "weights", "losses")
_BUILD_NOTHING = ("name", "trainable", "iterations", "learning_rate", "metrics", "units")
_RUNS = ("fit", "evaluate", "predict", "train_on_batch", "predict_on_batch")


def _layers_in(values: Iterable[Any], depth: int = 3) -> Iterator[Layer]:
    for value in values:
        value = value.base if isinstance(value, Instance) else value
        if isinstance(value, Layer):
            yield value
        elif depth and isinstance(value, Seq | Table):
            inner = value.items if isinstance(value, Seq) else value.entries.values()
            yield from _layers_in(inner, depth - 1)


def traced_by_fit(m: Interpreter, function: Any, arguments: int) -> None:
    if isinstance(function, Function):
        given = Args([m.tensor(NodeKind.DATA) for _ in range(arguments)])
        callback(m, Repeat.FIT, Value(), lambda args: m.call(function, args), given)


class _Owner(Base):
    """`handle` stands for the object in the flow. `built` is set once its variables may exist."""

    def __init__(self, m: Interpreter, api: str, instance: Instance | None = None) -> None:
        self.api, self.instance, self.made = api, instance, m.path
        self.name = snake_case(instance.of.node.name if instance else api.rpartition(".")[2])
        self.handle: Unknown | None = None
        self.state: dict[str, Any] = {"built": False, "members": ()}
        m.effects += 1

    def declare(self, m: Interpreter, role: str, args: Args, **details: Any) -> None:
        given = args.keywords.get("name")
        self.name = self.name if given is None else text_of(given)
        path, m.path = m.path, self.made
        details |= {"api": self.api, "role": role, "numbered": type(given) is not str}
        self.handle = tf_store.record(m, m.unknown_scope + self.name, Origin.OBJECT, **details)
        m.path = path

    def own(
        self, m: Interpreter, name: str, origin: Origin = Origin.KERAS, **details: Any
    ) -> Unknown:
        full = f"{tf_store.scope(m).below(self.name)}/{name}"
        return tf_store.record(
            m, full, origin, api=self.api, numbered=True, owner=self.made, **details
        )

    def _inner_layers(self) -> list[Layer]:
        held = self.instance.attributes.values() if self.instance else ()
        return list(_layers_in([*self.state["members"], *held]))

    def take_as_built(self, m: Interpreter) -> None:
        if self.state["built"] is not True:
            m.put(self.state, "built", True)
            for member in self._inner_layers():
                member.take_as_built(m)

    def get(self, m: Interpreter, name: str) -> Any:
        """A method that we do not know may build the object."""
        if name not in _BUILD_NOTHING:
            self.take_as_built(m)
        return self.instance.unknown.part(name) if self.instance else Unknown()


class Layer(_Owner):
    """The library's layer or model, or the base of the user's `instance`."""

    def __init__(self, m: Interpreter, api: str, instance: Instance | None = None) -> None:
        super().__init__(m, api, instance)
        self.entry = "__call__" if api == "Module" else "call"
        self.variables: tuple[str, ...] = ()
        self.width: Any = None
        self.declares_input = self.is_frozen = False
        self.lambda_function: Any = None

    def initialise(self, m: Interpreter, args: Args) -> None:
        kind, row = self.api.rpartition(".")[2], table.KERAS_LAYERS.get(self.api)
        if row:
            self.variables, self.name = variables_of(row, args), row.default
            self.width = args.get(row.width_argument, 0) if row.width_argument else None
        has_weights = bool(self.variables)
        width = (self.width,) if type(self.width) is int else () if has_weights else None
        trainable = truth(args.keywords.get("trainable", True))
        trains, self.is_frozen = has_weights and trainable is True, trainable is False
        if self.api != "Module":
            self.declare(m, "layer", args, shape=width, trainable=trains)
        for keyword in (
            key for key in args.keywords if key.endswith(("regularizer", "constraint"))
        ):
            traced_by_fit(m, args.keywords[keyword], 1)
        self.declares_input = bool(_DECLARE_AN_INPUT & args.keywords.keys()) or args.open
        if kind == "Sequential":
            self._add(m, Args(getattr(args.get("layers", 0), "items", ())))
        elif kind == "Model" and (outputs := args.get("outputs", 1)) is not None:
            self._connect(m, args.get("inputs", 0), outputs)
        else:
            m.put(self.state, "members", tuple(_layers_in(args.values())))
            self.lambda_function = args.get("function", 0) if kind == "Lambda" else None

    def _add(self, m: Interpreter, args: Args) -> None:
        added = list(_layers_in(args.values()))
        m.put(self.state, "members", (*self.state["members"], *added))
        self._note_members(m)
        has_input = len(added) < len(args.values()) or any(a.declares_input for a in added)
        self.declares_input = self.declares_input or has_input
        for member in added if self.declares_input else ():
            member.call(m, Args([m.tensor(NodeKind.INPUT)]))

    def _pop(self, m: Interpreter, args: Args) -> Unknown:
        members, index = list(self.state["members"]), args.get("", 0, -1)
        if type(index) is int and -len(members) <= index < len(members):
            del members[index]
            m.put(self.state, "members", tuple(members))
        return Unknown()

    def _connect(self, m: Interpreter, inputs: Any, outputs: Any) -> None:
        applied: dict[int, Layer] = m.context.get("applied", {})
        ends = set(m.flow([inputs])), m.flow([outputs])
        members, *choices = connected(m.record.nodes, applied, *ends)
        for layers in choices:
            m.tensor(NodeKind.MODEL, [layer.handle for layer in layers], "Model")
        m.put(self.state, "members", members)
        m.put(
            self.state, "weights", m.tensor(NodeKind.WEIGHTS, [layer.handle for layer in members])
        )
        m.put(self.state, "built", True)
        self._note_members(m)

    def _note_members(self, m: Interpreter) -> None:
        kind = self.api.rpartition(".")[2]
        m.tensor(NodeKind.MODEL, [member.handle for member in self.state["members"]], kind)

    def get(self, m: Interpreter, name: str) -> Any:
        if name in _RUNS:
            return Native(lambda m, args: self._run(m, args, name in ("fit", "train_on_batch")))
        if name in _READ_WEIGHTS:
            return Unknown()
        handlers: dict[str, Handler] = {
            "__init__": self.initialise,
            "__call__": self.call,
            "add": self._add,
            "pop": self._pop,
            "add_weight": self._add_weight,
            "compile": self._compile,
            "set_weights": self._load,
            "load_weights": self._load,
            "save": partial(self._save, "save"),
            "save_weights": partial(self._save, "save_weights"),
        }
        found = Native(handlers[name]) if name in handlers else super().get(m, name)
        if name in ("layers", "_layers"):  # in early Keras, the list itself
            found.set(m, "pop", Native(self._pop))
        return found

    def _add_weight(self, m: Interpreter, args: Args) -> Unknown:
        shape, name = tf_store.shape_of(args.keywords.get("shape")), args.get("name")
        name = next((given for given in args.positional[:2] if type(given) is str), name)
        name = Unknown() if name is None and type(args.get("", 0)) is Unknown else name
        trainable = truth(args.keywords.get("trainable", True)) is True
        traced_by_fit(m, args.keywords.get("regularizer"), 1)
        full = f"{self.name}/{'Variable' if name is None else text_of(name)}"
        details: dict[str, Any] = {"shape": shape, "trainable": trainable, "numbered": True}
        return tf_store.record(m, full, Origin.PLAIN, api="add_weight", owner=self.made, **details)

    def _compile(self, m: Interpreter, args: Args) -> None:
        m.put(self.state, "eager", truth(args.get("run_eagerly")) is not False)
        losses = args.get("loss", 1)
        given = (
            losses.entries.values() if type(losses) is Table else getattr(losses, "items", [losses])
        )
        for loss in () if self.state["eager"] else given:
            traced_by_fit(m, loss, 2)

    def _load(self, m: Interpreter, args: Args) -> Unknown:
        self.take_as_built(m)
        return m.event(
            NodeKind.RESTORE, [self.handle, *(one.handle for one in self.state["members"])]
        )

    def _save(self, method: str, m: Interpreter, args: Args) -> Unknown:
        self.take_as_built(m)
        return _saving(m, method, args)

    def _run(self, m: Interpreter, args: Args, trains: bool) -> Unknown:
        def step(given: Args) -> None:
            own = self.instance
            is_custom = own and trains and own.defines("train_step")
            result = m.call(own.get(m, "train_step") if own and is_custom else own or self, given)
            m.event(NodeKind.FIT if trains else NodeKind.RUN, [result])

        if self.state.get("eager"):
            step(Args([m.tensor(NodeKind.DATA)]))
        else:
            callback(m, Repeat.FIT, Value(), step, Args([m.tensor(NodeKind.DATA)]))
        return Unknown()

    def run(self, m: Interpreter, function: Any, args: Args) -> Any:
        if self.entry != "__call__":
            return m.call(function, args)
        return callback(m, Repeat.CALL, self, lambda given: m.call(function, given), args)

    def call(self, m: Interpreter, args: Args) -> Any:
        if self.state.get("running"):  # it holds itself
            return m.derived(args.values())
        given = Args([traceable(m, a) for a in args.positional], args.keywords, args.open)
        is_outermost = not m.context.get("in_layer")
        with m.setting(m.context, "in_layer", True), m.setting(self.state, "running", True):
            self._build(m)
            inner = self._apply(m, given)
        kind = table.FLOW_KINDS.get(self.api.rpartition(".")[2], NodeKind.OP)
        kind = NodeKind.LAYER if self.variables or self.state["members"] else kind
        sources = [*given.values(), inner, self.handle, self.state.get("weights")]
        result = m.tensor(kind, sources)
        if is_outermost:
            m.context.setdefault("applied", {})[result.node] = self
        return (
            Seq([result] * len(inner.items), inner.kind, inner.open)
            if type(inner) is Seq
            else result
        )

    def _build(self, m: Interpreter) -> None:
        if self.state["built"] is not False:
            return
        m.put(self.state, "built", True)
        if self.instance and self.instance.defines("build"):
            build = self.instance.get(m, "build")
            callback(
                m, Repeat.BUILD, Value(), lambda given: m.call(build, given), Args([Unknown()])
            )
        shapes = {"bias": (self.width,) if type(self.width) is int else None}
        untrained = self.variables if self.is_frozen else table.UNTRAINED
        made = [
            self.own(m, name, trainable=name not in untrained, shape=shapes.get(name))
            for name in self.variables
        ]
        if made:
            m.put(self.state, "weights", m.tensor(NodeKind.WEIGHTS, made))

    def _apply(self, m: Interpreter, args: Args) -> Any:
        is_own = self.instance and self.instance.defines("call")
        function = (
            self.instance.get(m, "call") if self.instance and is_own else self.lambda_function
        )
        if is_own or isinstance(function, Function):
            return callback(m, Repeat.CALL, self, lambda given: m.call(function, given), args)
        result = None
        for member in self.state["members"] if "weights" not in self.state else ():
            result = member.call(m, args if result is None else Args([result]))
        return result

    def may_build(self, m: Interpreter) -> bool:
        """Keras's own weights are made once, and belong to their layer."""
        return m.project.reaches_variables("call")

    def _makes_weights(self, m: Interpreter, depth: int = 4) -> bool:
        """Itself, or by the layers that its constructor makes."""
        build = getattr(self.instance and self.instance.of.find("build"), "node", None)
        called = called_in(ast.unparse(build.body)) if build else ()
        if self.variables or any(map(m.project.reaches_variables, set(called) - {"build"})):
            return True
        own = (one for one in self._inner_layers() if depth and within(one.made, self.made))
        return any(one._makes_weights(m, depth - 1) for one in own)

    def repeat(self, m: Interpreter, times: int) -> None:
        layers = self._inner_layers()
        inner = [one for one in layers if one.variables]
        builds = self.instance and self.instance.defines("build")
        may_hold_more = any(one.instance or one.state["members"] for one in layers)
        is_a_wrapper = len(inner) == 1 and not (self.variables or builds or may_hold_more)
        if is_a_wrapper and not within(inner[0].made, self.made):
            inner[0].repeat(m, times)  # a new wrapper around the same layer would untie nothing
        elif builds or inner or self._makes_weights(m):
            container = m.node(NodeKind.STACK)
            for _ in range(min(times, 3)):
                place = (self.made, m.path, "item", container)
                m.record.uses.append(CellUse(m.node(NodeKind.USE), id(self), *place, guard=m.guard))
            m.context.setdefault("cells", []).append(self)


class _Metric(_Owner):
    def __init__(self, m: Interpreter, api: str, args: Args) -> None:
        super().__init__(m, api)
        self.declare(m, "metric", args, shape=(), trainable=False)

    def get(self, m: Interpreter, name: str) -> Any:
        kinds = {
            "update_state": NodeKind.ASSIGN,
            "reset_state": NodeKind.RESET,
            "reset_states": NodeKind.RESET,
        }
        return Native(
            lambda m, args: m.tensor(kinds.get(name, NodeKind.OP), [self.handle, *args.values()])
        )

    def call(self, m: Interpreter, args: Args) -> Any:
        return m.tensor(NodeKind.ASSIGN, [self.handle, *args.values()])


class _Optimizer(_Owner):
    """One that `is_strict` takes no other weights than those of its first step."""

    def __init__(self, m: Interpreter, api: str, args: Args, is_strict: bool) -> None:
        super().__init__(m, api)
        self.is_strict = is_strict
        self.declare(m, "optimizer", args, shape=(), trainable=False)
        self.has_slots = not api.endswith(".SGD") or truth(args.get("momentum", 1, 0)) is True

    def get(self, m: Interpreter, name: str) -> Any:
        if name in ("apply_gradients", "apply", "minimize"):
            return Native(self._update)
        return super().get(m, name)

    def _update(self, m: Interpreter, args: Args) -> Unknown:
        if self.state["built"] is False and self.has_slots:
            self.own(m, "momentum", Origin.SLOT, trainable=False)
        if self.is_strict and (self.state["built"] is False or self.state.get("applied")):
            m.put(self.state, "applied", True)  # the place stands for the weights
            place = (self.made, m.path, "update", hash(m.path[-1].site) if m.path else 0)
            m.record.uses.append(CellUse(m.node(NodeKind.USE), id(self), *place, guard=m.guard))
        m.put(self.state, "built", True)
        return m.tensor(NodeKind.UPDATE, [self.handle, *args.values()])


def construct(m: Interpreter, dotted: str, args: Args) -> Value | None:
    """None for what is no class of ours."""
    *modules, name = dotted.split(".")
    api = table.row_name(dotted)
    if "regularizers" in modules and name == "get" and isinstance(args.get("", 0), Function):
        return args.positional[0]  # type: ignore[no-any-return]
    if "backend" in modules and api in table.BACKEND_VARIABLES:
        return tf_store.record(m, name, Origin.PLAIN, api=api, numbered=True)
    if "applications" in modules and name[:1].isupper():
        network = Layer(m, "keras.Model")
        network.name, network.variables = name.lower(), ("kernel",)
        network.declare(m, "layer", args, shape=(), trainable=True)
        return network
    if "layers" in modules and name in table.MERGES and "name" in args.keywords:
        merge = Layer(m, f"keras.{name.title()}")
        merge.initialise(m, Args([], args.keywords))
        return merge.call(m, Args([args.get("inputs", 0)]))  # type: ignore[no-any-return]
    if not name[:1].isupper() or name in _INPUTS:
        return m.tensor(NodeKind.INPUT) if name in _INPUTS else None
    if "optimizers" in modules and "schedules" not in modules:
        return _Optimizer(m, api, args, not {"legacy", "python"} & set(modules))
    if name == "ModelCheckpoint":
        is_partial = args.get("save_weights_only") is True
        return _saving(m, table.SAVE_WEIGHTS if is_partial else "save", args)
    if "metrics" in modules:
        return _Metric(m, api, args)
    if "layers" not in modules and name not in _MODELS:
        return None
    layer = Layer(m, api)
    layer.initialise(m, args)
    return layer


def base_for(m: Interpreter, dotted: str, instance: Instance) -> Layer | None:
    api = table.row_name(dotted)
    is_keras = api.startswith("keras.") and (".layers." in dotted or api[6:] in (*_MODELS, "Layer"))
    return Layer(m, api, instance) if is_keras or dotted == "tensorflow.Module" else None


def _saving(m: Interpreter, method: str, args: Args) -> Unknown:
    """Only HDF5 holds weights by their names."""
    path = args.get("filepath", 0)
    if type(path) is str and path.endswith((".h5", ".hdf5")) and ".weights.h5" not in path:
        m.event(NodeKind.SAVE, label=method)
    return Unknown()
