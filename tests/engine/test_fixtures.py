"""Every fixture end to end, judged by a plain run of the result under the real framework."""

import pytest

from rewrite import api
from tests.support import ALL, BROKEN, contents, departure, each, python_for

ONLY_A_BUILD_SEES = {
    "mx-finetune-automatic-names",
    "mx-loaded-teacher-input",
    "tf2-name-taken-by-automatic-name",
}


@pytest.fixture
def project(fixture, tmp_path, monkeypatch, warm):
    monkeypatch.chdir(fixture.copy(tmp_path))
    for name, value in (fixture.environ or {}).items():
        monkeypatch.setenv(name, value)
    return tmp_path / "project"


def fix(fixture):
    return api.fix([], api.Options(python=python_for(fixture.env), run=[fixture.entry]))


@each(BROKEN, one_in=9)
def test_a_broken_program_is_repaired(fixture, project, file_regression):
    report = fix(fixture)
    findings = report.findings
    assert {(f.repaired, f.repairs[0].verdict.status) for f in findings} == {(True, "verified")}
    assert all(finding.repairs[0].effect for finding in findings)
    assert contents(project).keys() == contents(fixture.src).keys()
    assert departure(fixture, project) is None
    assert api.check([project]).findings == ()
    saved = [f"{entry}\n" for name_map in report.name_maps for entry in name_map.variables]
    text = api.diff(report).decode(errors="replace") + "".join(saved)
    file_regression.check(text, encoding="utf-8", fullpath=fixture.pinned("verified"))


@each([fixture for fixture in ALL if fixture.intent == "ambiguous"], one_in=3)
def test_an_ambiguous_program_is_left_for_the_user(fixture, project):
    findings = fix(fixture).findings
    assert (findings[0].intent, contents(project)) == (None, contents(fixture.src))
    counts = {repair.intent: repair.verdict.after.variables for repair in findings[0].repairs}
    assert counts["share"] < counts["separate"]


@each([fixture for fixture in ALL if fixture.name not in ONLY_A_BUILD_SEES])
def test_the_analysis_alone_finds_the_fault_or_stays_quiet(fixture):
    report = api.check([fixture.src])
    assert bool(report.findings) == (fixture.intent != "clean")
    assert report.skipped == ()


@each([fixture for fixture in BROKEN if fixture.name.startswith("core-")])
def test_the_analysis_alone_writes_the_repair_that_a_build_verifies(fixture, project):
    options = api.Options(python=python_for(fixture.env), run=[fixture.entry])
    assert api.verify([], api.Options(verify=False)).changes == api.verify([], options).changes
