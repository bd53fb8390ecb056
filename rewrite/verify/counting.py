"""How many parameters a trace makes. Optimizer state and fed inputs are none."""

from __future__ import annotations

from collections import Counter, defaultdict
from collections.abc import Iterator, Sequence
from functools import lru_cache
from math import prod

from rewrite.model.expectation import Expectation
from rewrite.model.finding import Count
from rewrite.model.kinds import StepKind
from rewrite.model.trace import MXNET, Origin, Outcome, Shape, Trace, VariableAccess


def count(trace: Trace, without: frozenset[int] = frozenset()) -> Count:
    shapes, parts = _parameters(trace)
    gone = {part for variable in without for part in parts.get(variable, (variable,))}
    kept = [shapes[variable] for variable in shapes.keys() - gone] if trace.recorded else [None]
    known = all(shape is not None and None not in shape for shape in kept)
    size = sum(prod(filter(None, shape or ())) for shape in kept) if known else None
    return Count(len(shapes) - len(gone & shapes.keys()), size)


@lru_cache(maxsize=2)  # each finding of a trace asks
def _parameters(trace: Trace) -> tuple[dict[int, Shape | None], dict[int, list[int]]]:
    """Their shapes, and those that each Keras object owns."""
    fed = {
        r.variable
        for r in trace.accesses
        if r.framework == MXNET
        and not r.trainable
        and "moving" not in r.name
        and "running" not in r.name
    }
    made = [r for r in trace.accesses if r.creates and r.is_parameter and r.variable not in fed]
    owned: dict[object, list[int]] = defaultdict(list)
    parts: dict[int, list[int]] = defaultdict(list)
    for access in made:
        owned[access.owner].append(access.variable)
    for access in (access for access in trace.accesses if access.origin is Origin.OBJECT):
        parts[access.variable] += owned[access.path]
    return {access.variable: access.shape for access in made}, parts


def expected_count(expected: Expectation) -> Count | None:
    """After the repair, where the trace from before it can tell."""
    if expected.remade or not (expected.share or expected.separate):
        return None
    left = count(expected.violation.trace, _merged([expected]))
    new = sum(not r.creates for r in expected.separate)
    return Count(left.variables + new) if new else left


def _merged(expectations: Sequence[Expectation]) -> frozenset[int]:
    return frozenset(later.variable for e in expectations for later in e.share if later.creates)


def comparable_counts(expectations: Sequence[Expectation], after: Trace) -> Iterator[int]:
    """The variables after a repair, as the analysis from before it might have counted them.

    It leaves a loop early whose passes make nothing new, and sees no collision between two
    creations under unknown conditions, which `reuse` then makes one.
    """
    before, total = expectations[0].violation.trace, count(after).variables
    yield total
    yield total + _made_again(before, _merged(expectations)) - _made_again(after)
    unseen, dropped = _in_passes_of_its_own(after, before), _in_passes_of_its_own(before, after)
    yield (
        count(after, unseen).variables + count(before).variables - count(before, dropped).variables
    )


def _made_again(trace: Trace, without: frozenset[int] = frozenset()) -> int:
    made = (r for r in trace.accesses if r.outcome is Outcome.CREATED and r.origin is Origin.STORE)
    names = [(access.graph, access.name) for access in made if access.variable not in without]
    return len(names) - len(set(names))


def _in_passes_of_its_own(trace: Trace, other: Trace) -> frozenset[int]:
    """The variables of passes that `other` has left out, by calls that the other passes make too.

    Nothing is known of a call that only such a pass reaches. The first two are never left out.
    """
    left, own, routes = Counter(map(_passes, other.accesses)), {}, set()
    for access in trace.accesses:
        left[passes := _passes(access)] -= 1
        route = tuple(step.site for step in access.path)
        if left[passes] >= 0 or max(passes, default=0) < 2:
            routes.add(route)
        elif access.creates:
            own[access.variable] = route
    return frozenset(variable for variable, route in own.items() if route in routes)


def _passes(access: VariableAccess) -> tuple[int, ...]:
    return tuple(step.iteration for step in access.path if step.kind == StepKind.LOOP)
