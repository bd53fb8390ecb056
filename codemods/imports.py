"""How a file spells its framework, and imports that it lacks."""

from __future__ import annotations

import ast
import itertools
import re

from codemods import blocks
from codemods.editor import Editor, Source
from codemods.names import identifiers


def add_import(editor: Editor, source: Source, line: str) -> None:
    body = source.file.tree.body
    imports = list(
        itertools.takewhile(lambda s: isinstance(s, ast.Import | ast.ImportFrom | ast.Expr), body)
    )
    imports = [
        s for s in imports if not isinstance(s, ast.Expr) or isinstance(s.value, ast.Constant)
    ]
    if imports:
        blocks.insert_after(editor, source, imports[-1], [line])
    else:
        blocks.insert_before(editor, source, body[0], [line])


def tensorflow_name(editor: Editor, source: Source) -> str:
    """How this file spells the TensorFlow 1 API, importing it if need be."""
    spelled = re.findall(
        r"([\w.]+)\.(?:variable_scope|get_variable|placeholder|Session|layers\.[a-z]\w*|nn\.dynamic_rnn)\(",
        source.file.code,
    )
    aliases = {
        alias.asname or alias.name: alias.name
        for node in source.parents
        if isinstance(node, ast.Import)
        for alias in node.names
        if alias.name in ("tensorflow", "tensorflow.compat.v1")
    }
    for name in spelled:
        if name in aliases or name.endswith("v1") or name in ("tf", "tf1"):
            return str(name)
    for alias, module in aliases.items():
        return (
            f"{alias}.compat.v1"
            if f"{alias}.compat.v1" in source.file.code and module == "tensorflow"
            else alias
        )
    module = (
        "tensorflow.compat.v1" if re.search("compat.v1|tf_slim", source.file.code) else "tensorflow"
    )
    if "tf" in identifiers(source.file.tree):
        return "tf"  # it comes from a star import
    add_import(editor, source, f"import {module} as tf")
    return "tf"


def mxnet_variable(editor: Editor, source: Source) -> str:
    """How this file spells `mx.sym.Variable`, importing MXNet if need be."""
    code = source.file.code
    if declared := re.search(r"\b(?!np\.|numpy\.|tf\.)((?:\w+\.)+(?:Variable|var))\(", code):
        return declared[1]
    if module := re.search(r"([\w.]*\b(?:sym|symbol))\.[A-Z]", code):
        return f"{module[1]}.Variable"
    if "mx" not in identifiers(source.file.tree):
        add_import(editor, source, "import mxnet as mx")
    return "mx.sym.Variable"
