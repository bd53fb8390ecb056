"""The files of one run, their settings, and what the analysis makes of them."""

from __future__ import annotations

import os
from collections.abc import Sequence
from dataclasses import replace
from functools import cached_property

from rewrite.analysis.imports import Project as Modules
from rewrite.analysis.machine import Machine
from rewrite.analysis.roots import FileAnalysis
from rewrite.diagnosis import Diagnosis, is_silenced
from rewrite.fixing.options import Options
from rewrite.model.finding import Skipped
from rewrite.model.location import Location
from rewrite.model.trace import Trace
from rewrite.source import discovery, settings
from rewrite.source.file import as_saved
from rewrite.source.workspace import Workspace
from rewrite.survey import Survey, Surveyor, tuned_for_analysis


class Project:
    def __init__(self, paths: Sequence[str], options: Options) -> None:
        self.options = options
        buffers = {os.path.realpath(path): as_saved(text) for path, text in options.buffers.items()}
        self.paths = [os.path.realpath(path) for path in paths or ["."]]
        folder = discovery.common_folder(self.paths)
        stored = settings.load(folder)
        root = stored.root if stored else discovery.project_root(folder)
        found = stored or settings.Settings(root)
        self.settings = replace(
            found,
            python=options.python or found.python,
            select=tuple(options.select) or found.select,
            ignore=(*(() if options.select else found.ignore), *options.ignore),
            exclude=(*found.exclude, *options.exclude),
        )
        on_disk = [path for path in paths or ["."] if os.path.realpath(path) not in buffers]
        self.files, self._unreadable = discovery.discover(on_disk, self.settings)
        self.files += [path for path in self.paths if path in buffers and path not in self.files]
        if options.force_exclude:
            self.files = [f for f in self.files if not discovery.is_left_out(f, self.settings)]
        cache = options.cache
        modules = cache._open(root, buffers) if cache else Modules(Workspace(root, buffers))
        self.workspace = modules.workspace
        options.progress(f"Analysing {len(self.files)} file{'s' * (len(self.files) != 1)}")
        self._surveyor = Surveyor(modules, self.files)
        self._last_rerun: dict[tuple[Workspace, Trace], Machine | None] = {}
        if cache:
            cache._note_imports(self.files, self._surveyor.imported)

    @cached_property
    def survey(self) -> Survey:
        return self._surveyor.survey(self.workspace)

    @property
    def skipped(self) -> tuple[Skipped, ...]:
        return (*self._unreadable, *self.survey.skipped)

    def analysed(self, workspace: Workspace) -> list[Diagnosis]:
        """After an edit, only the files from which something was found are looked at again."""
        if workspace is self.workspace:
            return self.survey.findings()
        entries = dict.fromkeys(d.fault.trace.entry for d in self.survey.diagnoses)
        again = self._surveyor.survey(workspace, list(entries))
        again.sheltered |= self.survey.sheltered
        return again.findings()

    def rerun(self, workspace: Workspace, trace: Trace) -> Machine | None:
        """A repair's rehearsal and its effect ask for the same run, so the last is kept."""
        if (workspace, trace) not in self._last_rerun:
            with tuned_for_analysis():
                analysis = FileAnalysis(self._surveyor.modules(workspace), trace.entry)
                self._last_rerun = {(workspace, trace): analysis.again(trace)}
        return self._last_rerun[workspace, trace]

    def traces(self, path: str) -> list[Trace]:
        """Those that show a file's variables; with `at`, only functions around those lines."""
        lines = [place.line for place in self.options.at if place.path == path and not place.cell]
        with tuned_for_analysis():
            analysis = FileAnalysis(self._surveyor.modules(self.workspace), path)
            return list(analysis.inventory(lines if self.options.at else None))

    def is_asked_about(self, *places: Location) -> bool:
        at = self.options.at
        return not at or any(place.has_line(wanted) for place in places for wanted in at)

    def wants(self, diagnosis: Diagnosis, workspace: Workspace) -> bool:
        """A fault counts if any file that it involves was asked about."""
        trace, asked = diagnosis.fault.trace, set(self.files)
        involved = {trace.entry, *(site.file for site in diagnosis.sites)}
        in_scope = bool(involved & asked) and not self._is_left_out(
            diagnosis.fault.site.file, asked
        )
        return (
            in_scope
            and self.settings.enables(diagnosis.rule)
            and not is_silenced(diagnosis, workspace)
        )

    def _is_left_out(self, file: str, asked: set[str]) -> bool:
        """Excluded or ignored, though in a folder that was named."""
        return file not in asked and any(file.startswith(path + os.sep) for path in self.paths)

    def may_edit(self, file: str) -> bool:
        exists = os.path.isfile(file) or file in self.files
        is_barred = self.options.force_exclude and discovery.is_left_out(file, self.settings)
        return exists and not is_barred and not self._is_left_out(file, set(self.files))
