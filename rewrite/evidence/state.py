"""What was meant by constructing something in code that runs again and again."""

from __future__ import annotations

import ast

from rewrite.evidence import fixed_values, running_state
from rewrite.evidence.resolve import decided, settled
from rewrite.evidence.running_state import said
from rewrite.frameworks import tensorflow
from rewrite.model.fault import HINT, Decision, Evidence, Intent
from rewrite.model.kinds import Repeat
from rewrite.model.trace import Origin
from rewrite.model.violations import Recreation
from rewrite.source.syntax import last_name, names_in, parameters_of
from rewrite.source.workspace import Workspace

_SIZED = ("shape", "zeros", "ones", "normal", "uniform", "truncated_normal")


def lasting(recreation: Recreation, workspace: Workspace, reason: str) -> Decision | None:
    """Rounds always share. `separate` is about the passes of a loop within one round, or
    for a counter or metric, about starting afresh in each."""
    if is_a_constant(recreation, workspace):
        return (
            said(Intent.SHARE, "it is only read, so it need not be a variable")
            if recreation.sample.is_traced
            else None
        )
    if not recreation.sample.is_traced and _follows_the_data(recreation, workspace):
        return None
    if recreation.inner:
        found = [decided(inner, workspace) for inner in recreation.inner]
        return _within_a_round(recreation, workspace, found)
    if decision := running_state.decided(recreation, workspace):
        return decision
    if doubt := fixed_values.doubt(recreation, workspace) or _in_a_short_loop(
        recreation, workspace
    ):
        return Decision(None, (Evidence(Intent.SEPARATE, HINT, doubt),), options=(Intent.SHARE,))
    return settled(Intent.SHARE, reason)


def _in_a_short_loop(recreation: Recreation, workspace: Workspace) -> str | None:
    """Every pass makes it, so there was only one; another setting may ask for more."""
    path = recreation.sample.path[recreation.start : recreation.maker + 1]
    nodes = [(workspace.syntax(step.site.file), workspace.node(step.site)) for step in path]
    around = (holder for syntax, node in nodes if node for holder in syntax.ancestors(node))
    tested = {name for holder in around if type(holder) is ast.If for name in names_in(holder.test)}
    for _, loop in nodes:
        if isinstance(loop, ast.For | ast.comprehension | ast.While):
            count = loop.test if isinstance(loop, ast.While) else loop.iter
            varying = names_in(loop if isinstance(loop, ast.While) else loop.target, ast.Store)
            if names_in(count) - {"range"} and not varying & tested:
                return "its loop has one pass here; with more, each may be meant to have its own"
    return None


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
    call = fixed_values.spelt_out(syntax, call) if isinstance(call, ast.Call) else call
    sized = {
        id(inner)
        for node in ast.walk(call)
        if last_name(node) in _SIZED or getattr(node, "arg", None) in ("shape", "name")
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
                return said(Intent.SEPARATE, "each pass configures its own")
    intents = {decision.intent for decision in found}
    evidence = tuple(piece for decision in found for piece in decision.evidence)
    return Decision(intents.pop() if len(intents) == 1 else None, evidence)
