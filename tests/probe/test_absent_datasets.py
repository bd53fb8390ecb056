"""Input pipelines whose files are not in the clone."""

import sys

import pytest

from rewrite import api
from tests.support import TF1, write

pytestmark = pytest.mark.usefixtures("warm")
PAIRS = """
    import keras
    import tensorflow as tf
    def load(path):
        image = tf.cast(tf.io.decode_jpeg(tf.io.read_file(path)), tf.float32)
        half = tf.shape(image)[1] // 2
        return [tf.image.random_crop(x, (9, 9, 3)) for x in (image[:, :half], image[:, half:])]
    def network(channels):
        return keras.Sequential([keras.Input((9, 9, channels)), keras.layers.Conv2D(3, 1)])
    generator, critic = network(3), network(6)
    optimizer = keras.optimizers.Adam()
    checkpoint = tf.train.Checkpoint(generator=generator, critic=critic, optimizer=optimizer)
    @tf.function
    def step(x, y):
        with tf.GradientTape(persistent=True) as tape:
            loss = tf.reduce_mean(critic(tf.concat([generator(x), y], -1)))
        slopes = tape.gradient(loss, generator.trainable_variables)
        optimizer.apply_gradients(zip(slopes, generator.trainable_variables))
        slopes = tape.gradient(loss, critic.trainable_variables)
        optimizer.apply_gradients(zip(slopes, critic.trainable_variables))
    for x, y in tf.data.Dataset.list_files("absent/*.jpg").map(load).batch(2).take(2):
        step(x, y)
    checkpoint.save("saved/model")
"""
LISTED = """
    import glob
    import tensorflow as tf
    files = glob.glob("absent/*.jpg")
    assert files
    paths = tf.data.Dataset.from_tensor_slices(files)
    images = paths.map(lambda path: tf.to_float(tf.image.decode_jpeg(tf.read_file(path), 3)))
    x = images.batch(1).make_one_shot_iterator().get_next()
    tf.layers.conv2d(x, 3, 1, name="conv")
    tf.layers.conv2d(x, 4, 1, name="conv")
"""
NETWORK = """
    import os
    import numpy as np
    import tensorflow as tf
    from tensorflow.keras import layers
    def parse(record):
        kinds = dict(x=tf.io.FixedLenFeature([5, 3], tf.float32), y=tf.io.VarLenFeature(tf.int64))
        return tf.io.parse_single_example(record, kinds)
    def sound(path):
        return tf.audio.decode_wav(tf.io.read_file(path), 3)[0], 0
    def rows():
        for name in names:
            yield np.load(name), 0
    class Net(tf.keras.Model):
        def __init__(self):
            super().__init__()
            self.conv = layers.Conv1D(2, 1)
        def call(self, x, training=False):
            return layers.Dropout(0.2)(tf.reduce_mean(self.conv(x), 1), training=training)
    model = Net()
    model.compile("adam", "sparse_categorical_crossentropy")
    {fit}
"""
FITS = {
    "records": "tf.data.TFRecordDataset('a.tfrecord').map(parse).map(lambda f: (f['x'], 0))",
    "filtered": "tf.data.TFRecordDataset('a.tfrecord').map(parse).repeat()"
    ".filter(lambda f: f['x'][0, 0] > 9).map(lambda f: (f['x'], 0))",
    "listed": "tf.data.Dataset.list_files('absent/*.wav').map(sound)",
    "named": "tf.data.Dataset.from_tensor_slices(['absent/a.wav']).map(sound)",
    "existing": "tf.data.Dataset.from_tensor_slices(['absent/a.wav']).repeat()"
    ".filter(lambda path: tf.numpy_function(os.path.exists, [path], tf.bool)).map(sound)",
    "in python": "tf.data.Dataset.from_tensor_slices(['absent/a.npy'])"
    ".map(lambda p: (tf.ensure_shape(tf.numpy_function(np.load, [p], 'float32'), (5, 3)), 0))",
    "searched": "tf.data.Dataset.from_tensor_slices(tf.io.gfile.glob('absent/*.wav')).map(sound)",
    "generated": "(names := os.listdir('absent')) and tf.data.Dataset.from_generator("
    "rows, ('float32', 'int32'), ((5, 3), ()))",
}


def verdict(folder, program, python):
    write(folder, main=program)
    (finding,) = api.verify([folder], api.Options(python=python)).findings
    return finding.repairs[0].verdict


def test_the_pipeline_gives_the_model_its_shapes_and_saving_is_not_compared(tmp_path):
    found = verdict(tmp_path, PAIRS, sys.executable)
    assert found.reason == "built with `main.py`"
    assert "it also runs with every tf.function traced" in found.notes


def test_what_a_search_finds_is_a_list_of_paths(tmp_path):
    assert verdict(tmp_path, LISTED, TF1).status == "verified"


def test_a_function_that_is_mapped_over_absent_records_is_no_decorated_one(tmp_path):
    program = """
        import tensorflow as tf
        import absent_datasets
        x = tf.ones([absent_datasets.load().map(lambda row: row).batch(2).rows, 3])
        tf.layers.dense(x, 3, name="fc")
        tf.layers.dense(x, 4, name="fc")
    """
    assert verdict(tmp_path, program, TF1).status == "verified"


@pytest.mark.parametrize(
    "fit",
    [
        *(f"model.fit(({data}).shuffle(9).batch(200, True))" for data in FITS.values()),
        "model.fit(np.load('x.npy'), np.load('y.npy'))",
        "model(tf.ones((1, 5, 3))); model.fit(np.load('x.npy'), np.load('y.npy'))",
    ],
    ids=[*FITS, "arrays", "built"],
)
def test_a_fault_that_only_fit_shows_is_found_without_the_data(tmp_path, fit):
    write(tmp_path, main=NETWORK.format(fit=fit))
    (finding,) = api.verify([tmp_path], api.Options(python=sys.executable)).findings
    assert "tf.function refuses its new variables" in finding.message
    assert finding.repairs[0].verdict.reason == "built with `main.py`"


@pytest.mark.parametrize(
    "eagerly",
    ["model.compile('adam', 'mse', run_eagerly=True)", "tf.config.run_functions_eagerly(True)"],
)
def test_a_model_that_is_run_eagerly_may_make_its_dropout(tmp_path, eagerly):
    fit = f"{eagerly}; model.fit(np.load('x.npy'))"
    write(tmp_path, main=NETWORK.format(fit=fit))
    report = api.verify([tmp_path], api.Options(python=sys.executable))
    assert report.built
    assert not report.findings


def test_a_tf_function_is_entered_with_what_stands_in_for_a_batch(tmp_path):
    loop = 'tf.data.Dataset.list_files("absent/*.jpg").map(load).batch(2).take(2)'
    program = PAIRS.replace(loop, "__import__('pickle').load(open('absent.pkl', 'rb'))")
    program = program.replace("tf.concat([generator(x), y], -1)", "tf.tile(generator(x), TWICE)")
    found = verdict(tmp_path, program.replace("TWICE", "[1, 1, 1, 2]"), sys.executable)
    assert found.reason == "built with `main.py`"


def test_the_verdict_names_the_absent_files(tmp_path):
    notes = verdict(tmp_path, PAIRS, sys.executable).notes
    assert any("stood in for the absent absent/*.jpg" in note for note in notes)


def test_empty_lists_of_files_give_pipelines_that_can_be_zipped(tmp_path):
    paths = "tf.data.Dataset.from_tensor_slices(glob.glob('absent/*.jpg')).map(load)"
    loop = 'tf.data.Dataset.list_files("absent/*.jpg").map(load)'
    zipped = f"tf.data.Dataset.zip({paths}, {paths}).map(lambda a, b: (a[0], b[1]))"
    program = PAIRS.replace(loop, zipped).replace("import keras", "import glob, keras")
    assert verdict(tmp_path, program, sys.executable).reason == "built with `main.py`"


def test_a_traced_summary_needs_no_tensorboard(tmp_path):
    summary = "    tf.summary.scalar('loss', loss, step=0)\n    for x, y in"
    found = verdict(tmp_path, PAIRS.replace("for x, y in", summary), sys.executable)
    assert "it also runs with every tf.function traced" in found.notes


def test_an_absent_image_takes_the_size_that_the_model_declares(tmp_path):
    program = """
        import keras
        import tensorflow as tf
        image = tf.cast(tf.io.decode_jpeg(tf.io.read_file("absent.jpg")), tf.float32)
        class Net(keras.Model):
            def call(self, x):
                return keras.layers.Dense(2)(x)
        Net()(keras.Sequential([keras.Input((64, 64, 3)), keras.layers.Flatten()])(image[None]))
    """
    assert verdict(tmp_path, program, sys.executable).reason == "built with `main.py`"


def test_the_length_of_an_absent_listing_is_a_size(tmp_path):
    program = """
        import os
        import numpy as np
        import tensorflow as tf
        x = tf.placeholder(tf.float32, [None, np.size(os.listdir("absent"))])
        tf.layers.dense(tf.layers.dense(x, 3, name="fc"), 4, name="fc")
    """
    assert verdict(tmp_path, program, TF1).status == "verified"


@pytest.mark.parametrize(
    "data",
    [
        "tf.data.Dataset.from_tensor_slices(['sub/a.txt']).map(read)",
        "os.path.exists('resume') or tf.data.Dataset.from_generator(lambda: once, 'float32')",
    ],
)
def test_data_that_is_present_is_used_as_it_is(tmp_path, data):
    (tmp_path / "data/sub").mkdir(parents=True)
    (tmp_path / "data/sub/a.txt").write_text("7")
    program = f"""
        import os
        import keras
        import tensorflow as tf
        def read(name):
            return tf.strings.to_number(tf.io.read_file("data/" + name))[None, None]
        class Net(keras.Model):
            def call(self, x):
                return keras.layers.Dense(2)(x)
        once = iter([[[7.0]]])
        for x in {data}:
            x[0, 0] == 7 and Net()(x)
    """
    found = verdict(tmp_path, program, sys.executable)
    assert found.reason == "built with `main.py`"
    assert not any("absent" in note for note in found.notes)
