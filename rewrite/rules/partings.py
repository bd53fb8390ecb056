"""A fault sits where the paths of two requests part. This finds those places."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Callable, Hashable, Iterable, Iterator
from dataclasses import dataclass

from rewrite.model.fault import Copy, Fault, Parting, Rule
from rewrite.model.trace import Path, Request, Site, Step, Trace, readable

Conflict = Callable[[Request, Request], bool]
_PARTNERS_TRIED = 6


@dataclass
class _Branching:
    prefix: Path
    sides: dict[Step, list[Request]]
    is_loop: bool


@dataclass(frozen=True)
class Place:
    partings: tuple[Parting, ...]
    size: int

    @property
    def pair(self) -> tuple[Request, Request]:
        """A later request, and the earlier one that it repeats."""
        first, second = self.partings[0][:2]
        later = second.requests[0]
        return next((r for r in first.requests if r.name == later.name), first.requests[0]), later

    def fault(self, rule: Rule, trace: Trace, problem: str) -> Fault:
        earlier, later = self.pair
        first, second = self.partings[0][:2]
        names = {r.name for parting in self.partings for c in parting[1:] for r in c.requests}
        others = f" (and {len(names) - 1} more)" if len(names) > 1 else ""
        related = {earlier.path[-1].site: "first created here"}
        if first.step.site != second.step.site:
            related.setdefault(first.step.site, "first use")
        related.setdefault(later.path[-1].site, "asked for again here")
        related.pop(second.step.site, None)
        message = f"`{readable(later.name)}`{others} {problem}"
        site = second.step.site
        return Fault(
            rule, trace, message, site, tuple(related.items()), self.partings, size=self.size
        )


def by(requests: Iterable[Request], key: Callable[[Request], Hashable]) -> list[list[Request]]:
    """The groups of two or more that have one key."""
    groups: dict[Hashable, list[Request]] = defaultdict(list)
    for request in requests:
        groups[key(request)].append(request)
    return [group for group in groups.values() if len(group) > 1]


def places(groups: Iterable[list[Request]], conflict: Conflict) -> list[Place]:
    """All variables that part at the same sites make one place."""
    clusters: list[tuple[set[tuple[Site, bool]], list[_Branching]]] = []
    for branching in (b for group in groups for b in _branchings(group, 0, conflict)):
        sites = {(step.site, branching.is_loop) for step in branching.sides}
        members = [branching]
        for cluster in [c for c in clusters if c[0] & sites]:
            clusters.remove(cluster)
            sites, members = sites | cluster[0], cluster[1] + members
        clusters.append((sites, members))
    return [_place(members) for _, members in clusters]


def _branchings(requests: list[Request], depth: int, conflict: Conflict) -> Iterator[_Branching]:
    by_site: dict[Site, dict[Step, list[Request]]] = defaultdict(lambda: defaultdict(list))
    ended = [request for request in requests if len(request.path) == depth]
    for request in requests:
        if len(request.path) > depth:
            by_site[request.path[depth].site][request.path[depth]].append(request)
    prefix = requests[0].path[:depth]
    candidates = [_Branching(prefix, dict(turns), True) for turns in by_site.values()]
    whole = {next(iter(t)): [r for rs in t.values() for r in rs] for t in by_site.values()}
    candidates.append(_Branching(prefix, whole, False))
    if len(ended) > 1 and prefix:  # the repetition is inside the framework
        repeats = {prefix[-1]._replace(turn=turn): [r] for turn, r in enumerate(ended)}
        candidates.append(_Branching(prefix[:-1], repeats, True))
    for branching in candidates:
        branching.sides = _conflicting(branching.sides, conflict)
        if branching.sides:
            yield branching
    for turns in by_site.values():
        for side in turns.values():
            if len(side) > 1:
                yield from _branchings(side, depth + 1, conflict)


def _conflicting(sides: dict[Step, list[Request]], conflict: Conflict) -> dict[Step, list[Request]]:
    steps, kept = list(sides), set()
    for index, step in enumerate(steps):
        for partner in dict.fromkeys(steps[: min(index, _PARTNERS_TRIED)] + steps[:index][-1:]):
            pairs = ((a, b) for a in sides[partner][:3] for b in sides[step][:3])
            if any(conflict(a, b) for a, b in pairs):
                kept |= {partner, step}
                break
    return {step: sides[step] for step in steps if step in kept}


def _place(members: list[_Branching]) -> Place:
    merged: dict[Hashable, dict[Path, list[Request]]] = defaultdict(lambda: defaultdict(list))
    size = 0
    for branching in members:
        counts = [len(side) for side in branching.sides.values()]
        size += (sum(counts) ** 2 - sum(count**2 for count in counts)) // 2
        for step, side in branching.sides.items():
            merged[branching.prefix, side[0].graph][(*branching.prefix, step)] += side
    partings = [
        tuple(sorted((_copy(*side) for side in sides.items()), key=lambda copy: copy.time))
        for sides in merged.values()
    ]
    return Place(tuple(sorted(partings, key=lambda parting: parting[1].time)), size)


def _copy(prefix: Path, requests: list[Request]) -> Copy:
    return Copy(prefix, tuple(sorted(requests, key=lambda request: request.time)))
