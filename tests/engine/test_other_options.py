"""A build takes the defaults. A repair also has to suit the values that it was not built with."""

import pytest

from rewrite import api
from tests.support import TF1, write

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
