"""Imports that `ModuleCache` cannot share, as they stand before one file's functions are run."""

from __future__ import annotations

from rewrite.analysis.interpreter import Interpreter
from rewrite.analysis.values import ABSENT
from rewrite.model.trace import Origin


class ImportSnapshot:
    """A cycle of imports, or a layer as a default argument, makes a module depend on the run, and
    with it all that import it. Each function would pay for the top level of the whole library.

    The graph is not part of it, so it serves only to find the functions that need a full run.
    """

    def __init__(self, m: Interpreter) -> None:
        written = {(id(state), key): state for state, key, _ in (*m.imported, *m.journal)}
        self._values = [(state, key, state.get(key, ABSENT)) for (_, key), state in written.items()]
        self._modules, self._replays = dict(m.modules), tuple(dict.fromkeys(m.replays))
        self._reuse_at_calls = frozenset(m.record.reuse_at_calls)

    @classmethod
    def of(cls, m: Interpreter) -> ImportSnapshot | None:
        """None if the imports have made a variable, which a constructor may make again."""
        has_variables = any(access.origin is not Origin.OBJECT for access in m.record.accesses)
        return cls(m) if m.modules and not (has_variables or m.record.uses) else None

    def restore(self, m: Interpreter) -> None:
        m.modules.update(self._modules)
        m.record.reuse_at_calls |= self._reuse_at_calls
        for replay in self._replays:
            m.replay(replay)
        for state, key, value in self._values:
            m.put(state, key, value)
