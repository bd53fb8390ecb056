"""RF103: one cell object serves as several layers, or as both directions."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Iterator
from itertools import pairwise

from rewrite.model.fault import TIED_CELL, Violation
from rewrite.model.flow import Flow
from rewrite.model.kinds import NodeKind
from rewrite.model.trace import CellUse, Site, both_happen

_PROBLEMS = {
    "layer": "one cell object is used for several layers, which ties their weights",
    "item": "one layer object fills the whole list, which ties the weights",
    "scoped": "one cell object is in several td.ScopedLayers, which ties their weights",
    "direction": "one cell object is used for both directions, which ties their weights",
    "rnn": "one cell object is run as several layers or directions, which ties their weights",
}


def find(flow: Flow) -> Iterator[Violation]:
    grouped: dict[tuple[int, int], list[CellUse]] = defaultdict(list)
    for use in (use for use in flow.trace.uses if use.role in _PROBLEMS):
        grouped[use.cell, -1 if use.role == "rnn" else use.container].append(use)
    by_site: dict[Site, list[tuple[CellUse, ...]]] = defaultdict(list)
    for uses in grouped.values():
        tied = [b for a, b in pairwise(uses) if both_happen(a.guard, b.guard) and _ties(flow, a, b)]
        if tied and tied[0].path and tied[0].made:
            by_site[tied[0].path[-1].site].append((uses[0], *tied))
    for site, ties in by_site.items():
        use = ties[0][1]
        related = ((use.made[-1].site, "the cell is constructed once, here"),)
        size = sum(len(uses) - 1 for uses in ties)
        message = _PROBLEMS[use.role]
        yield Violation(TIED_CELL, flow.trace, message, site, related, uses=tuple(ties), size=size)


def _ties(flow: Flow, first: CellUse, second: CellUse) -> bool:
    """One cell in two RNN calls is how sharing is done, unless they are layers or directions."""
    if first.role != "rnn":
        return True
    if first.input is None or second.input is None:
        return False
    if flow.is_reversal([first.input], [second.input]):
        return True
    in_a_loop = [step.site for step in first.path] == [step.site for step in second.path]
    is_stacked = in_a_loop and first.scope != second.scope  # other layers may lie between
    feeding = flow.above(
        [second.input],
        (NodeKind.RNN, NodeKind.LOOKUP)
        if is_stacked
        else (NodeKind.RNN, NodeKind.LAYER, NodeKind.LOOKUP),
    )
    own = [
        n
        for n in feeding
        if flow.nodes[n].kind == NodeKind.RNN and flow.nodes[n].path == first.path
    ]
    return bool(own) and (is_stacked or not feeding & flow.weights)
