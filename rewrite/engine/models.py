"""The variables of a project's programs, from the analysis or from builds."""

from __future__ import annotations

import os
from collections.abc import Iterator
from contextlib import closing
from dataclasses import replace

from rewrite.engine.diagnose import diagnose
from rewrite.engine.inventory import model_of
from rewrite.engine.project import Project
from rewrite.model.errors import ReusefixError
from rewrite.model.weights import Model
from rewrite.source.file import UnreadableError


def models(project: Project) -> list[Model]:
    """Scripts come first: they know the whole names."""
    found = _built(project) if project.options.run else _analysed(project)
    return sorted(found, key=lambda model: model.function is not None)


def _analysed(project: Project) -> Iterator[Model]:
    workspace = project.workspace
    for path in (file for file in project.files if not file.endswith(".json")):
        try:
            workspace.file(path).tree  # noqa: B018 - parsing is the check
        except UnreadableError as error:
            if project.paths == [path]:
                raise ReusefixError(f"cannot read {os.path.relpath(path)}: {error}") from None
            yield Model(path, (), cut_short=str(error))
            continue
        for trace in project.traces(path):
            model = model_of(trace, workspace, diagnose(trace, workspace))
            wanted = tuple(v for v in model.variables if project.is_asked_about(v.made))
            if wanted:
                yield replace(model, variables=wanted)


def _built(project: Project) -> Iterator[Model]:
    from rewrite.engine.builds import Builds
    from rewrite.runner.stand_ins import notes
    from rewrite.verify.verifier import stopped

    with closing(Builds(project)) as builds:
        runs = builds.named((text, os.path.realpath(os.getcwd())) for text in project.options.run)
        for command in builds.with_children(project.workspace, runs):
            _, build, facts, _, diagnostics = builds.baseline(project.workspace, command)
            if build.failure and not build.trace.accesses:
                raise ReusefixError(stopped(command, build))
            model = model_of(facts.trace, project.workspace, diagnostics)
            yield replace(
                model,
                cut_short=stopped(command, build)
                or (None if facts.is_whole else "; ".join(notes(build))),
            )
