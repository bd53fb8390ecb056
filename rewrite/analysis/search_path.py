"""The folders that a file puts on `sys.path`."""

from __future__ import annotations

import ast
import os

from rewrite.source.file import SourceFile
from rewrite.source.syntax import last_name

_SAME_PATH = ("abspath", "realpath", "normpath", "str", "Path", "resolve", "absolute")
_UP = ("dirname", "parent")


def added_by(file: SourceFile) -> tuple[list[str], list[str]]:
    """Those that are searched first, and those that are searched last."""
    if "search_path" not in file.derived:
        first, last = file.derived["search_path"] = list[str](), list[str]()
        nodes = list(ast.walk(file.tree)) if "sys.path" in file.text else []
        names = {last_name(n.targets[0]): n.value for n in nodes if isinstance(n, ast.Assign)}
        for call in (node for node in nodes if isinstance(node, ast.Call) and node.args):
            called = ast.unparse(call.func) if last_name(call) in ("insert", "append") else ""
            path = called.startswith("sys.path.") and _path(call.args[-1], file.path, dict(names))
            if isinstance(path, str):  # a relative one is meant for a run from the file's folder
                folder = os.path.normpath(os.path.join(os.path.dirname(file.path), path))
                first.insert(0, folder) if called.endswith("insert") else last.append(folder)
    return file.derived["search_path"]  # type: ignore[no-any-return]


def _path(node: ast.expr, file: str, names: dict[str, ast.expr]) -> str | None:
    name, given = last_name(node), list(getattr(node, "args", ()))
    if isinstance(node, ast.Constant):
        return node.value if isinstance(node.value, str) else None
    if isinstance(node, ast.Name):
        value = names.get(name)
        rest = {key: other for key, other in names.items() if key != name}
        return file if name == "__file__" else _path(value, file, rest) if value else None
    if name in ("getcwd", "pardir"):
        return "." if name == "getcwd" else ".."
    if isinstance(node, ast.BinOp):
        given = [node.left, node.right]
    elif not given and isinstance(receiver := getattr(node, "func", node), ast.Attribute):
        given = [receiver.value]
    parts = [part for value in given if (part := _path(value, file, names)) is not None]
    if not parts or len(parts) != len(given):
        return None
    if isinstance(node, ast.BinOp) or name == "join":
        return (
            "".join(parts)
            if isinstance(getattr(node, "op", None), ast.Add)
            else os.path.join(*parts)
        )
    return os.path.dirname(parts[0]) if name in _UP else parts[0] if name in _SAME_PATH else None
