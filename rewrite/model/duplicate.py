"""Two copies of a variable are at fault where their paths part. This finds those places."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Callable, Container, Hashable, Iterable, Iterator
from dataclasses import dataclass, replace
from functools import cached_property
from typing import TypeVar

from rewrite.model.fault import Violation
from rewrite.model.flow import Flow, Instance
from rewrite.model.trace import CallPath, Site, Step, VariableAccess, readable

T = TypeVar("T")
Conflict = Callable[[VariableAccess, VariableAccess], bool]
Divergence = tuple[Instance, ...]
_PARTNERS_TRIED = 6


@dataclass(frozen=True, eq=False)
class Duplicate(Violation):
    """`divergences` has an entry for each time that the program came by the faulty place."""

    divergences: tuple[Divergence, ...]
    names_differ: bool = False  # the copies of one variable go by different names

    @property
    def copies(self) -> list[Instance]:
        return [copy for divergence in self.divergences for copy in divergence]

    @cached_property
    def accesses(self) -> tuple[VariableAccess, ...]:
        return tuple(access for copy in self.copies for access in copy.accesses)

    @property
    def time(self) -> int:
        return self.divergences[0][1].time

    @property
    def depth(self) -> int:
        return len(self.divergences[0][0].prefix)

    @property
    def in_loop(self) -> bool:
        return len({copy.step.site for copy in self.divergences[0]}) == 1

    @property
    def pair(self) -> tuple[VariableAccess, VariableAccess]:
        """The earlier access, and a later one that repeats it."""
        return _pair(self.divergences[0])

    def only(self, names: Container[str]) -> Duplicate:
        """The same copies, with some of their variables."""
        narrowed = (
            [Instance(c.prefix, tuple(a for a in c.accesses if a.name in names)) for c in copies]
            for copies in self.divergences
        )
        kept = (tuple(copy for copy in copies if copy.accesses) for copies in narrowed)
        return replace(self, divergences=tuple(copies for copies in kept if len(copies) > 1))

    def stating(self, problem: str, names_differ: bool = False) -> Duplicate:
        """With what is wrong after the variable's name."""
        return replace(self, message=f"{self.message} {problem}", names_differ=names_differ)


@dataclass
class _Branching:
    prefix: CallPath
    sides: dict[Step, list[VariableAccess]]
    is_loop: bool


def by(
    accesses: Iterable[VariableAccess], key: Callable[[VariableAccess], Hashable]
) -> list[list[VariableAccess]]:
    """The groups of two or more that have one key."""
    groups: dict[Hashable, list[VariableAccess]] = defaultdict(list)
    for access in accesses:
        groups[key(access)].append(access)
    return [group for group in groups.values() if len(group) > 1]


def roots(links: Iterable[tuple[T, T]]) -> Callable[[T], T]:
    """Union-find: the function gives one answer for all that the links connect."""
    parents: dict[T, T] = {}

    def root(item: T) -> T:
        while (parent := parents.get(item, item)) != item:
            parents[item] = parents.get(parent, parent)
            item = parent
        return item

    for one, other in links:
        parents[root(one)] = root(other)
    return root


def by_model(
    groups: Iterable[list[VariableAccess]], links: Iterable[tuple[int, int]]
) -> list[list[VariableAccess]]:
    """Splits the groups into what `links` connect: two models may each have a name twice."""
    root = roots(links)
    return [part for group in groups for part in by(group, lambda access: root(access.variable))]


def duplicates(
    flow: Flow,
    groups: Iterable[list[VariableAccess]],
    conflict: Conflict = lambda earlier, later: True,
) -> list[Duplicate]:
    """All variables that part at the same sites make one fault."""
    clusters: dict[int, tuple[set[tuple[Site, bool]], list[_Branching]]] = {}
    cluster_of: dict[tuple[Site, bool], int] = {}
    branchings = (b for group in groups for b in _branchings(group, 0, conflict))
    for number, branching in enumerate(branchings):
        sites = {(step.site, branching.is_loop) for step in branching.sides}
        members = [branching]
        for met in sorted({cluster_of[site] for site in sites if site in cluster_of}):
            cluster = clusters.pop(met)
            sites, members = sites | cluster[0], cluster[1] + members
        clusters[number] = sites, members
        cluster_of |= dict.fromkeys(sites, number)
    return [_duplicate(flow, members) for _, members in clusters.values()]


def among(flow: Flow, copies: list[Instance]) -> Duplicate | None:
    """The fault that some copies of one divergence have by themselves."""
    sides: dict[str, dict[Step, list[VariableAccess]]] = defaultdict(lambda: defaultdict(list))
    for copy in copies:
        for access in copy.accesses:
            sides[access.name][copy.step].append(access)
    members = [
        _Branching(copies[0].prefix[:-1], one, False) for one in sides.values() if len(one) > 1
    ]
    return _duplicate(flow, members) if members else None


def _branchings(
    accesses: list[VariableAccess], depth: int, conflict: Conflict
) -> Iterator[_Branching]:
    by_site: dict[Site, dict[Step, list[VariableAccess]]] = defaultdict(lambda: defaultdict(list))
    ended = [access for access in accesses if len(access.path) == depth]
    for access in accesses:
        if len(access.path) > depth:
            by_site[access.path[depth].site][access.path[depth]].append(access)
    prefix = accesses[0].path[:depth]
    candidates = [_Branching(prefix, dict(iterations), True) for iterations in by_site.values()]
    whole = {next(iter(t)): [r for rs in t.values() for r in rs] for t in by_site.values()}
    candidates.append(_Branching(prefix, whole, False))
    if len(ended) > 1 and prefix:  # the repetition is inside the framework
        repeats = {
            prefix[-1]._replace(iteration=iteration): [r] for iteration, r in enumerate(ended)
        }
        candidates.append(_Branching(prefix[:-1], repeats, True))
    for branching in candidates:
        branching.sides = _conflicting(branching.sides, conflict)
        if branching.sides:
            yield branching
    for iterations in by_site.values():
        for side in iterations.values():
            if len(side) > 1:
                yield from _branchings(side, depth + 1, conflict)


def _conflicting(
    sides: dict[Step, list[VariableAccess]], conflict: Conflict
) -> dict[Step, list[VariableAccess]]:
    steps, kept = list(sides), set()
    for index, step in enumerate(steps):
        for partner in dict.fromkeys(steps[: min(index, _PARTNERS_TRIED)] + steps[:index][-1:]):
            pairs = ((a, b) for a in sides[partner][:3] for b in sides[step][:3])
            if any(conflict(a, b) for a, b in pairs):
                kept |= {partner, step}
                break
    return {step: sides[step] for step in steps if step in kept}


def _duplicate(flow: Flow, members: list[_Branching]) -> Duplicate:
    merged: dict[Hashable, dict[CallPath, list[VariableAccess]]] = defaultdict(
        lambda: defaultdict(list)
    )
    size = 0
    for branching in members:
        counts = [len(side) for side in branching.sides.values()]
        size += (sum(counts) ** 2 - sum(count**2 for count in counts)) // 2
        for step, side in branching.sides.items():
            merged[branching.prefix, side[0].graph][(*branching.prefix, step)] += side
    divergences = [
        tuple(sorted((_copy(*side) for side in sides.items()), key=lambda copy: copy.time))
        for sides in merged.values()
    ]
    divergences.sort(key=lambda divergence: divergence[1].time)
    (earlier, later), (first, second) = _pair(divergences[0]), divergences[0][:2]
    names = {r.name for divergence in divergences for copy in divergence[1:] for r in copy.accesses}
    others = f" (and {len(names) - 1} more)" if len(names) > 1 else ""
    related = {earlier.path[-1].site: "first created here"}
    related.setdefault(first.step.site, "first use")
    related.setdefault(later.path[-1].site, "asked for again here")
    related.pop(second.step.site, None)
    subject, site = f"`{readable(later.name)}`{others}", second.step.site
    return Duplicate(flow, subject, site, tuple(related.items()), tuple(divergences), size=size)


def _pair(divergence: Divergence) -> tuple[VariableAccess, VariableAccess]:
    firsts, later = divergence[0].accesses, divergence[1].accesses[0]
    return next((r for r in firsts if r.name == later.name), firsts[0]), later


def _copy(prefix: CallPath, accesses: list[VariableAccess]) -> Instance:
    return Instance(prefix, tuple(sorted(accesses, key=lambda access: access.time)))
