"""Two copies side by side, with the facts that several pieces of evidence need."""

from __future__ import annotations

import ast
import re
from collections.abc import Callable, Iterator
from functools import cached_property
from itertools import combinations, pairwise

from rewrite.model.duplicate import Duplicate
from rewrite.model.fault import Evidence
from rewrite.model.flow import Instance
from rewrite.model.kinds import NodeKind, StepKind
from rewrite.model.pairing import paired
from rewrite.model.trace import Plain, Site, Step, VariableAccess
from rewrite.source.syntax import Function, last_name
from rewrite.source.workspace import Workspace

Loop = ast.For | ast.While | ast.comprehension
_NO_MEETING = (NodeKind.RUN, NodeKind.MAYBE, NodeKind.BUNDLE)
_MAX_SITES, _MAX_PASSES, _MAX_DIVERGENCES = 10, 4, 3
Heuristic = Callable[["Pair"], Evidence | None]


def words_in(text: str) -> set[str]:
    return {word.lower() for word in re.findall(r"[A-Z]+(?![a-z])|[A-Z]?[a-z]+", text)}


def loop_words(loop: Loop) -> set[str]:
    return words_in(" ".join(loop_names(loop)))


def loop_names(loop: Loop) -> list[str]:
    """The identifiers and strings in a loop's header."""
    parts = [loop.test] if isinstance(loop, ast.While) else [loop.target, loop.iter]
    nodes = [node for part in parts for node in ast.walk(part)]
    names = [last_name(n) for n in nodes if isinstance(n, ast.Name | ast.Attribute)]
    names += [n.value for n in nodes if isinstance(n, ast.Constant) and isinstance(n.value, str)]
    return [name for name in names if name != "len"]


class Pair:
    def __init__(
        self, violation: Duplicate, workspace: Workspace, a: Instance, b: Instance
    ) -> None:
        self.violation, self.flow, self.workspace = violation, violation.flow, workspace
        self.trace = violation.trace
        self.a, self.b = a, b

    def node(self, step: Step) -> ast.AST | None:
        return self.workspace.node(step.site)

    def function_at(self, site: Site) -> Function | None:
        node = self.workspace.node(site)
        return self.workspace.syntax(site.file).function(node) if node else None

    @cached_property
    def loop(self) -> Loop | None:
        node = self.node(self.a.step) if self.a.step.site == self.b.step.site else None
        return node if isinstance(node, Loop) else None

    @cached_property
    def twins(self) -> list[tuple[VariableAccess, VariableAccess]]:
        """Each request of the second copy, after its counterpart in the first."""
        sides = (self.a, list(self.a.accesses), self.b, list(self.b.accesses))
        pairs = paired(*sides, self.violation.names_differ)
        return [pair[::-1] for pair in pairs] or [(self.a.accesses[0], self.b.accesses[0])]

    def route(self, access: VariableAccess) -> tuple[Step, ...]:
        return access.path[len(self.a.prefix) :]

    def entry(self, copy: Instance) -> ast.AST | None:
        """The call by which a copy is made, also where copies are the passes of a loop."""
        steps = (copy.step, *self.route(copy.accesses[0]))
        return next((self.node(step) for step in steps if step.kind == StepKind.CALL), None)

    @cached_property
    def same_code(self) -> bool:
        return all(one.path[-1].site == other.path[-1].site for one, other in self.twins)

    @cached_property
    def chained(self) -> bool:
        """Whether the first's result is the second's input. Its gradient does not count."""
        first, second = self.flow.body(self.a), self.flow.body(self.b)
        return bool(
            self.flow.below(first, avoid=(NodeKind.OPTIMIZE, NodeKind.RUN)) & (second - first)
        )

    @cached_property
    def is_input(self) -> bool:
        return all(access.is_input for access in self.b.accesses)

    def readers(self, copy: Instance) -> set[NodeKind]:
        """The kinds of operation that take a copy's result directly."""
        body = self.flow.body(copy)
        return self.flow.kinds({user for node in body for user in self.flow.consumers[node]} - body)

    def is_trained(self, copy: Instance) -> bool:
        return NodeKind.OPTIMIZE in self.flow.kinds(self.flow.below(self.flow.body(copy)))

    def is_fed_by_weights(self, copy: Instance) -> bool:
        return bool(self.flow.above(self.flow.inputs(copy)) & self.flow.weights)

    @cached_property
    def is_lookup_table(self) -> bool:
        readers = (self.flow.consumers[r.variable] for pair in self.twins for r in pair)
        return any(NodeKind.LOOKUP in self.flow.kinds(nodes) for nodes in readers)

    def arguments(self) -> Iterator[tuple[Function | None, str, Plain, Plain]]:
        """Each plain argument on the way from the divergence to the variable, on both sides."""
        one, other = (access.path for access in self.twins[0])
        for depth in range(len(self.a.prefix), min(len(one), len(other))):
            first, second = (self.trace.arguments.get(path[:depth], {}) for path in (one, other))
            callee = self.function_at(other[depth].site) if first or second else None
            for name in dict.fromkeys((*first, *second)):
                yield callee, name, first.get(name), second.get(name)

    @cached_property
    def meetings(self) -> list[tuple[int, list[str], list[str]]]:
        """Where results of the two first meet, with the kinds of node on each way there."""
        ways = [self._ways(copy) for copy in (self.a, self.b)]
        found = []
        for node in sorted(ways[0].keys() & ways[1].keys()):
            inputs = self.flow.nodes[node].inputs
            sides = [
                [n for n in inputs if n in own and n not in other]
                for own, other in (ways, ways[::-1])
            ]
            if all(sides) and self.flow.nodes[node].kind not in _NO_MEETING:
                found.append((node, ways[0][sides[0][0]], ways[1][sides[1][0]]))
        return found

    def _ways(self, copy: Instance) -> dict[int, list[str]]:
        ways: dict[int, list[str]] = {node: [] for node in self.flow.body(copy)}
        frontier = list(ways)
        for node in frontier:
            for consumer in self.flow.consumers[node]:
                if consumer not in ways and len(ways[node]) < 40:
                    ways[consumer] = [*ways[node], self.flow.nodes[consumer].kind]
                    frontier.append(consumer)
        return ways


def pairs_of(violation: Duplicate, workspace: Workspace) -> list[Pair]:
    found = []
    for copies in violation.divergences[:_MAX_DIVERGENCES]:
        twos = (
            pairwise(copies[:_MAX_PASSES])
            if violation.in_loop
            else combinations(copies[:_MAX_SITES], 2)
        )
        found += [Pair(violation, workspace, *two) for two in twos]
    named = [p for p in found if {r.name for r in p.a.accesses} & {r.name for r in p.b.accesses}]
    return named or found
