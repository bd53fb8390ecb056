"""A loop over devices builds towers of one model, but also experts and ensembles."""

from __future__ import annotations

import ast

from rewrite.evidence import words
from rewrite.evidence.pair import Heuristic, Pair, loop_words
from rewrite.evidence.sharing import reads_differently
from rewrite.frameworks import tensorflow
from rewrite.model.fault import Evidence, Intent, Weight
from rewrite.model.kinds import NodeKind
from rewrite.source.syntax import last_name


def loop_over_devices(pair: Pair) -> Evidence | None:
    if not _counts_devices(pair):
        return None
    # Towers have a batch each and pool their gradients. Anything else can be contradicted.
    trainers = _trainers(pair)
    reads_alike = pair.flow.inputs(pair.a) == pair.flow.inputs(pair.b)
    is_doubtful = trainers == {tensorflow.MINIMIZE} or (
        not trainers and reads_alike and not reads_differently(pair)
    )
    weight = Weight.FIRM if is_doubtful else Weight.STATED
    return Evidence(Intent.SHARE, weight, "the loop builds one copy for each device")


def each_device_trains_alone(pair: Pair) -> Evidence | None:
    if _counts_devices(pair) and _trainers(pair) == {tensorflow.MINIMIZE}:
        sentence = "each device minimises a loss of its own, as the members of an ensemble do"
        return Evidence(Intent.SEPARATE, Weight.FIRM, sentence)
    return None


def _counts_devices(pair: Pair) -> bool:
    if not pair.loop or pair.chained:
        return False
    blocks = [pair.node(step) for step in pair.route(pair.b.accesses[0])]
    managers = [i.context_expr for b in blocks if isinstance(b, ast.With) for i in b.items]
    placed = any(
        isinstance(m, ast.Call) and m.args and not isinstance(m.args[0], ast.Constant)
        for m in managers
        if last_name(m) == tensorflow.DEVICE
    )
    return placed or bool(loop_words(pair.loop) & words.DEVICE and pair.is_trained(pair.b))


def _trainers(pair: Pair) -> set[str]:
    """The calls by which the second pass takes gradients."""
    flow = pair.flow
    span = flow.span(pair.b.prefix, pair.b.time)
    calls = (
        pair.node(flow.nodes[n].path[-1]) for n in flow.of_kind(NodeKind.OPTIMIZE) if n in span
    )
    return {last_name(call) for call in calls if call}


HEURISTICS: tuple[Heuristic, ...] = (loop_over_devices, each_device_trains_alone)
