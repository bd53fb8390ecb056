"""MXNet's symbolic operators, `mx.rnn` cells and Gluon layers."""

from __future__ import annotations

from typing import NamedTuple

from rewrite.model.kinds import NodeKind

PACKAGES = ("mxnet",)
REUSE_ERRORS = (
    r"Duplicate names detected|Find duplicated argument name",
    r"different Parameters with the same name",
)
ENDINGS = ("_weight", "_bias", "_gamma", "_beta")
ATTRIBUTE_SCOPE = "AttrScope"
LISTING = ("list_arguments", "collect_params", "get_params", "arg_params", "arg_dict")
LOADING, TRAINING = ("load_checkpoint(", "Module.load("), (".fit(", ".update()", "Trainer(")
SELECTING = ("Mixed", "collect_params")  # by regular expressions
NAMED_BY_POSITION = ("Variable", "var", "Prefix", "params.get")
PREFIX_SCOPE = "Prefix"


class Operator(NamedTuple):
    """`inputs` follow `data` in positional order; each one left out becomes a variable."""

    inputs: tuple[str, ...]
    no_bias: bool = False


_AFFINE = ("weight", "bias")
_SCALE = ("gamma", "beta")
_LOSSES = (
    *("SoftmaxOutput", "Softmax", "SVMOutput", "CTCLoss"),
    *("LinearRegressionOutput", "LogisticRegressionOutput", "MAERegressionOutput"),
)
AUXILIARY = ("moving_mean", "moving_var")

OPERATORS = {
    "FullyConnected": Operator(_AFFINE),
    "Convolution": Operator(_AFFINE),
    "Deconvolution": Operator(_AFFINE, no_bias=True),
    "Embedding": Operator(("weight",)),
    "BatchNorm": Operator((*_SCALE, *AUXILIARY)),
    "SyncBatchNorm": Operator((*_SCALE, *AUXILIARY)),
    "LayerNorm": Operator(_SCALE),
    "InstanceNorm": Operator(_SCALE),
    "GroupNorm": Operator(_SCALE),
    "LeakyReLU": Operator(("gamma",)),
    "RNN": Operator(("parameters", "state", "state_cell")),
    **dict.fromkeys(_LOSSES, Operator(("label",))),
}

# An implicit variable inherits these from its operator; an explicit one has to be given them.
INHERITED = ("lr_mult", "wd_mult", "attr", "ctx_group")

CELL_PREFIXES = {"RNNCell": "rnn_", "LSTMCell": "lstm_", "GRUCell": "gru_"}
CELL_VARIABLES = ("i2h_weight", "i2h_bias", "h2h_weight", "h2h_bias")
CELL_WRAPPERS = ("ResidualCell", "ZoneoutCell")

GLUON_LAYERS = {
    "Dense": ("dense", _AFFINE),
    **{f"Conv{n}D{t}": ("conv", _AFFINE) for n in (1, 2, 3) for t in ("", "Transpose")},
    "Embedding": ("embedding", ("weight",)),
    "BatchNorm": ("batchnorm", (*_SCALE, "running_mean", "running_var")),
    "LayerNorm": ("layernorm", _SCALE),
    "InstanceNorm": ("instancenorm", _SCALE),
    **{name: (name.lower(), ("l0_i2h_weight", "l0_h2h_weight")) for name in ("LSTM", "GRU", "RNN")},
    **{name: (prefix[:-1], CELL_VARIABLES) for name, prefix in CELL_PREFIXES.items()},
}
# What a cell is to the Gluon cell that holds it; a wrapper only passes it on.
GLUON_CELL_HOLDERS = {
    "SequentialRNNCell": "layer",
    "HybridSequentialRNNCell": "layer",
    "BidirectionalCell": "direction",
    **dict.fromkeys((*CELL_WRAPPERS, "VariationalDropoutCell"), ""),
}
GLUON_CONTAINERS = (
    "Sequential",
    "HybridSequential",
    "Block",
    "HybridBlock",
    "Concurrent",
    "HybridConcurrent",
)

_FLOW = {
    "subtract": "elemwise_sub broadcast_sub broadcast_minus _minus _Minus _sub",
    "add": "elemwise_add broadcast_add broadcast_plus _plus _Plus add_n ElementWiseSum",
    "concat": "concat Concat stack",
    "slice": "split SliceChannel slice slice_axis",
    "reverse": "reverse flip SequenceReverse",
    "lookup": "Embedding take",
    "random": "Dropout normal uniform random_normal random_uniform",
    "output": "Group",
}
FLOW_KINDS = {name: NodeKind(kind) for kind, names in _FLOW.items() for name in names.split()}


def name_slot(api: str) -> tuple[str, int | None, str] | None:
    """The keyword and position by which a call is named, and its default name."""
    if api == "Variable":
        return "name", 0, ""
    if api.startswith("rnn."):
        return "prefix", None, CELL_PREFIXES.get(api[4:], "lstm_")
    if api.startswith("gluon."):
        return "prefix", None, ""
    return ("name", None, "") if api else None
