"""Takes changes to nodes, and gives the ranges of text that differ. All else stays as it was."""

from __future__ import annotations

from collections import Counter
from collections.abc import Callable, Iterator, Sequence
from difflib import SequenceMatcher
from itertools import accumulate, takewhile
from typing import Any, NamedTuple

import libcst as cst

from codemods.core.code import Code, File, margin
from codemods.core.nodes import (
    Declined,
    Expression,
    N,
    Node,
    Statement,
    body_of,
    children,
    fitted,
    replaced,
    walk,
)

_CELL_MARK = "# %%"
_HANGS = "\f\f"  # white space that no margin starts with
_MASKED = "the code to move uses the syntax of Python 2 or IPython"


class Edit(NamedTuple):
    path: str
    start: int
    end: int
    text: str


def printed(nodes: Sequence[Any], indent: str = "", unit: str = "    ") -> str:
    """Statements, or one expression, as they read in a block with that indentation."""
    if isinstance(nodes[0], Expression):
        return printed([cst.SimpleStatementLine([cst.Expr(nodes[0])])], indent)[len(indent) : -1]
    module = cst.Module([] if indent else nodes, default_indent=unit)
    return (
        module.code_for_node(cst.IndentedBlock(nodes, indent=indent))[1:] if indent else module.code
    )


def bare(statement: Any) -> Any:
    return statement.with_changes(leading_lines=())


def detached(statement: Any) -> Any:
    """With only the comments that stand directly above it."""

    def is_attached(line: cst.EmptyLine) -> bool:
        is_aligned = line.indent and line.whitespace.empty
        return bool(is_aligned and line.comment and not line.comment.value.startswith(_CELL_MARK))

    comments = list(takewhile(is_attached, reversed(statement.leading_lines)))
    return statement.with_changes(leading_lines=comments[::-1])


def spans_cells(run: Sequence[Any]) -> bool:
    """Whether a notebook's cell, or a script's, begins after the first statement."""
    lines = (line for statement in run[1:] for line in statement.leading_lines)
    return any(line.comment and line.comment.value.startswith(_CELL_MARK) for line in lines)


class Editor:
    """Asking twice for one change makes it once. Insertions at one place keep their order."""

    def __init__(self, code: Code) -> None:
        self.code = code
        self.claimed: dict[tuple[Node, str], str] = {}  # new names, by scope and purpose
        self._changed: dict[Node, Node] = {}
        self._edits: dict[tuple[Edit, object], None] = {}
        self._dropped: dict[cst.Comment, Statement] = {}
        self._written: Counter[str] = Counter()
        self._methods: dict[tuple[Statement, str], cst.FunctionDef] = {}

    def replace(self, old: Expression, new: Expression) -> None:
        new = fitted(new, self.code.parent(old))
        if not self._changed.setdefault(old, new).deep_equals(new):
            raise Declined(f"{self.code.place(old)} would have to change in two ways")

    def update(self, node: N, change: Callable[[N], N]) -> None:
        """For changes that add up, such as new arguments."""
        current: Any = self._changed.get(node, node)
        if type(current) is not type(node):
            raise Declined(f"{self.code.place(node)} would have to change in two ways")
        self._changed[node] = change(current)

    def rewrite(
        self, run: Sequence[Statement], new: Sequence[Statement], level: Statement | None = None
    ) -> None:
        """The comments above the first statement stay. `level` gives another indentation."""
        old = [bare(run[0]), *run[1:]]
        text = self._print([bare(new[0]), *new[1:]], level or run[0], old)
        self._change(self.code.file(run[0]), *self._span(run[0], old), text)

    def wrap(
        self, run: Sequence[Statement], block: cst.With | cst.If, first: Sequence[Statement] = ()
    ) -> None:
        self.rewrite(
            run, [block.with_changes(body=cst.IndentedBlock([*first, bare(run[0]), *run[1:]]))]
        )

    def insert_before(
        self,
        statement: Statement,
        new: Sequence[Statement],
        gap: int = 0,
        over_comments: bool = True,
    ) -> None:
        start, _ = self._span(statement, [(detached if over_comments else bare)(statement)])
        self._splice(
            self.code.file(statement), start, start, self._print(new, statement) + "\n" * gap
        )

    def append_to_new_method(
        self, before: Statement, method: cst.FunctionDef, line: Statement
    ) -> None:
        """The method is written once, with all the lines that it is given."""
        known = self._methods.get((before, method.name.value), method)
        if not any(line.deep_equals(other) for other in body_of(known)):
            known = known.with_changes(body=cst.IndentedBlock([*body_of(known), line]))
        self._methods[before, method.name.value] = known

    def insert_after(self, statement: Statement, new: Sequence[Statement], gap: int = 0) -> None:
        _, end = self._span(statement, [bare(statement)])
        self._splice(self.code.file(statement), end, end, "\n" * gap + self._print(new, statement))

    def remove(
        self, statement: Statement, with_comments: bool = False, with_gap: bool = False
    ) -> None:
        file, old = self.code.file(statement), (detached if with_comments else bare)(statement)
        start, end = self._span(statement, [old])
        self._dropped |= dict.fromkeys(walk(old, cst.Comment, True), statement)
        above = getattr(statement, "leading_lines", ())
        is_first = self.code.block(statement)[0] is statement and len(old.leading_lines) == len(
            above
        )
        opens_a_gap = (
            with_gap or is_first or file.printed.endswith("\n\n", 0, start)
        ) and file.printed.startswith("\n", end)
        self._splice(
            file,
            start,
            end + (opens_a_gap and not file.printed.startswith(_CELL_MARK, end + 1)),
            "",
        )

    def edits(self) -> tuple[Edit, ...]:
        """Writes the new methods. A comment whose place has gone is put above its statement."""
        for (before, _), method in self._methods.items():
            self.insert_before(before, [method], gap=1)
        self._methods.clear()
        changed: dict[Any, Any] = self._changed
        for old, new in changed.items():
            if isinstance(old, Statement):
                self.rewrite([old], [new])
            else:
                file = self.code.file(old)
                self._change(file, *file.extent(old), self._print([new], old, [old]))
        changed.clear()
        for comment, statement in self._dropped.items():
            if self._written[comment.value]:
                self._written[comment.value] -= 1
            else:
                start, line = (
                    self._span(statement, [bare(statement)])[0],
                    self.code.indent(statement) + comment.value,
                )
                self._splice(self.code.file(statement), start, start, line + "\n", comment)
        self._dropped.clear()
        return tuple(edit for edit, _ in self._edits)

    def reserve_names(self) -> None:
        """Two layers that repairs have both made `self.dense` would become one."""
        for (scope, purpose), name in self.claimed.items():
            self.code.reserved.setdefault(scope, {})[name] = purpose

    def _span(self, first: Statement, run: Sequence[Any]) -> tuple[int, int]:
        file, indent = self.code.file(first), self.code.indent(first)
        text = printed(run, indent, file.module.default_indent)
        number = file.printed.count("\n", 0, self.code.start(first)) - len(run[0].leading_lines)
        if not file.printed.startswith(text, file.starts[number]):
            raise Declined(f"the statement on {self.code.place(first)} does not start its own line")
        return file.starts[number], file.starts[number] + len(text)

    def _print(self, new: Sequence[Any], place: Node, old: Sequence[Node] = ()) -> str:
        stays = {inner for node in old for inner in walk(node, None, True)}
        parts = [inner for node in new for inner in walk(node, None, True)]
        if any(self._is_masked(node, stays) for node in new):
            raise Declined(_MASKED)
        holder = self.code.statements(place)[0]
        self._dropped |= {c: holder for node in old for c in walk(node, cst.Comment, True)}
        self._written.update(part.value for part in parts if isinstance(part, cst.Comment))
        blanks = [part for part in parts if isinstance(part, cst.EmptyLine) and not part.comment]
        if len(new) == len(old) == 1 and type(new[0]) is type(old[0]) is cst.FunctionDef:
            blanks = [line for line in blanks if line not in stays]  # its body is where it was
        swaps: dict[Node, Node] = {line: line.with_changes(indent=False) for line in blanks}
        if not isinstance(new[0], Expression):
            swaps |= self._continuations(parts)
        unit = self.code.file(place).module.default_indent
        lines = printed(replaced(new, swaps), self.code.indent(place), unit).split("\n")
        for number, line in enumerate(lines[1:]):
            if line.startswith(_HANGS) and lines[number].endswith("\\"):
                lines[number + 1] = margin(lines[number]) + line.removeprefix(_HANGS)
        return "\n".join(lines)

    def _continuations(self, parts: Sequence[Node]) -> dict[Node, Node]:
        """libcst keeps the margin after a backslash as it is, so it is marked as a relative one."""
        swaps: dict[Node, Node] = {}
        for space in (part for part in parts if isinstance(part, cst.SimpleWhitespace)):
            head, newline, own = space.value.partition("\n")
            homes = (file for file in self.code.files.values() if space in file.positions)
            if newline and (file := next(homes, None)):
                outer = margin(file.lines[file.positions[space].start.line - 1])
                if own.startswith(outer):
                    swaps[space] = cst.SimpleWhitespace(f"{head}\n{_HANGS}{own[len(outer) :]}")
        return swaps

    def _is_masked(self, node: Node, stays: set[Node]) -> bool:
        """What was masked for parsing cannot be printed in another place."""
        files = [file for file in self.code.files.values() if file.text != file.masked]
        if node in stays or not files:
            return False
        if home := next((file for file in files if node in file.parents), None):
            return home.is_masked(*home.extent(node))
        return any(self._is_masked(child, stays) for child in children(node))

    def _change(self, file: File, start: int, end: int, new: str) -> None:
        """Touch only what differs, so that edits further inside stay possible."""
        for offset, old_part, new_part in _differences(file.printed[start:end], new):
            head = _common(old_part, new_part)
            tail = _common(old_part[head:][::-1], new_part[head:][::-1])
            first, last = start + offset + head, start + offset + len(old_part) - tail
            if file.is_masked(first, last):
                raise Declined(_MASKED)
            text = _as_allowed(file, first, last, new_part[head : len(new_part) - tail])
            self._splice(file, first, last, text, (start, new))

    def _splice(self, file: File, start: int, end: int, text: str, purpose: object = None) -> None:
        start, end, size = file.in_text(start), file.in_text(end), len(file.text)
        text = "\n" + text.removesuffix("\n") if start > size else text  # it has no last line end
        self._edits[Edit(file.path, min(start, size), min(end, size), text), purpose] = None


def _as_allowed(file: File, start: int, end: int, text: str) -> str:
    """A magic ends with its line. Before Python 3.12 so did an f-string, or at its quote."""
    string = file.f_string_around(start, end)
    if string and len(string.quote) == 1:
        text = text.replace(string.quote, "'" if string.quote == '"' else '"')
    elif not file.is_in_a_magic(start):
        return text
    joined, *rest = (file.printed[start - 1] + text).split("\n")
    for line in rest:
        joined += ("" if joined[-1] in "([{" else " ") + line.lstrip()
    return joined[1:]


def _common(one: str, other: str) -> int:
    return len(list(takewhile(lambda pair: pair[0] == pair[1], zip(one, other, strict=False))))


def _differences(old: str, new: str) -> Iterator[tuple[int, str, str]]:
    """Line by line where lines correspond, whatever their indentation."""
    before, after = ([line + "\n" for line in text.split("\n")] for text in (old, new))
    starts = [0, *accumulate(map(len, before))]
    stripped = ([line.strip() for line in lines] for lines in (before, after))
    for _, a, b, c, d in SequenceMatcher(None, next(stripped), next(stripped), False).get_opcodes():
        if b - a == d - c:
            parts = zip(starts[a:b], before[a:b], after[c:d], strict=True)
            yield from (part for part in parts if part[1] != part[2])
        else:
            yield starts[a], "".join(before[a:b]), "".join(after[c:d])
