"""Setting a call's arguments, and threading a new parameter through a chain of calls."""

from __future__ import annotations

import os
from typing import NamedTuple

import libcst as cst

from codemods.core import build, lists
from codemods.core.build import Part
from codemods.core.code import Code
from codemods.core.editor import Editor
from codemods.core.nodes import (
    Declined,
    Expression,
    dotted,
    fitted,
    is_constant,
    keywords,
    last_name,
    parameters,
    positional,
)
from codemods.docstrings import describing


class Argument(NamedTuple):
    """An argument of a call, which may be given by keyword, by position or not at all."""

    call: cst.Call
    keyword: str
    position: int | None = None
    may_add: bool = True
    is_off_by_default: bool = True

    @property
    def given(self) -> Expression | None:
        if named := keywords(self.call).get(self.keyword):
            return named.value
        leading = self.call.args[: (self.position or 0) + 1]
        if self.position is None or any(item.star or item.keyword for item in leading):
            return None
        return leading[-1].value if len(leading) > self.position else None


class CallEdge(NamedTuple):
    """A call, and the user's function that it enters. `is_bound`: it does not pass `self`.

    Where the call may enter other functions too, `accepted` has the keywords that they all take.
    """

    call: cst.Call
    callee: cst.FunctionDef
    is_bound: bool
    accepted: frozenset[str] | None = None

    @classmethod
    def of(cls, code: Code, call: cst.Call, callee: cst.FunctionDef) -> CallEdge:
        passes_self = [dotted(first) for first in positional(call)[:1]] == ["self"]
        is_unbound = passes_self and last_name(call) == callee.name.value == "__init__"
        return cls(call, callee, bool(code.owner(callee)) and not is_unbound)

    @property
    def name(self) -> str:
        return self.callee.name.value

    @property
    def parameters(self) -> list[str]:
        return [
            name for name, item in parameters(self.callee).items() if item.star not in ("*", "**")
        ]

    def default(self, parameter: str) -> Expression | None:
        return getattr(parameters(self.callee).get(parameter), "default", None)

    def slot(self, parameter: str) -> Argument:
        spec = self.callee.params
        leading = self.parameters[self.is_bound : len(spec.posonly_params) + len(spec.params)]
        position = leading.index(parameter) if parameter in leading else None
        may_add = self.accepted is None or parameter in self.accepted
        is_off = dotted(self.default(parameter)) in ("None", "False")
        is_off = is_off or parameter not in self.parameters
        return Argument(self.call, parameter, position, may_add, is_off)


def set_argument(editor: Editor, slot: Argument, value: Part) -> None:
    new, code = build.keyword(slot.keyword, fitted(build.name(value), None)), editor.code

    def extended(call: cst.Call) -> cst.Call:
        if slot.keyword not in keywords(call):
            file = code.file(slot.call)
            column = file.positions[slot.call.func].end.column
            return lists.with_keyword(call, new, column, code.indent(slot.call), file.line_length)
        if not keywords(call)[slot.keyword].value.deep_equals(new.value):
            raise Declined(f"one call would need two values for `{slot.keyword}`")
        return call

    if slot.given is None and not slot.may_add:
        place = f"{code.place(slot.call)} of {os.path.basename(code.file(slot.call).path)}"
        raise Declined(f"{place} may also call a function that takes no `{slot.keyword}`")
    if slot.given is None:
        editor.update(slot.call, extended)
    else:
        editor.replace(slot.given, new.value)


def without_keyword(call: cst.Call, keyword: str) -> cst.Call:
    if not (gone := keywords(call).get(keyword)):
        return call
    items = list(call.args)
    index = items.index(gone)
    if not index:
        return call.with_changes(args=items[1:])
    ending = {"comma": gone.comma, "whitespace_after_arg": gone.whitespace_after_arg}
    items[index - 1 : index + 1] = [items[index - 1].with_changes(**ending)]
    return call.with_changes(args=items)


def remove_keyword(editor: Editor, slot: Argument) -> None:
    """An argument given by position becomes None instead."""
    if slot.keyword in keywords(slot.call):
        editor.update(slot.call, lambda call: without_keyword(call, slot.keyword))
    else:
        set_argument(editor, slot, "None")


def switch_flag_off(editor: Editor, slot: Argument) -> None:
    if slot.is_off_by_default and slot.given:
        remove_keyword(editor, slot)
    else:
        set_argument(editor, slot, "False")


def add_parameter(
    editor: Editor, function: cst.FunctionDef, name: str, default: Part | None
) -> None:
    file, indent = editor.code.file(function), editor.code.indent(function)
    if isinstance(function.params.star_arg, cst.Param) and file.text != file.masked:
        raise Declined("Python 2 allows no parameter after *args")
    new = build.parameter(name, default)

    def extended(old: cst.FunctionDef) -> cst.FunctionDef:
        if name in parameters(old):
            return old
        return lists.with_parameter(describing(old, name), new, indent)

    editor.update(function, extended)


def thread(editor: Editor, edges: list[CallEdge], name: str, default: Part, value: Part) -> None:
    """Make `name` stand for `value` in the last callee. Other callers get `default`.

    A function that has such a parameter keeps it, and a call that computes it is left alone.
    """
    in_kwargs = False  # a decorator's wrapper hands it on by itself
    for edge in edges:
        slot, spec = edge.slot(name), edge.callee.params
        forwards = in_kwargs and any(item.star == "**" for item in edge.call.args)
        if not forwards and (slot.given is None or is_constant(slot.given)):
            set_argument(editor, slot, value)
        is_wrapper = isinstance(spec.star_arg, cst.Param) and spec.star_kwarg is not None
        in_kwargs, value = is_wrapper and name not in edge.parameters, name
        if not in_kwargs:
            add_parameter(editor, edge.callee, name, default)
