"""A function that is built on its own is given what its script would have given it."""

import pytest

from rewrite import api
from tests.support import TF1, write

pytestmark = pytest.mark.usefixtures("warm")

PROGRAM = """
    import argparse, collections
    import tensorflow as tf
    def model(given, regularizer=None, **more):
        x = tf.layers.dense(tf.ones([1, 3]), {width}, kernel_regularizer=regularizer, name="fc")
        return tf.layers.dense(x, 2, name="fc")
    if __name__ == "__main__":
        assert tf.constant(1).op.name == "another"  # so the script never gets to it
        {setting}
"""
PARSING = "p = argparse.ArgumentParser(); p.add_argument('--width', type=int, default=7); "


@pytest.mark.parametrize(
    ("setting", "width"),
    [
        (PARSING + "model(p.parse_args())", "given.width"),
        (PARSING + "a = p.parse_args(); a.last = 7; model(a); a.last = 9", "given.last"),
        ("tf.flags.DEFINE_integer('width', 7, ''); model(tf.flags.FLAGS)", "given.width"),
        ("sizes = {}; sizes['width'] = 7; sizes['all'] = sizes; model(sizes)", "given['width']"),
        ("sizes = []; sizes.append(7); model(sizes); sizes.append(9)", "given[-1]"),
        ("model(collections.namedtuple('Sizes', 'width')(7))", "given.width"),
        ("model(None, **{'lambda': 7})", "more['lambda']"),
        ("a = [7]; " + "a = [7, a, a]; " * 40 + "model(a)", "given[0]"),
        ("model([[[[[[7]]]]]])", "given[0][0][0][0][0][0]"),
        ("model(7, tf.contrib.layers.l2_regularizer(0.1))", "given"),
    ],
)
def test_settings_arrive_as_they_stand_at_the_call(tmp_path, setting, width):
    write(tmp_path, main=PROGRAM.format(setting=setting, width=width))
    (finding,) = api.verify([tmp_path], api.Options(python=TF1)).findings
    verdict = finding.repairs[0].verdict
    assert verdict.status == "verified" and "model() on its own" in verdict.reason
    assert (3, 7) in {weights.shape for weights in finding.repairs[0].after}
