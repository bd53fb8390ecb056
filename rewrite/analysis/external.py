"""Names from outside the project. Each library that we know has a handler for its package."""

from __future__ import annotations

from collections.abc import Callable
from functools import cache
from typing import Any, NamedTuple

from rewrite.analysis.interpreter import Interpreter
from rewrite.analysis.values import Args, Unknown, Value


class Library(NamedTuple):
    """`constant` gives the value of a name that is no function, or else None."""

    call: Callable[[Interpreter, str, Args], Any]
    constant: Callable[[Interpreter, str], Any] = lambda m, dotted: None
    subclass: Callable[[Interpreter, str, Any], Any] = lambda m, dotted, instance: None
    is_cell: Callable[[str], bool] = lambda dotted: False


LIBRARIES: dict[str, Library] = {}


class External(Value):
    def __init__(self, dotted: str) -> None:
        self.dotted = dotted
        self.library = LIBRARIES.get(dotted.partition(".")[0])
        self.interchangeable = bool(self.library and self.library.is_cell(dotted))
        self.is_inert = dotted.startswith("numpy.")
        self._members: dict[str, External] = {}

    def get(self, m: Interpreter, name: str) -> Any:
        if name in self._members:
            return self._members[name]
        if name == "__init__":  # `Base.__init__(self, ...)`
            return _BaseInitialiser()
        dotted = f"{self.dotted}.{name}"
        if constant := self.library and self.library.constant(m, dotted):
            return constant
        if dotted.count(".") >= 12:
            return Unknown()
        return self._members.setdefault(name, external(dotted))

    def call(self, m: Interpreter, args: Args) -> Any:
        return self.library.call(m, self.dotted, args) if self.library else m.opaque_call(args)

    def subclass(self, m: Interpreter, instance: Any) -> Any:
        return self.library and self.library.subclass(m, self.dotted, instance)

    def enter(self, m: Interpreter, body: Callable[[Any], None]) -> None:
        Unknown().enter(m, body)

    def truth(self) -> bool | None:
        return True if self.library else None


class _BaseInitialiser(Value):
    def call(self, m: Interpreter, args: Args) -> None:
        if base := getattr(args.get("self", 0), "base", None):
            m.call(base.get(m, "__init__"), Args(args.positional[1:], args.keywords, args.open))


@cache
def external(dotted: str) -> External:
    return External(dotted)
