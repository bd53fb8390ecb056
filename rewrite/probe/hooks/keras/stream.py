"""Writes eager execution down as a graph: each operation that ran, and each symbolic layer call."""

import importlib
import sys
import zlib

from ...patching import around
from ...recorder import Recorder, api_of
from ..modules import is_of_keras, tensorflow_version
from ..sampling import RESULTS, numpy
from ..tensorflow.export import digest, flatten
from . import draws

MYPY = False
if MYPY:
    from typing import Any

MOST_OPERATIONS = 150000
MOST_KEPT_VALUES = 2 * 10**8
_NAMING = ("shared_name", "debug_name", "container")
_PIPELINE = ("Dataset", "Iterator", "Optional", "Summary", "PartitionedCall", "PyFunc")
_FILES = ("Save", "Restore", "MergeV2", "Sharded", "String", "Regex")
_WRITES = ("Assign", "ResourceApply", "ResourceSparseApply", "ResourceScatter")
_SIZES = ("Shape", "ShapeN", "Size", "Rank", "ZerosLike")


def is_symbolic(value):
    # type: (Any) -> bool
    """Before TensorFlow 2.4, a model's tensor is an ordinary one in a graph of Keras's own."""
    kind = type(value).__name__
    return kind == "KerasTensor" or (
        kind == "Tensor" and getattr(getattr(value, "graph", None), "name", "") == "keras_graph"
    )


class Stream(object):
    """`rows` are as tf_export's. While `quiet`, operations get no nodes in the trace."""

    def __init__(self, recorder):
        # type: (Recorder) -> None
        self.recorder = recorder
        self.ops = importlib.import_module("tensorflow.python.framework.ops")
        self.constant = importlib.import_module("tensorflow.python.framework.constant_op").constant
        self._variable = importlib.import_module("tensorflow").Variable
        self.rows = []  # type: list[list[Any]]
        self.sources = {}  # type: dict[Any, tuple[int, int]]
        self.nodes = {}  # type: dict[Any, int]
        self.is_on = self.quiet = False
        self._alive = []  # type: list[Any]
        self._writes = {}  # type: dict[int, int]
        self._draws = draws.Draws(recorder.position)
        self._group = None  # type: Any

    def start(self):
        # type: () -> None
        self.is_on = True
        if tensorflow_version() >= (2, 1):
            callbacks = importlib.import_module("tensorflow.python.framework.op_callbacks")
            callbacks.add_op_callback(self._note)
        else:
            context = importlib.import_module("tensorflow.python.eager.context").context()
            context.add_post_execution_callback(self._note)
        home = "pywrap_tfe" if tensorflow_version() >= (2, 2) else "pywrap_tensorflow"
        fast = importlib.import_module("tensorflow.python." + home)
        around(fast, "TFE_Py_FastPathExecute", self._execute)
        contexts = importlib.import_module("tensorflow.python.eager.context").Context
        around(contexts, "_set_global_seed", self._draws.set_seed)

    def _execute(self, original, context, kind, *rest):
        # type: (Any, Any, str, *Any) -> Any
        large = draws.if_large(kind, rest) if self.is_on else None
        if large is not None:
            return self.constant(large)
        return self._fixed(kind, original(context, kind, *map(self._read, rest)))

    def _read(self, value):
        # type: (Any) -> Any
        """The fast path would read a variable without telling the callback."""
        if type(value) in (list, tuple) and any(isinstance(v, self._variable) for v in value):
            return [self._read(item) for item in value]
        return value.value() if isinstance(value, self._variable) else value

    def computed(self, value):
        # type: (Any) -> Any
        """A symbolic tensor that depends on no input, worked out now."""
        tf, op = sys.modules["tensorflow"], value.op
        with tf.init_scope():
            if op.type == "Const":
                return self.constant(tf.get_static_value(value))
            pairs = ((name, op.get_attr(name)) for name in op.node_def.attr)
            settings = tuple(getattr(x, "as_datatype_enum", x) for pair in pairs for x in pair)
            execute = importlib.import_module("tensorflow.python.eager.execute")
            context = importlib.import_module("tensorflow.python.eager.context").context()
            inputs = [self.computed(source) for source in op.inputs]
            results = execute.execute(op.type.encode(), len(op.outputs), inputs, settings, context)
            return self._fixed(op.type, results[value.value_index], True)

    def _fixed(self, kind, result, is_first_value=False):
        # type: (str, Any, bool) -> Any
        """A callback cannot replace what an operation gives."""
        if kind not in draws.KINDS or not self.is_on or not self.recorder.active:
            return result
        values = self._draws.drawn(kind, result.shape, is_first_value)
        fixed = self.constant(numpy.asarray(values, result.dtype.as_numpy_dtype))
        self.sources[self.key(fixed)] = self.source(result)
        for node in self.nodes_of(result):
            self.mark(fixed, node)
        return fixed

    def key(self, value):
        # type: (Any) -> Any
        """A variable goes by its handle. What is no tensor has no key."""
        if is_symbolic(value):
            self._alive.append(value)
            return ("symbolic", id(value))
        attributes = getattr(value, "__dict__", {})
        if is_of_keras(type(value)):
            value = attributes.get("_value", attributes.get("_variable"))
            attributes = getattr(value, "__dict__", {})
        value = attributes.get("_handle", value)
        return value._id if isinstance(value, self.ops.EagerTensor) else None

    def nodes_of(self, values):
        # type: (Any) -> list[int]
        keys = (self.key(value) for value in flatten(values))
        return [self.nodes[key] for key in keys if key in self.nodes]

    def source(self, value):
        # type: (Any) -> tuple[int, int]
        """The row that made a value. One from outside the framework is a constant."""
        key = self.key(value)
        if key in self.sources:
            return self.sources[key]
        self.rows.append(["", "Const", _content(value), [], "model", 0, False])
        if key is not None:
            self.sources[key] = (len(self.rows) - 1, 0)
        return len(self.rows) - 1, 0

    def add(self, kind, detail, inputs, outputs=()):
        # type: (str, str, list[Any], Any) -> int
        self.rows.append([kind, kind, detail, inputs, "model", len(self.recorder.nodes), False])
        for position, output in enumerate(outputs):
            self.sources[self.key(output)] = (len(self.rows) - 1, position)
        self.sources.pop(None, None)
        return len(self.rows) - 1

    def mark(self, values, node):
        # type: (Any, int) -> None
        self.nodes.update((self.key(value), node) for value in flatten(values))
        self.nodes.pop(None, None)

    def keep(self, kind, values):
        # type: (str, Any) -> None
        """Sorted, because the order of a model's weights is no part of what it computes."""
        dense = [getattr(v, "values", v) for v in flatten(values)]
        arrays = [
            v.numpy() for v in dense if isinstance(v, self.ops.EagerTensor) and v.dtype.is_floating
        ]
        is_full = len(self.rows) >= MOST_OPERATIONS or RESULTS.size > MOST_KEPT_VALUES
        for array in sorted(arrays, key=_order) if self.is_on and not is_full else ():
            RESULTS.add("{} {}".format(kind, len(RESULTS.arrays)), array)

    def _note(self, kind, inputs, attributes, outputs, op_name=None, graph=None):
        # type: (Any, Any, Any, Any, Any, Any) -> None
        if graph is not None or not self.is_on or not self.recorder.active:
            return
        kind = kind.decode() if isinstance(kind, bytes) else kind
        is_aside = kind.startswith(_FILES) or any(word in kind for word in _PIPELINE)
        if not is_aside and len(self.rows) < MOST_OPERATIONS:
            sources = [self.source(value) for value in inputs]
            if kind == "AssignVariableOp" and sources[0][0] not in self._writes:
                sources[1] = self.source(inputs[1].numpy())  # however it was worked out
            earlier = [(self._writes[row], -1) for row, _ in sources if row in self._writes]
            pairs = zip(attributes[::2], attributes[1::2]) if attributes else ()
            detail = repr(sorted((name, repr(v)) for name, v in pairs if name not in _NAMING))
            row = self.add(kind, digest(detail), sources + earlier, outputs)
            if kind.startswith(_WRITES):
                self._writes[sources[0][0]] = row
            self._flow(kind, inputs, outputs)

    def _flow(self, kind, inputs, outputs):
        # type: (str, Any, Any) -> None
        """All that one call of the user's does is one node, as it is to the analysis."""
        recorder = self.recorder
        sources = [] if kind in _SIZES else self.nodes_of(list(inputs))
        if kind == "ReadVariableOp" or self.quiet:
            self.mark(list(outputs) if sources else [], max(sources or [0]))
            return
        own, library = recorder.position.split()
        site = recorder.position.site(own[-1]) if own else None
        last = len(recorder.nodes) - 1
        if not site or not self._group or self._group[0] is not site or self._group[1] != last:
            api = api_of(library) if site else kind
            self._group = (site, recorder.node("", recorder.path(own), api=api))
        node = self._group[1]
        recorder.nodes[node]["inputs"] += [source for source in sources if source < node]
        if kind.startswith(_WRITES):
            recorder.nodes[node]["kind"] = "assign"
        self.mark(list(outputs), node)


def _order(array):
    # type: (Any) -> tuple[Any, ...]
    return numpy.shape(array), float(abs(array).sum(dtype="float64")), float(numpy.sum(array))


def _content(value):
    # type: (Any) -> str
    """Text is left out, as it holds names and paths."""
    try:
        array = numpy.asarray(value)
    except Exception:  # a resource, or a symbolic tensor
        return type(value).__name__
    if array.dtype.kind not in "biufc":
        return "text"
    return digest(array.shape, str(array.dtype), zlib.crc32(numpy.ascontiguousarray(array)))
