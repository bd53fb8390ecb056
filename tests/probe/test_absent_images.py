"""Input pipelines whose image files are not in the clone."""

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
