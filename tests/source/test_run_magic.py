"""`%run` is followed by the analysis and by a build, and a repair answers for those who use it."""

import pytest

from rewrite import api
from tests.source.test_notebooks import HEAD, notebook
from tests.support import TF1

MODEL = f"""{HEAD}
def embed(x):
    with tf.variable_scope("embed"):
        return tf.layers.dense(x, WIDTH, name="fc")
"""
USE = "left = embed(x)\nright = embed(x + 1)\nloss = tf.square(left - right)"
FORMS = {
    "%run model.py": "model.py",
    "%run model  # the network": "model.py",
    "%run ./parts/model.py": "parts/model.py",
    "%run 'my model.py'": "my model.py",
    "%run -i model.py": "model.py",
    "%run model.ipynb": "model.ipynb",
}


def project(folder, magic, name, model, *cells):
    (folder / name).parent.mkdir(exist_ok=True)
    (folder / name).write_text(notebook([model]) if name.endswith("ipynb") else model)
    (folder / "main.ipynb").write_text(notebook(["WIDTH = 3", magic, *cells]))


@pytest.mark.parametrize("magic", FORMS)
def test_a_fault_with_what_it_defines_is_repaired(magic, tmp_path, warm):
    is_shared = "-i" in magic or "ipynb" in magic
    project(tmp_path, magic, FORMS[magic], MODEL if is_shared else f"WIDTH = 3\n{MODEL}", USE)
    report = api.fix([tmp_path], api.Options(python=TF1))
    (finding,) = report.findings
    assert (finding.location.cell, finding.repairs[0].verdict.status) == (3, "verified")
    assert not report.skipped and not api.check([tmp_path]).findings
    assert magic in api.read(str(tmp_path / "main.ipynb"))[2]


def test_it_runs_as_the_main_program(tmp_path):
    model = f"WIDTH = 3\n{MODEL}if __name__ == '__main__':\n    embed(x)\n"
    project(tmp_path, "%run model.py", "model.py", model, "embed(x + 1)")
    (finding,) = api.check([tmp_path]).findings
    assert finding.variables[0] == "embed/fc/kernel"


def test_an_edit_of_the_file_that_is_run_reaches_the_cache(tmp_path):
    quiet = MODEL.replace('"embed")', '"embed", reuse=tf.AUTO_REUSE)')
    project(tmp_path, "%run model.ipynb", "model.ipynb", quiet, USE)
    options = api.Options(disk_cache=True)
    assert not api.check([tmp_path], options).findings
    (tmp_path / "model.ipynb").write_text(notebook([MODEL]))
    assert api.check([tmp_path], options).findings


def test_notebooks_that_run_each_other_come_to_an_end(tmp_path):
    project(tmp_path, "%run model.ipynb", "model.ipynb", f"%run main.ipynb\n{MODEL}", USE)
    assert len(api.check([tmp_path / "main.ipynb"]).findings) == 1


@pytest.mark.parametrize(
    "cell",
    [
        "%cd old\n%run model.py",
        "%run model.py --width 3",
        "%run model.py\n%run model.py",
        "if x:\n    %run model.py",
    ],
)
def test_any_other_use_draws_a_warning(cell, tmp_path):
    project(tmp_path, cell, "model.py", MODEL)
    (skipped,) = api.check([tmp_path]).skipped
    assert skipped.reason.endswith("the code that a magic runs is not analysed")


@pytest.mark.parametrize("name", ["model.py", "model.ipynb"])
def test_an_absent_file_is_named_and_followed_once_it_is_there(name, tmp_path):
    project(tmp_path, f"%run {name}", name, f"WIDTH = 3\n{MODEL}", USE)
    (tmp_path / name).rename(tmp_path / "aside")
    asked = [tmp_path / "main.ipynb"], api.Options(disk_cache=True)
    (skipped,) = api.check(*asked).skipped
    assert skipped.reason == f"cell 2, line 1: `%run` names {name}, which does not exist"
    (tmp_path / "aside").rename(tmp_path / name)
    assert len(api.check(*asked).findings) == 1
