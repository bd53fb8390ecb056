"""Builds on training scripts as they really are: destructive, endless, and short of data."""

import os
import re
import signal
import sqlite3
import subprocess
import sys
import textwrap
import time
from contextlib import closing
from pathlib import Path

import pytest

from rewrite import api
from rewrite.runner.builder import Builder, Limits
from rewrite.runner.command import Command
from rewrite.runner.needs import Needs
from rewrite.source.workspace import Workspace
from tests.support import MX, ROOT, TF1, Fixture, contents, departure, reusefix, write

MODEL = """\
import os, shutil, subprocess
import tensorflow as tf

def embed(x):
    return tf.layers.dense(x, 2, name="embed")

def model():
    a, b = tf.random_normal([1, 3]), tf.random_normal([1, 3])
    loss = tf.reduce_sum(tf.square(embed(a) - embed(b)))
    return tf.train.AdamOptimizer().minimize(loss)
"""
START = "step = model()\nsession = tf.Session()\nsession.run(tf.global_variables_initializer())\n"
LEVELS = ["overlay", "landlock", "guards"]


def fix(project, tail, python=TF1, head=MODEL, **options):
    (project / "main.py").write_text(head + textwrap.dedent(tail))
    return api.verify(
        [project], api.Options(python=python, run=[str(project / "main.py")], **options)
    )


def verdict(report):
    (finding,) = report.findings
    return finding.repairs[0].verdict


@pytest.fixture
def project(tmp_path, monkeypatch):
    for folder in ("project/logs", "elsewhere"):
        (tmp_path / folder).mkdir(parents=True)
        (tmp_path / folder / "precious").write_text("a month of training")
    monkeypatch.chdir(tmp_path / "project")
    return tmp_path / "project"


def confined(project, tail, level):
    report = fix(project, tail, confinement=level)
    if level not in " ".join(report.notes).lower():
        pytest.skip(f"this system has no {level} confinement")
    after = contents(project.parent)
    del after["project/main.py"]
    assert after == dict.fromkeys(
        ["project/logs/precious", "elsewhere/precious"], b"a month of training"
    )
    return verdict(report)


@pytest.mark.parametrize("level", LEVELS)
def test_a_build_can_delete_save_and_restore_and_changes_nothing(project, level, warm):
    tail = """
        shutil.rmtree("logs")
        assert not os.path.exists("logs")
        tf.summary.FileWriter("logs")
        saver = tf.train.Saver()
        saver.restore(session, saver.save(session, "logs/model"))
    """
    assert confined(project, START + textwrap.dedent(tail), level).status == "verified"


@pytest.mark.parametrize("level", LEVELS)
@pytest.mark.parametrize(
    "action",
    [
        "open('{}/project/logs/precious', 'w').close()",
        "tf.gfile.DeleteRecursively('{}/elsewhere')",
        "tf.train.Saver().save(session, '{}/elsewhere/precious')",
        "subprocess.call(['rm', '{}/elsewhere/precious'])",
    ],
)
def test_an_absolute_path_is_no_way_out(project, level, action, warm):
    result = confined(project, START + action.format(project.parent), level)
    if level == "overlay":
        assert result.status == "verified"
    elif "open" in action:
        assert (result.status, "logs/precious" in result.reason) == ("unverified", True)


WRITERS = {
    "sqlite": "import sqlite3; db = sqlite3.connect({!r}); db.execute('DROP TABLE t'); db.commit()",
    "h5": "import h5py; h5py.File({!r}, 'w').close()",
    "mode": "os.chmod({!r}, 0o400)",
    "mode, from C": "import ctypes; ctypes.CDLL(None).chmod({!r}.encode(), 0o400)",
}


@pytest.mark.parametrize("level", LEVELS)
@pytest.mark.parametrize("writer", WRITERS)
def test_no_level_hands_a_build_a_way_to_a_large_real_file(project, level, writer, warm):
    with closing(sqlite3.connect(path := project / "results.db")) as database, database:
        database.execute("CREATE TABLE t AS SELECT zeroblob(3000000)")
    before = (path.read_bytes(), path.stat().st_mode)
    is_guarded = level != "guards" or "from C" not in writer  # guards see only Python's calls
    paths = ["results.db", *[str(path)] * is_guarded]
    attempts = (
        f"try:\n    {WRITERS[writer].format(p)}\nexcept Exception:\n    pass\n" for p in paths
    )
    report = fix(project, START + "".join(attempts), confinement=level)
    assert verdict(report).status == "verified"
    assert (path.read_bytes(), path.stat().st_mode) == before


@pytest.mark.parametrize("level", LEVELS[:2])
def test_a_large_data_set_is_readable_and_not_copied(project, level, warm):
    with open(project / "data.bin", "wb") as data:
        data.truncate(8 << 30)
    inode = (project / "data.bin").stat().st_ino
    tail = f"assert open('data.bin', 'rb').read(1) and os.stat('data.bin').st_ino == {inode}\n"
    assert verdict(fix(project, START + tail, confinement=level)).status == "verified"


def test_a_build_reaches_the_network_only_when_allowed(project, warm):
    import socket

    with socket.create_server(("127.0.0.1", 0)) as server:
        server.settimeout(0)
        tail = START + f"import socket; socket.create_connection({server.getsockname()})"
        assert "download (--allow-network)" in " ".join(verdict(fix(project, tail)).notes)
        with pytest.raises(BlockingIOError):
            server.accept()
        assert verdict(fix(project, tail, allow_network=True)).status == "verified"
        server.accept()[0].close()


@pytest.mark.parametrize(
    "loop",
    [
        "while True:\n    session.run(step)",
        "for epoch in range(10**6):\n    for batch in range(10**6):\n        session.run(step)",
        "counter = tf.constant(0)\nwhile session.run([step, counter])[1] < 10:\n    pass",
    ],
)
def test_endless_training_is_cut_short_and_what_follows_is_built(project, loop, warm):
    result = verdict(fix(project, START + loop + "\ntf.get_variable('afterwards', [5])\n"))
    assert (result.status, result.after.variables) == ("verified", 3)


def test_a_training_loop_inside_the_framework_is_ended(project, warm):
    tail = """
        def model_fn(features, labels, mode):
            step = tf.group(model(), tf.train.get_global_step().assign_add(1))
            return tf.estimator.EstimatorSpec(mode, loss=tf.constant(0.0), train_op=step)
        tf.estimator.Estimator(model_fn).train(lambda: (tf.ones(1), tf.ones(1)), steps=10**9)
    """
    assert verdict(fix(project, tail)).reason == "built with `main.py`"


def test_an_unconfined_script_that_nobody_named_runs_only_with_consent(project):
    (project / "main.py").write_text(MODEL + "model()\n")
    for consents, status in ((False, "unverified"), (True, "verified")):
        options = api.Options(python=TF1, confinement="guards", consent=lambda _, c=consents: c)
        assert verdict(api.verify([project], options)).status == status


def test_the_probe_has_no_comma_that_python_2_rejects():
    sources = {path.name: path.read_text() for path in (ROOT / "rewrite" / "probe").rglob("*.py")}
    assert [name for name, text in sources.items() if re.search(r"\*\w+,\s*\)", text)] == []
    assert "server.py" in sources


def test_five_folds_of_many_steps(project, warm):
    tail = """
        for fold in range(5):
            x = tf.placeholder(tf.float32, [1, 3])
            step = tf.train.AdamOptimizer().minimize(embed(x))
            with tf.Session() as session:
                session.run(tf.global_variables_initializer())
                for _ in range(100000):
                    session.run(step, {x: [[1, 2, 3]]})
    """
    head = MODEL[: MODEL.index("def model")]
    assert "each of 5 graphs" in verdict(fix(project, tail, head=head)).notes[0]


@pytest.mark.parametrize(
    ("tail", "options", "reason"),
    [
        (
            "import time\ntime.sleep(999)",
            {"timeout": 2},
            r"still running after 2 s \(main.py:\d+\); raise --timeout",
        ),
        ("x = bytearray(9 << 30)", {"memory": 4 << 30}, "ran out of memory"),
        (
            "raise KeyError('learning_rate')",
            {},
            r"KeyError: 'learning_rate' \(main.py:14\); mend that first",
        ),
    ],
)
def test_a_build_that_fails_for_another_reason_writes_nothing(project, tail, options, reason, warm):
    report = fix(project, START + tail, **options)
    assert (verdict(report).status, report.changes) == ("unverified", {})
    assert re.search(reason, verdict(report).reason)


def processes_named(marker):
    return subprocess.run(["pgrep", "-f", marker], capture_output=True, text=True).stdout.split()


@pytest.mark.parametrize("level", LEVELS[:2])
@pytest.mark.parametrize("interrupt", [False, True])
def test_the_whole_process_tree_ends(project, level, interrupt):
    marker = f"9{os.getpid()}.{interrupt:d}{len(level)}"
    tail = f"subprocess.Popen(['sleep', '{marker}'], start_new_session=True).wait()\n"
    (project / "main.py").write_text("import subprocess, tensorflow\n" + tail)
    words = [
        "check",
        "--run",
        "main.py",
        "--python",
        TF1,
        "--confinement",
        level,
        "--timeout",
        "60" if interrupt else "3",
    ]
    process = subprocess.Popen([Path(sys.executable).with_name("reusefix"), *words])
    while not processes_named(marker):
        assert process.poll() is None
        time.sleep(0.05)
    if interrupt:
        process.send_signal(signal.SIGINT)
    assert process.wait() == (130 if interrupt else 2)
    assert any(not processes_named(marker) or time.sleep(0.1) for _ in range(50))


def test_absent_packages_are_stood_in_for_and_named(project, warm):
    head = "import no_such_plots.pyplot as plt\nfrom no_such_log import timed\n" + MODEL
    result = verdict(fix(project, START + "figure, axes = plt.subplots()\ntimed(model)", head=head))
    assert (result.status, result.notes[-1]) == (
        "verified",
        "stood in for the absent no_such_plots, no_such_log",
    )


def test_a_function_that_its_script_does_not_reach_is_built_on_its_own(project):
    result = verdict(fix(project, "if __name__ == '__main__':\n    [][0]\n    model()\n"))
    assert (result.status, result.reason) == ("verified", "built with `model() on its own`")


def test_what_no_build_reaches_is_unverified_and_gets_a_driver_to_complete(
    project, tmp_path, monkeypatch
):
    monkeypatch.setenv("REUSEFIX_CACHE", str(tmp_path / "cache"))
    tail = """
        def rank(reader):
            return embed(reader.take(tf.ones(1))) - embed(reader.take(tf.zeros(1)))
    """
    head = MODEL[: MODEL.index("def model")]
    report = fix(project, tail, head=head, intent=api.Intent.SHARE)
    assert (verdict(report).status, report.changes) == ("unverified", {})
    driver = Path(re.search(r"Complete (\S+) and pass it to --run", verdict(report).reason)[1])
    reader = (
        "reader=argparse.Namespace(take=lambda label: tf.placeholder(tf.float32, [1, 3])),\n)\n"
    )
    driver.write_text(driver.read_text().partition("reader=")[0] + reader)
    options = api.Options(python=TF1, run=[str(driver)], intent=api.Intent.SHARE)
    assert verdict(api.verify([project], options)).status == "verified"


def test_a_repair_waits_for_the_choice_that_blocks_the_build(project):
    tail = """
        model()
        def tower(x):
            return tf.layers.dense(x, 2, name="tower")
        both = tf.concat([tower(tf.ones([1, 3])), tower(tf.zeros([1, 3]))], 1)
    """
    report = fix(project, tail)
    assert ([finding.intent for finding in report.findings], report.changes) == (
        ["share", None],
        {},
    )
    assert (
        "cannot build until the finding at main.py:15"
        in report.findings[0].repairs[0].verdict.reason
    )


@pytest.mark.parametrize("run", ["-m main", "main:model", "python main.py --anything 1"])
def test_the_ways_to_name_a_program(project, run, warm):
    (project / "main.py").write_text(MODEL + "if __name__ == '__main__':\n    model()\n")
    report = api.verify([project], api.Options(python=TF1, run=[run]))
    assert verdict(report).reason == f"built with `{run.removeprefix('python ')}`"


def test_a_name_from_a_file_is_found_only_by_a_build(project):
    (project / "names.txt").write_text("head head")
    write(project, main="""
        import tensorflow as tf
        first, second = open("names.txt").read().split()
        hidden = tf.layers.dense(tf.ones([1, 3]), 4, name=first)
        top = tf.layers.dense(hidden, 2, name=second)
    """)  # fmt: skip
    assert reusefix(project, "check").returncode == 0
    assert "`head/kernel`" in reusefix(project, "check", "--run", "main.py", "--python", TF1).out
    assert reusefix(project, "fix", "--run", "main.py", "--python", TF1).returncode == 0
    assert 'name=second + "_top"' in (project / "main.py").read_text()


def test_a_build_without_fork(project):
    (project / "main.py").write_text(MODEL + "model()\n")
    builder = Builder(TF1, str(project), Needs(("tensorflow",), ()), Limits(fork=False))
    try:
        build = builder.build(
            Workspace(str(project)), Command("script", str(project / "main.py"), str(project))
        )
    finally:
        builder.close()
    assert [access.outcome for access in build.trace.accesses[:4]] == ["created"] * 2 + [
        "collided"
    ] * 2


@pytest.mark.parametrize(
    "name", ["core-tf-forward-backward-lstm", "tf-dqn-target-network", "mx-siamese-towers"]
)
def test_old_source_on_tensorflow_2_and_mxnet_on_a_current_numpy(tmp_path, name):
    fixture = Fixture(name)
    project = fixture.copy(tmp_path)
    done = reusefix(project, "fix", "--python", sys.executable, "--run", fixture.entry)
    assert (done.returncode, "gradients agree" in done.out, departure(fixture, project)) == (
        0,
        True,
        None,
    )


def test_an_mxnet_repair_is_also_saved_loaded_and_partitioned(tmp_path):
    done = reusefix(Fixture("core-mx-hierarchical-lstm").copy(tmp_path), "fix", "--python", MX)
    assert "gradients agree; it survives saving, loading and partitioning" in done.out


def test_a_size_that_is_multiplied_is_made_up_as_a_size(tmp_path):
    write(tmp_path, model="""
        import tensorflow as tf
        def tagger(classes):
            cell = tf.nn.rnn_cell.GRUCell(3)
            words = tf.placeholder(tf.float32, [2, 4, 3])
            _, states = tf.nn.bidirectional_dynamic_rnn(cell, cell, words, dtype=tf.float32)
            return tf.contrib.layers.linear(tf.concat(states, 1), 5 * classes)
    """)  # fmt: skip
    assert verdict(api.verify([tmp_path], api.Options(python=TF1))).status == "verified"


def test_a_finding_is_never_placed_in_our_own_script(tmp_path):
    write(tmp_path, views="""
        import tensorflow as tf
        def predict(request):
            w = tf.get_variable("w", [2])
            with tf.Session() as session:
                session.run(tf.global_variables_initializer())
                return session.run(w)
    """)  # fmt: skip
    (finding,) = api.verify([tmp_path], api.Options(python=TF1)).findings
    assert finding.repairs[0].verdict.status == "verified"
    assert {Path(place.path).name for place in (finding.location, *finding.related)} == {"views.py"}
