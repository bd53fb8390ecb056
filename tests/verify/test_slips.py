"""A filter was written for the names that the author meant, and a pasted name is none of them."""

from dataclasses import replace

import pytest

from rewrite import api
from rewrite.engine.project import Project
from rewrite.verify.copies import wrongly_collected
from tests.support import MX, assert_repairs, write

START = """
import tensorflow as tf
x = tf.placeholder(tf.float32, [None, 3])
dense = tf.layers.dense
"""
PICK = "\npicked = [v for v in tf.trainable_variables() if {}]"
HEADS = """
with tf.variable_scope("pi"):
    logits = dense(dense(x, 4, name="body"), 2)
with tf.variable_scope("pi"):
    value = dense(dense(x, 5, name="body"), 1)
""" + PICK.format("v.name.startswith('pi')")
MOMENTS = """
out_mean = dense(x, 2, name="scale")
out_log_scale = dense(x, 3, name="scale")
"""
ROW = """
fc1 = dense(x, 4, name="fc1")
{} = dense(fc1, 2, name="fc1")
"""
BLOCKS = """
x = dense(dense(x, 4, name="part1_wide"), 5, name="part1_thin")
x = dense(dense(x, 6, name="{}_other"), 7, name="part1_thin")
""" + PICK.format("v.name.split('_')[0] in ('part2', 'head')")
WEIGHTS = """
{} = tf.get_variable({name!r}, [3])
{} = tf.get_variable({name!r}, [4])
""" + PICK.format("'shift' not in v.name")
NAMELESS = (
    """
def layer(x, size, name="layer"):
    return dense(x, size, name=name)
x = layer(layer(layer(x, 4, "gen_in"), 5), 6)
{}
layer(x, 1, "disc_out")
"""
    + PICK.format("'gen_' in v.name")
    + PICK.format("'disc_' in v.name")
)
CASES = {
    "its name was forgotten": (NAMELESS.format('layer(x, 7, "gen_out")'), None),
    "one filter": (NAMELESS.format("").rpartition("\n")[0], '"layer_2"'),
    "others are left out too": (
        NAMELESS.format('layer(layer(x, 3, "top"), 7, "gen_out")'),
        '"layer_2"',
    ),
    "the second weight is the filter's": (
        WEIGHTS.format("gain", "shift", name="ln_gain"),
        '"ln_shift", [4]',
    ),
    "the first weight is not": (WEIGHTS.format("gain", "shift", name="ln_shift"), None),
    "a weight of another role": (WEIGHTS.format("shift", "gamma", name="shift"), None),
    "a weight with a short name": (WEIGHTS.format("shift", "s2", name="shift"), '"shift_2"'),
    "a layer's result is named after its reader": (
        'disc_in = dense(dense(x, 4, name="gen_1"), 2, name="gen_1")\ndense(x, 1, name="disc")'
        + PICK.format("'gen' in v.name")
        + PICK.format("'disc' in v.name"),
        '"gen_2"',
    ),
    "another filter stays empty": (HEADS + PICK.format("v.name.startswith('vf')"), None),
    "no other filter": (HEADS, '"pi_value"'),
    "a filter for one result": (MOMENTS + PICK.format("'scale' not in v.name"), None),
    "a filter waits for the name": (
        ROW.format("y") + PICK.format("v.name.split('/')[0] in ('fc1', 'fc2')"),
        '"fc2"',
    ),
    "its result has the name": (ROW.format("fc2") + PICK.format("'fc1' in v.name"), '"fc2"'),
    "nothing says that it leaves": (ROW.format("y") + PICK.format("'fc1' in v.name"), None),
    "a filter that leaves the result's name out": (
        'trunk = dense(x, 4, name="trunk")\nlogits = dense(trunk, 2, name="trunk")'
        + PICK.format("v.name.startswith('trunk')")
        + PICK.format("'logits' not in v.name"),
        '"trunk_2"',
    ),
    "after another block": (BLOCKS.format("part2"), None),
    "in its own block": (BLOCKS.format("part1"), '"part1_thin_2"'),
}


@pytest.mark.parametrize(("program", "written"), CASES.values(), ids=CASES)
def test_a_copy_is_selected_as_its_author_meant_or_left(tmp_path, program, written):
    write(tmp_path, main=START + program)
    (finding,) = api.fix([tmp_path], api.Options(verify=False)).findings
    if written:
        assert finding.repaired and written in (tmp_path / "main.py").read_text().replace("'", '"')
    else:
        assert "select" in finding.declined


TWO_NETWORKS = """
class Network:
    def __init__(self, name="q"):
        self.name = self.scope = name
        with tf.variable_scope(name):
            self.out = dense(x, 2)
        self.vars = {}
online = Network()
target = Network()
sync = [t.assign(o) for t, o in zip(target.vars, online.vars)]
"""


@pytest.mark.parametrize(
    "own",
    [
        "tf.global_variables(name)",
        "tf.get_collection(tf.GraphKeys.TRAINABLE_VARIABLES, name)",
        "tf.get_collection(tf.GraphKeys.TRAINABLE_VARIABLES, scope=self.name)",
    ],
)
def test_a_copy_that_collects_its_variables_gets_a_name_of_its_own(tmp_path, own, warm):
    assert 'target = Network(name="' in assert_repairs(
        tmp_path, main=START + TWO_NETWORKS.format(own)
    )


@pytest.mark.parametrize(
    "test", ["self.name in v.name", "v.name.startswith(name)", "self.scope in v.name"]
)
def test_a_copy_that_picks_its_variables_gets_a_name_of_its_own(tmp_path, test):
    own = f"[v for v in tf.trainable_variables() if {test}]"
    write(tmp_path, main=START + TWO_NETWORKS.format(own))
    api.fix([tmp_path], api.Options(verify=False, intent="separate"))
    assert 'Network(name="target")' in (tmp_path / "main.py").read_text()


def test_a_gluon_block_gets_the_prefix_that_a_trainer_waits_for(tmp_path, warm):
    text = assert_repairs(tmp_path, MX, main="""
        from mxnet import gluon, nd
        class Heads(gluon.Block):
            def __init__(self):
                super().__init__()
                self.actor = gluon.nn.Dense(2, prefix="actor_")
                self.critic = gluon.nn.Dense(1, prefix="actor_")
            def forward(self, x):
                return self.actor(x), self.critic(x)
        net = Heads()
        net.initialize()
        net(nd.ones((1, 3)))
        each = [net.collect_params("actor"), net.collect_params("critic")]
    """)  # fmt: skip
    assert 'Dense(1, prefix="critic_")' in text


def test_a_stream_is_named_after_its_input_like_the_first(tmp_path):
    write(tmp_path, main="""
        import mxnet as mx
        def stream(x, size, prefix="rgb"):
            return mx.sym.FullyConnected(x, num_hidden=size, name=prefix + "_fc")
        rgb = stream(mx.sym.var("rgb"), 2)
        flow = stream(mx.sym.var("flow"), 3)
        net = mx.sym.concat(rgb, flow)
    """)  # fmt: skip
    api.fix([tmp_path], api.Options(verify=False))
    assert 'prefix="flow"' in (tmp_path / "main.py").read_text()


def test_a_scope_that_was_empty_counts_among_those_that_pick_variables(tmp_path):
    program = """
def network(scope, trainable):
    with tf.variable_scope(scope):
        return dense(x, 3, name="fc", trainable=trainable)
with tf.variable_scope("actor"):
    a, next_a = network("eval", True), network("eval", False)
with tf.variable_scope("critic"):
    with tf.variable_scope("eval"):
        q = dense(a, 1)
    with tf.variable_scope("target"):
        next_q = dense(next_a, 1)
lists = [tf.global_variables(s) for s in ("actor/eval", "actor/target", "critic/")]
"""
    write(tmp_path, main=START + program.replace("False", "trainable=False"))
    (finding,) = api.fix([tmp_path], api.Options(verify=False)).findings
    assert finding.repaired and 'network("target"' in (tmp_path / "main.py").read_text()


def test_a_name_that_only_one_copy_creates_has_none_to_compare_with(tmp_path):
    write(tmp_path, main=START + ROW.format("y"))
    project = Project([str(tmp_path)], api.Options())
    (fault,) = project.scan.findings()
    expected = fault.expectation(project.workspace)
    single = replace(expected, separate=expected.separate[:1])
    assert wrongly_collected([single], fault.violation.trace, project.workspace) is None
