"""Habits of real repositories: flags and names that are passed already, deep stacks, settings."""

import pytest

from rewrite import api
from tests.support import MX, assert_marked, assert_repairs, write

pytestmark = pytest.mark.usefixtures("warm")
HEAD = "import tensorflow as tf\nx, y = (tf.placeholder(tf.float32, [None, 4]) for _ in range(2))\n"


def added(before, after):
    return [line.strip() for line in after.splitlines() if line not in before.splitlines()]


@pytest.mark.parametrize("flag", ["reuse", "reuse_flag", "is_reuse"])
def test_a_flag_that_arrives_unread_is_passed_on(flag, tmp_path):
    program = HEAD + f"""
def value(x, {flag}=False):
    with tf.variable_scope("value"):
        return tf.layers.dense(x, 1, name="fc")
def replay():
    return value(y, {flag}=True)
value(x) + replay()
"""  # fmt: skip
    repaired = assert_repairs(tmp_path, main=program)
    assert added(program, repaired) == [f'with tf.variable_scope("value", reuse={flag}):']


def test_a_scope_that_switches_reuse_on_gets_no_argument_for_it(tmp_path):
    program = HEAD + """
def critic(x, reuse=False):
    with tf.variable_scope("critic"):
        if reuse:
            tf.get_variable_scope().reuse_variables()
        return tf.layers.dense(x, 1, name="fc")
real = critic(x)
fake = critic(y)
"""  # fmt: skip
    repaired = assert_repairs(tmp_path, main=program)
    assert added(program, repaired) == ["fake = critic(y, reuse=True)"]


def test_a_function_that_is_given_two_names_does_not_always_use_one_scope(tmp_path):
    assert_marked(tmp_path, main=HEAD + """
def generator(x, reuse=False, name="generator"):
    def block(x, name):
        return tf.layers.dense(x, 4, name=name)
    return block(x, "fc")
a = generator(x, False, name="a_to_b")
b = generator(y, False, name="b_to_a")  # RF101 choice
""")  # fmt: skip


def test_a_flag_is_passed_where_the_names_come_from_an_argument(tmp_path):
    program = HEAD + """
def cnn(x, widths, reuse=False):
    with tf.variable_scope("cnn", reuse=reuse):
        pooled = [tf.layers.dense(x, width, name="conv%s" % width) for width in widths]
        return tf.layers.dense(tf.concat(pooled, 1), 1, name="out")
def critic(real, fake, widths):
    first = cnn(real, widths)
    second = cnn(fake, widths)
    return first - second
"""  # fmt: skip
    write(tmp_path, main=program)
    api.fix([tmp_path], api.Options(verify=False))
    repaired = (tmp_path / "main.py").read_text()
    assert added(program, repaired) == ["second = cnn(fake, widths, reuse=True)"]


def test_the_passed_name_is_found_where_one_copy_is_made_in_a_loop(tmp_path):
    repaired = assert_repairs(tmp_path, MX, main="""
        import mxnet as mx
        def dense(data, name):
            return mx.sym.FullyConnected(data, num_hidden=4, name="%s_fc" % name)
        def unit(data, name):
            data = dense(data, name="%s_a" % name)
            return dense(data, name="b")
        net = unit(mx.sym.Variable("data"), name="unit1")
        for layer in range(2, 4):
            net = unit(net, name="unit%d" % layer)
        net.simple_bind(mx.cpu(), data=(2, 4))
    """)  # fmt: skip
    assert 'return dense(data, name=name + "_b")' in repaired


def test_a_loop_that_also_takes_an_earlier_name_is_repaired_in_a_reused_network(tmp_path):
    assert_repairs(tmp_path, main=HEAD + """
def critic(x, reuse, num_layers=2):
    with tf.variable_scope("critic", reuse=reuse):
        x = tf.layers.dense(x, 5, name="fc")
        for layer in range(num_layers):
            x = tf.layers.dense(x, 6 + layer, name="fc")
        return x
critic(x, False) - critic(y, True)
""")  # fmt: skip
    (model,) = api.variables([tmp_path])
    assert len({weights.name for weights in model.variables}) == 6


KERAS = """
import tensorflow as tf
from outside import batches, is_due
class Net(tf.keras.Model):
    def __init__(self):
        super().__init__()
    def call(self, x):
        {}  # RF111 share
        return {}
net = Net()
for batch in batches:
    if is_due():
        net(batch)
    net(batch)
net(batches[0])
last = net.layers[-1]
"""


def test_calls_after_an_unknown_branch_are_rounds_of_their_own(tmp_path):
    assert_marked(tmp_path, main=KERAS.format("fc = tf.keras.layers.Dense(2)", "fc(x)"))


def test_a_variable_shifts_no_layer(tmp_path):
    write(tmp_path, main=KERAS.format("gain = tf.Variable(tf.ones([4]))", "x * gain"))
    (finding,) = api.fix([tmp_path], api.Options(verify=False)).findings
    assert finding.repaired


def test_a_filter_may_catch_the_names_that_its_author_passes(tmp_path):
    repaired = assert_repairs(tmp_path, main=HEAD + """
def linear(x, width, scope):
    return x @ tf.get_variable("w", [x.shape[1], width])
linear(linear(x, 3, "d_h1"), 1, "d_h2")
with tf.variable_scope("d_first"):
    tf.get_variable("scale", [])
assert len([v for v in tf.trainable_variables() if "d_" in v.name]) > 0
""")  # fmt: skip
    assert "with tf.variable_scope(scope):" in repaired


@pytest.mark.parametrize("reuse", ["None", "tf.AUTO_REUSE"])
@pytest.mark.parametrize("depth", [3, 12, 24])
def test_a_deep_stack_is_repaired_without_a_build(depth, reuse, tmp_path):
    write(tmp_path, main=HEAD + f"""
def dense_layer(x, scope="block"):
    with tf.variable_scope(scope, reuse={reuse}):
        return tf.layers.dense(x, 4, name="fc")
for layer in range({depth}):
    x = x + dense_layer(x)
""")  # fmt: skip
    api.fix([tmp_path], api.Options(verify=False))
    (model,) = api.variables([tmp_path])
    assert len({weights.name for weights in model.variables}) == 2 * depth


def test_the_sizes_that_a_loop_runs_over_are_no_time_steps(tmp_path):
    assert_marked(tmp_path, main="""
        import mxnet as mx
        def expand(net, num_filters):
            for i, size in enumerate(num_filters):  # RF101 separate
                net = mx.sym.Convolution(net, num_filter=size, kernel=(3, 3), name="conv%d" % i)
                net = mx.sym.BatchNorm(net, name="bn")
            return net
    """)  # fmt: skip


def test_a_layer_under_an_unknown_condition_is_shared_with_the_rest(tmp_path):
    write(tmp_path, main=HEAD + """
import settings
def embed(x):
    with tf.variable_scope("embed"):
        x = tf.layers.dense(x, 4, name="fc")
        return tf.layers.dense(x, 2, name="projection") if settings.projects() else x
distance = embed(x) - embed(y)
""")  # fmt: skip
    (finding,) = api.fix([tmp_path], api.Options(verify=False)).findings
    assert finding.repaired


def test_a_passed_name_does_not_join_a_filter_by_the_end_of_a_word(tmp_path):
    repaired = assert_repairs(tmp_path, main=HEAD + """
def block(x, name):
    with tf.variable_scope("g_block"):
        return tf.layers.dense(x, 4, name="fc")
tf.layers.dense(block(block(x, "g_block"), "g_second_block"), 1, name="d_out")
d_vars = [v for v in tf.trainable_variables() if "d_" in v.name]
""")  # fmt: skip
    assert "variable_scope(name)" not in repaired


def test_an_unread_flag_that_is_on_by_default_stays_unread(tmp_path):
    repaired = assert_repairs(tmp_path, main=HEAD + """
def encoder(x, reuse_weights=True):
    with tf.variable_scope("encoder"):
        return tf.layers.dense(x, 4, name="fc")
encoder(x, reuse_weights=False) - encoder(y)
""")  # fmt: skip
    assert "reuse=reuse_weights" not in repaired


def test_no_unknown_part_of_a_name_is_written(tmp_path):
    write(tmp_path, main=HEAD + """
def block(x, name):
    with tf.variable_scope("layer_%s" % name):
        return tf.layers.dense(x, 2, name="fc")
def net(x, names):
    for name in names:
        x = block(x, name)
    for name in names:
        x = block(x, name)
    return x
""")  # fmt: skip
    assert api.fix([tmp_path], api.Options(verify=False)).changes
    assert (tmp_path / "main.py").read_text().isascii()


@pytest.mark.parametrize(
    "program",
    [
        """
outs = []
for given, size in zip([x, y], [16, 16]):  # RF101 share
    outs.append(given @ tf.get_variable("w", [4, size]))
loss = tf.square(outs[0] - outs[1])""",
        """
tf.get_variable("w", [4, 2])
probes = []
for layer in range(3):  # RF101 choice
    probes.append(tf.get_variable("w", [4, 2]))""",
    ],
    ids=["a size beside each input", "a list of lookups"],
)
def test_a_loop_that_only_looks_like_one_over_layers(program, tmp_path):
    assert_marked(tmp_path, main=HEAD + program)


@pytest.mark.parametrize(
    ("parameter", "first"),
    [
        ("reuse", "embed(a, reuse=False)"),
        ("reuse=True", "embed(a, reuse=False)"),
        ("reuse=None", "embed(a)"),
    ],
)
def test_a_flag_is_left_out_only_where_its_default_is_off(parameter, first, tmp_path):
    write(tmp_path, main=f"""
        import tensorflow as tf
        def embed(x, {parameter}):
            with tf.variable_scope("embedding", reuse=reuse):
                return tf.layers.dense(x, 2, name="out")
        a, b = tf.zeros([1, 3]), tf.ones([1, 3])
        gap = embed(a, reuse=True) - embed(b, reuse=True)
    """)  # fmt: skip
    assert (
        f"+gap = {first} - embed(b, reuse=True)" in api.plan([tmp_path]).findings[0].repairs[0].diff
    )
