"""Command lines as people type them, and as their guides give them."""

import shlex

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from rewrite import api
from rewrite.engine.entries import Entries
from rewrite.engine.project import Project
from rewrite.runner import shell

SCRIPT = "import tensorflow as tf\nif __name__ == '__main__':\n    tf.ones(1)\n"


@pytest.fixture
def root(tmp_path, monkeypatch):
    (tmp_path / "src").mkdir()
    for name in ("train.py", "evaluate.py", "src/fit.py"):
        (tmp_path / name).write_text(SCRIPT)
    monkeypatch.chdir(tmp_path)
    return tmp_path


@pytest.mark.parametrize(
    ("line", "read_as"),
    [
        ("python -u -W ignore train.py --size 8", "train.py --size 8"),
        ("CUDA_VISIBLE_DEVICES=0 nohup python3 train.py > log.txt 2>&1 &", "train.py"),
        ("cd src && python fit.py 'two words' | tee log", "cd src && fit.py 'two words'"),
        ("./train.py --name=a#1  # the first run", "train.py '--name=a#1'"),
        ("mpirun -np 4 python -m src.fit", "-m src.fit"),
        ("(cd src; ls); pushd src; popd; S=; python train.py $S '</s>'", "train.py '</s>'"),
        ("bash -c 'python train.py 1'", "train.py 1"),
    ],
)
def test_what_people_type(root, line, read_as):
    assert list(map(str, shell.parse(line, str(root)))) == [read_as]


def test_the_environment_and_the_interpreter_are_kept(root):
    (root / "python3").touch()
    (command,) = shell.parse("PYTHONPATH=src MODE=fast ./python3 train.py", str(root))
    assert (command.python, command.import_paths, command.environment) == (
        str(root / "python3"),
        (str(root / "src"),),
        (("MODE", "fast"),),
    )


def test_a_shell_script_with_variables_loops_and_arguments(root):
    (root / "src/run.sh").write_bytes(
        b'#!/bin/bash\r\nset -e\r\ncd "$(dirname "$0")"\r\nSIZE=${SIZE:-8}\r\n'
        b"for fold in 1 2; do\r\n"
        b'  python fit.py --size $SIZE \\\r\n --fold "$fold" "$@"\r\ndone\r\n'
    )
    (command,) = shell.parse("sh src/run.sh --fast 'a b'", str(root))
    assert str(command) == "cd src && fit.py --size 8 --fold 1 --fast 'a b'"


@settings(derandomize=True, max_examples=200, database=None)
@given(st.lists(st.text("ab -=.;&|$#'\"()<>`\\é", min_size=1), max_size=4))
def test_quoted_arguments_arrive_as_they_are(arguments):
    (command,) = shell.parse(shlex.join(["python", __file__, *arguments]), "/")
    assert list(command.arguments) == arguments


@pytest.mark.parametrize(("line", "cause"), [("make train", "names no file"), ("a 'b", "quot")])
def test_a_line_that_starts_no_program_says_so(root, line, cause):
    with pytest.raises(api.ReusefixError, match=cause):
        shell.parse(line, str(root))


def main_commands():
    return list(map(str, Entries(Project(["."], api.Options())).main()))


def test_the_script_that_trains_comes_before_the_one_that_is_documented_first(root):
    (root / "README.md").write_text(
        "Don't forget to run `python evaluate.py`.\n\n    $ python train.py -h\n"
        "    $ python train.py [options] --data <folder> \\\n        --layers 3\n"
    )
    assert main_commands() == ["train.py", "train.py --layers 3"]


@pytest.mark.parametrize(
    ("line", "arguments"),
    [
        ("python train.py <data> 100 --n 3", " --n 3"),
        ("python train.py --mode [a|b] --n 3", " --n 3"),
        ("train.py trains the model", ""),
    ],
)
def test_what_the_reader_is_to_fill_in_is_left_out(root, line, arguments):
    (root / "README.md").write_text(line)
    assert main_commands()[-1] == f"train.py{arguments}"


def test_a_guide_need_not_say_which_folder_it_is_in(root):
    (root / "train.py").unlink()
    (root / "src/fit.py").write_text(SCRIPT + "parser.add_argument('corpus')\n")
    (root / "README.rst").write_text("::\n\n  python fit.py ptb.txt\n")
    assert main_commands() == ["cd src && fit.py ptb.txt", "cd src && fit.py"]


def test_the_documented_line_comes_first_where_an_import_requires_an_option(root):
    (root / "options.py").write_text("parser.add_argument('--config', required=True)\n")
    (root / "train.py").write_text("import options\n" + SCRIPT)
    (root / "README.md").write_text("python train.py --config a.cfg")
    assert main_commands() == ["train.py --config a.cfg", "train.py"]
