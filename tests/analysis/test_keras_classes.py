"""Faults in the classes of a library, which no script runs."""

import pytest

from rewrite import api
from tests.support import assert_marked, write

HEAD = "import tensorflow as tf\nfrom tensorflow.keras import layers\n"


def test_a_repeated_block_may_hold_only_layers_of_the_project(tmp_path):
    assert_marked(tmp_path, main=HEAD + """
class Scale(layers.Layer):
    def build(self, shape):
        self.gain = self.add_weight(name="gain", shape=shape[-1:])
class Block(layers.Layer):
    def __init__(self, given=None):
        super().__init__()
        self.scale = given or Scale()
one = Scale()
blocks = [Block()] * 3  # RF103 separate
around_one = [Block(one)] * 3
class Noise(layers.Layer):
    def build(self, shape):
        self.rank = len(shape)
        super().build(shape)
class Augment(layers.Layer):
    def __init__(self):
        super().__init__()
        self.noise = Noise()
weightless = [Augment()] * 3
""")  # fmt: skip


def test_a_base_class_may_be_written_once_for_each_version(tmp_path):
    assert_marked(tmp_path, main=HEAD + """
if tf.__version__ < "2.3":
    class Base(layers.Layer):
        supports_masking = True
else:
    class Base(layers.Layer):
        pass
class Head(Base):
    def call(self, x):
        return layers.Dense(2)(x)  # RF111 share
""")  # fmt: skip


def test_a_layer_may_be_made_in_the_one_helper_of_call(tmp_path):
    assert_marked(tmp_path, main=HEAD + """
class Head(layers.Layer):
    def call(self, x):
        return self.project(x)
    def project(self, x):
        return layers.Dense(2)(x)  # RF111 share
""")  # fmt: skip


def test_an_optimizer_may_be_made_at_the_end_of_a_long_constructor(tmp_path):
    padding = "".join(f"        self.part{n} = layers.Dense({n + 1})\n" for n in range(90))
    assert_marked(tmp_path, main=HEAD + f"""
class Agent:
    def __init__(self):
        self.set_up()
    def set_up(self):
{padding}        self.adam = tf.keras.optimizers.Adam()
    def update(self, one, other):
        self.adam.apply_gradients(zip(one, self.part0.trainable_variables))
        self.adam.apply_gradients(zip(other, self.part1.trainable_variables))  # RF118 separate
""")  # fmt: skip


@pytest.mark.parametrize(("given", "intent"), [("x, [h]", None), ("h, [x]", "separate")])
def test_a_cell_whose_state_goes_from_layer_to_layer_may_be_one(tmp_path, given, intent):
    write(tmp_path, main=HEAD + f"""
class Gated(layers.Layer):
    def call(self, x):
        h = x
        for layer in range(3):
            h = layers.GRUCell(4)({given})[0]
        return h
""")  # fmt: skip
    assert [finding.intent for finding in api.check([tmp_path]).findings] == [intent]


@pytest.mark.parametrize("adding", [".append({})", ".extend([{}])", " += [{}]"])
@pytest.mark.parametrize(("first", "is_repaired"), [("pass", False), ("self.stack = []", True)])
def test_a_list_that_grows_with_each_call_is_not_filled_with_one_layer(
    tmp_path, first, adding, is_repaired
):
    write(tmp_path, main=HEAD + f"""
class Net(layers.Layer):
    def __init__(self):
        super().__init__()
        self.stack = []
    def call(self, x):
        {first}
        self.stack{adding.format("layers.Dense(4)")}
        for layer in self.stack:
            x = layer(x)
        return x
""")  # fmt: skip
    (finding,) = api.plan([tmp_path]).findings
    assert bool(finding.repairs) == is_repaired


def test_a_loop_of_one_pass_does_not_tell_whether_its_passes_share(tmp_path):
    assert_marked(tmp_path, main=HEAD + """
class Hops(layers.Layer):
    def __init__(self, hops=2):
        super().__init__()
        self.hops = hops
    def call(self, x):
        for _ in range(self.hops - 1):
            if self.hops:
                x = layers.Dense(4)(x)  # RF111 choice
        return x
""")  # fmt: skip


def test_a_weight_whose_shape_is_passed_does_not_follow_the_data(tmp_path):
    assert_marked(tmp_path, main=HEAD + """
class Project(layers.Layer):
    def call(self, x):
        return x @ self.kernel(4)  # RF111 share
    def kernel(self, width):
        return self.add_weight(shape=(width, width), name="kernel")
""")  # fmt: skip


def test_two_models_of_one_name_are_not_taken_for_one(tmp_path):
    assert_marked(tmp_path, main=HEAD + """
import os
if os.environ.get("TIED"):
    class Block:
        def __call__(self, x):
            return tf.layers.dense(x, 3, name="fc", reuse=tf.AUTO_REUSE)
else:
    class Block:
        def __call__(self, x):
            return tf.layers.dense(x, 3, name="fc")
x = tf.placeholder(tf.float32, [1, 3])
for layer in range(3):
    x = Block()(x)
""")  # fmt: skip
