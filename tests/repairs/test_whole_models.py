"""A repair takes in all of a model: its unnamed layers, and the uses that come later."""

import pytest

from rewrite import api
from tests.support import MX, TF1, assert_repairs, observe, write

pytestmark = pytest.mark.usefixtures("warm")
COUNTED = """
    import tensorflow as tf
    made = 0
    def norm(x):
        global made
        made += 1
        return x * tf.get_variable("gain%d" % made, [3])
    def averaged(x):
        mean, ema = tf.reduce_mean(x), tf.train.ExponentialMovingAverage(0.9)
        with tf.control_dependencies([ema.apply([mean])]):
            return tf.layers.dense(x - ema.average(mean), 3, name="out")
    def net(x, domain=0):
        x = tf.layers.dense(x, 3, name="fc")
        return {}
    x, u = tf.placeholder(tf.float32, [None, 3]), tf.placeholder(tf.float32, [None, 3])
    a = net(x)
    b = net(u{})  # reusefix: share
    tf.train.AdamOptimizer().minimize({})
"""
OWN_GAIN = 'x * tf.get_variable("gain%d" % domain, [3])'
GRU = "tf.nn.rnn_cell.GRUCell(3)"
OWN_CELL = f"{GRU}(x, x)[0] if domain else tf.nn.static_rnn({GRU}, [x], x)[1]"


def test_an_unnamed_layer_is_shared_with_a_use_that_comes_by_a_longer_way(tmp_path):
    write(tmp_path, main="""
        import tensorflow as tf
        def net():
            x = tf.placeholder(tf.float32, [None, 3])
            return tf.layers.dense(tf.layers.dense(x, 3, name="first"), 3)
        def sample():
            return net()
        tf.train.AdamOptimizer().minimize(net())
        sampled = sample()
    """)  # fmt: skip
    (finding,) = api.fix([tmp_path], api.Options(python=TF1)).findings
    verdict = finding.repairs[0].verdict
    assert (verdict.status, verdict.after.variables) == ("verified", 4)


@pytest.mark.parametrize(
    ("parts", "is_repaired"),
    [
        (("norm(x)", "", "a"), False),
        (("norm(x)", "", "a - b"), False),
        (("averaged(x)", "", "a"), False),
        (("averaged(x)", "", "a - b"), True),
        ((OWN_CELL, ", 1", "a"), False),
        ((OWN_GAIN, ", 1", "a"), False),
        ((OWN_GAIN, ", 1", "a - b"), True),
    ],
)
@pytest.mark.parametrize("verify", [False, True])
def test_a_model_is_not_left_half_shared(tmp_path, parts, is_repaired, verify):
    write(tmp_path, main=COUNTED.format(*parts))
    (finding,) = api.fix([tmp_path], api.Options(python=TF1, verify=verify)).findings
    assert finding.repaired is is_repaired
    assert ("would stay apart" in (finding.declined or "")) is not is_repaired


@pytest.mark.parametrize("verify", [False, True])
def test_a_later_use_goes_with_the_copy_whose_label_it_passes(tmp_path, verify):
    write(tmp_path, main="""
        import tensorflow as tf
        def generator(x, name, reuse=False):
            with tf.variable_scope("generator", reuse=reuse):
                y = tf.layers.dense(x, 3, name="out")
            return tf.identity(y, name)
        a, b = tf.placeholder(tf.float32, [None, 3]), tf.placeholder(tf.float32, [None, 3])
        fake_b = generator(a, "a2b")
        fake_a = generator(b, "b2a")  # reusefix: separate
        back_a = generator(fake_b, "b2a", reuse=True)
        back_b = generator(fake_a, "a2b", reuse=True)
    """)  # fmt: skip
    (finding,) = api.fix([tmp_path], api.Options(python=TF1, verify=verify)).findings
    assert finding.repaired and "variable_scope(name" in (tmp_path / "main.py").read_text()


def test_a_copy_for_testing_reads_the_statistics_of_training(tmp_path):
    text = assert_repairs(tmp_path, main="""
        import tensorflow as tf
        def net(x, training):
            x = tf.layers.dense(x, 3, name="first")
            mean = tf.Variable(0.0, trainable=False, name="mean")
            keep = tf.Variable(0.5 if training else 1.0, trainable=False, name="keep")
            memory = tf.Variable(0.0, trainable=False, name="memory")
            x += tf.assign(memory, tf.reduce_max(x))
            if training:
                mean = tf.assign(mean, tf.reduce_mean(x))
            return tf.layers.dense((x - mean) * keep, 3, name="last")
        x = tf.placeholder(tf.float32, [None, 3])
        tf.train.AdamOptimizer().minimize(net(x, True))
        tested = net(x, False)
    """)  # fmt: skip
    assert 'mean = tf.get_variable("mean"' in text and text.count("tf.Variable(") == 2


@pytest.mark.parametrize("is_first", [False, True])
def test_a_frozen_network_keeps_the_names_that_its_checkpoint_has(tmp_path, is_first):
    uses = ['student = cnn(x, 2, "student")', 'teacher = cnn(x, 8, "teacher", trainable=False)']
    write(tmp_path, main=f"""
        import tensorflow as tf
        def cnn(x, width, name, trainable=True):
            with tf.name_scope(name), tf.variable_scope("cnn"):
                return tf.layers.dense(x, width, name="out", trainable=trainable)
        x = tf.placeholder(tf.float32, [None, 3])
        {uses[is_first]}
        {uses[not is_first]}
        frozen = [v for v in tf.global_variables() if v not in tf.trainable_variables()]
        tf.train.Saver(frozen).restore(tf.Session(), "teacher.ckpt")
    """)  # fmt: skip
    (finding,) = api.fix([tmp_path], api.Options(python=TF1)).findings
    assert finding.repaired is is_first
    if is_first:
        assert finding.repairs[0].effect.renamed == ()
    else:
        assert "may be restored by the names" in finding.declined


@pytest.mark.parametrize(("label", "intent"), [("domain", None), ("'all'", "share")])
def test_a_helper_that_names_its_weights_after_each_use_draws_a_question(tmp_path, label, intent):
    write(tmp_path, main=f"""
        import tensorflow as tf
        def norm(x, domain):
            with tf.name_scope(domain):
                return x * tf.Variable(1.0, name="gain")
        def net(x, domain, reuse=False):
            with tf.variable_scope("net", reuse=reuse):
                return norm(tf.layers.dense(x, 3, name="fc"), {label})
        x, u = tf.placeholder(tf.float32, [None, 3]), tf.placeholder(tf.float32, [None, 3])
        tf.train.AdamOptimizer().minimize(net(x, "source") - net(u, "target", reuse=True))
    """)  # fmt: skip
    assert [finding.intent for finding in api.check([tmp_path]).findings] == [intent]


def test_a_preview_lets_the_first_use_create_an_unnamed_layer(tmp_path):
    write(tmp_path, main="""
        import tensorflow as tf
        def net(x):
            return tf.layers.dense(tf.layers.dense(x, 3, name="first"), 1)
        def residual(x):
            return net(x)
        u = net(tf.placeholder(tf.float32, [None, 3]))
        f = residual(tf.placeholder(tf.float32, [None, 3]))  # reusefix: share
    """)  # fmt: skip
    assert api.fix([tmp_path], api.Options(verify=False)).changes
    seen = observe(TF1, tmp_path, "main.py")
    assert (seen["error"], len(seen["parameters"])) == (None, 4)


def test_the_state_that_an_rnn_carries_is_not_shared_with_validation(tmp_path):
    write(tmp_path, main="""
        import tensorflow as tf
        def model(x):
            state = tf.get_variable("state", [2, 8], trainable=False)
            out, last = tf.nn.dynamic_rnn(tf.nn.rnn_cell.GRUCell(8), x, initial_state=state)
            with tf.control_dependencies([state.assign(last)]):
                return tf.reduce_sum(out)
        train, valid = (tf.placeholder(tf.float32, [2, 5, 4]) for _ in range(2))
        step = tf.train.AdamOptimizer().minimize(model(train))
        score = model(valid)
    """)  # fmt: skip
    (finding,) = api.plan([tmp_path]).findings
    assert "each use would overwrite the other's RNN state" in finding.declined


def test_layers_within_the_steps_of_an_rnn_are_not_tied_after_the_steps_are(tmp_path):
    write(tmp_path, main="""
        import mxnet as mx
        words = mx.sym.SliceChannel(mx.sym.Variable("data"), num_outputs=3, squeeze_axis=1)
        def rnn(x, h):
            return mx.sym.FullyConnected(x + h, num_hidden=8, name="i2h")
        hs = [mx.sym.Variable("h%d" % n, shape=(2, 8)) for n in range(2)]
        for t in range(3):
            x = words[t]
            for n in range(2):
                hs[n] = x = rnn(x, hs[n])
        x.simple_bind(mx.cpu(), data=(2, 3, 8))
    """)  # fmt: skip
    report = api.fix([tmp_path], api.Options(python=MX, run=[str(tmp_path / "main.py")]))
    assert sorted(str(finding.intent) for finding in report.findings) == ["None", "share"]
