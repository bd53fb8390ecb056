"""A whole script's work in a loop over seeds, in the forms that real scripts have."""

import pytest

from rewrite import api
from tests.support import assert_marked, assert_repairs, write

MODEL = """
import tensorflow as tf
def model():
    x = tf.placeholder(tf.float32, [None, 3])
    loss = tf.reduce_sum(tf.layers.dense(x, 2, name="fc"))
    return x, loss, tf.train.AdamOptimizer().minimize(loss)
"""
FILLER = "    total = 0\n" * 30
PROGRAMS = {
    "a supervisor": """
for seed in range(2):  # RF108 rebuild
    with tf.device(tf.train.replica_device_setter(worker_device="/task:%d" % seed)):
        x, loss, train = model()
    with tf.train.Supervisor().managed_session() as session:
        session.run(train)
""",
    "a name that only some passes bind": """
import os
for seed in range(2):  # RF108 rebuild
    x, loss, train = model()
    if os.environ.get("WARM_START"):
        warm = tf.contrib.framework.assign_from_checkpoint_fn("old", tf.trainable_variables())
    with tf.Session() as session:
        session.run(tf.global_variables_initializer())
        session.run(train)
""",
    "a builder that no call names": f"""
def run():
{FILLER}
    x, loss, train = BUILDERS[0]()
    for unused in range(8):
        total = [[n * m for n in range(8)] for m in range(8)]
    with tf.Session() as session:
        session.run(tf.global_variables_initializer())
def main():
    for seed in range(2):  # RF108 rebuild
        run()
BUILDERS = [model]
main()
""",
}


@pytest.mark.parametrize("program", PROGRAMS.values(), ids=PROGRAMS)
def test_each_pass_is_the_model_once_more(tmp_path, program):
    assert_marked(tmp_path, main=MODEL + program)


def test_a_pass_that_learns_from_the_one_before_is_no_rebuild(tmp_path):
    write(tmp_path, main="""
        import tensorflow as tf
        teacher = 0.0
        for generation in range(2):
            out = tf.layers.dense(tf.placeholder(tf.float32, [None, 3]), 2, name="fc")
            train = tf.train.AdamOptimizer().minimize(tf.reduce_sum(out * teacher))
            teacher = out
            with tf.Session() as session:
                session.run(tf.global_variables_initializer())
    """)  # fmt: skip
    (finding,) = api.check([tmp_path]).findings
    assert finding.intent != "rebuild"


def test_a_pass_that_adds_to_the_result_of_the_one_before_is_no_rebuild(tmp_path):
    assert_marked(tmp_path, main=MODEL + """
votes = 0
for member in range(2):  # RF101 choice
    x, loss, train = model()
    votes = votes + loss
    with tf.Session() as session:
        session.run(tf.global_variables_initializer())
""")  # fmt: skip


def test_an_option_whose_model_has_no_fault_may_get_fresh_graphs_too(tmp_path, warm):
    text = assert_repairs(tmp_path, main="""
        import argparse
        import tensorflow as tf
        parser = argparse.ArgumentParser()
        parser.add_argument("--kind", default="named", choices=["named", "plain"])
        args = parser.parse_args()
        for seed in range(2):
            with tf.Session() as session:
                if args.kind == "named":
                    w = tf.get_variable("w", [2])
                else:
                    w = tf.Variable([1.0, 2.0])
                train = tf.train.AdamOptimizer().minimize(tf.reduce_sum(w))
                session.run(tf.global_variables_initializer())
    """)  # fmt: skip
    assert "reset_default_graph" in text


def test_a_sampler_that_is_built_in_each_epoch_is_verified(tmp_path, warm):
    text = assert_repairs(tmp_path, main=MODEL + """
def sample(z):
    return tf.layers.dense(z, 2, name="out")
train = tf.train.AdamOptimizer().minimize(tf.reduce_sum(sample(tf.ones([1, 3]))))
session = tf.Session()
session.run(tf.global_variables_initializer())
for epoch in range(3):
    session.run(train)
    session.run(sample(tf.zeros([1, 3])))
""")  # fmt: skip
    assert "reuse=True" in text
