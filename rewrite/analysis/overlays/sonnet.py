"""The base classes of Sonnet 1, which run `_build` as a template."""

from __future__ import annotations

import re
from collections.abc import Callable
from typing import Any

from rewrite.analysis.classes import Base, Instance
from rewrite.analysis.external import Library
from rewrite.analysis.interpreter import Interpreter
from rewrite.analysis.overlays.tf_store import Scope, variable_scope
from rewrite.analysis.values import Args, Block, Native, Unknown, fresh_token
from rewrite.model.trace import Reuse

_BASES = ("AbstractModule", "RNNCore")
_WORD_START = re.compile(r"(?<=[^_])(?=[A-Z][a-z])|(?<=[a-z])(?=[A-Z0-9])")


class _Module(Base):
    """It takes a counted scope when it is constructed, and reuses it from its second call."""

    def __init__(self, instance: Instance) -> None:
        self.instance = instance
        self.state: dict[str, Any] = {"scope": None, "is_connected": False}

    def get(self, m: Interpreter, name: str) -> Any:
        handlers = {
            "__init__": self._initialise,
            "__call__": self.call,
            "_enter_variable_scope": self._enter,
        }
        return Native(handlers[name]) if name in handlers else Unknown()

    def _initialise(self, m: Interpreter, args: Args) -> None:
        name = args.get("name", None, None)
        if name is None:
            name = _WORD_START.sub("_", self.instance.of.node.name).strip("_").lower()
        if args.get("custom_getter") is None and not args.open:
            with variable_scope(m, None, name) as opened:
                m.put(self.state, "scope", opened)
        m.effects += 1

    def _scope(self) -> Scope:
        own = self.state["scope"]
        return own if isinstance(own, Scope) else Scope(fresh_token(), Reuse.UNKNOWN)

    def _enter(self, m: Interpreter, args: Args) -> Block:
        def run(body: Callable[[Any], None]) -> None:
            with variable_scope(m, self._scope(), reuse=args.get("reuse", 0)) as opened:
                body(opened)

        return Block(run)

    def call(self, m: Interpreter, args: Args) -> Any:
        with variable_scope(m, self._scope(), reuse=self.state["is_connected"]):
            m.put(self.state, "is_connected", True)
            return m.call(self.instance.get(m, "_build"), args)


def _subclass(m: Interpreter, dotted: str, instance: Instance) -> _Module | None:
    is_version_1 = dotted.rpartition(".")[2] in _BASES and instance.defines("_build")
    return _Module(instance) if is_version_1 else None


LIBRARIES = {"sonnet": Library(lambda m, dotted, args: m.opaque_call(args), subclass=_subclass)}
