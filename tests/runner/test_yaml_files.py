"""Which of a project's YAML files a build is given."""

import pytest

from rewrite.runner import yaml_files

DOUBLING = "a0: &a0 [1, 2]\n" + "".join(f"a{n + 1}: &a{n + 1} [*a{n}, *a{n}]\n" for n in range(25))
MERGING = "base: &base {width: 3}\n" + "".join(f"m{n}: {{<<: *base}}\n" for n in range(40))


@pytest.mark.parametrize(
    ("path", "text", "is_given"),
    [
        ("a/b/c/model.yaml", "width: 3", True),
        ("a/b/c/d/model.yaml", "width: 3", False),
        (".github/ci.yml", "width: 3", False),
        ("model.yml", MERGING, True),
        ("model.yml", DOUBLING, False),
        ("model.yml", "a: &a [*a]", False),
    ],
)
def test_only_settings_of_an_ordinary_size_and_place_are_given(tmp_path, path, text, is_given):
    (tmp_path / path).parent.mkdir(parents=True, exist_ok=True)
    (tmp_path / path).write_text(text)
    assert list(yaml_files.parsed(str(tmp_path))) == [text] * is_given


def test_the_files_that_earlier_runs_left_do_not_crowd_out_the_settings(tmp_path):
    for path in ("settings/base.yaml", *(f"runs/{n}/options.yaml" for n in range(400))):
        (tmp_path / path).parent.mkdir(parents=True)
        (tmp_path / path).write_text(f"name: {path}")
    assert "name: settings/base.yaml" in yaml_files.parsed(str(tmp_path))
