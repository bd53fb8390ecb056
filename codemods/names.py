"""Names in the code: those in use, and new ones that clash with none."""

from __future__ import annotations

import ast
import builtins
import itertools
import keyword
import re
from collections.abc import Mapping

from codemods.declined import Declined
from codemods.editor import Editor, Source
from codemods.literals import operand


def identifiers(node: ast.AST) -> set[str]:
    found = set()
    for inner in ast.walk(node):
        if isinstance(inner, ast.alias):
            found.add((inner.asname or inner.name).partition(".")[0])
        for field in ("id", "name") if not isinstance(inner, ast.arg) else ("arg",):
            found.add(getattr(inner, field, None) or "")
    return found


def fresh(editor: Editor, scope: ast.AST, hint: str, purpose: str = "") -> str:
    """An identifier unused in `scope`. The same `purpose` gets the same one again."""
    key = (scope, purpose or hint)
    if key not in editor.claimed:
        stem = re.sub(r"\W+", "_", hint, flags=re.ASCII).strip("_") or "shared"
        stem = "v" * stem[0].isdigit() + stem + "_" * keyword.iskeyword(stem)
        taken = identifiers(scope) | {v for (s, _), v in editor.claimed.items() if s is scope}
        options = itertools.chain(
            [stem, f"shared_{stem}"], (f"{stem}_{n}" for n in itertools.count(2))
        )
        editor.claimed[key] = next(name for name in options if name not in taken)
    return editor.claimed[key]


def scope_of(source: Source, node: ast.AST) -> ast.AST:
    return source.function(node) or source.file.tree


def free_names(code: str) -> set[str]:
    try:
        nodes = [n for n in ast.walk(ast.parse(code)) if isinstance(n, ast.Name)]
    except SyntaxError:
        raise Declined("the code to move uses Python 2 syntax") from None
    stored = {n.id for n in nodes if not isinstance(n.ctx, ast.Load)}
    return {n.id for n in nodes} - stored - set(dir(builtins)) - {"xrange"}


def substituted(expression: str, values: Mapping[str, str]) -> str:
    """The expression with names replaced by text."""
    lines = f"({expression})".encode().split(b"\n")
    uses = [n for n in ast.walk(ast.parse(f"({expression})")) if isinstance(n, ast.Name)]
    for use in sorted(uses, key=lambda n: (n.lineno, n.col_offset), reverse=True):
        if use.id in values:
            line, text = lines[use.lineno - 1], values[use.id].encode()
            lines[use.lineno - 1] = line[: use.col_offset] + text + line[use.end_col_offset :]
    return b"\n".join(lines).decode()[1:-1]


def loop_index(editor: Editor, source: Source, loop: ast.AST, hint: str = "i") -> tuple[str, str]:
    """The name of a number that counts the loop's passes, and its first value."""
    if not isinstance(loop, ast.For | ast.comprehension):
        raise Declined("the loop has no index to tell its passes by")
    target, items = loop.target, loop.iter
    called = (
        getattr(items.func, "id", getattr(items.func, "attr", ""))
        if isinstance(items, ast.Call)
        else ""
    )
    given = [*items.args, *(k.value for k in items.keywords)] if isinstance(items, ast.Call) else []
    counter, first = None, "0"
    if called in ("range", "xrange") and len(given) in (1, 2):
        counter, first = target, operand(source, given[0]) if len(given) == 2 else "0"
    elif called == "enumerate" and isinstance(target, ast.Tuple):
        counter, first = target.elts[0], operand(source, given[1]) if len(given) == 2 else "0"
    if isinstance(counter, ast.Name) and counter.id != "_":
        return counter.id, first
    scope = scope_of(source, loop)
    taken = identifiers(scope)
    options = [name for name in (hint, "i", "index", "k") if name not in taken]
    index = fresh(editor, scope, (options or ["index"])[0], f"index {source.extent(target)}")
    if isinstance(counter, ast.Name):
        editor.replace(source, counter, index)
        return index, first
    written = source.text(target)
    bare = isinstance(target, ast.Tuple) and not written.startswith("(")
    editor.replace(source, target, f"{index}, ({written})" if bare else f"{index}, {written}")
    listed = source.text(items)
    listed = (
        f"({listed})" if isinstance(items, ast.Tuple) and not listed.startswith("(") else listed
    )
    editor.replace(source, items, f"enumerate({listed})")
    return index, "0"
