"""The comments with which a user answers or silences a finding."""

from __future__ import annotations

import ast
import re
from collections.abc import Iterable, Iterator

from rewrite.model.trace import Site
from rewrite.source.workspace import Workspace

_STRING = re.compile(r"\"(?:\\.|[^\"\\])*\"|'(?:\\.|[^'\\])*'")
_DIRECTIVE = re.compile(r"#\s*reusefix:\s*([\w-]+)")
_NOQA = re.compile(r"#\s*noqa:\s*([A-Z]+\d+(?:[\s,]+[A-Z]+\d+)*)", re.IGNORECASE)


def comment_of(line: str) -> str:
    _, mark, comment = (_STRING.sub("", line) if "#" in line else "").partition("#")
    return mark + comment


def _comments(workspace: Workspace, sites: Iterable[Site]) -> Iterator[str]:
    """Those on a site's lines (a block's header only), and one standing alone above it."""
    for site in sites:
        lines, node = workspace.file(site.file).lines, workspace.node(site)
        last = site.end_line
        if isinstance(node, ast.With | ast.For | ast.While):
            last = max(site.line, node.body[0].lineno - 1)
        yield from map(comment_of, lines[site.line - 1 : last])
        if site.line > 1 and lines[site.line - 2].lstrip().startswith("#"):
            yield lines[site.line - 2]


def directives(workspace: Workspace, sites: Iterable[Site]) -> list[str]:
    return [word for text in _comments(workspace, sites) for word in _DIRECTIVE.findall(text)]


def is_silenced(workspace: Workspace, sites: list[Site], code: str) -> bool:
    listed = (codes for text in _comments(workspace, sites) for codes in _NOQA.findall(text))
    by_code = any(code in re.split(r"[\s,]+", codes.upper()) for codes in listed)
    return by_code or "ignore" in directives(workspace, sites)
