"""A TensorFlow 1 cell's variables as the weights that Keras has for the same cell."""

from __future__ import absolute_import

from ..sampling import numpy
from .values import role_of

MYPY = False
if MYPY:
    from typing import Any

_LSTMS = ("BasicLSTMCell", "LSTMCell", "LSTMBlockCell")
_SWAPPED = (0, 2, 1, 3)  # input, new, forget, output here; input, forget, new, output in Keras


class Plain(object):
    """`split` gives the weights for the values of `variables`, and `join` does the reverse."""

    is_cell = False

    def __init__(self, variables):
        # type: (list[Any]) -> None
        self.variables = variables
        self.roles = [role_of(getattr(v, "path", None) or v.name) for v in variables]
        self.sources = [0]  # of each weight, the variable that names it

    def split(self, values, is_gradient=False):
        # type: (list[Any], bool) -> list[Any]
        return values

    def join(self, weights):
        # type: (list[Any]) -> list[Any]
        return weights


class _Simple(Plain):
    """One kernel holds the rows for the input, and then those for the state."""

    is_cell = True

    def __init__(self, cell):
        # type: (Any) -> None
        self.variables, self.units = list(cell.weights), cell._num_units
        self.roles, self.sources = ["", "recurrent", ""], [0, 0, 1]

    def split(self, values, is_gradient=False):
        # type: (list[Any], bool) -> list[Any]
        return [values[0][: -self.units], values[0][-self.units :], values[1]]

    def join(self, weights):
        # type: (list[Any]) -> list[Any]
        return [numpy.concatenate(weights[:2]), weights[2]]


class _Lstm(_Simple):
    """It adds its forget bias as it runs, where Keras has that in the bias itself."""

    def __init__(self, cell):
        # type: (Any) -> None
        _Simple.__init__(self, cell)
        self.offset = numpy.repeat([0, cell._forget_bias, 0, 0], self.units).astype("float32")

    def split(self, values, is_gradient=False):
        # type: (list[Any], bool) -> list[Any]
        kernel, bias = (_reordered(value, _SWAPPED) for value in values)
        return _Simple.split(self, [kernel, bias if is_gradient else bias + self.offset])

    def join(self, weights):
        # type: (list[Any]) -> list[Any]
        kernel, bias = _Simple.join(self, weights)
        return [_reordered(kernel, _SWAPPED), _reordered(bias - self.offset, _SWAPPED)]


class _Gru(_Simple):
    """The gates are reset and update here, with the candidate apart; in Keras, update first."""

    def split(self, values, is_gradient=False):
        # type: (list[Any], bool) -> list[Any]
        pairs = zip(values[:2], values[2:])
        whole = [numpy.concatenate([_reordered(gates, (1, 0)), new], -1) for gates, new in pairs]
        return _Simple.split(self, whole)

    def join(self, weights):
        # type: (list[Any]) -> list[Any]
        whole, end = _Simple.join(self, weights), 2 * self.units
        gates = [_reordered(value[..., :end], (1, 0)) for value in whole]
        return gates + [value[..., end:] for value in whole]


def _reordered(value, order):
    # type: (Any, tuple[int, ...]) -> Any
    gates = numpy.split(value, len(order), -1)
    return numpy.concatenate([gates[number] for number in order], -1)


def of_cell(cell):
    # type: (Any) -> Plain | None
    """None for a cell with a projection or peepholes, which Keras does not have."""
    kind = type(cell).__name__
    if not hasattr(cell, "_num_units") or not hasattr(cell, "zero_state"):
        return None
    if len(cell.weights) == 2 and kind in _LSTMS + ("BasicRNNCell",):
        return _Lstm(cell) if kind in _LSTMS else _Simple(cell)
    return _Gru(cell) if len(cell.weights) == 4 and kind == "GRUCell" else None
