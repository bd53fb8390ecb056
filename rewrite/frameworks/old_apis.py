"""What old source says, and what today's Python, NumPy, TensorFlow and Keras call it.

A row is used only in a build, and only where the interpreter rejects the old form.
"""

from __future__ import annotations

from collections.abc import Mapping
from typing import Literal, NamedTuple

Sign = Literal["given", "int", "float", "float tensor", "list", "bools"]


class OldCall(NamedTuple):
    """The old form of a function, known by an old keyword or by the `sign` of one argument.

    `order` has today's name for each old position. An old keyword with no new name is dropped.
    """

    keywords: Mapping[str, str | None] = {}
    sign: tuple[int, Sign] | None = None
    order: tuple[str, ...] = ()
    instead: str | None = None


def _moved(old: str, new: str, names: str) -> dict[str, str]:
    """Names are separated by spaces; one that changed too is `old=new`."""
    pairs = (name.partition("=") for name in names.split())
    return {f"{old}.{name}": f"{new}.{other or name}" for name, _, other in pairs}


def _merged(old: str, new: str, modules: str) -> dict[str, str]:
    return {f"{old}.{module}": new for module in modules.split()}


_PYTHON = {
    **_moved(
        "collections",
        "collections.abc",
        "Callable Container Hashable Iterable Iterator Mapping MutableMapping MutableSequence "
        "MutableSet Sequence Set Sized",
    ),
    **_moved(
        "builtins",
        "builtins",
        "xrange=range unicode=str basestring=str long=int unichr=chr raw_input=input file=open",
    ),
    **_moved(
        "builtins.dict",
        "builtins.dict",
        "iteritems=items iterkeys=keys itervalues=values has_key=__contains__",
    ),
    **_moved("itertools", "builtins", "izip=zip imap=map ifilter=filter"),
    **_moved("string", "string", "letters=ascii_letters lowercase=ascii_lowercase"),
    "builtins.reduce": "functools.reduce",
    "builtins.reload": "importlib.reload",
    "itertools.izip_longest": "itertools.zip_longest",
    "sys.maxint": "sys.maxsize",
    "time.clock": "time.perf_counter",
    "fractions.gcd": "math.gcd",
    "inspect.getargspec": "inspect.getfullargspec",
    "cPickle": "pickle",
    "ConfigParser": "configparser",
    "Queue": "queue",
    "StringIO": "io",
    "cStringIO": "io",
    "__builtin__": "builtins",
}
_NUMPY = {
    **_moved("numpy", "builtins", "bool int float complex object str long=int unicode=str"),
    **_moved(
        "numpy",
        "numpy",
        "float_=float64 complex_=complex128 string_=bytes_ unicode_=str_ bool8=bool_ Inf=inf "
        "Infinity=inf infty=inf PINF=inf NaN=nan NAN=nan product=prod cumproduct=cumprod "
        "alltrue=all sometrue=any round_=round row_stack=vstack in1d=isin mat=asmatrix "
        "trapz=trapezoid",
    ),
    "numpy.math": "math",
    "numpy.asscalar": "numpy.ndarray.item",
    "numpy.ndarray.tostring": "numpy.ndarray.tobytes",
}
_CELL_WRAPPERS = (
    "EmbeddingWrapper InputProjectionWrapper OutputProjectionWrapper AttentionCellWrapper"
)
_RNNS = (
    "rnn=static_rnn bidirectional_rnn=static_bidirectional_rnn "
    "state_saving_rnn=static_state_saving_rnn"
)
_TENSORFLOW = {
    **_moved(
        "tensorflow",
        "tensorflow",
        "pack=stack unpack=unstack mul=multiply sub=subtract neg=negative inv=reciprocal "
        "select=where concat_v2=concat split_v=split batch_matmul=matmul complex_abs=abs "
        "list_diff=setdiff1d listdiff=setdiff1d batch_matrix_diag=matrix_diag "
        "batch_matrix_diag_part=matrix_diag_part batch_matrix_inverse=matrix_inverse "
        "batch_matrix_transpose=matrix_transpose batch_matrix_band_part=matrix_band_part "
        "batch_cholesky=cholesky all_variables=global_variables",
    ),
    **_moved(
        "tensorflow",
        "tensorflow.summary",
        "scalar_summary=scalar histogram_summary=histogram image_summary=image "
        "merge_summary=merge merge_all_summaries=merge_all",
    ),
    **_moved("tensorflow.nn", "tensorflow.nn", _RNNS),
    **_moved("tensorflow.python.ops.rnn", "tensorflow.nn", _RNNS),
    **_moved("tensorflow.nn.rnn_cell", "tensorflow.contrib.rnn", _CELL_WRAPPERS),
    **_moved("tensorflow.python.ops.rnn_cell", "tensorflow.contrib.rnn", _CELL_WRAPPERS),
    **_merged(
        "tensorflow",
        "tensorflow.contrib.legacy_seq2seq",
        "nn.seq2seq python.ops.seq2seq models.rnn.seq2seq",
    ),
    **_merged(
        "tensorflow",
        "tensorflow.contrib.rnn.python.ops.core_rnn_cell._linear",
        "nn.rnn_cell._linear nn.rnn_cell.linear python.ops.rnn_cell._linear "
        "python.ops.rnn_cell.linear python.ops.rnn_cell_impl._linear",
    ),
    **_merged(
        "tensorflow",
        "tensorflow.contrib.rnn",
        "contrib.rnn.core_rnn_cell contrib.rnn.python.ops.core_rnn_cell_impl",
    ),
    "tensorflow.python.ops.rnn_cell_impl._RNNCell": "tensorflow.contrib.rnn.RNNCell",
    "tensorflow.models.rnn.rnn": "tensorflow.python.ops.rnn",
    "tensorflow.models.rnn.rnn_cell": "tensorflow.nn.rnn_cell",
    "tensorflow.train.SummaryWriter": "tensorflow.summary.FileWriter",
    "tensorflow.image.per_image_whitening": "tensorflow.image.per_image_standardization",
    "tensorflow.contrib.framework.get_or_create_global_step": (
        "tensorflow.train.get_or_create_global_step"
    ),
    "tensorflow.python.control_flow_ops": "tensorflow.python.ops.control_flow_ops",
}
_KERAS = {
    "keras": "tensorflow.keras",
    "tensorflow.contrib.keras": "tensorflow.keras",
    **_merged(
        "keras",
        "keras.layers",
        "layers.core layers.convolutional layers.pooling layers.recurrent layers.embeddings "
        "layers.normalization layers.advanced_activations layers.merge layers.wrappers "
        "layers.noise layers.local engine engine.topology engine.base_layer",
    ),
    **_merged(
        "keras.utils", "keras.utils", "np_utils generic_utils data_utils vis_utils layer_utils"
    ),
    **_moved("keras.models", "keras.layers", "Input Layer"),
    **_moved("keras.preprocessing.sequence", "keras.utils", "pad_sequences"),
    **_moved("keras.preprocessing.image", "keras.utils", "load_img img_to_array array_to_img"),
    **_moved(
        "keras.Model",
        "keras.Model",
        "fit_generator=fit evaluate_generator=evaluate predict_generator=predict",
    ),
    "keras.engine.training": "keras.models",
    "keras.backend.tensorflow_backend": "keras.backend",
    "keras.initializations": "keras.initializers",
    "keras.objectives": "keras.losses",
}
RENAMED = {**_PYTHON, **_NUMPY, **_TENSORFLOW, **_KERAS}

_LOGITS_FIRST = OldCall({"targets": "labels"}, (0, "given"), ("logits", "labels", "name"))
_INPUTS_FIRST = OldCall(
    {}, (2, "float tensor"), ("weights", "biases", "inputs", "labels", "num_sampled", "num_classes")
)
_REVERSED_BY_MASK = OldCall({}, (1, "bools"), ("tensor", "axis", "name"))
CALLS = {  # by the name of today's function or class
    "concat": OldCall({"concat_dim": "axis"}, (0, "int"), ("axis", "values", "name")),
    "split": OldCall(
        {"split_dim": "axis", "num_split": "num_or_size_splits"},
        (0, "int"),
        ("axis", "num_or_size_splits", "value", "name"),
    ),
    "softmax_cross_entropy_with_logits": _LOGITS_FIRST,
    "sigmoid_cross_entropy_with_logits": _LOGITS_FIRST,
    "sparse_softmax_cross_entropy_with_logits": _LOGITS_FIRST,
    "nce_loss": _INPUTS_FIRST,
    "sampled_softmax_loss": _INPUTS_FIRST,
    "reverse": _REVERSED_BY_MASK,
    "reverse_v2": _REVERSED_BY_MASK,
    "matmul": OldCall({"adj_x": "adjoint_a", "adj_y": "adjoint_b"}),
    "image": OldCall({"max_images": "max_outputs"}),
    "SparseTensor": OldCall({"shape": "dense_shape"}),
    "Zeros": OldCall(sign=(0, "list"), instead="tensorflow.zeros"),
    "Ones": OldCall(sign=(0, "list"), instead="tensorflow.ones"),
    "DEFINE_integer": OldCall(sign=(1, "float"), instead="tensorflow.app.flags.DEFINE_float"),
    **dict.fromkeys(
        ("BasicRNNCell", "BasicLSTMCell", "GRUCell", "LSTMCell"), OldCall({"input_size": None})
    ),
    **dict.fromkeys(
        ("Adam", "Adadelta", "Adagrad", "Adamax", "Nadam", "RMSprop", "SGD"),
        OldCall({"lr": "learning_rate", "decay": None}),
    ),
    "Model": OldCall({"input": "inputs", "output": "outputs"}),
    "__init__": OldCall({"input_dtype": None}),
    "fit": OldCall({"nb_epoch": "epochs", "generator": "x"}),
}
