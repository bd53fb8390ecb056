"""All vocabulary. A word may say what a structure is, or raise a doubt. It never decides."""

from __future__ import annotations

import re

from rewrite.model.fault import Intent

NAME = {"name", "scope", "prefix", "tag"}
REUSE = {"reuse"}
MODE = {"train", "training"}
LOADING = {"saver", "restore", "load", "checkpoint", "pretrained"}
SETTINGS = {"args", "flags", "config", "cfg", "hparams", "hps", "params", "options", "opts"}
VARIABLES = {"vars", "variables", "params", "parameters", "weights"}
NOISE = {"noise", "eps", "epsilon"}
TRAINABLE = "trainable"
TARGET = {"target", "targ", "slow"}  # of the network that trails the trained one
KINDS_OF_LAYER = set(
    "layer block unit dense fc fully linear affine projection conv deconv convolution downsample "
    "upsample norm normalize batchnorm layernorm bn ln prelu highway attention attn ff ffn "
    "feedforward mlp res residual resblock bottleneck gru lstm rnn".split()
)
SIZE_ARGUMENTS = {"input_dim", "output_dim", "num_hidden", "num_filter", "units", "filters"}

# What a loop counts.
STEP = {"step", "steps"}
EXTENT = {"length", "len", "horizon"}
TIME = {"t", "time", "timestep", "timesteps", "seq", "sequence", "unroll"} | STEP | EXTENT
TIME |= {"frame", "frames", "word", "words", "token", "tokens"}
LAYER = {"layer", "layers", "nlayers", "nlayer"}
UNIT = {"unit", "units"}  # as ResNet calls its blocks
RESIDUAL = {"unit", "res", "residual", "bottleneck"}
RECURRENT = {"rnn", "gru", "lstm", "cell", "recurrent", "recursive"}
LEVEL = {"depth", "level", "levels"}
DEPTH = {"block", "blocks", "stage", "stages", "stack", "stacks"} | LAYER | LEVEL
RESOLUTION = {"level", "levels", "stride", "strides", "scale", "scales"}
PYRAMID = {"pyramid", "fpn", "rpn"}
NETWORK = {"net", "network", "model", "encoder", "decoder", "enc", "dec", "hidden", "conv", "mlp"}
NETWORK |= {"cnn", "rnn", "dense", "res", "resnet", "unet", "highway", "transformer", "pyramid"}
COUNT = {"n", "num", "nb", "number", "of", "count", "max", "total"}
SIZE = {"sizes", "dims", "widths", "units", "filters", "channels", "hiddens", "dilations"}
RECURSION = {"recursion", "recursions", "recursive", "recurrence", "recurrences"}
REPEATS = {"iterations", "iters", "hops", "rounds"} | RECURSION | TIME
DEVICE = {"gpu", "gpus", "device", "devices", "replica", "replicas", "ngpu", "ngpus"}
MEMBER = {"head", "task", "agent", "expert", "member", "model", "worker", "hop", "bucket"}
BUCKET = {"bucket", "buckets"}
EPOCH = {"epoch", "epochs", "episode", "episodes"}
STATE = {"state", "states"}
CELL = {"cell"}

STEPPING = {"dynamics", "transition", "rollout"}
KINDS_OF_DATA = (
    {"image", "images", "img", "picture", "photo", "rgb", "visual"},
    {"audio", "sound", "speech", "wav"},
    {"text", "caption", "captions"},
    {"video"},
    {"depth", "thermal", "infrared", "lidar"},
    {"user", "users"},
    {"item", "items"},
)

# What the author says of the weights.
TWIN_NETWORKS = {"siamese", "triplet"}
_SIDES = "left/right pos/neg positive/negative anchor/positive real/fake".split()
COMMON = {"shared", "share", "tied", "common"}
TIED_LAYER = {"shared", "tied", "recurrent"}
TYING = {"shared", "share", "shares", "sharing", "tied", "tying", "tie"}
CHOICE_OF_TYING = TYING | {"untied", "unshared", "untie"}
LOOSE_TYING = TYING | {"same", "reused"}
# Patterns, left for `re` to compile on first use: most runs need none of them.
OWN_WEIGHTS = (
    r"\b(own|separate|independent|untied|unshared)\W+(\w+\W+)?"
    r"(weights|parameters|encoders?|networks?|heads?)"
)
PHRASES = {
    Intent.SHARE: (
        r"siamese|\b(shared?s?|sharing|tied|same)\W+(\w+\W+)?(weights|parameters|encoder|network)"
        r"|\b(weights|parameters)\W+(are\W+)?(shared|tied)|weight[- ](sharing|tying)"
        r"|\bboth\b.*\b(through|by|uses?|shares?) (the same|one)\b"
        r"(?! (\w+ )?(architecture|structure|design|shape|size|config))"
    ),
    Intent.SEPARATE: (
        rf"(^|\b(an?|two|three|of|are|is|with|as))\W*\bindependent\b|\buntied\b|\bunshared\b"
        rf"|{OWN_WEIGHTS}"
    ),
}
TIED_UNIT = r"(?i)(shared|tied)_?(layer|block)(?![a-z])"
TIED_ALONG_THE_DEPTH = (
    r"(?=.*(\b(shar(e|es|ed|ing)|tied|tying|re-?use[sd]?)\b|\bsame (\w+ )?(weights|parameters)))"
    r".*\b(all|every|each|across|between|over|through|cross)\W+(\w+\W+){0,2}"
    r"(layers?|blocks?|depth|levels?|stages?)\b"
)
OWN_FOR_EACH_STEP = (
    r"(?=.*\b(each|every|per)\W+(\w+\W+)?(time|step|timestep|iteration)\b)"
    r".*\b(own|separate|independent|different|untied|unshared)\W+(\w+\W+)?"
    r"(weights|parameters|(sub-?)?net(work)?s?|layers?)\b"
    r"|.*\b(one|a)\W+(sub-?)?net(work)?\W+(per|for each|for every)\W+(time|step|timestep)"
)
PADDING = r"""(?i)['"]same['"]"""
DENIAL = r"\b(not|no|never|without|unlike|instead|pseudo|whether|either)\b|n't|\?"


def words_in(text: str) -> set[str]:
    return {word.lower() for word in re.findall(r"[A-Z]+(?![a-z])|[A-Z]?[a-z]+", text)}


def parts_in(text: str) -> set[str]:
    """Its words and its numbers."""
    return words_in(text) | set(re.findall(r"\d+", text))


def twins_in(one: str, other: str) -> str | None:
    """As `left/right`, if each text names one side of what is usually one network."""
    ours, theirs = words_in(one) - words_in(other), words_in(other) - words_in(one)
    fitting = (s for s in _SIDES if all(own & set(s.split("/")) for own in (ours, theirs)))
    return next(fitting, None)
