"""The Python interface: all that a front end may call.

Each function takes files or folders, and raises `ReusefixError` when it cannot do its job.
What only repairs need is imported when they are asked for, so that `check` starts quickly.
"""

from __future__ import annotations

import os
from collections.abc import Callable, Iterable, Mapping, Sequence
from contextlib import closing
from dataclasses import replace
from typing import TYPE_CHECKING, Literal

from rewrite.engine.cache import Cache
from rewrite.engine.options import Options
from rewrite.engine.project import Project
from rewrite.model.comparison import Comparison, Difference, DifferenceKind, Likeness
from rewrite.model.errors import Interrupted, ReusefixError
from rewrite.model.fault import Evidence, Intent, Part, Rule
from rewrite.model.finding import Change, Count, Finding, Repair, Report, Status, Verdict
from rewrite.model.location import Location
from rewrite.model.weights import Effect, Model, NameMap, Saved, Weights
from rewrite.rules import RULES, page

if TYPE_CHECKING:
    from rewrite.runner.interpreters import Interpreter

__all__ = [
    "RULES",
    "Cache",
    "Change",
    "Comparison",
    "Count",
    "Difference",
    "DifferenceKind",
    "Effect",
    "Evidence",
    "Finding",
    "Intent",
    "Interrupted",
    "Likeness",
    "Location",
    "Model",
    "NameMap",
    "Options",
    "Part",
    "Repair",
    "Report",
    "ReusefixError",
    "Rule",
    "Saved",
    "Status",
    "Verdict",
    "Weights",
    "apply",
    "check",
    "compare",
    "convert_checkpoint",
    "create_environment",
    "diff",
    "explain",
    "fix",
    "interpreters",
    "name_map",
    "patch_folder",
    "plan",
    "read",
    "repository_top",
    "rules_for",
    "variables",
    "verify",
]

Paths = Sequence[str | os.PathLike[str]]
_Planned = Literal["none", "choices", "all"]  # the findings that get their repairs


def check(paths: Paths = (), options: Options | None = None) -> Report:
    """Find faults, with no repairs. Runs the user's code only if `options.run` names some."""
    return _check(paths, options or Options(), "none")


def plan(
    paths: Paths = (), options: Options | None = None, *, choices_only: bool = False
) -> Report:
    """Like `check`, with each finding's candidate repairs against the files as they are."""
    return _check(paths, options or Options(), "choices" if choices_only else "all")


def verify(paths: Paths = (), options: Options | None = None) -> Report:
    """Repair in memory, building the graph before and after each repair. Writes nothing."""
    return _fix(paths, options or Options(), as_written=False)


def apply(report: Report, outputs: Mapping[str, bytes] = {}) -> None:
    """Write a report's changes, and any further files: all of them, or none."""
    from rewrite.source.atomic import write_all

    write_all(report.changes, outputs)


def fix(
    paths: Paths = (),
    options: Options | None = None,
    *,
    before_writing: Callable[[Report], None] = lambda report: None,
    outputs: Callable[[Report], Mapping[str, bytes]] = lambda report: {},
) -> Report:
    """`verify`, then `apply`. The findings that remain are placed in the files as written."""
    report = _fix(paths, options or Options(), as_written=True)
    before_writing(report)
    apply(report, outputs(report))
    return report


def name_map(report: Report | Comparison) -> str:
    """The JSON that says where each variable of the repaired programs gets its saved value."""
    from rewrite.checkpoints.name_map import dumps

    return dumps(report.name_maps)


def convert_checkpoint(
    old: str | os.PathLike[str],
    new: str | os.PathLike[str],
    name_map: str | os.PathLike[str],
    *,
    python: str | None = None,
    merge: str | None = None,
    partial: bool = False,
    force: bool = False,
) -> dict[str, list[str]]:
    """Write `new` from `old`. Returns each tensor's name, with the old ones that it came from."""
    from rewrite.checkpoints.convert import convert

    return convert(
        os.fspath(old), os.fspath(new), os.fspath(name_map), python, merge, partial, force
    )


def diff(report: Report) -> bytes:
    """The report's changes as a patch for `git apply` in `patch_folder`."""
    from rewrite.source.diff import unified

    return unified(report.changes, patch_folder(report))


def patch_folder(report: Report) -> str:
    """The working directory, or the top of the repository if a change lies outside that."""
    here = os.path.realpath(os.getcwd())
    shared = os.path.commonpath([here, *report.changes])
    return here if shared == here else repository_top(shared)


def repository_top(folder: str) -> str:
    """The folder itself, if git does not keep it."""
    from rewrite.source.settings import upwards

    return next((f for f in upwards(folder) if os.path.exists(os.path.join(f, ".git"))), folder)


def variables(paths: Paths = (), options: Options | None = None) -> list[Model]:
    """The variables of each program, and who uses them; with `options.run`, from a build."""
    from rewrite.engine.models import models

    return models(Project([os.fspath(path) for path in paths], options or Options()))


def read(path: str, data: bytes | str | None = None) -> dict[int | None, str]:
    """A file's text under the key None, or its code cells by number; empty if it is unreadable."""
    from rewrite.source.file import UnreadableError, as_saved
    from rewrite.source.workspace import Workspace

    try:
        return Workspace("", {} if data is None else {path: as_saved(data)}).file(path).parts
    except UnreadableError:
        return {}


def explain(rule: str) -> str:
    """A rule's page in Markdown, by its code or its name."""
    for known in RULES:
        if rule.lower() in (known.code.lower(), known.name):
            return page(known)
    listed = ", ".join(f"{known.code} ({known.name})" for known in RULES)
    raise ReusefixError(f"there is no rule {rule!r}; the rules are {listed}")


def rules_for(traceback: str) -> list[Rule]:
    """The rules whose faults end in a pasted error, the commonest first."""
    from rewrite.engine.focus import suspects
    from rewrite.source.tracebacks import parse

    found = suspects(parse(traceback))
    return list(dict.fromkeys(c.rule for c in found if len(found) == 1 or not c.is_last_resort))


def compare(
    old: str | os.PathLike[str],
    new: str | os.PathLike[str],
    options: Options | None = None,
    *,
    old_run: str | None = None,
    old_python: str | None = None,
    strict_initializers: bool = False,
) -> Comparison:
    """Build two versions of a program: folders, scripts or git revisions."""
    from rewrite.engine.compare import compare as built_and_compared

    options = options or Options()
    run, python = [old_run] if old_run else options.run, old_python or options.python
    earlier = replace(options, run=run, python=python)
    return built_and_compared(os.fspath(old), os.fspath(new), earlier, options, strict_initializers)


def interpreters() -> list[Interpreter]:
    """The interpreters that a build may choose from, in order of preference."""
    from rewrite.runner.interpreters import available
    from rewrite.source.discovery import project_root

    return available(project_root(os.getcwd()))


def create_environment(name: str, progress: Callable[[str], None] = lambda message: None) -> str:
    """Make a cached environment, as `env create` does, and return its interpreter."""
    from rewrite.runner.environments import create

    return create(name, progress)


def _check(paths: Paths, options: Options, planned_for: _Planned) -> Report:
    project = Project([os.fspath(path) for path in paths], options)
    return _noted(project.remembered(planned_for, lambda: _checked(project, planned_for)), project)


def _checked(project: Project, planned_for: _Planned) -> Report:
    workspace, options = project.workspace, project.options
    report = Report()
    if options.run:
        from rewrite.engine import builds, cases

        with closing(builds.Builds(project)) as built:
            runs = built.named((text, os.path.realpath(os.getcwd())) for text in options.run)
            runs = built.with_children(workspace, runs)
            diagnostics = [
                case.diagnostic
                for case in cases.cases(built, workspace, runs, project.analysed(workspace))
            ]
            report = built.report(workspace, runs)
    else:
        diagnostics = [d for d in project.analysed(workspace) if project.wants(d, workspace)]
    asked = [d for d in diagnostics if project.is_asked_about(workspace.location(d.violation.site))]
    plans, due = {}, [d for d in asked if planned_for == "all" or not d.decision.intent]
    if due and planned_for != "none":
        from rewrite.engine.planning import planned

        plans = planned(project, project.workspace, due)
    findings = [plans.get(diagnostic) or diagnostic.finding(workspace) for diagnostic in asked]
    return _completed(report, project, findings)


def _fix(paths: Paths, options: Options, as_written: bool) -> Report:
    from rewrite.engine.fix import repaired

    project = Project([os.fspath(path) for path in paths], options)
    try:
        report = repaired(project, as_written)
    except Interrupted as interruption:
        interruption.report = _completed(interruption.report, project, interruption.report.findings)
        raise
    return _noted(_completed(report, project, report.findings), project)


def _noted(report: Report, project: Project) -> Report:
    return replace(report, notes=(*project.notes, *report.notes))


def _completed(report: Report, project: Project, findings: Iterable[Finding]) -> Report:
    saved = (f for f in project.scan.saved if project.settings_for(f.location.path).enables(f.rule))
    ordered = sorted(
        (*findings, *saved), key=lambda f: (f.location.path, f.location.cell or 0, f.location.line)
    )
    skipped = tuple(sorted(project.skipped, key=lambda entry: entry.path))
    unread = [s for s in skipped if not s.partly and s.path in project.paths]
    errors = (
        *report.errors,
        *(f"cannot read {os.path.relpath(s.path)}: {s.reason}" for s in unread),
    )
    if project.focus and not ordered:
        errors = (*errors, project.focus.miss)
    return replace(report, findings=tuple(ordered), skipped=skipped, errors=errors)
