"""Unified diffs over a file's real bytes, so that `git apply` takes them."""

from __future__ import annotations

import difflib
import io
import os
import re
from collections import Counter
from collections.abc import Mapping
from itertools import accumulate

from rewrite.model.finding import Change
from rewrite.model.trace import common_prefix, common_suffix

_DEFINITION = re.compile(rb"\s*(def|class) ")
_MARGIN = 100  # lines around the edits that difflib is shown, so that a long file costs no more


def unified(changes: Mapping[str, Change], base: str) -> bytes:
    output = []
    for path, change in sorted(changes.items()):
        name = os.fsencode(os.path.relpath(path, base).replace(os.sep, "/"))
        before, after = _lines(change.before), _lines(change.after)
        for line in _around_the_edits(before, after, name) or _shortest(before, after, name):
            ending = b"" if line.endswith(b"\n") else b"\n\\ No newline at end of file\n"
            output.append(line + ending)
    return b"".join(output)


def _around_the_edits(before: list[bytes], after: list[bytes], name: bytes) -> list[bytes]:
    """Empty if a hunk comes to lie at a cut, where it would lack its context."""
    head = max(common_prefix(before, after) - _MARGIN, 0)
    tail = max(common_suffix(before[head + _MARGIN :], after[head + _MARGIN :]) - _MARGIN, 0)
    lines = _shortest(before[head : len(before) - tail], after[head : len(after) - tail], name)
    edges = (*(lines[3:6] if head else ()), *(lines[-3:] if tail else ()))
    return [_moved(line, head) for line in lines] if all(e[:1] == b" " for e in edges) else []


def _shortest(before: list[bytes], after: list[bytes], name: bytes) -> list[bytes]:
    old, new = (Counter(filter(_DEFINITION.match, lines)) for lines in (before, after))
    homes = {line for line in old if old[line] == new[line]}
    ways = [set(), homes] if homes else [homes]
    return min((_diff(before, after, name, anchors) for anchors in ways), key=len)


def _moved(line: bytes, by: int) -> bytes:
    if not line.startswith(b"@@"):
        return line
    return re.sub(rb"(?<=[-+])\d+", lambda start: b"%d" % (int(start[0]) + by), line)


def _diff(before: list[bytes], after: list[bytes], name: bytes, homes: set[bytes]) -> list[bytes]:
    """Each line bears the last of the `homes` above it, or difflib pairs up pasted functions."""

    def tagged(lines: list[bytes]) -> list[bytes]:
        above = accumulate(lines, lambda home, line: line if line in homes else home, initial=b"")
        return [line + b"\0" + home for line, home in zip(lines, list(above)[1:], strict=True)]

    old, new = _label(b"a/" + name), _label(b"b/" + name)
    found = difflib.diff_bytes(difflib.unified_diff, tagged(before), tagged(after), old, new)
    return [line.rpartition(b"\0")[0] or line for line in found]


def _label(path: bytes) -> bytes:
    """As git writes it."""
    escaped = re.sub(rb'[\0-\x1f"\\]', lambda special: b"\\%03o" % special[0][0], path)
    return b'"%s"' % escaped if escaped != path else path + b"\t" * (b" " in path)


def _lines(data: bytes) -> list[bytes]:
    return io.BytesIO(data).readlines()
