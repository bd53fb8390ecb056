"""Programs that look decided and need a choice, each beside one that is decided."""

import pytest

from rewrite import api
from tests.evidence.test_intent import HEAD
from tests.support import assert_marked, assert_repairs, write

MISSING = """
def model(x, training):
    return tf.layers.dropout(net(x), training=training)
train(model(x, True))
model(u, False)  # RF101 {}
tf.global_variables("{}")"""
LABELLED = """
def judge(x, name, reuse=False):
    with tf.name_scope(name):
        return tf.layers.dense(x, 1, name="out", reuse=reuse)
one = judge(x, "a")
two = judge(u, "b")  # RF101 {}
three = judge(v, "{}", reuse=True)"""
DOUBLE_Q = """
def q(state, scope):
    with tf.variable_scope(scope):
        return net(state)
online = q(x, "online")
value = q(u, "target")
best = q(u, "target")  # RF101 {}
train(online - value * best)
tf.trainable_variables("target"), tf.trainable_variables({})"""
TEACHER = """
def model(x, training):
    return net(tf.layers.dropout(net(x, name="hidden"), training=training))
clean = model(x, False)
noisy = model(x, True)  # RF101 {}
{}"""
STREAMS = """
def prelu(x, reuse=False):
    with tf.variable_scope("prelu", reuse=reuse):
        return tf.maximum(x, x * tf.get_variable("alpha", [4]))
one = prelu(net(x, name="left"))
other = prelu({})  # RF101 {}"""
DECLARED = """
import mxnet as mx
def layer(data, name):
    return mx.sym.FullyConnected(data, mx.sym.var(name + "_weight"), no_bias=True, num_hidden=4)
left = layer(layer(mx.sym.var("a"), "left1"), "left2")
right = layer({}, "left2")  # RF101 {}
mx.sym.concat(left, right)"""
CRITICS = """
def critic(x, name, reuse=False):
    with tf.variable_scope(name, reuse=reuse):
        return net(x)
a = critic(x, "critic")
b = critic(u, "critic")  # RF101 {}
c, d = critic(v, "critic", True), critic(-v, "critic", True)
train({})"""
EFFECT = """
treated = net(x)
control = net(u)  # RF101 {}
effect = treated - control
train({})"""
TASKS = """
def head(x, reuse_trunk=False):
    with tf.variable_scope("trunk", reuse=reuse_trunk):
        x = tf.layers.dense(x, 4, name="fc")
    return net(x)
ages, genders = tf.placeholder(tf.float32, [None, 4]), tf.placeholder(tf.float32, [None, 4])
first = head(x)
second = head(x, reuse_trunk=True)  # RF101 {}
train(tf.losses.mean_squared_error(ages, first) + tf.losses.hinge_loss({}, second))"""
WIDE = """
parts = []
for gpu, part in enumerate(tf.split(x, 2, {1})):  # RF101 {0}
    with tf.device("/gpu:%d" % gpu):
        parts.append(net(part))
train(tf.concat(parts, {1}))"""
START = """
import mxnet as mx
weight = mx.sym.var("out_weight")
state = mx.sym.FullyConnected(mx.sym.var("data"), num_hidden=4, name="encoder")
first = mx.sym.var("out_weight")  # RF101 choice
state += mx.sym.FullyConnected(first, num_hidden=4)
mx.sym.FullyConnected(state, weight=weight, num_hidden=4, name="out")"""
LISTS = """
def policy(scope):
    with tf.variable_scope(scope):
        return tf.nn.dropout(net(x) + u, 0.5), tf.global_variables(scope)
now, now_vars = policy("policy")
then, then_vars = policy("policy")  # RF101 {}
train(now / then)
each = [{} for a, b in zip(now_vars, then_vars)]"""
PLACED = """
import os
DEVICE = os.environ["DEVICE"]
def head(x, device):
    with tf.device({}):
        return net(x)
outputs = []
for part, i in zip((x, u), range(2)):  # RF101 {}
    outputs.append(head(part, {}))
train(tf.add_n(outputs))"""
LOSSES = """
def fit(x):
    return {1}
def prior(x):
    return {1}
first = fit(x)
second = prior(x)  # RF101 {0}
train(first + second)"""
SLIM = """
slim = tf.contrib.slim
def model(x):
    return slim.fully_connected(x, 4, scope="fc")
with slim.arg_scope([slim.dropout], is_training=True):
    train(model(x))
with slim.arg_scope([slim.dropout], is_training={1}):  # RF101 {0}
    model(x)"""
PROPERTY = """
class Model:
    @property
    def prediction(self):
        return tf.layers.dense(x, 4, name="fc")  # RF101 choice
model = Model()
train(model.prediction * model.prediction)"""
FROZEN = """
def q(state, scope, trainable):
    with tf.variable_scope(scope):
        return tf.layers.dense(state, 4, trainable=trainable)
with tf.variable_scope("critic"):
    value = q(x, "eval", True)
    following = q(u, "eval", {1})  # RF101 {0}
train(value * following, var_list=tf.trainable_variables("critic/eval"))
copies = tf.global_variables("critic/target")"""
SERVED = """
session = tf.Session()
def answer(path):
    out = net(tf.placeholder(tf.float32, [1, 4]))
    tf.train.Saver().restore(session, {1})
    return session.run(out)
first = answer("a")
second = answer("b")  # RF101 {0}"""
FORECAST = """
{1}
def model():
    {2}
    return net(tf.placeholder(tf.float32, [1, 4]) * gain)
def fit():
    train(model())
    tf.Session().run(tf.global_variables_initializer())
def predict():
    out = model()
    session = tf.Session()
    tf.train.Saver().restore(session, "model")
fit()
predict()  # {0}"""
PYRAMID = """
heads = []
for level in range(3):  # RF101 {0}
    x = net(x, name="P%d" % level)
    {1}
train(tf.concat([x, *heads], 1))"""
GAIN = "gain = tf.Variable(1.0)"
PROGRAMS = {
    "a head on each level": PYRAMID.format("choice", "heads.append(net(x))"),
    "a layer in each level": PYRAMID.format("separate", "x = net(x)"),
    "a frozen copy beside an empty scope": FROZEN.format("separate", False),
    "a copy for testing": FROZEN.format("choice", False).replace("target", "vgg"),
    "a trainable copy beside an empty scope": FROZEN.format("choice", True),
    "copies that are restored from one checkpoint": SERVED.format("share", "'model'"),
    "copies that are restored from two": SERVED.format("choice", "path"),
    "a path from a loop": SERVED.format("choice", "chosen") + "\nfor chosen in 'ab': pass",
    "a model on weights from outside": FORECAST.format("RF101 share", GAIN, ""),
    "a model that makes all its weights": FORECAST.format("RF108 rebuild", "", GAIN),
    "a collected scope that nothing fills": MISSING.format("choice", "teacher"),
    "a collected scope that is filled": MISSING.format("share", "net"),
    "a pasted scope beside another that is collected": DOUBLE_Q.format("choice", '"online"'),
    "a pasted scope beside one that is not": DOUBLE_Q.format("separate", ""),
    "two modes in one loss": TEACHER.format("choice", "train(tf.stop_gradient(clean) * noisy)"),
    "two modes side by side": TEACHER.format("share", ""),
    "an activation in two streams": STREAMS.format('net(u, name="right")', "choice"),
    "an activation of data and of a layer": STREAMS.format("u", "share"),
    "a declared layer in two streams": DECLARED.format('layer(mx.sym.var("b"), "first")', "choice"),
    "a declared layer on data and on a layer": DECLARED.format('mx.sym.var("b")', "share"),
    "two creations, each with its reuse": CRITICS.format("choice", "a * c + b * d"),
    "two creations, and two further uses": CRITICS.format("share", "a * b + c * d"),
    "two names, and reuse under one": LABELLED.format("choice", "b"),
    "two names, and reuse under a third": LABELLED.format("share", "c"),
    "a difference that is only reported": EFFECT.format("choice", "treated * control"),
    "a difference that is trained": EFFECT.format("share", "effect"),
    "heads for two tasks on a reused trunk": TASKS.format("choice", "genders"),
    "one task that is scored twice": TASKS.format("share", "ages"),
    "devices that split the features": WIDE.format("choice", 1),
    "devices that split the batch": WIDE.format("share", 0),
    "a function that creates it again, and reuses it too": """
def critic(x, reuse=None):
    with tf.variable_scope("critic", reuse=reuse):
        return net(x)
def values():
    return train(critic(x))
def policy():
    return train(critic(u) * critic(v, True))
values()
policy()  # RF101 choice""",
    "a weight's name on a layer's input": START,
    "a copy that is filled through collections": """
def q(state, key):
    with tf.variable_scope("online"):
        return state * tf.get_variable("w", [4], collections=[key, "variables"])
train(q(x, "fast"))
later = q(u, "slow")  # RF101 choice
[tf.assign(a, b) for a, b in zip(tf.get_collection("slow"), tf.get_collection("fast"))]""",
    "lists that are assigned": LISTS.format("separate", "b.assign(a)"),
    "lists that are compared": LISTS.format("choice", "b - a"),
    "a device for each pass": PLACED.format("device", "share", "'/gpu:%d' % i"),
    "one device that is passed": PLACED.format("device", "choice", "'/gpu:0'"),
    "one device that is set": PLACED.format("DEVICE", "choice", "i"),
    "two losses that each run the encoder": LOSSES.format("choice", "tf.square(net(x))"),
    "two heads in functions of their own": LOSSES.format("separate", "net(x)"),
    "an arg_scope for testing": SLIM.format("share", False),
    "an arg_scope like the first": SLIM.format("choice", True),
    "a property that is read twice": PROPERTY,
}  # fmt: skip


@pytest.mark.parametrize("name", PROGRAMS)
def test_the_intent(name, tmp_path):
    assert_marked(tmp_path, main=HEAD + PROGRAMS[name])


def test_a_property_can_be_shared(tmp_path, warm):
    assert "reuse=tf.AUTO_REUSE" in assert_repairs(tmp_path, intent="share", main=HEAD + PROPERTY)


def test_a_filter_may_catch_a_use_that_joins_a_variable_which_it_has(tmp_path, warm):
    repaired = assert_repairs(tmp_path, main=HEAD + """
def critic(x, reuse=False):
    with tf.variable_scope("critic", reuse=reuse):
        return net(x)
real = critic(x)
with tf.variable_scope("penalty"):
    mixed = critic(u, True)
train(real + mixed, var_list=tf.trainable_variables("critic"))
""")  # fmt: skip
    assert 'variable_scope("penalty")' not in repaired


def test_a_frozen_copy_takes_the_scope_that_is_empty(tmp_path, warm):
    repaired = assert_repairs(tmp_path, main=HEAD + FROZEN.format("", False))
    assert 'q(u, "target", False)' in repaired


@pytest.mark.parametrize(
    ("program", "intent", "reason"),
    [
        (FROZEN.format("", True), "separate", "`critic/target`, and would still find none"),
        (SERVED.format("", "path"), "rebuild", "would stay on the old graph"),
    ],
    ids=["an empty scope", "an old session"],
)
def test_an_answer_is_not_carried_out_where_it_would_do_harm(program, intent, reason, tmp_path):
    write(tmp_path, main=HEAD + program)
    (finding,) = api.fix([tmp_path], api.Options(verify=False, intent=intent)).findings
    assert reason in finding.declined


def test_a_loop_whose_later_passes_reuse_by_another_call_shares(tmp_path):
    assert_marked(tmp_path, main=HEAD + """
def cell(h, reuse):
    with tf.variable_scope("cell", reuse=reuse):
        return net(h)
h = cell(x, False)
for t in range(3):  # RF101 share
    if t == 0:
        h = cell(h, False)
    else:
        h = cell(h, True)
""")  # fmt: skip


def test_towers_are_no_chain_for_a_name_that_only_some_passes_bind(tmp_path):
    assert_marked(tmp_path, main=HEAD + """
def towers(settings):
    for gpu in range(2):  # RF101 share
        with tf.device("/gpu:%d" % gpu):
            out = net(tf.placeholder(tf.float32, [None, 4]))
            if settings.extra:
                extra = tf.tanh(out)
""")  # fmt: skip
