"""A loop over devices builds towers of one model, but also experts and ensembles."""

from __future__ import annotations

import ast

from rewrite.evidence import words
from rewrite.evidence.pair import Heuristic, Pair, loop_words
from rewrite.evidence.sharing import reads_differently
from rewrite.frameworks import tensorflow
from rewrite.model.fault import Evidence, Intent, Weight
from rewrite.model.kinds import NodeKind, StepKind
from rewrite.source.syntax import last_name, names_in, parameters_of

_SPELLING = ("format", "str", "int")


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
    path = pair.b.accesses[0].path
    placed = any(
        _may_differ(pair, pair.loop, manager.args[0], depth)
        for depth in range(len(pair.b.prefix), len(path))
        for item in getattr(pair.node(path[depth]), "items", ())
        if isinstance(manager := item.context_expr, ast.Call) and manager.args
        if last_name(manager) == tensorflow.DEVICE
    )
    return placed or bool(loop_words(pair.loop) & words.DEVICE and pair.is_trained(pair.b))


def _may_differ(pair: Pair, loop: ast.AST, device: ast.expr, depth: int) -> bool:
    """From one pass to the next, which a setting such as `FLAGS.device` does not."""
    stores = (node for node in ast.walk(loop) if type(getattr(node, "ctx", None)) is ast.Store)
    changing = set(map(last_name, stores)) - {""}
    path = pair.b.accesses[0].path
    syntax = pair.workspace.syntax(path[depth].site.file)
    if (function := syntax.function(device)) and not syntax.contains(loop, device):
        changing |= {*parameters_of(function), *names_in(function, ast.Store)}
        changing -= _passed_alike(pair, depth) - names_in(function, ast.Store)
        changing -= {"self"} if syntax.is_method(function) and _is_on_self(pair) else set()
    calls = (node for node in ast.walk(device) if isinstance(node, ast.Call))
    takes_turns = any(last_name(call) not in _SPELLING for call in calls)
    return takes_turns or not changing.isdisjoint(map(last_name, ast.walk(device)))


def _passed_alike(pair: Pair, depth: int) -> set[str]:
    """The parameters of the function at `depth` that get the same constant in both passes."""
    given = []
    for path in (copy.accesses[0].path[:depth] for copy in (pair.a, pair.b)):
        call = max((n for n, step in enumerate(path) if step.kind == StepKind.CALL), default=-1)
        given.append(pair.flow.trace.arguments.get(path[: call + 1], {}))
    return {name for name, value in given[0].items() if (name, value) in given[1].items()}


def _is_on_self(pair: Pair) -> bool:
    call = pair.entry(pair.b)
    return isinstance(call, ast.Call) and ast.unparse(call.func) == f"self.{last_name(call)}"


def _trainers(pair: Pair) -> set[str]:
    """The calls by which the second pass takes gradients."""
    flow = pair.flow
    span = flow.span(pair.b.prefix, pair.b.time)
    calls = (
        pair.node(flow.nodes[n].path[-1]) for n in flow.of_kind(NodeKind.OPTIMIZE) if n in span
    )
    return {last_name(call) for call in calls if call}


HEURISTICS: tuple[Heuristic, ...] = (loop_over_devices, each_device_trains_alone)
