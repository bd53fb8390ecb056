"""A loop over devices builds towers of one model, but also experts and ensembles."""

from __future__ import annotations

import ast
from collections.abc import Iterator

from rewrite.evidence import words
from rewrite.evidence.pair import Doubt, Heuristic, Pair, loop_words
from rewrite.evidence.sharing import reads_differently
from rewrite.frameworks import tensorflow
from rewrite.model.fault import Evidence, Intent, Weight
from rewrite.model.kinds import NodeKind
from rewrite.model.trace import innermost_call
from rewrite.source.syntax import last_name, names_in, parameters_of


def loop_over_devices(pair: Pair) -> Evidence | Doubt | None:
    if not _counts_devices(pair):
        return None
    # Towers have a batch each and pool their gradients. Anything else can be contradicted.
    trainers = _trainers(pair)
    reads_alike = pair.flow.inputs(pair.a) == pair.flow.inputs(pair.b)
    is_doubtful = trainers == {tensorflow.MINIMIZE} or (
        not trainers and reads_alike and not reads_differently(pair)
    )
    weight = Weight.FIRM if is_doubtful else Weight.STATED
    if trainers or _names_devices(pair) or any(_may_differ(pair, *one) for one in _devices(pair)):
        return Evidence(Intent.SHARE, weight, "the loop builds one copy for each device")
    return Doubt(Intent.SHARE, weight, "each copy is put on a device, as towers are")


def each_device_trains_alone(pair: Pair) -> Evidence | None:
    if _counts_devices(pair) and _trainers(pair) == {tensorflow.MINIMIZE}:
        sentence = "each device minimises a loss of its own, as the members of an ensemble do"
        return Evidence(Intent.SEPARATE, Weight.FIRM, sentence)
    return None


def _counts_devices(pair: Pair) -> bool:
    if not pair.loop or pair.chained:
        return False
    return any(_devices(pair)) or (_names_devices(pair) and pair.is_trained(pair.b))


def _names_devices(pair: Pair) -> bool:
    return bool(pair.loop and loop_words(pair.loop) & words.DEVICE)


def _devices(pair: Pair) -> Iterator[tuple[ast.expr, int]]:
    """Those that the second pass opens and does not write out, each with its depth."""
    path = pair.b.accesses[0].path
    for depth in range(len(pair.b.prefix), len(path)):
        for item in getattr(pair.node(path[depth]), "items", ()):
            if last_name(item.context_expr) == tensorflow.DEVICE:
                given = getattr(item.context_expr, "args", ())[:1]
                yield from ((one, depth) for one in given if not isinstance(one, ast.Constant))


def _may_differ(pair: Pair, device: ast.expr, depth: int) -> bool:
    """From one pass to the next, which a setting such as `FLAGS.device` does not."""
    syntax = pair.workspace.syntax(pair.b.accesses[0].path[depth].site.file)
    function, loop = syntax.function(device), pair.loop or ast.Pass()
    changing = names_in(loop, ast.Store)
    if function and not syntax.contains(loop, device):
        changing |= set(parameters_of(function)) - _passed_alike(pair, depth)
        changing |= names_in(function, ast.Store)
    return isinstance(device, ast.Call) or not changing.isdisjoint(names_in(device))


def _passed_alike(pair: Pair, depth: int) -> set[str]:
    """The parameters of the function at `depth` that get the same constant in both passes."""
    calls = (innermost_call(copy.accesses[0].path[: depth + 1]) for copy in (pair.a, pair.b))
    first, second = (pair.trace.arguments.get(call, {}) for call in calls)
    return {name for name, _ in first.items() & second.items()}


def _trainers(pair: Pair) -> set[str]:
    """The calls by which the second pass takes gradients."""
    flow = pair.flow
    span = flow.span(pair.b.prefix, pair.b.time)
    calls = (
        pair.node(flow.nodes[n].path[-1]) for n in flow.of_kind(NodeKind.OPTIMIZE) if n in span
    )
    return {last_name(call) for call in calls if call}


HEURISTICS: tuple[Heuristic, ...] = (loop_over_devices, each_device_trains_alone)
