"""`tf.layers`, slim, templates and `arg_scope`."""

from __future__ import annotations

import contextlib
from collections.abc import Callable, Iterator
from typing import Any

from rewrite.analysis.external import External
from rewrite.analysis.interpreter import Interpreter, handles
from rewrite.analysis.loops import MAX_BUILDING_PASSES, elements
from rewrite.analysis.overlays.tf_store import HANDLERS, Scope, get_variable, variable_scope
from rewrite.analysis.values import (
    Args,
    Block,
    Native,
    Seq,
    Unknown,
    Value,
    fresh_token,
    text_of,
    truth,
)
from rewrite.frameworks import tensorflow as table
from rewrite.model.kinds import NodeKind
from rewrite.model.trace import CallPath, Reuse


def make_variables(
    m: Interpreter,
    api: str,
    names: tuple[str, ...],
    width: Any = None,
    numbered: bool = False,
    owner: CallPath | None = None,
    is_frozen: bool = False,
) -> list[Unknown]:
    """Only the width of a bias is known without knowing the input."""
    return [
        get_variable(
            m,
            name,
            api,
            (width,) if type(width) is int and name in ("bias", "biases") else None,
            trainable=not is_frozen and name not in table.UNTRAINED,
            numbered=numbered,
            owner=owner,
        )
        for name in names
    ]


def variables_of(row: table.Layer, args: Args) -> tuple[str, ...]:
    """Those that the call surely makes."""
    switches = {
        "bias": args.get("use_bias", None, True),
        "biases": args.get("normalizer_fn") is None and args.get("biases_initializer", None, True),
        "beta": args.get("center", None, True),
        "gamma": args.get("scale", None, True),
    }
    return tuple(name for name in row.variables if _is_on(switches.get(name, True)))


def _is_on(switch: Any) -> bool:
    return switch is not None and switch is not False


@handles(HANDLERS, table.LAYERS)
def _layer(m: Interpreter, api: str, args: Args) -> Unknown:
    row = table.LAYERS[api]
    name, reuse = args.get(row.name_argument), args.get("reuse")
    numbered = name is None
    if numbered and truth(reuse) is not False:
        name = row.default if truth(reuse) else fresh_token()
    width = args.get(row.width_argument, 1) if row.width_argument else None
    with variable_scope(m, name, row.default, reuse):
        names, is_frozen = variables_of(row, args), args.get("trainable") is False
        weights = make_variables(m, api, names, width, numbered and not name, is_frozen=is_frozen)
        result: Any = m.tensor(NodeKind.LAYER, [args.get("inputs", 0), *weights])
        if api.startswith("slim.") and isinstance(args.get("normalizer_fn"), Value):
            result = m.call(args.get("normalizer_fn"), Args([result]))
    return m.tensor(NodeKind.OP, [result])


class Owner(Value):
    """An object that takes its scope at its first call, and keeps its weights from then on."""

    def __init__(self, m: Interpreter, default: str, args: Args) -> None:
        self.made = m.path
        self.name = args.get("name")
        self.default = default if self.name is None else text_of(self.name)
        self.reuse = args.get("reuse") or args.get("_reuse")
        self.state: dict[str, Any] = {}
        self.scope: Any = None  # given to its first call
        m.effects += 1

    @contextlib.contextmanager
    def own_scope(self, m: Interpreter) -> Iterator[bool]:
        """Yields whether this is the first call."""
        captured = self.state.get("scope")
        if captured is not None and not isinstance(captured, Scope):
            captured = Scope(fresh_token(), Reuse.UNKNOWN)
        name = captured or self.scope or (self.default if truth(self.reuse) else None)
        with variable_scope(m, name, self.default, bool(captured) or self.reuse) as opened:
            m.put(self.state, "scope", captured or opened)
            yield captured is None

    def weights(self, m: Interpreter, api: str, names: tuple[str, ...], width: Any) -> list[Any]:
        with self.own_scope(m) as first:
            if first:
                is_counted = not truth(self.reuse) and self.scope is None
                made = make_variables(m, api, names, width, is_counted, self.made)
                m.put(self.state, "weights", m.tensor(NodeKind.WEIGHTS, made) if made else None)
        return [self.state.get("weights")]


class _LayerObject(Owner):
    def __init__(self, m: Interpreter, api: str, args: Args) -> None:
        self.api, self.row = api, table.LAYER_CLASSES[api]
        self.names = variables_of(self.row, args)
        self.width = args.get(self.row.width_argument, 0) if self.row.width_argument else None
        super().__init__(m, self.row.default, args)

    def get(self, m: Interpreter, name: str) -> Any:
        return self if name in ("apply", "__call__") else Unknown()

    def call(self, m: Interpreter, args: Args) -> Unknown:
        weights = self.weights(m, self.api, self.names, self.width)
        return m.tensor(NodeKind.LAYER, [*args.values(), *weights])


@handles(HANDLERS, table.LAYER_CLASSES)
def _layer_object(m: Interpreter, api: str, args: Args) -> Value:
    return _LayerObject(m, api, args)


@handles(HANDLERS, "_linear linear")
def _linear(m: Interpreter, api: str, args: Args) -> Unknown:
    names = ("kernel", "bias") if truth(args.get("bias", 2)) else ("kernel",)
    scope = args.get("scope")  # only the earliest releases take one
    with variable_scope(m, scope) if scope is not None else contextlib.nullcontext():
        weights = make_variables(m, api, names, args.get("output_size", 1))
    return m.tensor(NodeKind.LAYER, [args.get("args", 0), *weights])


@handles(HANDLERS, "crf_log_likelihood")
def _crf(m: Interpreter, api: str, args: Args) -> Seq:
    given = args.get("transition_params", 3)
    matrix = get_variable(m, "transitions", api) if given is None else given
    return Seq([m.tensor(NodeKind.OP, [*args.values(), matrix]), matrix], "tuple")


@handles(HANDLERS, "slim.repeat slim.stack")
def _repeat(m: Interpreter, api: str, args: Args) -> Any:
    result, keywords = args.get("inputs", 0), dict(args.keywords)
    scope = keywords.pop("scope", None)
    if api == "slim.repeat":
        count, layer = args.get("repetitions", 1), args.get("layer", 2)
        rows = [args.positional[3:]] * (
            min(count, MAX_BUILDING_PASSES) if type(count) is int else 1
        )
    else:
        layer, given = args.get("layer", 1), elements(m, args.get("stack_args", 2)).items
        rows = [list(row.items) if hasattr(row, "items") else [row] for row in given]
    stem = scope if scope is not None else _name_of(m, layer)
    with variable_scope(m, scope, api[5:].title()):
        for number, row in enumerate(rows, 1):
            named = {**keywords, "scope": f"{text_of(stem)}_{number}"}
            result = m.call(layer, Args([result, *row], named, args.open))
    return result


def _name_of(m: Interpreter, function: Any) -> Any:
    if isinstance(function, External):
        name = function.dotted.rpartition(".")[2]
        return "convolution2d" if name == "conv2d" else name
    return m.get(function, "__name__")


class _ArgScope(Value):
    def __init__(self, defaults: Any) -> None:
        self.defaults = defaults


@handles(HANDLERS, "arg_scope slim.arg_scope")
def _arg_scope(m: Interpreter, api: str, args: Args) -> Any:
    targets, current = args.get("list_ops_or_scope", 0), m.context.get("arg_scope", {})
    if isinstance(targets, _ArgScope):
        defaults = targets.defaults
    elif isinstance(targets, Unknown) or type(current) is not dict or args.open:
        return Unknown()
    else:
        defaults = dict(current)
        for target in elements(m, targets).items:
            key = table.row_name(target.dotted) if isinstance(target, External) else target
            defaults[key] = {**defaults.get(key, {}), **args.keywords}

    def run(body: Callable[[Any], None]) -> None:
        with m.setting(m.context, "arg_scope", defaults):
            body(_ArgScope(defaults))

    return Block(run)


@handles(HANDLERS, "make_template")
def _make_template(m: Interpreter, api: str, given: Args) -> Native:
    owner = Owner(m, text_of(given.get("name_", 0)), Args())
    function = given.get("func_", 1)
    if given.get("unique_name_", 3) is not None:
        with variable_scope(m, given.get("unique_name_", 3)) as opened:
            owner.state["unused"] = opened
    elif truth(given.get("create_scope_now_", 2)):
        with variable_scope(m, None, owner.default) as opened:
            owner.state["unused"] = opened
    bound = {key: value for key, value in given.keywords.items() if not key.endswith("_")}

    def call(m: Interpreter, args: Args) -> Any:
        ready = owner.state.get("unused") if "scope" not in owner.state else None
        with variable_scope(m, ready) if ready else owner.own_scope(m):
            if ready:
                m.put(owner.state, "scope", ready)
            with m.setting(m.context, "reusing", True), m.setting(m.context, "template", True):
                return m.call(function, Args(args.positional, bound | args.keywords, args.open))

    return Native(call)
