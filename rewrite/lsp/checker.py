"""Keeps the diagnostics of the open documents current, one analysis at a time."""

from __future__ import annotations

import asyncio
import gc
import logging
import threading
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from typing import TypeVar

from lsprotocol import types
from pygls.lsp.server import LanguageServer

from rewrite import api
from rewrite.lsp import presenting
from rewrite.lsp.documents import Documents

T = TypeVar("T")
_STACK_BYTES = 64 << 20  # the analysis recurses deeply


class Checker:
    """`findings` are by the open document from which the analysis reached them."""

    def __init__(self, server: LanguageServer, documents: Documents) -> None:
        self.server, self.documents = server, documents
        self.findings: dict[str, tuple[api.Finding, ...]] = {}
        self._cache = api.Cache()
        self._pending: dict[str, None] = {}
        self._shown: dict[str, tuple[int | None, list[types.Diagnostic]]] = {}
        self._complaints: dict[str, str] = {}
        self._warm: set[str] = set()
        self._task: asyncio.Task[None] | None = None
        threading.stack_size(_STACK_BYTES)
        self._thread = ThreadPoolExecutor(1)

    def options(self, documents: Documents, *at: api.Location) -> api.Options:
        """With no `run`, whatever the settings say: nothing here may run the user's code."""
        buffers = documents.buffers()
        return api.Options(buffers=buffers, cache=self._cache, force_exclude=True, at=at)

    async def analyse(self, work: Callable[[], T]) -> T:
        return await asyncio.get_running_loop().run_in_executor(self._thread, work)

    def depends(self, entry: str, path: str) -> bool:
        return entry == path or self._cache.may_read(entry, path)

    def refresh(self, changed: str | None = None) -> None:
        """The document that changed comes first, then those that may depend on it."""
        others = [p for p in self.documents.parts if not changed or self.depends(p, changed)]
        self._pending = dict.fromkeys([*filter(None, [changed]), *self._pending, *others])
        if not self._task or self._task.done():
            self._task = asyncio.create_task(self._work())

    async def settled(self) -> None:
        while self._task and not self._task.done():
            await asyncio.shield(self._task)

    async def _work(self) -> None:
        while self._pending:
            del self._pending[path := next(iter(self._pending))]
            found = await self._check(path) if path in self.documents.parts else ()
            self.findings[path] = found
            if not found:
                del self.findings[path]
            if path not in self._pending:
                self._publish()
            # Garbage is collected once the diagnostics are out, while nobody waits.
            if path not in self._warm:
                self._warm.add(path)
                await self.analyse(_set_aside_what_lasts)
            elif not self._pending:
                self._thread.submit(gc.collect)

    async def _check(self, path: str) -> tuple[api.Finding, ...]:
        options = self.options(self.documents)
        try:
            report = await self.analyse(lambda: api.check([path], options))
        except Exception as error:  # one file must not end the diagnostics of the others
            if not isinstance(error, api.ReusefixError):
                logging.exception("the analysis of %s failed", path)
            if str(error) not in self._complaints.values():
                message = types.ShowMessageParams(types.MessageType.Error, f"reusefix: {error}")
                self.server.window_show_message(message)
            self._complaints[path] = str(error)
            return ()
        self._complaints.pop(path, None)
        return report.findings

    def current(self) -> dict[tuple[api.Location, str], tuple[str, api.Finding]]:
        """Each finding once, with its entry. One that a caller leads to knows the most."""
        pairs = [(path, finding) for path, found in self.findings.items() for finding in found]
        pairs.sort(key=lambda pair: (pair[1].intent is not None, pair[0] != pair[1].location.path))
        return {(f.location, f.rule.code): (path, f) for path, f in pairs}

    def _publish(self) -> None:
        """What awaits its turn may point at lines that have moved, and is left as it was shown."""
        versions = {uri: document.version for uri, document in self.documents.by_uri.items()}
        wanted: dict[str, list[types.Diagnostic]] = {uri: [] for uri in (*self._shown, *versions)}
        waiting = {uri for path in self._pending for uri in self.documents.parts.get(path, ())}
        for tab, path in self.documents.tabs.items():  # the other tab's text was the one checked
            waiting |= {tab} - set(self.documents.alike(self.documents.parts[path][0]))
        for path, finding in self.current().values():
            try:
                uri = self.documents.locate(finding.location).uri
                for tab in self.documents.alike(uri):
                    wanted.setdefault(tab, []).append(
                        presenting.diagnostic(finding, self.documents)
                    )
            except LookupError:  # its cell has just been deleted
                continue
            waiting |= {uri} if path in self._pending else set()
        for uri, diagnostics in wanted.items():
            state = (versions.get(uri), diagnostics)
            if uri not in waiting and self._shown.get(uri) != state:
                self._shown[uri] = state
                self.server.text_document_publish_diagnostics(
                    types.PublishDiagnosticsParams(uri, diagnostics, state[0])
                )
            if self._shown.get(uri) == (None, []):
                del self._shown[uri]


def _set_aside_what_lasts() -> None:
    """A document's first analysis loads its imports, whose trees make every collection slow."""
    gc.unfreeze()
    gc.collect()
    gc.freeze()
