"""Eager `tf.data` pipelines over absent files.

A step that cannot give an element still knows the types and shapes of its elements. It is replaced
by made-up ones of that kind, so the model gets the shapes that the program's own parsing gives.
"""

from __future__ import absolute_import

import importlib
import os
import re
import sys

from .values import made_of

MYPY = False
if MYPY:
    from types import FrameType
    from typing import Any

    from .runtime import StandIns
    from .values import Made

_LACKS_DATA = "reusefix_lacks_data"
_ROWS, COPIES = 4, 128  # fewer might not fill one batch
_KEEP_ELEMENTS = ("shuffle", "prefetch", "cache", "repeat")
_FILE = re.compile(b"^\\S*/\\S+\\.\\w{2,8}$")
_CHANNELS = 3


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
    return is_dataset(receiver) and hasattr(receiver, _LACKS_DATA)


class Datasets(object):
    def __init__(self, owner):
        # type: (StandIns) -> None
        self.owner = owner

    def usable(self, dataset, name, is_made_up, frame, node):
        # type: (Any, str, bool, FrameType, Any) -> Any
        """In place of what the call `name` has given. Of real data only the source is read."""
        owner, inputs = self.owner, dataset._inputs()
        key = owner.work.outline(frame).key(node)
        is_made_up = is_made_up or any(map(_follows_absent_data, inputs))
        is_source = name.startswith(("from_", "list_")) or "Dataset" in name
        # A generator is the program's own code, which may not be ready to run yet.
        if not (is_made_up or is_source) or (name == "from_generator" and not owner.has_missed):
            return dataset
        try:
            first = list(dataset.take(1)) if name not in _KEEP_ELEMENTS else [None]
        except Exception as error:
            if not (is_made_up or owner.passing.excuses(error, frame, node, owner.has_missed)):
                return dataset
            first, is_made_up = [], True
        if not is_made_up and not (_absent_file(first[0]) if first else owner.has_missed):
            return dataset
        if not is_made_up:
            owner.note(key, frame, node, _absent_file(first[0]) if first else "", "empty")
        if not first and name == "from_tensor_slices":
            dataset = dataset.map(_as_path_and_labels)
        if not first:
            dataset = _made_up_like(dataset, made_of(owner.new(key, "")))
        setattr(dataset, _LACKS_DATA, True)
        return dataset


def paths(pattern):
    # type: (str) -> Any
    """As from `list_files`."""
    found = sys.modules["tensorflow"].data.Dataset.from_tensors(pattern).repeat(COPIES)
    setattr(found, _LACKS_DATA, True)
    return found


def _as_path_and_labels(*element):
    # type: (*Any) -> Any
    """An empty list counts as one of floats, and is most likely what a search for files gave."""
    tf = sys.modules["tensorflow"]
    parts = [
        tf.constant(1 if number else "") if (part.dtype, part.shape) == (tf.float32, ()) else part
        for number, part in enumerate(tf.nest.flatten(element))
    ]
    return tf.nest.pack_sequence_as(element if element[1:] else element[0], parts)


def _follows_absent_data(dataset):
    # type: (Any) -> bool
    return hasattr(dataset, _LACKS_DATA) or any(map(_follows_absent_data, dataset._inputs()))


def _absent_file(element):
    # type: (Any) -> str
    """A repository often has the list of its files, and not the files."""
    tf = sys.modules["tensorflow"]
    parts = (part for part in tf.nest.flatten(element) if isinstance(part, tf.Tensor))
    texts = (part.numpy() for part in parts if part.dtype == tf.string and not part.shape.rank)
    absent = (text for text in texts if _FILE.match(text) and not os.path.exists(text))
    return str(next(absent, b"").decode("ascii", "replace"))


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
    if len(sizes) == _CHANNELS and sizes[-1] is None:
        sizes[-1] = _CHANNELS  # of an image
    shape = [_ROWS] + [made.dimension(n) if size is None else size for n, size in enumerate(sizes)]
    if spec.dtype.is_floating:
        rows = tf.cast(sampling.uniform("{} {}".format(made.key, number), shape), spec.dtype)
    else:  # 1 is valid as an index, a label and a length
        rows = tf.fill(shape, "1") if spec.dtype == tf.string else tf.ones(shape, spec.dtype)
    if isinstance(spec, tf.RaggedTensorSpec):
        return tf.RaggedTensor.from_tensor(rows, ragged_rank=spec.ragged_rank + 1)
    return tf.sparse.from_dense(rows) if isinstance(spec, tf.SparseTensorSpec) else rows
