"""A repair takes in all of a model: its unnamed layers, and the uses that come later."""

import pytest

from rewrite import api
from tests.support import TF1, assert_repairs, write

pytestmark = pytest.mark.usefixtures("warm")
COUNTED = """
    import tensorflow as tf
    made = 0
    def norm(x):
        global made
        made += 1
        return x * tf.get_variable("gain%d" % made, [3])
    def net(x, domain=0):
        x = tf.layers.dense(x, 3, name="fc")
        return {}
    x, u = tf.placeholder(tf.float32, [None, 3]), tf.placeholder(tf.float32, [None, 3])
    a = net(x)
    b = net(u{})  # reusefix: share
    tf.train.AdamOptimizer().minimize({})
"""
OWN_GAIN = 'x * tf.get_variable("gain%d" % domain, [3])'


def test_an_unnamed_layer_is_shared_with_a_use_that_comes_by_a_longer_way(tmp_path):
    write(tmp_path, main="""
        import tensorflow as tf
        def net():
            x = tf.placeholder(tf.float32, [None, 3])
            return tf.layers.dense(tf.layers.dense(x, 3, name="first"), 3)
        def sample():
            return net()
        tf.train.AdamOptimizer().minimize(net())
        sampled = sample()
    """)  # fmt: skip
    (finding,) = api.fix([tmp_path], api.Options(python=TF1)).findings
    verdict = finding.repairs[0].verdict
    assert (verdict.status, verdict.after.variables) == ("verified", 4)


@pytest.mark.parametrize(
    ("parts", "is_repaired"),
    [
        (("norm(x)", "", "a"), False),
        (("norm(x)", "", "a - b"), False),
        ((OWN_GAIN, ", 1", "a"), False),
        ((OWN_GAIN, ", 1", "a - b"), True),
    ],
)
@pytest.mark.parametrize("verify", [False, True])
def test_a_model_is_not_left_half_shared(tmp_path, parts, is_repaired, verify):
    write(tmp_path, main=COUNTED.format(*parts))
    (finding,) = api.fix([tmp_path], api.Options(python=TF1, verify=verify)).findings
    assert finding.repaired is is_repaired
    assert ("would stay apart" in (finding.declined or "")) is not is_repaired


def test_a_later_use_goes_with_the_copy_whose_name_it_passes(tmp_path):
    text = assert_repairs(tmp_path, main="""
        import tensorflow as tf
        def generator(x, name, reuse=False):
            with tf.variable_scope("generator", reuse=reuse):
                return tf.layers.dense(x, 3, name="out")
        a, b = tf.placeholder(tf.float32, [None, 3]), tf.placeholder(tf.float32, [None, 3])
        fake_b = generator(a, "a2b")
        fake_a = generator(b, "b2a")
        back_a = generator(fake_b, "b2a", reuse=True)
        back_b = generator(fake_a, "a2b", reuse=True)
    """)  # fmt: skip
    assert "variable_scope(name" in text and text.count("reuse=True") == 2
