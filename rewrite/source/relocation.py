"""Carries places between a file as it was read and its edited text."""

from __future__ import annotations

from collections import Counter
from collections.abc import Iterable
from dataclasses import replace

from rewrite.model.finding import Finding
from rewrite.model.location import Location
from rewrite.source.alignment import earlier_line
from rewrite.source.workspace import FileSplice, Workspace


def starts_after(edits: Iterable[FileSplice]) -> dict[FileSplice, int]:
    """Where the text of each edit stands, once they have all been made in this order."""
    found, shifts = {}, Counter[str]()
    for edit in sorted(edits, key=lambda edit: edit[:3]):
        path, start, end, text = edit
        found[edit] = start + shifts[path]
        shifts[path] += len(text) - (end - start)
    return found


def as_read(finding: Finding, workspace: Workspace) -> Finding:
    related = tuple(_moved(location, workspace) for location in finding.related)
    return replace(finding, location=_moved(finding.location, workspace), related=related)


def _moved(location: Location, workspace: Workspace) -> Location:
    if location.path not in workspace.overlay:
        return location
    old, new = (
        next((cell.source for cell in file.cells if cell.number == location.cell), file.text)
        for file in (workspace.original(location.path), workspace.file(location.path))
    )
    line = earlier_line(old, new, location.line)
    text = old.split("\n")[line - 1]
    shift = len(text) - len(text.lstrip()) - len(location.text) + len(location.text.lstrip())
    column, end_column = (max(n + shift, 1) for n in (location.column, location.end_column))
    last = location.end_line - location.line + line
    return replace(
        location, line=line, column=column, end_line=last, end_column=end_column, text=text
    )
