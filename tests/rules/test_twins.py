"""Two hoists would give two layers to what may be meant as one."""

import pytest

from rewrite import api
from tests.support import assert_marked, write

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
        (SIDES.format("real", "fake"), "for the other side (real/fake)"),
        (SIDES.format("user", "item"), None),
        (PEELED, "for the other steps of one loop"),
        (EARLY_RETURN, "for another value of an argument"),
    ],
    ids=["sides", "no sides", "first step", "early return"],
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
