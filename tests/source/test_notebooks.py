"""Notebooks as Jupyter runs them, and source for a later Python than ours."""

import ast
import json
import subprocess

import libcst
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from rewrite import api
from rewrite.source.file import SourceFile
from tests.support import python_for

HEAD = "import tensorflow as tf\nx = tf.placeholder(tf.float32, [None, 4])"
FAULT = 'h = tf.layers.dense(x, 8, name="fc")\ny = tf.layers.dense(h, 2, name="fc")'
ASIDE = [
    "\n%%bash\nls -l | wc",
    "%%writefile other.py\nnot python (",
    "%%time\nsize = 3",
    "%%markdown\nWe call dense(x) once.",
    "pip install tqdm",
    "# first\ncd data/",
    "!wget http://localhost/a \\\n  -O a.zip",
    "files = !ls data\nfor f in files:\n    !echo {f}",
    "%matplotlib inline\n%load_ext autoreload",
    "%time for n in range(2): print(n)",
    "took = %timeit -o sum(range(9))",
    "tf.layers.dense??",
    "np.*load*?",
    "  size = 3\n  width = 4",
    "rest = (7\n  % 2)",
    "text = '''\n%d items\n'''",
    "print 'old'",
    "% matplotlib inline",
    "%matplotlib inline\nprint('loss = %f' % 1)",
    "!ls\npaths = '''\n/data/a.csv'''",
    "# in C:\\data\\\n%matplotlib inline",
    "%time size = max(1,\n  2)",
    "seen = {}\nseen['files'] = !ls",
    "/print size\n,print a b",
    "!ls\nrest = 7 \\\n  % size",
    ">>> for n in range(2):\n...     print(n)\n...\n>>> size = 3",
    "In [1]: def size():\n   ...:     return 3",
    "try:\n    True\nexcept NameError:\n    True, False = 1, 0\nflag = sys.True",
    "",
]


def notebook(cells, version=4):
    key = "source" if version == 4 else "input"
    listed = [{"cell_type": "code", key: text.splitlines(True)} for text in cells]
    content = {"cells": listed} if version == 4 else {"worksheets": [{"cells": listed}]}
    return json.dumps({**content, "nbformat": version}, indent=1)


@settings(max_examples=40, derandomize=True, deadline=None)
@given(st.lists(st.sampled_from(ASIDE), max_size=4), st.sampled_from([3, 4]))
def test_no_form_of_cell_hides_a_fault_or_is_changed(tmp_path_factory, cells, version):
    path = tmp_path_factory.mktemp("notebook") / "model.ipynb"
    path.write_text(notebook([HEAD, *cells, FAULT], version))
    report = api.fix([path], api.Options(verify=False))
    assert [(f.location.cell, f.repaired) for f in report.findings] == [(len(cells) + 2, True)]
    assert report.skipped == ()
    repaired = FAULT.replace('2, name="fc"', '2, name="fc_2"')
    assert path.read_text() == notebook([HEAD, *cells, repaired], version)


def test_format_3_with_no_line_ends(tmp_path):
    cells = [{"cell_type": "code", "input": text.split("\n")} for text in (HEAD, FAULT)]
    (path := tmp_path / "old.ipynb").write_text(json.dumps({"worksheets": [{"cells": cells}]}))
    assert [f.repaired for f in api.fix([path], api.Options(verify=False)).findings] == [True]
    report = api.check([path])
    assert (report.findings, report.skipped) == ((), ())


@pytest.mark.parametrize("kernel", [None, {"name": "pysparkkernel", "language": ""}])
def test_a_kernel_that_names_no_language_is_python(tmp_path, kernel):
    content = {**json.loads(notebook([HEAD, FAULT])), "metadata": {"kernelspec": kernel}}
    (tmp_path / "model.ipynb").write_text(json.dumps(content))
    assert len(api.check([tmp_path]).findings) == 1


def test_the_other_lines_of_an_edited_cell_keep_their_escapes(tmp_path):
    saved = notebook([HEAD, f"small = 1 < 2\n{FAULT}"]).replace("<", "\\u003c")
    (path := tmp_path / "model.ipynb").write_text(saved)
    assert api.fix([path], api.Options(verify=False)).changes
    assert "1 \\u003c 2" in path.read_text()


@pytest.mark.usefixtures("warm")
def test_an_exported_script_is_repaired_and_keeps_its_magics(tmp_path):
    text = f"{HEAD}\n!pip install tqdm\n%matplotlib inline\nfiles = !ls\n{FAULT}\n"
    (path := tmp_path / "export.py").write_text(text)
    (finding,) = api.fix([path], api.Options(python=python_for("tf1"))).findings
    assert finding.repairs[0].verdict.status == "verified"
    assert path.read_text() == text.replace('2, name="fc"', '2, name="fc_2"')


@pytest.mark.usefixtures("warm")
def test_a_magic_in_an_imported_module_is_not_called_python_2(tmp_path):
    (tmp_path / "model.py").write_text(f"{HEAD}\n%matplotlib inline\n{FAULT}\n")
    (main := tmp_path / "main.py").write_text("import model\n")
    options = api.Options(python=python_for("tf1"), run=[str(main)])
    (finding,) = api.verify([tmp_path], options).findings
    assert "IPython's magics (model.py)" in " ".join(finding.repairs[0].verdict.notes)


def test_the_error_of_a_script_with_magics_is_not_laid_on_them(tmp_path):
    (tmp_path / "export.py").write_text(f"{HEAD}\n!pip install tqdm\nsize = = 3\n")
    (skipped,) = api.check([tmp_path]).skipped
    assert "syntax error at line 4" in skipped.reason


def prompted(code):
    return "\n".join(f">>> {line}" for line in code.split("\n"))


def test_a_repair_within_a_line_keeps_its_prompt(tmp_path):
    (path := tmp_path / "a.ipynb").write_text(notebook([HEAD, prompted(FAULT)]))
    api.fix([path], api.Options(verify=False))
    repaired = FAULT.replace('2, name="fc"', '2, name="fc_2"')
    assert path.read_text() == notebook([HEAD, prompted(repaired)])


@pytest.mark.parametrize(
    "fault",
    [
        'a = tf.get_variable("w", [4])\nb = tf.get_variable("w", [4])  # reusefix: rebuild',
        "cells = []\ncell = tf.nn.rnn_cell.GRUCell(4)\nfor n in range(2):\n    cells.append(cell)\n"
        "tf.nn.rnn_cell.MultiRNNCell(cells)",
    ],
)
def test_no_line_is_added_or_moved_among_prompts(tmp_path, fault):
    saved = notebook([HEAD, prompted(fault)])
    (path := tmp_path / "a.ipynb").write_text(saved)
    (finding,) = api.fix([path], api.Options(verify=False)).findings
    assert (finding.repaired, path.read_text()) == (False, saved)
    assert "cell 2 has prompts" in finding.declined


def test_a_cell_that_does_not_parse_is_named_and_the_others_are_read(tmp_path):
    (tmp_path / "a.ipynb").write_text(notebook([HEAD, "plot(losses", FAULT]))
    report = api.check([tmp_path])
    assert [finding.location.cell for finding in report.findings] == [3]
    assert [(s.reason, s.partly) for s in report.skipped] == [
        ("cell 2: it is not valid Python (line 1: '(' was never closed)", True)
    ]


@pytest.mark.parametrize("timed", ["%time h = {}", "h = %time {}"])
def test_a_timed_statement_is_part_of_the_program(tmp_path, timed):
    first, second = FAULT.splitlines()
    (tmp_path / "a.ipynb").write_text(notebook([HEAD, timed.format(first[4:]), second]))
    assert [finding.location.cell for finding in api.check([tmp_path]).findings] == [3]


@pytest.mark.usefixtures("warm")
@pytest.mark.parametrize(
    ("env", "cell"),
    [
        ("tf1", "from __future__ import division\nfiles = !ls\ndisplay(files)"),
        ("tf2", "import asyncio\nawait asyncio.sleep(0)"),
    ],
)
def test_a_build_runs_what_jupyter_would(tmp_path, env, cell):
    (path := tmp_path / "a.ipynb").write_text(notebook([HEAD, cell, FAULT]))
    options = api.Options(python=python_for(env), run=[str(path)])
    (finding,) = api.verify([tmp_path], options).findings
    assert finding.repaired
    assert not any("passed over" in note for note in finding.repairs[0].verdict.notes)


@pytest.mark.parametrize(
    ("code", "calls"),
    [
        ("type Shape[T] = Annotated[T, above(0)]", 1),
        ("def first[T, *Ts](items: list[T]) -> T:\n    return pick(items)", 1),
        ("class Box[\n    T: int,\n]:\n    size = len([])", 1),
        ('name = f"{config["name"]}_{"-".join(parts)}"', 1),
        ("text = f'{'\\n'.join(map(str, rows))}'", 2),
        ('text = f"{f"{size(1)}":>{width}}"', 1),
        ('text = f"{f"{f"{1}"}"}" + str(size)', 1),
        ('text = f"{size  # in pixels\n }" + str(size)', 1),
        ('query = rt"{size(1)}"', 1),
        ('print(f"{\n    1\n} rows")', 1),
        ('print("a" f"{1 +  # é\n  2}é" "b", len(""))', 2),
        ('page = t"a{len([])}" t"b"', 1),
        ("lazy import json\nlazy from os import path", 0),
        ("type Größe[Ü] = int; print()", 1),
        ("class Box[\n    T,\n\n](dict): pass", 0),
        ("try:\n    load()\nexcept OSError, KeyError, TypeError:\n    pass", 1),
        ("type Size = int\ntry:\n    load()\nexcept OSError, KeyError:\n    pass", 1),
    ],
)
def test_newer_syntax_keeps_its_calls_and_its_text(tmp_path, code, calls):
    tree = SourceFile("new.py", code.encode()).tree
    assert sum(isinstance(node, ast.Call) for node in ast.walk(tree)) == calls
    (path := tmp_path / "model.py").write_text(f"{HEAD}\n{code}\n{FAULT}\n")
    assert [f.repaired for f in api.fix([path], api.Options(verify=False)).findings] == [True]
    assert code in path.read_text()


@pytest.mark.skipif(not hasattr(libcst, "StarredDictComp"), reason="this libcst is too old")
@pytest.mark.parametrize("code", ["[*a for a in b()]", "{**a for a in b()}", "(*a for a in b())"])
def test_unpacking_in_a_comprehension(tmp_path, code):
    test_newer_syntax_keeps_its_calls_and_its_text(tmp_path, code, 1)


def test_a_fault_behind_masked_text_on_its_line_is_edited_in_its_place(tmp_path):
    line = 'print(f"{\n1}éé"); y = tf.layers.dense(h, 6, name="fc")\n'
    first = 'lazy import tensorflow as tf\nh = tf.layers.dense(tf.ones([1, 3]), 5, name="fc")\n'
    (path := tmp_path / "model.py").write_text(first + line)
    api.fix([path], api.Options(verify=False))
    assert path.read_text() == first + line.replace('"fc"', '"fc_2"')


STACK = "stack = tf.nn.rnn_cell.MultiRNNCell([cell] * 3)"
RNN = "tf.nn.dynamic_rnn(stack, tf.zeros([2, 7, 5]), dtype=tf.float32)"
CELL = "cell = tf.nn.rnn_cell.GRUCell(5)"


def repaired_cells(tmp_path, *cells):
    (path := tmp_path / "a.ipynb").write_text(notebook([HEAD, *cells]))
    assert api.fix([tmp_path], api.Options(verify=False)).findings[0].repaired
    return api.read(str(path))


def test_a_magic_stays_on_one_line(tmp_path):
    wrapped = f"{CELL}\ncell = tf.nn.rnn_cell.DropoutWrapper(cell, 0.5)\n%time {STACK}"
    timed = repaired_cells(tmp_path, wrapped, RNN)[2]
    assert "DropoutWrapper" in timed and "\n" not in timed


@pytest.mark.parametrize("magic", ["%timeit cell.zero_state(2, 'f')", "!echo {cell.output_size}"])
def test_a_variable_that_a_magic_mentions_is_kept(tmp_path, magic):
    assert repaired_cells(tmp_path, CELL, STACK, RNN, magic)[2] == CELL


@pytest.mark.parametrize(
    ("cell", "line"),
    [
        ("%run $script", 1),
        ("get_ipython().run_line_magic('run', 'model.py')", 1),
        (f"%%writefile model.py\n{FAULT}", 2),
        ("get_ipython().run_cell_magic('time', '', 'tf.layers.dense(x, 8)')", 1),
    ],
)
def test_code_that_a_magic_runs_is_not_passed_over_in_silence(tmp_path, cell, line):
    (tmp_path / "a.ipynb").write_text(notebook([HEAD, cell]))
    (skipped,) = api.check([tmp_path]).skipped
    assert skipped.reason == f"cell 2, line {line}: the code that a magic runs is not analysed"


def test_an_exported_script_may_have_commands_with_no_percent_sign(tmp_path):
    (tmp_path / "a.py").write_text(f"pip install tqdm\ncd /content\nls = [1]\n{HEAD}\n{FAULT}\n")
    assert [finding.location.line for finding in api.check([tmp_path]).findings] == [7]


@pytest.mark.parametrize("words", ["", "a long text " * 7])
def test_an_edit_in_an_f_string_is_valid_before_python_3_12(tmp_path, words):
    helper = 'def layer(x, n):\n    return x @ tf.get_variable("w", [x.shape[1], n])'
    shown = f'print(f"{words}{{layer(layer(x, 8), 2).shape}}")'
    (path := tmp_path / "a.py").write_text(f"{HEAD}\n{helper}\n{shown}\n")
    assert api.fix([tmp_path], api.Options(verify=False)).findings[0].repaired
    subprocess.run([python_for("tf1"), "-m", "py_compile", path], check=True)


@pytest.mark.parametrize(
    "cells",
    [
        ["%md\n# The model's graph", "%sql\nSELECT * FROM runs", FAULT],
        ["  \n" + "".join(f"  {line}\n" for line in FAULT.splitlines())],
    ],
    ids=["databricks", "margin"],
)
def test_cells_that_their_own_kernel_accepts_draw_no_warning(tmp_path, cells):
    (tmp_path / "a.ipynb").write_text(notebook([HEAD, *cells]))
    report = api.check([tmp_path])
    assert (len(report.findings), report.skipped) == (1, ())


def test_a_notebook_under_the_name_of_a_script_is_not_called_clean(tmp_path):
    (tmp_path / "a.py").write_text(notebook([HEAD, FAULT]))
    (skipped,) = api.check([tmp_path]).skipped
    assert (skipped.partly, skipped.reason.endswith("end in .ipynb")) == (False, True)


def test_a_syntax_error_is_not_put_down_to_newer_syntax(tmp_path):
    (tmp_path / "a.py").write_text("type Size = int\n\n\n\nif Size\n    pass\n")
    (skipped,) = api.check([tmp_path]).skipped
    assert skipped.reason.startswith("syntax error at line 5")
