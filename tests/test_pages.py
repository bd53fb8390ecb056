"""Each rule has a page, and its example is what the tool really does."""

import re

import pytest

from rewrite import api
from tests.support import ROOT, assert_repairs, write


@pytest.mark.parametrize("rule", api.RULES[:-1], ids=lambda rule: rule.code)
def test_the_example_on_a_rules_page(rule, tmp_path, warm):
    before, after = re.findall(r"```python\n(.*?)```", api.explain(rule.name), re.DOTALL)
    write(tmp_path, main=before)
    assert [finding.rule for finding in api.check([tmp_path]).findings] == [rule]
    assert assert_repairs(tmp_path) == after


@pytest.mark.parametrize("rule", api.RULES, ids=lambda rule: rule.code)
def test_every_rule_is_documented(rule):
    assert api.explain(rule.code).startswith(f"# {rule.code} {rule.name}\n")
    assert f"pages/{rule.code}.md" in (ROOT / "docs" / "rules.md").read_text()
