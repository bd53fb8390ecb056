"""What stands around a fault can rule out the usual repair, or the finding."""

import pytest

from codemods.core.editor import Edit
from rewrite import api
from rewrite.engine import candidates
from rewrite.repairs.context import Fix
from tests.support import assert_marked, write

HEAD = """
import tensorflow as tf
x, xs = tf.ones([2, 4]), tf.ones([2, 3, 4])
GRU = tf.nn.rnn_cell.GRUCell
"""
AGAIN = """
def {0}(x, scope="{0}"):
    with tf.variable_scope(scope, reuse=tf.AUTO_REUSE):
        return tf.layers.dense(x, 4, name="out")
first = {0}(x)
second = {0}(tf.layers.dense(first, 4, name="decoder"))  {1}
"""
TABLE = """
def encode(ids, vectors, reuse):
    with tf.variable_scope("encoder", reuse=reuse):
        return tf.layers.dense(tf.gather(tf.Variable(vectors), ids), 4, name="fc")
left = encode(tf.constant([0]), english, False)
right = encode(tf.constant([1]), {}, True)  {}
"""
FOLDS = """
def fit():
    out = tf.layers.dense(tf.placeholder(tf.float32, [None, 4]), 2, name="fc")
    with tf.Session() as session:
        session.run(tf.global_variables_initializer())
{}
    for fold in range(3):
        fit()
"""


@pytest.mark.parametrize(
    "program",
    [
        AGAIN.format("vgg", ""),
        AGAIN.format("dense_layer", "# RF107 separate"),
        TABLE.format("german", ""),
        TABLE.format("english", "# RF106 share"),
    ],
    ids=["a network run again", "a layer run again", "two tables", "one table"],
)
def test_the_findings(program, tmp_path):
    assert_marked(tmp_path, main=HEAD + program)


def repaired(folder, program):
    write(folder, main=HEAD + program)
    findings = api.fix([folder], api.Options(verify=False)).findings
    return (folder / "main.py").read_text(), "".join(f.declined or "" for f in findings)


@pytest.mark.parametrize(
    ("around", "is_reset"),
    [
        ("if True:", True),
        ("with tf.Graph().as_default():", False),
        ("best = tf.argmax(tf.placeholder(tf.float32, [2]))\nif True:", False),
    ],
)
def test_a_graph_that_is_still_needed_is_not_reset(around, is_reset, tmp_path):
    text, declined = repaired(tmp_path, FOLDS.format(around))
    assert ("reset_default_graph" in text, declined) == (is_reset, "")


def test_a_new_graph_would_lose_the_scope_around_the_folds(tmp_path):
    text, declined = repaired(tmp_path, FOLDS.format('with tf.variable_scope("net"):'))
    assert "is open on the old graph" in declined, text


def test_a_new_graph_has_to_hold_the_initializer(tmp_path):
    text, declined = repaired(tmp_path, """
def build():
    return tf.layers.dense(tf.placeholder(tf.float32, [None, 4]), 2, name="fc")
with tf.Graph().as_default():
    for fold in range(3):
        out = build()
        tf.Session().run(tf.global_variables_initializer())
""")  # fmt: skip
    assert "def build():\n    return" in text, declined


def test_a_cell_on_the_object_whose_weights_are_listed_is_left(tmp_path):
    _, declined = repaired(tmp_path, """
class Tagger:
    def __init__(self):
        self.cell = GRU(4)
    def build(self):
        out, _ = tf.nn.bidirectional_dynamic_rnn(self.cell, self.cell, xs, dtype=tf.float32)
        tf.train.AdamOptimizer().minimize(tf.concat(out, 2), var_list=self.cell.trainable_weights)
Tagger().build()
""")  # fmt: skip
    assert "would leave out a new cell's" in declined


def test_a_cell_whose_weights_are_listed_for_training_is_left(tmp_path):
    _, declined = repaired(tmp_path, """
cell = GRU(4)
out, _ = tf.nn.bidirectional_dynamic_rnn(cell, cell, xs, dtype=tf.float32)
tf.train.AdamOptimizer().minimize(tf.concat(out, 2), var_list=cell.trainable_weights)
""")  # fmt: skip
    assert "would leave out a new cell's" in declined


def test_two_stacks_of_one_cell_are_not_parted(tmp_path):
    _, declined = repaired(tmp_path, """
class Model:
    def __init__(self):
        self.cell = GRU(4)
    def decode(self, scope):
        stack = tf.nn.rnn_cell.MultiRNNCell([self.cell] * 2)
        return tf.nn.dynamic_rnn(stack, xs, dtype=tf.float32, scope=scope)
model = Model()
model.decode("train"), model.decode("infer")
""")  # fmt: skip
    assert "would no longer share" in declined


@pytest.mark.parametrize(
    ("program", "wanted"),
    [
        ("""
cell = GRU(config.width)
config.width *= 2
tf.nn.bidirectional_dynamic_rnn(cell, cell, xs, dtype=tf.float32)
""", "copy.deepcopy(cell)"),
        ("""
class Tagger:
    def __init__(self, width):
        self.width = width
        self.cell = GRU(self.width)
        self.width = 2 * width
    def build(self):
        return tf.nn.bidirectional_dynamic_rnn(self.cell, self.cell, xs, dtype=tf.float32)
Tagger(4).build()
""", "self.cell_bw = GRU(self.width)\n        self.width = 2"),
    ],
    ids=["a setting", "an attribute"],
)  # fmt: skip
def test_a_new_cell_has_the_width_of_the_first(program, wanted, tmp_path):
    assert wanted in repaired(tmp_path, program)[0]


def test_a_plain_variable_does_not_take_its_scopes_regularizer(tmp_path):
    text, declined = repaired(tmp_path, """
def net(x):
    return x * tf.get_variable("w", [4]) + tf.Variable(tf.zeros([4]), name="b")
with tf.variable_scope("twin", regularizer=tf.nn.l2_loss) as scope:
    left = net(x)
    scope.reuse_variables()
    gap = left - net(-x)
""")  # fmt: skip
    assert 'get_variable("b"' not in text, declined


@pytest.mark.parametrize(
    ("old", "new", "reason"),
    [
        ('"head"', 'prefix + "head"', "`prefix` would not be defined"),
        ("y, 2)", "y)", "`layer` would be called without `width`"),
        ('"head"', 'tf.get_variable_scope() + "_2"', "a scope object would be added to a string"),
    ],
)
def test_an_edit_that_python_would_stop_at_is_not_offered(old, new, reason, tmp_path, monkeypatch):
    source = """import tensorflow as tf
def layer(name, x, width):
    return tf.layers.dense(x, width, name=name)
y = layer("head", tf.zeros([1, 3]), 4)
layer("head", y, 2)
"""
    write(tmp_path, main=source)
    start = source.rindex(old)
    edit = Edit(str(tmp_path / "main.py"), start, start + len(old), new)
    monkeypatch.setattr(candidates, "fixes", lambda *_: iter([Fix("an edit", (edit,))]))
    (finding,) = api.plan([tmp_path]).findings
    assert (finding.repairs, finding.declined) == ((), f"no repair fits this code: {reason}")


def test_a_name_from_a_star_import_counts_as_defined(tmp_path):
    write(tmp_path, main="""
        import tensorflow as tf
        from tensorflow import *
        def critic(x, reuse=False):
            with tf.variable_scope("critic"):
                if reuse:
                    tf.get_variable_scope().reuse_variables()
                    x = stop_gradient(x)
                return tf.layers.dense(x, 1, name="out")
        gap = critic(tf.ones([1, 3])) - critic(tf.zeros([1, 3]))
    """)  # fmt: skip
    assert (
        "critic(tf.zeros([1, 3]), reuse=True)" in api.plan([tmp_path]).findings[0].repairs[0].diff
    )
