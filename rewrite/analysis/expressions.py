"""The meaning of expressions."""

from __future__ import annotations

import ast
from keyword import iskeyword
from typing import Any

from rewrite.analysis import flags, operators
from rewrite.analysis.branches import Question, either_value
from rewrite.analysis.builtins import BUILTINS, super_of
from rewrite.analysis.classes import Instance
from rewrite.analysis.containers import update
from rewrite.analysis.functions import Function
from rewrite.analysis.interpreter import Env, Interpreter, expression
from rewrite.analysis.loops import elements
from rewrite.analysis.modules import Definitions
from rewrite.analysis.targets import assign
from rewrite.analysis.values import (
    MAX_ITEMS,
    Args,
    Raised,
    Seq,
    Table,
    Unknown,
    Value,
    is_constant,
    key_of,
    truth,
)
from rewrite.model.kinds import NodeKind, StepKind
from rewrite.probe.syntax import is_repetition

_SUPER, _LOCALS, _GLOBALS, _EVAL = (BUILTINS[n] for n in ("super", "locals", "globals", "eval"))
_SEQUENCES = {ast.List: "list", ast.Tuple: "tuple", ast.Set: "set"}


@expression(ast.Name)
def _unbound_name(m: Interpreter, node: ast.Name, env: Env) -> Any:
    if node.id in BUILTINS:
        return BUILTINS[node.id]
    return m.project.from_star_import(m, env.of_the_module, node.id)


@expression(ast.Attribute)
def _attribute(m: Interpreter, node: ast.Attribute, env: Env) -> Any:
    owner = m.evaluate(node.value, env)
    if node in m.tried_lookups and isinstance(owner, Instance) and owner.lacks(node.attr):
        raise Raised("AttributeError")
    return owner.get(m, node.attr) if isinstance(owner, Value) else m.method(owner, node.attr)


@expression(ast.Call)
def _call(m: Interpreter, node: ast.Call, env: Env) -> Any:
    function = m.evaluate(node.func, env)
    args = _arguments(m, node, env)
    if function is _SUPER:
        return super_of(args, env)
    if function is _LOCALS and env.outer:
        return Table(dict(env.names))
    if function is _LOCALS or function is _GLOBALS:
        return Definitions(env.of_the_module.names)
    if function is _EVAL:
        return _evaluated(m, args, env)
    if not isinstance(function, Value):
        return Unknown()
    path = m.path
    m.path = (*path, m.step(StepKind.CALL, node, env))
    m.budget.steps -= 1
    try:
        return function.call(m, args)
    finally:
        m.path = path


def _evaluated(m: Interpreter, args: Args, env: Env) -> Any:
    """Only a dotted name is followed: a call in a text has no place in the source."""
    if type(text := args.get("", 0)) is not str:
        return Unknown()
    is_a_name = all(part.isidentifier() and not iskeyword(part) for part in text.split("."))
    if is_a_name and len(args.values()) == 1:
        return m.evaluate(ast.parse(text, mode="eval").body, env)
    m.complete = m.complete and "(" not in text
    return Unknown()


def _arguments(m: Interpreter, node: ast.Call, env: Env) -> Args:
    args = Args()
    for argument in node.args:
        if type(argument) is ast.Starred:
            spread = m.evaluate(argument.value, env)
            known = type(spread) is Seq
            args.positional += spread.items if known else [m.derived([spread])]
            args.open = args.open or not known or spread.open
        else:
            args.positional.append(m.evaluate(argument, env))
    for keyword in node.keywords:
        value = m.evaluate(keyword.value, env)
        if keyword.arg is not None:
            args.keywords[keyword.arg] = value
        elif type(value) is Table and all(type(key) is str for key in value.entries):
            args.keywords.update(value.entries)
            args.open = args.open or value.open
        else:
            args.open = True
    return args


@expression(ast.List, ast.Tuple, ast.Set)
def _sequence(m: Interpreter, node: ast.List | ast.Tuple | ast.Set, env: Env) -> Seq:
    items: list[Any] = []
    unsure = False
    for element in node.elts[: MAX_ITEMS + 1]:
        if type(element) is ast.Starred:
            spread = elements(m, m.evaluate(element.value, env))
            items += spread.items
            unsure = unsure or spread.open
        else:
            items.append(m.evaluate(element, env))
    return Seq(items, _SEQUENCES[type(node)], unsure)


@expression(ast.Dict)
def _dict(m: Interpreter, node: ast.Dict, env: Env) -> Table:
    table = Table(open=len(node.keys) > MAX_ITEMS)
    for key, value in zip(node.keys[:MAX_ITEMS], node.values, strict=False):
        if key is not None:
            index = key_of(m.evaluate(key, env))
            table.entries[index] = m.evaluate(value, env)
            continue
        update(m, Args([table, m.evaluate(value, env)]))
    return table


@expression(ast.BinOp)
def _binary(m: Interpreter, node: ast.BinOp, env: Env) -> Any:
    left = m.evaluate(node.left, env)
    right = m.evaluate(node.right, env)
    if node in m.open_remainders:
        return Unknown()
    if type(node.op) is not ast.Mult or not is_repetition(node):
        return operators.binary(m, type(node.op), left, right)
    path = m.path
    m.path = (*path, m.step(StepKind.CALL, node, env))
    try:
        return operators.repetition(m, left, right)
    finally:
        m.path = path


@expression(ast.UnaryOp)
def _unary(m: Interpreter, node: ast.UnaryOp, env: Env) -> Any:
    value = m.evaluate(node.operand, env)
    if type(node.op) is ast.Not:
        known = truth(value)
        return Unknown() if known is None else not known
    if type(node.op) is ast.USub:
        return operators.binary(m, ast.Mult, -1, value)
    return m.derived([value])


@expression(ast.BoolOp)
def _boolean(m: Interpreter, node: ast.BoolOp, env: Env) -> Any:
    stops_on = type(node.op) is ast.Or

    def rest(index: int) -> Any:
        value = m.evaluate(node.values[index], env)
        if index == len(node.values) - 1 or truth(value) is stops_on:
            return value
        if truth(value) is not None:
            return rest(index + 1)
        result = either_value(m, env, lambda: stops_on and value, lambda: rest(index + 1))
        if isinstance(result, Unknown) and isinstance(value, Unknown):
            result.is_argument = value.is_argument
        return result

    return rest(0)


@expression(ast.Compare)
def _compare(m: Interpreter, node: ast.Compare, env: Env) -> Any:
    left, sure = m.evaluate(node.left, env), True
    for op, comparator in zip(node.ops, node.comparators, strict=True):
        right = m.evaluate(comparator, env)
        result = operators.compare(type(op), left, right)
        if type(op) is ast.Eq:
            flags.note_comparison(m, left, right)
        is_setting = type(left) is Unknown and type(right) is str and is_constant(right)
        if is_setting and len(node.ops) == 1 and type(op) in (ast.Eq, ast.NotEq):
            return Question(left, right, type(op) is ast.Eq) if result is None else result
        if result is False:
            return False
        left, sure = right, sure and result is True
    return sure or Unknown()


@expression(ast.IfExp)
def _conditional(m: Interpreter, node: ast.IfExp, env: Env) -> Any:
    test = truth(m.evaluate(node.test, env))
    if test is not None:
        return m.evaluate(node.body if test else node.orelse, env)
    return either_value(
        m, env, lambda: m.evaluate(node.body, env), lambda: m.evaluate(node.orelse, env)
    )


@expression(ast.Subscript)
def _subscript(m: Interpreter, node: ast.Subscript, env: Env) -> Any:
    value = m.evaluate(node.value, env)
    if type(node.slice) is not ast.Slice:
        key = m.evaluate(node.slice, env)
        if node in m.tried_lookups and type(value) is Table:
            if operators.contains(value, key) is False:
                raise Raised("KeyError")
        return operators.subscript(m, value, key)
    bounds = (node.slice.lower, node.slice.upper, node.slice.step)
    index = slice(*(bound and m.evaluate(bound, env) for bound in bounds))
    if type(value) is Table:
        return Unknown()
    if isinstance(value, Unknown) and index.step == -1:
        return m.tensor(NodeKind.REVERSE, [value])
    return operators.subscript(m, value, index)


@expression(ast.JoinedStr)
def _f_string(m: Interpreter, node: ast.JoinedStr, env: Env) -> str:
    return "".join(m.evaluate(part, env) for part in node.values)


@expression(ast.FormattedValue)
def _field(m: Interpreter, node: ast.FormattedValue, env: Env) -> str:
    spec = m.evaluate(node.format_spec, env) if node.format_spec else ""
    return operators.formatted(m.evaluate(node.value, env), spec)


@expression(ast.Lambda)
def _lambda(m: Interpreter, node: ast.Lambda, env: Env) -> Function:
    return Function(m, node, env)


@expression(ast.NamedExpr)
def _walrus(m: Interpreter, node: ast.NamedExpr, env: Env) -> Any:
    value = m.evaluate(node.value, env)
    assign(m, node.target, value, env)
    return value


@expression(ast.Yield, ast.YieldFrom)
def _yield(m: Interpreter, node: ast.Yield | ast.YieldFrom, env: Env) -> Any:
    value = m.evaluate(node.value, env) if node.value else None
    if env.on_yield:
        for item in elements(m, value).items if type(node) is ast.YieldFrom else [value]:
            env.on_yield(item)
    return Unknown()
