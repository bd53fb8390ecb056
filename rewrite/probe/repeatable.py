"""Two builds can be compared only if the program draws the same numbers in both."""

from __future__ import absolute_import

import importlib
import itertools
import random
import sys
import time

from .patching import around

MYPY = False
if MYPY:
    from collections.abc import Callable, Container
    from typing import Any

_EPOCH, _TICK = 1.7e9, 0.125


def fix_seeds(own_files):
    # type: (Container[str]) -> None
    """Also those from the system, or from the clock as the program's own files read it."""
    numpy = sys.modules["numpy"].random
    for owner in (random, numpy):
        owner.seed(0)
        around(owner, "seed", _seeded)
    around(numpy, "default_rng", _seeded)
    readings = itertools.count()

    def clock(original, *holder):  # unlike the built-in, it is bound where a class holds it
        # type: (Callable[[], float], *Any) -> float
        is_own = sys._getframe(2).f_code.co_filename in own_files
        return _EPOCH + _TICK * next(readings) if is_own else original()

    around(time, "time", clock)


def _seeded(original, *args, **kwargs):
    # type: (Callable[..., Any], *Any, **Any) -> Any
    is_given = any(value is not None for value in args + tuple(kwargs.values()))
    return original(*args, **kwargs) if is_given else original(0)


def fix_eager_input():
    # type: () -> None
    """Threads would race for the draws of an input pipeline."""
    tf = sys.modules["tensorflow"]

    def one_at_a_time(original, dataset, *args, **kwargs):
        # type: (Callable[..., Any], Any, *Any, **Any) -> Any
        if kwargs.get("num_parallel_calls") is not None:
            kwargs["num_parallel_calls"] = 1
        return original(dataset, *(args[:1] + (1,) + args[2:] if args[1:] else args), **kwargs)

    around(tf.data.Dataset, "map", one_at_a_time)
    loaders = sys.modules.get("keras.src.trainers.data_adapters.py_dataset_adapter")
    around(getattr(loaders, "PyDataset", None), "__init__", _without_workers)
    generators = importlib.import_module("tensorflow.python.ops.stateful_random_ops")
    around(generators, "non_deterministic_ints", lambda _, shape, dtype: tf.ones(shape, dtype))


def _without_workers(original, dataset, *args, **kwargs):
    # type: (Callable[..., Any], Any, *Any, **Any) -> None
    original(dataset, *args, **kwargs)
    dataset.workers, dataset.use_multiprocessing = 1, False
