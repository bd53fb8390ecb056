"""Two copies side by side, with the facts that several pieces of evidence need."""

from __future__ import annotations

import ast
from collections import Counter
from collections.abc import Callable, Iterator, Mapping
from functools import cached_property
from itertools import combinations, pairwise

from rewrite.evidence.words import words_in
from rewrite.frameworks import tensorflow
from rewrite.model.duplicate import Duplicate
from rewrite.model.fault import Evidence, Intent, Weight
from rewrite.model.flow import Instance
from rewrite.model.kinds import NodeKind, StepKind
from rewrite.model.pairing import paired
from rewrite.model.trace import Plain, Site, Step, VariableAccess
from rewrite.source.syntax import Function, argument_of, last_name, parameters_of
from rewrite.source.workspace import Workspace

Loop = ast.For | ast.While | ast.comprehension
_NO_MEETING = (NodeKind.RUN, NodeKind.MAYBE, NodeKind.BUNDLE)
_ALL_PAIRS_UP_TO, _MAX_PASSES, _MAX_DIVERGENCES = 10, 4, 3
Heuristic = Callable[["Pair"], Evidence | None]


class Doubt(Evidence):
    """Matches opposed evidence up to its own weight, which makes a question. It never decides."""


def share(weight: Weight, sentence: str) -> Evidence:
    return Evidence(Intent.SHARE, weight, sentence)


def separate(weight: Weight, sentence: str) -> Evidence:
    return Evidence(Intent.SEPARATE, weight, sentence)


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

    @property
    def in_its_graph(self) -> list[VariableAccess]:
        return self.flow.by_graph[self.b.accesses[0].graph]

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
        """Whether the first's result is the second's input. Its gradient or placeholder is none."""
        first, second = self.flow.body(self.a), self.flow.body(self.b)
        results = {node for node in first if self.flow.nodes[node].kind != NodeKind.INPUT}
        # A pass of a loop may merely leave a name as the one before has bound it.
        own = {
            n for n in second - first if not self.loop or self.flow.nodes[n].kind != NodeKind.MAYBE
        }
        return self.flow.leads(results, own, (NodeKind.OPTIMIZE, NodeKind.RUN))

    @cached_property
    def feeds(self) -> bool:
        """The same, of the very weights: a call may have several results."""
        flow = self.flow
        first, second = (
            {n for r in c.accesses for n in flow.readers(r.variable)} & flow.body(c)
            for c in (self.a, self.b)
        )
        sources = flow.body(self.a) - flow.body(self.b) if self.same_code else first - second
        is_fed = flow.leads(sources, second, (NodeKind.OPTIMIZE, NodeKind.RUN))
        return self.chained and (is_fed or not (first and second))

    @cached_property
    def is_input(self) -> bool:
        return all(access.is_input for access in self.b.accesses)

    def is_trained(self, copy: Instance) -> bool:
        return self.flow.is_trained(self.flow.body(copy))

    def is_fed_by_weights(self, copy: Instance) -> bool:
        return bool(self.flow.above(self.flow.inputs(copy)) & self.flow.weights)

    def weights_before(self, copy: Instance) -> set[str]:
        """The names of those that its input depends on."""
        flow = self.flow
        read = (r for node in flow.above(flow.inputs(copy)) for r in flow.by_variable.get(node, ()))
        return {access.name for access in read if access.trainable and not access.is_input}

    @cached_property
    def is_lookup_table(self) -> bool:
        readers = (self.flow.consumers[r.variable] for pair in self.twins for r in pair)
        return any(NodeKind.LOOKUP in self.flow.kinds(nodes) for nodes in readers)

    def _frames(self, access: VariableAccess) -> list[tuple[Function | None, Mapping[str, Plain]]]:
        path, given = access.path, self.trace.arguments
        depths = (n for n in range(len(self.a.prefix), len(path)) if path[:n] in given)
        return [(self.function_at(path[n].site), given[path[:n]]) for n in depths]

    def arguments(self) -> Iterator[tuple[Function | None, str, Plain, Plain]]:
        """Each plain argument on the way from the divergence to the variable, on both sides."""
        ours, theirs = map(self._frames, self.twins[0])
        if self.same_code:  # one side may come by a longer way
            ours, theirs = ours[-len(theirs) :], theirs[-len(ours) :]
        for (_, first), (callee, second) in zip(ours, theirs, strict=False):
            for name in dict.fromkeys((*first, *second)):
                yield callee, name, first.get(name), second.get(name)

    @cached_property
    def callee(self) -> Function | None:
        """The function that both uses call."""
        ours, theirs = ([f for f, _ in self._frames(access)[:1]] for access in self.twins[0])
        return ours[0] if ours and ours == theirs else None

    def written_for_its_maker(self) -> Iterator[tuple[str, list[ast.expr]]]:
        """If both uses call the function that makes it: each parameter, and what they pass."""
        site = self.b.accesses[0].path[-1].site
        if not self.callee or self.callee is not self.function_at(site):
            return
        calls = [call for call in map(self.entry, (self.a, self.b)) if isinstance(call, ast.Call)]
        is_method = self.workspace.syntax(site.file).is_method(self.callee)
        for position, name in enumerate(parameters_of(self.callee)[is_method:]):
            yield name, [value for call in calls if (value := argument_of(call, name, position))]

    @cached_property
    def names_given(self) -> set[str]:
        """The texts that both uses give to it, and that become part of the variable's name."""
        alike = (a for function, _, a, b in self.arguments() if a == b and function is self.callee)
        name = self.b.accesses[0].name
        return {text for text in alike if isinstance(text, str) and text and text in name}

    @cached_property
    def settings(self) -> dict[str, tuple[object, object]]:
        """The plain arguments that differ, also in two calls of the framework or `arg_scope`s."""

        def written(access: VariableAccess) -> dict[str, object]:
            blocks = (self.node(step) for step in access.path[len(self.a.prefix) - 1 :])
            managers = (i.context_expr for b in blocks if isinstance(b, ast.With) for i in b.items)
            scopes = (call for call in managers if last_name(call) == tensorflow.ARG_SCOPE)
            calls = (*scopes, self.node(access.path[-1]))
            keywords = (keyword for call in calls for keyword in getattr(call, "keywords", ()))
            return {k.arg: k.value.value for k in keywords if isinstance(k.value, ast.Constant)}

        one, other = map(written, self.twins[0])
        found = {key: (one[key], other[key]) for key in one.keys() & other.keys()}
        both = {**found, **{name: (a, b) for _, name, a, b in self.arguments() if a != b}}
        return {name: values for name, values in sorted(both.items()) if values[0] != values[1]}

    @cached_property
    def meetings(self) -> list[tuple[int, list[str], list[str]]]:
        """Where results of the two first meet, with the kinds of node on each way there."""
        ways = [self.flow.ways(copy) for copy in (self.a, self.b)]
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


def pairs_of(violation: Duplicate, workspace: Workspace) -> list[Pair]:
    """Every place is judged: past the first few, beside the first and beside the one before it."""
    found, seen = [], Counter[tuple[Site, ...]]()
    for copies in violation.divergences:
        seen[sites := tuple(dict.fromkeys(copy.step.site for copy in copies))] += 1
        if seen[sites] > _MAX_DIVERGENCES:
            continue
        twos = list(pairwise(copies[:_MAX_PASSES]))
        if not violation.in_loop:
            twos = list(combinations(copies[:_ALL_PAIRS_UP_TO], 2))
            for earlier, later in pairwise(copies[_ALL_PAIRS_UP_TO - 1 :]):
                twos += [(copies[0], later), (earlier, later)]
        found += [Pair(violation, workspace, *two) for two in twos]
    named = [p for p in found if {r.name for r in p.a.accesses} & {r.name for r in p.b.accesses}]
    return named or found
