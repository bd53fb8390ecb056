"""A Jupyter notebook as one module, and edits to that module back in the notebook's JSON."""

from __future__ import annotations

import json
import re
from collections.abc import Iterator
from functools import lru_cache
from typing import NamedTuple

SEPARATOR = "# %% next cell of the notebook"
OPENING = re.compile(r'\s*\{\s*"(?:cells|metadata|nbformat)"\s*:')
_SPACE = re.compile(r"[\s,:]*")


class Cell(NamedTuple):
    """`start` and `end` delimit the JSON value of the cell's source."""

    number: int
    source: str
    start: int
    end: int


@lru_cache(maxsize=2)  # each repair is written into the same document
def code_cells(document: str) -> list[Cell]:
    """Raises ValueError for anything but a notebook of format 3 or 4."""
    content = json.loads(document)
    if not isinstance(content, dict) or not {"cells", "worksheets"} & content.keys():
        raise ValueError("it has no list of cells")
    kernel = (content.get("metadata") or {}).get("kernelspec") or {}
    if not str(kernel.get("language") or "python").lower().startswith("python"):
        return []
    top = document.index("{")
    sheets, key, cells = [top], "source", content.get("cells")
    if cells is None:
        sheets = [start for start, _ in _values(document, _members(document, top)["worksheets"][0])]
        key, cells = "input", [cell for sheet in content["worksheets"] for cell in sheet["cells"]]
    starts = (
        s for sheet in sheets for s, _ in _values(document, _members(document, sheet)["cells"][0])
    )
    return [
        Cell(number, _text(cell[key], key == "input"), *_members(document, start)[key])
        for number, (cell, start) in enumerate(zip(cells, starts, strict=True), 1)
        if isinstance(cell, dict) and cell.get("cell_type") == "code" and key in cell
    ]


def _text(lines: str | list[str], is_format_3: bool) -> str:
    """The first writers of format 3 left out the line ends."""
    is_bare = is_format_3 and isinstance(lines, list) and not any("\n" in line for line in lines)
    return ("\n" if is_bare else "").join(lines).replace("\r\n", "\n")


def _values(document: str, opening: int) -> Iterator[tuple[int, int]]:
    """The extents of the values, and keys, in the array or object that opens at `opening`."""
    decoder, position = json.JSONDecoder(), opening + 1
    while True:
        position += len(_SPACE.match(document, position).group())  # type: ignore[union-attr]
        if document[position] in "]}":
            return
        start, position = position, decoder.raw_decode(document, position)[1]
        yield start, position


def _members(document: str, opening: int) -> dict[str, tuple[int, int]]:
    extents = list(_values(document, opening))
    keys = [json.loads(document[start:end]) for start, end in extents[::2]]
    return dict(zip(keys, extents[1::2], strict=True))


def join(cells: list[Cell]) -> str:
    return "".join(f"{SEPARATOR}\n{cell.source}\n" for cell in cells)


def split(module: str) -> list[str]:
    return [source[:-1] for source in module.split(f"{SEPARATOR}\n")[1:]]


def rewrite(document: str, module: str) -> str:
    """Replace the source of the cells that changed, and not one character else."""
    cells, sources = code_cells(document), split(module)
    for cell, source in reversed(list(zip(cells, sources, strict=True))):
        if source != cell.source:
            value = _encode(source, document[cell.start : cell.end], document.isascii())
            document = document[: cell.start] + value + document[cell.end :]
    return document


def _encode(source: str, old: str, ascii_only: bool) -> str:
    if "\r\n" in "".join(json.loads(old)):
        source = source.replace("\n", "\r\n")
    if not old.startswith("["):
        return json.dumps(source, ensure_ascii=ascii_only)
    inside = old[1:-1]
    lead, trail = inside[: -len(inside.lstrip()) or None], inside[len(inside.rstrip()) :]
    is_one_text = len(parts := json.loads(old)) == 1 and "\n" in parts[0][:-1]
    lines = [source] if is_one_text else re.findall(r"[^\n]*\n|[^\n]+", source)
    written = {json.loads(old[start:end]): old[start:end] for start, end in _values(old, 0)}
    items = [written.get(line) or json.dumps(line, ensure_ascii=ascii_only) for line in lines]
    return "[" + lead + ("," + (lead or " ")).join(items) + trail + "]"
