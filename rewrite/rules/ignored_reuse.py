"""RF106: code runs again under reuse, and silently gets new variables all the same.

`tf.Variable` and Keras layers ignore reuse, and unnamed layers count on under AUTO_REUSE.
"""

from __future__ import annotations

from collections.abc import Iterator

from rewrite.frameworks import tensorflow as table
from rewrite.model.fault import IGNORED_REUSE, Violation
from rewrite.model.flow import Flow
from rewrite.model.trace import Origin, Outcome, Reuse, VariableAccess, both_happen, common_suffix
from rewrite.rules.divergences import by, places

_CAUSES = {
    Origin.PLAIN: "tf.Variable ignores reuse",
    Origin.KERAS: "a Keras layer ignores reuse",
    Origin.STORE: "an unnamed layer counts on under AUTO_REUSE",
}


def find(flow: Flow) -> Iterator[Violation]:
    trace = flow.trace
    for counted in (False, True):
        loose = (r for r in trace.accesses if r.trainable and _is_loose(r, counted))
        groups = by(loose, lambda r: (r.graph, _scope(r), r.path[-1].site, _role(r)))
        pairs = [pair for group in groups for pair in _repeats(group)]
        for place in places(pairs, lambda earlier, later: True):
            problem = f"is a second copy: {_CAUSES[place.pair[1].origin]}"
            yield place.violation(IGNORED_REUSE, trace, problem)


def _is_loose(access: VariableAccess, counted: bool) -> bool:
    if not counted:
        return access.origin in (Origin.PLAIN, Origin.KERAS)
    is_unnamed = access.numbered and access.api in table.LAYERS
    return is_unnamed and access.reuse is Reuse.AUTO and access.outcome is Outcome.CREATED


def _scope(access: VariableAccess) -> str:
    """An unnamed layer's own scope is what differs, so it is left out."""
    return access.scope.rpartition("/")[0] if access.origin is Origin.STORE else access.scope


def _repeats(group: list[VariableAccess]) -> Iterator[list[VariableAccess]]:
    """Each variable made without reuse, with those that the same code made under it."""
    firsts = [r for r in group if r.reuse is Reuse.OFF]
    automatic = [r for r in group if r.reuse is Reuse.AUTO]
    repeats: dict[int, list[VariableAccess]] = {}
    for access in group:
        if access.reuse in (Reuse.ON, Reuse.AUTO):
            earlier = [r for r in firsts + automatic if r.time < access.time]
            earlier = [r for r in earlier if both_happen(r.guard, access.guard)]
            twin = max(earlier, key=lambda r: common_suffix(r.path, access.path), default=None)
            if twin and twin.shape == access.shape:
                repeats.setdefault(twin.time, [twin]).append(access)
    yield from repeats.values()


def _role(access: VariableAccess) -> str:
    """Tells the weights of one layer apart."""
    return access.name.rpartition("/")[2] if access.origin is not Origin.PLAIN else ""
