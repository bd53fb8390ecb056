"""Evidence that two copies were meant to have weights of their own."""

from __future__ import annotations

import ast

from rewrite.evidence import words
from rewrite.evidence.feeding import prepares_differently, reads_one_input
from rewrite.evidence.neighbours import is_computed_again, may_be_partly_shared
from rewrite.evidence.pair import Heuristic, Pair, separate
from rewrite.evidence.sharing import (
    differs_only_in_mode,
    means_the_librarys_variable,
    reads_differently,
)
from rewrite.evidence.stacking import (
    loop_over_layers,
    named_by_the_count,
    objects_in_a_row,
    whole_models_built_alike,
)
from rewrite.evidence.stepping import may_be_steps
from rewrite.evidence.words import words_in
from rewrite.frameworks import tensorflow
from rewrite.model.fault import HINT, Evidence, Weight
from rewrite.model.flow import Instance
from rewrite.model.kinds import NodeKind
from rewrite.model.pairing import vacant_beside
from rewrite.model.trace import (
    Origin,
    Outcome,
    VariableAccess,
    innermost_call,
    is_exact,
    shapes_differ,
)
from rewrite.source.syntax import argument_of, last_name, names_in


def _misfitting(pair: Pair) -> list[VariableAccess]:
    return [
        other
        for one, other in pair.twins
        if shapes_differ(one.shape, other.shape)
        or (other.outcome, other.name) == (Outcome.MISMATCHED, one.name)
        if one.variable != other.variable
        and (one.name == other.name or pair.violation.names_differ)
    ]


def shapes_cannot_be_shared(pair: Pair) -> Evidence | None:
    return separate(Weight.DECISIVE, "the two have different shapes") if _misfitting(pair) else None


def misfits(pairs: list[Pair]) -> frozenset[str]:
    """The variables of the layers whose shapes differ, and of the layers that read those."""
    found: set[str] = set()
    for pair in (pair for pair in pairs if _misfitting(pair)):
        flow, differing = pair.flow, _misfitting(pair)
        first = {node for access in differing for node in flow.readers(access.variable)}
        layers = {access.path for access in differing}
        # Two heads on one input, from a function that is there to be given a scope for each.
        is_one_unit = pair.names_given and flow.inputs(pair.a) == flow.inputs(pair.b)
        for access in pair.b.accesses:
            readers = {node for node in flow.readers(access.variable) if node > pair.b.time}
            is_other_layer = pair.same_code and access.path not in layers
            is_trunk = is_other_layer and readers - flow.below_until(first, readers)
            if is_one_unit or not is_trunk or access.origin is Origin.OBJECT:
                found.add(access.name)
    return frozenset(found)


def sized_by_different_settings(pair: Pair) -> Evidence | None:
    """They may happen to be equal."""
    sizes = _sizes(pair, pair.b.accesses[0])
    for name, given in pair.written_for_its_maker() if sizes else ():
        texts = {ast.unparse(g) for g in given if isinstance(g, ast.Name | ast.Attribute)}
        if len(texts) == 2 and name in sizes:
            return separate(
                Weight.FIRM, f"their sizes are two settings, `{min(texts)}` and `{max(texts)}`"
            )
    return None


def _sizes(pair: Pair, access: VariableAccess) -> set[str]:
    """The names that give a variable its shape, where it is made or first read."""
    readers = (pair.flow.nodes[n].path for n in pair.flow.consumers[access.variable][:1])
    paths = [access.path, *(path for path in readers if path and path[:-1] == access.path[:-1])]
    calls = [call for path in paths if isinstance(call := pair.node(path[-1]), ast.Call)]
    is_a_run = access.api in (*tensorflow.RNNS, *tensorflow.CELLS)  # its second argument is data
    shape = argument_of(calls[0], "shape", 1) if calls and not is_a_run else None
    given = [k.value for call in calls for k in call.keywords if k.arg in words.SIZE_ARGUMENTS]
    return set(map(last_name, [*given, *filter(None, getattr(shape, "elts", [shape]))]))


def constructed_with_other_settings(pair: Pair) -> Evidence | None:
    """One Keras layer cannot have two dilation rates, say."""
    for one, other in pair.twins if pair.same_code else ():
        call = pair.node(other.path[-1]) if other.origin is Origin.OBJECT else None
        if isinstance(call, ast.Call) and "Conv" in other.api:
            given = [argument_of(call, *slot) for slot in tensorflow.GEOMETRY]
            ours, theirs = (
                pair.trace.arguments.get(innermost_call(r.path), {}) for r in (one, other)
            )
            read = {value.id for value in given if isinstance(value, ast.Name)}
            if names := {n for n in read & ours.keys() & theirs.keys() if ours[n] != theirs[n]}:
                return separate(Weight.FIRM, f"the two layers differ in `{min(names)}`")
    return None


def written_twice(pair: Pair) -> Evidence | None:
    """A tower is also written out twice, with `reuse` on each of its lines or not."""
    declared = any(r.origin is Origin.EXPLICIT for twins in pair.twins for r in twins)
    if pair.same_code or declared or pair.is_lookup_table or pair.is_input:
        return None
    if differs_only_in_mode(pair) or means_the_librarys_variable(pair):
        return None
    if pair.b.accesses[0].origin is Origin.OBJECT:
        calls = [[pair.node(access.path[-1]) for access in twins] for twins in pair.twins]
        if all(one and other and ast.dump(one) == ast.dump(other) for one, other in calls):
            return None  # in Keras, one name and one configuration may well be meant as one layer
        return separate(Weight.FIRM, "the two layers are configured differently")
    is_a_copy = any(_is_alike(pair, *twins) for twins in pair.twins)
    return separate(HINT if is_a_copy else Weight.WEAK, "two different statements create it")


def _is_alike(pair: Pair, one: VariableAccess, other: VariableAccess) -> bool:
    """One call with one configuration. Two cell objects are two layers, however alike."""
    if one.owner != other.owner or one.origin is not Origin.STORE:
        return False
    given = []
    for call in (pair.node(access.path[-1]) for access in (one, other)):
        parts = [*getattr(call, "args", ())[1:], *getattr(call, "keywords", ())]
        own = (p for p in parts if getattr(p, "arg", "") not in (*words.REUSE, "inputs"))
        given.append(sorted(map(ast.dump, own)))
    return one.api == other.api and given[0] == given[1]


def one_feeds_the_other(pair: Pair) -> Evidence | None:
    if pair.a.step.site == pair.b.step.site or not pair.feeds or pair.is_lookup_table:
        return None
    declared = all(access.origin is Origin.EXPLICIT for access in pair.b.accesses)
    if pair.is_input or (declared and not pair.same_code):
        return None
    if pair.same_code and _is_scored(pair, pair.a) and _is_scored(pair, pair.b):
        return None  # each result is scored by itself, as the steps of a roll-out are
    if may_be_steps(pair):
        return None
    return separate(Weight.FIRM, "one feeds the other, as successive layers do")


def _is_scored(pair: Pair, copy: Instance) -> bool:
    """A normalisation also subtracts from it, but only its own mean."""
    flow = pair.flow
    body = flow.body(copy)
    for reader in flow.users(copy):
        kind, _, inputs, _ = flow.nodes[reader]
        others = [flow.nodes[n].inputs for n in inputs if n not in body]
        is_centred = others and all(sources and body.issuperset(sources) for sources in others)
        if kind in (NodeKind.SUBTRACT, NodeKind.DISTANCE) and not is_centred:
            return True
    return False


def reads_the_same_input(pair: Pair) -> Evidence | None:
    flow = pair.flow
    if not reads_one_input(pair) or reads_differently(pair) or pair.chained:
        return None
    is_explicit = any(r.origin is Origin.EXPLICIT for r in pair.b.accesses)
    declared = pair.is_input or (is_explicit and not pair.same_code)
    modes = any(a != b and not isinstance(b, str) for _, _, a, b in pair.arguments())
    modes = modes or bool(differs_only_in_mode(pair))
    varied = pair.same_code and prepares_differently(pair)
    if (
        declared
        or (modes and not pair.loop)
        or varied
        or pair.is_trained(pair.a) != pair.is_trained(pair.b)
    ):
        return None
    if flow.between(pair.a.time, pair.b.time, NodeKind.RUN):
        return None
    if may_be_partly_shared(pair) or is_computed_again(pair):
        return None
    in_one_model = pair.b.accesses[0].origin is Origin.OBJECT and not pair.violation.names_differ
    if pair.same_code and not pair.meetings and not in_one_model:
        return None  # one result may simply be computed twice, for two losses
    return separate(Weight.FIRM, "both read the same input: shared, one would repeat the other")


def read_in_opposite_directions(pair: Pair) -> Evidence | None:
    flow = pair.flow
    near = [
        flow.above(flow.inputs(c) | flow.body(c), (NodeKind.REVERSE, NodeKind.LAYER))
        for c in (pair.a, pair.b)
    ]
    only = [near[0] - near[1], near[1] - near[0]]
    reverses = any(
        flow.is_reversal(own, other) for own, other in zip(only, near[::-1], strict=True)
    )
    if reverses and NodeKind.RNN in flow.kinds(flow.body(pair.b)):
        return separate(Weight.FIRM, "they read one sequence in opposite directions")
    return None


def names_are_passed_and_ignored(pair: Pair) -> Evidence | None:
    made = [r.name for copy in (pair.a, pair.b) for r in pair.flow.accesses_under(copy)]
    for callee, name, first, second in pair.arguments():
        given = [value for value in (first, second) if isinstance(value, str) and value]
        if first == second or not given or not callee or not all(map(is_exact, given)):
            continue
        if any(
            value in variable
            for value in given
            for variable in made
            if _tells_apart(pair, variable)
        ):
            continue
        values = " and ".join(f"`{value}`" for value in given)
        sentence = f"the calls pass {values} as `{name}`, which never reaches the variable's name"
        if words_in(name) & words.NAME and not any(name in names_in(s) for s in callee.body):
            return separate(Weight.FIRM, sentence)
        if opens_name_scope(callee, name):
            if pair.chained or not _may_be_siamese(pair):
                return separate(Weight.WEAK, sentence)
        elif words_in(name) & words.NAME:
            return separate(HINT, sentence)  # it labels something else, such as a summary
    return None


def _may_be_siamese(pair: Pair) -> bool:
    """Towers that share their weights are also told apart by name scopes."""
    return pair.flow.inputs(pair.a) != pair.flow.inputs(pair.b) or reads_differently(pair)


def _tells_apart(pair: Pair, variable: str) -> bool:
    return all(variable != access.name for access in pair.b.accesses)


def opens_name_scope(function: ast.AST, parameter: str) -> bool:
    calls = (node for node in ast.walk(function) if isinstance(node, ast.Call))
    return any(
        last_name(call) == tensorflow.NAME_SCOPE and parameter in names_in(call) for call in calls
    )


def collected_under_each_name(pair: Pair) -> Evidence | None:
    tags = [v for _, _, a, b in pair.arguments() if a != b for v in (a, b) if isinstance(v, str)]
    for copy in (pair.a, pair.b):
        block = pair.node(copy.step)
        for item in block.items if isinstance(block, ast.With) else ():
            literals = (n.value for n in ast.walk(item) if isinstance(n, ast.Constant))
            tags += [text for text in literals if isinstance(text, str)]
    for node in pair.flow.of_kind(NodeKind.FILTER):
        prefix = pair.flow.nodes[node].label
        is_own = pair.flow.graph_at(node) == pair.b.accesses[0].graph
        searched = pair.in_its_graph if is_own else pair.trace.accesses
        empty = not any(access.name.startswith(prefix) for access in searched)
        if empty and any(tag and tag in prefix for tag in tags):
            return separate(Weight.STATED, f"variables are later collected under `{prefix}`")
    return None


def frozen_beside_an_empty_scope(pair: Pair) -> Evidence | None:
    """A target network was pasted from the trained one, and its scope was left as it was.

    A copy for testing is frozen too, and another scope may be filled out of sight.
    """
    own, flags = pair.b.accesses[0], pair.settings.get(words.TRAINABLE)
    for given in sorted(pair.names_given) if flags == (True, False) and not pair.loop else ():
        if words_in(meant := vacant_beside(pair.flow, own, given) or "") & words.TARGET:
            sentence = f"one is frozen, and the collected scope `{meant}` has no variables"
            return separate(Weight.STATED, sentence)
    return None


def members_of_one_stack(pair: Pair) -> Evidence | None:
    stacks = [
        {use.container for use in pair.trace.uses if use.made == copy.accesses[0].owner}
        for copy in (pair.a, pair.b)
    ]
    if pair.a.accesses[0].owner != pair.b.accesses[0].owner and stacks[0] & stacks[1]:
        return separate(Weight.STATED, "the cells are layers or directions of one RNN")
    return None


def members_of_one_sequential(pair: Pair) -> Evidence | None:
    flow, (one, other) = pair.flow, pair.twins[0]
    both = set(flow.consumers[one.variable]) & set(flow.consumers[other.variable])
    if any(flow.nodes[node].label == tensorflow.SEQUENTIAL for node in both):
        return separate(Weight.FIRM, "they are successive layers of one Sequential")
    return None


def optimizers_keep_their_own_state(pair: Pair) -> Evidence | None:
    if all(access.origin is Origin.SLOT for access in pair.b.accesses):
        return separate(Weight.STATED, "each optimizer keeps its own state")
    return None


HEURISTICS: tuple[Heuristic, ...] = (
    shapes_cannot_be_shared,
    sized_by_different_settings,
    constructed_with_other_settings,
    written_twice,
    one_feeds_the_other,
    reads_the_same_input,
    read_in_opposite_directions,
    names_are_passed_and_ignored,
    collected_under_each_name,
    frozen_beside_an_empty_scope,
    loop_over_layers,
    named_by_the_count,
    objects_in_a_row,
    whole_models_built_alike,
    members_of_one_stack,
    members_of_one_sequential,
    optimizers_keep_their_own_state,
)
