"""What a run of a graph needs, and which of its layers are too large to be run at all."""

from __future__ import absolute_import

from ..sampling import numpy

MYPY = False
if MYPY:
    from collections.abc import Collection, Iterable
    from typing import Any

_OPEN_SIZE = 2
_PRODUCTS = ("Conv2D", "Conv3D", "DepthwiseConv2d", "MatMul")
# Multiplications: about ten seconds of one core, and what leaves time for the gradients.
_TOO_MANY, _AFFORDABLE = 10**11, 10**10


def shape_of(tensor):
    # type: (Any) -> list[int]
    known = tensor.get_shape()
    return [size or _OPEN_SIZE for size in known.as_list()] if known.ndims else []


def needed(ops, fed=()):
    # type: (Iterable[Any], Collection[Any]) -> set[Any]
    """With all that they depend on, but for what lies behind the `fed` operations."""
    found, pending = set(), list(ops)  # type: set[Any], list[Any]
    while pending:
        op = pending.pop()
        if op not in found:
            found.add(op)
            if op not in fed:
                pending += [tensor.op for tensor in op.inputs] + list(op.control_inputs)
    return found


def _multiplications(op):
    # type: (Any) -> float
    """The whole kernel is applied at each position."""
    if not op.type.startswith(_PRODUCTS) or not op.graph.is_fetchable(op):  # as in a loop
        return 0
    applied = op.inputs[2] if "BackpropInput" in op.type else op.outputs[0]
    return float(numpy.prod(shape_of(applied)[:-1] + shape_of(op.inputs[1]), dtype=float))


def too_large(outputs):
    # type: (list[Any]) -> set[Any]
    """The operations whose results have to be made up, so that the rest can be run.

    They go by their cost alone, so that two graphs of one structure lose the same ones.
    """
    ends, fed = [tensor.op for tensor in outputs], set()  # type: list[Any], set[Any]
    costs = {op: cost for op in needed(ends) for cost in [_multiplications(op)] if cost}
    limit = _TOO_MANY
    while sum(costs.values()) > limit:
        most, limit = max(costs.values()), _AFFORDABLE
        fed.update(op for op, cost in costs.items() if cost == most)
        costs = {op: costs[op] for op in needed(ends, fed) - fed if op in costs}
    return fed & needed(ends, fed)
