"""Made-up values that depend only on a seed's text, and digests to compare results by."""

from __future__ import absolute_import

import importlib
import zlib

MYPY = False
if MYPY:
    from typing import Any

MOST_VALUES = 3 * 10**7
numpy = importlib.import_module("numpy")  # type: Any


def uniform(seed, shape):
    # type: (str, Any) -> Any
    state = numpy.random.RandomState(zlib.crc32(repr(str(seed)).encode("utf-8")) & 0x7FFFFFFF)
    return numpy.asarray(state.uniform(0.1, 0.9, shape))


def weights(seed, shape):
    # type: (str, Any) -> Any
    """A vector may be a variance, so it stays positive; a matrix is scaled not to overflow."""
    values = uniform(seed, shape)
    return values if len(shape) < 2 else (values - 0.45) * 3 / numpy.sqrt(values.size) ** 0.75


def digest(seed, values):
    # type: (str, Any) -> list[float] | None
    """A projection, which is linear and so can be summed over copies, and its scale."""
    values = numpy.asarray(values, "float64")
    if not numpy.isfinite(values).all():
        return None
    direction = uniform(seed + " direction", values.shape)
    return [float((values * direction).sum()), float(abs(values).sum())]
