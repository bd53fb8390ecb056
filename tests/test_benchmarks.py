"""The benchmarks reach into the engine, and have to keep up with it."""

from benchmarks import intents
from tests.support import write


def test_a_reuse_that_is_taken_out_is_judged(tmp_path):
    write(tmp_path, main="""
        import tensorflow as tf
        def net(x, reuse=False):
            return tf.layers.dense(x, 2, name="net", reuse=reuse)
        gap = net(tf.ones([1, 3])) - net(tf.zeros([1, 3]), reuse=True)
    """)  # fmt: skip
    assert ("decision, share meant", "right") in {vote[:2] for vote in intents.votes(tmp_path)}
