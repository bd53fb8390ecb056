"""The result of `compare`, for people and as JSON."""

from __future__ import annotations

import json
from collections import Counter
from collections.abc import Iterator

from rewrite.api import Comparison, Likeness
from rewrite.cli import machine, text
from rewrite.cli.text import Line

STATUS = {Likeness.SAME: 0, Likeness.DIFFERENT: 1, Likeness.UNKNOWN: 2}
_VERDICTS = {
    Likeness.SAME: ("The same model", "bold green"),
    Likeness.DIFFERENT: ("Different models", "bold red"),
    Likeness.UNKNOWN: ("Cannot tell", "bold yellow"),
}
_MOST_OF_A_KIND = 12


def lines(comparison: Comparison) -> Iterator[Line]:
    seen, totals = Counter[str](), Counter(d.kind for d in comparison.differences)
    for difference in comparison.differences:
        kind = difference.kind
        seen[kind] += 1
        if seen[kind] <= _MOST_OF_A_KIND:
            yield f"{kind}: {difference.message}", "bold"
            for side, place in (("old", difference.old), ("new", difference.new)):
                if place:
                    yield f"  {side} {text.place(place)}  {place.text.strip()[:100]}", ""
        elif seen[kind] == totals[kind]:
            yield f"{kind}: {seen[kind] - _MOST_OF_A_KIND} more; --format json has all", "bold"
    verdict, style = _VERDICTS[comparison.verdict]
    yield f"{verdict}: {comparison.reason}.", style


def as_json(comparison: Comparison) -> str:
    listed = [
        {
            "kind": d.kind,
            "message": d.message,
            "old": d.old and machine.placed(d.old),
            "new": d.new and machine.placed(d.new),
        }
        for d in comparison.differences
    ]
    content = {"verdict": comparison.verdict, "reason": comparison.reason, "differences": listed}
    return json.dumps(
        {"version": machine.JSON_VERSION, **content, "notes": comparison.notes}, indent=2
    )
