"""One optimizer that `compile` is given for several sets of weights, under both Kerases."""

import sys
from textwrap import dedent

import pytest

from rewrite import api
from tests.support import assert_repairs, write

pytestmark = pytest.mark.usefixtures("warm")
BOTH = pytest.mark.parametrize("keras", ["import keras", "import tf_keras as keras"])
HEAD = """
import numpy as np
x = np.ones((2, 3))
def dense():
    return keras.Sequential([keras.Input((3,)), keras.layers.Dense(3)])
rate = 0.01
adam = keras.optimizers.Adam(rate)
"""
FOLDS = """
for fold in range(3):
    model = dense()
    model.compile(optimizer=adam, loss="mse")
    model.fit(x, x, verbose=0)
"""


def repaired(folder, keras, text):
    return assert_repairs(folder, sys.executable, main=keras + HEAD + dedent(text))


@BOTH
def test_each_model_gets_an_optimizer(tmp_path, keras):
    text = repaired(tmp_path, keras, """
        first, second, third = dense(), dense(), dense()
        for step in range(2):
            first.compile(adam, "mse")
            second.compile(loss="mse", optimizer=adam)
            third.compile(adam, "mse")
            for model in (first, second, third):
                model.train_on_batch(x, x)
    """)  # fmt: skip
    assert text.count("Adam(rate)") == 3
    assert 'second.compile(loss="mse", optimizer=second_optimizer)' in text
    assert 'third.compile(third_optimizer, "mse")' in text


@BOTH
def test_layers_that_are_unfrozen_get_a_new_one(tmp_path, keras):
    text = repaired(tmp_path, keras, """
        base = dense()
        model = keras.Sequential([base, keras.layers.Dense(3)])
        base.trainable = False
        model.compile(adam, "mse")
        model.fit(x, x, verbose=0)
        base.trainable = True
        model.compile(adam, "mae")
        model.fit(x, x, verbose=0)
    """)  # fmt: skip
    assert 'model.compile(adam, "mse")' in text
    assert 'model.compile(model_optimizer, "mae")' in text


@BOTH
def test_one_compile_for_many_models_constructs_it(tmp_path, keras):
    callbacks = 'callbacks=[keras.callbacks.ReduceLROnPlateau("loss")], verbose'
    text = repaired(tmp_path, keras, FOLDS.replace("verbose", callbacks))
    assert "optimizer=keras.optimizers.Adam(rate)" in text
    assert "adam" not in text


@pytest.mark.parametrize(
    ("more", "reason"),
    [
        ("    rate /= 2", "`rate` may have another value"),
        ("if len(x) > 9:\n    rate[0] = 2", "`rate` may have another value"),
        ("    print(adam.learning_rate)", "a name that only this `compile` reads"),
    ],
)
def test_it_is_left_where_that_would_change_its_settings(tmp_path, more, reason):
    write(tmp_path, main="import keras" + HEAD + FOLDS + more)
    options = api.Options(python=sys.executable, run=[str(tmp_path / "main.py")])
    (finding,) = api.fix([tmp_path], options).findings
    assert finding.rule.code == "RF118"
    assert reason in finding.declined


@BOTH
def test_a_part_of_the_first_model_may_share_it(tmp_path, keras):
    write(tmp_path, main=keras + HEAD + dedent("""
        part = dense()
        for model in (keras.Sequential([part, keras.layers.Dense(3)]), part):
            model.compile(adam, "mse")
            model.train_on_batch(x, x)
    """))  # fmt: skip
    options = api.Options(python=sys.executable, run=[str(tmp_path / "main.py")])
    report = api.check([tmp_path], options)
    assert (report.findings, report.errors) == ((), ())


@BOTH
def test_a_model_keeps_one_optimizer_through_its_compiles(tmp_path, keras):
    text = repaired(tmp_path, keras, """
        first, second = dense(), dense()
        first.compile(adam, "mse")
        first.fit(x, x, verbose=0)
        if len(x) > 9:
            second.compile(adam, "huber")
        else:
            second.compile(adam, "mse")
        second.fit(x, x, verbose=0)
        second.compile(adam, "mae")
        second.fit(x, x, verbose=0)
    """)  # fmt: skip
    assert (text.count("Adam(rate)"), text.count("second.compile(second_optimizer")) == (2, 3)


STEPS = """
import tensorflow as tf
class Agent:
    def __init__(self):
        self.actor, self.critic = dense(), dense()
        self.optimizer = keras.optimizers.Adam()
    def slopes(self, model):
        with tf.GradientTape() as tape:
            loss = tf.reduce_sum(model(x))
        return tape.gradient(loss, model.trainable_weights)
    def learn(self):
        self.optimizer.apply_gradients(zip(self.slopes(self.actor), self.actor.trainable_weights))
        self.optimizer.apply_gradients(zip(self.slopes(self.critic), self.critic.trainable_weights))
    def refine(self):
        self.optimizer.apply_gradients(zip(self.slopes(self.critic), self.critic.trainable_weights))
agent = Agent()
agent.learn()
agent.refine()
"""


SAVING = "        self.saved = tf.train.Checkpoint(step=self.optimizer, {})\n    def slopes"
BOTH_MODELS = "actor=self.actor, critic=self.critic"


def test_a_checkpoint_of_both_models_gets_the_second_optimizer(tmp_path):
    program = STEPS.replace("    def slopes", SAVING.format(BOTH_MODELS))
    program += "tf.train.CheckpointManager(checkpoint=agent.saved, directory='.', max_to_keep=1)"
    assert "critic_optimizer=self.critic_optimizer)" in repaired(tmp_path, "import keras", program)


@pytest.mark.parametrize(
    ("held", "later"),
    [
        ("actor=self.actor", ""),
        (BOTH_MODELS, "agent.saved.step.learning_rate = 0.1"),
        (BOTH_MODELS, "import schedule\nschedule.decay(agent.saved)"),
        (BOTH_MODELS, "tf.train.Checkpoint(other=agent.optimizer)"),
    ],
)
def test_any_other_use_of_a_checkpoint_stands_in_the_way(tmp_path, held, later):
    program = STEPS.replace("    def slopes", SAVING.format(held)) + later
    write(tmp_path, main="import keras" + HEAD + program)
    (finding,) = api.plan([tmp_path]).findings
    assert "would not reach a second optimizer" in finding.declined


@pytest.mark.parametrize(
    "reading",
    [
        "files = tf.data.Dataset.list_files('absent/*.png').batch(2)",
        "image = tf.io.decode_jpeg(tf.io.read_file('absent/1.jpg'))\n"
        "left = tf.image.resize(image[:, : tf.shape(image)[1] // 2, :], (8, 8))",
        "files = tf.data.Dataset.from_tensor_slices(['absent/1.jpg'])\n"
        "images = files.map(lambda path: tf.io.decode_png(tf.io.read_file(path)))",
    ],
)
def test_absent_image_files_do_not_stop_the_build(tmp_path, reading):
    program = STEPS.replace("class Agent", f"{reading}\nclass Agent")
    assert "critic_optimizer" in repaired(tmp_path, "import keras", program)


def test_a_model_keeps_one_optimizer_through_its_steps(tmp_path):
    text = repaired(tmp_path, "import keras", STEPS)
    assert text.count("self.critic_optimizer.apply_gradients") == 2


@pytest.mark.parametrize(
    ("program", "reason"),
    [
        (
            STEPS + "class Slow(Agent):\n    def slow(self):\n        self.optimizer = None",
            "replaces `self.optimizer`",
        ),
        (
            "models = dense(), dense()\n"
            + "".join(f"models[{n}].compile(adam, 'mse')\nmodels[{n}].fit(x, x)\n" for n in (0, 1))
            + "models[0].optimizer.learning_rate = 0.1",
            "would not reach a second optimizer",
        ),
    ],
    ids=["a subclass", "a learning rate"],
)
def test_none_is_added_that_other_code_would_miss(tmp_path, program, reason):
    write(tmp_path, main="import keras" + HEAD + program)
    options = api.Options(python=sys.executable, run=[str(tmp_path / "main.py")])
    findings = api.fix([tmp_path], options).findings
    assert {reason in finding.declined for finding in findings} == {True}


def test_the_new_optimizer_does_not_take_the_name_of_a_function(tmp_path):
    write(tmp_path, tools="""
        import keras
        adam = keras.optimizers.Adam()
        def critic_optimizer():
            pass
    """, main="""
        import tools
        def train(actor, critic, up, down):
            tools.adam.apply_gradients(zip(up, actor.trainable_weights))
            tools.adam.apply_gradients(zip(down, critic.trainable_weights))
        import keras
        one, other = keras.layers.Dense(2), keras.layers.Dense(3)
        x = keras.ops.ones((1, 2))
        train(one, other, one(x), other(x))
    """)  # fmt: skip
    (finding,) = api.plan([tmp_path]).findings
    assert "+critic_optimizer_2 = " in finding.repairs[0].diff
    assert "+    tools.critic_optimizer_2.apply_gradients(" in finding.repairs[0].diff
