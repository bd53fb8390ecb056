"""What a program does around its model does not keep a right repair from being verified."""

import sys

import pytest

from rewrite import api
from tests.support import MX, TF1, assert_repairs, reusefix, write

NET = """\
import os, random, threading, time
import keras, numpy as np, tensorflow as tf
class Net(keras.Model):
    def __init__(self):
        super().__init__()
        self.out = keras.layers.Dense(1)
    def call(self, x):
        return self.out(keras.layers.Dense(4)(x))
"""
FIT = NET + "{}\nnet = Net()\nnet.compile('sgd', 'mse')\nnet.fit({}, verbose=0)\n"
ARRAYS = "x, x[:, :1]"
NOISY = """
x = tf.data.Dataset.from_tensor_slices(np.ones([256, 3], "float32"))
x = x.map(lambda a: (a + tf.random.normal([3]), a[:1]), num_parallel_calls=8).batch(64)"""
LOADER = """
class Loader(keras.utils.PyDataset):
    def __len__(self):
        return 8
    def __getitem__(self, index):
        threading.Event().wait(os.urandom(1)[0] / 5000)
        return np.random.rand(4, 3), np.random.rand(4, 1)"""
DIFFERING = """
while tf.random.uniform([]) > 0.1:
    pass
first, again = (tf.random.set_seed(1) or tf.random.normal([2]) for _ in range(2))
tf.debugging.assert_equal(first, again)
x = tf.random.normal([8, 3]) - tf.random.normal([8, 3])
x = tf.debugging.check_numerics(x / tf.norm(x), "x")"""
DRAWS = {
    "no seed": ("np.random.seed()\nx = np.random.rand(8, 3)", ARRAYS),
    "the clock": ("random.seed(time.time())\nx = np.full([8, 3], random.random())", ARRAYS),
    "a generator": ("x = tf.random.get_global_generator().normal([8, 3])", ARRAYS),
    "draws that differ": (DIFFERING, ARRAYS),
    "a parallel map": (NOISY, "x"),
    "workers": (LOADER, "Loader(workers=4)"),
}
TWO_NETS = (
    NET
    + """
x, net, other, optimizer = tf.ones([4, 3]), Net(), Net(), keras.optimizers.SGD()
net(x), other(x)
{}
with tf.GradientTape() as tape:
    loss = tf.reduce_mean((net(x) - other(x)) ** 2)
weights = net.trainable_variables
optimizer.apply_gradients(zip(tape.gradient(loss, weights), weights))
"""
)


def verdict(folder, program):
    write(folder, main=program)
    options = api.Options(python=sys.executable, run=[str(folder / "main.py")])
    return api.verify([folder], options).findings[0].repairs[0].verdict


@pytest.mark.parametrize("parts", DRAWS.values(), ids=DRAWS)
def test_both_builds_draw_the_same_data(parts, tmp_path, warm):
    text = assert_repairs(tmp_path, sys.executable, main=FIT.format(*parts))
    assert "return self.out(self.dense(x))" in text and "is None" not in text


def test_data_that_cannot_be_repeated_is_named_as_a_cause(tmp_path, warm):
    found = verdict(tmp_path, FIT.format("x = np.random.RandomState().rand(8, 3)", ARRAYS))
    assert (found.status, "draws the same numbers" in found.reason) == ("refuted", True)


def test_a_target_network_need_not_be_trained(tmp_path, warm):
    found = verdict(tmp_path, TWO_NETS.format("other.set_weights(net.get_weights())"))
    assert found.status == "verified"


def test_a_second_network_that_nothing_keeps_up_has_to_be(tmp_path, warm):
    assert verdict(tmp_path, TWO_NETS.format("")).reason.startswith("nothing would train")


def test_a_copy_that_is_loaded_and_trained_on_is_no_target(tmp_path, warm):
    program = TWO_NETS.format("other.set_weights(net.get_weights())").replace(
        "= net.trainable_variables", "= net.trainable_variables + other.out.trainable_variables"
    )
    assert verdict(tmp_path, program).reason.startswith("nothing would train")


def test_layers_that_are_unfrozen_without_a_compile_need_no_other_optimizer(tmp_path, warm):
    program = """
        import tf_keras as keras, numpy as np
        base = keras.layers.Dense(2, trainable=False)
        model = keras.Sequential([keras.Input([3]), base, keras.layers.Dense(1)])
        model.compile(keras.optimizers.Adam(), "mse")
        for _ in range(2):
            model.fit(np.ones([8, 3]), np.ones([8, 1]), verbose=0)
            base.trainable = True
    """
    write(tmp_path, main=program)
    options = api.Options(python=sys.executable, run=[str(tmp_path / "main.py")])
    report = api.check([tmp_path], options)
    assert (report.findings, report.errors) == ((), ())


@pytest.mark.parametrize("package", ["keras", "tf_keras as keras"])
def test_an_optimizer_is_saved_with_layers_that_had_one_name(package, tmp_path, warm):
    program = f"""
        import {package}, numpy as np
        x = keras.Input([3])
        h = keras.layers.Dense(4, name="fc")(x)
        model = keras.Model(x, keras.layers.Dense(2, name="fc")(h))
        model.compile("adam", "mse")
        model.fit(np.ones([8, 3]), np.ones([8, 2]), verbose=0)
        model.save("model.h5")
    """
    assert 'name="fc_2"' in assert_repairs(tmp_path, sys.executable, main=program)


def test_each_fold_starts_its_schedule_afresh(tmp_path, warm):
    program = """
        import keras, numpy as np
        optimizer = keras.optimizers.Adam(0.01)
        for fold in range(2):
            model = keras.Sequential([keras.Input([3]), keras.layers.Dense(1)])
            model.compile(optimizer=optimizer, loss="mse")
            decay = keras.callbacks.LearningRateScheduler(lambda epoch, rate: rate * 0.9)
            model.fit(np.ones([8, 3]), np.ones([8, 1]), callbacks=[decay], verbose=0)
    """
    text = assert_repairs(tmp_path, sys.executable, main=program)
    assert text.index("for fold") < text.index("Adam(")


def test_an_estimator_saves_while_its_queue_is_fed(tmp_path):
    program = """
        import numpy as np, tensorflow as tf
        def model_fn(features, labels, mode):
            h = tf.layers.dense(features["x"], 4, name="fc")
            loss = tf.reduce_mean(tf.layers.dense(h, 1, name="fc") ** 2)
            step = tf.train.AdamOptimizer().minimize(loss, tf.train.get_global_step())
            return tf.estimator.EstimatorSpec(mode, loss=loss, train_op=step)
        x = {"x": np.ones([8, 3], "float32")}
        feed = tf.estimator.inputs.numpy_input_fn(x, shuffle=True, num_epochs=None)
        tf.estimator.Estimator(model_fn).train(feed, steps=10)
    """
    assert assert_repairs(tmp_path, main=program).count('name="fc"') == 1


def test_a_symbol_is_run_with_whole_lengths(tmp_path):
    program = """
        import mxnet as mx
        h = mx.sym.FullyConnected(mx.sym.var("data"), num_hidden=4, flatten=False, name="fc")
        h = mx.sym.SequenceLast(h.swapaxes(0, 1), mx.sym.var("length"), use_sequence_length=True)
        h = mx.sym.FullyConnected(h, num_hidden=2, name="fc")
        module = mx.mod.Module(h, data_names=["data", "length"], label_names=[])
        module.bind([("data", (8, 5, 3)), ("length", (8,))])
    """
    write(tmp_path, main=program)
    options = api.Options(python=MX, run=[str(tmp_path / "main.py")])
    notes = api.verify([tmp_path], options).findings[0].repairs[0].verdict.notes
    assert any(note.startswith("under equal weights") for note in notes)


@pytest.mark.parametrize(
    "afterwards",
    [
        "model.save('m.keras')\nkeras.models.load_model('m.keras').evaluate(x, x, verbose=0)",
        "assert [history.history['loss'][n] for n in range(5)] and history.epoch == [*range(5)]",
    ],
    ids=["a saved model", "the history"],
)
def test_what_training_leaves_can_be_used(afterwards, tmp_path, warm):
    program = f"""
import keras, numpy as np
x = keras.ops.ones([8, 3])
layers = [keras.layers.Dense(4, name="fc"), keras.layers.Dense(3, name="fc")]
model = keras.Sequential([keras.Input([3]), *layers])
model.compile("adam", "mse")
history = model.fit(x, x, epochs=5, verbose=0)
{afterwards}
"""
    found = verdict(tmp_path, program)
    assert found.status == "verified"
    assert not any("passed over" in note for note in found.notes)


@pytest.mark.parametrize(
    "afterwards",
    [
        "open('absent.txt')\nwhile True:\n    tf.train.latest_checkpoint('.')\n    time.sleep(300)",
        "y += tf.cast(tf.strings.length(tf.placeholder(tf.string, [])), tf.float32)",
        "with zipfile.ZipFile('absent.zip') as held:\n    tf.compat.as_str(held.read('words'))",
    ],
    ids=["a wait for checkpoints", "an input of text", "text from an absent file"],
)
def test_a_graph_is_run(afterwards, tmp_path):
    program = f"""
import time, zipfile, tensorflow as tf
h = tf.layers.dense(tf.placeholder(tf.float32, [None, 3]), 4, name="fc")
y = tf.layers.dense(h, 2, name="fc")
{afterwards}
"""
    write(tmp_path, main=program)
    options = api.Options(python=TF1, run=[str(tmp_path / "main.py")])
    notes = api.verify([tmp_path], options).findings[0].repairs[0].verdict.notes
    assert any(note.startswith("under equal weights") for note in notes)
    assert not any("slow" in note or "long" in note for note in notes)


def test_buckets_are_built_without_their_sentences(tmp_path):
    program = """
        import mxnet as mx
        sentences, words = mx.rnn.encode_sentences([line.split() for line in open("absent.txt")])
        batches = mx.rnn.BucketSentenceIter(sentences, 8)
        stack = mx.rnn.SequentialRNNCell()
        for layer in range(2):
            stack.add(mx.rnn.LSTMCell(4, prefix="lstm_"))
        def unrolled(length):
            return stack.unroll(length, mx.sym.var("data"), merge_outputs=True)[0], ["data"], []
        mx.mod.BucketingModule(unrolled, batches.default_bucket_key)
    """
    assert "% layer" in assert_repairs(tmp_path, MX, main=program)


def test_a_build_needs_no_keras_3(tmp_path):
    program = FIT.format("x = np.ones([8, 3], 'float32')", ARRAYS)
    write(tmp_path, main=program.replace("import keras,", "import tf_keras as keras,"))
    words = ("fix", "--diff", "--python", sys.executable, "--run", "main.py")
    assert "  verified" in reusefix(tmp_path, *words, TF_USE_LEGACY_KERAS="1").err
