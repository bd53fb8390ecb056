"""The builds of one run: an interpreter for each kind of program, and each command's baseline."""

from __future__ import annotations

import os
from collections import Counter
from collections.abc import Container, Iterable
from concurrent.futures import Future
from dataclasses import replace
from typing import NamedTuple

from rewrite.engine.diagnose import Diagnostic, diagnose
from rewrite.engine.project import Project
from rewrite.model.build import Choices, FailureKind, Intervention
from rewrite.model.errors import ReusefixError
from rewrite.model.finding import Report
from rewrite.probe.protocol import OLD_ARGUMENTS
from rewrite.runner import interpreters, shell, stand_ins
from rewrite.runner.budget import Budget
from rewrite.runner.build import Build, discard
from rewrite.runner.builder import CONFINEMENTS, Builder, Limits
from rewrite.runner.command import Command
from rewrite.runner.needs import KERAS_2, Needs, needs_of
from rewrite.runner.stand_ins import Facts
from rewrite.source.workspace import Workspace
from rewrite.verify.verifier import misses_data, stopped

_MOST_RETUNINGS = 3
_PATIENCE_SECONDS = 3  # of a script that nobody named, with work that adds nothing to the model


class Baseline(NamedTuple):
    """The build of the source as it stands, which gets past every refusal.

    `confirmed` are the diagnostics that a build under other made-up values shows too.
    """

    workspace: Workspace
    build: Build
    facts: Facts
    diagnostics: list[Diagnostic]
    confirmed: list[Diagnostic]


class Builds:
    def __init__(self, project: Project, budget: Budget | None = None) -> None:
        self.project, self.budget = project, budget or Budget()
        self.notes: dict[str, None] = {}
        self._builders: dict[tuple[str, Needs], Builder] = {}
        self._by_command: dict[Command, Builder] = {}
        self._baselines: dict[Command, Baseline] = {}
        self._choices: dict[Command, Choices] = {}
        self._retunings: Counter[Command] = Counter()

    def say(self, step: str) -> None:
        self.project.options.progress(f"{step} [{self.budget.spent:.0f} s]")

    def named(self, lines: Iterable[tuple[str, str]]) -> list[Command]:
        """The programs that command lines start, each line from its folder.

        Of a shell script's programs, only those count that come to a framework.
        """
        runs: list[Command] = []
        for text, cwd in lines:
            found = shell.parse(text, cwd)
            runs += [c for c in found if len(found) > 1 and self._own_needs(c).frameworks] or found
        return list(dict.fromkeys(runs))

    def with_children(self, workspace: Workspace, commands: list[Command]) -> list[Command]:
        """With the project's scripts that these start in turn."""
        found = list(commands)
        for command in found:
            children = self.baseline(workspace, command).build.children
            found += [c for c in children if c not in found and self._own_needs(c).frameworks][:3]
        return found

    def builder(self, command: Command, hint: Diagnostic | None = None) -> Builder:
        if command not in self._by_command:
            self._by_command[command] = self._builder(command, self._needs(command, hint))
        return self._by_command[command]

    def _builder(self, command: Command, needs: Needs) -> Builder:
        options, root = self.project.options, self.project.workspace.root
        nearest = self.project.settings_for(command.file or os.path.join(command.cwd, ""))
        given = options.python or command.python or nearest.python
        python = interpreters.choose(given, root, needs, options.active_python)
        needs = interpreters.narrowed(needs, python)
        if (python, needs) not in self._builders:
            limits = Limits(
                options.timeout, options.memory, options.allow_network, options.confinement
            )
            builder = self._builders[python, needs] = Builder(python, root, needs, limits)
            builder.budget = self.budget
            self.say(f"Importing {interpreters.framework_names(needs)}")
            import libcst  # noqa: F401 - slow, and here it costs nothing: we wait anyway

            versions, level = " and ".join(builder.hello["versions"]), builder.hello["confinement"]
            self.notes[f"{versions} in {python}; {CONFINEMENTS[level]}"] = None
        return self._builders[python, needs]

    def _own_needs(self, command: Command, more: Iterable[str] = ()) -> Needs:
        starts = [command.file] if command.file and not command.made_up else []
        files = dict.fromkeys(f for s in (*starts, *more) for f in self.project.imported_by(s))
        return needs_of(self.project.workspace.readable(files), command.environment)

    def _needs(self, command: Command, hint: Diagnostic | None) -> Needs:
        """From the files that the program is seen to go through, or else from all of them."""
        traces = [d.violation.trace for d in self.project.scan.diagnostics]
        traces = [trace for trace in traces if trace.entry == command.file]
        traces += [hint.violation.trace] if hint and command.made_up else []
        seen = {step.site.file for trace in traces for node in trace.nodes for step in node.path}
        needs = self._own_needs(command, sorted(seen))
        if not needs.frameworks:
            needs = needs_of(
                self.project.workspace.readable(self.project.files), command.environment
            )
        if not needs.frameworks:
            raise ReusefixError(
                f"`{command}` and the files checked import neither TensorFlow nor MXNet"
            )
        return needs

    def baseline(
        self, workspace: Workspace, command: Command, hint: Diagnostic | None = None
    ) -> Baseline:
        known = self._baselines.get(command)
        if known and not workspace.differs_in(known.workspace, known.build.files):
            return known
        builder = self.builder(command, hint)
        if command in self._choices:
            other = self.begin_other(workspace, command, known.build) if known else None
            return self.adopt(
                workspace,
                command,
                self._build(builder, workspace, command, self._choices[command]),
                other,
            )
        build = self._settled(builder, workspace, command)
        if self._may_need_keras_2(builder, build):
            build = self._with_keras_2(builder, workspace, command, build)
        return self.adopt(workspace, command, build)

    def latest(self, command: Command) -> Baseline | None:
        """The last that was made, though the source may have changed since."""
        return self._baselines.get(command)

    def _build(
        self,
        builder: Builder,
        workspace: Workspace,
        command: Command,
        choices: Choices,
        how: str = "",
    ) -> Build:
        rung = "" if command.is_named or command.made_up else "the project's script "
        self.say(f"Building {rung}{command}{how}")
        return builder.build(workspace, command, choices=choices)

    def _settled(self, builder: Builder, workspace: Workspace, command: Command) -> Build:
        def build_with(choices: Choices) -> Build:
            how = " again, with other stand-ins" if choices is not first or command.variant else ""
            return self._build(builder, workspace, command, choices, how)

        patience = 0 if command.is_named else _PATIENCE_SECONDS
        first = Choices(command.variant, uniform=bool(command.made_up), patience=patience)
        return stand_ins.settled(build_with, first)

    def _may_need_keras_2(self, builder: Builder, build: Build) -> bool:
        is_broken = build.failure and build.failure.kind in (FailureKind.ERROR, FailureKind.IMPORT)
        is_open = "keras" in builder.needs.features and KERAS_2 not in builder.needs.features
        return (
            bool(is_broken or _has_old_arguments(build))
            and is_open
            and builder.hello["has_two_keras"]
        )

    def _with_keras_2(
        self, builder: Builder, workspace: Workspace, command: Command, build: Build
    ) -> Build:
        needs = builder.needs._replace(features=(*builder.needs.features, KERAS_2))
        older = self._builder(command, needs)
        other = self._settled(older, workspace, command)
        on_keras_2, on_keras_3 = (
            (*stand_ins.progress(one)[:2], not _has_old_arguments(one)) for one in (other, build)
        )
        if on_keras_2 <= on_keras_3:
            other.close()
            return build
        build.close()
        self._by_command[command] = older
        return other

    def begin_other(
        self, workspace: Workspace, command: Command, like: Build
    ) -> Future[Build] | None:
        """Starts the build that tells facts from made-up values, if `like` had any in its model."""
        if not like.made_up.shapes_model or command.made_up:
            return None

        choices = replace(self._choices.get(command, like.choices), shifted=True)
        # Other values can send a script into endless work. Without this build, less is known.
        seconds = 2 * (_PATIENCE_SECONDS + like.seconds)
        other = self.builder(command).begin(workspace, command, None, choices, seconds)
        other.add_done_callback(discard)
        return other

    def adopt(
        self,
        workspace: Workspace,
        command: Command,
        build: Build,
        other: Future[Build] | None = None,
    ) -> Baseline:
        self.drop(command)
        self._choices[command] = build.choices
        facts = Facts(build.trace)
        if build.made_up.shapes_model and command.made_up:
            facts = stand_ins.without_shapes(build)
        elif build.made_up.shapes_model and build.trace.accesses:
            other = other or self.begin_other(workspace, command, build)
            assert other
            facts = stand_ins.facts(build, other.result())
        found = diagnose(facts.trace, workspace)
        places = {
            d.place for d in (diagnose(facts.other, workspace) if facts.other and found else found)
        }
        confirmed = [diagnostic for diagnostic in found if diagnostic.place in places]
        self._baselines[command] = Baseline(workspace, build, facts, found, confirmed)
        return self._baselines[command]

    def retune(self, command: Command, choices: Choices | None) -> bool:
        """Whether the command will be built anew, under these choices."""
        if not choices or self._retunings[command] >= _MOST_RETUNINGS:
            return False
        self._retunings[command] += 1
        self._choices[command] = choices
        self.drop(command)
        return True

    def drop(self, command: Command) -> None:
        if command in self._baselines:
            self._baselines.pop(command).build.close()

    def report(
        self, workspace: Workspace, runs: list[Command], repaired: Container[Command | None] = ()
    ) -> Report:
        """A named build that stops with no fault to blame leaves the user's question open.

        The verdicts of the commands `repaired` have said how those were built.
        """
        errors, built = [], []
        for command in runs:
            baseline = self.latest(command) if not command.is_named else None
            _, build, facts, found, _ = baseline or self.baseline(workspace, command)
            if found or command in repaired:
                continue
            self.notes.update(dict.fromkeys(f"`{command}`: {n}" for n in stand_ins.notes(build)))
            problem = (
                "" if self._runs_unaided(workspace, command, build) else stopped(command, build)
            )
            if not facts.is_whole:
                problem = (
                    f"the model that `{command}` builds depends on what is absent; supply that"
                )
            has_weights = any(access.trainable for access in build.trace.accesses)
            if not has_weights and not problem and build.made_up.passed:
                problem = f"`{command}` builds no model without what is absent; supply that"
            is_checked = facts.is_whole and has_weights and (not problem or misses_data(build))
            built += [str(command)] if is_checked else []
            if problem and command.is_named and not is_checked:
                errors.append(problem)
            elif problem:
                self.notes[problem] = None
        return Report(notes=tuple(self.notes), errors=tuple(errors), built=tuple(built))

    def _runs_unaided(self, workspace: Workspace, command: Command, build: Build) -> bool:
        """Some tf.functions work only when they are traced, which hides what they do."""
        if not build.execution or not build.failure or build.failure.kind != FailureKind.ERROR:
            return False
        real = self.builder(command).build(
            workspace, command, Intervention(unaided=True), build.choices
        )
        real.close()
        if not real.failure:
            self.notes[f"`{command}` runs, but was watched only up to {build.failure}"] = None
        return not real.failure

    def close(self) -> None:
        for builder in self._builders.values():
            builder.close()


def _has_old_arguments(build: Build) -> bool:
    """With `Adam(lr=...)`, the user cannot have met the fault on Keras 3."""
    return any(call.startswith(OLD_ARGUMENTS) for call in build.adapted)
