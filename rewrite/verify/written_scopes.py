"""Code that each copy runs cannot pick its own variables by a text that is written out."""

from __future__ import annotations

import ast
from collections.abc import Iterator, Sequence
from functools import partial

from rewrite.frameworks import tensorflow
from rewrite.model.trace import Trace, VariableAccess, common_prefix
from rewrite.source.spread import reaches
from rewrite.source.syntax import (
    FILLING,
    Syntax,
    argument_of,
    last_name,
    names_in,
    parameters_of,
    root_name,
)
from rewrite.source.usage import Usage, place
from rewrite.source.workspace import Workspace
from rewrite.verify.filters import tests_among, tests_by_helpers

_TRAINING = (tensorflow.MINIMIZE, "compute_gradients")
_HARMFUL = (tensorflow.SAVER, *tensorflow.ASSIGNING, *tensorflow.DECAYING)


def objection(
    trace: Trace, copies: Sequence[VariableAccess], before: Workspace, after: Workspace
) -> str | None:
    functions = _run_by_each(copies, before)
    helped = list(tests_by_helpers(trace, Usage(after))) if functions else []
    building = {name for _, name in functions}
    for (file, name), variables in sorted(functions.items()):
        syntax = after.syntax(file)
        for function in (f for f in syntax.every(ast.FunctionDef) if f.name == name):
            home = syntax.parents[function] if name == "__init__" else function
            passed = {g: test for s, _, g, test in helped if s is syntax and s.contains(home, g)}
            tests = {g: test for _, g, test in tests_among(syntax, ast.walk(home))} | passed
            is_narrowed = any(_is_computed(syntax, given, building) for given in tests)
            for given, test in tests.items():
                if isinstance(given, ast.Constant) and isinstance(text := given.value, str):
                    is_scope = any(v.startswith(text.rstrip("/") + "/") for v in variables)
                    is_too_wide = (
                        not is_narrowed
                        and any(test(text, variable) for variable in variables)
                        and (given in passed or _goes_through_all(syntax, given))
                        and _does_harm(syntax, given, is_scope)
                    )
                    if is_too_wide or (is_scope and syntax.contains(function, given)):
                        return f"{place(syntax, given)} selects by `{text}` for every copy alike"
    return None


def _goes_through_all(syntax: Syntax, given: ast.expr) -> bool:
    """Whether the test may be applied to the graph's variables, and not only to the copy's."""
    for holder in syntax.ancestors(given):
        if syntax.real_name(holder) in tensorflow.SELECTING:
            return False
        if isinstance(holder, ast.Call) and last_name(holder) == "filter":
            return not _is_confined(syntax, holder.args[-1])
        for loop in getattr(holder, "generators", [holder] if isinstance(holder, ast.For) else []):
            return not _is_confined(syntax, loop.iter)
    return True


def _is_confined(syntax: Syntax, listed: ast.AST | None, depth: int = 6) -> bool:
    """Whether a list is seen to be written out, sliced, or asked of a scope or a layer."""
    is_confined = partial(_is_confined, syntax, depth=depth - 1)
    match listed if depth else None:
        case ast.List(elts=items) | ast.Tuple(elts=items):
            return all(is_confined(item.value) for item in items if isinstance(item, ast.Starred))
        case ast.Subscript(value=whole, slice=ast.Slice(lower=lower)):
            return lower is not None or is_confined(whole)
        case ast.BinOp(left, _, right):
            return is_confined(left) and is_confined(right)
        case ast.ListComp(generators=[loop]):
            tested = (given for _, given, _ in tests_among(syntax, ast.walk(loop)))
            return is_confined(loop.iter) or any(_is_computed(syntax, g, set()) for g in tested)
        case ast.Call(func=ast.Name(id="sorted" | "list" | "enumerate" | "zip"), args=given):
            return all(map(is_confined, given))
        case ast.Call() as call if (how := syntax.real_name(call)) in tensorflow.SELECTING:
            if how == tensorflow.GET_COLLECTION or root_name(call.func) in syntax.imported:
                return len(call.args) + len(call.keywords) > (how == tensorflow.GET_COLLECTION)
            return isinstance(call.func, ast.Attribute) and ast.unparse(call.func.value) != "self"
        case ast.Name() | ast.Attribute() as name if ast.unparse(name) in syntax.bindings:
            return all(map(is_confined, _sources(syntax, name)))
        case ast.Attribute(attr=name):
            return name in (*tensorflow.TRAINED, "variables", "weights")
    return False


def _sources(syntax: Syntax, name: ast.Name | ast.Attribute) -> Iterator[ast.AST | None]:
    """The lists that it is assigned, passed, or filled from. None stands for an unknown one."""
    for node in syntax.bindings[ast.unparse(name)]:
        if isinstance(node, ast.arg) and (function := syntax.function(node)):
            names = parameters_of(function)[syntax.is_method(function) :]
            calls = syntax.calls.get(function.name, ()) if node.arg in names else ()
            yield from [argument_of(c, node.arg, names.index(node.arg)) for c in calls] or [None]
        else:
            yield (value := getattr(syntax.parents[node], "value", None))
            yield from (
                _looped_over(syntax, value) if isinstance(value, ast.List | ast.Tuple) else ()
            )
    for call in (call for how in FILLING for call in syntax.calls.get(how, ())):
        if call.args and ast.unparse(call.func).rpartition(".")[0] == ast.unparse(name):
            yield from call.args[:1] if last_name(call) == "extend" else ()
            yield from _looped_over(syntax, call.args[-1])


def _looped_over(syntax: Syntax, item: ast.expr) -> Iterator[ast.expr]:
    """The lists of the loops whose items it is made of."""
    loops = (loop for loop in syntax.ancestors(item) if isinstance(loop, ast.For))
    return (loop.iter for loop in loops if names_in(item) & names_in(loop.target, ast.Store))


def _does_harm(syntax: Syntax, given: ast.expr, is_scope: bool) -> bool:
    """In a `var_list`, the other copy's variables get no gradient."""
    return reaches(syntax, given, _HARMFUL) or (is_scope and not reaches(syntax, given, _TRAINING))


def _run_by_each(
    copies: Sequence[VariableAccess], workspace: Workspace
) -> dict[tuple[str, str], set[str]]:
    """Functions by their file and name, with the variables that each copy makes in them."""
    firsts = {access.name: access for access in reversed(copies)}
    functions: dict[tuple[str, str], set[str]] = {}
    for access in (access for access in copies if access is not firsts[access.name]):
        other = firsts[access.name].path
        for step in set(access.path[common_prefix(access.path, other) + 1 :]).intersection(other):
            node = workspace.node(step.site)
            if node and (function := workspace.syntax(step.site.file).function(node)):
                functions.setdefault((step.site.file, function.name), set()).add(access.name)
    return functions


def _is_computed(syntax: Syntax, given: ast.expr, building: set[str]) -> bool:
    """As `self.name` is, which may confine the other tests to one copy."""
    function = syntax.function(given)
    if function and function.name not in building and last_name(given) in parameters_of(function):
        return False  # a helper's argument is judged where it is passed
    return not (isinstance(given, ast.Constant) or last_name(given).isupper())
