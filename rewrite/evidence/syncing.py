"""Copies whose weights are assigned to one another. Shared, there would be nothing to assign."""

from __future__ import annotations

import ast

from rewrite.evidence import words
from rewrite.evidence.pair import Heuristic, Pair, separate
from rewrite.frameworks import tensorflow
from rewrite.model.fault import Evidence, Weight
from rewrite.model.flow import Instance
from rewrite.model.kinds import NodeKind
from rewrite.model.pairing import collecting
from rewrite.source.syntax import last_name

_ASSIGNED = "one copy's weights are assigned to the other's"


def one_is_assigned_to_the_other(pair: Pair) -> Evidence | None:
    flow = pair.flow
    sides = [{access.variable for access in copy.accesses} for copy in (pair.a, pair.b)]
    for node in flow.of_kind(NodeKind.ASSIGN):
        sources = flow.above(
            [node], stop_at=(NodeKind.MAYBE, NodeKind.LAYER, NodeKind.RNN, NodeKind.OPTIMIZE)
        )
        if len(sources) < 20 and sides[0] != sides[1] and all(sources & side for side in sides):
            return separate(Weight.DECISIVE, _ASSIGNED)
    return None


def each_is_filled_from_a_third(pair: Pair) -> Evidence | None:
    """As the workers of A3C are from the global network."""
    flow, names = pair.flow, {access.name for access in pair.b.accesses}
    if not flow.of_kind(NodeKind.ASSIGN):
        return None
    sides = [{access.variable for access in copy.accesses} for copy in (pair.a, pair.b)]
    third = {r.variable for name in names for r in flow.by_name[name]} - sides[0] - sides[1]

    def sources(own: set[int]) -> set[int]:
        given = (set(flow.nodes[node].inputs) for node in flow.of_kind(NodeKind.ASSIGN))
        return {variable for inputs in given if inputs & own for variable in inputs & third}

    if sides[0] != sides[1] and sources(sides[0]) & sources(sides[1]):
        return separate(Weight.STATED, "each copy is brought up to date with a third")
    return None


def their_lists_are_assigned(pair: Pair) -> Evidence | None:
    """Lists that are collected by one scope hold the same variables, so only the source tells."""
    syntax = pair.workspace.syntax(pair.b.step.site.file)
    if pair.loop or not (zips := syntax.calls.get("zip")):
        return None
    if not collecting(pair.violation):  # under new names, they would be the same lists still
        return None
    first, second = _results(pair, pair.a), _results(pair, pair.b)
    for zipped in zips:
        lists = [g for g in zipped.args if words.words_in(last_name(g)) & words.VARIABLES]
        owners = [{ast.unparse(g), ast.unparse(getattr(g, "value", g))} for g in lists]
        if all(any(own & owner for owner in owners) for own in (first - second, second - first)):
            called = map(last_name, ast.walk(syntax.statement(zipped)))
            if len(lists) == 2 and not set(called).isdisjoint(tensorflow.ASSIGNING):
                return separate(Weight.STATED, _ASSIGNED)
    return None


def _results(pair: Pair, copy: Instance) -> set[str]:
    call = pair.node(copy.step)
    holder = pair.workspace.syntax(copy.step.site.file).parents[call] if call else None
    targets = getattr(holder, "targets", ())
    return {ast.unparse(part) for target in targets for part in getattr(target, "elts", [target])}


HEURISTICS: tuple[Heuristic, ...] = (
    one_is_assigned_to_the_other,
    each_is_filled_from_a_third,
    their_lists_are_assigned,
)
