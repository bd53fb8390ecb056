"""Explicit `reuse`: on a scope or layer, or around statements; and confining a leak."""

from __future__ import annotations

import ast

from codemods import blocks
from codemods.calls import Argument, set_argument
from codemods.editor import Editor, Source
from codemods.imports import tensorflow_name
from codemods.literals import operand


def set_flag(editor: Editor, slot: Argument, flag: str) -> None:
    """A flag that the author computes stays in force beside ours."""
    given = slot.given
    if given is None or isinstance(given, ast.Constant):
        set_argument(editor, slot, flag)
    elif flag not in {node.id for node in ast.walk(given) if isinstance(node, ast.Name)}:
        either = f"{operand(slot.source, given)} or {flag}"
        set_argument(editor, slot, flag if flag == "True" or "AUTO_REUSE" in flag else either)


def reenter_scope(
    editor: Editor, source: Source, statements: list[ast.stmt], flag: str = ""
) -> None:
    """Re-entering the current scope changes no name, and ends any reuse when the block does."""
    tf = tensorflow_name(editor, source)
    reuse = f", reuse={flag}" if flag else ""
    blocks.wrap(
        editor, source, statements, f"with {tf}.variable_scope({tf}.get_variable_scope(){reuse}):"
    )


def use_store(editor: Editor, source: Source, call: ast.Call, name: str) -> None:
    """Turn `tf.Variable(value, ...)` into `tf.get_variable(name, initializer=value, ...)`."""
    value = Argument(source, call, "initial_value", 0).given
    kept = [source.text(k) for k in call.keywords if k.arg not in ("initial_value", "name")]
    kept += [f"trainable={source.text(argument)}" for argument in call.args[1:2]]
    given = [name, f"initializer={source.text(value) if value else None}", *kept]
    editor.replace(
        source, call, f"{tensorflow_name(editor, source)}.get_variable({', '.join(given)})"
    )
