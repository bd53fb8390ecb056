"""Writes a `tf.Variable` as a layer's `add_weight`, which every version of Keras trains."""

from __future__ import annotations

import libcst as cst

from codemods.core import build
from codemods.core.code import Code, File
from codemods.core.names import free_names
from codemods.core.nodes import (
    Declined,
    Expression,
    dotted,
    keywords,
    last_name,
    parameters,
    positional,
    walk,
)

_LAYERS = ("Layer", "Model")
_FILLED = ("tf.zeros", "tf.ones")
# Each with the defaults of the operation, which are not those of its initializer.
_DRAWN = {
    "tf.random.normal": ("tf.random_normal_initializer", {"mean": "", "stddev": "1.0"}),
    "tf.random.uniform": ("tf.random_uniform_initializer", {"minval": "0.0", "maxval": "1.0"}),
}
_NOT_PLAIN = "its first value is not one that an initializer gives"


def as_a_weight(code: Code, call: cst.Call, own_name: str) -> Expression:
    """Keras 2 cannot save a weight with no name, and Keras 3 refuses one with a slash."""
    method, file = code.function(call), code.file(call)
    owner = code.owner(method)
    is_in_a_layer = owner and any(last_name(base.value) in _LAYERS for base in owner.bases)
    if not (method and is_in_a_layer and dotted(call.func) == "tf.Variable"):
        raise Declined("it is no tf.Variable in a Keras layer")
    given = _arguments(call, ("initial_value",), ("name", "trainable"))
    if dotted(given.pop("trainable", cst.Name("True"))) != "True" or "initial_value" not in given:
        raise Declined("it may not be meant to be trained")
    shape, initializer = _first_value(file, given.pop("initial_value"))
    receiver, name = next(iter(parameters(method))), given.get("name")
    if name is None and own_name:
        name = build.quoted(file, own_name)
    parts = {dotted(part) for part in walk(name, cst.Attribute)} if name else set()
    is_known = name and free_names(name) <= {receiver} and parts <= {f"{receiver}.name"}
    if not (name and is_known) or "/" in cst.Module([]).code_for_node(name):
        raise Declined("it has no name that a weight can have")
    return build.call(f"{receiver}.add_weight", name=name, shape=shape, initializer=initializer)


def _first_value(file: File, value: Expression) -> tuple[Expression, Expression]:
    """Its shape, and an initializer that gives it."""
    if isinstance(value.expression if isinstance(value, cst.UnaryOperation) else value, cst.Float):
        return cst.Tuple([]), build.call("tf.constant_initializer", value)
    if not isinstance(value, cst.Call) or (how := dotted(value.func)) not in (*_FILLED, *_DRAWN):
        raise Declined(_NOT_PLAIN)
    kind, defaults = _DRAWN.get(how, ("", {}))
    given = _arguments(value, ("shape", *defaults))
    if not isinstance(shape := given.pop("shape", None), cst.List | cst.Tuple):
        raise Declined(_NOT_PLAIN)
    if not kind:
        return shape, build.quoted(file, last_name(value))
    usual = {name: cst.Float(default) for name, default in defaults.items() if default}
    return shape, build.call(kind, **(usual | given))


def _arguments(
    call: cst.Call, leading: tuple[str, ...], others: tuple[str, ...] = ()
) -> dict[str, Expression]:
    """By their names. Any other one, such as a seed or a constraint, would be lost."""
    given = dict(zip(leading, positional(call), strict=False))
    given |= {name: item.value for name, item in keywords(call).items()}
    if len(given) != len(call.args) or any(item.star for item in call.args):
        raise Declined(_NOT_PLAIN)
    if dotted(given.get("dtype")) == "tf.float32":
        del given["dtype"]
    if not given.keys() <= {*leading, *others}:
        raise Declined(_NOT_PLAIN)
    return given
