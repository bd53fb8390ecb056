"""What a program needs of its interpreter, judged from its text."""

from __future__ import annotations

import contextlib
import re
from collections.abc import Iterable
from typing import NamedTuple

from rewrite.frameworks import fold, tensorflow
from rewrite.model.trace import MXNET, TENSORFLOW
from rewrite.source.file import SourceFile, UnreadableError

KERAS_2, PYTHON_2 = "keras-2", "python-2"
KERAS_2_SOURCE = "Keras 2 source"
LEGACY_KERAS = "TF_USE_LEGACY_KERAS"
_IMPORTS = {
    TENSORFLOW: re.compile(
        r"^\s*(?:import|from)\s+(?:[\w. ]+,\s*)*"
        r"(?:tensorflow(?:_fold)?|tf_slim|(?:tf_)?keras)\b",
        re.MULTILINE,
    ),
    MXNET: re.compile(r"^\s*(?:import|from)\s+(?:[\w. ]+,\s*)*mxnet\b", re.MULTILINE),
}
_VERSION_1 = re.compile(rf"(?<![\w.])(?:tf|tensorflow)\.(?:{tensorflow.VERSION_1_NAMES})\b")
_V1_LAYERS = re.compile(tensorflow.VERSION_1_LAYERS)
_UPGRADED = re.compile(r"compat\.v1\s+as\s+tf\b|tf\s*=\s*[\w.]*v1\b|v1 as tf\b")
_SETS_KERAS = re.compile(
    rf"""^[^#\n]*environ\W.*{LEGACY_KERAS}['"]\s*(?:\]\s*=|[,:])\s*['"](\w+)""", re.MULTILINE
)
_ONLY_IN_PYTHON_2 = re.compile(
    r"^import (?:cPickle|urllib2)\b|^[^#\n]*(?<!six)\.(?:iteritems|has_key)\(", re.MULTILINE
)
_SAVES_WEIGHTS = re.compile(r"^[^#\n]*\.save_weights\([^#\n]*\.h(df)?5\b", re.MULTILINE)
_KERAS_BACKEND = re.compile(r"^(?:import keras\.|from keras import )backend as (\w+)", re.MULTILINE)


class Needs(NamedTuple):
    """`environment` has to be in force before the framework is imported."""

    frameworks: tuple[str, ...]
    features: tuple[str, ...]
    environment: tuple[tuple[str, str], ...] = ()


def frameworks_in(text: str) -> set[str]:
    return {name for name, pattern in _IMPORTS.items() if pattern.search(text)}


def needs_of(files: Iterable[SourceFile], environment: Iterable[tuple[str, str]] = ()) -> Needs:
    frameworks, features = set[str](), set[str]()
    upgraded, early = False, {name: value for name, value in environment if name == LEGACY_KERAS}
    for file in files:
        text = file.text
        frameworks |= frameworks_in(text)
        upgraded = upgraded or bool(_UPGRADED.search(text))
        features |= {"v1-source"} if _VERSION_1.search(text) else set()
        features |= {"v1-layers"} if _V1_LAYERS.search(text) else set()
        features |= {
            word for word in ("contrib", "keras", "tf_keras", fold.PACKAGE) if word in text
        }
        features |= {PYTHON_2} if _is_python_2(file) else set()
        features |= {KERAS_2} if _is_keras_2(text) else set()
        early |= {LEGACY_KERAS: setting[1]} if (setting := _SETS_KERAS.search(text)) else {}
    if upgraded and "contrib" not in features:
        features.discard("v1-source")
    if "v1-source" in features:
        features.add("v1-layers")
    return Needs(tuple(sorted(frameworks)), tuple(sorted(features)), tuple(early.items()))


def _is_keras_2(text: str) -> bool:
    """Keras 3 has no operations in its backend, and saves weights only as `.weights.h5`.

    A build does not tell: it may call no loss, and passes over saving that fails.
    """
    if _SAVES_WEIGHTS.search(text) and ".weights." not in text and "tf_keras" not in text:
        return True
    names = (re.findall(rf"\b{alias}\.(\w+)\(", text) for alias in _KERAS_BACKEND.findall(text))
    return any(set(called).difference(tensorflow.BACKEND_OF_KERAS_3) for called in names)


def _is_python_2(file: SourceFile) -> bool:
    with contextlib.suppress(UnreadableError):
        return file.code != file.runnable or bool(_ONLY_IN_PYTHON_2.search(file.text))
    return False
