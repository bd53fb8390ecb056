"""What is particular to a rule stays in `rules/`, and codemods see nodes and not text."""

import ast
import re

import pytest

from rewrite import api
from rewrite.model.fault import Violation
from tests.support import ROOT

SOURCE = [*ROOT.glob("rewrite/**/*.py"), *ROOT.glob("codemods/**/*.py")]
OUTSIDE = [path for path in SOURCE if "rules" not in path.parts[len(ROOT.parts) :]]
# Evidence and repairs are handed one shape of fault by a rule. The rest must serve all shapes.
GENERAL = [
    p for p in OUTSIDE if not {"evidence", "repairs", "model"} & set(p.parts[len(ROOT.parts) :])
]
SHAPES = {kind.__name__ for kind in Violation.__subclasses__()}


def nodes(paths):
    return ((path, node) for path in paths for node in ast.walk(ast.parse(path.read_text("utf-8"))))


def imported(node):
    if not isinstance(node, ast.Import | ast.ImportFrom):
        return set()
    return {getattr(node, "module", None) or "", *(alias.name for alias in node.names)}


def test_no_module_outside_rules_names_a_rule():
    named = re.compile("|".join(word for rule in api.RULES for word in rule))
    modules = {f"rewrite.rules.{rule.name.replace('-', '_')}" for rule in api.RULES}
    assert [path.name for path in OUTSIDE if named.search(path.read_text("utf-8"))] == []
    assert [path.name for path, node in nodes(SOURCE) if imported(node) & modules] == []


def test_no_module_outside_rules_asks_what_shape_a_fault_has():
    assert len(SHAPES) > 3
    assert [path.name for path, node in nodes(GENERAL) if imported(node) & SHAPES] == []
    tests = ((path, node) for path, node in nodes(OUTSIDE) if isinstance(node, ast.Call))
    asking = (
        (p, n) for p, n in tests if getattr(n.func, "id", "") in ("isinstance", "type", "hasattr")
    )
    pattern = rf"\b({'|'.join(SHAPES)})\b|\(\S*violation[,)]"
    assert [path.name for path, call in asking if re.search(pattern, ast.unparse(call))] == []


@pytest.mark.parametrize("rule", api.RULES, ids=lambda rule: rule.code)
def test_a_rule_is_one_module_and_one_page(rule):
    stem = ROOT / "rewrite" / "rules" / rule.name.replace("-", "_")
    assert [path for path in SOURCE if f'"{rule.code}"' in path.read_text("utf-8")] == [
        stem.with_suffix(".py")
    ]
    assert api.explain(rule.code).startswith(f"# {rule.code} {rule.name}\n")


def test_codemods_neither_match_text_nor_use_another_parser():
    own = (path for path in SOURCE if path.is_relative_to(ROOT / "codemods"))
    assert [
        path.name for path, node in nodes(own) if imported(node) & {"re", "ast", "tokenize"}
    ] == []
