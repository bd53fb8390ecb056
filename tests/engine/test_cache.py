"""A run with a `Cache` finds what a run without one finds."""

import random
import textwrap

import pytest

from rewrite import api
from tests.support import BROKEN, write

LIBRARY = """
import tensorflow as tf
from names import pick
TABLE = {}
def register(f):
    TABLE[f.__name__] = f
    return f
class Names:
    def __init__(self):
        self.last = "c"
NAMES = Names()
SECOND = "b"
def third():
    return "d"
@register
def listed():
    return "e"
def model(x):
    x = tf.layers.dense(x, 2, name="a")
    for name in (SECOND, NAMES.last, third(), TABLE["lis" + "ted"](), pick(), later()):
        x = tf.layers.dense(x, 2, name=name)
    return x
"""


def found(path, text, cache=None):
    report = api.check([path], api.Options(buffers={str(path): text}, cache=cache))
    return [(f.rule.code, f.location, f.intent) for f in report.findings]


@pytest.mark.parametrize(
    "edit",
    [
        ('"b"', '"a"'),
        ('"c"', '"a"'),
        ('"d"', '"a"'),
        ('"e"', '"a"'),
        ("name=name", 'name="a"'),
        ("def third", 'def later():\n    return "a"\ndef third'),
    ],
)
def test_an_edit_reaches_a_function_that_was_quiet(tmp_path, edit):
    write(tmp_path, names='def pick():\n    return "f"\n')
    path, cache = tmp_path / "library.py", api.Cache()
    assert not found(path, LIBRARY, cache)
    assert found(path, LIBRARY.replace(*edit), cache) == found(path, LIBRARY.replace(*edit)) != []


def test_an_edit_to_another_file_reaches_it_too(tmp_path):
    write(tmp_path, names='def pick():\n    return "f"\n')
    path, cache = tmp_path / "library.py", api.Cache()
    assert not found(path, LIBRARY, cache)
    write(tmp_path, names='def pick():\n    return "a"  # as the first\n')
    assert found(path, LIBRARY, cache)


def as_library(text):
    """Without its script, so that the functions are analysed one by one."""
    return textwrap.dedent(text).partition("if __name__")[0]


@pytest.mark.parametrize("seed", range(25))
def test_random_edits(tmp_path, seed):
    chance, cache = random.Random(seed), api.Cache()
    fixture = chance.choice([f for f in BROKEN if f.entry.endswith(".py") and f.env != "py2"])
    path = chance.choice(sorted(fixture.copy(tmp_path).rglob("*.py")))
    lines = as_library(path.read_text(errors="replace")).splitlines(keepends=True) or [""]
    for _ in range(10):
        edited, at = list(lines), chance.randrange(len(lines))
        edited[at : at + 1] = [lines[at]] * chance.choice((0, 2))
        assert found(path, "".join(edited), cache) == found(path, "".join(edited))
