"""The values, other than its defaults, with which a function that no script reaches is tried."""

from __future__ import annotations

import ast
import re
from collections.abc import Callable, Iterator

from rewrite.analysis.index import called_in
from rewrite.analysis.option_reach import with_blocks
from rewrite.model.trace import Assumption, Plain
from rewrite.source.file import SourceFile
from rewrite.source.syntax import default_of, last_name

_REPEATS_A_LIST = re.compile(r"\] ?\* ?(?:self\._?)?(\w+)")
_SETS_A_FLAG = re.compile(r"^\s*\w+ *= *(?:True|False)$", re.MULTILINE)
_MOST_BRANCHES = 3


class Parameters:
    """Those of a function, and for a method also those that its object was made with."""

    def __init__(self, file: SourceFile, function: ast.FunctionDef) -> None:
        self._file, self._function = file, function
        owners = (n for n in file.tree.body if isinstance(n, ast.ClassDef) and function in n.body)
        members = (n for owner in owners for n in owner.body if isinstance(n, ast.FunctionDef))
        self._takers = [function, *(n for n in members if n.name == "__init__")]

    def counts(self) -> list[Assumption]:
        """Two for each that repeats a list, and by default only once."""
        names = sorted(set(_REPEATS_A_LIST.findall(self._text(self._function))))
        return [Assumption(name, 2, True) for name in names if self._default(name) == 1]

    def switches(self, reaches: Callable[[str], bool]) -> list[Assumption]:
        """The values of one flag or word that lead into a branch which its default leaves out.

        Where two decide on layers, or the branch may reuse, callers may set them only together.
        """
        found: dict[Assumption, None] = {}
        tested: set[str] = set()
        for branch in (n for n in with_blocks(self._function.body) if isinstance(n, ast.If)):
            names = map(_parameter_in, ast.walk(branch.test))
            if flags := {name for name in names if type(self._default(name)) in (bool, str)}:
                text = self._text(branch)
                if _SETS_A_FLAG.search(text) or any(map(reaches, called_in(text))):
                    tested |= flags
                    for name, value in () if "reuse" in text else self._opening(branch):
                        found[Assumption(name, value, True)] = None
        return list(found)[:_MOST_BRANCHES] if len(tested) == 1 else []

    def _opening(self, branch: ast.If) -> Iterator[tuple[str, Plain]]:
        match branch.test:
            case ast.Compare(left, [ast.Eq() | ast.Is()], [ast.Constant(str(word))]):
                name = _parameter_in(left)
                if type(default := self._default(name)) is str and default != word:
                    yield name, word
            case test:
                is_negated = isinstance(test, ast.UnaryOp)
                name = _parameter_in(getattr(test, "operand", test))
                if type(default := self._default(name)) is bool:
                    if branch.orelse or default is is_negated:
                        yield name, not default

    def _default(self, name: str) -> object:
        defaults = filter(None, (default_of(taker, name) for taker in self._takers))
        return getattr(next(defaults, None), "value", None)

    def _text(self, node: ast.stmt) -> str:
        return "\n".join(self._file.lines[node.lineno - 1 : node.end_lineno])


def _parameter_in(node: ast.AST) -> str:
    """An attribute is taken to hold the constructor's parameter of its name."""
    if isinstance(node, ast.Attribute) and last_name(node.value) == "self":
        return node.attr.removeprefix("_")
    return node.id if isinstance(node, ast.Name) else ""
