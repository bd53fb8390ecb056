"""Binding names, attributes and items."""

from __future__ import annotations

import ast
from typing import Any

from rewrite.analysis.interpreter import Env, Interpreter
from rewrite.analysis.values import Seq, Unknown, Value


def bind(m: Interpreter, env: Env, name: str, value: Any) -> None:
    if env.foreign and name in env.foreign:
        m.put(env.foreign[name].names, name, value)
    elif m.speculating:
        m.put(env.names, name, value)
    else:
        env.names[name] = value


def assign(m: Interpreter, target: ast.expr, value: Any, env: Env) -> None:
    if type(target) is ast.Name:
        bind(m, env, target.id, value)
    elif type(target) is ast.Attribute:
        owner = m.evaluate(target.value, env)
        if isinstance(owner, Value):
            owner.set(m, target.attr, value)
    elif type(target) is ast.Subscript:
        store(m, m.evaluate(target.value, env), m.evaluate(target.slice, env), value)
    elif type(target) is ast.Tuple or type(target) is ast.List:
        _unpack(m, target.elts, value, env)
    elif isinstance(target, ast.Starred):
        assign(m, target.value, value, env)


def _unpack(m: Interpreter, targets: list[ast.expr], value: Any, env: Env) -> None:
    fits = type(value) is Seq and len(value.items) == len(targets)
    if fits and ast.Starred not in map(type, targets):
        parts = list(value.items)
    else:
        whole = value if isinstance(value, Unknown) else m.derived([value])
        parts = [Unknown(whole.node, whole.epoch, whole.is_tensor) for _ in targets]
    for target, part in zip(targets, parts, strict=True):
        assign(m, target, part, env)


def store(m: Interpreter, container: Any, index: Any, value: Any) -> None:
    if isinstance(container, Value):
        container.set_item(m, index, value)
