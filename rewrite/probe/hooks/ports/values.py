"""Made-up weights and inputs under which a small difference between two models shows."""

from __future__ import absolute_import, division

import zlib

from ..sampling import numpy

MYPY = False
if MYPY:
    from collections.abc import Callable
    from typing import Any

GOLDEN = 0.618034  # its multiples spread evenly over the unit interval
_SAMPLE, _MOST_DRAWS = 20000, 64
_ROLES = (
    ("recurrent", ("recurrent_kernel",)),
    ("gamma", ("gamma",)),
    ("beta", ("beta",)),
    ("mean", ("moving_mean",)),
    ("variance", ("moving_variance",)),
)


def role_of(name):
    # type: (str) -> str
    leaf = name.partition(":")[0].rpartition("/")[2]
    return next((role for role, names in _ROLES if leaf in names), "")


def _dice(seed):
    # type: (str) -> Any
    return numpy.random.RandomState(zlib.crc32(seed.encode("utf-8")) & 0x7FFFFFFF)


def weight(offset, seed, shape, role):
    # type: (float, str, list[int], str) -> Any
    """Of both signs, so that activations tell. A variance is small, so that epsilon does."""
    if role in ("variance", "gamma"):
        low, high = (0.02, 0.06) if role == "variance" else (0.1, 0.3)
        return _dice(seed).uniform(low, high, shape).astype("float32")
    if offset and len(shape) == 1 and role != "mean":
        return _dice(seed).permutation(numpy.linspace(offset, -offset, shape[0], dtype="float32"))
    sizes = [size for size in shape if size > 1]
    scale = 1.2 / numpy.sqrt(numpy.prod(sizes[:-1])) if sizes[1:] else 0.3
    return (scale * _dice(seed).standard_normal(shape)).astype("float32")


def given(seed, shape, dtype, scale):
    # type: (str, list[int], str, float) -> Any
    """Whole numbers stay valid as indices; in a vector, as lengths and labels too."""
    if numpy.dtype(dtype).kind == "f":
        return (scale * _dice(seed).standard_normal(shape)).astype(dtype)
    if len(shape) > 1:
        ids = _dice(seed).randint(1, 4, shape)
        ids[1::2, max(shape[1] - 2, 1) :] = 0  # padding, which stands only at the end
        return ids.astype(dtype)
    number = int(seed.rpartition(" ")[2] or 0) + 1  # in binary, so that each vector is another
    return (1 + (number >> numpy.arange(shape[0]) % 3 & 1) * (scale > 1)).astype(dtype)


def pattern(shape, by_feature):
    # type: (Any, bool) -> Any
    """In the place of a random draw. `by_feature`, it is the same for a step as for a sequence."""
    steps = numpy.arange(int(numpy.prod(shape)), dtype="float64")
    steps = steps % shape[-1] if by_feature and len(shape) else steps
    return (steps * GOLDEN % 1).astype("float32").reshape(shape)


def weighted(tf, output):
    # type: (Any, Any) -> Any
    """A loss in which each element counts differently. A softmax's plain sum has no gradient."""
    flat = tf.reshape(output, [-1])
    return flat * tf.cos(tf.cast(tf.range(tf.size(flat)) % 97, flat.dtype))


def draws(draw):
    # type: (Callable[[int], Any]) -> list[Any]
    """Enough different results of an initialiser to tell its distribution from a near one."""
    found = [numpy.array(draw(0))]
    while len(found) < _MOST_DRAWS and len(found) * found[0].size < _SAMPLE:
        another = numpy.array(draw(len(found)))
        if numpy.array_equal(another, found[0]):
            break
        found.append(another)
    return found


def distribution(values):
    # type: (Any) -> list[float]
    """With the kurtosis, which tells uniform draws from normal ones of one spread."""
    mean, spread, size = moments(values)
    fourth = float(((numpy.asarray(values, "float64") - mean) ** 4).mean())
    return [mean, spread, size, fourth / spread**4 if spread > 1e-6 else 0.0]


def moments(values):
    # type: (Any) -> list[float]
    """They do not depend on how the values are laid out."""
    values = numpy.asarray(values, "float64")
    return [float(values.mean()), float(values.std()), float(values.size)]
