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
