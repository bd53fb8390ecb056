"""A name that the project writes out has to go on meaning what it meant."""

import pytest

from rewrite import api
from tests.support import assert_repairs, python_for, write

SCOPES = """
    import tensorflow as tf
    def layer(x, units, name="fc"):
        with tf.variable_scope(name):
            return tf.matmul(x, tf.get_variable("w", [x.shape[1], units]), name="out")
    x = layer(tf.placeholder(tf.float32, [None, 3]), 4)
    x = layer(x, 5)
    x = layer(x, 6)
    wanted = {!r}
"""
SYMBOLS = """
    import mxnet as mx
    chars = mx.sym.Embedding(mx.sym.var("chars"), input_dim=30, output_dim=8, name="embed")
    words = mx.sym.Embedding(mx.sym.var("words"), input_dim=99, output_dim=20, name="embed")
    mx.mod.Module(mx.sym.concat(chars, words), fixed_param_names=[{!r}])
"""
HEADS = """
    import numpy as np
    from tensorflow import keras
    x = keras.Input((3,))
    gender = keras.layers.Dense(1, name="gender")(x)
    age = keras.layers.Dense(2, name="gender")(x)
    model = keras.Model(x, [gender, age])
    model.compile("sgd", loss={})
    model.fit(np.ones((2, 3)), [np.ones((2, 1)), np.ones((2, 2))], verbose=0)
"""
BLOCKS = """
    import tensorflow as tf
    x = tf.layers.dense(tf.placeholder(tf.float32, [None, 3]), 3, name="block1_fc1")
    x = tf.layers.dense(x, 4, name={!r})
    x = tf.layers.dense(x, 5, name="block1_fc1")
    frozen = [v for v in tf.trainable_variables() if v.name.startswith("block1")]
"""
HALVES = """
    import tensorflow as tf
    x = tf.layers.dense(tf.placeholder(tf.float32, [None, 3]), 3, name="down1")
    x = tf.layers.dense(x, 4, name="down1")
    x = tf.layers.dense(x, 5, name={!r})
    frozen = [v for v in tf.trainable_variables() if "down" in v.name]
"""
WATCHED = "'mse'); keras.callbacks.EarlyStopping(monitor='val_gender_loss'"


@pytest.mark.parametrize(
    ("program", "written", "reason"),
    [
        (SCOPES, "fc_2/out", "looks up `fc_2/out`, which would be renamed"),
        (SCOPES, "fc/w", None),
        (SCOPES, "other_2/out", None),
        (BLOCKS, "block2_fc1", "variables by `block1`, which may be part of the slip"),
        (BLOCKS, "block1_fc2", None),
        (HALVES, "up2", "variables by `down`, which may be part of the slip"),
        (HALVES, "up1", None),
        (HALVES, "up32", None),
        (HALVES.replace('"down" in', '"bias" in'), "up2", None),
        (SYMBOLS, "embed_weight", "names `embed_weight`, and might mean either copy"),
        (SYMBOLS, "other_weight", None),
        (HEADS, "{'gender': 'mse'}", "names `gender`, and might mean either output"),
        (HEADS, WATCHED, "names `val_gender_loss`, and might mean either output"),
        (HEADS, "'mse'", None),
    ],
)
def test_no_repair_leaves_a_written_name_in_doubt(tmp_path, program, written, reason):
    write(tmp_path, main=program.format(written))
    (finding,) = api.plan([tmp_path]).findings
    assert bool(finding.repairs) == (reason is None)
    assert reason is None or reason in finding.declined


IGNORED_NAME = """
    import tensorflow as tf
    def linear(x, units, name):
        return tf.matmul(x, tf.get_variable("w", [x.shape[1], units]))
    with tf.variable_scope("encoder"):
        code = linear(linear(tf.ones([1, 3]), 4, "hidden"), 5, "code")
    def decoder(code, reuse):
        with tf.variable_scope({}):
            return tf.matmul(code, tf.get_variable({!r}, [3, 4]), transpose_b=True)
"""


@pytest.mark.parametrize(
    ("opening", "name", "is_kept"),
    [
        ("'encoder', reuse=tf.AUTO_REUSE", "w", True),
        ("'encoder', True", "w", True),
        ("tf.get_variable_scope(), reuse=True), tf.variable_scope('encoder'", "w", True),
        ("'decoder', reuse=tf.AUTO_REUSE", "w", False),
        ("'encoder', reuse=True", "v", False),
    ],
)
def test_a_name_stays_that_a_function_which_is_not_run_reuses(tmp_path, opening, name, is_kept):
    write(tmp_path, main=IGNORED_NAME.format(opening, name))
    (finding,) = api.plan([tmp_path]).findings
    assert ("variable_scope(name)" not in finding.repairs[0].diff) == is_kept


@pytest.mark.usefixtures("warm")
def test_an_output_gets_the_name_that_its_loss_is_listed_under(tmp_path):
    program = HEADS.format("{'gender': 'mse', 'age': 'mae'}")
    text = assert_repairs(tmp_path, python_for("tf2"), may_fall_back=True, main=program)
    assert 'Dense(2, name="age")' in text


SAMPLER = """
    import tensorflow as tf
    z = tf.placeholder(tf.float32, [None, 3])
    with tf.variable_scope("g"):
        made = tf.layers.dense(tf.layers.dense(z, 3, name="h1"), 3, name="h2")
    with tf.variable_scope("g", reuse=True):
        hidden = tf.layers.dense(z, 3, name="h1")
        {}
    tf.train.GradientDescentOptimizer(0.1).minimize({})
"""


@pytest.mark.parametrize(
    ("line", "loss", "is_repaired"),
    [
        ("sample = tf.layers.dense(hidden, 3, name='h3')", "made", False),
        ("tf.assign(tf.get_variable('h2/weights', [3, 3]), tf.eye(3))", "made", False),
        ("head = tf.layers.dense(hidden, 3, name='h3')", "made + head", True),
    ],
)
def test_a_misspelt_lookup_gets_no_untrained_variable(tmp_path, line, loss, is_repaired):
    write(tmp_path, main=SAMPLER.format(line, loss))
    (finding,) = api.plan([tmp_path]).findings
    assert bool(finding.repairs) == is_repaired
    assert is_repaired or "nothing would train a new" in finding.declined


@pytest.mark.parametrize(("first", "is_repaired"), [("fc_", False), ("side", True)])
def test_layers_that_all_reuse_may_mean_one_that_nothing_asks_for(tmp_path, first, is_repaired):
    program = f"""
        import tensorflow as tf
        x, y, z = (tf.placeholder(tf.float32, [None, 3]) for _ in range(3))
        tf.layers.dense(x, 4, name={first!r})
        tf.layers.dense(y, 4, name="fc", reuse=True)
        tf.layers.dense(z, 4, name="fc", reuse=True)
        if {is_repaired}:
            tf.layers.dense(z, 4, name="side", reuse=True)
    """
    write(tmp_path, main=program)
    (finding,) = api.plan([tmp_path]).findings
    assert bool(finding.repairs) == is_repaired
    assert is_repaired or "may mean `fc_/kernel`" in finding.declined


CRITICS = """
    import tensorflow as tf
    def critic(x, reuse=False):
        return tf.layers.dense(x, 1, name="critic", reuse=reuse)
    def critics(x):
        q1 = critic(x)
        q2 = critic(x)  # reusefix: separate
        {} = critic(x + 1, reuse=True)
"""


@pytest.mark.parametrize(("third", "is_repaired"), [("q1_pi", True), ("value", False)])
def test_a_lookup_is_judged_alike_in_each_call_of_its_function(tmp_path, third, is_repaired):
    main = """
        import tensorflow as tf
        from core import critics
        for scope in ("main", "target"):
            with tf.variable_scope(scope):
                critics(tf.ones([1, 3]))
    """
    write(tmp_path, core=CRITICS.format(third), main=main)
    (finding,) = api.plan([tmp_path]).findings
    assert bool(finding.repairs) == is_repaired
    assert is_repaired or finding.declined.count("line 7 also looks up")


def test_a_line_of_another_file_is_cited_with_its_name(tmp_path):
    main = """
        import tensorflow as tf
        from core import critic, critics
        critics(tf.ones([1, 3]))
        critic(tf.zeros([1, 3]), reuse=True)
    """
    write(tmp_path, core=CRITICS.format("q1_pi"), main=main)
    (finding,) = api.plan([tmp_path]).findings
    assert "line 4 of main.py also looks up" in finding.declined
