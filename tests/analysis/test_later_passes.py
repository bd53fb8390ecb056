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


@pytest.mark.parametrize(
    ("name", "intent"), [("unit", "separate"), ("gru_unit", "choice"), ("fc", "choice")]
)
def test_a_loop_over_units(name, intent, tmp_path):
    assert_marked(tmp_path, main=HEAD + f"""
num_units = 3
for i in range(num_units):  # RF101 {intent}
    x = x + tf.layers.dense(x, 4, name="{name}")
""")  # fmt: skip


CORRECT = {
    "a switch": """
with tf.variable_scope("net") as scope:
    for layer in range(24):
        if layer == 13:
            scope.reuse_variables()
        if layer >= 12:
            x = tf.layers.dense(x, 4, name="top")""",
    "a flag": """
reuse = False
for layer in range(24):
    if layer >= 12:
        x = tf.layers.dense(x, 4, name="top", reuse=reuse)
        reuse = True""",
    "a prefix": """
part = "encoder"
for layer in range(84):
    if layer == 42:
        part = "decoder"
    x = tf.layers.dense(x, 4, name="%s%d" % (part, layer % 42))""",
    "a first pass that a setting names": """
first = os.getpid() // 10**9
for t in range(os.getpid() % 5 + 2):
    if t == first:
        x = tf.layers.dense(x, 4, name="cell")
    else:
        x = tf.layers.dense(x, 4, name="cell", reuse=True)""",
}


@pytest.mark.parametrize("state", CORRECT)
def test_what_another_pass_may_have_set_is_not_known(state, tmp_path):
    assert_marked(tmp_path, main=HEAD + CORRECT[state])
    assert not observe(TF1, tmp_path, "main.py")["error"]


def test_weights_that_only_late_passes_share_are_not_untied(tmp_path):
    write(tmp_path, main=HEAD + """
def block(x, layer):
    with tf.variable_scope("block"):
        x = x @ tf.get_variable("w", [4, 4])
        return tf.layers.dense(x, 4, name="tied", reuse=tf.AUTO_REUSE) if layer >= 12 else x
for layer in range(20):
    x = block(x, layer)
""")  # fmt: skip
    api.fix([tmp_path], api.Options(verify=False))
    assert 'tf.variable_scope("block"):' in (tmp_path / "main.py").read_text()
