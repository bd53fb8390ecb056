"""One file with several experiments, as notebooks have them."""

import pytest

from rewrite import api
from tests.support import BROKEN, TF1, Fixture, observe

RESET = "\nimport tensorflow as tensorflow\ntensorflow.reset_default_graph()\n"


def is_one_script(fixture):
    files = [path.name for path in fixture.src.iterdir()]
    is_plain = files == [fixture.entry] and fixture.entry.endswith(".py")
    return is_plain and (fixture.folder / "fixed" / fixture.entry).exists()


SCRIPTS = [fixture for fixture in BROKEN if fixture.env == "tf1" and is_one_script(fixture)]


def judged(folder, before, text):
    (folder / "main.py").write_text(before + text)
    findings = api.check([folder], api.Options(disk_cache=False)).findings
    return [
        (f.rule.code, f.location.line - before.count("\n"), f.intent, len(f.evidence))
        for f in findings
    ]


@pytest.mark.parametrize("fixture", SCRIPTS, ids=lambda fixture: fixture.name)
def test_a_correct_model_of_the_same_names_in_another_graph_is_no_evidence(fixture, tmp_path):
    broken, fixed = ((fixture.folder / v / fixture.entry).read_text() for v in ("src", "fixed"))
    assert judged(tmp_path, fixed + RESET, broken) == judged(tmp_path, "", broken)


def test_a_model_with_a_doubled_name_that_is_also_built_again(tmp_path):
    fixture = Fixture("tf-gaussian-head-pasted-scope")
    (tmp_path / "main.py").write_text((fixture.src / fixture.entry).read_text() * 2)
    report = api.fix([tmp_path], api.Options(python=TF1))
    assert [finding.repaired for finding in report.findings] == [True] * 3
    seen = observe(TF1, tmp_path, "main.py")
    assert not seen["error"] and len(seen["parameters"]) == 6
