"""Explicit `reuse`: on a scope or layer, or around statements."""

from __future__ import annotations

from collections.abc import Sequence

import libcst as cst

from codemods.calls import Argument, set_argument
from codemods.core import build
from codemods.core.build import Part
from codemods.core.editor import Editor
from codemods.core.imports import tensorflow_name
from codemods.core.nodes import (
    Declined,
    Expression,
    Statement,
    body_of,
    dotted,
    is_constant,
    last_name,
    read_names,
    term,
    value_of,
)


def set_flag(editor: Editor, slot: Argument, flag: Part) -> None:
    """A flag that the author computes stays in force beside ours."""
    given, flag = slot.given, build.name(flag)
    if given is None or is_constant(given) or last_name(flag) in ("True", "AUTO_REUSE"):
        set_argument(editor, slot, flag)
    elif dotted(flag) not in read_names(given):
        set_argument(editor, slot, build.expression("{old} or {new}", old=term(given), new=flag))


def current_scope(editor: Editor, near: cst.CSTNode) -> Expression:
    return build.call(f"{tensorflow_name(editor, near)}.get_variable_scope")


def reenter_scope(editor: Editor, run: Sequence[Statement], flag: Part | None = None) -> None:
    """Re-entering the current scope changes no name, and ends any reuse when the block does."""
    opener, named = (
        f"{tensorflow_name(editor, run[0])}.variable_scope",
        {"reuse": flag} if flag else {},
    )
    editor.wrap(run, build.opening(build.call(opener, current_scope(editor, run[0]), **named)))


def remove_switch(editor: Editor, switch: cst.Call) -> Expression | None:
    """Drop a `reuse_variables()`. Returns the condition under which it was called."""
    statement = editor.code.statement(switch)
    if value_of(statement) is not switch:
        raise Declined(f"line {editor.code.line(switch)} does more than switch reuse on")
    guard = editor.code.holder(statement)
    is_guarded = isinstance(guard, cst.If) and body_of(guard) == [statement] and not guard.orelse
    editor.remove(editor.code.statement(guard) if is_guarded else statement)
    return getattr(guard, "test", None) if is_guarded else None


def use_store(editor: Editor, call: cst.Call, name: Expression) -> None:
    """Turn `tf.Variable(value, ...)` into `tf.get_variable(name, initializer=value, ...)`."""
    named = {"initializer": Argument(call, "initial_value", 0).given or build.name("None")}
    for position, item in enumerate(call.args):
        keyword = dotted(item.keyword) or {0: "initial_value", 1: "trainable"}.get(position)
        if not keyword or item.star:
            raise Declined("the arguments of tf.Variable are not all written by name")
        if keyword not in ("initial_value", "name"):
            named[keyword] = item.value
    editor.replace(call, build.call(f"{tensorflow_name(editor, call)}.get_variable", name, **named))
