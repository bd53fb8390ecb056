"""Whether code that collects or updates one of several copies gets the right one."""

from __future__ import annotations

import ast
from collections import defaultdict
from collections.abc import Hashable, Iterator, Sequence
from itertools import pairwise

from rewrite.model.build import Graph
from rewrite.model.expectation import Expectation
from rewrite.model.trace import Trace, VariableAccess, common_prefix, readable
from rewrite.source.syntax import last_name, names_in
from rewrite.source.usage import place
from rewrite.source.workspace import Workspace
from rewrite.verify.filters import Test, tests_in
from rewrite.verify.variable_mapping import paired, passes_of

_ASSIGNMENTS = ("Assign", "AssignVariableOp")
_STEPS = ("AssignAdd", "AssignSub", "AssignAddVariableOp", "AssignSubVariableOp")
_READS, _SUMS = ("Identity", "ReadVariableOp"), ("Add", "AddV2")
_LINEAR, _FACTORS = (*_READS, *_SUMS, "Sub", "Mul"), ("Const", "Placeholder")
_TEXT = ast.Name | ast.BinOp | ast.JoinedStr | ast.BoolOp
_MOST_COPIES = 40
_MOST_OPERATIONS = 6  # between a variable and its new value


def scopes_collected(expectations: Sequence[Expectation], after: Trace) -> dict[int, str]:
    """The scope by which each copy now collects its variables, by the number of that lookup.

    It may do so later, in a method: then one line has had one scope, and now has several.
    """
    wanted = {node for expected in expectations for node in expected.collecting}
    if not wanted:
        return {}
    before, heirs = expectations[0].violation.trace, defaultdict(set)
    twins = [
        (was, after.nodes[now].label)
        for was, now in zip(before.filters, after.filters, strict=False)
    ]
    lines = {was: (before.nodes[was].path[-1:], before.nodes[was].label) for was, _ in twins}
    for was, now in twins:
        heirs[lines[was]].add(now)
    is_whole = len(before.filters) == len(after.filters)
    return {
        number: now
        for number, (was, now) in enumerate(twins)
        if was in wanted or (is_whole and len(heirs[lines[was]]) > 1)
    }


def wrongly_collected(
    expectations: Sequence[Expectation], after: Trace, workspace: Workspace
) -> str | None:
    """Scopes are matched as prefixes, so `critic` also finds `critic_target`."""
    if picked := _wrongly_picked(expectations, after, workspace):
        return picked
    if not (scopes := scopes_collected(expectations, after)):
        return None
    before = expectations[0].violation.trace
    filters, names = before.filters, {old: new.name for old, new in paired(before, after)}
    collecting = {node: sides for e in expectations for node, sides in e.collecting.items()}
    for number, scope in scopes.items():
        node = filters[number]
        own, others = (
            {names[r] for r in side if r in names} for side in collecting.get(node, ((), ()))
        )
        caught = sorted(name for name in others - own if name.startswith(scope))
        if caught:
            at = workspace.place(before.nodes[node].path[-1].site, expectations[0].violation.site)
            return (
                f"{at} collects one copy's variables by `{scope}`, "
                f"and would get the other's `{readable(caught[0])}`"
            )
    return None


def _wrongly_picked(
    expectations: Sequence[Expectation], after: Trace, workspace: Workspace
) -> str | None:
    """By a test such as `self.name in v.name`, of a name that each copy is given."""
    parted = defaultdict(list)
    for access in (access for expected in expectations for access in expected.separate):
        parted[access.name].append(access)
    twins: dict[VariableAccess, VariableAccess] = {}
    passes: dict[Hashable, set[str]] = {}
    for first, second in (pair for own in parted.values() for pair in _neighbours(own)):
        before = expectations[0].violation.trace
        for at, test, awaited in _tests_of_arguments(before, first, second, workspace):
            twins = twins or dict(paired(before, after))
            if (own := twins.get(first)) and (other := twins.get(second)):
                passes = passes or _names_by_maker(after)
                rest = (twins[copy].name for copy in parted[first.name] if copy in twins)
                others = {other.name, *rest, *passes[_maker(own)]} - {own.name}
                given = awaited or after.passed_along([own.path])
                texts = (t for t in given if isinstance(t, str) and t and test(t, own.name))
                if all(any(test(text, name) for name in others) for text in texts):
                    return f"{at} picks one copy's variables by name, and would get the wrong ones"
    return None


def _neighbours(copies: list[VariableAccess]) -> Iterator[tuple[VariableAccess, VariableAccess]]:
    for earlier, later in pairwise(copies[:_MOST_COPIES]):
        yield from ((earlier, later), (later, earlier))


def _names_by_maker(trace: Trace) -> dict[Hashable, set[str]]:
    """Only the repaired program's trace has every pass of a long loop."""
    names = defaultdict(set)
    for access in trace.accesses:
        names[_maker(access)].add(access.name)
    return names


def _maker(access: VariableAccess) -> Hashable:
    """Equal for the passes of the outermost loop."""
    return access.name.rpartition("/")[2], passes_of(access)[1:], *(s.site for s in access.path)


def _tests_of_arguments(
    trace: Trace, own: VariableAccess, other: VariableAccess, workspace: Workspace
) -> Iterator[tuple[str, Test, list[str]]]:
    """In the functions and classes that `own` enters with a part of its name.

    Or with a name of its own that no variable has yet, which comes third: the test waits for it.
    """
    seen = {step.site for node in trace.filters for step in trace.nodes[node].path[-1:]}
    for depth in range(common_prefix(own.path, other.path) + 1, len(own.path)):
        given, site = trace.arguments.get(own.path[:depth], {}), own.path[depth].site
        names = {name: value for name, value in given.items() if value in own.name.split("/")}
        theirs = trace.arguments.get(other.path[:depth], {})
        unborne = {
            name: value
            for name, value in given.items()
            if not names and isinstance(value, str) and value != theirs.get(name, value)
            if not any(value in access.name for access in trace.accesses)
        }
        names |= unborne
        syntax, node = workspace.syntax(site.file), workspace.node(site)
        if not (names and node and (function := syntax.function(node))):
            continue
        home = syntax.parents[function] if function.name == "__init__" else function
        holders = set(names)
        for line in (n for n in ast.walk(function) if isinstance(n, ast.Assign)):
            for whole in line.targets:
                parts = (getattr(side, "elts", [side]) for side in (whole, line.value))
                for target, value in zip(*parts, strict=False):
                    if isinstance(value, _TEXT) and names_in(value) & holders:
                        holders.add(last_name(target))
        for tested in (n for n in ast.walk(home) if isinstance(n, ast.Compare | ast.Call)):
            for text, test in (
                () if syntax.site(tested) in seen else tests_in(syntax, tested, False)
            ):
                if not holders.isdisjoint(filter(None, map(last_name, ast.walk(text)))):
                    if unborne or any(test(str(value), own.name) for value in names.values()):
                        yield place(syntax, tested), test, list(unborne.values())


def idle_update(
    expectations: Sequence[Expectation], after: Trace, graphs: Sequence[Graph]
) -> str | None:
    """As a target network's is, if both of its lists of variables hold the online network."""
    doubled = {access.name for expected in expectations for access in expected.separate}
    twins = paired(expectations[0].violation.trace, after) if doubled else []
    copies = {new.variable for old, new in twins if old.name in doubled}
    for graph in graphs if copies else ():
        variables = {variable.operation: variable for variable in graph.variables}
        for operation in graph.operations:
            if operation.type in (*_ASSIGNMENTS, *_STEPS) and operation.part == "model":
                (target, _), (value, _) = operation.inputs[:2]
                if target in variables and variables[target].node in copies:
                    if _is_only(graph, value, target, operation.type in _STEPS):
                        return f"`{variables[target].name}` would be updated from itself"
    return None


def _is_only(graph: Graph, value: int, variable: int, is_step: bool) -> bool:
    """Whether it is the variable, or a mix of it with itself. Clipping and decay are neither."""
    operations = graph.operations

    def terms(index: int, depth: int = _MOST_OPERATIONS) -> list[int]:
        """What it is made from by sums and factors, once for each way."""
        operation = operations[index]
        if depth and operation.type in _LINEAR:
            return [term for source, _ in operation.inputs for term in terms(source, depth - 1)]
        return [] if operation.type in _FACTORS else [index]

    found, kind = terms(value), operations[value].type
    is_mixed = (is_step or kind in _SUMS) and len(found) > 1
    is_copied = not is_step and (value == variable or kind in _READS)
    return set(found) == {variable} and (is_mixed or is_copied)
