"""Sharing some of a copy's variables, and separating the others."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from functools import partial

from codemods.core.editor import Editor
from rewrite.model.duplicate import Duplicate
from rewrite.model.trace import readable
from rewrite.repairs.context import RepairContext, Strategy

Context = RepairContext[Duplicate]
Way = Strategy[Duplicate]


def strategies(
    head: Context, trunk: Context, ways: Callable[[Context], Sequence[Way]]
) -> list[Way]:
    def both(separating: Way, sharing: Way, _: Context, editor: Editor) -> None:
        separating.apply(head, editor)
        sharing.apply(trunk, editor)

    head.kept, trunk.kept = trunk.violation.accesses, head.violation.accesses
    name = readable(head.violation.names[0])
    title = f"Share what can be shared: each use keeps its own `{name.rpartition('/')[0] or name}`"
    return [
        Strategy(title, partial(both, separating, sharing))
        for separating in ways(head)
        if not separating.renames_first
        for sharing in ways(trunk)
    ]
