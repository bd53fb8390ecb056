"""Gives an import that failed something to bind: the module under its new name, or a stand-in."""

from __future__ import absolute_import

import ast
import os
import sys

from ..old_apis import MISSING
from . import settings

MYPY = False
if MYPY:
    from types import FrameType
    from typing import Any

    from .runtime import StandIns

_MOST_FOLDERS = 2000


class Imports(object):
    def __init__(self, owner, view, yaml_files):
        # type: (StandIns, str, dict[str, str]) -> None
        self.owner, self.view, self.old = owner, view, owner.old
        self._folders = None  # type: dict[str, list[str]] | None
        self._yaml_files = yaml_files
        self._absent = {}  # type: dict[str, Any]

    def value(self, statement, index, frame):
        # type: (Any, int, FrameType) -> Any
        """What the statement's `index`th name is bound to."""
        alias, source = statement.names[index], ""
        if isinstance(statement, ast.ImportFrom):
            package = frame.f_globals.get("__name__", "").split(".")
            above = statement.level - ("__path__" in frame.f_globals)
            parts = package[: len(package) - above] if statement.level else []
            source = ".".join(parts + [statement.module or ""]).strip(".")
        name = ".".join(part for part in (source, alias.name) if part not in ("", "*"))
        found = self._find(name, frame)
        # The names of an absent module are stood in for as they are read.
        if alias.name == "*" and not self.owner.is_made_up(found):
            public = (n for n in getattr(found, "__all__", dir(found)) if not n.startswith("_"))
            frame.f_globals.update((n, getattr(found, n)) for n in list(public))
        return found if source or alias.asname else self._find(name.partition(".")[0], frame)

    def _find(self, name, frame):
        # type: (str, FrameType) -> Any
        parts = name.split(".")
        found = self.old.find(name, adapts=False)
        if found is MISSING and self._put_on_path(parts[0], frame):
            found = self.old.find(name, adapts=False)
        if found is not MISSING:
            return found
        found = self.old.find(name)
        if found is not MISSING:
            self.owner.note_adapted(name, frame)
            return found
        known = next(
            n for n in range(len(parts)) if self.old.find(".".join(parts[: n + 1])) is MISSING
        )
        absent = ".".join(parts[: known + 1])
        if absent not in self._absent:
            self._absent[absent] = self.owner.for_package(absent)
            settings.fill_in(self.owner, absent, self._absent[absent], self._yaml_files)
            if known:
                setattr(self.old.find(".".join(parts[:known])), parts[known], self._absent[absent])
        return self.owner.member(self._absent[absent], parts[known + 1 :])

    def _put_on_path(self, name, frame):
        # type: (str, FrameType) -> bool
        """The project's own module, which its author reached by PYTHONPATH or Python 2's rules."""
        if self._folders is None:
            self._folders = _modules_under(self.view)
        folders = self._folders.get(name, [])
        beside = os.path.dirname(os.path.abspath(frame.f_code.co_filename))
        chosen = [beside] if beside in folders else folders
        if len(chosen) != 1 or chosen[0] in sys.path or name in sys.modules:
            return False
        sys.path.append(chosen[0])
        return True


def _modules_under(root):
    # type: (str) -> dict[str, list[str]]
    """For each module or package, the folders that hold one of that name."""
    found = {}  # type: dict[str, list[str]]
    for count, (folder, folders, files) in enumerate(os.walk(root)):
        is_environment = "pyvenv.cfg" in files or "conda-meta" in folders or count > _MOST_FOLDERS
        folders[:] = [] if is_environment else sorted(f for f in folders if f[0] != ".")
        names = [name[:-3] for name in files if name.endswith(".py")]
        for name in names:
            found.setdefault(name, []).append(folder)
        if names and folder != root:
            found.setdefault(os.path.basename(folder), []).append(os.path.dirname(folder))
    return found
