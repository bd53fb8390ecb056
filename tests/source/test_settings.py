"""No setting is passed over in silence, and what is excluded is never edited."""

import pytest

from rewrite import api
from tests.support import write

FAULT = "import tensorflow as tf\nfor size in (2, 3):\n    tf.get_variable('w', [size])\n"


@pytest.fixture
def project(tmp_path):
    for folder in ("a/old", "a/new"):
        (tmp_path / folder).mkdir(parents=True)
        write(tmp_path / folder, model=FAULT)
    return tmp_path.resolve()


def folders(report):
    return [finding.location.path.split("/")[-2] for finding in report.findings]


@pytest.mark.parametrize("settings", ["", "a"])
@pytest.mark.parametrize(
    ("start", "pattern"),
    [("a", "./old"), ("a", "old/model.py"), ("", "a/old"), ("a/new", "../old/"), ("", "{}/a/old")],
)
def test_an_excluded_path_may_start_from_anywhere(project, monkeypatch, settings, start, pattern):
    (project / settings / "reusefix.toml").touch()
    monkeypatch.chdir(project / start)
    options = api.Options(exclude=[pattern.format(project)])
    assert folders(api.check([project / "a"], options)) == ["new"]


@pytest.mark.parametrize("value", ["['{}/a/old']", r"['a\old']", "'data, old'"])
def test_a_setting_excludes_what_it_is_meant_to(project, value):
    (project / "reusefix.toml").write_text(f"exclude = {value.format(project)}")
    assert folders(api.check([project])) == ["new"]


@pytest.mark.parametrize(
    ("files", "note"),
    [
        ({".reusefix.toml": ""}, "name it reusefix.toml"),
        ({"pyproject.toml": "[tools.reusefix]"}, "name it [tool.reusefix]"),
        ({"a/pyproject.toml": "[tool.Reuse-Fix]"}, "name it [tool.reusefix]"),
        ({"pyproject.toml": "[tool.reusefix]", "reusefix.toml": ""}, "is beside it"),
        ({"pyproject.toml": '[tool."reusefix"]\n[tool.ruff]\n# [reusefix]'}, ""),
    ],
)
def test_settings_that_are_not_read_draw_a_note(project, files, note):
    for name, text in files.items():
        (project / name).write_text(text)
    notes = api.check([project]).notes
    assert [one.endswith(note) for one in notes] == [True] * bool(note)


@pytest.mark.parametrize("start", ["", "a"])
def test_a_later_pattern_takes_a_path_back(project, monkeypatch, start):
    (project / "reusefix.toml").touch()
    monkeypatch.chdir(project / start)
    folder = "." if start else "a"
    options = api.Options(exclude=[f"{folder}/*/*.py", f"!{folder}/new/model.py"])
    assert folders(api.check([project], options)) == ["new"]
