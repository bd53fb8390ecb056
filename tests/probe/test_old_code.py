"""Source for an older Python, NumPy, TensorFlow or Keras builds, and the user is told."""

import sys

import pytest

from rewrite import api
from rewrite.frameworks import old_apis
from rewrite.runner import interpreters
from rewrite.runner.needs import needs_of
from rewrite.source.file import SourceFile
from tests.support import MX, TF1, write

pytestmark = pytest.mark.usefixtures("warm")

FAULT = """
x = tf.placeholder(tf.float32, [2, 6])
logits = tf.layers.dense(tf.layers.dense(x, 4, name="fc"), 2, name="fc")
"""
KERAS_FAULT = """
x = keras.Input((3,))
model = keras.Model(x, Dense(2, name="fc")(Dense(4, name="fc")(x)))
"""


def notes(folder, main, python=TF1):
    """Of a verified repair that leaves every other line as it was."""
    write(folder, main=main)
    report = api.verify([folder], api.Options(python=python))
    (finding,) = report.findings
    verdict = finding.repairs[0].verdict
    assert (verdict.status, "on its own" in verdict.reason) == ("verified", False), verdict
    assert api.diff(report).count(b"\n-") == 1
    assert not any(note.startswith(("passed over", "stood in")) for note in verdict.notes)
    return " ".join(verdict.notes)


@pytest.mark.parametrize(
    ("line", "rejected"),
    [
        ("assert tf.pack([x, x]).shape == (2, 2, 6)", "tf.pack (main.py:5)"),
        ("assert tf.concat(1, [x, x]).shape == (2, 12)", "the old arguments of tf.concat"),
        ("assert len(tf.split(1, 3, x)) == 3", "the old arguments of tf.split"),
        (
            "tf.nn.sparse_softmax_cross_entropy_with_logits(logits, [0, 1])",
            "the old arguments of tf.nn.sparse_softmax_cross_entropy_with_logits",
        ),
        ("tf.nn.rnn(tf.nn.rnn_cell.GRUCell(2), [x], dtype=x.dtype)", "tf.nn.rnn (main.py:5)"),
        (
            "from tensorflow.models.rnn import rnn_cell; rnn_cell.GRUCell(2)",
            "tf.models.rnn.rnn_cell",
        ),
        ("for key in xrange(2): assert not {}.has_key(key)", "xrange (main.py:5), dict.has_key"),
        ("tf.zeros([len(list(range(6 / 2)))])", "Python 2's division (main.py:5)"),
        ("print 'half:', tf.zeros([5 / 2]), range(2) + [2]", "Python 2 syntax (main.py)"),
    ],
)
def test_old_tensorflow_and_python(tmp_path, line, rejected):
    found = notes(tmp_path, f"import tensorflow as tf\n{FAULT}{line}\n")
    assert f"this interpreter rejects {rejected}" in found


def test_source_that_copes_with_both_versions_is_not_adapted(tmp_path):
    tail = "try:\n    stack = tf.pack\nexcept AttributeError:\n    stack = tf.stack\n"
    assert "adapted" not in notes(tmp_path, f"import tensorflow as tf\n{FAULT}{tail}")


def test_version_1_source_on_tensorflow_2_with_a_name_that_numpy_removed(tmp_path):
    main = f"import numpy as np, tensorflow as tf\n{FAULT}assert np.float is float\n"
    found = notes(tmp_path, main, sys.executable)
    assert "tf.placeholder (main.py:3)" in found and "np.float (main.py:5)" in found


def test_a_name_that_python_removed(tmp_path):
    main = """
        from collections import Mapping
        import mxnet as mx
        assert isinstance({}, Mapping)
        net = mx.sym.FullyConnected(mx.sym.Variable("data"), num_hidden=4, name="fc")
        net = mx.sym.FullyConnected(net, num_hidden=2, name="fc")
    """
    assert "rejects collections.Mapping (main.py:1)" in notes(tmp_path, main, MX)


def test_keras_2_source_beside_keras_3(tmp_path):
    head = "import keras\nfrom keras.layers import Dense\nkeras.layers.LocallyConnected1D(1, 1)\n"
    assert "built with tf-keras, since" in notes(tmp_path, head + KERAS_FAULT, sys.executable)


def test_a_script_that_asks_for_keras_2_gets_it(tmp_path):
    head = (
        "import os\nos.environ['TF_USE_LEGACY_KERAS'] = '1'\nfrom tensorflow import keras\n"
        "Dense = keras.layers.Dense\nassert Dense.__module__.startswith('tf_keras')\n"
    )
    assert "adapted" not in notes(tmp_path, head + KERAS_FAULT, sys.executable)


def test_every_row_for_tensorflow_names_something_that_exists(tmp_path):
    names = sorted({new for new in old_apis.RENAMED.values() if new.startswith("tensorflow")})
    inner = [name.rpartition(".") for name in names if ".python." in name]
    check = "".join(f"from {module} import {name}\n" for module, _, name in inner)
    check += "".join(f"{name}\n" for name in names if ".python." not in name)
    assert "adapted" not in notes(tmp_path, f"import tensorflow, tensorflow as tf\n{FAULT}{check}")


@pytest.mark.parametrize(
    ("source", "chosen"),
    [("print 'x', tf.Session()", "tf1.15-py2"), ("tf.contrib.rnn", "tf1.15"), ("tf.keras", "tf2")],
)
def test_the_environment_that_suits_the_source_is_chosen(tmp_path, monkeypatch, source, chosen):
    monkeypatch.setenv("REUSEFIX_CACHE", str(tmp_path))
    monkeypatch.delenv("VIRTUAL_ENV", raising=False)
    monkeypatch.delenv("CONDA_PREFIX", raising=False)
    for name, python, version in [
        ("tf1.15", "3.7", "1.15.5"),
        ("tf1.15-py2", "2.7", "1.15.0"),
        ("tf2", "3.11", "2.22.0"),
    ]:
        prefix = tmp_path / "envs" / name
        (prefix / f"lib/python{python}/site-packages/tensorflow-{version}.dist-info").mkdir(
            parents=True
        )
        (prefix / "bin").mkdir()
        for file in ("bin/python", "reusefix-ready"):
            (prefix / file).touch()
    needs = needs_of([SourceFile("main.py", f"import tensorflow as tf\n{source}\n".encode())])
    assert interpreters.choose(None, str(tmp_path), needs).endswith(f"/{chosen}/bin/python")
    assert f"env create {chosen}`" in interpreters.advice(needs)
