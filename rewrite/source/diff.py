"""Unified diffs over a file's real bytes, so that `git apply` takes them."""

from __future__ import annotations

import difflib
import os
import re
from collections.abc import Mapping

from rewrite.model.finding import Change


def unified(changes: Mapping[str, Change], base: str) -> bytes:
    output = []
    for path, change in sorted(changes.items()):
        name = os.fsencode(os.path.relpath(path, base).replace(os.sep, "/"))
        name += b"\t" if b" " in name else b""
        before, after = _lines(change.before), _lines(change.after)
        for line in difflib.diff_bytes(
            difflib.unified_diff, before, after, b"a/" + name, b"b/" + name
        ):
            ending = b"" if line.endswith(b"\n") else b"\n\\ No newline at end of file\n"
            output.append(line + ending)
    return b"".join(output)


def _lines(data: bytes) -> list[bytes]:
    return re.findall(rb"[^\n]*\n|[^\n]+", data)
