"""A Jupyter notebook as one module, and edits to that module back in the notebook's JSON."""

from __future__ import annotations

import json
import re
from collections.abc import Iterator
from dataclasses import dataclass

SEPARATOR = "# %% next cell of the notebook"
_MAGIC = re.compile(r"(\s*)(?:[%!?](?![\s=])|![ ]|[\w, ]+=\s*[%!]|[\w.]+\?{1,2}$)")
_PYTHON_CELL_MAGICS = ("%%time", "%%capture", "%%prun")
_SPACE = re.compile(r"[\s,:]*")


@dataclass(frozen=True)
class Cell:
    """`start` and `end` delimit the JSON value of the cell's source."""

    number: int
    source: str
    start: int
    end: int


def code_cells(document: str) -> list[Cell]:
    """Raises ValueError for anything but a notebook of format 4."""
    content = json.loads(document)
    if not isinstance(content, dict) or not isinstance(content.get("cells"), list):
        raise ValueError("it has no list of cells; convert it with `jupyter nbconvert`")
    kernel = content.get("metadata", {}).get("kernelspec", {})
    if not str(kernel.get("language", "python")).lower().startswith("python"):
        return []
    cells_at = _members(document, document.index("{"))["cells"][0]
    found = []
    for number, (start, _) in enumerate(_values(document, cells_at), 1):
        cell = content["cells"][number - 1]
        if isinstance(cell, dict) and cell.get("cell_type") == "code" and "source" in cell:
            source = "".join(cell["source"]).replace("\r\n", "\n")
            found.append(Cell(number, source, *_members(document, start)["source"]))
    return found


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


def mask_magics(module: str) -> str:
    """Blank what only IPython understands, keeping every other character in its place."""
    masked = []
    for source in split(module):
        lines = source.split("\n")
        foreign = source.startswith("%%") and not source.startswith(_PYTHON_CELL_MAGICS)
        continued, depth = False, 0
        for index, line in enumerate(lines):
            magic = _MAGIC.match(line) if depth <= 0 else None
            if foreign or continued:
                lines[index] = " " * len(line)
            elif magic:
                lines[index] = (magic[1] + "0").ljust(len(line))
            else:
                code = re.sub(r"\"[^\"]*\"|'[^']*'|#.*", "", line)
                depth += sum(map(code.count, "([{")) - sum(map(code.count, ")]}"))
            continued = bool(magic or continued) and line.endswith("\\")
        masked.append(f"{SEPARATOR}\n" + "\n".join(lines) + "\n")
    return "".join(masked)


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
    lines = re.findall(r"[^\n]*\n|[^\n]+", source)
    items = [json.dumps(line, ensure_ascii=ascii_only) for line in lines]
    return "[" + lead + ("," + (lead or " ")).join(items) + trail + "]"
