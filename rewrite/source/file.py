"""One source file: its bytes, its text, its tree, and every conversion between positions."""

from __future__ import annotations

import ast
import codecs
import os
import re
import warnings
from bisect import bisect_right
from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator
from functools import cached_property
from itertools import accumulate, count
from typing import Any

from rewrite.model.location import Location
from rewrite.model.trace import Site
from rewrite.source import ipython, newer_syntax, notebook, python2
from rewrite.source.alignment import earlier_line

_CODING = re.compile(rb"^[ \t\f]*#.*?coding[:=][ \t]*([-\w.]+)")
_NEWLINE = re.compile(r"\r\n|\r|\n")
# What both parsers are given, and what `ast` needs besides.
_DIALECTS: tuple[tuple[Callable[[str], str], Callable[[str], str]], ...] = (
    (str, str),
    (python2.mask, str),
    (newer_syntax.respelt, newer_syntax.mask),
)

Splice = tuple[int, int, str]


class UnreadableError(Exception):
    """The file is not source that can be analysed; the message says why."""


class SourceFile:
    """`text` has `\\n` line ends whatever the file has, and offsets count its characters."""

    def __init__(self, path: str, data: bytes, shown: SourceFile | None = None) -> None:
        """`shown` is the file as the user has it, if this is an edit that will not be written."""
        self.path = path
        self.data = data
        self._shown = shown
        self.is_notebook = path.lower().endswith(".ipynb")
        self.encoding = _encoding_of(data)
        try:
            self._decoded = data.decode(self.encoding)
        except UnicodeDecodeError as error:
            line = data.count(b"\n", 0, error.start) + 1
            raise UnreadableError(
                f"line {line} is not valid {self.encoding}; save the file as UTF-8, or name "
                "the encoding that it really has in a `# coding: ...` comment"
            ) from None
        self.cells: list[notebook.Cell] = []
        self.derived: dict[str, Any] = {}  # what others have worked out from this text
        if self.is_notebook:
            try:
                self.cells = notebook.code_cells(self._decoded)
            except (ValueError, TypeError, AttributeError, KeyError) as error:
                raise UnreadableError(f"not a notebook that can be read: {error}") from None
            self.text = notebook.join(self.cells)
        elif path.endswith(".py") and notebook.OPENING.match(self._decoded):
            # Python would take it for a dictionary.
            raise UnreadableError("it holds a notebook, so its name has to end in .ipynb")
        else:
            self.text = self._decoded.replace("\r\n", "\n").replace("\r", "\n")

    @property
    def parts(self) -> dict[int | None, str]:
        """The text with its own line ends, or that of each code cell by its number."""
        return (
            {c.number: c.source for c in self.cells} if self.is_notebook else {None: self._decoded}
        )

    @cached_property
    def _masked_cells(self) -> list[tuple[str, bool]]:
        return [ipython.mask(cell.source, parsed) for cell in self.cells]

    @cached_property
    def broken_cells(self) -> dict[int, SyntaxError]:
        pairs = zip(self.cells, self._masked_cells, strict=True)
        return {c.number: _error_in(c.source) for c, (_, can_run) in pairs if not can_run}

    def magics(self) -> Iterator[tuple[int, str]]:
        """The lines, by number, that IPython may run code for and that `tree` has no code of."""
        yield from () if self.is_notebook else ipython.commented_out(self.text)
        if self.text != self.code or "get_ipython()" in self.text:
            prose = (cell.number for cell in self.cells if ipython.is_no_python(cell.source))
            passed_over = {*self.broken_cells, *prose}
            pairs = zip(self.lines, self.code.split("\n"), strict=False)
            for number, (line, code) in enumerate(pairs, 1):
                is_hidden = line != code and "(" not in code
                if is_hidden or code.lstrip().startswith("get_ipython()"):
                    if self.cell_line(number)[0] not in passed_over:
                        yield number, line

    @cached_property
    def runs(self) -> dict[int, ipython.Run]:
        """By line, the first `%run` of each file. `tree` has a statement `0` there."""
        found: dict[int, ipython.Run] = {}
        for number, line in self.magics() if "%run" in self.text else ():
            has_moved = ipython.changes_folder(self.text[: self.starts[number - 1]])
            if not has_moved and (run := ipython.run_by(line)):
                path = os.path.realpath(os.path.join(os.path.dirname(self.path), run.path))
                is_new = path not in (self.path, *(earlier.path for earlier in found.values()))
                if is_new and self.code[self.starts[number - 1]] == "0":
                    found[number] = run._replace(path=path)
        return found

    @cached_property
    def runnable(self) -> str:
        """The text as the user's own interpreter should compile it."""
        try:
            return self._parsed[2]
        except UnreadableError:
            return self.text

    @cached_property
    def _parsed(self) -> tuple[str, ast.Module, str]:
        """A script that was exported from a notebook, or is run cell by cell, has magics too."""
        cells, errors = "".join(code for code, _ in self._masked_cells), []
        for text in [cells] if self.is_notebook else ipython.readings(self.text):
            try:
                return *_in_any_version(text), text
            except SyntaxError as error:
                errors.append(error)
        latest = max(errors, key=lambda error: error.lineno or 0)
        line = min(latest.lineno or 1, len(self.starts))
        raise UnreadableError(f"syntax error at {self.place(line)}: {latest.msg}")

    @property
    def code(self) -> str:
        """Python 3 text in which everything stands at the same offset as in `text`."""
        return self._parsed[0]

    @property
    def tree(self) -> ast.Module:
        return self._parsed[1]

    @cached_property
    def lines(self) -> list[str]:
        return self.text.split("\n")

    @cached_property
    def repeats(self) -> list[int]:
        """For each line, how many before it read the same."""
        seen: dict[str, Iterator[int]] = defaultdict(count)
        return [next(seen[line.strip()]) for line in self.lines]

    @cached_property
    def starts(self) -> list[int]:
        return [0, *accumulate(len(line) + 1 for line in self.lines[:-1])]

    def offset(self, line: int, byte_column: int) -> int:
        text = self.lines[line - 1]
        column = byte_column if text.isascii() else len(text.encode()[:byte_column].decode())
        return self.starts[line - 1] + column

    def extent(self, site: Site) -> tuple[int, int]:
        return self.offset(site.line, site.column), self.offset(site.end_line, site.end_column)

    def cell_line(self, line: int) -> tuple[int | None, int]:
        """The notebook cell that holds a line, and the line's number in it."""
        if not self.cells:
            return None, line
        index = max(bisect_right(self._separators, line) - 1, 0)
        return self.cells[index].number, max(line - self._separators[index], 1)

    @cached_property
    def _separators(self) -> list[int]:
        """The line above each cell."""
        return list(accumulate((c.source.count("\n") + 2 for c in self.cells[:-1]), initial=1))

    def cited(self, line: int) -> tuple[int | None, int]:
        """The cell and line under which the user finds a line."""
        if not self._shown:
            return self.cell_line(line)
        return self._shown.cell_line(earlier_line(self._shown.text, self.text, line))

    def place(self, line: int) -> str:
        cell, line = self.cited(line)
        return f"line {line}" if cell is None else f"cell {cell}, line {line}"

    def location(self, start: int, end: int, label: str = "") -> Location:
        first, last = bisect_right(self.starts, start), bisect_right(self.starts, end)
        cell, line = self.cell_line(first)
        column, end_column = start - self.starts[first - 1] + 1, end - self.starts[last - 1] + 1
        text = self.lines[first - 1]
        return Location(self.path, line, column, line + last - first, end_column, cell, text, label)

    def saved_with(self, splices: Iterable[Splice]) -> bytes:
        """The file with ranges of `text` replaced, and every other byte as it was."""
        ordered = sorted(splices, key=lambda splice: splice[:2])
        if self.is_notebook:
            module = spliced(self.text, ordered)
            if module.count(f"\n{notebook.SEPARATOR}\n") != len(self.cells) - 1:
                raise UnreadableError("the edit would span notebook cells")
            for start, end, text in ordered if self._prompted else ():
                cell = self.location(start, end).cell
                if cell in self._prompted and "\n" in self.text[start:end] + text:
                    raise UnreadableError(f"cell {cell} has prompts; take them off first")
            decoded = notebook.rewrite(self._decoded, module)
        else:
            decoded = spliced(self._decoded, self._with_real_line_ends(ordered))
        try:
            if self._decoded.encode(self.encoding) == self.data:
                return decoded.encode(self.encoding)
        except UnicodeEncodeError:
            pass
        raise UnreadableError(f"it cannot be written back in {self.encoding} without change")

    @cached_property
    def _prompted(self) -> set[int]:
        return {cell.number for cell in self.cells if ipython.has_prompts(cell.source)}

    @cached_property
    def _line_ends(self) -> tuple[list[str], list[int]]:
        """Each line's own, and how many characters `text` lacks before that line."""
        ends = _NEWLINE.findall(self._decoded) or ["\n"]
        return ends, [0, *accumulate(len(end) - 1 for end in ends)]

    def _with_real_line_ends(self, splices: list[Splice]) -> list[Splice]:
        (ends, extra), moved = self._line_ends, []
        for start, end, text in splices:
            first, last = bisect_right(self.starts, start) - 1, bisect_right(self.starts, end) - 1
            newline = ends[min(first, len(ends) - 1)]
            moved.append((start + extra[first], end + extra[last], text.replace("\n", newline)))
        return moved


def _encoding_of(data: bytes) -> str:
    if data.startswith(codecs.BOM_UTF8):
        return "utf-8-sig"
    for line in data[:1000].splitlines()[:2]:
        if declared := _CODING.match(line):
            name = re.sub(r"-(unix|dos|mac)$", "", declared[1].decode())
            try:
                b" ".decode(name)
            except (LookupError, UnicodeError):
                raise UnreadableError(f"it declares the unknown encoding {name!r}") from None
            return name
    return "utf-8"


def as_saved(text: bytes | str) -> bytes:
    """An editor's text in the encoding that it declares. Text that does not fit will not parse."""
    if isinstance(text, bytes):
        return text
    data = text.encode(errors="surrogatepass")
    try:
        return data if text.startswith("\ufeff") else text.encode(_encoding_of(data))
    except (UnreadableError, UnicodeEncodeError):
        return b"\0" + data


def _in_any_version(code: str) -> tuple[str, ast.Module]:
    """The code as libcst can read it, and its tree. Raises the error that comes latest."""
    errors = []
    with warnings.catch_warnings():
        warnings.simplefilter("ignore")
        for respell, mask in _DIALECTS:
            try:
                respelt = respell(code)
                return respelt, _parse(mask(respelt))
            except SyntaxError as error:
                errors.append(error)
    raise max(errors, key=lambda error: error.lineno or 0)


def _error_in(cell: str) -> SyntaxError:
    try:
        _in_any_version(list(ipython.readings(cell))[-1])
    except SyntaxError as error:
        return error
    return SyntaxError("invalid syntax")


def parsed(code: str) -> ast.Module | None:
    try:
        return _in_any_version(code)[1]
    except SyntaxError:
        return None


def _parse(code: str) -> ast.Module:
    try:
        return ast.parse(code)
    except IndentationError:
        if "\t" not in code:
            raise
        return python2.parse_with_tab_stops(code)
    except (RecursionError, MemoryError):
        raise UnreadableError("it is nested too deeply to parse") from None
    except ValueError as error:
        raise UnreadableError(str(error)) from None


def spliced(text: str, splices: Iterable[Splice]) -> str:
    pieces, position = [], 0
    for start, end, replacement in splices:
        if start < position:
            raise UnreadableError("two edits overlap")
        pieces += [text[position:start], replacement]
        position = end
    return "".join(pieces) + text[position:]
