"""Beside layers that each use names for itself, one name was forgotten, or a part is shared."""

from __future__ import annotations

import ast
from collections.abc import Iterable

from rewrite.evidence import words
from rewrite.evidence.pair import Heuristic, Pair
from rewrite.evidence.words import words_in
from rewrite.model.fault import HINT, Evidence, Intent, Weight
from rewrite.model.flow import Instance
from rewrite.model.kinds import StepKind
from rewrite.model.trace import Origin, VariableAccess, common_suffix, readable, within
from rewrite.source.syntax import last_name


def named_apart(pair: Pair) -> list[VariableAccess]:
    """The second copy's variables that the first makes in the same place, by another name."""

    def given(access: VariableAccess) -> str:
        """Side by side, unnamed layers in scopes of their own may be heads on a shared trunk."""
        uncounted = access.uncounted if pair.chained else ""
        return readable(uncounted if access.numbered else access.name)

    firsts, seconds = (
        [r for r in pair.flow.accesses_under(copy) if r.creates and given(r) and not r.is_input]
        for copy in (pair.a, pair.b)
    )
    routes, names = {pair.route(r) for r in firsts}, set(map(given, firsts))
    return [r for r in seconds if pair.route(r) in routes and given(r) not in names]


def may_be_partly_shared(pair: Pair) -> bool:
    """Each task may have its own head, and each domain its own adapter or statistics."""
    apart = named_apart(pair)
    if not apart or pair.chained:
        return False
    if all(words_in(access.name) & words.COMMON for access in pair.b.accesses):
        return not any(words_in(access.name) & words.COMMON for access in apart)
    if all(map(_normalises, apart)):
        return not any(map(_normalises, pair.b.accesses))
    flow = pair.flow
    doubled, own = (
        {node for access in accesses for node in flow.readers(access.variable)}
        for accesses in (pair.b.accesses, apart)
    )
    is_at_one_end = not (own & flow.above(doubled) and own & flow.below(doubled))
    is_in_a_row = own <= (flow.above(doubled) | flow.below(doubled)) - doubled
    return is_at_one_end and is_in_a_row and _layers(pair, apart) <= _layers(pair, pair.b.accesses)


def is_computed_again(pair: Pair) -> bool:
    """Two functions that each go on from one trunk cannot call it once, nor can a property."""
    flow = pair.flow
    shared = common_suffix(*(access.path for access in pair.twins[0]))

    def goes_on(copy: Instance) -> bool:
        layers = {node for access in copy.accesses for node in flow.readers(access.variable)}
        path = copy.accesses[0].path
        trunk = path[: len(path) - shared]
        later = flow.below(layers & flow.body(copy)) & flow.body(copy)
        return any(not within(flow.nodes[node].path, trunk) for node in later)

    if pair.a.step.site == pair.b.step.site and not pair.loop:
        holders = (pair.function_at(step.site) for step in pair.b.accesses[0].path)
        decorators = (d for holder in holders for d in getattr(holder, "decorator_list", ()))
        if "property" in map(last_name, decorators):
            return True
    calls = (pair.entry(copy) for copy in (pair.a, pair.b))
    functions = {ast.dump(call.func) for call in calls if isinstance(call, ast.Call)}
    return pair.same_code and len(functions) > 1 and goes_on(pair.a) and goes_on(pair.b)


def _normalises(access: VariableAccess) -> bool:
    return "norm" in access.api.lower()


def _is_learnt(pair: Pair) -> bool:
    """A declared variable may be data, unless its name or its use says otherwise."""
    site = pair.b.accesses[0].path[-1].site
    call = pair.workspace.node(site)
    keywords = [
        *getattr(call, "keywords", ()),
        call and pair.workspace.syntax(site.file).parents[call],
    ]
    used = {keyword.arg for keyword in keywords if isinstance(keyword, ast.keyword)}
    return not pair.is_input or bool(used & {"init", "lr_mult", "weight", "bias", "gamma", "beta"})


def _layers(pair: Pair, accesses: Iterable[VariableAccess]) -> int:
    return len({pair.route(access) for access in accesses})


def _is_left_out_of_their_scope(pair: Pair, apart: list[VariableAccess]) -> bool:
    """That is also how hops get one attention for all, and an update each."""
    if not pair.loop:
        return False
    theirs, own = ({pair.route(r)[0] for r in side} for side in (apart, pair.b.accesses))
    kinds = {step.kind for step in theirs}, {step.kind for step in own}
    if kinds[0] != {StepKind.WITH} or StepKind.WITH in kinds[1]:
        return False
    flow = pair.flow
    doubled, later = (
        frozenset(node for access in accesses for node in flow.readers(access.variable))
        for accesses in ((*pair.a.accesses, *pair.b.accesses), apart)
    )
    earlier = {access.variable for access in flow.accesses_under(pair.a)}
    return not earlier.isdisjoint(flow.above(later, skipping=doubled))  # they can bypass it


def neighbours_are_named_apart(pair: Pair) -> Evidence | None:
    apart = named_apart(pair)
    if any(access.origin is Origin.EXPLICIT for access in pair.b.accesses):
        # It is shared as a rule, even where its operator's bias or a normalisation is not.
        is_unit = pair.chained and pair.same_code and not pair.loop and _is_learnt(pair)
        apart = [r for r in apart if is_unit and r.role == "weight"]
    is_label = any(access.role == "label" for access in pair.b.accesses)
    if not apart or is_label or pair.is_lookup_table or may_be_partly_shared(pair):
        return None
    if _is_left_out_of_their_scope(pair, apart):
        return Evidence(Intent.SEPARATE, HINT, "other layers of the loop have a scope in each pass")
    most = _layers(pair, apart) >= _layers(pair, pair.b.accesses)
    sentence = "the layers beside it get a name of their own in each use"
    return Evidence(Intent.SEPARATE, Weight.FIRM if most else Weight.WEAK, sentence)


HEURISTICS: tuple[Heuristic, ...] = (neighbours_are_named_apart,)
