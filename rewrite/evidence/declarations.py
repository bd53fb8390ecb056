"""An MXNet variable that is declared by one name is shared as a rule. These raise a doubt."""

from __future__ import annotations

from rewrite.evidence import sharing, words
from rewrite.evidence.pair import Heuristic, Pair, separate
from rewrite.evidence.words import words_in
from rewrite.model.fault import Evidence, Weight
from rewrite.model.trace import VariableAccess
from rewrite.source.syntax import names_in, parameters_of


def declared_as_part_of_a_layer(pair: Pair) -> Evidence | None:
    """It only ever stands against the declaration, and so leads to a question."""
    declared = sharing.declared_under_one_name(pair)
    if not declared or declared.weight is not Weight.FIRM:
        return None
    if any(words_in(access.name) & words.COMMON for access in pair.b.accesses):
        return None
    if sharing.loop_over_time(pair) or sharing.loop_over_recursions(pair):
        return None
    if _is_named_by_its_caller(pair):
        return separate(Weight.FIRM, "each pass feeds the next, and its helper takes a name")
    if _goes_with_own_weights(pair):
        return separate(Weight.FIRM, "the layers that read it each have weights of their own")
    return None


def _is_named_by_its_caller(pair: Pair) -> bool:
    """A layer's helper declares its weights too, under a prefix that may lack an index."""
    if not (pair.loop and pair.chained):
        return False
    step = pair.b.accesses[0].path[-1]
    call, function = pair.node(step), pair.function_at(step.site)
    if not (call and function) or function is pair.function_at(pair.b.step.site):
        return False
    return any(words_in(name) & words.NAME for name in names_in(call) & {*parameters_of(function)})


def _goes_with_own_weights(pair: Pair) -> bool:
    """As a bias does that is declared only to be given an initialiser."""
    flow = pair.flow

    def weights_beside(access: VariableAccess) -> set[str]:
        beside = (n for user in flow.consumers[access.variable] for n in flow.nodes[user].inputs)
        return {r.name for n in beside for r in flow.by_variable[n] if r.role == "weight"}

    sides = [[weights_beside(access) for access in twins] for twins in pair.twins]
    return not pair.is_input and all(one and other and not one & other for one, other in sides)


HEURISTICS: tuple[Heuristic, ...] = (declared_as_part_of_a_layer,)
