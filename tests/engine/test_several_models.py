"""One file with several experiments, as notebooks have them."""

import json

import pytest

from rewrite import api
from rewrite.engine.project import Project
from rewrite.model.flow import Flow
from tests.support import BROKEN, TF1, Fixture, observe, write

RESET = "\nimport tensorflow as tensorflow\ntensorflow.reset_default_graph()\n"


def is_one_script(fixture):
    files = [path.name for path in fixture.src.iterdir()]
    is_plain = files == [fixture.entry] and fixture.entry.endswith(".py")
    return is_plain and (fixture.folder / "fixed" / fixture.entry).exists()


SCRIPTS = [fixture for fixture in BROKEN if fixture.env == "tf1" and is_one_script(fixture)]


def judged(folder, before, text):
    (folder / "main.py").write_text(before + text)
    findings = api.check([folder], api.Options(disk_cache=False)).findings
    return [
        (f.rule.code, f.location.line - before.count("\n"), f.intent, len(f.evidence))
        for f in findings
    ]


@pytest.mark.parametrize("fixture", SCRIPTS, ids=lambda fixture: fixture.name)
def test_a_correct_model_of_the_same_names_in_another_graph_is_no_evidence(fixture, tmp_path):
    broken, fixed = ((fixture.folder / v / fixture.entry).read_text() for v in ("src", "fixed"))
    assert judged(tmp_path, fixed + RESET, broken) == judged(tmp_path, "", broken)


def test_a_model_with_a_doubled_name_that_is_also_built_again(tmp_path):
    fixture = Fixture("tf-gaussian-head-pasted-scope")
    (tmp_path / "main.py").write_text((fixture.src / fixture.entry).read_text() * 2)
    report = api.fix([tmp_path], api.Options(python=TF1))
    assert [finding.repaired for finding in report.findings] == [True] * 3
    seen = observe(TF1, tmp_path, "main.py")
    assert not seen["error"] and len(seen["parameters"]) == 6


SEQUENTIAL = """
import keras
model = keras.Sequential([keras.layers.Dense(4, name="fc"), keras.layers.Dense(2, name="out")])
{}
model.add(keras.layers.Dense(3, name="out"))
"""
SYMBOL = """
import mxnet as mx
net = mx.sym.FullyConnected(mx.sym.Variable("data"), num_hidden=4, name="fc")
net = mx.sym.FullyConnected(net, num_hidden=2, name="out")
{}
net = mx.sym.FullyConnected(net, num_hidden=3, name="out")
"""


@pytest.mark.parametrize(
    ("program", "cut"),
    [
        (SEQUENTIAL, "model.pop()"),
        (SEQUENTIAL, "model.layers.pop()"),
        (SYMBOL, 'net = net.get_internals()["fc_output"]'),
        (SYMBOL, "net = net.get_children()[0]"),
    ],
)
def test_a_new_head_may_take_the_name_of_one_that_was_cut_off(program, cut, tmp_path):
    assert judged(tmp_path, "", program.format(cut)) == []
    assert len(judged(tmp_path, "", program.format(""))) == 1


def test_a_reason_names_the_cell_of_a_notebook(tmp_path):
    sources = [
        "import tensorflow as tf\nx = tf.ones([1, 3])",
        'h = tf.layers.dense(x, 4, name="fc")\ny = tf.layers.dense(h, 2, name="fc")',
        'print(y)\nwith tf.variable_scope("fc", reuse=True):\n    tf.get_variable("kernel")',
    ]
    cells = [{"cell_type": "code", "source": source} for source in sources]
    (tmp_path / "main.ipynb").write_text(json.dumps({"cells": cells}))
    (finding,) = api.plan([tmp_path]).findings
    assert "cell 3, line 3 also looks up `fc/kernel`" in finding.declined


def test_repairs_that_are_verified_together_each_count_their_own_variables(tmp_path):
    write(
        tmp_path,
        main="""
        import tensorflow as tf
        x, u = tf.random_normal([1, 3]), tf.random_normal([1, 3])
        def embed(x):
            return tf.layers.dense(x, 2, name="embed")
        gap = embed(x) - embed(u)
        h = tf.layers.dense(x, 4, name="fc")
        y = tf.layers.dense(h, 2, name="fc")
        """,
    )
    report = api.verify([tmp_path], api.Options(python=TF1, run=[str(tmp_path / "main.py")]))
    verdicts = {finding.intent: finding.repairs[0].verdict for finding in report.findings}
    lost = {
        i: verdict.before.variables - verdict.after.variables for i, verdict in verdicts.items()
    }
    assert lost == {api.Intent.SHARE: 2, api.Intent.SEPARATE: 0}


def test_a_graph_that_is_entered_again_still_tells_the_intent(tmp_path):
    main = """
import tensorflow as tf
def net(x, tag):
    with tf.name_scope(tag):
        return tf.layers.dense(x, 2, name="fc")
graph = tf.Graph()
with graph.as_default():
    gap = net(tf.random_normal([1, 3]), "student") - net(tf.random_normal([1, 3]), "mentor")
with tf.Graph().as_default():
    tf.get_variable("other", [2])
with graph.as_default():
    trained = tf.trainable_variables("student")
"""
    assert [intent for _, _, intent, _ in judged(tmp_path, "", main)] == [api.Intent.SEPARATE]


def test_an_inner_symbol_still_feeds_what_is_built_on_it(tmp_path):
    write(tmp_path, main=SYMBOL.format('net = net.get_internals()["fc_output"]'))
    (trace,) = Project([str(tmp_path)], api.Options()).programs(str(tmp_path / "main.py"))
    assert len(trace.nodes) - 1 in Flow(trace).below([trace.accesses[0].variable])


def test_a_pasted_name_is_not_shared_while_its_own_is_reused_and_never_created(tmp_path):
    main = """
import tensorflow as tf
x, u = tf.random_normal([1, 3]), tf.random_normal([1, 3])
deep = tf.layers.dense(tf.tanh(x), 1, name="deep")
wide = tf.layers.dense(tf.square(u), 1, name="deep")
deep_again = tf.layers.dense(tf.tanh(x + 1), 1, name="deep", reuse=True)
wide_again = tf.layers.dense(tf.square(u + 1), 1, name="wide", reuse=True)
"""
    code, _, intent, _ = judged(tmp_path, "", main)[0]
    assert code == "RF101" and intent is not api.Intent.SHARE
    api.fix([tmp_path], api.Options(verify=False))
    assert 'tf.square(u), 1, name="deep", reuse' not in (tmp_path / "main.py").read_text()


@pytest.mark.parametrize(
    ("ending", "is_repaired"), [("tf.train.Saver().save(session, 'm')", False), ("", True)]
)
def test_a_session_that_outlives_the_loop_keeps_the_default_graph(tmp_path, ending, is_repaired):
    write(tmp_path, main=f"""
        import tensorflow as tf
        def fit():
            out = tf.layers.dense(tf.placeholder(tf.float32, [None, 4]), 2, name="fc")
            session = tf.Session()
            session.run(tf.global_variables_initializer())
            return session
        best = tf.argmax(tf.placeholder(tf.float32, [2]))
        for fold in range(3):
            session = fit()
        {ending}
    """)  # fmt: skip
    assert bool(api.fix([tmp_path], api.Options(verify=False)).changes) == is_repaired
