"""A new name is written as its author would write it."""

import pytest

from rewrite import api
from tests.support import write

BLOCK = """
import tensorflow as tf
def block(x, name, n):
    {0} = tf.layers.dense(x, 3, name={2})
    {1} = tf.layers.dense({0}, 3, name={2})
    return {1}
block(tf.ones([1, 3]), "block", 2)
"""


def names_after(folder, program):
    write(folder, main=program)
    (finding,) = api.fix([folder], api.Options(verify=False)).findings
    assert finding.repaired and not api.check([folder]).findings
    lines = (folder / "main.py").read_text().splitlines()
    return [line.partition("name=")[2][:-1] for line in lines if "name=" in line]


@pytest.mark.parametrize(
    ("old", "new"),
    [
        ("name + '_fc1'", "name + '_fc2'"),
        ("'%s_fc1' % name", "'%s_fc2' % name"),
        ("'%s/fc' % name", "'%s/fc_2' % name"),
        ("'fc%d' % n", "'fc%d_2' % n"),
        ("'fc%02d' % n", "'fc%02d_2' % n"),
        ("'fc%(n)d' % {'n': n}", "'fc%(n)d_2' % {'n': n}"),
        ("'{}_fc1'.format(name)", "'{}_fc2'.format(name)"),
        ("f'{name}_fc1'", "f'{name}_fc2'"),
        ("f'fc{n}'", "f'fc{n}_2'"),
        ("'fc' + str(n)", "'fc' + str(n) + \"_2\""),
        ('"conv_1x1"', '"conv_1x1_2"'),
        ("'%s_3x3_s2' % name", "'%s_3x3_s2_2' % name"),
    ],
)
def test_the_written_end_of_a_name_is_changed(tmp_path, old, new):
    assert names_after(tmp_path, BLOCK.format("x", "x", old)) == [old, new]


def test_a_name_that_was_pasted_above_its_owner_is_the_one_to_change(tmp_path):
    program = BLOCK.format("fc1", "fc2", "name + '_fc2'")
    assert names_after(tmp_path, program) == ["name + '_fc1'", "name + '_fc2'"]


@pytest.mark.parametrize(
    ("layer", "start", "end"),
    [
        ("tf.layers.dense(x, 3, **kwargs)", "tf.ones([1, 3])", "x"),
        ("keras.layers.Dense(3, **kwargs)(x)", "keras.Input([3])", "keras.Model(start, x)"),
        ("mx.sym.FullyConnected(x, num_hidden=3, **kwargs)", "mx.sym.var('data')", "x"),
    ],
)
def test_a_name_that_is_handed_on_in_kwargs_is_changed_where_it_is_written(
    tmp_path, layer, start, end
):
    program = f"""
        import keras, mxnet as mx, tensorflow as tf
        def unit(x, **kwargs):
            return {layer}
        def network():
            x = start = {start}
            x = unit(x, name="fc1")
            x = unit(x, name="fc1")
            return {end}
    """
    assert names_after(tmp_path, program) == ['"fc1"', '"fc2"']


def test_a_pass_with_an_optimizer_of_its_own_is_called_a_model(tmp_path):
    write(tmp_path, main="""
        import tensorflow as tf
        def net(x, width):
            return tf.layers.dense(tf.layers.dense(x, width, name="fc"), 1, name="out")
        for width in (2, 4):  # reusefix: separate
            tf.train.AdamOptimizer().minimize(net(tf.ones([1, 3]), width))
    """)  # fmt: skip
    api.fix([tmp_path], api.Options(verify=False))
    assert 'variable_scope("model_%d" % i)' in (tmp_path / "main.py").read_text()


@pytest.mark.parametrize("later", ['name + "_fc2"', '"%s_fc%d" % (name, n)'])
def test_a_name_in_a_branch_that_did_not_run_is_taken(tmp_path, later):
    branch = f"    if n > 2:\n        x = tf.layers.dense(x, 3, name={later})\n    return x"
    program = BLOCK.format("x", "x", 'name + "_fc1"').replace("    return x", branch)
    assert names_after(tmp_path, program)[1] in ('name + "_fc3"', 'name + "_fc1_2"')


def test_a_name_that_only_a_filter_lists_is_free(tmp_path):
    wanted = "    wanted = ('fc1', 'fc2')\n    return x"
    program = BLOCK.format("x", "x", '"fc1"').replace("    return x", wanted)
    assert names_after(tmp_path, program) == ['"fc1"', '"fc2"']


def test_a_range_with_a_step_of_one_needs_no_second_counter(tmp_path):
    write(tmp_path, main="""
        import tensorflow as tf
        x = tf.placeholder(tf.float32, [None, 3])
        for layer in range(1, 4, 1):
            x = tf.layers.dense(x, 3, name="hidden")
    """)  # fmt: skip
    api.fix([tmp_path], api.Options(verify=False))
    text = (tmp_path / "main.py").read_text()
    assert "for layer in range(1, 4, 1):" in text and '"hidden_%d" % layer' in text


def test_a_keyword_in_a_chain_of_calls_stays_on_its_line(tmp_path):
    program = """
        import tensorflow as tf
        class Net:
            x = tf.ones([1, 3])
            def fc(self, size, name="fc"):
                self.x = tf.layers.dense(self.x, size, name=name)
                return self
        (Net().fc(3, "first")
              .fc(4, "second")
              .fc(5)
              .fc(6))
    """
    assert names_after(tmp_path, program)[-1] == '"fc_2")'
    assert '\n      .fc(6, name="fc_2"))' in (tmp_path / "main.py").read_text()


def test_a_name_is_given_where_keywords_take_it_to_the_base_class(tmp_path):
    program = """
        import tensorflow as tf
        class Layer:
            def __init__(self, name=None):
                with tf.variable_scope(name or type(self).__name__.lower()):
                    self.w = tf.get_variable("w", [4, 4])
        class Hop(Layer):
            def __init__(self, **options):
                super().__init__(**options)
        h = tf.ones([1, 4])
        for layer in range(2):
            hop = Hop()
            h = tf.matmul(h, hop.w)
    """
    write(tmp_path, main=program)
    (finding,) = api.plan([tmp_path], api.Options(intent=api.Intent.SEPARATE)).findings
    added = [line for line in finding.repairs[0].diff.splitlines() if line.startswith("+ ")]
    assert added == ['+    hop = Hop(name="hop_%d" % layer)']


def test_no_name_is_put_among_keywords_that_another_function_gets_too(tmp_path):
    program = """
        import os
        import tensorflow as tf
        def scale(x, name=None):
            with tf.variable_scope(name or "scale"):
                return x * tf.get_variable("w", [4])
        def block(x, **options):
            y = scale(x, **options)
            return tf.nn.dropout(y, **options) if os.path.exists("training") else y
        block(block(tf.ones([1, 4])))
    """
    write(tmp_path, main=program)
    (finding,) = api.plan([tmp_path]).findings
    assert "+def block(x, name=" in finding.repairs[0].diff


def test_a_word_stands_once_in_a_new_name(tmp_path):
    program = """
        import tensorflow as tf
        class Net:
            def __init__(self, name=None):
                with tf.variable_scope(name or "net"):
                    self.w = tf.get_variable("w", [8, self.units])
        class Actor(Net):
            units = 4
        class Critic(Net):
            units = 1
            def __init__(self, **options):
                super().__init__(**options)
        actor = Actor()
        critic = Critic()
    """
    assert '"critic"' in names_after(tmp_path, program)


def test_a_subclass_that_collects_its_scope_passes_the_name_itself(tmp_path):
    program = """
        import tensorflow as tf
        class Net:
            def __init__(self, units, name="net"):
                with tf.variable_scope(name):
                    self.w = tf.get_variable("w", [units])
        class Critic(Net):
            def __init__(self, units, **options):
                super().__init__(units, **options)
                self.own = tf.trainable_variables("net")
        actor = Net(4)
        critic = Critic(1)
    """
    write(tmp_path, main=program)
    (finding,) = api.plan([tmp_path]).findings
    assert "+        self.own = tf.trainable_variables(name)" in finding.repairs[0].diff


def test_a_name_that_a_helper_formats_is_handed_on_as_it_is(tmp_path):
    write(tmp_path, main="""
        import mxnet as mx
        def norm(x, name=None):
            return mx.sym.BatchNorm(x, name="%s_bn" % name)
        def unit(x, name):
            return mx.sym.FullyConnected(norm(x), num_hidden=4, name="%s_fc" % name)
        net = unit(unit(mx.sym.Variable("data"), "first"), "second")
    """)  # fmt: skip
    api.fix([tmp_path], api.Options(verify=False))
    assert "norm(x, name=name)" in (tmp_path / "main.py").read_text()
