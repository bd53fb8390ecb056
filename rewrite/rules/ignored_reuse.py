"""RF106: code runs again under reuse, and its `tf.Variable`s or Keras layers ignore that."""

from __future__ import annotations

from collections.abc import Iterator

from rewrite.model.fault import IGNORED_REUSE, Fault
from rewrite.model.flow import Flow
from rewrite.model.trace import Origin, Request, Reuse, both_happen, common_suffix
from rewrite.rules.partings import by, places


def find(flow: Flow) -> Iterator[Fault]:
    trace = flow.trace
    loose = (r for r in trace.requests if r.origin in (Origin.PLAIN, Origin.KERAS) and r.trainable)
    groups = by(loose, lambda r: (r.graph, r.scope, r.path[-1].site, _role(r)))
    pairs = [pair for group in groups for pair in _repeats(group)]
    for place in places(pairs, lambda earlier, later: True):
        kind = "a Keras layer" if place.pair[1].origin is Origin.KERAS else "tf.Variable"
        yield place.fault(IGNORED_REUSE, trace, f"is a second copy: {kind} ignores reuse")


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
    """Tells the weights of one Keras layer apart."""
    return request.name.rpartition("/")[2] if request.origin is Origin.KERAS else ""
