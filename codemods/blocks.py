"""Inserting, removing, wrapping and moving whole statements."""

from __future__ import annotations

import ast
from collections.abc import Iterable, Iterator

from codemods.declined import Declined
from codemods.editor import Editor, Function, Source


def _start(source: Source, statement: ast.stmt) -> int:
    """The offset of the statement's first line, decorators included."""
    decorators = getattr(statement, "decorator_list", [])
    offset = source.extent(decorators[0] if decorators else statement)[0]
    start = source.file.text.rfind("\n", 0, offset) + 1
    before = source.file.text[start:offset]
    is_elif = source.file.text.startswith("elif", offset) and isinstance(statement, ast.If)
    if before.strip(" \t\f@" if decorators else " \t\f") or is_elif:
        raise Declined(f"the statement on line {statement.lineno} does not start its own line")
    return start


def _end(source: Source, statement: ast.stmt) -> int:
    """The offset just past the statement's last line."""
    text, offset = source.file.text, source.extent(statement)[1]
    end = text.find("\n", offset) + 1 or len(text)
    if text[offset:end].partition("#")[0].strip(" \t\n;"):
        raise Declined(f"another statement shares line {statement.end_lineno}")
    return end


def _start_with_comments(source: Source, statement: ast.stmt) -> int:
    text, start, indent = source.file.text, _start(source, statement), indent_of(source, statement)
    while start:
        above = text.rfind("\n", 0, start - 1) + 1
        if (
            not text.startswith(indent + "#", above)
            or text.startswith(("# %%", "#!"), above)
            or not above
        ):
            break
        start = above
    return start


def indent_of(source: Source, statement: ast.stmt) -> str:
    line = source.file.text[_start(source, statement) :].partition("\n")[0]
    return line[: len(line) - len(line.lstrip(" \t"))]


def indent_unit(source: Source) -> str:
    for node in source.file.tree.body:
        inner = getattr(node, "body", [node])[0]
        if inner.lineno > node.lineno:
            return indent_of(source, inner) or "    "
    return "    "


def indented(lines: Iterable[str], indent: str) -> list[str]:
    return [indent + line if line.strip() else line for line in "\n".join(lines).split("\n")]


def _line_starts(source: Source, statements: list[ast.stmt]) -> Iterator[int]:
    """Those that may be re-indented: not blank, and not inside a string."""
    text = source.file.text
    strings = [
        source.extent(node)
        for statement in statements
        for node in ast.walk(statement)
        if isinstance(node, ast.Constant | ast.JoinedStr) and node.end_lineno != node.lineno
    ]
    offset, end = _start(source, statements[0]), _end(source, statements[-1])
    for line in text[offset:end].split("\n"):
        if line.strip() and not any(start < offset < stop for start, stop in strings):
            yield offset
        offset += len(line) + 1


def lines_of(source: Source, statement: ast.stmt) -> list[str]:
    """The statement and the comments above it, moved to the left margin."""
    block = source.file.text[_start_with_comments(source, statement) : _end(source, statement)]
    indent = indent_of(source, statement)
    if '"""' in block or "'''" in block:
        raise Declined("moving the statement would change a multi-line string")
    return [line.removeprefix(indent) for line in block.rstrip("\n").split("\n")]


def header_of(source: Source, statement: ast.For | ast.With | ast.If) -> list[str]:
    block = source.file.text[
        _start(source, statement) : _start_with_comments(source, statement.body[0])
    ]
    return [line.removeprefix(indent_of(source, statement)) for line in block.rstrip().split("\n")]


def insert_before(
    editor: Editor, source: Source, statement: ast.stmt, lines: Iterable[str]
) -> None:
    start, text = (
        _start_with_comments(source, statement),
        indented(lines, indent_of(source, statement)),
    )
    editor.splice(source, start, start, "\n".join(text) + "\n")


def insert_after(editor: Editor, source: Source, statement: ast.stmt, lines: Iterable[str]) -> None:
    end, text = _end(source, statement), "\n".join(indented(lines, indent_of(source, statement)))
    has_newline = source.file.text[end - 1] == "\n"
    editor.splice(source, end, end, text + "\n" if has_newline else "\n" + text)


def remove(editor: Editor, source: Source, statement: ast.stmt, comments: bool = False) -> None:
    start = _start_with_comments(source, statement) if comments else _start(source, statement)
    end, text = _end(source, statement), source.file.text
    opens_a_gap = text.endswith((":\n", "\n\n"), 0, start) and text.startswith("\n", end)
    editor.splice(source, start, end + (opens_a_gap and not text.startswith("\n# %%", end)), "")


def wrap(editor: Editor, source: Source, statements: list[ast.stmt], header: str) -> None:
    indent, unit = indent_of(source, statements[0]), indent_unit(source)
    start = _start(source, statements[0])
    editor.splice(source, start, start, f"{indent}{header}\n")
    for offset in _line_starts(source, statements):
        offset += len(indent) * source.file.text.startswith(indent, offset)
        editor.splice(source, offset, offset, unit, purpose=f"{start} {header}")


def dedent(editor: Editor, source: Source, statements: list[ast.stmt], to: ast.stmt) -> None:
    outer, inner = indent_of(source, to), indent_of(source, statements[0])
    for offset in _line_starts(source, statements):
        if source.file.text.startswith(inner, offset):
            editor.splice(source, offset, offset + len(inner), outer)


def run_between(source: Source, nodes: list[ast.AST]) -> list[ast.stmt]:
    """The shortest run of sibling statements that holds all the nodes."""
    holders = [n for n in (nodes[0], *source.ancestors(nodes[0])) if isinstance(n, ast.stmt)]
    for holder in holders:
        block = source.block(holder)
        members = [source.member(block, node) for node in nodes]
        indices = [block.index(member) for member in members if member]
        shares_a_line = source.parents[holder].__dict__.get("lineno") == holder.lineno
        if len(indices) == len(nodes) and not shares_a_line:
            return block[min(indices) : max(indices) + 1]
    raise Declined("the places to change are in different files")


def code_of(function: Function) -> list[ast.stmt]:
    """The body after its docstring."""
    return function.body[ast.get_docstring(function) is not None :] or function.body
