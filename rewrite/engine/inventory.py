"""From a trace to its variables, each with the places that use it."""

from __future__ import annotations

from collections import Counter
from collections.abc import Container, Sequence

from rewrite.engine.diagnose import Diagnostic
from rewrite.model.flow import Flow
from rewrite.model.kinds import NodeKind, StepKind
from rewrite.model.location import Location
from rewrite.model.trace import CallPath, Step, Trace, VariableAccess, common_prefix, readable
from rewrite.model.weights import Model, Weights
from rewrite.source.workspace import Workspace

_NO_USE = (
    NodeKind.MAYBE,
    NodeKind.OPTIMIZE,
    NodeKind.RUN,
    NodeKind.ASSIGN,
    NodeKind.SHAPE,
    NodeKind.BUNDLE,
    NodeKind.INITIALIZE,
)


def model_of(
    trace: Trace,
    workspace: Workspace,
    diagnostics: Sequence[Diagnostic],
    only: Container[int] | None = None,
) -> Model:
    flow, asked = Flow(trace), dict[int, list[VariableAccess]]()
    for access in trace.accesses:
        if access.is_parameter and access.path and (only is None or access.variable in only):
            asked.setdefault(access.variable, []).append(access)
    faulty = {access.variable for d in diagnostics for access in d.violation.accesses}
    tied = {use.made for d in diagnostics for use in d.violation.cells}
    tied |= {r.path for r in trace.accesses if r.variable in faulty and not r.is_parameter}
    parted = (d.violation for d in diagnostics if d.violation.depth)
    divergences = {r.variable: v.depth - 1 for v in parted for r in v.accesses}
    graphs = list(dict.fromkeys(accesses[0].graph for accesses in asked.values()))
    variables = tuple(
        Weights(
            readable(first.name),
            first.shape,
            workspace.location((first.owner or first.path)[-1].site),
            _uses(flow, [first, *later], workspace, divergences.get(variable)),
            variable in faulty or first.owner in tied,
            graphs.index(first.graph),
        )
        for variable, (first, *later) in asked.items()
    )
    return Model(trace.entry, variables, trace.function, trace.recorded, trace.cut_short)


def _uses(
    flow: Flow, accesses: list[VariableAccess], workspace: Workspace, divergence: int | None
) -> tuple[Location, ...]:
    """Lookups by name are uses. What is shared as an object is used where it is read."""
    first = accesses[0]
    paths: list[CallPath] = [access.path for access in accesses]
    cells = [use.path for use in flow.trace.uses if use.made == first.owner]
    if len(cells) > len(paths):
        paths = cells
    elif len(paths) == 1:
        readers = (flow.nodes[node] for node in flow.readers(first.variable))
        read = [node.path for node in readers if node.path and node.kind not in _NO_USE]
        paths = list(dict.fromkeys(read)) or paths
    depth = min(common_prefix(paths[0], path) for path in paths)
    depth = depth if divergence is None else min(depth, divergence)
    sites = Counter(_telling(path, depth).site for path in paths)
    return tuple(workspace.location(s, f"{n} times" if n > 1 else "") for s, n in sites.items())


def _telling(path: CallPath, depth: int) -> Step:
    """The first call after the paths part."""
    return next((step for step in path[depth:] if step.kind == StepKind.CALL), path[-1])
