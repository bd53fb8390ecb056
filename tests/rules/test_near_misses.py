"""Correct programs, each of which is a fault without one line."""

import pytest

from rewrite import api

TENSORFLOW = """
import sys
import tensorflow as tf
def net():
    return tf.layers.dense(tf.ones([1, 3]), 2, name="fc")
"""
MXNET = """
import mxnet as mx
from mxnet.gluon import nn
def symbol(name="fc", x=mx.sym.Variable("data")):
    return mx.sym.FullyConnected(x, num_hidden=4, name=name)
class Net(nn.Block):
    def __init__(self):
        super().__init__()
        self.features, self.output = nn.Dense(4, prefix="fc_"), nn.Dense(3, prefix="out_")
"""
KERAS = """
import keras
class Net(keras.Model):
    def call(self, x):
        return keras.layers.LayerNormalization({})(x)
Net().fit(data)
"""
# The program, what makes it correct, and what makes it a fault.
CASES = {
    "a branch that exits": (
        TENSORFLOW + "if sys.argv[1:]:\n    net()\n    {}\nnet()",
        "sys.exit()",
        "pass",
    ),
    "a fault before and after a check": (
        TENSORFLOW + "if sys.argv[1:]:\n    net()\nif sys.argv[2:]:\n    sys.exit()\n{}",
        "pass",
        "net()",
    ),
    "a graph entered by hand": (
        TENSORFLOW + "net()\nblock = tf.Graph().as_default()\nblock.__enter__()\n{}\nnet()",
        "pass",
        "block.__exit__(None, None, None)",
    ),
    "a session entered by hand": (
        TENSORFLOW + "net()\ntf.Session({}).__enter__()\nnet()",
        "graph=tf.Graph()",
        "",
    ),
    "two executors": (
        MXNET + "gap = symbol(){0} - symbol(){0}",
        ".simple_bind(mx.cpu(), data=(1, 3)).outputs[0]",
        "",
    ),
    "one member of a group": (
        MXNET + 'both = mx.sym.Group([symbol(), symbol("out")])\nsymbol("out", both{})',
        "[0]",
        "",
    ),
    "a replaced Gluon block": (
        MXNET + 'Net().{} = nn.Dense(5, prefix="out_")',
        "output",
        "features",
    ),
    "a Gluon block registered again": (
        MXNET + 'Net().register_child(nn.Dense(5, prefix="out_"), "{}")',
        "output",
        "other",
    ),
    "a layer with no weights": (KERAS, "center=False, scale=False", "center=False"),
}


@pytest.mark.parametrize("case", CASES)
def test_only_the_fault_is_reported(case, tmp_path):
    program, *versions = CASES[case]
    counts = []
    for version in versions:
        (tmp_path / "main.py").write_text(program.format(version) + "\n")
        counts.append(len(api.check([tmp_path]).findings))
    assert counts == [0, 1]
