"""Code bases that are large enough to be dealt out to several processes."""

import json
from importlib.util import find_spec
from pathlib import Path

import pytest

from rewrite import api
from tests.support import reusefix, write

LAYERS = """
import tensorflow as tf
def layer(x, name):
    return tf.layers.dense(x, 4, name=name)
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


@pytest.mark.parametrize("package", ["keras", "tf_keras"])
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
