"""A helper that does not use the name it is given is mended once, and not at each call."""

import pytest

from rewrite import api
from tests.support import TF1, assert_marked, assert_repairs, observe, write

NETWORKS = """
import tensorflow as tf
def linear(x, size, name):
    with tf.{}:
        return tf.matmul(x, tf.get_variable("w", [x.shape[1], size]))
x, y = tf.placeholder(tf.float32, [None, 3]), tf.placeholder(tf.float32, [None, 3])
with tf.variable_scope("encoder"):
    code = linear(linear(x, 4, "e1"), 2, "e2")
with tf.variable_scope("decoder"):
    {}
"""
ROW = 'out = linear(linear(code, 5, "d1"), 3, "d2")'
TWINS = 'out = linear(x, 2, "left") - linear(y, 2, "right")'


def test_one_edit_mends_every_network(tmp_path, warm):
    repaired = assert_repairs(tmp_path, main=NETWORKS.format("name_scope(name)", ROW))
    assert repaired == NETWORKS.format("variable_scope(name)", ROW).lstrip()


def test_a_constant_scope_stays_for_the_filters_that_may_have_it(tmp_path, warm):
    repaired = assert_repairs(tmp_path, main=NETWORKS.format("variable_scope('linear')", ROW))
    assert repaired.count("variable_scope(name):\n        with tf.variable_scope('linear')") == 1


def test_a_layer_that_is_in_no_fault_keeps_its_name(tmp_path):
    loaded = 'with tf.variable_scope("backbone"):\n    linear(x, 2, "features")\n'
    write(tmp_path, main=NETWORKS.format("name_scope(name)", ROW) + loaded)
    report = api.fix([tmp_path], api.Options(verify=False))
    assert [finding.repairs[0].effect.renamed for finding in report.findings] == [(), ()]


def test_towers_whose_ops_are_collected_by_name_get_no_further_scope(tmp_path):
    program = """
        import tensorflow as tf
        with tf.variable_scope("model"):
            for gpu in range(2):
                with tf.name_scope("tower_%d" % gpu):
                    loss = tf.layers.batch_normalization(tf.ones([2, 3]), name="bn", training=True)
                    tf.get_variable_scope().reuse_variables()
            assert tf.get_collection(tf.GraphKeys.UPDATE_OPS, "model/tower_0")
            tf.train.AdamOptimizer().minimize(loss)
    """
    write(tmp_path, main=program)
    api.fix([tmp_path], api.Options(verify=False))
    assert "AssertionError" not in (observe(TF1, tmp_path, "main.py")["error"] or "")


@pytest.mark.parametrize("other", [TWINS, f"{ROW}  # reusefix: share"])
def test_the_helper_stays_unless_other_layers_are_surely_meant_apart(tmp_path, other):
    write(tmp_path, main=NETWORKS.format("name_scope(name)", other))
    first = api.fix([tmp_path], api.Options(verify=False)).findings[0]
    assert first.repaired and "tf.name_scope(name)" in (tmp_path / "main.py").read_text()


def test_a_scope_that_is_collected_gets_its_variables(tmp_path, warm):
    program = """
        import tensorflow as tf
        def critic(x, scope):
            with tf.name_scope(scope):
                hidden = tf.layers.dense(x, 4)
                return tf.matmul(hidden, tf.get_variable("w", [4, 1]))
        with tf.variable_scope("critic"):
            q = critic(tf.ones([1, 3]), "online")
            target = critic(tf.zeros([1, 3]), "target")
        lists = [tf.global_variables("critic/online"), tf.global_variables("critic/target")]
    """
    assert "tf.variable_scope(scope)" in assert_repairs(tmp_path, main=program)


def test_a_name_scope_that_is_asked_to_reuse_was_meant_as_a_variable_scope(tmp_path):
    program = """
        import tensorflow as tf
        def layer(x, size, name, again=False):
            with tf.name_scope(name) as scope:
                if again:
                    scope.reuse_variables()
                return tf.matmul(x, tf.get_variable("w", [x.shape[1], size]))
        layer(layer(tf.ones([1, 3]), 4, "a"), 5, "b")
    """
    assert "tf.variable_scope(name) as scope" in assert_repairs(tmp_path, main=program)


def test_a_flag_is_not_threaded_through_many_calls(tmp_path, warm):
    layers = "".join(f'    x = dense(x, 3, name="fc{n}")\n' for n in range(7))
    program = f"""import tensorflow as tf
dense = tf.layers.dense
def tower(x):
{layers}    return x
distance = tower(tf.placeholder(tf.float32, [1, 3]))
distance -= tower(tf.placeholder(tf.float32, [1, 3]))
"""
    assert assert_repairs(tmp_path, main=program).count("reuse") == 1


def test_averages_in_a_shared_layer_and_a_leak_after_it_are_both_mended(tmp_path, warm):
    program = """
        import tensorflow as tf
        ema = tf.train.ExponentialMovingAverage(0.9)
        def norm(x):
            with tf.variable_scope("norm"):
                beta = tf.get_variable("beta", [3])
                mean = tf.reduce_mean(x, 0)
                with tf.control_dependencies([ema.apply([mean])]):
                    return x - mean + beta
        def judge(x, reuse=False):
            if reuse:
                tf.get_variable_scope().reuse_variables()
            return tf.matmul(norm(x), tf.get_variable("w", [3, 1]))
        real, fake = (tf.placeholder(tf.float32, [2, 3]) for _ in range(2))
        loss = tf.reduce_sum(judge(real) - judge(fake, reuse=True))
        tf.train.AdamOptimizer().minimize(loss)
    """
    assert assert_repairs(tmp_path, main=program).count("AUTO_REUSE") == 1


def test_the_helper_may_lie_below_other_functions(tmp_path, warm):
    block = (
        'def block(x, n, tag):\n    return linear(linear(x, n, tag + "a"), n + 1, tag + "b")\nx, y'
    )
    program = NETWORKS.replace("x, y", block).format("{}", 'block(block(code, 3, "p"), 5, "q")')
    repaired = assert_repairs(tmp_path, main=program.format("name_scope(name)"))
    assert repaired == program.format("variable_scope(name)").lstrip()


def test_a_sampler_under_another_option_finds_each_layer(tmp_path):
    program = """
        import tensorflow as tf
        tf.flags.DEFINE_bool("summaries", False, "")
        def linear(x, name):
            with tf.name_scope(name):
                return tf.matmul(x, tf.get_variable("w", [3, 3]))
        with tf.variable_scope("g"):
            out = linear(linear(tf.ones([1, 3]), "h0"), "h1")
        if tf.flags.FLAGS.summaries:
            tf.get_variable("steps", [])
        with tf.variable_scope("g", reuse=True):
            sample = linear(linear(tf.ones([1, 3]), "h0"), "h1")
    """
    write(tmp_path, main=program)
    (finding,) = api.fix([tmp_path], api.Options(verify=False)).findings
    assert finding.repaired and "variable_scope(name)" in (tmp_path / "main.py").read_text()


@pytest.mark.parametrize("uses", [1, 2])
def test_a_network_that_is_only_reused_is_not_merged_with_another(tmp_path, uses):
    program = f"""
        import tensorflow as tf
        def layers(x):
            return tf.layers.dense(x, 3, name="fc")
        def attend(x):
            with tf.variable_scope("attend"):
                return layers(x)
        def compare(x):
            with tf.variable_scope("compare", reuse=True):
                return layers(x)
        x = tf.placeholder(tf.float32, [None, 3])
        loss = attend(x) + compare(x + 1){" + compare(x + 2)" * (uses - 1)}
        tf.train.AdamOptimizer().minimize(loss)
    """
    write(tmp_path, main=program)
    (finding,) = api.plan([tmp_path]).findings
    assert ("a network of its own" in (finding.declined or "")) == (uses == 2)


def test_layers_that_are_named_after_settings_are_shared_with_the_rest(tmp_path):
    program = """
        import tensorflow as tf
        def encode(x, settings):
            with tf.variable_scope("encoder"):
                x = x * tf.get_variable("scale", [])
                return sum(tf.layers.dense(x, 3, name="fc%d" % n) for n in settings.widths)
        def distance(x, y, settings):
            return encode(x, settings) - encode(y, settings)
    """
    write(tmp_path, main=program)
    api.fix([tmp_path], api.Options(verify=False))
    assert '"encoder", reuse=reuse' in (tmp_path / "main.py").read_text()


def test_settings_that_are_loaded_again_may_have_other_names(tmp_path):
    program = """
        import tensorflow as tf
        def stack(x, settings):
            return sum(tf.layers.dense(x, 3, name="fc_" + n) for n in settings.names)
        def model(x, settings):
            x = stack(x, settings)
            settings.load("decoder.json")
            return stack(x, settings)
    """
    assert_marked(tmp_path, main=program)


def test_a_name_that_a_build_made_up_is_not_written(tmp_path, warm):
    program = """
        import tensorflow as tf
        def stack(x, settings):
            for name in settings.names:
                x = tf.layers.dense(x, 3, name="fc_" + name)
            return x
        def model(x, settings):
            x = stack(x, settings)
            return stack(x, settings)
    """
    write(tmp_path, main=program)
    assert api.fix([tmp_path], api.Options(python=TF1)).findings
    assert "made_up" not in (tmp_path / "main.py").read_text()
