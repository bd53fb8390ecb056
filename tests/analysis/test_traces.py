"""The analysis and the probe tell the same story, and both agree with the real framework."""

import json
import random
import subprocess

from rewrite.analysis.entry_points import FileAnalysis, trace_of
from rewrite.analysis.imports import ModuleCache
from rewrite.engine.diagnose import diagnose
from rewrite.model.flow import Flow
from rewrite.model.trace import REFUSED, Origin, Outcome, is_exact, shapes_differ
from rewrite.rules.core.collisions import in_symbols
from rewrite.source.workspace import Workspace
from tests.support import ALL, MX, TF1, each

UNNAMED = (Origin.PLAIN, Origin.KERAS, Origin.OBJECT, Origin.UNSTORED)
NOTHING_IS_SURE = {  # every variable is made under a condition, or by a callback
    "tf-estimator-ctr-model-fn",
    "tf-estimator-dropout-sweep",
    "tf-estimator-repeated-model-fn",
    "tf-store-demand-exit-stack",
}


def analysed(workspace, path):
    return trace_of(FileAnalysis(ModuleCache(workspace), str(path)).run_script({}))


def maker(access):
    """Keras runs a layer's code by routes of its own, and counts names across a whole process."""
    return (access.owner or access.path)[-1].site, access.origin is Origin.OBJECT


@each(ALL, one_in=5)
def test_what_the_analysis_claims_is_what_the_probe_records(fixture, builders):
    workspace, command, build = builders.baseline(fixture)
    build.close()
    recorded = {}
    for access in build.trace.accesses:
        recorded.setdefault((access.path, access.name), []).append(access)
    reached, made = (
        {path for path, _ in recorded},
        {maker(r) for r in build.trace.accesses if r.path},
    )
    sure = [r for r in analysed(workspace, command.target).accesses if not r.guard]
    claims = [r for r in sure if r.path in reached or not build.failure]
    claims = [r for r in claims if r.origin is not Origin.SLOT and r.outcome is not Outcome.UNKNOWN]
    if not build.execution:  # in a graph, the probe knows a Keras layer only by its weights
        claims = [r for r in claims if r.origin is not Origin.OBJECT]
    assert bool(claims) != (fixture.name in NOTHING_IS_SURE)
    for claim in claims:
        if claim.origin in UNNAMED or not is_exact(claim.name):
            # The probe names no owner for a weight that a custom layer's `build` makes eagerly.
            assert maker(claim) in made or (claim.path, claim.name) in recorded, claim
            continue
        # The probe's path goes on into a custom getter and counts its calls; the analysis does not.
        sites = [step.site for step in claim.path]
        through = (r for r in build.trace.accesses if [s.site for s in r.path[:-1]] == sites)
        twins = recorded.get((claim.path, claim.name)) or [
            r for r in through if r.name == claim.name
        ]
        outcomes = {twin.outcome for twin in twins}
        # Only a build knows the shape that an input gives.
        outcomes |= {Outcome.REUSED} if Outcome.MISMATCHED in outcomes else set()
        assert claim.outcome in outcomes, claim
        if claim.origin is Origin.STORE:
            assert not all(shapes_differ(claim.shape, twin.shape) for twin in twins), claim
    if fixture.intent == "clean":
        assert (diagnose(build.trace, workspace), build.failure) == ([], None)


def tensorflow_block(dice, depth):
    lines = []
    for _ in range(dice.randint(1, 3)):
        name, reuse = (
            dice.choice("ab"),
            dice.choice(["None"] * 3 + ["True", "tf.AUTO_REUSE", "False"]),
        )
        opener = dice.choice([
            f"with tf.variable_scope('{name}', reuse={reuse}):",
            f"with tf.variable_scope('{name}') as kept:",
            f"with tf.variable_scope(None, '{name}'):",
            f"with tf.variable_scope(kept, reuse={reuse}):",
            f"with tf.variable_scope(tf.get_variable_scope(), reuse={reuse}):",
            f"with tf.name_scope('{name}'):",
            "for i in range(2):",
        ])  # fmt: skip
        if depth and dice.random() < 0.6:
            lines += [opener, *("    " + line for line in tensorflow_block(dice, depth - 1))]
            continue
        lines.append(dice.choice([
            f"tf.get_variable('{name}', [2])",
            f"tf.get_variable('v{dice.randrange(99)}', [2])",
            "tf.layers.dense(x, 2)",
            "tf.layers.dense(x, 2)",
            f"tf.layers.dense(x, 2, name='{name}', reuse={reuse})",
            "tf.nn.dynamic_rnn(rnn.GRUCell(2), steps, dtype=tf.float32)",
            f"tf.nn.static_rnn(rnn.MultiRNNCell([rnn.BasicRNNCell(2)]), [x], x0, scope='{name}')",
            "rnn.BasicRNNCell(2)(x, x)",
            "cell(x, x)",
            "tf.get_variable_scope().reuse_variables()",
        ]))  # fmt: skip
    return lines


TENSORFLOW_START = """import tensorflow as tf
rnn = tf.nn.rnn_cell
x, steps = tf.zeros([1, 2]), tf.zeros([1, 1, 2])
x0, cell = (x,), rnn.BasicRNNCell(2)
with tf.variable_scope('first') as kept:
    pass
"""
RUN_TENSORFLOW = """
import json, sys, tensorflow as tf
results = []
for program in json.load(sys.stdin):
    with tf.Graph().as_default():
        refusal = None
        try:
            exec(program, {})
        except ValueError as error:
            refusal = "collided" if "already exists" in str(error) else "missing"
        results.append([[v.op.name for v in tf.global_variables()], refusal])
print(json.dumps(results))
"""


def really(python, runner, programs):
    done = subprocess.run(
        [python, "-c", runner],
        input=json.dumps(programs),
        capture_output=True,
        text=True,
        check=True,
    )
    return json.loads(done.stdout.splitlines()[-1])


def trace_of_text(program):
    return analysed(
        Workspace("/project", {"/project/main.py": program.encode()}), "/project/main.py"
    )


def test_generated_scope_programs_make_what_tensorflow_makes():
    programs = [
        TENSORFLOW_START + "\n".join(tensorflow_block(random.Random(n), 3)) for n in range(200)
    ]
    results = really(TF1, RUN_TENSORFLOW, programs)
    assert {refusal for _, refusal in results} == {None, "collided", "missing"}
    for program, (names, refusal) in zip(programs, results, strict=True):
        made, predicted = [], None
        for access in trace_of_text(program).accesses:
            if access.outcome in REFUSED:
                predicted = access.outcome
                break
            made += [access.name] * access.creates
        # An operation's name gets a number if a name scope has taken it; the store's does not.
        assert (len(made), predicted) == (len(names), refusal), program
        assert all(real.startswith(name) for name, real in zip(made, names, strict=True)), program


def mxnet_block(dice, depth):
    lines = []
    for _ in range(dice.randint(1, 3)):
        name, target = dice.choice("abcd"), dice.choice(["net", "net", "aside"])
        if depth and dice.random() < 0.4:
            opener = dice.choice([f"with mx.name.Prefix('{name}_'):", "for i in range(2):"])
            lines += [opener, *("    " + line for line in mxnet_block(dice, depth - 1))]
            continue
        lines.append(f"{target} = " + dice.choice([
            f"mx.sym.FullyConnected({target}, num_hidden=2, name='{name}')",
            f"mx.sym.FullyConnected({target}, num_hidden=2)",
            f"mx.sym.FullyConnected({target}, w, num_hidden=2, no_bias=True, name='{name}')",
            f"mx.sym.BatchNorm({target}, name='{name}')",
            f"mx.sym.Deconvolution({target}, kernel=(1, 1), num_filter=1, name='{name}')",
            f"{target} * mx.sym.Variable('{name}_weight')",
            f"mx.rnn.GRUCell(2, prefix='{name}_').unroll(1, {target}, merge_outputs=True)[0]",
        ]))  # fmt: skip
    return lines


MXNET_START = (
    "import mxnet as mx\nnet, aside, w = mx.sym.var('x'), mx.sym.var('y'), mx.sym.var('w')\n"
)
RUN_MXNET = """
import json, sys
import mxnet as mx
results = []
for program in json.load(sys.stdin):
    with mx.name.NameManager():
        names = {}
        exec(program, names)
    results.append([names["net"].list_inputs(), names["aside"].list_inputs()])
print(json.dumps(results))
"""


def test_generated_symbol_programs_make_what_mxnet_makes():
    programs = [MXNET_START + "\n".join(mxnet_block(random.Random(n), 2)) for n in range(200)]
    verdicts = set()
    for program, graphs in zip(programs, really(MX, RUN_MXNET, programs), strict=True):
        trace = trace_of_text(program)
        made = sorted(access.name for access in trace.accesses if access.name != "w")
        assert made == sorted(name for names in graphs for name in names if name != "w"), program
        doubled = any(len(set(names)) < len(names) for names in graphs)
        assert bool(list(in_symbols(Flow(trace)))) == doubled, program
        verdicts.add(doubled)
    assert verdicts == {True, False}
