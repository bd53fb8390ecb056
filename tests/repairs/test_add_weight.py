"""A `tf.Variable` that leaves `call()` is trained by Keras 2 and 3, with or without a build."""

import sys

import pytest

from rewrite import api
from tests.support import observe, write

pytestmark = pytest.mark.usefixtures("warm")
MODEL = """
    import tensorflow as tf
    import {keras} as keras
    class Net(keras.Model):
        def call(self, x):
            shift = tf.Variable({first})
            return x + shift + {more}
    model = Net()
    model.compile("sgd", "mse")
    model(tf.ones((2, 4000)))
    values = tf.reshape(model.trainable_weights[0], [-1])
    print(*("%.1f" % abs(f(values)) for f in (tf.reduce_mean, tf.math.reduce_std)))
"""


def repaired(folder, first, keras="keras", more="0", **options):
    write(folder, main=MODEL.format(first=first, keras=keras, more=more))
    assert all(finding.repaired for finding in api.fix([folder], api.Options(**options)).findings)
    return (folder / "main.py").read_text()


@pytest.mark.parametrize(
    ("first", "keras", "mean_and_deviation"),
    [
        ("tf.ones([4000]), name='shift'", "tf_keras", "1.0 0.0"),
        ("tf.ones([4000]), name=f'{self.name}_shift'", "keras", "1.0 0.0"),
        ("tf.ones([4000])); shift = abs(shift", "keras", "1.0 0.0"),
        ("tf.ones([4000])); x = tf.cast(x, keras.backend.floatx()", "keras", "1.0 0.0"),
        ("-0.5, dtype=tf.float32", "keras", "0.5 0.0"),
        ("tf.random.normal([10, 1, 4000], 2.0)", "keras", "2.0 1.0"),
        ("tf.random.uniform((1, x.shape[1]), maxval=0.6)", "keras", "0.3 0.2"),
    ],
)
def test_it_is_trained_from_the_same_first_values(tmp_path, first, keras, mean_and_deviation):
    assert "self.add_weight(" in repaired(tmp_path, first, keras, verify=False)
    assert observe(sys.executable, tmp_path, "main.py")["stdout"].strip() == mean_and_deviation


@pytest.mark.parametrize(
    "first",
    [
        "tf.random.normal([3], seed=1)",
        "tf.zeros([3]), constraint=tf.abs",
        "tf.zeros([3], tf.float64)",
        "tf.ones(3)",
        "tf.ones([3]), name='head/scale'",
        "tf.ones([3]), name=self.__module__ + '_scale'",
    ],
)
def test_what_an_initializer_would_lose_stays_as_it_is_written(tmp_path, first):
    write(tmp_path, main=MODEL.format(first=first, keras="keras", more="0"))
    ((repair,),) = (finding.repairs for finding in api.plan([tmp_path]).findings)
    assert f"self.shift = tf.Variable({first})" in repair.diff
    assert "Keras 3 trains it only if" in repair.title


@pytest.mark.parametrize(
    ("first", "kind"), [("tf.random.normal([1])", "add_weight("), ("2 * tf.ones([1])", "keras.Var")]
)
def test_two_of_them_are_verified_on_keras_3(tmp_path, first, kind):
    program = MODEL.format(
        first=first, keras="keras", more=f"tf.Variable({first}, trainable=True, name='b')"
    )
    fitted = "    model.fit(tf.ones((2, 3)), tf.ones((2, 3)))\n"
    write(tmp_path, main=program.partition("    model(")[0] + fitted)
    api.fix([tmp_path], api.Options(python=sys.executable))
    assert (tmp_path / "main.py").read_text().count(kind) == 2


def test_a_base_class_of_the_project_has_no_add_weight(tmp_path):
    write(tmp_path, main="""
        import tensorflow as tf
        class Model:
            pass
        class Net(Model):
            @tf.function
            def call(self, x):
                return x + tf.Variable(tf.ones([1]))
        Net().call(tf.ones([1]))
    """)  # fmt: skip
    (finding,) = api.plan([tmp_path]).findings
    assert "= tf.Variable(" in finding.repairs[0].diff


def test_keras_2_can_save_it_and_the_verdict_says_that_it_is_new(tmp_path):
    program = MODEL.format(first="tf.zeros([1])", keras="tf_keras", more="0")
    write(tmp_path, main=program + "    model.save_weights('saved/model')\n")
    (finding,) = api.fix([tmp_path], api.Options(verify=False)).findings
    assert "adds `net/shift`" in str(finding.repairs[0].effect)
    assert observe(sys.executable, tmp_path, "main.py")["stdout"].strip() == "0.0 0.0"


def fitted(folder, first, more):
    program = MODEL.format(first=first, keras="keras", more=more)
    write(folder, main=program.replace("    model(", "    model.fit("))
    (finding,) = api.plan([folder]).findings
    return finding


@pytest.mark.parametrize("more", ["shift.assign(0.9 * shift + 0.1)", "tf.cast(0, 'bfloat16')"])
def test_what_is_assigned_to_or_might_be_cast_is_no_weight(tmp_path, more):
    repairs = fitted(tmp_path, "tf.zeros([1]), trainable=True", more).repairs
    assert repairs
    assert not any("add_weight" in repair.diff for repair in repairs)


def test_a_running_average_is_not_left_to_the_gradients(tmp_path):
    finding = fitted(tmp_path, "tf.zeros([1])", "shift.assign(0.9 * shift + 0.1)")
    assert "gradients would train it too" in finding.declined


@pytest.mark.parametrize(
    "run", ["model.fit(", "model(", "keras.Model(i := keras.Input([4000]), model(i)).fit("]
)
@pytest.mark.parametrize(
    "write_to",
    [
        "shift.assign_add(x[0, :1])",
        "keras.backend.moving_average_update(shift, 1, 0.9)",
        "keras.backend.set_value(shift, [1])",
        "helpers.follow(1.0, average=shift)",
    ],
)
def test_nor_is_one_that_only_training_assigns_to(tmp_path, run, write_to):
    write(tmp_path, helpers="def follow(new, average):\n    return average.assign(new)\n")
    more = f"(0 * {write_to} if training else 0)"
    program = MODEL.format(first="tf.zeros([1])", keras="keras", more=more)
    write(
        tmp_path, main=program.replace("x):", "x, training=False):").replace(" model(", f" {run}")
    )
    (finding,) = api.plan([tmp_path]).findings
    assert "gradients would train it too" in finding.declined
