"""Code bases that are large enough to be dealt out to several processes."""

import json
import random
from importlib.util import find_spec
from pathlib import Path

import pytest

from rewrite import api
from rewrite.analysis.imports import ModuleCache
from tests.support import reusefix, write

TRAINS = "tf.train.AdamOptimizer().minimize(tf.layers.dense(x, 8, name='out'))"
LAYERS = """
import tensorflow as tf
def layer(x, name):
    return tf.layers.dense(x, 4, name=name)
"""
HEADS = """import tensorflow as tf
import registry
x = tf.layers.dense(tf.ones([1, 3]), 2, name="head")
for name in registry.HEADS:
    x = tf.layers.dense(x, 4, name="head")
"""
MODEL = """
import tensorflow as tf
from layers import layer
x = layer(tf.zeros([1, 4]), "first")
y = layer(x, "{}")
"""


@pytest.mark.parametrize("count", [90, 700], ids=["one batch each", "several batches"])
def test_every_file_has_its_turn(count, tmp_path):
    faulty = range(0, count, 7)
    models = {f"m{n:03}": MODEL.format("first" if n in faulty else "second") for n in range(count)}
    write(tmp_path, layers=LAYERS, broken="def (", broken_too="def (", **models)
    report = api.check([tmp_path])
    assert [Path(f.location.path).stem for f in report.findings] == [f"m{n:03}" for n in faulty]
    assert [Path(skipped.path).stem for skipped in report.skipped] == ["broken", "broken_too"]


@pytest.mark.parametrize("package", [pytest.param("keras", marks=pytest.mark.thorough), "tf_keras"])
def test_a_real_library_is_quiet(package, tmp_path):
    (folder,) = find_spec(package).submodule_search_locations
    done = reusefix(tmp_path, "check", "--format", "json", folder)
    report = json.loads(done.out)
    assert (done.returncode, report["findings"], report["skipped"]) == (0, [], [])


def test_the_name_of_another_file_changes_no_finding(tmp_path):
    write(
        tmp_path,
        registry="HEADS = {}",
        plugin="import registry\nregistry.HEADS['extra'] = 3",
        a="import tensorflow as tf\nimport plugin",
        main="""
            import tensorflow as tf
            import registry
            x = tf.layers.dense(tf.ones([1, 3]), 2, name="head")
            for name in registry.HEADS:
                x = tf.layers.dense(x, 4, name="head")
        """,
    )
    assert api.check([tmp_path]).findings == ()


@pytest.mark.parametrize("seed", range(3))
def test_shuffled_names_and_the_number_of_workers_change_no_report(seed, tmp_path, monkeypatch):
    """Only the scripts that import the plugin have a second head, which collides."""
    scripts = [f"{'import plugin' * (n % 3 == 0)}\n{HEADS}" for n in range(90)]
    order = random.Random(seed).sample(range(90), 90)
    write(tmp_path, registry="HEADS = {}", plugin="import registry\nregistry.HEADS['extra'] = 3")
    write(tmp_path, **{f"s{name:02}": text for name, text in zip(order, scripts, strict=True)})
    monkeypatch.setattr("rewrite.engine.scan._FILES_FOR_A_PROCESS", len(scripts) // 2)
    reports = []
    for cores in (1, 2):
        monkeypatch.setattr("rewrite.engine.scan._cores", lambda cores=cores: cores)
        reports.append(api.check([tmp_path]))
    assert reports[0] == reports[1]
    found = {Path(finding.location.path).stem for finding in reports[0].findings}
    assert found == {f"s{name:02}" for name in order[::3]}


def test_a_cycle_of_imports_is_not_run_again_for_each_function(tmp_path, monkeypatch):
    sound = "def head{0}(x):\n    return dense(x, 'a{0}') + dense(x, 'b{0}')\n"
    write(
        tmp_path,
        layers="""
            import tensorflow as tf
            from heads import head0
            def dense(x, name):
                return tf.layers.dense(x, 2, name=name)
        """,
        heads="from layers import dense\n"
        + "".join(map(sound.format, range(20)))
        + sound.format("").replace("'b'", "'a'"),
    )
    runs, run = [], ModuleCache._run_top_level
    monkeypatch.setattr(ModuleCache, "_run_top_level", lambda *a: runs.append(a) or run(*a))
    (finding,) = api.check([tmp_path], api.Options(disk_cache=False)).findings
    assert finding.location.line == 43
    assert len(runs) < 10


@pytest.mark.parametrize(
    ("common", "body", "code"),
    [
        (
            "STEM = tf.keras.layers.Dense(8, name='fc')",
            "tf.keras.Sequential([common.STEM, tf.keras.layers.Dense(4, name='fc')])",
            "RF112",
        ),
        ("tf.get_variable_scope().reuse_variables()", TRAINS, "RF104"),
        (
            "with tf.variable_scope('shared') as SCOPE:\n    SCOPE.reuse_variables()",
            f"with tf.variable_scope(common.SCOPE): {TRAINS}",
            "RF104",
        ),
    ],
    ids=["a layer", "reuse", "a scope"],
)
def test_each_constructor_sees_what_its_imports_have_made(tmp_path, common, body, code):
    write(tmp_path, common=f"import tensorflow as tf\n{common}", nets=f"""
        import tensorflow as tf
        import common
        class Net:
            def __init__(self, x):
                self.head = tf.keras.layers.Dense(2, name="head")
                {body}
    """)  # fmt: skip
    report = api.check([tmp_path], api.Options(disk_cache=False))
    assert ([one.rule.code for one in report.findings], report.skipped) == ([code], ())
