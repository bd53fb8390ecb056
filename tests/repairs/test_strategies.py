"""Repairs whose form matters: what a hoist carries along, and which names survive."""

import textwrap

import pytest

from rewrite import api
from tests.support import MX, TF1, assert_marked, assert_repairs, observe, python_for, write

pytestmark = pytest.mark.usefixtures("warm")


def test_a_hoist_keeps_attribute_scopes_and_does_not_leak_a_list_that_is_changed(tmp_path):
    text = assert_repairs(tmp_path, MX, main="""
        import mxnet as mx

        def encode(x, depth):
            states = []
            for i in range(depth):
                with mx.AttrScope(ctx_group="rnn"):
                    states.append(mx.sym.Variable("l%d_init" % i, lr_mult=0.5))
            for i in range(depth):
                x = states[i] = x * states[i]
            return x

        net = encode(mx.sym.Variable("a"), 2) - encode(mx.sym.Variable("b"), 2)
    """)  # fmt: skip
    factory = text[text.index("def encode_variables(depth)") : text.index("def encode(")]
    assert 'AttrScope(ctx_group="rnn")' in factory and "states = list(states)" in text


def test_a_tensorflow_hoist_keeps_its_device_and_initializer(tmp_path):
    text = assert_repairs(tmp_path, main="""
        import tensorflow as tf
        x, h = tf.ones([1, 5, 2]), tf.ones([1, 2])
        for t in range(5):
            with tf.device("/cpu:0"):
                w = tf.get_variable("w", [2, 2], initializer=tf.ones_initializer())
            h = tf.matmul(h + x[:, t], w)
    """)  # fmt: skip
    assert text.index("tf.device") < text.index("ones_initializer") < text.index("for t in")


def test_an_mxnet_name_changes_in_its_stem(tmp_path):
    text = assert_repairs(tmp_path, MX, main="""
        import mxnet as mx
        low = mx.sym.dot(mx.sym.Variable("x"), mx.sym.Variable("fc_weight", shape=(2, 3)))
        high = mx.sym.dot(low, mx.sym.Variable("fc_weight", shape=(3, 4)))
    """)  # fmt: skip
    assert '"fc_high_weight", shape=(3, 4)' in text


def test_unnamed_layers_beside_a_named_one_are_shared_too(tmp_path):
    write(tmp_path, main="""
        import tensorflow as tf
        def embed(x):
            x = tf.layers.dense(x, 3, name="first") * tf.Variable(1.0, name="gain")
            return tf.layers.dense(x, 3)
        gap = embed(tf.ones([1, 3])) - embed(tf.zeros([1, 3]))
    """)  # fmt: skip
    (finding,) = api.fix([tmp_path], api.Options(python=TF1)).findings
    verdict = finding.repairs[0].verdict
    assert (verdict.status, verdict.before.variables, verdict.after.variables) == (
        "verified",
        10,
        5,
    )


def test_a_new_name_does_not_fall_into_a_name_filter(tmp_path):
    text = assert_repairs(tmp_path, main="""
        import tensorflow as tf
        d = tf.layers.dense(tf.ones([1, 3]), 3, name="disc")
        hidden = tf.layers.dense(d, 4, name="head")
        disc = tf.layers.dense(hidden, 5, name="head")
        chosen = [v for v in tf.trainable_variables() if "disc" in v.name]
    """)  # fmt: skip
    assert 'name="head_2"' in text


def test_a_lookup_that_forgot_reuse(tmp_path):
    text = assert_repairs(tmp_path, main="""
        import tensorflow as tf
        y = tf.layers.dense(tf.ones([1, 3]), 3, name="fc")
        with tf.variable_scope("fc"):
            penalty = tf.nn.l2_loss(tf.get_variable("kernel"))
    """)  # fmt: skip
    assert 'variable_scope("fc", reuse=True)' in text


def test_a_fresh_graph_keeps_the_seed(tmp_path):
    text = assert_repairs(tmp_path, main="""
        import tensorflow as tf
        tf.set_random_seed(7)
        for fold in range(2):
            y = tf.layers.dense(tf.placeholder(tf.float32, [1, 3]), 1, name="out")
            tf.Session().run(tf.global_variables_initializer())
    """)  # fmt: skip
    assert "    tf.reset_default_graph()\n    tf.set_random_seed(7)\n" in text


def test_each_fresh_graph_keeps_a_seed_of_its_own(tmp_path):
    text = assert_repairs(tmp_path, main="""
        import tensorflow as tf
        for run in (0, 1, 2):
            tf.set_random_seed(run)
            y = tf.layers.dense(tf.placeholder(tf.float32, [1, 3]), 1, name="out")
            tf.Session().run(tf.global_variables_initializer())
    """)  # fmt: skip
    assert "    tf.reset_default_graph()\n    tf.set_random_seed(run)\n" in text


@pytest.mark.parametrize("reuse", ["tf.AUTO_REUSE", "turn > 0"])
def test_a_model_that_reuses_a_block_of_its_own_is_rebuilt(tmp_path, reuse):
    text = assert_repairs(tmp_path, main=f"""
        import tensorflow as tf
        def model():
            x = tf.layers.dense(tf.placeholder(tf.float32, [1, 2]), 2, name="first")
            for turn in range(2):
                with tf.variable_scope("block", reuse={reuse}):
                    x = tf.matmul(x, tf.get_variable("w", [2, 2]))
            return tf.layers.dense(x, 2, name="last")
        for fold in range(2):
            with tf.Session() as session:
                model()
                session.run(tf.global_variables_initializer())
    """)  # fmt: skip
    assert text.index("for fold") < text.index("reset_default_graph") < text.index("tf.Session")


def test_reuse_within_a_use_says_nothing_of_sharing_between_uses(tmp_path):
    write(tmp_path, main="""
        import tensorflow as tf
        def refine(x):
            for turn in range(2):
                with tf.variable_scope("block", reuse=turn > 0):
                    x = tf.matmul(x, tf.get_variable("w", [2, 2]))
            return x
        left = refine(tf.placeholder(tf.float32, [1, 2]))
        right = refine(tf.placeholder(tf.float32, [1, 2]))
    """)  # fmt: skip
    (finding,) = api.check([tmp_path]).findings
    assert finding.intent is None


def test_a_lookup_that_might_mean_either_copy_blocks_the_repair(tmp_path):
    write(tmp_path, main="""
        import tensorflow as tf
        low = tf.layers.dense(tf.ones([1, 3]), 3, name="fc")
        high = tf.layers.dense(low, 3, name="fc")
        again = tf.layers.dense(high, 3, name="fc", reuse=True)
    """)  # fmt: skip
    report = api.verify([tmp_path], api.Options(verify=False))
    assert (report.changes, "might mean either copy" in report.findings[0].declined) == ({}, True)


@pytest.mark.parametrize(
    ("program", "reason"),
    [
        (
            "size = 3\ncell = tf.nn.rnn_cell.GRUCell(size)\nsize = 4\n"
            "tf.nn.rnn_cell.MultiRNNCell([cell for _ in range(size)])",
            "`size` changes",
        ),
        (
            "x = tf.ones([1, 2])\nfor fold in range(2):\n    tf.layers.dense(x, 2, name='a')\n"
            "    tf.Session().run(tf.global_variables_initializer())",
            "made for the first",
        ),
    ],
)
def test_a_repair_that_would_read_stale_values_is_declined(tmp_path, program, reason):
    write(tmp_path, main="import tensorflow as tf\n" + program)
    report = api.verify([tmp_path], api.Options(verify=False))
    assert (report.changes, reason in report.findings[0].declined) == ({}, True)


def test_new_variables_amid_reused_ones_make_the_reuse_explicit(tmp_path):
    text = assert_repairs(tmp_path, main="""
        import tensorflow as tf
        def tower():
            loss = tf.reduce_sum(tf.get_variable("w", [2]))
            return tf.train.ExponentialMovingAverage(0.9).apply([loss])
        for gpu in range(2):
            if gpu > 0:
                tf.get_variable_scope().reuse_variables()
            tower()
    """)  # fmt: skip
    assert "tower(reuse=gpu > 0)" in text and "reuse_variables" not in text


@pytest.mark.parametrize(
    "loop",
    [
        "for t in range(3):\n    with tf.variable_scope('s', reuse=True):\n        step(t)",
        "with tf.variable_scope('s') as s:\n    for t in range(3):\n"
        "        s.reuse_variables()\n        step(t)",
    ],
)
def test_the_first_use_creates(tmp_path, loop):
    head = "import tensorflow as tf\nstep = lambda t: tf.get_variable('w', [1]) * t\n"
    assert "t > 0" in assert_repairs(tmp_path, main=head + loop)


def test_one_mxnet_cell_stacked_twice(tmp_path):
    text = assert_repairs(tmp_path, MX, main="""
        import mxnet as mx
        stack, cell = mx.rnn.SequentialRNNCell(), None
        cell = mx.rnn.GRUCell(4)
        for i in range(2):
            stack.add(cell)
        net, _ = stack.unroll(2, mx.sym.Variable("x"), merge_outputs=True)
    """)  # fmt: skip
    assert '    cell = mx.rnn.GRUCell(4, prefix="gru_%d_" % i)' in text


@pytest.mark.parametrize("width", [3, 4])  # of the input: at 4 the tie raises no error
@pytest.mark.parametrize(
    ("cell", "holder", "made"),
    [
        ("rnn.GRUCell(4)", "rnn.SequentialRNNCell()\nfor _ in range(3): net.add(cell)", 12),
        ("rnn.GRUCell(4)", "rnn.HybridSequentialRNNCell()\nnet.add(cell)\nnet.add(cell)", 8),
        ("rnn.ZoneoutCell(rnn.GRUCell(4))", "rnn.SequentialRNNCell()" + "\nnet.add(cell)" * 2, 8),
        ("rnn.LSTMCell(4)", "rnn.BidirectionalCell(cell, cell)", 8),
    ],
)  # fmt: skip
def test_a_gluon_cell_is_made_for_each_layer_and_direction(tmp_path, cell, holder, made, width):
    write(tmp_path, main=(
        f"import mxnet as mx\nfrom mxnet.gluon import rnn\ncell = {cell}\nnet = {holder}\n"
        f"net.initialize()\nnet.unroll(2, mx.nd.ones((1, 2, {width})))\n"
    ))  # fmt: skip
    assert [finding.rule.code for finding in api.check([tmp_path]).findings] == ["RF103"]
    (finding,) = api.fix([tmp_path], api.Options(python=MX)).findings
    verdict = finding.repairs[0].verdict
    assert (verdict.status, verdict.after.variables) == ("verified", made)


def test_an_mxnet_cell_is_never_untied_by_copying_it(tmp_path):
    write(tmp_path, main="""
        from mxnet.gluon import rnn
        def stack(cell):
            net = rnn.SequentialRNNCell()
            for _ in range(3):
                net.add(cell)
        stack(rnn.GRUCell(4))
    """)  # fmt: skip
    report = api.verify([tmp_path], api.Options(verify=False))
    assert ([f.rule.code for f in report.findings], report.changes) == (["RF103"], {})


def test_a_name_that_only_an_input_bears_renames_no_weight(tmp_path):
    text = assert_repairs(tmp_path, MX, "separate", main="""
        import mxnet as mx
        def tower(side):
            return mx.sym.FullyConnected(mx.sym.Variable(side), num_hidden=3, name="fc")
        left = tower("left")
        net = mx.sym.concat(left, tower("right"))
    """)  # fmt: skip
    assert 'def tower(side, name="fc")' in text and 'left = tower("left")' in text


@pytest.mark.parametrize("is_key", [False, True])
def test_a_name_is_changed_in_a_table_of_layers_unless_it_is_a_key(tmp_path, is_key):
    write(tmp_path, main=f"""
        import tensorflow as tf
        LAYERS = [("low", 2), ("high", 3), ("high", 4)]
        x = tf.ones([1, 2])
        for name, units in LAYERS:
            x = tf.layers.dense(x, units, name=name)
            x = x * {'(2 if name == "high" else 1)' if is_key else 2}
    """)  # fmt: skip
    api.fix([tmp_path], api.Options(verify=False))
    assert ('("high", 3), ("high_2", 4)' in (tmp_path / "main.py").read_text()) != is_key


def test_one_edit_of_a_helper_repairs_all_of_its_findings(tmp_path):
    text = assert_repairs(tmp_path, main="""
        import tensorflow as tf
        a, b = tf.placeholder(tf.float32, [None, 4]), tf.placeholder(tf.float32, [None, 4])
        def feed(x, name, reuse=False):
            with tf.variable_scope(name):
                return tf.layers.dense(x, 4, name="out")
        p = feed(a, "attend")
        q = feed(b, "attend", reuse=True)
        r = feed(p * b, "compare")
        s = feed(q * a, "compare", reuse=True)
    """)  # fmt: skip
    assert text.count("variable_scope") == text.count("variable_scope(name, reuse=reuse)") == 1


@pytest.mark.parametrize("bias", ["", ", no_bias=True"])
def test_a_helper_that_is_called_by_two_names_is_passed_the_weights_of_each(bias, tmp_path):
    assert_repairs(tmp_path, python=MX, intent="share", main=f"""
        import mxnet as mx
        def layer(x, name):
            return mx.sym.FullyConnected(x, num_hidden=4, name=name{bias})
        def tower(x):
            return layer(layer(x, "lower"), "upper")
        one = tower(mx.sym.Variable("left"))
        net = one * tower(mx.sym.Variable("right"))
    """)  # fmt: skip


def test_a_comment_on_the_parameters_stays_in_its_function(tmp_path):
    text = assert_repairs(tmp_path, MX, main="""
        import mxnet as mx

        def encode(words, depth):
            # words: their indices
            states = []
            for i in range(depth):
                states.append(mx.sym.Variable("l%d_init" % i))
            return words * states[0] * states[1]

        net = encode(mx.sym.Variable("a"), 2) - encode(mx.sym.Variable("b"), 2)
    """)  # fmt: skip
    assert "variables=None):\n    # words: their indices\n    if variables is None" in text


@pytest.mark.parametrize("branch", ["", "if tower < 0: tf.get_variable('rare', [1])"])
def test_the_one_scope_of_a_long_loop_asks_for_reuse_itself(branch, tmp_path):
    steps = "\n            ".join(["y = tf.tanh(y)"] * 20)
    text = assert_repairs(tmp_path, main=f"""
        import tensorflow as tf
        losses = []
        for tower in range(2):
            with tf.variable_scope("net"):
                y = tf.get_variable("w", [2]) * tower
            {steps}
            {branch}
            losses.append(tf.reduce_sum(y))
            tf.get_variable_scope().reuse_variables()
        tf.train.AdamOptimizer().minimize(tf.add_n(losses))
    """)  # fmt: skip
    assert ('"net", reuse=tower > 0' in text) == (not branch)
    assert ("reuse_variables" in text) == bool(branch)


@pytest.mark.parametrize(("width", "counts"), [("4", True), ("4 * part", False)])
def test_a_number_that_only_goes_into_names_counts_the_repeats(width, counts, tmp_path):
    write(tmp_path, small="""
        from main import network
        net = network(["relu", ""])
    """)  # fmt: skip
    text = assert_repairs(tmp_path, MX, main=f"""
        import mxnet as mx

        def block(x, stem, part):
            return mx.sym.FullyConnected(x, num_hidden={width}, name="%s_fc%d" % (stem, part))

        def network(kinds):
            net = mx.sym.Variable("data", shape=(2, 3))
            for layer, kind in enumerate(kinds):
                if kind:
                    net = mx.sym.Activation(net, act_type=kind)
                else:
                    net = block(net, "extra", 1)
            return net

        if __name__ == "__main__":
            net = network(["relu", "", ""])
    """)  # fmt: skip
    assert ('block(net, "extra", part)' in text) == counts


def test_the_analysis_follows_a_function_that_a_repair_adds(tmp_path):
    write(tmp_path, main="""
        import tensorflow as tf
        def encode(x, keep=1.0):
            cell = tf.nn.rnn_cell.GRUCell(4)
            if keep < 1:
                cell = tf.nn.rnn_cell.DropoutWrapper(cell, keep)
            return tf.nn.bidirectional_dynamic_rnn(cell, cell, x, dtype=tf.float32)
    """)  # fmt: skip
    (finding,) = api.fix([tmp_path], api.Options(verify=False)).findings
    assert {entry.name.split("/")[1] for entry in finding.repairs[0].effect.added} == {"bw"}


def test_no_block_runs_from_one_cell_into_the_next(tmp_path):
    text = assert_repairs(tmp_path, main="""
        import tensorflow as tf
        def critic(x, reuse=False):
            if reuse:
                tf.get_variable_scope().reuse_variables()
            return tf.reduce_sum(x * tf.get_variable("w", [2]))
        loss = critic(tf.ones([2])) - critic(tf.zeros([2]), reuse=True)
        step = tf.train.AdamOptimizer().minimize(loss)
        def scored(x):
            return critic(x)
        # %%
        sample = scored(tf.ones([2]))
        # %%
        another = scored(tf.zeros([2]))
    """)  # fmt: skip
    assert text.count("# %%\nwith tf.variable_scope(tf.get_variable_scope(), reuse=True):") == 2


def test_in_a_long_loop_only_the_call_that_relied_on_a_leak_is_wrapped(tmp_path):
    steps = "\n            ".join(["print(step)"] * 12)
    text = assert_repairs(tmp_path, main=f"""
        import tensorflow as tf
        def critic(x, reuse=False):
            if reuse:
                tf.get_variable_scope().reuse_variables()
            return x * tf.get_variable("w", [2])
        loss = critic(tf.ones([2])) - critic(tf.zeros([2]), reuse=True)
        tf.train.AdamOptimizer().minimize(loss)
        for step in range(2):
            {steps}
            preview = critic(tf.ones([2]))
    """)  # fmt: skip
    assert "\nfor step in" in text and "reuse_variables" not in text


def test_a_twin_that_the_other_branch_calls_was_not_overlooked(tmp_path):
    write(tmp_path, main="""
        import tensorflow as tf
        class Norm:
            def __init__(self, name):
                self.name = name
            def __call__(self, x):
                return x * tf.get_variable(self.name, [2])
        def net(x, noisy):
            norm1 = Norm("norm1")
            norm2 = Norm("norm2")
            if noisy:
                x = norm2(x + 1)
            else:
                x = norm1(x)
            return norm2(tf.tanh(x))
        net(tf.ones([2]), True)
    """)  # fmt: skip
    (finding,) = api.plan([tmp_path]).findings
    assert not any("norm1(x + 1)" in repair.diff for repair in finding.repairs)


def test_what_stands_between_two_calls_that_relied_on_a_leak_stays_outside(tmp_path):
    write(tmp_path, main="""
        import tensorflow as tf
        def critic(x, reuse=False):
            if reuse:
                tf.get_variable_scope().reuse_variables()
            return x * tf.get_variable("w", [2])
        tf.train.AdamOptimizer().minimize(critic(tf.ones([2])) - critic(tf.zeros([2]), True))
        def scored(x):
            return critic(x)
        first = scored(tf.ones([2]))
        print(1)
        print(2)
        print(3)
        second = scored(tf.ones([2]))
    """)  # fmt: skip
    api.fix([tmp_path], api.Options(verify=False))
    text = (tmp_path / "main.py").read_text()
    assert "\nprint(2)\n" in text and "reuse=True):\n    second = " in text


POLICIES = """
    import tensorflow as tf
    def policy(state, name):
        with tf.variable_scope("{}", reuse=tf.AUTO_REUSE):
            out = tf.layers.dense(state, 2, name="mu")
        return out, tf.get_collection(tf.GraphKeys.TRAINABLE_VARIABLES, scope=name)
    state = tf.ones([1, 3])
    (new, ours), (old, theirs) = policy(state, "pi"), policy(state, "old")
    ratio = new / old
    print(len(ours), len(theirs))
"""


def test_a_name_that_is_spelled_out_gives_way_to_the_one_that_is_passed(tmp_path):
    assert "variable_scope(name, " in assert_repairs(tmp_path, main=POLICIES.format("pi"))
    assert observe(TF1, tmp_path, "main.py")["stdout"] == "2 2\n"


def test_no_new_name_leaves_a_collection_empty_that_the_call_asks_for(tmp_path):
    write(tmp_path, main=POLICIES.format("pi/net"))
    assert api.fix([tmp_path], api.Options(verify=False)).changes
    assert observe(TF1, tmp_path, "main.py")["stdout"] == "2 2\n"


def test_a_plain_variable_is_shared_between_two_callers_of_its_function(tmp_path):
    text = assert_repairs(tmp_path, main="""
        import tensorflow as tf
        def decode(z, reuse=False):
            with tf.variable_scope("decoder", reuse=reuse):
                return z * tf.get_variable("w", [2]) + tf.Variable(tf.zeros([2]), name="b")
        def train():
            tf.train.GradientDescentOptimizer(0.1).minimize(decode(tf.ones([2])))
        def sample():
            return decode(tf.random_normal([2]), reuse=True)
        train()
        sample()
    """)  # fmt: skip
    assert 'tf.get_variable("b", initializer=' in text


UNROLLED = """
    import tensorflow as tf
    cell = tf.nn.rnn_cell.GRUCell(3)
    def unroll(x):
        state = tf.zeros([1, 3])
        for t in range(12):
            if t > 0:
                tf.get_variable_scope().reuse_variables()
            _, state = cell(x, state)
        return state
    def train():
        return tf.train.AdamOptimizer().minimize(unroll(tf.ones([1, 2])))
    def sample():
        return cell(tf.zeros([1, 2]), tf.zeros([1, 3]))
    step = train()
    penalty = tf.nn.l2_loss(tf.trainable_variables()[0])
    drawn = sample()
"""


def test_a_leak_from_a_loop_of_many_passes_is_removed_with_no_build(tmp_path):
    write(tmp_path, main=UNROLLED)
    (finding,) = api.plan([tmp_path]).findings
    assert finding.repairs[0].title == "Confine the reuse"


def test_a_cell_that_ran_again_under_a_leak_keeps_the_reuse_that_old_versions_need(tmp_path):
    text = assert_repairs(tmp_path, main=UNROLLED)
    assert "reuse=True):\n    drawn = sample()" in text and "\npenalty = " in text


def test_a_stack_that_is_one_layer_deep_by_default_is_untied(tmp_path):
    write(tmp_path, model="""
        import tensorflow as tf
        def encode(layers=1):
            cell = tf.nn.rnn_cell.GRUCell(4)
            if layers > 1:
                cell = tf.nn.rnn_cell.MultiRNNCell([cell] * layers)
            return tf.nn.bidirectional_dynamic_rnn(cell, cell, tf.ones([1, 2, 4]), dtype="float32")
    """)  # fmt: skip
    report = api.fix([tmp_path], api.Options(python=TF1))
    assert [finding.repaired for finding in report.findings] == [True, True]
    for layers in (1, 3):
        write(tmp_path, main=f"import model\nmodel.encode({layers})")
        assert len(observe(TF1, tmp_path, "main.py")["parameters"]) == 2 * layers * 4


def test_a_doubled_mxnet_weight_of_another_shape_is_no_copy(tmp_path):
    write(tmp_path, main="""
        import mxnet as mx
        low = mx.sym.FullyConnected(mx.sym.var("data", shape=(2, 3)), num_hidden=4, name="fc")
        net = mx.sym.FullyConnected(low, num_hidden=5, name="fc")
    """)  # fmt: skip
    options = api.Options(python=MX, run=[str(tmp_path / "main.py")])
    (finding,) = api.verify([tmp_path], options).findings
    assert [entry.sources for entry in finding.repairs[0].effect.added] == [(), ()]


def test_a_call_that_relied_on_a_leak_passes_reuse_where_the_function_takes_it(tmp_path):
    text = assert_repairs(tmp_path, main="""
        import tensorflow as tf
        def critic(x, reuse=False):
            if reuse:
                tf.get_variable_scope().reuse_variables()
            return x * tf.get_variable("w", [2])
        loss = critic(tf.ones([2])) - critic(tf.zeros([2]), reuse=True)
        step = tf.train.AdamOptimizer().minimize(loss)
        estimate = critic(tf.ones([2]) / 2)
    """)  # fmt: skip
    assert "\nestimate = critic(tf.ones([2]) / 2, reuse=True)" in text


def test_a_loop_counts_on_from_the_unit_before_it(tmp_path):
    text = assert_repairs(tmp_path, MX, main="""
        import mxnet as mx
        net = mx.sym.FullyConnected(mx.sym.Variable("x"), num_hidden=4, name="unit%d" % 1)
        for j in range(3):
            net = mx.sym.FullyConnected(net, num_hidden=4, name="unit%d" % (j + 1))
    """)  # fmt: skip
    assert '"unit%d" % (j + 2)' in text


def test_a_variable_just_after_its_layers_scope_goes_into_it(tmp_path):
    assert_repairs(tmp_path, main="""
        import tensorflow as tf
        def gain(width):
            return tf.get_variable("gain", [width])
        def dense(x, width, scope):
            with tf.variable_scope(scope):
                w = tf.get_variable("w", [x.shape[1], width])
            w = w * gain(width)
            return tf.matmul(x, w)
        y = dense(dense(tf.ones([1, 2]), 3, "low"), 4, "high")
    """)  # fmt: skip
    names = {name for name, _ in observe(TF1, tmp_path, "main.py")["parameters"]}
    assert names == {"low/w", "low/gain", "high/w", "high/gain"}


def test_summaries_that_gather_the_first_fold_do_not_bind_the_second_to_its_graph(tmp_path):
    text = assert_repairs(tmp_path, main="""
        import tensorflow as tf
        def fold():
            with tf.Session() as sess:
                x = tf.placeholder(tf.float32, [2])
                loss = tf.reduce_sum(x * tf.get_variable("w", [2]))
                tf.summary.scalar("loss", loss)
                step, merged = tf.train.AdamOptimizer().minimize(loss), tf.summary.merge_all()
                sess.run(tf.global_variables_initializer())
                sess.run(step, {x: [1, 2]})
        for k in range(3):
            fold()
    """)  # fmt: skip
    assert "tf.reset_default_graph()\n    with tf.Session()" in text


def test_unnamed_layers_in_a_loop_take_their_reuse_from_a_scope(tmp_path):
    assert_repairs(tmp_path, main="""
        import tensorflow as tf
        def score(h, reuse=None):
            for width in (4, 3):
                h = tf.layers.dense(h, width, reuse=reuse)
            return tf.layers.dense(h, 1, reuse=reuse)
        gap = score(tf.ones([1, 5])) - score(tf.zeros([1, 5]), reuse=True)
    """)  # fmt: skip
    names = [name for name, _ in observe(TF1, tmp_path, "main.py")["parameters"]]
    assert sorted(names[::2]) == ["dense/kernel", "dense_1/kernel", "dense_2/kernel"]


def test_the_moving_averages_of_each_tower_are_made_beside_its_shared_weights(tmp_path):
    text = assert_repairs(tmp_path, main="""
        import tensorflow as tf
        def norm(x, name):
            gain = tf.get_variable(name, [2])
            update = tf.train.ExponentialMovingAverage(0.9).apply([tf.reduce_mean(x)])
            return gain * x
        with tf.variable_scope("towers"):
            for i in range(2):
                y = norm(norm(tf.ones([2]) * i, "low"), "high")
                tf.get_variable_scope().reuse_variables()
    """)  # fmt: skip
    assert "def norm(x, name):" in text and "AUTO_REUSE):\n        update =" in text


def test_a_loop_of_any_length_does_not_count_on_towards_a_later_number(tmp_path):
    write(tmp_path, main="""
        import os, tensorflow as tf
        def dense(x, width, name):
            with tf.variable_scope(name):
                return tf.matmul(x, tf.get_variable("w", [x.shape[1], width]))
        net = dense(tf.ones([1, 2]), 3, "fc1")
        for i in range(1, int(os.environ.get("DEPTH", 3))):
            net = dense(net, 3, "fc%d" % i)
        net = dense(net, 1, "fc5")
    """)  # fmt: skip
    (finding,) = api.fix([tmp_path], api.Options(python=TF1)).findings
    assert not finding.repaired


LEFT_ALONE = {
    "a block that would restart the count for a later layer": """
        def net(h, reuse=None):
            for width in (4, 3):
                h = tf.layers.dense(h, width, reuse=reuse)
            return h
        out = net(tf.ones([1, 5]))
        if os.environ.get("CLASSES"):
            out = tf.layers.dense(out, 7)
        else:
            out -= net(tf.zeros([1, 5]), reuse=True)""",
    "a count that would rename another call's layers": """
        def mlp(x, project):
            if project:
                x = tf.layers.dense(x, 8, name="fc0")
            else:
                x = tf.tanh(x)
            for i in range(3):
                x = tf.layers.dense(x, 8, name="fc%d" % i)
            return x
        with tf.variable_scope("text"):
            mlp(tf.ones([1, 8]), False)
        with tf.variable_scope("image"):
            mlp(tf.ones([1, 20]), True)""",
}


@pytest.mark.parametrize("name", LEFT_ALONE)
def test_no_repair_is_made_at_the_cost_of_code_that_works(tmp_path, name):
    write(tmp_path, main="import os, tensorflow as tf\n" + textwrap.dedent(LEFT_ALONE[name]))
    findings = api.fix([tmp_path], api.Options(python=TF1)).findings
    assert findings and not any(finding.repaired for finding in findings)


def test_a_bias_is_not_indented_into_a_scope_with_a_regularizer(tmp_path):
    write(tmp_path, main="""
        import tensorflow as tf
        def dense(x, width, scope, decay=None):
            with tf.variable_scope(scope, regularizer=decay):
                w = tf.get_variable("w", [x.shape[1], width])
            b = tf.get_variable("b", [width])
            return tf.matmul(x, w) + b
        y = dense(dense(tf.ones([1, 2]), 3, "low"), 4, "high")
    """)  # fmt: skip
    assert api.fix([tmp_path], api.Options(python=TF1)).findings
    assert "\n    b = " in (tmp_path / "main.py").read_text()


def test_numbered_scopes_that_are_reused_in_another_order_are_no_fault(tmp_path):
    write(tmp_path, main="""
        import tensorflow as tf
        def generator(x, name, reuse):
            with tf.variable_scope(name, reuse=reuse):
                return tf.layers.dense(x, 4)
        def cycle(x, there, back, reuse=False):
            fake = generator(x, there, reuse)
            return generator(fake, back, reuse)
        cycle(tf.ones([1, 4]), "gen_1", "gen_2")
        cycle(tf.zeros([1, 4]), "gen_2", "gen_1", reuse=True)
    """)  # fmt: skip
    assert api.check([tmp_path]).findings == ()


def test_the_units_of_each_stage_count_on_from_its_first(tmp_path):
    text = assert_repairs(tmp_path, MX, main="""
        import mxnet as mx
        def unit(net, name):
            return mx.sym.FullyConnected(mx.sym.BatchNorm(net, name=name + "_bn"), num_hidden=4, name=name)
        net, units = mx.sym.Variable("data"), [3, 3]
        for i in range(len(units)):
            net = unit(net, "stage%d_unit%d" % (i + 1, 1))
            for j in range(units[i] - 1):
                net = unit(net, "stage%d_unit%d" % (i + 1, j + 1))
        net.simple_bind(mx.cpu(), data=(2, 4)).forward()
    """)  # fmt: skip  # noqa: E501
    assert "(i + 1, j + 2)" in text


def test_a_gluon_container_gets_a_prefix_for_each_stage(tmp_path):
    text = assert_repairs(tmp_path, MX, main="""
        import mxnet as mx
        from mxnet.gluon import nn
        def stage(width):
            out = nn.HybridSequential(prefix="stage_")
            with out.name_scope():
                out.add(nn.Dense(width), nn.Dense(width))
            return out
        net = nn.HybridSequential()
        with net.name_scope():
            for i, width in enumerate([4, 8]):
                net.add(stage(width))
        net.initialize()
        net(mx.nd.ones((1, 3)))
    """)  # fmt: skip
    assert "HybridSequential(prefix=prefix)" in text and text.count("nn.Dense(width)") == 2


def test_an_argument_that_is_evaluated_is_no_name(tmp_path):
    text = assert_repairs(tmp_path, python_for("tf2"), main="""
        import keras
        from keras.layers import Dense, add
        def gate(x, merge, name):
            y = Dense(4, name=name + "_in")(x)
            return eval(merge)([x, y], name="{}_add".format(name))
        def block(x, merge, name):
            x = Dense(4, name=name + "_fc")(x)
            return gate(x, merge=merge, name="gate")
        x = inputs = keras.Input((4,))
        for layer in range(2):
            x = block(x, "add", "block%d" % layer)
        keras.Model(inputs, x)
    """)  # fmt: skip
    assert 'gate(x, merge=merge, name=name + "_gate")' in text


def test_a_scope_that_is_collected_by_its_own_name_follows_it(tmp_path):
    text = assert_repairs(tmp_path, main="""
        import tensorflow as tf
        x, weights = tf.ones([1, 4]), []
        for layer in range(2):
            with tf.variable_scope("block"), tf.variable_scope("ffn") as scope:
                x = tf.layers.dense(x, 4, name="fc")
                weights.append(tf.trainable_variables(scope.name + "/"))
        assert [len(own) for own in weights][0] == 2
    """)  # fmt: skip
    assert '"block_%d" % layer' in text or "block_{" in text


def test_a_test_of_a_text_in_tensorflow_code_selects_no_variables(tmp_path):
    text = assert_repairs(tmp_path, main="""
        import tensorflow as tf
        def get_params(mode):
            return mode.split("_") if "_" in mode else [mode]
        h = tf.layers.dense(tf.ones([1, 4]), 3, name="fc")
        tf.layers.dense(h, 2, name="fc")
        get_params("auto_1")
    """)  # fmt: skip
    assert 'name="fc_2"' in text


@pytest.mark.parametrize("picked", ["norms[i](x)", "x * scale(widths[i])"])
def test_a_mask_that_each_layer_reads_is_no_time_step(picked, tmp_path):
    assert_marked(tmp_path, main=f"""
        import tensorflow as tf
        from outside import norms, scale, widths
        x, ids, num_layers = tf.ones([2, 3, 4]), tf.ones([2, 3]), 3
        mask = ids[:, :, None]
        for i in range(num_layers):  # RF101 separate
            x = tf.layers.dense({picked} * mask + x, 4, name="fc")
    """)  # fmt: skip


def test_a_chosen_function_is_given_reuse_as_the_calls_beside_it_are(tmp_path):
    write(tmp_path, main="""
        import sys, tensorflow as tf
        def narrow(x, reuse=False):
            with tf.variable_scope("net", reuse=reuse):
                return tf.layers.dense(x, 2)
        def wide(x, reuse=False):
            with tf.variable_scope("net", reuse=reuse):
                return tf.layers.dense(x, 9)
        class Model:
            def __init__(self, is_wide):
                self.net = narrow
                if is_wide:
                    self.net = wide
                x, y, z = (tf.placeholder(tf.float32, [1, 3]) for _ in range(3))
                self.first = self.net(x)
                self.second = self.net(y, reuse=True)
                self.third = self.net(z)  # reusefix: share
        Model(False)
    """)  # fmt: skip
    api.fix([tmp_path], api.Options(verify=False))
    assert "self.net(z, reuse=True)" in (tmp_path / "main.py").read_text()
