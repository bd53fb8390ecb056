"""Reports for programs: JSON, SARIF and GitHub's workflow commands."""

from __future__ import annotations

import json
import os
from collections import Counter
from collections.abc import Iterable, Iterator
from dataclasses import asdict
from functools import cache
from hashlib import sha256
from typing import Any
from urllib.parse import quote

from rewrite import __version__
from rewrite.api import (
    RULES,
    Evidence,
    Finding,
    Location,
    Model,
    Repair,
    Report,
    Weights,
    explain,
    repository_top,
)
from rewrite.cli.text import gist, harmless, message, relative

JSON_VERSION = 1


def placed(location: Location) -> dict[str, Any]:
    fields = ("cell", "line", "column", "end_line", "end_column")
    return {"path": relative(location.path), **{name: getattr(location, name) for name in fields}}


def _repair(repair: Repair) -> dict[str, Any]:
    return {
        "title": repair.title,
        "intent": repair.intent,
        "applied": repair.applied,
        "verdict": asdict(repair.verdict),
        "effect": repair.effect and asdict(repair.effect),
        "diff": repair.diff,
        "edits": [{**placed(e.location), "replacement": e.replacement} for e in repair.edits],
    }


def _evidence(pieces: Iterable[Evidence]) -> list[dict[str, Any]]:
    return [{"intent": piece.intent, "message": piece.sentence} for piece in pieces]


def _finding(finding: Finding) -> dict[str, Any]:
    return {
        "code": finding.rule.code,
        "rule": finding.rule.name,
        "message": message(finding),
        **placed(finding.location),
        "related": [
            {**placed(location), "message": location.label} for location in finding.related
        ],
        "variables": finding.variables,
        "assumption": finding.assumption,
        "intent": finding.intent,
        "evidence": _evidence(finding.evidence),
        "parts": [{**p._asdict(), "evidence": _evidence(p.evidence)} for p in finding.parts],
        "repairs": [_repair(repair) for repair in finding.repairs],
        "declined": finding.declined,
        "silent": finding.is_silent,
    }


def as_json(report: Report) -> str:
    content = {
        "version": JSON_VERSION,
        "findings": [_finding(finding) for finding in report.findings],
        "skipped": [
            {**asdict(skipped), "path": relative(skipped.path)} for skipped in report.skipped
        ],
        "notes": report.notes,
        "errors": report.errors,
        "built": report.built,
    }
    return json.dumps(content, indent=2)


def models_as_json(models: list[Model]) -> str:
    def variable(weights: Weights) -> dict[str, Any]:
        uses = [{**placed(use), "label": use.label} for use in weights.uses]
        return {**asdict(weights), "made": placed(weights.made), "uses": uses}

    listed = [
        {**asdict(m), "entry": relative(m.entry), "variables": list(map(variable, m.variables))}
        for m in models
    ]
    return json.dumps({"version": JSON_VERSION, "models": listed}, indent=2)


def _text(finding: Finding) -> str:
    """A notebook's lines count within a cell, which neither format can say otherwise."""
    where = finding.location
    cell = f"cell {where.cell}, line {where.line}: " if where.cell else ""
    return f"{cell}{message(finding)} [{finding.intent or 'needs a choice'}]"


def _in_repository(location: Location) -> str:
    """GitHub takes a path from the top of the repository, wherever the job ran."""
    return os.path.relpath(location.path, _top(os.getcwd())).replace(os.sep, "/")


_top = cache(repository_top)


def _fingerprints(findings: Iterable[Finding]) -> Iterator[dict[str, str]]:
    """They stay the same when lines are added above."""
    seen = Counter[str]()
    for finding in findings:
        parts = [finding.rule.code, _in_repository(finding.location), finding.location.text.strip()]
        seen[digest := sha256(json.dumps(parts).encode()).hexdigest()[:16]] += 1
        yield {"primaryLocationLineHash": f"{digest}:{seen[digest]}"}


def _physical(location: Location) -> dict[str, Any]:
    uri = quote(_in_repository(location), errors="surrogateescape")
    # Code scanning needs a line. A notebook's cell and line are in the message.
    found: dict[str, Any] = {"artifactLocation": {"uri": uri}, "region": {"startLine": 1}}
    if not location.cell:
        found["region"] = {
            "startLine": location.line,
            "startColumn": location.column,
            "endLine": location.end_line,
            "endColumn": location.end_column,
        }
    return {"physicalLocation": found}


def _sarif_message(text: str) -> dict[str, str]:
    return {"text": text.replace("\\", "\\\\").replace("[", "\\[").replace("]", "\\]")}


def as_sarif(report: Report) -> str:
    rules = [
        {
            "id": rule.code,
            "name": rule.name,
            "shortDescription": {"text": rule.name.replace("-", " ").capitalize()},
            "fullDescription": {"text": gist(rule)},
            "help": {"text": explain(rule.code), "markdown": explain(rule.code)},
        }
        for rule in RULES
    ]
    left = [finding for finding in report.findings if not finding.repaired]
    results = [
        {
            "ruleId": finding.rule.code,
            "partialFingerprints": fingerprints,
            "level": "error",
            "message": _sarif_message(_text(finding)),
            "locations": [_physical(finding.location)],
            "relatedLocations": [
                {"id": number, **_physical(location), "message": _sarif_message(location.label)}
                for number, location in enumerate(finding.related)
            ],
        }
        for finding, fingerprints in zip(left, _fingerprints(left), strict=True)
    ]
    driver = {"name": "reusefix", "version": __version__, "rules": rules}
    run = {"tool": {"driver": driver}, "columnKind": "unicodeCodePoints", "results": results}
    schema = "https://json.schemastore.org/sarif-2.1.0.json"
    return json.dumps({"$schema": schema, "version": "2.1.0", "runs": [run]}, indent=2)


def _escaped(text: str, more: str = "") -> str:
    for character in "%\r\n" + more:
        text = text.replace(character, f"%{ord(character):02X}")
    return text


def as_github(report: Report) -> str:
    lines = []
    for finding in (f for f in report.findings if not f.repaired):
        where = finding.location
        fields = {"title": f"reusefix ({finding.rule.code})", "file": _in_repository(where)}
        if not where.cell:
            fields |= {
                "line": str(where.line),
                "col": str(where.column),
                "endLine": str(where.end_line),
            }
        properties = ",".join(f"{name}={_escaped(value, ':,')}" for name, value in fields.items())
        lines.append(f"::error {properties}::{_escaped(harmless(_text(finding)))}")
    return "\n".join(lines)
