"""Functions that a library calls, and the project does not."""

from __future__ import annotations

import ast
import re

from rewrite.source.file import SourceFile
from rewrite.source.syntax import last_name, parameters_of

_ROUTES = ("route", "get", "post", "api_view")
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


def _objectives(file: SourceFile) -> list[str]:
    if "objectives" not in file.derived:
        searches = (search for search in _SEARCHES.split() if f"{search}(" in file.text)
        patterns = (rf"\b{search}\(\s*(?:\w+ *= *)?(?:self\.)?(\w+)\s*[,)]" for search in searches)
        file.derived["objectives"] = [name for p in patterns for name in re.findall(p, file.text)]
    return file.derived["objectives"]  # type: ignore[no-any-return]
