"""Keeps a run to the fault that a traceback shows, and to those that it hides."""

from __future__ import annotations

import re
from collections.abc import Hashable, Sequence

from rewrite.engine.diagnose import Diagnostic
from rewrite.model.errors import ReusefixError
from rewrite.model.kinds import StepKind
from rewrite.model.trace import is_exact
from rewrite.rules import CHECKERS
from rewrite.rules.core.checker import AnyChecker
from rewrite.source import tracebacks
from rewrite.source.file import SourceFile
from rewrite.source.tracebacks import Pasted
from rewrite.source.workspace import Workspace


def suspects(pasted: Pasted) -> list[AnyChecker]:
    """The rules whose faults end in this error. Raises ReusefixError if there is none."""
    found = [c for c in CHECKERS if any(re.search(error, pasted.text) for error in c.errors)]
    if not found and not pasted.errors:
        raise ReusefixError("the traceback has no error message; paste it to its last line")
    if not found:
        raise ReusefixError(f"this error is not about the reuse of variables: {pasted.errors[-1]}")
    return found


class Focus:
    """`script` is the program that raised the error, if that is in the project."""

    def __init__(self, text: str, files: list[SourceFile]) -> None:
        self.pasted = tracebacks.parse(text)
        self.rules = {checker.rule for checker in suspects(self.pasted)}
        self.frames = list(tracebacks.located(self.pasted.frames, files))
        self._raising = [frame for frame in self.frames if not frame.is_origin]
        first = (
            f for f in self.pasted.frames if "-packages" not in f.path and "runpy" not in f.path
        )
        self.script = next((f.path for f in tracebacks.located(list(first)[:1], files)), None)
        self._shown: set[Hashable] = set()
        self._programs: set[tuple[str, str | None]] = set()
        self._hidden: set[Hashable] = set()

    def settle(self, diagnostics: Sequence[Diagnostic], workspace: Workspace) -> None:
        """Picks among what the analysis has found, by each way that it was reached."""
        scores = {d: self._score(d) for d in diagnostics if self.rules & {d.rule, d.finder.rule}}
        best = max(scores.values(), default=(0,))
        shown = [diagnostic for diagnostic, score in scores.items() if score == best and any(best)]
        self._shown = {_key(diagnostic, workspace) for diagnostic in shown}
        self._programs = {(d.violation.trace.entry, d.violation.trace.function) for d in shown}
        self._programs |= {(self.script, None)} if self.script else set()
        self._hidden = {
            _key(d, workspace)
            for d in diagnostics
            if (d.violation.trace.entry, d.violation.trace.function) in self._programs
            if not d.is_silent and not d.violation.trace.assumption
        }

    def _score(self, diagnostic: Diagnostic) -> tuple[int, ...]:
        violation = diagnostic.violation
        paths = [*(a.path for a in violation.accesses), *(use.path for use in violation.cells)]
        calls = {step.site for path in paths for step in path if step.kind is StepKind.CALL}
        hits = [
            any(s.file == f.path and s.line <= f.line <= s.end_line for s in calls)
            for f in self.frames
        ]
        names = (name for name in violation.names if is_exact(name))
        is_named = any(
            re.search(rf"(?<![\w/]){re.escape(n)}(?![\w])", self.pasted.text) for n in names
        )
        last = self.frames.index(self._raising[-1]) if self._raising else None
        is_at_the_end = last is not None and hits[last]
        is_own = violation.trace.entry == self.script
        return is_named + is_at_the_end, sum(hits), is_own

    def keeps(self, diagnostic: Diagnostic, workspace: Workspace) -> bool:
        """A fault that the program would stop at next is hidden by the one that it stopped at."""
        trace = diagnostic.violation.trace
        if _key(diagnostic, workspace) in self._shown | self._hidden:
            return True
        if not trace.recorded or (trace.entry, None) not in self._programs:
            return False
        return not diagnostic.is_silent or (not trace.complete and diagnostic.rule in self.rules)

    @property
    def miss(self) -> str:
        error = self.pasted.errors[-1] if self.pasted.errors else "the error"
        if not self.frames:
            return f"no line of the traceback is in this project, and no finding explains {error}"
        error = error.removesuffix("Originally defined at:").strip()
        advice = "`fix` and `--run` build the script, which shows more than its source"
        return f"no fault of reuse was found that explains {error} ({advice})"


def _key(diagnostic: Diagnostic, workspace: Workspace) -> Hashable:
    """It outlasts edits elsewhere."""
    site, family = diagnostic.place
    return site.file, workspace.file(site.file).lines[site.line - 1].strip(), family
