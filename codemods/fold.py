"""TensorFlow Fold: a ScopedLayer around a cell, and layers of its own for each model."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Mapping, Sequence

import libcst as cst

from codemods.calls import Argument, add_parameter, set_argument
from codemods.core import build
from codemods.core.code import Code
from codemods.core.editor import Editor, bare, detached
from codemods.core.imports import modules_of, tensorflow_name
from codemods.core.lists import with_keyword
from codemods.core.names import identifiers
from codemods.core.nodes import (
    Declined,
    Expression,
    Statement,
    body_of,
    dotted,
    last_name,
    parameters,
    read_names,
    replaced,
    simple,
    targets_of,
    value_of,
    walk,
)


def scope_cell(editor: Editor, cell: cst.Call) -> None:
    file, statement = editor.code.file(cell), editor.code.statements(cell)[0]
    modules = modules_of(file, ("ScopedLayer", "RNN", "Map", "Compiler", "Function"))
    if not modules:
        raise Declined("the cell is constructed in a module that does not use Fold")
    names = map(last_name, targets_of(statement) if value_of(statement) is cell else ())
    name = build.quoted(file, next(names, "").lstrip("_") or "rnn")
    editor.replace(cell, build.call(f"{modules[0]}.ScopedLayer", cell, name))


def template_function(editor: Editor, function: Expression) -> None:
    """`td.Function(f)` gets a template of `f`, which makes its variables once."""
    name = build.quoted(editor.code.file(function), last_name(function).strip("_") or "function")
    editor.replace(
        function, build.call(f"{tensorflow_name(editor, function)}.make_template", name, function)
    )


def _called(statement: Statement) -> str:
    return dotted(value.func) if isinstance(value := value_of(statement), cst.Call) else ""


def _assigned(statement: Statement) -> str:
    return "".join(map(dotted, targets_of(statement)[:1]))


def _makers(code: Code, body: list[Statement], layers: Sequence[cst.Call]) -> list[Statement]:
    """The statements that construct the layers and their cells, and every declaration."""
    found = [code.statement(layer) for layer in layers]
    if any(s not in body or not _assigned(s).isidentifier() for s in found):
        raise Declined("the layers are not assigned to names side by side")
    for statement in reversed(body):
        called, name = _called(statement), _assigned(statement)
        is_part = called.endswith(("Cell", "Wrapper")) and any(
            name in identifiers(s) for s in found
        )
        if name and (is_part or called.endswith("ForwardDeclaration")):
            found.append(statement)
    return [statement for statement in body if statement in found]


def layers_for_each_model(
    editor: Editor, layers: Sequence[cst.Call], models: Sequence[cst.With]
) -> None:
    """Move the making into each model's block, and pass what is made to the functions."""
    code = editor.code
    body = code.block(code.statement(layers[0]))
    makers = _makers(code, body, layers)
    names = list(dict.fromkeys(map(_assigned, makers)))
    resolvers = [s for s in body if _called(s) in (f"{name}.resolve_to" for name in names)]
    builders = _builders(code, body, names, models)
    passed = {builder.name.value: wanted for builder, wanted in builders.items()}
    homes = [*models, *makers, *resolvers, *builders]
    for node in _mentions(code, body, [*names, *passed]):
        is_local = (function := code.function(node)) and node.value in parameters(function)
        if not is_local and not any(code.contains(home, node) for home in homes):
            raise Declined(f"`{node.value}` is also used outside the models, on {code.place(node)}")
    for builder, wanted in builders.items():
        spec = builder.params
        is_open = any(p.default for p in spec.params) or len(parameters(builder)) > len(spec.params)
        for name in wanted:
            add_parameter(editor, builder, name, "None" if is_open else None)
    for call in (call for home in (*models, *builders) for call in walk(home, cst.Call)):
        for name in passed.get(dotted(call.func), ()):
            set_argument(editor, Argument(call, name), name)
    for block in map(body_of, models):
        if not block or (resolvers and simple(block[-1], cst.Return)):
            raise Declined("the model is returned before its declaration could be resolved")
        editor.insert_before(block[0], list(map(detached, makers)))
        limit = editor.code.file(block[0]).line_length
        for resolver in resolvers:
            editor.insert_after(block[-1], [_passing(bare(resolver), passed, limit)])
    for statement in (*makers, *resolvers):
        editor.remove(statement, with_comments=True)


def _builders(
    code: Code, body: list[Statement], names: list[str], models: Sequence[cst.With]
) -> dict[cst.FunctionDef, list[str]]:
    """The functions that reach the names, directly or through one another, with those names."""
    reached: dict[cst.FunctionDef, list[str]] = defaultdict(list)
    for name in names:
        carriers = [name]
        for carrier in carriers:
            for node in _mentions(code, body, [carrier]):
                function = code.member(body, node)
                if not isinstance(function, cst.FunctionDef) or name in reached.get(function, ()):
                    continue
                is_read = carrier in read_names(function) - parameters(function).keys()
                if is_read and not any(code.contains(function, model) for model in models):
                    reached[function].append(name)
                    carriers.append(function.name.value)
    return {function: reached[function] for function in sorted(reached, key=code.start)}


def _mentions(code: Code, body: list[Statement], names: list[str]) -> list[cst.Name]:
    file, scope = code.file(body[0]), code.scope(body[0])
    return [n for name in names for n in file.names.get(name, ()) if code.contains(scope, n)]


def _passing(statement: Statement, passed: Mapping[str, list[str]], limit: int) -> Statement:
    """With the new arguments in its calls, the innermost first."""
    for position in reversed(range(len(walk(statement, cst.Call)))):
        old = new = walk(statement, cst.Call)[position]
        for name in passed.get(dotted(old.func), ()):
            new = with_keyword(new, build.keyword(name, name), 0, "", limit)
        statement = replaced(statement, {old: new})
    return statement
