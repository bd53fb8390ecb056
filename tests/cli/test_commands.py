"""The command line, as a user meets it."""

import json
import os
import pty
import re
import subprocess
import sys
from pathlib import Path

import pytest

from rewrite import api
from tests.support import MX, TF1, Fixture, contents, reusefix, write

GAN, TOWERS = Fixture("tf-gan-real-fake"), Fixture("tf-query-and-title-towers")
TWICE = """
    import tensorflow as tf
    a = tf.get_variable("w", [2])
    b = tf.get_variable("w", [3]){comment}
"""


@pytest.fixture
def twice(tmp_path):
    write(tmp_path, main=TWICE.format(comment=""))
    return tmp_path


def test_a_finding_shows_both_creations_the_name_and_the_intent(twice):
    done = reusefix(twice, "check")
    assert done.returncode == 1
    assert done.out.splitlines()[:10] == [
        "RF101 `w` is created twice",
        "   --> main.py:3:5",
        '   3 | b = tf.get_variable("w", [3])',
        "     |     ^^^^^^^^^^^^^^^^^^^^^^^^^",
        "   --> main.py:2:5",
        '   2 | a = tf.get_variable("w", [2])',
        "     |     ------------------------- first created here",
        "  intent: separate",
        "    - the two have different shapes",
        "    - two different statements create it",
    ]


def test_json_has_the_promised_fields(twice):
    content = json.loads(reusefix(twice, "check", "--output-format", "json").out)
    (finding,) = content["findings"]
    assert (content["version"], content["skipped"]) == (1, [])
    wanted = {
        "code": "RF101",
        "rule": "duplicate-variable",
        "path": "main.py",
        "line": 3,
        "column": 5,
    }
    assert wanted.items() <= finding.items()
    assert (finding["intent"], finding["related"][0]["line"]) == ("separate", 2)
    assert finding["repairs"][0]["edits"][0]["replacement"] == "_2"


def test_the_other_formats(twice):
    (twice / "main.py").rename(twice / "a, b.py")
    assert reusefix(twice, "check", "--format", "concise").out.startswith("a, b.py:3:5: RF101")
    assert reusefix(twice, "check", "--statistics").out.split() == [
        "1",
        "RF101",
        "duplicate-variable",
    ]
    assert reusefix(twice, "check", "--format", "github").out.startswith(
        "::error title=reusefix (RF101),file=a%2C b.py,line=3,col=5"
    )
    (result,) = json.loads(reusefix(twice, "check", "--format", "sarif").out)["runs"][0]["results"]
    assert result["locations"][0]["physicalLocation"]["artifactLocation"]["uri"] == "a%2C%20b.py"


def test_a_name_from_the_source_stays_text(tmp_path):
    write(tmp_path, main=TWICE.format(comment="").replace('"w"', r'"\x1b[2J\n::error::[red]"'))
    for output in ("full", "concise", "github"):
        printed = reusefix(tmp_path, "check", "--format", output).out
        assert "\n::error::" not in printed and "[red]" in printed
        assert "\x1b" not in printed


def test_a_diff_applies_with_git_and_writes_nothing(tmp_path):
    project = GAN.copy(tmp_path)
    done = reusefix(project, "fix", "--diff", "--python", TF1)
    assert (done.returncode, contents(project)) == (1, contents(GAN.src))
    assert re.search(r"Building the project's script train.py \[\d+ s]", done.err)
    assert re.search(r"then has 8 variables \(\d+ parameters\), 4 fewer than", done.err)
    subprocess.run(["git", "apply"], input=done.stdout, cwd=project, check=True)
    assert reusefix(project, "check").returncode == 0


def test_no_verify_needs_no_framework_and_says_so(twice):
    done = reusefix(twice, "fix", "--no-verify", "--python", "/no/such/python")
    assert (done.returncode, "unverified: no graph was built" in done.out) == (0, True)
    assert '"w_2"' in (twice / "main.py").read_text()


def test_check_runs_nothing_whatever_the_settings_say(twice):
    (twice / "reusefix.toml").write_text('run = ["main.py"]\npython = "/no/such/python"\n')
    assert reusefix(twice, "check").returncode == 1


def test_check_on_one_file_imports_no_heavy_library(twice):
    command = [sys.executable, "-X", "importtime", Path(sys.executable).with_name("reusefix")]
    done = subprocess.run([*command, "check", "main.py"], cwd=twice, capture_output=True, text=True)
    imported = {line.rpartition("|")[2].strip() for line in done.stderr.splitlines()}
    assert "RF101" in done.stdout and "rewrite.api" in imported
    assert not imported & {"libcst", "pygls", "typer", "rich", "urllib"}


@pytest.mark.parametrize(
    "words",
    ["", "main.py --format json", "--force-exclude --format concise main.py", "absent.py"],
)
def test_a_plain_check_does_what_the_parsed_one_does(twice, words):
    (twice / "reusefix.toml").write_text('exclude = ["main.py"]\n')
    plain = reusefix(twice, "check", *words.split())
    parsed = reusefix(twice, "check", "--timeout", "9", *words.split())
    assert plain.stdout or plain.stderr
    assert vars(plain) == {**vars(parsed), "args": plain.args}


@pytest.mark.parametrize(
    ("intent", "written"), [("share", "reuse=True"), ("separate", "variable_scope")]
)
def test_intent_answers_a_choice(tmp_path, intent, written):
    project = TOWERS.copy(tmp_path)
    assert reusefix(project, "fix", "--intent", intent, "--python", TF1).returncode == 0
    assert written in (project / "retrieval.py").read_text()


def test_a_comment_answers_for_good_and_beats_the_flag(tmp_path):
    script = TOWERS.copy(tmp_path) / "retrieval.py"
    script.write_text(script.read_text().replace("tower(title)", "tower(title)  # reusefix: share"))
    assert reusefix(script.parent, "fix", "--intent", "separate", "--no-verify").returncode == 0
    assert "reuse=True" in script.read_text()


def test_a_choice_shows_each_candidate_and_is_asked_on_a_terminal(tmp_path):
    project = TOWERS.copy(tmp_path)
    assert reusefix(project, "fix", "--interactive", stdin=b"").returncode == 2
    ours, theirs = pty.openpty()
    os.write(ours, b"s\nsh\n")
    command = [Path(sys.executable).with_name("reusefix"), "fix", "--interactive", "--no-verify"]
    done = subprocess.run(command, cwd=project, stdin=theirs, capture_output=True, text=True)
    assert done.stderr.count("Which was meant: share, separate?") == 2
    assert "the program then has 4 variables, 4 fewer than" in done.stderr
    assert (done.returncode, "reuse=True" in (project / "retrieval.py").read_text()) == (0, True)


@pytest.mark.parametrize(
    ("comment", "status"),
    [("reusefix: ignore", 0), ("noqa: E501, RF101", 0), ("noqa: RF102", 1), ("noqa", 1)],
)
def test_suppression(tmp_path, comment, status):
    write(tmp_path, main=TWICE.format(comment=f"  # {comment}"))
    assert reusefix(tmp_path, "check").returncode == status


@pytest.mark.parametrize(
    ("words", "status"),
    [
        ("--select RF103", 0),
        ("--select RF1", 1),
        ("--ignore RF102,RF101", 0),
        ("--exclude main.py", 0),
        ("--exclude ./main.py", 0),
        ("--exit-zero", 0),
    ],
)
def test_selection(twice, words, status):
    assert reusefix(twice, "check", *words.split()).returncode == status


def test_settings_and_gitignore(twice):
    (twice / "pyproject.toml").write_text('[tool.reusefix]\nignore = ["RF101"]\n')
    assert reusefix(twice, "check").returncode == 0
    assert reusefix(twice, "check", "--select", "RF101").returncode == 1
    (twice / "pyproject.toml").unlink()
    (twice / ".gitignore").write_text("m*.py\n")
    assert reusefix(twice, "check").returncode == 1  # ignoring all of it would hide everything
    (twice / "other.py").touch()
    assert reusefix(twice, "check").returncode == 0
    assert reusefix(twice, "check", "main.py").returncode == 1


def test_stdin_sees_the_modules_around_it_and_writes_to_stdout(tmp_path):
    project = GAN.copy(tmp_path)
    text = (project / "train.py").read_bytes()
    done = reusefix(
        project, "check", "--stdin-filename", "new.py", "--format", "concise", stdin=text
    )
    assert done.out.startswith("new.py:") and "discriminator/hidden/w" in done.out
    given = TWICE.format(comment="").replace("\n    ", "\n").encode()
    done = reusefix(tmp_path, "fix", "--no-verify", "-", stdin=given)
    assert (done.returncode, done.stdout) == (0, given.replace(b'"w", [3]', b'"w_2", [3]'))


@pytest.mark.parametrize(
    ("words", "settings", "cause"),
    [
        ("check nowhere.py", "", "nowhere.py does not exist"),
        ("check --select RF9", "", "no rule matches 'RF9'"),
        ("check", "selct = []", "unknown setting `selct`; did you mean `select`?"),
        ("check", "run = 3", "`run` must be a list of strings"),
        ("check", "run = [", "cannot read the settings"),
        ("fix --run nowhere.py", "", "names no file"),
        ("fix --python /no/such/python", "", "there is no interpreter at /no/such/python"),
        ("fix --python /bin/true", "", "cannot import TensorFlow (it is not Python)"),
        (f"fix --python {MX}", "", "reusefix env create tf1.15"),
        ("explain RF0", "", "there is no rule 'RF0'"),
        ("env create tf0", "", "choose from tf1.15, tf1.15-py2, tf2, mxnet"),
    ],
)
def test_bad_input_names_its_cause_and_changes_nothing(twice, words, settings, cause):
    (twice / "reusefix.toml").write_text(settings)
    before = contents(twice)
    done = reusefix(twice, *words.split())
    assert (done.returncode, cause in done.err, contents(twice)) == (2, True, before)


def test_an_unreadable_file_is_reported_and_the_rest_go_on(twice):
    (twice / "broken.py").write_text("def f(:\n")
    (twice / "binary.py").write_bytes(b"x = '\xff'\n")
    (twice / "empty.ipynb").write_text("{}")
    done = reusefix(twice, "check", "--format", "json")
    reasons = {s["path"]: s["reason"] for s in json.loads(done.out)["skipped"]}
    assert reasons["broken.py"].startswith("syntax error at line 1")
    assert (
        "not valid utf-8" in reasons["binary.py"] and "no list of cells" in reasons["empty.ipynb"]
    )
    assert (done.returncode, len(json.loads(done.out)["findings"])) == (1, 1)
    assert reusefix(twice, "check", "broken.py").returncode == 2


def test_a_managed_environment_is_listed_and_found_by_itself(twice):
    assert re.search(r"tf1.15 +tensorflow 1.15.5", reusefix(twice, "env", "list").out)
    done = reusefix(twice, "fix", VIRTUAL_ENV="", CONDA_PREFIX="")
    assert (done.returncode, f"TensorFlow 1.15.5 in {TF1}" in done.err) == (0, True)


def test_duplicate_inputs_of_a_saved_symbol(tmp_path):
    nodes = [{"op": "null", "name": "w", "inputs": []}] * 2
    inner = {"op": "_CachedOp", "name": "part", "inputs": [], "subgraphs": [{"nodes": nodes}]}
    (tmp_path / "bad-symbol.json").write_text(json.dumps({"nodes": nodes}))
    (tmp_path / "good-symbol.json").write_text(json.dumps({"nodes": [nodes[0], inner]}))
    (finding,) = api.check([tmp_path]).findings
    assert (finding.rule.code, Path(finding.location.path).name) == ("RF109", "bad-symbol.json")
