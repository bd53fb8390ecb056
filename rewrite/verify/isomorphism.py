"""Are two graphs the same, names aside? Colour refinement: strong evidence, though no proof.

Hashing each operation from its inputs alone is not enough: with two variables of one shape,
the chains a,a,b and a,b,b hash alike. Sweeping down and up in turn tells them apart.
"""

from __future__ import annotations

from collections import Counter, defaultdict
from collections.abc import Callable, Iterable, Mapping

from rewrite.model.build import Graph, Variable

_UNORDERED = ("AddN", "MergeSummary", "NoOp")
_SOURCES = ("Placeholder", "IteratorGetNext", "QueueDequeue")
_MOST_SWEEPS = 50
Twins = list[tuple[Variable, Variable]]


class Different(Exception):
    """The message says how the graph after the repair differs from the reference."""


def _reached(start: set[int], neighbours: Callable[[int], Iterable[int]]) -> set[int]:
    found, pending = set(start), list(start)
    while pending:
        new = set(neighbours(pending.pop())) - found
        found |= new
        pending += new
    return found


def downstream(graph: Graph, start: set[int]) -> set[int]:
    """Short of any saver. No sweep in order will do: in a loop, an operation reads later ones."""
    users: dict[int, list[int]] = defaultdict(list)
    for index, op in enumerate(graph.operations):
        for source, _ in op.inputs if op.part != "saver" else ():
            users[source].append(index)
    return _reached(start, users.__getitem__)


def _kept(graph: Graph) -> list[int]:
    """Leaves out savers, which order by name, and what a hoist rightly removes: dead constants."""
    operations = graph.operations
    roots = {variable.operation for variable in graph.variables}
    roots |= {n for n, op in enumerate(operations) if op.type.startswith((*_SOURCES, "Collection"))}
    live = downstream(graph, {n for n in roots if operations[n].part != "saver"})
    return sorted(_reached(live, lambda n: (source for source, _ in operations[n].inputs)))


class Colouring:
    """Inputs are told apart by their order, and variables by `labels`, if there are any."""

    def __init__(self, graph: Graph, labels: Mapping[int, str] | None = None) -> None:
        self.graph, self.order = graph, _kept(graph)
        self.colours: dict[int, int] = {}
        self.consumers: dict[int, list[tuple[int, int, int]]] = defaultdict(list)
        inputs = 0
        for index in self.order:
            op = graph.operations[index]
            is_input = op.type.startswith(_SOURCES)
            inputs += is_input
            label = (labels or {}).get(index)
            self.colours[index] = hash(label or (op.type, op.detail, inputs if is_input else ()))
            for position, (source, output) in enumerate(op.inputs):
                ordered = output >= 0 and op.type not in _UNORDERED
                self.consumers[source].append((index, position if ordered else -1, output))
        self.sweep_down()

    def sweep_down(self) -> None:
        colours, operations = self.colours, self.graph.operations
        for index in self.order:
            op = operations[index]
            data = [(colours[n], output) for n, output in op.inputs if output >= 0]
            control = sorted(colours[n] for n, output in op.inputs if output < 0)
            data = sorted(data) if op.type in _UNORDERED else data
            colours[index] = hash((colours[index], *data, *control))

    def sweep_up(self) -> None:
        colours = self.colours
        for index in reversed(self.order):
            users = sorted(
                (colours[n], position, output) for n, position, output in self.consumers[index]
            )
            colours[index] = hash((colours[index], *users))

    def census(self) -> Counter[int]:
        return Counter(self.colours.values())


def correspondence(reference: Graph, after: Graph) -> Twins:
    """Pairs each variable of the reference with its counterpart. Raises Different."""
    _same_variables(reference, after)
    if reference.seed != after.seed:
        raise Different("the graph's random seed changes")
    sides = (Colouring(reference), Colouring(after))
    classes = 0
    for _ in range(_MOST_SWEEPS):
        expected, found = (side.census() for side in sides)
        if expected != found:
            raise Different(_difference(sides, is_first=not classes))
        if len(expected) == classes:
            break
        classes = len(expected)
        for side in sides:
            side.sweep_up()
            side.sweep_down()
    free: dict[int, list[Variable]] = defaultdict(list)
    for variable in after.variables:
        free[sides[1].colours[variable.operation]].append(variable)
    pairs = []
    for variable in reference.variables:
        alike = free[sides[0].colours[variable.operation]]
        twin = next((other for other in alike if other.name == variable.name), alike[0])
        alike.remove(twin)
        pairs.append((variable, twin))
    return pairs


def _same_variables(reference: Graph, after: Graph) -> None:
    expected, found = len(reference.variables), len(after.variables)
    if expected != found:
        raise Different(f"the graph has {found} variables where the intent gives {expected}")


def _difference(sides: tuple[Colouring, Colouring], is_first: bool) -> str:
    if not is_first:
        return "the same operations are wired to other variables"
    expected, found = (Counter(side.graph.operations[n].type for n in side.order) for side in sides)
    for kind in (expected - found) + (found - expected):
        return (
            f"the graph has {found[kind]} {kind} operations where the intent gives {expected[kind]}"
        )
    surplus = sides[1].census() - sides[0].census()
    first = next(n for n in sides[1].order if sides[1].colours[n] in surplus)
    op = sides[1].graph.operations[first]
    if not op.name:  # under eager execution, a value that no operation made
        return (
            "the data or a first value changes; check that the program draws the same numbers "
            "on each run"
        )
    return f"`{op.name}` ({op.type}) has other inputs or attributes than the intent gives"
