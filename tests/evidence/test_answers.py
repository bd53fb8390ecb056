"""Comments that answer for single uses of one function, judged by what the result builds."""

import json
import subprocess

import pytest

from rewrite import api
from tests.support import MX, TF1, write

pytestmark = pytest.mark.usefixtures("warm")

HEADS = {
    TF1: """import json
import tensorflow as tf
def given(name):
    return tf.placeholder(tf.float32, [1, 3], name=name)
def block(x):
    with tf.variable_scope("block"):
        return tf.layers.dense(x, 3, name="fc")
""",
    MX: """import mxnet as mx
given = mx.sym.Variable
def block(x):
    return mx.sym.FullyConnected(x, num_hidden=3, name="fc")
""",
}
TAILS = {
    TF1: """
variables = tf.trainable_variables()
read = [[v.name for v, g in zip(variables, tf.gradients(y, variables)) if g is not None]
        for y in (a, b, c)]
print(json.dumps([read.index(names) for names in read]))
""",
    MX: """
net = mx.sym.Group([a, b, c])
read = [[n for n in y.list_arguments() if n.endswith("weight")] for y in (a, b, c)]
print([read.index(names) for names in read])
""",
}


def program(python, *words):
    marks = [f"  # reusefix: {word}" * bool(word) for word in ("", *words)]
    uses = [
        f'{y} = block(given("{x}")){mark}' for y, x, mark in zip("abc", "xyz", marks, strict=True)
    ]
    return HEADS[python] + "\n".join(uses)


def owners(folder, python):
    """For each use, the first use that has the same weights."""
    script = (folder / "main.py").read_text() + TAILS[python]
    done = subprocess.run([python, "-c", script], capture_output=True, check=True)
    return json.loads(done.stdout.splitlines()[-1])


@pytest.mark.parametrize(
    ("python", "words", "told", "expected"),
    [
        (TF1, ("share", "separate"), None, [0, 0, 2]),
        (TF1, ("separate", "share"), None, [0, 1, 0]),
        (TF1, ("", "separate"), "share", [0, 0, 2]),
        (TF1, ("", "share"), "separate", [0, 1, 0]),
        (TF1, ("share", ""), None, [0, 0, 0]),
        (MX, ("share", "separate"), None, [0, 0, 2]),
        (MX, ("separate", "share"), None, [0, 1, 0]),
    ],
    ids=lambda value: {TF1: "tf", MX: "mx"}.get(str(value), str(value)),
)
def test_each_use_gets_what_its_comment_asks(tmp_path, python, words, told, expected, warm):
    ending = "\nnet = mx.sym.Group([a, b, c])\n" if python == MX else "\n"
    write(tmp_path, main=program(python, *words) + ending)
    intent = told and api.Intent(told)
    report = api.fix(
        [tmp_path], api.Options(python=python, run=[str(tmp_path / "main.py")], intent=intent)
    )
    assert all(finding.repaired for finding in report.findings), report
    assert api.check([tmp_path]).findings == ()
    assert owners(tmp_path, python) == expected


@pytest.mark.parametrize("word", ["share", "separate"])
def test_a_comment_on_a_later_use_leaves_the_others_open(tmp_path, word):
    write(tmp_path, main=program(TF1, "", word) + "\n")
    api.fix([tmp_path], api.Options(python=TF1))
    assert len(api.check([tmp_path]).findings) == 1
    assert '\nb = block(given("y"))\n' in (tmp_path / "main.py").read_text()


def test_comments_that_cannot_both_hold_need_a_choice(tmp_path):
    write(tmp_path, main=program(TF1, "share", "rebuild") + "\n")
    (finding,) = api.check([tmp_path]).findings
    assert finding.intent is None
    assert [piece.intent for piece in finding.evidence[:2]] == ["share", "rebuild"]
