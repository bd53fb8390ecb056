"""What reusefix is known to get wrong. A test loses its mark when its fault is mended."""

import pytest

from rewrite import api
from tests.support import write

pytestmark = pytest.mark.xfail(strict=True, raises=AssertionError)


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


@pytest.mark.parametrize("words", ["Assumes independent samples.", "A siamese pair."])
def test_words_alone_do_not_decide(tmp_path, words):
    write(tmp_path, main=f'''
        import tensorflow as tf
        def net(x):
            return tf.layers.dense(x, 2, name="net")
        def model(a, b):
            """{words}"""
            return tf.concat([net(a), net(b)], 1)
        model(tf.placeholder(tf.float32, [1, 3]), tf.placeholder(tf.float32, [1, 3]))
    ''')  # fmt: skip
    assert [finding.intent for finding in api.check([tmp_path]).findings] == [None]


def test_the_shapes_of_a_head_do_not_separate_the_trunk(tmp_path):
    write(tmp_path, main="""
        import tensorflow as tf
        def tower(x, classes):
            return tf.layers.dense(tf.layers.dense(x, 4, name="trunk"), classes, name="head")
        a = tower(tf.placeholder(tf.float32, [1, 3]), 2)
        b = tower(tf.placeholder(tf.float32, [1, 3]), 5)
    """)  # fmt: skip
    separated = (f for f in api.check([tmp_path]).findings if f.intent == "separate")
    assert not any("trunk/kernel" in finding.variables for finding in separated)


def test_the_name_of_another_file_changes_no_finding(tmp_path):
    write(
        tmp_path,
        registry="HEADS = {}",
        plugin="import registry\nregistry.HEADS['extra'] = 3",
        a="import tensorflow as tf\nimport plugin",
        main="""
            import tensorflow as tf
            import registry
            x = tf.layers.dense(tf.ones([1, 3]), 2, name="head")
            for name in registry.HEADS:
                x = tf.layers.dense(x, 4, name="head")
        """,
    )
    assert api.check([tmp_path]).findings == ()
