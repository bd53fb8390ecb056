"""Where a result may go within its function, judged by names and through every branch."""

from __future__ import annotations

import ast
import sys
from collections.abc import Container, Iterator

from rewrite.source.syntax import Syntax, last_name


def spread(syntax: Syntax, origin: ast.AST) -> list[ast.stmt]:
    """The later statements that read it, or something that was made from it."""
    first = syntax.statement(origin)
    unpacked = [e for t in getattr(first, "targets", ()) for e in getattr(t, "elts", ())]
    pending = [(first, holder) for holder in unpacked or _holders(syntax, first)]
    found: dict[ast.stmt, None] = {}
    for writer, holder in pending:
        for reader in _readers(syntax, writer, holder):
            if reader not in found:
                found[reader] = None
                pending += ((reader, other) for other in _holders(syntax, reader))
    return list(found)


def reaches(syntax: Syntax, origin: ast.AST, names: Container[str]) -> bool:
    """Whether its own statement, or one that it spreads to, uses a function of these names."""
    readers = (syntax.statement(origin), *spread(syntax, origin))
    return any(syntax.real_name(node) in names for reader in readers for node in ast.walk(reader))


def _readers(syntax: Syntax, writer: ast.stmt, holder: ast.expr) -> Iterator[ast.stmt]:
    """Until the name is surely given another value. A nested function reads as a whole."""
    name, home = ast.unparse(holder), syntax.function(writer)
    start, beside = writer.end_lineno or 0, _branch(syntax, writer)
    stores = (syntax.parents[store] for store in syntax.bindings.get(name, ()))
    later = (s for s in stores if isinstance(s, ast.Assign) and s.lineno > start)
    end = min(
        (s.end_lineno or 0 for s in later if _branch(syntax, s) is beside), default=sys.maxsize
    )
    for read in syntax.reads.get(last_name(holder), ()):
        if start < read.lineno <= end and ast.unparse(read) == name:
            around = (node for node in syntax.ancestors(read) if isinstance(node, ast.stmt))
            reader = next((node for node in around if syntax.function(node) is home), None)
            if isinstance(reader, ast.FunctionDef) or (reader and not hasattr(reader, "body")):
                yield reader


def _branch(syntax: Syntax, statement: ast.stmt) -> ast.AST:
    """A `with` block always runs."""
    return next(node for node in syntax.ancestors(statement) if not isinstance(node, ast.With))


def _holders(syntax: Syntax, statement: ast.stmt) -> list[ast.expr]:
    """A call with several results is not taken to put its arguments into each."""
    match statement:
        case ast.Assign(targets):
            return [t for t in targets if isinstance(t, ast.Name | ast.Attribute)]
        case ast.AugAssign(target) | ast.AnnAssign(target):
            return [target]
        case ast.FunctionDef(name):
            return [ast.Name(name)]
        case ast.Expr(ast.Call(ast.Attribute(receiver))):
            bound = syntax.bindings.get(ast.unparse(receiver), ())
            return [receiver] if any(isinstance(store, ast.expr) for store in bound) else []
    return []
