"""Questions about which results flow where in a trace."""

from __future__ import annotations

import re
import sys
from bisect import bisect_left, bisect_right
from collections import defaultdict
from collections.abc import Callable, Container, Hashable, Iterable, Iterator, Sequence, Set
from dataclasses import dataclass
from functools import cached_property
from itertools import chain
from typing import TypeVar, cast

from rewrite.model.kinds import NodeKind
from rewrite.model.trace import (
    TOKEN_START,
    CallPath,
    CellUse,
    Origin,
    Outcome,
    Reuse,
    Site,
    Step,
    Trace,
    VariableAccess,
    within,
)

K = TypeVar("K")
T = TypeVar("T")
LOADS = (NodeKind.INITIALIZE, NodeKind.RESTORE)
_LONGEST_WAY = 40
_PLAIN_SCOPE = re.compile(r"[\w/-]+")  # a filter may also be a pattern
BOOKKEEPING = (
    NodeKind.VARIABLE,
    NodeKind.LOOKUP_VARIABLE,
    NodeKind.WEIGHTS,
    NodeKind.USE,
    NodeKind.STACK,
    NodeKind.REUSE,
    NodeKind.BLOCK,
    NodeKind.MODEL,
)


@dataclass(frozen=True)
class Instance:
    """One side of a divergence: the call, loop pass or block `prefix`, and its requests."""

    prefix: CallPath
    accesses: tuple[VariableAccess, ...]

    @property
    def step(self) -> Step:
        return self.prefix[-1]

    @property
    def time(self) -> int:
        return self.accesses[0].time


class Flow:
    def __init__(self, trace: Trace) -> None:
        self.trace = trace
        self.nodes = trace.nodes
        self._derived: dict[Hashable, object] = {}
        self._of_kinds: dict[tuple[NodeKind, ...], list[int]] = {}
        self._spans: dict[tuple[CallPath, int], range] = {}
        self._bodies: dict[tuple[CallPath, int], frozenset[int]] = {}
        self._empty_scopes: dict[int, list[str]] = {}
        self._ways: dict[frozenset[int], dict[int, list[str]]] = {}
        self._below: dict[tuple[frozenset[int], tuple[str, ...], int], frozenset[int]] = {}

    def once(self, key: Hashable, work_out: Callable[[], T]) -> T:
        """For what several rules or faults need."""
        if key not in self._derived:
            self._derived[key] = work_out()
        return cast(T, self._derived[key])

    @cached_property
    def making_inputs(self) -> set[CallPath]:
        """The calls that do, as a function does that builds a whole Keras model."""
        paths = (self.nodes[node].path for node in self.of_kind(NodeKind.INPUT))
        return {path[:depth] for path in paths for depth in range(len(path) + 1)}

    @cached_property
    def consumers(self) -> list[list[int]]:
        found: list[list[int]] = [[] for _ in self.nodes]
        for index, node in enumerate(self.nodes):
            for source in node.inputs:
                found[source].append(index)
        return found

    @cached_property
    def weights(self) -> frozenset[int]:
        """An explicit MXNet variable may as well be data, so it does not count."""
        accesses = self.trace.accesses
        return frozenset(
            r.variable for r in accesses if r.trainable and r.origin != Origin.EXPLICIT
        )

    @cached_property
    def outputs(self) -> set[int]:
        """The layers that no other layer reads."""
        layers = set(self.of_kind(NodeKind.LAYER))
        return layers - self.above(n for layer in layers for n in self.nodes[layer].inputs)

    def of_kind(self, *kinds: NodeKind) -> Sequence[int]:
        if kinds not in self._of_kinds:
            self._of_kinds[kinds] = sorted(n for kind in kinds for n in self._by_kind.get(kind, ()))
        return self._of_kinds[kinds]

    @cached_property
    def _by_kind(self) -> dict[str, list[int]]:
        found: dict[str, list[int]] = {}
        for index, node in enumerate(self.nodes):
            found.setdefault(node.kind, []).append(index)
        return found

    def kinds(self, nodes: Iterable[int]) -> set[NodeKind]:
        return {self.nodes[index].kind for index in nodes}

    def is_trained(self, nodes: Iterable[int]) -> bool:
        return not self._trained.isdisjoint(nodes)

    @cached_property
    def _trained(self) -> set[int]:
        return self.above(self.of_kind(NodeKind.OPTIMIZE))

    @cached_property
    def last_trained(self) -> dict[Site, int]:
        """For a call of a library, its latest operation that a gradient is taken through."""
        paths = ((self.nodes[node].path, node) for node in sorted(self._trained))
        return {p[-1].site: node for p, node in paths if p and p not in self.trace.arguments}

    def span(self, prefix: CallPath, time: int) -> range:
        """The nodes of the call, pass or block `prefix` that was running at `time`."""
        if (prefix, time) not in self._spans:
            start = end = time
            while start and within(self.nodes[start - 1].path, prefix):
                start -= 1
            while end < len(self.nodes) and within(self.nodes[end].path, prefix):
                end += 1
            self._spans[prefix, time] = range(start, end)
        return self._spans[prefix, time]

    def loads_between(self, first: Instance, second: Instance) -> Sequence[int]:
        """Where variables are initialised or restored after one copy, and before the other."""
        running = self.of_kind(NodeKind.SESSION, NodeKind.RUN)
        if running and running[0] > second.time:  # an initializer has only been made
            return self.between(first.time, second.time, NodeKind.RESTORE)
        return self.between(first.time, second.time, *LOADS)

    def between(self, start: int, end: int, *kinds: NodeKind) -> Sequence[int]:
        nodes = self.of_kind(*kinds)
        return nodes[bisect_right(nodes, start) : bisect_left(nodes, end)]

    def follows(self, time: int, *kinds: NodeKind) -> bool:
        """Whether a node of these kinds comes later."""
        return any(last > time for last in self.of_kind(*kinds)[-1:])

    def runs_of(self, copy: Instance) -> list[int]:
        """Where a session computes something that depends on the copy."""
        return [n for n in self.below(self.body(copy)) if self.nodes[n].kind == NodeKind.RUN]

    def trainers_of(self, copy: Instance, before: int = sys.maxsize) -> list[int]:
        """Where a gradient is taken through the copy."""
        optimizers = self.between(copy.time, before, NodeKind.OPTIMIZE)
        return sorted(self.below(self.body(copy)).intersection(optimizers)) if optimizers else []

    def accesses_under(self, copy: Instance) -> list[VariableAccess]:
        span = self.span(copy.prefix, copy.time)
        made = (self.access_at.get(time) for time in span)
        return [access for access in made if access and access.origin != Origin.SLOT]

    @cached_property
    def access_at(self) -> dict[int, VariableAccess]:
        return {access.time: access for access in self.trace.accesses}

    def uses_by_object(self, role: str) -> dict[CallPath, list[CellUse]]:
        found: dict[CallPath, list[CellUse]] = {}
        for use in (use for use in self.trace.uses if use.role == role and use.made):
            found.setdefault(use.made, []).append(use)
        return found

    def owned_by(self, makers: Container[Site]) -> frozenset[VariableAccess]:
        """The variables of the cells or layers that are constructed there."""
        return frozenset(r for r in self.trace.accesses if r.owner and r.owner[-1].site in makers)

    def body(self, copy: Instance) -> frozenset[int]:
        """The copy's operations; if it only makes variables, those that read them."""
        key = (copy.prefix, copy.time)
        if key not in self._bodies:
            inside = frozenset(n for n in self.span(*key) if self.nodes[n].kind not in BOOKKEEPING)
            own = {r.variable for r in copy.accesses}
            is_applied = any(n > copy.time and self._reads(n, own) for n in inside)
            later = (n for v in own for n in self.readers(v) if n > copy.time)
            self._bodies[key] = inside if is_applied else frozenset(later) or inside
        return self._bodies[key]

    def _reads(self, node: int, variables: set[int]) -> bool:
        inputs = self.nodes[node].inputs
        held = (self.nodes[n].inputs for n in inputs if self.nodes[n].kind == NodeKind.WEIGHTS)
        return not variables.isdisjoint(chain(inputs, *held))

    def readers(self, variable: int) -> Iterator[int]:
        for node in self.consumers[variable]:
            if self.nodes[node].kind == NodeKind.WEIGHTS:
                yield from self.consumers[node]
            elif self.nodes[node].kind not in BOOKKEEPING:
                yield node

    def users(self, copy: Instance) -> set[int]:
        """The operations that take its result directly."""
        body = self.body(copy)
        return {user for node in body for user in self.consumers[node]} - body

    def inputs(self, copy: Instance) -> frozenset[int]:
        body, span = self.body(copy), self.span(copy.prefix, copy.time)
        sources = {source for node in body for source in self.nodes[node].inputs}
        return frozenset(n for n in sources - body if n not in span and n not in self.weights)

    def ways(self, copy: Instance) -> dict[int, list[str]]:
        """For each node near below the copy, the kinds of node on the shortest way there."""
        results = self._results(copy)
        if results not in self._ways:
            ways = self._ways[results] = {node: [] for node in results}
            frontier = list(ways)
            for node in frontier:
                for consumer in self.consumers[node]:
                    if consumer not in ways and len(ways[node]) < _LONGEST_WAY:
                        ways[consumer] = [*ways[node], self.nodes[consumer].kind]
                        frontier.append(consumer)
        return self._ways[results]

    def _results(self, copy: Instance) -> frozenset[int]:
        """A placeholder that stands in the same block is none, nor what is made from it alone."""
        body = self.body(copy)
        if not (fed := {node for node in body if self.nodes[node].kind == NodeKind.INPUT}):
            return body
        own = {access.variable for access in self.accesses_under(copy)}
        return body - (self.below_until(fed, body) - self.below_until(own, body))

    def leads(self, sources: Set[int], targets: Set[int], avoid: tuple[str, ...] = ()) -> bool:
        return not self.below_until(sources, targets, avoid).isdisjoint(targets)

    def below_until(
        self, nodes: Set[int], ends: Iterable[int], avoid: tuple[str, ...] = ()
    ) -> frozenset[int]:
        """`below`, at least as far as the last of `ends`, and at most twice as far.

        So neighbours cost little, and many questions about one start share a few searches.
        """
        first = min(nodes, default=0)
        return self.below(nodes, avoid, first + 2 ** (max(ends, default=0) - first).bit_length())

    def below(
        self, nodes: Iterable[int], avoid: tuple[str, ...] = (), before: int = sys.maxsize
    ) -> frozenset[int]:
        """The nodes, and all that depend on them other than through the kinds to `avoid`.

        A node is younger than its inputs, so the search can end at the time `before`.
        """
        key = (start := frozenset(nodes)), avoid, before
        if key not in self._below:
            found, pending = set(start), list(start)
            while pending:
                users = (n for n in self.consumers[pending.pop()] if n < before)
                new = [n for n in users if n not in found and self.nodes[n].kind not in avoid]
                found.update(new)
                pending += new
            self._below[key] = frozenset(found)
        return self._below[key]

    def named(self, names: Iterable[str]) -> list[VariableAccess]:
        """The requests for any of them, in their order."""
        found = (access for name in dict.fromkeys(names) for access in self.by_name.get(name, ()))
        return sorted(found, key=lambda access: access.time)

    def _grouped(self, key: Callable[[VariableAccess], K]) -> dict[K, list[VariableAccess]]:
        found: dict[K, list[VariableAccess]] = defaultdict(list)
        for access in self.trace.accesses:
            found[key(access)].append(access)
        return found

    @cached_property
    def by_owner(self) -> dict[CallPath | None, list[VariableAccess]]:
        return self._grouped(lambda access: access.owner)

    @cached_property
    def by_name(self) -> dict[str, list[VariableAccess]]:
        return self._grouped(lambda access: access.name)

    @cached_property
    def repeats(self) -> dict[int, list[VariableAccess]]:
        """The requests for a name that was asked for before, by each operation that reads them."""
        found: dict[int, list[VariableAccess]] = {}
        for access in (later for named in self.by_name.values() for later in named[1:]):
            for node in self.readers(access.variable):
                found.setdefault(node, []).append(access)
        return found

    @cached_property
    def by_site(self) -> dict[Site, list[VariableAccess]]:
        return self._grouped(lambda access: access.path[-1].site)

    @cached_property
    def by_graph(self) -> dict[int, list[VariableAccess]]:
        return self._grouped(lambda access: access.graph)

    def graph_at(self, node: int) -> int:
        """That of the latest request for a variable."""
        accesses = self.trace.accesses
        return accesses[max(bisect_left(accesses, node, key=lambda r: r.time) - 1, 0)].graph

    @cached_property
    def all_names(self) -> str:
        """Each between slashes, so that one search finds a scope or a name."""
        return "".join(f"/{name}/" for name in self.by_name)

    @cached_property
    def collected(self) -> dict[int, set[str]]:
        """The scopes whose variables the program asks for, by graph."""
        found = defaultdict(set)
        for node in self.of_kind(NodeKind.FILTER):
            if _PLAIN_SCOPE.fullmatch(scope := self.nodes[node].label):
                found[self.graph_at(node)].add(scope)
        return found

    def empty_scopes(self, graph: int) -> list[str]:
        """Those of them in which no variable can be."""
        if graph not in self._empty_scopes:
            stems = [access.name.partition(TOKEN_START) for access in self.by_graph[graph]]
            self._empty_scopes[graph] = sorted(
                scope
                for scope in self.collected[graph]
                if not any(
                    s.startswith(scope) or (rest and scope.startswith(s)) for s, rest, _ in stems
                )
            )
        return self._empty_scopes[graph]

    @cached_property
    def reusing(self) -> dict[tuple[int, str], list[VariableAccess]]:
        """What `reuse=True` has found, by graph and name."""
        found = defaultdict(list)
        for access in (access for access in self.reused if access.reuse is Reuse.ON):
            found[access.graph, access.name].append(access)
        return found

    @cached_property
    def reused(self) -> list[VariableAccess]:
        return [access for access in self.trace.accesses if access.outcome is Outcome.REUSED]

    @cached_property
    def numbered(self) -> list[VariableAccess]:
        return [access for access in self.trace.accesses if access.numbered]

    @cached_property
    def by_variable(self) -> dict[int, list[VariableAccess]]:
        return self._grouped(lambda access: access.variable)

    def above(
        self,
        nodes: Iterable[int],
        stop_at: tuple[str, ...] = (),
        skipping: frozenset[int] = frozenset(),
    ) -> set[int]:
        """The nodes, and all that they depend on, without looking through `stop_at` kinds."""
        found = set(nodes)
        pending = list(found)
        while pending:
            node = self.nodes[pending.pop()]
            inputs = () if node.kind in stop_at else node.inputs
            new = [n for n in inputs if n not in found and n not in skipping]
            found.update(new)
            pending += new
        return found

    def from_older_graphs(self) -> set[Site]:
        """Where things are made that a model reads, though its graph was begun after them."""
        values, found = self.below(self.of_kind(NodeKind.RUN)), set[int]()
        for graph, start in self.trace.fresh_graphs.items():
            model = self.below(r.variable for r in self.by_graph[graph])
            found.update(n for n in self.above(model - values, (NodeKind.RUN,)) if n < start)
        made = (self.nodes[n] for n in found - values)
        unsure = (NodeKind.MAYBE, NodeKind.DATA, NodeKind.ARGUMENT)
        return {node.path[-1].site for node in made if node.path and node.kind not in unsure}

    def is_reversal(self, first: Iterable[int], second: Iterable[int]) -> bool:
        """Whether one side reads the other's input backwards."""
        for one, other in ((first, second), (second, first)):
            flipped = [self.nodes[n] for n in one if self.nodes[n].kind == NodeKind.REVERSE]
            if any(set(node.inputs) & set(other) for node in flipped):
                return True
        return False
