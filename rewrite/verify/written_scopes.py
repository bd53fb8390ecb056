"""Code that each copy runs cannot pick its own variables by a text that is written out."""

from __future__ import annotations

import ast
from collections.abc import Sequence

from rewrite.frameworks import tensorflow
from rewrite.model.trace import Trace, VariableAccess, common_prefix
from rewrite.source.spread import reaches
from rewrite.source.syntax import Syntax, last_name, parameters_of, root_name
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
    """Whether the test is applied to the graph's variables, and not to a list of the copy's."""
    for holder in syntax.ancestors(given):
        for loop in getattr(holder, "generators", [holder] if isinstance(holder, ast.For) else []):
            bound = syntax.bindings.get(ast.unparse(loop.iter), ())
            lists = (loop.iter, *(getattr(syntax.parents[node], "value", None) for node in bound))
            return any(
                isinstance(call, ast.Call)
                and root_name(call.func) in syntax.imported  # a scope has such a method too
                and (how := syntax.real_name(call)) in tensorflow.SELECTING
                and len(call.args) + len(call.keywords) == (how == tensorflow.GET_COLLECTION)
                for call in lists
            )
    return False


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
