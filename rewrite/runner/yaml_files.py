"""The project's YAML files, parsed here for an interpreter that has no PyYAML."""

from __future__ import annotations

import os
from collections.abc import Iterator
from functools import cache
from itertools import chain
from pathlib import Path

import yaml

_MOST_FILES, _MOST_BYTES, _MOST_FOLDERS_DEEP = 300, 50_000, 3
_MOST_VALUES = 50_000  # through aliases, a short text can stand for very many


def parsed(root: str) -> dict[str, str]:
    """For each file's text, its value as a Python literal, which JSON could not hold."""
    nearest = sorted(_paths(root), key=lambda path: len(path.parts))  # runs leave theirs deeper
    return dict(filter(None, map(_entry, nearest[:_MOST_FILES])))


def _paths(root: str) -> Iterator[Path]:
    for folder, folders, files in os.walk(root, followlinks=True):
        is_deepest = len(Path(folder).relative_to(root).parts) == _MOST_FOLDERS_DEEP
        folders[:] = sorted(name for name in folders if not (is_deepest or name.startswith(".")))
        yield from sorted(Path(folder, name) for name in files if name.endswith((".yaml", ".yml")))


def _entry(path: Path) -> tuple[str, str] | None:
    try:
        is_settings = path.is_file() and path.stat().st_size <= _MOST_BYTES
        text = path.read_text("utf-8") if is_settings else ""
        is_usable = text and _values_in(yaml.compose(text, yaml.SafeLoader)) <= _MOST_VALUES
        return (text, ascii(yaml.safe_load(text))) if is_usable else None
    except (OSError, ValueError, RecursionError, yaml.YAMLError):
        return None  # the build gets a stand-in, as for an absent file


def _values_in(document: yaml.Node | None) -> int:
    @cache
    def count(node: yaml.Node | None) -> int:
        if isinstance(node, yaml.MappingNode):
            return 1 + sum(map(count, chain.from_iterable(node.value)))
        return 1 + (sum(map(count, node.value)) if isinstance(node, yaml.SequenceNode) else 0)

    return count(document)
