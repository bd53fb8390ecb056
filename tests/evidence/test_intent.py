"""Look-alikes whose obvious reading is the wrong one, beside those where it is right."""

import pytest

from rewrite import api
from tests.support import MX, assert_marked, write

HEAD = """\
import tensorflow as tf
x, u, v = (tf.placeholder(tf.float32, [None, 4]) for _ in range(3))
xs = tf.placeholder(tf.float32, [None, 2, 4])
def net(*parts, name="net"):
    return tf.layers.dense(tf.concat(parts, 1), 4, name=name)
train = tf.train.AdamOptimizer().minimize
def auto(x, name="auto"):
    with tf.variable_scope(name, reuse=tf.AUTO_REUSE):
        return tf.layers.dense(x, 4, name="out")
"""
CRITIC = """
a = net(x, u)
b = net(x, net(x, name="actor"))  # RF101 {}
train(a)
others = tf.trainable_variables()
actors = tf.trainable_variables("actor")
train(b, var_list={})"""
COLLECTING = """
def own(scope):
    return tf.trainable_variables(scope){}
others = tf.trainable_variables()
train(net(x, u))
b = net(x, net(x, name="actor"))  # RF101 {}
train(b, var_list=own("actor"))"""
UNNAMED = """
def view(x):
    with tf.variable_scope(None, "view"):
        return net(x)
with tf.variable_scope("pair", reuse=tf.AUTO_REUSE):
    one = view(x)"""
BUCKET = """
def bucket(length, reuse=False):
    with tf.variable_scope("model", reuse=reuse):
        return net(tf.placeholder(tf.float32, [length, 4]))
"""
DECODING = """
def decode(targets, state, {0}):
    for item in targets:  # RF101 {1}
        context = x * tf.get_variable("attention", [4])
        output, state = {0}(item, state, context)"""
PASTED = """
# Two independent readers.
with tf.variable_scope("{0}_reader"):
    one = net(x)
with tf.variable_scope("{0}_reader"):  # RF101 {1}
    other = net(u)"""
PROGRAMS = {
    "buckets after a first model": BUCKET
    + """
first = bucket(1)
for size in range(2, 5):  # RF101 share
    bucket(size)""",
    "models that are all made in a loop": BUCKET
    + """
for size in range(2, 5):  # RF101 choice
    bucket(size)""",
    "a loop that steps a cell": DECODING.format("cell", "share"),
    "a loop that steps something else": DECODING.format("merge", "choice"),
    "a reader that is named after the first input": PASTED.format("x", "separate"),
    "a reader that is named after neither input": PASTED.format("text", "choice"),
    "a critic that trains its actor": CRITIC.format("share", "actors"),
    "a helper collects the actor's variables": COLLECTING.format("", "share"),
    "a helper collects more than the actor's": COLLECTING.format(" + others", "choice"),
    "a list of variables that grows": CRITIC.format("choice", "actors").replace(
        "train(b", "actors += others\ntrain(b"
    ),
    "a list of variables that an option makes longer": CRITIC.format("choice", "actors").replace(
        "train(b", "if input():\n    actors = actors + others\ntrain(b"
    ),
    "a list of variables that a function makes longer": CRITIC.format("choice", "actors").replace(
        "train(b", "def more():\n    global actors\n    actors += others\nmore()\ntrain(b"
    ),
    "a list of variables whose name is used again": CRITIC.format("share", "actors")
    + "\nactors = others\ndef count():\n    actors = []\n    actors.append(1)",
    "a critic that may be trained with its actor": CRITIC.format("choice", "actors + others"),
    "a teacher that scores a generator's output": """
train(net(x))
made = net(u, name="generator")
train(net(made), var_list=tf.trainable_variables("generator"))  # RF101 choice""",
    "compared inputs whose weights are said to be independent": """
# Each side has independent weights.
one = net(x)
other = net(u)  # RF101 choice
one - other""",
    "compared inputs and a remark on something else": """
# The features are language independent.
one = net(x)
other = net(u)  # RF101 share
one - other""",
    "one name for two inputs, and a common design": """
# Both streams share the same architecture.
one = net(x, name="fc")
other = net(u, name="fc")  # RF101 choice""",
    "two unnamed scopes that are compared": UNNAMED
    + """
    two = view(u)  # RF106 share
train(tf.square(one - two))""",
    "two unnamed scopes that agree, each with its own loss": UNNAMED
    + """
    two = view(u)
train(tf.square(one - two) + tf.losses.log_loss(v, one) + tf.losses.log_loss(v, two))""",
    "two ways to a function that takes reuse": """
def trunk(x, reuse=False):
    with tf.variable_scope("trunk", reuse=reuse):
        return net(x)
def policy():
    return trunk(x)
def shown():
    return trunk(u)
a = policy()
b = shown()  # RF101 choice""",
    "two layers": """
h = net(x)
net(h)  # RF101 separate""",
    "a result that meets the first only afterwards": """
h = net(x)
for view in [u]:  # RF101 choice
    gap = tf.tanh(h) * tf.tanh(net(view))""",
    "a pasted network whose twin is reused": """
def first(s, reuse=False):
    with tf.variable_scope("critic", reuse=reuse):
        return net(s)
def second(s, reuse=False):
    with tf.variable_scope("critic", reuse=reuse):
        return net(s)
a = first(x)
b = second(u)  # RF101 choice
c = first(v, reuse=True)""",
    "two residual layers": """
h = x + tf.nn.dropout(net(x), 0.5)
train(h + tf.nn.dropout(net(h), 0.5))  # RF101 separate""",
    "two damped residual layers, or two of Euler's steps": """
h = x + 0.2 * net(x)
h = h + 0.2 * net(h)  # RF101 choice""",
    "a head on each layer": """
h = net(x)
train(net(h, name="aux") + net(net(h), name="main"))  # RF101 separate""",
    "a prediction that masks the input of the next": """
first = net(x)
second = net(x * tf.sigmoid(first))  # RF101 choice
train(tf.losses.log_loss(u, first) + tf.losses.log_loss(u, second))""",
    "a code of the reconstruction": """
again = net(net(x), name="decoder")
code = net(again)  # RF101 choice
train(tf.losses.log_loss(x, again) + tf.losses.log_loss(u, code))""",
    "a guess that is refined": """
guess = net(x, u)
net(x, guess)  # RF101 choice""",
    "layers that overwrite their input": """
x = net(x, u)
x = net(x, u)  # RF101 separate""",
    "a function that is its own inverse": """
there = net(x)
train(tf.square(net(there) - x))  # RF101 choice""",
    "two inputs that are compared": """
one = net(x)
train(tf.square(one - net(u)))  # RF101 share""",
    "words that are compared with a picture": """
one = net(x)
words = tf.nn.embedding_lookup(tf.get_variable("table", [9, 4]), [1])
train(tf.square(one - net(words)))  # RF101 choice""",
    "a residual block of two layers": """
h = net(x)
x + net(tf.nn.relu(h))  # RF101 separate""",
    "dense connections": """
h = net(x)
tf.concat([x, h, net(x + h)], 1)  # RF101 separate""",
    "layers with one side input": """
h = net(x, u)
net(h, u)  # RF101 separate""",
    "a decoder with skip connections": """
near = net(x, name="a")
far = net(near, name="b")
h = net(net(far, name="c"), far)
net(h, near)  # RF101 separate""",
    "the midpoint method": """
k = net(x)
x + 0.1 * net(x + 0.05 * k)  # RF101 share""",
    "residual layers with one scale": """
r = net(x)
x + 0.1 * net(x + 0.1 * r)  # RF101 choice""",
    "the midpoint method, in place": """
k = net(x)
x += 0.1 * net(x + 0.05 * k)  # RF101 share""",
    "the midpoint method, with scaled stages": """
first = 0.1 * net(x)
second = 0.1 * net(x + 0.5 * first)  # RF101 share
x + second""",
    "Heun's method": """
a = net(x)
b = net(x + 0.1 * a)  # RF101 share
x + 0.05 * (a + b)""",
    "Runge-Kutta, given the function": """
def solve(f, y, dt):
    a = f(y)
    b = f(y + dt / 2 * a)  # RF101 share
    c = f(y + dt / 2 * b)
    d = f(y + dt * c)
    return y + dt / 6 * (a + 2 * b + 2 * c + d)
solve(net, x, 0.1)""",
    "a routine that applies what it is given twice": """
def twice(f, y):
    y = f(y)
    return f(y)  # RF101 choice
twice(net, x)""",
    "a recurrence written out": """
h = net(x, xs[:, 0])
net(h, xs[:, 1])  # RF101 choice""",
    "a recurrence over embedded words": """
words = tf.nn.embedding_lookup(tf.get_variable("table", [9, 4]), tf.zeros([1, 2], tf.int32))
h = net(x, words[:, 0])
net(h, words[:, 1])  # RF101 choice""",
    "a recurrence over unstacked steps": """
first, second = tf.unstack(xs, 2, 1)
h = net(x, first)
net(h, second)  # RF101 choice""",
    "a plan of two actions": """
state = net(x, u)
net(state, v)  # RF101 choice""",
    "steps in time that read a control": """
num_steps = 3
for i in range(num_steps):  # RF101 share
    x = net(x, u)""",
    "a loop whose variable alone speaks of steps": """
for step in range(3):  # RF101 choice
    x = net(x, u)""",
    "steps that may be layers": """
for step in range(3):  # RF101 choice
    x = x + net(x)""",
    "steps of another kind": """
coupling_steps = 3
for k in range(coupling_steps):  # RF101 choice
    x = net(x, u)""",
    "`t` counts time": """
num_steps = 2
for t in range(num_steps):  # RF101 share
    net(xs[:, t])""",
    "`t` counts tasks": """
num_tasks = 2
for t in range(num_tasks):  # RF101 choice
    net(xs[:, t])""",
    "blocks of a network": """
for block in range(2):  # RF101 separate
    x = net(x)""",
    "a name that holds the count": """
n = 2
for i in range(n):  # RF101 separate
    x = net(x, name=f"unit{n}")""",
    "a name that holds another number": """
n, k = 2, 7
for i in range(n):  # RF101 choice
    x = net(x, name=f"unit{k}")""",
    "blocks of a signal": """
for block in tf.unstack(xs, 2, 1):  # RF101 share
    x = net(x, block)""",
    "the depth of a search": """
losses = []
for depth in range(3):  # RF101 choice
    x = net(x)
    losses.append(tf.losses.log_loss(u, x))
train(tf.add_n(losses))""",
    "heads on one input": """
train(tf.add_n([net(x) for k in range(3)]))  # RF101 separate""",
    "rotations of one input": """
train(tf.add_n([net(tf.image.rot90(x, k)) for k in range(3)]))  # RF101 choice""",
    "towers whose gradients are averaged": """
def tower():
    loss = net(tf.placeholder(tf.float32, [None, 4]))
    return tf.gradients(loss, tf.trainable_variables())[0]
tf.add_n([tower() for _ in range(2)])  # RF101 choice""",
    "models for several lengths": """
def model(length):
    return train(net(tf.placeholder(tf.float32, [length, 4])))
[model(length) for length in range(1, 3)]  # RF101 choice""",
    "a function that takes `reuse`, and is given labels": """
def tower(x, name, reuse=False):
    with tf.variable_scope("tower", reuse=reuse):
        return tf.identity(net(x), name=name)
a = tower(x, "a")
a * tower(u, "b")  # RF101 share""",
    "a layer's helper that takes `reuse`": """
def layer(x, scope="layer", reuse=False):
    with tf.variable_scope(scope, reuse=reuse):
        return net(x)
a = layer(x)
a * layer(u)  # RF101 choice""",
    "create, reuse, create, reuse": """
def judge(x, reuse=False):
    with tf.variable_scope("judge", reuse=reuse):
        return net(x)
a = judge(x)
b = judge(u, reuse=True)
c = judge(v)  # RF101 choice
d = judge(x, reuse=True)""",
    "a tower written out three times, the last with reuse": """
a = tf.layers.dense(x, 4, name="fc")
b = tf.layers.dense(u, 4, name="fc")  # RF101 share
c = tf.layers.dense(v, 4, name="fc", reuse=True)""",
    "a tower written out twice": """
a = tf.layers.dense(x, 4, name="fc")
b = tf.layers.dense(u, 4, name="fc")  # RF101 choice""",
    "one name for two inputs, and a comment": """
# Both inputs go through the same projection.
a = net(x, name="proj")
b = net(u, name="proj")  # RF101 share""",
    "one name for two inputs": """
a = net(x, name="proj")
b = net(u, name="proj")  # RF101 choice""",
    "a normalisation for training and for inference": """
a = tf.layers.batch_normalization(x, training=True, name="bn")
b = tf.layers.batch_normalization(x, training=False, name="bn")  # RF101 share""",
    "two tables of one size by chance": """
USERS = ITEMS = 9
def embed(ids, count):
    return tf.gather(tf.get_variable("table", [count, 4]), ids)
a = embed(x, USERS)
a * embed(u, ITEMS)  # RF101 separate""",
    "one table for two inputs": """
WORDS = 9
def embed(ids, count):
    return tf.gather(tf.get_variable("table", [count, 4]), ids)
a = embed(x, WORDS)
a * embed(u, WORDS)  # RF101 choice""",
    "the bounds of an interval": """
h = net(x, name="trunk")
low = net(tf.nn.dropout(h, 0.9))
high = net(tf.nn.dropout(h, 0.9))  # RF101 choice
train(tf.abs(high - low) + tf.abs(u - low) + tf.abs(u - high))""",
    "a picture and a sound that are compared": """
image, audio = x, u
one = net(image)
train(tf.square(one - net(audio)))  # RF101 choice""",
    "a forecast that is fetched, and fed back": """
one = net(x)
train(net(one))  # RF101 choice
tf.Session().run(one)""",
    "a recurrence whose index is called layer": """
for layer in range(2):  # RF101 choice
    x = net(x, xs[:, layer])""",
    "a stack whose index is called step": """
for step, rate in enumerate([1, 2, 4]):  # RF101 separate
    x = net(x * rate)""",
    "the depth of something else": """
search_depth = 3
for i in range(search_depth):  # RF101 choice
    x = net(x)""",
    "thirteen uses that are each compared with the first": """
query = net(x)
a = net(tf.placeholder(tf.float32, [None, 4]))  # RF101 share
"""
    + "".join(f"m{n} = net(tf.placeholder(tf.float32, [None, 4]))\n" for n in range(11))
    + "tf.stack([query - a, "
    + ", ".join(f"query - m{n}" for n in range(11))
    + "])",
    "a layer that is remade for each request": """
def view(request):
    given = tf.placeholder(tf.float32, [None, 4])
    out = tf.layers.dense(given, 2, name="served")  # RF108 rebuild
    with tf.Session() as session:
        tf.train.Saver().restore(session, "model")
        return session.run(out)""",
    "twin networks, each used twice": """
def twins(x):
    one = auto(x)
    return one, auto(x)  # RF107 separate
a, b = twins(x)
goal = tf.stop_gradient(tf.minimum(*twins(u)))
loss = tf.reduce_mean((a - goal) ** 2) + tf.reduce_mean((b - goal) ** 2)
train(loss)""",
}


@pytest.mark.parametrize("name", PROGRAMS)
def test_tensorflow(name, tmp_path):
    assert_marked(tmp_path, main=HEAD + PROGRAMS[name])


def test_mxnet_inputs_that_are_named_apart_say_nothing_of_the_weights(tmp_path):
    assert_marked(tmp_path, main="""
        import mxnet as mx
        def tower(side):
            return mx.sym.FullyConnected(mx.sym.Variable(side), num_hidden=3, name="fc")
        left = tower("left")
        net = mx.sym.concat(left, tower("right"))  # RF101 choice
    """)  # fmt: skip


def test_a_variable_that_is_named_after_a_symbol_is_not_shared_for_that(tmp_path, warm):
    write(tmp_path, main="""
        import mxnet as mx
        def head(layer):
            stem = layer.name
            return layer * mx.sym.Variable(stem + "_weight")
        left = head(mx.sym.relu(mx.sym.Variable("a"), name="top"))
        right = head(mx.sym.relu(mx.sym.Variable("b"), name="top"))
        net = mx.sym.concat(left, right)
    """)  # fmt: skip
    report = api.check([tmp_path], api.Options(python=MX, run=[str(tmp_path / "main.py")]))
    assert [finding.intent for finding in report.findings] == [None]


def test_gluon_shares_by_params_or_by_one_block_on_purpose(tmp_path):
    assert_marked(tmp_path, main="""
        from mxnet.gluon import nn, rnn
        stack, first, drop = rnn.SequentialRNNCell(), rnn.GRUCell(4), rnn.DropoutCell(0.1)
        for cell in (first, drop, rnn.GRUCell(4, params=first.params), drop):
            stack.add(cell)
        rnn.SequentialRNNCell().add(first)
        dense = nn.Dense(4)
        nn.Sequential().add(dense, dense)
    """)  # fmt: skip


def test_an_intent_may_be_given_by_name():
    assert api.Options(intent="share").intent is api.Intent.SHARE
    with pytest.raises(api.ReusefixError, match="'tie' is none of share, separate, rebuild"):
        api.Options(intent="tie")


def test_mxnet_tables_that_two_settings_size_may_be_two(tmp_path):
    assert_marked(tmp_path, main="""
        import mxnet as mx
        def lookup(ids, count):
            weight = mx.sym.Variable("embed_weight")
            return mx.sym.Embedding(ids, weight, input_dim=count, output_dim=4)
        rows = columns = 10
        net = lookup(mx.sym.var("a"), rows) * lookup(mx.sym.var("b"), columns)  # RF101 choice
    """)  # fmt: skip


def test_an_mxnet_input_that_an_operator_sign_reads_first(tmp_path):
    assert_marked(tmp_path, main="""
        import mxnet as mx
        target = mx.sym.Variable("target")
        weight = mx.sym.Variable("target")  # RF101 choice
        net = mx.sym.MakeLoss(weight * target)
    """)  # fmt: skip


def test_an_rnn_that_goes_on_with_one_sequence_may_be_one(tmp_path):
    assert_marked(tmp_path, main=HEAD + """
def read(piece, state=None):
    cell = tf.nn.rnn_cell.GRUCell(4)
    return tf.nn.dynamic_rnn(cell, piece, initial_state=state, dtype=tf.float32)[1]
early, late = tf.split(xs, 2, axis=1)
state = read(early)
state = read(late, state)  # RF102 choice
""")  # fmt: skip


@pytest.mark.parametrize("states", ["x, u", "tf.unstack(xs, axis=1)", "xs[:, 0], xs[:, 1]"])
def test_stacked_rnns_with_an_initial_state_each_are_layers(tmp_path, states):
    assert_marked(tmp_path, main=HEAD + f"""
def layer(sequence, state):
    return tf.nn.dynamic_rnn(tf.nn.rnn_cell.GRUCell(4), sequence, initial_state=state)
lower, upper = {states}
h, _ = layer(xs, lower)
h, _ = layer(h, upper)  # RF102 separate
""")  # fmt: skip


def test_an_rnn_that_is_rolled_out_under_new_actions_may_be_one(tmp_path):
    assert_marked(tmp_path, main=HEAD + """
def predict(frames, action):
    return tf.nn.dynamic_rnn(tf.nn.rnn_cell.GRUCell(4), frames, dtype=tf.float32)[0] + action
later = predict(xs, x)
last = predict(later, u)  # RF102 choice
""")  # fmt: skip


def test_lags_beside_an_rnns_result_are_asked_about(tmp_path):
    assert_marked(tmp_path, main=HEAD + """
_, context = tf.nn.dynamic_rnn(tf.nn.rnn_cell.GRUCell(4), xs, dtype=tf.float32)
forecast = 0
for t in range(2):  # RF101 choice
    forecast += tf.layers.dense(tf.concat([xs[:, t], context], 1), 1, name="lag")
""")  # fmt: skip


def test_a_deconvolution_with_a_pasted_name_is_not_tied_to_a_convolution(tmp_path):
    assert_marked(tmp_path, main="""
        import mxnet as mx
        fine, coarse = mx.sym.var("fine"), mx.sym.var("coarse")
        down = mx.sym.Convolution(fine, kernel=(4, 4), num_filter=8, no_bias=True, name="s")
        up = mx.sym.Deconvolution(coarse, kernel=(4, 4), num_filter=8, name="s")  # RF101 separate
        net = down + up
    """)  # fmt: skip
