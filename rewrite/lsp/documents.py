"""What the editor has open, and how a place in it is named on either side."""

from __future__ import annotations

import json
import os
import tempfile
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from hashlib import sha256
from pathlib import Path
from urllib.parse import quote

from lsprotocol import types
from pygls import uris

from rewrite import api
from rewrite.lsp.lines import Lines


@dataclass(frozen=True)
class Document:
    """`version` is None for a file that is not open."""

    uri: str
    version: int | None
    text: str


def path_of(uri: str, suffix: str = ".py") -> str:
    """A document that was never saved stands alone, in a folder that does not exist."""
    if uri.startswith("file:") and (path := uris.to_fs_path(uri)):
        return os.path.realpath(path)
    name = f"reusefix-{sha256(uri.encode(errors='replace')).hexdigest()[:16]}"
    return os.path.join(os.path.realpath(tempfile.gettempdir()), name, "untitled" + suffix)


@dataclass
class Documents:
    """`parts` has for each path the URI of its document, or those of a notebook's cells.

    A file may be open under several URIs, of which the one that was last used counts.
    """

    encoding: str = "utf-16"
    by_uri: dict[str, Document] = field(default_factory=dict)
    parts: dict[str, tuple[str, ...]] = field(default_factory=dict)
    prose: frozenset[str] = frozenset()  # cells that are no Python
    tabs: dict[str, str] = field(default_factory=dict)  # the path of each URI that is no cell's
    folders: tuple[str, ...] = ()  # of the workspace, as the editor spells them

    def snapshot(self) -> Documents:
        return replace(self, by_uri=dict(self.by_uri), parts=dict(self.parts), tabs=dict(self.tabs))

    def put(self, item: types.TextDocumentItem) -> None:
        self.by_uri[item.uri] = Document(item.uri, item.version, item.text)

    def change(
        self,
        which: types.VersionedTextDocumentIdentifier,
        changes: Sequence[types.TextDocumentContentChangeEvent],
    ) -> None:
        """We ask for whole texts, but a notebook's cells come in pieces all the same."""
        if which.uri in self.by_uri:
            text = self.by_uri[which.uri].text
            for change in changes:
                span = getattr(change, "range", None)
                text = (
                    Lines(text, self.encoding).replaced(span, change.text) if span else change.text
                )
            self.by_uri[which.uri] = Document(which.uri, which.version, text)

    def place_cells(self, path: str, change: types.NotebookCellArrayChange) -> None:
        cells, old = change.cells or (), self.parts.get(path, ())
        new = (cell.document for cell in cells)
        self.parts[path] = (*old[: change.start], *new, *old[change.start + change.delete_count :])
        self.prose |= {c.document for c in cells if c.kind != types.NotebookCellKind.Code}

    def close(self, path: str) -> None:
        for uri in self.parts.pop(path, ()):
            self.by_uri.pop(uri, None)
            self.prose -= {uri}

    def open_tab(self, item: types.TextDocumentItem, path: str) -> None:
        self.put(item)
        self.tabs[item.uri], self.parts[path] = path, (item.uri,)

    def close_tab(self, uri: str) -> str:
        path = self.tabs.pop(uri, None) or path_of(uri)
        others = [other for other, shown in self.tabs.items() if shown == path]
        self.by_uri.pop(uri, None)
        if not others:
            self.close(path)
        elif uri in self.parts[path]:
            self.parts[path] = (others[-1],)
        return path

    def alike(self, uri: str) -> list[str]:
        """The URI, and the others under which the same text of its file is open."""
        same = (other for other, path in self.tabs.items() if path == self.tabs.get(uri))
        return [u for u in same if self.by_uri[u].text == self.by_uri[uri].text] or [uri]

    def holder(self, uri: str) -> str | None:
        """Asking about a tab makes it the one that counts."""
        if uri in self.tabs:
            self.parts[self.tabs[uri]] = (uri,)
        return next((path for path, parts in self.parts.items() if uri in parts), None)

    def buffers(self) -> dict[str, str]:
        return {path: self._text(path) for path in self.parts}

    def _text(self, path: str) -> str:
        if not path.lower().endswith(".ipynb"):
            return self.by_uri[self.parts[path][0]].text
        cells = [
            {"cell_type": "code", "source": self.by_uri[uri].text}
            if uri in self.by_uri and uri not in self.prose
            else {"cell_type": "markdown"}
            for uri in self.parts[path]
        ]
        return json.dumps({"cells": cells})

    def document(self, path: str, cell: int | None) -> Document:
        if path in self.parts:
            return self.by_uri[self.parts[path][(cell or 1) - 1]]
        return Document(self._uri_of(path), None, api.read(path).get(cell, ""))

    def _uri_of(self, path: str) -> str:
        """Below a folder that the editor knows, which it may reach through a link."""
        for folder in (*self.folders, *(uri.rpartition("/")[0] for uri in self.tabs)):
            if Path(path).is_relative_to(real := path_of(folder)):
                inside = Path(path).relative_to(real).as_posix()
                return f"{folder.rstrip('/')}/{quote(inside, errors='surrogateescape')}"
        return uris.from_fs_path(path) or path

    def locate(self, location: api.Location) -> types.Location:
        document = self.document(location.path, location.cell)
        return types.Location(document.uri, Lines(document.text, self.encoding).range(location))

    def edits(
        self, changes: Mapping[str, api.Change]
    ) -> list[tuple[Document, list[types.TextEdit]]]:
        found = []
        for path, change in changes.items():
            before = api.read(path, change.before)
            for cell, text in api.read(path, change.after).items():
                if text != before[cell]:
                    document = self.document(path, cell)
                    found.append((document, Lines(document.text, self.encoding).edits_to(text)))
        return found
