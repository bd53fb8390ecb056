"""Questions about a file's tree: what stands at a site, and what encloses it."""

from __future__ import annotations

import ast
from bisect import bisect_right
from collections.abc import Iterator
from functools import cached_property
from typing import Any, TypeVar

from rewrite.model.trace import Site
from rewrite.probe.syntax import is_repetition, numbered
from rewrite.source.file import SourceFile

N = TypeVar("N", bound=ast.AST)
Function = ast.FunctionDef | ast.AsyncFunctionDef
Comprehension = ast.ListComp | ast.SetComp | ast.DictComp | ast.GeneratorExp
_STEPS = (ast.Call, ast.With, ast.For, ast.While, ast.comprehension)
FILLING = ("append", "extend", "insert", "add")  # a list or a set


def site_of(file: str, node: Any) -> Site:
    """A comprehension's `for` has no position of its own, so its target stands for it."""
    if type(node) is ast.comprehension:
        node = node.target
    return Site(file, node.lineno, node.col_offset, node.end_lineno, node.end_col_offset)


def last_name(node: ast.AST) -> str:
    """`c` for `a.b.c` and for `a.b.c(...)`."""
    if isinstance(node, ast.Call):
        node = node.func
    if isinstance(node, ast.Attribute):
        return node.attr
    return node.id if isinstance(node, ast.Name) else ""


def root_name(node: ast.AST) -> str:
    """`a` for `a.b.c`."""
    return root_name(node.value) if isinstance(node, ast.Attribute) else getattr(node, "id", "")


def names_in(node: ast.AST, context: type[ast.expr_context] = ast.Load) -> set[str]:
    return {n.id for n in ast.walk(node) if isinstance(n, ast.Name) and type(n.ctx) is context}


def parameters_of(function: Function | ast.Lambda) -> list[str]:
    arguments = function.args
    return [a.arg for a in (*arguments.posonlyargs, *arguments.args, *arguments.kwonlyargs)]


def default_of(function: Function, name: str) -> ast.expr | None:
    arguments = function.args
    positional = (*arguments.posonlyargs, *arguments.args)
    pairs = (
        *zip(reversed(positional), reversed(arguments.defaults), strict=False),
        *zip(arguments.kwonlyargs, arguments.kw_defaults, strict=True),
    )
    return next((default for parameter, default in pairs if parameter.arg == name), None)


def argument_of(call: ast.Call, name: str, position: int | None = None) -> ast.expr | None:
    for keyword in call.keywords:
        if keyword.arg == name:
            return keyword.value
    if position is None or not 0 <= position < len(call.args):
        return None
    starred = any(isinstance(argument, ast.Starred) for argument in call.args[: position + 1])
    return None if starred else call.args[position]


class Syntax:
    """An index over one file, built only for files that a finding or a build touches."""

    def __init__(self, file: SourceFile) -> None:
        self.file = file

    @cached_property
    def parents(self) -> dict[ast.AST, ast.AST]:
        """Breadth first. Written out, it takes a third of the time that `ast.walk` does."""
        found: dict[ast.AST, ast.AST] = {}
        nodes: list[ast.AST] = [self.file.tree]
        for node in nodes:
            for field in node._fields:
                value = getattr(node, field, None)
                for child in value if type(value) is list else (value,):
                    if isinstance(child, ast.AST) and field != "ctx":
                        found[child] = node
                        nodes.append(child)
        return found

    @cached_property
    def numbered(self) -> list[ast.AST]:
        """Calls and loops, in the order in which the probe numbers them."""
        return numbered(self.file.tree)

    @cached_property
    def numbers(self) -> dict[ast.AST, int]:
        return {node: number for number, node in enumerate(self.numbered)}

    @cached_property
    def bindings(self) -> dict[str, list[ast.AST]]:
        """By name, with or without dots: what assigns, defines, imports or takes it."""
        found: dict[str, list[ast.AST]] = {}
        for node in self.parents:
            if isinstance(node, ast.Name | ast.Attribute):
                name = ast.unparse(node) if isinstance(node.ctx, ast.Store) else None
            else:
                name = getattr(node, "asname", None) or getattr(node, "name", None)
            if name := node.arg if isinstance(node, ast.arg) else name:
                found.setdefault(name, []).append(node)
        return found

    @cached_property
    def calls(self) -> dict[str, list[ast.Call]]:
        """By the last name of what they call: as it is written, and behind an alias."""
        found: dict[str, list[ast.Call]] = {}
        for call in self.every(ast.Call):
            for name in {last_name(call), self.real_name(call)}:
                found.setdefault(name, []).append(call)
        return found

    def real_name(self, node: ast.AST) -> str:
        """Like `last_name`, but `c` also for `d`, after `from a import c as d` or `d = a.b.c`."""
        named = node.func if isinstance(node, ast.Call) else node
        return self._aliases.get(getattr(named, "id", ""), last_name(node))

    @cached_property
    def _aliases(self) -> dict[str, str]:
        """Of what is imported. Two imports under one name, as in `try` and `except`, are alike."""
        found = {a.asname: a.name.rpartition(".")[2] for a in self.every(ast.alias) if a.asname}
        for assignment in self.every(ast.Assign):
            match assignment:
                case ast.Assign([ast.Name(name)], ast.Name() | ast.Attribute() as value):
                    if root_name(value) in self.imported and len(self.bindings[name]) == 1:
                        found[name] = found.get(getattr(value, "id", ""), last_name(value))
        return found

    @cached_property
    def reads(self) -> dict[str, list[ast.Name | ast.Attribute]]:
        """Of names and attributes, by their last name."""
        found: dict[str, list[ast.Name | ast.Attribute]] = {}
        for node in self.parents:
            if isinstance(node, ast.Name | ast.Attribute) and isinstance(node.ctx, ast.Load):
                found.setdefault(last_name(node), []).append(node)
        return found

    @cached_property
    def _by_site(self) -> dict[Site, ast.AST]:
        steps = (
            n
            for n in self.parents
            if type(n) in _STEPS or (type(n) is ast.BinOp and is_repetition(n))
        )
        return {self.site(node): node for node in steps}

    @cached_property
    def imported(self) -> set[str]:
        """The names that its imports bind."""
        return {alias.asname or alias.name.partition(".")[0] for alias in self.every(ast.alias)}

    def every(self, kind: type[N]) -> list[N]:
        return self._by_kind.get(kind, [])

    @cached_property
    def _by_kind(self) -> dict[type, list[Any]]:
        found: dict[type, list[Any]] = {}
        for node in self.parents:
            found.setdefault(type(node), []).append(node)
        return found

    def site(self, node: ast.AST) -> Site:
        return site_of(self.file.path, node)

    def node(self, site: Site) -> ast.AST | None:
        return self._by_site.get(site)

    def extent(self, node: ast.AST) -> tuple[int, int]:
        return self.file.extent(self.site(node))

    def text(self, node: ast.AST) -> str:
        start, end = self.extent(node)
        return self.file.text[start:end]

    def ancestors(self, node: ast.AST) -> Iterator[ast.AST]:
        while node in self.parents:
            node = self.parents[node]
            yield node

    def contains(self, outer: ast.AST, node: ast.AST) -> bool:
        return outer is node or outer in self.ancestors(node)

    def statement(self, node: ast.AST) -> ast.stmt:
        return next(n for n in (node, *self.ancestors(node)) if isinstance(n, ast.stmt))

    def function(self, node: ast.AST) -> Function | None:
        return next((n for n in self.ancestors(node) if isinstance(n, Function)), None)

    @cached_property
    def texts(self) -> list[tuple[ast.Constant, str]]:
        """The string literals."""
        return [(c, c.value) for c in self.every(ast.Constant) if isinstance(c.value, str)]

    def functions_at(self, offset: int) -> list[Function]:
        """Those around a place in the text, the outermost first."""
        return [f for f, (start, end) in self._functions.items() if start <= offset <= end]

    @cached_property
    def _functions(self) -> dict[Function, tuple[int, int]]:
        return {node: self.extent(node) for node in self.parents if isinstance(node, Function)}

    def class_at(self, offset: int) -> ast.ClassDef | None:
        line = bisect_right(self.file.starts, offset)
        started = [kind for kind in self.every(ast.ClassDef) if kind.lineno <= line]
        return next((kind for kind in started if line <= (kind.end_lineno or 0)), None)

    def block(self, statement: ast.stmt) -> list[ast.stmt]:
        """The statement and its siblings."""
        fields = (value for _, value in ast.iter_fields(self.parents[statement]))
        return next(value for value in fields if isinstance(value, list) and statement in value)

    def member(self, block: list[ast.stmt], node: ast.AST) -> ast.stmt | None:
        """The statement of `block` that holds `node`."""
        holders = (n for n in (node, *self.ancestors(node)) if isinstance(n, ast.stmt))
        return next((holder for holder in holders if holder in block), None)

    def is_method(self, function: Function) -> bool:
        static = any(last_name(d) == "staticmethod" for d in function.decorator_list)
        return isinstance(self.parents[function], ast.ClassDef) and not static

    def enclosing_blocks(self, node: ast.AST) -> list[ast.AST]:
        """The loops and `with` blocks around a node in its own function, outermost first."""
        blocks: list[ast.AST] = []
        child, grandchild = node, node
        for parent in self.ancestors(node):
            if isinstance(parent, Function | ast.Lambda):
                if child is parent.body or (isinstance(child, ast.stmt)):
                    break
            elif isinstance(parent, ast.With) or (
                isinstance(parent, ast.For | ast.While) and child in parent.body
            ):
                blocks.append(parent)
            elif isinstance(parent, Comprehension):
                active = parent.generators
                if isinstance(child, ast.comprehension):
                    active = active[: active.index(child) + (grandchild is not child.iter)]
                blocks += reversed(active)
            child, grandchild = parent, child
        return blocks[::-1]

    @cached_property
    def _statement_by_line(self) -> dict[int, ast.stmt]:
        found = {}
        for node in ast.walk(self.file.tree):  # breadth first, so inner statements win
            if isinstance(node, ast.stmt):
                for line in range(node.lineno, (node.end_lineno or node.lineno) + 1):
                    found[line] = node
        return found

    def statement_at(self, line: int) -> ast.stmt | None:
        return self._statement_by_line.get(line)
