"""Which copy keeps a doubled name."""

import sys

import pytest

from rewrite import api
from tests.support import assert_repairs, write

GRAPH = """\
import tensorflow as tf
x = tf.placeholder(tf.float32, [None, 4])
{0} = tf.layers.dense(x, 2, name="{2}")
{1} = tf.layers.dense({0}, 3, name="{2}")
"""
SYMBOL = """\
import mxnet as mx
{0} = mx.sym.FullyConnected(mx.sym.Variable("data"), num_hidden=2, name="{2}")
{1} = mx.sym.FullyConnected({0}, num_hidden=3, name="{2}")
"""
TABLES = """\
import keras
import numpy as np
user, item = keras.Input([1]), keras.Input([1])
Items = keras.layers.Embedding(4, 2, name="table_users")
Users = keras.layers.Embedding(6, 2, name="table_users")
model = keras.Model([user, item], Users(user) * Items(item))
model([np.ones([2, 1]), np.ones([2, 1])])
assert len(model.get_layer("table_%s" % "users").get_weights()[0]) == 6
"""


def keepers(folder, program, name):
    write(folder, main=program)
    (finding,) = api.plan([folder]).findings
    (change,) = finding.repairs[0].changes.values()
    lines = change.after.decode().splitlines()
    return [line.split()[0] for line in lines if f'name="{name}"' in line]


@pytest.mark.parametrize("program", [GRAPH, SYMBOL])
@pytest.mark.parametrize(
    ("first", "second", "name", "keeper"),
    [
        ("fc1", "fc2", "fc2", "fc2"),
        ("head_a", "head_b", "head_b", "head_b"),
        ("fc1", "fc2", "fc1", "fc1"),
        ("h", "fc2", "fc1", "h"),
        ("fc", "fc_out", "fc_out", "fc"),
        ("features", "logits", "logits", "features"),  # it may be pretrained under that name
        ("a", "b", "fc", "a"),
    ],
)
def test_a_name_stays_with_the_result_that_is_called_so(
    program, first, second, name, keeper, tmp_path
):
    assert keepers(tmp_path, program.format(first, second, name), name) == [keeper]


def test_get_layer_finds_the_layer_that_the_name_describes(tmp_path, warm):
    text = assert_repairs(tmp_path, sys.executable, may_fall_back=True, main=TABLES)
    assert text == TABLES.replace('4, 2, name="table_users"', '4, 2, name="table_items"')


def test_a_build_accepts_that_the_first_is_renamed(tmp_path):
    text = assert_repairs(tmp_path, main=GRAPH.format("fc1", "fc2", "fc2"))
    assert text.count('name="fc1"') == text.count('name="fc2"') == 1


def test_a_new_name_does_not_repeat_its_last_word(tmp_path):
    program = SYMBOL.format("features", "logits", "logits")
    assert keepers(tmp_path, program, "logits_2") == ["logits"]
