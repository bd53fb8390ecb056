"""Identifiers and string expressions in the style of the file that they go into."""

from __future__ import annotations

import ast
import builtins
import itertools
import keyword
import re
from collections.abc import Mapping

from codemods import blocks
from codemods.declined import Declined
from codemods.editor import Editor, Source

_ATOMS = (ast.Name, ast.Attribute, ast.Constant, ast.Call, ast.Subscript, ast.JoinedStr)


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
