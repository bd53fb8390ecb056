"""The name map and the report. They are written first: repaired source cannot give them."""

from __future__ import annotations

import os
from collections.abc import Callable
from pathlib import Path

from rewrite import api
from rewrite.cli import markdown, terminal


def writer(
    name_map: str | None, report_file: str | None, verifies: bool
) -> Callable[[api.Report], None]:
    if name_map and not verifies:
        raise api.ReusefixError(
            "a name map is taken from the builds, so it cannot go with --no-verify"
        )
    for path in filter(None, (name_map, report_file)):
        if os.path.isdir(path) or not os.path.isdir(os.path.dirname(path) or "."):
            raise api.ReusefixError(f"cannot write {path}; name a file in a folder that exists")
        if path.lower().endswith((".py", ".ipynb")):
            raise api.ReusefixError(f"{path} would be overwritten; name a .json or .md file")

    def write(report: api.Report) -> None:
        try:
            if name_map:
                _write_map(Path(name_map), report)
            if report_file and (report.findings or not os.path.exists(report_file)):
                Path(report_file).write_text(markdown.pull_request(report), encoding="utf-8")
        except OSError as error:
            message = f"cannot write {error.filename}: {error.strerror}. No source was changed."
            raise api.ReusefixError(message) from None

    return write


def _write_map(path: Path, report: api.Report) -> None:
    """An earlier map may be the only way left to an old checkpoint."""
    content = api.name_map(report).encode()
    if not report.name_maps:
        terminal.warn(
            "warning", f"{path} was not written: no repair touched weights that are saved by name"
        )
    elif path.exists() and path.read_bytes() != content:
        raise api.ReusefixError(f"{path} holds another map; name a new file. Nothing was changed.")
    else:
        path.write_bytes(content)
