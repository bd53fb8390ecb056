"""Code that acts on the whole graph, and was written for a graph with one copy in it.

It follows the error, so it has never run. After a repair it would spoil the first copy unnoticed.
"""

from __future__ import annotations

import ast
import re
from collections.abc import Iterable, Iterator, Sequence
from itertools import pairwise

from rewrite.frameworks import tensorflow
from rewrite.model.duplicate import Duplicate
from rewrite.model.flow import Flow, Instance
from rewrite.model.kinds import NodeKind
from rewrite.model.trace import Origin
from rewrite.source.spread import spread
from rewrite.source.syntax import Syntax, argument_of, last_name, names_in
from rewrite.source.usage import place
from rewrite.source.workspace import Workspace

_OF_LOSSES = re.compile("loss|decay", re.IGNORECASE)


def harm(violation: Duplicate, is_shared: bool, workspace: Workspace) -> str | None:
    flow = violation.flow
    if violation.accesses[0].origin is not Origin.STORE:
        return None
    for first, second in pairwise(violation.divergences[0][:3]):
        if at := _initialised_again(flow, first, second, is_shared, workspace):
            return (
                f"{at} initialises all variables again, and would wipe the first copy's values "
                "before they are used; give `tf.variables_initializer` only the new ones"
            )
        if not is_shared and (at := next(_gathering(flow, first, second, workspace), None)):
            return (
                f"{at} takes its terms from the whole graph, so that training one copy would "
                "change the other; give it the copy's scope"
            )
    return None


def _initialised_again(
    flow: Flow, first: Instance, second: Instance, is_shared: bool, workspace: Workspace
) -> str | None:
    """In the session in which the first was trained or restored, and with neither done again."""
    last = len(flow.nodes)
    if not (initializers := flow.between(second.time, last, NodeKind.INITIALIZE)):
        return None
    training = _runs(flow, _trainers(flow, first, flow.between(0, second.time, NodeKind.OPTIMIZE)))
    filled = [run for run in training if run < second.time]
    filled += flow.between(first.time, second.time, NodeKind.RESTORE)
    for node in initializers if filled else ():
        if flow.between(max(filled), node, NodeKind.SESSION):
            return None
        if at := _place_if_global(flow, node, workspace):
            end = min(flow.between(node, last, NodeKind.RESTORE), default=last)
            wiped = set(flow.between(node, end, NodeKind.RUN))
            again = _runs(flow, flow.of_kind(NodeKind.OPTIMIZE)) if is_shared else training
            used = _runs(flow, flow.body(first) | (flow.body(second) if is_shared else set()))
            return at if wiped & used and not wiped & again else None
    return None


def _runs(flow: Flow, nodes: Iterable[int]) -> set[int]:
    """A build notes only the tensors that are fetched; an op is taken for the latest train op."""
    below = flow.below(nodes)

    def unnoted(run: int) -> Sequence[int]:
        is_of_an_op = flow.trace.recorded and not flow.nodes[run].inputs
        return flow.between(0, run, NodeKind.OPTIMIZE)[-1:] if is_of_an_op else ()

    return {run for run in flow.of_kind(NodeKind.RUN) if not below.isdisjoint([run, *unnoted(run)])}


def _trainers(flow: Flow, copy: Instance, optimizers: Sequence[int]) -> list[int]:
    return sorted(flow.below(flow.body(copy)).intersection(optimizers)) if optimizers else []


def _place_if_global(flow: Flow, node: int, workspace: Workspace) -> str | None:
    """The analysis notes where the initializer is made, and a build where it is run."""
    for step in flow.nodes[node].path[-1:]:
        syntax, call = workspace.syntax(step.site.file), workspace.node(step.site)
        is_run_here = call and "run" in map(last_name, ast.walk(syntax.statement(call)))
        if not (is_run_here or NodeKind.RUN in flow.kinds(flow.consumers[node])):
            return None
        stores = (
            (s for name in names_in(call) for s in syntax.bindings.get(name, ())) if call else ()
        )
        for code in filter(None, (call, *map(syntax.parents.get, stores))):
            if any(last_name(part) in tensorflow.GLOBAL_INITIALIZERS for part in ast.walk(code)):
                return workspace.place(step.site)
    return None


def _gathering(
    flow: Flow, first: Instance, second: Instance, workspace: Workspace
) -> Iterator[str]:
    """Where each copy has an optimizer of its own, and the second's loss is gathered unscoped."""
    own = _trainers(flow, second, flow.between(second.time, len(flow.nodes), NodeKind.OPTIMIZE))
    if not own or not _trainers(
        flow, first, flow.between(first.time, second.time, NodeKind.OPTIMIZE)
    ):
        return
    start, depth = flow.span(second.prefix, second.time).start, len(second.prefix) - 1
    optimizing = [workspace.node(step.site) for step in flow.nodes[own[0]].path[-1:]]
    if flow.between(start, own[0], NodeKind.FILTER) or any(map(_lists_its_variables, optimizing)):
        return
    sites = {step.site for node in flow.nodes[start : own[0] + 1] for step in node.path[depth:]}
    calls = {site: call for site in sorted(sites) if type(call := workspace.node(site)) is ast.Call}
    ran = {workspace.syntax(site.file).statement(call) for site, call in calls.items()}
    home = workspace.node(second.step.site)
    for site, call in calls.items():
        syntax = workspace.syntax(site.file)
        function = syntax.function(call)
        is_entered = function and not (home and syntax.contains(function, home))
        for node in ast.walk(function if function and is_entered else syntax.statement(call)):
            if isinstance(node, ast.Call) and _takes_every_term(syntax, node):
                is_optional = any(isinstance(a, ast.If) for a in syntax.ancestors(node))
                if syntax.statement(node) in ran or not is_optional:
                    yield place(syntax, node)


def _lists_its_variables(call: ast.AST | None) -> bool:
    given = argument_of(call, "var_list") if isinstance(call, ast.Call) else None
    return given is not None and last_name(given) != tensorflow.TRAINABLE_VARIABLES


def _takes_every_term(syntax: Syntax, call: ast.Call) -> bool:
    name = last_name(call)
    if not syntax.calls.keys().isdisjoint(tensorflow.EMPTYING):
        return False
    if name == tensorflow.GET_COLLECTION:
        key, scope = argument_of(call, "key", 0), argument_of(call, "scope", 1)
        is_fixed = isinstance(key, ast.Constant | ast.Attribute) and "self" not in names_in(key)
        return bool(key and is_fixed and _OF_LOSSES.search(ast.unparse(key)) and not scope)
    if name in tensorflow.GATHERING:
        return not call.args and not argument_of(call, "scope")
    if name != tensorflow.TRAINABLE_VARIABLES or argument_of(call, "scope", 0):
        return False
    readers = (syntax.statement(call), *spread(syntax, call))
    return any(last_name(n) in tensorflow.DECAYING for s in readers for n in ast.walk(s))
