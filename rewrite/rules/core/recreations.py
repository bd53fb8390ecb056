"""The base of the rules about weights that are made in code which runs again and again."""

from __future__ import annotations

import ast
from collections.abc import Callable, Hashable, Mapping, Sequence
from dataclasses import replace

from rewrite import repairs
from rewrite.evidence import running_state, state
from rewrite.frameworks import tensorflow
from rewrite.model.expectation import Expectation, Once
from rewrite.model.fault import Decision, Intent
from rewrite.model.kinds import Repeat
from rewrite.model.trace import Origin, VariableAccess
from rewrite.model.violations import Recreation
from rewrite.rules.core.checker import Checker
from rewrite.rules.core.twins import why_not_alone
from rewrite.rules.core.unsaved import left_out_of_a_checkpoint
from rewrite.source.syntax import FILLING, names_in
from rewrite.source.workspace import Workspace


class RecreationChecker(Checker[Recreation]):
    def expect(
        self, violation: Recreation, decision: Decision, workspace: Workspace
    ) -> Expectation:
        """Each layer or tf.function makes it once."""
        syntax = workspace.syntax(violation.site.file)
        inside = ast.walk(syntax.node(violation.site) or ast.Pass())
        numbers = tuple(sorted(syntax.numbers[node] for node in inside if node in syntax.numbers))
        restart = bool(running_state.restarts(violation, decision, workspace))
        each = decision.intent is Intent.SEPARATE and (bool(violation.inner) or not restart)
        constant = state.is_a_constant(violation, workspace)
        once = Once(syntax.file.path, numbers, each, restart, constant)
        if _builds_a_model(violation) and not each:
            builders = (n for n in numbers if syntax.site(syntax.numbered[n]) == violation.site)
            once = Once(once.file, (), builders=tuple(builders))
        # A whole network in a loss, as a perceptual loss has, is there to be read.
        is_a_model = bool(once.builders) or violation.sample.api == tensorflow.MODEL
        return replace(
            lasting(violation),
            is_frozen=is_a_model and violation.kind == Repeat.FIT,
            once=(once,),
            unsaved=() if constant else violation.accesses,
        )

    def strategies(
        self, context: repairs.RepairContext[Recreation]
    ) -> Sequence[repairs.Strategy[Recreation]]:
        if state.is_a_constant(context.violation, context.workspace):
            return repairs.create_once.AS_A_TENSOR
        return repairs.create_once.out_of_the_call(context)

    def obstacle(
        self, violation: Recreation, decision: Decision, workspace: Workspace
    ) -> str | None:
        return (
            why_not_alone(violation, workspace)
            or left_out_of_a_checkpoint(violation, workspace)
            or _grows_a_list(violation, workspace)
            or running_state.trained_by_mistake(violation, workspace)
        )

    def reconciled(self, violation: Recreation, recorded: Decision, analysed: Decision) -> Decision:
        is_open = not recorded.intent and not recorded.evidence
        return analysed if is_open and violation.inner else recorded


def _grows_a_list(violation: Recreation, workspace: Workspace) -> str | None:
    """Made once, it would still be added to the object's list on every call."""
    syntax, call = workspace.syntax(violation.site.file), workspace.node(violation.site)
    if not (call and (method := syntax.function(call))):
        return None
    statement = syntax.statement(call)
    names = names_in(statement, ast.Store) if getattr(statement, "value", None) is call else set()
    nodes = list(ast.walk(method))
    renewed = {ast.unparse(t) for n in nodes if isinstance(n, ast.Assign) for t in n.targets}
    for adding in nodes:
        match adding:
            case ast.Call(ast.Attribute(listed, how), given) if how in FILLING:
                items = [item for one in given for item in getattr(one, "elts", [one])]
            case ast.AugAssign(listed, ast.Add(), ast.List(items)):
                pass
            case _:
                continue
        is_added = any(item is call or getattr(item, "id", "") in names for item in items)
        if is_added and (text := ast.unparse(listed)).startswith("self.") and text not in renewed:
            return f"each call adds it to `{text}`; move that line to `__init__` or `build`"
    return None


def _builds_a_model(violation: Recreation) -> bool:
    """Its layers cannot be handed out one by one: they would be wired a second time."""
    call = violation.sample.path[: violation.maker + 1]
    return len(violation.sample.path) > len(call) and call in violation.flow.making_inputs


def lasting(
    violation: Recreation, share: Mapping[VariableAccess, VariableAccess] | None = None
) -> Expectation:
    """What was made anew each time was never saved, whatever its copies were called."""
    made = violation.accesses
    return Expectation(
        violation, share or {}, remade=made, may_rename=frozenset(made), unsaved=made
    )


def first_counterparts(
    violation: Recreation, key: Callable[[VariableAccess], Hashable]
) -> dict[VariableAccess, VariableAccess]:
    """Outside any layer or tf.function, the first access with a `key` answers the later ones."""
    firsts, found = dict[Hashable, VariableAccess](), {}
    for access in sorted(violation.accesses, key=lambda access: access.time):
        leaf = access.origin is Origin.STORE and access.name.rpartition("/")[2]
        if (first := firsts.setdefault((key(access), leaf), access)) is not access:
            found[access] = first
    return found
