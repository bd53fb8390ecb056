"""Printing, progress and questions. rich is imported only for a terminal."""

from __future__ import annotations

import contextlib
import os
import sys
from collections.abc import Callable, Iterable, Iterator
from typing import TextIO

from rewrite.api import Finding, Intent
from rewrite.cli import text
from rewrite.cli.text import Line, harmless


def show(lines: Iterable[Line], stream: TextIO) -> None:
    if not stream.isatty() or os.environ.get("NO_COLOR"):
        stream.writelines(harmless(line) + "\n" for line, _ in lines)
        return
    from rich.console import Console
    from rich.text import Text

    console = Console(file=stream, soft_wrap=True)
    for line, style in lines:
        console.print(Text(harmless(line), style))


def warn(kind: str, message: str) -> None:
    show([(f"{kind}: {message}", "red" if kind == "error" else "yellow")], sys.stderr)


@contextlib.contextmanager
def progress(spinner: bool) -> Iterator[Callable[[str], None]]:
    """Without a spinner, each step of a build gets a line; a quick analysis gets none."""
    if not (spinner and sys.stderr.isatty()):
        yield (
            lambda step: None if step.startswith("Analysing") else show([(step, "dim")], sys.stderr)
        )
        return
    from rich.console import Console
    from rich.text import Text

    with Console(stderr=True).status("") as status:
        yield lambda step: status.update(Text(harmless(step)))


def _ask(question: str) -> str:
    sys.stderr.write(harmless(question) + " ")
    sys.stderr.flush()
    return sys.stdin.readline().strip().lower()


def choose(finding: Finding) -> Intent | None:
    show(text.full(finding), sys.stderr)
    offered = [repair.intent for repair in finding.repairs]
    while offered and (answer := _ask(f"Which was meant: {', '.join(offered)}? (Enter skips)")):
        matching = [intent for intent in offered if intent.startswith(answer)]
        if len(matching) == 1:
            return matching[0]
    return None


def consent(question: str) -> bool:
    return sys.stdin.isatty() and _ask(f"{question} [y/N]") in ("y", "yes")
