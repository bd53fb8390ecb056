"""A module's names, and what its top level does to each run that imports it."""

from __future__ import annotations

import os
from collections.abc import Container, Iterable, Iterator, Mapping
from functools import partial
from typing import Any

from rewrite.analysis.classes import Class, Instance
from rewrite.analysis.functions import Function
from rewrite.analysis.interpreter import Env, Interpreter, Journal, Replay
from rewrite.analysis.values import ABSENT, Args, Native, Seq, Table, Unknown, Value

Change = tuple[dict[Any, Any], Any, Any, Any]  # of a key in a state, from one value to another
_DEPTH = 2  # reaches a registry that an object or a class holds


class Definitions(Value):
    """`globals()` and the like, in which a program looks up the network that an option names.

    Writes are not followed, so the values of variables and settings are not trusted.
    """

    def __init__(self, names: Mapping[str, Any]) -> None:
        self._names = names

    def get(self, m: Interpreter, name: str) -> Any:
        return Native(self._look_up) if name in ("get", "__getitem__") else Unknown()

    def _look_up(self, m: Interpreter, args: Args) -> Any:
        found = self._names.get(name) if type(name := args.get("", 0)) is str else None
        return found if isinstance(found, Function | Class | Module) else Unknown()


class Module(Value):
    """`location` is the module's path without `.py`, or a package's folder."""

    def __init__(self, location: str, file: str, name: str = "") -> None:
        self.location = location
        self.env = Env(file, {"__name__": name or os.path.basename(location), "__file__": file})
        self.replays: tuple[Replay, ...] = ()  # of its top level, and of what that imports
        self.states: list[dict[Any, Any]] = []  # its names, and the objects in them
        self.is_complete = True  # its top level can have made no variable out of sight

    def get(self, m: Interpreter, name: str) -> Any:
        if name in self.env.names:
            return self.env.names[name]
        if name == "__dict__":
            return Definitions(self.env.names)
        inner = m.project.load(m, os.path.join(self.location, name))
        # In a cycle of imports. A program that enters it elsewhere would find the name.
        m.unshared_imports += not inner and self.location in m.project.loading
        return inner or m.project.from_star_import(m, self.env, name)

    def set(self, m: Interpreter, name: str, value: Any) -> None:
        m.put(self.env.names, name, value)

    def keep(self, m: Interpreter, written: Journal, earlier_replays: int) -> None:
        """Make the module fit for later runs, now that its top level has `written` this."""
        if changes := self._take_back(written, m.project.held):
            m.replay(partial(_do_again, changes))
        self.states = [self.env.names, *_states_in(self.env.names.values(), _DEPTH)]
        m.project.held.update((id(state), state) for state in self.states)
        self.replays = tuple(dict.fromkeys(m.replays[earlier_replays:]))

    def adopt(self, m: Interpreter) -> Module:
        """Import it as an earlier run left it."""
        for replay in self.replays:
            m.replay(replay)
        m.complete = m.complete and self.is_complete
        return self

    def _take_back(self, written: Journal, held: Container[int]) -> list[Change]:
        """After `config.depth = 3` or `registry.add(f)`, other scripts see the old state."""
        first = {(id(state), key): (state, key, old) for state, key, old in reversed(written)}
        changes = []
        for state, key, old in reversed(first.values()):
            is_addition = old is ABSENT or type(old) is tuple or (key == "open" and old is False)
            if id(state) in held or not (is_addition or state is self.env.names):
                changes.append((state, key, old, state.get(key, ABSENT)))
                if old is ABSENT:
                    state.pop(key, None)
                else:
                    state[key] = old
        return changes


def _do_again(changes: list[Change], m: Interpreter) -> None:
    """What was appended to a list follows what other modules have appended in this run."""
    for state, key, old, new in changes:
        now = state.get(key)
        if (
            type(now) is type(old) is type(new) is tuple
            and new[: len(now)] != now
            and new[: len(old)] == old
        ):
            new = (*now, *(item for item in new[len(old) :] if item not in now))
        m.put(state, key, new)


def _states_in(values: Iterable[Any], depth: int) -> Iterator[dict[Any, Any]]:
    for value in (value for value in values if isinstance(value, Seq | Table | Class | Instance)):
        for state in (getattr(value, name, None) for name in ("state", "entries", "attributes")):
            if state is not None:
                yield state
                yield from _states_in(state.values(), depth - 1) if depth else ()
