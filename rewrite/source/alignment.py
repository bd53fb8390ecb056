"""Which line of an earlier text a line of the edited text stands for."""

from __future__ import annotations

from functools import lru_cache


def earlier_line(old: str, new: str, line: int) -> int:
    """Lines count from 1. One that was added stands for the line above it."""
    lines = _earlier_lines(old, new)
    return lines[min(line, len(lines)) - 1]


@lru_cache(maxsize=8)
def _earlier_lines(old: str, new: str) -> list[int]:
    import difflib  # `check` does without

    edited, earlier = ([line.strip() for line in text.split("\n")] for text in (new, old))
    blocks = difflib.SequenceMatcher(None, edited, earlier, autojunk=False).get_opcodes()
    return [
        max(min(old_start + offset + 1, old_end), 1)
        for _, start, end, old_start, old_end in blocks
        for offset in range(end - start)
    ]
