"""The check for a fresh graph, which no intervention can impose on the original source."""

from __future__ import annotations

from collections import Counter

from rewrite.frameworks.tensorflow import GLOBAL_STEP
from rewrite.model.build import Graph
from rewrite.model.expectation import FreshGraphs
from rewrite.model.flow import Flow
from rewrite.model.kinds import NodeKind
from rewrite.model.trace import Outcome
from rewrite.runner.build import Build
from rewrite.verify.intervention import weights_of
from rewrite.verify.isomorphism import Colouring, Different


def compare(expected: FreshGraphs, flow: Flow, baseline: Build, after: Build) -> str:
    """The first graph is as it was, and each later one holds a whole model under its old names."""
    first, later, start = expected
    # A global step is made once for each graph, and else is found without being asked for.
    old, new = (
        [access for access in weights_of(build.trace) if access.name != GLOBAL_STEP]
        for build in (baseline, after)
    )
    if len(new) < len(old) or (baseline.failure is None and len(new) != len(old)):
        raise Different(f"the program asks for {len(new)} variables, where it asked for {len(old)}")
    twins = {before.time: now for before, now in zip(old, new, strict=False)}
    for before, now in zip(old, new, strict=False):
        counted = before.numbered and before.time >= start
        if before.shape != now.shape or (before.name != now.name and not counted):
            raise Different(f"`{before.name}` becomes `{now.name}` with shape {now.shape}")
        if before.outcome is Outcome.REUSED and now.creates and before.variable >= start:
            raise Different(f"`{before.name}` is no longer shared within one model")
        if before.seed != now.seed:
            raise Different("the new graph loses the random seed")
    home = first.accesses[0].graph
    home = next((twins[r.time].graph for r in flow.accesses_under(first) if r.time in twins), home)
    for copy in later:
        made = [twins[r.time] for r in flow.accesses_under(copy) if r.time in twins]
        if len({access.graph for access in made}) > 1 or made[0].graph == home:
            raise Different("a later model does not have a graph to itself")
        if any(not twins[r.time].creates for r in copy.accesses if r.time in twins):
            raise Different("a later model takes over the variables of an earlier one")
        # The old graph ends with the last model's seed, and each model may have its own.
        last, own = baseline.graphs[first.accesses[0].graph].seed, copy.accesses[0].seed
        if after.graphs[made[0].graph].seed not in (last, last if own is None else own):
            raise Different("the new graph loses the random seed")
    census = _census(baseline.graphs[first.accesses[0].graph], start)
    if census - _census(after.graphs[home], len(after.trace.nodes)):
        raise Different("the first graph is not what it was")
    if Counter(_work(baseline, start)) - Counter(_work(after, 0)):
        raise Different("a later model has lost operations")
    graphs = len({access.graph for access in new})
    return f"each of {graphs} graphs holds one whole model, under the same names"


def _census(graph: Graph, end: int) -> Counter[int]:
    colours = Colouring(graph).colours
    operations = graph.operations
    return Counter(
        c
        for n, c in colours.items()
        if operations[n].time < end - 1 and operations[n].part == "model"
    )


def _work(build: Build, start: int) -> list[str]:
    """The layers. Sums over collections rightly shrink once the old model is gone."""
    return [
        node.kind
        for node in build.trace.nodes[start:]
        if node.kind in (NodeKind.LAYER, NodeKind.RNN, NodeKind.LOOKUP)
    ]
