"""The meaning of statements, other than loops, imports and exceptions."""

from __future__ import annotations

import ast
import contextlib
from typing import Any

from rewrite.analysis import flags, operators
from rewrite.analysis.branches import Question, about_shapes, decided, either_block
from rewrite.analysis.classes import Class
from rewrite.analysis.containers import extend, update
from rewrite.analysis.functions import Function, decorate
from rewrite.analysis.interpreter import Env, Interpreter, statement
from rewrite.analysis.magics import run_file
from rewrite.analysis.targets import assign, bind, store
from rewrite.analysis.values import ABSENT, Args, Raised, Seq, Table, Unknown, Value, truth
from rewrite.model.kinds import StepKind
from rewrite.source.syntax import last_name

MAX_NESTED_BRANCHES = 40


@statement(ast.Expr)
def _expression(m: Interpreter, node: ast.Expr, env: Env) -> None:
    if type(node.value) is not ast.Constant:
        m.evaluate(node.value, env)
        if not m.is_script:
            _forget_what_it_may_change(m, node.value, env)
    elif node.value.value == 0 and (
        run := m.project.workspace.file(env.file).runs.get(node.lineno)
    ):
        run_file(m, env, run)


def _forget_what_it_may_change(m: Interpreter, call: ast.expr, env: Env) -> None:
    """After `settings.load(path)` on an argument, `settings.names` may hold others."""
    match call:
        case ast.Call(ast.Attribute(ast.Name(name))) if type(env.names.get(name)) is Unknown:
            owner = env.names[name]
            for part in (owner.attributes or {}).values() if owner.is_argument else ():
                if type(part) is Unknown:
                    part.forget_items(m)


@statement(ast.Assign)
def _assign(m: Interpreter, node: ast.Assign, env: Env) -> None:
    value = m.evaluate(node.value, env)
    for target in node.targets:
        assign(m, target, value, env)


@statement(ast.AnnAssign)
def _annotated(m: Interpreter, node: ast.AnnAssign, env: Env) -> None:
    if node.value:
        assign(m, node.target, m.evaluate(node.value, env), env)


@statement(ast.AugAssign)
def _augmented(m: Interpreter, node: ast.AugAssign, env: Env) -> None:
    left, right = m.evaluate(node.target, env), m.evaluate(node.value, env)
    if type(left) is Seq and (left.kind, type(node.op)) in (("list", ast.Add), ("set", ast.BitOr)):
        extend(m, Args([left, right]))
    elif type(left) is Table and type(node.op) is ast.BitOr:
        update(m, Args([left, right]))
    else:
        assign(m, node.target, operators.binary(m, type(node.op), left, right), env)


@statement(ast.Delete)
def _delete(m: Interpreter, node: ast.Delete, env: Env) -> None:
    for target in node.targets:
        if isinstance(target, ast.Subscript):
            store(m, m.evaluate(target.value, env), m.evaluate(target.slice, env), ABSENT)
        elif isinstance(target, ast.Attribute):
            if isinstance(owner := m.evaluate(target.value, env), Value):
                owner.delete(m, target.attr)


@statement(ast.Return)
def _return(m: Interpreter, node: ast.Return, env: Env) -> str:
    env.returns.append(m.evaluate(node.value, env) if node.value else None)
    return "return"


@statement(ast.Break, ast.Continue)
def _jump(m: Interpreter, node: ast.Break | ast.Continue, env: Env) -> str:
    return "break" if type(node) is ast.Break else "continue"


def _condition(m: Interpreter, test: ast.expr, env: Env) -> Any:
    """A setting that is passed to a function twice is true both times, or neither."""
    value = m.evaluate(test, env)
    if test in m.not_yet and truth(value) is None:
        return False
    if test in m.same_answers and truth(value) is None:
        return Question(m.same_answers[test], None, True)
    if type(value) is int and value == 1 and m.options:
        flags.note_switch(m, last_name(test))
    is_setting = type(test) is ast.Name and type(value) is Unknown and value.node is None
    return Question(value, None, True) if is_setting and env.outer else value


@statement(ast.If)
def _if(m: Interpreter, node: ast.If, env: Env) -> str | None:
    test = decided(m, value := _condition(m, node.test, env))
    while test is False and len(node.orelse) == 1 and isinstance(node.orelse[0], ast.If):
        node = node.orelse[0]
        test = decided(m, value := _condition(m, node.test, env))
    if test and m.words:
        _note_the_other_words(m, node, env)
    if test is not None:
        return m.execute(node.body if test else node.orelse, env)
    if len(m.guard) > MAX_NESTED_BRANCHES:
        place = m.project.workspace.file(env.file).place(node.lineno)
        m.record.cut_short = f"more than {MAX_NESTED_BRANCHES} unknown conditions at {place}"
        m.complete = False
        raise Raised
    value = about_shapes(m, node.test, value)
    return either_block(
        m, env, lambda: m.execute(node.body, env), lambda: m.execute(node.orelse, env), value
    )


def _note_the_other_words(m: Interpreter, node: ast.If, env: Env) -> None:
    """The `elif`s that are not reached also tell what an option can be."""
    while len(node.orelse) == 1 and isinstance(node.orelse[0], ast.If):
        node = node.orelse[0]
        match node.test:
            case ast.Compare(
                ast.Name() | ast.Attribute() as left, [ast.Eq()], [ast.Constant(word)]
            ):
                flags.note_comparison(m, m.evaluate(left, env), word)


@statement(ast.With)
def _with(m: Interpreter, node: ast.With, env: Env) -> str | None:
    path = m.path
    inside = (*path, m.step(StepKind.WITH, node, env))
    signals: list[str | None] = []

    def enter(index: int) -> None:
        outer, m.path = m.path, inside  # a generator-based manager runs the body from within
        try:
            if index == len(node.items):
                signals.append(m.execute(node.body, env))
                return
            item = node.items[index]

            def body(value: Any) -> None:
                if item.optional_vars:
                    assign(m, item.optional_vars, value, env)
                enter(index + 1)

            manager = m.evaluate(item.context_expr, env)
            if isinstance(item.context_expr, ast.Call):
                m.path = (*inside, m.step(StepKind.CALL, item.context_expr, env))
            (manager if isinstance(manager, Value) else Unknown()).enter(m, body)
        finally:
            m.path = outer

    enter(0)
    return signals[0] if signals else None


@statement(ast.Match)
def _match(m: Interpreter, node: ast.Match, env: Env) -> str | None:
    def cases(index: int) -> str | None:
        if index == len(node.cases):
            return None
        body = node.cases[index].body
        return either_block(m, env, lambda: m.execute(body, env), lambda: cases(index + 1))

    m.evaluate(node.subject, env)
    return cases(0)


@statement(ast.Global, ast.Nonlocal)
def _declare(m: Interpreter, node: ast.Global | ast.Nonlocal, env: Env) -> None:
    for name in node.names:
        owner = env.outer
        while owner and owner.outer and (type(node) is ast.Global or name not in owner.names):
            owner = owner.outer
        if owner:
            env.foreign = {**(env.foreign or {}), name: owner}


@statement(ast.FunctionDef)
def _function(m: Interpreter, node: ast.FunctionDef, env: Env) -> None:
    bind(m, env, node.name, decorate(m, Function(m, node, env), node.decorator_list, env))


@statement(ast.ClassDef)
def _class(m: Interpreter, node: ast.ClassDef, env: Env) -> None:
    made = Class(node, [m.evaluate(base, env) for base in node.bases])
    for keyword in (keyword for keyword in node.keywords if keyword.arg == "metaclass"):
        made.metaclass = m.evaluate(keyword.value, env)
    m.execute(node.body, Env(env.file, made.attributes, env))
    made.adopt_methods(env)
    complete = m.complete
    bound: Value = made
    for decorator in reversed(node.decorator_list):  # most only put the class in a registry
        with contextlib.suppress(Raised):
            result = m.call(m.evaluate(decorator, env), Args([bound]))
            if isinstance(result, Function):  # as for a singleton; `wraps` copies the members
                bound, result.attributes = result, made.attributes | result.attributes
    m.complete = complete
    bind(m, env, node.name, bound)
