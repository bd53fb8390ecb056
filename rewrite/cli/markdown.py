"""The text of a pull request. Whatever comes from the source stays text."""

from __future__ import annotations

import re
from collections.abc import Iterator, Sequence

from rewrite.api import Finding, Location, Repair, Report, Weights
from rewrite.cli.text import harmless, message, place
from rewrite.cli.tree import parts_of

TITLE = "# Repair variable reuse"
_MOST_ROWS, _MOST_BOXES, _LONGEST_LABEL = 12, 6, 44


def _fence(text: str, least: int) -> str:
    return "`" * max([least, *(len(run) + 1 for run in re.findall("`+", text))])


def _code(text: str) -> str:
    text, gap = harmless(text), " " if "`" in text else ""
    return f"{_fence(text, 1)}{gap}{text}{gap}{_fence(text, 1)}" if text.strip() else ""


def _prose(sentence: str) -> str:
    """Our sentences put names between backticks. A name may hold one itself."""
    pieces = enumerate(harmless(sentence).split("`"))
    escaped = (
        _code(p) if n % 2 else re.sub(r"[^\w ,;'()=]|_", r"\\\g<0>", p, flags=re.ASCII)
        for n, p in pieces
    )
    return re.sub(r"\\([^\x00-\x7f])", r"\1", "".join(escaped))


def _label(text: str) -> str:
    """Mermaid reads a numbered entity as that character and no more."""
    short = text if len(text) <= _LONGEST_LABEL else text[: _LONGEST_LABEL - 1] + "…"
    return re.sub(r"[^A-Za-z0-9 ,./=-]", lambda match: f"#{ord(match[0])};", harmless(short))


def _use(location: Location) -> str:
    text = location.text[location.column - 1 :]
    if location.end_line == location.line:
        text = location.text[location.column - 1 : location.end_column - 1]
    return f"{_label(text)}<br>line {location.line}" + (
        f", {location.label}" if location.label else ""
    )


def _side(title: str, variables: Sequence[Weights]) -> Iterator[str]:
    """A box for each layer. Copies of one name are boxes of their own."""
    layers: dict[tuple[str, int], list[Weights]] = {}
    for index, variable in enumerate(variables):
        copy = sum(other.name == variable.name for other in variables[:index])
        layer = variable.name.removesuffix(parts_of(variable.name)[-1])[:-1] or variable.name
        layers.setdefault((layer, copy), []).append(variable)
    uses: dict[str, str] = {}
    yield f"  subgraph {title}"
    yield "    direction LR"
    for number, ((layer, _), members) in enumerate(list(layers.items())[:_MOST_BOXES]):
        yield f'    {title}{number}[("{_label(layer)}")]' + (
            ":::fault" if members[0].collides else ""
        )
        for text in dict.fromkeys(_use(use) for use in members[0].uses[:_MOST_BOXES]):
            name = uses.setdefault(text, f"{title}Use{len(uses)}")
            yield f'    {name}["{text}"] --> {title}{number}'
    if len(layers) > _MOST_BOXES:
        yield f'    {title}More["and {len(layers) - _MOST_BOXES} more"]'
    yield "  end"


def _diagram(repair: Repair) -> Iterator[str]:
    yield from ("```mermaid", "flowchart TB")
    yield from (*_side("Before", repair.before), *_side("After", repair.after))
    yield from ("  Before ==> After", "  classDef fault stroke:#c00,stroke-width:2px", "```", "")


def _table(repair: Repair) -> Iterator[str]:
    sides = [[(v.name, v.dimensions) for v in side] for side in (repair.before, repair.after)]
    rows = list(dict.fromkeys(row for side in sides for row in side))
    yield from (
        "| variable | shape | copies before | copies after |",
        "| --- | --- | ---: | ---: |",
    )
    for row in rows[:_MOST_ROWS]:
        name = _code(row[0]).replace("|", "\\|")
        yield f"| {name} | {_code(row[1])} | {sides[0].count(row)} | {sides[1].count(row)} |"
    if len(rows) > _MOST_ROWS:
        yield f"| and {len(rows) - _MOST_ROWS} more | | | |"
    yield ""


def _repair(repair: Repair) -> Iterator[str]:
    verdict, fence = repair.verdict, _fence(repair.diff, 3)
    lines = repair.diff.replace("\r\n", "\n").rstrip("\n").split("\n")
    yield from (
        f"### {_prose(repair.title)}" + (" (not applied)" if not repair.applied else ""),
        "",
    )
    yield from (f"{fence}diff", *map(harmless, lines), fence, "")
    yield from (f"**{verdict.status.capitalize()}:** {_prose(verdict.reason)}", "")
    notes = [f"{verdict.before} before, {verdict.after} after"] if verdict.after else []
    notes += [*verdict.notes, *([f"saved weights: {repair.effect}"] if repair.effect else [])]
    yield from (*(f"- {_prose(note)}" for note in notes), "")
    if repair.before or repair.after:
        yield from (*_table(repair), *_diagram(repair))


def _finding(finding: Finding) -> Iterator[str]:
    yield from (f"## {finding.rule.code} at {_code(place(finding.location))}", "")
    yield from (_prose(message(finding)) + ".", "")
    yield from (f"**Intent:** {finding.intent or 'needs a choice'}", "")
    for piece in finding.evidence:
        yield f"- {_prose(piece.sentence)}" + (
            f" (for {piece.intent})" if piece.intent != finding.intent else ""
        )
    yield from (f"- {_prose(str(part))}" for part in finding.parts[1:])
    yield ""
    for repair in finding.repairs:
        yield from _repair(repair)
    if finding.declined:
        yield from (f"**Not repaired:** {_prose(finding.declined)}", "")


def pull_request(report: Report) -> str:
    total, repaired = len(report.findings), sum(finding.repaired for finding in report.findings)
    lines = [TITLE, "", f"Findings: {total}. Repaired: {repaired}.", ""]
    lines += ["A verified repair builds what the stated intent gives. Please check the intent.", ""]
    lines += [line for finding in report.findings for line in _finding(finding)]
    return "\n".join(lines).rstrip("\n") + "\n"
