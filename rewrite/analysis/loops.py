"""Loops and comprehensions, run for as many passes as tell us something."""

from __future__ import annotations

import ast
import itertools
from collections.abc import Callable, Iterable
from types import NoneType
from typing import Any

from rewrite.analysis.branches import either_block, forget_progress
from rewrite.analysis.interpreter import Env, Interpreter, expression, statement
from rewrite.analysis.later_passes import (
    as_any_later_step,
    late_tests,
    may_stop,
    run_last,
    with_first_not_last,
)
from rewrite.analysis.operators import UNKNOWN_REPEATS, subscript
from rewrite.analysis.targets import assign
from rewrite.analysis.values import (
    MAX_ITEMS,
    Range,
    Seq,
    Table,
    Unknown,
    is_constant,
    key_of,
    text_of,
    truth,
    value_of,
)
from rewrite.model.kinds import NodeKind, StepKind

MAX_BUILDING_PASSES = 40  # of a loop that makes new variables
MAX_IDLE_PASSES = 8  # in a row that make none
MAX_HURRIED_PASSES = 4  # likewise, in a library function or a script's long preamble
MAX_RUNNING_PASSES = 2  # in a row that run a session, or take many steps, and make none
COSTLY_STEPS = 150
MAX_HEAVY_PASSES, HEAVY_ACCESSES = 3, 100  # once they have come to so many variables


def elements(m: Interpreter, value: Any) -> Seq:
    """What iterating gives. An unknown count is taken as two, the least that can collide."""
    if type(value) is Seq:
        return value
    if type(value) is Table:
        return Seq(map(value_of, value.entries), open=value.open)
    if type(value) is Range:
        if type(value.start) is not int:
            return Seq((Unknown() for _ in range(UNKNOWN_REPEATS)), open=True)
        if value.stop is None:
            counted = itertools.count(value.start, value.step)
            return Seq(itertools.islice(counted, UNKNOWN_REPEATS), open=True)
        return Seq(range(value.start, value.stop, value.step))
    if type(value) is str and is_constant(value):
        return Seq(value)
    source = value if isinstance(value, Unknown) else Unknown()
    items = [subscript(m, source, n) for n in range(UNKNOWN_REPEATS)]
    kinds = [m.record.nodes[node].kind for node in m.flow([source])]  # as of `settings.widths`
    for n, item in enumerate(items if source.is_argument or NodeKind.ARGUMENT in kinds else ()):
        item.token = text_of(source.part((n,)))  # a second loop over it makes the same names
    return Seq(items, open=True)


def run_passes(
    m: Interpreter,
    node: ast.AST,
    env: Env,
    items: Iterable[Any],
    body: Callable[[Any], str | None],
    last: int = 0,
) -> str | None:
    """Returns the signal that ended the loop, or `cut` if passes were left out.

    Even then the `last` ones are run: one if the loop is building, and two for a late branch.
    """
    path, guard, idle, mark = m.path, m.guard, 0.0, len(m.journal)
    made, enough = False, len(m.record.accesses) + HEAVY_ACCESSES
    ran = False
    moves_on, last_found = False, None  # to other variables, as a stack does that is reused
    for iteration, item in enumerate(items):
        is_counting, is_skimming = type(item) in (int, Unknown, NoneType), m.budget.is_skimming
        most = MAX_BUILDING_PASSES if m.is_script else MAX_IDLE_PASSES
        if type(item) is int and len(m.record.accesses) >= enough and not m.is_exhaustive:
            most = MAX_HEAVY_PASSES
        if is_skimming and is_counting and not made and not moves_on:
            most = 1 if m.visits.get(node) else MAX_RUNNING_PASSES
        if idle >= 1 or iteration >= most:
            if is_skimming:  # as if it had been shorter: what is unknown can show no fault
                m.visits[node] = not made
            else:
                forget_progress(m, mark)
                m.complete = m.complete and not made
                m.record.has_all_passes &= not made
            if last > 1 or (last and made and not is_skimming):
                run_last(m, node, env, [*enumerate(items)][iteration:][-last:], body)
            return "cut"
        mark, accesses, nodes = len(m.journal), len(m.record.accesses), len(m.record.nodes)
        steps = m.budget.steps
        m.path = (*path, m.step(StepKind.LOOP, node, env, iteration))
        m.speculating += 1
        try:
            signal = as_any_later_step(m, node, body, item) if ran and not made else body(item)
        finally:
            m.speculating -= 1
            m.path, inner, m.guard = path, m.guard, guard
        if signal in ("break", "return"):
            return signal
        if inner is not guard and may_stop(node):
            m.guard = guard = inner
        asked = m.record.accesses[accesses:]
        made = any(access.outcome == "created" for access in asked)
        found = asked[0].variable if asked and asked[0].outcome == "reused" else None
        moves_on, last_found = None not in (found, last_found) and found != last_found, found
        ran = NodeKind.RUN in m.record.kinds_since(nodes)
        patience = MAX_HURRIED_PASSES if m.is_hurried else MAX_IDLE_PASSES
        is_costly = steps - m.budget.steps > COSTLY_STEPS and is_counting
        idle = 0 if made else idle + 1 / (MAX_RUNNING_PASSES if ran or is_costly else patience)
    return None


@statement(ast.For)
def _for(m: Interpreter, node: ast.For, env: Env) -> str | None:
    def body(item: Any) -> str | None:
        assign(m, node.target, item, env)
        return m.execute(node.body, env)

    source, tests = elements(m, m.evaluate(node.iter, env)), late_tests(m, node, env)
    step = with_first_not_last(m, node, source.items, body) if source.open and tests else body
    last = 0 if source.open else 2 if tests else 1  # a late branch needs two to collide
    return _finish(m, node, env, run_passes(m, node, env, source.items, step, last))


@statement(ast.While)
def _while(m: Interpreter, node: ast.While, env: Env) -> str | None:
    def passes() -> Iterable[None]:
        unsure = 0
        for _ in range(MAX_ITEMS):
            goes_on = truth(m.evaluate(node.test, env))
            unsure += goes_on is None or isinstance(node.test, ast.Constant)
            if goes_on is False or unsure > UNKNOWN_REPEATS:
                return
            yield None

    ended = run_passes(m, node, env, passes(), lambda _: m.execute(node.body, env))
    return _finish(m, node, env, ended)


def _finish(m: Interpreter, node: ast.For | ast.While, env: Env, ended: str | None) -> str | None:
    if ended is None and node.orelse:
        return either_block(m, env, lambda: m.execute(node.orelse, env), lambda: None)
    return ended if ended == "return" else None


@expression(ast.ListComp, ast.GeneratorExp, ast.SetComp, ast.DictComp)
def _comprehension(m: Interpreter, node: Any, outer: Env) -> Any:
    env = Env(outer.file, {}, outer)
    env.owner = outer.owner
    results: list[Any] = []
    unsure = False

    def level(depth: int) -> None:
        nonlocal unsure
        if depth == len(node.generators):
            parts = (node.key, node.value) if type(node) is ast.DictComp else (node.elt,)
            results.append([m.evaluate(part, env) for part in parts])
            return
        generator = node.generators[depth]

        def body(item: Any) -> None:
            nonlocal unsure
            m.budget.steps -= 1
            assign(m, generator.target, item, env)
            tests = [truth(m.evaluate(test, env)) for test in generator.ifs]
            if False in tests:
                return
            if None in tests:
                unsure = True
                either_block(m, env, lambda: level(depth + 1), lambda: None)
            else:
                level(depth + 1)

        source = elements(m, m.evaluate(generator.iter, env))
        cut = run_passes(m, generator, env, source.items, body)
        unsure = unsure or source.open or cut is not None

    level(0)
    if type(node) is ast.DictComp:
        return Table({key_of(key): value for key, value in results}, unsure)
    return Seq((result[0] for result in results), "list", unsure or type(node) is ast.SetComp)
