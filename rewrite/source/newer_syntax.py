"""Masks the syntax of later Pythons for this one's `ast`, without moving any character."""

from __future__ import annotations

import ast
import re
from itertools import accumulate

from rewrite.source import python2

_SIGNS = re.compile(
    r"""\btype +\w+.*=|\b(?:def|class) +\w+\[|\b[rR]?[fF][rR]?["']|[\[({]\s*\*.*\sfor\b"""
    r"|\bexcept\b.*,"
)
_LAZY = re.compile(r"(?m)^([ \t]*)(lazy +)(import|from)\b")
_UNKNOWN = "0j"  # the shortest expression whose value the analysis does not know


def respelt(text: str) -> str:
    """With what an older spelling says as well: t-strings, and lazy imports."""
    return _LAZY.sub(
        lambda line: line[1] + line[3] + " " * len(line[2]), python2.TOKEN.sub(_as_f_string, text)
    )


def mask(text: str) -> str:
    """Text that makes the same calls. Raises SyntaxError if libcst cannot read it either."""
    if not _SIGNS.search(text):
        return text
    import libcst as cst
    from libcst.matchers import MatchIfTrue, findall
    from libcst.metadata import MetadataWrapper, PositionProvider

    try:
        module = cst.parse_module(text)
    except cst.ParserSyntaxError as error:
        if _parses_up_to_an_error(text, error.raw_line):
            return text
        raise SyntaxError("invalid syntax", ("", error.raw_line, 0, "")) from None
    except cst.CSTValidationError:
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

    def outermost_strings(node: cst.CSTNode) -> list[cst.CSTNode]:
        if isinstance(node, cst.FormattedString | cst.ConcatenatedString):
            return [node]
        return [string for child in node.children for string in outermost_strings(child)]

    for node in findall(module, MatchIfTrue(lambda node: True)):
        if isinstance(node, cst.TypeAlias):
            start, name = extent(node).start, extent(node.name).start
            masked[start:name] = "_" * (name - start)
        elif isinstance(node, cst.TypeParameters):
            masked[extent(node)] = _continued(_blank(text[extent(node)]))
        elif isinstance(node, cst.ExceptHandler | cst.ExceptStarHandler):
            if isinstance(node.type, cst.Tuple) and not node.type.lpar:
                masked[extent(node.type)] = text[extent(node.type)].replace(",", "|")
        elif isinstance(node, cst.BaseComp):
            is_mapping = type(node).__name__ == "StarredDictComp"  # which an older libcst lacks
            if is_mapping or isinstance(getattr(node, "elt", None), cst.StarredElement):
                star = text.index("*", extent(node).start)
                masked[star : star + 1 + is_mapping] = "~" * (1 + is_mapping)
    requote(module, "")
    for span in map(extent, outermost_strings(module)):
        if not _parses("".join(masked[span])):
            inside = _blank(text[span][1:-1])
            first = next(n for n in range(len(inside)) if inside[n : n + 2] == [" ", " "])
            inside[first : first + 2] = _UNKNOWN
            masked[span] = ["(", *inside, ")"]
    return "".join(masked)


def _parses_up_to_an_error(text: str, line: int) -> bool:
    """Whether `ast` gets about as far as libcst. It tells better what is wrong."""
    try:
        ast.parse(text)
    except SyntaxError as error:
        return not _SIGNS.search(error.text or "") or (error.lineno or 0) >= line - 1
    return True


def _as_f_string(token: re.Match[str]) -> str:
    is_template = (token["prefix"] or "").lower() in ("t", "rt", "tr")
    return re.sub("[tT]", "f", token[0], count=1) if is_template else token[0]


def _blank(text: str) -> list[str]:
    """For each character as many spaces as it has bytes, which `ast` counts."""
    return [c if c == "\n" else " " * len(c.encode()) for c in text]


def _continued(blanks: list[str]) -> list[str]:
    """Each line goes on in the next. Nothing stands behind the added character."""
    return [blank.replace("\n", "\\\n") for blank in blanks]


def _parses(string: str) -> bool:
    try:
        return bool(ast.parse(f"({string})"))
    except SyntaxError:
        return False
