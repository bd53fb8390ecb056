"""Partly shared models, ensembles and tied stacks, where the usual evidence would mislead."""

import sys

import pytest

from rewrite import api
from tests.evidence.test_intent import HEAD
from tests.support import TF1, assert_marked, write

PROGRAMS = {
    "a stack whose text ties its layers": '''
def encoder(x, num_layers):
    """All layers use the same weights."""
    for layer in range(num_layers):  # RF101 choice
        x = net(x)
encoder(x, 3)''',
    "a stack whose comment ties its layers": """
for block in range(3):  # RF101 choice
    # cross-layer parameter sharing
    x = net(x)""",
    "a stack whose scope ties its layers": """
for layer in range(3):  # RF101 choice
    x = net(x, name="tied_block")""",
    "a stack that is shared as a whole": '''
def shared_layers(x, num_layers):
    """The encoder is shared by both tasks. Every layer has the same width."""
    for layer in range(num_layers):  # RF101 separate
        x = net(x)
shared_layers(x, 3)''',
    "a stack whose text denies tying": """
for layer in range(3):  # RF101 separate
    x = net(x)  # no sharing across layers""",
    "time steps whose text unties them": """
# Each time step has its own network.
for t in range(3):  # RF101 choice
    x = net(x, xs[:, t])""",
    "the levels of a tree": """
nodes = [x, u, v, x + u]
for level in range(2):  # RF101 choice
    pairs = zip(nodes[::2], nodes[1::2])
    nodes = [net(*pair) for pair in pairs]  # RF101 choice""",
    "the levels of a tree of unknown width": """
nodes = tf.unstack(xs, axis=1)
for level in range(3):  # RF101 choice
    nodes = [net(nodes[i], nodes[i + 1]) for i in range(0, len(nodes), 2)]  # RF101 choice""",
    "two inputs in either order": """
both = [x, u]
train(tf.add_n([net(both[i], both[1 - i]) for i in range(2)]))  # RF101 choice""",
    "towers on devices": """
losses = []
for k in range(2):  # RF101 share
    with tf.device("/gpu:%d" % k):
        losses.append(tf.losses.log_loss(u, net(xs[:, k])))
train(tf.add_n(losses))""",
    "towers on devices that are given one batch": """
adam, gradients = tf.train.AdamOptimizer(), []
for k in range(2):  # RF101 share
    with tf.device("/gpu:%d" % k):
        gradients.append(adam.compute_gradients(tf.losses.log_loss(u, net(x))))""",
    "experts on devices": """
outputs = []
for k in range(2):  # RF101 choice
    with tf.device("/gpu:%d" % k):
        outputs.append(net(x))
train(tf.concat(outputs, 1))""",
    "an ensemble on devices": """
for k in range(2):  # RF101 choice
    with tf.device("/gpu:%d" % k):
        tf.train.AdamOptimizer().minimize(tf.losses.log_loss(u, net(xs[:, k])))""",
    "a trunk with a head for each task": """
def model(x, task):
    return net(net(x), name=task)
loss = model(x, "a")
train(loss + model(u, "b"))  # RF101 choice""",
    "a trunk with a head for each task, on one input": """
def model(x, task):
    return net(net(net(x), name="upper"), name=task)
loss = model(x, "a")
train(loss + model(x, "b"))  # RF101 choice""",
    "an encoder with an adapter for each domain": """
def encode(x, domain):
    return net(net(x, name=domain))
one = encode(x, "a")
train(tf.concat([one, encode(u, "b")], 1))  # RF101 choice""",
    "statistics for each domain": """
def encode(x, domain):
    x = tf.layers.batch_normalization(x, name=domain + "_in")
    return tf.layers.batch_normalization(net(x), name=domain + "_out")
one = encode(x, "a")
train(tf.concat([one, encode(u, "b")], 1))  # RF101 choice""",
    "a branch with one name forgotten": """
def branch(x, tag):
    return net(net(net(x, name=tag + "1")), name=tag + "3")
one = branch(x, "a")
train(tf.concat([one, branch(u, "b")], 1))  # RF101 separate""",
    "a layer that calls itself shared": """
def branch(x, tag):
    return net(net(net(x, name="shared"), name=tag + "2"), name=tag + "3")
one = branch(x, "a")
train(tf.concat([one, branch(u, "b")], 1))  # RF101 choice""",
    "the recursions of one block": """
recursion_depth = 3
for i in range(recursion_depth):  # RF101 share
    x = net(x)""",
    "towers under name scopes": """
def tower(x, side):
    with tf.name_scope(side):
        return net(x)
one = tower(x, "left")
train(one * tower(u, "right"))  # RF101 choice""",
    "the projections of two encoders": """
one = net(net(x, name="image"))
train(tf.square(one - net(net(u, name="sound"))))  # RF101 choice""",
    "a target network that is loaded by hand": """
step = train(net(x))
target = net(u)  # RF101 choice
with tf.Session() as session:
    session.run(tf.global_variables_initializer())
    variables = tf.trainable_variables()
    for source, copy in zip(variables[:2], variables[2:]):
        copy.load(session.run(source), session)""",
    "heads that each prepare one input alike": """
heads = []
for k in range(3):  # RF101 separate
    with tf.name_scope("head%d" % k):
        heads.append(net(tf.nn.relu(x)))
train(tf.add_n(heads))""",
    "a flag that flips the input": """
def view(x, how):
    return net(tf.reverse(x, [1]) if how == "flip" else x)
plain = view(x, "plain")
train(plain + view(x, "flip"))  # RF101 choice""",
    "a discriminator": """
fake = net(u, name="generator")
on_real = net(x)
on_fake = net(fake)  # RF101 share
train(tf.nn.softplus(-on_real) + tf.nn.softplus(on_fake))
train(tf.nn.softplus(-on_fake))""",
    "a loss on a shallow and on a deep layer": """
h = net(x, name="shallow")
loss = tf.losses.log_loss(v, net(h))
train(loss + tf.losses.log_loss(v, net(net(h, name="deep"))))  # RF101 choice""",
    "a shortcut and a branch, with no optimizer in sight": """
shortcut = tf.nn.relu(net(x))
shortcut + tf.nn.relu(net(net(x, name="inner")))  # RF101 choice""",
    "a wide and a deep part": """
wide = tf.squeeze(net(x))
train(wide + tf.squeeze(net(net(u, name="hidden"))))  # RF101 choice""",
    "a teacher that is restored": """
teacher, saver = net(x), tf.train.Saver()
step = train(net(u))  # RF101 choice
with tf.Session() as session:
    saver.restore(session, "teacher")""",
    "a state over slices": """
for i in range(2):  # RF101 share
    x = net(x, xs[:, i])""",
    "a running sum over slices": """
for i in range(2):  # RF101 choice
    x = x + net(xs[:, i])""",
    "a head for each horizon": """
[net(xs[:, horizon]) for horizon in range(2)]  # RF101 choice""",
    "two functions that each call one trunk": """
def policy(x):
    return net(net(x), name="policy")
def value(x):
    return net(net(x), name="value")
chosen = policy(x)
train(chosen * value(x))  # RF101 choice""",
    "AUTO_REUSE on a trunk that each head computes again": """
def trunk(x):
    with tf.variable_scope("trunk", reuse=tf.AUTO_REUSE):
        return tf.layers.dense(x, 4)
train(net(trunk(x), name="policy") * net(trunk(x), name="value"))""",
    "AUTO_REUSE in a stack by oversight": """
for layer in range(3):  # RF107 separate
    x = auto(x)""",
    "AUTO_REUSE in a stack whose text ties its layers": """
for layer in range(3):
    x = auto(x)  # one set of weights is shared across all layers""",
    "AUTO_REUSE in a scope that calls itself shared": """
for layer in range(3):
    with tf.variable_scope("layer_shared", reuse=tf.AUTO_REUSE):
        x = tf.layers.dense(x, 4)""",
    "AUTO_REUSE in groups of layers": """
for layer in range(4):
    group = layer // 2
    with tf.variable_scope("group_%d" % group, reuse=tf.AUTO_REUSE):
        x = tf.layers.dense(x, 4)""",
    "AUTO_REUSE in towers that ignore their names and are compared": """
def tower(x, name):
    return auto(x, "tower")
train(tf.square(tower(x, "left") - tower(u, "right")))""",
    "one cell for both directions, on purpose": """
cell = tf.nn.rnn_cell.GRUCell(4)
# the two directions share their weights
tf.nn.bidirectional_dynamic_rnn(cell, cell, xs, dtype=tf.float32)""",
    "a stack that is tied by a setting": """
def stack(tie_weights=True):
    cell = tf.nn.rnn_cell.GRUCell(4)
    if tie_weights:
        return tf.nn.rnn_cell.MultiRNNCell([cell] * 3)
tf.nn.dynamic_rnn(stack(), xs, dtype=tf.float32)""",
    "two statements whose text ties them": """
one = tf.layers.dense(x, 4, name="fc")
# the towers have tied weights
two = tf.layers.dense(u, 4, name="fc")  # RF101 choice""",
    "two masks of a cell's dropout, whose results are compared": """
def classify(xs):
    cell = tf.nn.rnn_cell.DropoutWrapper(tf.nn.rnn_cell.GRUCell(4), 0.5)
    return net(tf.nn.dynamic_rnn(cell, xs, dtype=tf.float32)[1])
first = classify(xs)
second = classify(xs)  # RF102 choice
train(tf.losses.mean_squared_error(first, second))""",
    "a trained network that a script applies twice": """
y = auto(auto(x))
tf.train.Saver().restore(tf.Session(), "saved")""",
    "the same, where it goes on to train": """
h = auto(x)
train(auto(h))  # RF107 separate
tf.train.Saver().restore(tf.Session(), "saved")""",
    "a latent code for each image": """
def fit(image):
    return net(tf.Variable(tf.zeros([1, 4]))) - image
with tf.variable_scope("g") as scope:
    first = fit(x)
    scope.reuse_variables()
    second = fit(u)
train(first + second)""",
    "a perturbation for each image": """
def attack(image):
    noise = tf.Variable(tf.zeros([1, 4]))
    return train(net(image + noise), var_list=[noise])
with tf.variable_scope("g") as scope:
    attack(x)
    scope.reuse_variables()
    attack(u)  # RF106 choice""",
    "a bias of which only the first is listed for training": """
def tower(image):
    bias = tf.Variable(tf.zeros([4]))
    return net(image) + bias, bias
with tf.variable_scope("g") as scope:
    first, bias = tower(x)
    scope.reuse_variables()
    second, _ = tower(u)  # RF106 share
train(first - second, var_list=[bias])""",
    "a learned shift of the input": """
def tower(image):
    return net(image + tf.Variable(tf.zeros([1, 4])))
with tf.variable_scope("g") as scope:
    first = tower(x)
    scope.reuse_variables()
    second = tower(u)  # RF106 share
train(first - second)""",
}


@pytest.mark.parametrize("name", PROGRAMS)
def test_tensorflow(name, tmp_path):
    assert_marked(tmp_path, main=HEAD + PROGRAMS[name])


@pytest.mark.parametrize(
    ("python", "program"),
    [
        (TF1, HEAD + """
def model(batch):
    return tf.Variable(0.0).assign_add(tf.reduce_sum(net(batch)))
for batch, reuse in ((x, False), (u, True)):
    with tf.variable_scope("model", reuse=reuse):
        model(batch)
tf.Session().run(tf.global_variables_initializer())"""),
        (sys.executable, """
import keras, tensorflow as tf
encoder, optimizer = keras.layers.Dense(2), keras.optimizers.Adam()
for step in range(3):
    with tf.GradientTape() as tape:
        directions = keras.layers.Dense(8, trainable=False)
        loss = tf.reduce_sum(directions(encoder(tf.ones((4, 3)))))
    optimizer.apply_gradients(zip(tape.gradient(loss, encoder.weights), encoder.weights))"""),
    ],
    ids=["a running total for each model", "a frozen projection that is drawn anew"],
)  # fmt: skip
def test_what_is_never_trained_is_no_fault_in_the_source_or_a_build(python, program, tmp_path):
    write(tmp_path, main=program)
    assert api.check([tmp_path]).findings == ()
    built = api.check([tmp_path], api.Options(python=python, run=[str(tmp_path / "main.py")]))
    assert (built.findings, built.errors) == ((), ())


@pytest.mark.parametrize(
    "given",
    [
        "posterior.sample()",
        "iterator.get_next()",
        "queue.dequeue()",
        "tf.image.random_crop(x, [1, 4])",
        "x * k",
        "x + 0.1 * k * u",
    ],
)
def test_passes_that_start_from_one_tensor_may_read_different_values(given, tmp_path):
    assert_marked(tmp_path, main=HEAD + f"""
posterior = tf.distributions.Normal(x, 1.0)
iterator = tf.data.Dataset.from_tensors(x).make_initializable_iterator()
queue = tf.FIFOQueue(3, tf.float32, [1, 4])
train(tf.add_n([net({given}) for k in range(3)]))  # RF101 choice
""")  # fmt: skip


def test_a_declared_mxnet_variable_may_also_have_been_meant_for_each_use(tmp_path):
    assert_marked(tmp_path, main="""
        import mxnet as mx
        def head(x):
            return mx.sym.dot(x, mx.sym.Variable("head_weight", shape=(4, 4)))
        def unit(x, name):
            x = mx.sym.FullyConnected(x, num_hidden=4, name=name)
            return mx.sym.LeakyReLU(x, gamma=mx.sym.Variable("slope"), act_type="prelu")
        h = unit(mx.sym.Variable("data"), "lower")
        h = unit(h, "upper")  # RF101 choice
        age = head(h)
        net = mx.sym.Group([age, head(h)])  # RF101 choice
    """)  # fmt: skip
