"""Each rule has a page, and its example is what the tool really does."""

import re
import sys

import pytest

from rewrite import api
from tests.support import TF1, assert_repairs, write

WITH_EXAMPLES = [rule for rule in api.RULES if rule.code not in ("RF109", "RF117")]


@pytest.mark.parametrize("rule", WITH_EXAMPLES, ids=lambda r: r.code)
def test_the_example_on_a_rules_page(rule, tmp_path, warm):
    before, after = re.findall(r"```python\n(.*?)```", api.explain(rule.name), re.DOTALL)
    write(tmp_path, main=before)
    assert [finding.rule for finding in api.check([tmp_path]).findings] == [rule]
    if "tensorflow_fold" in before:  # no registry has it
        api.fix([tmp_path], api.Options(verify=False))
        assert (tmp_path / "main.py").read_text() == after
    else:
        assert assert_repairs(tmp_path, TF1 if rule.code < "RF110" else sys.executable) == after
