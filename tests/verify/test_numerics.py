"""Results are compared element by element, however large they are."""

import tracemalloc

import pytest

from rewrite import api
from rewrite.probe.hooks import sampling
from tests import mutants
from tests.support import TF1, Fixture, write


def agrees(old, new):
    results = [sampling.Results(), sampling.Results()]
    for side, values in zip(results, (old, new), strict=True):
        side.add("output 0", values)
    chunks = range(len(results[0].summary()["output 0"]["hashes"]))
    asked = [{"label": "output 0", "number": n, "noise": 1e-7, "tolerance": 1e-3} for n in chunks]
    return all(results[1].answer(ask | results[0].answer(ask))["agrees"] for ask in asked)


@pytest.mark.parametrize("seed", range(5))
def test_one_element_in_millions_tells(seed):
    dice = sampling.numpy.random.default_rng(seed)
    old = dice.uniform(0.1, 0.9, 3_000_000)
    assert agrees(old, old * dice.uniform(1 - 1e-5, 1 + 1e-5, old.size))
    assert not agrees(old, dice.permutation(old))
    new = old.copy()
    new[dice.integers(old.size)] += 0.01
    assert not agrees(old, new)


def test_a_changed_row_of_a_large_table_is_refuted(builders):
    results = list(mutants.large_trial(Fixture("tf-hashed-wide-and-deep"), builders))
    assert results == [("reference repair", True, True), ("other rows", False, False)]


def test_the_verdict_says_at_once_where_only_the_structure_was_compared(tmp_path, warm):
    write(tmp_path, main="""
        import tensorflow as tf
        x = tf.decode_raw(tf.read_file(tf.placeholder(tf.string, [])), tf.float32)
        h = tf.layers.dense(tf.reshape(x, [1, 3]), 4, name="fc")
        tf.layers.dense(h, 2, name="fc")
    """)  # fmt: skip
    report = api.verify([tmp_path], api.Options(python=TF1, run=[str(tmp_path / "main.py")]))
    verdict = report.findings[0].repairs[0].verdict
    assert verdict.status == "verified" and "only the structure" in verdict.reason


def test_what_follows_a_layer_too_large_to_run_is_still_compared(tmp_path, warm):
    write(tmp_path, main="""
        import tensorflow as tf
        x = tf.layers.conv2d(tf.placeholder(tf.float32, [8, 256, 256, 64]), 16, 65, name="wide")
        h = tf.layers.dense(tf.reduce_max(x, [1, 2]), 4, name="fc")
        tf.layers.dense(h, 2, name="fc")
    """)  # fmt: skip
    report = api.verify([tmp_path], api.Options(python=TF1, run=[str(tmp_path / "main.py")]))
    verdict = report.findings[0].repairs[0].verdict
    assert verdict.status == "verified" and "only the structure" not in verdict.reason
    assert "1 output and 5 gradients agree; only the layers after" in verdict.notes[0]


def test_results_beyond_the_first_are_kept_out_of_memory(monkeypatch):
    monkeypatch.setattr(sampling, "_MOST_IN_MEMORY", 10**6)
    results, dice = sampling.Results(), sampling.numpy.random.default_rng(0)
    tracemalloc.start()
    for number in range(20):
        results.add(f"gradient {number % 10}", dice.uniform(0.1, 0.9, 1_500_000))
    held, _ = tracemalloc.get_traced_memory()
    tracemalloc.stop()
    assert held < 10**6 and len(results.summary()) == 10
    old = dice.uniform(0.1, 0.9, 3_000_000)
    assert agrees(old, old * 1.00001) and not agrees(old, old[::-1])
