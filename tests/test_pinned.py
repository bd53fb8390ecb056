"""Stored output, so that a change of behaviour shows as a diff. `--regen-all` stores it anew."""

import dataclasses
import inspect
import json
from pathlib import Path

import pytest

from rewrite import api
from rewrite.cli import machine
from tests.support import ALL, Fixture, each, reusefix

PINNED = Path(__file__).with_name("pinned")


@each(ALL)
def test_the_findings_and_the_diff_for_each_intent(fixture, monkeypatch, file_regression):
    monkeypatch.chdir(fixture.src)
    blocks = []
    for finding in json.loads(machine.as_json(api.plan(["."])))["findings"]:
        repairs = finding.pop("repairs")
        blocks += [f"{key}: {json.dumps(value)}\n" for key, value in finding.items() if value]
        for repair in repairs:
            patch, _ = repair.pop("diff"), repair.pop("edits")
            blocks += [f"repair: {json.dumps(repair)}\n", patch]
        blocks.append("\n")
    file_regression.check("".join(blocks), encoding="utf-8", fullpath=fixture.pinned("findings"))


def test_the_python_interface(file_regression):
    lines = []
    for name in api.__all__:
        value = getattr(api, name)
        if dataclasses.is_dataclass(value):
            members = [field.name for field in dataclasses.fields(value)]
        elif inspect.isfunction(value):
            members = list(inspect.signature(value).parameters)
        else:
            members = getattr(value, "_fields", None) or getattr(value, "__members__", ())
        is_result = inspect.isclass(value) and name not in ("Cache", "Options")
        lines.append(f"{value.__module__ if is_result else 'api'}.{name}({', '.join(members)})\n")
    file_regression.check("".join(lines), fullpath=PINNED / "api.txt")


@pytest.mark.parametrize("command", ["", "check", "fix", "graph", "checkpoint", "env create"])
def test_the_help(command, tmp_path, file_regression):
    shown = reusefix(tmp_path, *command.split(), "--help", COLUMNS="80").out
    file_regression.check(shown, fullpath=PINNED / f"{'-'.join(['help', *command.split()])}.txt")


def test_sarif(file_regression):
    source = Fixture("core-tf-forward-backward-lstm").src
    log = json.loads(reusefix(source, "check", "--format", "sarif").out)
    rules = log["runs"][0]["tool"]["driver"].pop("rules")
    shown = [(rule["id"], rule["name"], rule["help"]["markdown"]) for rule in rules]
    assert shown == [(rule.code, rule.name, api.explain(rule.code)) for rule in api.RULES]
    log["runs"][0]["tool"]["driver"]["rules"] = [{**rules[0], "help": None}]
    file_regression.check(json.dumps(log, indent=1) + "\n", fullpath=PINNED / "sarif.json")
