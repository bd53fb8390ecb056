"""What follows the error has never run, and may have been written for a graph with one copy."""

import pytest

from rewrite import api
from tests.support import TF1, assert_marked, assert_repairs, write

START = """
import tensorflow as tf
x = tf.ones([2, 3])
def net(x, width):
    decay = tf.contrib.layers.l2_regularizer(0.1)
    return tf.reduce_sum(tf.layers.dense(x, width, kernel_regularizer=decay, name="fc"))
"""
TWO_OPTIMIZERS = """
def model(width):
    return tf.train.AdamOptimizer().minimize(net(x, width) + {})
small = model(2)
large = model(4)
"""
ONE_AFTER_THE_OTHER = """
first = net(x, 2)
train = tf.train.AdamOptimizer().minimize(first)
session = tf.Session()
session.run(tf.global_variables_initializer())
session.run(train)
second = net(x, 4)
train_second = tf.train.AdamOptimizer().minimize(second)
{}
session.run(train_second)
session.run({})
"""
EVERYTHING = "session.run(tf.global_variables_initializer())"
NEW_ONES = "session.run(tf.variables_initializer(tf.global_variables()[8:]))"
BOTH_WAYS = pytest.mark.parametrize("verify", [False, True], ids=["analysed", "built"])


def finding_of(folder, program, verify=False):
    write(folder, main=START + program)
    (finding,) = api.fix([folder], api.Options(python=TF1, verify=verify)).findings
    return finding


@BOTH_WAYS
@pytest.mark.parametrize(
    "term",
    [
        "tf.add_n([tf.nn.l2_loss(v) for v in tf.trainable_variables()])",
        "tf.losses.get_regularization_loss()",
        "tf.add_n(tf.get_collection(tf.GraphKeys.REGULARIZATION_LOSSES))",
    ],
)
def test_one_copys_optimizer_must_not_decay_the_other(tmp_path, term, verify):
    finding = finding_of(tmp_path, TWO_OPTIMIZERS.format(term), verify)
    assert "main.py:8 takes from the whole graph" in finding.declined


@pytest.mark.parametrize(
    "program",
    [
        TWO_OPTIMIZERS.format("tf.losses.get_regularization_loss(tf.get_variable_scope().name)"),
        TWO_OPTIMIZERS.format("len(tf.trainable_variables())"),
        "both = net(x, 2) + net(x, 4) + tf.losses.get_regularization_loss()\n"
        "tf.train.AdamOptimizer().minimize(both)",
        ONE_AFTER_THE_OTHER.format(EVERYTHING, "second"),
        ONE_AFTER_THE_OTHER.format(NEW_ONES, "first"),
        ONE_AFTER_THE_OTHER.format("unused = tf.global_variables_initializer()", "first"),
        TWO_OPTIMIZERS.format("tf.losses.get_total_loss(), var_list=tf.global_variables()[-2:]"),
        TWO_OPTIMIZERS.format("tf.add_n(tf.get_collection('losses_%d' % width))"),
    ],
    ids=[
        "scoped",
        "no decay",
        "one optimizer",
        "the first is done with",
        "only the new ones",
        "never run",
        "listed variables",
        "a key for each",
    ],
)
def test_what_leaves_the_first_copy_alone_is_repaired(tmp_path, program):
    assert finding_of(tmp_path, program).repaired


@BOTH_WAYS
@pytest.mark.parametrize(
    "again", [EVERYTHING, "init = tf.global_variables_initializer(); init.run(session=session)"]
)
def test_a_trained_copy_must_not_be_initialised_again(tmp_path, again, verify):
    finding = finding_of(tmp_path, ONE_AFTER_THE_OTHER.format(again, "first"), verify)
    assert "line 14 initialises all variables again" in finding.declined


def test_a_test_copy_must_not_be_shared_and_then_initialised(tmp_path):
    program = ONE_AFTER_THE_OTHER.split("second = ")[0] + f"""
test = net(x * 2, 2)  # reusefix: share
{EVERYTHING}
session.run(test)
"""  # fmt: skip
    assert "initialises all variables again" in finding_of(tmp_path, program).declined


def test_validation_shares_where_a_later_test_builds_afresh(tmp_path):
    program = f"""{START}
loss = net(x, 2)
validation = net(x * 2, 2)  # RF101 share
train = tf.train.AdamOptimizer().minimize(loss)
with tf.Session() as session:
    {EVERYTHING}
    session.run([train, validation])
    path = tf.train.Saver().save(session, "./model")
test = net(tf.zeros([1, 3]), 2)  # RF108 rebuild
with tf.Session() as session:
    tf.train.Saver().restore(session, path)
    session.run(test)
"""
    assert_marked(tmp_path, main=program)
    before, after = assert_repairs(tmp_path, main=program).split('"./model")')
    assert "net(x * 2, 2, reuse=True)" in before and "graph" in after.lower()


MODEL = """
def model(width):
    hidden = tf.layers.dense(x, width, name="hidden")
    loss = tf.reduce_sum(tf.layers.batch_normalization(hidden, training=True, name="norm"))
    train = tf.train.AdamOptimizer().minimize(loss)
    return {}
both = [model(2), model(4)]  # reusefix: separate
session = tf.Session()
"""
RESTORED = "for saver, path in zip(both, 'ab'):\n    saver.restore(session, path)"


@pytest.mark.parametrize(
    ("result", "more", "reason"),
    [
        ("tf.train.get_or_create_global_step()", "", "one global step"),
        ("tf.get_collection(tf.GraphKeys.UPDATE_OPS)", "", "from the whole graph"),
        ("[v.assign(v / 2) for v in tf.trainable_variables()]", "", "from the whole graph"),
        ("tf.train.Saver()", RESTORED, "restore one copy along with the other"),
        ("tf.train.Saver()", "", None),
        ("[v.assign(0) for v in tf.trainable_variables() if 'critic' in v.name]", "", None),
        ("[v.assign(0) for v in tf.trainable_variables() if 'bias' in v.name]", "", "whole graph"),
        ("[v.assign(v / 2) for v in tf.trainable_variables()[-4:]]", "", None),
        ("tf.get_collection('update_ops', tf.get_variable_scope().name)", "", None),
    ],
)
def test_a_model_must_not_take_in_the_other(tmp_path, result, more, reason):
    finding = finding_of(tmp_path, MODEL.format(result) + more)
    assert reason in finding.declined if reason else finding.repaired


def test_an_initializer_that_has_only_been_made_begins_no_new_graph(tmp_path):
    assert_marked(tmp_path, main=f"""{START}
def model(is_training):
    x = tf.placeholder(tf.float32, [None, 3])
    loss = net(x, 2)
    if is_training:
        tf.train.AdamOptimizer().minimize(loss)
    return loss, tf.variables_initializer(tf.local_variables())
training = model(True)
testing = model(False)  # RF101 share
with tf.Session() as session:
    {EVERYTHING}
""")  # fmt: skip


def test_a_fresh_graph_has_a_global_step_of_its_own(tmp_path):
    text = assert_repairs(tmp_path, main=f"""{START}
def run(rate):
    step = tf.train.get_or_create_global_step()
    train = tf.train.GradientDescentOptimizer(rate).minimize(net(tf.ones([2, 3]), 2), step)
    with tf.Session() as session:
        {EVERYTHING}
        session.run(train)
for rate in (0.1, 0.01):
    run(rate)
""")  # fmt: skip
    assert "raph()" in text


def test_a_global_step_that_one_copy_counts_is_no_obstacle(tmp_path):
    program = """
def critic():
    step = tf.train.get_or_create_global_step()
    return tf.train.AdamOptimizer().minimize(net(x, 4), step)
actor = tf.train.AdamOptimizer().minimize(net(x, 2))
critic()
"""
    assert finding_of(tmp_path, program).repaired


@pytest.mark.parametrize(
    ("alias", "result", "reason"),
    [
        ("from tensorflow.train import get_or_create_global_step as own", "own()", "global step"),
        ("own = tf.train.get_or_create_global_step", "own()", "global step"),
        ("own = tf.trainable_variables", "[v.assign(0) for v in own()]", "whole graph"),
        ("from tensorflow import trainable_variables as every; own = every", "own()", None),
        ("from tensorflow import ones as get_or_create", "get_or_create([1])", None),
    ],
)
def test_an_alias_stands_for_what_it_names(tmp_path, alias, result, reason):
    finding = finding_of(tmp_path, alias + MODEL.format(result))
    assert reason in finding.declined if reason else finding.repaired
