import pytest

from rewrite.model.errors import ReusefixError
from rewrite.runner import environments


def test_a_framework_with_no_build_here_is_refused_before_anything_is_installed(
    tmp_path, monkeypatch
):
    monkeypatch.setenv("REUSEFIX_CACHE", str(tmp_path))
    monkeypatch.setattr("platform.system", lambda: "Darwin")
    monkeypatch.setattr("platform.machine", lambda: "arm64")
    with pytest.raises(ReusefixError, match=r"tensorflow==1.15.5 has no build for Darwin arm64"):
        environments.create("tf1.15", pytest.fail)
    assert list(tmp_path.iterdir()) == []
