"""What `--run` names: a script, a notebook, `-m module` or `module:function`."""

from __future__ import annotations

import os
import re
import shlex
from dataclasses import dataclass
from typing import Literal

from rewrite.model.errors import ReusefixError


@dataclass(frozen=True)
class Command:
    """`made_up` marks a driver that we wrote, which exists only in memory."""

    kind: Literal["script", "module", "function"]
    target: str
    cwd: str
    arguments: tuple[str, ...] = ()
    import_paths: tuple[str, ...] = ()
    made_up: str = ""

    def __str__(self) -> str:
        if self.made_up:
            return self.made_up
        target = os.path.relpath(self.target, self.cwd) if self.kind == "script" else self.target
        return shlex.join([*["-m"] * (self.kind == "module"), target, *self.arguments])


def parse(text: str, cwd: str) -> Command:
    try:
        words = [text] if os.path.isfile(os.path.join(cwd, text)) else shlex.split(text)
    except ValueError as error:
        raise ReusefixError(f"cannot read --run {text!r}: {error}") from None
    if words and re.fullmatch(r"python[\d.]*", words[0]):
        words = words[1:]
    if words[:1] == ["-m"] and len(words) > 1:
        return Command("module", words[1], cwd, tuple(words[2:]))
    if words and re.fullmatch(r"[\w.]+:\w+", words[0]):
        return Command("function", words[0], cwd, tuple(words[1:]))
    script = os.path.realpath(os.path.join(cwd, words[0] if words else ""))
    if not os.path.isfile(script):
        raise ReusefixError(
            f"--run {text!r} names no file; give a script, a notebook, `-m module` or "
            "`module:function`"
        )
    return Command("script", script, cwd, tuple(words[1:]))


def for_script(path: str, root: str, assumption: str | None) -> Command:
    """The analysis reached a finding from this script, perhaps with one option changed."""
    flag, _, value = (assumption or "").partition(" ")
    if value.startswith("set to "):
        arguments: tuple[str, ...] = (flag,) if value.endswith("True") else (f"{flag}=false",)
    else:
        arguments = (flag, value) if flag else ()
    return Command("script", path, root, arguments, (root,))
