"""Where one tf.function is renewed for each model, no other may be left with the first."""

import subprocess
import sys

import pytest

from rewrite import api
from tests.support import assert_repairs, write

START = """
import keras, tensorflow as tf

x = tf.ones([1, 1])

def make(value):
    layer = keras.layers.Dense(1, kernel_initializer=keras.initializers.Constant(value))
    return keras.Sequential([layer]), keras.optimizers.Adam(0.0)

@tf.function
def train_step():
    with tf.GradientTape() as tape:
        loss = tf.reduce_sum(model(x))
    optimizer.apply_gradients(zip(tape.gradient(loss, model.weights), model.weights))
    return loss
"""
TEST_STEP = """
@tf.function
def test_step():
    return tf.reduce_sum(model(x))
"""
SWEEP = """
for value in (1.0, 2.0):
    model, optimizer = make(value)
    for epoch in range(2):
        train_step()
    print(float({}))
"""
HELD = """
class Trainer:
    def reset(self, value):
        self.model, self.optimizer = make(value)

    @tf.function
    def step(self):
        with tf.GradientTape() as tape:
            loss = tf.reduce_sum(self.model(x))
        weights = self.model.weights
        self.optimizer.apply_gradients(zip(tape.gradient(loss, weights), weights))

    @tf.function
    def score(self):
        return tf.reduce_sum(self.model(x))

trainer = Trainer()
for value in (1.0, 2.0):
    trainer.reset(value)
    trainer.step()
    print(float(trainer.score()))
"""
PROGRAMS = {
    "a test step": TEST_STEP + SWEEP.format("test_step()"),
    "a further call": SWEEP.format("train_step()"),
    "through a helper": "def forward():\n    return model(x)\n"
    + TEST_STEP.replace("model(x)", "forward()")
    + SWEEP.format("test_step()"),
    "under an alias": "from tensorflow import function as compiled"
    + TEST_STEP.replace("tf.function", "compiled")
    + SWEEP.format("test_step()"),
    "assigned": "test_step = tf.function(lambda: tf.reduce_sum(model(x)))"
    + SWEEP.format("test_step()"),
    "in an evaluation loop": TEST_STEP
    + "def evaluate():\n    for batch in range(2):\n        loss = test_step()\n    return loss"
    + SWEEP.format("evaluate()"),
    "held by an object": HELD,
    "through its weights": TEST_STEP.replace("model(x)", "weights[0] + 0")
    + SWEEP.format("test_step()").replace("    print", "    weights = model.weights\n    print"),
    "a swept number": TEST_STEP.replace("model(x)", "x * value") + SWEEP.format("test_step()"),
}


@pytest.mark.parametrize("program", PROGRAMS.values(), ids=PROGRAMS)
def test_each_model_is_scored_by_itself(tmp_path, warm, program):
    assert_repairs(tmp_path, sys.executable, main=START + program)
    run = subprocess.run([sys.executable, "main.py"], cwd=tmp_path, capture_output=True, text=True)
    assert run.stdout.split() == ["1.0", "2.0"]


@pytest.mark.parametrize(
    "program",
    [
        TEST_STEP.replace("step()", "step(model)") + SWEEP.format("test_step(model)"),
        "frozen, _ = make(3.0)"
        + TEST_STEP.replace("model(x)", "frozen(x)")
        + SWEEP.format("test_step()"),
        "@tf.function\ndef test_step(model):\n def one():\n  return model(x)\n return one()"
        + SWEEP.format("1")
        + "    test_step(model)",
        TEST_STEP + SWEEP.format("1") + "test_step()",
        TEST_STEP + SWEEP.format("1") + "test_step.get_concrete_function()",
    ],
    ids=["passed in", "another model", "a nested function", "after the loop", "exported"],
)
def test_a_function_that_keeps_no_changing_model_stays(tmp_path, program):
    write(tmp_path, main=START + program)
    (finding,) = api.fix([tmp_path], api.Options(verify=False)).findings
    assert finding.repaired and "traced_test_step" not in (tmp_path / "main.py").read_text()


@pytest.mark.parametrize("use", ["score()", "max(map(lambda f: f(), [test_step]))"])
def test_no_repair_leaves_a_function_with_the_first_model(tmp_path, use):
    helper = "def score():\n    return test_step()" * (use == "score()")
    write(tmp_path, main=START + TEST_STEP + helper + SWEEP.format(use))
    (finding,) = api.fix([tmp_path], api.Options(verify=False)).findings
    assert "`test_step` would go on with the first `model`" in finding.declined


def test_a_function_of_another_file_is_renewed_with_the_model_that_it_is_given(tmp_path, warm):
    scoring = """
        import tensorflow as tf
        class Scorer:
            @tf.function
            def loss(self, x):
                return tf.reduce_sum(self.model(x))
    """
    sweep = SWEEP.format("scorer.loss(x)").replace(
        "    print", "    scorer.model = model\n    print"
    )
    main = START + "from scoring import Scorer\nscorer = Scorer()" + sweep
    assert_repairs(tmp_path, sys.executable, main=main, scoring=scoring)
    run = subprocess.run([sys.executable, "main.py"], cwd=tmp_path, capture_output=True, text=True)
    assert run.stdout.split() == ["1.0", "2.0"]


def test_a_verdict_names_a_line_that_fails_only_when_it_is_traced(tmp_path, warm):
    report = "@tf.function\ndef report(x):\n    return x.numpy()"
    write(tmp_path, main=START + report + SWEEP.format("1") + "    report(x)\n")
    (finding,) = api.verify([tmp_path], api.Options(python=sys.executable)).findings
    notes = finding.repairs[0].verdict.notes
    assert "with every tf.function traced, main.py:23 fails (AttributeError)" in notes


def test_a_method_of_the_same_name_is_left_alone(tmp_path):
    program = (TEST_STEP + SWEEP.format("test_step() + test_step()")).replace(
        "test_step", "predict"
    )
    write(tmp_path, main=START + "reference, _ = make(3.0)" + program + "    reference.predict(x)")
    api.fix([tmp_path], api.Options(verify=False))
    text = (tmp_path / "main.py").read_text()
    assert "traced_predict() + traced_predict()" in text and "    reference.predict(x)" in text
