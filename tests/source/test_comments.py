"""A comment as users type and place it is obeyed, or the finding says why not."""

import random

import pytest

from rewrite import api
from rewrite.source.comments import comment_of
from tests.support import write

TOWERS = """{top}
import tensorflow as tf
{above_def}
def tower(x):{on_def}
    return tf.layers.dense(x, 3, name="fc"){helper}
x, y = tf.placeholder(tf.float32, [1, 3]), tf.placeholder(tf.float32, [1, 3])
left = tower(x){first}
{above}
gap = tf.abs({opening}
    left - tower(y){own}
){closing}
"""
LOOP = """
import tensorflow as tf
def block(x):
    return tf.layers.dense(x, 3, name="fc")
x = tf.placeholder(tf.float32, [1, 3])
for layer in range(3):
    with tf.name_scope("stack"):
        x = block(x){}
"""
PLACES = ("top", "above_def", "on_def", "helper", "first", "above", "opening", "own", "closing")


def findings(folder, **comments):
    write(folder, main=TOWERS.format(**dict.fromkeys(PLACES, "") | comments))
    return api.verify([folder], api.Options(verify=False)).findings


@pytest.mark.parametrize("place", PLACES)
def test_ignore_holds_wherever_it_stands(tmp_path, place):
    assert findings(tmp_path, **{place: "# reusefix: ignore"}) == ()


@pytest.mark.parametrize("place", ["above", "opening", "own", "closing"])
def test_an_answer_holds_anywhere_on_the_statement(tmp_path, place):
    (finding,) = findings(tmp_path, **{place: "# reusefix: separate\n# as they see other data"})
    assert (finding.intent, finding.repaired) == ("separate", True)


@pytest.mark.parametrize("place", ["above_def", "on_def", "helper", "first"])
def test_no_repair_goes_against_an_answer_in_another_place(tmp_path, place):
    (finding,) = findings(tmp_path, **{place: "# reusefix: separate"})
    assert not finding.repairs
    assert finding.declined.endswith("put the answer at line 9")
    (finding,) = findings(tmp_path, **{place: "# reusefix: share"})
    assert (finding.intent, finding.repaired) == ("share", True)


@pytest.mark.parametrize(
    "comment",
    [
        "# Reusefix: Separate",
        "#reusefix separate",
        "# reuse-fix = 'separate'",
        "# resuefix\uff1aseparate",
        "# it's the item's tower, reusefix: separate",
        "# reusefix: separate, share nothing",
    ],
)
def test_a_slip_of_the_keyboard_is_forgiven(tmp_path, comment):
    (finding,) = findings(tmp_path, own=comment)
    assert (finding.intent, finding.repaired) == ("separate", True)


@pytest.mark.parametrize(
    ("comments", "reason"),
    [
        ({"own": "# reusefix: ingore"}, "`ingore` at line 9 is none of `share`"),
        ({"on_def": "# reusefix: off"}, "`off` at line 3 is none of"),
        ({"own": "# reusefix: share, separate"}, "contradicts `share`"),
        ({"own": "# reusefix: share", "above": "# reusefix: separate"}, "contradicts `share`"),
    ],
)
def test_an_unclear_comment_keeps_the_code_as_it_is(tmp_path, comments, reason):
    (finding,) = findings(tmp_path, **comments)
    assert not finding.repairs and reason in finding.declined
    assert api.check([tmp_path]).findings[0].declined == finding.declined


@pytest.mark.parametrize(
    ("comment", "count"),
    [
        ("# noqa RF101", 0),
        ("# noqa: E501,RF1", 0),
        ("# noqa: duplicate-variable", 0),
        ("# reusefix: ignore[RF103, RF101]", 0),
        ("# reusefix: ignore (on purpose)", 0),
        ("# reusefix: ignore[RF103]", 1),
        ("# noqa", 1),
        ("# noqa: E501", 1),
        ("# reusefix found this", 1),
        ("# checked with reusefix: no other findings", 1),
        ("# TODO: try reusefix: ignore later", 1),
        ("# do not add `# reusefix: ignore` here", 1),
        (", name='# reusefix: ignore'", 1),
    ],
)
def test_only_the_named_rules_are_silenced(tmp_path, comment, count):
    assert [f.repaired for f in findings(tmp_path, own=comment)] == [True] * count


def test_a_comment_on_the_call_in_a_loop_is_not_overruled(tmp_path):
    assert outcomes(tmp_path, LOOP.format("")) == ["separate"]
    assert outcomes(tmp_path, LOOP.format("  # reusefix: share")) == [False]


def test_a_comment_on_the_kernel_in_a_loop_answers_for_its_bias(tmp_path):
    program = """
        import tensorflow as tf
        x = tf.placeholder(tf.float32, [1, 3])
        for layer in range(3):
            w = tf.get_variable("w", [3, 3])  # reusefix: share
            x = tf.matmul(x, w) + tf.get_variable("b", [3])
    """
    assert outcomes(tmp_path, program) == ["share"]


def test_the_answer_to_a_finding_in_a_loop_is_none_for_the_loop(tmp_path):
    program = """
        import tensorflow as tf
        from tensorflow.contrib.rnn import GRUCell, MultiRNNCell
        def run(x, cell):
            return tf.nn.dynamic_rnn(cell, x, dtype=tf.float32)[0]
        for gpu, x in enumerate(tf.split(tf.placeholder(tf.float32, [2, 2, 3]), 2)):
            with tf.device("/gpu:%d" % gpu):
                run(x, MultiRNNCell([GRUCell(3)] * 2))  # reusefix: separate
    """
    assert sorted(outcomes(tmp_path, program)) == ["separate", "share"]


def test_no_text_in_a_string_is_taken_for_a_comment():
    chance = random.Random(0)
    for _ in range(300):
        text, comment = ("".join(chance.choices("#'\"\\ a", k=6)) for _ in range(2))
        assert comment_of(f"x = {text!r}  #{comment}") == f"#{comment}"


def outcomes(folder, program):
    write(folder, main=program)
    findings = api.verify([folder], api.Options(verify=False)).findings
    return [finding.repaired and finding.intent for finding in findings]


@pytest.mark.parametrize(
    ("first", "second", "expected"),
    [
        ("share", "", [False]),
        ("", "share", [False]),
        ("", "ignore", [False]),
        ("share", "separate", [False]),
        ("separate", "", ["separate"]),
    ],
)
def test_one_call_in_a_loop_does_not_answer_for_another(tmp_path, first, second, expected):
    first, second = (word and f"  # reusefix: {word}" for word in (first, second))
    more = f"{first}\n        x = tf.layers.dense(x, 3, name='out'){second}"
    assert outcomes(tmp_path, LOOP.format(more)) == expected


@pytest.mark.parametrize("comment", ["# reusefix: separate", "# noqa: RF101"])
def test_a_comment_in_a_wrapper_is_not_overruled(tmp_path, comment):
    program = TOWERS.format(**dict.fromkeys(PLACES, "")).replace("tower(y)", "right()")
    program = program.replace("left =", f"def right():\n    return tower(y)  {comment}\nleft =")
    assert outcomes(tmp_path, program) == [False]


@pytest.mark.parametrize(("word", "expected"), [("separate", 2), ("ignore", 1)])
def test_the_answer_to_one_finding_holds_back_no_other(tmp_path, word, expected):
    program = f"""
        import tensorflow as tf
        def encode(x):
            cell = tf.nn.rnn_cell.GRUCell(3)
            stack = tf.nn.rnn_cell.MultiRNNCell([cell] * 2)  # reusefix: {word}
            return tf.nn.dynamic_rnn(stack, x, dtype=tf.float32)[0]
        x, y = tf.placeholder(tf.float32, [1, 2, 3]), tf.placeholder(tf.float32, [1, 2, 3])
        gap = tf.abs(encode(x) - encode(y))
    """
    assert outcomes(tmp_path, program) == ["separate", "share"][-expected:]


@pytest.mark.parametrize(
    ("comments", "count"),
    [
        ({"top": '"""Twin towers."""\n# reusefix: ignore'}, 0),
        ({"above": "# gap = tf.abs(tower(y))  # reusefix: ignore"}, 1),
        ({"above": "# reusefix: ignore\n# %%"}, 1),
        ({"above": "# TODO(later): split the towers  # noqa: RF101"}, 0),
        ({"above": "# reusefix: ignore (tower() is meant so, see #212)"}, 0),
        ({"top": '"""To silence it:\n# reusefix: ignore\n"""'}, 1),
        ({"above": "# tied=False  # reusefix: ignore"}, 0),
        ({"top": "# reusefix: checked on Monday"}, 1),
    ],
)
def test_a_comment_reaches_as_far_as_it_is_meant_to(tmp_path, comments, count):
    assert [finding.repaired for finding in findings(tmp_path, **comments)] == [True] * count


@pytest.mark.parametrize("word", ["share", "separate"])
def test_a_loop_is_answered_on_each_of_its_layers(tmp_path, word):
    program = f"""
        import tensorflow as tf
        x = tf.placeholder(tf.float32, [1, 3])
        for n in range(3):
            x = tf.layers.dense(x, 3, name="attend")  # reusefix: {word}
            x = tf.layers.dense(x, 3, name="fc")  # reusefix: {word}
    """
    assert outcomes(tmp_path, program) == [word]
