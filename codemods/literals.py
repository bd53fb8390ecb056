"""Strings and operands, in the file's own quotes and style."""

from __future__ import annotations

import ast

from codemods.editor import Source

_ATOMS = (ast.Name, ast.Attribute, ast.Constant, ast.Call, ast.Subscript, ast.JoinedStr)


def quoted(source: Source, text: str) -> str:
    body = source.file.text
    quote = "'" if body.count("'") > body.count('"') - 3 * body.count('"""') else '"'
    escaped = text.encode("unicode_escape").decode().replace(quote, "\\" + quote)
    return quote + escaped + quote


def operand(source: Source, node: ast.expr) -> str:
    """The expression's text, safe on either side of `+`."""
    binds = isinstance(node, _ATOMS) or (
        isinstance(node, ast.BinOp) and isinstance(node.op, ast.Add | ast.Mod)
    )
    return (
        source.text(node) if binds and "\n" not in source.text(node) else f"({source.text(node)})"
    )


def suffixed(source: Source, name: ast.expr, suffix: str) -> str:
    if isinstance(name, ast.Constant) and isinstance(name.value, str):
        return quoted(source, name.value + suffix)
    return f"{operand(source, name)} + {quoted(source, suffix)}"


def numbered(source: Source, before: str, index: str, after: str = "") -> str:
    """A string expression with a number in it, formatted as the file does elsewhere."""
    if (
        any(isinstance(node, ast.JoinedStr) for node in source.parents)
        and "{" not in before + after
    ):
        return "f" + quoted(source, f"{before}{{{index}}}{after}")
    if ".format(" in source.file.text and "{" not in before + after:
        return f"{quoted(source, before + '{}' + after)}.format({index})"
    return (
        f"{quoted(source, before.replace('%', '%%') + '%d' + after.replace('%', '%%'))} % {index}"
    )
