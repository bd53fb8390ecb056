"""Keras as it came before TensorFlow 2.16: in graph mode, on its own, and under other names."""

import os
import sys

import pytest

from rewrite import api
from rewrite.repairs import separating
from rewrite.rules.duplicate_layer_name import DuplicateLayerName
from tests.support import ROOT, TF1, assert_repairs, observe, write

OLDER_TF2 = [
    pytest.param(python, "from tensorflow import keras", id=python)
    for python in os.environ.get("REUSEFIX_TEST_OLDER_TF2", "").split(os.pathsep)
    if python
]
EACH_KERAS = pytest.mark.parametrize(
    ("python", "keras"),
    [
        pytest.param(TF1, "from tensorflow import keras", id="tf.keras 1.15"),
        pytest.param(TF1, "import keras", id="Keras 2.2"),
        pytest.param(sys.executable, "import tf_keras as keras", id="tf-keras"),
        *OLDER_TF2,
    ],
)
TOWERS = """
{}
def tower(x):
    return keras.layers.Dense(3, name="encoder")(keras.layers.Dense(5)(x))
left, right = keras.Input((4,)), keras.Input((4,))
model = keras.Model([left, right], keras.layers.subtract([tower(left), tower(right)]))
model.compile("adam", "mse")
"""


@pytest.fixture(autouse=True)
def keras_on_its_own(monkeypatch, request):
    if "Keras 2.2" in request.node.name:
        folder = os.path.join(os.environ["REUSEFIX_CACHE"], "libraries", "site-packages")
        monkeypatch.setenv("PYTHONPATH", folder)


def repair(folder, python, source):
    write(folder, main=source)
    options = api.Options(python=python, run=[str(folder / "main.py")])
    (finding,) = api.verify([folder], options).findings
    assert (finding.rule.code, finding.repairs[0].verdict.status) == ("RF112", "verified")
    assert finding.repairs[0].verdict.notes[0].startswith("under equal weights")
    return finding.repairs[0]


@EACH_KERAS
def test_twin_towers_get_one_layer(python, keras, tmp_path):
    shared = repair(tmp_path, python, TOWERS.format(keras))
    assert (shared.intent, shared.verdict.after.values) == ("share", 43)


@EACH_KERAS
@pytest.mark.parametrize(
    "model",
    [
        "x = keras.Input((4,))\nh = Dense(8, name='fc')(x)\nkeras.Model(x, Dense(2, name='fc')(h))",
        "model = keras.Sequential()\nmodel.add(Dense(8, name='fc', input_shape=(4,)))\n"
        "model.add(Dense(2, name='fc'))",
    ],
    ids=["functional", "sequential"],
)
def test_successive_layers_are_named_apart(python, keras, model, tmp_path):
    apart = repair(tmp_path, python, f"{keras}\nDense = keras.layers.Dense\n{model}\n")
    assert (apart.intent, apart.verdict.after.values) == ("separate", 58)
    assert "copy" not in str(apart.effect.renamed + apart.effect.added)


@EACH_KERAS
def test_a_name_that_only_a_build_knows(python, keras, tmp_path):
    text = assert_repairs(tmp_path, python, main=f"""
        {keras}
        first, second = "fc fc".encode().decode().split()
        x = keras.Input((4,))
        h = keras.layers.Dense(8, name=first)(x)
        keras.Model(x, keras.layers.Dense(2, name=second)(h))
    """)  # fmt: skip
    assert text.count(' + "_') == 1


@EACH_KERAS
def test_a_build_refutes_names_apart_where_sharing_is_meant(python, keras, tmp_path, monkeypatch):
    monkeypatch.setattr(
        DuplicateLayerName, "strategies", lambda _, context: separating.strategies(context)
    )
    write(tmp_path, main=TOWERS.format(keras))
    options = api.Options(python=python, run=[str(tmp_path / "main.py")])
    (finding,) = api.verify([tmp_path], options).findings
    assert (finding.intent, finding.repairs[0].verdict.status) == ("share", "refuted")


@pytest.mark.parametrize(
    ("python", "keras", "attribute"),
    [
        (TF1, "from tensorflow import keras", "_name"),
        (sys.executable, "import tf_keras as keras", "_name"),
        (sys.executable, "import keras", "name"),
    ],
)
def test_layers_that_are_renamed_by_hand_do_not_collide(python, keras, attribute, tmp_path):
    write(tmp_path, main=f"""
        {keras}
        x = keras.Input((4,))
        members = [keras.Model(x, keras.layers.Dense(2, name="out")(x)) for _ in range(2)]
        for number, member in enumerate(members):
            member.layers[-1].{attribute} = "out_%d" % number
        keras.Model(x, keras.layers.add([member.output for member in members]))
    """)  # fmt: skip
    report = api.verify([tmp_path], api.Options(python=python, run=[str(tmp_path / "main.py")]))
    assert (report.findings, report.errors) == ((), ())


@pytest.mark.parametrize(
    ("python", "reading", "absent"),
    [
        (TF1, "keras.applications.VGG16(include_top=False)", "pretrained weights"),
        (sys.executable, "keras.utils.image_dataset_from_directory('pictures')", "absent pictures"),
    ],
)
def test_what_keras_would_read_is_stood_in_for(python, reading, absent, tmp_path):
    shared = repair(tmp_path, python, TOWERS.format(f"from tensorflow import keras\n{reading}"))
    assert absent in shared.verdict.notes[-1]


@pytest.mark.parametrize("python", [TF1, sys.executable])
def test_a_layer_inside_another_is_shared_with_it(python, tmp_path):
    shared = repair(tmp_path, python, """
        from tensorflow import keras
        def base():
            return keras.Sequential([keras.layers.Dense(8), keras.layers.Dense(4)], name="base")
        left, right = keras.Input((5,)), keras.Input((5,))
        keras.Model([left, right], keras.layers.subtract([base()(left), base()(right)]))
    """)  # fmt: skip
    assert (shared.intent, shared.verdict.after.values) == ("share", 84)


def test_a_graph_that_tensorflow_takes_apart_is_no_part_of_the_model(tmp_path):
    """As it does with that of a SavedModel in 2.10, and of each variable in 2.0."""
    scratch = """
from tensorflow.python.framework import ops
with ops.Graph().as_default() as graph:
    keras.backend.constant(1.0)
ops.dismantle_graph(graph)
"""
    repair(tmp_path, TF1, TOWERS.format("from tensorflow import keras") + scratch)


@pytest.mark.parametrize(
    ("rate", "made"), [("lr", "tf.Variable"), ("learning_rate", "tf.keras.Variable")]
)
def test_a_variable_is_written_for_the_keras_that_the_program_runs_on(tmp_path, warm, rate, made):
    program = f"""
        import tensorflow as tf
        class Actor(tf.keras.Model):
            def __init__(self):
                super().__init__()
                self.mean = tf.keras.layers.Dense(2)
            def call(self, x):
                spread = tf.Variable(tf.zeros(2))
                return self.mean(x) + spread
        actor, adam = Actor(), tf.keras.optimizers.Adam({rate}=0.1)
        for _ in range(2):
            with tf.GradientTape() as tape:
                loss = tf.reduce_sum(actor(tf.ones((1, 3))))
            weights = actor.trainable_variables
            adam.apply_gradients(zip(tape.gradient(loss, weights), weights))
    """
    text = assert_repairs(tmp_path, sys.executable, may_fall_back=True, main=program)
    assert f"self.spread = {made}(" in text


def test_weights_that_are_saved_as_keras_2_saves_them_are_built_with_it(tmp_path, warm):
    program = """
        import tensorflow as tf
        class Noisy(tf.keras.layers.Layer):
            def build(self, shape):
                self.mean = self.add_weight(name="w", shape=(2,))
                self.noise = self.add_weight(name="w", shape=(2,))
            def call(self, x):
                return x * self.mean + self.noise
        model = tf.keras.Sequential([tf.keras.Input((2,)), Noisy()])
        model(tf.ones((1, 2)))
        model.save_weights("model.h5")
    """
    assert 'name="noise"' in assert_repairs(tmp_path, sys.executable, None, True, main=program)


def test_two_ready_made_networks_are_shown_and_the_manual_mends_them(tmp_path, warm):
    program = """
import keras
def branch():
    return keras.applications.MobileNet((32, 32, 3), 0.25, include_top=False, weights=None)
front = branch()
side = {}
keras.Model([front.input, side.input], front.output + side.output)
"""
    write(tmp_path, main=program.format("branch()"))
    options = api.Options(python=sys.executable, run=[str(tmp_path / "main.py")])
    (finding,) = api.verify([tmp_path], options).findings
    assert [place.line for place in finding.related] == [4, 5]
    recipe = (ROOT / "rewrite/rules/reuse_error.md").read_text().split("```")[1]
    mended = recipe.removeprefix("py") + program.format("renamed(branch(), '_side')")
    write(tmp_path, main=mended)
    assert not observe(sys.executable, tmp_path, "main.py")["error"]


def test_one_optimizer_for_two_models_is_left_where_keras_accepts_it(tmp_path, warm):
    program = """
        import tensorflow as tf
        tf.compat.v1.enable_eager_execution()
        actor, critic = tf.keras.layers.Dense(2), tf.keras.layers.Dense(1)
        adam = tf.keras.optimizers.Adam()
        def step(x):
            with tf.GradientTape(persistent=True) as tape:
                loss = critic(actor(x))
            slopes = tape.gradient(loss, [actor.trainable_weights, critic.trainable_weights])
            adam.apply_gradients(zip(slopes[0], actor.trainable_weights))
            adam.apply_gradients(zip(slopes[1], critic.trainable_weights))
        step(tf.ones((2, 3)))
    """
    write(tmp_path, main=program)
    (finding,) = api.verify([tmp_path], api.Options(python=TF1)).findings
    assert not finding.repaired
    assert "runs to its end without the fault" in finding.repairs[0].verdict.reason
