"""Answers the runner's questions about a model that is compared with its port."""

from __future__ import absolute_import

MYPY = False
if MYPY:
    from typing import Any

    from .side import Side

_SIDES = []  # type: list[Side]


def answer(request, graphs):
    # type: (Any, list[tuple[Any, Any]]) -> Any
    """Of several graphs, the last counts."""
    if not _SIDES:
        hooks, graph = [pair for pair in graphs if pair[1]["variables"]][-1]
        if "execution" in graph:
            from .eager import EagerSide

            _SIDES.append(EagerSide(hooks))
        else:
            from .graph import GraphSide

            _SIDES.append(GraphSide(hooks, hooks.graphs[graph["id"]]))
    if "offered" in request:
        return _SIDES[0].describe(request["offered"], request["is_raw"])
    return _SIDES[0].run(request)
