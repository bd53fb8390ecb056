"""Which of a project's programs to build, best first, and how to start each."""

from __future__ import annotations

import ast
import itertools
import os
import re
from collections.abc import Iterator
from dataclasses import replace
from functools import cached_property

from rewrite.engine.diagnose import Diagnostic
from rewrite.engine.project import Project
from rewrite.model.trace import Assumption
from rewrite.runner import documented
from rewrite.runner.command import Command
from rewrite.runner.needs import frameworks_in
from rewrite.source.file import UnreadableError
from rewrite.source.workspace import Workspace

_MOST_SCRIPTS = 2
_MOST_DOCUMENTED = 2
_MOST_SETTINGS = 3  # one may name a network that the project lacks
_TRAINS = re.compile(r"train|main|^run|fit|learn|experiment")
_ASIDE = re.compile(
    r"(^|[/_])(tests?|eval\w*|predict\w*|infer\w*|sample|demo|plot\w*|prep\w*|download)\b"
)
_NO_PROGRAM = re.compile(r"(setup|conftest|conf|__init__)\.py")
_UNIT_TESTS = re.compile(r"^class .*TestCase|^def test_", re.MULTILINE)
_REQUIRES = re.compile(r"required\s*=\s*True")
_NEEDS_ARGUMENTS = re.compile(r"add_argument\(\s*['\"]\w|argv\[|_required\(")


class Entries:
    def __init__(self, project: Project) -> None:
        self.project, self.root = project, project.workspace.root
        self._raising = project.focus.script if project.focus else None

    def main(self) -> list[Command]:
        """The ways to start the script that seems to train the model of the files asked about."""
        asked = set(self.project.files)
        scripts = (s for s in self._scripts if asked.intersection(self.project.imported_by(s)))
        script = self._raising or next(filter(self._uses_a_framework, scripts), None)
        return list(self._commands(script)) if script else []

    def toward(self, workspace: Workspace, diagnostic: Diagnostic) -> Iterator[Command]:
        """The commands that may reach a finding."""
        trace, place = diagnostic.violation.trace, diagnostic.violation.site.file
        twins = self.project.twins(workspace, diagnostic)
        traces = [d.violation.trace for d in twins if not d.violation.trace.function]
        seen: dict[str, list[Assumption | None]] = {}
        for reaching in traces:
            seen.setdefault(reaching.entry, []).append(reaching.assumption)
        others = (
            s for s in self._scripts if s not in seen and self._may_reach(s, place, trace.function)
        )
        scripts = list(
            itertools.islice(itertools.chain(sorted(seen, key=self._rank), others), _MOST_SCRIPTS)
        )
        if self._raising:
            scripts = [self._raising]
        # The analysis may have lost its way in a script that builds more of the model.
        for script in sorted(scripts, key=lambda s: (self._rank(s)[:2], s not in seen)):
            assumed = seen.get(script, [None])
            settings = [None] if None in assumed else assumed[:_MOST_SETTINGS]
            for command, setting in itertools.product(self._commands(script), settings):
                yield command.assuming(setting)

    def _may_reach(self, script: str, place: str, function: str | None) -> bool:
        files = self.project.imported_by(script)
        if place not in files:
            return False
        name = re.compile(rf"\b{re.escape((function or '').partition('.')[0])}\b")
        return not function or sum(len(name.findall(self._text(file))) for file in files) > 1

    @cached_property
    def _sources(self) -> list[str]:
        """A script may lie outside the paths that were asked about."""
        project = self.project
        is_left_out = project.is_left_out
        return [file for file in project.sources if file in project.files or not is_left_out(file)]

    @cached_property
    def _documented(self) -> list[Command]:
        return documented.commands(self.root, self._sources)

    @cached_property
    def _documented_files(self) -> list[str | None]:
        return list(dict.fromkeys(command.file for command in self._documented))

    @cached_property
    def _scripts(self) -> list[str]:
        scripts = (s for s in self._sources if s in self._documented_files or self._is_script(s))
        return sorted(scripts, key=self._rank)

    def _rank(self, path: str) -> tuple[bool, bool, bool, bool, int, int, str]:
        name, order = (
            os.path.relpath(path, self.root).lower().replace(os.sep, "/"),
            self._documented_files,
        )
        trains = _TRAINS.search(os.path.basename(name))
        is_aside = _ASIDE.search(os.path.dirname(name) if trains else name)
        place = order.index(path) if path in order else len(order)
        return (
            name.endswith(".ipynb"),
            bool(is_aside),
            not trains,
            path not in order,
            place,
            name.count("/"),
            name,
        )

    def _is_script(self, path: str) -> bool:
        if _NO_PROGRAM.fullmatch(os.path.basename(path)) or _UNIT_TESTS.search(self._text(path)):
            return False
        if path.lower().endswith(".ipynb") or "__main__" in self._text(path):
            return True
        try:
            body = self.project.workspace.file(path).tree.body
        except UnreadableError:
            return False
        statements = (s for s in body if not isinstance(s, ast.FunctionDef | ast.ClassDef))
        acts = any(isinstance(node, ast.Call) for s in statements for node in ast.walk(s))
        return acts and path not in self._imported

    @cached_property
    def _imported(self) -> set[str]:
        return {
            file for path in self._sources for file in self.project.imports_of(path) if file != path
        }

    def _uses_a_framework(self, script: str) -> bool:
        return any(frameworks_in(self._text(file)) for file in self.project.imported_by(script))

    def _commands(self, script: str) -> Iterator[Command]:
        """As documented if it needs arguments; else first with none, as the analysis ran it."""
        told = [c for c in self._documented if c.file == script]
        told.sort(key=lambda c: bool(_ASIDE.search("/".join(c.arguments).replace("-", "/"))))
        bare = replace(told[0], arguments=()) if told else self._undocumented(script)
        told = told[:_MOST_DOCUMENTED]
        imported = map(self._text, self.project.imported_by(script))
        needs_some = _NEEDS_ARGUMENTS.search(self._text(script)) or any(
            map(_REQUIRES.search, imported)
        )
        for command in dict.fromkeys([*told, bare] if needs_some else [bare, *told]):
            yield replace(command, import_paths=(*command.import_paths, self.root))

    def _undocumented(self, script: str) -> Command:
        folder, text = os.path.dirname(script), self._text(script)
        if re.search(r"^from\s+\.", text, re.MULTILINE):  # that works only in a module
            parts = [os.path.splitext(os.path.basename(script))[0]]
            while os.path.isfile(os.path.join(folder, "__init__.py")):
                folder, package = os.path.split(folder)
                parts.insert(0, package)
            return Command("module", ".".join(parts), folder, is_named=False)
        texts = map(self._text, self.project.imported_by(script)[:20])
        paths = {p for t in texts for p in re.findall(r"""['"]((?:\.\.?/)*\w[\w.-]*)[/'"]""", t)}

        def found_from(cwd: str) -> int:
            return sum(os.path.exists(os.path.join(cwd, path)) for path in paths)

        return Command("script", script, max(folder, self.root, key=found_from), is_named=False)

    def _text(self, path: str) -> str:
        try:
            return self.project.workspace.file(path).text
        except UnreadableError:
            return ""
