"""A hoisted layer has to get into the model's checkpoint."""

import pytest

from rewrite import api
from tests.support import write

PROGRAM = """
import tensorflow as tf
class Net(tf.keras.Model):
    def __init__(self):
        super().__init__()
        self.body, self.head = tf.keras.layers.Dense(4), tf.keras.layers.Dense(1)
    def call(self, x):
        return self.head(tf.keras.layers.Dense(3)(self.body(x)))
net = Net()
net(tf.ones([1, 2])), net(tf.ones([1, 2]))
tf.train.Checkpoint({}).save("saved")
"""


@pytest.mark.parametrize(
    ("listed", "is_repaired"),
    [
        ("first=net.body, last=net.head", False),
        ("model=net", True),
        ("net, first=net.body, last=net.head", True),
        ("pretrained=net.body", True),
    ],
)
def test_a_checkpoint_of_all_the_other_layers_stands_in_the_way(tmp_path, listed, is_repaired):
    write(tmp_path, main=PROGRAM.format(listed))
    (finding,) = api.plan([tmp_path]).findings
    assert bool(finding.repairs) == is_repaired
    assert is_repaired or "main.py:10 lists the model's layers one by one" in finding.declined
