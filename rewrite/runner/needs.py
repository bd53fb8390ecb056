"""What a program needs of its interpreter, judged from its text."""

from __future__ import annotations

import re
from collections.abc import Iterable
from typing import NamedTuple

from rewrite.frameworks import fold
from rewrite.model.trace import MXNET, TENSORFLOW

_IMPORTS = {
    TENSORFLOW: re.compile(
        r"^\s*(?:import|from)\s+(?:[\w. ]+,\s*)*"
        r"(?:tensorflow(?:_fold)?|tf_slim|(?:tf_)?keras)\b",
        re.MULTILINE,
    ),
    MXNET: re.compile(r"^\s*(?:import|from)\s+(?:[\w. ]+,\s*)*mxnet\b", re.MULTILINE),
}
_VERSION_1 = re.compile(
    r"(?<![\w.])(?:tf|tensorflow)\."
    r"(?:placeholder|get_variable|variable_scope|Session|contrib|layers|nn\.rnn_cell|nn\.dynamic_rnn)\b"
)
_V1_LAYERS = re.compile(r"\b(?:tf|\w*v1|tf1)\.layers\.|rnn_cell|slim|\bcontrib\b")


class Needs(NamedTuple):
    frameworks: tuple[str, ...]
    features: tuple[str, ...]


def needs_of(texts: Iterable[str]) -> Needs:
    frameworks, features = set(), set()
    upgraded = False
    for text in texts:
        frameworks |= {name for name, pattern in _IMPORTS.items() if pattern.search(text)}
        upgraded = upgraded or bool(
            re.search(r"compat\.v1\s+as\s+tf\b|tf\s*=\s*[\w.]*v1\b|v1 as tf\b", text)
        )
        features |= {"v1-source"} if _VERSION_1.search(text) else set()
        features |= {"v1-layers"} if _V1_LAYERS.search(text) else set()
        features |= {
            word for word in ("contrib", "keras", "tf_keras", fold.PACKAGE) if word in text
        }
    if upgraded and "contrib" not in features:
        features.discard("v1-source")
    if "v1-source" in features:
        features.add("v1-layers")
    return Needs(tuple(sorted(frameworks)), tuple(sorted(features)))
