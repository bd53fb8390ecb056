"""What it says of the intent that an MXNet variable is declared outright, and by which name."""

from __future__ import annotations

import ast

from rewrite.evidence import sharing, words
from rewrite.evidence.pair import Heuristic, Pair, separate, share
from rewrite.evidence.stepping import may_be_steps
from rewrite.evidence.words import words_in
from rewrite.model.fault import HINT, Evidence, Weight
from rewrite.model.flow import Flow
from rewrite.model.kinds import NodeKind
from rewrite.model.pairing import unfed_beside
from rewrite.model.trace import Origin, VariableAccess, within
from rewrite.source.syntax import last_name, names_in, parameters_of


def declared_under_one_name(pair: Pair) -> Evidence | None:
    if (
        pair.is_input
        and sharing.is_only_input(pair)
        and any(pair.flow.nodes[n].kind == NodeKind.SUBTRACT for n, _, _ in pair.meetings)
    ):
        return None  # on one input there would be nothing to compare
    origins = [{one.origin, other.origin} for one, other in pair.twins]
    if all(origin == {Origin.EXPLICIT} for origin in origins):
        if _stand_side_by_side(pair):
            return share(HINT, "it is declared twice by one name, though side by side")
        readers = (pair.flow.nodes[node].path for node in pair.flow.body(pair.b))
        if pair.loop and not any(within(path, pair.b.prefix) for path in readers):
            return None  # a loop that only declares makes one for each of something
        if _is_named_after_a_symbol(pair):
            return None  # the names of the symbols repeat, which is a fault of its own
        return share(Weight.FIRM, "the variable is declared outright, by the same name each time")
    if all(Origin.EXPLICIT in origin for origin in origins):
        return share(Weight.WEAK, "one side declares outright the name that the other has")
    return None


def _is_named_after_a_symbol(pair: Pair) -> bool:
    """As `layer.name + "_bias"` is."""
    step = pair.b.accesses[0].path[-1]
    call, function = pair.node(step), pair.function_at(step.site)
    read = names_in(call) if call else set()
    assignments = (n for n in ast.walk(function) if isinstance(n, ast.Assign)) if function else ()
    sources = [call, *(one.value for one in assignments if names_in(one, ast.Store) & read)]
    parts = (part for source in sources if source for part in ast.walk(source))
    return any(
        isinstance(part, ast.Attribute) and part.attr == "name" and last_name(part.value) != "self"
        for part in parts
    )


def _stand_side_by_side(pair: Pair) -> bool:
    """The second line could have used the first one's symbol."""
    steps = [access.path[-1] for access in pair.twins[0]]
    if pair.same_code or steps != [pair.a.step, pair.b.step]:
        return False
    syntax, calls = pair.workspace.syntax(steps[0].site.file), list(map(pair.node, steps))
    first, second = (syntax.statement(call) for call in calls if call)
    block = syntax.block(first)
    run = block[block.index(first) : block.index(second) + 1] if second in block else []
    if pair.is_input and len(run) in (1, 2):
        return True
    values = (getattr(statement, "value", statement) for statement in run)
    return len(run) > 1 and all(calls[0] and last_name(v) == last_name(calls[0]) for v in values)


def operator_shares_its_other_weights(pair: Pair) -> Evidence | None:
    for twins in pair.twins:
        if any(
            access.role not in ("bias", "beta", "moving_mean", "moving_var") for access in twins
        ):
            return None
        if not _declared_beside(pair.flow, twins[0]) & _declared_beside(pair.flow, twins[1]):
            return None
    return share(Weight.STATED, "the operator's other weights are shared explicitly")


def _declared_beside(flow: Flow, access: VariableAccess) -> set[str]:
    given = (n for reader in flow.consumers[access.variable] for n in flow.nodes[reader].inputs[1:])
    return {r.name for n in given for r in flow.by_variable[n] if r.origin is Origin.EXPLICIT}


def declared_as_part_of_a_layer(pair: Pair) -> Evidence | None:
    """It only ever stands against the declaration, and so leads to a question."""
    declared = declared_under_one_name(pair)
    if not declared or declared.weight is not Weight.FIRM:
        return None
    if any(words_in(access.name) & words.COMMON for access in pair.b.accesses):
        return None
    if sharing.loop_over_time(pair) or sharing.loop_over_recursions(pair):
        return None
    if _is_named_by_its_caller(pair):
        return separate(Weight.FIRM, "one use feeds the next, and its helper takes a name")
    if _goes_with_own(pair, "weight"):
        return separate(Weight.FIRM, "the layers that read it each have weights of their own")
    if _is_a_weight_and_data(pair):
        return separate(Weight.FIRM, "one is a layer's weight, and the other is a layer's input")
    if _is_the_label_of_two_heads(pair):
        return separate(Weight.FIRM, "two heads on one input would be fitted to one label")
    if pair.chained and not (pair.is_lookup_table or sharing.read_back_transposed(pair)):
        if _goes_with_own(pair, "bias"):
            return separate(Weight.FIRM, "one layer feeds the other, and each has its own bias")
        if not pair.same_code:
            return separate(Weight.FIRM, "one layer feeds the other, and may be pasted from it")
    return None


def _is_a_weight_and_data(pair: Pair) -> bool:
    """A declared variable gets a shape from the layer whose weight it is."""
    flow, twins = pair.flow, pair.twins[0]
    shapeless = [access.variable for access in twins if access.shape is None]
    if pair.same_code or len(shapeless) != 1:
        return False
    readers = (flow.nodes[node] for node in flow.consumers[shapeless[0]])
    layers = (node for node in readers if node.kind in (NodeKind.LAYER, NodeKind.CONCAT))
    return any(node.inputs[0] == shapeless[0] for node in layers)


def _is_the_label_of_two_heads(pair: Pair) -> bool:
    flow, is_label = pair.flow, pair.is_input and "label" in words_in(pair.b.accesses[0].name)
    return is_label and pair.same_code and flow.inputs(pair.a) == flow.inputs(pair.b) != frozenset()


def _is_named_by_its_caller(pair: Pair) -> bool:
    """A layer's helper declares its weights too, under a prefix that may lack an index."""
    if not (pair.same_code and pair.chained) or (not pair.loop and may_be_steps(pair)):
        return False
    step = pair.b.accesses[0].path[-1]
    call, function = pair.node(step), pair.function_at(step.site)
    if not (call and function) or function is pair.function_at(pair.b.step.site):
        return False
    return any(words_in(name) & words.NAME for name in names_in(call) & {*parameters_of(function)})


def _goes_with_own(pair: Pair, role: str) -> bool:
    """As a bias does that is declared only to be given an initialiser."""
    flow = pair.flow

    def weights_beside(access: VariableAccess) -> set[str]:
        beside = (n for user in flow.consumers[access.variable] for n in flow.nodes[user].inputs)
        return {r.name for n in beside for r in flow.by_variable[n] if r.role == role}

    sides = [[weights_beside(access) for access in twins] for twins in pair.twins]
    return not pair.is_input and all(one and other and not one & other for one, other in sides)


def a_fed_input_is_missing(pair: Pair) -> Evidence | None:
    if pair.is_input and (missing := unfed_beside(pair.flow, pair.b.accesses[0])):
        return separate(Weight.FIRM, f"the program feeds `{missing[0]}`, and no input is named so")
    return None


HEURISTICS: tuple[Heuristic, ...] = (
    declared_under_one_name,
    operator_shares_its_other_weights,
    declared_as_part_of_a_layer,
    a_fed_input_is_missing,
)
