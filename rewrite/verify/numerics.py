"""Loads the same weights into two graphs, and compares outputs and gradients.

For sharing, the graph before is the one with all the copies, so a shared variable's gradient
has to be the sum over its old copies.
"""

from __future__ import annotations

from collections.abc import Mapping
from typing import TYPE_CHECKING

from rewrite.model.build import Graph, Operation, Variable
from rewrite.model.wording import counted
from rewrite.runner.build import Build
from rewrite.verify.isomorphism import Colouring, Different, downstream

if TYPE_CHECKING:
    from rewrite.probe.protocol import Chunk, Summary

UNCHECKED = "outputs and gradients were not checked"
_MOST_OUTPUTS = 4
_ROUNDING = 1e-5  # of the largest result of a kind: what cancels to nothing is all rounding
_STATEFUL = ("Assign", "Scatter", "Apply", "ResourceApply", "Print", "Save")


def _is_unfit(op: Operation) -> bool:
    # Passes of a loop may draw their random numbers in any order.
    is_unsteady = op.type == "While" or (op.type.startswith("Random") and not op.measurable)
    is_unsteady = is_unsteady or "ctc" in op.type.lower()  # made-up labels are not valid for it
    return is_unsteady or op.type.startswith(_STATEFUL) or op.part not in ("model", "variable")


def _candidates(graph: Graph, labels: Mapping[int, str]) -> dict[int, int]:
    """By colour, the model's results that depend on weights and change nothing."""
    seeds = {v.operation: labels[v.node] for v in graph.variables if v.node in labels}
    colours, operations = Colouring(graph, seeds).colours, graph.operations
    unseeded = {v.operation for v in graph.variables} - seeds.keys()
    tainted = downstream(graph, unseeded | {n for n in colours if _is_unfit(operations[n])})
    weighted = downstream(graph, {v.operation for v in graph.variables if v.trainable})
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


def _ask(
    build: Build,
    number: int,
    labels: Mapping[int, str],
    like: Mapping[str, Variable],
    outputs: list[int],
    exercise: bool = False,
) -> None:
    graph = build.graphs[number]
    seeded = [(v, labels[v.node]) for v in graph.variables if v.node in labels]
    build.ask(
        {
            "graph": number,
            "seeds": [(v.operation, label) for v, label in seeded],
            "variables": [(v.node, n, like[n].shape, like[n].trainable) for v, n in seeded],
            "outputs": [(index, str(n)) for n, index in enumerate(outputs)],
            "heads": [(graph.operations[index].time, str(n)) for n, index in enumerate(outputs)],
            "exercise": exercise,
        }
    )


def _passes_its_assertions(build: Build, number: int) -> bool:
    if build.failure or len(build.graphs) <= number:
        return False
    graph = build.graphs[number]
    labels = {v.node: v.name for v in graph.variables}
    found = _candidates(graph, labels)
    outputs = [found[colour] for colour in _outputs(graph, found)]
    _ask(build, number, labels, {v.name: v for v in graph.variables}, outputs)
    answer = build.answer()
    return bool(answer.get("results")) and "failed_assertion" not in answer


def compare(
    builds: tuple[Build, Build],
    number: int,
    labels: tuple[Mapping[int, str], Mapping[int, str]],
    original: Build | None = None,
) -> str:
    """`labels` name each side's variables, alike where they are to be equal. Raises Different.

    What the `original` graph asserts, and holds to, is what its author meant.
    """
    graphs = [build.graphs[number] for build in builds]
    found = [_candidates(graph, own) for graph, own in zip(graphs, labels, strict=True)]
    outputs = _outputs(graphs[1], {c: n for c, n in found[1].items() if c in found[0]})
    if not outputs:
        return f"{UNCHECKED}: the graph has no output to compare"
    like = {labels[1][v.node]: v for v in graphs[1].variables if v.node in labels[1]}
    for build, own, indices in zip(builds, labels, found, strict=True):
        _ask(build, number, own, like, [indices[c] for c in outputs], build is builds[1])
    before, after = (build.answer() for build in builds)
    for problem in filter(None, after.get("exercised", ())):
        raise Different(problem)
    if "failed_assertion" in after and original and _passes_its_assertions(original, number):
        raise Different(f"an assertion in the graph no longer holds: {after['failed_assertion']}")
    trials = (
        "saving, loading and partitioning" if after.get("can_partition") else "saving and loading"
    )
    exercised = f"; it survives {trials}" if after.get("exercised") else ""
    if reason := after.get("skipped") or before.get("skipped"):
        return f"{UNCHECKED}: {reason}{exercised}"
    outputs_equal, slopes = agreeing(builds, before["results"], after["results"])
    if not outputs_equal:
        return f"{UNCHECKED}: made-up inputs give no finite output{exercised}"
    gradients = f"and {counted(slopes, 'gradient')} agree"
    gradients = gradients if slopes else "agreed; gradients were not checked"
    partial = "; only the layers after the largest ones were run" * after.get("is_partial", False)
    return (
        f"under equal weights, {counted(outputs_equal, 'output')} {gradients}{partial}{exercised}"
    )


def agreeing(
    builds: tuple[Build, Build], before: Mapping[str, Summary], after: Mapping[str, Summary]
) -> tuple[int, int]:
    """How many outputs and gradients were compared, element by element. Raises Different."""
    counts = []
    for kind in ("output", "gradient"):
        label, count = first_to_differ(builds, before, after, kind)
        if label:
            name = label.partition(" ")[2].rpartition(" #")[0]
            raise Different(f"the same weights give another {kind}{name and f' of `{name}`'}")
        counts.append(count)
    return counts[0], counts[1]


def first_to_differ(
    builds: tuple[Build, Build],
    before: Mapping[str, Summary],
    after: Mapping[str, Summary],
    kind: str,
    tolerance: float = 1e-3,
) -> tuple[str | None, int]:
    """Its label, and how many results of that kind were to be compared."""
    common = [label for label in after if label in before and label.startswith(kind)]
    common = [label for label in common if before[label]["peak"] is not None]
    noise = _ROUNDING * max((before[label]["peak"] or 0 for label in common), default=0) + 1e-7
    for label in common:
        old, new = before[label], after[label]
        hashes = enumerate(zip(old["hashes"], new["hashes"], strict=True))
        if old["shape"] != new["shape"] or not all(
            _is_close(builds, {"label": label, "number": n, "noise": noise, "tolerance": tolerance})
            for n, (one, other) in hashes
            if one != other
        ):
            return label, len(common)
    return None, len(common)


def _is_close(builds: tuple[Build, Build], chunk: Chunk) -> bool:
    builds[0].ask(chunk)
    builds[1].ask({**chunk, "values": builds[0].answer().get("values", "")})
    return builds[1].answer().get("agrees", False)
