"""What a long-lived front end keeps from one run to the next."""

from __future__ import annotations

import os

from rewrite.analysis.imports import ModuleCache
from rewrite.source.workspace import Workspace

_Stamp = bytes | tuple[int, int, int] | None


def _stamp(path: str, buffers: dict[str, bytes]) -> _Stamp:
    if path in buffers:
        return buffers[path]
    try:
        status = os.stat(path)
    except OSError:
        return None
    return status.st_mtime_ns, status.st_size, status.st_ino


class Cache:
    """Parsed files, interpreted modules and quiet functions, each dropped when its source changes.

    It serves one run at a time.
    """

    def __init__(self) -> None:
        self._modules: dict[str, ModuleCache] = {}
        self._stamps: dict[str, dict[str, _Stamp]] = {}
        self._imports: dict[str, frozenset[str]] = {}

    def may_read(self, entry: str, path: str) -> bool:
        """Whether the last run from `entry` might have come to `path`."""
        return path in self._imports.get(entry, (path,))

    def _note_imports(self, entries: list[str], imported: list[str]) -> None:
        self._imports.update(dict.fromkeys(entries, frozenset(imported)))

    def _open(self, root: str, buffers: dict[str, bytes]) -> ModuleCache:
        workspace, stamps = Workspace(root, buffers), self._stamps.setdefault(root, {})
        modules = self._modules.get(root) or ModuleCache(workspace)
        changed = {path for path, old in stamps.items() if _stamp(path, buffers) != old}
        for path in changed:
            del stamps[path]
        workspace.inherit(modules.workspace, stamps.keys())
        if changed & modules.folders:  # a module may have come or gone
            modules = ModuleCache(workspace)
        modules.workspace, modules.is_kept = workspace, True
        modules.forget(changed)

        def watch(path: str) -> None:
            """The stamp is taken before the reading, so that no change can slip between."""
            if path not in stamps:
                stamps[path] = _stamp(path, buffers)

        workspace.watch = watch
        self._modules[root] = modules
        return modules
