"""The comments with which a user answers or silences a finding."""

from __future__ import annotations

import ast
import re
from collections.abc import Iterable, Iterator
from functools import lru_cache
from itertools import takewhile
from typing import NamedTuple

from rewrite.model.fault import Intent, Rule
from rewrite.model.trace import Site
from rewrite.source.file import SourceFile, parsed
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
        for number, line in enumerate(file.lines, 1):
            said = list(_read(comment_of(line))) if "#" in line else []
            if said and not _is_commented_out(line):
                key = file.path, len(by_line)
                by_line[number] = [Directive(key, number, *one) for one in said]
    found: dict[int, list[Directive]] = file.derived[__name__]
    return found


def _is_commented_out(line: str) -> bool:
    """A line that keeps the result of a call, with a comment of its own."""
    text = line.strip()
    tree = parsed(text.lstrip("# ")) if text.startswith("#") else None
    first = tree.body[0] if tree and tree.body else None
    return isinstance(first, ast.Assign) and ast.Call in map(type, ast.walk(first))


def _read(comment: str) -> Iterator[tuple[str, tuple[str, ...]]]:
    for found in _DIRECTIVE.finditer(comment):
        rules = tuple(re.findall(r"\w+", (found["rules"] or "").upper()))
        words = re.findall(r"[\w-]+", found["words"].lower())
        if not (re.match(r" +\w", comment[found.end() :]) and _is_unlike_ours(words[0])):
            yield from ((word, rules) for word in words)
    for listed in _NOQA.findall(comment):
        codes = re.findall(r"\bRF\d+", listed.upper()) + re.findall(r"\w+(?:-\w+)+", listed)
        yield from [(_IGNORE, tuple(codes))] if codes else ()


def _is_unlike_ours(word: str) -> bool:
    """If more words follow it, it begins a remark."""
    from difflib import get_close_matches

    return not get_close_matches(word, (*WORDS, "disable", "skip"))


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
        around = {node, *syntax.ancestors(node)}
        calls = _calls_at_its_ends(statement)
        ends = [n for n in calls if not first <= n <= last and calls[n] <= around]
        yield from ends
        yield from _comments_above(file, statement.lineno) if statement.lineno in ends else ()


@lru_cache(maxsize=8)  # each call in a long statement asks
def _calls_at_its_ends(statement: ast.stmt) -> dict[int, set[ast.Call]]:
    calls = [node for node in ast.walk(statement) if isinstance(node, ast.Call)]
    return {
        line: {call for call in calls if call.lineno <= line <= (call.end_lineno or 0)}
        for line in (statement.lineno, statement.end_lineno or statement.lineno)
    }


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
            first = file.tree.body[0]  # may be the docstring, whose text is no comment
            yield from range(1, first.lineno)
            yield from range((first.end_lineno or 0) + 1, opening.lineno)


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
