"""Remembers the functions in which a shallow pass found nothing, until an edit bears on them.

Only quiet results are kept, so nothing here holds a position that an edit could move.
"""

from __future__ import annotations

import ast
import re
from collections import defaultdict
from collections.abc import Iterable
from typing import TYPE_CHECKING, NamedTuple

from rewrite.analysis.index import Reach
from rewrite.source.file import SourceFile

if TYPE_CHECKING:
    from rewrite.analysis.interpreter import Interpreter

_WORD = re.compile(r"\w+")


class Outline:
    """A file cut into functions and methods, and the frame around them.

    A method or a decorated function can be reached without being named, so its header
    counts as frame.
    """

    def __init__(self, file: SourceFile, reach: Reach) -> None:
        self.path, self._lines, self._reach = file.path, file.lines, reach.variables
        self.nodes: dict[str, list[ast.FunctionDef]] = defaultdict(list)  # by `f` or `C.f`
        self._texts: dict[str, str] = defaultdict(str)  # by the bare name
        self._classes: dict[str, str] = {}
        self._frame: list[str] = []
        self._headers: list[str] = []
        self._cut(file.tree.body, "")
        plain = {name for name in self.nodes if "." not in name}
        self.frame = (self._frame, self._headers, reach.variables - plain, reach.options - plain)
        self._at_import = self._named_from(self._frame)

    def _cut(self, body: list[ast.stmt], owner: str) -> None:
        for node in body:
            decorators = getattr(node, "decorator_list", [])
            self._frame += map(ast.unparse, decorators)
            if isinstance(node, ast.FunctionDef):
                self.nodes[owner + node.name].append(node)
                self._texts[node.name] += self._text(node)
                self._headers += [owner + node.name] if owner or decorators else []
                defaults = filter(None, (*node.args.defaults, *node.args.kw_defaults))
                self._frame += (ast.unparse(d) for d in defaults if isinstance(d, ast.Call))
            elif isinstance(node, ast.ClassDef) and not owner:
                self._headers.append(node.name)
                self._classes[node.name] = self._text(node)
                self._frame += map(ast.unparse, [*node.bases, *node.keywords])
                self._cut(node.body, node.name + ".")
            elif isinstance(node, ast.If) and "__main__" in ast.unparse(node.test):
                self._headers.append(self._text(node))
            elif not (isinstance(node, ast.Expr) and isinstance(node.value, ast.Constant)):
                self._frame.append(self._text(node))

    def _text(self, node: ast.stmt) -> str:
        return "\n".join(self._lines[node.lineno - 1 : node.end_lineno])

    def _named_from(self, texts: list[str]) -> set[str]:
        found: set[str] = set()
        while new := set(_WORD.findall("\n".join(texts))) - found:
            found |= new
            texts = [held.get(n, "") for n in new for held in (self._texts, self._classes)]
        return found

    def around(self, entered: Iterable[str]) -> set[str]:
        """The names that a run through these functions may have looked up."""
        texts = (self._texts.get(name.rpartition(".")[2], "") for name in entered)
        return self._at_import.union(_WORD.findall("\n".join(texts)))

    def state(self, names: Iterable[str]) -> dict[str, tuple[str, bool]]:
        return {n: (self._texts[n], n in self._reach) for n in self._texts.keys() & names}


class Clean(NamedTuple):
    """What a quiet shallow pass depended on, and what it told the analysis of other functions."""

    frame: object
    names: set[str]
    state: dict[str, tuple[str, bool]]
    entered: list[str]
    under_reuse_here: list[str]
    under_reuse_elsewhere: set[tuple[str, int]]

    @classmethod
    def of(cls, m: Interpreter, root: str, outline: Outline) -> Clean:
        defined = [(name, node) for name, nodes in outline.nodes.items() for node in nodes]
        entered = [name for name, node in defined if node in m.record.entered]
        names, reused = outline.around([root, *entered]), m.record.called_under_reuse
        return cls(
            outline.frame,
            names,
            outline.state(names),
            entered,
            [name for name, node in defined if (outline.path, node.lineno) in reused],
            {place for place in reused if place[0] != outline.path},
        )

    def holds(self, outline: Outline) -> bool:
        """Of two definitions under one name, it is not known which was entered."""
        is_clear = all(len(outline.nodes.get(name, ())) == 1 for name in self.entered)
        return is_clear and (self.frame, self.state) == (outline.frame, outline.state(self.names))

    def entered_in(self, outline: Outline) -> set[ast.AST]:
        return {outline.nodes[name][0] for name in self.entered}

    def called_under_reuse_in(self, outline: Outline) -> set[tuple[str, int]]:
        here = {(outline.path, outline.nodes[name][0].lineno) for name in self.under_reuse_here}
        return here | self.under_reuse_elsewhere
