"""Binds an MXNet graph with given weights, and puts it through saving and partitioning."""

from __future__ import absolute_import

import json
import os
import sys
import tempfile

from .. import sampling
from .export import variable_marks
from .versions import outputs_of

MYPY = False
if MYPY:
    from typing import Any

    from ...protocol import Measure, Measurement


def measure(symbols, request):
    # type: (dict[int, Any], Measure) -> Measurement
    # The default backend merges the gradients of doubled variables wrongly.
    os.environ["MXNET_SUBGRAPH_BACKEND"] = "NONE"
    mx = sys.modules["mxnet"]
    given = {entry[0]: entry[1:] for entry in request["variables"]}  # seed, shape, trainable
    result = {"exercised": [], "can_partition": _can_partition(mx)}  # type: Measurement
    for node, seed in request["heads"]:
        symbol = outputs_of(symbols[node])[0]
        inputs = [given.get(mark, ("", None, False)) for mark in variable_marks(symbol)]
        arrays = None
        if all(entry[1] for entry in inputs):
            arrays = [mx.nd.array(sampling.weights(*entry[:2])) for entry in inputs]
            for position in _lengths(symbol):
                arrays[position][:] = 1  # a fraction would point before the first step
            _run(mx, symbol, seed, inputs, arrays)
        names = symbol.list_inputs()
        if request["exercise"] and len(set(names)) == len(names):
            result["exercised"].append(_exercise(mx, symbol, arrays))
    if not sampling.RESULTS.arrays:
        result["skipped"] = "no inputs could be made up: the build was never given their shapes"
    return result


def _lengths(symbol):
    # type: (Any) -> list[int]
    """The positions of the inputs that tell `SequenceLast` and its kin how long a sequence is."""
    nodes, names = json.loads(symbol.tojson())["nodes"], set()
    for node in nodes:
        if node["op"].startswith("Sequence") and node["inputs"][1:]:
            source = nodes[node["inputs"][1][0]]
            while len(source["inputs"]) == 1:
                source = nodes[source["inputs"][0][0]]
            names.add(source["name"])
    return [position for position, name in enumerate(symbol.list_inputs()) if name in names]


def _run(mx, symbol, seed, inputs, arrays):
    # type: (Any, Any, str, list[Any], list[Any]) -> None
    """Bound with lists, each node has an array of its own even where names repeat."""
    states = set(symbol.list_auxiliary_states())
    rows = list(zip(symbol.list_inputs(), inputs, arrays))
    arguments = [(entry, array) for name, entry, array in rows if name not in states]
    slopes = [mx.nd.zeros_like(array) for _, array in arguments]
    wanted = ["write" if entry[2] else "null" for entry, _ in arguments]
    auxiliary = [array.copy() for name, _, array in rows if name in states]
    mx.random.seed(0)
    executor = symbol.bind(mx.cpu(), [array for _, array in arguments], slopes, wanted, auxiliary)
    output = executor.forward(is_train=True)[0]
    sampling.RESULTS.add("output " + seed, output.asnumpy())
    try:
        executor.backward([mx.nd.array(sampling.uniform(seed, output.shape))])
        found = [(entry[0], g.asnumpy()) for (entry, _), g in zip(arguments, slopes) if entry[2]]
    except mx.base.MXNetError:  # some operator has no gradient
        return
    for name, slope in found:
        sampling.RESULTS.add("gradient " + name, slope)


def _can_partition(mx):
    # type: (Any) -> bool
    return hasattr(mx.base._LIB, "MXSetSubgraphPropertyOpNamesV2")  # from 1.7 on


def _exercise(mx, symbol, arrays):
    # type: (Any, Any, list[Any] | None) -> str
    """Returns what went wrong, or nothing. Partitioning reorders inputs, so names are sorted."""
    names, prefix = symbol.list_inputs(), os.path.join(tempfile.mkdtemp(), "model")
    values = dict(zip(names, arrays or [mx.nd.zeros(1)] * len(names)))
    mx.model.save_checkpoint(prefix, 0, symbol, values, {})
    loaded, restored, _ = mx.model.load_checkpoint(prefix, 0)
    if sorted(loaded.list_inputs()) != sorted(names) or sorted(restored) != sorted(names):
        return "a saved checkpoint loads with other inputs"
    base, kinds = mx.base, ["FullyConnected", "Convolution", "Activation", "elemwise_mul"]
    if _can_partition(mx):
        chosen = (base.c_str("default"), base.mx_uint(len(kinds)), base.c_str_array(kinds))
        base.check_call(base._LIB.MXSetSubgraphPropertyOpNamesV2(*chosen))
        if sorted(loaded.optimize_for("default").list_inputs()) != sorted(names):
            return "the partitioned graph has other inputs"
    return ""
