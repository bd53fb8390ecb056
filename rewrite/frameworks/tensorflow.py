"""TensorFlow's graph-mode API. Rows are found by `row_name`, whatever the spelling."""

from __future__ import annotations

from functools import cache
from typing import NamedTuple

from rewrite.frameworks import tensorpack
from rewrite.model.kinds import NodeKind

PACKAGES = ("tensorflow", "tensorflow_core", "tf_slim", "tf_keras", "keras")

VARIABLE_SCOPE, NAME_SCOPE, ARG_SCOPE, DEVICE = (
    "variable_scope",
    "name_scope",
    "arg_scope",
    "device",
)
GET_VARIABLE, CURRENT_SCOPE, SET_SEED = "get_variable", "get_variable_scope", "set_random_seed"
MINIMIZE, LOAD, ASSIGN, SCATTER = "minimize", "load", "assign", "scatter"
RESET_METRIC, UPDATE_METRIC = "reset_state", "update_state"
TRANSPOSING = ("transpose", "transpose_b")
NAMED_BY_POSITION = (
    *(VARIABLE_SCOPE, NAME_SCOPE, GET_VARIABLE, "variable_op_scope", "op_scope", "add_weight"),
    *("variable", "model_variable", "add_variable", "make_template", "identity", "placeholder"),
    *("scalar", "histogram", "image", "scalar_summary", "histogram_summary", "image_summary"),
)
ADD_TO_COLLECTION, START_QUEUES = "add_to_collection", "start_queue_runners"
GET_COLLECTION, COLLECTING = "get_collection", (ADD_TO_COLLECTION, "add_loss")
LOSSES, PENALTIES = "losses", "regularization_losses"  # the collections of the total loss
GATHERING = (
    GET_COLLECTION,
    "get_total_loss",
    "get_regularization_loss",
    "get_regularization_losses",
)
TRAINABLE_VARIABLES, DECAYING = "trainable_variables", ("l2_loss", "apply_regularization")
WRITES_A_VARIABLE = r"^(assign|scatter|set_value$|update(_add|_sub)?$|moving_average_update$)"
ASSIGNING = ("assign", "assign_add", "assign_sub")
GLOBAL_STEP, GLOBAL_STEP_GETTER, SAVER = "global_step", "get_or_create_global_step", "Saver"
ON_THE_WHOLE_GRAPH = (SAVER, TRAINABLE_VARIABLES, "global_variables", "get_default_graph")
RESET, CHECKPOINT = "reset_default_graph", "Checkpoint"
CHECKPOINT_MANAGER = "CheckpointManager"
EMPTYING = ("clear_collection", "get_collection_ref")
GLOBAL_INITIALIZERS = ("global_variables_initializer", "initialize_all_variables")
SELECTING = (  # variables, by the start of their names
    *(GET_COLLECTION, "trainable_variables", "global_variables", "get_variables"),
    *("get_variables_to_restore", "get_trainable_variables", "get_model_variables"),
    *("get_regularization_loss", "get_regularization_losses", "get_losses"),
)
SHAPED = (
    "zeros",
    "ones",
    "random_normal",
    "random_uniform",
    "truncated_normal",
    "normal",
    "uniform",
)
MODEL, SEQUENTIAL, SAVE_WEIGHTS = "keras.Model", "Sequential", "save_weights"
LAMBDA, GET_LAYER, DROPOUT_WRAPPER = "Lambda", "get_layer", "DropoutWrapper"
ATTENTION_WRAPPER = "AttentionWrapper"
# The backend's functions that make a variable, and those that give its value as a tensor.
BACKEND_VARIABLES = {
    "keras.eye": "eye",
    "keras.zeros": "zeros",
    "keras.ones": "ones",
    "keras.variable": "",
    "keras.random_normal_variable": "",
    "keras.random_uniform_variable": "",
}
BACKEND_OF_KERAS_3 = (
    "backend clear_session epsilon floatx get_uid image_data_format is_float_dtype is_int_dtype "
    "is_keras_tensor result_type set_epsilon set_floatx set_image_data_format standardize_dtype"
).split()
WRITING = ("assign", "update", "set_value", "scatter", "append", "watch", "gradient")
ENTERING_A_GRAPH = ("as_default", "Session", VARIABLE_SCOPE, NAME_SCOPE)
ADD_WEIGHT = "add_weight"
TRAINED = ("trainable_variables", "trainable_weights")
COMPILE = "compile"
REPEATERS = ("slim.repeat", "slim.stack")
KERAS_CONTAINERS = ("keras.Layer", "keras.Model", "keras.Functional", "keras.Sequential")
REUSE = ("reuse", 8)  # the argument of variable_scope, by keyword and position
KERNEL_INITIALIZERS = ("kernel_initializer", "depthwise_initializer", "embeddings_initializer")
CONSTANT_INITIALIZERS = ("Constant", "constant", "constant_initializer")
GEOMETRY = (("kernel_size", 1), ("strides", None), ("dilation_rate", None))  # of a convolution
INITIAL_STATE = ("initial_state", 3)  # of dynamic_rnn

EXISTS, MISSING = "already exists, disallowed", "does not exist, or was not created"
MISFIT, SECOND_CELL = "Trying to share variable", "Attempt to (reuse|have a second) RNNCell"
LATE_VARIABLE = (
    "only supports singleton tf.Variables|tried to create variables on non-first call"
    "|cannot add new elements of state|were created within a Lambda layer"
)
LAYER_NAME = r"is used \d+ times in the model|should have unique names"
WEIGHT_NAME = r"Unable to .*create (dataset|link|group) \(name already exists\)"
OTHER_WEIGHTS = "optimizer cannot recognize variable|Unknown variable: <"
REUSE_ERRORS = (
    *(EXISTS, MISSING, MISFIT, SECOND_CELL, LATE_VARIABLE, LAYER_NAME, WEIGHT_NAME, OTHER_WEIGHTS),
    "Trainable variable created when calling a template",
)
CELL_MISFIT = r"Dimensions must be equal.*(cell|rnn|lstm|gru)"  # which has other causes too

# How source shows that it was written for TensorFlow 1, and that it needs that version's layers.
VERSION_1_NAMES = (
    r"placeholder|get_variable|variable_scope|Session|contrib|layers|nn\.rnn_cell|nn\.dynamic_rnn"
)
VERSION_1_LAYERS = r"\b(?:tf|\w*v1|tf1)\.layers\.|rnn_cell|slim|\bcontrib\b"


class Layer(NamedTuple):
    """A function that opens a scope and makes `variables` in it."""

    default: str
    variables: tuple[str, ...]
    name_argument: str = "name"
    width_argument: str | None = None  # always the second positional argument


class Cell(NamedTuple):
    default: str
    variables: tuple[str, ...]


class Rnn(NamedTuple):
    """A function that runs each of `cells` (argument, position, sub-scope) under `default`."""

    default: str
    cells: tuple[tuple[str, int, str], ...]
    input_position: int
    scope_position: int | None = None
    variables: tuple[str, ...] = ()
    counts_on: bool = False  # a second call opens `default_1`


_AFFINE = ("kernel", "bias")
_SLIM_AFFINE = ("weights", "biases")
_RECURRENT = ("kernel", "recurrent_kernel", "bias")
_ATTENTION = tuple(
    f"{p}/{v}" for p in ("query", "key", "value", "attention_output") for v in _AFFINE
)
_MOVING = ("moving_mean", "moving_variance")
_SEPARABLE = ("depthwise_kernel", "pointwise_kernel", "bias")
_CONVOLUTIONS = ("conv1d", "conv2d", "conv3d", "conv2d_transpose", "conv3d_transpose")
_SLIM_CONVOLUTIONS = (
    *("conv1d", "conv2d", "conv3d"),
    *("convolution", "convolution1d", "convolution2d", "convolution3d"),
)

LAYERS = {
    "layers.dense": Layer("dense", _AFFINE, "name", "units"),
    **{f"layers.{name}": Layer(name, _AFFINE, "name", "filters") for name in _CONVOLUTIONS},
    "layers.separable_conv1d": Layer("separable_conv1d", _SEPARABLE, "name", "filters"),
    "layers.separable_conv2d": Layer("separable_conv2d", _SEPARABLE, "name", "filters"),
    "layers.batch_normalization": Layer("batch_normalization", ("gamma", "beta", *_MOVING)),
    **{
        f"slim.{name}": Layer("fully_connected", _SLIM_AFFINE, "scope", "num_outputs")
        for name in ("fully_connected", "linear", "relu", "relu6")
    },
    **{
        f"slim.{name}": Layer("Conv", _SLIM_AFFINE, "scope", "num_outputs")
        for name in _SLIM_CONVOLUTIONS
    },
    **{
        f"slim.{name}": Layer("Conv2d_transpose", _SLIM_AFFINE, "scope", "num_outputs")
        for name in ("conv2d_transpose", "convolution2d_transpose")
    },
    **{
        f"slim.{name}": Layer("SeparableConv2d", ("depthwise_weights",), "scope")
        for name in ("separable_conv2d", "separable_convolution2d")
    },
    "slim.batch_norm": Layer("BatchNorm", ("beta", *_MOVING), "scope"),
    "slim.layer_norm": Layer("LayerNorm", ("beta", "gamma"), "scope"),
    "slim.instance_norm": Layer("InstanceNorm", ("beta", "gamma"), "scope"),
    "slim.group_norm": Layer("GroupNorm", ("beta", "gamma"), "scope"),
    "slim.bias_add": Layer("BiasAdd", ("biases",), "scope"),
    "slim.embed_sequence": Layer("EmbedSequence", ("embeddings",), "scope"),
}
UNTRAINED = frozenset(_MOVING)

LAYER_CLASSES = {
    "layers.Dense": LAYERS["layers.dense"],
    **{f"layers.Conv{n}D": LAYERS[f"layers.conv{n}d"] for n in (1, 2, 3)},
    "layers.Conv2DTranspose": LAYERS["layers.conv2d_transpose"],
    "layers.BatchNormalization": LAYERS["layers.batch_normalization"],
}

KERAS_LAYERS = {
    **{f"keras.{name[7:]}": row for name, row in LAYER_CLASSES.items()},
    **{
        f"keras.Conv{n}DTranspose": Layer(f"conv{n}d_transpose", _AFFINE, "name", "filters")
        for n in (1, 3)
    },
    **{f"keras.Convolution{n}D": LAYERS[f"layers.conv{n}d"] for n in (1, 2, 3)},
    **{f"keras.SeparableConv{n}D": LAYERS[f"layers.separable_conv{n}d"] for n in (1, 2)},
    **{f"keras.DepthwiseConv{n}D": Layer(f"depthwise_conv{n}d", _AFFINE) for n in (1, 2)},
    **{f"keras.ConvLSTM{n}D": Layer(f"conv_lstm{n}d", _RECURRENT) for n in (1, 2, 3)},
    "keras.LSTMCell": Layer("lstm_cell", _RECURRENT),
    "keras.GRUCell": Layer("gru_cell", _RECURRENT),
    "keras.SimpleRNNCell": Layer("simple_rnn_cell", _RECURRENT),
    "keras.EinsumDense": Layer("einsum_dense", ("kernel",)),
    "keras.PReLU": Layer("p_re_lu", ("alpha",)),
    "keras.AdditiveAttention": Layer("additive_attention", ("scale",)),
    "keras.GroupNormalization": Layer("group_normalization", ("gamma", "beta")),
    "keras.RMSNormalization": Layer("rms_normalization", ("scale",)),
    "keras.MultiHeadAttention": Layer("multi_head_attention", _ATTENTION),
    "keras.GroupQueryAttention": Layer("grouped_query_attention", _ATTENTION),
    "keras.Embedding": Layer("embedding", ("embeddings",)),
    "keras.LayerNormalization": Layer("layer_normalization", ("gamma", "beta")),
    "keras.LSTM": Layer("lstm", _RECURRENT),
    "keras.GRU": Layer("gru", _RECURRENT),
    "keras.SimpleRNN": Layer("simple_rnn", _RECURRENT),
}

# What `from keras.layers import *` and the like bring, by the module's name after `keras`.
_WEIGHTLESS = (
    "Activation Add AveragePooling1D AveragePooling2D Average Concatenate Cropping2D Dot Dropout "
    "ELU Flatten GlobalAveragePooling1D GlobalAveragePooling2D GlobalMaxPooling1D Lambda Layer "
    "GlobalMaxPooling2D LeakyReLU MaxPool2D MaxPooling1D MaxPooling2D MaxPooling3D Multiply ReLU "
    "Permute RepeatVector Reshape Softmax Subtract UpSampling1D UpSampling2D ZeroPadding2D Input "
    "Bidirectional TimeDistributed RNN"
)
# Each constructs the layer of its name, and calls it.
MERGES = ("add", "average", "concatenate", "dot", "maximum", "minimum", "multiply", "subtract")
KERAS_EXPORTS = {
    "": {"Model", SEQUENTIAL, "Input", "layers", "models", "optimizers"},
    ".layers": {
        *_WEIGHTLESS.split(),
        *MERGES,
        *(row.removeprefix("keras.") for row in KERAS_LAYERS),
    },
    ".models": {"Model", SEQUENTIAL},
    ".optimizers": {"Adam", "AdamW", "SGD", "RMSprop", "Adagrad", "Adadelta", "Nadam", "Adamax"},
}

CELLS = {
    "BasicRNNCell": Cell("basic_rnn_cell", _AFFINE),
    "BasicLSTMCell": Cell("basic_lstm_cell", _AFFINE),
    "LSTMCell": Cell("lstm_cell", _AFFINE),
    "LSTMBlockCell": Cell("lstm_cell", _AFFINE),
    "GRUCell": Cell("gru_cell", tuple(f"{g}/{v}" for g in ("gates", "candidate") for v in _AFFINE)),
    "LayerNormBasicLSTMCell": Cell("layer_norm_basic_lstm_cell", ("kernel",)),
    "NASCell": Cell("nas_cell", ("recurrent_kernel", "kernel")),
    "UGRNNCell": Cell("ugrnn_cell", _AFFINE),
    "SRUCell": Cell("sru_cell", _AFFINE),
    "IndRNNCell": Cell("ind_rnn_cell", ("kernel_w", "kernel_u", "bias")),
}

# Wrappers of one cell. An empty default opens no scope.
WRAPPERS = {
    "DropoutWrapper": Cell("", ()),
    "ResidualWrapper": Cell("", ()),
    "DeviceWrapper": Cell("", ()),
    "HighwayWrapper": Cell("", ()),
    "CompiledWrapper": Cell("", ()),
    "OutputProjectionWrapper": Cell("output_projection_wrapper", _AFFINE),
    "InputProjectionWrapper": Cell("input_projection_wrapper", _AFFINE),
    "EmbeddingWrapper": Cell("embedding_wrapper", ("embedding",)),
    "AttentionWrapper": Cell("attention_wrapper", ()),
    "AttentionCellWrapper": Cell("attention_cell_wrapper", _AFFINE),
}

_ONE = (("cell", 0, ""),)
_BOTH = (("cell_fw", 0, "fw"), ("cell_bw", 1, "bw"))
_THIRD = (("cell", 2, ""),)
RNNS = {
    "dynamic_rnn": Rnn("rnn", _ONE, 1, 8),
    "static_rnn": Rnn("rnn", _ONE, 1, 5),
    "rnn": Rnn("RNN", _ONE, 1, 5),
    "raw_rnn": Rnn("rnn", _ONE, 1, 4),
    "static_state_saving_rnn": Rnn("rnn", _ONE, 1, 5),
    "bidirectional_dynamic_rnn": Rnn("bidirectional_rnn", _BOTH, 2, 10),
    "static_bidirectional_rnn": Rnn("bidirectional_rnn", _BOTH, 2, 7),
    "bidirectional_rnn": Rnn("BiRNN", _BOTH, 2, 7),
    "rnn_decoder": Rnn("rnn_decoder", _THIRD, 0, 4),
    "attention_decoder": Rnn("attention_decoder", (("cell", 3, ""),), 0, 8, ("AttnW_0", "AttnV_0")),
    "embedding_rnn_decoder": Rnn("embedding_rnn_decoder", _THIRD, 0, 8, ("embedding",)),
    # These copy or wrap their cell, so only a variable that each call makes is listed.
    "basic_rnn_seq2seq": Rnn("basic_rnn_seq2seq", (), 0, 4, ("rnn/cell/kernel",)),
    "embedding_rnn_seq2seq": Rnn(
        "embedding_rnn_seq2seq", (), 0, 9, ("rnn/embedding_wrapper/embedding",)
    ),
    "embedding_attention_seq2seq": Rnn(
        "embedding_attention_seq2seq", (), 0, 10, ("rnn/embedding_wrapper/embedding",)
    ),
    "stack_bidirectional_dynamic_rnn": Rnn("stack_bidirectional_rnn", (), 2),
    "stack_bidirectional_rnn": Rnn("stack_bidirectional_rnn", (), 2),
    "dynamic_decode": Rnn("decoder", (("decoder", 0, ""),), 1, 6, counts_on=True),
}

OPTIMIZER_SLOTS = {
    "GradientDescentOptimizer": "",
    "ProximalGradientDescentOptimizer": "",
    "AdamOptimizer": "Adam",
    "LazyAdamOptimizer": "Adam",
    "NadamOptimizer": "Adam",
    "MomentumOptimizer": "Momentum",
    "RMSPropOptimizer": "RMSProp",
    "AdagradOptimizer": "Adagrad",
    "AdadeltaOptimizer": "Adadelta",
    "FtrlOptimizer": "Ftrl",
}

DRAWS = "sample dequeue dequeue_many dequeue_up_to"  # methods that give a new value on each call
_FLOW = {
    "input": "placeholder sparse_placeholder placeholder_with_default get_next Input",
    "subtract": "subtract sub Sub Subtract",
    "distance": "squared_difference mean_squared_error absolute_difference cosine_distance",
    "add": "add add_n Add AddV2",
    "concat": "concat stack pack concatenate Concatenate",
    "slice": "split unstack unpack slice strided_slice StridedSlice GetItem SlicingOpLambda",
    "reverse": "reverse reverse_v2 reverse_sequence",
    "assign": "assign assign_sub assign_add",
    "lookup": "embedding_lookup gather embedding_lookup_sparse",
    "random": "dropout alpha_dropout random_normal random_uniform truncated_normal normal uniform "
    "multinomial categorical random_gamma random_poisson random_shuffle shuffle random_crop "
    "random_flip_left_right random_flip_up_down random_brightness random_contrast random_hue "
    "random_saturation sample_distorted_bounding_box batch shuffle_batch py_func py_function "
    "Dropout SpatialDropout1D SpatialDropout2D AlphaDropout GaussianDropout GaussianNoise "
    f"numpy_function {DRAWS}",
    "shape": "shape size rank zeros_like ones_like zero_state",
    "session": "Session InteractiveSession",
    "initialize": "global_variables_initializer initialize_all_variables variables_initializer",
    "seed": "set_random_seed",
    "bundle": "merge merge_all merge_all_summaries group tuple no_op",
}
# The modules and calls that neither read nor add to the default graph.
GRAPH_FREE = frozenset(
    "app errors flags gfile io logging ConfigProto GPUOptions RunMetadata RunOptions Coordinator "
    "Summary FileWriter checkpoint_exists get_checkpoint_state latest_checkpoint".split()
)
FLOW_KINDS = {name: NodeKind(kind) for kind, names in _FLOW.items() for name in names.split()}
FLOW_KINDS.update(dict.fromkeys(RNNS, NodeKind.RNN))


@cache
def row_name(dotted: str) -> str:
    """`slim.conv2d` for `tensorflow.contrib.layers.conv2d`; a bare name where that is unique."""
    *modules, name = dotted.split(".")
    if "slim" in modules or "tf_slim" in modules or {"contrib", "layers"} <= set(modules):
        return f"slim.{name}"
    if tensorpack.PACKAGE in modules:
        return f"{tensorpack.PACKAGE}.{name}"
    if "legacy_tf_layers" in modules:
        return f"layers.{name}"
    if "keras" in modules or "tf_keras" in modules:
        is_legacy = any("legacy" in module for module in modules) and "optimizers" not in modules
        return name if is_legacy else f"keras.{name}"
    return f"layers.{name}" if "layers" in modules else name


def name_slot(api: str) -> tuple[str, int | None, str] | None:
    """The keyword and position by which a call is named, and its default name."""
    if api in LAYERS:
        return LAYERS[api].name_argument, None, LAYERS[api].default
    if api.startswith("keras."):
        return "name", None, ""
    if api in RNNS:
        return "scope", RNNS[api].scope_position, RNNS[api].default
    if api in REPEATERS:
        return "scope", None, api[5:].title()
    if api in ("get_variable", "get_local_variable", "slim.variable", "slim.model_variable"):
        return "name", 0, ""
    if api.removeprefix(f"{tensorpack.PACKAGE}.") in tensorpack.LAYERS:
        return "name", 0, ""
    return None
