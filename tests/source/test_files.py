"""Files as people save them: the same repair, and every byte outside it as it was."""

import ast
import codecs
import json
import os
import resource
import signal

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from rewrite import api
from rewrite.source.file import SourceFile
from tests.support import TF1, Fixture, contents

BEFORE = """\
# coding: utf-8
import tensorflow as tf
loss = 0
for tower in range(2):
    note = "é"; loss += tf.get_variable("w", [3])  # é

    tf.get_variable_scope().reuse_variables()
step = tf.train.AdamOptimizer().minimize(loss)
"""
AFTER = """\
# coding: utf-8
import tensorflow as tf
loss = 0
with tf.variable_scope(tf.get_variable_scope()):
    for tower in range(2):
        note = "é"; loss += tf.get_variable("w", [3])  # é

        tf.get_variable_scope().reuse_variables()
step = tf.train.AdamOptimizer().minimize(loss)
"""
SAVED_AS = {
    "plain": str.encode,
    "crlf": lambda text: text.replace("\n", "\r\n").encode(),
    "cr": lambda text: text.replace("\n", "\r").encode(),
    "mixed": lambda text: text.replace("tf\n", "tf\r\n").replace("(loss)\n", "(loss)\r").encode(),
    "bom": lambda text: codecs.BOM_UTF8 + text.encode(),
    "latin-1": lambda text: text.replace("utf-8", "latin-1").encode("latin-1"),
    "gbk": lambda text: text.replace("utf-8", "gbk").replace("é", "模型").encode("gbk"),
    "tabs": lambda text: text.replace("    ", "\t").encode(),
    "form feed": lambda text: text.replace("loss = 0", "\f\nloss = 0  # \f\u2028").encode(),
    "no final newline": lambda text: text.rstrip().encode(),
}
UNBUILT = api.Options(verify=False)


@pytest.mark.parametrize("form", SAVED_AS)
def test_every_form_gets_the_clean_files_repair(tmp_path, form, warm):
    path = tmp_path / "my models" / "a model.py"
    path.parent.mkdir()
    path.write_bytes(SAVED_AS[form](BEFORE))
    for repaired in (1, 0):
        assert len(api.fix([path], api.Options(python=TF1)).findings) == repaired
        assert path.read_bytes() == SAVED_AS[form](AFTER)


PYTHON_2 = """\
import sys
def show((a, b), c=0777):
\tprint "%s" % a, `b`,
        print >>sys.stderr, ur"\\d", 10L, 0xffL, "\\N"
try: exec "x = 1" in {}
except (KeyError, NameError), error: raise ValueError, "no"
async = sorted([], key=lambda (k, v): v <> k)
pairs = [(i, j) for i in 1, 2 if i in (1, 3) for j, _ in 'ab', 'cd',]
print
"""


def test_a_block_may_end_in_a_semicolon(tmp_path):
    (path := tmp_path / "train.py").write_text(BEFORE.replace("variables()", "variables();"))
    api.fix([path], UNBUILT)
    assert path.read_text() == AFTER.replace("variables()", "variables();")


def test_python_2_syntax(tmp_path):
    path = tmp_path / "old.py"
    path.write_text(BEFORE + PYTHON_2)
    assert api.fix([path], UNBUILT).skipped == ()
    assert path.read_text() == AFTER + PYTHON_2


def test_a_notebook_keeps_its_magics_outputs_and_metadata(tmp_path):
    def notebook(model):
        cells = [
            {"cell_type": "markdown", "source": "# é", "metadata": {}},
            {"cell_type": "code", "source": "%%bash\nls |\n wc", "outputs": [{"text": ["1.0\n"]}]},
            {
                "source": ["%load_ext x\n", "files = !ls\n", *model.splitlines(True)],
                "cell_type": "code",
            },
        ]
        return json.dumps({"cells": cells, "metadata": {"n": 1.50}}, indent=3, ensure_ascii=False)

    path = tmp_path / "model.ipynb"
    path.write_text(notebook(BEFORE))
    (finding,) = api.fix([path], api.Options(python=TF1)).findings
    assert (finding.location.cell, finding.location.line) == (3, 10)
    assert path.read_text() == notebook(AFTER)


def test_modes_and_links_stay(tmp_path):
    (tmp_path / "project").mkdir()
    real, link = tmp_path / "real.py", tmp_path / "project" / "link.py"
    real.write_text(BEFORE)
    real.chmod(0o751)
    link.symlink_to(real)
    api.fix([link.parent], UNBUILT)
    assert (link.is_symlink(), real.stat().st_mode & 0o777, real.read_text()) == (
        True,
        0o751,
        AFTER,
    )


@pytest.fixture
def across_files(tmp_path):
    project = Fixture("tf-gan-real-fake").copy(tmp_path)
    report = api.verify([project], UNBUILT)
    assert len(report.changes) == 2
    return project, report


@pytest.mark.parametrize("name", ["nets.py", "train.py"])
@pytest.mark.parametrize(
    ("mishap", "cause"),
    [
        (lambda path: path.chmod(0o444), "read-only"),
        (lambda path: path.write_text("# new"), "changed after"),
    ],
)
def test_a_repair_is_written_wholly_or_not_at_all(across_files, name, mishap, cause):
    project, report = across_files
    mishap(project / name)
    before = contents(project)
    with pytest.raises(api.ReusefixError, match=cause):
        api.apply(report)
    assert contents(project) == before


def test_no_room_for_the_larger_file_leaves_both_as_they_were(across_files):
    project, report = across_files
    before, limits = contents(project), resource.getrlimit(resource.RLIMIT_FSIZE)
    resource.setrlimit(resource.RLIMIT_FSIZE, (max(map(len, before.values())), limits[1]))
    try:
        with pytest.raises(api.ReusefixError, match="cannot write"):
            api.apply(report)
    finally:
        resource.setrlimit(resource.RLIMIT_FSIZE, limits)
    assert contents(project) == before


def test_ctrl_c_between_two_files_does_not_split_a_repair(across_files, monkeypatch):
    project, report = across_files
    replace = os.replace
    monkeypatch.setattr(
        os, "replace", lambda *paths: (replace(*paths), signal.raise_signal(signal.SIGINT))
    )
    api.apply(report)
    assert api.check([project]).findings == ()


@settings(derandomize=True, database=None)
@given(
    st.lists(
        st.tuples(st.text("aé𝄞 \f", max_size=4), st.sampled_from(["\n", "\r\n", "\r"])), min_size=1
    ),
    st.data(),
)
def test_an_edit_at_a_nodes_position_changes_that_node_alone(lines, data):
    chosen = data.draw(st.integers(0, len(lines) - 1))

    def saved(name):
        return "".join(
            f"'{text}'; {name if n == chosen else 'x'}{end}" for n, (text, end) in enumerate(lines)
        )

    file = SourceFile("a.py", saved("old").encode())
    (node,) = (n for n in ast.walk(file.tree) if getattr(n, "id", "") == "old")
    start = file.offset(node.lineno, node.col_offset)
    assert file.saved_with([(start, start + 3, "new")]) == saved("new").encode()
