"""A checkpoint of the program as it was is converted, and restored by the repaired program."""

import json
import random
import subprocess
import sys

import pytest

from rewrite import api
from rewrite.checkpoints.planning import Tensor, plan
from tests.support import MX, TF1, contents, reusefix, write

TENSORFLOW = """
import sys
import numpy as np
import tensorflow.compat.v1 as tf
tf.disable_eager_execution()
x = tf.constant(np.linspace(0, 1, 24, dtype="f").reshape(2, 3, 4))
{}
with tf.variable_scope("training"):
    step = tf.train.AdamOptimizer().minimize(loss, tf.train.create_global_step())
with tf.Session() as session:
    if sys.argv[1:]:
        tf.train.Saver().restore(session, tf.train.latest_checkpoint(sys.argv[1]))
    else:
        session.run(tf.global_variables_initializer())
        session.run(step)
        tf.train.Saver().save(session, "old/model")
    print(session.run(loss))
"""
TIED = """
cell = tf.nn.rnn_cell.GRUCell(4)
stack = tf.nn.rnn_cell.MultiRNNCell([cell] * 3)
loss = tf.reduce_sum(tf.layers.dense(tf.nn.dynamic_rnn(stack, x, dtype=tf.float32)[0], 1))
"""
DOUBLED = """
def score(x, reuse):
    with tf.variable_scope("score", reuse=reuse):
        return x * tf.Variable(tf.random_normal([4]), name="gain")
loss = tf.reduce_sum(score(x, False) - score(x + 1, True))
"""
MXNET = """
import sys
import mxnet as mx
stack = mx.rnn.SequentialRNNCell()
cell = mx.rnn.GRUCell(3)
for _ in range(2):
    stack.add(cell)
states = [mx.sym.zeros((1, 3))] * 2
net = mx.sym.BatchNorm(stack(mx.sym.Variable("data"), states)[0], name="norm")
if sys.argv[1:]:
    values = {key[4:]: value for key, value in mx.nd.load(sys.argv[1]).items()}
else:
    shapes = dict(zip(net.list_arguments(), net.infer_shape(data=(1, 3))[0]))
    shapes.update(dict.fromkeys(net.list_auxiliary_states(), (3,)))
    values = {name: mx.nd.random.uniform(shape=shapes[name]) for name in shapes}
    kinds = {name: "aux:" if "moving" in name else "arg:" for name in values}
    mx.nd.save("old.params", {kinds[name] + name: values[name] for name in values})
arguments, states = net.list_arguments(), net.list_auxiliary_states()
bound = net.bind(mx.cpu(), [values[n] for n in arguments], aux_states=[values[n] for n in states])
print(bound.forward()[0].asnumpy().round(5))
"""


def run(python, folder, *words):
    return subprocess.run([python, "-B", "main.py", *words], cwd=folder, capture_output=True)


def migrate(folder, python, text):
    write(folder, main=text)
    before = run(python, folder)
    done = reusefix(folder, "fix", "--python", python, "--name-map", "map.json")
    assert (before.returncode, done.returncode) == (0, 0), done.out
    return before.stdout, done.out


def convert(folder, python, old, new, *words):
    return reusefix(
        folder, "checkpoint", old, new, "--name-map=map.json", "--python", python, *words
    )


@pytest.mark.parametrize(
    "python", [TF1, pytest.param(sys.executable, marks=pytest.mark.thorough)], ids=["1", "2"]
)
def test_untied_cells_start_from_the_tied_value_and_slots_follow(python, tmp_path):
    loss, report = migrate(tmp_path, TF1, TENSORFLOW.format(TIED))
    layer = "rnn/multi_rnn_cell/cell_{}/gru_cell/gates/kernel".format
    assert f"saved weights: adds `{layer(1)}`, a copy of `{layer(0)}` (and 7 more)" in report
    old = contents(tmp_path / "old")
    done = convert(tmp_path, python, "old", "new/model")
    assert f"training/{layer(2)}/Adam_1 <- training/{layer(0)}/Adam_1\n" in done.out
    assert run(TF1, tmp_path, "new").stdout == loss
    for words, cause in (
        (("old", "new/model"), "pass --force"),
        (("old", "old/model.index", "--force"), "never changed"),
        (("absent", "newer"), "no checkpoint at absent"),
    ):
        refused = convert(tmp_path, TF1, *words)
        assert (refused.returncode, cause in refused.err) == (2, True), refused.err
    assert contents(tmp_path / "old") == old
    kept = (tmp_path / "map.json").read_text()
    assert "not written" in reusefix(tmp_path, "fix", "--name-map", "map.json").err
    assert (tmp_path / "map.json").read_text() == kept


def test_merging_copies_that_differ_needs_a_choice(tmp_path):
    assert (
        "saved weights: merges `score/gain`, `score_1/gain`"
        in migrate(tmp_path, TF1, TENSORFLOW.format(DOUBLED))[1]
    )
    refused = convert(tmp_path, TF1, "old", "new/model")
    assert ("--merge" in refused.err, (tmp_path / "new").exists()) == (True, False)
    done = convert(tmp_path, TF1, "old", "new/model", "--merge", "mean")
    assert "score/gain <- score/gain, score_1/gain\n" in done.out
    read = "import tensorflow as tf; get = tf.train.load_variable; "
    mean = "(get('old', 'score/gain') + get('old', 'score_1/gain')) / 2"
    check = f"{read}assert abs(get('new', 'score/gain') - {mean}).max() < 1e-6"
    subprocess.run([TF1, "-c", check], cwd=tmp_path, check=True)


def test_mxnet_parameters_give_the_same_outputs(tmp_path):
    output, _ = migrate(tmp_path, MX, MXNET)
    assert run(MX, tmp_path, "old.params").returncode
    assert convert(tmp_path, MX, "old.params", "new.params").returncode == 0
    assert run(MX, tmp_path, "new.params").stdout == output
    (tmp_path / "cut.params").write_bytes((tmp_path / "old.params").read_bytes()[:40])
    assert "cannot read" in convert(tmp_path, MX, "cut.params", "other.params").err


def test_another_map_is_not_overwritten_and_nothing_is_repaired(tmp_path):
    write(tmp_path, main=MXNET)
    (tmp_path / "map.json").write_text("{}")
    before = contents(tmp_path)
    done = reusefix(tmp_path, "fix", "--python", MX, "--name-map", "map.json")
    assert (done.returncode, "holds another map" in done.err, contents(tmp_path)) == (
        2,
        True,
        before,
    )


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        ("[", "cannot read the name map"),
        ("[]", "is no name map"),
        (json.dumps({"version": 2, "variables": []}), "has version 2"),
        (json.dumps({"version": 1, "variables": [{"name": 3}]}), "variable 1 needs"),
        (json.dumps({"version": 1, "variables": []}), "lists no mxnet variable"),
    ],
)
def test_a_bad_map_is_named(content, cause, tmp_path):
    (tmp_path / "map.json").write_text(content)
    (tmp_path / "old.params").touch()
    with pytest.raises(api.ReusefixError, match=cause):
        api.convert_checkpoint(*(tmp_path / name for name in ("old.params", "new", "map.json")))


@pytest.mark.parametrize(
    ("stored", "cause"),
    [
        ({"other": (2,)}, "holds none of the map's old variables"),
        ({"a": (3,), "b": (2,)}, r"`a` has the shape \[3\]"),
        ({"a": (2,), "b": (2,), "c": (2,)}, "converted before"),
        ({"a": (2,)}, "cannot fill `c`: the checkpoint has no `b`"),
    ],
)
def test_a_checkpoint_that_does_not_fit_is_named(stored, cause):
    names = api.NameMap("tensorflow", (api.Saved("a", (2,), ("a",)), api.Saved("c", (2,), ("b",))))
    with pytest.raises(api.ReusefixError, match=cause):
        plan(names, {key: Tensor(shape, "") for key, shape in stored.items()}, None, False)


def test_every_slot_follows_its_own_variable_though_names_nest():
    for seed in range(200):
        dice = random.Random(seed)
        old = sorted({"/".join([*dice.choices("ab", k=dice.randrange(4)), "w"]) for _ in range(5)})
        sources = {f"new{n}/w": dice.choice(old) for n in range(4)} | {name: name for name in old}
        forms = ("{}", "{}/Adam", "train/{}/Adam_1")
        stored = {form.format(name): Tensor((), "") for name in old for form in forms}
        names = api.NameMap("tensorflow", tuple(api.Saved(n, (), (s,)) for n, s in sources.items()))
        expected = {f.format(n): [f.format(s)] for n, s in sources.items() for f in forms}
        assert plan(names, stored, None, False) == expected


TWO_WIDTHS = """
import tensorflow as tf
x = tf.layers.dense(tf.zeros([1, 6]), 4, use_bias=False, name="fc")
x = tf.layers.dense(tf.tanh(x), 2, use_bias=False, name="fc")
"""
TWO_DECLARED_SHAPES = """
import tensorflow as tf
x = tf.matmul(tf.zeros([1, 6]), tf.get_variable("w", [6, 4]))
x = tf.matmul(tf.tanh(x), tf.get_variable("w", [4, 2]))
"""


@pytest.mark.parametrize(
    ("text", "words"),
    [(TWO_WIDTHS, ("--python", TF1, "--run", "main.py")), (TWO_DECLARED_SHAPES, ("--no-verify",))],
    ids=["built", "analysed"],
)
def test_a_variable_is_no_copy_of_a_namesake_of_another_shape(tmp_path, text, words):
    write(tmp_path, main=text)
    done = reusefix(tmp_path, "fix", *words)
    assert done.returncode == 0, done.out
    assert "saved weights: adds `" in done.out
    assert "a copy of" not in done.out
