"""Made-up values that depend only on a seed's text, and results that two builds can compare."""

from __future__ import absolute_import

import base64
import collections
import hashlib
import importlib
import os
import tempfile
import zlib

MYPY = False
if MYPY:
    from typing import Any

    from ..protocol import Chunk, Summary

numpy = importlib.import_module("numpy")  # type: Any
_CHUNK = 1 << 20
_MOST_IN_MEMORY = 1 << 24
_Stored = collections.namedtuple("_Stored", "offset shape size")
_PERIOD = 1000003  # a prime, so that no two rows of a large table are equal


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
    """They stay with this process. Only chunks that are not equal to the bit travel, one by one.

    Beyond the first few, they are kept in a file with no name, and not in memory.
    """

    def __init__(self):
        # type: () -> None
        self.arrays = {}  # type: dict[str, Any]
        self.peaks = {}  # type: dict[str, float]
        self.size = 0
        self._file = None  # type: Any

    def add(self, label, values):
        # type: (str, Any) -> bool
        """Values of one label add up, as the gradients of copies do. Says if they are finite."""
        values = numpy.asarray(values, "float32")
        peak = float(max(values.max(), -values.min())) if values.size else 0.0
        self.peaks[label] = float(numpy.maximum(self.peaks.get(label, 0.0), peak))
        self.size += values.size
        if label in self.arrays:
            values = self._chunk(label, None).reshape(values.shape) + values
        is_large = self.size > _MOST_IN_MEMORY and values.size > _CHUNK // 64
        self.arrays[label] = self._stored(values) if is_large else values
        return bool(numpy.isfinite(peak))

    def _stored(self, values):
        # type: (Any) -> _Stored
        self._file = self._file or tempfile.TemporaryFile()
        self._file.seek(0, os.SEEK_END)
        stored = _Stored(self._file.tell(), values.shape, values.size)
        values.tofile(self._file)
        return stored

    def _chunk(self, label, number):
        # type: (str, int | None) -> Any
        """With no number, all of them."""
        array = self.arrays[label]
        start = (number or 0) * _CHUNK
        end = array.size if number is None else min(start + _CHUNK, array.size)
        if not isinstance(array, _Stored):
            return array.reshape(-1)[start:end]
        self._file.seek(array.offset + 4 * start)
        return numpy.fromfile(self._file, "float32", end - start)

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
        allowed = request["tolerance"] * (abs(other) + abs(other).mean()) + request["noise"]
        return {"agrees": bool((abs(own - other) <= allowed).all())}


RESULTS = Results()  # a process holds one build
