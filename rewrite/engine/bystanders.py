"""A build proves the path that it took. The analysis answers for the project's other programs."""

from __future__ import annotations

import re
from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator, Mapping, Sequence
from functools import cache, cached_property
from itertools import chain, islice, pairwise
from typing import NamedTuple

from codemods.core.editor import Edit
from rewrite.engine import readers
from rewrite.engine.diagnose import Diagnostic, by_trace, diagnose
from rewrite.engine.project import Project
from rewrite.model.expectation import Expectation
from rewrite.model.fault import Intent, Violation, Weight
from rewrite.model.flow import LOADS, Flow
from rewrite.model.kinds import NodeKind
from rewrite.model.trace import (
    REFUSED,
    Assumption,
    Origin,
    Outcome,
    Site,
    Trace,
    VariableAccess,
    is_exact,
    readable,
)
from rewrite.repairs.context import Fix
from rewrite.source.usage import Usage
from rewrite.source.workspace import Workspace
from rewrite.verify import copies, selections, written_scopes
from rewrite.verify.variable_mapping import paired

_MOST_FILES = 40
_BY_NAME = re.compile(r"\b(?:globals|locals|vars|getattr|eval|import_module)\(|__dict__")


class Setting(NamedTuple):
    entry: str
    function: str | None
    assumption: Assumption | None


class Program(NamedTuple):
    """A script under one setting."""

    trace: Trace
    functions: frozenset[tuple[str, str]]  # that it runs, by file and name; "" for a top level


class Bystanders:
    def __init__(self, project: Project) -> None:
        self.project = project
        self._programs: dict[str | Setting, list[Program]] = {}
        self._importers = cache(Usage(project.workspace).importers)
        self._latest: dict[Trace, tuple[Workspace, Trace | None, list[Diagnostic]]] = {}

    def objection(
        self, before: Workspace, after: Workspace, fixes: Mapping[Diagnostic, Fix]
    ) -> str | None:
        """A program is run once, however many of the repairs concern it."""
        concerned: dict[Trace, list[Diagnostic]] = defaultdict(list)
        for faults in by_trace(fixes).values():
            expectations = [fault.expectation(before) for fault in faults]
            if problem := self._harm_at_home(expectations, before, after):
                return problem
            edits = [edit for fault in faults for edit in fixes[fault].edits]
            for trace in self._concerned(expectations, edits, before):
                concerned[trace] += faults
        mended = {self._home(fault.violation) for fault in fixes}
        for trace, faults in concerned.items():
            if _setting(trace) in mended and readers.restores_from(trace, trace, before):
                return f"{program_name(trace, before)} restores, and has to be repaired by itself"
            if harm := self._harm(trace, before, after, faults):
                return f"{program_name(trace, before)} runs the same code, and {harm}"
        return None

    def _harm_at_home(
        self, expectations: Sequence[Expectation], before: Workspace, after: Workspace
    ) -> str | None:
        """To the program that has the faults."""
        own = expectations[0].violation.trace
        if not own.recorded:
            later = self.project.retraced(after, own) or own
            problem = _new_failure(own, later, before, after)
            if problem := problem or _renamed_under_a_filter(expectations, later, before):
                return problem
        for expected in (expected for expected in expectations if expected.separate):
            if problem := written_scopes.objection(own, expected.separate, before, after):
                return problem
        confines = any(expected.create for expected in expectations)
        return self._relying_out_of_sight(own) if confines else None

    def _concerned(
        self, expectations: Sequence[Expectation], edits: Sequence[Edit], before: Workspace
    ) -> Iterator[Trace]:
        """The other programs that run the edited code, or restore what it renames."""
        own = expectations[0].violation.trace
        edited = {_function_at(before, edit) for edit in edits if "import " not in edit.text[:40]}
        parted = {access for expected in expectations for access in expected.separate}
        making = _functions_around({s.site for access in parted for s in access.path}, before)
        home = self._home(expectations[0].violation)
        around = self._around({file for file, _ in edited | making})
        for trace, functions in chain(around, self._beside(home)):
            if _setting(trace) != home and (
                functions & edited
                or (functions & making and readers.restores_from(trace, own, before))
            ):
                yield trace

    def _home(self, violation: Violation) -> Setting:
        """The setting that shows the fault. A build does not know which option led to it."""
        own, names = violation.trace, set(violation.names)
        found = (diagnostic.violation for diagnostic in self.project.scan.diagnostics)
        showing = [
            other.trace.assumption
            for other in (found if own.recorded else ())
            if (other.trace.entry, other.trace.function) == (own.entry, None)
            and names.intersection(other.names)
        ]
        return Setting(own.entry, None, showing[0]) if showing else _setting(own)

    def _beside(self, home: Setting) -> list[Program]:
        """Code that one option leads into runs under the others only together with that one."""
        if home.function or not home.assumption:
            return []
        if home not in self._programs:
            traces = self.project.programs(home.entry, home.assumption)
            self._programs[home] = list(map(self._program, traces))
        return self._programs[home]

    def _relying_out_of_sight(self, own: Trace) -> str | None:
        """Where functions are looked up by name, one that nothing calls may yet run under reuse."""
        workspace, names = self.project.workspace, {access.name for access in own.accesses}
        files = self.project.imported_by(own.entry)
        if not any(_BY_NAME.search(file.text) for file in workspace.readable(files)):
            return None
        ran = self._program(own).functions
        for trace in (trace for file in files for trace in self.project.traces(file)):
            function = (trace.function or "").rpartition(".")[2]
            again = names.intersection(a.name for a in trace.accesses if a.creates)
            if function and again and (trace.entry, function) not in ran:
                if not any(Usage(workspace).matching(f"{function}(", r"(?<!def )\b")):
                    return (
                        f"`{function}` may be called by name, and would no longer reuse "
                        f"`{readable(min(again))}`"
                    )
        return None

    def _around(self, edited: set[str]) -> Iterator[Program]:
        """Of the files that are edited, and those that import them, the nearest first."""
        files = sorted(edited)
        for path in islice(files, _MOST_FILES):
            if path not in self._programs:
                traces = (*self.project.programs(path), *self._with_their_defaults(path))
                self._programs[path] = list(map(self._program, traces))
            yield from self._programs[path]
            if len(files) < _MOST_FILES:
                nearest = self._importers(path)[:_MOST_FILES]
                files += [file.path for file in nearest if file.path not in files]

    @cached_property
    def _faulty_with_another_argument(self) -> dict[str, set[str]]:
        """Functions, by their file."""
        names = defaultdict(set)
        for trace in (found.violation.trace for found in self.project.scan.diagnostics):
            if trace.assumption and trace.function:
                names[trace.entry].add(trace.function)
        return names

    def _with_their_defaults(self, path: str) -> Iterator[Trace]:
        for name in sorted(self._faulty_with_another_argument[path]):
            if trace := self.project.retraced(self.project.workspace, Trace(path, function=name)):
                yield trace

    def _program(self, trace: Trace) -> Program:
        sites = {step.site for node in trace.nodes for step in node.path}
        return Program(trace, _functions_around(sites, self.project.workspace))

    def _traced(self, workspace: Workspace, like: Trace) -> Trace | None:
        return (
            like if workspace is self.project.workspace else self.project.retraced(workspace, like)
        )

    def _left_in_the_old_graph(self, trace: Trace, workspace: Workspace) -> Site | None:
        """What the defaults carry over too is harmless, as an initializer is: a build shows it."""
        strays = Flow(trace).from_older_graphs() if trace.assumption else set()
        plain = self._traced(workspace, Trace(trace.entry)) if strays else None
        return min(strays - Flow(plain).from_older_graphs(), default=None) if plain else None

    def _harm(
        self, like: Trace, before: Workspace, after: Workspace, repaired: Sequence[Diagnostic]
    ) -> str | None:
        if self._latest.get(like, (None,))[0] is not before:
            old = self._traced(before, like)
            self._latest[like] = before, old, diagnose(old, before) if old else []
        _, old, faults = self._latest[like]
        if not old or old.cut_short:
            return None
        twins = _twins(repaired, faults)
        conflicts = (_conflict(*pair, before) for pair in twins)
        if conflict := next(filter(None, conflicts), None):
            return conflict
        intents = {diagnostic.decision.intent for diagnostic in repaired}
        if not (new := self._traced(after, like)) or new.cut_short:
            return None
        if faults and intents == {Intent.SHARE}:
            if lost := _lost_by_sharing(old, new, faults, before):
                return lost
            if twins and not (like.assumption and like.assumption.beside):
                return None  # `check` tries this setting, and finds what is left over
            if left := _left_unshared(twins, (old, new), before):
                return f"each use would keep its own `{left}` there"
        if Intent.REBUILD in intents and (stray := self._left_in_the_old_graph(new, after)):
            made = after.file(stray.file).lines[stray.line - 1].strip()
            return f"the tensor of `{made}` would stay in the old graph"
        is_renamed = intents == {Intent.SEPARATE} and len(old.accesses) == len(new.accesses)
        has_cells = any(fault.violation.cells for fault in faults)
        return (
            _new_failure(old, new, before, after)
            or (_newly_tied(old, new) if is_renamed else None)
            or (None if has_cells else _new_refusal(old, new, is_paired=bool(twins)))
            or self._harm_by_names((old, new), before, after, repaired, faults)
        )

    def _harm_by_names(
        self,
        reader: readers.Change,
        before: Workspace,
        after: Workspace,
        repaired: Sequence[Diagnostic],
        faults: Sequence[Diagnostic],
    ) -> str | None:
        """To what the program restores, selects or saves. `faults` are those that it has itself."""
        writers = by_trace(repaired).values()
        restored = [r for own in writers for r in self._restored(reader, before, after, own)]
        doubled = {name for fault in faults for name in fault.violation.names}
        restored = [one for one in restored if one.access.name not in doubled]
        if stale := next((one for one in restored if one.saved != {one.asked}), None):
            asked, saved = readable(stale.asked), readable(min(stale.saved - {stale.asked}))
            if len(stale.saved) > 1:
                return f"restores `{asked}`, by which it may mean the copy that becomes `{saved}`"
            return f"would restore `{asked}` where `{saved}` is saved for it"
        if faults:
            return None  # it may rightly change
        names = [(readable(one.access.name), readable(one.asked)) for one in restored]
        problem = selections.objection(names, *reader, before)
        is_swept = reader[0].entry == repaired[0].violation.trace.entry and _starts_over(reader[1])
        if not problem and _graphs(reader[0]) != _graphs(reader[1]) and not is_swept:
            return "its model would be built in another graph"
        return problem or _lost(*reader, [one.access for one in restored])

    def _restored(
        self,
        reader: readers.Change,
        before: Workspace,
        after: Workspace,
        repaired: Sequence[Diagnostic],
    ) -> list[readers.Restored]:
        parted = {r.name for fault in repaired for r in fault.expectation(before).separate}
        own = repaired[0].violation.trace
        if not parted or not readers.restores_from(reader[0], own, before):
            return []
        old, new = (self.project.retraced(state, own) for state in (before, after))
        return list(readers.restored(parted, (old, new), reader, before)) if old and new else []


def _twins(
    repaired: Sequence[Diagnostic], faults: Sequence[Diagnostic]
) -> list[tuple[Diagnostic, Diagnostic]]:
    """Each repaired fault with the same one in another program.

    A loop may both repeat a name and take an earlier layer's, which makes two at one place.
    """
    places = {(*fault.place, fault.violation.in_loop): fault for fault in repaired}
    return [
        (places[key], fault)
        for fault in faults
        for site in (fault.violation.place, *fault.violation.other_places)
        if (key := (site, fault.family, fault.violation.in_loop)) in places
    ]


def _setting(trace: Trace) -> Setting:
    return Setting(trace.entry, trace.function, trace.assumption)


def program_name(trace: Trace, workspace: Workspace) -> str:
    if trace.function and not trace.assumption:
        return f"`{trace.function}` with its default arguments"
    setting = f" with {trace.assumption}" if trace.assumption else ""
    return f"`{trace.entry.removeprefix(f'{workspace.root}/')}`{setting}"


def _renamed_under_a_filter(
    expectations: Sequence[Expectation], later: Trace, before: Workspace
) -> str | None:
    own = expectations[0].violation.trace
    if problem := copies.wrongly_collected(expectations, later, before):
        return problem
    names = [(readable(a.name), readable(b)) for a, b in readers.new_names((own, later)).items()]
    return selections.objection(names, own, later, before)


def _new_failure(old: Trace, new: Trace, before: Workspace, after: Workspace) -> str | None:
    def failures(trace: Trace, workspace: Workspace) -> Counter[str]:
        return Counter(
            what.format(line=workspace.file(at.file).lines[at.line - 1].strip()) if at else what
            for what, at in trace.failures
        )

    return min(failures(new, after) - failures(old, before), default=None)


def _newly_tied(old: Trace, new: Trace) -> str | None:
    """Under `AUTO_REUSE`, a new name may be that of a layer which only this program has.

    A lookup of a doubled name had no one variable.
    """
    sources: dict[int, int] = {}
    doubled = {access.name for access in old.accesses if access.outcome is Outcome.COLLIDED}
    for was, now in zip(old.accesses, new.accesses, strict=False):
        if was.name in doubled and not was.creates:
            continue
        if sources.setdefault(now.variable, was.variable) != was.variable:
            return f"two layers would share `{readable(now.name)}` there"
    return None


def _conflict(repaired: Diagnostic, twin: Diagnostic, workspace: Workspace) -> str | None:
    """Why the same fault, as another program meets it, must not get the same repair."""
    is_told = repaired.decision.evidence[0].weight is Weight.DECISIVE
    if twin.decision.intent not in (None, repaired.decision.intent) and not is_told:
        return f"there the intent is to {twin.decision.intent}"
    if obstacle := twin.checker.obstacle(twin.violation, twin.decision, workspace):
        return obstacle
    if _joins_other_cells(repaired.violation, twin.violation):
        return "there its cell is shared on purpose with a use that otherwise has its own"
    return None


def _new_refusal(old: Trace, new: Trace, is_paired: bool) -> str | None:
    """Where the repair takes refusals away, only request by request can a new one be told."""
    refused = [access for access in new.accesses if access.outcome in REFUSED]
    if not is_paired:
        added = refused[sum(access.outcome in REFUSED for access in old.accesses) :][-1:]
    elif len(old.accesses) == len(new.accesses):
        pairs = zip(old.accesses, new.accesses, strict=True)
        added = [b for a, b in pairs if b.outcome in REFUSED and a.outcome not in REFUSED]
    else:
        added = []
    return f"TensorFlow would refuse `{readable(added[0].name)}` there" if added else None


def _starts_over(trace: Trace) -> bool:
    """Each graph has the same model, with a session and its values before the next is begun."""
    flow = Flow(trace)
    starts = sorted(accesses[0].time for accesses in flow.by_graph.values())
    is_loaded = all(flow.between(*span, *LOADS) for span in pairwise([*starts, len(flow.nodes)]))
    has_sessions = len(flow.of_kind(NodeKind.SESSION)) >= len(starts)
    models = {frozenset(_made(accesses)) for accesses in flow.by_graph.values()}
    return len(models) == 1 and is_loaded and has_sessions and not flow.from_older_graphs()


def _lost(old: Trace, new: Trace, renamed: Sequence[VariableAccess]) -> str | None:
    changed = _made(old.accesses) - _made(new.accesses) - _made(renamed)
    return f"`{min(changed)}` would be lost there" if changed else None


def _joins_other_cells(own: Violation, twin: Violation) -> bool:
    """As under `--tie_directions`, which a cell for each layer would silently undo."""
    (tied, apart), (joined, _) = (_users_of_cells(violation) for violation in (own, twin))
    return bool((twin.trace.assumption or own.trace.assumption) and joined & apart - tied)


def _users_of_cells(violation: Violation) -> tuple[set[Site], set[Site]]:
    """The calls that are given one of its cells, and those that are given another."""
    cells, uses = {use.cell for use in violation.cells}, violation.trace.uses
    return (
        {use.path[-1].site for use in uses if use.path and use.cell in cells},
        {use.path[-1].site for use in uses if use.path and use.cell not in cells},
    )


def _functions_around(sites: Iterable[Site], workspace: Workspace) -> frozenset[tuple[str, str]]:
    found = set()
    for site in sites:
        node = workspace.node(site)
        function = workspace.syntax(site.file).function(node) if node else None
        found.add((site.file, function.name if function else ""))
    return frozenset(found)


def _function_at(workspace: Workspace, edit: Edit) -> tuple[str, str]:
    around = workspace.syntax(edit.path).functions_at(edit.start)
    return edit.path, around[-1].name if around else ""


def _named(trace: Trace) -> set[str]:
    made = (r for r in trace.accesses if r.is_parameter and not (r.numbered or r.uncounted))
    return {access.name for access in made if is_exact(access.name)}


def _lost_by_sharing(
    old: Trace, new: Trace, faults: Sequence[Diagnostic], before: Workspace
) -> str | None:
    shareable = (fault for fault in faults if Intent.SHARE in fault.decision.options)
    merged = {name for fault in shareable for name in _merged(fault, before)}
    lost = _named(old) - _named(new) - merged
    return f"`{min(lost)}` would be lost there" if lost else None


def _left_unshared(
    twins: Sequence[tuple[Diagnostic, Diagnostic]], change: readers.Change, before: Workspace
) -> str | None:
    """As a `tf.Variable` is, which `reuse` passes over."""
    shareable = (twin for _, twin in twins if Intent.SHARE in twin.decision.options)
    later = {r for twin in shareable for r in twin.told(Intent.SHARE, "").expectation(before).share}
    left = (was for was, now in (paired(*change) if later else ()) if was in later and now.creates)
    return next((readable(access.name) for access in left), None)


def _merged(fault: Diagnostic, workspace: Workspace) -> Iterator[str]:
    """The names that go when their variables are shared with those of other names."""
    share = fault.told(Intent.SHARE, "").expectation(workspace).share
    return (later.name for later, earlier in share.items() if later.name != earlier.name)


def _graphs(trace: Trace) -> list[int]:
    """A reset before anything is made leaves a program in its first graph."""
    return sorted({access.graph for access in trace.accesses if access.is_parameter})


def _made(accesses: Iterable[VariableAccess]) -> Counter[str]:
    """The number that the framework counts is no part of what a program relies on.

    A graph has one variable of a stored name, though each of two branches may create it.
    """
    made = {
        (r.graph, r.name) if r.origin is Origin.STORE and not r.numbered else r: r
        for r in accesses
        if r.is_parameter and r.creates
    }.values()
    return Counter(
        readable(r.uncounted or r.name.rpartition("/")[2] if r.numbered else r.name) for r in made
    )
