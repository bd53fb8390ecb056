"""Masks what only IPython understands, without moving any character.

IPython's own transformer loses positions, and so cannot serve a text that is edited.
"""

from __future__ import annotations

import re
from collections.abc import Callable

from rewrite.source.notebook import SEPARATOR

_CELL_MAGIC = re.compile(r"\s*%%(\w+)")
_RUN_THEIR_CELL = ("time", "timeit", "capture", "prun")
_TIMED = re.compile(r"(\s*)([\w.,() ]+=\s*)?(%(?:time|prun) +)(?=[^-\s])")
_CAPTURED = re.compile(r"""\s*[\w.,()\[\]'" ]+=\s*(?=[%!])""")
_ESCAPED = re.compile(r"(\s*)(?:[%?](?![\s=])|% +[a-z]|[/,;][A-Za-z_]|!(?!=)|[\w.*]+\?{1,2}\s*$)")
_TEXT = re.compile(r"""\"\"\".*?(\"\"\"|$)|'{3}.*?('{3}|$)|"[^"]*"|'[^']*'|#.*""")
_COMMAND = re.compile(r"\s*(?:#.*\n\s*)*[a-z_]+ +[^\s=(].*\s*")  # a magic typed with no `%`


def mask(source: str, parses: Callable[[str], bool]) -> tuple[str, bool]:
    """A cell with the line before it, and whether it can run. Jupyter runs the others anyway."""
    magic, heading = _CELL_MAGIC.match(source), SEPARATOR
    if not magic or magic[1] in _RUN_THEIR_CELL:
        if re.match(r"\n*[ \t]+[^\s#]", source):  # IPython takes a margin off
            heading = "if 1:#".ljust(len(SEPARATOR))
        for code in (source, _without_magics(source, True), _without_magics(source, False)):
            for head in dict.fromkeys((SEPARATOR, heading)):
                if parses(text := f"{head}\n{code}\n"):
                    return text, True
    blank = re.sub(r"[^\n]", " ", source)
    return f"{SEPARATOR}\n{blank}\n", bool(magic or _COMMAND.fullmatch(source))


def is_command(line: str) -> bool:
    return bool(re.match(r"\s*[%!]+ *[\w./]", line))


def _without_magics(source: str, keeps_timed: bool) -> str:
    lines, is_continued, depth = source.split("\n"), False, 0
    for index, line in enumerate(lines):
        begins = depth <= 0 and not (index and lines[index - 1].endswith("\\"))
        code = "" if is_continued else _code_of(line, keeps_timed) if begins else None
        is_continued = code is not None and len(code) < len(line) and line.endswith("\\")
        lines[index] = line if code is None else code.ljust(len(line))
        plain = _TEXT.sub("", lines[index])
        depth += sum(map(plain.count, "([{")) - sum(map(plain.count, ")]}"))
    return "\n".join(lines)


def _code_of(line: str, keeps_timed: bool) -> str | None:
    """None for a line that is Python already."""
    if keeps_timed and (timed := _TIMED.match(line)):
        return (timed[1] + (timed[2] or "0;")).ljust(timed.end()) + line[timed.end() :]
    if captured := _CAPTURED.match(line):
        return captured[0] + "[]"
    escaped = _ESCAPED.match(line)
    return escaped and escaped[1] + "0"
