"""The comments with which a user answers or silences a finding."""

from __future__ import annotations

import ast
import re
from collections.abc import Iterable, Iterator
from itertools import takewhile
from typing import NamedTuple

from rewrite.model.fault import Intent, Rule
from rewrite.model.trace import Site
from rewrite.source.file import SourceFile
from rewrite.source.settings import selects
from rewrite.source.workspace import Workspace

_IGNORE = "ignore"
WORDS = (*Intent, _IGNORE)
_KNOWN = "|".join(WORDS)
_STRING = re.compile(r"\"(?:\\.|[^\"\\])*\"|'(?:\\.|[^'\\])*'")
_CODE = re.compile(rf"(?:{_STRING.pattern}|[^#])*")
# Slips of the keyboard are forgiven, since `fix` would otherwise edit what the user has ruled out.
# Without a colon, or in mid-sentence, it may be prose, so there only a word of ours counts.
_NAME, _COLON = r"r[esu]{4}[-_]?fix", r"\s*[:=\uff1a]\s*"
_DIRECTIVE = re.compile(
    rf"(?:(?<!`)#\s*{_NAME}(?:{_COLON}|\s+(?=(?:{_KNOWN})\b))"
    rf"|\s{_NAME}{_COLON}(?=(?:{_KNOWN})\W*$))[\"'`]?"
    rf"(?P<words>[\w-]+(?:\s*[,/|]\s*(?:{_KNOWN})\s*$)?)(?:\s*[\[(=]\s*(?P<rules>RF[\w\s,]*))?",
    re.IGNORECASE,
)
_COMMENTED_OUT = re.compile(r"#[^#]*\w\(.*#")  # a call, with a comment of its own
_NOQA = re.compile(r"#\s*noqa\b:?\s*(\w[\w\s,-]*)", re.IGNORECASE)
_DEFINITIONS = (ast.FunctionDef, ast.AsyncFunctionDef, ast.ClassDef)


class Directive(NamedTuple):
    """`rules` are those that `ignore` is for; all, if there are none.

    `key` is the file, and the comment's place among the others there, which no repair changes.
    """

    key: tuple[str, int]
    line: int
    word: str
    rules: tuple[str, ...]

    def silences(self, rule: Rule) -> bool:
        return self.word == _IGNORE and any(selects(s, rule) for s in self.rules or ["ALL"])


def comment_of(line: str) -> str:
    return _CODE.sub("", line, count=1) if "#" in line else ""


def _all_in(file: SourceFile) -> dict[int, list[Directive]]:
    if __name__ not in file.derived:
        by_line = file.derived[__name__] = {}
        for number, line in (pair for pair in enumerate(file.lines, 1) if "#" in pair[1]):
            if not _COMMENTED_OUT.match(line.lstrip()):
                key = file.path, len(by_line)
                if own := [Directive(key, number, *said) for said in _read(comment_of(line))]:
                    by_line[number] = own
    found: dict[int, list[Directive]] = file.derived[__name__]
    return found


def _read(comment: str) -> Iterator[tuple[str, tuple[str, ...]]]:
    for found in _DIRECTIVE.finditer(comment):
        rules = tuple(re.findall(r"\w+", (found["rules"] or "").upper()))
        yield from ((word, rules) for word in re.findall(r"[\w-]+", found["words"].lower()))
    for listed in _NOQA.findall(comment):
        codes = re.findall(r"\bRF\d+", listed.upper()) + re.findall(r"\w+(?:-\w+)+", listed)
        yield from [(_IGNORE, tuple(codes))] if codes else ()


def _comments_above(file: SourceFile, line: int) -> Iterator[int]:
    """Up to the start of a notebook's cell."""

    def is_a_comment(number: int) -> bool:
        text = file.lines[number - 1].lstrip()
        return text.startswith("#") and not text.startswith(("# %%", "#%%"))

    return takewhile(is_a_comment, range(line - 1, 0, -1))


def _lines_of(workspace: Workspace, site: Site) -> Iterator[int]:
    """A block has only its header. A formatter may move a comment to either end of a statement."""
    file, syntax = workspace.file(site.file), workspace.syntax(site.file)
    node, first, last = syntax.node(site), site.line, site.end_line
    if isinstance(node, ast.With | ast.For | ast.While):
        last = max(first, node.body[0].lineno - 1)
    yield from (*range(first, last + 1), *_comments_above(file, first))
    if isinstance(node, ast.expr) and not hasattr(statement := syntax.statement(node), "body"):
        ends = {statement.lineno, statement.end_lineno or last}.difference(range(first, last + 1))
        for call in ast.walk(statement) if ends else ():
            if isinstance(call, ast.Call) and not syntax.contains(call, node):
                ends.difference_update(range(call.lineno, (call.end_lineno or 0) + 1))
        yield from sorted(ends)
        yield from _comments_above(file, statement.lineno) if statement.lineno in ends else ()


def _lines_around(workspace: Workspace, site: Site) -> Iterator[int]:
    """The headers of its functions and classes, and the comments that open the file."""
    file, syntax = workspace.file(site.file), workspace.syntax(site.file)
    node = syntax.node(site)
    for outer in syntax.ancestors(node) if node else ():
        if isinstance(outer, _DEFINITIONS):
            top = min(part.lineno for part in (outer, *outer.decorator_list))
            body = outer.body[0].lineno
            of_the_body = set(_comments_above(file, body))
            yield from (*_comments_above(file, top), *set(range(top, body)) - of_the_body)
    for opening in file.tree.body[bool(ast.get_docstring(file.tree)) :][:1]:
        if isinstance(opening, ast.Import | ast.ImportFrom):
            yield from range(1, opening.lineno)


def at(workspace: Workspace, site: Site) -> list[Directive]:
    known = _all_in(workspace.file(site.file))
    return [d for n in _lines_of(workspace, site) for d in known.get(n, ())] if known else []


def around(workspace: Workspace, site: Site) -> list[Directive]:
    known = _all_in(workspace.file(site.file))
    return [d for n in _lines_around(workspace, site) for d in known.get(n, ())] if known else []


def near(workspace: Workspace, sites: Iterable[Site]) -> Iterator[Directive]:
    return (found for site in sites for found in (*at(workspace, site), *around(workspace, site)))


def is_silenced(workspace: Workspace, sites: Iterable[Site], rule: Rule) -> bool:
    return any(found.silences(rule) for found in near(workspace, sites))
