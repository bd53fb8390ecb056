"""In a long run, calls are summarised and heavy loops are cut. No finding may come or go."""

import pytest

from rewrite import api
from rewrite.analysis import entry_points
from rewrite.analysis.functions import Function
from tests.support import assert_marked, write

HEAD = "import tensorflow as tf\nx = tf.ones([1, 4])\n"
BUSY = HEAD + "tf.get_variable('first', [1])\n" + "size = 1\n" * 2100
WORK = "".join(f"    x = x * {n}\n" for n in range(14))


def test_a_call_that_only_computes_is_followed_twice_and_its_result_still_flows(
    tmp_path, monkeypatch
):
    ran, run = [], Function.run
    monkeypatch.setattr(Function, "run", lambda f, *a: (ran.append(f.name), run(f, *a))[1])
    monkeypatch.setattr(entry_points, "STEPS_BEFORE_SKIMMING", entry_points.SCRIPT_STEPS)
    assert_marked(
        tmp_path,
        main=BUSY
        + f"def scale(x):\n{WORK}    return x\n"
        + "def net(x):\n    return tf.layers.dense(x, 4, name='net')\n"
        + "x = scale(x)\n" * 9
        + "x = net(x)\nx = net(scale(x))  # RF101 separate\n",
    )
    assert ran.count("scale") == 2


@pytest.mark.parametrize("result", ["", "    return state['n']\n"])
def test_a_counter_that_a_summarised_call_moves_is_not_taken_to_stand_still(tmp_path, result):
    step = "n = count(x)\n" if result else "count(x)\nn = state['n']\n"
    assert_marked(
        tmp_path,
        main=BUSY
        + f"state = {{'n': 0}}\ndef count(x):\n{WORK}    state['n'] += 1\n{result}"
        + (step + "tf.get_variable('w%d' % n, [1])\n") * 6,
    )


def test_the_tree_of_variables_has_every_pass_of_a_heavy_loop(tmp_path):
    layers = "".join(f"    tf.layers.dense(x, 4, name='l{n}_%d' % i)\n" for n in range(25))
    write(tmp_path, main=f"{HEAD}for i in range(6):\n{layers}")
    assert [len(model.variables) for model in api.variables([tmp_path])] == [300]
