"""How a file spells its framework, and imports that it lacks."""

from __future__ import annotations

from functools import lru_cache
from itertools import takewhile

import libcst as cst

from codemods.core.code import File
from codemods.core.editor import Editor
from codemods.core.names import identifiers
from codemods.core.nodes import (
    Node,
    body_of,
    dotted,
    last_name,
    replaced,
    simple,
    text_of,
    value_of,
    walk,
)


def imported(file: File) -> dict[str, str]:
    """The full name that each imported name stands for."""
    found = {}
    for alias in file.every(cst.ImportAlias):
        package = dotted(getattr(file.parents[alias], "module", None))
        full = f"{package}.{alias.evaluated_name}".lstrip(".")
        found[alias.evaluated_alias or alias.evaluated_name] = full
    return found


def add_import(editor: Editor, file: File, line: str) -> None:
    def leads(statement: Node) -> bool:
        is_import = simple(statement, cst.Import) or simple(statement, cst.ImportFrom)
        return bool(is_import) or text_of(value_of(statement)) is not None

    body, new = body_of(file.module), [cst.parse_statement(line)]
    if imports := list(takewhile(leads, body)):
        editor.insert_after(imports[-1], new)
    else:
        editor.insert_before(body[0], new)


def import_beside(editor: Editor, alias: cst.ImportAlias, name: str) -> None:
    """Take `name` from the module that `alias` comes from."""
    holder = cst.ensure_type(editor.code.parent(alias), cst.ImportFrom)
    names, new = walk(holder, cst.ImportAlias), alias.with_changes(name=cst.Name(name), asname=None)
    index = names.index(alias)
    names[index : index + 1] = [alias.with_changes(comma=cst.MaybeSentinel.DEFAULT), new]
    statement = editor.code.statement(alias)
    editor.rewrite([statement], [replaced(statement, {holder: holder.with_changes(names=names)})])


@lru_cache(maxsize=4)  # each repair of a file asks
def modules_of(file: File, members: tuple[str, ...]) -> list[str]:
    """What the file takes any of `members` from, as it spells that, in the order of the text."""
    taken = sorted(
        (a for a in file.every(cst.Attribute) if a.attr.value in members), key=file.extent
    )
    return list(dict.fromkeys(filter(None, (dotted(attribute.value) for attribute in taken))))


def tensorflow_name(editor: Editor, near: Node) -> str:
    """How the file spells the TensorFlow 1 API, importing it if need be."""
    file = editor.code.file(near)
    names = imported(file)
    aliases = [name for name in names if names[name] in ("tensorflow", "tensorflow.compat.v1")]
    used = modules_of(file, ("variable_scope", "get_variable", "placeholder", "Session", "layers"))
    for name in used:
        if name in aliases or name.endswith("v1") or name in ("tf", "tf1"):
            return name
    compatible = modules_of(file, ("v1",))
    for alias in aliases:
        return f"{alias}.compat.v1" if f"{alias}.compat" in compatible else alias
    if "tf" not in identifiers(file.module):  # or else it comes from a star import
        is_2 = compatible or any(
            "compat.v1" in full or "tf_slim" in full for full in names.values()
        )
        add_import(editor, file, f"import {'tensorflow.compat.v1' if is_2 else 'tensorflow'} as tf")
    return "tf"


def mxnet_variable(editor: Editor, near: Node) -> str:
    """How the file spells `mx.sym.Variable`, importing MXNet if need be."""
    file = editor.code.file(near)
    if spelled := _mxnet_variable_in(file):
        return spelled
    if "mx" not in identifiers(file.module):
        add_import(editor, file, "import mxnet as mx")
    return "mx.sym.Variable"


@lru_cache(maxsize=4)  # each repair of a file asks
def _mxnet_variable_in(file: File) -> str | None:
    names = imported(file)
    for call in sorted(file.every(cst.Call), key=file.extent):
        root, dot, _ = dotted(call.func).partition(".")
        is_mxnet = names.get(root, root).partition(".")[0] in ("mx", "mxnet")
        if last_name(call) in ("Variable", "var") and dot and is_mxnet:
            return dotted(call.func)
    for operator in sorted(file.every(cst.Attribute), key=file.extent):
        if last_name(operator.value) in ("sym", "symbol") and operator.attr.value[0].isupper():
            return f"{dotted(operator.value) or 'mx.sym'}.Variable"
    return None
