"""How many parameters a trace makes. Optimizer state and fed inputs are none."""

from __future__ import annotations

from math import prod

from rewrite.model.expectation import Expectation
from rewrite.model.finding import Count
from rewrite.model.trace import MXNET, Origin, Trace


def count(trace: Trace, without: frozenset[int] = frozenset()) -> Count:
    gone = {r.path for r in trace.accesses if r.origin is Origin.OBJECT and r.variable in without}
    made = {
        r.variable: r.shape
        for r in trace.accesses
        if r.creates and r.is_parameter and r.owner not in gone
    }
    fed = {
        r.variable
        for r in trace.accesses
        if r.framework == MXNET
        and not r.trainable
        and "moving" not in r.name
        and "running" not in r.name
    }
    shapes = [shape for variable, shape in made.items() if variable not in without | fed]
    known = all(shape is not None and None not in shape for shape in shapes) and trace.recorded
    return Count(len(shapes), sum(prod(filter(None, s or ())) for s in shapes) if known else None)


def expected_count(expected: Expectation) -> Count | None:
    """After the repair, where the trace from before it can tell."""
    if expected.remade or not (expected.share or expected.separate):
        return None
    merged = frozenset(later.variable for later in expected.share if later.creates)
    left, new = (
        count(expected.violation.trace, merged),
        sum(not r.creates for r in expected.separate),
    )
    return Count(left.variables + new) if new else left
