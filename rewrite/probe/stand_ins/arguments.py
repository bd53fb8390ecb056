"""Turns the stand-ins among a framework call's arguments into the plain values that it takes."""

from __future__ import absolute_import

import importlib
import inspect

from ..failures import NeedsTheRealThing
from . import images
from .values import Made, StandIn, holds_stand_in, made_of

MYPY = False
if MYPY:
    from typing import Any

_MOST_VALUES = 10**7


def parameters(function):
    # type: (Any) -> list[str]
    """The names of a callable's positional parameters, as far as they can be told."""
    skipped = int(not inspect.isroutine(function) or inspect.ismethod(function))
    if inspect.isclass(function):
        function = function.__init__
    elif not inspect.isroutine(function):
        function = getattr(function, "call", None)
    while hasattr(function, "__wrapped__"):
        function = function.__wrapped__
    code = getattr(function, "__code__", None)
    return list(code.co_varnames[skipped : code.co_argcount]) if code else []


def as_plain(function, args, kwargs):
    # type: (Any, tuple[Any, ...], dict[str, Any]) -> tuple[tuple[Any, ...], dict[str, Any]]
    names = parameters(function)
    names += [""] * (len(args) - len(names))
    call = _Call(function, dict(zip(names, args), **kwargs))
    named = {name: call.plain(value, name) for name, value in kwargs.items()}
    return tuple(call.plain(value, name) for name, value in zip(names, args)), named


class _Call(object):
    def __init__(self, function, given):
        # type: (Any, dict[str, Any]) -> None
        self.function, self.given = function, given
        self.name = str(getattr(function, "__name__", "")).lower()

    def plain(self, value, parameter, is_size=False):
        # type: (Any, str, bool | None) -> Any
        if type(value) is StandIn:
            return self._value(made_of(value), parameter, is_size)
        if not holds_stand_in(value):
            return value
        if type(value) is dict:
            return {key: self.plain(item, str(key)) for key, item in value.items()}
        if parameter == "weights" and inspect.isclass(self.function):
            return None  # a Keras layer can do without its first values
        has_sizes = any(item is None or type(item) is int for item in value)
        return type(value)(self.plain(item, parameter, has_sizes or None) for item in value)

    def _value(self, made, parameter, is_size):
        # type: (Made, str, bool | None) -> Any
        """`is_size` is None for an item of a list that holds no real size."""
        made.owner.require_outside_graph(made)
        if made.is_from_tensors:
            raise NeedsTheRealThing("the model goes through {}, which is absent".format(made.label))
        if (
            is_size is False
            and _declared_input(self.function) is not None
            and parameter == "inputs"
        ):
            return self._array(made, "float32")
        if parameter == "contents" and self.name in images.DECODERS:
            return images.encoded(made)
        role = made.owner.role(parameter) or made.owner.role(made.label)
        if is_size or role == "size" or (role == "shape" and is_size is None):
            return made.size()
        if made.shaped_as.lists_paths and not made.formula and role != "shape":
            return [made.text()]
        if role == "fraction" or ("constant" in self.name and inspect.isclass(self.function)):
            return 0.5
        if role == "shape":
            return tuple(made.shape())
        if role in ("text", "texts"):
            return made.text() if role == "text" or is_size is None else [made.text()]
        if role == "token":
            return 1
        if role == "flag":
            return made.owner.sizes.truth()
        if role in ("none", "dtype"):
            return "float32" if role == "dtype" else None
        if made.word() or made.key in made.owner.sizes.given:
            return made.word() or made.number()
        if "symbol" in str(getattr(self.function, "__module__", "")).split("."):
            return made.number()  # an MXNet operator takes symbols and settings, and no array
        are_indices = role == "indices" and not self.name.startswith(("sigmoid", "weighted"))
        return self._array(made, "int32" if are_indices else "float32")

    def _array(self, made, usual):
        # type: (Made, str) -> Any
        numpy = importlib.import_module("numpy")
        receiver = getattr(self.function, "__self__", self.given.get("ref"))
        like = receiver if "assign" in self.name else _declared_input(self.function)
        shape, dtype = getattr(like, "shape", self.given.get("shape")), getattr(like, "dtype", None)
        shape = self.plain(getattr(shape, "as_list", lambda: shape)(), "shape")
        declared = made.owner.sizes.declared
        if shape is None and hasattr(self.function, "get_concrete_function"):
            shape = declared.get(made.key)  # as the build that ran the body found out
        told = made.shaped_as.told
        rows = (told[0] if told else None) or 2
        shape = made.shape() if shape is None else [2 if size is None else size for size in shape]
        if like is not receiver and like is not None:
            shape[:1] = [rows]
            declared.setdefault(made.key, [int(size) for size in shape])
        dtype = dtype or self.plain(self.given.get("dtype"), "dtype") or made.dtype or usual
        dtype = numpy.dtype(getattr(dtype, "as_numpy_dtype", dtype))
        if dtype.kind != "f" or numpy.prod(shape) > _MOST_VALUES:
            return numpy.ones(shape, dtype)  # 1 is valid as an index, a label and a length
        sampling = importlib.import_module("..hooks.sampling", __package__)
        return sampling.weights(made.key, shape).astype(dtype)


def _declared_input(model):
    # type: (Any) -> Any
    inputs = getattr(model, "inputs", None) if hasattr(type(model), "fit") else None
    return inputs[0] if inputs and len(inputs) == 1 else None
