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
    """Those that it surely has, and then those that each other way to its outputs would bring."""
    above, pending = set(outputs) - inputs, list(set(outputs) - inputs)
    while pending:
        new = set(nodes[pending.pop()].inputs) - inputs - above
        above |= new
        pending += new
    layers = list(dict.fromkeys(applied[n] for n in sorted(above, reverse=True) if n in applied))
    bits = {layer: 1 << position for position, layer in enumerate(layers)}
    masks = dict.fromkeys(inputs, 0)  # for each node, the layers that surely lie before it
    tensors, ways = set(inputs), list[int]()
    for node in sorted(above):
        sources = [masks[source] for source in nodes[node].inputs if source in tensors]
        is_a_choice = nodes[node].kind == NodeKind.MAYBE and bool(sources)
        ways += sources if is_a_choice else ()
        masks[node] = reduce(and_, sources) if is_a_choice else reduce(or_, sources, 0)
        masks[node] |= bits[applied[node]] if node in applied else 0
        if sources or node in applied:
            tensors.add(node)
    sure = reduce(or_, (masks[output] for output in outputs), 0)
    others = (mask for mask in dict.fromkeys(ways) if mask & ~sure)
    return [tuple(layer for layer in layers if bits[layer] & mask) for mask in (sure, *others)]
