"""What the rest of a project does with a function, class or attribute that a repair changes."""

from __future__ import annotations

import ast
import os
import re
from collections.abc import Iterable, Iterator
from contextlib import suppress
from typing import TypeVar

from rewrite.model.location import cited
from rewrite.source import computed_imports
from rewrite.source.file import SourceFile, UnreadableError
from rewrite.source.syntax import Function, Syntax, last_name, parameters_of, root_name
from rewrite.source.workspace import Workspace

N = TypeVar("N", bound=ast.AST)
_IMPORT = re.compile(r"\n[ \t]*+(?:from|import|%run)\s(.*)")


class Usage:
    """It goes by names, so it may see a use where there is none, and seldom misses one."""

    def __init__(self, workspace: Workspace) -> None:
        self.workspace = workspace

    def matching(self, word: str, before: str = "", after: str = "") -> Iterator[Syntax]:
        """The files whose text has it, between two patterns."""
        return self._beside(word, before + re.escape(word) + after)

    def _beside(self, word: str, pattern: str) -> Iterator[Syntax]:
        files = self.workspace.mentioning(word)
        return self.parsed(file for file in files if re.search(pattern, file.text))

    def _nodes(
        self, kind: type[N], word: str, before: str = "", after: str = ""
    ) -> Iterator[tuple[Syntax, N]]:
        return ((s, n) for s in self.matching(word, before, after) for n in s.every(kind))

    def importers(self, path: str) -> list[SourceFile]:
        stem = _module_name(path)
        files = self.workspace.mentioning(stem)
        return [f for f in files if f.path != path and stem in _imported_words(f)]

    def imported_with(self, word: str, importers: Iterable[SourceFile]) -> Iterator[Syntax]:
        """The files that one of these imports, and whose text has the word."""
        names = set[str]().union(*map(_imported_words, importers))
        files = self.workspace.mentioning(word)
        return self.parsed(file for file in files if _module_name(file.path) in names)

    def parsed(self, files: Iterable[SourceFile]) -> Iterator[Syntax]:
        """Those that can be."""
        for file in files:
            with suppress(UnreadableError):
                if file.tree:
                    yield self.workspace.syntax(file.path)

    def is_used_elsewhere(self, name: str, path: str) -> bool:
        return any(re.search(rf"\b{name}\b", file.text) for file in self.importers(path))

    def has_attribute_elsewhere(self, name: str, path: str) -> bool:
        """In any other file: a base class or a caller need not import this one."""
        pattern = rf"""[\w)\]]\.{name}\b|attr\([^()]*['"]{name}['"]"""
        others = (file for file in self.workspace.mentioning(name) if file.path != path)
        return any(re.search(pattern, file.text) for file in others)

    def is_only_a_builder(self, class_name: str) -> bool:
        """Whether the `call` of its objects is invoked outright, so that Keras never runs it."""
        made = self._nodes(ast.Call, f"{class_name}(")
        uses = [
            use
            for syntax, call in made
            if last_name(call) == class_name
            for use in _uses(syntax, call)
        ]
        return bool(uses) and all(getattr(use, "attr", "") == "call" for use in uses)

    def descendants(self, name: str) -> list[ast.ClassDef]:
        names, found = [name], []
        for base in names:
            for _, kind in self._nodes(ast.ClassDef, base, r"class .*\([^)]*\b", r"\b"):
                if base in map(last_name, kind.bases) and kind not in found:
                    found.append(kind)
                    names += [kind.name] if kind.name not in names else []
        return found

    def attributes(self, class_name: str) -> set[str]:
        """The names that its subclasses have a use for."""
        nodes = (node for kind in self.descendants(class_name) for node in ast.walk(kind))
        return {getattr(n, "attr", None) or getattr(n, "name", None) or "" for n in nodes}

    def heir_that_skips(self, class_name: str, method: str, user: str) -> str | None:
        """A subclass that inherits the method `user`, and never runs the class's `method`."""
        family = self.descendants(class_name)
        names = {class_name, *(kind.name for kind in family)}
        for kind in family:
            own = {member.name: member for member in kind.body if type(member) is ast.FunctionDef}
            calls = ast.walk(own[method]) if method in own else ()
            receivers = (n.value for n in calls if type(n) is ast.Attribute and n.attr == method)
            is_run = any(_leads_to_its_base(one, kind.name, names) for one in receivers)
            is_replaced = user in own and user not in map(last_name, ast.walk(own[user]))
            if method in own and not is_replaced and not is_run:
                return kind.name
        return None

    def overrides_a_stub(self, class_name: str, method: str) -> bool:
        """Whether its base classes have the method, and do nothing in it."""
        inherited = [
            member
            for _, base in self._nodes(ast.ClassDef, method, r"def\s+", r"\b")
            for member in base.body
            if isinstance(member, ast.FunctionDef) and member.name == method
            if any(kind.name == class_name for kind in self.descendants(base.name))
        ]
        return bool(inherited) and all(
            not member.decorator_list
            and all(isinstance(s, ast.Pass) for s in member.body[bool(ast.get_docstring(member)) :])
            for member in inherited
        )

    def setter(self, attribute: str, class_name: str, is_held: bool) -> str | None:
        """Where a subclass, or code outside any class, sets it on an object that exists."""
        family = self.descendants(class_name)
        for syntax, node in self._nodes(ast.Attribute, f".{attribute}", after=r"\b"):
            if node.attr == attribute and isinstance(node.ctx, ast.Store):
                is_inherited = any(holder in family for holder in syntax.ancestors(node))
                is_outside = last_name(node.value) != "self" and class_name in syntax.file.text
                if is_inherited or is_outside:
                    return place(syntax, node)
        for syntax in self._beside(class_name, r"\bsetattr\(|\bvars\(|__dict__"):
            for other in syntax.parents:
                is_named = isinstance(other, ast.Constant) and other.value == attribute
                if isinstance(other, ast.Constant | ast.keyword | ast.Call) and (
                    is_named
                    or getattr(other, "arg", "") == attribute
                    or (is_held and _sets_any(other))
                ):
                    return place(syntax, other)
        return None

    def counter_of_layers(self, class_name: str) -> str | None:
        """Where a model's layers are picked from the end of their list."""
        files = self._beside(class_name, r"\.layers\b(?!\.)")
        for syntax, node in ((s, node) for s in files for node in s.every(ast.Attribute)):
            holder = syntax.parents[node]
            is_unpacked = any(isinstance(t, ast.Tuple) for t in getattr(holder, "targets", ()))
            is_from_the_end = isinstance(holder, ast.Subscript) and "-" in ast.unparse(holder.slice)
            if node.attr == "layers" and (is_unpacked or is_from_the_end):
                return place(syntax, node)
        return None

    def keywords_of_rivals(
        self, syntax: Syntax, call: ast.Call, callee: Function
    ) -> set[str] | None:
        """The keywords that all else takes which the call may reach. None: it reaches only this."""
        if any(isinstance(given, ast.Starred) for given in call.args) and call.keywords:
            return None  # a wrapper hands on whatever it gets
        if not _is_fixed(syntax, call.func, call):  # whatever it is, it takes what its block passes
            block = syntax.block(syntax.statement(call))
            beside = (
                other
                for other in syntax.calls.get(last_name(call), ())
                if syntax.statement(other) in block
            )
            alike = (other for other in beside if ast.dump(other.func) == ast.dump(call.func))
            return {k.arg for other in alike for k in other.keywords if k.arg}
        rivals = [rival for rival in self._namesakes(syntax, call) if rival is not callee]
        if last_name(call) != callee.name or callee.name == "__init__" or not rivals:
            return None
        taken = [set(parameters_of(rival)) for rival in rivals if not rival.args.kwarg]
        return set.intersection(*taken) if taken else None

    def _namesakes(self, syntax: Syntax, call: ast.Call) -> Iterator[ast.FunctionDef]:
        name, owner = last_name(call), getattr(call.func, "value", None)
        around = next((n for n in syntax.ancestors(call) if isinstance(n, ast.ClassDef)), None)
        if owner is None or isinstance(owner, ast.Call):
            return
        if around and last_name(owner) == "self":
            members = (
                member for kind in (around, *self.descendants(around.name)) for member in kind.body
            )
            yield from (m for m in members if isinstance(m, ast.FunctionDef) and m.name == name)
        elif not _is_fixed(syntax, owner, call, is_object=True):
            functions = self._nodes(ast.FunctionDef, name, r"def\s+", r"\b")
            yield from (function for _, function in functions if function.name == name)


def _sets_any(node: ast.AST) -> bool:
    """As `setattr(config, key, value)` does, for what a command line overrides."""
    if not isinstance(node, ast.Call) or last_name(node) != "setattr" or len(node.args) < 2:
        return False
    return last_name(node.args[0]) != "self" and not isinstance(node.args[1], ast.Constant)


def _uses(syntax: Syntax, made: ast.Call) -> list[ast.AST]:
    """What holds the object: the expression around it, or around each read of its name."""
    holder = syntax.parents[made]
    if not isinstance(holder, ast.Assign) or not isinstance(holder.targets[0], ast.Name):
        return [holder]
    nodes = ast.walk(syntax.function(holder) or syntax.file.tree)
    reads = (n for n in nodes if isinstance(n, ast.Name) and isinstance(n.ctx, ast.Load))
    return [syntax.parents[read] for read in reads if read.id == holder.targets[0].id]


def place(syntax: Syntax, node: ast.expr | ast.stmt | ast.keyword) -> str:
    return cited(syntax.file.path, *syntax.file.cited(node.lineno))


def _is_fixed(syntax: Syntax, value: ast.expr, at: ast.AST, is_object: bool = False) -> bool:
    """Whether it can only be one thing: no parameter, no entry of a table, and bound once."""
    if isinstance(value, ast.Call):
        is_partial = last_name(value) == "partial" and value.args
        is_looked_up = last_name(value) in ("getattr", "get", "import_module", "eval")
        return not is_looked_up and _is_fixed(
            syntax, value.args[0] if is_partial else value.func, at
        )
    if not isinstance(value, ast.Name | ast.Attribute):
        return isinstance(value, ast.Lambda)
    bindings = _bindings(syntax, value, at)
    if len(bindings) != 1:
        return not bindings and (
            isinstance(value, ast.Name) or not is_object or root_name(value) in syntax.imported
        )
    binding, holder = bindings[0], syntax.parents[bindings[0]]
    if isinstance(holder, ast.Assign):
        is_circular = syntax.contains(holder, value)
        return not is_circular and _is_fixed(syntax, holder.value, holder, is_object)
    return isinstance(binding, Function | ast.ClassDef | ast.alias)


def _bindings(syntax: Syntax, value: ast.Name | ast.Attribute, at: ast.AST) -> list[ast.AST]:
    """Of a name, in the innermost scope that has any; of an attribute, in its class."""
    every, is_name = syntax.bindings.get(ast.unparse(value), []), isinstance(value, ast.Name)
    kinds = Function | ast.Lambda | ast.Module if is_name else ast.ClassDef | ast.Module
    for scope in (holder for holder in syntax.ancestors(at) if isinstance(holder, kinds)):
        found = [node for node in every if scope in syntax.ancestors(node)]
        scopes = Function | ast.Lambda | ast.Module | ast.ClassDef
        own = [
            n
            for n in found
            if next(a for a in syntax.ancestors(n) if isinstance(a, scopes)) is scope
        ]
        if own if is_name else found:
            return own if is_name else found
    return []


def _module_name(path: str) -> str:
    folder, name = os.path.split(os.path.splitext(path)[0])
    return os.path.basename(folder) if name == "__init__" else name


def _imported_words(file: SourceFile) -> set[str]:
    if "imported_words" not in file.derived:
        lines = " ".join(
            [*_IMPORT.findall("\n" + file.text), *computed_imports.names_in(file.text)]
        )
        file.derived["imported_words"] = set(re.findall(r"\w+", lines))
    return file.derived["imported_words"]  # type: ignore[no-any-return]


def _leads_to_its_base(receiver: ast.expr, heir: str, family: set[str]) -> bool:
    """`super(Base, self)` goes past `Base`."""
    if isinstance(receiver, ast.Call) and last_name(receiver) == "super":
        return not receiver.args or last_name(receiver.args[0]) not in family - {heir}
    return last_name(receiver) in family
