"""A copy that nothing trains or initialises. Either may also happen out of sight."""

from __future__ import annotations

import ast

from rewrite.evidence import words
from rewrite.evidence.pair import Doubt, Heuristic, Pair, share
from rewrite.evidence.sharing import reads_differently
from rewrite.frameworks import tensorflow
from rewrite.model.fault import Evidence, Intent, Weight
from rewrite.model.flow import LOADS, Instance
from rewrite.model.kinds import NodeKind, StepKind
from rewrite.model.pairing import collecting
from rewrite.source.spread import spread
from rewrite.source.syntax import argument_of, last_name
from rewrite.source.usage import Usage

_READERS = (*tensorflow.GATHERING, "get_losses")
NEVER_TRAINED = share(
    Weight.FIRM, "no optimizer trains one copy, so it can only mean the other's weights"
)


def copy_is_never_trained(pair: Pair) -> Evidence | None:
    flow = pair.flow
    if pair.is_trained(pair.a) == pair.is_trained(pair.b) or (pair.loop and pair.chained):
        return None
    idle = pair.b if pair.is_trained(pair.a) else pair.a
    if idle is pair.a and flow.follows(pair.b.time, NodeKind.RESTORE):
        return None  # a teacher is built first, and loaded
    if flow.trace.recorded and collecting(pair.violation):
        return None  # the build has named it otherwise, and so kept it out of its own `var_list`
    own = {access.variable for access in idle.accesses}
    for node in flow.of_kind(NodeKind.ASSIGN):
        sources = set(flow.nodes[node].inputs)
        is_unseen = not sources or NodeKind.MAYBE in flow.kinds(sources)  # as from a collection
        if node not in flow.body(idle) and (sources & own or is_unseen):
            return None
    if (not pair.same_code and pair.chained) or _sets_variables_by_hand(pair):
        return None
    is_recomputed = pair.flow.inputs(pair.a) == pair.flow.inputs(pair.b) and not pair.settings
    if is_recomputed and pair.same_code and not reads_differently(pair):
        return None  # shared, it would only repeat the other: a target network, more likely
    if words.TRAINABLE in pair.settings or not any(access.trainable for access in pair.a.accesses):
        return None
    if _may_reach_a_loss(pair, idle) or _is_collected(pair, idle):
        sentence = "one copy is not seen to be trained, though its result may reach a loss"
        return Doubt(Intent.SHARE, Weight.FIRM, sentence)
    return NEVER_TRAINED


def _sets_variables_by_hand(pair: Pair) -> bool:
    """`variable.load(value)` can keep a target network up to date."""
    paths = (
        pair.flow.nodes[n].path
        for n in pair.flow.of_kind(NodeKind.RESTORE, NodeKind.INITIALIZE, NodeKind.RUN)
    )
    calls = (pair.node(path[-1]) for path in paths if path)
    return any(call and last_name(call) == tensorflow.LOAD for call in calls)


def _may_reach_a_loss(pair: Pair, idle: Instance) -> bool:
    """By a branch that was not taken, or through an object that the analysis cannot look into."""
    flow, other = pair.flow, pair.entry(pair.a if idle is pair.b else pair.b)
    path = idle.accesses[0].path
    calls = [depth for depth, step in enumerate(path) if step.kind == StepKind.CALL]
    entry = next((depth for depth in calls if depth >= len(idle.prefix) - 1), -1)
    for step in (path[depth] for depth in reversed(calls) if depth <= entry):
        syntax, call = pair.workspace.syntax(step.site.file), pair.node(step)
        if not call or (other and syntax.contains(syntax.statement(call), other)):
            return False
        readers = spread(syntax, call)
        inside = (n for reader in readers for n in ast.walk(reader) if isinstance(n, ast.Call))
        if any(flow.last_trained.get(syntax.site(node), 0) > idle.time for node in inside):
            return True
        returned = (s.value for s in (syntax.statement(call), *readers) if type(s) is ast.Return)
        if all(isinstance(value, ast.Tuple | ast.List | ast.Dict) for value in returned):
            return False  # the caller takes several results apart, and the analysis follows that
    return False


def _is_collected(pair: Pair, idle: Instance) -> bool:
    """Whether a result goes into a collection that the program reads. A weight's decay is none."""
    flow, usage = pair.flow, Usage(pair.workspace)
    results = flow.below(flow.body(idle), (NodeKind.RUN,))
    if inputs := flow.inputs(idle):
        results &= flow.below(inputs)
    steps = {step for node in results for step in flow.nodes[node].path[-1:]}
    keys = {key for step in steps for key in _added_to(pair.node(step))}
    readers = (syntax.calls.get(name, ()) for name in _READERS for syntax in usage.matching(name))
    return bool(keys) and any(keys & _read_from(call) for calls in readers for call in calls)


def _added_to(call: ast.AST | None) -> set[str]:
    if not isinstance(call, ast.Call):
        return set()
    if last_name(call).startswith(tensorflow.ADD_TO_COLLECTION):
        return _keys(argument_of(call, "name", 0) or argument_of(call, "names"))
    if tensorflow.LOSSES in ast.unparse(call.func).split("."):
        return _keys(argument_of(call, "loss_collection"))
    return set()


def _read_from(call: ast.Call) -> set[str]:
    if last_name(call) == tensorflow.GET_COLLECTION:
        return _keys(argument_of(call, "key", 0))
    return {tensorflow.PENALTIES, *_keys(argument_of(call, "loss_collection"))}


def _keys(given: ast.expr | None) -> set[str]:
    """`GraphKeys.LOSSES` is "losses", which is also the default."""
    named = getattr(given, "elts", [given]) if given else []
    keys = {str(key.value if type(key) is ast.Constant else last_name(key)) for key in named}
    return {key.lower() for key in keys} or {tensorflow.LOSSES}


def runs_on_the_first_copys_values(pair: Pair) -> Evidence | None:
    flow = pair.flow
    if not flow.loads_between(pair.a, pair.b) or not (runs := flow.runs_of(pair.b)):
        return None
    if flow.between(pair.b.time, min(runs), *LOADS):
        return None
    end = flow.span(pair.b.prefix, pair.b.time).stop - 1
    others = set(flow.between(end, min(runs), NodeKind.RUN)).difference(flow.runs_of(pair.a))
    if others:  # any of them may run the initializers of the new variables
        return Doubt(Intent.SHARE, Weight.FIRM, "the second copy is not seen to be initialised")
    return share(Weight.FIRM, "the second copy is run without being initialised")


HEURISTICS: tuple[Heuristic, ...] = (copy_is_never_trained, runs_on_the_first_copys_values)
