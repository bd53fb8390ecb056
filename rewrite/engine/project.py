"""The files of one run, their settings, and what the analysis makes of them."""

from __future__ import annotations

import os
from collections.abc import Callable, Hashable, Sequence
from dataclasses import replace
from functools import cached_property, lru_cache
from typing import TYPE_CHECKING, Any

from rewrite.analysis.entry_points import FileAnalysis, trace_of
from rewrite.analysis.imports import ModuleCache, imports_of, with_imports
from rewrite.analysis.interpreter import Interpreter
from rewrite.engine import contrary
from rewrite.engine.diagnose import Diagnostic, is_silenced
from rewrite.engine.disk_cache import DiskCache
from rewrite.engine.options import Options
from rewrite.engine.scan import Scan, Scanner, tuned_for_analysis
from rewrite.model.finding import Report, Skipped
from rewrite.model.location import Location
from rewrite.model.trace import Assumption, Trace
from rewrite.model.wording import counted
from rewrite.rules import RULES
from rewrite.source import discovery, settings
from rewrite.source.file import UnreadableError, as_saved
from rewrite.source.workspace import Workspace

if TYPE_CHECKING:
    from rewrite.engine.focus import Focus

_KEPT_RERUNS = 4
_MOST_FILES = 3000  # more, and the root is likely a home folder


class Project:
    def __init__(self, paths: Sequence[str], options: Options, top: str = "") -> None:
        """`top` is the root where no settings name one."""
        self.options = options
        buffers = {os.path.realpath(path): as_saved(text) for path, text in options.buffers.items()}
        self.paths = [os.path.realpath(path) for path in paths or ["."]]
        folder = discovery.common_folder(self.paths)
        stored = settings.load(folder, RULES)
        root = stored.root if stored else top or discovery.project_root(folder)
        self.settings = self._overruled(stored or settings.Settings(root)).checked(RULES)
        self._nearest = {root: self.settings}
        on_disk = [path for path in paths or ["."] if os.path.realpath(path) not in buffers]
        self.files, self._unreadable = discovery.discover(on_disk, self.settings)
        self.files += [path for path in self.paths if path in buffers and path not in self.files]
        named = () if options.force_exclude else set(self.paths)
        self.files = [
            file
            for file in self.files
            if file in named
            or not (
                (options.force_exclude or self.settings_for(file) is not self.settings)
                and self.is_left_out(file)
            )
        ]
        self._asked, cache = set(self.files), options.cache
        modules = cache._open(root, buffers) if cache else ModuleCache(Workspace(root, buffers))
        self.workspace = modules.workspace
        self.workspace.sources = lambda: self.sources
        self.workspace.obeyed_comments = lambda: self._obeyed_comments
        self.derived: dict[str, Any] = {}  # what other stages keep for the run
        options.progress(f"Analysing {counted(len(self.files), 'file')}")
        self._is_whole = self.paths == [root] and not self.settings.exclude
        self._scanner = Scanner(modules, self.files, self._is_whole)
        is_stored = options.disk_cache and not buffers
        self._disk = DiskCache(self._scanner, self.workspace) if is_stored else None
        self._last_scan: tuple[Workspace, Scan] | None = None
        self._reruns: dict[Hashable, Interpreter | None] = {}
        self._modules = lru_cache(maxsize=2)(self._scanner.modules)  # before a repair, and after
        if cache:
            cache._note_imports(self.files, self._scanner.imported)

    def _overruled(self, found: settings.Settings) -> settings.Settings:
        options = self.options
        return replace(
            found,
            python=options.python or found.python,
            select=tuple(options.select) or found.select,
            ignore=(*(() if options.select else found.ignore), *options.ignore),
            exclude=(*found.exclude, *discovery.also_from_here(options.exclude)),
        )

    def settings_for(self, path: str) -> settings.Settings:
        """The nearest, where the root holds several projects."""
        folder = os.path.dirname(path)
        if folder not in self._nearest:
            if not folder.startswith(os.path.join(self.settings.root, "")) or folder == path:
                return self.settings
            own = settings.kept_in(folder, RULES)
            self._nearest[folder] = self._overruled(own) if own else self.settings_for(folder)
        return self._nearest[folder]

    @cached_property
    def notes(self) -> tuple[str, ...]:
        for file in self.files:
            self.settings_for(file)
        return tuple(note for folder in self._nearest for note in settings.overlooked(folder))

    @property
    def runs(self) -> list[tuple[str, str]]:
        """The command lines to build, each with the folder that it starts from."""
        every = dict.fromkeys([self.settings, *map(self.settings_for, self.files)])
        named = [(text, os.path.realpath(os.getcwd())) for text in self.options.run]
        return named or [(text, found.root) for found in every for text in found.run]

    def is_left_out(self, file: str) -> bool:
        every = {self.settings, self.settings_for(file)}
        return any(discovery.is_left_out(file, found) for found in every)

    @cached_property
    def scan(self) -> Scan:
        return self._disk.scan() if self._disk else self._scanner.scan(self.workspace)

    @cached_property
    def _obeyed_comments(self) -> set[tuple[str, int]]:
        return contrary.obeyed(self.scan.diagnostics, self.workspace)

    def remembered(self, kind: str, make: Callable[[], Report]) -> Report:
        """A report that rests on the source alone is kept, if it is of the whole project."""
        options = self.options
        is_whole = self.paths == [self.workspace.root] and not options.at
        if not (self._disk and is_whole) or options.run or options.traceback is not None:
            return make()
        every = dict.fromkeys([self.settings, *map(self.settings_for, self.sources)])
        return self._disk.report((kind, os.getcwd(), *every, self.sources, self._unreadable), make)

    @cached_property
    def focus(self) -> Focus | None:
        if self.options.traceback is None:
            return None
        from rewrite.engine.focus import Focus

        focus = Focus(self.options.traceback, list(self.workspace.readable(self.sources)))
        focus.settle(self.scan.diagnostics, self.workspace)
        return focus

    @property
    def skipped(self) -> tuple[Skipped, ...]:
        return (*self._unreadable, *self.scan.skipped)

    def analysed(self, workspace: Workspace) -> list[Diagnostic]:
        return self._scan_of(workspace).findings()

    def twins(self, workspace: Workspace, diagnostic: Diagnostic) -> list[Diagnostic]:
        """The same finding, from each script and function by which the analysis reached it."""
        found = self._scan_of(workspace).diagnostics
        return [d for d in found if d.place == diagnostic.place]

    def read_for(self, workspace: Workspace, path: str) -> list[str] | None:
        """The files that a file's findings rest on; None if that may be any."""
        basis = self._scan_of(workspace).bases.get(path)
        return basis.read if basis else None

    def _scan_of(self, workspace: Workspace) -> Scan:
        """After an edit, only files that gave a finding and rest on it are looked at again."""
        if workspace is self.workspace:
            return self.scan
        earlier, last = self._last_scan or (self.workspace, self.scan)
        if workspace is earlier:
            return last
        edited = {*workspace.overlay, *earlier.overlay}
        again = last.unaffected_by({f for f in edited if workspace.differs_in(earlier, [f])})
        entries = dict.fromkeys(d.violation.trace.entry for d in self.scan.diagnostics)
        due = [file for file in entries if file not in again.bases]
        again.add(self._scanner.scan(workspace, due))
        again.called_under_reuse |= self.scan.called_under_reuse
        self._last_scan = workspace, again
        return again

    def rerun(
        self, workspace: Workspace, trace: Trace, keeps_arguments: bool = False
    ) -> Interpreter | None:
        """The checks of one repair ask for the same few runs, so the latest are kept."""
        key = workspace.state, trace, keeps_arguments
        if key not in self._reruns:
            self._reruns = dict(list(self._reruns.items())[1 - _KEPT_RERUNS :])
            with tuned_for_analysis():
                analysis = FileAnalysis(self._modules(workspace), trace.entry, keeps_arguments)
                self._reruns[key] = analysis.again(trace)
        return self._reruns[key]

    def retraced(self, workspace: Workspace, like: Trace) -> Trace | None:
        """The same script or function, under the same option, in another state of the source."""
        interpreter = self.rerun(workspace, like)
        return trace_of(interpreter, like.function, like.assumption) if interpreter else None

    def traces(self, path: str) -> list[Trace]:
        """Those that show a file's variables; with `at`, only functions around those lines."""
        lines = [place.line for place in self.options.at if place.path == path and not place.cell]
        with tuned_for_analysis():
            analysis = FileAnalysis(self._scanner.modules(self.workspace), path)
            return list(analysis.inventory(lines if self.options.at else None))

    def programs(self, path: str, beside: Assumption | None = None) -> list[Trace]:
        """A file as a script, under each setting that is tried, if it makes any variable."""
        try:
            with tuned_for_analysis():
                analysis = FileAnalysis(self._scanner.modules(self.workspace), path)
                scripts = analysis.scripts_beside(beside) if beside else analysis.scripts()
                return [trace for trace in scripts if trace.accesses]
        except UnreadableError:
            return []

    @cached_property
    def sources(self) -> list[str]:
        """Also those that are excluded, or lie outside the paths asked about."""
        root = self.workspace.root
        around = [] if self._is_whole else discovery.discover([root], settings.Settings(root))[0]
        files = dict.fromkeys(
            [*self.files, *(around if len(around) <= _MOST_FILES else self._scanner.imported)]
        )
        return [file for file in files if file.lower().endswith((".py", ".ipynb"))]

    def imports_of(self, path: str) -> list[str]:
        try:
            return imports_of(self._scanner.modules(self.workspace), path, path)
        except UnreadableError:
            return []

    def imported_by(self, path: str) -> list[str]:
        """The file, and the project's modules that it seems to import, near or far."""
        return with_imports(self._scanner.modules(self.workspace), [path])

    def is_asked_about(self, *places: Location) -> bool:
        at = self.options.at
        return not at or any(place.has_line(wanted) for place in places for wanted in at)

    def wants(self, diagnostic: Diagnostic, workspace: Workspace) -> bool:
        """A fault counts if any file that it involves was asked about."""
        trace, asked = diagnostic.violation.trace, self._asked
        involved = {trace.entry, *(site.file for site in diagnostic.sites)}
        file = diagnostic.violation.site.file
        is_excluded = file not in asked and self.is_left_out(file)
        return (
            bool(involved & asked)
            and not is_excluded
            and self.settings_for(file).enables(diagnostic.rule)
            and not is_silenced(diagnostic, workspace)
            and (not self.focus or self.focus.keeps(diagnostic, workspace))
        )

    def may_edit(self, file: str) -> bool:
        """Not what is excluded, what git ignores, or what lies outside the project."""
        if file in self.files:
            return True
        return file in self.sources and not self.is_left_out(file)
