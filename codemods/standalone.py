"""Whether an expression means the same when it is evaluated once, somewhere earlier."""

from __future__ import annotations

import ast

from codemods.declined import Declined
from codemods.editor import Function, Source
from codemods.names import free_names, substituted
from codemods.slicing import mutated

_ATOMS = (ast.Name, ast.Attribute, ast.Constant, ast.Call, ast.Subscript, ast.List, ast.Dict)
_MOST_SUBSTITUTIONS = 12


def parameters_of(function: Function | ast.Lambda) -> list[str]:
    spec = function.args
    every = (*spec.posonlyargs, *spec.args, *spec.kwonlyargs, spec.vararg, spec.kwarg)
    return [parameter.arg for parameter in every if parameter]


def stores(scope: ast.AST, name: str) -> list[ast.Name]:
    named = (n for n in ast.walk(scope) if isinstance(n, ast.Name) and n.id == name)
    return [node for node in named if isinstance(node.ctx, ast.Store)]


def attribute_stores(scope: ast.AST, name: str) -> list[ast.Attribute]:
    named = (n for n in ast.walk(scope) if isinstance(n, ast.Attribute) and n.attr == name)
    return [node for node in named if isinstance(node.ctx, ast.Store)]


def written_out(source: Source, scope: ast.AST, expression: str, keep: set[str]) -> str:
    """The expression, with each local name that is assigned once replaced by its value."""
    for _ in range(_MOST_SUBSTITUTIONS):
        local = [
            name for name in sorted(free_names(f"({expression})") - keep) if stores(scope, name)
        ]
        if not local:
            return expression
        first, *others = stores(scope, local[0])
        holder = source.parents[first]
        is_plain = isinstance(holder, ast.Assign) and source.parents[holder] is scope
        if others or not is_plain or local[0] in mutated(scope):
            break
        assert isinstance(holder, ast.Assign)
        value = source.text(holder.value)
        is_atom = isinstance(holder.value, _ATOMS) and "\n" not in value
        expression = substituted(expression, {local[0]: value if is_atom else f"({value})"})
    raise Declined(f"making it depends on `{local[0]}`, which each run works out anew")


def require_no_argument(expression: str, parameters: list[str]) -> None:
    if wanted := free_names(f"({expression})") & set(parameters):
        raise Declined(f"making it depends on the argument `{min(wanted)}`")


def require_settled(source: Source, expression: str, place: ast.stmt) -> None:
    """No attribute that it reads is set outside a constructor, and no name after `place`."""
    scope = source.function(place) or source.file.tree
    for node in ast.walk(ast.parse(f"({expression})")):
        if isinstance(node, ast.Attribute):
            for store in attribute_stores(source.file.tree, node.attr):
                setter = source.function(store)
                is_early = setter is source.function(place) and store.lineno < place.lineno
                if not is_early and getattr(setter, "name", "") != "__init__":
                    raise Declined(f"making it reads `{node.attr}`, which line {store.lineno} sets")
    for name in (
        sorted(free_names(f"({expression})"))
        if not isinstance(source.parents[place], ast.ClassDef)
        else ()
    ):
        later = (s for s in stores(scope, name) if s.lineno > place.lineno)
        if store_after := next(
            (s for s in later if source.function(s) is source.function(place)), None
        ):
            raise Declined(f"making it reads `{name}`, which line {store_after.lineno} sets")
