"""A place in a file, as people count."""

import os
from dataclasses import dataclass


@dataclass(frozen=True)
class Location:
    """Lines and character columns count from 1; in a notebook, lines count within `cell`."""

    path: str
    line: int
    column: int
    end_line: int
    end_column: int
    cell: int | None = None
    text: str = ""  # the first line, as it stood when the finding was made
    label: str = ""

    def has_line(self, other: "Location") -> bool:
        """Whether `other` starts on one of this place's lines."""
        is_beside = (self.path, self.cell) == (other.path, other.cell)
        return is_beside and self.line <= other.line <= self.end_line


def cited(path: str, cell: int | None, line: int) -> str:
    """For use inside a sentence."""
    return os.path.basename(path) + (f":cell {cell}" if cell else "") + f":{line}"
