"""TensorFlow Fold. It is built only where `REUSEFIX_TEST_FOLD` names an interpreter that has it."""

import os
import shutil

import pytest

from rewrite import api
from tests.support import FIXTURES, TF1

RULES = {
    "raw_cell": "RF114",
    "cell_in_function": "RF114",
    "variable_in_function": "RF116",
    "dense_in_function": "RF116",
    "layer_in_function": "RF116",
    "cell_in_two_layers": "RF103",
    "two_models": "RF115",
    "two_trees": "RF115",
}


def program(name, folder, change=lambda text: text):
    path = shutil.copy(FIXTURES / "fold" / f"{name}.py", folder / "main.py")
    path.write_text(change(path.read_text()))
    return path


def unverified(path, **options):
    api.fix([path], api.Options(verify=False, **options))
    return path.read_text()


@pytest.mark.parametrize("name", RULES)
def test_a_fault_is_found_and_its_repair_ends_it(name, tmp_path):
    path = program(name, tmp_path)
    (finding,) = api.plan([path]).findings
    assert (finding.rule.code, finding.repairs[0].verdict.status) == (RULES[name], "unverified")
    assert "reuse=" not in unverified(path)
    assert api.check([path]).findings == ()


@pytest.mark.parametrize("name", RULES)
def test_with_fold_the_same_repair_is_verified(name, tmp_path):
    python = os.environ.get("REUSEFIX_TEST_FOLD") or pytest.skip(
        "no interpreter with Fold is named"
    )
    path = program(name, tmp_path)
    report = api.verify([path], api.Options(python=python, run=[str(path)]))
    assert [finding.repairs[0].verdict.status for finding in report.findings] == ["verified"]
    assert report.changes[str(path)].after.decode() == unverified(path)


def test_without_fold_nothing_is_written(tmp_path, warm):
    path = program("raw_cell", tmp_path)
    report = api.fix([path], api.Options(python=TF1, run=[str(path)]))
    verdict = report.findings[0].repairs[0].verdict
    assert (verdict.status, report.changes) == ("unverified", {})
    assert "tensorflow_fold" in verdict.reason


def test_a_correct_program_is_quiet():
    assert api.check([FIXTURES / "fold" / "correct.py"]).findings == ()


def test_a_tuple_at_the_root_is_noted_and_left(tmp_path):
    path = program("two_models", tmp_path)
    assert "td.AllOf" in api.check([path]).findings[0].related[-1].label
    assert unverified(path).endswith("td.Compiler.create((genre, mood))\n")


@pytest.mark.parametrize(
    ("marked", "word", "counts"),
    [
        ("none", "", (1, 2, 1)),
        ('"scores")', "separate", (1, 2, 2)),
        ('"reader")', "share", (1, 1, 2)),
    ],
)
def test_the_user_chooses_which_layers_are_split(marked, word, counts, tmp_path):
    path = program(
        "two_models", tmp_path, lambda t: t.replace(marked, f"{marked}  # reusefix: {word}")
    )
    assert (api.check([path]).findings[0].intent is None) == (word == "share")
    text = unverified(path, intent=api.Intent.SEPARATE)
    assert (
        tuple(text.count(f"td.{layer}(") for layer in ("Embedding", "ScopedLayer", "FC")) == counts
    )


def test_each_tree_gets_its_own_declaration(tmp_path):
    text = unverified(program("two_trees", tmp_path))
    assert text.count("    subtree = td.ForwardDeclaration(") == 2
    assert text.count("    subtree.resolve_to(node(merge=merge, subtree=subtree))") == 2
