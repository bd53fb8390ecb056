"""A tf.function for each model, and a template around a function."""

from __future__ import annotations

from collections.abc import Mapping

import libcst as cst

from codemods.attributes import append_to
from codemods.core import build
from codemods.core.editor import Editor, printed
from codemods.core.imports import tensorflow_name
from codemods.core.names import fresh
from codemods.core.nodes import (
    Declined,
    Expression,
    Statement,
    body_of,
    dotted,
    keywords,
    last_name,
    parameters,
    read_names,
    stored_names,
    stores,
    walk,
)
from codemods.standalone import set_from_outside


def trace_each(
    editor: Editor,
    calls: Mapping[cst.Call, Statement | set[str]],
    function: cst.FunctionDef | None,
) -> None:
    """Give each call a function of its own, made just before its statement in `calls`.

    Given the attributes that hold the model instead, their object keeps the function.
    The decorator goes where these are the only calls; other callers keep the traced function.
    """
    code, first = editor.code, next(iter(calls))
    decorators = [item.decorator for item in function.decorators] if function else []
    decorator = next((d for d in decorators if last_name(d).endswith("function")), None)
    given = keywords(decorator) if isinstance(decorator, cst.Call) else {}
    options = {name: item.value for name, item in given.items()}
    is_here = decorator is not None and code.file(decorator) is code.file(first)
    named = walk(code.file(first).module, cst.Name | cst.Attribute)
    mentions = sum(last_name(node) == function.name.value for node in named) if function else 0
    undecorates = is_here and len(decorators) == 1 and mentions == len(calls)
    if function and code.project:
        undecorates &= not code.project.is_used_elsewhere(
            function.name.value, code.file(first).path
        )
    if function and undecorates:
        editor.update(function, lambda old: old.with_changes(decorators=()))
    tracer = getattr(decorator, "func", decorator) if is_here else None
    tracer = tracer or tensorflow_name(editor, first).removesuffix(".compat.v1") + ".function"
    made = set[str]()
    for call, place in calls.items():
        plain = call.func if undecorates else cst.Attribute(call.func, cst.Name("python_function"))
        traced, hint = build.call(tracer, plain, **options), f"traced_{last_name(call)}"
        if isinstance(place, set):
            name = _keep_on_the_object(editor, call, hint, traced, place)
        else:
            purpose = f"{printed([call.func])} {code.start(place)}"
            name = fresh(editor, code.scope(call), hint, purpose)
            if purpose not in made:
                editor.insert_before(place, [build.assign(name, traced)])
            made.add(purpose)
        editor.replace(call.func, build.name(name))


def _keep_on_the_object(
    editor: Editor, call: cst.Call, hint: str, traced: Expression, held: set[str]
) -> str:
    """Each method that gives the object a new model gives it a new function."""
    method = editor.code.function(call)
    owner = editor.code.owner(method)
    if not method or not owner:
        raise Declined("the function would be traced anew on every call")
    receiver = next(iter(parameters(method)))
    if read_names(call.func) & {*parameters(method), *stored_names(method)} - {receiver}:
        raise Declined("the function is not known when the object is constructed")
    for attribute in sorted(held):
        if changed := set_from_outside(editor.code, build.name(attribute), owner):
            raise Declined(f"the function would have to be made anew with {changed}")
    name = f"{receiver}.{fresh(editor, owner, hint, str(editor.code.start(call)))}"
    methods = (member for member in body_of(owner) if isinstance(member, cst.FunctionDef))
    makers = [m.name.value for m in methods if not held.isdisjoint(map(dotted, stores(m.body)))]
    for maker in makers or ["__init__"]:
        append_to(editor, owner, method, maker, build.assign(name, traced))
    return name


def make_template(editor: Editor, function: cst.FunctionDef) -> None:
    """A template keeps the variables of its first call, under eager execution too."""
    name, holder, owner = (
        function.name.value,
        editor.code.holder(function),
        editor.code.owner(function),
    )
    if isinstance(holder, cst.ClassDef) and (name.startswith("__") or not owner):
        raise Declined(f"`{name}` cannot be replaced on the object")
    target = f"{next(iter(parameters(function)))}.{name}" if owner else name
    maker = f"{tensorflow_name(editor, function)}.make_template"
    line = build.assign(
        target, build.call(maker, build.quoted(editor.code.file(function), name), target)
    )
    if owner:
        append_to(editor, owner, function, "__init__", line)
    else:
        editor.insert_after(function, [line], gap=2 if isinstance(holder, cst.Module) else 1)
