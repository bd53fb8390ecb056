"""Each heuristic has a case that needs it, and a near miss on which it stays silent."""

import json

import pytest

from rewrite import api
from rewrite.evidence import resolve
from tests.evidence import test_doubts, test_gluon, test_intent
from tests.rules import test_lookalikes
from tests.support import TF1, Fixture

RNN = "def read(xs):\n    return tf.nn.dynamic_rnn(tf.nn.rnn_cell.GRUCell(4), xs, dtype=tf.float32)[0]\n"
SESSION = "session = tf.Session()\nsession.run(tf.global_variables_initializer())\n"
LOADED = "s = tf.Session()\na = net(x)\ntf.train.Saver().restore(s, 'net.ckpt')\n"
MXNET = "import mxnet as mx\na, b = mx.sym.var('a'), mx.sym.var('b')\n"
BIASED = (
    MXNET
    + """
def head(data, name):
    return mx.sym.FullyConnected(data, bias=mx.sym.var("{}"), num_hidden=3, name=name)
mx.sym.concat(head(a, "first"), head(b, "second"))
"""
)
FED = MXNET + "mx.mod.Module(mx.sym.var('init_c') * mx.sym.var('init_c'), data_names=[{}])"
RATES = """
def branch(image, rate):
    return tf.keras.layers.Conv2D(2, 3, dilation_rate=rate, name="wide")(image)
images = [tf.keras.Input([8, 8, 1]) for _ in range(2)]
tf.keras.Model(images, [branch(images[0], 1), branch(images[1], {})])
"""
SCOPED = """
def part(x, flag):
    with tf.variable_scope("part", reuse=flag):
        return net(x)
"""
PARTLY = """
def tower(x, flag):
    return net(tf.layers.dense(x, 4, name="trunk", reuse=flag))
"""
TAGGED = """
def critic(x, role):
    with tf.name_scope(role):
        return net(x)
a = critic(x, "online")
b = critic(u, "target")
"""
BUILT = """
class Features:
    def __init__(self):
        self.x = x
        self.build()
    def build(self):
        self.out = net(self.x)
features = Features()
"""
PERCEPTUAL = """
def features(x):
    with tf.variable_scope("features"):
        return tf.layers.dense(x, 4, name="top")
loss = features(x) * features(net(x))
train(loss, var_list=tf.trainable_variables("{}"))
tf.train.Saver(tf.global_variables("features")).restore(tf.Session(), "features.ckpt")
"""
SYNC = """
def q(state, reuse=None):
    with tf.variable_scope("q", reuse=reuse):
        return net(state)
online_q = q(x)
target_q = q(u)
online, target = variables_of("q"), variables_of("target")
sync = [t.assign(o) for o, t in zip(online, target)]
train(online_q - tf.stop_gradient(target_q))
"""
WORKERS = """
net(x)
top = tf.trainable_variables()
for n in range(2):
    with tf.name_scope("worker"):
        net(tf.placeholder(tf.float32, [None, 4]))
        own = tf.trainable_variables()[-2:]
"""
CELL = "import tensorflow as tf\nx = tf.placeholder(tf.float32, [1, 4])\ntf.layers.dense(x, 4, name='net')"
FILTERS = """
import sys
for width in map(int, sys.argv[1:]):
    shape = [{}, 4, 8]
    tf.nn.conv1d(tf.nn.dropout(xs, 0.5), tf.get_variable("w", shape), 1, "SAME")
"""
LISTED = "{0} = 2\nstates = [tf.get_variable('state', [4]) for _ in range({0})]"


def blocks(**changes):
    return test_gluon.BLOCK.format(**test_gluon.PLAIN | changes, intent="")


PROGRAMS = {
    "Keras branches with two rates": RATES.format(2),
    "Keras branches with one rate": RATES.format(1),
    **test_intent.PROGRAMS,
    **test_doubts.PROGRAMS,
    **test_lookalikes.PROGRAMS,
    "a declared bias beside own weights": BIASED.format("head_bias"),
    "a bias that is called shared": BIASED.format("shared_bias"),
    "reuse for the first use alone": SCOPED + "part(x, True) * part(u, False)",
    "an object that is built again on other input": BUILT + "features.x = u\nfeatures.build()",
    "an object that is built again on its own output": BUILT + "features.x = features.out\nfeatures.build()",
    "reuse for neither use": SCOPED + "part(x, False) * part(u, False)",
    "a lookup with no shape": "w = tf.get_variable('w', [4])\nagain = tf.get_variable('w')",
    "a second variable with a shape": "w = tf.get_variable('w', [4])\nv = tf.get_variable('w', [4])",
    "a pasted line in a list of weights": "w1 = tf.get_variable('w1', [4])\nb1 = tf.get_variable('b1', [4])\nw2 = tf.get_variable('w1', [4])",
    "two names for one variable": "w = tf.get_variable('w', [4])\nb = tf.get_variable('b', [4])\nw_again = tf.get_variable('w', [4])",
    "a tower whose trunk is reused": PARTLY + "tower(x, False) * tower(u, True)",
    "a tower whose trunk is not": PARTLY + "tower(x, False) * tower(u, False)",
    "a switch in a scope that has ended": """
with tf.variable_scope("pair") as scope:
    a = net(x)
scope.reuse_variables()
with tf.variable_scope("pair"):
    b = net(u)""",
    "a decoder that transposes": """
code = x @ tf.get_variable("w", [4, 4])
tf.matmul(u, tf.get_variable("w", [4, 4]), transpose_b=True)""",
    "a decoder that does not": """
code = x @ tf.get_variable("w", [4, 4])
tf.matmul(u, tf.get_variable("w", [4, 4]))""",
    "a bias beside a declared weight": MXNET + """
w = mx.sym.var("w")
mx.sym.Group([mx.sym.FullyConnected(s, w, num_hidden=2, name="fc") for s in (a, b)])""",
    "a bias beside two declared weights": MXNET + """
mx.sym.Group([mx.sym.FullyConnected(s, mx.sym.var(n), num_hidden=2, name="fc") for s, n in [(a, "v"), (b, "w")]])""",
    "a network that is loaded and then used": LOADED + "tf.train.AdamOptimizer().minimize(net(u))\ntf.train.Saver().restore(s, 'all.ckpt')",
    "a teacher that is loaded and read": LOADED + "tf.train.AdamOptimizer().minimize(net(u) * a)",
    "mirror images that are added up": "tf.add_n([net(v) for v in [x, tf.reverse(x, [1])]])",
    "mirror images side by side": "tf.concat([net(v) for v in [x, tf.reverse(x, [1])]], 1)",
    "a copy that runs on the first's values": "a = net(x)\n" + SESSION + "session.run(net(u))",
    "a copy that is initialised with the first": "a = net(x)\nb = net(u)\n" + SESSION + "session.run(b)",
    "a sequence and its reverse": RNN + "a = read(xs)\nb = read(tf.reverse(xs, [1]))",
    "two sequences": RNN + "a = read(xs)\nb = read(tf.placeholder(tf.float32, [None, 2, 4]))",
    "variables collected by role": TAGGED + "tf.trainable_variables('target')",
    "variables collected by their scope": TAGGED + "tf.trainable_variables('net')",
    "built: two optimizers in one scope": """
loss = net(x)
for rate in (0.1, 0.01):
    with tf.variable_scope("training"):
        tf.train.MomentumOptimizer(rate, 0.9).minimize(loss)""",
    "a target network with no variables": SYNC,
    "a target value beside a target network": "net(v, name='slow')" + SYNC,
    "an RNN for each bucket": RNN + "for n in buckets:\n    read(xs[:, :n])",
    "an RNN for each bucket of sensors": RNN + "for readings in sensor_buckets:\n    read(readings)",
    "built: workers that follow a global network": WORKERS + "        [w.assign(g) for w, g in zip(own, top)]",
    "built: workers that follow nothing": WORKERS,
    "a restored network that is left out of training": PERCEPTUAL.format("net"),
    "a restored network that is trained on": PERCEPTUAL.format("features"),
    "filters of given widths": FILTERS.format("width"),
    "filters of one width": FILTERS.format("3"),
    "weights listed for each layer": LISTED.format("num_layers"),
    "weights listed for each example": LISTED.format("batch_size"),
    "an input that is fed and absent": FED.format("'init_c', 'init_h'"),
    "an input that is fed and there": FED.format("'init_c'"),
    "lags that are added up": "y = 0\nfor t in range(2):\n    y += net(xs[:, t])",
    "steps whose losses are added up": "y = 0\nfor t in range(2):\n    y += tf.square(net(xs[:, t]))",
    "two blocks": blocks(),
    "two blocks that are subtracted": blocks(sign="-"),
    "a block that is given parameters": blocks(given="params=self.user.params"),
    "a cell that starts again": [CELL, CELL],
    "a cell that goes on": [CELL, "tf.layers.dense(x, 4, name='net')"],
}  # fmt: skip
CASES = {
    "reuse_is_passed": ("tf-label-outweighs-stated-reuse", "a layer's helper that takes `reuse`"),
    "written_to_be_reused": ("a function that takes `reuse`, and is given labels", "a layer's helper that takes `reuse`"),
    "given_one_name_for_two_inputs": ("one name for two inputs, and a comment", "two layers"),
    "another_use_reuses_it": ("a tower written out three times, the last with reuse", "create, reuse, create, reuse"),
    "first_use_asks_for_reuse": ("reuse for the first use alone", "reuse for neither use"),
    "asked_for_without_a_shape": ("a lookup with no shape", "a second variable with a shape"),
    "neighbours_are_reused": ("a tower whose trunk is reused", "a tower whose trunk is not"),
    "reuse_is_switched_on_in_vain": ("a switch in a scope that has ended", "a tower written out twice"),
    "read_back_transposed": ("a decoder that transposes", "a decoder that does not"),
    "declared_under_one_name": ("core-mx-hierarchical-lstm", "mx-squeezenet-fire-expand"),
    "means_the_librarys_variable": ("tf-matrix-in-decoding-and-loss", "a second variable with a shape"),
    "operator_shares_its_other_weights": ("a bias beside a declared weight", "a bias beside two declared weights"),
    "loop_over_time": ("`t` counts time", "`t` counts tasks"),
    "loop_over_recursions": ("the recursions of one block", "steps of another kind"),
    "loop_over_buckets": ("an RNN for each bucket", "an RNN for each bucket of sensors"),
    "each_is_filled_from_a_third": ("built: workers that follow a global network", "built: workers that follow nothing"),
    "recursion_over_data": ("tf-sentiment-tree-recursion", "a routine that applies what it is given twice"),
    "copy_is_never_trained": ("tf-speller-greedy-decoder", "a target network that is loaded by hand"),
    "runs_on_the_first_copys_values": ("a copy that runs on the first's values", "a copy that is initialised with the first"),
    "results_are_compared": ("two inputs that are compared", "the bounds of an interval"),
    "judges_real_and_generated": ("a discriminator", "a loss on a shallow and on a deep layer"),
    "reads_the_firsts_gradient": ("tf-adversarial-second-pass", "a prediction that masks the input of the next"),
    "same_name_on_the_way_back": ("tf-cycle-gan-generators", "one name for two inputs"),
    "differs_only_in_mode": ("a normalisation for training and for inference", "a flag that flips the input"),
    "only_passes_on_a_gradient": ("a critic that trains its actor", "a critic that may be trained with its actor"),
    "loop_over_devices": ("towers on devices", "heads that each prepare one input alike"),
    "each_device_trains_alone": ("an ensemble on devices", "towers on devices"),
    "stages_of_a_solver": ("the midpoint method", "dense connections"),
    "shapes_cannot_be_shared": ("mx-icu-vitals-and-notes", "one table for two inputs"),
    "sized_by_different_settings": ("two tables of one size by chance", "one table for two inputs"),
    "constructed_with_other_settings": ("Keras branches with two rates", "Keras branches with one rate"),
    "kept_under_another_name": ("a pasted line in a list of weights", "two names for one variable"),
    "written_twice": ("mx-pronunciation-default-prefix", "tf2-fixtures-team-embedding-twice"),
    "a_target_with_nothing_to_update": ("a target network with no variables", "a target value beside a target network"),
    "one_feeds_the_other": ("two layers", "a guess that is refined"),
    "reads_the_same_input": ("heads on one input", "rotations of one input"),
    "read_in_opposite_directions": ("a sequence and its reverse", "two sequences"),
    "names_are_passed_and_ignored": ("core-tf-highway-dropped-scope", "towers under name scopes"),
    "collected_under_each_name": ("variables collected by role", "variables collected by their scope"),
    "loop_over_layers": ("blocks of a network", "the levels of a tree"),
    "named_by_the_count": ("a name that holds the count", "a name that holds another number"),
    "objects_in_a_row": ("tf-affine-flow-coupling-objects", "tf-memory-hops"),
    "whole_models_built_alike": ("tf2-v1-bandit-bootstrap-committee", "models for several lengths"),
    "members_of_one_stack": ("mx-stacked-cells-default-prefix", "two sequences"),
    "members_of_one_sequential": ("tf2-class-fixes-its-own-name", "tf2-fixtures-team-embedding-twice"),
    "their_lists_are_assigned": ("lists that are assigned", "lists that are compared"),
    "one_is_assigned_to_the_other": ("tf-dqn-target-network", "tf2-v1-critic-real-and-fake"),
    "distinct_gluon_blocks": ("mx-gluon-grasp-experts", "mx-squeezenet-fire-expand"),
    "optimizers_keep_their_own_state": ("built: two optimizers in one scope", "a tower written out twice"),
    "a_fed_input_is_missing": ("an input that is fed and absent", "an input that is fed and there"),
    "given_the_firsts_parameters": ("a block that is given parameters", "two blocks"),
    "prefix_may_be_meant_to_share": ("two blocks that are subtracted", "two blocks"),
    "steps_are_only_added_up": ("lags that are added up", "steps whose losses are added up"),
    "declared_as_part_of_a_layer": ("a declared bias beside own weights", "a bias that is called shared"),
    "neighbours_are_named_apart": ("a branch with one name forgotten", "a trunk with a head for each task"),
    "starts_afresh": ("a layer that is remade for each request", "a copy that runs on the first's values"),
    "supersedes_an_earlier_cell": ("a cell that starts again", "a cell that goes on"),
    "the_author_says_so": ("one name for two inputs, and a comment", "one name for two inputs"),
    "restored_and_kept_frozen": ("a restored network that is left out of training", "a restored network that is trained on"),
    "first_is_there_to_be_loaded": ("a network that is loaded and then used", "a teacher that is loaded and read"),
    "replaces_what_the_constructor_built": ("an object that is built again on other input", "an object that is built again on its own output"),
    "views_of_one_input_are_averaged": ("mirror images that are added up", "mirror images side by side"),
    "named_after_the_first_input": ("a reader that is named after the first input", "a reader that is named after neither input"),
    "words_against_sharing": ("compared inputs whose weights are said to be independent", "compared inputs and a remark on something else"),
    "frozen_beside_an_empty_scope": ("a frozen copy beside an empty scope", "a trainable copy beside an empty scope"),
    "restored_alike": ("copies that are restored from one checkpoint", "copies that are restored from two"),
    "a_collected_scope_is_empty": ("a collected scope that nothing fills", "a collected scope that is filled"),
    "may_mean_another_network": ("a pasted scope beside another that is collected", "a pasted scope beside one that is not"),
    "may_be_a_teacher": ("two modes in one loss", "two modes side by side"),
    "one_layer_in_two_streams": ("an activation in two streams", "an activation of data and of a layer"),
    "each_has_a_reuse_of_its_own": ("two creations, each with its reuse", "two creations, and two further uses"),
    "a_further_use_repeats_one_name": ("two names, and reuse under one", "two names, and reuse under a third"),
    "difference_is_only_reported": ("a difference that is only reported", "a difference that is trained"),
    "one_input_is_fitted_to_two_labels": ("heads for two tasks on a reused trunk", "one task that is scored twice"),
    "devices_split_the_features": ("devices that split the features", "devices that split the batch"),
    "sized_by_the_item": ("filters of given widths", "filters of one width"),
    "listed_for_each_layer": ("weights listed for each layer", "weights listed for each example"),
    "a_head_on_each_level": ("a head on each level", "a layer in each level"),
    "words_against_the_loop": ("a stack whose text ties its layers", "a stack whose text denies tying"),
}  # fmt: skip


def intents(case, folder):
    program = PROGRAMS.get(case)
    folder.mkdir()
    if isinstance(program, list):
        cells = [{"cell_type": "code", "source": text} for text in program]
        (folder / "main.ipynb").write_text(json.dumps({"nbformat": 4, "cells": cells}))
    elif program:
        (folder / "main.py").write_text(test_intent.HEAD + program)
    options = api.Options(
        python=TF1, run=[str(folder / "main.py")] if case.startswith("built") else []
    )
    return [
        f.intent for f in api.check([folder if program else Fixture(case).src], options).findings
    ]


@pytest.mark.parametrize("heuristic", resolve.HEURISTICS, ids=lambda heuristic: heuristic.__name__)
def test_a_case_needs_it_and_a_near_miss_does_not_draw_it(heuristic, tmp_path, monkeypatch):
    needing, near_miss = CASES[heuristic.__name__]
    others, said = [other for other in resolve.HEURISTICS if other is not heuristic], []
    decided = intents(needing, tmp_path / "with")
    monkeypatch.setattr(resolve, "HEURISTICS", others)
    assert intents(needing, tmp_path / "without") != decided
    monkeypatch.setattr(resolve, "HEURISTICS", [*others, lambda pair: said.append(heuristic(pair))])
    assert intents(near_miss, tmp_path / "near")
    assert set(said) == {None}
