"""From a trace to its variables, each with the places that use it."""

from __future__ import annotations

from collections import Counter
from collections.abc import Container, Sequence

from rewrite.diagnosis import Diagnosis
from rewrite.model.flow import Flow
from rewrite.model.location import Location
from rewrite.model.trace import Path, Request, Step, Trace, common_prefix, readable
from rewrite.model.weights import Model, Weights
from rewrite.source.workspace import Workspace

_NO_USE = ("maybe", "optimize", "run", "assign", "shape", "bundle", "initialize")


def model_of(
    trace: Trace,
    workspace: Workspace,
    diagnoses: Sequence[Diagnosis],
    only: Container[int] | None = None,
) -> Model:
    flow, asked = Flow(trace), dict[int, list[Request]]()
    for request in trace.requests:
        if request.is_parameter and request.path and (only is None or request.variable in only):
            asked.setdefault(request.variable, []).append(request)
    faulty = {request.variable for d in diagnoses for request in d.fault.requests}
    tied = {uses[0].made for d in diagnoses for uses in d.fault.uses}
    tied |= {r.path for r in trace.requests if r.variable in faulty and not r.is_parameter}
    copies = (copy for d in diagnoses for parting in d.fault.partings for copy in parting)
    partings = {r.variable: len(copy.prefix) - 1 for copy in copies for r in copy.requests}
    graphs = list(dict.fromkeys(requests[0].graph for requests in asked.values()))
    variables = tuple(
        Weights(
            readable(first.name),
            first.shape,
            workspace.location((first.owner or first.path)[-1].site),
            _uses(flow, [first, *later], workspace, partings.get(variable)),
            variable in faulty or first.owner in tied,
            graphs.index(first.graph),
        )
        for variable, (first, *later) in asked.items()
    )
    return Model(trace.entry, variables, trace.function, trace.recorded, trace.cut_short)


def _uses(
    flow: Flow, requests: list[Request], workspace: Workspace, parting: int | None
) -> tuple[Location, ...]:
    """Lookups by name are uses. What is shared as an object is used where it is read."""
    first = requests[0]
    paths: list[Path] = [request.path for request in requests]
    cells = [use.path for use in flow.trace.uses if use.made == first.owner]
    if len(cells) > len(paths):
        paths = cells
    elif len(paths) == 1:
        readers = (flow.nodes[node] for node in flow.readers(first.variable))
        read = [node.path for node in readers if node.path and node.kind not in _NO_USE]
        paths = list(dict.fromkeys(read)) or paths
    depth = min(common_prefix(paths[0], path) for path in paths)
    depth = depth if parting is None else min(depth, parting)
    sites = Counter(_telling(path, depth).site for path in paths)
    return tuple(workspace.location(s, f"{n} times" * (n > 1)) for s, n in sites.items())


def _telling(path: Path, depth: int) -> Step:
    """The first call after the paths part."""
    return next((step for step in path[depth:] if step.kind == "call"), path[-1])
