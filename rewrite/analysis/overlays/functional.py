"""Which layers a functional Keras model has, where branches of unknown outcome lie on the way."""

from __future__ import annotations

from collections.abc import Mapping, Sequence, Set
from functools import reduce
from operator import and_, or_
from typing import TypeVar

from rewrite.model.kinds import NodeKind
from rewrite.model.trace import Node

L = TypeVar("L")


def connected(
    nodes: Sequence[Node], applied: Mapping[int, L], inputs: Set[int], outputs: Sequence[int]
) -> list[tuple[L, ...]]:
    """Those that it surely has, and then those that each branch on the way would add."""
    above = _above(nodes, inputs, outputs, ())
    if any(nodes[node].kind == NodeKind.INPUT for node in above):  # its start is out of sight
        above = _above(nodes, inputs, outputs, (NodeKind.MAYBE,))
    layers = list(dict.fromkeys(applied[n] for n in sorted(above, reverse=True) if n in applied))
    bits = {layer: 1 << position for position, layer in enumerate(layers)}
    masks = dict.fromkeys(inputs, 0)  # for each tensor, the layers that surely lie before it
    branches: list[int] = []
    for node in sorted(above):
        sources = [masks[source] for source in nodes[node].inputs if source in masks]
        if node in applied:
            masks[node] = reduce(or_, sources, bits[applied[node]])
        elif sources and nodes[node].kind == NodeKind.MAYBE:
            masks[node] = reduce(and_, sources)
            branches += (source & ~masks[node] for source in sources)
        elif sources:
            masks[node] = reduce(or_, sources)
    sure = reduce(or_, (masks.get(output, 0) for output in outputs), 0)
    others = (mask for mask in dict.fromkeys(branches) if mask.bit_count() > 1)
    return [tuple(layer for layer in layers if bits[layer] & mask) for mask in (sure, *others)]


def _above(
    nodes: Sequence[Node], inputs: Set[int], outputs: Sequence[int], avoid: tuple[NodeKind, ...]
) -> set[int]:
    found, pending = set[int](), list(outputs)
    while pending:
        node = pending.pop()
        if node not in found and node not in inputs and nodes[node].kind not in avoid:
            found.add(node)
            pending += nodes[node].inputs
    return found
