"""Words raise doubts and no more, and evidence is about the variables that it names."""

import pytest

from rewrite import api
from tests.support import TF1, assert_repairs, observe, reusefix, write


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


TASKS = """
    import tensorflow as tf
    def tower(x, classes):
        with tf.variable_scope("tower"):
            hidden = tf.layers.dense(x, 4, name="trunk")
            return tf.layers.dense(hidden, classes, name="head")
    a = tower(tf.placeholder(tf.float32, [1, 3]), 2)
    b = tower(tf.placeholder(tf.float32, [1, 3]), 5)
"""


def test_the_shapes_of_a_head_do_not_separate_the_trunk(tmp_path):
    write(tmp_path, main=TASKS)
    (finding,) = api.plan([tmp_path]).findings
    assert [(part.variables[0], part.intent) for part in finding.parts] == [
        ("tower/trunk/kernel", None),
        ("tower/head/kernel", "separate"),
    ]
    counts = {repair.intent: repair.verdict.after.variables for repair in finding.repairs}
    assert (finding.intent, counts) == (None, {"share": 6, "separate": 8})
    assert "for `tower/head/kernel` (and 1 more), separate" in reusefix(tmp_path, "check").out
    assert '"parts": [\n' in reusefix(tmp_path, "check", "--format", "json").out


@pytest.mark.parametrize(("intent", "trunks"), [("share", 1), ("separate", 2)])
def test_each_answer_leaves_each_task_its_head(intent, trunks, tmp_path, warm):
    assert_repairs(tmp_path, intent=intent, main=TASKS)
    shapes = [shape for _, shape in observe(TF1, tmp_path, "main.py")["parameters"]]
    assert [shapes.count(shape) for shape in ([3, 4], [4, 2], [4, 5])] == [trunks, 1, 1]
