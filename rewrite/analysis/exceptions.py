"""`raise`, `assert` and `try`. A handler is run only if its block is seen to raise."""

from __future__ import annotations

import ast

from rewrite.analysis.interpreter import Env, Interpreter, statement
from rewrite.analysis.values import Raised, truth
from rewrite.probe.syntax import expects_refusal
from rewrite.source.syntax import last_name

_LOOKUPS = {"KeyError": ast.Subscript, "AttributeError": ast.Attribute}


@statement(ast.Raise)
def _raise(m: Interpreter, node: ast.Raise, env: Env) -> None:
    raise Raised(last_name(node.exc) if node.exc else "")


@statement(ast.Assert)
def _assert(m: Interpreter, node: ast.Assert, env: Env) -> None:
    """An option that we changed may be one that the program refuses."""
    is_tested = m.overrides or isinstance(node.test, ast.Constant)
    if is_tested and truth(m.evaluate(node.test, env)) is False:
        raise Raised


@statement(ast.Try)
def _try(m: Interpreter, node: ast.Try, env: Env) -> str | None:
    if "catches" not in vars(node):
        vars(node)["catches"] = expects_refusal(node), _lookups_tried(node)
    (catches, lookups), outer = vars(node)["catches"], m.tried_lookups
    m.catching, m.tried_lookups = m.catching + catches, lookups
    try:
        signal, rest = m.execute(node.body, env), node.orelse
    except Raised as raised:
        if not node.handlers:
            raise
        named = (handler for handler in node.handlers if _caught_by(handler) & {*raised.args})
        signal, rest = None, next(named, node.handlers[0]).body
    finally:
        m.catching, m.tried_lookups = m.catching - catches, outer
    signal = signal or m.execute(rest, env)
    return m.execute(node.finalbody, env) or signal


def _caught_by(handler: ast.ExceptHandler) -> set[str]:
    return (
        set(map(last_name, getattr(handler.type, "elts", [handler.type])))
        if handler.type
        else set()
    )


def _lookups_tried(node: ast.Try) -> frozenset[ast.AST]:
    """Those whose failure is expected, as where a layer is built on its first use."""
    going_on = (handler for handler in node.handlers if type(handler.body[-1]) is not ast.Raise)
    caught = {name for handler in going_on for name in _caught_by(handler)}
    kinds = tuple(kind for error, kind in _LOOKUPS.items() if error in caught)
    nodes = (inner for statement in node.body if kinds for inner in ast.walk(statement))
    return frozenset(inner for inner in nodes if isinstance(inner, kinds))
