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
_WORDS = (*Intent, _IGNORE)
_KNOWN = "|".join(_WORDS)
_STRING = re.compile(r"\"(?:\\.|[^\"\\])*\"|'(?:\\.|[^'\\])*'")
_CODE = re.compile(rf"(?:{_STRING.pattern}|[^#])*")
# Slips of the keyboard are forgiven, since `fix` would otherwise edit what the user has ruled out.
# Without a colon it may be prose, so only a word of ours counts.
_DIRECTIVE = re.compile(
    rf"\br[esu]{{4}}[-_]?fix(?:\s*[:=\uff1a]\s*|\s+(?=(?:{_KNOWN})\b))[\"'`]?"
    rf"(?P<words>[\w-]+(?:\s*[,/|]\s*(?:{_KNOWN})\s*$)?)(?:\s*[\[(=]\s*(?P<rules>RF[\w\s,]*))?",
    re.IGNORECASE,
)
_NOQA = re.compile(r"#\s*noqa\b:?\s*(\w[\w\s,-]*)", re.IGNORECASE)
_DEFINITIONS = (ast.FunctionDef, ast.AsyncFunctionDef, ast.ClassDef)


class Directive(NamedTuple):
    """`rules` are those that `ignore` is for; all, if there are none."""

    line: int
    word: str
    rules: tuple[str, ...] = ()


def comment_of(line: str) -> str:
    return _CODE.sub("", line, count=1) if "#" in line else ""


def _all_in(file: SourceFile) -> dict[int, list[Directive]]:
    if __name__ not in file.derived:
        comments = ((n, comment_of(line)) for n, line in enumerate(file.lines, 1) if "#" in line)
        file.derived[__name__] = {n: d for n, text in comments if (d := list(_read(n, text)))}
    found: dict[int, list[Directive]] = file.derived[__name__]
    return found


def _read(line: int, comment: str) -> Iterator[Directive]:
    for found in _DIRECTIVE.finditer(comment):
        rules = tuple(re.findall(r"\w+", (found["rules"] or "").upper()))
        yield from (
            Directive(line, w.lower(), rules) for w in re.findall(r"[\w-]+", found["words"])
        )
    for listed in _NOQA.findall(comment):
        codes = re.findall(r"\bRF\d+", listed.upper()) + re.findall(r"\w+(?:-\w+)+", listed)
        yield from [Directive(line, _IGNORE, tuple(codes))] if codes else ()


def _comments_above(file: SourceFile, line: int) -> Iterator[int]:
    return takewhile(lambda n: file.lines[n - 1].lstrip().startswith("#"), range(line - 1, 0, -1))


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
    opening = file.tree.body[0] if file.tree.body else None
    if isinstance(opening, ast.Import | ast.ImportFrom) or ast.get_docstring(file.tree):
        yield from range(1, opening.lineno if opening else 0)


def at(workspace: Workspace, site: Site) -> list[Directive]:
    known = _all_in(workspace.file(site.file))
    return [d for n in _lines_of(workspace, site) for d in known.get(n, ())] if known else []


def around(workspace: Workspace, site: Site) -> list[Directive]:
    known = _all_in(workspace.file(site.file))
    return [d for n in _lines_around(workspace, site) for d in known.get(n, ())] if known else []


def is_silenced(workspace: Workspace, sites: Iterable[Site], rule: Rule) -> bool:
    return any(
        found.word == _IGNORE and (not found.rules or any(selects(s, rule) for s in found.rules))
        for site in sites
        for found in (*at(workspace, site), *around(workspace, site))
    )


def unclear(workspace: Workspace, sites: list[Site]) -> str | None:
    """Why a comment at these places cannot be obeyed. It may well forbid the repair."""
    for site in sites:
        own = at(workspace, site)
        intents = [found for found in own if found.word in tuple(Intent)]
        for found in (*own, *around(workspace, site)):
            is_contrary = site == sites[0] and found in intents and found.word != intents[0].word
            if is_contrary or found.word not in _WORDS:
                why = (
                    f"contradicts `{intents[0].word}`"
                    if is_contrary
                    else f"is none of {', '.join(f'`{word}`' for word in _WORDS)}"
                )
                return f"{cited(workspace, found, site, sites[0])} {why}"
    return None


def cited(workspace: Workspace, found: Directive, site: Site, beside: Site) -> str:
    place = workspace.place(site._replace(line=found.line), beside)
    return f"the comment `# reusefix: {found.word}` at {place}"
