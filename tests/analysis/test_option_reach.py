"""A script is run again only with the options that can bear on its variables."""

import pytest

from rewrite import api
from rewrite.analysis.option_reach import bearing_on_variables
from rewrite.engine.options import Options
from rewrite.engine.project import Project
from rewrite.model.trace import Trace
from tests.support import write

SCRIPT = """
import argparse, os
import tensorflow as tf

parser = argparse.ArgumentParser()
parser.add_argument("--extra", action="store_true")
args = parser.parse_args()

class Head:
    def __call__(self, x):
        return x * tf.get_variable("w", [2])

def train(loss):
    tf.train.AdamOptimizer().minimize(loss)

head = Head()
y = head(tf.ones([2]))
"""


@pytest.mark.parametrize(
    "ending",
    [
        "if args.extra:\n    head(y)",
        "again = args.extra\nif again:\n    tf.get_variable('w', [2])",
        "count = 0\nif args.extra:\n    count = 1\nfor _ in range(count):\n    head(y)",
        "tf.get_variable_scope().reuse_variables()\nif args.extra:\n    train(y)",
        "def wanted():\n    return args.extra\nif wanted():\n    head(y)",
        "def f():\n    if not args.extra:\n        return\n    tf.get_variable('w', [2])\nf()",
    ],
)
def test_a_fault_behind_an_option_is_found(tmp_path, ending):
    write(tmp_path, main=SCRIPT + ending)
    assert [f.assumption for f in api.check([tmp_path]).findings] == ["--extra set to True"]


@pytest.mark.parametrize(("use", "flags"), [("tanh(y)", []), ("layers.dense(y, 2)", ["--extra"])])
def test_an_option_that_leaves_the_variables_alone_is_not_tried(tmp_path, use, flags):
    write(tmp_path, main=f"{SCRIPT}if args.extra:\n    y = tf.{use}\n")
    project = Project([str(tmp_path)], Options())
    run = project.rerun(project.workspace, Trace(str(tmp_path / "main.py")))
    assert bearing_on_variables(run) == flags


def test_an_option_that_is_0_is_tried_with_1(tmp_path):
    script = SCRIPT.replace('action="store_true"', "type=int, default=0")
    write(tmp_path, main=script + "if args.extra:\n    head(y)")
    assert [f.assumption for f in api.check([tmp_path]).findings] == ["--extra 1"]


def test_a_word_that_an_option_may_start_with_is_tried(tmp_path):
    write(tmp_path, main="""
        import tensorflow as tf
        tf.flags.DEFINE_string("mode", "train", "")
        x = tf.layers.dense(tf.ones([1, 2]), 2, name="fc")
        if tf.flags.FLAGS.mode.startswith("sample"):
            tf.layers.dense(x, 3, name="fc")
    """)  # fmt: skip
    (finding,) = api.check([tmp_path]).findings
    assert "sample" in finding.assumption
