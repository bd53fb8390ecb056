"""A layer that `call()` constructs in two places is not made into two, if it may be one."""

import sys

import pytest

from rewrite import api
from tests.support import assert_marked, assert_repairs, write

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
MODEL = """
import tensorflow as tf
from tensorflow.keras.layers import Dense, Dropout
class Net(tf.keras.Model):
    def call(self, x, mask=None):
{}
Net()(tf.ones((2, 5, 3)))
"""
SIDES = """
        {0}, {1} = x[:, 0], x[:, 1]
        a = Dense(1)({0})
        b = Dense(1)({1})
        return a * b"""
UNPACKED = SIDES.format("real", "fake").replace("x[:, 0], x[:, 1]", "x")
ONE_INPUT = """
        left = Dense(1)(x)
        right = Dense(1)(x)
        return left * right"""
PEELED = """
        h = Dense(8)(x[:, 0])
        for t in range(1, 5):
            h = h + Dense(8)(x[:, t] * h[:, :3])
        return h"""
EARLY_RETURN = """
        if mask is None:
            return Dense(8)(x)
        return Dense(8)(x * mask)"""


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


@pytest.mark.parametrize(
    ("body", "reason"),
    [
        (SIDES.format("real", "fake"), "for the other side (real/fake)"),
        (SIDES.format("user", "item"), None),
        (UNPACKED, "for the other side (real/fake)"),
        (ONE_INPUT, None),
        (PEELED, "for the other steps of one loop"),
        (EARLY_RETURN, "for another value of an argument"),
    ],
    ids=["sides", "no sides", "unpacked", "one input", "first step", "early return"],
)
def test_a_layer_that_is_written_twice(tmp_path, body, reason):
    write(tmp_path, main=MODEL.format(body))
    first = api.fix([tmp_path], api.Options(verify=False)).findings[0]
    assert reason in first.declined if reason else first.repaired


def test_a_keras_dropout_gives_one_input_two_values(tmp_path):
    assert_marked(tmp_path, main="""
        from tensorflow.keras import Input, Model, layers
        x = Input((4,))
        heads = []
        for _ in range(4):  # RF112 choice
            heads.append(layers.Dense(2, name="head")(layers.Dropout(0.5)(x)))
        Model(x, layers.Average()(heads))
    """)  # fmt: skip


def test_a_repeated_wrapper_gets_a_new_layer_inside_too(tmp_path):
    write(tmp_path, main="""
        from tensorflow.keras import layers
        inner = layers.Dense(8)
        blocks = [layers.TimeDistributed(inner)] * 3
    """)  # fmt: skip
    api.fix([tmp_path], api.Options(verify=False))
    new = "[layers.TimeDistributed(layers.Dense(8)) for _ in range(3)]"
    assert new in (tmp_path / "main.py").read_text()


def test_a_repeated_block_keeps_the_layer_that_it_is_given(tmp_path):
    write(tmp_path, main="""
        from tensorflow.keras import layers
        class Mlp(layers.Layer):
            def __init__(self):
                super().__init__()
                self.dense = layers.Dense(8)
        class Block(layers.Layer):
            def __init__(self, position):
                super().__init__()
                self.position, self.mlp = position, Mlp()
        position = layers.Embedding(5, 8)
        blocks = [Block(position)] * 3
    """)  # fmt: skip
    api.fix([tmp_path], api.Options(verify=False))
    assert "[Block(position) for _ in range(3)]" in (tmp_path / "main.py").read_text()
