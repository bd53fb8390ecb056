"""Moves a constructor call out of code that runs again: to `__init__`, `build` or before it."""

from __future__ import annotations

import ast
import re

from codemods import blocks
from codemods.calls import Argument
from codemods.declined import Declined
from codemods.editor import Editor, Function, Source
from codemods.names import free_names, fresh, loop_index, scope_of
from codemods.slicing import HoistTarget, satisfy
from codemods.standalone import (
    attribute_stores,
    parameters_of,
    require_no_argument,
    require_settled,
    stores,
    written_out,
)

# Names that a Keras layer or model has a use for.
_TAKEN = "layers loss losses metrics name optimizer variables weights dtype input output history"
_BASES = ("Layer", "Model", "Module", "object")
_SHAPE = "input_shape"


def _own_statement(source: Source, hoist_target: HoistTarget) -> ast.Assign | None:
    """`name = <the call>`, or `self.name = <the call>`, if that name means nothing else."""
    statement = source.statement(hoist_target.call)
    if (
        hoist_target.keyword
        or not isinstance(statement, ast.Assign)
        or statement.value is not hoist_target.call
    ):
        return None
    scope, (target, *others) = scope_of(source, statement), statement.targets
    if isinstance(target, ast.Attribute):
        setters = (source.parents[s] for s in attribute_stores(source.file.tree, target.attr))
        is_alone = sum(not source.text(setter).endswith("= None") for setter in setters) == 1
    else:
        name = source.text(target)
        is_shadowed = any(isinstance(n, ast.arg) and n.arg == name for n in ast.walk(scope))
        is_alone = len(stores(scope, name)) == 1 and not is_shadowed
    return statement if is_alone and not others and len(source.block(statement)) > 1 else None


def _method(owner: ast.ClassDef, name: str) -> ast.FunctionDef | None:
    methods = (node for node in owner.body if isinstance(node, ast.FunctionDef))
    return next((method for method in methods if method.name == name), None)


def _holder(source: Source, hoist_target: HoistTarget) -> tuple[Function, ast.ClassDef]:
    method = source.function(hoist_target.call)
    owner = source.parents[method] if method and source.is_method(method) else None
    if not method or not isinstance(owner, ast.ClassDef):
        raise Declined("it is not made in a method")
    return method, owner


def _attribute(editor: Editor, source: Source, owner: ast.ClassDef, hint: str) -> str:
    """A name that no class of the file uses. A base class from elsewhere may use any."""
    tree = source.file.tree
    taken = {
        n.attr
        for n in ast.walk(tree)
        if isinstance(n, ast.Attribute) and getattr(n.value, "id", "") == "self"
    }
    taken |= {
        *_TAKEN.split(),
        *(getattr(node, "name", "") for node in ast.walk(tree) if isinstance(node, Function)),
    }
    known = {*_BASES, *(node.name for node in ast.walk(tree) if isinstance(node, ast.ClassDef))}
    if any(source.text(base).rpartition(".")[2] not in known for base in owner.bases):
        hint = f"{owner.name.lower()}_{hint}"
    stem = fresh(editor, ast.Pass(), hint)
    return next(n for n in (stem, *(f"{stem}_{k}" for k in range(2, 999))) if n not in taken)


def _each(editor: Editor, source: Source, loop: ast.AST | None, made: str) -> tuple[str, str]:
    """What makes one for each pass, and the subscript that picks this pass's."""
    if loop is None:
        return made, ""
    if not isinstance(loop, ast.For | ast.comprehension):
        raise Declined("a `while` loop does not say how many to make")
    index, first = loop_index(editor, source, loop)
    target = source.text(loop.target)
    target = target if free_names(f"({made})") & set(re.findall(r"\w+", target)) else "_"
    subscript = f"[{index}]" if first == "0" else f"[{index} - {first}]"
    return f"[{made} for {target} in {source.text(loop.iter)}]", subscript


def _replace(
    editor: Editor, source: Source, hoist_target: HoistTarget, value: str, restart: bool
) -> None:
    """Use `value` where the thing was made."""
    own = _own_statement(source, hoist_target)
    if restart:
        statement, first = (
            source.statement(hoist_target.call),
            Argument(source, hoist_target.call, "initial_value", 0).given,
        )
        is_variable = source.text(hoist_target.call.func).endswith("Variable")
        if is_variable and first is None:
            raise Declined("its first value is not written in the call")
        reset = f"assign({source.text(first)})" if is_variable and first else "reset_state()"
        if own and isinstance(own.targets[0], ast.Name):
            editor.replace(source, own, f"{value}.{reset}")
        else:
            blocks.insert_before(editor, source, statement, [f"{value}.{reset}"])
    if not own or "[" in value:
        satisfy(editor, source, hoist_target, value)
        return
    if not restart or not isinstance(own.targets[0], ast.Name):
        blocks.remove(editor, source, own)
    name = source.text(own.targets[0])
    for node in ast.walk(scope_of(source, own)):
        if isinstance(node, ast.Name) and node.id == name and node is not own.targets[0]:
            editor.replace(source, node, value)


def _lines(target: str, expression: str) -> list[str]:
    first, *rest = expression.split("\n")
    margin = min((len(line) - len(line.lstrip()) for line in rest if line.strip()), default=0)
    is_closed = bool(rest) and rest[-1].lstrip()[:1] in ")]}"
    return [f"{target} = {first}", *("    " * (not is_closed) + line[margin:] for line in rest)]


def to_owner(
    editor: Editor,
    source: Source,
    hoist_target: HoistTarget,
    loop: ast.AST | None = None,
    restart: bool = False,
) -> None:
    """Make it an attribute: in `__init__`, or in `build` if it needs the input's shape."""
    method, owner = _holder(source, hoist_target)
    receiver, *parameters = parameters_of(method)
    made, subscript = _each(editor, source, loop, hoist_target.expression)
    made = written_out(source, method, made, {receiver, *parameters})
    home = "__init__"
    if parameters and method.name == "call" and parameters[0] in free_names(f"({made})"):
        if any(store.lineno < hoist_target.call.lineno for store in stores(method, parameters[0])):
            raise Declined(f"making it depends on `{parameters[0]}`, which has changed by then")
        build = _method(owner, home := "build")
        shape = parameters_of(build)[1] if build else _SHAPE
        made = re.sub(rf"(?<![\w.]){parameters[0]}\.shape\b", shape, made)
    require_no_argument(made, parameters)
    require_settled(source, made, method)
    own = _own_statement(source, hoist_target)
    written = (
        source.text(own.targets[0]) if own else hoist_target.hint + "_layers" * bool(subscript)
    )
    is_kept = written.startswith(f"{receiver}.") and not subscript
    value = written if is_kept else f"{receiver}.{_attribute(editor, source, owner, written)}"
    append_to(editor, source, owner, method, home, _lines(value, made))
    _replace(editor, source, hoist_target, value + subscript, restart)


def append_to(
    editor: Editor, source: Source, owner: ast.ClassDef, user: Function, name: str, lines: list[str]
) -> None:
    receiver, home = parameters_of(user)[0], _method(owner, name)
    if home is None:
        given = (_SHAPE, _SHAPE) if name == "build" else ("*args, **kwargs",) * 2
        body = [f"super().{name}({given[1]})"] * (bool(owner.bases) and name != "build") + lines
        method = [
            f"def {name}({receiver}, {given[0]}):",
            *blocks.indented(body, blocks.indent_unit(source)),
            "",
        ]
        first = next(m for m in owner.body if isinstance(m, ast.FunctionDef))
        blocks.insert_before(editor, source, user if name == "build" else first, method)
    elif any(isinstance(node, ast.Return) for node in ast.walk(home)):
        raise Declined(f"`{name}` may return before its end")
    elif parameters_of(home)[0] != receiver:
        raise Declined(f"`{name}` has another name for the object")
    else:
        blocks.insert_after(editor, source, home.body[-1], lines)


def before_function(
    editor: Editor,
    source: Source,
    hoist_target: HoistTarget,
    loop: ast.AST | None = None,
    restart: bool = False,
) -> None:
    """Make it once for each time that the function around it is defined."""
    holders = (
        n for n in source.ancestors(hoist_target.call) if isinstance(n, Function | ast.Lambda)
    )
    function = next(holders, None)
    if function is None or isinstance(source.parents[function], ast.ClassDef):
        raise Declined("it is not made in a function")
    statement = source.statement(function)
    made, subscript = _each(editor, source, loop, hoist_target.expression)
    made = written_out(source, function, made, set())
    require_no_argument(made, parameters_of(function))
    require_settled(source, made, statement)
    own, outside = _own_statement(source, hoist_target), scope_of(source, statement)
    name = source.text(own.targets[0]) if own and not subscript else ""
    inside = {id(node) for node in ast.walk(function)}
    others = {
        getattr(n, "id", getattr(n, "name", "")) for n in ast.walk(outside) if id(n) not in inside
    }
    if not name.isidentifier() or name in others:
        name = fresh(
            editor, outside, name if name.isidentifier() else hoist_target.hint, hoist_target.key
        )
    gap = (
        [""] * (2 if source.parents[statement] is source.file.tree else 1) * (function is statement)
    )
    blocks.insert_before(editor, source, statement, [*_lines(name, made), *gap])
    _replace(editor, source, hoist_target, name + subscript, restart)


def before_loop(editor: Editor, source: Source, hoist_target: HoistTarget, loop: ast.AST) -> None:
    made, own = (
        written_out(source, loop, hoist_target.expression, set()),
        _own_statement(source, hoist_target),
    )
    name = source.text(own.targets[0]) if own else ""
    name = name or fresh(editor, scope_of(source, loop), hoist_target.hint, hoist_target.key)
    blocks.insert_before(editor, source, source.statement(loop), _lines(name, made))
    _replace(editor, source, hoist_target, name, restart=False)


def at_first_use(editor: Editor, source: Source, hoist_target: HoistTarget) -> None:
    """Keep it on the object, behind a test for None. Its first value must not be one input's."""
    method, owner = _holder(source, hoist_target)
    receiver, *parameters = parameters_of(method)
    statement = source.statement(hoist_target.call)
    written = written_out(source, method, hoist_target.expression, {receiver, *parameters})
    sizes = r"[\w.]+\.(shape|dtype|get_shape)\b|\b(shape|zeros_like|ones_like)\([\w.]+"
    values = re.sub(sizes, lambda size: "size(0" if "(" in size[0] else "0", written)
    require_no_argument(values, parameters)
    own = _own_statement(source, hoist_target)
    target = source.text(own.targets[0]) if own else hoist_target.hint
    if own and target.startswith(f"{receiver}."):
        blocks.wrap(editor, source, [own], f"if {target} is None:")
    else:
        target = f"{receiver}.{_attribute(editor, source, owner, target)}"
        making = blocks.indented(
            _lines(target, hoist_target.expression), blocks.indent_unit(source)
        )
        blocks.insert_before(editor, source, statement, [f"if {target} is None:", *making])
        satisfy(editor, source, hoist_target, target)
    constructor = _method(owner, "__init__")
    if not constructor or f"{target} = None" not in source.text(constructor):
        append_to(editor, source, owner, method, "__init__", [f"{target} = None"])
