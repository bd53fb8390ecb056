"""Whether a counter, metric or buffer that each call makes is meant to run on, or start afresh."""

from __future__ import annotations

import ast
import re
from collections.abc import Iterable, Iterator

from rewrite.evidence.fixed_values import spelt_out
from rewrite.evidence.pair import Loop
from rewrite.frameworks import tensorflow
from rewrite.model.fault import Decision, Evidence, Intent, Weight
from rewrite.model.flow import BOOKKEEPING
from rewrite.model.kinds import NodeKind, Repeat, StepKind
from rewrite.model.trace import Origin, VariableAccess, within
from rewrite.model.violations import Recreation
from rewrite.source.syntax import Syntax, argument_of, last_name, names_in, parameters_of, root_name
from rewrite.source.workspace import Workspace

_WRITES = (tensorflow.ASSIGN, tensorflow.SCATTER, tensorflow.UPDATE_METRIC)
_LIBRARIES = ("tf", "np", "numpy", "keras", "K", "math")
_FILLED = ("zeros", "ones", "fill", "eye", "zeros_like", "ones_like")


def decided(recreation: Recreation, workspace: Workspace) -> Decision | None:
    """None for what is no such thing, but a weight."""
    if _starts_from_a_new_value(recreation, workspace):
        return Decision(None)
    if _is_running_state(recreation):
        is_open = _is_a_perturbation(recreation)
        return Decision(None) if is_open else _kept_or_reset(recreation, workspace)
    if _is_optimised_within_a_call(recreation):
        return Decision(None, options=(Intent.SHARE,))
    return None


def said(intent: Intent, sentence: str) -> Decision:
    return Decision(intent, (Evidence(intent, Weight.STATED, sentence),))


def restarts(recreation: Recreation, decision: Decision, workspace: Workspace) -> bool | None:
    """Whether what is made once is to get its first value again on each call; None if unclear."""
    is_new = _starts_from_a_new_value(recreation, workspace)
    if not (is_new or _is_running_state(recreation)):
        return False
    if not recreation.inner:
        return decision.intent is Intent.SEPARATE
    return None if is_new else _restart_in_each_pass(recreation, decision, workspace)


def _restart_in_each_pass(
    recreation: Recreation, decision: Decision, workspace: Workspace
) -> bool | None:
    """The intent is about the passes of a loop, and so cannot answer this too."""
    site = recreation.sample.path[recreation.maker].site
    syntax, call = workspace.syntax(site.file), workspace.node(site)
    if call is None or not (function := syntax.function(call)):
        return False
    statement = syntax.statement(call)
    holders = getattr(statement, "targets", None) or [getattr(statement, "value", statement)]
    name = re.split(r"\[|\.append\(", syntax.text(holders[0]))[0]
    if "." in name:
        return False
    if (
        isinstance(statement, ast.Assign)
        and isinstance(holders[0], ast.Name)
        and statement.value is call
    ):
        intent = _kept_or_reset(recreation, workspace).intent
        return intent is Intent.SEPARATE if intent else None
    calls = (node for node in ast.walk(function) if isinstance(node, ast.Call))
    for write in (node for node in calls if last_name(node).startswith(_WRITES)):
        loops = [a for a in syntax.ancestors(write) if isinstance(a, ast.For | ast.While)]
        loops = [loop for loop in loops if not syntax.contains(loop, call)]
        is_theirs = any(name in names_in(getattr(n, "iter", write)) for n in (write, *loops))
        if is_theirs and len(loops) > 1:  # one goes through them, and the other adds up
            item = syntax.text(getattr(write.func, "value", write)).partition("[")[0]
            is_a_total = not _is_read_in(syntax, loops[-1], item)
            return (is_a_total and decision.intent is Intent.SEPARATE) or None
    return None


def _starts_from_a_new_value(recreation: Recreation, workspace: Workspace) -> bool:
    """As noise does, or a backup of the weights; but so do a fixed projection and an average."""
    sample, flow = recreation.sample, recreation.flow
    call = workspace.node(sample.path[-1].site)
    if sample.origin is not Origin.PLAIN or not isinstance(call, ast.Call):
        return False
    syntax = workspace.syntax(sample.path[-1].site.file)
    first = argument_of(spelt_out(syntax, call), "initial_value", 0)
    if first is None or last_name(first) in _FILLED:
        return False
    is_random = "random" in ast.unparse(first)
    if sample.trainable and (
        is_random or not flow.of_kind(NodeKind.OPTIMIZE) or flow.is_trained([sample.variable])
    ):
        return False
    read = {name for name in names_in(first) if not (name.isupper() or name in _LIBRARIES)}
    return is_random or bool(read)


def _writes(recreation: Recreation) -> list[int]:
    flow = recreation.flow
    users = flow.consumers[recreation.sample.variable]
    near = (node for user in users for node in (user, *flow.consumers[user]))
    return [node for node in near if flow.nodes[node].kind == NodeKind.ASSIGN]


def _run_in_a_loop(recreation: Recreation, nodes: Iterable[int]) -> bool:
    """In one that the call enters after making it."""
    sample, home = recreation.sample, recreation.sample.path[: recreation.start]
    paths = (recreation.flow.nodes[node].path for node in nodes)
    steps = (step for path in paths if within(path, home) for step in path[len(home) :])
    return any(step.kind == StepKind.LOOP and step not in sample.path for step in steps)


def _is_running_state(recreation: Recreation) -> bool:
    """A metric, or a variable that is assigned to and that no gradient is taken through."""
    sample, flow = recreation.sample, recreation.flow
    if sample.origin is Origin.OBJECT:
        return sample.role == "metric"
    is_trained = sample.trainable and flow.kinds(flow.below([sample.variable])) & {
        NodeKind.OPTIMIZE,
        NodeKind.FIT,
    }
    return bool(_writes(recreation)) and (
        not is_trained or _is_optimised_within_a_call(recreation) or _is_a_perturbation(recreation)
    )


def _is_a_perturbation(recreation: Recreation) -> bool:
    """It is added to the very input of the call, as an attack's is."""
    sample, flow = recreation.sample, recreation.flow
    if sample.origin is not Origin.PLAIN or recreation.kind != Repeat.TRACED:
        return False
    sums = (n for n in flow.consumers[sample.variable] if flow.nodes[n].kind == NodeKind.ADD)
    others = {n for one in sums for n in flow.nodes[one].inputs} - flow.weights
    return any(not within(flow.nodes[n].path, sample.path[: recreation.start]) for n in others)


def _is_optimised_within_a_call(recreation: Recreation) -> bool:
    """As a latent code is, by a loop of its own; or it is the optimizer of such a loop."""
    sample, flow = recreation.sample, recreation.flow
    trainers = flow.below([sample.variable]).intersection(flow.of_kind(NodeKind.OPTIMIZE))
    if sample.role == "optimizer":
        updates = frozenset(flow.of_kind(NodeKind.UPDATE))
        trainers = updates.intersection(flow.consumers[sample.variable])
    has_state = sample.origin is Origin.PLAIN or sample.role == "optimizer"
    return has_state and recreation.kind != Repeat.LOOP and _run_in_a_loop(recreation, trainers)


def _kept_or_reset(recreation: Recreation, workspace: Workspace) -> Decision:
    """Hoisting makes a total run on from call to call, where it began anew in each."""
    sample = recreation.sample
    step = sample.path[recreation.maker]
    syntax, call = workspace.syntax(step.site.file), workspace.node(step.site)
    statement = syntax.statement(call) if call else None
    if not isinstance(statement, ast.Assign):
        return said(Intent.SEPARATE, "it is used once, where it is made")
    name, scope = syntax.text(statement.targets[0]), syntax.function(statement) or syntax.file.tree
    uses = [
        node
        for node in ast.walk(scope)
        if isinstance(node, ast.Call)
        and re.match(rf"{re.escape(name)}($|[.[])", syntax.text(node.func))
    ]
    if any(last_name(use).startswith(tensorflow.RESET_METRIC) for use in uses):
        return said(Intent.SHARE, "the function resets it itself")
    loops = [a for use in uses for a in syntax.ancestors(use) if isinstance(a, Loop)]
    if loops := [loop for loop in loops if not syntax.contains(loop, statement)]:
        if sample.role != "metric" and any(_is_read_in(syntax, loop, name) for loop in loops):
            return Decision(None)  # as a moving average is, or the step of a schedule
        return said(Intent.SEPARATE, "one call adds up a whole loop in it")
    if "." not in name and _run_in_a_loop(recreation, _writes(recreation)):
        return Decision(None)  # by a helper
    if recreation.kind == Repeat.FIT and sample.role == "metric":
        return said(Intent.SHARE, "Keras reports a step's metrics as running totals")
    callers = sample.path[: recreation.start]
    nesting = sum(step.kind == StepKind.LOOP for step in callers)
    writes = [
        use for use in uses if last_name(use).startswith((tensorflow.ASSIGN, tensorflow.SCATTER))
    ]
    is_partial = any(
        "[" in syntax.text(w.func) or tensorflow.SCATTER in last_name(w) for w in writes
    )
    adds_data = sample.role == "metric" or any(
        last_name(write) != tensorflow.ASSIGN and any(map(names_in, write.args)) for write in writes
    )
    is_a_total = nesting == 1 and _only_the_last_is_read(recreation, workspace, scope, name)
    tests = (a for write in writes for a in syntax.ancestors(write) if isinstance(a, ast.If))
    is_overridden = all(last_name(write) == tensorflow.ASSIGN for write in writes) and any(
        not syntax.contains(test, statement) for test in tests
    )
    may_be_scratch = is_overridden or (adds_data and not is_a_total)
    if (is_partial or may_be_scratch) and "." not in name:
        return Decision(None)
    return said(Intent.SHARE, "each call adds to it once, so it is meant to run on")


def _is_read_in(syntax: Syntax, loop: ast.AST, name: str) -> bool:
    """A plain total is only added to while its loop runs."""
    named = (node for node in ast.walk(loop) if isinstance(node, ast.Name | ast.Attribute))
    mentions = (node for node in named if type(node.ctx) is ast.Load and syntax.text(node) == name)
    users = (next(a for a in syntax.ancestors(n) if type(a) is not ast.Subscript) for n in mentions)
    return any(not last_name(user).startswith(_WRITES) for user in users)


def _only_the_last_is_read(
    recreation: Recreation, workspace: Workspace, function: ast.AST, name: str
) -> bool:
    """A caller that reads each call's result may take it for one batch's."""
    site = recreation.sample.path[recreation.start - 1].site
    syntax, call = workspace.syntax(site.file), workspace.node(site)
    statement = syntax.statement(call) if call else None
    returned = [node.value for node in ast.walk(function) if isinstance(node, ast.Return)]
    if not (isinstance(statement, ast.Assign) and statement.value is call and len(returned) == 1):
        return False
    targets, results = (getattr(n, "elts", [n]) for n in (statement.targets[0], returned[0]))
    if len(targets) == len(results):
        targets = [t for t, r in zip(targets, results, strict=True) if r and name in names_in(r)]
    kept = set().union(*(names_in(target, ast.Store) for target in targets))
    loop = next((a for a in syntax.ancestors(statement) if isinstance(a, Loop)), None)
    return bool(loop and kept and kept.isdisjoint(names_in(loop, ast.Load)))


def is_assigned_to(recreation: Recreation, workspace: Workspace) -> bool:
    """In any branch: a trace may lack the one for training."""
    site = recreation.sample.path[-1].site
    syntax, call = workspace.syntax(site.file), workspace.node(site)
    statement = syntax.statement(call) if call else None
    if isinstance(statement, ast.Assign) and statement.value is call:
        name, function = syntax.text(statement.targets[0]), syntax.function(statement)
        scope = function and (syntax.parents[function] if "." in name else function)
        if _writes_to(name, scope or statement, syntax, workspace):
            return True
    return NodeKind.ASSIGN in recreation.flow.kinds(
        node
        for access in recreation.accesses
        for node in recreation.flow.consumers[access.variable]
    )


def _writes_to(
    name: str, scope: ast.AST, syntax: Syntax, workspace: Workspace, depth: int = 2
) -> bool:
    for call in (node for node in ast.walk(scope) if isinstance(node, ast.Call)):
        if name in _written_by(call, syntax):
            return True
        helpers = _helpers_given(name, call, syntax, workspace) if depth else ()
        if any(_writes_to(*helper, workspace, depth - 1) for helper in helpers):
            return True
    return False


def _written_by(call: ast.Call, syntax: Syntax) -> list[str]:
    """A method writes to its object, and a function to its first argument."""
    if not re.search(tensorflow.WRITES_A_VARIABLE, last_name(call)):
        return []
    receiver = getattr(call.func, "value", None)
    written = (
        [receiver] if receiver and root_name(receiver) not in syntax.imported else call.args[:1]
    )
    return [syntax.text(part).partition("[")[0] for part in written]


def _helpers_given(
    name: str, call: ast.Call, syntax: Syntax, workspace: Workspace
) -> Iterator[tuple[str, ast.FunctionDef, Syntax]]:
    """The project's functions that the call may mean, each with the parameter that gets it."""
    if name not in map(syntax.text, (*call.args, *(k.value for k in call.keywords))):
        return
    for file in workspace.mentioning(f"def {last_name(call)}("):
        home = workspace.syntax(file.path)
        for helper in (f for f in home.every(ast.FunctionDef) if f.name == last_name(call)):
            for position, own in enumerate(parameters_of(helper)[home.is_method(helper) :]):
                if (given := argument_of(call, own, position)) and syntax.text(given) == name:
                    yield own, helper, home


def trained_by_mistake(recreation: Recreation, workspace: Workspace) -> str | None:
    """A layer's running average is `trainable` unless it says otherwise."""
    sample, flow = recreation.sample, recreation.flow
    call = workspace.node(sample.path[-1].site)
    is_in_a_layer = any(callback.kind is Repeat.CALL for callback in sample.callbacks)
    is_unsaid = isinstance(call, ast.Call) and not argument_of(call, "trainable", 1)
    if not (is_in_a_layer and is_unsaid and sample.origin is Origin.PLAIN):
        return None
    variables = [access.variable for access in recreation.accesses]
    trained = flow.above(flow.of_kind(NodeKind.OPTIMIZE, NodeKind.FIT))
    may_be_trained = not trained.isdisjoint(variables)
    # A Keras layer may be run on its own, and the flow through a functional model is not known.
    if not flow.of_kind(NodeKind.OPTIMIZE) and _is_in_call(sample, workspace):
        readers = flow.kinds(node for variable in variables for node in flow.consumers[variable])
        may_be_trained |= bool(readers - {NodeKind.ASSIGN, *BOOKKEEPING})
    if not (may_be_trained and (_writes(recreation) or is_assigned_to(recreation, workspace))):
        return None
    return "it is assigned to, and gradients would train it too; pass `trainable=False` or `True`"


def _is_in_call(access: VariableAccess, workspace: Workspace) -> bool:
    nodes = ((workspace.syntax(s.site.file), workspace.node(s.site)) for s in access.path)
    functions = (syntax.function(node) for syntax, node in nodes if node)
    return any(function and function.name == "call" for function in functions)
