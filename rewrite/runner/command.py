"""A way to start a program: a script, a notebook, `-m module` or `module:function`."""

from __future__ import annotations

import os
import shlex
from dataclasses import dataclass, replace
from typing import Literal

from rewrite.model.trace import Assumption


@dataclass(frozen=True)
class Command:
    """`made_up` describes a driver that we wrote, which exists only in memory.

    `python` is the interpreter that the command line named by its path. `is_named` says that the
    user asked for this command, and `variant` which way to guess where an option is absent.
    """

    kind: Literal["script", "module", "function"]
    target: str
    cwd: str
    arguments: tuple[str, ...] = ()
    import_paths: tuple[str, ...] = ()
    environment: tuple[tuple[str, str], ...] = ()
    python: str | None = None
    made_up: str = ""
    is_named: bool = True
    variant: int = 0

    def __str__(self) -> str:
        if self.made_up:
            return self.made_up
        target = os.path.relpath(self.target, self.cwd) if self.kind == "script" else self.target
        words = shlex.join([*(["-m"] if self.kind == "module" else []), target, *self.arguments])
        here = os.path.realpath(os.getcwd())
        is_below = self.cwd.startswith(here + os.sep)
        return (
            f"cd {shlex.quote(os.path.relpath(self.cwd, here))} && {words}" if is_below else words
        )

    @property
    def file(self) -> str | None:
        """The source that it starts from, if that is in the project."""
        if self.kind == "script":
            return self.target
        parts = self.target.partition(":")[0].split(".")
        stems = (os.path.join(folder, *parts) for folder in (self.cwd, *self.import_paths))
        files = (f for stem in stems for f in (f"{stem}.py", os.path.join(stem, "__main__.py")))
        return next(filter(os.path.isfile, files), None)

    @property
    def entry(self) -> str:
        """What its trace starts from: that source, or else the target as it is named."""
        return self.file or self.target

    def assuming(self, assumption: Assumption | None) -> Command:
        """With the option that the analysis had to change to reach a finding."""
        if not assumption:
            return self
        flag, value = assumption.name, assumption.value
        added = [flag if value else f"{flag}=false"] if type(value) is bool else [flag, str(value)]
        return replace(self, arguments=(*self.arguments, *added))
