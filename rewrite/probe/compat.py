"""Imports the frameworks, with what old source and old wheels need on a new interpreter."""

from __future__ import absolute_import

import importlib
import os
import pkgutil
import sys
import types

from .hooks.modules import tensorflow_version
from .patching import around
from .recorder import Recorder

MYPY = False
if MYPY:
    from typing import Any

    from .protocol import Settings

_NUMPY_NAMES = {
    "bool": bool,
    "PZERO": 0.0,
    "NZERO": -0.0,
    "NINF": float("-inf"),
    "PINF": float("inf"),
    "Inf": float("inf"),
    "Infinity": float("inf"),
    "infty": float("inf"),
    "NaN": float("nan"),
    "NAN": float("nan"),
}  # type: dict[str, Any]


def load(settings, recorder):
    # type: (Settings, Recorder) -> list[Any]
    """A project may mention both frameworks; it is enough that one of them is installed."""
    wanted = [name for name in settings["frameworks"] if _is_installed(name)] or settings[
        "frameworks"
    ]
    frameworks = []  # type: list[Any]
    if "tensorflow" in wanted:
        _import_tensorflow(settings["features"])
        from .hooks.tensorflow.graphs import TensorflowHooks

        frameworks.append(TensorflowHooks(recorder))
        _finish_tensorflow(settings["features"])
        if "tensorflow_fold" in settings["features"] and _is_installed("tensorflow_fold"):
            from .hooks.fold import Fold

            Fold(recorder, frameworks[0].cells)
        if tensorflow_version() >= (2, 0) and "v1-source" not in settings["features"]:
            from .hooks.keras.eager import EagerHooks

            frameworks.append(EagerHooks(recorder))
    if "mxnet" in wanted:
        import_mxnet()
        from .hooks.mxnet.symbols import MxnetHooks

        frameworks.append(MxnetHooks(recorder))
    return frameworks


def has_two_keras():
    # type: () -> bool
    return bool({"keras", "tf_keras"} & set(sys.modules)) and _is_installed("tf_keras")


def redirects(features):
    # type: (list[str]) -> dict[str, str]
    """Source for Keras 2 imports `keras`, which is Keras 3 beside a current TensorFlow."""
    return {"keras": "tf_keras"} if "keras-2" in features and "tf_keras" in sys.modules else {}


def note_poses(stand_ins):
    # type: (Any) -> None
    _Alias.stand_ins = stand_ins


def import_mxnet():
    # type: () -> None
    """MXNet 1.9 reads names at import that NumPy has since removed."""
    numpy = importlib.import_module("numpy")  # type: Any
    original = vars(numpy).get("__getattr__")

    def lenient(name):
        # type: (str) -> Any
        if name in _NUMPY_NAMES:
            return _NUMPY_NAMES[name]
        try:
            return original(name)
        except AttributeError:
            asker = sys._getframe(1).f_globals.get("__name__", "")
            if name.startswith("_") or not asker.startswith("mxnet"):
                raise
            return lambda *args, **kwargs: NotImplemented

    if original:
        numpy.__getattr__ = lenient
    if sys.version_info >= (3, 12) and _is_installed("setuptools"):
        importlib.import_module("setuptools")  # it supplies distutils
    importlib.import_module("mxnet")


def _is_installed(name):
    # type: (str) -> bool
    if sys.version_info[0] == 2:
        return vars(pkgutil)["find_loader"](name) is not None
    return importlib.import_module("importlib.util").find_spec(name) is not None


def _import_tensorflow(features):
    # type: (list[str]) -> None
    if {"v1-layers", "keras-2"} & set(features) and _is_installed("tf_keras"):
        os.environ.setdefault("TF_USE_LEGACY_KERAS", "1")
    os.environ.setdefault("KERAS_BACKEND", "tensorflow")
    tf = importlib.import_module("tensorflow")
    if os.environ.get("TF_USE_LEGACY_KERAS") == "1" and tensorflow_version() >= (2, 0):
        importlib.import_module("tf_keras")
        # The cells are loaded lazily, and can be watched only afterwards.
        tf.compat.v1.nn.rnn_cell.MultiRNNCell  # noqa: B018
    if tensorflow_version() == (1, 1):  # its cells are there, and keep their scope
        importlib.import_module("tensorflow.contrib.rnn")
    for name in ("keras", "tf_keras"):  # their layers can be watched only once they are imported
        if name in features and _is_installed(name):
            try:
                importlib.import_module(name)
            except Exception:  # it does not fit this TensorFlow, and the program may do without
                continue


def _finish_tensorflow(features):
    # type: (list[str]) -> None
    tf = sys.modules["tensorflow"]
    if tensorflow_version() >= (2, 0):
        if "v1-source" in features:
            _pose_as_version_1(tf)
        elif not _is_installed("tensorboard"):  # in a traced function nothing is passed over
            for name in ("scalar", "histogram", "image", "audio", "text"):
                around(tf.summary, name, lambda *args, **kwargs: False)
    elif "contrib" in features:
        importlib.import_module("tensorflow.contrib")  # slow, so do it once, before the forks
        tf.contrib.layers  # noqa: B018


class _Alias(types.ModuleType):
    """A module that takes each name from the first of several that has it.

    `_real` is the module that the program would get without us.
    """

    stand_ins = None  # type: Any

    def __init__(self, name, *sources):
        # type: (str, *Any) -> None
        types.ModuleType.__init__(self, name)
        parent, _, child = name.rpartition(".")
        self._real = (
            getattr(sys.modules[parent]._real, child, None) if parent else sys.modules[name]
        )
        self._sources = sources
        self.__path__ = getattr(sources[-1], "__path__", []) if sources else []
        sys.modules[name] = self
        if parent:
            setattr(sys.modules[parent], child, self)

    def __getattr__(self, name):
        # type: (str) -> Any
        if name == "__all__":
            return [n for source in self._sources for n in dir(source) if not n.startswith("_")]
        for source in self._sources:
            if hasattr(source, name):
                frame = sys._getframe(1)
                frame = frame.f_back if frame.f_code.co_name == "_attribute" else frame  # type: ignore[assignment]
                if (
                    self.stand_ins
                    and self.stand_ins.is_own(frame)
                    and not hasattr(self._real, name)
                ):
                    self.stand_ins.note_adapted("{}.{}".format(self.__name__, name), frame)
                return getattr(source, name)
        raise AttributeError("{} has no {} on TensorFlow 2".format(self.__name__, name))


def _pose_as_version_1(tf):
    # type: (Any) -> None
    v1 = importlib.import_module("tensorflow.compat.v1")
    v1.disable_v2_behavior()
    sys.modules["tensorflow.python.framework.ops"].Tensor = tf.Tensor  # type: ignore[attr-defined]
    slim = [importlib.import_module("tf_slim")] if _is_installed("tf_slim") else []
    _Alias("tensorflow", v1, tf)
    for name in ("nn", "train", "layers", "app"):
        _Alias("tensorflow." + name, getattr(v1, name))
    _Alias("tensorflow.nn.rnn_cell", v1.nn.rnn_cell)
    _Alias("tensorflow.contrib")
    _Alias("tensorflow.contrib.rnn", v1.nn.rnn_cell, v1.nn)
    for name in ("slim", "layers", "framework"):
        _Alias("tensorflow.contrib." + name, *slim)
