"""`get_variable` under reuse may mean a variable that it does not find, and no new one."""

import pytest

from rewrite import api
from tests.support import TF1, assert_repairs, observe, write

FETCHED = """
import tensorflow as tf
x = tf.placeholder(tf.float32, [None, 4])
{}
with tf.variable_scope("fc", reuse=True):
    fetched = tf.get_variable({})
tf.train.AdamOptimizer().minimize(tf.reduce_sum(made) + tf.nn.l2_loss(fetched))
"""
OTHER = 'made = tf.get_variable("weights", [4, 2])'
PLAIN = 'with tf.variable_scope("fc"):\n    made = tf.Variable(tf.ones([4, 2]), name="weights")'


@pytest.mark.parametrize(
    ("making", "arguments", "reason"),
    [
        (OTHER, '"weights", [4, 2]', "may mean `weights` of line 3"),
        (OTHER, '"weights", [4, 3]', None),
        (OTHER, '"gain", [4, 2]', None),
        (OTHER, '"gain"', "is given no shape"),
        (PLAIN, '"weights", [4, 2]', "finds no `tf.Variable`"),
        ('made = tf.layers.dense(x, 2, name="fc")', '"weights", [4, 2]', "may mean `fc/kernel`"),
    ],
)
def test_reuse_is_not_taken_from_a_lookup(making, arguments, reason, tmp_path):
    write(tmp_path, main=FETCHED.format(making, arguments))
    (finding,) = api.fix([tmp_path], api.Options(verify=False)).findings
    assert reason in finding.declined if reason else finding.repaired


def test_models_in_scopes_of_their_own_find_all_of_the_first(tmp_path, warm):
    assert_repairs(tmp_path, main="""
        import tensorflow as tf
        def model():
            words = tf.gather(tf.get_variable("embedding", [9, 4]), tf.placeholder(tf.int32, [2]))
            return tf.layers.dense(words, 2, name="out")
        with tf.variable_scope("Train"):
            train = model()
        with tf.variable_scope("Valid", reuse=True):
            valid = model()
        with tf.variable_scope("Test", reuse=True):
            test = model()
    """)  # fmt: skip
    assert len(observe(TF1, tmp_path, "main.py")["parameters"]) == 3
