"""A variable in `call()` that may be a constant, noise or a first state needs a choice."""

import pytest

from tests.support import assert_marked

LAYER = """
import numpy as np
import tensorflow as tf
K = tf.keras.backend
MEANS = [0.48, 0.45]
class Net(tf.keras.Model):
    def call(self, x):
        {}  # RF111 {}
        {}
        return x * {}
Net()(tf.ones([1, 2]))
"""
STEPS = "for step in range(3): value = tf.tanh(x + value)"


@pytest.mark.parametrize(
    ("making", "then", "intent"),
    [
        ("value = tf.Variable([1.0, 5.0])", "", "choice"),
        ("value = K.variable(np.array([[1, 0], [2, -2]]).reshape(2, 2))", "", "choice"),
        ("value = tf.Variable(np.sin(np.arange(2) / 100))", "", "choice"),
        ("value = tf.Variable(MEANS)", "", "choice"),
        ("epsilon = tf.Variable(tf.random.normal([2]))", "", "choice"),
        ("value = K.random_normal_variable(shape=(2,), mean=0, scale=1)", "", "choice"),
        ("value = x + tf.exp(x) * tf.Variable(tf.random.normal([2]))", "", "choice"),
        ("value = tf.Variable(tf.zeros([1, 2]))", STEPS, "choice"),
        ("value = tf.Variable([1.0, 5.0], trainable=True)", "", "share"),
        ("value = tf.Variable([1.0, 1.0])", "", "share"),
        ("value = tf.Variable(tf.zeros([1, 2]))", "", "share"),
        ("value = tf.Variable(tf.fill([1, 2], 0.1))", "", "share"),
        ("gain = tf.Variable(tf.random.normal([1, 2]))", "", "share"),
    ],
)
def test_the_intent(making, then, intent, tmp_path):
    assert_marked(tmp_path, main=LAYER.format(making, intent, then, making.split()[0]))


@pytest.mark.parametrize(
    ("given", "intent"),
    [
        ("kernel_initializer=tf.constant_initializer(MEANS)", "choice"),
        ("kernel_initializer=tf.constant_initializer(MEANS), trainable=True", "share"),
        ("kernel_initializer=tf.constant_initializer(0.0)", "share"),
        ("bias_initializer=tf.constant_initializer(0.1)", "share"),
    ],
)
def test_a_layer_whose_kernel_is_given(given, intent, tmp_path):
    making = f"edge = tf.keras.layers.Dense(1, {given})"
    assert_marked(tmp_path, main=LAYER.format(making, intent, "", "edge(x)"))


@pytest.mark.parametrize(("write", "intent"), [("assign", "choice"), ("assign_add", "share")])
def test_a_default_that_a_test_overrides(write, intent, tmp_path):
    assert_marked(tmp_path, main=f"""
        import tensorflow as tf
        @tf.function
        def reward(x):
            r = tf.Variable(0.0)  # RF110 {intent}
            if x > 0:
                r.{write}(1.0)
            return r
        reward(tf.constant(1.0))
    """)  # fmt: skip
