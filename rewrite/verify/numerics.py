"""Loads the same weights into two graphs, and compares outputs and gradients.

For sharing, the graph before is the one with all the copies, so a shared variable's gradient
has to be the sum over its old copies.
"""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Mapping
from typing import Any

from rewrite.model.build import Graph
from rewrite.runner.build import Build
from rewrite.verify.isomorphism import Colouring, Different

_UNCHECKED = "outputs and gradients were not checked"
_MOST_OUTPUTS = 4
_TOLERANCE = 2e-3
_STATEFUL = ("Assign", "Scatter", "Apply", "ResourceApply", "Print", "Save")


def _candidates(graph: Graph, labels: Mapping[int, str]) -> dict[int, int]:
    """By colour, the model's results that depend on weights and change nothing."""
    seeds = {v.operation: labels[v.node] for v in graph.variables if v.node in labels}
    colours = Colouring(graph, seeds).colours
    weighted = {v.operation for v in graph.variables if v.trainable}
    tainted = {v.operation for v in graph.variables} - seeds.keys()
    for index, op in [*enumerate(graph.operations)] * 2:  # twice, for the edges back in a loop
        sources = {source for source, _ in op.inputs}
        # Passes of a loop may draw their random numbers in any order.
        is_unsteady = op.type == "While" or (op.type.startswith("Random") and not op.measurable)
        is_aside = op.type.startswith(_STATEFUL) or op.part not in ("model", "variable")
        if is_aside or is_unsteady or sources & tainted:
            tainted.add(index)
        elif sources & weighted:
            weighted.add(index)
    operations = graph.operations
    usable = (
        n
        for n in sorted(weighted - tainted)
        if operations[n].measurable and operations[n].part == "model"
    )
    return {colours[index]: index for index in usable if index in colours}


def _outputs(graph: Graph, common: dict[int, int]) -> list[int]:
    """The colours of the results that no other common result depends on, the deepest first."""
    depth, covered, chosen = [0] * len(graph.operations), set[int](), set(common.values())
    for index, op in enumerate(graph.operations):
        depth[index] = 1 + max((depth[source] for source, _ in op.inputs), default=0)
    for index in reversed(range(len(graph.operations))):
        if index in chosen or index in covered:
            covered.update(source for source, _ in graph.operations[index].inputs)
    ends = [colour for colour, index in common.items() if index not in covered]
    return sorted(ends, key=lambda colour: -depth[common[colour]])[:_MOST_OUTPUTS]


def compare(
    builds: tuple[Build, Build], number: int, labels: tuple[Mapping[int, str], Mapping[int, str]]
) -> str:
    """`labels` name each side's variables, alike where they are to be equal. Raises Different."""
    graphs = [build.graphs[number] for build in builds]
    found = [_candidates(graph, own) for graph, own in zip(graphs, labels, strict=True)]
    outputs = _outputs(graphs[1], {c: n for c, n in found[1].items() if c in found[0]})
    if not outputs:
        return f"{_UNCHECKED}: the graph has no output to compare"
    kinds = {labels[1].get(v.node): (v.shape, v.trainable) for v in graphs[1].variables}
    for build, graph, own, indices in zip(builds, graphs, labels, found, strict=True):
        seeded = [v for v in graph.variables if v.node in own]
        build.ask(
            {
                "graph": number,
                "seeds": [(v.operation, own[v.node]) for v in seeded],
                "variables": [(v.node, own[v.node], *kinds[own[v.node]]) for v in seeded],
                "outputs": [(indices[colour], str(n)) for n, colour in enumerate(outputs)],
                "heads": [
                    (graph.operations[indices[c]].time, str(n)) for n, c in enumerate(outputs)
                ],
                "exercise": build is builds[1],
            }
        )
    before, after = (build.answer() for build in builds)
    for problem in filter(None, after.get("exercised", ())):
        raise Different(problem)
    exercised = "; it survives saving, loading and partitioning" if after.get("exercised") else ""
    if reason := after.get("skipped") or before.get("skipped"):
        return f"{_UNCHECKED}: {reason}{exercised}"
    results = _agree(before["outputs"], after["outputs"], "output")
    slopes = _agree(_summed(before["gradients"]), _summed(after["gradients"]), "gradient of")
    if not results:
        return f"{_UNCHECKED}: made-up inputs give no finite output{exercised}"
    gradients = f"and {slopes} gradients agree" if slopes else "agreed; gradients were not checked"
    return (
        f"under equal weights, {results} output{'s' if results > 1 else ''} {gradients}{exercised}"
    )


def _summed(digests: list[Any]) -> dict[str, Any]:
    totals: dict[str, list[float]] = defaultdict(lambda: [0.0, 0.0])
    broken = {seed for seed, digest in digests if digest is None}
    for seed, digest in digests:
        if seed not in broken:
            totals[seed] = [total + part for total, part in zip(totals[seed], digest, strict=True)]
    return totals


def _agree(before: dict[str, Any], after: dict[str, Any], what: str) -> int:
    common = [seed for seed in after if after[seed] and before.get(seed)]
    # A gradient that cancels to nothing is all rounding, on the scale of the others.
    floor = 1e-2 * max((before[seed][1] for seed in common), default=0.0) + 1e-4
    for seed in common:
        (old, scale), (new, _) = before[seed], after[seed]
        if abs(old - new) > _TOLERANCE * max(scale, floor):
            raise Different(f"the same weights give another {what} `{seed}`")
    return len(common)
