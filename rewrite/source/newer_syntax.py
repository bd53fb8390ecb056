"""Masks the syntax of later Pythons for this one's `ast`, without moving any character."""

from __future__ import annotations

import ast
import re
from itertools import accumulate

from rewrite.source import python2

_SIGNS = re.compile(r"""\btype +\w+.*=|\b(?:def|class) +\w+\[|\b[rR]?[fFtT][rR]?["']""")


def mask(text: str) -> str:
    """Text that makes the same calls; the text itself if libcst cannot read it either."""
    if not _SIGNS.search(text):
        return text
    import libcst as cst
    from libcst.matchers import MatchIfTrue, findall
    from libcst.metadata import MetadataWrapper, PositionProvider

    text = python2.TOKEN.sub(_as_f_string, text)
    try:
        module = cst.parse_module(text)
    except (cst.ParserSyntaxError, cst.CSTValidationError):
        return text
    places, masked = MetadataWrapper(module, True).resolve(PositionProvider), list(text)
    starts = [0, *accumulate(len(line) + 1 for line in text.split("\n"))]

    def extent(node: cst.CSTNode) -> slice:
        first, last = places[node].start, places[node].end
        return slice(starts[first.line - 1] + first.column, starts[last.line - 1] + last.column)

    def requote(outer: cst.CSTNode, taken: str) -> None:
        """Before 3.12, a field of an f-string could hold no quote that is around it."""
        for node in outer.children:
            if not isinstance(node, cst.SimpleString | cst.FormattedString):
                requote(node, taken)
                continue
            quote, span = str(node.quote), extent(node)
            if taken and len(quote) == 1:
                free = "'" if '"' in taken else '"'
                for place in range(span.start, span.stop):
                    is_text = isinstance(node, cst.SimpleString) and text[place] in "\\#'\""
                    masked[place] = "_" if is_text else text[place]
                masked[span.start + len(node.prefix)] = masked[span.stop - 1] = quote = free
            requote(node, taken + (quote if len(quote) == 1 else " "))

    def outermost_f_strings(node: cst.CSTNode) -> list[cst.CSTNode]:
        if isinstance(node, cst.FormattedString):
            return [node]
        return [string for child in node.children for string in outermost_f_strings(child)]

    for node in findall(module, MatchIfTrue(lambda node: "Type" in type(node).__name__)):
        span = extent(node)
        if isinstance(node, cst.TypeAlias):
            name = extent(node.name).start
            masked[span.start : name] = "_" * (name - span.start)
        elif isinstance(node, cst.TypeParameters):
            masked[span] = _blank(text[span])
    requote(module, "")
    for span in map(extent, outermost_f_strings(module)):
        if not _parses("".join(masked[span])):  # what it says is then unknown
            masked[span] = "f'{_}'" + _blank(text[span][6:])
    for handler in findall(module, MatchIfTrue(lambda node: isinstance(node, cst.ExceptHandler))):
        if isinstance(caught := getattr(handler, "type", None), cst.Tuple) and not caught.lpar:
            masked[extent(caught)] = text[extent(caught)].replace(",", "|")
    return "".join(masked)


def _as_f_string(token: re.Match[str]) -> str:
    is_template = (token["prefix"] or "").lower() in ("t", "rt", "tr")
    return re.sub("[tT]", "f", token[0], count=1) if is_template else token[0]


def _blank(text: str) -> str:
    """Each line of it continues on the next."""
    return re.sub(r".\n", "\\\\\n", re.sub(r".", " ", text))


def _parses(string: str) -> bool:
    try:
        return bool(ast.parse(f"({string})"))
    except SyntaxError:
        return False
