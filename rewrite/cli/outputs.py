"""The name map and the report. They are written with the repairs, or not at all."""

from __future__ import annotations

import contextlib
import os
from collections.abc import Callable
from pathlib import Path

from rewrite import api
from rewrite.cli import markdown, terminal


def contents(
    name_map: str | None, report_file: str | None, verifies: bool
) -> Callable[[api.Report], dict[str, bytes]]:
    if name_map and not verifies:
        raise api.ReusefixError(
            "a name map is taken from the builds, so it cannot go with --no-verify"
        )
    require_writable(name_map, report_file)
    if report_file:
        _check_report(Path(report_file), name_map)

    def files(report: api.Report) -> dict[str, bytes]:
        found = name_map_file(name_map, report)
        # A second run, with nothing more to repair, must not replace the first one's report.
        if report_file and not report.changes and os.path.isfile(report_file):
            terminal.warn("warning", f"{report_file} was kept: nothing was repaired")
        elif report_file:
            found[report_file] = markdown.pull_request(report).encode()
        return found

    return files


def require_writable(*paths: str | None) -> None:
    for path in filter(None, paths):
        if os.path.isdir(path) or not os.path.isdir(os.path.dirname(path) or "."):
            raise api.ReusefixError(f"cannot write {path}; name a file in a folder that exists")


def _check_report(path: Path, name_map: str | None) -> None:
    if name_map and path.resolve() == Path(name_map).resolve():
        raise api.ReusefixError("--name-map and --report need a file each")
    with contextlib.suppress(OSError):
        if path.is_file() and not path.read_bytes().startswith(markdown.TITLE.encode()):
            raise api.ReusefixError(f"{path} exists, and is no report of ours; name another file")


def name_map_file(path: str | None, report: api.Report | api.Comparison) -> dict[str, bytes]:
    """An earlier map may be the only way left to an old checkpoint."""
    if not path:
        return {}
    content = api.name_map(report).encode()
    if not report.name_maps:
        terminal.warn(
            "warning",
            f"{path} was not written: no build of a whole program showed a change of weights "
            "that are saved by name",
        )
        return {}
    if os.path.exists(path) and Path(path).read_bytes() != content:
        raise api.ReusefixError(
            f"{path} holds another map, or something else; name a new file. Nothing was changed."
        )
    return {path: content}
