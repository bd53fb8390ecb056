"""Imports that `ModuleCache` cannot share, as they stand before one file's functions are run."""

from __future__ import annotations

from rewrite.analysis.interpreter import Interpreter
from rewrite.analysis.values import ABSENT


class ImportSnapshot:
    """What a cycle of imports binds depends on where it is entered, so its modules, and all that
    import them, are not shared. The functions of one file all enter it at the same place.
    """

    def __init__(self, m: Interpreter) -> None:
        written = {(id(state), key): state for state, key, _ in (*m.imported, *m.journal)}
        self._values = [(state, key, state.get(key, ABSENT)) for (_, key), state in written.items()]
        self._modules, self._replays = dict(m.modules), tuple(dict.fromkeys(m.replays))
        self._reuse_at_calls = frozenset(m.record.reuse_at_calls)

    @classmethod
    def of(cls, m: Interpreter) -> ImportSnapshot | None:
        """None if the imports have made anything that belongs to this run's graph."""
        return cls(m) if m.modules and not (m.effects or m.record.accesses) else None

    def restore(self, m: Interpreter) -> None:
        m.modules.update(self._modules)
        m.record.reuse_at_calls |= self._reuse_at_calls
        for replay in self._replays:
            m.replay(replay)
        for state, key, value in self._values:
            m.put(state, key, value)
