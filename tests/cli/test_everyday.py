"""Several projects in one repository, subfolders, and outputs that cannot be written."""

import json
import subprocess
import sys
from pathlib import Path

import pytest

from rewrite import api
from tests.support import TF1, contents, reusefix, write

TWICE = "import tensorflow as tf\na = tf.get_variable('w', [2])\nb = tf.get_variable('w', [3])\n"


@pytest.fixture
def repository(tmp_path):
    subprocess.run(["git", "init", "-q"], cwd=tmp_path, check=True)
    for name in ("old", "new"):
        (tmp_path / name).mkdir()
        write(tmp_path / name, model=TWICE)
    return tmp_path


@pytest.mark.parametrize("setting", ["ignore = ['RF101']", "exclude = ['model.py']"])
def test_each_file_has_its_nearest_settings(repository, setting):
    (repository / "old/reusefix.toml").write_text(setting)
    (repository / "new/pyproject.toml").write_text("name = {{ a template }}")
    found = api.check([repository]).findings
    assert [Path(finding.location.path).parent.name for finding in found] == ["new"]


def test_a_patch_that_reaches_out_of_the_folder_applies_at_the_top(repository):
    done = reusefix(repository / "old", "fix", "..", "--diff", "--no-verify")
    assert f"apply it in {repository}" in done.err
    subprocess.run(["git", "apply"], cwd=repository, input=done.stdout, check=True)
    assert api.check([repository]).findings == ()


def test_sarif_has_paths_from_the_top_and_fingerprints_that_outlast_an_edit(repository):
    def result():
        content = json.loads(reusefix(repository / "old", "check", "--format", "sarif").out)
        (found,) = content["runs"][0]["results"]
        place = found["locations"][0]["physicalLocation"]
        return place["artifactLocation"]["uri"], found["partialFingerprints"]

    before = result()
    write(repository / "old", model="import os\n" + TWICE)
    assert result() == before and before[0] == "old/model.py"


@pytest.mark.parametrize("words", ["check", "check --format json", "fix --diff --no-verify"])
def test_a_full_disk_is_an_error_and_no_finding(repository, words):
    with open("/dev/full", "w") as full:
        command = [Path(sys.executable).with_name("reusefix"), *words.split()]
        done = subprocess.run(command, cwd=repository, stdout=full, stderr=subprocess.PIPE)
    assert done.returncode == 2
    assert done.stderr.endswith(b"error: cannot write the output: No space left on device\n")


@pytest.mark.parametrize(
    ("ending", "is_written", "message"),
    [(">&-", False, b"it is closed"), (">/dev/full", True, b"the repairs were written")],
)
def test_a_lost_report_leaves_no_doubt_about_the_files(repository, ending, is_written, message):
    script = f'"$0" fix --no-verify {ending}'
    command = ["sh", "-c", script, Path(sys.executable).with_name("reusefix")]
    done = subprocess.run(command, cwd=repository, stderr=subprocess.PIPE)
    assert (done.returncode, message in done.stderr) == (2, True)
    assert ((repository / "old/model.py").read_text() != TWICE) == is_written


@pytest.mark.parametrize("name", ["a b.py", "a\tb.py", 'a"b\\.py', "é.py"])
def test_a_patch_applies_whatever_the_file_is_called(repository, name):
    (repository / name).write_text(TWICE)
    patch = reusefix(repository, "fix", "--diff", "--no-verify").stdout
    subprocess.run(["git", "apply"], cwd=repository, input=patch, check=True)
    assert api.check([repository]).findings == ()


def test_no_map_or_report_is_left_for_a_repair_that_was_not_written(tmp_path):
    write(tmp_path, model=TWICE)
    (tmp_path / "model.py").chmod(0o444)
    before = contents(tmp_path)
    done = reusefix(tmp_path, "fix", "--python", TF1, "--name-map", "m.json", "--report", "r.md")
    assert (done.returncode, contents(tmp_path)) == (2, before)
    assert "model.py is read-only" in done.err


@pytest.mark.parametrize("files", [1, 3, 12])
def test_many_unverified_repairs_are_those_that_each_finding_shows(tmp_path, files):
    fault = "def f{0}():\n    return rnn.MultiRNNCell([rnn.GRUCell({0})] * 2)\n"
    texts = {f"m{n}": "".join(map(fault.format, range(n, 12, files))) for n in range(files)}
    head = "from tensorflow.contrib import rnn\n"
    write(tmp_path, **{name: head + text for name, text in texts.items()})
    shown = [finding.repairs[0].edits[0].replacement for finding in api.plan([tmp_path]).findings]
    report = api.fix([tmp_path], api.Options(verify=False))
    written = [f.repairs[0].edits[0].replacement for f in report.findings if f.repaired]
    assert len(written) == 12 and written == shown
    assert api.check([tmp_path]).findings == ()
