"""A build takes the defaults. A repair also has to suit the values that it was not built with."""

import pytest

from rewrite import api
from tests.support import TF1, assert_marked, observe, write

HEAD = """
import argparse
import tensorflow as tf
parser = argparse.ArgumentParser()
parser.add_argument("--extra", action="store_true")
parser.add_argument("--weight", type=float, default=0.0)
parser.add_argument("--skip", type=int, default=7)
args = parser.parse_args()
def net(x, name="net", units=4):
    return tf.layers.dense(x, units, name=name)
"""
FOLDS = """
scale = {}
for fold in range(2):
    x = tf.placeholder(tf.float32, [1, 4])
    loss = net(x) * scale if args.extra else net(x)
    with tf.Session() as session:
        session.run(tf.global_variables_initializer())
"""


def planned(folder, program):
    write(folder, main=HEAD + program)
    (finding,) = api.plan([folder]).findings
    return finding


def test_a_fresh_graph_leaves_no_tensor_behind_that_an_option_reads(tmp_path):
    assert planned(tmp_path, FOLDS.format("2.0")).repairs
    declined = planned(tmp_path, FOLDS.format("tf.constant(2.0)")).declined
    assert "`scale = tf.constant(2.0)` would stay in the old graph" in declined


def test_a_new_name_is_not_one_that_an_option_gives(tmp_path):
    finding = planned(tmp_path, """
h = net(tf.ones([1, 4]), "fc1")
h = net(h, "fc1", 2)
for stage in range(2, 4) if args.extra else ():
    h = net(h, "fc%d" % stage)
""")  # fmt: skip
    assert finding.repairs and 'net(h, "fc2"' not in finding.repairs[0].diff


def test_a_weight_of_zero_hides_no_lookup(tmp_path):
    finding = planned(tmp_path, """
x = tf.ones([1, 4])
age = net(x, units=8)
gender = net(x, units=2)
if args.weight > 0:
    with tf.variable_scope(tf.get_variable_scope(), reuse=True):
        mirrored = net(-x, units=2)
""")  # fmt: skip
    assert "with --weight 0.5" in finding.declined


@pytest.mark.parametrize(("leave", "flag"), [("print(t)", "t > 1"), ("continue", "AUTO_REUSE")])
def test_reuse_does_not_count_on_a_first_pass_that_may_be_skipped(leave, flag, tmp_path):
    finding = planned(tmp_path, f"""
def step(x, state):
    w = tf.get_variable("w", [4])
    b = tf.get_variable("b", [4])
    return state * w + x + b
frames, state = tf.ones([1, 5, 4]), tf.ones([1, 4])
for t in range(1, 5):
    if t % args.skip == 0:
        {leave}
    state = step(frames[:, t], state)
""")  # fmt: skip
    assert finding.repairs[0].diff.count(flag) == 1


TIED_BY_AN_OPTION = """
    import argparse
    import tensorflow as tf
    from tensorflow.nn.rnn_cell import GRUCell, MultiRNNCell
    parser = argparse.ArgumentParser()
    parser.add_argument("--tie", action="store_true")
    fw = GRUCell(4)
    if not parser.parse_args().tie:
        bw = GRUCell(4)
    else:
        bw = fw
    {}
    tf.nn.bidirectional_dynamic_rnn(fw, bw, tf.ones([1, 2, 4]), dtype="float32")
"""


def test_directions_that_an_option_ties_are_no_fault(tmp_path):
    write(tmp_path, main=TIED_BY_AN_OPTION.format("pass"))
    assert api.check([tmp_path]).findings == ()
    write(tmp_path, main=TIED_BY_AN_OPTION.format("pass").replace("tie", "fast"))
    assert [f.assumption for f in api.check([tmp_path]).findings] == ["--fast set to True"]


def test_untying_layers_does_not_undo_what_an_option_ties(tmp_path):
    stacks = "fw = MultiRNNCell([fw] * 2)\n    bw = MultiRNNCell([bw] * 2)"
    write(tmp_path, main=TIED_BY_AN_OPTION.format(stacks))
    reasons = [finding.declined for finding in api.plan([tmp_path]).findings]
    assert len(reasons) == 2 and all("shared on purpose" in reason for reason in reasons)
    write(tmp_path, main=TIED_BY_AN_OPTION.format(stacks).replace("store_true", "store_false"))
    assert not any(f.repaired for f in api.verify([tmp_path], api.Options(verify=False)).findings)


def test_what_shared_by_a_leak_under_another_option_still_shares(tmp_path):
    write(tmp_path, main="""
        import argparse
        import tensorflow as tf
        parser = argparse.ArgumentParser()
        parser.add_argument("--copies", type=int, default=1)
        def unroll(x):
            for t in range(3):
                x = x * tf.get_variable("w", [2])
                tf.get_variable_scope().reuse_variables()
            return x
        losses = []
        for _ in range(parser.parse_args().copies):
            losses.append(unroll(tf.ones([2])))
        tf.train.AdamOptimizer().minimize(tf.add_n(losses))
    """)  # fmt: skip
    report = api.fix([tmp_path], api.Options(python=TF1))
    assert [finding.repaired for finding in report.findings] == [True, True]
    assert any("were shared" in e.sentence for f in report.findings for e in f.evidence)


def keras_finding(folder, program):
    write(folder, main="import sys, keras, tensorflow as tf\n" + program)
    (finding,) = api.plan([folder]).findings
    return finding


def test_a_second_optimizer_is_of_whichever_kind_the_first_is(tmp_path):
    finding = keras_finding(tmp_path, """
a, b = (keras.Sequential([keras.Input((2,)), keras.layers.Dense(1)]) for _ in range(2))
optimizer = keras.optimizers.Adam()
if False:
    optimizer = keras.optimizers.RMSprop()
optimizer.apply_gradients(zip(a.trainable_variables, a.trainable_variables))
optimizer.apply_gradients(zip(b.trainable_variables, b.trainable_variables))
""")  # fmt: skip
    assert "+    b_optimizer = keras.optimizers.RMSprop()" in finding.repairs[0].diff


def test_nothing_moves_ahead_of_a_global_that_a_function_sets(tmp_path):
    finding = keras_finding(tmp_path, """
SIZE = 4
@tf.function
def step(x):
    return x * tf.Variable(tf.ones([SIZE]))
def main():
    global SIZE
    SIZE = len(sys.argv)
    step(tf.ones([1]))
main()
""")  # fmt: skip
    assert "reads `SIZE`, which line 9 sets" in finding.declined


def test_a_layer_waits_for_build_where_settings_are_overridden_by_name(tmp_path):
    finding = keras_finding(tmp_path, """
class Net(keras.Model):
    def __init__(self, config):
        super().__init__()
        self.config = config
    def call(self, x):
        return keras.layers.Dense(self.config.width)(x)
net = Net(config := load())
for key in sys.argv[1:]:
    setattr(config, key, 5)
""")  # fmt: skip
    assert "+    def build(self, input_shape):" in finding.repairs[0].diff


def test_no_list_is_filled_by_an_index_that_skips_some_passes(tmp_path):
    finding = keras_finding(tmp_path, """
class Net(keras.Model):
    def __init__(self, widths):
        super().__init__()
        self.widths = widths
    def call(self, x):
        for layer in range(len(self.widths)):
            if self.widths[layer] == 0:
                continue
            x = keras.layers.Dense(self.widths[layer])(x)
        return x
net = Net([4, 4])
net(tf.ones([1, 4])), net(tf.ones([1, 4]))
""")  # fmt: skip
    assert "only for some values of `layer`" in finding.declined


def test_one_of_several_outputs_keeps_the_name_that_keys_its_loss(tmp_path):
    finding = keras_finding(tmp_path, """
x = keras.Input((4,))
h = keras.layers.Dense(6, name="age")(x)
age = keras.layers.Dense(1, name="age")(h)
keras.Model(x, [age, keras.layers.Dense(2, name="smile")(x)])
""")  # fmt: skip
    assert '+h = keras.layers.Dense(6, name="age_2")(x)' in finding.repairs[0].diff


def test_a_hoist_does_not_merge_variables_that_an_option_names_apart(tmp_path):
    write(tmp_path, main=HEAD + """
import mxnet as mx
def embed(data, owner):
    return mx.sym.FullyConnected(data, mx.sym.Variable(owner + "_weight"), None, 2, True)
anchor = embed(mx.sym.Variable("a"), "sketch" if args.extra else "photo")
same = embed(mx.sym.Variable("b"), "photo")
other = embed(mx.sym.Variable("c"), "photo")
net = (anchor - same) - (anchor - other)
""")  # fmt: skip
    (finding,) = (f for f in api.plan([tmp_path]).findings if not f.assumption)
    assert "`photo_weight` would be lost" in finding.declined


DECODER = """
xs = tf.placeholder(tf.float32, [None, 2, 4])
encoder, decoder = (tf.nn.rnn_cell.GRUCell(4) for _ in range(2))
_, state = tf.nn.dynamic_rnn(encoder, xs, dtype=tf.float32)
if args.extra:
    words, _ = tf.nn.dynamic_rnn(decoder, xs[:, :1], initial_state=state)
else:
    logits, _ = tf.nn.dynamic_rnn(decoder, xs[:, 1:], initial_state=state)
"""


def test_branches_that_build_one_model_give_a_new_layer_one_name(tmp_path):
    write(tmp_path, main=HEAD + DECODER)
    report = api.fix([tmp_path], api.Options(verify=False, intent=api.Intent.SEPARATE))
    assert [finding.repaired for finding in report.findings] == [True, True]
    assert (tmp_path / "main.py").read_text().count('scope="rnn_2"') == 2


SEEDED_FOLDS = """
def fold():
    net(tf.placeholder(tf.float32, [1, 4]))
    with tf.Session() as session:
        session.run(tf.global_variables_initializer())
    print(tf.get_default_graph().seed)
{}
for _ in range(2):
    fold()
"""


@pytest.mark.parametrize(
    ("seeding", "by_default", "with_option"),
    [
        ("if args.extra:\n    tf.set_random_seed(5)", None, 5),
        ("if args.extra:\n    import seeds\n    seeds.settle(5)", None, 5),
        ("if not args.extra:\n    tf.set_random_seed(5)", 5, None),
    ],
)
def test_a_fresh_graph_has_the_seed_that_an_option_chooses(
    seeding, by_default, with_option, tmp_path, warm
):
    seeds = "import tensorflow as tf\ndef settle(seed):\n    tf.set_random_seed(seed)\n"
    write(tmp_path, main=HEAD + SEEDED_FOLDS.format(seeding), seeds=seeds)
    write(tmp_path, extra="import sys\nsys.argv.append('--extra')\nimport main\n")
    assert api.fix([tmp_path / "main.py"], api.Options(verify=False)).changes
    for script, seed in (("main.py", by_default), ("extra.py", with_option)):
        assert observe(TF1, tmp_path, script)["stdout"].split() == [str(seed)] * 2


def test_no_fresh_graph_begins_while_the_old_model_awaits_its_values(tmp_path):
    write(tmp_path, main=HEAD + """
members = [(net(tf.placeholder(tf.float32, [1, 4])), tf.Session()) for _ in range(2)]
for result, session in members:
    tf.train.Saver().restore(session, "saved")
    session.run(result)
""")  # fmt: skip
    report = api.verify([tmp_path], api.Options(verify=False, intent=api.Intent.REBUILD))
    assert "given its values only after the second is built" in report.findings[0].declined


@pytest.mark.parametrize(
    "chosen",
    ["getattr(ops, args.kind + '_gain')", "{'kept': kept_gain, 'own': own_gain}[args.kind]"],
)
def test_an_option_that_picks_a_function_is_tried_with_the_others(chosen, tmp_path):
    report = assert_marked(tmp_path, ops="""
        import tensorflow as tf
        def kept_gain(x):
            return x * tf.get_variable("gain", [4])
        def own_gain(x):
            return x * tf.Variable(tf.ones([4]))
    """, main=f"""
        import argparse, ops, tensorflow as tf
        from ops import kept_gain, own_gain
        parser = argparse.ArgumentParser()
        parser.add_argument("--kind", default="kept")
        args = parser.parse_args()
        gain = {chosen}
        with tf.variable_scope("twin") as scope:
            left = gain(tf.placeholder(tf.float32, [1, 4]))
            scope.reuse_variables()
            right = gain(tf.placeholder(tf.float32, [1, 4]))  # RF106 share
    """)  # fmt: skip
    assert report.findings[0].assumption == "--kind own"


TWO_MODELS = """
import keras
class Pair:
    def __init__(self):
        self.a, self.b = (keras.Sequential([keras.layers.Dense(1)]) for _ in "ab")
        self.optimizer = keras.optimizers.Adam()
    def step(self):
        self.optimizer.apply_gradients(zip(self.a.trainable_variables, self.a.trainable_variables))
        self.optimizer.apply_gradients(zip(self.b.trainable_variables, self.b.trainable_variables))
pair = Pair()
pair.step()
"""


@pytest.mark.parametrize(
    ("ending", "other", "is_repaired"),
    [
        ("assert pair.optimizer is not None", "", True),
        ("print(args.optimizer)", "", True),
        ("decay(pair.optimizer)", "", False),
        ("scheduled = [pair.optimizer]", "", False),
        ("", "pair.optimizer.learning_rate = 0.1", False),
    ],
)
def test_no_second_optimizer_where_the_first_may_be_tuned(ending, other, is_repaired, tmp_path):
    write(tmp_path, main=TWO_MODELS + ending, other=f"from main import pair\n{other}")
    (finding,) = api.plan([tmp_path]).findings
    assert bool(finding.repairs) == is_repaired
    assert is_repaired or "would not reach a second optimizer" in finding.declined


OPTIONAL_LAYER = """
parser.add_argument("--chars", type=int, default=1)
def encode(xs, size):
    return tf.nn.dynamic_rnn(tf.nn.rnn_cell.GRUCell(size), xs, dtype=tf.float32)[0]
xs = tf.placeholder(tf.float32, [None, 2, 4])
if parser.parse_args().chars:
    xs = encode(xs, 3)
{}
words = encode(xs, 8)
"""


def test_the_layer_that_every_setting_has_keeps_its_name(tmp_path):
    (repair,) = planned(tmp_path, OPTIONAL_LAYER.format("")).repairs
    assert "+    xs = encode(xs, 3, scope=" in repair.diff and "-words" not in repair.diff


def test_no_layer_is_renamed_under_a_switch_that_works(tmp_path):
    finding = planned(tmp_path, OPTIONAL_LAYER.format("else:\n    xs = -xs"))
    assert "with --chars 0 runs the same code" in finding.declined


@pytest.mark.parametrize(
    "option",
    ["parser.add_argument('--tuned-scopes', default={!r})", "DEFINE_string('tuned_scopes', {!r})"],
)
def test_the_default_of_an_option_selects_variables_too(option, tmp_path):
    finding = planned(tmp_path, f"""
{option.format("head/,net/")}
net(net(tf.ones([1, 4])), units=2)
[tf.trainable_variables(scope) for scope in settings.tuned_scopes.split(",")]
""")  # fmt: skip
    assert "selects variables by `net/`" in finding.declined


def test_a_fresh_graph_does_not_depend_on_a_test_that_the_model_is_outside_of(tmp_path):
    (repair,) = planned(tmp_path, """
def fold(seed):
    if seed < 0:
        print("no seed")
    elif seed is not None:
        tf.set_random_seed(seed)
    net(tf.placeholder(tf.float32, [1, 4]))
    tf.Session().run(tf.global_variables_initializer())
for seed in range(2):
    fold(seed)
""").repairs  # fmt: skip
    assert "+    tf.reset_default_graph()\n     if seed < 0:" in repair.diff


def test_an_optional_layer_that_is_restored_keeps_its_name(tmp_path):
    finding = planned(tmp_path, """
x = tf.ones([1, 4])
if not args.extra:
    x = net(x)
    saver = tf.train.Saver()
y = net(x, units=2)
""")  # fmt: skip
    assert "with --extra set to True runs the same code" in finding.declined


def test_not_every_function_of_a_module_is_a_value_of_an_option(tmp_path):
    assert_marked(tmp_path, ops="""
        import tensorflow as tf
        def relu(x):
            return tf.nn.relu(x)
        def linear(x):
            return x * tf.get_variable("w", [4])
    """, main=HEAD + """
import ops
parser.add_argument("--act", default="relu")
act = getattr(ops, parser.parse_args().act)
act(act(net(tf.ones([1, 4]))))
""")  # fmt: skip


def test_repairs_that_are_made_together_take_different_names(tmp_path):
    phase = """
    def phase{0}(self):
        self.opt{0}.apply_gradients(zip(self.a.trainable_weights, self.a.trainable_weights))
        self.opt{0}.apply_gradients(zip(self.b.trainable_weights, self.b.trainable_weights))"""
    made = "".join(f"        self.opt{n} = keras.optimizers.Adam({n}.5)\n" for n in range(9))
    head = "import keras\nclass Agent:\n    def __init__(self):\n"
    write(tmp_path, main=head + made + "".join(map(phase.format, range(9))))
    api.fix([tmp_path], api.Options(verify=False))
    lines = (tmp_path / "main.py").read_text().splitlines()
    assert len({line.split()[0] for line in lines if "Adam" in line}) == 18


@pytest.mark.parametrize(("base", "names"), [("tf.keras.Model", 1), ("Net0", 2)])
def test_only_unrelated_classes_give_their_new_layers_one_name(tmp_path, base, names):
    call = "    def call(self, x):\n        return tf.keras.layers.Dense(3)(x)\n"
    bases = [base if number == 1 else "tf.keras.Model" for number in range(10)]
    classes = "".join(f"class Net{number}({one}):\n{call}" for number, one in enumerate(bases))
    write(tmp_path, main=f"import tensorflow as tf\n{classes}")
    report = api.fix([tmp_path], api.Options(verify=False))
    assert [finding.repaired for finding in report.findings] == [True] * 10
    lines = (tmp_path / "main.py").read_text().splitlines()
    assert len(set([line for line in lines if "return self." in line][:2])) == names


def test_a_repair_for_another_argument_keeps_the_names_of_the_default(tmp_path):
    write(tmp_path, nets="""
        import tensorflow as tf
        def mlp(x, deep=False):
            sizes = [8]
            if deep:
                sizes, x = [8, 4], tf.layers.batch_normalization(x)
            for size in sizes:
                x = tf.layers.dense(x, size, name="fc")
            return x
    """)  # fmt: skip
    (finding,) = api.plan([tmp_path]).findings
    assert 'name="fc" if i == 0 else' in finding.repairs[0].diff


TOWERS = """
for gpu in {}:
    with tf.device("/gpu:" + gpu):
        net(tf.ones([1, 4]))
"""


@pytest.mark.parametrize(("devices", "count"), [("args.gpus.split(',')", 1), ("[args.gpus]", 0)])
def test_an_option_that_lists_devices_is_tried_with_two(tmp_path, devices, count):
    head = HEAD.replace("args =", "parser.add_argument('--gpus', default='0')\nargs =")
    write(tmp_path, main=head + TOWERS.format(devices))
    found = [(f.intent, str(f.assumption)) for f in api.check([tmp_path]).findings]
    assert found == [("share", "--gpus 0,1")] * count


def test_of_two_options_with_one_value_it_is_not_known_which_is_split(tmp_path):
    options = "parser.add_argument('--gpus', default='1')\nparser.add_argument('--n', default='1')"
    assert_marked(tmp_path, main=HEAD.replace("args =", options + "\nargs =") + """
gpus, blocks = args.gpus, args.n
for _ in range(len(blocks)):
    net(tf.ones([len(gpus.split(",")), 4]))
""")  # fmt: skip


INNER_STEPS = """
parser.add_argument("--steps", type=int, default=1)
args = parser.parse_args()
def forward(x, reuse=False):
    return tf.layers.dense(x, 4, name="extra", reuse=reuse) if args.extra else x
x = net(tf.ones([1, 4]))
for step in range(args.steps):
    x = forward(x, reuse=True)
forward(x, reuse=True)
"""
CREATED_BY_DEFAULT = """
def forward(x, reuse):
    return tf.layers.dense(x, 4, name="fc", reuse=reuse)
x = net(tf.ones([1, 4]))
if not args.extra:
    forward(x, False)
forward(x, reuse=True)
forward(x + 1, reuse=True)
"""


@pytest.mark.parametrize("verify", [False, True])
@pytest.mark.parametrize(
    ("program", "other"),
    [(INNER_STEPS, ["--extra", "--steps", "3"]), (CREATED_BY_DEFAULT, [])],
    ids=["two options", "the defaults"],
)
def test_a_fault_under_an_option_gets_a_repair_for_other_settings(tmp_path, program, other, verify):
    parsing = HEAD.replace("parse_args()", "parse_known_args()[0]")
    write(tmp_path, main=parsing + program)
    (finding,) = api.fix([tmp_path], api.Options(python=TF1, verify=verify)).findings
    assert finding.repaired
    write(tmp_path, start=f"import sys\nsys.argv[1:] = {other}\nimport main")
    assert not observe(TF1, tmp_path, "start.py")["error"]


def test_a_second_option_must_not_leave_the_model_half_shared(tmp_path):
    write(tmp_path, main=HEAD + """
parser.add_argument("--double", action="store_true")
args = parser.parse_args()
def q_net(x, reuse=False):
    with tf.variable_scope("q", reuse=reuse):
        x = tf.layers.dense(x, 4, name="fc")
        return x * tf.Variable(0.25, name="slope") if args.extra else x
q_net(tf.ones([1, 4]))
if args.double:
    q_net(tf.zeros([1, 4]))
""".replace("parse_args()", "parse_known_args()[0]"))  # fmt: skip
    (finding,) = api.plan([tmp_path]).findings
    assert "each use would keep its own `q/slope`" in finding.declined
