"""The second pass of a training loop stands for every later one."""

import pytest

from rewrite import api
from tests.support import TF1, observe, write

SCRIPT = """
    import tensorflow as tf
    def generator(z):
        return tf.layers.dense(z, 4, name="gen")
    def critic(x):
        return tf.layers.dense(x, 1, name="critic")
    fake, real = generator(tf.random_normal([1, 2])), critic(tf.ones([1, 4]))
    {sharing}
    step_op = tf.train.AdamOptimizer().minimize(tf.reduce_mean({judged} - real))
    with tf.Session() as session:
        session.run(tf.global_variables_initializer())
        for step in range(1, 60):
            session.run(step_op)
            if {test}:
                session.run({run})
"""
SAMPLE = "generator(tf.random_normal([1, 2]))"


@pytest.mark.parametrize(
    ("test", "run", "is_at_fault"),
    [
        ("step % 50 == 0", SAMPLE, True),
        ("not (step + 1) % 50", SAMPLE, True),
        ("step == 0", SAMPLE, False),
        ("60 % 7 == 0", SAMPLE, False),
        ("step == 200 // 2", SAMPLE, False),
        ("False and step % 50 == 0", SAMPLE, False),
        ("step % 50 == 0", "fake", False),
    ],
)
def test_a_model_that_is_built_again_every_so_many_steps(tmp_path, test, run, is_at_fault):
    write(tmp_path, main=SCRIPT.format(sharing="", judged="fake", test=test, run=run))
    assert bool(observe(TF1, tmp_path, "main.py")["error"]) == is_at_fault
    assert bool(api.check([tmp_path]).findings) == is_at_fault


def test_reuse_is_not_taken_from_a_late_step(tmp_path):
    leak = "tf.get_variable_scope().reuse_variables()"
    parts = {"sharing": leak, "judged": "critic(fake)", "test": "step % 50 == 0", "run": SAMPLE}
    write(tmp_path, main=SCRIPT.format(**parts))
    assert api.fix([tmp_path], api.Options(verify=False)).changes
    seen = observe(TF1, tmp_path, "main.py")
    assert not seen["error"]
    assert [name for name, _ in seen["parameters"] if name.endswith("kernel")] == [
        "gen/kernel",
        "critic/kernel",
    ]


def test_a_loop_that_builds_still_counts(tmp_path):
    write(tmp_path, main="""
        import tensorflow as tf
        x = tf.ones([1, 3])
        for n in range(8):
            if n % 4 == 3:
                x = tf.layers.dense(x, 3, name="stage%d" % (n // 4))
    """)  # fmt: skip
    (model,) = api.variables([tmp_path])
    assert {weights.name.split("/")[0] for weights in model.variables} == {"stage0", "stage1"}


def test_a_step_that_is_left_out_may_make_what_a_later_one_reuses(tmp_path):
    write(tmp_path, main="""
        import tensorflow as tf
        session, one = tf.Session(), tf.ones([1, 2])
        for step in range(40):
            session.run(one)
            if step % 10 == 9:
                tf.layers.dense(one, 2, name="probe", reuse=step != 9)
    """)  # fmt: skip
    assert not api.check([tmp_path]).findings


def test_a_step_that_is_counted_from_the_loops_variable(tmp_path):
    script = SCRIPT.format(sharing="", judged="fake", test="done % 50 == 0", run=SAMPLE)
    write(tmp_path, main=script.replace("(step_op)", "(step_op); done = step + 1"))
    assert [finding.rule.code for finding in api.check([tmp_path]).findings] == ["RF101"]
