"""A tf.function keeps the objects that it read when it was traced, though their names move on."""

from __future__ import annotations

import ast
from collections.abc import Iterator, Mapping
from typing import NamedTuple

from rewrite.source.syntax import Function, Syntax, last_name, names_in, parameters_of

_TRACER = "function"
_LOOPS = ast.For | ast.While
_OWN_SCOPES = ast.FunctionDef | ast.ClassDef | ast.comprehension


class Capture(NamedTuple):
    """`function` is a decorated one, or the statement `name = tf.function(...)`.

    `key` is the name that moves on, and `setters` are the functions that bind it anew.
    """

    name: str
    is_an_attribute: bool
    function: Function | ast.Assign
    key: str
    setters: set[str]

    def mentions_in(self, syntax: Syntax) -> Iterator[ast.Name | ast.Attribute]:
        for read in syntax.reads.get(self.name, ()):
            holder = read.value if isinstance(read, ast.Attribute) else None
            is_another = key_of(holder) == self.key if holder else self.is_an_attribute
            if not is_another and not syntax.contains(self.function, read):
                yield read  # not the model's own `predict`, nor a local `loss`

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


def bound_beside(syntax: Syntax, statement: ast.stmt) -> set[str]:
    """The keys of what is bound as often as the statement runs: in its block, or by its loops."""
    pending: list[ast.AST] = [*syntax.block(statement)]
    pending += (loop.target for loop in syntax.ancestors(statement) if isinstance(loop, ast.For))
    for node in pending:
        pending += () if isinstance(node, _LOOPS | _OWN_SCOPES) else ast.iter_child_nodes(node)
    return {key_of(node) for node in pending if isinstance(getattr(node, "ctx", None), ast.Store)}


def captures(syntax: Syntax, keys: Mapping[Syntax, set[str]]) -> Iterator[Capture]:
    """The file's tf.functions that read one of the `keys`, and outlive what it is bound to."""
    outside = {
        key for other in keys if other is not syntax for key in _set_on_others(other, keys[other])
    }
    for name, function, body in _traced(syntax):
        for key in sorted(outside.union(keys.get(syntax, ())) & _read_by(syntax, body)):
            stores = _stores(syntax, key)
            if key in outside or _moves_on(syntax, function, stores):
                homes = filter(None, map(syntax.function, stores))
                setters = {home.name for home in homes}
                yield Capture(name.lstrip("."), "." in name, function, key, setters)
                break


def _set_on_others(syntax: Syntax, keys: set[str]) -> set[str]:
    """As by `evaluator.model = model`."""
    stores = (a for a in syntax.every(ast.Attribute) if isinstance(a.ctx, ast.Store))
    return keys & {key_of(store) for store in stores if last_name(store.value) != "self"}


def _traced(syntax: Syntax) -> Iterator[tuple[str, Function | ast.Assign, ast.AST]]:
    for function in syntax.every(ast.FunctionDef):
        if _TRACER in map(last_name, function.decorator_list):
            yield "." * syntax.is_method(function) + function.name, function, function
    for call in syntax.calls.get(_TRACER, ()):
        if isinstance(making := syntax.parents[call], ast.Assign) and call.args:
            if len(_stores(syntax, key_of(making.targets[0]))) == 1:  # or else its author renews it
                yield key_of(making.targets[0]), making, call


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
