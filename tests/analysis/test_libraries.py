"""What the analysis says of Sonnet and tensorpack programs is what those libraries do."""

import os

import pytest

from rewrite import api
from rewrite.analysis import entry_points
from rewrite.model.trace import REFUSED
from tests.analysis.test_traces import RUN_TENSORFLOW, really, trace_of_text
from tests.support import TF1, assert_marked, assert_repairs, write

SONNET = """
import sonnet as snt, tensorflow as tf
x = tf.zeros([1, 2])
class ScaleV2Net(snt.AbstractModule):
    def __init__(self, depth=1, name=None):
        super(ScaleV2Net, self).__init__(name=name)
        self.depth = depth
        with self._enter_variable_scope():
            self.offset = tf.get_variable("offset", [2])
    def _build(self, x):
        for layer in range(self.depth):
            x = x * tf.get_variable("scale", [2])
        return x + self.offset
"""
TENSORPACK = """
import tensorflow as tf
from tensorpack import *
from tensorpack.tfutils.scope_utils import auto_reuse_variable_scope
x, image = tf.zeros([1, 2]), tf.zeros([1, 4, 4, 2])
@layer_register()
def Scale(x):
    return x * tf.get_variable("scale", [2])
class Model(ModelDesc):
    @auto_reuse_variable_scope
    def critic(self, x):
        return FullyConnected("fc", x, 2)
"""
# Each with whether TensorFlow refuses it.
PROGRAMS = [
    (SONNET + "net = ScaleV2Net()\nnet(net(x))\nScaleV2Net()(x)", False),
    (SONNET + "with tf.variable_scope('a'):\n    net = ScaleV2Net(name='b')\nnet(x)", False),
    (SONNET + "ScaleV2Net(2)(x)", True),
    (TENSORPACK + "FullyConnected('a', FullyConnected('b', x, 2), 2)", False),
    (TENSORPACK + "FullyConnected('a', FullyConnected('a', x, 2), 2)", True),
    (TENSORPACK + "with argscope(Conv2D, kernel_size=1):\n    Conv2D('a', image, 2)", False),
    (TENSORPACK + "LinearWrap(image).Conv2D('a', 2, 1).Conv2D('b', 2, 1)()", False),
    (TENSORPACK + "LinearWrap(image).Conv2D('a', 2, 1).Conv2D('a', 2, 1)()", True),
    (TENSORPACK + "with TowerContext('', False):\n    BatchNorm('a', BatchNorm('a', x))", True),
    (TENSORPACK + "Scale('a', Scale('b', x))", False),
    (TENSORPACK + "Scale('a', Scale('a', x))", True),
    (TENSORPACK + "Model().critic(Model().critic(x))", False),
    (TENSORPACK + "with tf.variable_scope('s'):\n    Model().critic(x)\nModel().critic(x)", False),
    (TENSORPACK + "FullyConnected('fc', x, 2)\nModel().critic(x)", True),
]  # fmt: skip


@pytest.fixture(autouse=True)
def libraries(monkeypatch):
    folder = os.path.join(os.environ["REUSEFIX_CACHE"], "libraries", "site-packages")
    monkeypatch.setenv("PYTHONPATH", folder)


def test_the_analysis_makes_and_refuses_what_the_libraries_do():
    results = really(TF1, RUN_TENSORFLOW, [program for program, _ in PROGRAMS])
    for (program, is_refused), (names, refusal) in zip(PROGRAMS, results, strict=True):
        accesses = trace_of_text(program).accesses
        assert any(access.outcome in REFUSED for access in accesses) == is_refused, program
        assert bool(refusal) == is_refused, program
        made = {access.name for access in accesses if access.creates}
        assert made and (is_refused or made <= set(names)), program


def test_the_layers_of_a_sonnet_module_are_named_apart(tmp_path):
    assert '"scale_%d" % layer' in assert_repairs(tmp_path, main=SONNET + "ScaleV2Net(2)(x)\n")


def test_a_pasted_tensorpack_layer_gets_its_own_name(tmp_path):
    main = TENSORPACK + 'low = FullyConnected("fc", x, 3)\nhigh = FullyConnected("fc", low, 4)\n'
    assert 'FullyConnected("fc_high", low, 4)' in assert_repairs(tmp_path, main=main)


def test_the_session_of_a_test_case_opens_no_scope(tmp_path):
    assert_marked(tmp_path, main="""
        import tensorflow as tf
        class NetTest(tf.test.TestCase):
            def test_two_layers(self):
                with self.test_session():
                    x = tf.layers.dense(tf.ones([1, 2]), 3, name="fc")
                    tf.layers.dense(x, 4, name="fc")  # RF101 separate
            def test_two_graphs(self):
                for units in (3, 4):
                    with self.session(graph=tf.Graph()):
                        tf.layers.dense(tf.ones([1, 2]), units, name="fc")
    """)  # fmt: skip


def test_one_layer_of_the_projects_own_in_a_call_is_found(tmp_path):
    assert_marked(tmp_path, layers="""
        import tensorflow as tf
        class Gain(tf.keras.layers.Layer):
            def build(self, shape):
                self.gain = self.add_weight(shape=[4])
            def call(self, x):
                return x * self.gain
        class Block(tf.keras.layers.Layer):
            def call(self, x):
                return Gain()(x)  # RF111 share
    """)  # fmt: skip


def test_a_cycle_of_imports_is_entered_where_each_script_enters_it(tmp_path):
    assert_marked(tmp_path, a_base="""
        import tensorflow as tf
        import heads
        class Base:
            def twice(self, x):
                return self.layer(self.layer(x))  # RF101 separate
            def both(self, x):
                return tf.layers.dense(tf.layers.dense(x, 2), 3)
    """, heads="""
        import tensorflow as tf
        from a_base import Base
        class Head(Base):
            def layer(self, x):
                return tf.layers.dense(x, 4, name="fc")
    """, main="""
        import tensorflow as tf
        from heads import Head
        Head().twice(tf.ones([1, 4]))
    """)  # fmt: skip


def test_a_package_is_found_below_a_folder_that_has_an_init_of_its_own(tmp_path):
    package = tmp_path / "clone" / "nets"
    package.mkdir(parents=True)
    write(package.parent, __init__="")
    assert_marked(package, __init__="", parts="from tensorflow.layers import dense", trunk="""
        from nets.parts import dense
        def trunk(x):
            x = dense(x, 3, name="fc")
            return dense(x, 3, name="fc")  # RF101 separate
    """)  # fmt: skip


def test_a_function_has_its_turn_if_its_caller_is_cut_short_before_it(tmp_path, monkeypatch):
    monkeypatch.setattr(entry_points, "FUNCTION_STEPS", 400)
    preamble = "".join(f"    x = tf.layers.dense(x, 3, name='fc{n}')\n" for n in range(500))
    write(tmp_path, main=f"""
import tensorflow as tf
def model(x):
    return head(trunk(x))
def trunk(x):
{preamble}    return x
def head(x):
    x = tf.layers.dense(x, 3, name="out")
    return tf.layers.dense(x, 3, name="out")
""")  # fmt: skip
    assert [finding.variables[0] for finding in api.check([tmp_path]).findings] == ["out/kernel"]


def test_a_shortcut_that_depends_on_an_unknown_width_is_shared_with_the_rest(tmp_path):
    write(tmp_path, main="""
        import tensorflow as tf, tensorflow.contrib.slim as slim
        def net(x, is_training):
            with tf.variable_scope("net"):
                if x.shape[-1] != 4:
                    x = slim.fully_connected(x, 4, normalizer_fn=slim.batch_norm, scope="shortcut")
                return tf.layers.dense(x, 4, name="fc")
        def main(x, y):
            tf.train.AdamOptimizer().minimize(net(x, True))
            return net(y, False)
    """)  # fmt: skip
    (finding,) = api.plan([tmp_path]).findings
    assert finding.intent == "share" and finding.repairs
