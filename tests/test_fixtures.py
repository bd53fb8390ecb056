"""Every fixture end to end, judged by a plain run of the result under the real framework."""

import json

from rewrite import api
from tests.support import ALL, BROKEN, contents, departure, each, python_for, reusefix

ONLY_A_BUILD_SEES = {"mx-finetune-automatic-names", "tf-sentiment-tree-recursion"}


def fix(fixture, project):
    words = ("--python", python_for(fixture.env), "--run", fixture.entry, "--format", "json")
    done = reusefix(project, "fix", *words, **(fixture.environ or {}))
    return done.returncode, json.loads(done.out)["findings"]


@each(BROKEN)
def test_a_broken_program_is_repaired(fixture, tmp_path):
    project = fixture.copy(tmp_path)
    status, findings = fix(fixture, project)
    assert (status, {f["repairs"][0]["verdict"]["status"] for f in findings}) == (0, {"verified"})
    assert contents(project).keys() == contents(fixture.src).keys()
    assert departure(fixture, project) is None
    assert api.check([project]).findings == ()


@each([fixture for fixture in ALL if fixture.intent == "ambiguous"])
def test_an_ambiguous_program_is_left_for_the_user(fixture, tmp_path):
    project = fixture.copy(tmp_path)
    status, findings = fix(fixture, project)
    assert (status, contents(project)) == (1, contents(fixture.src))
    assert findings[0]["intent"] is None
    counts = {r["intent"]: r["verdict"]["after"]["variables"] for r in findings[0]["repairs"]}
    assert counts["share"] < counts["separate"]


@each([fixture for fixture in ALL if fixture.name not in ONLY_A_BUILD_SEES])
def test_the_analysis_alone_finds_the_fault_or_stays_quiet(fixture):
    report = api.check([fixture.src])
    assert bool(report.findings) == (fixture.intent != "clean")
    assert report.skipped == ()
