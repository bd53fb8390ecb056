"""A Keras `Lambda` whose function makes weights becomes a small layer."""

from __future__ import annotations

import libcst as cst

from codemods.attributes import own_name
from codemods.calls import Argument
from codemods.core import build
from codemods.core.code import Code
from codemods.core.editor import Editor, bare
from codemods.core.imports import add_import, imported
from codemods.core.names import free_names, fresh, identifiers
from codemods.core.nodes import (
    Declined,
    Expression,
    Node,
    Statement,
    body_of,
    dotted,
    last_name,
    parameters,
    reads,
    replaced,
    stored_names,
    walk,
)
from codemods.shapes import in_terms_of_shape
from codemods.slicing import HoistTarget
from codemods.standalone import condition_of, require_no_argument, require_settled, written_out

_SHAPE = "input_shape"
_OF_ANY_LAYER = ("name", "trainable", "dtype", "input_shape")
Function = cst.FunctionDef | cst.Lambda


def to_layer(editor: Editor, target: HoistTarget) -> None:
    code = editor.code
    function = next((a for a in code.ancestors(target.call) if isinstance(a, Function)), None)
    if function is None or len(parameters(function)) != 1 or "self" in identifiers(function):
        raise Declined("it is not made in a function of one input")
    wrappers, (given,) = _wrappers(code, function), parameters(function)
    if given in stored_names(function) and given in free_names(target.expression):
        raise Declined(f"making it depends on `{given}`, which may have changed by then")
    made = in_terms_of_shape(written_out(code, function, target.expression), given, _SHAPE)
    require_no_argument(made, [given])
    statement = code.statement(function)
    require_settled(code, made, statement)
    if condition_of(code, target.call, function, made) or _is_repeated(code, target.call, function):
        raise Declined("it is not made exactly once in each call")
    own = own_name(code, target) if isinstance(function, cst.FunctionDef) else ""
    kept = build.name(f"self.{own or target.hint.strip('_') or 'weight'}")
    building = build.function("build", ["self", _SHAPE], [build.assign(kept, made)])
    calling = build.function("call", ["self", given], _body(code, function, target, own, kept))
    stem = function.name.value if isinstance(function, cst.FunctionDef) else f"{target.hint}_layer"
    name = fresh(editor, code.file(function).module, stem.title().replace("_", ""), target.key)
    layer = cst.ClassDef(
        cst.Name(name),
        cst.IndentedBlock([building, calling.with_changes(leading_lines=[cst.EmptyLine(False)])]),
        [cst.Arg(_base(editor, wrappers[0]))],
    )
    if isinstance(function, cst.FunctionDef):
        editor.rewrite([function], [layer])
    else:
        editor.insert_before(statement, [layer], gap=1)
    for wrapper in wrappers:
        settings = (a for a in wrapper.args[1:] if dotted(a.keyword) in _OF_ANY_LAYER)
        editor.replace(wrapper, build.call(name, **{dotted(a.keyword): a.value for a in settings}))


def _wrappers(code: Code, function: Function) -> list[cst.Call]:
    """The `Lambda` calls, if they are all that is done with the function."""
    file, mentions = code.file(function), list[Node]([function])
    if isinstance(function, cst.FunctionDef):
        name = function.name.value
        mentions = [node for node in reads(file.module) if node.value == name]
        if function.decorators or (
            code.project and code.project.is_used_elsewhere(name, file.path)
        ):
            mentions = []
    calls = (call for call in file.every(cst.Call) if last_name(call) == "Lambda")
    own = [call for call in calls if Argument(call, "function", 0).given in mentions]
    if not own or len(own) != len(mentions):
        raise Declined("its function is not only given to `Lambda` layers")
    known = (*_OF_ANY_LAYER, "output_shape")
    if any(dotted(item.keyword) not in known for call in own for item in call.args[1:]):
        raise Declined("the `Lambda` has settings that a layer of its own would lose")
    return own


def _is_repeated(code: Code, call: cst.Call, function: Function) -> bool:
    around = (a for a in code.ancestors(call) if code.contains(function, a))
    return any(isinstance(a, cst.For | cst.While | cst.BaseComp | cst.With) for a in around)


def _body(
    code: Code, function: Function, target: HoistTarget, own: str, kept: Expression
) -> list[Statement]:
    swaps: dict[Node, Node] = {use: kept for use in reads(function) if use.value == own}
    swaps[target.call] = kept
    if isinstance(function, cst.Lambda):
        return [build.returning(replaced(function.body, swaps))]
    gone = code.statement(target.call) if own else None
    first, *rest = (replaced(line, swaps) for line in body_of(function) if line is not gone)
    return [first if walk(first, cst.Comment, True) else bare(first), *rest]


def _base(editor: Editor, wrapper: cst.Call) -> Expression:
    """`Layer`, from wherever `Lambda` comes from."""
    if isinstance(wrapper.func, cst.Attribute):
        return wrapper.func.with_changes(attr=cst.Name("Layer"))
    file = editor.code.file(wrapper)
    known = imported(file)
    if "Layer" not in known:
        if "Lambda" not in known or "Layer" in identifiers(file.module):
            raise Declined("it is not clear where `Layer` would come from")
        add_import(editor, file, f"from {known['Lambda'].rpartition('.')[0]} import Layer")
    return cst.Name("Layer")
