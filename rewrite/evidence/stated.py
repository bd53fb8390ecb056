"""Evidence from what the code itself says of `reuse`. A forgotten one is the commonest fault."""

from __future__ import annotations

import ast

from rewrite.evidence import words
from rewrite.evidence.pair import Heuristic, Pair, share
from rewrite.evidence.words import words_in
from rewrite.frameworks import tensorflow
from rewrite.model.fault import HINT, Evidence, Weight
from rewrite.model.flow import Instance
from rewrite.model.kinds import NodeKind, StepKind
from rewrite.model.trace import Origin, Outcome, Reuse, VariableAccess
from rewrite.source.syntax import argument_of, last_name, names_in, parameters_of


def reuse_is_passed(pair: Pair) -> Evidence | None:
    for _, name, first, second in pair.arguments():
        if words_in(name) & words.REUSE and second is True and not first:
            return share(Weight.STATED, f"the second use is given `{name}=True`")
    for copy, which in ((pair.b, "second"), (pair.a, "first")) if not pair.loop else ():
        is_heeded = copy is pair.a and (not pair.same_code or copy.accesses[0].reuse is Reuse.ON)
        if not is_heeded and any(getattr(flag, "value", 0) is True for flag in _flags(pair, copy)):
            return share(Weight.STATED, f"the {which} use asks for reuse")
    return None


def _flags(pair: Pair, copy: Instance) -> list[ast.expr]:
    """What is written for `reuse` at the place of a use."""
    node, found = pair.node(copy.step), []
    calls = [item.context_expr for item in node.items] if isinstance(node, ast.With) else [node]
    for call in (c for c in calls if isinstance(c, ast.Call)):
        found += [keyword.value for keyword in call.keywords if keyword.arg in words.REUSE]
        found += call.args[1:2] if last_name(call) == tensorflow.VARIABLE_SCOPE else []
    return found


def written_to_be_reused(pair: Pair) -> Evidence | None:
    """A layer's helper takes `reuse` too, but lets its caller choose the name."""
    callee = pair.callee
    if not callee or not pair.same_code or reuse_is_passed(pair):
        return None
    if pair.loop and (pair.chained or not _is_first_built_before_the_loop(pair)):
        return None  # the passes may be layers, or the members of an ensemble
    takes_it = words.REUSE.intersection(parameters_of(callee))
    is_forwarded = any(map(names_in, _flags(pair, pair.b)))
    if _is_meant_as_another(pair):
        return None
    if takes_it and not (is_forwarded or pair.names_given or _begins_another_group(pair)):
        return share(Weight.FIRM, f"`{callee.name}` takes `reuse`, and always uses one scope")
    return None


def _is_meant_as_another(pair: Pair) -> bool:
    """The second use gives another name, and writes out that it reuses nothing."""
    call, callee = pair.entry(pair.b), pair.callee
    if not (callee and isinstance(call, ast.Call)):
        return False
    names = parameters_of(callee)
    slots = enumerate(names[names[:1] == ["self"] :])
    flags = (argument_of(call, name, n) for n, name in slots if name in words.REUSE)
    is_refused = any(getattr(flag, "value", None) is False for flag in flags)
    return is_refused and any(words_in(name) & words.NAME for name in pair.settings)


def _is_first_built_before_the_loop(pair: Pair) -> bool:
    own, loop = pair.b.accesses[0], pair.b.step.site
    first = next(r for r in pair.flow.by_name[own.name] if r.graph == own.graph)
    return first.path[-1].site == own.path[-1].site and all(s.site != loop for s in first.path)


def given_one_name_for_two_inputs(pair: Pair) -> Evidence | None:
    """It may as well be a line that was pasted."""
    calls = [pair.entry(copy) for copy in (pair.a, pair.b)]
    texts = (
        {n.value for n in ast.walk(call) if isinstance(n, ast.Constant)} for call in calls if call
    )
    is_twice = None not in calls and pair.names_given.intersection(*texts) and not pair.loop
    if is_twice and not pair.chained and pair.flow.inputs(pair.a) != pair.flow.inputs(pair.b):
        return share(HINT, "both uses spell out one name, for two inputs")
    return None


def _reusing(pair: Pair) -> list[VariableAccess]:
    return pair.flow.reusing.get((pair.b.accesses[0].graph, pair.b.accesses[0].name), [])


def _begins_another_group(pair: Pair) -> bool:
    """Create, reuse, create, reuse: two networks that are each used twice look like that."""
    times = [access.time for access in _reusing(pair)]
    return (
        0
        < sum(pair.a.time < time < pair.b.time for time in times)
        == sum(time > pair.b.time for time in times)
    )


def another_use_reuses_it(pair: Pair) -> Evidence | None:
    """Not if the whole model is built again under reuse, with both of its copies."""
    depth, sites = len(pair.a.prefix) - 1, {pair.a.step.site, pair.b.step.site}
    wanted, reusing = pair.b.accesses[0], _reusing(pair)
    if pair.loop or wanted.origin is not Origin.STORE:
        return None
    beside = [a for a in reusing if a.path[:depth] == pair.a.prefix[:depth] and a.path[depth:]]
    if len(beside) != len(reusing) or not beside:
        return None
    places = {access.path[depth].site for access in beside}
    loops = {step.site for step in wanted.path[depth:] if step.kind == StepKind.LOOP}
    is_in_its_loop = all(loops.intersection(s.site for s in access.path) for access in beside)
    if places == {pair.b.step.site} and is_in_its_loop and pair.same_code:
        return share(Weight.STATED, "the later passes of the loop reuse these weights")
    is_doubtful = pair.chained or _begins_another_group(pair) or _are_two_networks(pair)
    if not (places & sites or is_doubtful or _another_name_is_never_created(pair)):
        return share(Weight.FIRM, "a further use of the same name asks for reuse")
    return None


def _another_name_is_never_created(pair: Pair) -> bool:
    """The same code, or a layer beside it, is reused under a name that one of these may mean."""
    own = pair.b.accesses[0]
    return any(
        (pair.names_given and access.path[-1].site == own.path[-1].site) or access.is_beside(own)
        for access in pair.in_its_graph
        if access.outcome is Outcome.MISSING
    )


def _are_two_networks(pair: Pair) -> bool:
    """Two functions that take `reuse`, and each open the scope or are reused: one may be pasted."""
    routes = [pair.route(access) for access in pair.twins[0]]
    reused = {step.site for access in _reusing(pair) for step in access.path}
    if not all(r and (r[0].kind == StepKind.WITH or r[0].site in reused) for r in routes):
        return False
    openers = {pair.function_at(route[0].site) for route in routes}
    return len(openers) == 2 and all(f and words.REUSE & set(parameters_of(f)) for f in openers)


def first_use_asks_for_reuse(pair: Pair) -> Evidence | None:
    if pair.same_code and all(one.outcome is Outcome.MISSING for one, _ in pair.twins):
        return share(Weight.STATED, "reuse is asked for, though by the first use")
    return None


def asked_for_without_a_shape(pair: Pair) -> Evidence | None:
    """With neither shape nor initializer, `get_variable` can only be looking something up."""
    calls = [pair.node(r.path[-1]) for r in pair.b.accesses if r.api == tensorflow.GET_VARIABLE]
    given = [
        [*c.args, *(k for k in c.keywords if k.arg != "dtype")]
        for c in calls
        if isinstance(c, ast.Call)
    ]
    bare = [items for items in given if len(items) == 1 and not isinstance(items[0], ast.Starred)]
    if len(bare) == len(pair.b.accesses) and not pair.same_code:
        return share(Weight.STATED, "the second use gives no shape, so it means the first")
    return None


def neighbours_are_reused(pair: Pair) -> Evidence | None:
    made = {r.variable for r in pair.flow.accesses_under(pair.a) if r.creates}
    later = pair.flow.accesses_under(pair.b)
    own = {access.name for access in later if access.creates}  # to reuse these is no evidence
    for access in (access for access in later if access.name not in own):
        shared = access.outcome is Outcome.REUSED and access.variable in made
        if shared and access.reuse is Reuse.ON and access.owner is None:
            weight = HINT if pair.loop else Weight.FIRM  # hops may share one part and not another
            return share(weight, "the second use already reuses other weights of the first")
    return None


def reuse_is_switched_on_in_vain(pair: Pair) -> Evidence | None:
    effective = {access.switch for access in pair.flow.reused}
    second = pair.flow.span(pair.b.prefix, pair.b.time)
    end = (
        pair.b.time
        if pair.loop or (pair.same_code and pair.b.step.kind == StepKind.CALL)
        else second.start
    )
    for switch in pair.flow.of_kind(NodeKind.REUSE):
        on_the_way = pair.a.time < switch < end and switch not in effective
        if on_the_way and pair.b.accesses[0].name.startswith(pair.flow.nodes[switch].label):
            return share(Weight.STATED, "reuse_variables() is called between the two uses")
    return None


HEURISTICS: tuple[Heuristic, ...] = (
    reuse_is_passed,
    written_to_be_reused,
    given_one_name_for_two_inputs,
    another_use_reuses_it,
    first_use_asks_for_reuse,
    asked_for_without_a_shape,
    neighbours_are_reused,
    reuse_is_switched_on_in_vain,
)
