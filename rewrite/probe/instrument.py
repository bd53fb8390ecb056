"""Compiles the project's source so that it says which call and which loop pass is running.

A frame alone tells neither: old interpreters give no column, and none counts passes. So
`f(x)` becomes `f(x, **__at__(n))`, which runs after the other arguments and adds none.
Line numbers stay as they are.
"""

from __future__ import absolute_import

import ast
import re
import sys

from .stand_ins.outline import Outline, dotted
from .syntax import expects_refusal, numbered

MYPY = False
if MYPY:
    from types import CodeType
    from typing import Any

AT, ENTERED, PASSES, AGAIN = "__rf_at__", "__rf_entered__", "__rf_passes__", "__rf_again__"
PROMPTLY, REPEATED, ONCE = "__rf_promptly__", "__rf_repeated__", "__rf_once__"


class Instrumented(ast.NodeTransformer):
    """`loops` has the loops around each call (by number) and each line (by its negative).

    The calls in `once` are to be made once, and give their first result from then on.
    """

    def __init__(self, real_path, text):
        # type: (str, bytes | Recoded) -> None
        self.real_path, self._text = real_path, _without_declaration(text)
        self.tree = ast.parse(self._text, real_path)
        self._outline = None  # type: Outline | None
        self.numbers = {id(node): number for number, node in enumerate(numbered(self.tree))}
        self.loops = {}  # type: dict[int, tuple[int, ...]]
        self.once = set()  # type: set[int]
        self.catching = set()  # type: set[int]
        self._open = ()  # type: tuple[int, ...]
        self._catching = False

    def mentions(self, word):
        # type: (str) -> bool
        return bool((word.encode() if isinstance(self._text, bytes) else word) in self._text)

    def as_written(self):
        # type: () -> Any
        return ast.parse(self._text)

    def outline(self):
        # type: () -> Outline
        self._outline = self._outline or Outline(self.as_written(), self.real_path)
        return self._outline

    def compiled(self, filename, rewriting):
        # type: (str, ast.NodeTransformer) -> CodeType
        flags = 0
        if filename.lower().endswith(".ipynb"):  # any cell may await, or import from the future
            flags = getattr(ast, "PyCF_ALLOW_TOP_LEVEL_AWAIT", 0)
            self.tree.body.sort(key=lambda s: getattr(s, "module", None) != "__future__")
        tree = ast.fix_missing_locations(rewriting.visit(self.visit(self.tree)))
        return compile(tree, filename, "exec", flags, True)  # type: ignore[no-any-return]

    def visit(self, node):
        # type: (ast.AST) -> Any
        if isinstance(node, (ast.stmt, ast.expr)):
            self.loops.setdefault(-node.lineno, self._open)
        if expects_refusal(node):
            self._within(node, ("body",), self._open, True)
            return self._within(
                node, ("handlers", "orelse", "finalbody"), self._open, self._catching
            )
        return ast.NodeTransformer.visit(self, node)

    def _within(self, node, fields, loops, catching):
        # type: (Any, tuple[str, ...], tuple[int, ...], bool) -> Any
        outside, self._open, self._catching = (self._open, self._catching), loops, catching
        for field in fields:
            value = getattr(node, field, None)
            if isinstance(value, list):
                visited = [self.visit(item) for item in value]
                value[:] = [n for v in visited for n in (v if isinstance(v, list) else [v])]
            elif value is not None:
                setattr(node, field, self.visit(value))
        self._open, self._catching = outside
        return node

    def visit_Call(self, node):
        # type: (Any) -> Any
        number = self.numbers.get(id(node))
        self.generic_visit(node)
        if number is None:
            return node
        self.loops[number] = self._open
        if getattr(node.func, "id", "") == "map":
            node.func = _call(node, PROMPTLY, node.func)
        if number in self.once:
            node.func = _call(node, ONCE, node.func, number)
        if self._catching:
            self.catching.add(number)
        _place(node, number)
        return node

    def visit_BinOp(self, node):
        # type: (Any) -> Any
        number = self.numbers.get(id(node))
        self.generic_visit(node)
        if number is None:
            return node
        call = _call(node, REPEATED, node)
        self.loops[number] = self._open
        _place(call, number)
        return call

    def visit_For(self, node):
        # type: (Any) -> Any
        number = self.numbers[id(node)]
        self._within(node, ("target", "iter", "orelse"), self._open, self._catching)
        node.iter = _call(node.iter, PASSES, number, node.iter)
        return self._within(node, ("body",), self._open + (number,), self._catching)

    def visit_While(self, node):
        # type: (Any) -> Any
        number = self.numbers[id(node)]
        self._within(node, ("test", "orelse"), self._open, self._catching)
        node.test = ast.BoolOp(ast.And(), [_call(node, AGAIN, number, False), node.test])
        self._within(node, ("body",), self._open + (number,), self._catching)
        return [ast.copy_location(ast.Expr(_call(node, AGAIN, number, True)), node), node]

    def visit_ListComp(self, node):
        # type: (Any) -> Any
        loops = self._open
        for generator in node.generators:
            number = self.numbers[id(generator)]
            self._within(generator, ("iter",), loops, self._catching)
            if not getattr(generator, "is_async", False):
                generator.iter = _call(generator.iter, PASSES, number, generator.iter, False)
            loops += (number,)
            self._within(generator, ("ifs",), loops, self._catching)
        return self._within(node, ("elt", "key", "value"), loops, self._catching)

    visit_SetComp = visit_DictComp = visit_GeneratorExp = visit_ListComp

    def visit_FunctionDef(self, node):
        # type: (Any) -> Any
        self._within(node, ("decorator_list", "args"), self._open, self._catching)
        self._within(node, ("body",), (), False)
        position = 0 if ast.get_docstring(node, False) is None else 1
        node.body.insert(position, ast.copy_location(ast.Expr(_call(node, ENTERED)), node))
        return node

    def visit_Lambda(self, node):
        # type: (Any) -> Any
        self._within(node, ("args",), self._open, self._catching)
        self._within(node, ("body",), (), False)
        node.body = ast.BoolOp(ast.Or(), [_call(node, ENTERED), node.body])
        return node


def _place(call, number):
    # type: (Any, int) -> None
    if "kwargs" in call._fields:
        call.kwargs = _call(call, AT, number, *([call.kwargs] if call.kwargs else []))
    else:
        call.keywords.append(ast.keyword(None, _call(call, AT, number)))


def _call(place, function, *arguments):
    # type: (ast.AST, str, *Any) -> Any
    written = ", ".join("0" if isinstance(a, ast.AST) else repr(a) for a in arguments)
    call = ast.parse("{}({})".format(function, written), mode="eval").body  # type: Any
    for node in ast.walk(call):
        ast.copy_location(node, place)
    call.args = [a if isinstance(a, ast.AST) else b for a, b in zip(arguments, call.args)]
    return call


def _without_declaration(text):
    # type: (Any) -> Any
    """Text from the tool is UTF-8, whatever the file declares."""
    if isinstance(text, Recoded):
        lines = text.text.split("\n", 2)
        lines[:2] = [re.sub(r"^(\s*#.*)coding[:=]", r"\1", line) for line in lines[:2]]
        return ("\xef\xbb\xbf" if sys.version_info[0] == 2 else "") + "\n".join(lines)
    return text


class Recoded(object):
    """Source that arrives as text, not as a file's bytes."""

    def __init__(self, text):
        # type: (str) -> None
        self.text = text
