"""Masks what only IPython understands, without moving any character.

IPython's own transformer loses positions, and so cannot serve a text that is edited.
"""

from __future__ import annotations

import re
from collections.abc import Callable, Iterator
from typing import NamedTuple

from rewrite.source import python2
from rewrite.source.notebook import SEPARATOR

# Databricks writes a cell's language with one `%`.
_CELL_MAGIC = re.compile(r"\s*%(?:%|(?=md\b|(?:sql|sh|scala|r|fs) *\n))(\w+)")
_RUN_THEIR_CELL = ("time", "timeit", "capture", "prun", "pyspark")
_TIMED = re.compile(r"(\s*)([\w.,() ]+=\s*)?(%(?:time|prun) +)(?=[^-\s])")
_CAPTURED = re.compile(r"""\s*(?:[\w.,()\[\] ]|(?<=\[)['"]\w*['"])+=\s*(?=[%!])""")
_ESCAPED = re.compile(
    r"(\s*)(?:[%?](?![\s=])|% +[a-z]|[/,;][A-Za-z_]|!(?!=)|[\w.*]+\?{1,2}\s*$"
    r"""|(?:pip|conda|cd|ls|pwd|mkdir|cat|cp|mv|rm) +(?!-=|/=|/ |- )[\w/.~"'-])"""  # with no `%`
)
_PROMPT = re.compile(r"^(?:>>>|\.\.\.|In \[\d+\]:| *\.{3,}:)(?: |$)", re.MULTILINE)
# Patterns that most runs do not need. In a script, a cell ends where `# %%` begins the next.
_FOREIGN_CELL = rf"(?m)^(# ?%%.*\n)(%%(?!{'|'.join(_RUN_THEIR_CELL)})\w+.*\n(?:(?!# ?%%).*\n)*)"
# As Colab, jupytext and Databricks export a magic that runs code.
_COMMENTED_OUT = (
    r"(?m)^[ \t]*# %(?:time|prun|run) .*"
    rf"|^# %%(?:{'|'.join(_RUN_THEIR_CELL)})\b.*(?:\n#.*)*"
    r"|^# MAGIC %(?:python|run)\b.*(?:\n# MAGIC.*)*"
)
_RUN = r"""%run +(-i +)?(?:(['"])([^'"]+)\2|(\w[^\s$]*|\.[^\s$]+))\s*(#.*)?"""
_CONTINUED = re.compile(r"(?:.*\\\n)*.*")
_COMMAND = re.compile(r"\s*(?:#.*\n\s*)*[a-z_]+ +[^\s=(].*\s*")  # a magic typed with no `%`


class Run(NamedTuple):
    """A file that `%run` names. Unless it `shares_names`, they are copied when it has ended."""

    path: str
    shares_names: bool


def mask(source: str, parses: Callable[[str], object]) -> tuple[str, bool]:
    """A cell with the line before it, and whether it can run. Jupyter runs the others anyway."""
    magic, heading = _CELL_MAGIC.match(source), SEPARATOR
    if has_prompts(source):
        source = _PROMPT.sub(lambda prompt: " " * len(prompt[0]), source)
    if not magic or magic[1] in _RUN_THEIR_CELL:
        if re.match(r"(?:[ \t]*\n)*[ \t]+[^\s#]", source):  # IPython takes a margin off
            heading = "if 1:#".ljust(len(SEPARATOR))
        for code in readings(source):
            for head in dict.fromkeys((SEPARATOR, heading)):
                if parses(text := f"{head}\n{code}\n"):
                    return text, True
    blank = re.sub(r"[^\n]", " ", source)
    return f"{SEPARATOR}\n{blank}\n", bool(magic or _COMMAND.fullmatch(source))


def run_by(line: str) -> Run | None:
    """For a `%run` that is in no block, and gives its file no arguments."""
    if not (found := re.fullmatch(_RUN, line)):
        return None
    path = found[3] or found[4]
    is_notebook = path.lower().endswith(".ipynb")
    path += "" if is_notebook or path.endswith(".py") else ".py"
    return Run(path, bool(found[1]) or is_notebook)


def changes_folder(source: str) -> bool:
    return bool(re.search(r"(?m)^\s*(%?cd|%pushd) |\bchdir\(", source))


def has_prompts(source: str) -> bool:
    """As code has that was pasted from a console. IPython takes them off."""
    return bool(re.match(r"\n*(?:>>>|In \[\d+\]:) ", source))


def is_no_python(source: str) -> bool:
    """As a cell of `%%bash` or `%%markdown` is."""
    magic = _CELL_MAGIC.match(source)
    is_python = re.match(r"\s*%%.*(python|\.py\b)", source)
    return bool(magic and magic[1] not in _RUN_THEIR_CELL and not is_python)


def commented_out(script: str) -> Iterator[tuple[int, str]]:
    """The lines, by number, that an export has made comments of."""
    if "# %" not in script and "# MAGIC" not in script:
        return
    for block in re.finditer(_COMMENTED_OUT, script):
        lines = (line.lstrip("# \t").removeprefix("MAGIC") for line in block[0].split("\n"))
        yield from enumerate(lines, script.count("\n", 0, block.start()) + 1)


def readings(source: str) -> Iterator[str]:
    """As it stands, and then with ever more taken for magics."""
    yield source
    source = re.sub(_FOREIGN_CELL, lambda cell: cell[1] + re.sub(r".", " ", cell[2]), source)
    yield from (_without_magics(source, keeps_timed) for keeps_timed in (True, False))


def _without_magics(source: str, keeps_timed: bool) -> str:
    start = 0
    while start < len(source):
        line = _CONTINUED.match(source, start)[0]  # type: ignore[index]
        first = line.partition("\n")[0]
        if (code := _code_of(first, keeps_timed)) is not None:
            rest = line[len(code) :]
            rest = re.sub(r".", " ", rest) if len(code) < len(first) else rest
            source = source[:start] + code + rest + source[start + len(line) :]
        start = _next_statement(source, start)
    return source


def _next_statement(source: str, start: int) -> int:
    depth = 0
    for token in python2.TOKEN.finditer(source, start):
        depth += (token[0] in ("(", "[", "{")) - (token[0] in (")", "]", "}"))
        if token[0] == "\n" and depth <= 0:
            return token.end()
    return len(source)


def _code_of(line: str, keeps_timed: bool) -> str | None:
    """None for a line that is Python already."""
    if keeps_timed and (timed := _TIMED.match(line)):
        return (timed[1] + (timed[2] or "0;")).ljust(timed.end()) + line[timed.end() :]
    if captured := _CAPTURED.match(line):
        return captured[0] + "[]"
    escaped = _ESCAPED.match(line)
    return escaped and escaped[1] + "0"
