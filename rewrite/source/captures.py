"""A tf.function keeps the objects that it read when it was traced, though their names move on."""

from __future__ import annotations

import ast
from collections.abc import Iterator, Mapping
from typing import NamedTuple

from rewrite.source.syntax import Function, Syntax, last_name, names_in, parameters_of, root_name

_TRACER = "function"
_LOOPS = ast.For | ast.While
_OWN_SCOPES = ast.FunctionDef | ast.ClassDef | ast.comprehension
Named = ast.Name | ast.Attribute


class Key(NamedTuple):
    """A name, or an attribute whatever its object is called."""

    name: str
    is_attribute: bool

    @classmethod
    def of(cls, node: ast.AST) -> Key:
        return cls(last_name(node), isinstance(node, ast.Attribute))


class Capture(NamedTuple):
    """`function` is a decorated one, or the statement `name = tf.function(...)`.

    It reads `held`, which the functions `setters` bind anew.
    """

    key: Key
    function: Function | ast.Assign
    held: Key
    setters: set[str]

    def mentions_in(self, syntax: Syntax) -> Iterator[Named]:
        """For a method, any attribute of its name."""
        for read in syntax.reads.get(self.key.name, ()):
            is_bare = isinstance(read, ast.Name) or root_name(read) in syntax.imported
            if is_bare != self.key.is_attribute and not syntax.contains(self.function, read):
                yield read

    def changes_in(self, syntax: Syntax) -> set[ast.AST]:
        """The stores, and the calls that lead to one."""
        found: list[ast.AST] = [*_stores(syntax, self.held)]
        found += (call for name in self.setters for call in syntax.calls.get(name, ()))
        for node in found:
            calls = syntax.calls.get(getattr(syntax.function(node), "name", ""), ())
            found += (call for call in calls if call not in found)
        return set(found)


def bound_beside(syntax: Syntax, statement: ast.stmt) -> set[Key]:
    """What is bound as often as the statement runs: in its block, or by its loops."""
    pending: list[ast.AST] = [*syntax.block(statement)]
    pending += (loop.target for loop in syntax.ancestors(statement) if isinstance(loop, ast.For))
    for node in pending:
        if not isinstance(node, _LOOPS | _OWN_SCOPES):
            pending += ast.iter_child_nodes(node)
    return {Key.of(node) for node in pending if isinstance(getattr(node, "ctx", None), ast.Store)}


def captures(syntax: Syntax, keys: Mapping[Syntax, set[Key]]) -> Iterator[Capture]:
    """The file's tf.functions that read one of the `keys`, and outlive what it is bound to."""
    outside = {key for other in keys for key in keys[other] & _set_on_lasting_objects(other)}
    for own, function, body in _traced(syntax):
        for key in sorted(outside.union(keys.get(syntax, ())) & _read_by(syntax, body)):
            stores = [s for s in _stores(syntax, key) if _may_be_seen_by(syntax, function, s)]
            if key in outside or _moves_on(syntax, function, stores):
                homes = filter(None, map(syntax.function, stores))
                yield Capture(own, function, key, {home.name for home in homes})
                break


def _traced(syntax: Syntax) -> Iterator[tuple[Key, Function | ast.Assign, ast.AST]]:
    for function in syntax.every(ast.FunctionDef):
        if _TRACER in map(syntax.real_name, function.decorator_list):
            yield Key(function.name, syntax.is_method(function)), function, function
    for call in syntax.calls.get(_TRACER, ()):
        if isinstance(making := syntax.parents[call], ast.Assign) and call.args:
            key = Key.of(making.targets[0])
            if len(_stores(syntax, key)) == 1:  # or else its author renews it
                yield key, making, call


def _read_by(syntax: Syntax, body: ast.AST) -> set[Key]:
    """From outside, also through the file's other functions. What is passed in is traced anew."""
    found, pending = set[Key](), [body]
    for code in pending:
        own = {node.arg for node in ast.walk(code) if isinstance(node, ast.arg)} - {"self"}
        own |= names_in(code, ast.Store)
        read = {
            Key.of(node)
            for node in ast.walk(code)
            if isinstance(node, Named) and (root := root_name(node))
            if root not in own and root not in syntax.imported
        }
        pending += (
            function
            for function in syntax.every(ast.FunctionDef)
            if Key(function.name, syntax.is_method(function)) in read - found
            if not syntax.contains(code, function)
        )
        found |= read
    return found


def _stores(syntax: Syntax, key: Key) -> list[Named]:
    every: list[Named] = [*syntax.every(ast.Name), *syntax.every(ast.Attribute)]
    return [node for node in every if isinstance(node.ctx, ast.Store) and Key.of(node) == key]


def _set_on_lasting_objects(syntax: Syntax) -> set[Key]:
    """As by `evaluator.model = model`, where no new evaluator is made beside it."""
    stores = (a for a in syntax.every(ast.Attribute) if isinstance(a.ctx, ast.Store))
    return {
        Key.of(store)
        for store in stores
        if last_name(store.value) != "self"
        if Key.of(store.value) not in bound_beside(syntax, syntax.statement(store))
    }


def _may_be_seen_by(syntax: Syntax, function: ast.stmt, store: Named) -> bool:
    """An attribute of `self` belongs to its class, and to the bases and heirs of that."""
    if isinstance(store, ast.Name):
        return True
    ours, theirs = (
        next((a for a in syntax.ancestors(node) if isinstance(a, ast.ClassDef)), None)
        for node in (function, store)
    )
    if not (ours and theirs):
        return last_name(store.value) == "self"
    bases = set(map(last_name, (*ours.bases, *theirs.bases)))
    return ours is theirs or not bases.isdisjoint((ours.name, theirs.name))


def _moves_on(syntax: Syntax, function: ast.stmt, stores: list[Named]) -> bool:
    around, in_its_scope = set(syntax.ancestors(function)), []
    for store in stores:
        home = syntax.function(store)
        if isinstance(store, ast.Attribute):
            if home and home not in around and home.name not in ("__init__", "build"):
                return True
        elif home and home not in around:
            declared = (n for n in ast.walk(home) if isinstance(n, ast.Global | ast.Nonlocal))
            if any(store.id in declaration.names for declaration in declared):
                return True
        elif home or not _is_hidden(syntax, function, store.id):
            in_its_scope.append(store)
    values = [getattr(syntax.parents[store], "value", None) for store in in_its_scope]
    if len(values) == 1 and isinstance(values[0], ast.Constant):
        return False
    loops = {a for store in in_its_scope for a in syntax.ancestors(store) if isinstance(a, _LOOPS)}
    is_later = any(store.lineno > function.lineno for store in in_its_scope)
    return bool(loops - around) or (is_later and len(in_its_scope) > 1)


def _is_hidden(syntax: Syntax, function: ast.stmt, name: str) -> bool:
    """A function around it has a name of its own like the module's."""
    around = (a for a in syntax.ancestors(function) if isinstance(a, ast.FunctionDef))
    return any(name in (*parameters_of(a), *names_in(a, ast.Store)) for a in around)
