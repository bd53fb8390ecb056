"""A layer that leaves `call()` is there before the constructor runs the model."""

import sys

import pytest

from rewrite import api
from tests.support import observe, write

MODEL = """
    import tensorflow as tf
    import tf_keras as keras
    class Critic(keras.Model):
        def __init__(self, units):
            super().__init__()
            self.units = units
            {run}
            self.is_ready = True
        def warm_up(self):
            self(tf.zeros((1, 3)))
        def call(self, x):
            return keras.layers.Dense({units})(x)
    print(len(Critic(2).trainable_weights))
"""


@pytest.mark.parametrize("units", ["self.units", "x.shape[-1]"])
@pytest.mark.parametrize(
    "run",
    [
        "self(tf.zeros((1, 3)))",
        "with tf.device('/cpu:0'): self.warm_up()",
        "first = lambda: self(tf.zeros((1, 3)))\n            first()",
        "def first(): self.warm_up()\n            first()",
        "self.predict(tf.zeros((1, 3)), verbose=0)",
    ],
)
def test_the_constructor_builds_the_weights(tmp_path, run, units):
    write(tmp_path, main=MODEL.format(run=run, units=units))
    (finding,) = api.fix([tmp_path], api.Options(verify=False)).findings
    assert finding.repaired
    assert observe(sys.executable, tmp_path, "main.py")["stdout"].strip() == "2"


@pytest.mark.parametrize("run", ["self.run = lambda x: self(x)", "self.warm_up()"])
def test_it_is_not_constructed_before_its_settings_are_final(tmp_path, run):
    later = "self.units = dict(out=2); " + run + "; self.units.update(out=5)"
    write(tmp_path, main=MODEL.format(run=later, units="self.units['out']"))
    (finding,) = api.plan([tmp_path]).findings
    before_the_update = (
        "\n+        self.dense = keras.layers.Dense(self.units['out'])\n         self.u"
    )
    assert not any(before_the_update in repair.diff for repair in finding.repairs)


@pytest.mark.parametrize(
    ("start", "is_repaired"),
    [
        ("keras.Model.__init__(self)", False),
        ("super(Critic, self).__init__()", False),
        ("keras.Model.__init__(self)\n    def call(self, x):\n        Critic.call(self, x)", False),
        ("super(Wide, self).__init__(8)", True),
        ("Critic.__init__(self, 8)", True),
    ],
)
def test_a_subclass_has_to_run_the_constructor(tmp_path, start, is_repaired):
    heir = (
        f"class Wide(Critic):\n    def __init__(self):\n        {start}\n        self.units = 8\n"
    )
    write(tmp_path, main=MODEL.format(run="pass", units="4"))
    write(tmp_path, wide=f"from main import Critic, keras\n{heir}")
    (finding,) = api.plan([tmp_path]).findings
    assert bool(finding.repairs) == is_repaired
