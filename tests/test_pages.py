"""Each rule has a page, and its example is what the tool really does."""

import re
import sys

import pytest

from rewrite import api
from tests.support import ROOT, TF1, assert_repairs, write


@pytest.mark.parametrize("rule", [r for r in api.RULES if r.code != "RF109"], ids=lambda r: r.code)
def test_the_example_on_a_rules_page(rule, tmp_path, warm):
    before, after = re.findall(r"```python\n(.*?)```", api.explain(rule.name), re.DOTALL)
    write(tmp_path, main=before)
    assert [finding.rule for finding in api.check([tmp_path]).findings] == [rule]
    if "tensorflow_fold" in before:  # no registry has it
        api.fix([tmp_path], api.Options(verify=False))
        assert (tmp_path / "main.py").read_text() == after
    else:
        assert assert_repairs(tmp_path, TF1 if rule.code < "RF110" else sys.executable) == after


@pytest.mark.parametrize("rule", api.RULES, ids=lambda rule: rule.code)
def test_every_rule_is_documented(rule):
    assert api.explain(rule.code).startswith(f"# {rule.code} {rule.name}\n")
    assert f"pages/{rule.code}.md" in (ROOT / "docs" / "rules.md").read_text()
