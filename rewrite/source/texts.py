"""The texts that an expression may be or hold, as far as its file spells them out."""

from __future__ import annotations

import ast
import re
from collections.abc import Iterator

from rewrite.source.syntax import Syntax, argument_of, last_name

_FIELD, _HOLE = re.compile(r"%[dis]|\{[^{}]*\}"), "\0"
_MOST_NUMBERS = 32
_LISTS = ast.List | ast.Tuple | ast.ListComp | ast.BinOp


def texts_of(syntax: Syntax, node: ast.AST, seen: set[str]) -> Iterator[str]:
    """`seen` has the names that are being followed already."""
    if isinstance(node, ast.Constant) and isinstance(node.value, str) and node.value:
        yield node.value
    elif template := _numbered(node):
        yield from (template.replace(_HOLE, str(number)) for number in range(_MOST_NUMBERS))
    elif isinstance(node, ast.BinOp) and isinstance(node.op, ast.Add):
        lists = (side for side in (node.left, node.right) if isinstance(side, _LISTS))
        yield from (text for side in lists for text in texts_of(syntax, side, seen))
    elif isinstance(node, ast.Subscript) and isinstance(node.slice, ast.Slice):
        yield from texts_of(syntax, node.value, seen)
    elif isinstance(node, ast.ListComp | ast.SetComp | ast.GeneratorExp):
        yield from texts_of(syntax, node.elt, seen)
    elif isinstance(node, ast.Call) and last_name(node) == "split":
        texts = texts_of(syntax, getattr(node.func, "value", node.func), seen)
        yield from (part for text in texts for part in re.findall(r"[^,;\s]+", text))
    elif isinstance(node, ast.Tuple | ast.List | ast.Set | ast.Call):
        is_holder = not isinstance(node, ast.Call) or last_name(node) in ("tuple", "set", "compile")
        items = getattr(node, "elts", None) or getattr(node, "args", ()) if is_holder else ()
        yield from (text for item in items for text in texts_of(syntax, item, seen))
    elif isinstance(node, ast.Name | ast.Attribute) and (name := last_name(node)) not in seen:
        for other in syntax.parents:
            targets = getattr(other, "targets", [getattr(other, "target", None)])
            if any(target and last_name(target) == name for target in targets):
                source = getattr(other, "iter", None) or getattr(other, "value", other)
                yield from texts_of(syntax, source, seen | {name})
            elif isinstance(other, ast.Call) and (default := _default_of_option(other, name)):
                yield from texts_of(syntax, default, seen | {name})


def _default_of_option(call: ast.Call, name: str) -> ast.expr | None:
    is_flag = last_name(call).startswith("DEFINE_")
    if not (is_flag or last_name(call) == "add_argument"):
        return None
    spellings = (str(given.value) for given in call.args if isinstance(given, ast.Constant))
    is_named = name in (spelling.lstrip("-").replace("-", "_") for spelling in spellings)
    return argument_of(call, "default", 1 if is_flag else None) if is_named else None


def _numbered(node: ast.AST) -> str:
    """A text with a hole for what is filled in, as in `"block%d" % i`; else the empty text."""
    match node:
        case ast.BinOp(ast.Constant(str(text)), ast.Mod(), _) | ast.Call(
            ast.Attribute(ast.Constant(str(text)), "format")
        ):
            template = _FIELD.sub(_HOLE, text)
        case ast.BinOp(ast.Constant(str(text)), ast.Add(), ast.Call(ast.Name("str"))):
            template = text + _HOLE
        case ast.JoinedStr(parts):
            template = "".join(str(p.value) if type(p) is ast.Constant else _HOLE for p in parts)
        case _:
            return ""
    return template if any(map(str.isalpha, template)) else ""
