"""A script that restores one of two copies follows that copy's new name."""

import subprocess

import pytest

from rewrite import api
from tests.support import MX, TF1, observe, write

MODEL = """
import tensorflow as tf
def encoder(x):
    return tf.layers.dense(x, 2, name="fc", kernel_initializer=tf.constant_initializer(1))
def decoder(x):
    return tf.layers.dense(x, 2, name="fc", kernel_initializer=tf.constant_initializer(5))
"""
TRAIN = """
import tensorflow as tf
from model import decoder, encoder
tf.train.AdamOptimizer().minimize(decoder(encoder(tf.ones([1, 2]))))
with tf.Session() as session:
    session.run(tf.global_variables_initializer())
    tf.train.Saver().save(session, "./saved")
"""
READER = """
import tensorflow as tf
from model import {0}
out = {0}(tf.ones([1, 2]))
with tf.Session() as session:
    tf.train.Saver().restore(session, "./saved")
    print(session.run(out)[0, 0])
"""
IDLE = "tf.train.GradientDescentOptimizer(0.1).minimize(out)\nwith"


@pytest.mark.parametrize("reader", [READER, READER.replace("with", IDLE)], ids=["plain", "idle"])
def test_each_restores_the_weights_that_were_saved_for_it(reader, tmp_path, warm):
    readers = {"encode": reader.format("encoder"), "decode": reader.format("decoder")}
    write(tmp_path, model=MODEL, train=TRAIN, **readers)
    options = api.Options(python=TF1, run=[str(tmp_path / "train.py")])
    assert [finding.repaired for finding in api.fix([tmp_path], options).findings] == [True]
    scripts = ("train.py", "encode.py", "decode.py")
    runs = (subprocess.run([TF1, s], cwd=tmp_path, capture_output=True, text=True) for s in scripts)
    assert [run.stdout.strip() for run in runs] == ["", "2.0", "10.0"]


def test_a_script_that_restores_another_checkpoint_keeps_its_names(tmp_path):
    reader = READER.format("decoder").replace("./saved", "pretrained/decoder")
    write(tmp_path, model=MODEL, train=TRAIN, decode=reader)
    report = api.fix([tmp_path], api.Options(verify=False))
    assert str(tmp_path / "train.py") in report.changes


def test_an_mxnet_script_that_loads_one_cell(tmp_path):
    model = """
        import mxnet as mx
        def encode(x):
            return mx.rnn.GRUCell(8).unroll(5, x)[1]
        def decode(y, state):
            return mx.rnn.GRUCell(8).unroll(5, y, begin_state=state, merge_outputs=True)[0]
    """
    head = "import mxnet as mx\nfrom model import decode, encode\nx, y = map(mx.sym.var, 'xy')\n"
    infer = head + "out = decode(y, [x])\nmx.model.load_checkpoint('saved', 1)"
    write(tmp_path, model=model, train=head + "out = decode(y, encode(x))", infer=infer)
    report = api.fix([tmp_path], api.Options(python=MX, verify=False))
    assert list(report.changes) == [str(tmp_path / "model.py")]


HEAD = """
import tensorflow as tf
x = tf.ones([1, 4])
def head(x, width=4):
    return tf.layers.dense(x, width, name="fc")
"""
IMPORTS = "import tensorflow as tf\nfrom model import head, x\n"
RESTORE = "\ntf.train.Saver().restore(tf.Session(), './saved')\n"
HEADS = """
kind = head(x)
box = head(x{})  # reusefix: separate
tf.train.AdamOptimizer().minimize(tf.reduce_sum(kind) + tf.reduce_sum(box))
"""


@pytest.mark.parametrize(
    ("width", "reader", "objection"),
    [
        ("", "kind = head(x)", None),
        ("", "box = head( x )  # alone", "where `fc_box/kernel` is saved"),
        ("", "out = head(x)", "by which it may mean the copy"),
        (", 7", "out = head(x, 4)", None),
        (", 7", "out = head(x, 7)", "is saved for it"),
        ("", "box = head(x)\nkind = head(x)", "in another order"),
    ],
)
def test_a_reader_of_one_helper_means_the_copy_that_is_made_like_its_own(
    width, reader, objection, tmp_path
):
    write(tmp_path, model=HEAD, train=IMPORTS + HEADS.format(width), use=IMPORTS + reader + RESTORE)
    finding = api.fix([tmp_path], api.Options(verify=False)).findings[0]
    assert (objection in finding.declined) if objection else finding.repaired


def test_the_members_of_an_ensemble_keep_the_names_of_their_checkpoints(tmp_path):
    members = "one = head(x)" + RESTORE + "other = head(x)  # reusefix: separate" + RESTORE
    write(tmp_path, model=HEAD, both=IMPORTS + members)
    (finding,) = api.plan([tmp_path]).findings
    assert "a checkpoint of its own" in finding.declined


def test_a_new_name_is_not_that_of_a_layer_which_another_script_adds(tmp_path):
    write(tmp_path, model="""
        import tensorflow as tf
        def net(x):
            x = tf.layers.dense(x, 4, name="fc1")
            return tf.layers.dense(x, 4, name="fc1")
    """, train="""
        from model import net, tf
        net(tf.ones([1, 4]))
    """, tune="""
        from model import net, tf
        with tf.variable_scope("", reuse=tf.AUTO_REUSE):
            tf.layers.dense(tf.layers.dense(net(tf.ones([1, 4])), 4, name="adapt"), 4, name="fc2")
    """)  # fmt: skip
    assert api.fix([tmp_path], api.Options(verify=False)).changes
    assert len(observe(TF1, tmp_path, "tune.py")["parameters"]) == 8


def test_layers_in_a_row_are_no_ensemble(tmp_path):
    write(tmp_path, model=HEAD, use=IMPORTS + "head(head(x))  # reusefix: separate" + RESTORE * 2)
    assert api.plan([tmp_path]).findings[0].repairs
