"""Masks Python 2 syntax so that `ast` can read it, without moving any character."""

from __future__ import annotations

import ast
import re
from collections.abc import Iterator
from itertools import pairwise

TOKEN = re.compile(
    r"""(?P<comment>\#[^\n]*)
      | (?P<string>(?P<prefix>[A-Za-z]{0,2})
          (?:\"\"\"(?:\\.|[^\\])*?\"\"\"|'''(?:\\.|[^\\])*?'''
            |"(?:\\.|[^"\\\n])*"|'(?:\\.|[^'\\\n])*'))
      | (?P<number>(?:\d|\.\d)(?:[eE][-+]\d|[\w.])*)
      | (?P<name>\w+)
      | (?P<continuation>\\\n)
      | (?P<mark><>|>>|[=!<>]=|[^ \t\f])""",
    re.VERBOSE | re.DOTALL,
)
_BOUND = re.compile(r"\w+(?: *, *\w+)* *=(?!=)")
_Token = re.Match[str]


def mask(text: str) -> str:
    """Return text of the same length that is Python 3 and makes the same calls."""
    masked = list(text)

    def put(start: int, replacement: str) -> None:
        masked[start : start + len(replacement)] = replacement

    tokens = [t for t in TOKEN.finditer(text) if t.lastgroup not in ("comment", "continuation")]
    depth, statement, in_backticks, previous = 0, "", False, "\n"
    for index, token in enumerate(tokens):
        word, start = token.group(), token.start()
        following = tokens[index + 1].group() if index + 1 < len(tokens) else "\n"
        begins = depth == 0 and previous in ("\n", ";", ":")
        if begins:
            statement = word
        if token.lastgroup == "string":
            put(start, _string(word, token.group("prefix")))
        elif token.lastgroup == "number":
            put(start, _number(word))
        elif word in ("print", "exec") and begins and following not in ("\n", ";", "(", ">>", "="):
            put(start, "_" * (len(word) - 1) + ",")
        elif word in ("async", "await", "nonlocal") or (
            word in ("True", "False")
            and (previous == "." or (not depth and _BOUND.match(text, start)))
        ):
            put(start, word[:-1] + "_")
        elif word == "<>":
            put(start, "!=")
        elif word == "`":
            put(start, "]" if in_backticks else "[")
            in_backticks = not in_backticks
        elif word == "," and depth == 0 and statement == "raise":
            put(start, "|")
        elif word == "," and depth == 0 and statement == "except":
            colon = text.index(":", start) if ":" in text[start:] else start
            put(start, re.sub(r"[^\n\\]", " ", text[start:colon]))
        elif word in ("def", "lambda"):
            for begin, end in _tuple_parameters(tokens, index):
                put(begin, f"_{begin % 97}".ljust(end - begin)[: end - begin])
        depth += (word in ("(", "[", "{")) - (word in (")", "]", "}"))
        previous = word
    for start, replacement in _commas_of_bare_iterables(tokens):
        put(start, replacement)
    return "".join(masked)


def _commas_of_bare_iterables(tokens: list[_Token]) -> Iterator[tuple[int, str]]:
    """`[x for x in 1, 2]` has no room for parentheses, so its tuple becomes unknown."""
    clauses = [""]  # for each open bracket, the part of a comprehension that it has come to
    for token, following in pairwise(t for t in tokens if t.group() != "\n"):
        word = token.group()
        if word in ("(", "[", "{"):
            clauses.append("[" if word == "[" else "")
        elif word in (")", "]", "}"):
            clauses = clauses[:-1] or [""]
        elif (clauses[-1] and word in ("for", "if", "lambda")) or (clauses[-1], word) == (
            "for",
            "in",
        ):
            clauses[-1] = word
        elif (clauses[-1], word) == ("in", ","):
            yield token.start(), " " if following.group() in ("]", "for", "if") else "@"


def _string(literal: str, prefix: str) -> str:
    if prefix.lower() == "ur":
        return literal[1:] + " "
    if prefix.lower() in ("b", "br") and not literal.isascii():
        return _string(literal[1:], prefix[1:]) + " "
    if prefix.lower() in ("", "b"):  # these were no escapes in a byte string
        return re.sub(r"\\\\|\\[NuU]", lambda m: m[0] if m[0] == "\\\\" else "/" + m[0][1], literal)
    return literal


def _number(literal: str) -> str:
    digits = literal.rstrip("lL")
    if re.fullmatch(r"0[0-7]+", digits):
        digits = str(int(digits, 8))
    return digits.ljust(len(literal))


def _tuple_parameters(tokens: list[_Token], keyword: int) -> list[tuple[int, int]]:
    """The extents of parameters such as `(a, b)` in `def f((a, b), c)`."""
    is_def = tokens[keyword].group() == "def"
    first = keyword + (3 if is_def else 1)
    extents, depth, opened = [], 0, None
    for index in range(first, len(tokens)):
        word = tokens[index].group()
        if depth == 0 and word == (")" if is_def else ":"):
            break
        if word == "(" and depth == 0 and (index == first or tokens[index - 1].group() == ","):
            opened = tokens[index].start()
        depth += (word in ("(", "[", "{")) - (word in (")", "]", "}"))
        if depth == 0 and opened is not None:
            extents.append((opened, tokens[index].end()))
            opened = None
    return extents


def with_spaces(code: str) -> str:
    """Python 2 lets an indentation mix tabs and spaces, with a tab stop every eight columns."""
    return re.sub(r"(?m)^[ \t]+", lambda indent: indent[0].expandtabs(8), code)


def parse_with_tab_stops(code: str) -> ast.Module:
    spaced = with_spaces(code)
    pairs = zip(spaced.split("\n"), code.split("\n"), strict=True)
    shifts, tree = [0, *(len(new) - len(old) for new, old in pairs)], ast.parse(spaced)
    for node in ast.walk(tree):
        fields = vars(node)
        if "col_offset" in fields:
            fields["col_offset"] -= shifts[fields["lineno"]]
            fields["end_col_offset"] -= shifts[fields["end_lineno"]]
    return tree
