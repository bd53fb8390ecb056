"""A fresh graph leaves every session and saver of the project on the graph that it needs."""

import pytest

from rewrite import api
from tests.support import TF1, assert_repairs, observe, write

AGENT = """
    import tensorflow as tf
    class Agent:
        def __init__(self):
            self.q = tf.layers.dense(tf.placeholder(tf.float32, [None, 4]), 2, name="q")
            self.session = tf.Session()
            self.session.run(tf.global_variables_initializer())
        def save(self):
            tf.train.Saver().save(self.session, "./saved")
    def trial():
        tf.layers.dense(tf.placeholder(tf.float32, [None, 4]), 2, name="q")
        with tf.Session() as session:
            session.run(tf.global_variables_initializer())
"""
HEAD = "from agent import Agent, tf, trial\n"
TRIALS = "for seed in range(3):\n    trial()\n"


def fixed(folder, **scripts):
    write(folder, agent=AGENT, **{name: HEAD + text for name, text in scripts.items()})
    return api.fix([folder], api.Options(verify=False)).findings


def test_another_script_keeps_its_placeholder(tmp_path):
    other = "raw = tf.placeholder(tf.float32)\nhalf = raw / 2\n"
    other += "trial()\ntf.Session().run(half, {raw: 1})\n"
    assert [finding.repaired for finding in fixed(tmp_path, main=TRIALS, other=other)] == [True]
    assert [observe(TF1, tmp_path, name)["error"] for name in ("main.py", "other.py")] == [None] * 2


def test_no_reset_lands_in_the_block_of_a_session(tmp_path):
    assert fixed(tmp_path, main="trial()\nwith tf.Session():\n    trial()\n")[0].repaired
    assert observe(TF1, tmp_path, "main.py")["error"] is None


def test_a_script_with_two_live_models_keeps_its_finding(tmp_path):
    seeds = "for seed in range(3):\n    Agent().save()\n"
    findings = fixed(tmp_path, main=seeds, play="a = Agent()\nb = Agent()\na.save()\nb.save()\n")
    assert [finding.repaired for finding in findings] == [True, False]
    assert observe(TF1, tmp_path, "main.py")["error"] is None


@pytest.mark.parametrize(
    ("keeping", "is_repaired"), [("best, score = agent, seed", False), ("best = None", True)]
)
def test_the_best_model_of_a_loop_outlives_its_turn(tmp_path, keeping, is_repaired):
    loop = f"for seed in range(3):\n    agent = Agent()\n    if input():\n        {keeping}\n"
    (finding,) = fixed(tmp_path, main=loop + "best and best.save()\n")
    assert finding.repaired == is_repaired


def test_the_latest_model_of_a_loop_may_have_a_second_name(tmp_path):
    loop = "for seed in range(3):\n    agent = Agent()\n    latest = agent\nlatest.save()\n"
    assert fixed(tmp_path, main=loop)[0].repaired


@pytest.mark.parametrize(
    "keeping",
    ["if input():\n        continue\n    best = agent", "best = agent if input() else best"],
)
def test_other_ways_to_keep_the_best_model(tmp_path, keeping):
    loop = f"for seed in range(3):\n    agent = Agent()\n    {keeping}\nbest.save()\n"
    assert "both models stay in use" in fixed(tmp_path, main=loop)[0].declined


def test_merged_summaries_of_the_inputs_are_no_tie_to_the_old_graph(tmp_path, warm):
    program = """
        import tensorflow as tf
        for fold in range(2):
            x = tf.placeholder(tf.float32, [None, 4, 4, 1])
            tf.layers.conv2d(x, 1, 1, name="conv")
            tf.summary.image("input", x)
            summaries = tf.summary.merge_all()
            with tf.Session() as session:
                session.run(tf.global_variables_initializer())
    """
    assert "tf.reset_default_graph()" in assert_repairs(tmp_path, main=program)
