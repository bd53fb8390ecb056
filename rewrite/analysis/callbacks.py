"""Functions that a library calls, and the project does not."""

from __future__ import annotations

import ast
import re

from rewrite.source.file import SourceFile
from rewrite.source.syntax import last_name, parameters_of

_ROUTES = ("route", "get", "post", "api_view")
_SEARCHES = "fmin gp_minimize forest_minimize gbrt_minimize BayesianOptimization study.optimize"
# By a text that the file then has, what stands before a function that is handed to a library.
_TAKERS = {
    **{f"{search}(": rf"{search}\(\s*(?:\w+ *=)?" for search in _SEARCHES.split()},
    "Button(": r"Button\(.*\bcommand *=",
    "clicked.connect(": r"clicked\.connect\(",
}


def is_a_loss(node: ast.AST) -> bool:
    """By the names that Keras gives to the parameters of a loss or metric."""
    return isinstance(node, ast.FunctionDef) and parameters_of(node) == ["y_true", "y_pred"]


def runs_repeatedly(node: ast.AST, file: SourceFile) -> bool:
    """As a web view does, the objective of a search, and the handler of a button."""
    if not isinstance(node, ast.FunctionDef):
        return False
    is_routed = any(
        last_name(d) in _ROUTES and isinstance(d, ast.Call) for d in node.decorator_list
    )
    return is_routed or parameters_of(node)[:1] == ["request"] or node.name in _handed_over(file)


def _handed_over(file: SourceFile) -> list[str]:
    if "handed_over" not in file.derived:
        takers = (taker for sign, taker in _TAKERS.items() if sign in file.text)
        patterns = (rf"\b{taker}\s*(?:self\.)?(\w+)\s*[,)]" for taker in takers)
        file.derived["handed_over"] = [name for p in patterns for name in re.findall(p, file.text)]
    return file.derived["handed_over"]  # type: ignore[no-any-return]
