"""The faults that are put in. Each is a list of splices into one file."""

import ast
import copy
import re
from collections.abc import Iterator
from functools import lru_cache
from itertools import pairwise
from typing import Any

import libcst as cst

from codemods.calls import Argument, remove_keyword
from codemods.core.code import Code, File
from codemods.core.editor import Editor
from codemods.core.nodes import body_of
from rewrite.source.file import Splice
from rewrite.source.syntax import Syntax, argument_of, last_name

Injections = Iterator[list[Splice]]


@lru_cache(1)
def _parsed(syntax: Syntax) -> File:
    return File(syntax.file.path, syntax.file.text, syntax.file.code)


def _opened(syntax: Syntax, node: ast.AST, kind: type[cst.CSTNode]) -> tuple[Editor, Any]:
    return Editor(Code(_parsed(syntax))), _parsed(syntax).at(*syntax.extent(node), kind)


def _spliced(editor: Editor) -> list[Splice]:
    return [edit[1:] for edit in editor.edits()]


def removed_reuse(syntax: Syntax, calls: list[ast.Call]) -> Injections:
    for call in calls:
        if last_name(call) == "reuse_variables":
            yield [(*syntax.extent(call), "pass")]
        elif argument_of(call, "reuse"):
            editor, node = _opened(syntax, call, cst.Call)
            remove_keyword(editor, Argument(node, "reuse"))
            yield _spliced(editor)


def dropped_scope(syntax: Syntax, calls: list[ast.Call]) -> Injections:
    for call in calls:
        block = syntax.statement(call)
        if last_name(call) == "variable_scope" and isinstance(block, ast.With):
            if len(block.items) == 1 and not block.items[0].optional_vars:
                editor, node = _opened(syntax, block, cst.With)
                editor.rewrite([node], body_of(node))
                yield _spliced(editor)


def _name(call: ast.Call) -> ast.expr | None:
    named = [k.value for k in call.keywords if k.arg in ("name", "scope", "prefix")]
    named += call.args[:1] if last_name(call) in ("variable_scope", "get_variable") else []
    return named[0] if named else None


def duplicated_scope(syntax: Syntax, calls: list[ast.Call]) -> Injections:
    """A name is pasted from the call above, or loses the number that told it apart."""
    named = [(call, name) for call in calls if (name := _name(call))]
    for (first, old), (second, new) in pairwise(named):
        if last_name(first) == last_name(second) and ast.dump(old) != ast.dump(new):
            if isinstance(old, ast.Constant) and syntax.function(first) is syntax.function(second):
                yield [(*syntax.extent(new), syntax.text(old))]
    for _, name in named:
        if counted := re.match(r"""(['"])(\w*)(?:%d|\{\})(\w*)['"]""", syntax.text(name)):
            yield [(*syntax.extent(name), counted.expand(r"\1\2\3\1"))]


def repeated_cell(syntax: Syntax, calls: list[ast.Call]) -> Injections:
    for call in calls:
        if last_name(call) == "MultiRNNCell" and call.args:
            cells = syntax.text(call.args[0])
            yield [(*syntax.extent(call.args[0]), f"[{cells}[0]] * len({cells})")]
        maker = syntax.parents[call]
        if isinstance(maker, ast.ListComp) and "cell" in last_name(call).lower():
            if last_name(counter := maker.generators[0].iter) == "range":
                repeated = f"[{syntax.text(call)}] * {syntax.text(counter.args[0])}"
                yield [(*syntax.extent(maker), repeated)]


def variable_in_its_loop(syntax: Syntax, calls: list[ast.Call]) -> Injections:
    """A variable that a constructor makes once is made where it is used instead."""
    for call in calls:
        statement = syntax.statement(call)
        if last_name(call) == "Variable" and getattr(statement, "value", None) is call:
            if isinstance(statement, ast.Assign) and syntax.text(statement).startswith("self."):
                owner = next(a for a in syntax.ancestors(call) if isinstance(a, ast.ClassDef))
                target = statement.targets[0]
                uses = [
                    node
                    for node in ast.walk(owner)
                    if isinstance(node, ast.Attribute) and node is not target
                    if syntax.text(node) == syntax.text(target)
                ]
                made = re.sub(r"% prefix\b", "% self.prefix", syntax.text(call))
                editor, node = _opened(syntax, statement, cst.SimpleStatementLine)
                editor.remove(node)
                yield [*_spliced(editor), *((*syntax.extent(use), made) for use in uses)]


def _made_in_call(syntax: Syntax, calls: list[ast.Call], is_weight: bool) -> Injections:
    """`self.x = …` of a constructor or `build` becomes a local at the top of `call`."""
    for call in calls:
        statement, function = syntax.statement(call), syntax.function(call)
        if not isinstance(statement, ast.Assign) or statement.value is not call or not function:
            continue
        target, owner = syntax.text(statement.targets[0]), syntax.parents[function]
        if not re.fullmatch(r"self\.\w+", target) or not isinstance(owner, ast.ClassDef):
            continue
        method = next((m for m in owner.body if getattr(m, "name", "") == "call"), None)
        if not method or (last_name(call) in ("add_weight", "Variable")) != is_weight:
            continue
        uses = [
            node
            for node in ast.walk(owner)
            if isinstance(node, ast.Attribute) and syntax.text(node) == target
            if isinstance(node.ctx, ast.Load)
        ]
        if uses and all(syntax.function(use) is method for use in uses):
            local, first = (
                target.removeprefix("self."),
                method.body[bool(ast.get_docstring(method))],
            )
            made = _as_seen_from(method, owner, call)
            editor, node = _opened(syntax, statement, cst.SimpleStatementLine)
            editor.remove(node)
            start = syntax.extent(first)[0]
            moved = (start, start, f"{local} = {made}\n{' ' * first.col_offset}")
            yield sorted([*_spliced(editor), moved, *((*syntax.extent(u), local) for u in uses)])


def _as_seen_from(method: ast.FunctionDef, owner: ast.ClassDef, call: ast.Call) -> str:
    names = {"input_shape": f"{method.args.args[1].arg}.shape"}
    for node in ast.walk(owner):
        if isinstance(node, ast.Assign) and isinstance(node.value, ast.Name):
            if isinstance(node.targets[0], ast.Attribute):
                names[node.value.id] = ast.unparse(node.targets[0])
    copied = copy.deepcopy(call)
    for node in ast.walk(copied):
        if isinstance(node, ast.Name):
            node.id = names.get(node.id, node.id)
    return ast.unparse(copied)


def layer_made_in_call(syntax: Syntax, calls: list[ast.Call]) -> Injections:
    return _made_in_call(syntax, calls, is_weight=False)


def weight_made_in_call(syntax: Syntax, calls: list[ast.Call]) -> Injections:
    return _made_in_call(syntax, calls, is_weight=True)


def constant_name(syntax: Syntax, calls: list[ast.Call]) -> Injections:
    """A name that was put together keeps only its fixed words."""
    for name in filter(None, map(_name, calls)):
        parts = [node.value for node in ast.walk(name) if isinstance(node, ast.Constant)]
        words = re.sub(r"\{\w*\}|%\w", "", "".join(p for p in parts if isinstance(p, str)))
        if not isinstance(name, ast.Constant) and words.strip("_/"):
            yield [(*syntax.extent(name), repr(words.strip("_/")))]


KERAS_KINDS = (layer_made_in_call, weight_made_in_call, constant_name, duplicated_scope)
KINDS = (removed_reuse, dropped_scope, duplicated_scope, repeated_cell, variable_in_its_loop)
