"""TensorFlow Fold: a ScopedLayer around a cell, and layers and declarations for each model."""

from __future__ import annotations

import ast
import re

from codemods import blocks
from codemods.calls import Argument, add_parameter, set_argument
from codemods.declined import Declined
from codemods.editor import Editor, Source
from codemods.imports import tensorflow_name
from codemods.literals import quoted
from codemods.names import identifiers, scope_of


def scope_cell(editor: Editor, source: Source, cell: ast.Call) -> None:
    spelled = re.search(r"([\w.]+)\.(?:ScopedLayer|RNN|Map|Compiler|Function)\b", source.file.code)
    if not spelled:
        raise Declined("the cell is constructed in a module that does not use Fold")
    holder = source.parents[cell]
    name = source.text(holder.targets[0]) if isinstance(holder, ast.Assign) else "rnn"
    name = re.findall(r"[A-Za-z]\w*", name)[-1]
    start, end = source.extent(cell)
    editor.splice(source, start, start, f"{spelled[1]}.ScopedLayer(")
    editor.splice(source, end, end, f", {quoted(source, name)})")


def template_function(editor: Editor, source: Source, function: ast.expr) -> None:
    """`td.Function(f)` gets a template of `f`, which makes its variables once."""
    name = getattr(function, "id", getattr(function, "attr", "function")).strip("_")
    start, end = source.extent(function)
    opening = f"{tensorflow_name(editor, source)}.make_template({quoted(source, name)}, "
    editor.splice(source, start, start, opening)
    editor.splice(source, end, end, ")")


def _called(source: Source, statement: ast.stmt) -> str:
    value = getattr(statement, "value", None)
    return source.text(value.func) if isinstance(value, ast.Call) else ""


def _assigned(source: Source, statement: ast.stmt) -> str:
    return source.text(statement.targets[0]) if isinstance(statement, ast.Assign) else ""


def _makers(source: Source, body: list[ast.stmt], layers: list[ast.Call]) -> list[ast.stmt]:
    """The statements that construct the layers and their cells, and every declaration."""
    found = [source.statement(layer) for layer in layers]
    if any(s not in body or not _assigned(source, s).isidentifier() for s in found):
        raise Declined("the layers are not assigned to names side by side")
    for statement in reversed(body):
        called, name = _called(source, statement), _assigned(source, statement)
        is_part = called.endswith(("Cell", "Wrapper")) and any(
            name in identifiers(s) for s in found
        )
        if name and (is_part or called.endswith("ForwardDeclaration")):
            found.append(statement)
    return [statement for statement in body if statement in found]


def layers_for_each_model(
    editor: Editor, source: Source, layers: list[ast.Call], models: list[ast.With]
) -> None:
    """Move the making into each model's block, and pass what is made to the functions."""
    body = source.block(source.statement(layers[0]))
    makers = _makers(source, body, layers)
    names = list(dict.fromkeys(_assigned(source, statement) for statement in makers))
    resolvers = [s for s in body if _called(source, s) in (f"{n}.resolve_to" for n in names)]
    builders = _builders(source, body, names, models)
    homes: list[ast.AST] = [*models, *makers, *resolvers, *builders]
    for node in ast.walk(scope_of(source, makers[0])):
        if isinstance(node, ast.Name) and node.id in (*names, *(b.name for b in builders)):
            function = source.function(node)
            is_local = function and node.id in (p.arg for p in function.args.args)
            if not is_local and not any(source.contains(home, node) for home in homes):
                raise Declined(
                    f"`{node.id}` is also used outside the models, on line {node.lineno}"
                )
    for builder, wanted in builders.items():
        _require(editor, source, builder, wanted)
    passed = {builder.name: wanted for builder, wanted in builders.items()}
    for home in (*models, *builders):
        _pass(editor, source, home, passed)
    opening = [line for statement in makers for line in blocks.lines_of(source, statement)]
    closing = [_passing(source, resolver, passed) for resolver in resolvers]
    for model in models:
        blocks.insert_before(editor, source, model.body[0], opening)
        if closing and isinstance(model.body[-1], ast.Return):
            raise Declined("the model is returned before its declaration could be resolved")
        for lines in closing:
            blocks.insert_after(editor, source, model.body[-1], lines)
    for statement in (*makers, *resolvers):
        blocks.remove(editor, source, statement, comments=True)


def _builders(
    source: Source, body: list[ast.stmt], names: list[str], models: list[ast.With]
) -> dict[ast.FunctionDef, list[str]]:
    """The functions that reach the names, directly or through one another, with those names."""
    functions = [
        statement
        for statement in body
        if isinstance(statement, ast.FunctionDef)
        and not any(source.contains(statement, model) for model in models)
    ]
    reads = {
        f: {n.id for n in ast.walk(f) if isinstance(n, ast.Name)} - {p.arg for p in f.args.args}
        for f in functions
    }
    for _ in functions:
        for function, read in reads.items():
            reads[function] = read.union(*(reads[f] for f in functions if f.name in read))
    return {f: wanted for f in functions if (wanted := [n for n in names if n in reads[f]])}


def _require(editor: Editor, source: Source, function: ast.FunctionDef, names: list[str]) -> None:
    """New parameters, which have a default only where the syntax asks for one."""
    spec = function.args
    if spec.defaults or spec.vararg or spec.kwarg or spec.kwonlyargs:
        for name in names:
            add_parameter(editor, source, function, name, "None")
        return
    start = source.extent(function)[0]
    end = source.extent(spec.args[-1])[1] if spec.args else source.file.code.index("(", start) + 1
    editor.splice(source, end, end, ", " * bool(spec.args) + ", ".join(names))


def _pass(editor: Editor, source: Source, home: ast.AST, passed: dict[str, list[str]]) -> None:
    for call in (node for node in ast.walk(home) if isinstance(node, ast.Call)):
        for name in passed.get(getattr(call.func, "id", ""), ()):
            set_argument(editor, Argument(source, call, name), name)


def _passing(source: Source, statement: ast.stmt, passed: dict[str, list[str]]) -> list[str]:
    """The statement's lines, with the new arguments in its calls."""
    _pass(editor := Editor(), source, statement, passed)
    start, text = source.extent(statement)[0], source.text(statement)
    for edit in sorted(editor.edits(), reverse=True):
        text = text[: edit.start - start] + edit.text + text[edit.end - start :]
    return [line.removeprefix(blocks.indent_of(source, statement)) for line in text.split("\n")]
