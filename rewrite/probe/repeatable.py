"""Two builds can be compared only if the program draws the same numbers in both."""

from __future__ import absolute_import

import importlib
import itertools
import numbers
import random
import sys
import time

from .patching import around

MYPY = False
if MYPY:
    from collections.abc import Callable
    from typing import Any

_DAY = 24 * 3600
_fresh_seeds = itertools.count()


def fix_seeds():
    # type: () -> None
    numpy = sys.modules["numpy"].random
    for owner in (random, numpy):
        owner.seed(0)
        around(owner, "seed", _seeded)
    around(numpy, "default_rng", _seeded)


def steady(seed):
    # type: (Any) -> Any
    """0 for one that was read from the clock, in any unit, and maybe cut to 32 bits."""
    now = time.time()
    if not isinstance(seed, (numbers.Integral, float)):
        return seed
    value = float(min(seed, 2**64))
    is_whole = any(abs(value - now * unit) < _DAY * unit for unit in (1, 1e3, 1e6, 1e9))
    return 0 if is_whole or (now * 1e3 + 1e3 - value) % 2**32 < 1e4 else seed


def _seeded(original, *args, **kwargs):
    # type: (Callable[..., Any], *Any, **Any) -> Any
    seed = next(iter(args + tuple(kwargs.values())), None)
    if seed is None or steady(seed) is not seed:
        return original(next(_fresh_seeds))
    return original(*args, **kwargs)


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
    if loaders:  # only Keras 3 has them
        around(loaders.PyDataset, "__init__", _without_workers)
    generators = importlib.import_module("tensorflow.python.ops.stateful_random_ops")
    around(generators, "non_deterministic_ints", lambda _, shape, dtype: tf.ones(shape, dtype))


def _without_workers(original, dataset, *args, **kwargs):
    # type: (Callable[..., Any], Any, *Any, **Any) -> None
    original(dataset, *args, **kwargs)
    dataset.workers, dataset.use_multiprocessing = 1, False
