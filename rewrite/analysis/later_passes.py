"""What a loop does only in later passes: every so many steps, from some step on, or in its last."""

from __future__ import annotations

import ast
import contextlib
from collections.abc import Callable, Iterable, Sequence
from typing import Any

from rewrite.analysis.index import called_in
from rewrite.analysis.interpreter import Env, Interpreter
from rewrite.analysis.option_reach import with_blocks
from rewrite.analysis.targets import bind
from rewrite.analysis.values import Raised
from rewrite.model.kinds import StepKind
from rewrite.source.syntax import last_name

_SWITCHES = {"reuse_variables", "reset_default_graph", "clear_session", "Graph"}


def as_any_later_step(
    m: Interpreter, loop: ast.AST, body: Callable[[Any], str | None], item: Any
) -> str | None:
    """The steps that it leaves out may have made any variable."""
    if not (remainders := _remainders_in(loop)):
        return body(item)
    before = m.open_remainders, m.complete
    m.open_remainders, m.complete = m.open_remainders | remainders, False
    try:
        return body(item)
    finally:
        m.open_remainders, m.complete = before


def run_last(
    m: Interpreter,
    node: ast.AST,
    env: Env,
    passes: Iterable[tuple[int, Any]],
    body: Callable[[Any], str | None],
) -> None:
    """The passes before them may have made any variable, or ended the loop."""
    if may_stop(node) or (unsure := _set_in_branches(node)) is None:
        return
    for name in unsure:
        bind(m, env, name, m.derived([env.names.get(name)]))
    path, guard, complete, asked = m.path, m.guard, m.complete, len(m.record.accesses)
    m.complete = False
    m.speculating += 1
    try:
        for iteration, item in passes:
            m.path = (*path, m.step(StepKind.LOOP, node, env, iteration))
            with contextlib.suppress(Raised):
                body(item)
            m.guard = guard
    finally:
        m.speculating -= 1
        m.path, m.guard, m.complete = path, guard, complete
    m.record.has_all_passes &= not any(r.outcome == "created" for r in m.record.accesses[asked:])


def may_stop(loop: ast.AST) -> bool:
    if "may_stop" not in vars(loop):
        vars(loop)["may_stop"] = any(isinstance(n, ast.Break | ast.Return) for n in ast.walk(loop))
    return bool(vars(loop)["may_stop"])


def with_first_not_last(
    m: Interpreter, node: ast.For, items: Sequence[Any], body: Callable[[Any], str | None]
) -> Callable[[Any], str | None]:
    """The body of a loop of unknown length."""

    def in_turn(item: Any) -> str | None:
        outer = m.not_yet
        if item is items[0] and type(item) is int:
            m.not_yet |= _tests_for_the_last_pass(node)
        try:
            return body(item)
        finally:
            m.not_yet = outer

    return in_turn


def late_tests(m: Interpreter, loop: ast.AST, env: Env) -> frozenset[ast.AST]:
    """Each `t == last` and `t >= start` on the loop's variable that leads to a variable."""
    if "late_branches" not in vars(loop):
        own = _names(loop.target) if isinstance(loop, ast.For) else set()
        lines = m.project.workspace.file(env.file).lines
        branches = (s for s in with_blocks([loop] if own else []) if isinstance(s, ast.If))
        vars(loop)["late_branches"] = [
            (
                branch.test,
                called_in("\n".join(lines[branch.lineno - 1 : branch.body[-1].end_lineno])),
            )
            for branch in branches
            if _is_late(branch.test, own)
        ]
    reaches = m.project.reaches_variables
    return frozenset(
        test for test, called in vars(loop)["late_branches"] if any(map(reaches, called))
    )


def _tests_for_the_last_pass(loop: ast.For) -> frozenset[ast.AST]:
    """Each `if t == steps - 1` with no `else`. A bare setting may well be 0."""
    found = set()
    for statement in with_blocks([loop]):
        match statement:
            case ast.If(ast.Compare(left, [ast.Eq()], [ast.BinOp(op=ast.Sub())]), orelse=[]):
                found |= {statement.test} if _names(left) & _names(loop.target) else set()
    return frozenset(found)


def _set_in_branches(loop: ast.AST) -> set[str] | None:
    """The names that a pass which is left out may have set. None if it may have set more."""
    branches = (node for node in ast.walk(loop) if isinstance(node, ast.If))
    nodes = [inner for branch in branches for inner in ast.walk(branch)]
    stored = [node for node in nodes if isinstance(getattr(node, "ctx", None), ast.Store)]
    if _SWITCHES.intersection(map(last_name, nodes)):
        return None
    is_plain = all(isinstance(node, ast.Name | ast.Tuple) for node in stored)
    return {node.id for node in stored if isinstance(node, ast.Name)} if is_plain else None


def _is_late(test: ast.expr, counters: set[str]) -> bool:
    match test:
        case ast.Compare(left, [ast.Eq() | ast.GtE() | ast.Gt()], [bound]):
            is_early = isinstance(bound, ast.Constant) and bound.value in (0, 1)
            is_periodic = any(isinstance(node, ast.Mod) for node in ast.walk(left))
            return bool(_names(left) & counters) and not (is_early or is_periodic)
    return False


def _remainders_in(loop: ast.AST) -> frozenset[ast.AST]:
    """Each `step % 100` that an `if` in the loop tests, where the loop counts `step`."""
    if "remainders" not in vars(loop):
        body = list(with_blocks([loop])) if isinstance(loop, ast.stmt) else []
        counters = _names(loop.target) if isinstance(loop, ast.For) else set()
        counters.update(last_name(s.target) for s in body if isinstance(s, ast.AugAssign))
        for step in (s for s in body if isinstance(s, ast.Assign) and type(s.value) is ast.BinOp):
            if _names(step.value) & {*counters, last_name(step.targets[0])}:  # `step = i + 1`
                counters.add(last_name(step.targets[0]))
        tested = (n for s in body if isinstance(s, ast.If) for n in ast.walk(s.test))
        vars(loop)["remainders"] = frozenset(
            node
            for node in tested
            if isinstance(node, ast.BinOp) and isinstance(node.op, ast.Mod)
            if not isinstance(node.left, ast.Constant) and _names(node.left) & counters
        )
    return vars(loop)["remainders"]  # type: ignore[no-any-return]


def _names(node: ast.AST) -> set[str]:
    return set(map(last_name, ast.walk(node))) - {""}
