"""A scope for each use, and a graph for each model."""

from __future__ import annotations

from collections.abc import Sequence

import libcst as cst

from codemods.core import build
from codemods.core.build import Part
from codemods.core.editor import Editor
from codemods.core.imports import tensorflow_name
from codemods.core.nodes import (
    Declined,
    Statement,
    dotted,
    is_constant,
    keywords,
    last_name,
    positional,
    reads,
    replaced,
    walk,
)


def add_scope(editor: Editor, run: Sequence[Statement], name: Part) -> None:
    opener = f"{tensorflow_name(editor, run[0])}.variable_scope"
    editor.wrap(run, build.opening(build.call(opener, name)))


def swap_scope_kind(editor: Editor, call: cst.Call, kind: str) -> None:
    """Turn the `name_scope` of a `with` block into a `variable_scope`, or back."""
    alias = getattr(editor.code.parent(call), "asname", None)
    uses = (r for r in reads(editor.code.scope(call)) if alias and r.value == dotted(alias.name))
    members = [last_name(editor.code.parent(use)) for use in uses]
    if any(member != "reuse_variables" or kind != "variable_scope" for member in members):
        raise Declined("the scope's value is used, and the two kinds give different ones")
    editor.replace(call.func, build.name(f"{tensorflow_name(editor, call)}.{kind}"))
    named = keywords(call).get("name")
    if named and kind == "variable_scope":
        renamed = named.with_changes(keyword=cst.Name("name_or_scope"))
        editor.update(call, lambda old: replaced(old, {named: renamed}))


def drop_alias(editor: Editor, call: cst.Call) -> None:
    """Drop the `as name` of a block whose own arguments are all that read the name."""
    item = editor.code.parent(call)
    name = dotted(item.asname.name) if isinstance(item, cst.WithItem) and item.asname else ""
    readers = {read for read in reads(editor.code.scope(call)) if read.value == name}
    if not readers or not readers <= set(walk(call)):
        raise Declined("the scope's name is not rebound by its own block")
    swap: dict[cst.CSTNode, cst.CSTNode] = {item: item.with_changes(asname=None)}
    editor.update(editor.code.statement(call), lambda old: replaced(old, swap))


def number_scope(editor: Editor, call: cst.Call) -> None:
    """`variable_scope(name)` gets `name` as its default name, which TensorFlow counts on."""
    new = [
        cst.Arg(cst.Name("None")),
        call.args[0].with_changes(keyword=cst.Name("default_name"), equal=build.TIGHT),
    ]
    editor.update(call, lambda old: old.with_changes(args=new))


def reset_graph(editor: Editor, before: Statement, seeding: Sequence[Statement]) -> None:
    reset = build.call(f"{tensorflow_name(editor, before)}.reset_default_graph")
    editor.insert_before(before, [build.line(reset), *seeding])


def own_graph(editor: Editor, run: Sequence[Statement], seeding: Sequence[Statement]) -> None:
    graph = build.expression("{tf}.Graph().as_default()", tf=tensorflow_name(editor, run[0]))
    editor.wrap(run, build.opening(graph), seeding)


def move_into_scope_above(editor: Editor, statement: Statement) -> None:
    """Indent a statement into the `variable_scope` block that ends just before it."""
    block = editor.code.block(statement)
    above = block[block.index(statement) - 1] if statement is not block[0] else None
    if not isinstance(above, cst.With) or not isinstance(above.body, cst.IndentedBlock):
        raise Declined("no scope ends just above the statement")
    scope = above.items[-1].item
    name = next(iter(positional(scope)), None) if isinstance(scope, cst.Call) else None
    if last_name(scope) != "variable_scope" or not name or is_constant(name):
        raise Declined("the scope above is the same for each copy")
    assert isinstance(scope, cst.Call)
    if above.items[1:] or positional(scope)[1:] or set(keywords(scope)) - {"reuse"}:
        raise Declined("the block above would give the variable its other settings too")
    longer = above.body.with_changes(body=[*above.body.body, statement])
    editor.rewrite([above, statement], [above.with_changes(body=longer)])
