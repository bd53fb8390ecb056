"""A module's names, and what its top level does to each run that imports it."""

from __future__ import annotations

import os
from typing import Any

from rewrite.analysis.interpreter import Env, Interpreter, Journal, Replay
from rewrite.analysis.values import ABSENT, Value


class Module(Value):
    """`location` is the module's path without `.py`, or a package's folder."""

    def __init__(self, location: str, file: str, name: str = "") -> None:
        self.location = location
        self.env = Env(file, {"__name__": name or os.path.basename(location), "__file__": file})
        self.replays: tuple[Replay, ...] = ()  # of its top level, and of what that imports
        self.is_complete = True  # its top level can have made no variable out of sight

    def get(self, m: Interpreter, name: str) -> Any:
        if name in self.env.names:
            return self.env.names[name]
        inner = m.project.load(m, os.path.join(self.location, name))
        return inner or m.project.from_star_import(m, self.env, name)

    def set(self, m: Interpreter, name: str, value: Any) -> None:
        m.put(self.env.names, name, value)

    def keep(self, m: Interpreter, written: Journal, earlier_replays: int) -> None:
        """Make the module fit for later runs, now that its top level has `written` this."""
        if replaced := self._take_back_replacements(written):

            def replace(m: Interpreter) -> None:
                for state, key, value in replaced:
                    m.put(state, key, value)

            m.replay(replace)
        self.replays = tuple(dict.fromkeys(m.replays[earlier_replays:]))

    def adopt(self, m: Interpreter) -> Module:
        """Import it as an earlier run left it."""
        for replay in self.replays:
            m.replay(replay)
        m.complete = m.complete and self.is_complete
        return self

    def _take_back_replacements(self, written: Journal) -> Journal:
        """After `config.depth = 3`, a script that does not import the module sees the old depth.

        What a module adds, as to a registry, stays for every run: it is too much to do again.
        """
        first = {(id(state), key): (state, key, old) for state, key, old in reversed(written)}
        replaced = []
        for state, key, old in first.values():
            is_addition = old is ABSENT or type(old) is tuple or (key == "open" and old is False)
            if not is_addition and state is not self.env.names:
                replaced.append((state, key, state.get(key, ABSENT)))
                state[key] = old
        return replaced
