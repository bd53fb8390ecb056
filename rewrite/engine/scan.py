"""Analyses many files, on as many cores as there are."""

from __future__ import annotations

import gc
import os
import re
from collections.abc import Container, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, field
from functools import cached_property
from typing import NamedTuple

from rewrite.analysis.entry_points import FileAnalysis
from rewrite.analysis.imports import ModuleCache, with_imports
from rewrite.analysis.index import Reach, called_in, reach_of
from rewrite.engine.diagnose import Diagnostic, diagnose, distinct, has_a_fault
from rewrite.model.finding import Finding, Skipped
from rewrite.model.trace import Trace
from rewrite.rules import CHECKERS
from rewrite.source.discovery import SAVED_SYMBOL
from rewrite.source.file import SourceFile, UnreadableError
from rewrite.source.recursion import deep_recursion
from rewrite.source.workspace import Workspace

_FILES_FOR_A_PROCESS = 100
_FILES_IN_A_BATCH = 300  # a batch's trees are dropped when it ends, which bounds the memory
_RUNS_A_FILE = re.compile(r"""\s*(%|get_ipython\(\)\.\w*magic\(u?['"])run\b""")


class Basis(NamedTuple):
    """What the analysis of a file has read, and what else is kept of it."""

    read: list[str]
    called_under_reuse: list[tuple[str, int]]
    limits: list[str]
    is_clean: bool


@dataclass
class Scan:
    """`roots` has, for a diagnostic that started from a library function, where that is defined.

    `bases` lacks a file whose findings rest on the whole project.
    `located` has each module that was looked for, and `read` the files that were opened.
    """

    diagnostics: list[Diagnostic] = field(default_factory=list)
    roots: list[tuple[str, int] | None] = field(default_factory=list)
    called_under_reuse: set[tuple[str, int]] = field(default_factory=set)
    saved: list[Finding] = field(default_factory=list)
    skipped: list[Skipped] = field(default_factory=list)
    bases: dict[str, Basis] = field(default_factory=dict)
    located: dict[str, str | None] = field(default_factory=dict)
    read: set[str] = field(default_factory=set)

    def add(self, other: Scan) -> None:
        self.diagnostics += other.diagnostics
        self.roots += other.roots
        self.called_under_reuse |= other.called_under_reuse
        self.saved += other.saved
        self.skipped += other.skipped
        self.bases |= other.bases
        self.located |= other.located
        self.read |= other.read

    def unaffected_by(self, changed: set[str]) -> Scan:
        """What is known of the files that rest on none of these."""
        bases = {file: was for file, was in self.bases.items() if changed.isdisjoint(was.read)}
        pairs = zip(self.diagnostics, self.roots, strict=True)
        kept = {found: root for found, root in pairs if found.violation.trace.entry in bases}
        reused = {function for basis in bases.values() for function in basis.called_under_reuse}
        return Scan(list(kept), list(kept.values()), reused, bases=bases)

    def findings(self) -> list[Diagnostic]:
        """A function that its callers run under reuse is not at fault for needing that."""
        pairs = zip(self.diagnostics, self.roots, strict=True)
        found = (diagnostic for diagnostic, root in pairs if root not in self.called_under_reuse)
        return distinct(sorted(found, key=lambda diagnostic: diagnostic.violation.trace.entry))


class Scanner:
    """`modules` are kept for as long as the source is the one that they were made from."""

    def __init__(self, modules: ModuleCache, files: Sequence[str], are_all: bool = False) -> None:
        self.files, self._modules, self._are_all = files, modules, are_all
        self.file_of, self._asked = modules.file_of, set(files)

    @cached_property
    def imported(self) -> list[str]:
        return with_imports(self._modules, self.files, self._are_all)

    @cached_property
    def reach(self) -> Reach:
        return reach_of(self._modules.workspace.readable(self.imported))

    def modules(self, workspace: Workspace) -> ModuleCache:
        if workspace is self._modules.workspace:
            self._modules.reach = self.reach
            return self._modules
        modules = ModuleCache(workspace)
        modules.reach = reach_of(workspace.overlay.values(), self.reach)
        return modules

    def scan(self, workspace: Workspace, files: Sequence[str] | None = None) -> Scan:
        files = self.files if files is None else files
        workers = min(_cores(), len(files) // _FILES_FOR_A_PROCESS)
        if workers < 2 or not hasattr(os, "fork"):
            return self._batch(workspace, files) if files else Scan()
        self.reach  # noqa: B018 - once, for all the processes
        import multiprocessing
        from concurrent.futures import ProcessPoolExecutor

        # Neighbours import the same modules and cost about the same, so they are dealt out.
        size = workers * _FILES_IN_A_BATCH
        starts = range(0, len(files), size)
        batches = [files[s + n : s + size : workers] for s in starts for n in range(workers)]
        # If each process has just one batch, this one takes part: repairs need the trees again.
        own = batches.pop(0) if len(batches) == workers else []
        context, others = multiprocessing.get_context("fork"), min(workers, len(batches))
        with ProcessPoolExecutor(others, context, _start_worker, (self, workspace)) as pool:
            parts = pool.map(_work, batches)
            total = self._batch(workspace, own)
            for part in parts:
                total.add(part)
        return total

    def _batch(self, workspace: Workspace, files: Sequence[str]) -> Scan:
        project, result = self.modules(workspace), Scan()
        with tuned_for_analysis():
            for path in files:
                try:
                    _analyse(project, path, result, self._asked)
                except UnreadableError as error:
                    result.skipped.append(Skipped(path, str(error)))
                except Exception as error:  # one odd file must not cost the others their report
                    if os.environ.get("REUSEFIX_TRACEBACK"):
                        raise
                    reason = f"this file: a rule met code that it does not expect ({error!r})"
                    result.skipped.append(Skipped(path, reason, True))
        result.located, result.read = dict(project.located), set(workspace.opened)
        return result

    # CPython keeps frames in blocks of 16 KB, and maps and unmaps one each time that the recursion
    # crosses a boundary. This frame needs a block of 1 MB, whose other half serves all below it.
    _batch.__code__ = _batch.__code__.replace(co_stacksize=2**16)


def _analyse(project: ModuleCache, path: str, result: Scan, asked: Container[str]) -> None:
    file = project.workspace.file(path)
    if path.endswith(SAVED_SYMBOL):
        result.saved += (found for checker in CHECKERS for found in checker.detect_saved(file))
        return
    analysis, workspace, known = FileAnalysis(project, path), project.workspace, len(result.roots)
    limits = dict(_left_out_of(file, project))
    searches, by_default = workspace.searches, set[object]()

    def is_suspect(trace: Trace) -> bool:
        """Another option is of no interest for a fault that the script has as it stands."""
        if not (trace.assumption and by_default):
            return has_a_fault(trace, workspace)
        return any(found.place not in by_default for found in diagnose(trace, workspace))

    for trace in analysis.traces(is_suspect) if file.tree.body else ():
        found = diagnose(trace, workspace)
        if trace.assumption and trace.assumption.is_switch:
            found = [d for d in found if not d.is_silent]  # the flag may well be there to tie
        if not (trace.assumption or trace.function):
            by_default.update(diagnostic.place for diagnostic in found)
        result.diagnostics += found
        root = (path, analysis.roots[trace.function].lineno) if trace.function else None
        result.roots += [root] * len(found)
        if trace.cut_short:
            limits[trace.function or "the script"] = trace.cut_short
    result.called_under_reuse |= analysis.called_under_reuse
    read = project.read_for(path)
    for module in (m for m in read if m in project.unreadable and m not in asked):
        limits[f"its import {os.path.relpath(module, workspace.root)}"] = project.unreadable[module]
    reasons = [f"{name}: {why}" for name, why in limits.items()]
    result.skipped += [Skipped(path, reason, True) for reason in reasons]
    if workspace.searches == searches:  # or else it rests on the whole project
        reused = list(analysis.called_under_reuse)
        result.bases[path] = Basis(read, reused, reasons, len(result.roots) == known)


def _left_out_of(file: SourceFile, project: ModuleCache) -> Iterator[tuple[str, str]]:
    for number, error in file.broken_cells.items():
        yield f"cell {number}", f"it is not valid Python (line {error.lineno or 1}: {error.msg})"
    for number, run in file.runs.items():
        if not project.file_of(run.path):
            absent = os.path.relpath(run.path, os.path.dirname(file.path))
            yield file.place(number), f"`%run` names {absent}, which does not exist"
    for number, line in (magic for magic in file.magics() if magic[0] not in file.runs):
        if _RUNS_A_FILE.match(line) or any(map(project.reaches_variables, called_in(line))):
            yield file.place(number), "the code that a magic runs is not analysed"
            break


@contextmanager
def tuned_for_analysis() -> Iterator[None]:
    """Trees make the collector slow and hold no garbage; the interpreter recurses deeply."""
    collecting = gc.isenabled()
    gc.disable()
    try:
        with deep_recursion():
            yield
    finally:
        if collecting:
            gc.enable()


def _cores() -> int:
    affinity = getattr(os, "sched_getaffinity", None)
    return len(affinity(0)) if affinity else os.cpu_count() or 1


_worker: list[tuple[Scanner, Workspace]] = []


def _start_worker(scanner: Scanner, workspace: Workspace) -> None:
    gc.disable()
    _worker.append((scanner, workspace))


def _work(files: Sequence[str]) -> Scan:
    scanner, workspace = _worker[0]
    if len(scanner.files) > 2 * _FILES_IN_A_BATCH:
        gc.collect()
    return scanner._batch(workspace.reopened(), files)
