"""A tf.function keeps the objects that it read when it was traced, though their names move on."""

from __future__ import annotations

import ast
from collections.abc import Iterator
from typing import NamedTuple

from rewrite.source.syntax import Function, Syntax, last_name, names_in, parameters_of

_TRACER = "function"
_LOOPS = ast.For | ast.While


class Capture(NamedTuple):
    """`function` is a decorated one, or the statement `name = tf.function(...)`.

    `key` is the name that moves on, and `setters` are the functions that bind it anew.
    """

    name: str
    function: Function | ast.Assign
    key: str
    setters: set[str]

    def changes_in(self, syntax: Syntax) -> set[ast.AST]:
        """The stores, and the calls that lead to one."""
        found = _stores(syntax, self.key)
        found += (call for name in self.setters for call in syntax.calls.get(name, ()))
        for node in found:
            calls = syntax.calls.get(getattr(syntax.function(node), "name", ""), ())
            found += (call for call in calls if call not in found)
        return set(found)


def key_of(node: ast.AST) -> str:
    """An attribute is the same whatever its object is called."""
    return "." * isinstance(node, ast.Attribute) + last_name(node)


def captures(syntax: Syntax, keys: set[str]) -> Iterator[Capture]:
    """The file's tf.functions that read one of these, and outlive what it is bound to."""
    for name, function, body in _traced(syntax):
        for key in sorted(keys & _read_by(syntax, body)):
            stores = _stores(syntax, key)
            if _moves_on(syntax, function, stores):
                homes = filter(None, map(syntax.function, stores))
                yield Capture(name, function, key, {home.name for home in homes})
                break


def _traced(syntax: Syntax) -> Iterator[tuple[str, Function | ast.Assign, ast.AST]]:
    for function in syntax.every(ast.FunctionDef):
        if _TRACER in map(last_name, function.decorator_list):
            yield function.name, function, function
    for call in syntax.calls.get(_TRACER, ()):
        if isinstance(making := syntax.parents[call], ast.Assign) and call.args:
            if len(_stores(syntax, key_of(making.targets[0]))) == 1:  # or else its author renews it
                yield last_name(making.targets[0]), making, call


def _read_by(syntax: Syntax, body: ast.AST) -> set[str]:
    """From outside, also through the file's other functions. What is passed in is traced anew."""
    found, pending = set[str](), [body]
    for node in pending:
        own = parameters_of(node) if isinstance(node, ast.FunctionDef) else []
        passed = own[isinstance(node, ast.FunctionDef) and syntax.is_method(node) :]
        attributes = (a for a in ast.walk(node) if isinstance(a, ast.Attribute))
        read = names_in(node) - names_in(node, ast.Store) - set(own)
        read |= {key_of(a) for a in attributes if ast.unparse(a.value) not in passed}
        called = {key.lstrip(".") for key in read - found}
        pending += (f for f in syntax.every(ast.FunctionDef) if f.name in called)
        found |= read
    return found


def _stores(syntax: Syntax, key: str) -> list[ast.AST]:
    targets: list[ast.Name | ast.Attribute] = [
        *syntax.every(ast.Name),
        *syntax.every(ast.Attribute),
    ]
    return [node for node in targets if isinstance(node.ctx, ast.Store) and key_of(node) == key]


def _moves_on(syntax: Syntax, function: ast.stmt, stores: list[ast.AST]) -> bool:
    around = set(syntax.ancestors(function))
    repeated, later, count = False, False, 0
    for store in stores:
        home = syntax.function(store)
        if isinstance(store, ast.Attribute):
            is_outside = home is not syntax.function(function) or home is None
            if is_outside and getattr(home, "name", "") not in ("__init__", "build"):
                return True
        elif home and home not in around:
            declared = (n for n in ast.walk(home) if isinstance(n, ast.Global | ast.Nonlocal))
            if any(last_name(store) in declaration.names for declaration in declared):
                return True
        elif home or not syntax.function(function) or not _is_local(syntax, function, store):
            loops = (a for a in syntax.ancestors(store) if isinstance(a, _LOOPS))
            repeated |= any(loop not in around for loop in loops)
            later |= syntax.statement(store).lineno > function.lineno
            count += 1
    return repeated or (later and count > 1)


def _is_local(syntax: Syntax, function: ast.stmt, store: ast.AST) -> bool:
    """A function around it has its own name like the module's."""
    around = (a for a in syntax.ancestors(function) if isinstance(a, ast.FunctionDef))
    return any(last_name(store) in (*parameters_of(a), *names_in(a, ast.Store)) for a in around)
