"""A file's statements as they were written, before any instrumentation."""

from __future__ import absolute_import

import ast
import hashlib
import os

from ..syntax import numbered

MYPY = False
if MYPY:
    from collections.abc import Iterator
    from typing import Any

DEFINITIONS = (ast.FunctionDef, ast.ClassDef)


def statements(tree):
    # type: (ast.AST) -> list[Any]
    return [node for node in ast.walk(tree) if isinstance(node, ast.stmt)]


def header(statement):
    # type: (ast.AST) -> Iterator[ast.AST]
    """The nodes of a statement, without those of the statements inside it."""
    pending = [statement]
    while pending:
        node = pending.pop()
        yield node
        pending += [c for c in ast.iter_child_nodes(node) if not isinstance(c, ast.stmt)]


def dotted(node):
    # type: (Any) -> list[str]
    """The names in `a.b.c`. If it starts from anything but a name, the first is empty."""
    if isinstance(node, ast.Attribute):
        return dotted(node.value) + [node.attr]
    return [node.id if isinstance(node, ast.Name) else ""]


class Outline(object):
    def __init__(self, tree, path):
        # type: (ast.AST, str) -> None
        self.tree, self.path = tree, path
        self.statements, self.calls = statements(tree), numbered(tree)
        self.parents = {c: node for node in ast.walk(tree) for c in ast.iter_child_nodes(node)}
        self.by_line = {}  # type: dict[int, Any]
        self.imports = {}  # type: dict[str, str]
        for statement in self.statements:  # outer ones come first
            for node in header(statement):
                self.by_line[getattr(node, "lineno", statement.lineno)] = statement
            if isinstance(statement, (ast.Import, ast.ImportFrom)):
                source = getattr(statement, "module", None)
                for alias in statement.names:
                    full = source + "." + alias.name if source else alias.name
                    top = alias.name.partition(".")[0]
                    self.imports[alias.asname or top] = full if source or alias.asname else top

    def key(self, node):
        # type: (ast.AST) -> str
        """Names a statement or call in a way that a repair elsewhere does not change."""
        text = os.path.basename(self.path) + ast.dump(node)
        return hashlib.sha1(text if isinstance(text, bytes) else text.encode()).hexdigest()[:10]

    def around(self, node):
        # type: (Any) -> Iterator[tuple[Any, Any]]
        """Each node that encloses `node` in its function, with the child that leads to `node`."""
        while node in self.parents and not isinstance(node, ast.FunctionDef):
            yield self.parents[node], node
            node = self.parents[node]
