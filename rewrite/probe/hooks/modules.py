"""Finds the parts of TensorFlow and Keras that are loaded. Keras 2 has had several homes."""

from __future__ import absolute_import

import sys

MYPY = False
if MYPY:
    from typing import Any

_KERAS_2 = "tf_keras.src."


def tensorflow_version():
    # type: () -> tuple[int, ...]
    return tuple(map(int, sys.modules["tensorflow"].__version__.split(".")[:2]))


def _homes_of_keras_2():
    # type: () -> list[str]
    """By the version of TensorFlow: from 2.16 on, 2.13, 2.6, and before."""
    version = tensorflow_version()
    if version >= (2, 16):
        return [_KERAS_2]
    own = "keras.src." if version >= (2, 13) else "keras." if version >= (2, 6) else None
    return [_KERAS_2, own or "tensorflow.python.keras."]


def modules(*names):
    # type: (*str) -> list[Any]
    """Those of Keras 2 are asked for by the names that they have in tf-keras."""
    homes = _homes_of_keras_2()
    spellings = dict.fromkeys(name.replace(_KERAS_2, home) for name in names for home in homes)
    return [sys.modules[name] for name in spellings if name in sys.modules]


def loaded(*names):
    # type: (*str) -> list[Any]
    """The classes of these dotted names."""
    parts = (name.rpartition(".") for name in names)
    found = (getattr(module, name, None) for path, _, name in parts for module in modules(path))
    return [value for value in found if value is not None]


def is_of_keras(kind):
    # type: (Any) -> bool
    return bool(kind.__module__.startswith(("keras", "tf_keras", "tensorflow.python.keras")))
