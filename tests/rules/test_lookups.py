"""`get_variable` under reuse may mean a variable that it does not find, and no new one."""

import pytest

from rewrite import api
from tests.support import TF1, assert_marked, assert_repairs, observe, write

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


TOWERS = """
import tensorflow as tf
a, b = (tf.placeholder(tf.float32, [None, 4]) for _ in range(2))
with tf.variable_scope("left"):
    left = tf.layers.dense(a, 4, name="fc")
with tf.variable_scope("right", reuse=True):
    right = tf.layers.dense({}, name="fc")
"""
PENALTY = """
import tensorflow as tf
def critic(x, name="critic"):
    with tf.variable_scope(name):
        return tf.layers.dense(x, 1, name="out")
x = tf.placeholder(tf.float32, [None, 4])
real = critic(x)
tf.get_variable_scope().reuse_variables()
fake = critic(-x)
with tf.variable_scope("loss"):
    mixed = critic(x * 0.5{})
"""
ELSEWHERE = """
import tensorflow as tf
def net(reuse):
    return tf.layers.dense(tf.ones([1, 4]), 2, name="fc", reuse=reuse)
net(False)
with tf.Graph().as_default():
    net(True)
    {}
"""
PROGRAMS = {
    "a second tower": (TOWERS.format("b, 4"), "may mean `left/fc/kernel`"),
    "a tower of another width": (TOWERS.format("b, 5"), None),
    "a tower of a width that is not known": (TOWERS.format("b, settings.width"), None),
    "the next layer": (TOWERS.format("left, 4"), None),
    "a shared network in a further scope": (PENALTY.format(""), "may mean `critic/out/kernel`"),
    "another network after a leak": (PENALTY.format(", 'judge'"), None),
    "a misspelt name beside one that is reused": (
        """
        import tensorflow as tf
        x, u = (tf.placeholder(tf.float32, [None, 4]) for _ in range(2))
        with tf.variable_scope("model"):
            a = tf.layers.dense(tf.layers.dense(x, 3, name="low"), 1, name="top")
            b = tf.layers.dense(u, 3, name="low", reuse=True)
            b = tf.layers.dense(b, 1, name="tpo", reuse=True)
        tf.train.AdamOptimizer().minimize(a - b)
        """,
        "may mean `model/top/kernel`",
    ),
    "a new graph": (ELSEWHERE.format(""), "that is in another graph"),
    "a new graph that is restored": (ELSEWHERE.format("tf.train.Saver().restore(s, 'm')"), None),
}


@pytest.mark.parametrize("name", PROGRAMS)
def test_a_layer_that_may_mean_an_earlier_one_is_not_created(name, tmp_path):
    program, reason = PROGRAMS[name]
    write(tmp_path, main=program)
    (finding,) = api.fix([tmp_path], api.Options(verify=False)).findings
    assert reason in finding.declined if reason else finding.repaired


@pytest.mark.parametrize(
    ("given", "intent"), [("x", "choice"), ("tf.placeholder(tf.float32, [None, 4])", "share")]
)
def test_heads_on_one_input_may_each_want_their_own_variable(given, intent, tmp_path):
    assert_marked(tmp_path, main=f"""
        import tensorflow as tf
        def head(x):
            with tf.variable_scope("attention", reuse=tf.AUTO_REUSE):
                return x * tf.Variable(tf.random_normal([4]))
        x = tf.placeholder(tf.float32, [None, 4])
        tf.concat([head({given}) for n in range(4)], 1)  # RF106 {intent}
    """)  # fmt: skip
