"""The builds of one run: an interpreter for each kind of program, and each command's baseline."""

from __future__ import annotations

import contextlib
import os
from collections.abc import Iterable

from rewrite.engine.diagnose import Diagnostic, diagnose
from rewrite.engine.project import Project
from rewrite.model.build import FailureKind, Intervention
from rewrite.model.errors import ReusefixError
from rewrite.model.finding import Report
from rewrite.runner import interpreters
from rewrite.runner.builder import CONFINEMENTS, Build, Builder, Limits
from rewrite.runner.command import Command
from rewrite.runner.needs import Needs, needs_of
from rewrite.source.file import UnreadableError
from rewrite.source.workspace import Workspace
from rewrite.verify.verifier import stopped


class Builds:
    def __init__(self, project: Project) -> None:
        self.project = project
        self.notes: dict[str, None] = {}
        self.consents: dict[Command, bool] = {}
        self._builders: dict[Needs, Builder] = {}
        self._by_command: dict[Command, Builder] = {}
        self._baselines: dict[Command, tuple[Workspace, Build, list[Diagnostic]]] = {}

    def builder(self, command: Command, hint: Diagnostic | None = None) -> Builder:
        if command not in self._by_command:
            needs = self._needs(command, hint)
            if needs not in self._builders:
                project, options = self.project, self.project.options
                python = interpreters.choose(
                    project.settings.python, project.workspace.root, needs, options.active_python
                )
                limits = Limits(
                    options.timeout, options.memory, options.allow_network, options.confinement
                )
                self._builders[needs] = Builder(python, project.workspace.root, needs, limits)
                options.progress(f"Importing {interpreters.framework_names(needs)}")
                import libcst  # noqa: F401 - slow, and here it costs nothing: we wait anyway

                hello = self._builders[needs].hello
                versions = " and ".join(hello["versions"])
                self.notes[f"{versions} in {python}; {CONFINEMENTS[hello['confinement']]}"] = None
            self._by_command[command] = self._builders[needs]
        return self._by_command[command]

    def _needs(self, command: Command, hint: Diagnostic | None) -> Needs:
        """From the files that the program is seen to go through, or else from all of them."""
        traces = [
            d.violation.trace
            for d in self.project.scan.diagnostics
            if d.violation.trace.entry == command.target
        ]
        traces += [hint.violation.trace] if hint else []
        seen = {step.site.file for trace in traces for node in trace.nodes for step in node.path}
        own = [command.target] * (command.kind == "script" and not command.made_up)
        for files in ([*own, *seen] if seen else [], [*own, *self.project.files]):
            needs = needs_of(self._texts(files))
            if needs.frameworks:
                return needs
        raise ReusefixError(
            f"`{command}` and the files checked import neither TensorFlow nor MXNet"
        )

    def _texts(self, files: Iterable[str]) -> list[str]:
        texts = []
        for path in files:
            with contextlib.suppress(UnreadableError):
                texts.append(self.project.workspace.file(path).text)
        return texts

    def baseline(self, workspace: Workspace, command: Command) -> tuple[Build, list[Diagnostic]]:
        """The build of the source as it stands, which gets past every refusal."""
        if self._baselines.get(command, (None,))[0] is not workspace:
            builder = self.builder(command)
            self.project.options.progress(f"Building {os.path.basename(str(command))}")
            self.adopt(workspace, command, builder.build(workspace, command))
        return self._baselines[command][1:]

    def adopt(self, workspace: Workspace, command: Command, build: Build) -> None:
        self.drop(command)
        self._baselines[command] = (workspace, build, diagnose(build.trace, workspace))
        self.notes.update(dict.fromkeys(build.notes))

    def drop(self, command: Command) -> None:
        if command in self._baselines:
            self._baselines.pop(command)[1].close()

    def report(self, workspace: Workspace, runs: list[Command]) -> Report:
        """A build that stops with no fault to blame has left the user's question unanswered."""
        errors = []
        for command in runs:
            build, found = self.baseline(workspace, command)
            if build.failure and not found and not self._runs_unaided(workspace, command, build):
                has_seen_enough = build.failure.kind == FailureKind.DATA and build.trace.accesses
                errors += [] if has_seen_enough else [stopped(command, build)]
                self.notes.update({stopped(command, build): None} if has_seen_enough else {})
        return Report(notes=tuple(self.notes), errors=tuple(errors))

    def _runs_unaided(self, workspace: Workspace, command: Command, build: Build) -> bool:
        """Some tf.functions work only when they are traced, which hides what they do."""
        if not build.execution or not build.failure or build.failure.kind != FailureKind.ERROR:
            return False
        real = self.builder(command).build(workspace, command, Intervention(unaided=True))
        real.close()
        if not real.failure:
            self.notes[f"`{command}` runs, but was watched only up to {build.failure}"] = None
        return not real.failure

    def close(self) -> None:
        for builder in self._builders.values():
            builder.close()
