"""Every transformation, before and after, and what holds for all of them."""

import io
import tokenize
from collections import Counter

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from codemods import reuse
from codemods.core.code import Code, File
from codemods.core.nodes import Declined
from codemods.scope import add_scope
from codemods.slicing import owns_comments
from tests.codemods.cases import CASES, flag_scopes, keyword, transformed, untie

LOOKALIKES = [
    "tf1.placeholder(x)",
    "cell = GRUCell(gpu); import copy",
    "with v2.variable_scope(a): x.shape, mx.sym.var(w), td2.RNN",
    "import tensorflow.compat.v1 as old",
    "def f(a, b): {}.format(n) ) ] :",
]


def tokens(text):
    return list(tokenize.generate_tokens(io.StringIO(text).readline))


def comments(text):
    return Counter(token.string for token in tokens(text) if token.type == tokenize.COMMENT)


def code(text):
    ignored = (tokenize.COMMENT, tokenize.NL)
    return [token.string for token in tokens(text) if token.type not in ignored]


@pytest.mark.parametrize("name", CASES)
def test_before_and_after(name):
    change, before, after = CASES[name]
    assert transformed(before, change) == after


@pytest.mark.parametrize("name", CASES)
@settings(derandomize=True, max_examples=12, deadline=None, database=None)
@given(data=st.data())
def test_what_looks_like_code_changes_no_edit_and_no_comment_is_lost(name, data):
    change, before, after = CASES[name]
    lines, lookalike = before.split("\n"), st.sampled_from(LOOKALIKES)
    for end in (t for t in tokens(before) if t.type == tokenize.NEWLINE):
        row, line = end.start[0] - 1, lines[end.start[0] - 1]
        remark = f"# {row}: {data.draw(lookalike)}"
        above = f"{line[: -len(line.lstrip())]}{remark}\n{line}"
        in_a_string = '"""' in line or "'''" in line
        forms = [line, f"{line}  {remark}", *([] if in_a_string else [above])]
        lines[row] = data.draw(st.sampled_from(forms))
    string = f"\n'{data.draw(lookalike)}'\n"
    noisy = "\n".join(lines) + string
    result = transformed(noisy, change)
    assert code(result) == code(after + string)
    assert comments(noisy).keys() == comments(result).keys()


@pytest.mark.parametrize("name", CASES)
@pytest.mark.parametrize("end", ["\n", "\r\n"])
def test_the_bytes_of_python_2_around_an_edit_stay(name, end):
    change, before, after = CASES[name]
    old = "if x:\n    pass\n"
    old += "\x0cif 1 <> 2:\n\tprint `0777L`, ur'é'\n        print >>out, 1,  # no line end"
    if name != "a parameter after *args":
        assert transformed((before + old).replace("\n", end), change) == (after + old).replace(
            "\n", end
        )
    else:
        with pytest.raises(Declined, match="Python 2"):
            transformed(before + old, change)


def test_python_2_stays_inside_an_edit_and_is_never_moved():
    assert transformed("print f(10L, `x`)", keyword) == "print f(10L, `x`, k=v)"
    wrapped = transformed("tf.x\nprint f()", lambda p, e: reuse.reenter_scope(e, [p.line("f")]))
    assert wrapped == "tf.x\nwith tf.variable_scope(tf.get_variable_scope()):\n    print f()"
    with pytest.raises(Declined, match="Python 2"):
        transformed("cell = GRUCell(0777)\nMultiRNNCell([cell] * 2)\n", untie)


@pytest.mark.parametrize(
    "text",
    [
        "cell = GRUCell(2); x = 1\nMultiRNNCell([cell] * 2)",
        "if x: cell = GRUCell(2)\nMultiRNNCell([cell] * 2)",
    ],
)
def test_a_statement_that_shares_its_line_is_declined(text):
    with pytest.raises(Declined):
        transformed(text, untie)


@pytest.mark.parametrize(
    ("branch", "reason"),
    [
        ("if keep:\n    cell = DropoutWrapper(cell)\n    other = DropoutWrapper(other)", "`other`"),
        ("if keep:\n    self.keep = placeholder()\n    cell = DropoutWrapper(cell)", "`self.keep`"),
    ],
)
def test_a_factory_takes_nothing_along_that_other_code_needs(branch, reason):
    with pytest.raises(Declined, match=reason):
        transformed(f"cell = GRUCell(2)\n{branch}\nMultiRNNCell([cell] * 2)\nrun(other)\n", untie)


def test_a_cell_that_the_caller_may_give_gets_no_factory():
    text = "def f(cell):\n    if cell is None:\n        cell = GRUCell(2)\n"
    with pytest.raises(Declined, match="constructed before"):
        transformed(text + "    return MultiRNNCell([cell] * 2)\n", untie)


def test_a_line_after_a_backslash_moves_with_its_statement():
    text = transformed(
        "import tensorflow as tf\ny = \\\n  f(x)\n", lambda p, e: add_scope(e, [p.line("f")], "a")
    )
    assert text.endswith("with tf.variable_scope(a):\n    y = \\\n      f(x)\n")


@pytest.mark.parametrize(
    ("comment", "is_owned"),
    [("x: [batch]", False), ("x:[batch]", False), ("_mask is 0 or 1", False), ("x_size", True)],
)
def test_an_opening_comment_that_names_a_parameter_is_the_functions(comment, is_owned):
    file = File("model.py", f"def f(x, _mask):\n    # {comment}\n    w = make()\n")
    assert owns_comments(Code(file), file.module.body[0].body.body[0]) is is_owned


@pytest.mark.parametrize("header", ["range(9):\n    if t == 1:", "range(9, 0, -1):\n    if t > 1:"])
def test_a_switch_that_outlasts_its_condition_does_not_become_a_flag(header):
    text = f"for t in {header}\n        s.reuse_variables()\n"
    text += "    with variable_scope('a'):\n        f()\n"
    with pytest.raises(Declined, match="stays on"):
        transformed(text, flag_scopes)


@pytest.mark.parametrize(("others", "is_broken"), [(78, True), (99, False)])
def test_a_new_argument_keeps_to_the_line_length_of_the_file(others, is_broken):
    text = ("#" * others + "\n") * 70 + f"f({'a' * 74}, b)\n"
    assert transformed(text, keyword).endswith(",\n  k=v)\n" if is_broken else ", k=v)\n")
