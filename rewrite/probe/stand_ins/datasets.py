"""Eager `tf.data` pipelines over absent files.

A step that cannot give an element still knows the types and shapes of its elements. It is replaced
by made-up ones of that kind, so the model gets the shapes that the program's own parsing gives.
"""

from __future__ import absolute_import

import importlib
import os
import re
import sys

from .. import failures
from .values import made_of

MYPY = False
if MYPY:
    from collections.abc import Iterator
    from types import FrameType
    from typing import Any

    from .runtime import StandIns
    from .values import Made

_STATE = "reusefix_state"
_REAL, _IN_DOUBT, _MADE_UP = range(3)  # in doubt: it seems to list files that are absent
_ROWS, COPIES = 4, 128  # fewer might not fill one batch
_MOST_JOINED = 16  # a longer list is one of data
_KEEP_ELEMENTS = ("shuffle", "prefetch", "cache", "repeat")
_FILE = re.compile(b"^[^\\s,]+\\.[A-Za-z]\\w{1,7}$")
_RANK_OF_AN_IMAGE = _CHANNELS = 3


def is_dataset(value):
    # type: (Any) -> bool
    kind = type(value)
    return hasattr(kind, "element_spec") and hasattr(kind, "padded_batch") and is_eager()


def is_eager():
    # type: () -> bool
    return getattr(sys.modules.get("tensorflow"), "executing_eagerly", bool)()


def lacks_data(function):
    # type: (Any) -> bool
    """Whether this is a method of such a pipeline."""
    receiver = getattr(function, "__self__", None)
    return is_dataset(receiver) and _state_of(receiver) == _MADE_UP


class Datasets(object):
    def __init__(self, owner):
        # type: (StandIns) -> None
        self.owner = owner

    def usable(self, dataset, name, given, is_made_up, frame, node):
        # type: (Any, str, Any, bool, FrameType, Any) -> Any
        """In place of what the call `name` has made of the arguments `given`."""
        inputs = list(_datasets_in(given))
        state = max([_MADE_UP if is_made_up else _REAL] + list(map(_state_of, inputs)))
        if name in _KEEP_ELEMENTS:
            return _marked(dataset, state)
        if name == "filter" and state != _REAL:  # its search might never end
            is_kept = state == _IN_DOUBT and inputs
            return inputs[0] if is_kept else self._made_up(dataset, frame, node)
        # Of real data only the source is read, and no generator: that would use an element up.
        is_source = not inputs and (name != "from_generator" or self.owner.are_about)
        if state == _REAL and not is_source:
            return dataset
        first = self._first(dataset, state, is_source, frame, node)
        if first is None:
            return dataset
        if first:
            return _marked(dataset, max(state, _IN_DOUBT * _names_an_absent_file(first[0])))
        if name == "from_tensor_slices":
            dataset = dataset.map(_as_path_and_labels)
        return self._made_up(dataset, frame, node)

    def _first(self, dataset, state, is_source, frame, node):
        # type: (Any, int, bool, FrameType, Any) -> list[Any] | None
        """No element if the data is absent, and None if it has none for a reason of its own."""
        owner = self.owner
        is_suspect = state == _IN_DOUBT or (is_source and owner.has_missed)
        try:
            first = list(dataset.take(1))
        except Exception as error:
            is_absent = is_suspect or failures.kind_of(error) == "data"
            if state == _MADE_UP or (is_absent and owner.passing.excuses(error, frame, node, True)):
                return []
            return None
        if first or state == _MADE_UP:
            return first
        if is_suspect:
            owner.note(owner.work.outline(frame).key(node), frame, node, "", "empty")
        return [] if is_suspect else None

    def _made_up(self, dataset, frame, node):
        # type: (Any, FrameType, Any) -> Any
        made = made_of(self.owner.new(self.owner.work.outline(frame).key(node), ""))
        return _marked(_made_up_like(dataset, made), _MADE_UP)


def _datasets_in(given, depth=4):
    # type: (Any, int) -> Iterator[Any]
    if is_dataset(given):
        yield given
    elif depth and isinstance(given, (list, tuple, dict)):
        for item in list(given.values() if isinstance(given, dict) else given[:_MOST_JOINED]):
            for dataset in _datasets_in(item, depth - 1):
                yield dataset


def _state_of(dataset):
    # type: (Any) -> int
    return getattr(dataset, _STATE, _REAL)


def _marked(dataset, state):
    # type: (Any, int) -> Any
    setattr(dataset, _STATE, state)
    return dataset


def paths(pattern):
    # type: (str) -> Any
    """As from `list_files`."""
    return _marked(
        sys.modules["tensorflow"].data.Dataset.from_tensors(pattern).repeat(COPIES), _MADE_UP
    )


def _as_path_and_labels(*element):
    # type: (*Any) -> Any
    """An empty list counts as one of floats, and is most likely what a search for files gave."""
    tf = sys.modules["tensorflow"]
    parts = [
        tf.constant(1 if number else "") if (part.dtype, part.shape) == (tf.float32, ()) else part
        for number, part in enumerate(tf.nest.flatten(element))
    ]
    return tf.nest.pack_sequence_as(element if element[1:] else element[0], parts)


def _names_an_absent_file(element):
    # type: (Any) -> bool
    """A repository often has the list of its files, and not the files. A later step tells."""
    tf = sys.modules["tensorflow"]
    parts = (part for part in tf.nest.flatten(element) if isinstance(part, tf.Tensor))
    texts = (text for part in parts if part.dtype == tf.string for text in _first_of(part))
    return any(_FILE.match(text) and not os.path.exists(text) for text in texts)


def _first_of(tensor):
    # type: (Any) -> Any
    return sys.modules["tensorflow"].reshape(tensor, [-1])[:1].numpy()


def _made_up_like(dataset, made):
    # type: (Any, Made) -> Any
    tf = sys.modules["tensorflow"]
    specs = tf.nest.flatten(dataset.element_spec)
    if not all(hasattr(spec, "dtype") and hasattr(spec, "shape") for spec in specs):
        return dataset  # its elements are datasets, as after `window`
    columns = [_rows(spec, made, number) for number, spec in enumerate(specs)]
    rows = tf.nest.pack_sequence_as(dataset.element_spec, columns)
    return tf.data.Dataset.from_tensor_slices(rows).repeat(COPIES // _ROWS)


def _rows(spec, made, number):
    # type: (Any, Made, int) -> Any
    """Open sizes go by their axis, so that a sequence and its labels are equally long."""
    tf, sampling = (
        sys.modules["tensorflow"],
        importlib.import_module("..hooks.sampling", __package__),
    )
    sizes = made.shape() if spec.shape.rank is None else spec.shape.as_list()
    if len(sizes) == _RANK_OF_AN_IMAGE and sizes[-1] is None:
        sizes[-1] = _CHANNELS
    shape = [_ROWS] + [made.dimension(n) if size is None else size for n, size in enumerate(sizes)]
    if spec.dtype.is_floating:
        rows = tf.cast(sampling.uniform("{} {}".format(made.key, number), shape), spec.dtype)
    else:  # 1 is valid as an index, a label and a length
        rows = tf.fill(shape, "1") if spec.dtype == tf.string else tf.ones(shape, spec.dtype)
    if isinstance(spec, tf.RaggedTensorSpec):
        return tf.RaggedTensor.from_tensor(rows, ragged_rank=spec.ragged_rank + 1)
    return tf.sparse.from_dense(rows) if isinstance(spec, tf.SparseTensorSpec) else rows
