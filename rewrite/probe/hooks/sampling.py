"""Made-up values that depend only on a seed's text, and results that two builds can compare."""

from __future__ import absolute_import

import base64
import hashlib
import importlib
import zlib

MYPY = False
if MYPY:
    from typing import Any

    from ..protocol import Chunk, Summary

numpy = importlib.import_module("numpy")  # type: Any
_CHUNK = 1 << 20
_PERIOD = 1000003  # a prime, so that no two rows of a large table are equal
_TOLERANCE = 1e-3


def uniform(seed, shape):
    # type: (str, Any) -> Any
    state = numpy.random.RandomState(zlib.crc32(repr(str(seed)).encode("utf-8")) & 0x7FFFFFFF)
    size = int(numpy.prod([int(length) for length in shape]))
    values = state.uniform(0.1, 0.9, min(size, _PERIOD)).astype("float32")
    return (numpy.resize(values, size) if size > _PERIOD else values).reshape(tuple(shape))


def weights(seed, shape):
    # type: (str, Any) -> Any
    """A vector may be a variance, so it stays positive; a matrix is scaled not to overflow."""
    values = uniform(seed, shape)
    if len(shape) > 1 and values.size:
        values -= 0.45
        values *= 3 / numpy.sqrt(values.size) ** 0.75
    return values


class Results(object):
    """They stay in this process. Only chunks that are not equal to the bit travel, one by one."""

    def __init__(self):
        # type: () -> None
        self.arrays = {}  # type: dict[str, Any]
        self.peaks = {}  # type: dict[str, float]
        self.size = 0

    def add(self, label, values):
        # type: (str, Any) -> bool
        """Values of one label add up, as the gradients of copies do. Says if they are finite."""
        values = numpy.asarray(values, "float32")
        peak = float(max(values.max(), -values.min())) if values.size else 0.0
        self.peaks[label] = float(numpy.maximum(self.peaks.get(label, 0.0), peak))
        self.arrays[label] = self.arrays[label] + values if label in self.arrays else values
        self.size += values.size
        return bool(numpy.isfinite(peak))

    def _chunk(self, label, number):
        # type: (str, int) -> Any
        return self.arrays[label].reshape(-1)[number * _CHUNK : (number + 1) * _CHUNK]

    def summary(self):
        # type: () -> dict[str, Summary]
        found = {}  # type: dict[str, Summary]
        for label, array in self.arrays.items():
            chunks = (self._chunk(label, n) for n in range(-(-array.size // _CHUNK)))
            found[label] = {
                "shape": list(array.shape),
                "peak": self.peaks[label] if numpy.isfinite(self.peaks[label]) else None,
                "hashes": [hashlib.sha1(chunk.tobytes()).hexdigest() for chunk in chunks],
            }
        return found

    def answer(self, request):
        # type: (Chunk) -> dict[str, Any]
        """Gives a chunk, or with the other build's, says whether each element is close."""
        own = self._chunk(request["label"], request["number"])
        if "values" not in request:
            return {"values": base64.b64encode(own.tobytes()).decode("ascii")}
        other = numpy.frombuffer(base64.b64decode(request["values"]), "float32")
        allowed = _TOLERANCE * (abs(other) + abs(other).mean()) + request["noise"]
        return {"agrees": bool((abs(own - other) <= allowed).all())}


RESULTS = Results()  # a process holds one build
