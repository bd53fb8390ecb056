"""The options that several commands take, and how they become the api's."""

import json
import sys
from enum import StrEnum
from pathlib import Path
from typing import Annotated, Any

import typer

from rewrite import api
from rewrite.cli import terminal
from rewrite.cli.running import Format


class TreeFormat(StrEnum):
    TEXT = "text"
    JSON = "json"


class Merge(StrEnum):
    FIRST = "first"
    MEAN = "mean"


class Confinement(StrEnum):
    OVERLAY = "overlay"
    LANDLOCK = "landlock"
    GUARDS = "guards"


def option(*names: str, help: str, **details: Any) -> Any:
    return typer.Option(*names, help=help, show_default=False, **details)


Paths = Annotated[
    list[str] | None,
    typer.Argument(help="Files or folders; - is stdin.  [default: .]", show_default=False),
]
Run = Annotated[
    list[str] | None,
    option(
        "--run",
        metavar="COMMAND",
        help="What builds the graph: a script with its arguments, -m module, "
        "a notebook or module:function. May be repeated.",
    ),
]
Python = Annotated[
    str | None, option("--python", metavar="PATH", help="The interpreter that has the framework.")
]
Output = Annotated[
    Format, option("--format", "--output-format", help="How to report.  [default: full]")
]
Select = Annotated[
    list[str] | None, option("--select", metavar="CODES", help="Report only these rules.")
]
Ignore = Annotated[
    list[str] | None, option("--ignore", metavar="CODES", help="Do not report these rules.")
]
Exclude = Annotated[
    list[str] | None,
    option("--exclude", metavar="PATTERN", help="Leave out matching paths, as .gitignore does."),
]
ForceExclude = Annotated[
    bool, option("--force-exclude", help="Leave out excluded files even if they are named.")
]
ExitZero = Annotated[bool, option("--exit-zero", help="Exit with 0 even if findings remain.")]
Statistics = Annotated[bool, option("--statistics", help="Count the findings of each rule.")]
StdinName = Annotated[
    str | None,
    option("--stdin-filename", metavar="PATH", help="Read this file's text from stdin."),
]
Traceback = Annotated[
    str | None,
    option("--traceback", metavar="FILE", help="Start from a pasted error; - is stdin."),
]
NameMapFile = Annotated[
    str | None,
    option(
        "--name-map", metavar="FILE", help="Write how saved weights are renamed, for `checkpoint`."
    ),
]
Timeout = Annotated[
    float,
    option(
        "--timeout",
        metavar="SECONDS",
        min=0.1,
        max=86400,
        help="The limit for one build.  [default: 120]",
    ),
]
Memory = Annotated[
    int | None,
    option(
        "--memory", metavar="MB", min=1, help="The limit for one build.  [default: half of all]"
    ),
]
Network = Annotated[bool, option("--allow-network", help="Let builds download.")]
Confine = Annotated[
    Confinement, option("--confinement", help="The strongest level to try.  [default: overlay]")
]


def _listed(values: list[str] | None) -> list[str]:
    return [item.strip() for value in values or () for item in value.split(",")]


def pasted(source: str | None) -> str | None:
    """JSON's rules tell UTF-8 from the UTF-16 that PowerShell redirects to."""
    if source is None:
        return None
    try:
        data = sys.stdin.buffer.read() if source == "-" else Path(source).read_bytes()
    except OSError as error:
        raise typer.BadParameter(f"{source}: {error.strerror}", param_hint="--traceback") from None
    return data.decode(json.detect_encoding(data), errors="replace")


def inputs(given: dict[str, Any]) -> tuple[list[str], api.Options]:
    paths, name = given.get("paths") or [], given.get("stdin_filename")
    if "-" in paths and not name:
        name = "stdin.py"
    if name and given.get("traceback") == "-":
        raise typer.BadParameter("stdin cannot hold the source too", param_hint="--traceback")
    options = api.Options(
        python=given["python"],
        run=given["run"] or (),
        select=_listed(given.get("select")),
        ignore=_listed(given.get("ignore")),
        exclude=_listed(given.get("exclude")),
        force_exclude=given.get("force_exclude", False),
        timeout=given["timeout"],
        memory=given["memory"] and given["memory"] << 20,
        allow_network=given["allow_network"],
        confinement=str(given["confinement"]),
        buffers={name: sys.stdin.buffer.read()} if name else {},
        consent=terminal.consent,
        traceback=pasted(given.get("traceback")),
        disk_cache=not given.get("no_cache", True),
    )
    return [name] if name else paths, options
