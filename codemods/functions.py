"""A tf.function for each model, and a template around a function."""

from __future__ import annotations

import ast

from codemods import blocks
from codemods.attributes import append_to
from codemods.declined import Declined
from codemods.editor import Editor, Function, Source
from codemods.imports import tensorflow_name
from codemods.literals import quoted
from codemods.names import fresh, scope_of


def _tracer(source: Source, function: Function | None) -> ast.expr | None:
    decorators = function.decorator_list if function else []
    return next(
        (d for d in decorators if source.text(getattr(d, "func", d)).endswith("function")), None
    )


def trace_each(
    editor: Editor,
    source: Source,
    calls: dict[ast.Call, ast.stmt],
    callee: tuple[Source, Function] | None,
    is_imported: bool,
) -> None:
    """Give each call a function of its own, made just before its statement in `calls`.

    The decorator goes where these are the only calls; other callers keep the traced function.
    """
    home, function = callee or (source, None)
    decorator = _tracer(home, function)
    options = [home.text(k) for k in getattr(decorator, "keywords", ())]
    mentions = [
        node
        for node in ast.walk(source.file.tree)
        if function and function.name in (getattr(node, "id", ""), getattr(node, "attr", ""))
    ]
    undecorates = home is source and function and function.decorator_list == [decorator]
    undecorates = undecorates and len(mentions) == len(calls) and not is_imported
    if decorator and undecorates:
        start = source.file.text.rfind("\n", 0, source.extent(decorator)[0]) + 1
        editor.splice(
            source, start, source.file.text.index("\n", source.extent(decorator)[1]) + 1, ""
        )
    if decorator and home is source:
        tracer = source.text(getattr(decorator, "func", decorator))
    else:
        tracer = tensorflow_name(editor, source).removesuffix(".compat.v1") + ".function"
    for call, statement in calls.items():
        plain = source.text(call.func) + ".python_function" * (not undecorates)
        hint = "traced_" + source.text(call.func).rpartition(".")[2].strip("_")
        name = fresh(editor, scope_of(source, call), hint, str(source.extent(call)))
        line = f"{name} = {tracer}({', '.join([plain, *options])})"
        blocks.insert_before(editor, source, statement, [line])
        editor.replace(source, call.func, name)


def make_template(editor: Editor, source: Source, function: Function) -> None:
    """A template keeps the variables of its first call, under eager execution too."""
    v1, name, owner = tensorflow_name(editor, source), function.name, source.parents[function]
    if not isinstance(owner, ast.ClassDef):
        gap = [""] * (2 if owner is source.file.tree else 1)
        line = f"{name} = {v1}.make_template({quoted(source, name)}, {name})"
        blocks.insert_after(editor, source, function, [*gap, line])
        return
    if name.startswith("__") or not source.is_method(function):
        raise Declined(f"`{name}` cannot be replaced on the object")
    bound = f"{function.args.args[0].arg}.{name}"
    line = f"{bound} = {v1}.make_template({quoted(source, name)}, {bound})"
    append_to(editor, source, owner, function, "__init__", [line])
