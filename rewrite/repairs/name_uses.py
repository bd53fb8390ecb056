"""Whether an argument only names things. It may be a key into the data as well."""

from __future__ import annotations

import ast
import builtins
from collections.abc import Iterator

from rewrite.evidence import words
from rewrite.evidence.words import words_in
from rewrite.frameworks import mxnet, tensorflow
from rewrite.model.trace import CallPath
from rewrite.source.syntax import Function, Syntax, last_name, parameters_of
from rewrite.source.usage import place
from rewrite.source.workspace import Workspace

_TEXT = ast.BinOp | ast.JoinedStr | ast.FormattedValue | ast.BoolOp | ast.Tuple
_SHOWING = ("print", "info", "debug", "warning", "log", "isinstance", "repr", "type", "ValueError")
_NAMING = (*tensorflow.NAMED_BY_POSITION, *mxnet.NAMED_BY_POSITION, *tensorflow.SELECTING)


def as_data(workspace: Workspace, path: CallPath, depth: int, name: str) -> str | None:
    """The place at which the function entered at `path[depth]` computes with that parameter."""
    inside = path[depth + 1].site
    syntax, node = workspace.syntax(inside.file), workspace.node(inside)
    function = syntax.function(node) if node else None
    for use in _ends(syntax, function, name, set()) if function else ():
        holder = syntax.parents[use]
        call = syntax.parents[holder] if isinstance(holder, ast.keyword) else holder
        later = [n for n in range(depth + 1, len(path) - 1) if workspace.node(path[n].site) is call]
        if later and (parameter := _parameter(workspace, path, later[0], use)):
            if found := as_data(workspace, path, later[0], parameter):
                return found
        elif not _is_harmless(syntax, use):
            return place(syntax, use)
    return None


def _ends(syntax: Syntax, scope: ast.AST, name: str, seen: set[str]) -> Iterator[ast.expr]:
    """The largest texts that are made from it, followed through assignments."""
    seen.add(name)
    for node in ast.walk(scope):
        if isinstance(node, ast.Name | ast.Attribute) and ast.unparse(node) == name:
            if isinstance(node.ctx, ast.Load):
                text = _whole_text(syntax, node)
                targets = getattr(syntax.parents[text], "targets", None)
                for target in (t for t in targets or () if ast.unparse(t) not in seen):
                    is_local = isinstance(target, ast.Name)
                    around = scope if is_local else syntax.parents.get(scope, scope)
                    yield from _ends(syntax, around, ast.unparse(target), seen)
                yield from [] if targets else [text]


def _whole_text(syntax: Syntax, node: ast.expr) -> ast.expr:
    parent = syntax.parents[node]
    is_formatted = isinstance(parent, ast.Call) and last_name(parent) in ("format", "str")
    is_chosen = isinstance(parent, ast.IfExp) and node is not parent.test
    if isinstance(parent, ast.expr) and (isinstance(parent, _TEXT) or is_formatted or is_chosen):
        return _whole_text(syntax, parent)
    return node


def _parameter(workspace: Workspace, path: CallPath, depth: int, given: ast.expr) -> str | None:
    syntax, node = workspace.syntax(path[depth + 1].site.file), workspace.node(path[depth + 1].site)
    call, callee = workspace.node(path[depth].site), syntax.function(node) if node else None
    if not isinstance(call, ast.Call) or not isinstance(callee, Function):
        return None
    names = parameters_of(callee)[syntax.is_method(callee) :]
    slots = [*zip(names, call.args, strict=False), *((k.arg, k.value) for k in call.keywords)]
    return next((name for name, value in slots if value is given), None)


def _is_harmless(syntax: Syntax, text: ast.expr) -> bool:
    holder = syntax.parents[text]
    if isinstance(holder, ast.Call) and last_name(holder) == tensorflow.GET_COLLECTION:
        return text not in holder.args[:1]
    if isinstance(holder, ast.keyword):
        return bool(words_in(holder.arg or "") & words.NAME)
    if _tests_a_variables_name(holder, text):
        return True
    if isinstance(holder, ast.Call):
        if ".".join(ast.unparse(holder.func).split(".")[-2:]) in _NAMING:
            return True
        return last_name(holder) in (*_NAMING, *_SHOWING) or _names_in_a_helper(
            syntax, holder, text
        )
    if isinstance(holder, ast.Compare):
        return isinstance(holder.ops[0], ast.Is | ast.IsNot)
    return isinstance(holder, ast.If | ast.IfExp | ast.UnaryOp | ast.Assert | ast.Expr)


def _tests_a_variables_name(test: ast.AST, text: ast.expr) -> bool:
    match test:
        case ast.Compare(left, [ast.In() | ast.NotIn()], [ast.Attribute(attr="name")]):
            return left is text
        case ast.Call(ast.Attribute(ast.Attribute(attr="name"), "startswith")):
            return True
    return False


def _names_in_a_helper(syntax: Syntax, call: ast.Call, text: ast.expr) -> bool:
    """A function of the project is taken at its word. The framework's own have been listed."""
    for function in syntax.parents:
        if isinstance(function, Function) and function.name == last_name(call):
            names = parameters_of(function)[syntax.is_method(function) :]
            given = (name for name, value in zip(names, call.args, strict=False) if value is text)
            return bool(words_in(next(given, "")) & words.NAME)
    return isinstance(call.func, ast.Name) and not hasattr(builtins, call.func.id)
