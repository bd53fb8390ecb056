"""Functions that a library calls, and the project does not."""

from __future__ import annotations

import ast
import builtins
import re

from rewrite.analysis.index import is_foreign
from rewrite.analysis.option_reach import with_blocks
from rewrite.source.file import SourceFile
from rewrite.source.syntax import last_name, parameters_of

_ROUTES = ("route", "get", "post", "api_view")
_LASTING = {"app", "session", "state", "globals"}  # beyond the request that leads to them
_SEARCHES = "fmin gp_minimize forest_minimize gbrt_minimize BayesianOptimization study.optimize"


def is_a_loss(node: ast.AST) -> bool:
    """By the names that Keras gives to the parameters of a loss or metric."""
    return isinstance(node, ast.FunctionDef) and parameters_of(node) == ["y_true", "y_pred"]


def runs_repeatedly(node: ast.AST, file: SourceFile) -> bool:
    """A web view does for each request, and the objective of a search for each trial."""
    if not isinstance(node, ast.FunctionDef):
        return False
    is_routed = any(
        last_name(d) in _ROUTES and isinstance(d, ast.Call) for d in node.decorator_list
    )
    return is_routed or parameters_of(node)[:1] == ["request"] or node.name in _objectives(file)


def tests_of_the_request(view: ast.AST) -> list[ast.expr]:
    """Those that read nothing else. Any other may ask whether the model is there already."""
    assert isinstance(view, ast.FunctionDef)
    given, tests = {"request", *parameters_of(view)} - {"self"}, []

    def reads_only_it(value: ast.expr) -> bool:
        read = {node.id for node in ast.walk(value) if isinstance(node, ast.Name)}
        is_stateless = all(hasattr(builtins, n) or is_foreign(f"{n}.") for n in read - given)
        return (
            bool(read & given)
            and is_stateless
            and _LASTING.isdisjoint(map(last_name, ast.walk(value)))
        )

    for statement in with_blocks(view.body):
        if isinstance(statement, ast.If) and reads_only_it(statement.test):
            tests.append(statement.test)
        elif isinstance(statement, ast.Assign):
            names = {target.id for target in statement.targets if isinstance(target, ast.Name)}
            given = given | names if reads_only_it(statement.value) else given - names
    return tests


def _objectives(file: SourceFile) -> list[str]:
    if "objectives" not in file.derived:
        searches = (search for search in _SEARCHES.split() if f"{search}(" in file.text)
        patterns = (rf"\b{search}\(\s*(?:\w+ *= *)?(?:self\.)?(\w+)\s*[,)]" for search in searches)
        file.derived["objectives"] = [name for p in patterns for name in re.findall(p, file.text)]
    return file.derived["objectives"]  # type: ignore[no-any-return]
