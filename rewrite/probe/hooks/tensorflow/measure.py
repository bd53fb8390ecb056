"""Loads given weights into a TensorFlow graph, and reads outputs and gradients."""

from __future__ import absolute_import

import importlib
import time

from ...failures import first_line
from .. import sampling
from ..sampling import RESULTS, numpy
from . import costs

MYPY = False
if MYPY:
    from typing import Any

    from ...protocol import Measure, Measurement

_SOURCES = ("Placeholder", "IteratorGetNext", "QueueDequeue", "PyFunc")
_MILLISECONDS = 10000
_SLOW_SECONDS = 5  # of a run, after which the gradients would take minutes
_VALUES_AT_ONCE = 10**7
_MOST_OPERATIONS = 6000  # beyond which deriving the gradients takes too long


def _made_up_inputs(graph, needed, unrun):
    # type: (Any, set[Any], set[Any]) -> dict[Any, Any]
    sources = [op for op in graph.get_operations() if op.type.startswith(_SOURCES)]
    results = (op.outputs[0] for op in unrun & needed)
    feeds = {tensor: sampling.uniform("result", costs.shape_of(tensor)) for tensor in results}
    for number, op in enumerate(op for op in sources if op.type != "PlaceholderWithDefault"):
        for tensor in op.outputs if op in needed else ():
            shape = costs.shape_of(tensor)
            values = sampling.uniform("input {} {}".format(number, tensor.value_index), shape)
            if not tensor.dtype.is_floating:  # 1 is valid as an index, a label and a length
                values = numpy.full(shape, int(tensor.dtype.is_integer))
            values = numpy.full(shape, "1") if tensor.dtype.name == "string" else values
            feeds[tensor] = values.astype(tensor.dtype.as_numpy_dtype)
    return feeds


def _values(variable, seed):
    # type: (Any, str) -> Any
    values = sampling.weights(seed, variable.get_shape().as_list())
    return values if variable.dtype.is_floating else values * 0


def _batches(seeded):
    # type: (list[tuple[Any, str]]) -> list[list[tuple[Any, str]]]
    """So that a large model is not in memory twice."""
    batches, size = [[]], 0  # type: list[list[tuple[Any, str]]], int
    for variable, seed in seeded:
        if size > _VALUES_AT_ONCE:
            batches, size = batches + [[]], 0
        batches[-1].append((variable, seed))
        size += variable.get_shape().num_elements() or 0
    return batches


def measure(graph, variables, request):
    # type: (Any, dict[Any, tuple[Any, Any]], Measure) -> Measurement
    root = importlib.import_module("tensorflow")
    tf = getattr(getattr(root, "compat", None), "v1", root)
    ops = graph.get_operations()
    seeded = [(variables[ops[index]][0], seed) for index, seed in request["seeds"]]
    graph._unsafe_unfinalize()
    config = tf.ConfigProto(allow_soft_placement=True, operation_timeout_in_ms=_MILLISECONDS)
    config.inter_op_parallelism_threads = config.intra_op_parallelism_threads = 1
    rewriting = getattr(config.graph_options, "rewrite_options", None)  # type: Any
    if hasattr(rewriting, "disable_meta_optimizer"):
        rewriting.disable_meta_optimizer = True

    def run(fetches):
        # type: (list[Any]) -> Any
        needed = costs.needed([fetch.op for fetch in fetches], unrun)
        with tf.Session(graph=graph, config=config) as session:  # a new one restarts the dice
            for batch in _batches([(v, seed) for v, seed in seeded if v.op in needed]):
                values = {v.initializer.inputs[1]: _values(v, seed) for v, seed in batch}
                session.run([variable.initializer for variable, _ in batch], values)
            return session.run(fetches, _made_up_inputs(graph, needed, unrun))

    outputs, problem = [], ""  # type: list[Any], str
    wanted = [(ops[index].outputs[0], seed) for index, seed in request["outputs"]]
    unrun = costs.too_large([tensor for tensor, _ in wanted])
    answer = {"is_partial": bool(unrun)}  # type: Measurement
    start = time.time()
    for group in [wanted] + ([[one] for one in wanted] if len(wanted) > 1 else []):
        try:
            found = run([tensor for tensor, _ in group])
        except Exception as error:
            problem = first_line(error)
            if "assertion failed" in problem:
                answer["failed_assertion"] = problem.partition("]")[0].partition("[")[2]
            if time.time() - start > _SLOW_SECONDS:
                break
            continue
        for (tensor, seed), value in zip(group, found):
            outputs += [tensor] if RESULTS.add("output " + seed, value) else []
        if group is wanted:
            break
    if not outputs:
        is_slow = "Timed out" in problem
        reason = "the model takes too long to run" if is_slow else "no inputs could be made up"
        answer["skipped"] = reason + (": " + problem if problem and not is_slow else "")
        return answer
    if len(ops) > _MOST_OPERATIONS or time.time() - start > _SLOW_SECONDS:
        return answer
    behind = costs.needed(unrun)
    trained = [(v, s) for v, s in seeded if variables[v.op][1]["trainable"] and v.op not in behind]
    try:
        with graph.as_default():
            # Not by ones: the sum of a softmax or a normalised layer has no gradient.
            loss = [tf.sin(output) for output in outputs]
            slopes = tf.gradients(loss, [variable for variable, _ in trained])
            dense = [
                (tf.convert_to_tensor(g), s) for g, (_, s) in zip(slopes, trained) if g is not None
            ]
        found = run([gradient for gradient, _ in dense]) if dense else []
    except Exception:
        dense, found = [], []
    for (_, seed), value in zip(dense, found):
        RESULTS.add("gradient " + seed, value)
    return answer
