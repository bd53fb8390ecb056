"""RF106: code runs again under reuse, and silently gets new variables all the same.

`tf.Variable` and Keras layers ignore reuse, and unnamed layers count on under AUTO_REUSE.
"""

from __future__ import annotations

from collections.abc import Iterator

from rewrite.model.fault import IGNORED_REUSE, Fault
from rewrite.model.flow import Flow
from rewrite.model.trace import Origin, Outcome, Request, Reuse, both_happen, common_suffix
from rewrite.rules.partings import by, places
from rewrite.tables import tensorflow as table

_CAUSES = {
    Origin.PLAIN: "tf.Variable ignores reuse",
    Origin.KERAS: "a Keras layer ignores reuse",
    Origin.STORE: "an unnamed layer counts on under AUTO_REUSE",
}


def find(flow: Flow) -> Iterator[Fault]:
    trace = flow.trace
    for counted in (False, True):
        loose = (r for r in trace.requests if r.trainable and _is_loose(r, counted))
        groups = by(loose, lambda r: (r.graph, _scope(r), r.path[-1].site, _role(r)))
        pairs = [pair for group in groups for pair in _repeats(group)]
        for place in places(pairs, lambda earlier, later: True):
            problem = f"is a second copy: {_CAUSES[place.pair[1].origin]}"
            yield place.fault(IGNORED_REUSE, trace, problem)


def _is_loose(request: Request, counted: bool) -> bool:
    if not counted:
        return request.origin in (Origin.PLAIN, Origin.KERAS)
    is_unnamed = request.numbered and request.api in table.LAYERS
    return is_unnamed and request.reuse is Reuse.AUTO and request.outcome is Outcome.CREATED


def _scope(request: Request) -> str:
    """An unnamed layer's own scope is what differs, so it is left out."""
    return request.scope.rpartition("/")[0] if request.origin is Origin.STORE else request.scope


def _repeats(group: list[Request]) -> Iterator[list[Request]]:
    """Each variable made without reuse, with those that the same code made under it."""
    firsts = [r for r in group if r.reuse is Reuse.OFF]
    automatic = [r for r in group if r.reuse is Reuse.AUTO]
    repeats: dict[int, list[Request]] = {}
    for request in group:
        if request.reuse in (Reuse.ON, Reuse.AUTO):
            earlier = [r for r in firsts + automatic if r.time < request.time]
            earlier = [r for r in earlier if both_happen(r.guard, request.guard)]
            twin = max(earlier, key=lambda r: common_suffix(r.path, request.path), default=None)
            if twin and twin.shape == request.shape:
                repeats.setdefault(twin.time, [twin]).append(request)
    yield from repeats.values()


def _role(request: Request) -> str:
    """Tells the weights of one layer apart."""
    return request.name.rpartition("/")[2] if request.origin is not Origin.PLAIN else ""
