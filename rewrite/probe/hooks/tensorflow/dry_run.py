"""What a session gives back when it does not really run."""

from __future__ import absolute_import

from ..sampling import numpy

MYPY = False
if MYPY:
    from typing import Any

_MOST_OPERATIONS = 3000
_MOST_VALUES = 10**7  # in all of a graph's tensors, which a step has to fill
_OPEN_SIZE = 2
_LAST_STEP = 2**30


def is_costly(graph):
    # type: (Any) -> bool
    """A queue counts, because its threads would read all the data there is."""
    operations = graph.get_operations()
    if len(operations) > _MOST_OPERATIONS or graph.get_collection_ref("queue_runners"):
        return True
    shapes = (tensor.get_shape() for op in operations for tensor in op.outputs)
    sizes = (
        numpy.prod([n or _OPEN_SIZE for n in s.as_list()], dtype=float) for s in shapes if s.ndims
    )
    return bool(sum(sizes) > _MOST_VALUES)


def result(fetch, count, batch):
    # type: (Any, int, int | None) -> Any
    """`count` is how often it was fetched before, and `batch` the length of what is fed."""
    if isinstance(fetch, dict):
        return type(fetch)((key, result(item, count, batch)) for key, item in fetch.items())
    if isinstance(fetch, (list, tuple)):
        items = [result(item, count, batch) for item in fetch]
        return type(fetch)(*items) if hasattr(fetch, "_fields") else type(fetch)(items)
    if not hasattr(fetch, "get_shape"):
        return None
    known = fetch.get_shape()
    sizes = known.as_list() if known.ndims else []
    if fetch.dtype.name == "string":  # no summary, and no name of an uninitialised variable
        return numpy.array([], object) if sizes else b""
    open_sizes = [batch or _OPEN_SIZE] + [_OPEN_SIZE] * len(sizes)
    shape = [other if size is None else size for size, other in zip(sizes, open_sizes)]
    value = 0.5 if fetch.dtype.is_floating else 1
    if not shape and "step" in fetch.name:  # a loop may be waiting for it
        value = min(2 ** min(count, 30) - 1, _LAST_STEP)
    return numpy.full(shape, value, fetch.dtype.base_dtype.as_numpy_dtype)[()]
