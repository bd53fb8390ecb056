"""Under reuse, an optimizer or a moving average finds its slots only in a scope entered anew."""

import subprocess

import pytest

from rewrite import api
from tests.support import TF1, assert_repairs, write

HEAD = """
import tensorflow as tf
def tower():
    w = tf.get_variable("w", [3])
    loss = tf.reduce_sum(w * tf.random_normal([3]))
    tf.train.{}
"""
LEAKED = """
with tf.variable_scope("model"):
    for n in range(2):
        tower()
        tf.get_variable_scope().reuse_variables()
"""
ENTERED_ANEW = """
for n in range(2):
    with tf.variable_scope("model", reuse=n > 0):
        tower()
"""
SLOTS = [
    "ExponentialMovingAverage(0.9).apply([loss])",
    "ExponentialMovingAverage(0.9).apply([w])",
    "AdamOptimizer().minimize(loss)",
    "GradientDescentOptimizer(0.1).minimize(loss)",
]


@pytest.mark.parametrize("towers", [LEAKED, ENTERED_ANEW], ids=["leaked", "entered anew"])
@pytest.mark.parametrize("slots", SLOTS)
def test_check_reports_what_tensorflow_refuses(slots, towers, tmp_path):
    write(tmp_path, main=HEAD.format(slots) + towers)
    error = subprocess.run([TF1, tmp_path / "main.py"], capture_output=True, text=True).stderr
    codes = [finding.rule.code for finding in api.check([tmp_path]).findings]
    assert codes == ["RF104"] * ("does not exist" in error)


def test_the_average_of_a_loss_is_repaired(tmp_path, warm):
    assert "reuse_variables" not in assert_repairs(tmp_path, main=HEAD.format(SLOTS[0]) + LEAKED)
