"""The oldest MXNet that builds work with. It is installed for TensorFlow 1.15's interpreter."""

import os

import pytest

from rewrite import api
from tests.support import TF1, write

PROGRAMS = {
    "share": """
def tower(x):
    return mx.sym.FullyConnected(x, mx.sym.var("fc_weight"), num_hidden=3, no_bias=True)
net = tower(a) - tower(b)
""",
    "separate": """
hidden = mx.sym.FullyConnected(a + b, num_hidden=4, name="fc")
net = mx.sym.FullyConnected(mx.sym.load_json(hidden.tojson()), num_hidden=4, name="fc")
""",
}


@pytest.mark.parametrize("intent", PROGRAMS)
def test_a_repair_is_verified_with_values(intent, tmp_path, monkeypatch):
    folder = os.path.join(os.environ["REUSEFIX_CACHE"], "libraries", "old-mxnet")
    monkeypatch.setenv("PYTHONPATH", folder)
    head = 'import mxnet as mx\na, b = mx.sym.var("a"), mx.sym.var("b")'
    bound = "mx.sym.Group([net]).infer_shape(a=(2, 4), b=(2, 4))\n"
    write(tmp_path, main=head + PROGRAMS[intent] + bound)
    options = api.Options(python=TF1, run=[str(tmp_path / "main.py")], intent=intent)
    report = api.verify([tmp_path], options)
    (finding,) = report.findings
    verdict = finding.repairs[0].verdict
    assert any("MXNet 0.11" in note for note in report.notes)
    assert (finding.intent, verdict.status) == (intent, "verified")
    assert verdict.notes[0].endswith("agree; it survives saving and loading")
