"""Functions that only a library calls."""

import pytest

from rewrite import api
from tests.support import TF1, assert_marked, write

OBJECTIVE = """
import tensorflow as tf
def objective({}):
    x = tf.placeholder(tf.float32, [None, 3])
    loss = tf.reduce_sum(tf.layers.dense(x, 2, name="out"))  {}
    step = tf.train.AdamOptimizer().minimize(loss)
    with tf.Session() as session:
        session.run(tf.global_variables_initializer())
        return session.run([step, loss], {{x: [[1, 2, 3]]}})[1]
if __name__ == "__main__":
    {}
"""
FOUND = "# RF108 rebuild"


@pytest.mark.parametrize(
    ("parameter", "mark", "search"),
    [
        ("space", FOUND, "hyperopt.fmin(fn=objective, space=space, max_evals=9)"),
        ("point", FOUND, "gp_minimize(objective, bounds)"),
        ("trial", FOUND, "study.optimize(objective, n_trials=9)"),
        ("trial", "", "report(objective, space)"),
    ],
)
def test_the_objective_of_a_search_runs_again(parameter, mark, search, tmp_path):
    assert_marked(tmp_path, main=OBJECTIVE.format(parameter, mark, search))


def test_each_trial_gets_a_graph(tmp_path, warm):
    search = "import hyperopt; hyperopt.fmin(objective, {}, max_evals=9)"
    write(tmp_path, main=OBJECTIVE.format("space", "", search))
    (finding,) = api.fix([tmp_path], api.Options(python=TF1)).findings
    assert finding.repairs[0].verdict.status == "verified"
    assert "(space):\n    tf.reset_default_graph()\n" in (tmp_path / "main.py").read_text()


def test_a_bucketing_module_builds_its_symbol(tmp_path):
    assert_marked(tmp_path, main="""
        import mxnet as mx
        stack = mx.rnn.SequentialRNNCell()
        stack.add(mx.rnn.LSTMCell(4))
        stack.add(mx.rnn.LSTMCell(4))  # RF102 separate
        def symbol_for(length):
            outputs, _ = stack.unroll(length, mx.sym.Variable("data"), merge_outputs=True)
            return mx.sym.SoftmaxOutput(outputs, name="softmax"), ("data",), ("softmax_label",)
        mx.mod.BucketingModule(symbol_for, default_bucket_key=3)
    """)  # fmt: skip


@pytest.mark.parametrize(
    ("guard", "count"),
    [
        ("if not request.args.get('text'): return 'no text'", 1),
        ("text = json.loads(request.data)\n    if len(text) > 9: return 'refused'", 1),
        ("if not is_built(request.args['model']): return 'built already'", 0),
        ("if 'model' in request.app: return 'built already'", 0),
        ("if request.args['model'] in app.config: return 'built already'", 0),
        ("model = app.config.get(request.args['model'])\n    if model: return 'built already'", 0),
        ("if is_built(): return 'built already'", 0),
    ],
)
def test_two_equal_requests_pass_a_test_of_the_request_alike(guard, count, tmp_path):
    write(tmp_path, main=f"""
import json
import tensorflow as tf
from flask import Flask, request
app = Flask(__name__)
@app.route("/")
def answer():
    {guard}
    return tf.get_variable("table", [3])
""")  # fmt: skip
    assert len(api.check([tmp_path]).findings) == count
