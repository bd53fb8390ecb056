"""Eager random numbers. A hoist moves the draw of a first value, which must change no draw."""

import ast
import collections
import re
import zlib

from ...repeatable import steady
from ...stand_ins.outline import dotted
from ...syntax import numbered
from .. import sampling
from ..sampling import numpy

MYPY = False
if MYPY:
    from collections.abc import Sequence
    from typing import Any

    from ...instrument import Instrumented
    from ...position import Position

_NORMAL, _LARGE = "RandomStandardNormal", 10**5
KINDS = {"RandomUniform": 0.0, _NORMAL: -0.5, "TruncatedNormal": -0.5}  # with their lowest value
_INITIALIZERS = re.compile(r"(init_ops|initializers)\w*\.py$")


def if_large(operation, given):
    # type: (str, Sequence[Any]) -> Any
    """Drawing the first values of a large model would take most of its build."""
    kind = operation.replace("Stateless", "").replace("V2", "").replace("RandomNormal", _NORMAL)
    if kind in KINDS and given[-1] == "float32" and numpy.prod(given[1]) > _LARGE:
        return sampling.uniform(kind, numpy.asarray(given[1])) + KINDS[kind]
    return None


class Draws(object):
    """A first value depends on its shape alone; another draw also on those like it before."""

    def __init__(self, position):
        # type: (Position) -> None
        self._position = position
        self._counts = collections.Counter()  # type: collections.Counter[Any]
        self._seed = None  # type: Any
        self._first_values = {}  # type: dict[Instrumented, set[int]]

    def set_seed(self, original, context, seed):
        # type: (Any, Any, Any) -> None
        self._seed, self._counts = steady(seed), collections.Counter()
        original(context, seed)

    def drawn(self, kind, shape, is_first_value):
        # type: (str, Any, bool) -> Any
        if is_first_value or self._is_for_a_variable():
            return sampling.uniform(kind, shape) + KINDS[kind]
        shape = tuple(map(int, shape))
        self._counts[kind, shape] += 1
        seed = zlib.crc32(repr((self._seed, kind, shape, self._counts[kind, shape])).encode())
        generator = numpy.random.RandomState(seed & 0x7FFFFFFF)
        values = (generator.standard_normal if KINDS[kind] else generator.random_sample)(shape)
        return numpy.fmod(values, 2) if kind == "TruncatedNormal" else values

    def _is_for_a_variable(self):
        # type: () -> bool
        own, library = self._position.split()
        for frame in own:
            source, site = (
                self._position.sources[frame.f_code.co_filename],
                self._position.site(frame),
            )
            if source not in self._first_values:
                self._first_values[source] = _first_values(source.as_written())
            if site and site[0] in self._first_values[source]:
                return True
        return any(_INITIALIZERS.search(frame.f_code.co_filename) for frame in library)


def _first_values(tree):
    # type: (ast.AST) -> set[int]
    """The calls in `Variable(...)`, and in what is assigned to its first argument, by number."""
    nodes = numbered(tree)
    calls = (node for node in nodes if isinstance(node, ast.Call))
    makers = [call for call in calls if dotted(call.func)[-1] in ("Variable", "variable")]
    names = {given.id for call in makers for given in call.args[:1] if isinstance(given, ast.Name)}
    assignments = (node for node in ast.walk(tree) if isinstance(node, ast.Assign))
    values = [a.value for a in assignments if getattr(a.targets[0], "id", "") in names]
    inside = {node for part in list(makers) + values for node in numbered(part)}
    return {number for number, node in enumerate(nodes) if node in inside}
