"""A further `reuse` says nothing of two networks that each have one of their own."""

from tests.support import assert_marked


def test_a_scope_may_be_pasted_from_one_direction_to_the_other(tmp_path):
    assert_marked(tmp_path, main="""
import tensorflow as tf
def generator(x, reuse, scope):
    with tf.variable_scope(scope, reuse=reuse):
        return tf.layers.dense(x, 3, name="fc")
def to_b(x, reuse=False):
    return generator(x, reuse, "generator_B")
def to_a(x, reuse=False):
    return generator(x, reuse, "generator_B")
a, b = tf.placeholder(tf.float32, [1, 3]), tf.placeholder(tf.float32, [1, 3])
ab = to_b(a)
ba = to_a(b)  # RF101 choice
aba, bab = to_a(ab, reuse=True), to_b(ba, reuse=True)
""")  # fmt: skip
