"""Setting a call's arguments, and threading a new parameter through a chain of calls."""

from __future__ import annotations

import ast
from typing import NamedTuple

from codemods.concrete import with_parameter
from codemods.declined import Declined
from codemods.editor import Editor, Function, Source


class Argument(NamedTuple):
    """An argument of a call, which may be given by keyword, by position or not at all."""

    source: Source
    call: ast.Call
    keyword: str
    position: int | None = None

    @property
    def given(self) -> ast.expr | None:
        for keyword in self.call.keywords:
            if keyword.arg == self.keyword:
                return keyword.value
        leading = self.call.args[: (self.position or 0) + 1]
        if self.position is None or any(isinstance(item, ast.Starred) for item in leading):
            return None
        return leading[-1] if len(leading) > self.position else None


class CallEdge(NamedTuple):
    """A call, and the user's function that it enters."""

    source: Source
    call: ast.Call
    callee_source: Source
    callee: Function

    @property
    def parameters(self) -> list[str]:
        spec = self.callee.args
        return [p.arg for p in (*spec.posonlyargs, *spec.args, *spec.kwonlyargs)]

    @property
    def receivers(self) -> int:
        """1 if the first parameter is filled by the call's receiver, not by an argument."""
        explicit = self.call.args[:1] and isinstance(self.call.args[0], ast.Name)
        explicit = explicit and self.source.text(self.call.args[0]) == "self"
        unbound = explicit and getattr(self.call.func, "attr", "") == self.callee.name == "__init__"
        return int(self.callee_source.is_method(self.callee) and not unbound)

    def slot(self, parameter: str) -> Argument:
        positional = self.parameters[: len(self.callee.args.posonlyargs + self.callee.args.args)]
        position = positional.index(parameter) - self.receivers if parameter in positional else -1
        return Argument(self.source, self.call, parameter, position if position >= 0 else None)


def set_argument(editor: Editor, slot: Argument, value: str) -> None:
    if slot.given is not None:
        editor.replace(slot.source, slot.given, value)
        return
    keywords = editor.arguments.setdefault(slot.call, (slot.source, {}))[1]
    if keywords.setdefault(slot.keyword, value) != value:
        raise Declined(f"one call would need two values for `{slot.keyword}`")


def remove_keyword(editor: Editor, slot: Argument) -> None:
    """An argument given by position becomes None instead."""
    items = sorted([*slot.call.args, *slot.call.keywords], key=slot.source.extent)
    index = next((n for n, item in enumerate(items) if getattr(item, "value", 0) is slot.given), 0)
    before = slot.source.extent(items[index - 1])[1] if index else 0
    start, end = slot.source.extent(items[index])
    if isinstance(items[index], ast.keyword) and slot.source.file.text[before:start].strip() == ",":
        editor.splice(slot.source, before, end, "")
    else:
        set_argument(editor, slot, "None")


def add_parameter(
    editor: Editor, source: Source, function: Function, name: str, default: str
) -> None:
    start, code = source.extent(function)[0], source.file.code
    body = source.extent(function.body[0])[0]
    if function.args.vararg and source.file.text != code:
        raise Declined("Python 2 allows no parameter after *args")
    depth, end = 0, start
    while end < body and (depth or code[end] != ":"):
        end = code.index("\n", end) if code[end] == "#" and "'" not in code[end - 1] else end
        depth += (code[end] in "([{") - (code[end] in ")]}")
        end += 1
    header = code[start : end + 1]
    editor.change(source, start, header, with_parameter(header, name, default))


def thread(editor: Editor, edges: list[CallEdge], name: str, default: str, value: str) -> None:
    """Make `name` stand for `value` in the last callee. Other callers get `default`.

    A function that has such a parameter keeps it, and a call that computes it is left alone.
    """
    for edge in edges:
        slot, spec = edge.slot(name), edge.callee.args
        forwards = any(keyword.arg is None for keyword in edge.call.keywords) and not value
        if not forwards and (slot.given is None or isinstance(slot.given, ast.Constant)):
            set_argument(editor, slot, value or name)
        if name not in edge.parameters and spec.vararg and spec.kwarg:
            value = ""  # a decorator's wrapper hands it on by itself
            continue
        if name not in edge.parameters:
            add_parameter(editor, edge.callee_source, edge.callee, name, default)
        value = name
