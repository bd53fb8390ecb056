"""Reports for people: in full with source frames, or a line for each finding."""

from __future__ import annotations

import os
import re
from collections import Counter
from collections.abc import Iterator, Sequence

from rewrite.api import Count, Finding, Location, Repair, Report, Rule, Status, explain
from rewrite.model.wording import counted

Line = tuple[str, str]  # text, and the style to show it in
_CONTROL = re.compile(
    r"[\x00-\x08\x0a-\x1f\x7f-\x9f\u2028\u2029\u202a-\u202e\u2066-\u2069\ud800-\udfff]"
)
_STYLES = {Status.VERIFIED: "green", Status.REFUTED: "red", Status.UNVERIFIED: "yellow"}
_DIFF_STYLES = {"+": "green", "-": "red", "@": "cyan"}
_WIDEST_FRAME = 160
_SILENT = (
    "where the sizes fit this trains with no error; a repair changes the model and its checkpoints"
)


def harmless(text: str) -> str:
    """Names and source lines must not be able to steer the terminal."""
    return _CONTROL.sub(lambda match: match[0].encode("unicode_escape").decode(), text)


def relative(path: str) -> str:
    near = os.path.relpath(path)
    return (path if near.startswith(os.pardir + os.sep + os.pardir) else near).replace(os.sep, "/")


def place(location: Location) -> str:
    cell = f":cell {location.cell}" if location.cell else ""
    return f"{relative(location.path)}{cell}:{location.line}:{location.column}"


def message(finding: Finding) -> str:
    return finding.message + (f" (with {finding.assumption})" if finding.assumption else "")


def _frame(location: Location, mark: str, style: str) -> Iterator[Line]:
    end = location.end_column if location.end_line == location.line else len(location.text) + 1
    before, marked = (
        harmless(location.text[: column - 1]).expandtabs(4) for column in (location.column, end)
    )
    cut = max(len(before) - _WIDEST_FRAME // 2, 0) if len(location.text) > _WIDEST_FRAME else 0
    shown = harmless(location.text).expandtabs(4)[cut : cut + _WIDEST_FRAME]
    underline = (" " * len(before) + mark * max(len(marked) - len(before), 1))[
        cut : cut + _WIDEST_FRAME
    ]
    yield f"   --> {place(location)}", "blue"
    yield f"{location.line:>4} | {shown}", ""
    yield f"     | {underline} {location.label}".rstrip(), style


def _size(before: Count, after: Count) -> str:
    """`before` counts each copy, also those that the framework would refuse."""
    added = after.variables - before.variables
    more, fewer = f", {added} more than before", f", {-added} fewer than with a copy for each use"
    return f"the program then has {after}{more if added > 0 else fewer if added else ''}"


def _repair(repair: Repair, finding: Finding, with_diff: bool) -> Iterator[Line]:
    verdict = repair.verdict
    label = "repair" if finding.intent else f"--intent {repair.intent}"
    yield f"  {label}: {repair.title}", "bold"
    if finding.intent:
        yield f"  {verdict.status}: {verdict.reason}", _STYLES[verdict.status]
    if verdict.before and verdict.after:
        yield f"    {_size(verdict.before, verdict.after)}", ""
    for note in verdict.notes:
        yield f"    {note}", ""
    if repair.effect:
        yield f"    saved weights: {repair.effect}", ""
    for line in repair.diff.replace("\r\n", "\n").rstrip("\n").split("\n") if with_diff else ():
        yield f"    {line}", _DIFF_STYLES.get(line[:1], "")


def full(finding: Finding, with_diffs: bool = True) -> Iterator[Line]:
    yield (
        f"{finding.rule.code} {message(finding)}",
        "bold green" if finding.repaired else "bold red",
    )
    yield from _frame(finding.location, "^", "red")
    for location in finding.related:
        yield from _frame(location, "-", "cyan")
    if finding.is_silent:
        yield f"  {_SILENT}", ""
    if finding.intent:
        yield f"  intent: {finding.intent}", "bold"
    elif finding.repairs or not finding.declined:
        yield (
            "  intent: needs a choice; answer with --intent or a `# reusefix: ...` comment",
            "yellow",
        )
    for piece in finding.evidence:
        against = f" (for {piece.intent})" if piece.intent is not finding.intent else ""
        yield f"    - {piece.sentence}{against}", ""
    for part in finding.parts[1:]:
        yield f"  {part}", "bold"
    for repair in finding.repairs:
        yield from _repair(repair, finding, with_diffs or not repair.applied)
    if finding.declined:
        yield f"  not repaired: {finding.declined}", "yellow"
    yield "", ""


def concise(finding: Finding, verb: str | None) -> Iterator[Line]:
    state = verb if finding.repaired else finding.intent or "needs a choice"
    yield f"{place(finding.location)}: {finding.rule.code} {message(finding)} [{state}]", ""


def for_error(rules: Sequence[Rule]) -> str:
    first, *others = rules
    lines = [explain(first.code).rstrip(), ""]
    if others:
        lines += ["## Other faults with this error", ""]
        lines += [f"- {rule.code} {rule.name}: {gist(rule)}" for rule in others] + [""]
    return "\n".join(
        [*lines, "In the project, `reusefix fix --diff --traceback FILE` finds the place."]
    )


def gist(rule: Rule) -> str:
    """The first paragraph of its page."""
    return " ".join(explain(rule.code).split("\n\n")[1].split())


def statistics(report: Report) -> Iterator[Line]:
    counts = Counter(finding.rule for finding in report.findings if not finding.repaired)
    for rule, number in counts.most_common():
        yield f"{number:>5}  {rule.code}  {rule.name}", ""


def summary(report: Report, verb: str | None) -> Line:
    """`verb` says what became of the repairs; a check has none."""
    total, repaired = len(report.findings), sum(finding.repaired for finding in report.findings)
    if not total:
        unread = sum(not skipped.partly for skipped in report.skipped)
        stops = {note.partition(" stopped: ")[0] for note in report.notes}
        names = (f"`{command}`" for command in report.built)
        built = ", ".join(name + " up to where it stopped" * (name in stops) for name in names)
        basis = (
            f" in the source, nor in a build of {built}"
            if built
            else " from the source alone; no build of the model was checked"
            if verb
            else ""
        )
        return (
            (f"No findings{basis}; {unread} not read.", "yellow")
            if unread
            else (f"No findings{basis}.", "green")
        )
    found = counted(total, "finding")
    if verb is None and all(finding.declined for finding in report.findings):
        return f"{found}.", "bold"
    if verb is None:
        return (
            f"{found}. `reusefix fix --diff` shows the repairs, verified by building the graph.",
            "bold",
        )
    return f"{found}: {repaired} {verb}, {total - repaired} left.", "bold"
