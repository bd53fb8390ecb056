"""A copy counts as never trained or initialised only if nothing may do so out of sight."""

import pytest

from rewrite import api
from tests.support import TF1, assert_marked, write

PROGRAM = """\
import tensorflow as tf
x, u = (tf.placeholder(tf.float32, [8, 5, 4]) for _ in range(2))
def net(x):
    return tf.layers.dense(x, 4, name="net")
def attend(memory, inputs):
    attention = tf.contrib.seq2seq.BahdanauAttention(4, memory)
    cell = tf.contrib.seq2seq.AttentionWrapper(tf.nn.rnn_cell.GRUCell(4), attention)
    return tf.nn.dynamic_rnn(cell, inputs, dtype=tf.float32)[0]
class Box:
    def __init__(self, held):
        self.held = held
    def __add__(self, other):
        return self.held + other
def both():
    return {{"first": net(x)}}
{first}
b = net(u)  # RF101 {intent}
{way}
tf.train.AdamOptimizer().minimize(tf.reduce_mean(r) + tf.reduce_mean(b))
"""
HELD = "held = both()\ndef read(): return held['first']"
BY_THE_GRAPH = {
    "attention": "r = attend(read(), b)",
    "SciPy": "tf.contrib.opt.ScipyOptimizerInterface(read())\nr = x",
}
BY_A_COLLECTION = {
    "a scope's losses": "tf.losses.absolute_difference(read(), x)\n"
    "r = tf.get_collection('losses', 'tower')",
    "a collection": "tf.add_to_collection('costs', read())\nr = tf.get_collection('costs')",
    "the total loss": "tf.losses.absolute_difference(read(), x)\nr = tf.losses.get_total_loss()",
    "an added loss": "tf.losses.add_loss(read())\nr = tf.get_collection(tf.GraphKeys.LOSSES)",
    "a penalty": "tf.add_to_collection(tf.GraphKeys.REGULARIZATION_LOSSES, read())\n"
    "r = tf.losses.get_total_loss()",
    "several collections": "tf.add_to_collections(['losses'], read())\n"
    "r = tf.losses.get_total_loss()",
}
BY_NAME = {
    "an operator of an object": "r = Box(a) + x",
    "a callback": "def loop(*given): return a\nr = tf.nn.raw_rnn(None, loop)",
    "a lambda": "r = tf.case([(x, lambda: a)])",
    "a list from outside": "import outside\nr = outside.terms()\nr.append(a)",
    "a branch that is off": "r = x\nif 0.0 > 0:\n    r += a",
    "a late pass": "r = x\nfor i in range(100):\n    if i * i == 2500:\n        r = r + a",
    "a handler": "try:\n    r = x\nexcept ValueError:\n    r = a",
}
NOWHERE = {
    "a summary": "tf.summary.histogram('a', a)\nr = x",
    "a session": "tf.Session().run(tf.argmax(a))\nr = x",
    "a name that is used again": "a = x\nr = a",
    "a loss that is not collected": "tf.losses.absolute_difference(a, x, loss_collection=None)\n"
    "r = tf.losses.get_total_loss()",
    "a loss that nothing gathers": "tf.losses.absolute_difference(a, x)\nr = x",
    "a name that is used again in a scope": "with tf.name_scope('s'):\n    a = x\nr = a",
    "another collection": "tf.add_to_collection('seen', a)\nr = tf.get_collection('costs')",
    "a second result": "def two(p, q): return p * 2, q * 2\nr, shown = two(x, a)",
}


@pytest.mark.parametrize("way", BY_THE_GRAPH.values(), ids=BY_THE_GRAPH)
def test_the_graph_is_followed_to_the_loss(way, tmp_path):
    report = assert_marked(tmp_path, main=PROGRAM.format(first=HELD, way=way, intent="choice"))
    assert report.findings[0].evidence == ()


@pytest.mark.parametrize("first", ["a = net(x)", "def f():\n    return net(x)\na = f()"])
@pytest.mark.parametrize("way", BY_NAME.values(), ids=BY_NAME)
def test_a_way_that_only_the_names_show_draws_a_question(first, way, tmp_path):
    assert_marked(tmp_path, main=PROGRAM.format(first=first, way=way, intent="choice"))


@pytest.mark.parametrize("way", BY_A_COLLECTION.values(), ids=BY_A_COLLECTION)
def test_a_result_in_a_collection_that_is_read_draws_a_question(way, tmp_path):
    assert_marked(tmp_path, main=PROGRAM.format(first=HELD, way=way, intent="choice"))


def test_a_weights_decay_does_not_train_a_copy(tmp_path):
    program = """
        import tensorflow as tf
        def net(x):
            w = tf.get_variable("w", [4, 2])
            tf.add_to_collection("losses", tf.nn.l2_loss(w))
            return tf.matmul(x, w)
        a = net(tf.placeholder(tf.float32, [None, 4]))
        b = net(tf.placeholder(tf.float32, [None, 4]))  # RF101 share
        tf.train.AdamOptimizer().minimize(a + tf.add_n(tf.get_collection("losses")))
    """
    assert_marked(tmp_path, main=program)


@pytest.mark.parametrize("way", NOWHERE.values(), ids=NOWHERE)
def test_a_result_that_reaches_no_loss_means_sharing(way, tmp_path):
    assert_marked(tmp_path, main=PROGRAM.format(first="a = net(x)", way=way, intent="share"))


def test_a_build_that_sees_both_copies_trained_overrules_the_analysis(tmp_path):
    way = "tf.identity(a, name='t')\nr = tf.get_default_graph().get_tensor_by_name('t:0')"
    write(tmp_path, main=PROGRAM.format(first="a = net(x)", way=way, intent=""))
    report = api.verify([tmp_path], api.Options(python=TF1, run=[str(tmp_path / "main.py")]))
    assert ([finding.intent for finding in report.findings], report.changes) == ([None], {})


INITIALISED = """\
import outside, tensorflow as tf
def net(x):
    return tf.layers.dense(x, 4, name="net")
x, u = (tf.placeholder(tf.float32, [8, 4]) for _ in range(2))
session, a = tf.Session(), net(x)
session.run(tf.global_variables_initializer())
old = set(tf.global_variables())
b = net(u)  # RF101 {}
new = set(tf.global_variables()) - old
{}
session.run(b)
"""


@pytest.mark.parametrize(
    ("intent", "between"),
    [
        ("choice", "session.run(tf.initializers.variables(new))"),
        ("choice", "session.run([v.initializer for v in new])"),
        ("choice", "for v in new: v.load(outside.values[v.name], session)"),
        ("choice", "outside.initialize(session)"),
        ("choice", "tf.saved_model.loader.load(session, ['serve'], 'saved')"),
        ("choice", "session = tf.train.Supervisor().prepare_or_wait_for_session()"),
        ("share", "session.run(a)"),
        ("share", "tf.train.start_queue_runners(session)"),
        ("share", "outside.log(len(new))"),
    ],
)
def test_a_copy_may_be_initialised_out_of_sight(intent, between, tmp_path):
    assert_marked(tmp_path, main=INITIALISED.format(intent, between))
