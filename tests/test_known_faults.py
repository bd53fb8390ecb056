"""What reusefix is known to get wrong. A test loses its mark when its fault is mended."""

import pytest

from rewrite import api
from tests.support import write

pytestmark = pytest.mark.xfail(strict=True, raises=AssertionError)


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
