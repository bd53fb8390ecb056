"""Each rule has a page, and its example is what the tool really does."""

import re
import sys

import pytest

from rewrite import api
from tests.support import TF1, assert_repairs, write


def blocks(rule):
    return re.findall(r"```python\n(.*?)```", api.explain(rule.name), re.DOTALL)


@pytest.mark.parametrize("rule", [*filter(blocks, api.RULES)], ids=lambda rule: rule.code)
def test_the_example_on_a_rules_page(rule, tmp_path, warm):
    before, *after = blocks(rule)
    write(tmp_path, main=before)
    assert [finding.rule for finding in api.check([tmp_path]).findings] == [rule]
    if "tensorflow_fold" in before:  # no registry has it
        api.fix([tmp_path], api.Options(verify=False))
        assert [(tmp_path / "main.py").read_text()] == after
    elif after:
        is_eager = re.search(r"keras|tf\.function|GradientTape|compat\.v1", before)
        assert [assert_repairs(tmp_path, sys.executable if is_eager else TF1)] == after
