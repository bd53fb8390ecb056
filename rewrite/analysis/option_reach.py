"""Which command-line options can bear on the variables of a run, judged by names.

Like the index it may say yes too often. A value is followed through what is assigned from it or
under a test of it, until a statement that mentions it can make a variable.
"""

from __future__ import annotations

import ast
import re
from collections import defaultdict
from collections.abc import Callable, Iterator, Sequence
from functools import cached_property
from typing import Any

from rewrite.analysis.index import called_in, is_foreign
from rewrite.analysis.interpreter import Interpreter
from rewrite.source.file import SourceFile
from rewrite.source.syntax import last_name

_WORD = re.compile(r"\w+")
_OF_SHARING = re.compile(r"reuse|[gG]raph\(")
_LEAVES = re.compile(r"\b(?:return|continue|break|raise|exit)\b")
_DEFINITIONS = (ast.FunctionDef, ast.ClassDef)
_BLOCKS = ("body", "handlers", "orelse", "finalbody")


class _Statement:
    """`header` is its text without its blocks. Only a test or a loop decides on these too."""

    def __init__(self, file: SourceFile, node: Any, function: str) -> None:
        self.node, self.function = node, function
        last = max(node.body[0].lineno - 1, node.lineno) if hasattr(node, "body") else None
        self.header = "\n".join(file.lines[node.lineno - 1 : last or node.end_lineno])
        self.governs = isinstance(node, ast.If | ast.For | ast.While)
        self.file = file

    @cached_property
    def text(self) -> str:
        whole = self.file.lines[self.node.lineno - 1 : self.node.end_lineno]
        return "\n".join(whole) if self.governs else self.header

    def decides_on_variables(self, reaches: Callable[[str], bool]) -> bool:
        called = called_in(self.text)
        if any(map(reaches, called)) or _OF_SHARING.search(self.text):
            return True
        if self.governs and any(f"{name} = " in self.file.text for name in called):
            return True  # an object that is called may be a layer
        may_build = self.function[:2] in ("", "__") or reaches(self.function)
        return self.governs and may_build and bool(_LEAVES.search(self.text))

    @cached_property
    def written(self) -> set[str]:
        """What a library computes is unknown to the analysis, whatever it is given."""
        found = {self.function} if _LEAVES.search(self.text) else set()
        for inner in with_blocks([self.node]) if self.governs else [self.node]:
            value = getattr(inner, "value", None) or getattr(inner, "iter", None)
            if isinstance(value, ast.Call):
                if last_name(value) in ("append", "extend", "update"):
                    found.add(last_name(getattr(value.func, "value", value)))
                elif is_foreign(ast.unparse(value.func)):
                    continue
                found.update(keyword.arg or "" for keyword in value.keywords)
            targets = getattr(inner, "targets", None) or [getattr(inner, "target", None)]
            for target in (t for whole in targets for t in getattr(whole, "elts", [whole]) if t):
                found.add(last_name(target.value if type(target) is ast.Subscript else target))
        return found - {""}


def bearing_on_variables(m: Interpreter) -> list[str]:
    """The flags of those that do, in the code that the run has gone through."""
    file = m.project.workspace.file
    scopes: dict[Any, str] = {f.node: f.env.file for f, _ in m.record.calls.values()}
    tops = (module.env.file for module in m.modules.values() if module.env.file)
    scopes |= {file(path).tree: path for path in tops}
    texts = {scope: _text_of(file(path), scope) for scope, path in scopes.items()}

    def mentions(name: str) -> Iterator[_Statement]:
        for scope in (scope for scope, text in texts.items() if name in text):
            yield from _by_word(file(scopes[scope]), scope).get(name, ())

    def bears(option: str) -> bool:
        names = [option]
        for name in names:
            for statement in mentions(name):
                if statement.decides_on_variables(m.project.reaches_variables):
                    return True
                names += statement.written.difference(names)
        return False

    return [flag for flag in m.options if bears(m.option_names[flag])]


def _text_of(file: SourceFile, scope: Any) -> str:
    is_module = isinstance(scope, ast.Module)
    return file.text if is_module else "\n".join(file.lines[scope.lineno - 1 : scope.end_lineno])


def _by_word(file: SourceFile, scope: Any) -> dict[str, list[_Statement]]:
    if "by_word" not in vars(scope):
        table = vars(scope)["by_word"] = defaultdict(list)
        for node in with_blocks(scope.body) if type(scope.body) is list else ():
            statement = _Statement(file, node, getattr(scope, "name", ""))
            if "add_argument(" not in statement.header and "DEFINE_" not in statement.header:
                for word in set(_WORD.findall(statement.header)):
                    table[word].append(statement)
    return vars(scope)["by_word"]  # type: ignore[no-any-return]


def with_blocks(statements: Sequence[ast.AST]) -> Iterator[Any]:
    """In the order of the source, without the functions and classes that they define."""
    pending = list(statements[::-1])
    while pending:
        statement = pending.pop()
        if not isinstance(statement, _DEFINITIONS):
            yield statement
            if "body" in statement._fields:
                pending += [s for block in _BLOCKS for s in getattr(statement, block, ())][::-1]
