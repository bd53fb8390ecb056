"""Code that each copy runs cannot pick its own variables by a text that is written out."""

from __future__ import annotations

import ast
from collections.abc import Iterator, Sequence

from rewrite.frameworks import tensorflow
from rewrite.model.trace import Trace, VariableAccess, common_prefix
from rewrite.source.spread import reaches
from rewrite.source.syntax import Syntax, last_name, parameters_of
from rewrite.source.usage import Usage, place
from rewrite.source.workspace import Workspace
from rewrite.verify.filters import Test, tests_by_helpers, tests_in

# A `var_list` with the other copy's variables is harmless: they get no gradient.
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
            tests = [*_tests_within(syntax, home)]
            tests += (
                (g, test)
                for s, _, g, test in helped
                if s.file.path == file and syntax.contains(home, g)
            )
            is_narrowed = any(_is_computed(syntax, given, building) for given, _ in tests)
            for given, test in tests:
                if not (isinstance(given, ast.Constant) and isinstance(text := given.value, str)):
                    continue
                is_scope = any(v.startswith(text.rstrip("/") + "/") for v in variables)
                is_caught = any(test(text, variable) for variable in variables)
                if (is_scope and (syntax.contains(function, given) or not is_narrowed)) or (
                    is_caught and not is_narrowed and reaches(syntax, given, _HARMFUL)
                ):
                    return f"{place(syntax, given)} selects by `{text}` for every copy alike"
    return None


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


def _tests_within(syntax: Syntax, home: ast.AST) -> Iterator[tuple[ast.expr, Test]]:
    for node in ast.walk(home):
        if isinstance(node, ast.Compare | ast.Call):
            yield from tests_in(syntax, node, False)


def _is_computed(syntax: Syntax, given: ast.expr, building: set[str]) -> bool:
    """As `self.name` is, which may confine the other tests to one copy."""
    function = syntax.function(given)
    if function and function.name not in building and last_name(given) in parameters_of(function):
        return False  # a helper's argument is judged where it is passed
    return not (isinstance(given, ast.Constant) or last_name(given).isupper())
