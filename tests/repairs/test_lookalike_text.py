"""Strings and comments that look like code have no say in a repair."""

from rewrite import api
from tests.support import write


def repaired(folder, main):
    write(folder, main=main)
    api.fix([folder], api.Options(verify=False))
    return (folder / "main.py").read_text()


def test_a_string_that_looks_like_code_is_left_alone(tmp_path):
    assert "/GRUCell" not in repaired(tmp_path, """
        import tensorflow as tf
        from tensorflow.contrib.rnn import DeviceWrapper, GRUCell, MultiRNNCell
        gpu = GRUCell(8)
        gpu = DeviceWrapper(gpu, "/gpu:0")
        tf.nn.dynamic_rnn(MultiRNNCell([gpu] * 2), tf.ones([1, 2, 8]), dtype=tf.float32)
    """)  # fmt: skip


def test_a_comment_does_not_choose_the_import_alias(tmp_path):
    assert "tf1.variable_scope" not in repaired(tmp_path, """
        import tensorflow as tf
        # was: tf1.placeholder(...)
        x = tf.ones([1, 3])
        for step in range(3):
            if step > 0:
                tf.get_variable_scope().reuse_variables()
            x = x * tf.get_variable("w", [3])
        tf.train.AdamOptimizer().minimize(x)
    """)  # fmt: skip
