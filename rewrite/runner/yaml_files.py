"""The project's YAML files, parsed here for an interpreter that has no PyYAML."""

from __future__ import annotations

from functools import lru_cache
from itertools import islice
from pathlib import Path

import yaml

_MOST_FILES, _MOST_BYTES = 300, 50_000
_MOST_ALIASES = 30  # each may double the size of the value
_PATTERNS = [f"{'*/' * depth}*.{suffix}" for depth in range(4) for suffix in ("yaml", "yml")]


def parsed(root: str) -> dict[str, str]:
    """For each file's text, its value as a Python literal, which JSON could not hold."""
    found = (path for pattern in _PATTERNS for path in Path(root).glob(pattern))
    own = (path for path in found if not path.relative_to(root).as_posix().startswith("."))
    return dict(filter(None, map(_entry, islice(own, _MOST_FILES))))


def _entry(path: Path) -> tuple[str, str] | None:
    try:
        is_settings = path.is_file() and path.stat().st_size <= _MOST_BYTES
        text = path.read_text("utf-8") if is_settings else ""
        return (text, _literal(text)) if text else None
    except (OSError, ValueError, RecursionError, yaml.YAMLError):
        return None  # the build gets a stand-in, as for an absent file


@lru_cache(maxsize=_MOST_FILES)
def _literal(text: str) -> str:
    if sum(isinstance(event, yaml.AliasEvent) for event in yaml.parse(text)) > _MOST_ALIASES:
        raise ValueError
    return ascii(yaml.safe_load(text))
