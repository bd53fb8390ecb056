"""Compiles the project's source so that a statement or a call that fails can be stood in for.

`x = f(y)` becomes, with its line numbers kept:

    try:
        x = __callee__(f)(y)
    except __failures__:
        if not __passed_over__(n):
            raise
        x = __stand_in__(n, "x")
"""

from __future__ import absolute_import

import ast
import sys

from .outline import dotted, statements

MYPY = False
if MYPY:
    from typing import Any

CALLEE, FAILURES, PASSED_OVER = "__rf_callee__", "__rf_failures__", "__rf_passed_over__"
STAND_IN, IMPORTED, ATTRIBUTE = "__rf_stand_in__", "__rf_imported__", "__rf_attribute__"
GLOBAL, DIVIDE, MADE_UP = "__rf_global__", "__rf_divide__", "__rf_made_up__"

# These look at their caller's frame.
_BUILTINS = frozenset("super locals vars globals dir eval exec execfile type print".split())
_FUNCTIONS = frozenset("namedtuple NamedTuple Enum _getframe currentframe Fire".split())
_DEFINED = frozenset(dir(sys.modules["builtins" if sys.version_info[0] > 2 else "__builtin__"]))
_SIMPLE = "Assign AnnAssign AugAssign Expr Assert Raise Return Print Delete Import ImportFrom"
_COMPOUND = ("If", "For", "While", "With")
_TRY = "try:\n 0\nexcept {}:\n if not {}({}):\n  raise"
_MOST_BLOCKS = 12  # Python allows 20 inside one another, and a handler takes several


class Rewriting(ast.NodeTransformer):
    """Made before the tree is instrumented, and run after.

    `old_names` are looked up among the rows of old APIs if they are missing. The statements
    numbered in `skipped`, and imports of `redirected` packages, do not run at all.
    """

    def __init__(self, tree, old_names, skipped, redirected, is_python2):
        # type: (ast.AST, frozenset[str], set[int], frozenset[str], bool) -> None
        self.old_names, self.skipped, self.redirected = old_names, skipped, redirected
        self.numbers = {id(node): number for number, node in enumerate(statements(tree))}
        nodes = list(ast.walk(tree))
        self.written = {id(node): node for node in nodes}
        self.bound = {getattr(n, "asname", None) or getattr(n, "name", None) for n in nodes}
        self.bound.update(
            getattr(node, "arg", None) for node in nodes if type(node).__name__ == "arg"
        )
        self.bound.update(n.id for n in nodes if isinstance(n, ast.Name) and not _is_read(n))
        imports = (node for node in nodes if isinstance(node, ast.Import))
        self.modules = {a.asname or a.name.partition(".")[0] for i in imports for a in i.names}
        self.bound.update(self.modules)
        self.bound.update(getattr(n, "vararg", None) for n in nodes)  # a text, in Python 2
        self.bound.update(getattr(n, "kwarg", None) or getattr(n, "rest", None) for n in nodes)
        self.floors_quotients = is_python2 and "division" not in self.bound
        self.depth = 0

    def visit(self, node):
        # type: (Any) -> Any
        if id(node) not in self.written:
            return self.generic_visit(node)
        number, kind, outside = self.numbers.get(id(node)), type(node).__name__, self.depth
        if number is None:
            return ast.NodeTransformer.visit(self, node)
        is_guarded = (
            outside < _MOST_BLOCKS and kind in _SIMPLE.split() and not _must_stay(node)
        ) or (outside < _MOST_BLOCKS // 2 and kind in _COMPOUND)
        blocks = 3 if kind.startswith("Try") else len(getattr(node, "items", [0])) - (kind == "If")
        self.depth = 0 if kind.endswith("Def") else outside + blocks + is_guarded
        self.generic_visit(node)
        self.depth = outside
        if not is_guarded:
            return node
        instead = self._instead(node, number)
        if number in self.skipped or self._is_redirected(node):
            noted = "{}({}, '')".format(STAND_IN, number)
            return [_placed(part, node.lineno) for part in instead or ast.parse(noted).body]
        # Python 2 cannot number lines backwards.
        last = max(getattr(part, "lineno", 0) for part in ast.walk(node))
        guard = _placed(ast.parse(_TRY.format(FAILURES, PASSED_OVER, number)).body[0], last)
        guard.handlers[0].body += [_placed(part, last) for part in instead]
        guard.body, guard.lineno = [node], node.lineno
        return guard

    def _is_redirected(self, node):
        # type: (Any) -> bool
        if isinstance(node, ast.ImportFrom):
            return not node.level and str(node.module).partition(".")[0] in self.redirected
        names = node.names if isinstance(node, ast.Import) else ()
        return any(alias.name.partition(".")[0] in self.redirected for alias in names)

    def _instead(self, node, number):
        # type: (Any, int) -> list[Any]
        lines = []
        if isinstance(node, (ast.Import, ast.ImportFrom)):
            for index, alias in enumerate(node.names):
                name = alias.asname or alias.name.partition(".")[0]
                value = "{}({}, {})".format(IMPORTED, number, index)
                lines.append(value if name == "*" else "{} = {}".format(name, value))
        elif isinstance(node, ast.Return) and node.value:
            lines.append("return {}({}, '')".format(STAND_IN, number))
        found = ast.parse("\n".join(lines)).body  # type: list[Any]
        is_annotated = type(node).__name__ == "AnnAssign"
        for target in (
            node.targets if isinstance(node, ast.Assign) else [node.target] if is_annotated else ()
        ):
            text = "try:\n _ = {}({}, {!r})\nexcept {}:\n pass"
            binding = ast.parse(text.format(STAND_IN, number, dotted(target)[-1], FAILURES)).body[0]  # type: Any
            binding.body[0].targets = [target]
            found.append(binding)
        return found

    def visit_Call(self, node):
        # type: (Any) -> Any
        holder = node.func if id(node.func) not in self.written else None  # our own wrapper
        names = dotted(node.func)
        self.generic_visit(node)
        if holder:
            holder.args[0] = _call(CALLEE, holder.args[0])
        elif ".".join(names) not in _BUILTINS and names[-1] not in _FUNCTIONS:
            node.func = _call(CALLEE, node.func)
        return node

    def visit_Attribute(self, node):
        # type: (Any) -> Any
        names = dotted(node)
        may_be_misspelt = names[0] in self.modules and not node.attr.islower() and names[2:]
        self.generic_visit(node)
        if _is_read(node) and (node.attr in self.old_names or may_be_misspelt):
            return _call(ATTRIBUTE, node.value, node.attr)
        return node

    def visit_Name(self, node):
        # type: (Any) -> Any
        is_known = node.id in self.bound or node.id in _DEFINED or node.id.startswith("__")
        return node if is_known else _placed(_call(GLOBAL, node.id), node.lineno)

    def visit_BinOp(self, node):
        # type: (Any) -> Any
        self.generic_visit(node)
        is_classic = self.floors_quotients and isinstance(node.op, ast.Div)
        return _call(DIVIDE, node.left, node.right) if is_classic else node


def _is_read(node):
    # type: (Any) -> bool
    return isinstance(node.ctx, ast.Load)


def _must_stay(statement):
    # type: (Any) -> bool
    """A docstring and `from __future__` have to come first."""
    is_text = type(getattr(statement, "value", None)).__name__ in ("Str", "Constant")
    return is_text or getattr(statement, "module", None) == "__future__"


def _placed(tree, line):
    # type: (Any, int) -> Any
    """Parts of the user's own keep their columns, and so only new nodes are moved."""
    pending = [tree]
    while pending:
        node = pending.pop()
        if not isinstance(getattr(node, "ctx", None), ast.Store) or isinstance(node, ast.Name):
            if "lineno" in node._attributes:  # the others are shared by all trees
                node.lineno = node.end_lineno = line
                node.col_offset = node.end_col_offset = 0
            pending += ast.iter_child_nodes(node)
    return tree


def _call(function, *arguments):
    # type: (str, *Any) -> Any
    written = ", ".join("0" if isinstance(a, ast.AST) else repr(a) for a in arguments)
    call = ast.parse("{}({})".format(function, written), mode="eval").body  # type: Any
    _placed(call, getattr(arguments[0], "lineno", 1))
    call.args = [a if isinstance(a, ast.AST) else b for a, b in zip(arguments, call.args)]
    return call
