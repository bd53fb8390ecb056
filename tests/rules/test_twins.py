"""A layer that `call()` constructs in two places is not made into two, if it may be one."""

import sys

import pytest

from rewrite import api
from tests.support import assert_repairs, write

NET = """
import keras
from keras.layers import Dense
class Net(keras.Model):
    is_wide = True
    def call(self, x, training=False):
        a, b = x[:1], x[1:]
        {}
Net()(keras.ops.ones((2, 3)))
"""
BRANCHES = "if {}:\n            return Dense(3)(a)\n        else:\n            return Dense(3)(b)"
SAMPLER = "return Dense(3)(a)\n    def sample(self, z):\n        return Dense({})(z)"


@pytest.mark.parametrize(
    ("body", "reason"),
    [
        ("return Dense(3)(a) - Dense(3)(b)", "their results are compared"),
        ("return Dense(3)(a) * Dense(3)(b)", None),
        ("return Dense(3)(a) - Dense(3)(a)", None),
        ("return 1 + Dense(3)(a) - keras.ops.square(Dense(3)(b))", None),
        ("return Dense(3, name='e')(a) * Dense(3, name='e')(b)", "under the same name"),
        ("return Dense(3, name='e')(Dense(3, name='e')(a))", None),
        (BRANCHES.format("training"), "for another value of an argument"),
        (BRANCHES.format("self.is_wide"), None),
        (SAMPLER.format(3), "only called from outside"),
        (SAMPLER.format(5), None),
        (SAMPLER.format("5)(z) * Dense(3"), None),
    ],
)
def test_two_spellings_of_one_layer(body, reason, tmp_path):
    write(tmp_path, main=NET.format(body))
    findings = api.plan([tmp_path]).findings
    assert findings
    assert all(reason in f.declined if reason else f.repairs for f in findings)


def test_the_layers_of_one_repair_go_into_one_new_constructor(tmp_path, warm):
    helper = "\n    def project(self, x):\n        return Dense(3)(x)"
    body = "return self.project(a) * self.project(a) * self.project(a)" + helper
    repaired = assert_repairs(tmp_path, sys.executable, main=NET.format(body))
    assert (repaired.count("def __init__"), repaired.count("= Dense(3)")) == (1, 4)


def test_a_sampler_that_the_script_calls_keeps_the_layer_in_question(tmp_path):
    write(tmp_path, main=NET.format(SAMPLER.format(3)) + "Net().sample(keras.ops.ones((1, 3)))\n")
    (finding,) = api.plan([tmp_path]).findings
    assert "only called from outside" in finding.declined
