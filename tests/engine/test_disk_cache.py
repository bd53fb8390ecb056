"""A cached `check` gives what a fresh one gives, whatever has changed."""

import os
from pathlib import Path

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from rewrite import api
from rewrite.engine import scan
from tests.support import reusefix, write

HEAD = "import tensorflow as tf\n"
VERSIONS = {
    "names": ["NAME = 'a'\n", "NAME = 'b'\n", None],
    "layers": [
        HEAD + "from names import NAME\ndef net(x):\n    return tf.layers.dense(x, 2, name=NAME)\n",
        "def net(x):\n    return x\n",
    ],
    "train": [
        HEAD + "from layers import net\ntf.layers.dense(net(tf.ones([1, 3])), 4, name='b')\n",
        HEAD + "def main():\n    import layers\n    layers.net(layers.net(tf.ones([3])))\nmain()\n",
        "def broken(:\n",
    ],
}
CHANGES = st.sampled_from([(name, text) for name, texts in VERSIONS.items() for text in texts])
CACHED = api.Options(disk_cache=True)


@pytest.fixture(autouse=True, scope="module")
def cache(tmp_path_factory):
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("REUSEFIX_CACHE", str(folder := tmp_path_factory.mktemp("cache")))
        yield folder


@settings(max_examples=40, derandomize=True, deadline=None)
@given(st.lists(CHANGES, min_size=1, max_size=5), st.sampled_from(["", "train.py"]))
def test_any_series_of_changes_gives_the_fresh_report(tmp_path_factory, changes, asked):
    folder = tmp_path_factory.mktemp("project")
    (folder / "setup.py").touch()
    write(folder, **{name: texts[0] for name, texts in VERSIONS.items()})
    assert api.check([folder / asked], CACHED).findings == ()
    for name, text in changes:
        path = folder / f"{name}.py"
        path.write_text(text) if text else path.unlink(missing_ok=True)
        for ask in (api.check, api.plan):
            fresh = ask([folder / asked])
            assert [ask([folder / asked], CACHED) for _ in range(2)] == [fresh, fresh]


def test_only_what_rests_on_a_changed_file_is_analysed_again(tmp_path, monkeypatch):
    write(tmp_path, other="size = 1\n", **{name: texts[0] for name, texts in VERSIONS.items()})
    api.check([tmp_path], CACHED)
    seen, analyse = [], scan._analyse
    monkeypatch.setattr(scan, "_analyse", lambda *a: [seen.append(Path(a[1]).stem), analyse(*a)])
    (tmp_path.parent / "neighbour").mkdir()
    api.check([tmp_path], CACHED)
    assert seen == []
    write(tmp_path, names="NAME = 'c'\n")
    api.check([tmp_path], CACHED)
    assert seen == ["layers", "names", "train"]


def test_a_report_is_kept_until_the_settings_or_the_folder_to_work_in_change(tmp_path, monkeypatch):
    write(tmp_path, layers=VERSIONS["layers"][0], train=VERSIONS["train"][1], names="NAME = 'a'")
    (tmp_path / "setup.py").touch()
    first = api.plan([tmp_path], CACHED)
    with monkeypatch.context() as patch:
        patch.delattr(scan, "_analyse")
        assert first.findings and api.plan([tmp_path], CACHED) == first
    monkeypatch.chdir(tmp_path)
    assert first != api.plan([tmp_path], CACHED) == api.plan([tmp_path])
    (tmp_path / "reusefix.toml").write_text("ignore = ['RF101']")
    assert api.plan([tmp_path], CACHED).findings == ()


def test_a_damaged_cache_is_passed_over_and_none_is_kept_on_request(tmp_path):
    (project := tmp_path / "project").mkdir()
    write(project, names=VERSIONS["names"][0])
    environ = {"REUSEFIX_CACHE": str(tmp_path / "cache")}
    assert reusefix(project, "check", "--no-cache", **environ).returncode == 0
    assert os.listdir(tmp_path) == ["project"]
    reusefix(project, "check", **environ)
    (stored,) = (tmp_path / "cache" / "analyses").iterdir()
    stored.write_bytes(stored.read_bytes()[:40])
    assert reusefix(project, "check", **environ).out == "No findings.\n"
    assert os.listdir(project) == ["names.py"]
