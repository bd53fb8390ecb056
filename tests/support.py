"""Interpreters, fixtures, and the helpers that hold every repair to the same invariants."""

import functools
import json
import os
import shutil
import subprocess
import sys
import tempfile
import textwrap
import zlib
from collections import Counter
from dataclasses import dataclass
from pathlib import Path

import pytest

from rewrite import api
from rewrite.runner import environments

ROOT = Path(__file__).resolve().parent.parent
FIXTURES = ROOT / "fixtures"
_FOLDERS = {path.parent.name: path.parent for path in FIXTURES.glob("*/*/case.json")}
os.environ.setdefault("REUSEFIX_CACHE", str(ROOT / ".cache"))
os.environ["REUSEFIX_TRACEBACK"] = "1"
TF1 = environments.python_in(environments.folder("tf1.15"))
MX = environments.python_in(environments.folder("mxnet"))
_PYTHONS = {
    "tf1": TF1,
    "tf2": sys.executable,
    "mx": MX,
    "tf1.3": os.environ.get("REUSEFIX_TEST_TF13"),
    "py2": os.environ.get("REUSEFIX_TEST_PY2"),
}


def python_for(env):
    if _PYTHONS[env] is None:
        pytest.skip(f"no {env} interpreter is named; see docs/architecture.md")
    return _PYTHONS[env]


@dataclass(frozen=True)
class Fixture:
    name: str

    def __getattr__(self, key):
        if key.startswith("_"):
            raise AttributeError(key)
        return json.loads((self.folder / "case.json").read_text()).get(key)

    @property
    def folder(self):
        return _FOLDERS[self.name]

    @property
    def src(self):
        return self.folder / "src"

    @property
    def truth(self):
        return json.loads((self.folder / "truth.json").read_text())

    def pinned(self, name):
        return self.folder / f"{name}.txt"

    def copy(self, folder):
        return Path(shutil.copytree(self.src, Path(folder) / "project"))


ALL = [Fixture(name) for name in sorted(_FOLDERS)]
BROKEN = [fixture for fixture in ALL if fixture.intent not in ("clean", "ambiguous")]


def each(fixtures, one_in=1):
    """`make test` takes the core fixtures and one in so many of the rest; `make test-all` all."""

    def marks(fixture):
        step = one_in * (2 if one_in > 1 and fixture.env == "tf2" else 1)  # those are the slowest
        is_taken = fixture.name.startswith("core-") or zlib.crc32(fixture.name.encode()) % step == 0
        return () if is_taken else pytest.mark.thorough

    cases = [pytest.param(fixture, id=fixture.name, marks=marks(fixture)) for fixture in fixtures]
    return pytest.mark.parametrize("fixture", cases)


def contents(folder):
    return {
        str(p.relative_to(folder)): p.read_bytes() for p in Path(folder).rglob("*") if p.is_file()
    }


def write(folder, **files):
    for name, text in files.items():
        (folder / f"{name}.py").write_text(textwrap.dedent(text).lstrip("\n"))


def compared(folder, old, new, python=TF1, **more):
    for name, text in (("old", old), ("new", new)):
        (folder / name).mkdir()
        write(folder / name, main=text)
    options = api.Options(python=python, run=["main.py"])
    return api.compare(folder / "old", folder / "new", options, old_python=TF1, **more)


@functools.cache
def _plain_runner(python, environ):
    modules = {MX: ["mxnet"], sys.executable: ["tensorflow", "keras", "tf_keras"]}
    script = Path(__file__).with_name("plain_run.py")
    quiet = {"TF_CPP_MIN_LOG_LEVEL": "3", "MXNET_ENGINE_TYPE": "NaiveEngine"}
    return subprocess.Popen(
        [python, "-B", script, *modules.get(python, ["tensorflow", "tensorflow.contrib"])],
        env={**os.environ, **quiet, **dict(environ)},
        stdin=subprocess.PIPE,
        stdout=subprocess.PIPE,
        stderr=subprocess.DEVNULL,
        text=True,
    )


def observe(python, folder, entry, environ=None):
    """Run a program with no probe, in a copy, and return the parameters that it made."""
    runner = _plain_runner(python, tuple((environ or {}).items()))
    with tempfile.TemporaryDirectory() as scratch:
        work = shutil.copytree(folder, f"{scratch}/project")
        print(json.dumps([work, entry]), file=runner.stdin, flush=True)
        assert "done\n" in runner.stdout
        seen = json.loads(Path(scratch, "seen.json").read_text())
        return {**seen, "stdout": Path(scratch, "stdout").read_text()}


def departure(fixture, folder):
    """How the program in `folder` differs from the fixture's correct one, or None."""
    seen, truth = (
        observe(python_for(fixture.env), folder, fixture.entry, fixture.environ),
        fixture.truth,
    )
    if seen["error"]:
        return seen["error"]
    names = [name for name, _ in seen["parameters"] if name]
    shapes = [Counter(str(shape) for _, shape in run["parameters"]) for run in (seen, truth)]
    if len(set(names)) != len(names) or shapes[0] != shapes[1]:
        return f"other parameters: {names}"
    if lost := set(truth["keep"]) - set(names):
        return f"lost names: {lost}"
    return (
        "another result" if fixture.compare_stdout and seen["stdout"] != truth["stdout"] else None
    )


def reusefix(folder, *words, stdin=None, **environ):
    command = [Path(sys.executable).with_name("reusefix"), *map(str, words)]
    given = {k: v for k, v in os.environ.items() if k != "REUSEFIX_TRACEBACK"} | environ
    done = subprocess.run(
        command, cwd=folder, env=given, input=stdin, capture_output=True, timeout=600
    )
    done.out, done.err = (stream.decode(errors="replace") for stream in (done.stdout, done.stderr))
    assert "Traceback" not in done.err and "reusefix itself failed" not in done.err, done.err
    return done


def assert_marked(folder, **files):
    """Findings are expected on exactly the lines that end in `# RF101 share` and the like."""
    write(folder, **files)
    expected = {
        (path.name, number, *line.rpartition("# ")[2].split())
        for path in folder.glob("*.py")
        for number, line in enumerate(path.read_text().splitlines(), 1)
        if "# RF" in line
    }
    report = api.check([folder])
    found = {
        (Path(f.location.path).name, f.location.line, f.rule.code, f.intent or "choice")
        for f in report.findings
    }
    assert (found, report.skipped) == (expected, ())
    return report


def assert_repairs(folder, python=TF1, intent=None, may_fall_back=False, **files):
    """Repairs `main`, verified, so that a second run finds nothing. Returns its new text."""
    write(folder, **files)
    options = api.Options(python=python, run=[str(folder / "main.py")], intent=intent)
    report = api.fix([folder], options)
    assert report.findings and all(finding.repaired for finding in report.findings), report
    assert {finding.repairs[0].verdict.status for finding in report.findings} == {"verified"}
    notes = (note for finding in report.findings for note in finding.repairs[0].verdict.notes)
    assert may_fall_back or "built with tf-keras" not in " ".join(notes)  # it failed on Keras 3
    assert api.check([folder]).findings == ()
    return (folder / "main.py").read_text()
