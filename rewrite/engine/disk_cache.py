"""Remembers the files that gave no finding, for as long as all that was read for them stays.

It is JSON in the user's cache folder, so a cloned repository cannot bring one along. Settings only
select among findings, and are applied anew on each run.
"""

from __future__ import annotations

import contextlib
import json
import os
import time
from collections.abc import Callable, Iterable
from functools import cache
from hashlib import blake2b
from pathlib import Path
from typing import Any

import rewrite
from rewrite.engine.scan import Scan, Scanner
from rewrite.model.finding import Skipped
from rewrite.source.cache_folder import cache_folder
from rewrite.source.workspace import Workspace

_KEPT_SECONDS = 30 * 24 * 3600


def scan(scanner: Scanner, workspace: Workspace) -> Scan:
    path = Path(cache_folder(), "analyses", _digest([workspace.root, *scanner.files]) + ".json")
    stored, state = _read(path), cache(lambda name: _state(name, workspace))
    changed = {name for name, old in stored["states"].items() if state(name) != old}
    if changed or not stored["reach"]:
        reach = _digest(sorted(names) for names in scanner.reach)
        if reach != stored["reach"] or not changed.isdisjoint(stored["folders"]):
            stored = {**_empty(), "reach": reach}
    kept = {file: entry for file, entry in stored["clean"].items() if changed.isdisjoint(entry[0])}
    found = scanner.scan(workspace, [file for file in scanner.files if file not in kept])
    if changed or found.clean:
        _write(path, stored, kept | found.clean, found.folders, scanner.imported, state)
    for file, (_, reused, limits) in kept.items():
        found.called_under_reuse.update(map(tuple, reused))
        found.skipped += [Skipped(file, reason, True) for reason in limits]
    return found


def _digest(parts: Iterable[object]) -> str:
    return blake2b(json.dumps(list(parts)).encode(), digest_size=16).hexdigest()


def _state(path: str, workspace: Workspace) -> str:
    """Of a folder, what can be imported from it. Of a file, the very bytes that are analysed."""
    if os.path.isdir(path):
        with contextlib.suppress(OSError):
            names = (n for n in os.listdir(path) if n.removesuffix(".py").isidentifier())
            return _digest(sorted(set(names) - {"__pycache__"}))
    return blake2b(workspace.data(path) or b"", digest_size=16).hexdigest()


@cache
def _version() -> str:
    """The number alone would not tell one checkout from the next."""
    folders = os.walk(os.path.dirname(rewrite.__file__))
    files = (os.path.join(top, n) for top, _, names in folders for n in names if n.endswith(".py"))
    return _digest([rewrite.__version__, *sorted((f, os.stat(f).st_mtime_ns) for f in files)])


def _empty() -> dict[str, Any]:
    return {"version": _version(), "reach": "", "folders": [], "states": {}, "clean": {}}


def _read(path: Path) -> dict[str, Any]:
    with contextlib.suppress(OSError, ValueError, AttributeError):
        stored: dict[str, Any] = json.loads(path.read_bytes())
        if stored.get("version") == _version():
            return stored
    return _empty()


def _write(
    path: Path,
    stored: dict[str, Any],
    clean: dict[str, Any],
    folders: set[str],
    indexed: list[str],
    state: Callable[[str], str],
) -> None:
    """Whole or not at all, so that two runs may race. Failing to write it is no error."""
    folders = folders.union(stored["folders"])
    names = folders.union(indexed, *(entry[0] for entry in clean.values()))
    states = {name: state(name) for name in names}
    content = {**stored, "folders": list(folders), "states": states, "clean": clean}
    staged = path.with_suffix(f".{os.getpid()}")
    with contextlib.suppress(OSError):
        path.parent.mkdir(parents=True, exist_ok=True)
        try:
            staged.write_text(json.dumps(content))
            staged.replace(path)
        finally:
            staged.unlink(missing_ok=True)
        for old in os.scandir(path.parent):
            if time.time() - old.stat().st_mtime > _KEPT_SECONDS:
                os.unlink(old)
