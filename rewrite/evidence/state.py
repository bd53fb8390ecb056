"""What was meant by constructing something in code that runs again and again."""

from __future__ import annotations

import ast
import re

from rewrite.evidence.pair import Loop
from rewrite.evidence.resolve import decided, settled
from rewrite.frameworks import tensorflow
from rewrite.model.fault import Decision, Evidence, Intent, Weight
from rewrite.model.kinds import NodeKind, Repeat, StepKind
from rewrite.model.trace import Origin, within
from rewrite.model.violations import Recreation
from rewrite.source.syntax import Syntax, last_name, names_in, parameters_of
from rewrite.source.workspace import Workspace

_WRITES = (tensorflow.ASSIGN, tensorflow.SCATTER, tensorflow.UPDATE_METRIC)


def lasting(recreation: Recreation, workspace: Workspace, reason: str) -> Decision | None:
    """Rounds always share. `separate` is about the passes of a loop within one round, or
    for a counter or metric, about starting afresh in each."""
    if is_a_constant(recreation, workspace):
        return (
            _said(Intent.SHARE, "it is only read, so it need not be a variable")
            if recreation.sample.is_traced
            else None
        )
    if not recreation.sample.is_traced and _follows_the_data(recreation, workspace):
        return None
    if recreation.inner:
        found = [decided(inner, workspace) for inner in recreation.inner]
        return _within_a_round(recreation, workspace, found)
    if _is_a_perturbation(recreation) and _is_running_state(recreation):
        return Decision(None)
    if _is_running_state(recreation):
        return _kept_or_reset(recreation, workspace)
    if _is_optimised_within_a_call(recreation):
        return Decision(None, options=(Intent.SHARE,))
    return settled(Intent.SHARE, reason)


def is_a_constant(recreation: Recreation, workspace: Workspace) -> bool:
    """`K.eye(n)` and its like make a variable, which nothing can train or assign to here."""
    site = recreation.sample.path[-1].site
    syntax, call = workspace.syntax(site.file), workspace.node(site)
    if not call or not tensorflow.BACKEND_VARIABLES.get(recreation.sample.api):
        return False
    holder, scope = syntax.parents[call], syntax.function(call) or syntax.file.tree
    names = names_in(holder, ast.Store) if isinstance(holder, ast.Assign) else set()
    uses = [
        syntax.parents[n]
        for n in ast.walk(scope)
        if getattr(n, "id", "") in names and n not in ast.walk(holder)
    ]
    is_operand = (
        isinstance(use, ast.BinOp)
        or (isinstance(use, ast.Call) and not last_name(use).startswith(tensorflow.WRITING))
        for use in (uses if names else [holder])
    )
    return all(is_operand)


def _said(intent: Intent, sentence: str) -> Decision:
    return Decision(intent, (Evidence(intent, Weight.STATED, sentence),))


def _follows_the_data(recreation: Recreation, workspace: Workspace) -> bool:
    """A variable that starts from its input, or a layer sized by a loop, is meant to be new."""
    sample = recreation.sample
    step = sample.path[-1]
    call, syntax = workspace.node(step.site), workspace.syntax(step.site.file)
    if call is None:
        return False
    loop = (
        workspace.node(sample.path[recreation.start - 1].site)
        if recreation.kind == Repeat.LOOP
        else None
    )
    if sample.origin is Origin.OBJECT:
        return isinstance(loop, ast.For) and bool(names_in(call) & names_in(loop.target, ast.Store))
    function = syntax.function(call)
    scope = loop if loop and syntax.contains(loop, call) else function
    varying = names_in(scope, ast.Store) if scope else set()
    varying |= set(parameters_of(function)[syntax.is_method(function) :] if function else ())
    sized = {
        id(inner)
        for node in ast.walk(call)
        if last_name(node) in ("shape", "zeros", "ones", "normal", "uniform", "truncated_normal")
        for inner in ast.walk(node)
    }
    given = (n for n in ast.walk(call) if isinstance(n, ast.Name) and id(n) not in sized)
    return sample.origin is Origin.PLAIN and any(name.id in varying for name in given)


def _within_a_round(
    recreation: Recreation, workspace: Workspace, found: list[Decision]
) -> Decision:
    call = workspace.node(recreation.sample.path[recreation.maker].site)
    for inner in recreation.inner:
        loop = workspace.node(inner.site)
        if call and isinstance(loop, ast.For | ast.comprehension):
            if names_in(call) & names_in(loop.target, ast.Store):
                return _said(Intent.SEPARATE, "each pass configures its own")
    intents = {decision.intent for decision in found}
    evidence = tuple(piece for decision in found for piece in decision.evidence)
    return Decision(intents.pop() if len(intents) == 1 else None, evidence)


def restarts(recreation: Recreation, decision: Decision, workspace: Workspace) -> bool | None:
    """Whether what is made once is to get its first value again on each call; None if unclear."""
    if not _is_running_state(recreation):
        return False
    if not recreation.inner:
        return decision.intent is Intent.SEPARATE
    # The intent is about the passes of a loop, and so cannot answer this too.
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


def _is_running_state(recreation: Recreation) -> bool:
    """A metric, or a variable that is assigned to and that no gradient is taken through."""
    sample, flow = recreation.sample, recreation.flow
    if sample.origin is Origin.OBJECT:
        return sample.role == "metric"
    is_trained = sample.trainable and flow.kinds(flow.below([sample.variable])) & {
        NodeKind.OPTIMIZE,
        NodeKind.FIT,
    }
    near = [n for user in flow.consumers[sample.variable] for n in (user, *flow.consumers[user])]
    return NodeKind.ASSIGN in flow.kinds(near) and (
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
    home = sample.path[: recreation.start]
    trainers = flow.below([sample.variable]).intersection(flow.of_kind(NodeKind.OPTIMIZE))
    if sample.role == "optimizer":
        updates = frozenset(flow.of_kind(NodeKind.UPDATE))
        trainers = updates.intersection(flow.consumers[sample.variable])
    paths = (flow.nodes[node].path for node in trainers)
    loops = {step for path in paths if within(path, home) for step in path[len(home) :]}
    is_looped = any(step.kind == StepKind.LOOP and step not in sample.path for step in loops)
    has_state = sample.origin is Origin.PLAIN or sample.role == "optimizer"
    return has_state and recreation.kind != Repeat.LOOP and is_looped


def _kept_or_reset(recreation: Recreation, workspace: Workspace) -> Decision:
    """Hoisting makes a total run on from call to call, where it began anew in each."""
    sample = recreation.sample
    step = sample.path[recreation.maker]
    syntax, call = workspace.syntax(step.site.file), workspace.node(step.site)
    statement = syntax.statement(call) if call else None
    if not isinstance(statement, ast.Assign):
        return _said(Intent.SEPARATE, "it is used once, where it is made")
    name, scope = syntax.text(statement.targets[0]), syntax.function(statement) or syntax.file.tree
    uses = [
        node
        for node in ast.walk(scope)
        if isinstance(node, ast.Call)
        and re.match(rf"{re.escape(name)}($|[.[])", syntax.text(node.func))
    ]
    if any(last_name(use).startswith(tensorflow.RESET_METRIC) for use in uses):
        return _said(Intent.SHARE, "the function resets it itself")
    loops = [a for use in uses for a in syntax.ancestors(use) if isinstance(a, Loop)]
    if loops := [loop for loop in loops if not syntax.contains(loop, statement)]:
        if sample.role != "metric" and any(_is_read_in(syntax, loop, name) for loop in loops):
            return Decision(None)  # as a moving average is, or the step of a schedule
        return _said(Intent.SEPARATE, "one call adds up a whole loop in it")
    if recreation.kind == Repeat.FIT and sample.role == "metric":
        return _said(Intent.SHARE, "Keras reports a step's metrics as running totals")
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
    may_be_scratch = adds_data and not is_a_total
    if (is_partial or may_be_scratch) and "." not in name:
        return Decision(None)
    return _said(Intent.SHARE, "each call adds to it once, so it is meant to run on")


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
