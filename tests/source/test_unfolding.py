"""Statements that share a line get the repair that they would get on lines of their own."""

import ast
import random
import re

import pytest

from rewrite import api
from rewrite.source.file import SourceFile
from rewrite.source.unfolding import Unfolded
from tests.support import BROKEN, each, write

UNBUILT = api.Options(verify=False)
SIMPLE = (ast.Assign, ast.AugAssign, ast.Expr, ast.Return)


def folded(text, dice):
    """The same program, with some lines joined to the one before."""
    lines, tree = text.split("\n"), ast.parse(text)
    simple = (n for n in ast.walk(tree) if isinstance(n, SIMPLE) and n.lineno == n.end_lineno)
    for number in sorted({node.lineno for node in simple}, reverse=True):
        before = lines[number - 2]
        if number > 1 and "#" not in before and dice.random() < 0.5:
            joined = before + (" " if before.endswith(":") else "; ") + lines[number - 1].lstrip()
            tried = [*lines[: number - 2], joined, *lines[number:]]
            lines = tried if meaning("\n".join(tried)) == ast.dump(tree) else lines
    return "\n".join(lines)


def meaning(text):
    try:
        return ast.dump(ast.parse(text))
    except SyntaxError:
        return None


def repaired(folder):
    api.fix([folder], UNBUILT)
    return {path.name: meaning(path.read_bytes()) for path in folder.glob("*.py")}


@each(BROKEN, one_in=2)
def test_a_fixture_with_joined_lines_gets_the_same_repair(fixture, tmp_path):
    clean, joined = (fixture.copy(tmp_path / name) for name in ("clean", "joined"))
    for path in joined.glob("*.py"):
        if meaning(text := path.read_text()):
            path.write_text(folded(text, random.Random(fixture.name)))
    assert repaired(joined) == repaired(clean)


def test_a_line_is_unfolded_only_if_the_repair_needs_the_room(tmp_path):
    write(tmp_path, main="""
        import tensorflow as tf
        class Net(tf.keras.Model):
            def __init__(self): super().__init__(); self.out = tf.keras.layers.Dense(2)
            def call(self, x): return self.out(tf.keras.layers.Dense(8)(x))
        Net()(tf.ones((4, 3)))
    """)  # fmt: skip
    api.fix([tmp_path], UNBUILT)
    text = (tmp_path / "main.py").read_text()
    assert "    def __init__(self):\n        super().__init__()\n" in text
    assert "    def call(self, x): return self.out(self.dense(x))\n" in text


@pytest.mark.parametrize(
    "wrapping", ["if drops: cell = {}", "print(drops); cell = {}", "cell, drops = {}, 1"]
)
def test_no_wrapper_of_a_cell_is_lost(tmp_path, wrapping):
    write(tmp_path, main=f"""
        import tensorflow as tf
        def stack(drops):
            cell = tf.nn.rnn_cell.GRUCell(5)
            {wrapping.format("tf.nn.rnn_cell.DropoutWrapper(cell, 0.5)")}
            return tf.nn.rnn_cell.MultiRNNCell([cell] * 3)
        tf.nn.dynamic_rnn(stack(True), tf.zeros([2, 7, 5]), dtype=tf.float32)
    """)  # fmt: skip
    api.fix([tmp_path], UNBUILT)
    (item,) = re.findall(r"MultiRNNCell\(\[(.*)", (tmp_path / "main.py").read_text())
    assert re.match(r"make_cell\(\)|copy.deepcopy\(cell\)|[\w.]+DropoutWrapper", item)


def test_lines_keep_the_numbers_that_the_user_sees():
    unfolded = Unfolded(SourceFile("a.py", b"a; b\nif c: d\nelse: e; f\ng\n"))
    assert unfolded.text == "a\nb\nif c:\n    d\nelse:\n    e\n    f\ng\n"
    assert unfolded.added_lines == [2, 4, 6, 7]


def test_a_body_after_a_backslash_is_left_as_it_is():
    text = "if a: \\\n  b; c\n"
    assert Unfolded(SourceFile("a.py", text.encode())).text == text


def test_a_docstring_has_no_say_in_the_indentation():
    text = '"""\nUsage:\n  run\n"""\nif a: b\ndef f():\n\tpass\n'
    assert "if a:\n\tb\n" in Unfolded(SourceFile("a.py", text.encode())).text
