"""Remembers the files that gave no finding, and a project's report, while what they rest on stays.

It lives in the user's cache folder, so a cloned repository cannot bring one along.
"""

from __future__ import annotations

import contextlib
import os
import pickle
import time
from collections.abc import Callable, Iterable
from dataclasses import dataclass, field
from functools import cache, cached_property
from importlib.util import source_hash

import rewrite
from rewrite.engine.scan import Basis, Scan, Scanner
from rewrite.model.finding import Report, Skipped
from rewrite.source.cache_folder import cache_folder
from rewrite.source.workspace import Workspace

_KEPT_SECONDS = 30 * 24 * 3600


@dataclass
class _Stored:
    """`states` has a digest of each file that the rest was worked out from."""

    reach: str = ""
    located: dict[str, str | None] = field(default_factory=dict)  # as in `Scan`
    states: dict[str, str] = field(default_factory=dict)
    clean: dict[str, Basis] = field(default_factory=dict)
    reports: dict[str, Report] = field(default_factory=dict)  # by what was asked


class DiskCache:
    """For one list of files. It is written whole or not at all, so that two runs may race."""

    def __init__(self, scanner: Scanner, workspace: Workspace) -> None:
        self._scanner, self._workspace = scanner, workspace
        name = _digest([_version(), workspace.root, *scanner.files])
        self._path = os.path.join(cache_folder(), "analyses", name)
        self._state = cache(lambda path: _state(path, workspace))

    @cached_property
    def _stored(self) -> _Stored:
        """What still holds of it."""
        try:
            with open(self._path, "rb") as stream:
                stored: _Stored = pickle.load(stream)
            changed = {path for path, old in stored.states.items() if self._state(path) != old}
        except Exception:  # a damaged pickle can raise anything
            stored, changed = _Stored(), set()
        file_of = self._scanner.file_of
        if any(file_of(location) != file for location, file in stored.located.items()):
            stored = _Stored()
        if changed or not stored.reach:
            reach = _digest(sorted(names) for names in self._scanner.reach)
            if reach != stored.reach:
                return _Stored(reach)
            clean = {f: was for f, was in stored.clean.items() if changed.isdisjoint(was.read)}
            return _Stored(reach, stored.located, clean=clean)
        return stored

    def report(self, question: object, make: Callable[[], Report]) -> Report:
        """With no finding there is nothing to gain: the clean files are remembered already."""
        reports, key = self._stored.reports, _digest([question])
        report = reports.get(key) or make()
        if report.findings and key not in reports:
            reports[key] = report
            self._save(self._workspace.opened)
        return report

    def scan(self) -> Scan:
        stored, scanner = self._stored, self._scanner
        found = scanner.scan(self._workspace, [f for f in scanner.files if f not in stored.clean])
        for file, basis in stored.clean.items():
            found.called_under_reuse.update(basis.called_under_reuse)
            found.skipped += [Skipped(file, reason, True) for reason in basis.limits]
        clean = {file: basis for file, basis in found.bases.items() if basis.is_clean}
        stored.clean |= clean
        stored.located |= found.located
        if clean or not found.read <= stored.states.keys() or not stored.states:
            self._save(found.read)
        return found

    def _save(self, read: Iterable[str]) -> None:
        stored = self._stored
        rested_on = (basis.read for basis in stored.clean.values())
        paths = set(read).union(self._scanner.imported, *rested_on)
        stored.states |= {path: self._state(path) for path in paths}
        with contextlib.suppress(OSError):  # the check has been done all the same
            _write(self._path, pickle.dumps(stored))


def _digest(parts: Iterable[object]) -> str:
    return source_hash(ascii(list(parts)).encode()).hex()


def _state(path: str, workspace: Workspace) -> str:
    """Of the very bytes that are analysed. Importing hashlib would load OpenSSL."""
    data = workspace.data(path)
    return "" if data is None else source_hash(data).hex()


@cache
def _version() -> str:
    """The number alone would not tell one checkout from the next."""
    package = os.path.dirname(rewrite.__file__)
    folders = (*os.walk(package), *os.walk(os.path.join(os.path.dirname(package), "codemods")))
    files = (os.path.join(top, n) for top, _, names in folders for n in names if n.endswith(".py"))
    return _digest([rewrite.__version__, *sorted((f, os.stat(f).st_mtime_ns) for f in files)])


def _write(path: str, data: bytes) -> None:
    folder, staged = os.path.dirname(path), f"{path}.{os.getpid()}"
    os.makedirs(folder, exist_ok=True)
    try:
        with open(staged, "wb") as stream:
            stream.write(data)
        os.replace(staged, path)
    finally:
        with contextlib.suppress(FileNotFoundError):
            os.unlink(staged)
    for old in os.scandir(folder):
        if time.time() - old.stat().st_mtime > _KEPT_SECONDS:
            os.unlink(old)
