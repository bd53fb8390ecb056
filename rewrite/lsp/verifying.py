"""“Verify and apply”, the one thing in the server that runs the user's code."""

from __future__ import annotations

import asyncio
import contextlib
import uuid
from collections.abc import AsyncIterator, Callable
from pathlib import Path
from typing import Any, NamedTuple

from lsprotocol import types
from pygls.lsp.server import LanguageServer

from rewrite import api
from rewrite.lsp import presenting, worker
from rewrite.lsp.documents import Documents


class Offer(NamedTuple):
    """A finding that an action was offered for, and the documents as they were then."""

    entry: str
    finding: api.Finding
    documents: Documents


async def verify_and_apply(
    server: LanguageServer, live: Documents, offer: Offer, options: dict[str, Any], versioned: bool
) -> tuple[bool, str]:
    """Whether the repair was applied, and the verdict."""
    seen = offer.documents
    if _has_changed(seen, live):
        return False, "not verified: the text changed after the action was offered"
    keywords = {**options, "buffers": seen.buffers(), "at": [offer.finding.location]}
    try:
        async with _progress(server) as progress:
            report = await worker.verify(offer.entry, keywords, progress)
    except asyncio.CancelledError:
        return False, "the verification was cancelled; nothing was changed"
    if isinstance(report, str):
        return False, f"not verified: {report}"
    if not report.changes:
        return False, _why_not(report, offer.finding)
    on_disk = {path: change for path, change in report.changes.items() if path not in live.parts}
    if _has_changed(seen, live) or any(_differs(*item) for item in on_disk.items()):
        return False, "verified, but not applied: the text changed during the build"
    edit = presenting.workspace_edit(live.edits(report.changes), versioned)
    answer = await server.workspace_apply_edit_async(types.ApplyWorkspaceEditParams(edit))
    if not answer.applied:
        return False, f"verified, but the editor refused the edit: {answer.failure_reason or ''}"
    repair = next(r for f in report.findings for r in f.repairs if r.applied)
    verdict, effect = repair.verdict, f"saved weights: {repair.effect}"
    counts = [f"{verdict.before} before, {verdict.after} after"] if verdict.after else []
    return True, "; ".join(
        [f"verified and applied: {verdict.reason}", *counts, *verdict.notes, effect]
    )


def _has_changed(seen: Documents, live: Documents) -> bool:
    """Any open text may be part of the build. Opening or closing a saved file is no change."""
    old, new = seen.buffers(), live.buffers()

    def text(buffers: dict[str, str], path: str) -> dict[int | None, str]:
        return api.read(path, buffers.get(path))

    return any(old.get(p) != new.get(p) and text(old, p) != text(new, p) for p in {*old, *new})


def _differs(path: str, change: api.Change) -> bool:
    try:
        return Path(path).read_bytes() != change.before
    except OSError:
        return True


def _why_not(report: api.Report, wanted: api.Finding) -> str:
    for finding in (f for f in report.findings if f.location == wanted.location):
        for repair in finding.repairs:
            return f"{repair.verdict.status}, and not applied: {repair.verdict.reason}"
        return f"not repaired: {finding.declined}"
    return "not repaired: " + "; ".join(report.errors or ["the build does not show this fault"])


@contextlib.asynccontextmanager
async def _progress(server: LanguageServer) -> AsyncIterator[Callable[[str], None]]:
    window, bar, token = (
        server.client_capabilities.window,
        server.work_done_progress,
        uuid.uuid4().hex,
    )
    if not window or not window.work_done_progress:
        yield lambda step: None
        return
    await bar.create_async(token)
    bar.begin(token, types.WorkDoneProgressBegin("Verifying the repair", cancellable=True))
    task = asyncio.current_task()
    bar.tokens[token].add_done_callback(lambda _: task and task.cancel())
    try:
        yield lambda step: bar.report(token, types.WorkDoneProgressReport(message=step))
    finally:
        bar.end(token, types.WorkDoneProgressEnd())
