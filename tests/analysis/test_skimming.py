"""A long run is skimmed first, which has to cost less and to show every fault."""

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from rewrite import api
from rewrite.analysis import entry_points
from rewrite.analysis.entry_points import FileAnalysis
from rewrite.analysis.imports import ModuleCache
from rewrite.source.workspace import Workspace
from tests.support import ALL, assert_marked, each, write

NETWORK = """
import tensorflow as tf

def unit(x, name):
    with tf.variable_scope(name):
        for part in ("query", "key", "value"):
            x = tf.layers.dense(tf.nn.relu(x), 4, name=part)
        x -= tf.reduce_mean(x, axis=-1, keepdims=True)
        x *= tf.rsqrt(tf.reduce_mean(tf.square(x), axis=-1, keepdims=True) + 1e-6)
        return x * tf.get_variable("gain", [4])

def network(x, name, reuse=None):
    with tf.variable_scope(name, reuse=reuse):
        for i in range(12):
            x = x + unit(x, "unit%d" % i)
        return x

x = tf.placeholder(tf.float32, [None, 4])
"""


def places(folder):
    return [(f.rule.code, f.location, f.intent) for f in api.check([folder]).findings]


@each(ALL)
def test_skimming_from_the_first_step_changes_no_finding(fixture, monkeypatch):
    monkeypatch.setattr(entry_points, "STEPS_BEFORE_SKIMMING", entry_points.SCRIPT_STEPS)
    followed = places(fixture.src)
    monkeypatch.setattr(entry_points, "STEPS_BEFORE_SKIMMING", 0)
    assert places(fixture.src) == followed


@settings(max_examples=40, deadline=None, derandomize=True)
@given(st.lists(st.tuples(st.sampled_from("abcd"), st.booleans()), min_size=3, max_size=7))
def test_a_fault_is_found_however_late_it_comes(tmp_path_factory, uses):
    folder, made, is_faulty = tmp_path_factory.mktemp("late"), set(), False
    for name, reuse in uses:
        is_faulty |= reuse != (name in made)
        made.add(name)
    write(folder, main=NETWORK + "".join(f"network(x, {n!r}, {r})\n" for n, r in uses))
    assert bool(places(folder)) == is_faulty


def test_a_further_network_costs_a_skimmed_run_little(tmp_path):
    def steps(count, skims):
        write(tmp_path, main=NETWORK + "".join(f"network(x, 'n{n}')\n" for n in range(count)))
        analysis = FileAnalysis(ModuleCache(Workspace(str(tmp_path))), str(tmp_path / "main.py"))
        return analysis.run_script({}, skims).budget.spent

    assert 2 * (steps(20, True) - steps(10, True)) < steps(20, False) - steps(10, False)


@pytest.mark.parametrize(
    "ending",
    [
        # The first variable is made under an unknown condition, and so stands for nothing.
        """
        def norm(x):
            if x.shape.ndims == 2:
                x += tf.get_variable("b", [4])
            return x * tf.get_variable("g", [4])
        def head(x, name):
            with tf.variable_scope(name):
                return norm(x)
        head(x, "one")
        head(x, "two")
        low = head(x, "three")
        high = head(low, "three")  # RF101 separate
        """,
        # A loop that is cut short leaves the counts of default names known.
        """
        for width in [8, 8, 8, 8, 8]:
            x = tf.layers.dense(x, width)
        for width, _ in [(8, 0), (16, 0)]:  # RF101 separate
            with tf.variable_scope("up"):
                x = tf.layers.dense(x, width)
        """,
        # Only the first block of a wider stage has a projection.
        """
        def block(x, before, width, name):
            h = tf.layers.dense(x, width, name=name)
            return h + (tf.layers.dense(x, width, name="skip") if before != width else x)
        widths = [(64, 64)] * 3 + [(64, 96)] + [(96, 96)] * 3 + [(96, 128)]
        for i, (before, width) in enumerate(widths):  # RF101 separate
            x = block(x, before, width, "block%d" % i)
        """,
    ],
    ids=["unsure first variable", "after a long loop", "in a rare branch"],
)
def test_faults_that_only_some_variables_show(tmp_path, ending):
    start = NETWORK + "network(x, 'a')\nnetwork(x, 'b')\n"
    assert_marked(tmp_path, main=start + ending.replace("\n        ", "\n"))


def test_a_reused_stack_is_skimmed_to_the_width_that_it_was_made_with(tmp_path):
    write(tmp_path, main=NETWORK + """
network(x, "a"), network(x, "b"), network(x, "c")
for reuse in (False, True):
    with tf.variable_scope("critic", reuse=reuse):
        width = 4
        for layer in range(5):
            width *= 2
            tf.get_variable("w%d" % layer, [width])
        tf.get_variable("last", [width])
""")  # fmt: skip
    analysis = FileAnalysis(ModuleCache(Workspace(str(tmp_path))), str(tmp_path / "main.py"))
    run = analysis.run_script({}, skims=True)
    assert run.budget.is_skimming
    assert [a.shape for a in run.record.accesses if a.name == "critic/last"] == [(128,)] * 2
