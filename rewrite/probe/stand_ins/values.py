"""The object that takes the place of a value that the program could not get.

It settles nothing until it is used: `len` makes it a size, `.shape` an array, `==` a word.
"""

from __future__ import absolute_import, division

import dis
import importlib
import numbers
import operator
import sys
import zlib

from ..syntax import MADE_UP_TEXT

MYPY = False
if MYPY:
    from collections.abc import Callable, Iterator
    from types import FrameType
    from typing import Any

    from ..protocol import Choices
    from .runtime import StandIns

_PRIMES = [n for n in range(5, 400) if all(n % d for d in range(2, n))]
_ROUND_SIZES = (64, 96)  # large enough to be pooled five times, and divisible among heads
_SAME_SHAPE = frozenset("astype copy tolist numpy asnumpy values T cpu strip lower decode".split())
_SAME_TYPE = frozenset("reshape flatten ravel squeeze transpose swapaxes".split())
_VECTORS = ("bias", "vector", "label", "length", "mean", "std")
_UNPACK, _UNPACK_STARRED = dis.opmap["UNPACK_SEQUENCE"], dis.opmap.get("UNPACK_EX")
_TEXT = (str, type(b""), type(b"".decode()))


class Sizes(object):
    """Gives each unknown size a prime of its own, the same in every build."""

    def __init__(self, choices, note_use):
        # type: (Choices, Callable[[], None]) -> None
        self.choices, self.note_use = choices, note_use
        self.ordinals = dict(choices["ordinals"])
        self.declared = dict(choices["declared"])
        self.given = {}  # type: dict[str, int]
        self.arrays = []  # type: list[tuple[str, int]]
        self.alternatives = 0

    def size(self, key):
        # type: (str) -> int
        self.note_use()
        if key not in self.given:
            choices, ordinal = self.choices, self.ordinals.setdefault(key, len(self.ordinals))
            prime = _PRIMES[(ordinal + choices["shifted"]) % len(_PRIMES)]
            usual = _ROUND_SIZES[choices["shifted"]] if choices["uniform"] else prime
            self.given[key] = choices["fixed"].get(key, usual)
        return self.given[key]

    def count(self, key=None):
        # type: (str | None) -> int
        """A size that says how often something is done stays small."""
        self.note_use()
        few = 2 + self.choices["shifted"]
        return self.given.setdefault(key, few) if key else few

    def pick(self, options):
        # type: (list[Any]) -> Any
        self.note_use()
        self.alternatives = max(self.alternatives, len(options))
        return options[self.turn() % len(options)]

    def turn(self):
        # type: () -> int
        return self.choices["variant"] + self.choices["shifted"]

    def unless_shifted(self, truth):
        # type: (Any) -> bool
        self.note_use()
        return bool(truth) != self.choices["shifted"]

    def truth(self):
        # type: () -> bool
        return bool(self.pick([True, False]))

    def text(self, key):
        # type: (str) -> str
        self.note_use()
        number = zlib.crc32(key.encode()) % 4096 + self.choices["shifted"]
        return "{}_{:x}".format(MADE_UP_TEXT, number)


class Made(object):
    """What a stand-in has turned out to be. Those of one `shaped_as` have one shape."""

    def __init__(self, owner, key, label, shaped_as=None):
        # type: (StandIns, str, str, Made | None) -> None
        self.owner, self.key, self.label = owner, key, label
        self.shaped_as = shaped_as.shaped_as if shaped_as else self  # type: Made
        self.usual_rank = 1 if any(word in label.lower() for word in _VECTORS) else 2
        self.least_rank, self.known_rank = 0, 0
        self.told = []  # type: list[int | None]
        self.dtype = shaped_as.dtype if shaped_as else None  # type: Any
        self.formula = None  # type: Callable[[], Any] | None
        self.parts = {}  # type: dict[Any, Any]
        self.words = []  # type: list[Any]
        self.truth = None  # type: bool | None
        self.is_from_tensors = self.lists_paths = False

    def part(self, name, label=None):
        # type: (Any, str | None) -> Any
        if name not in self.parts:
            key = "{}.{}".format(self.key, name)
            made = Made(self.owner, key, label or self.label, self if name in _SAME_SHAPE else None)
            made.is_from_tensors = self.is_from_tensors
            made.dtype = self.dtype if name in _SAME_TYPE else made.dtype
            self.parts[name] = StandIn(made)
        return self.parts[name]

    def alike(self, formula=None):
        # type: (Callable[[], Any] | None) -> StandIn
        made = Made(self.owner, self.key, self.label, self)
        made.formula, made.is_from_tensors = formula or self.formula, self.is_from_tensors
        return StandIn(made)

    def number(self):
        # type: () -> Any
        if self.formula:
            return self.formula()
        is_fraction = self.owner.role(self.label) == "fraction"
        return 0.5 if is_fraction else self.owner.sizes.size(self.key)

    def size(self):
        # type: () -> int
        return max(int(self.number()), 1)

    def count(self):
        # type: () -> int
        return self.size() if self.formula else self.owner.sizes.count(self.key)

    def text(self):
        # type: () -> Any
        return self.word() or self.owner.sizes.text(self.key)

    def word(self):
        # type: () -> Any
        """The one among the words that it was compared with that it has claimed to be."""
        turn = self.owner.sizes.turn()
        return self.words[turn] if turn < len(self.words) else None

    def dimension(self, axis):
        # type: (int) -> int
        told = self.shaped_as.told[axis : axis + 1]
        return (told[0] if told else None) or self.owner.sizes.size(
            "{}[{}]".format(self.shaped_as.key, axis)
        )

    def reshaped(self, sizes):
        # type: (list[Any]) -> StandIn
        """The program has said what shape it has."""
        made = Made(self.owner, self.key + ".reshape", self.label)
        made.told = [size if type(size) is int and size > 0 else None for size in sizes]
        made.known_rank, made.is_from_tensors = len(sizes), self.is_from_tensors
        made.dtype = self.dtype
        return StandIn(made)

    def rank(self):
        # type: () -> int
        first = self.shaped_as
        usual = self.owner.sizes.choices["ranks"].get(first.key, first.usual_rank)
        return first.known_rank or max(first.least_rank, usual)

    def shape(self):
        # type: () -> list[int]
        sizes, key = self.owner.sizes, self.shaped_as.key
        sizes.arrays = [array for array in sizes.arrays if array[0] != key] + [(key, self.rank())]
        return [self.dimension(axis) for axis in range(self.rank())]


class _Shape(tuple):  # type: ignore[type-arg]
    """Has as many dimensions as the program asks of it."""

    made = None  # type: Any

    def __getitem__(self, index):
        # type: (Any) -> Any
        if isinstance(index, int):
            first = self.made.shaped_as
            first.least_rank = max(first.least_rank, index + 1 if index >= 0 else -index)
        return tuple(self.made.shape())[index]

    def __iter__(self):
        # type: () -> Iterator[int]
        wanted = _targets(sys._getframe(1))
        if wanted:
            self.made.shaped_as.known_rank = wanted
        sizes = self.made.shape()  # type: list[int]
        return iter(sizes)


def _targets(frame):
    # type: (FrameType) -> int
    """How many names the frame is unpacking a value into; 0 if it is doing something else."""
    opcode, count = (bytearray(frame.f_code.co_code[frame.f_lasti :][:2]) + b"\0")[:2]
    return count if opcode == _UNPACK else count + 2 if opcode == _UNPACK_STARRED else 0


def made_of(stand_in):
    # type: (StandIn) -> Made
    made = object.__getattribute__(stand_in, "__dict__")["made"]  # type: Made
    made.owner.touch()
    return made


def _key(index):
    # type: (Any) -> Any
    if isinstance(index, StandIn):
        return "?"
    is_small = isinstance(index, int) and abs(index) < 8
    return index if is_small or isinstance(index, _TEXT) else "?"


class StandIn(object):
    __array_ufunc__ = None  # NumPy then leaves arithmetic to us
    __array_priority__ = 1000

    def __new__(cls, *args):
        # type: (*Any) -> StandIn
        if len(args) == 3:  # an old interpreter takes the type of a base class for the metaclass
            for base in (made_of(base) for base in args[1] if isinstance(base, StandIn)):
                base.owner.require_outside_graph(base)
            bases = tuple(base for base in args[1] if not isinstance(base, StandIn))
            return type(args[0], bases or (object,), args[2])  # type: ignore[return-value]
        self = object.__new__(cls)
        object.__getattribute__(self, "__dict__")["made"] = args[0]
        return self

    def __mro_entries__(self, bases):
        # type: (Any) -> tuple[()]
        made_of(self).owner.require_outside_graph(made_of(self))
        return ()

    def __getattribute__(self, name):
        # type: (str) -> Any
        if name.startswith("__"):
            return object.__getattribute__(self, name)
        made = made_of(self)
        if not made.owner.is_own(sys._getframe(1)):  # a library must not take it for a tensor
            raise AttributeError(name)
        if name in made.parts:
            return made.parts[name]
        if name == "shape":
            shape = _Shape(made.shape())
            shape.made = made
            return shape
        return (
            made.rank()
            if name == "ndim"
            else made.part(name, None if name in _SAME_SHAPE else name)
        )

    def __setattr__(self, name, value):
        # type: (str, Any) -> None
        made_of(self).parts[name] = value

    def __getitem__(self, index):
        # type: (Any) -> Any
        made = made_of(self)
        if isinstance(index, (slice, tuple)):
            return made.alike()
        return made.part(_key(index), index if isinstance(index, str) else None)

    def __setitem__(self, index, value):
        # type: (Any, Any) -> None
        if isinstance(index, _TEXT):
            made_of(self).parts[index] = value

    def __delitem__(self, index):
        # type: (Any) -> None
        made_of(self).parts.pop(_key(index), None)

    def __call__(*args, **kwargs):
        # type: (*Any, **Any) -> Any
        made = made_of(args[0])
        return made.owner.call_stand_in(made, args[1:], kwargs)

    def __iter__(self):
        # type: () -> Iterator[Any]
        made = made_of(self)
        count = _targets(sys._getframe(1)) or made.owner.sizes.count()
        return iter([made.part(index) for index in range(count)])

    def __next__(self):
        # type: () -> Any
        return made_of(self).part(0)

    def __len__(self):
        # type: () -> int
        return made_of(self).dimension(0)

    def __contains__(self, item):
        # type: (Any) -> bool
        return made_of(self).owner.decide(Made(made_of(self).owner, "", ""), sys._getframe(1))

    def __bool__(self):
        # type: () -> bool
        return made_of(self).owner.decide(made_of(self), sys._getframe(1))

    __nonzero__ = __bool__

    def __eq__(self, other):
        # type: (Any) -> bool
        return _equals(self, other, sys._getframe(1))

    def __ne__(self, other):
        # type: (Any) -> bool
        return not _equals(self, other, sys._getframe(1))

    def __hash__(self):
        # type: () -> int
        return zlib.crc32(made_of(self).key.encode())

    def __enter__(self):
        # type: () -> StandIn
        return self

    def __exit__(self, *error):
        # type: (*Any) -> None
        pass

    def __index__(self):
        # type: () -> int
        return made_of(self).size()

    __int__ = __long__ = __index__

    def __float__(self):
        # type: () -> float
        return float(made_of(self).number())

    def __round__(self, digits=None):
        # type: (Any) -> StandIn
        return self

    __abs__ = __pos__ = __invert__ = __copy__ = __deepcopy__ = __round__

    def __neg__(self):
        # type: () -> Any
        return _combine(operator.mul, self, -1)

    def __str__(self):
        # type: () -> Any
        return made_of(self).text()

    __repr__ = __fspath__ = __str__

    def __format__(self, form):
        # type: (str) -> str
        made = made_of(self)
        return format(made.size() if form[-1:].isalpha() and form[-1] != "s" else made.text(), form)

    def __array__(self, dtype=None, copy=None):
        # type: (Any, Any) -> Any
        """As an operand it is one number, which fits every shape."""
        return importlib.import_module("numpy").asarray(made_of(self).number(), dtype or "float32")


def _equals(own, other, asker):
    # type: (StandIn, Any, FrameType) -> bool
    made = made_of(own)
    if isinstance(other, _TEXT) and other and made.owner.is_own(asker):
        made.words += [other] if other not in made.words else []
        made.owner.sizes.pick(made.words + [None])
        return bool(other == made.word())
    if type(other) in (int, float):
        return made.owner.sizes.unless_shifted(made.number() == other)
    return other is own


def _combine(operation, left, right):
    # type: (Callable[[Any, Any], Any], Any, Any) -> Any
    own, other = (left, right) if isinstance(left, StandIn) else (right, left)
    made = made_of(own)

    def using(value):
        # type: (Any) -> Any
        given = made_of(other).number() if isinstance(other, StandIn) else other
        try:
            return operation(value, given) if own is left else operation(given, value)
        except ZeroDivisionError:
            return value  # a few made-up rows come to no whole batch, and losses are averaged so

    if isinstance(other, _TEXT) and operation is operator.add:
        return using(made.text())
    if isinstance(other, (list, tuple) + _TEXT) and operation is operator.mul:
        return using(made.count())
    if isinstance(other, (list, tuple)) and operation is operator.add:
        is_shape = other and all(size is None or isinstance(size, int) for size in other)
        return using(type(other)(made.shape() if is_shape else own))
    if made.owner.is_framework_value(other):
        return using(made.number())
    if isinstance(other, (numbers.Number, StandIn)):
        return made.alike(lambda: using(made.number()))
    return other if hasattr(other, "shape") else made.alike()


def _define(name, operation):
    # type: (str, Callable[[Any, Any], Any]) -> None
    setattr(StandIn, "__{}__".format(name), lambda a, b: _combine(operation, a, b))
    setattr(StandIn, "__r{}__".format(name), lambda a, b: _combine(operation, b, a))


def _compare(operation):
    # type: (Callable[[Any, Any], Any]) -> Callable[[Any, Any], Any]
    def compare(own, other):
        # type: (StandIn, Any) -> Any
        is_number = isinstance(other, numbers.Number)
        made = made_of(own)
        return (
            made.owner.sizes.unless_shifted(operation(made.number(), other)) if is_number else own
        )

    return compare


for _name in "add sub mul truediv floordiv mod pow and_ or_".split():
    _define(_name.rstrip("_"), getattr(operator, _name))
_define("div", operator.floordiv)
for _operation in (operator.lt, operator.le, operator.gt, operator.ge):
    setattr(StandIn, "__{}__".format(_operation.__name__), _compare(_operation))


def holds_stand_in(value, depth=2):
    # type: (Any, int) -> bool
    kind = type(value)
    if kind in (list, tuple, dict) and depth:
        items = list(value.values() if kind is dict else value[:16])[:64]
        return any(holds_stand_in(item, depth - 1) for item in items)
    return kind is StandIn
