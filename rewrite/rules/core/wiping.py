"""An initializer that follows the error has never run. After a repair it may undo the training."""

from __future__ import annotations

import ast
from collections.abc import Iterable, Sequence

from rewrite.frameworks import tensorflow
from rewrite.model.flow import Flow, Instance
from rewrite.model.kinds import NodeKind
from rewrite.source.syntax import last_name, names_in
from rewrite.source.workspace import Workspace


def initialised_again(
    flow: Flow, first: Instance, second: Instance, is_shared: bool, workspace: Workspace
) -> str | None:
    """Where the first is wiped: in the session that trained or restored it, before it is used."""
    last = len(flow.nodes)
    if not (initializers := flow.between(second.time, last, NodeKind.INITIALIZE)):
        return None
    training = _runs(flow, flow.trainers_of(first, second.time))
    filled = [run for run in training if run < second.time]
    filled += flow.between(first.time, second.time, NodeKind.RESTORE)
    for node in initializers if filled else ():
        if flow.between(max(filled), node, NodeKind.SESSION):
            return None
        if _is_global(flow, node, workspace):
            end = min(flow.between(node, last, NodeKind.RESTORE), default=last)
            wiped = set(flow.between(node, end, NodeKind.RUN))
            again = _runs(flow, flow.of_kind(NodeKind.OPTIMIZE)) if is_shared else training
            used = _runs(flow, flow.body(first) | (flow.body(second) if is_shared else set()))
            at = workspace.place(flow.nodes[node].path[-1].site, second.step.site)
            return at if wiped & used and not wiped & again else None
    return None


def _runs(flow: Flow, nodes: Iterable[int]) -> set[int]:
    """A build notes only the tensors that are fetched; an op is taken for the latest train op."""
    below = flow.below(nodes)

    def unnoted(run: int) -> Sequence[int]:
        is_of_an_op = flow.trace.recorded and not flow.nodes[run].inputs
        return flow.between(0, run, NodeKind.OPTIMIZE)[-1:] if is_of_an_op else ()

    return {run for run in flow.of_kind(NodeKind.RUN) if not below.isdisjoint([run, *unnoted(run)])}


def _is_global(flow: Flow, node: int, workspace: Workspace) -> bool:
    """The analysis notes where the initializer is made, and a build where it is run."""
    path = flow.nodes[node].path
    if not (call := path and workspace.node(path[-1].site)):
        return False
    syntax = workspace.syntax(path[-1].site.file)
    is_run_here = "run" in map(last_name, ast.walk(syntax.statement(call)))
    is_run = is_run_here or NodeKind.RUN in flow.kinds(flow.consumers[node])
    makers = (syntax.parents[s] for name in names_in(call) for s in syntax.bindings.get(name, ()))
    called = {syntax.real_name(part) for code in (call, *makers) for part in ast.walk(code)}
    return is_run and not called.isdisjoint(tensorflow.GLOBAL_INITIALIZERS)
