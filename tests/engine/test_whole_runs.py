"""All of a program is watched, and a run answers for the user's time."""

import json
import shutil
import signal
import subprocess
import sys
from pathlib import Path

import pytest

from rewrite import api
from tests.support import ROOT, TF1, contents, reusefix, write

MODEL = """
    import tensorflow as tf

    def build(names):
        first, second = names.split()
        return tf.layers.dense(tf.layers.dense(tf.ones([1, 3]), 4, name=first), 2, name=second)

    if __name__ == "__main__":
        build(open("names.txt").read())
"""
HEAD = (
    "import multiprocessing as mp, os, runpy, subprocess, sys\nfrom model import build\n"
    "names = open('names.txt').read()\n"
)


@pytest.fixture
def project(tmp_path, monkeypatch):
    """Its names come from a file, so that only a build can find its fault."""
    write(tmp_path, model=MODEL)
    (tmp_path / "names.txt").write_text("head head")
    (tmp_path / "logs").mkdir()
    (tmp_path / "logs/last.txt").touch()
    monkeypatch.chdir(tmp_path)
    return tmp_path


@pytest.mark.parametrize(
    ("tail", "confinement"),
    [
        ("build(names)\nos._exit(0)", "overlay"),
        ("runpy.run_path('model.py', run_name='__main__')", "overlay"),
        (
            "for _ in 'ab':\n    child = mp.Process(target=build, args=(names,))\n"
            "    child.start()\n    child.join()\n    assert child.exitcode == 0",
            "overlay",
        ),
        ("mp.Pool(2).map(build, [names, names])", "overlay"),
        ("subprocess.check_call([sys.executable, 'model.py'])", "overlay"),
        ("os.system('python model.py > log.txt')", "landlock"),
        ("os.rename('logs', 'old')\nassert os.listdir('old')\nbuild(names)", "overlay"),
        ("assert mp.Pool(2).map(len, ['ab']) == [2]\nbuild(names)", "landlock"),
    ],
)
def test_the_model_is_watched_wherever_it_is_built(project, warm, tail, confinement):
    write(project, main=HEAD + tail)
    before = contents(project)
    report = api.verify([], api.Options(python=TF1, run=["main.py"], confinement=confinement))
    (finding,) = report.findings
    verdict = finding.repairs[0].verdict
    assert (verdict.status, verdict.notes[1:], contents(project)) == ("verified", (), before)


def test_the_main_script_is_built_though_the_analysis_finds_nothing(project, tmp_path_factory):
    long = tmp_path_factory.mktemp("scratch") / ("x" * 120)
    long.mkdir()
    assert reusefix(project, "check").out == "No findings.\n"
    assert reusefix(project, "fix", "--python", TF1, TMPDIR=str(long)).out.endswith(
        "1 repaired, 0 left.\n"
    )
    again = reusefix(project, "fix", "--python", TF1)
    assert again.out == "No findings in the source, nor in a build of `model.py`.\n"


def test_without_an_interpreter_no_findings_rests_on_the_source(project):
    done = reusefix(project, "fix", "--python", "/no/python")
    assert (done.returncode, "from the source alone" in done.out) == (0, True)
    assert "the project's main script was not built: there is no interpreter" in done.err


STUCK = """
    import time
    import tensorflow as tf
    tf.layers.dense(tf.layers.dense(tf.ones([1, 3]), 4, name="fc"), 2, name="fc")
    time.sleep(999)
"""


def test_the_budget_ends_a_run_with_what_is_known(tmp_path):
    write(tmp_path, main=STUCK)
    before = contents(tmp_path)
    done = reusefix(
        tmp_path, "fix", "--python", TF1, "--run", "main.py", "--budget", 4, "--format", "json"
    )
    (finding,) = json.loads(done.out)["findings"]
    assert "4 s were used up; raise --budget" in finding["repairs"][0]["verdict"]["reason"]
    assert (done.returncode, contents(tmp_path)) == (1, before)


def test_a_run_that_is_stopped_does_not_go_on_to_plan_every_repair(tmp_path):
    def stop(message):
        if not message.startswith("Analysing"):
            raise KeyboardInterrupt

    twice = "tf.get_variable('w{0}', [1])\ntf.get_variable('w{0}', [2])\n"
    write(tmp_path, main="import tensorflow as tf\n" + "".join(map(twice.format, range(9))))
    with pytest.raises(api.Interrupted) as stopped:
        api.fix([tmp_path], api.Options(python=TF1, progress=stop))
    reasons = [finding.declined for finding in stopped.value.report.findings]
    assert reasons == [None] * 5 + ["the run was interrupted"] * 4


def test_ctrl_c_reports_what_is_known_and_writes_nothing(tmp_path):
    write(tmp_path, main=STUCK)
    before = contents(tmp_path)
    words = [Path(sys.executable).with_name("reusefix"), "fix", "--python", TF1, "--run", "main.py"]
    process = subprocess.Popen(words, cwd=tmp_path, stderr=subprocess.PIPE, text=True)
    assert any(line.startswith("Building") for line in process.stderr)
    process.send_signal(signal.SIGINT)
    assert "unverified: the run was interrupted" in process.stderr.read()
    assert (process.wait(), contents(tmp_path)) == (130, before)


def test_the_demo(tmp_path):
    done = reusefix(shutil.copytree(ROOT / "demo", tmp_path / "demo"), "fix", "--python", TF1)
    assert (done.returncode, "stood in for the absent data/reviews.tsv" in done.out) == (0, True)


def test_a_finding_that_a_build_disproves_is_dropped_with_a_note(tmp_path):
    write(tmp_path, main="""
        import tensorflow as tf
        x = tf.layers.dense(tf.ones([1, 3]), 3, name="fc")
        exec("tf.get_variable_scope().reuse_variables()")
        tf.layers.dense(x, 3, name="fc")
    """)  # fmt: skip
    assert api.check([tmp_path]).findings
    report = api.verify([tmp_path], api.Options(python=TF1, run=[str(tmp_path / "main.py")]))
    assert not report.findings
    assert any(note.startswith("RF101 in main.py is dropped") for note in report.notes)


def test_a_layer_is_built_on_its_own_if_the_training_loop_gets_no_data(tmp_path, warm):
    program = """
        import tensorflow as tf
        class Block(tf.keras.layers.Layer):
            def call(self, x):
                return tf.keras.layers.Dense(3)(x)
        block = Block()
        batches = []
        for line in open("rows.txt"):
            batches.append(tf.constant([[float(line)]]))
        for epoch in range(5):
            for batch in batches:
                with tf.GradientTape() as tape:
                    loss = block(batch)
                tape.gradient(loss, block.trainable_variables)
    """
    write(tmp_path, main=program)
    (tmp_path / "rows.txt").touch()
    (finding,) = api.fix([tmp_path], api.Options(python=sys.executable)).findings
    assert finding.repaired and "Block.call()" in finding.repairs[0].verdict.reason


REGISTERED = """
    import tensorflow as tf
    class Model:
        def loss(self, x, lengths):
            assert x.op.name == "batch"  # so it cannot be built on its own
            cell = tf.nn.rnn_cell.GRUCell
            x, _ = tf.nn.dynamic_rnn(cell(3), x, lengths, dtype=tf.float32)
            return tf.nn.dynamic_rnn(cell(4), x, lengths, dtype=tf.float32)[0]
"""
TRAINER = """
    import pydoc
    import tensorflow as tf
    from . import model
    if __name__ == "__main__":
        {}().loss(tf.ones([1, 2, 3], name="batch"), tf.constant([2]))
"""


@pytest.mark.parametrize("chosen", ["model.Model", "pydoc.locate('nets.model.' + 'model'.title())"])
def test_a_module_that_is_run_with_m_verifies_a_repair(tmp_path, monkeypatch, chosen, warm):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "nets").mkdir()
    sampler = (
        TRAINER.format("model.Model") + "        tf.train.Saver().restore(tf.Session(), 'a')\n"
    )
    others = {"sample": sampler} if chosen == "model.Model" else {}
    write(tmp_path / "nets", __init__="", model=REGISTERED, train=TRAINER.format(chosen), **others)
    (finding,) = api.fix([tmp_path], api.Options(python=TF1)).findings
    assert finding.repaired and "-m nets." in finding.repairs[0].verdict.reason


def test_a_build_that_stopped_for_lack_of_data_is_no_clean_bill_for_the_rest(tmp_path):
    write(tmp_path, train="""
        import numpy as np
        import tensorflow as tf
        hidden = tf.layers.dense(tf.ones([2, 3]), 4)
        tf.nn.conv3d(np.load("absent.npy"), tf.ones([1, 1, 1, 7, 2]), [1] * 5, "SAME") + hidden
    """)  # fmt: skip
    done = reusefix(tmp_path, "fix", "--python", TF1)
    assert done.out.endswith("nor in a build of `train.py` up to where it stopped.\n"), done.err
