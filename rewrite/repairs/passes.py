"""Separating the passes of a loop without indexing it, so that the first keeps its names."""

from __future__ import annotations

import libcst as cst

from codemods import tables
from codemods.core.editor import Editor
from codemods.core.nodes import Declined, positional, text_of
from codemods.scope import drop_alias, number_scope
from codemods.templates import suffixed
from rewrite.frameworks import tensorflow
from rewrite.model.duplicate import Duplicate
from rewrite.repairs.context import RepairContext

Context = RepairContext[Duplicate]


def rename_in_table(context: Context, editor: Editor) -> None:
    """The loop runs over written-out rows, and two of them hold one name."""
    first, *later = context.violation.divergences[0]
    rows = tables.rows_of(context.code, context.node(first.step))
    for number, copy in enumerate(later, 2):
        iterations = (first.step.iteration, copy.step.iteration)
        name = tables.repeated_text(rows, *iterations, within=copy.accesses[0].name)
        if tables.mentions(set(map(context.file, copy.accesses[0].path)), name) > len(later) + 1:
            raise Declined(f"`{text_of(name)}` is written elsewhere too, and may be a key")
        editor.replace(name, suffixed(context.file(first.step), name, f"_{number}"))


def drop_rebinding(context: Context, editor: Editor) -> None:
    """After `with variable_scope(scope or ...) as scope`, each pass opens the first one's."""
    copy = context.violation.divergences[0][1]
    for step in copy.accesses[0].path[len(copy.prefix) :]:
        for call in context.opened(step, tensorflow.VARIABLE_SCOPE):
            return drop_alias(editor, call)
    raise Declined("the passes open no scope")


def count_instances(context: Context, editor: Editor) -> None:
    """A constructor's scope becomes a default name, so the first object keeps its names."""
    copy = context.violation.divergences[0][1]
    for access in copy.accesses:
        steps = access.path[len(copy.prefix) :]
        opened = [
            call for step in steps for call in context.opened(step, tensorflow.VARIABLE_SCOPE)
        ]
        if not opened or not _is_a_constructors(context, opened[0]):
            raise Declined("no constructor opens a scope of one name")
        number_scope(editor, opened[0])


def _is_a_constructors(context: Context, scope: cst.Call) -> bool:
    """Nothing else in the file may name it: a second entry would count on."""
    function, names = context.code.function(scope), positional(scope)
    if len(scope.args) != 1 or not names or not text_of(names[0]) or not function:
        return False
    is_alone = tables.mentions([context.code.file(scope)], names[0]) == 1
    return function.name.value == "__init__" and is_alone
