"""A long loop is cut short, but its last passes, and what only they do, still count."""

import pytest

from rewrite import api
from tests.support import TF1, assert_marked, observe, write

HEAD = "import os\nimport tensorflow as tf\nx = tf.placeholder(tf.float32, [None, 4])\n"
UNROLLED = """
steps = {}
for t in range(steps):
    with tf.variable_scope("rnn"):
        x = tf.layers.dense(x, 4, name="cell")
        if {}:
            out = tf.layers.dense(x, 1, name="readout")
"""
STACK = """
def block(x):
    for k in range(3):
        x = tf.layers.batch_normalization(tf.layers.dense(x, 4, name="fc%d" % k), name="bn%d" % k)
    return x
for layer in range(12):
    with tf.variable_scope("layer_%d" % layer):
        x = block(x)
"""


def repaired_without_a_build(folder, program, intent=None):
    write(folder, main=HEAD + program)
    report = api.fix([folder], api.Options(verify=False, intent=intent))
    seen = observe(TF1, folder, "main.py")
    assert not seen["error"]
    return report, len(seen["parameters"])


@pytest.mark.parametrize(
    ("steps", "test"),
    [("35", "t == steps - 1"), ("35", "t >= 20"), ("os.getpid() % 5 + 30", "t == steps - 1")],
)
def test_reuse_spares_a_layer_that_a_late_step_creates(steps, test, tmp_path):
    assert repaired_without_a_build(tmp_path, UNROLLED.format(steps, test), "share")[1] == 4


def test_a_late_branch_collides_with_itself(tmp_path):
    assert_marked(tmp_path, main=HEAD + """
for t in range(100):  # RF101 choice
    if t >= 20:
        out = tf.layers.dense(x + t, 1, name="readout")
""")  # fmt: skip


def test_a_lookup_of_what_a_pass_in_between_has_made_is_no_fault(tmp_path):
    assert_marked(tmp_path, main=HEAD + """
for t in range(100):
    if t >= 20:
        out = tf.layers.dense(x + t, 1, name="readout", reuse=t > 20)
""")  # fmt: skip


@pytest.mark.parametrize(
    ("more", "blocks"),
    [
        ('with tf.variable_scope("layer_11"):\n    x = block(x)\n', 13),
        (STACK[STACK.index("for layer") :], 24),
    ],
    ids=["the last scope again", "the whole stack again"],
)
def test_what_follows_a_deep_stack_is_told_apart_from_it(more, blocks, tmp_path):
    report, variables = repaired_without_a_build(tmp_path, STACK + more)
    assert variables == 18 * blocks
    assert report.findings[0].repairs[0].verdict.after is None


def test_a_new_name_is_none_that_a_later_pass_takes(tmp_path):
    program = 2 * 'x = tf.layers.dense(x, 4, name="fc1")\n'
    program += 'for layer in range(2, 60):\n    x = tf.layers.dense(x, 4, name="fc%d" % layer)\n'
    assert repaired_without_a_build(tmp_path, program)[1] == 2 * 60


def test_a_loop_over_residual_units(tmp_path):
    assert_marked(tmp_path, main=HEAD + """
num_units = 3
for i in range(num_units):  # RF101 separate
    x = x + tf.layers.dense(x, 4, name="fc")
""")  # fmt: skip
