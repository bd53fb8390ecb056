"""A cell that several RNNs take: who goes on sharing once it is untied."""

import textwrap

import pytest

from rewrite import api
from tests.support import TF1, assert_marked, assert_repairs, observe, write

pytestmark = pytest.mark.usefixtures("warm")

HEAD = """
import tensorflow as tf
from tensorflow.contrib import rnn, seq2seq
both, run = tf.nn.bidirectional_dynamic_rnn, tf.nn.dynamic_rnn
q, p, wide, wider = (tf.ones([2, 3, n]) for n in (4, 4, 7, 9))
"""


def program(text):
    return HEAD + textwrap.dedent(text)


def cells_in(folder):
    seen = observe(TF1, folder, "main.py")
    assert not seen["error"]
    return sorted(name.partition("/gru")[0] for name, _ in seen["parameters"] if "gates/k" in name)


ONE_PAIR = ["bidirectional_rnn/bw", "bidirectional_rnn/fw"]
TWO_STACKS = [f"{s}/multi_rnn_cell/cell_{n}" for s in ("dec/decoder", "enc") for n in (0, 1)]
TWO_PLAIN_STACKS = [f"{s}/multi_rnn_cell/cell_{n}" for s in "ab" for n in (0, 1)]
UNTIED = {
    "calls in one scope share each direction": (ONE_PAIR, """
        cell = rnn.GRUCell(4)
        a = both(cell, cell, q, dtype=tf.float32)
        b = both(cell_bw=cell, cell_fw=cell, inputs=p, dtype=tf.float32)"""),
    "so do the passes of a loop": (ONE_PAIR, """
        def encode(keep):
            cell = rnn.GRUCell(4)
            if keep < 1:
                cell = rnn.DropoutWrapper(cell, keep)
            return [both(cell, cell, x, dtype=tf.float32) for x in (q, p)]
        encode(0.5)"""),
    "and the methods of a class": (ONE_PAIR, """
        class Reader:
            def __init__(self):
                self.cell = rnn.GRUCell(4)
            def question(self):
                return both(self.cell, self.cell, q, dtype=tf.float32)
            def passage(self):
                return both(self.cell, self.cell, p, dtype=tf.float32)
        reader = Reader()
        a, b = reader.question(), reader.passage()"""),
    "a stack that the build does not get to is untied too": (TWO_PLAIN_STACKS, """
        def stack():
            return rnn.MultiRNNCell([rnn.GRUCell(4)] * 2)
        a = run(stack(), wide, dtype=tf.float32, scope="a")
        b = run(stack(), wide, dtype=tf.float32, scope="b")"""),
    "each width gets a cell": (["chars", "tags", "words"], """
        cell = rnn.GRUCell(4)
        a = run(cell, q, dtype=tf.float32, scope="words")
        b = run(cell, wide, dtype=tf.float32, scope="tags")
        c = run(cell, wider, dtype=tf.float32, scope="chars")"""),
    "a decoder that reads the encoder's state too": (["dec/rnn", "enc/rnn"], """
        cell = rnn.GRUCell(4)
        with tf.variable_scope("enc"):
            _, state = run(cell, q, dtype=tf.float32)
        with tf.variable_scope("dec"):
            run(cell, tf.concat([p, tf.stack([state] * 3, 1)], 2), initial_state=state)"""),
    "a decoder gets a whole stack, which its two modes share": (TWO_STACKS, """
        cell = rnn.MultiRNNCell([rnn.GRUCell(4) for _ in range(2)])
        _, state = run(cell, q, dtype=tf.float32, scope="enc")
        with tf.variable_scope("dec"):
            taught = seq2seq.TrainingHelper(wide, [3, 3])
            a = seq2seq.dynamic_decode(seq2seq.BasicDecoder(cell, taught, state))
            greedy = seq2seq.GreedyEmbeddingHelper(tf.ones([4, 7]), [0, 0], 1)
            b = seq2seq.dynamic_decode(seq2seq.BasicDecoder(cell, greedy, state))"""),
}  # fmt: skip


@pytest.mark.parametrize("name", UNTIED)
def test_untied(tmp_path, name):
    cells, text = UNTIED[name]
    assert_repairs(tmp_path, main=program(text))
    assert cells_in(tmp_path) == cells


def test_two_later_uses_of_one_width_may_or_may_not_be_meant_to_share(tmp_path):
    write(tmp_path, main=program("""
        cell = rnn.GRUCell(4)
        a = run(cell, q, dtype=tf.float32, scope="words")
        b = run(cell, wide, dtype=tf.float32, scope="tags")
        c = run(cell, wide * 2, dtype=tf.float32, scope="chars")"""))  # fmt: skip
    (finding,) = api.fix([tmp_path], api.Options(python=TF1)).findings
    assert "two widths" in finding.message and not finding.repaired


def test_two_widths_in_one_scope_may_be_a_wrong_input(tmp_path):
    write(tmp_path, main=program("""
        cell = rnn.GRUCell(4)
        projected = tf.layers.dense(wide, 4)
        _, a = run(cell, q, dtype=tf.float32)
        _, b = run(cell, wide, dtype=tf.float32)
        distance = tf.norm(a - b)"""))  # fmt: skip
    (finding,) = api.fix([tmp_path], api.Options(python=TF1)).findings
    assert finding.intent is None and not finding.repaired


def test_a_state_of_the_wrong_size_is_no_tied_cell(tmp_path):
    write(tmp_path, main=program("""
        cell = rnn.GRUCell(4)
        a = run(cell, q, dtype=tf.float32, scope="words")
        b = run(cell, p, initial_state=tf.ones([2, 5]), scope="tags")"""))  # fmt: skip
    assert api.fix([tmp_path], api.Options(python=TF1)).findings == ()


def test_a_function_that_cannot_take_two_layers_is_compared_as_far_as_it_goes(tmp_path):
    write(tmp_path, model="""
        import tensorflow as tf
        def classify(layers=1):
            cell = tf.nn.rnn_cell.LSTMCell(4)
            if layers > 1:
                cell = tf.nn.rnn_cell.MultiRNNCell([cell] * layers)
            _, state = tf.nn.dynamic_rnn(cell, tf.ones([2, 3, 4]), dtype=tf.float32)
            return state.h
    """)  # fmt: skip
    (finding,) = api.fix([tmp_path], api.Options(python=TF1)).findings
    assert finding.repaired
    assert any("with or without the repair" in note for note in finding.repairs[0].verdict.notes)


def test_an_rnn_with_no_layer_after_it_is_run(tmp_path):
    write(tmp_path, main=program("""
        cell = rnn.GRUCell(4)
        loss = tf.reduce_sum(both(cell, cell, q, dtype=tf.float32)[1])"""))  # fmt: skip
    (finding,) = api.verify([tmp_path], api.Options(python=TF1)).findings
    assert "2 outputs and 8 gradients agree" in finding.repairs[0].verdict.notes[0]


def test_a_tie_that_the_graph_asserts_is_kept(tmp_path):
    write(tmp_path, main=program("""
        cell = rnn.GRUCell(4)
        x = tf.random_normal([2, 3, 4])
        score = sum(both(cell, cell, x, dtype=tf.float32)[1])
        flipped = sum(both(cell, cell, x[:, ::-1], dtype=tf.float32)[1])
        with tf.control_dependencies([tf.assert_near(score, flipped, atol=1e-3, message="alike")]):
            loss = tf.reduce_sum(score)"""))  # fmt: skip
    findings = api.fix([tmp_path], api.Options(python=TF1)).findings
    assert findings and not any(finding.repaired for finding in findings)
    assert findings[0].repairs[0].verdict.reason.endswith("no longer holds: alike")


def test_an_assertion_that_made_up_inputs_break_refutes_nothing(tmp_path):
    assert_repairs(tmp_path, main=program("""
        cell = rnn.GRUCell(4)
        x = tf.placeholder(tf.float32, [2, 3, 4])
        with tf.control_dependencies([tf.assert_greater(x, 100.0)]):
            loss = tf.reduce_sum(both(cell, cell, x * 2, dtype=tf.float32)[1])"""))  # fmt: skip


@pytest.mark.parametrize(("hook", "stays"), [("pass", False), ("print('ready')", True)])
def test_no_cell_is_kept_only_to_be_asked_for_its_size(tmp_path, hook, stays):
    text = assert_repairs(tmp_path, main=program(f"""
        class Base:
            def __init__(self, units):
                self.units = units
                self.prepare()
            def prepare(self):
                {hook}
        class Reader(Base):
            def prepare(self):
                "Makes the cell."
                start = tf.ones_initializer()
                self.gru = rnn.GRUCell(self.units, kernel_initializer=start)
            def width(self):
                return 2 * self.gru.output_size
            def read(self, x, scope, reuse):
                with tf.variable_scope(scope, reuse=reuse):
                    return both(self.gru, self.gru, x, dtype=tf.float32)
        reader = Reader(4)
        for scope, reuse in [("attend", False), ("attend", True), ("compare", False)]:
            reader.read(q, scope, reuse)
        assert reader.width() == 8"""))  # fmt: skip
    assert "return 2 * self.units" in text and "self.gru" not in text and "start" not in text
    assert ("Makes the cell" in text) == stays


def test_calls_in_scopes_of_their_own_may_be_a_siamese_pair(tmp_path):
    main = program("""
        cell = rnn.GRUCell(4)
        a = both(cell, cell, q, dtype=tf.float32, scope="q")
        b = both(cell, cell, p, dtype=tf.float32, scope="p")""")  # fmt: skip
    write(tmp_path, main=main)
    assert {finding.intent for finding in api.check([tmp_path]).findings} == {None}
    assert_repairs(tmp_path, intent="separate", main=main)
    assert cells_in(tmp_path) == ["p/bw", "p/fw", "q/bw", "q/fw"]


def test_a_call_that_was_not_built_gets_the_same_pair(tmp_path):
    text = assert_repairs(tmp_path, main=program("""
        import os
        cell = rnn.GRUCell(4)
        a = both(cell, cell, q, dtype=tf.float32)
        if os.environ.get("PAIRS"):
            b = both(cell, cell, p, dtype=tf.float32)"""))  # fmt: skip
    assert text.count("both(cell, cell_bw, ") == 2


ENCODER = 'cell = rnn.GRUCell(4)\nrun(cell, q, dtype=tf.float32, scope="enc")\n'
DECODER = 'run(cell, wide, dtype=tf.float32, scope="dec")\n'
EITHER_CELL = {
    "another name": ENCODER + "parts = {'encoder': cell}\n" + DECODER,
    "a branch": ENCODER + "if q is None:\n    run(cell, p, dtype=tf.float32)\n" + DECODER,
    "an attribute": """
        class Model:
            def __init__(self, keep):
                cell = rnn.GRUCell(4)
                if keep < 1:
                    cell = rnn.DropoutWrapper(cell, keep)
                self.cell = cell
                self.outputs = [both(cell, cell, x, dtype=tf.float32) for x in (q, p)]
        Model(0.5)""",
}  # fmt: skip


def test_the_first_cell_is_still_asked_for_its_weights(tmp_path):
    main = program(ENCODER + "frozen = cell.trainable_weights\n" + DECODER)
    assert "frozen = cell.trainable_weights" in assert_repairs(tmp_path, main=main)


@pytest.mark.parametrize("name", EITHER_CELL)
def test_what_might_mean_either_cell_is_not_given_the_new_one(tmp_path, name):
    write(tmp_path, main=program(EITHER_CELL[name]))
    findings = api.fix([tmp_path], api.Options(python=TF1)).findings
    assert findings and not any(finding.repaired for finding in findings)


def test_what_a_base_class_or_another_method_reads_is_kept(tmp_path):
    text = assert_repairs(tmp_path, base="""
        class Base:
            def step(self, x, state):
                return self.gru(x, state), self.start
    """, main=program("""
        from base import Base
        class Reader(Base):
            def __init__(self):
                self.start = start = tf.ones_initializer()
                self.gru = rnn.GRUCell(4,
                                       kernel_initializer=start)
            def read(self, x, scope, reuse):
                with tf.variable_scope(scope, reuse=reuse):
                    return both(self.gru, self.gru, x, dtype=tf.float32)
        reader = Reader()
        for scope, reuse in [("attend", False), ("attend", True), ("compare", False)]:
            reader.read(q, scope, reuse)"""))  # fmt: skip
    assert "self.gru = " in text and "self.start = " in text


def test_a_stack_of_two_way_rnns_has_a_scope_for_each_layer(tmp_path):
    write(tmp_path, main=program("""
        def encode(x, scope=None):
            fw, bw = [rnn.GRUCell(4) for _ in range(2)], [rnn.GRUCell(4) for _ in range(2)]
            return rnn.stack_bidirectional_dynamic_rnn(fw, bw, x, dtype=tf.float32, scope=scope)
        encode(q), encode(p, "other")
        encode(p)"""))  # fmt: skip
    (finding,) = api.check([tmp_path]).findings
    assert finding.location.text == "encode(p)"
    assert api.fix([tmp_path], api.Options(python=TF1, intent="share")).findings[0].repaired
    names = [name for name, _ in observe(TF1, tmp_path, "main.py")["parameters"]]
    assert set(finding.variables) == {name for name in names if not name.startswith("other/")}


@pytest.mark.parametrize("width", [3, 4])
def test_two_stacks_of_one_cell_for_the_two_directions_are_one_repair(tmp_path, width):
    text = assert_repairs(tmp_path, main=f"""
        import tensorflow as tf
        def tagger(layers=2):
            x = tf.placeholder(tf.float32, [None, 5, {width}])
            cell = tf.nn.rnn_cell.GRUCell(4)
            fw = tf.nn.rnn_cell.MultiRNNCell([cell] * layers)
            bw = tf.nn.rnn_cell.MultiRNNCell([cell] * layers)
            return tf.nn.bidirectional_dynamic_rnn(fw, bw, x, dtype=tf.float32)
        for reuse in (False, True):
            with tf.variable_scope("model", reuse=reuse):
                tagger()
    """)  # fmt: skip
    assert text.count("([tf.nn.rnn_cell.GRUCell(4) for _ in range(layers)])") == 2
    assert "cell = " not in text


@pytest.mark.parametrize(
    "remark", ["reusefix: share", "noqa: RF103", "both directions share their weights"]
)
def test_directions_that_are_said_to_share_are_not_untied_with_their_layers(tmp_path, remark):
    write(tmp_path, main=f"""
        import tensorflow as tf
        cell = tf.nn.rnn_cell.GRUCell(4)
        fw = tf.nn.rnn_cell.MultiRNNCell([cell] * 2)
        bw = tf.nn.rnn_cell.MultiRNNCell([cell] * 2)
        tf.nn.bidirectional_dynamic_rnn(fw, bw, tf.ones([1, 5, 4]), dtype=tf.float32)  # {remark}
    """)  # fmt: skip
    assert [finding.intent for finding in api.check([tmp_path]).findings] == [None]


def test_a_tie_whose_other_branch_makes_a_cell_for_each_layer_may_be_meant(tmp_path):
    assert_marked(tmp_path, main="""
        import tensorflow as tf
        def stack(depth, universal):
            if universal:
                cells = [tf.nn.rnn_cell.GRUCell(4)] * depth
            else:
                cells = [tf.nn.rnn_cell.GRUCell(4) for _ in range(depth)]
            return tf.nn.rnn_cell.MultiRNNCell(cells)  # RF103 choice
    """)  # fmt: skip


def test_two_stacks_that_share_a_cell_do_not_each_get_copies(tmp_path):
    write(tmp_path, main=program("""
        cell = rnn.GRUCell(4)
        dropped = rnn.DropoutWrapper(cell, output_keep_prob=0.5)
        training = rnn.MultiRNNCell([dropped] * 2)
        testing = rnn.MultiRNNCell([cell] * 2)
        run(training, q, dtype=tf.float32), run(testing, p, dtype=tf.float32)
    """))  # fmt: skip
    report = api.fix([tmp_path], api.Options(verify=False))
    assert not report.changes
    assert ["two stacks hold this cell" in f.declined for f in report.findings] == [True, True]


PAIR = "fw, bw = rnn.GRUCell(4), rnn.GRUCell(4)\n"


def test_a_pair_of_cells_that_serves_every_layer(tmp_path):
    assert_repairs(tmp_path, main=program("""
        fw = rnn.GRUCell(4)
        bw = rnn.GRUCell(4)
        for layer in range(3):
            q = tf.concat(both(fw, bw, q, dtype=tf.float32)[0], 2)
    """))  # fmt: skip
    assert len(cells_in(tmp_path)) == 6


@pytest.mark.parametrize(
    "second",
    [
        "both(fw, bw, p, dtype=tf.float32, scope='p')",
        "both(fw, bw, out[0], initial_state_fw=state[0], initial_state_bw=state[1], scope='p')",
        "both(fw, bw, q[:, ::-1], dtype=tf.float32, scope='p')",
        "both(fw, bw, out[0] + p, dtype=tf.float32, scope='p')",
        "with tf.variable_scope('', reuse=True):\n for layer in 1, 2: q = both(fw, bw, q)[0][0]",
    ],
    ids=["on another input", "from its own state", "reversed", "with attention", "under reuse"],
)
def test_a_pair_of_cells_that_is_shared(tmp_path, second):
    assert_marked(tmp_path, main=HEAD + f"{PAIR}out, state = both(fw, bw, q, dtype='f')\n{second}")


def test_a_backward_cell_that_is_only_wrapped_is_the_one_that_was_meant(tmp_path):
    write(tmp_path, main="""
        import tensorflow as tf
        def encode(x, keep):
            fw = tf.nn.rnn_cell.LSTMCell(4)
            bw = tf.nn.rnn_cell.LSTMCell(4)
            if keep is not None:
                fw = tf.nn.rnn_cell.DropoutWrapper(fw, output_keep_prob=keep)
                bw = tf.nn.rnn_cell.DropoutWrapper(bw, output_keep_prob=keep)
            return tf.nn.bidirectional_dynamic_rnn(fw, fw, x, dtype=tf.float32)
        encode(tf.ones([1, 2, 3]), 0.5)
    """)  # fmt: skip
    api.fix([tmp_path], api.Options(verify=False))
    assert "bidirectional_dynamic_rnn(fw, bw, x" in (tmp_path / "main.py").read_text()


def test_a_cell_that_is_wrapped_otherwise_is_not_taken_for_the_backward_one(tmp_path):
    write(tmp_path, main="""
        import tensorflow as tf
        cell = tf.nn.rnn_cell.LSTMCell(4)
        decoder = tf.nn.rnn_cell.LSTMCell(8)
        decoder = tf.nn.rnn_cell.DropoutWrapper(decoder, 0.5)
        tf.nn.bidirectional_dynamic_rnn(cell, cell, tf.ones([1, 2, 3]), dtype=tf.float32)
    """)  # fmt: skip
    api.fix([tmp_path], api.Options(verify=False))
    assert (tmp_path / "main.py").read_text().count("LSTMCell(4)") == 2
