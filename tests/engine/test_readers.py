"""A script that restores one of two copies follows that copy's new name."""

import subprocess

import pytest

from rewrite import api
from tests.support import MX, TF1, write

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
