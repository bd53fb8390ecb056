"""The benchmarks reach into the engine, and have to keep up with it."""

from benchmarks import intents, round_trips, seeded
from tests.support import write

TWINS = """
    import tensorflow as tf
    def net(x, reuse=False):
        return tf.layers.dense(x, 2, name="net", reuse=reuse)
    gap = net(tf.ones([1, 3])) - net(tf.zeros([1, 3]), reuse=True)
"""


def test_a_reuse_that_is_taken_out_is_judged(tmp_path):
    write(tmp_path, main=TWINS)
    assert ("decision, share meant", "right") in {vote[:2] for vote in intents.votes(tmp_path)}


def test_a_fault_that_is_put_in_is_shown_with_its_repair(tmp_path):
    write(tmp_path, main=TWINS)
    repaired = [result.text for result in seeded.results(tmp_path) if result.outcome == "repaired"]
    assert any(
        "+gap = net(tf.ones([1, 3])) - net(tf.zeros([1, 3]), reuse=True)" in text
        for text in repaired
    )


def test_a_slip_is_judged_by_the_model_that_its_repair_gives(tmp_path):
    write(tmp_path, main=TWINS + "    tf.Session()\n")
    assert ("left out", "right") in {result[:2] for result in round_trips.outcomes(tmp_path)}


def test_a_repair_that_shares_what_was_apart_is_wrong(tmp_path):
    apart = TWINS.replace("reuse=False", "name").replace('name="net", reuse=reuse', "name=name")
    apart = apart.replace("3]))", "3]), 'one')").replace("reuse=True", "'other'")
    write(tmp_path, main=apart + "    tf.Session()\n")
    assert ("pasted", "wrong") in {result[:2] for result in round_trips.outcomes(tmp_path)}
