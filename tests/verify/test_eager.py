"""TensorFlow 2 and Keras: look-alikes, the choice of repair, and what the verifier turns down."""

import sys

import pytest

from rewrite import api
from rewrite.engine.attempts import verification
from rewrite.engine.diagnose import diagnose
from rewrite.runner.builder import Limits
from rewrite.runner.command import Command
from rewrite.runner.needs import needs_of
from rewrite.source.workspace import Workspace
from rewrite.verify.verifier import verify
from tests.support import assert_marked, assert_repairs, write

START = "import keras\nimport tensorflow as tf\nfrom keras.layers import Dense\n"
MODEL = (
    START
    + """
class Net(keras.Model):
    def __init__(self):
        super().__init__()
        self.num_layers = 2
        self.out = Dense(1)

    def call(self, x):
        {}
        return self.out(x)

net = Net()
net.compile("sgd", "mse")
net.fit(tf.ones([4, 3]), tf.ones([4, 1]), verbose=0)
"""
)
HIDDEN = 'Dense(3, activation="tanh")'


@pytest.fixture
def repaired(tmp_path, warm):
    return lambda text, intent=None: assert_repairs(tmp_path, sys.executable, intent, main=text)


def test_a_library_is_checked_without_a_script(tmp_path):
    assert_marked(
        tmp_path,
        layers=START
        + """
class Block(keras.layers.Layer):
    def call(self, x):
        return Dense(4)(keras.layers.Flatten()(x))  # RF111 share

class Lazy(keras.layers.Layer):
    def call(self, x):
        if not self.built:
            self.dense = Dense(4)
        return self.dense(x)

@tf.function
def count(x):
    with tf.init_scope():
        aside = tf.Variable(0.0)
    return x + aside

def stack(depth):
    return keras.Sequential([Dense(4)] * depth)  # RF103 separate

def tied_stack(depth):
    return keras.Sequential([Dense(4)] * depth + [keras.layers.ReLU()] * 2)

def either(x, wide):
    y = Dense(8, name="head")(x) if wide else Dense(2, name="head")(x)
    return keras.Model(x, y)
""",
    )


def test_a_variable_that_starts_from_each_batch_is_meant_to_be_new(tmp_path):
    attack = """
model = Dense(1)
for batch in tf.data.Dataset.range(5):
    image = tf.Variable(batch)
    with tf.GradientTape() as tape:
        loss = model(image)
    image.assign_add(tape.gradient(loss, image))
"""
    assert_marked(tmp_path, main=START + attack)


def test_a_loop_over_layers_gets_one_for_each_pass(repaired):
    text = repaired(MODEL.format(f"for i in range(self.num_layers):\n            x = {HIDDEN}(x)"))
    assert f"self.dense_layers = [{HIDDEN} for _ in range(self.num_layers)]" in text
    assert "x = self.dense_layers[i](x)" in text


@pytest.mark.parametrize("draw", ["tf.random.normal([3])", "tf.random.uniform([x.shape[1]])"])
def test_a_first_value_is_the_same_wherever_it_is_drawn(repaired, draw):
    lines = ["noise = tf.random.normal([3])", f"gain = tf.Variable({draw})", "x = x * gain + noise"]
    body = "\n        ".join(lines)
    assert "self.gain = self.add_weight(name=" in repaired(MODEL.format(body))


@pytest.mark.parametrize("beside", ["BatchNormalization()", "ReLU()", "Dropout(0.5)"])
def test_a_repeated_run_of_layers_is_constructed_each_time(repaired, tmp_path, beside):
    run = f"[Dense(3), keras.layers.{beside}]"
    program = f"""{START}
net = keras.Sequential({run} * 3 + [Dense(1)])  # RF103 separate
net.compile("sgd", "mse")
net.fit(tf.ones([4, 3]), tf.ones([4, 1]), verbose=0)
"""
    assert_marked(tmp_path, main=program)
    text = repaired(program)
    assert f"[layer for _ in range(3) for layer in {run}] + [Dense(1)]" in " ".join(text.split())
    assert all(len(line.partition("  #")[0]) <= 100 for line in text.splitlines())


def test_a_first_value_may_have_a_line_of_its_own(repaired, tmp_path):
    body = "{0} = tf.random.normal([3])\n        w = tf.Variable({0})  # RF111 {1}\n        x *= w"
    assert_marked(tmp_path, main=MODEL.format(body.format("noise", "choice")))
    assert "self.w = keras.Variable(" in repaired(MODEL.format(body.format("initial", "share")))


def test_a_bare_variable_becomes_one_that_keras_tracks(repaired):
    text = repaired(MODEL.format("gain = tf.Variable([2.0])\n        x = x * gain"))
    assert "self.gain = keras.Variable([2.0])" in text


def test_a_total_over_a_loop_starts_afresh_on_each_call(repaired):
    text = repaired(
        START
        + """
@tf.function
def total(rows):
    found = tf.Variable(0.0)
    for row in rows:
        found.assign_add(row)
    return found

assert [float(total(tf.ones([3]))) for _ in range(2)] == [3, 3]
"""
    )
    assert "    found.assign(0.0)\n" in text


def test_a_metric_whose_results_are_gathered_needs_a_choice(tmp_path):
    program = """
@tf.function
def score(x):
    mean = keras.metrics.Mean()  # RF110 choice
    mean.update_state(x)
    return mean.result()

scores = [score(batch) for batch in tf.ones([2, 3])]
"""
    assert_marked(tmp_path, main=START + program)


def test_a_layer_that_nothing_would_train_is_not_repaired(tmp_path, warm):
    program = """
body, sgd = Dense(2), keras.optimizers.SGD()
for step in range(3):
    with tf.GradientTape() as tape:
        loss = Dense(1)(body(tf.ones([1, 2])))
    sgd.apply(tape.gradient(loss, body.weights), body.weights)
"""
    write(tmp_path, main=START + program)
    report = api.fix([tmp_path], api.Options(python=sys.executable))
    assert "nothing would train" in report.findings[0].repairs[0].verdict.reason
    assert report.changes == {}


def test_a_function_that_only_works_traced_is_no_error(tmp_path, warm):
    program = "w = tf.Variable(1.0)\ntf.function(lambda: tf.gradients(w * w, w))()\n"
    write(tmp_path, main=START + program)
    options = api.Options(python=sys.executable, run=[str(tmp_path / "main.py")])
    report = api.check([tmp_path], options)
    assert (report.findings, report.errors) == ((), ())
    assert "watched only up to" in report.notes[-1]


def test_wrong_repairs_are_refuted(tmp_path, builders):
    before = MODEL.format(f"x = {HIDDEN}(x)")
    right = MODEL.format("x = self.hidden(x)").replace(
        "= 2\n", f"= 2\n        self.hidden = {HIDDEN}\n"
    )
    untracked = MODEL.format("x = hidden(x)").replace("class", f"hidden = {HIDDEN}\nclass")
    write(tmp_path, main=before)
    path, workspace = str(tmp_path / "main.py"), Workspace(str(tmp_path))
    builder = builders.lend(
        sys.executable, str(tmp_path), needs_of([workspace.file(path)]), Limits()
    )
    command = Command("script", path, str(tmp_path))
    baseline = builder.build(workspace, command)
    met = [(diagnostic, False) for diagnostic in diagnose(baseline.trace, workspace)]
    trial = verification(builder, command, workspace, baseline, met)
    wrong = [
        before + "\n",
        untracked,
        right.replace("tanh", "relu"),
        right.replace("self.hidden(x)", "self.hidden(self.hidden(x))"),
        right.replace('"tanh"', '"tanh", trainable=False'),
        right.replace('"tanh"', '"tanh", kernel_initializer="ones"'),
    ]
    verdicts = [
        verify(trial, workspace.edited([(path, 0, len(before), text)]))[0].status
        for text in (right, *wrong)
    ]
    builder.close()
    assert verdicts == ["verified", *["refuted"] * len(wrong)]


HOISTS = {
    "a sum keeps its parentheses": (
        "n = self.num_layers + 1\n        x = Dense(n * 4)(x)",
        "self.dense = Dense((self.num_layers + 1) * 4)",
    ),
    "a local that is changed": (
        'given = {"units": 4}\n        given["activation"] = "relu"\n        x = Dense(**given)(x)',
        'given["activation"] = "relu"\n        if self.dense is None:',
    ),
    "an attribute that is set later": (
        "self.num_layers = 3\n        x = Dense(self.num_layers)(x)",
        "if self.dense is None:",
    ),
    "one attribute for two layers": (
        "\n        ".join(["self.d = Dense(3)", "x = self.d(x)"] * 2),
        "self.d = self.dense_2",
    ),
    "a name that a lambda shadows": (
        "d = Dense(3)\n        x = (lambda d: d * 2)(d(x))",
        "(lambda d: d * 2)(d(x))",
    ),
    "the input's shape": (
        "x = Dense(x.shape[-1])(x)",
        "def build(self, input_shape):\n        self.dense = Dense(input_shape[-1])",
    ),
}


@pytest.mark.parametrize("name", HOISTS)
def test_an_unverified_hoist_keeps_the_meaning(name, tmp_path):
    body, expected = HOISTS[name]
    write(tmp_path, main=MODEL.format(body))
    report = api.fix([tmp_path], api.Options(verify=False))
    assert {finding.repaired for finding in report.findings} == {True}
    assert expected in (tmp_path / "main.py").read_text()


def test_a_base_class_keeps_its_attribute(tmp_path):
    base = "class Base(keras.Model):\n    def setup(self):\n        self.dense = Dense(3)\n"
    text = MODEL.format("x = Dense(3)(x)").replace(
        "class Net(keras.Model)", base + "class Net(Base)"
    )
    write(tmp_path, main=text)
    api.fix([tmp_path], api.Options(verify=False))
    assert "x = self.dense_2(x)" in (tmp_path / "main.py").read_text()


@pytest.mark.parametrize(
    ("update", "intent"),
    [
        ("assign_add(1.0)", "share"),
        ("assign_add(x)", "choice"),
        ("scatter_nd_update(x, x)", "choice"),
    ],
)
def test_a_variable_that_may_be_scratch_needs_a_choice(update, intent, tmp_path):
    program = f"""
@tf.function
def step(x):
    total = tf.Variable(0.0)  # RF110 {intent}
    total.{update}
    return total

results = [step(x) for x in tf.ones([3])]
"""
    assert_marked(tmp_path, main=START + program)


SHARED_BY_REUSE = """
def layer(x):
    with tf.variable_scope("l", reuse=tf.AUTO_REUSE):
        return x * tf.get_variable("w", [3])
if __name__ == "__main__":
    {}
        loss = layer(tf.ones(3)) - layer(tf.zeros(3))
"""


@pytest.mark.parametrize("importer", ["", "import setup", "import between", "import train"])
@pytest.mark.parametrize("source", ["train", "setup", "between"])
@pytest.mark.parametrize(
    ("switch", "block", "codes"),
    [("disable", "with tf.GradientTape():", []), ("enable", "if True:", ["RF113"])],
)
def test_the_mode_that_a_module_sets_holds_whoever_imported_it_first(
    switch, block, codes, source, importer, tmp_path
):
    setup = f"import tensorflow.compat.v1 as tf\ntf.{switch}_eager_execution()\n"
    start = setup if source == "train" else f"from {source} import tf\n"
    train = start + SHARED_BY_REUSE.format(block)
    write(tmp_path, a=importer, between="from setup import tf", setup=setup, train=train)
    assert [finding.rule.code for finding in api.check([tmp_path]).findings] == codes


@pytest.mark.parametrize("devices", ["", 'devices=["/gpu:0", "/gpu:1"]'])
def test_a_repair_is_verified_under_a_mirrored_strategy(repaired, devices):
    program = MODEL.format(f"x = {HIDDEN}(x)").replace(
        'net = Net()\nnet.compile("sgd", "mse")',
        f"with tf.distribute.MirroredStrategy({devices}).scope():\n"
        '    net = Net()\n    net.compile("sgd", "mse")',
    )
    assert "MirroredStrategy" in program
    assert f"self.dense = {HIDDEN}" in repaired(program)
