"""`compare` on one framework, and across a port."""

import json
import subprocess
import sys

import pytest

from tests import mutants
from tests.support import FIXTURES, TF1, Fixture, compared, reusefix, write

TOWERS = """
import tensorflow as tf
def tower(x, name, reuse):
    with tf.variable_scope(name, reuse=reuse):
        hidden = tf.layers.dense(x, 5, tf.nn.relu, name="hidden")
        return tf.layers.dense(hidden, 3, name="out")
a, b = (tf.placeholder(tf.float32, [None, 4]) for _ in range(2))
distance = tf.reduce_sum(tf.square(tower(a, "tower", False) - tower(b, "tower", True)), 1)
"""
CHANGES = {
    "renamed": ('"hidden"', '"first"'),
    "untied": ('"tower", True', '"twin", False'),
    "resized": ("hidden, 3", "hidden, 2"),
    "training": ('name="out"', 'name="out", trainable=False'),
    "dropped": ('name="out"', 'name="out", use_bias=False'),
    "operation": ("nn.relu", "nn.elu"),
    "initializer": ('name="out"', 'name="out", bias_initializer=tf.ones_initializer()'),
    "regularizer": ('name="out"', 'name="out", kernel_regularizer=tf.nn.l2_loss'),
}
RECURRENT = """
import numpy as np, tensorflow as tf
ids, y = tf.placeholder(tf.int32, [None, 6]), tf.placeholder(tf.float32, [None, 2])
keep, training = tf.placeholder(tf.float32, []), tf.placeholder(tf.bool, [])
x = tf.nn.embedding_lookup(tf.get_variable("table", [9, 3]), ids)
x, _ = tf.nn.dynamic_rnn(tf.nn.rnn_cell.LSTMCell(4), x, dtype=tf.float32, scope="lower")
_, x = tf.nn.dynamic_rnn(tf.nn.rnn_cell.GRUCell(5), x, dtype=tf.float32, scope="upper")
x = tf.layers.batch_normalization(x, epsilon=1e-5, training=training)
loss = tf.losses.mean_squared_error(y, tf.layers.dense(tf.nn.dropout(x, keep), 2, name="head"))
with tf.Session() as session:
    session.run(tf.global_variables_initializer())
    session.run(loss, {ids: np.ones((2, 6)), y: np.ones((2, 2)), keep: 0.75, training: True})
"""
PORTED = """
import keras
from keras import layers
model = keras.Sequential([
    keras.Input([6], dtype="int32"), layers.Embedding(9, 3), layers.LSTM(4, return_sequences=True),
    layers.GRU(5, reset_after=False), layers.BatchNormalization(epsilon=1e-5),
    layers.Dropout(0.25), layers.Dense(2),
])
"""
MODULE = """
import tensorflow as tf
class Twins(tf.Module):
    def __init__(self):
        start = tf.keras.initializers.GlorotUniform()
        self.w, self.b = tf.Variable(start([4, 5])), tf.Variable(tf.zeros([5]))
        self.v, self.c = tf.Variable(start([5, 3])), tf.Variable(tf.zeros([3]))
    def tower(self, x):
        return tf.nn.relu(x @ self.w + self.b) @ self.v + self.c
    def __call__(self, a, b):
        return tf.reduce_sum(tf.square(self.tower(a) - self.tower(b)), 1)
twins = Twins()
"""
MARGIN = """
loss = tf.reduce_mean(tf.nn.relu(1 - {}))
tf.train.AdamOptimizer().minimize(loss)
"""
WRAPPED = """
import tensorflow as tf
cell = tf.nn.rnn_cell.DropoutWrapper(tf.nn.rnn_cell.LSTMCell(4), output_keep_prob=0.8)
outputs, _ = tf.nn.dynamic_rnn(cell, tf.placeholder(tf.float32, [3, 5, 2]), dtype=tf.float32)
scores = tf.layers.dense(outputs, 2)
"""
DROPPING = """
import keras
from keras import layers
lstm = layers.LSTM(4, return_sequences=True)
model = keras.Sequential([keras.Input([5, 2]), lstm, layers.Dropout({}), layers.Dense(2)])
"""
RATINGS = """
import tensorflow as tf
user, item = (tf.placeholder(tf.int32, [None]) for _ in range(2))
users, items = tf.get_variable("users", [5, 1]), tf.get_variable("items", [6, 1])
score = tf.gather(users, user) * tf.gather(items, item) + tf.gather(items, item)
"""
RATED = """
import keras
user, item = (keras.Input([], dtype="int32") for _ in range(2))
users, items = (keras.layers.Embedding(size, 1) for size in (5, 6))
model = keras.Model([user, item], users(user) * items({}) + items(item))
"""
CLIPPED = """
import tensorflow as tf
rows = tf.gather(tf.get_variable("table", [30, 6]), tf.placeholder(tf.int32, [None, 7]))
score = tf.layers.dense(tf.reduce_mean(rows, 1), 1, tf.nn.relu6)
"""
ACTIVATED = """
import keras
ids = keras.Input([7], dtype="int32")
mean = keras.layers.GlobalAveragePooling1D()(keras.layers.Embedding(30, 6)(ids))
model = keras.Model(ids, keras.layers.Dense(1, "{}")(mean))
"""
ON_2 = "import tensorflow.compat.v1 as tf\ntf.disable_eager_execution()\n"
REGRESSION = """
x, y = (tf.placeholder(tf.float32, [None, 4]) for _ in range(2))
guess = tf.tanh(tf.matmul(x, tf.get_variable("w", [4, 4])))
tf.train.AdamOptimizer().minimize(tf.reduce_mean(tf.square(guess - y)))
"""


@pytest.mark.parametrize("kind", CHANGES)
def test_a_difference_is_named_with_its_line(kind, tmp_path, warm):
    found = compared(tmp_path, TOWERS, TOWERS.replace(*CHANGES[kind]))
    assert found.verdict == ("same" if kind == "renamed" else "different")
    first = found.differences[0]
    assert (first.kind, (first.old or first.new).line in (4, 5)) == (kind, True)


@pytest.mark.parametrize("name", ["tf-gan-real-fake", "mx-mean-variance-silent"])
def test_a_repair_is_told_from_its_mutants(name, builders):
    results = list(mutants.compare_trial(Fixture(name), builders))
    assert {is_same for _, is_same, _ in results} == {True, False}
    assert [kind for kind, is_same, is_told in results if is_same != is_told] == []


def test_a_git_revision_and_the_name_map(tmp_path):
    write(tmp_path, main=TOWERS)
    for words in ("init -q", "add .", "-c user.name=a -c user.email=a@b commit -qm first"):
        subprocess.run(["git", *words.split()], cwd=tmp_path, check=True)
    write(tmp_path, main=TOWERS.replace(*CHANGES["renamed"]))
    words = ("--python", TF1, "--name-map", "names.json", "--format", "json")
    done = reusefix(tmp_path, "compare", "HEAD", ".", *words)
    assert done.returncode == 0
    assert json.loads(done.out)["differences"][0]["old"]["path"] == "HEAD:main.py"
    assert "tower/hidden/kernel" in (tmp_path / "names.json").read_text()
    missing = reusefix(tmp_path, "compare", "v9", ".")
    assert missing.returncode == 2 and "neither a folder nor a git revision" in missing.err


@pytest.mark.parametrize(
    ("old", "new", "verdict"),
    [("[a, b], 1", "1, [a, b]", "different"), ("1, [a, b]", "[a, b], 1", "same")],
)
def test_only_the_old_version_may_need_adapting(old, new, verdict, tmp_path, warm):
    found = compared(tmp_path, *(f"{TOWERS}tf.concat({given})\n" for given in (old, new)))
    assert found.verdict == verdict


def test_a_program_that_stops_is_not_the_same(tmp_path, warm):
    found = compared(tmp_path, TOWERS, TOWERS + "raise KeyError('x')\n")
    assert found.verdict == "unknown" and "KeyError" in found.reason


@pytest.mark.parametrize(
    ("change", "said"),
    [
        (("", ""), None),
        (("reset_after=False", "reset_after=True"), "reset_after=False"),
        (("LSTM(4,", "LSTM(4, unit_forget_bias=False,"), "forget bias"),
        (("epsilon=1e-5", ""), "batch_normalization/gamma"),
        (("epsilon=1e-5", "epsilon=1e-5, momentum=0.9"), "momentum"),
        (("0.25", "0.75"), "in training"),
    ],
)
def test_the_traps_of_a_port_to_keras(change, said, tmp_path, warm):
    found = compared(tmp_path, RECURRENT, PORTED.replace(*change), sys.executable)
    assert found.verdict == ("different" if said else "same"), found
    assert not said or said in " ".join(difference.message for difference in found.differences)


@pytest.mark.parametrize(
    ("old", "new", "verdict"),
    [
        (TOWERS, MODULE, "same"),
        (TOWERS, MODULE.replace("relu", "relu6"), "different"),
        (TOWERS + MARGIN.format("distance"), MODULE, "same"),
        (TOWERS + MARGIN.format("tf.tanh(distance)"), MODULE, "different"),
        (WRAPPED, DROPPING.format(0.2), "same"),
        (WRAPPED, DROPPING.format(0.25), "different"),
        (ON_2 + REGRESSION, ON_2 + REGRESSION, "same"),
        (ON_2 + REGRESSION, ON_2 + REGRESSION.replace("square", "abs"), "different"),
        (ON_2 + REGRESSION, ON_2 + REGRESSION.replace("reduce_mean", "reduce_sum"), "different"),
    ],
    ids=[
        "module",
        "module with a clip",
        "a loss with no labels",
        "an activation in the loss",
        "dropout at each step",
        "another rate at each step",
        "compat.v1",
        "another loss",
        "another reduction",
    ],
)
def test_other_ports(old, new, verdict, tmp_path, warm):
    assert compared(tmp_path, old, new, sys.executable).verdict == verdict


@pytest.mark.parametrize(("index", "verdict"), [("item", "same"), ("user", "different")])
def test_two_vectors_of_ids_are_told_apart(index, verdict, tmp_path, warm):
    assert compared(tmp_path, RATINGS, RATED.format(index), sys.executable).verdict == verdict


@pytest.mark.parametrize(("version", "verdict"), [("new", "same"), ("fault_3", "different")])
def test_a_clip_behind_batch_norm_is_reached(version, verdict, tmp_path, warm):
    old, new = ((FIXTURES / f"ports/conv_slim/{stem}.py").read_text() for stem in ("old", version))
    assert compared(tmp_path, old, new, sys.executable).verdict == verdict


@pytest.mark.parametrize(("activation", "verdict"), [("relu6", "same"), ("relu", "different")])
def test_the_clip_of_a_single_unit_is_reached(activation, verdict, tmp_path, warm):
    found = compared(tmp_path, CLIPPED, ACTIVATED.format(activation), sys.executable)
    assert found.verdict == verdict


def test_how_keras_starts_embeddings_and_cells_counts_only_if_asked(tmp_path, warm):
    found = compared(tmp_path, RECURRENT, PORTED, sys.executable, strict_initializers=True)
    assert found.verdict == "different"
    assert {difference.kind for difference in found.differences} == {"initializer"}


@pytest.mark.parametrize("start", ["he_normal", "glorot_normal", "he_uniform"])
def test_near_initialisers_of_a_small_layer_are_told_apart(start, tmp_path, warm):
    old = """
        import tensorflow as tf
        he = tf.variance_scaling_initializer(2.0)
        y = tf.layers.dense(tf.placeholder(tf.float32, [None, 16]), 10, kernel_initializer=he)
    """
    new = f"""
        import keras
        dense = keras.layers.Dense(10, kernel_initializer="{start}")
        model = keras.Sequential([keras.Input([16]), dense])
    """
    verdict = "same" if start == "he_normal" else "different"
    assert compared(tmp_path, old, new, sys.executable).verdict == verdict


def test_weights_that_change_places_are_no_renaming(tmp_path, warm):
    text = """
        import tensorflow as tf
        x = tf.placeholder(tf.float32, [None, 4])
        query, key = (tf.layers.dense(x, 3, name=name) for name in ("query", "key"))
        scores = tf.matmul({}, transpose_b=True)
    """
    found = compared(tmp_path, text.format("query, key"), text.format("key, query"))
    assert found.verdict == "different"
    assert "`key/kernel` and `query/kernel` have changed places" in str(found.differences)
