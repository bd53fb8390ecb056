"""Scripts and notebooks as other tools write them, and modules where projects keep them."""

import json
from textwrap import indent

import pytest

from rewrite import api
from tests.support import write

LIBRARY = 'import tensorflow as tf\ndef net(x):\n    return tf.layers.dense(x, 2, name="net")\n'
USE = "gap = net(tf.ones([1, 3])) - net(tf.zeros([1, 3]))\n"


def repaired(path):
    return [finding.repaired for finding in api.fix([path], api.Options(verify=False)).findings]


@pytest.mark.parametrize(
    "cell",
    [f"# %time {USE}", indent(f"%%time\n{USE}", "# "), indent(f"%python\n{USE}", "# MAGIC ")],
    ids=["jupytext", "Colab", "Databricks"],
)
def test_code_that_an_export_comments_out_draws_a_warning(tmp_path, cell):
    write(tmp_path, main=LIBRARY + cell)
    (skipped,) = api.check([tmp_path]).skipped
    assert skipped.reason.endswith("the code that a magic runs is not analysed")


def test_a_comment_that_runs_no_model_draws_none(tmp_path):
    write(tmp_path, main=LIBRARY + "# %matplotlib\n# %%time\n# print(1)\n\n# %%times\n# " + USE)
    assert api.check([tmp_path]).skipped == ()


def test_a_script_may_have_a_cell_of_shell(tmp_path):
    shell = '# %% set up\n%%bash\necho "a b"\n\n#%%\n'
    write(tmp_path, main=shell + LIBRARY + USE)
    assert repaired(tmp_path) == [True]
    assert (tmp_path / "main.py").read_text().startswith(shell)


@pytest.mark.parametrize("magic", ["", "%%pyspark\n"])
def test_a_cell_that_is_one_text_stays_one(tmp_path, magic):
    path, cell = tmp_path / "main.ipynb", {"cell_type": "code", "source": [magic + LIBRARY + USE]}
    path.write_text(json.dumps({"nbformat": 4, "cells": [cell]}))
    assert repaired(path) == [True]
    (source,) = json.loads(path.read_text())["cells"][0]["source"]
    assert "reuse=True" in source


@pytest.mark.parametrize("joint", [" ", " + "])
def test_a_long_chain_of_strings_is_no_obstacle(tmp_path, joint):
    chain = joint.join(["'word'"] * 400)
    write(tmp_path, main=f"{LIBRARY}{USE}words = ({chain})\n")
    assert repaired(tmp_path) == [True]


def test_an_import_that_cannot_be_read_is_named_once(tmp_path):
    write(tmp_path, library="<<<<<<< HEAD\n" + LIBRARY, main="from library import *\n" + USE)
    (alone,), (whole,) = (api.check([path]).skipped for path in (tmp_path / "main.py", tmp_path))
    assert alone.reason.startswith("its import library.py: syntax error at line 1")
    assert whole.path == str(tmp_path / "library.py")


def test_each_project_of_a_repository_may_have_a_src_folder(tmp_path):
    for folder in ("src/package", "scripts"):
        (tmp_path / "project" / folder).mkdir(parents=True)
    write(tmp_path / "project/src/package", __init__="", library=LIBRARY)
    write(tmp_path / "project/scripts", main="from package.library import net, tf\n" + USE)
    (tmp_path / "pyproject.toml").touch()
    assert [finding.rule.code for finding in api.check([tmp_path]).findings] == ["RF101"]
