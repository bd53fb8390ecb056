"""The project's files as one run sees them: read once, with pending edits laid over."""

from __future__ import annotations

import ast
import os
from collections.abc import Callable, Container, Hashable, Iterable, Iterator, Mapping
from contextlib import suppress
from functools import cached_property

from rewrite.model.finding import Change
from rewrite.model.location import Location
from rewrite.model.trace import Site
from rewrite.source.file import SourceFile, Splice, UnreadableError
from rewrite.source.syntax import Syntax

MAX_SOURCE_BYTES = 5_000_000
MAX_NOTEBOOK_BYTES = 50_000_000  # mostly outputs, which are not analysed

FileSplice = tuple[str, int, int, str]


class Workspace:
    """Never changes: `edited` returns a new one that shares the files already read."""

    def __init__(self, root: str, buffers: dict[str, bytes] | None = None) -> None:
        self.root = root
        self.buffers = {} if buffers is None else buffers
        self.overlay: dict[str, SourceFile] = {}
        self._read: dict[str, SourceFile | UnreadableError] = {}
        self._data: dict[str, bytes] = {}
        self.watch: Callable[[str], None] = lambda path: None  # told before a path is read
        self.sources: Callable[[], Iterable[str]] = lambda: list(self._read)  # all of the project
        self.obeyed_comments: Callable[[], Container[tuple[str, int]]] = lambda: ()  # their keys
        self.searches = 0  # how often all of those have been gone through
        self.will_be_written = False  # if not, messages cite the lines of the files as read

    @property
    def opened(self) -> Iterable[str]:
        return self._read.keys()

    @cached_property
    def state(self) -> Hashable:
        """Equal for workspaces of one project that have the same text."""
        return frozenset((path, file.data) for path, file in self.overlay.items())

    def mentioning(self, text: str) -> list[SourceFile]:
        """The project's files that have it."""
        self.searches += 1
        return [file for file in self._readable if text in file.text]

    @cached_property
    def _readable(self) -> list[SourceFile]:
        return list(self.readable(self.sources()))

    def readable(self, paths: Iterable[str]) -> Iterator[SourceFile]:
        for path in paths:
            with suppress(UnreadableError):  # it is reported when its turn comes
                yield self.file(path)

    def inherit(self, earlier: Workspace, unchanged: Container[str]) -> None:
        self._read = {path: file for path, file in earlier._read.items() if path in unchanged}

    def file(self, path: str) -> SourceFile:
        """Raises UnreadableError."""
        return self.overlay.get(path) or self.original(path)

    def original(self, path: str) -> SourceFile:
        if path not in self._read:
            self.watch(path)
            try:
                self._read[path] = SourceFile(path, self._bytes(path))
            except UnreadableError as error:
                self._read[path] = error
        found = self._read[path]
        if isinstance(found, UnreadableError):
            raise found.with_traceback(None)
        return found

    def _bytes(self, path: str) -> bytes:
        if path not in self._data:
            self._data[path] = self.buffers[path] if path in self.buffers else _read(path)
        return self._data[path]

    def data(self, path: str) -> bytes | None:
        """A file's bytes, which are read once; None if it cannot be read."""
        try:
            return self._bytes(path)
        except UnreadableError:
            return None

    def reopened(self) -> Workspace:
        """The same files, without the memory that parsing them took."""
        other = Workspace(self.root, self.buffers)
        other.overlay, other.sources, other._data = self.overlay, self.sources, self._data
        return other

    def syntax(self, path: str) -> Syntax:
        file = self.file(path)
        if "syntax" not in file.derived:
            file.derived["syntax"] = Syntax(file)
        return file.derived["syntax"]  # type: ignore[no-any-return]

    def node(self, site: Site) -> ast.AST | None:
        return self.syntax(site.file).node(site)

    def place(self, site: Site, beside: Site) -> str:
        """For a sentence about a finding at `beside`."""
        line = self.file(site.file).place(site.line)
        return line if site.file == beside.file else f"{line} of {os.path.basename(site.file)}"

    def location(self, site: Site, label: str = "") -> Location:
        node = self.node(site)
        if isinstance(node, ast.With):
            site = self.syntax(site.file).site(node.items[-1].context_expr)
        file = self.file(site.file)
        start, end = file.extent(site)
        if isinstance(node, ast.For | ast.comprehension):
            start = max(file.text.rfind("for", 0, start + 3), 0)
            end = self.syntax(site.file).extent(node.iter)[1]
        return file.location(start, end, label)

    def edited(self, edits: Iterable[FileSplice]) -> Workspace:
        """Raises UnreadableError if the edits overlap or the result does not parse."""
        other = Workspace(self.root, self.buffers)
        other._read, other.watch = self._read, self.watch
        other.overlay, other.sources = dict(self.overlay), self.sources
        other.will_be_written, other.obeyed_comments = self.will_be_written, self.obeyed_comments
        for path, change in self.changes_by(edits).items():
            shown = None if self.will_be_written else self.original(path)
            other.overlay[path] = SourceFile(path, change.after, shown)
            other.overlay[path].tree  # noqa: B018 - parsing is the check
        return other

    def changes_by(self, edits: Iterable[FileSplice]) -> dict[str, Change]:
        files = ((self.file(path), splices) for path, splices in _by_path(edits).items())
        return {file.path: Change(file.data, file.saved_with(splices)) for file, splices in files}

    def differs_in(self, other: Workspace, paths: Iterable[str]) -> bool:
        return any(self.overlay.get(path) is not other.overlay.get(path) for path in paths)

    def changes(self) -> dict[str, Change]:
        pairs = {p: Change(self.original(p).data, file.data) for p, file in self.overlay.items()}
        return {path: change for path, change in pairs.items() if change.before != change.after}


class PendingChanges(Mapping[str, Change]):
    """Made when asked for, or else each repair of a file would hold a copy of it."""

    def __init__(self, workspace: Workspace, edits: Iterable[FileSplice]) -> None:
        self._splices = _by_path(edits)
        self._before = {path: workspace.file(path).data for path in self._splices}

    def __getitem__(self, path: str) -> Change:
        before = self._before[path]
        return Change(before, SourceFile(path, before).saved_with(self._splices[path]))

    def __iter__(self) -> Iterator[str]:
        return iter(self._before)

    def __len__(self) -> int:
        return len(self._before)


def _by_path(edits: Iterable[FileSplice]) -> dict[str, list[Splice]]:
    found: dict[str, list[Splice]] = {}
    for path, start, end, text in edits:
        found.setdefault(path, []).append((start, end, text))
    return found


def _read(path: str) -> bytes:
    limit = MAX_NOTEBOOK_BYTES if path.lower().endswith((".ipynb", ".json")) else MAX_SOURCE_BYTES
    try:
        if not os.path.isfile(path):
            raise UnreadableError("it is not a regular file")
        if os.path.getsize(path) > limit:
            raise UnreadableError(f"it is larger than the limit of {limit // 1_000_000} MB")
        with open(path, "rb") as stream:
            return stream.read()
    except OSError as error:
        raise UnreadableError(error.strerror or str(error)) from None
