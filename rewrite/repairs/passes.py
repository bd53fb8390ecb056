"""Separating the passes of a loop without indexing it, so that the first keeps its names."""

from __future__ import annotations

import ast

from codemods import tables
from codemods.declined import Declined
from codemods.editor import Editor, Source
from codemods.literals import suffixed
from rewrite.repairs.context import RepairContext


def rename_in_table(context: RepairContext, editor: Editor) -> None:
    """The loop runs over written-out rows, and two of them hold one name."""
    first, *later = context.violation.divergences[0]
    source = context.source(first.step)
    rows = tables.rows_of(source, context.node(first.step))
    for number, copy in enumerate(later, 2):
        iterations = (first.step.iteration, copy.step.iteration)
        name = tables.repeated_text(rows, *iterations, within=copy.accesses[0].name)
        files = {context.source(step) for step in copy.accesses[0].path}
        if tables.mentions(files, name) > len(context.violation.divergences[0]):
            raise Declined(f"`{name.value!s}` is written elsewhere too, and may be a key")
        editor.replace(source, name, suffixed(source, name, f"_{number}"))


def count_instances(context: RepairContext, editor: Editor) -> None:
    """A constructor's scope becomes a default name, so the first object keeps its names."""
    copy = context.violation.divergences[0][1]
    for access in copy.accesses:
        steps = access.path[len(copy.prefix) :]
        opened = [(step, item) for step in steps for item in context.opened(step, "variable_scope")]
        source = context.source(opened[0][0]) if opened else None
        call = opened[0][1].context_expr if opened else None
        if not source or not isinstance(call, ast.Call) or not _is_a_constructors(source, call):
            raise Declined("no constructor opens a scope of one name")
        editor.replace(source, call.args[0], f"None, default_name={source.text(call.args[0])}")


def _is_a_constructors(source: Source, scope: ast.Call) -> bool:
    """Nothing else in the file may name it: a second entry would count on."""
    function, name = source.function(scope), scope.args[0] if len(scope.args) == 1 else None
    if not isinstance(name, ast.Constant) or scope.keywords or not function:
        return False
    return function.name == "__init__" and tables.mentions([source], name) == 1
