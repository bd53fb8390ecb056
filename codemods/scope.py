"""A scope for each use, and a graph for each model."""

from __future__ import annotations

import ast

from codemods import blocks
from codemods.declined import Declined
from codemods.editor import Editor, Source
from codemods.imports import tensorflow_name
from codemods.names import scope_of


def add_scope(editor: Editor, source: Source, statements: list[ast.stmt], name: str) -> None:
    header = f"with {tensorflow_name(editor, source)}.variable_scope({name}):"
    blocks.wrap(editor, source, statements, header)


def swap_scope_kind(editor: Editor, source: Source, item: ast.withitem, kind: str) -> None:
    """Turn a `name_scope` into a `variable_scope`, or back."""
    call, alias = item.context_expr, item.optional_vars
    if not isinstance(call, ast.Call):
        raise Declined("the scope is not opened in place")
    users = (
        n
        for n in ast.walk(scope_of(source, call))
        if isinstance(n, ast.Name) and isinstance(n.ctx, ast.Load)
    )
    if alias and any(user.id == source.text(alias) for user in users):
        raise Declined("the scope's value is used, and the two kinds give different ones")
    editor.replace(source, call.func, f"{tensorflow_name(editor, source)}.{kind}")
    for keyword in call.keywords:
        if keyword.arg == "name" and kind == "variable_scope":
            editor.replace(source, keyword, f"name_or_scope={source.text(keyword.value)}")


def reset_graph(editor: Editor, source: Source, before: ast.stmt, seeding: list[str]) -> None:
    lines = [f"{tensorflow_name(editor, source)}.reset_default_graph()", *seeding]
    blocks.insert_before(editor, source, before, lines)


def own_graph(
    editor: Editor, source: Source, statements: list[ast.stmt], seeding: list[str]
) -> None:
    header = f"with {tensorflow_name(editor, source)}.Graph().as_default():"
    inside = blocks.indent_of(source, statements[0]) + blocks.indent_unit(source)
    blocks.wrap(
        editor, source, statements, "\n".join([header, *(inside + line for line in seeding)])
    )
