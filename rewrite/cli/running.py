"""From a report or an error to output and an exit status. Nothing here needs typer."""

import contextlib
import os
import sys
from collections.abc import Iterator
from dataclasses import replace
from enum import StrEnum

from rewrite import api
from rewrite.cli import terminal, text


class Format(StrEnum):
    FULL = "full"
    CONCISE = "concise"
    JSON = "json"
    SARIF = "sarif"
    GITHUB = "github"


def check(
    files: list[str],
    options: api.Options,
    output: Format,
    statistics: bool = False,
    exit_zero: bool = False,
) -> int:
    is_long = bool(options.run) or not files or any(map(os.path.isdir, files))
    with errors(), terminal.progress(spinner=is_long) as progress:
        options = replace(options, progress=progress)
        if output in (Format.FULL, Format.JSON) and not statistics:
            report = api.plan(files, options, choices_only=output is Format.FULL)
        else:
            report = api.check(files, options)
    show(report, output, statistics, None)
    return status(report, exit_zero)


def show(
    report: api.Report, output: Format, statistics: bool, verb: str | None, with_diffs: bool = True
) -> None:
    for skipped in report.skipped:
        what = "not analysed in full:" if skipped.partly else "not read:"
        terminal.warn("warning", f"{text.relative(skipped.path)}: {what} {skipped.reason}")
    for kind, messages in (("note", report.notes), ("error", report.errors)):
        for message in messages:
            terminal.warn(kind, message)
    if statistics:
        terminal.show(text.statistics(report), sys.stdout)
    elif output not in (Format.FULL, Format.CONCISE):
        from rewrite.cli import machine

        writers = {
            Format.JSON: machine.as_json,
            Format.SARIF: machine.as_sarif,
            Format.GITHUB: machine.as_github,
        }
        print(writers[output](report))
    else:
        for finding in sorted(report.findings, key=lambda f: f.is_silent):
            lines = (
                text.full(finding, with_diffs)
                if output is Format.FULL
                else text.concise(finding, verb)
            )
            terminal.show(lines, sys.stdout)
        terminal.show([text.summary(report, verb)], sys.stdout)


def status(report: api.Report, exit_zero: bool) -> int:
    if any(not finding.repaired for finding in report.findings):
        return 0 if exit_zero else 1
    return 2 if report.errors and not report.findings else 0


@contextlib.contextmanager
def showing_what_is_known(output: Format) -> Iterator[None]:
    try:
        yield
    except api.Interrupted as interruption:
        if interruption.report.findings:
            with contextlib.redirect_stdout(sys.stdout if output is Format.JSON else sys.stderr):
                show(interruption.report, output, False, "repaired")
        raise


@contextlib.contextmanager
def errors() -> Iterator[None]:
    try:
        yield
    except api.ReusefixError as error:
        terminal.warn("error", str(error))
        raise SystemExit(2) from None
    except KeyboardInterrupt:
        terminal.warn("error", "interrupted")
        raise SystemExit(130) from None
    except Exception as error:
        if os.environ.get("REUSEFIX_TRACEBACK"):
            raise
        cause = f"{type(error).__name__}: {error}"
        terminal.warn(
            "error", f"reusefix itself failed ({cause}). Set REUSEFIX_TRACEBACK=1 to see where."
        )
        raise SystemExit(2) from None
