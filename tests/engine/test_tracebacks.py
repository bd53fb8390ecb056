"""A pasted error leads to its own fault, in whatever form it was pasted."""

import html
import json
import subprocess

import pytest

from rewrite import api
from tests.support import TF1, reusefix, write

MODEL = """
import tensorflow as tf
def score(x):
    return x * tf.get_variable("{0}", [2])
first = score(tf.ones([2]))
second = score(tf.zeros([2]))
"""
ERROR = "ValueError: Variable scale already exists, disallowed. Did you mean to set reuse=True?"
IPYTHON = f"""\
ValueError                                Traceback (most recent call last)
/content/repo/train.py in <module>()
      4 first = score(tf.ones([2]))
----> 5 second = score(tf.zeros([2]))

/content/repo/train.py in score(x)
----> 3     return x * tf.get_variable("scale", [2])

{ERROR}
"""
OTHER = 'Traceback (most recent call last):\n  File "x.py", line 1, in <module>\nKeyError: 3\n'


def each_line(template):
    return lambda text: "".join(template.format(line) for line in text.splitlines())


FORMS = {
    "as it is": lambda text: text,
    "quoted, with CRLF": each_line("> {}\r\n"),
    "a log": each_line("2019-03-01 12:00:01,5 [worker-0] ERROR {}\n"),
    "colours": each_line("\x1b[0;31m{}\x1b[0m\n"),
    "curly quotes": lambda text: text.replace('"', "\u201d"),
    "escaped for a page": html.escape,
    "a JSON string": json.dumps,
    "Windows": lambda text: text.replace("/home/u/", "C:\\Users\\u\\"),
    "lines that have moved": lambda text: text.replace("line 5", "line 55"),
    "chained": lambda text: f"{OTHER}\nDuring handling, another exception occurred:\n\n{text}",
    "the message alone": lambda text: ERROR,
    "IPython": lambda text: IPYTHON,
}


@pytest.fixture(scope="module")
def project(tmp_path_factory):
    folder = tmp_path_factory.mktemp("project")
    write(folder, train=MODEL.format("scale"), experiment=MODEL.format("gain"))
    done = subprocess.run([TF1, "-B", folder / "train.py"], capture_output=True, text=True)
    return folder, done.stderr.replace(str(folder), "/home/u")


@pytest.mark.parametrize("form", FORMS)
def test_it_keeps_to_the_fault_that_is_shown(form, project):
    folder, error = project
    assert len(api.check([folder]).findings) == 2
    report = api.check([folder], api.Options(traceback=FORMS[form](error)))
    assert [finding.variables for finding in report.findings] == [("scale",)]


def test_fix_takes_the_script_from_it(project):
    folder, error = project
    words = ("--diff", "--traceback", "-", "--python", TF1, "--intent", "share")
    done = reusefix(folder, "fix", *words, stdin=error.encode())
    assert "b/train.py" in done.out and "experiment.py" not in done.out + done.err


@pytest.mark.parametrize(
    ("text", "said"),
    [
        (OTHER, "not about the reuse of variables: KeyError: 3"),
        (OTHER.rpartition("Key")[0], "no error message"),
        ("", "empty"),
        (ERROR.replace("scale", "absent"), "no finding explains"),
    ],
)
def test_an_error_that_leads_nowhere_says_why(text, said, project):
    done = reusefix(project[0], "check", "--traceback", "-", stdin=text.encode())
    assert done.returncode == 2 and said in done.err


def test_explain_needs_no_project(tmp_path):
    error = b"ValueError: Variable d/w/Adam/ does not exist, or was not created with"
    done = reusefix(tmp_path, "explain", "--traceback", "-", stdin=error)
    assert done.returncode == 0 and "RF104" in done.out
