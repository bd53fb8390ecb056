"""The values that the interpreter computes with. Constants are themselves.

All mutable state lives in dictionaries that are written through `Interpreter.put`, so that a
branch can be undone.
"""

from __future__ import annotations

import itertools
from collections.abc import Callable, Iterable
from functools import partial
from typing import TYPE_CHECKING, Any

from rewrite.model.kinds import NodeKind
from rewrite.model.trace import TOKEN_END, TOKEN_START

if TYPE_CHECKING:
    from rewrite.analysis.interpreter import Interpreter

ABSENT: Any = type("Absent", (), {})()
CONSTANTS = frozenset({str, int, float, bool, type(None), bytes})
MAX_ITEMS = 512
_MOST_COPIED = 2000  # a part that two others hold is copied for each, at every depth
_serials = itertools.count()
_REMOVALS = {"clear", "pop", "remove"}
_RUNS = ("run", "eval")
_NO_DATA = ("shape", "get_shape", "dtype", "op", "graph", "name", "device", "infer_shape")


class Raised(Exception):
    """The analysed program raises an exception here. Its argument is the type's name, if known."""


def fresh_token() -> str:
    return f"{TOKEN_START}{next(_serials)}{TOKEN_END}"


class Args:
    """`open` means that unknown `*args` or `**kwargs` may supply anything else."""

    __slots__ = ("keywords", "open", "positional")

    def __init__(
        self,
        positional: Iterable[Any] = (),
        keywords: dict[str, Any] | None = None,
        open: bool = False,
    ) -> None:
        self.positional = [*positional]
        self.keywords = keywords or {}
        self.open = open

    def get(self, name: str, position: int | None = None, default: Any = None) -> Any:
        if name in self.keywords:
            return self.keywords[name]
        if position is not None and position < len(self.positional):
            return self.positional[position]
        return Unknown() if self.open else default

    def prepend(self, first: Any) -> Args:
        return Args([first, *self.positional], self.keywords, self.open)

    def values(self) -> list[Any]:
        return [*self.positional, *self.keywords.values()]


class Value:
    is_inert = False  # true if calling it can make no variable
    is_a_scope = False  # which stands in for a name in many places, but is no string
    is_a_session = False
    has_own_equality = False  # true if it may be equal to another object

    __slots__ = ()

    def get(self, m: Interpreter, name: str) -> Any:
        return Unknown()

    def set(self, m: Interpreter, name: str, value: Any) -> None:
        """Most values keep no attributes."""

    def delete(self, m: Interpreter, name: str) -> None:
        """`del self.name`."""

    def set_item(self, m: Interpreter, index: Any, value: Any) -> None:
        """`self[index] = value`, or `del self[index]` for ABSENT."""

    def call(self, m: Interpreter, args: Args) -> Any:
        return m.opaque_call(args)

    def enter(self, m: Interpreter, body: Callable[[Any], None]) -> None:
        """Run the body of a `with` block, handing it the value for `as`."""
        body(self)

    def may_build(self, m: Interpreter) -> bool:
        """Whether calling it may yet make a variable."""
        return not self.is_inert and type(self).call is not Value.call

    def truth(self) -> bool | None:
        return True

    def pipe(self, m: Interpreter, other: Any) -> Any:
        """`self >> other` or `other >> self`; None if that means nothing special."""

    def repeat(self, m: Interpreter, times: int) -> None:
        """The value is the item of `[item] * times`."""


class Unknown(Value):
    """Anything. `node` is the flow node that it derives from, in the run `epoch`."""

    __slots__ = ("attributes", "epoch", "is_argument", "is_tensor", "node", "token")

    def __init__(self, node: int | None = None, epoch: int = 0, is_tensor: bool = False) -> None:
        self.node = node
        self.epoch = epoch
        self.is_tensor = is_tensor
        self.is_argument = False
        self.attributes: dict[Any, Any] | None = None
        self.token = ""

    def known(self) -> dict[Any, Any]:
        if self.attributes is None:
            self.attributes = {}
        return self.attributes

    def text(self) -> str:
        self.token = self.token or fresh_token()
        return self.token

    def part(self, key: Any) -> Any:
        """The same part of the same unknown is the same unknown."""
        known = self.known()
        if key not in known:
            known[key] = Unknown(None if key in _NO_DATA else self.node, self.epoch)
        return known[key]

    def get(self, m: Interpreter, name: str) -> Any:
        if name in _RUNS:
            return Native(lambda m, args: m.event(NodeKind.RUN, [self, args.get("fetches", 0)]))
        if name in m.unknown_methods:
            return Bound(self, Native(m.unknown_methods[name]))
        if name in _REMOVALS:
            self.forget_items(m)
        return self.part(name)

    def forget_items(self, m: Interpreter) -> None:
        """As a list, it may now hold others."""
        for key in [k for k in self.attributes or () if type(k) is tuple and type(k[0]) is int]:
            m.put(self.known(), key, ABSENT)

    def set(self, m: Interpreter, name: str, value: Any) -> None:
        m.put(self.known(), name, value)

    def set_item(self, m: Interpreter, index: Any, value: Any) -> None:
        if self.attributes and type(index) in (str, int) and value is not ABSENT:
            m.put(self.attributes, (index,), value)
        else:
            self.forget_items(m)

    def call(self, m: Interpreter, args: Args) -> Any:
        return m.opaque_call(args.prepend(self), is_method=self.node is not None)

    def enter(self, m: Interpreter, body: Callable[[Any], None]) -> None:
        with m.in_unknown_scope():
            body(Unknown())

    def truth(self) -> bool | None:
        return None


class Seq(Value):
    """A list, tuple or set. It is `open` when it may hold more than `items`."""

    __slots__ = ("fields", "kind", "state")

    def __init__(self, items: Iterable[Any] = (), kind: str = "list", open: bool = False) -> None:
        held = tuple(itertools.islice(items, MAX_ITEMS + 1))
        held = tuple(dict.fromkeys(held)) if kind == "set" else held
        self.kind = kind
        self.fields: tuple[str, ...] = ()
        self.state: dict[str, Any] = {"items": held, "open": open or len(held) > MAX_ITEMS}

    @property
    def items(self) -> tuple[Any, ...]:
        items: tuple[Any, ...] = self.state["items"]
        return items

    @property
    def open(self) -> bool:
        return self.state["open"] is not False

    def get(self, m: Interpreter, name: str) -> Any:
        if name in self.fields:
            return self.items[self.fields.index(name)]
        return m.method(self, name)

    def replace(self, m: Interpreter, items: Iterable[Any], unsure: bool = False) -> None:
        new = Seq(items, self.kind, unsure)
        m.put(self.state, "items", new.items[:MAX_ITEMS])
        if new.open:
            m.put(self.state, "open", True)

    def set_item(self, m: Interpreter, index: Any, value: Any) -> None:
        items = list(self.items)
        if type(index) is int and -len(items) <= index < len(items) and value is not ABSENT:
            items[index] = value
            self.replace(m, items)
        else:
            self.replace(m, [m.derived([item, value]) for item in items], unsure=True)

    def truth(self) -> bool | None:
        return None if self.open else bool(self.items)


class Table(Value):
    """A dictionary. It is `open` when it may hold more than `entries`."""

    __slots__ = ("entries", "owner", "state")

    def __init__(self, entries: dict[Any, Any] | None = None, open: bool = False) -> None:
        self.entries = {} if entries is None else entries
        self.state = {"open": open}
        self.owner: Record | None = None  # whose attributes these are

    def store(self, m: Interpreter, key: Any, value: Any) -> None:
        m.put(self.entries, key, value)
        if self.owner:
            self.owner.set(m, key, value)

    def set_item(self, m: Interpreter, index: Any, value: Any) -> None:
        if type(index) is not slice:
            self.store(m, key_of(index), value)

    @property
    def open(self) -> bool:
        return self.state["open"] is not False

    def get(self, m: Interpreter, name: str) -> Any:
        return m.method(self, name)

    def truth(self) -> bool | None:
        return None if self.open else bool(self.entries)


class Range(Value):
    """`stop` is None where the count is unknown."""

    __slots__ = ("start", "step", "stop")
    has_own_equality = True

    def __init__(self, start: Any, stop: int | None, step: int) -> None:
        self.start, self.stop, self.step = start, stop, step

    def truth(self) -> bool | None:
        return None


class Record(Value):
    """Named values and nothing else, such as parsed options."""

    __slots__ = ("attributes", "rest")

    def __init__(self, attributes: dict[str, Any]) -> None:
        self.attributes, self.rest = attributes, Unknown()

    def get(self, m: Interpreter, name: str) -> Any:
        if name in self.attributes:
            return self.attributes[name]
        return self.as_table(m) if name == "__dict__" else self.rest.part(name)

    def set(self, m: Interpreter, name: str, value: Any) -> None:
        m.put(self.attributes, name, value)

    def as_table(self, m: Interpreter) -> Table:
        table = Table({name: self.get(m, name) for name in self.attributes})
        table.owner = self
        return table


def snapshot(m: Interpreter, whole: Any) -> Any:
    """A list, dictionary or set of options with what it holds now. It may hold itself."""
    room = iter(range(_MOST_COPIED))

    def copied(value: Any, holders: tuple[Value, ...]) -> Any:
        if not isinstance(value, Seq | Table | Record):
            return value
        if value in holders or next(room, None) is None:
            return Unknown()
        inner = partial(copied, holders=(*holders, value))
        if isinstance(value, Seq):
            copy = Seq(map(inner, value.items), value.kind, value.open)
            copy.fields = value.fields
            return copy
        table = value if isinstance(value, Table) else value.as_table(m)
        entries = {key: inner(item) for key, item in table.entries.items()}
        if isinstance(value, Table):
            return Table(entries, value.open)
        record = Record(entries)
        record.rest = value.rest
        return record

    return copied(whole, ())


Handler = Callable[["Interpreter", Args], Any]


class Native(Value):
    __slots__ = ("handler",)

    def __init__(self, handler: Handler) -> None:
        self.handler = handler

    def call(self, m: Interpreter, args: Args) -> Any:
        return self.handler(m, args)


class Bound(Value):
    __slots__ = ("function", "receiver")
    has_own_equality = True

    def __init__(self, receiver: Any, function: Any) -> None:
        self.receiver, self.function = receiver, function

    def call(self, m: Interpreter, args: Args) -> Any:
        return m.call(self.function, args.prepend(self.receiver))


class Block(Value):
    """A context manager, given as a function that runs the body."""

    __slots__ = ("run",)

    def __init__(self, run: Callable[[Callable[[Any], None]], None]) -> None:
        self.run = run

    def enter(self, m: Interpreter, body: Callable[[Any], None]) -> None:
        self.run(body)


def truth(value: Any) -> bool | None:
    if isinstance(value, Value):
        return value.truth()
    if type(value) is str and value.startswith(TOKEN_START) and value.endswith(TOKEN_END):
        return None
    return bool(value)


def is_constant(value: Any) -> bool:
    return type(value) in CONSTANTS and (type(value) is not str or TOKEN_START not in value)


def text_of(value: Any) -> str:
    if type(value) in CONSTANTS:
        return str(value)
    return value.text() if isinstance(value, Unknown) else fresh_token()


def key_of(value: Any) -> Any:
    """A dictionary key that is equal only for values that are surely equal."""
    if type(value) is Seq and value.kind == "tuple" and not value.open:
        return tuple(map(key_of, value.items))
    return value


def value_of(key: Any) -> Any:
    return Seq(map(value_of, key), "tuple") if type(key) is tuple else key


def is_settled(key: Any) -> bool:
    """Whether a key is surely unequal to every other settled key."""
    if type(key) is tuple:
        return all(map(is_settled, key))
    return is_constant(key) or (isinstance(key, Value) and not isinstance(key, Unknown | Seq))
