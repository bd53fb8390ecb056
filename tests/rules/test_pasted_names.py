"""Names that are pasted, or lack an index, in the shapes that real repositories have."""

import pytest

from tests.support import assert_marked

TF = "import tensorflow as tf\nslim = tf.contrib.slim\n"
MX = "import mxnet as mx\n"
KERAS = "import keras\nfrom keras.layers import Dense, Dropout\n"
PROGRAMS = {
    "a-long-block-of-a-symbol-that-no-script-builds": MX
    + """
def block(data, name):
    for n in range(8):
        data = mx.sym.Convolution(data, num_filter=8, kernel=(3, 3), name="%s_conv%d" % (name, n))
        data = mx.sym.Activation(mx.sym.BatchNorm(data, name="%s_bn%d" % (name, n)), "relu")
"""
    + "    data = mx.sym.relu(data)\n" * 80
    + """    return data
def get_symbol():
    data = block(mx.sym.var("data"), "mixed")
    return block(data, "mixed")  # RF101 separate
""",
    "keras-layers-before-an-unknown-branch": KERAS
    + """
def build(rate, finish):
    x = start = keras.Input([3])
    x = Dense(3, name="fc")(x)
    x = Dense(4, name="fc")(x)  # RF112 separate
    if rate:
        x = Dropout(rate)(x)
    return keras.Model(start, finish(x, rate))
""",
    "keras-layers-within-an-unknown-branch": KERAS
    + """
def build(scale):
    x = start = keras.Input([3])
    if scale == 2:
        x = Dense(3, name="up")(x)
    elif scale == 4:
        x = Dense(3, name="up")(x)
        x = Dense(4, name="up")(x)  # RF112 separate
    return keras.Model(start, x)
""",
    "keras-layers-of-which-a-model-gets-one": KERAS
    + """
def build(kind, is_wide, is_deep, pick):
    start = keras.Input([3])
    narrow, wide = Dense(3, name="fc")(start), Dense(9, name="fc")(start)
    x = wide if kind else narrow
    if is_wide:
        x = Dense(9, name="extra")(x)
    if is_deep:
        x = Dense(3, name="extra")(x)
    return keras.Model(start, pick(Dense(1, name="out")(x), Dense(2, name="out")(x)))
""",
    "keras-layers-of-a-loop-or-of-its-absence": KERAS
    + """
def build(count):
    x = start = keras.Input([3])
    for i in range(count):
        x = Dense(3, name="fc%d" % i)(x)
    if count == 0:
        x = Dense(3, name="fc0")(x)
    return keras.Model(start, x)
""",
    "keras-layers-before-the-start-of-a-model": KERAS
    + """
def build(rate):
    x = start = keras.Input([3])
    x = Dense(3, name="fc")(x)
    if rate:
        x = Dropout(rate)(x)
    encoder = keras.Model(start, x)
    return keras.Model(encoder.output, Dense(3, name="fc")(x))
""",
    "a-block-that-declares-its-weights-is-pasted": MX
    + """
def embed(data, prefix):
    return data + mx.sym.var(prefix + "_position", shape=(1, 3), init=mx.init.Xavier())
def get_symbol():
    data = embed(mx.sym.var("data"), "first")
    return embed(data, "first")  # RF101 choice
""",
    "a-critic-is-pasted-below-its-placeholder": TF
    + """
state = tf.placeholder(tf.float32, [None, 3])
with tf.variable_scope("critic"):
    value = tf.layers.dense(state, 1)
    reward = tf.placeholder(tf.float32, [None, 1])
    train = tf.train.AdamOptimizer().minimize(tf.square(reward - value))
with tf.variable_scope("critic"):  # RF101 choice
    value2 = tf.layers.dense(state, 1)
    train2 = tf.train.AdamOptimizer().minimize(tf.square(reward - value2))
""",
    "only-slim-repeat": TF
    + """
def trunk(x):
    x = slim.repeat(x, 2, slim.conv2d, 8, 3, scope="conv1")
    return slim.repeat(x, 2, slim.conv2d, 8, 3, scope="conv1")  # RF101 separate
""",
    "a-default-that-is-refused": TF
    + """
def trunk(x, config=None):
    if config is None:
        raise ValueError("no settings")
    x = tf.layers.dense(x, 3, name="fc")
    return tf.layers.dense(x, 3, name="fc")  # RF101 separate
""",
    "unnamed-layers-after-an-unknown-branch": TF
    + """
def block(x):
    with tf.variable_scope("block"):
        return tf.layers.dense(x, 3)
def trunk(x, is_wide):
    if is_wide:
        x = tf.layers.dense(x, 9)
    x = tf.layers.dense(x, 3)
    x = block(x)
    return block(x)  # RF101 separate
""",
    "a-root-scope-entered-again-after-an-unknown-branch": TF
    + """
def trunk(x, is_wide):
    root = tf.get_variable_scope()
    x = tf.layers.dense(x, 3)
    if is_wide:
        x = tf.layers.dense(x, 9)
    with tf.variable_scope("block"), tf.variable_scope(root):
        return tf.layers.dense(x, 3)
""",
    "layers-that-are-each-normalised": TF
    + """
def centred(x):
    return x - tf.reduce_mean(x)
def conv(x, name):
    return tf.layers.conv2d(x, 8, 3, name=name)
def trunk(x):
    x = centred(conv(x, "first"))
    return centred(conv(x, "first"))  # RF101 separate
""",
    "beside-unnamed-layers-in-numbered-scopes": TF
    + """
def norm(x):
    return x * tf.get_variable("gain", [3])
def trunk(x):
    for i in range(2):  # RF101 separate
        with tf.variable_scope("up%d" % i):
            x = tf.layers.dense(x, 3)
        x = norm(x)
""",
    "a-placeholder-of-the-first-copy": TF
    + """
class Model:
    def __init__(self):
        self.z = tf.placeholder(tf.float32, [None, 3])
        tf.train.AdamOptimizer().minimize(self.net(True))
    def net(self, training):
        return tf.layers.dense(self.z, 3, name="fc")
    def sample(self):
        return self.net(False)
model = Model()
model.sample()  # RF101 share
""",
    "a-name-that-is-only-reused": TF
    + """
def judge(x, name, reuse=False):
    with tf.variable_scope(name, reuse=reuse):
        return tf.layers.dense(x, 1, name="fc")
a, b = tf.placeholder(tf.float32, [None, 3]), tf.placeholder(tf.float32, [None, 3])
judge(a, "left")
judge(b, "left")  # RF101 choice
judge(-a, "left", True)
judge(-b, "right", True)  # RF105 share
""",
    "declared-weights-side-by-side": MX
    + """
def cell(x):
    weight = mx.sym.Variable("add_weight")
    other = mx.sym.Variable("erase_weight")
    gate = mx.sym.Variable("add_weight")  # RF101 choice
    return mx.sym.FullyConnected(x, weight=weight, num_hidden=3) * mx.sym.dot(other, gate)
""",
    "a-bias-with-the-name-of-the-weight": MX
    + """
def cell(x):
    weight = mx.sym.Variable("add_weight")
    bias = mx.sym.Variable("add_weight")  # RF101 separate
    return mx.sym.FullyConnected(x, weight=weight, bias=bias, num_hidden=3)
""",
    "a-trunk-under-unnamed-heads": TF
    + """
def tower(x, task):
    x = tf.layers.dense(x, 3, name="trunk")
    with tf.variable_scope(task):
        return tf.layers.dense(tf.layers.dense(x, 3), 1)
def model(a, b):
    first = tower(a, "click")
    return first, tower(b, "buy")  # RF101 choice
""",
    "a-declared-table-in-each-pass": MX
    + """
def embed(x, prefix):
    return mx.sym.broadcast_add(x, mx.sym.var(prefix + "_table"))
def trunk(x):
    for i in range(2):  # RF101 choice
        x = mx.sym.FullyConnected(embed(x, "unit"), num_hidden=3)
    return x
""",
}


@pytest.mark.parametrize("name", PROGRAMS)
def test_the_marked_lines_are_found_and_judged(tmp_path, name):
    assert_marked(tmp_path, main=PROGRAMS[name])
