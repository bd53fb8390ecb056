"""Where the analysis starts: a file as a script, and its functions with unknown arguments."""

from __future__ import annotations

import ast
import contextlib
import os
import re
from collections.abc import Callable, Iterator
from functools import cached_property
from itertools import islice
from typing import Any

from rewrite.analysis import (  # noqa: F401 - they give meaning to syntax
    exceptions,
    expressions,
    external,
    standard,
    statements,
)
from rewrite.analysis.callbacks import is_a_loss, runs_repeatedly, tests_of_the_request
from rewrite.analysis.classes import Class, Instance
from rewrite.analysis.clean_cache import Clean, Outline
from rewrite.analysis.flags import is_a_pair
from rewrite.analysis.functions import Function
from rewrite.analysis.import_snapshot import ImportSnapshot
from rewrite.analysis.imports import ModuleCache
from rewrite.analysis.index import may_hold_a_fault
from rewrite.analysis.interpreter import Interpreter, OutOfSteps
from rewrite.analysis.modules import Module
from rewrite.analysis.option_reach import bearing_on_variables
from rewrite.analysis.other_arguments import Parameters
from rewrite.analysis.overlays import fold, mxnet, sonnet, tensorflow, tensorpack
from rewrite.analysis.overlays.tf_keras import Layer, traced_by_fit
from rewrite.analysis.values import Args, Raised, Unknown
from rewrite.model.kinds import NodeKind
from rewrite.model.trace import Assumption, Trace, readable
from rewrite.source.syntax import last_name

# A leak shows only far into the callees, and their layers' names meet only in a `Model`.
_SHOWS_DEEP_FAULTS = re.compile(r"reuse_variables|Model\((?<!\wModel\()")
SCRIPT_STEPS = 200_000
STEPS_BEFORE_SKIMMING = 300
FUNCTION_STEPS = 50_000
SHALLOW_STEPS = 80
MAX_OTHER_SETTINGS = 8
OTHER_SETTINGS_STEPS, SKIMMED_SETTINGS_STEPS = 8_000, 5_000
OVERLAYS = (standard, tensorflow, mxnet, fold, sonnet, tensorpack)
external.LIBRARIES.update(item for overlay in OVERLAYS for item in overlay.LIBRARIES.items())


class FileAnalysis:
    """The traces of one file, and the functions that some caller runs under reuse."""

    def __init__(self, project: ModuleCache, path: str, keeps_arguments: bool = False) -> None:
        self.project = project
        self._keeps_arguments = keeps_arguments
        self.path = path
        self.entered: set[ast.AST] = set()
        self.called_under_reuse: set[tuple[str, int]] = set()
        self.roots: dict[str, ast.FunctionDef] = {}
        self._is_exhaustive = False
        self._imports: ImportSnapshot | None = None

    def traces(self, is_suspect: Callable[[Trace], bool]) -> Iterator[Trace]:
        """A library function gets a shallow pass first, and a full run only if that looks wrong
        or meets a limit. A fault deeper down is found when the function that holds it has its turn.
        """
        yield from self.scripts(is_suspect)
        for name in self.functions(self._may_hold_a_fault):
            is_deep = _may_hold_a_deep_fault(self._text(self.roots[name]))
            if is_deep or self._looks_wrong(name, is_suspect):
                yield trace_of(self._run_function(name, shallow=0), function=name)
            parameters = Parameters(self.project.workspace.file(self.path), self.roots[name])
            switches = parameters.switches(self.project.reaches_variables)
            switches = [s for s in switches if self._looks_wrong(name, is_suspect, s)]
            for assumed in (*parameters.counts(), *switches):
                yield trace_of(self._run_function(name, 0, assumed), name, assumed)

    def scripts(self, is_suspect: Callable[[Trace], bool] | None = None) -> Iterator[Trace]:
        """As it stands, and then with each of a few options changed.

        With `is_suspect`, only faults are wanted: a long run is skimmed, and followed in full only
        if that looks wrong.
        """
        for m, assumption in self._settings(skims=bool(is_suspect)):
            if is_suspect and m.budget.is_skimming:
                if is_suspect(trace_of(m, assumption=assumption)):
                    m = self.run_script(m.overrides)
                elif not m.record.cut_short:
                    continue
            yield trace_of(m, assumption=assumption)

    def scripts_beside(self, assumed: Assumption) -> Iterator[Trace]:
        """With that option changed, and each of a few others too."""
        for m, assumption in islice(self._settings(False, assumed), 1, None):
            yield trace_of(m, assumption=assumption)

    def _settings(
        self, skims: bool, beside: Assumption | None = None
    ) -> Iterator[tuple[Interpreter, Assumption | None]]:
        """The runs that differ from the first, each with what it assumes."""
        fixed = beside.values if beside else {}

        def run(values: dict[str, Any]) -> Interpreter:
            return self.run_script(fixed | values, skims)

        yield (first := run({})), beside
        if not (first.record.accesses and first.options):
            return
        flags = bearing_on_variables(first) if skims else first.options
        settings = [(f, value) for f in flags if f not in fixed for value in first.options[f]]
        settings = [s for s in settings if not (skims and type(s[1]) is float)]  # rarely at fault
        counts = [(flag, value) for flag, value in settings if is_a_pair(value)]
        others = [setting for setting in settings if not is_a_pair(setting[1])]
        others.sort(key=lambda setting: len(first.options[setting[0]]) < 2)  # a choice of models
        outline = _outline_of(first)
        steps = SKIMMED_SETTINGS_STEPS if skims else OTHER_SETTINGS_STEPS
        affordable = steps // (first.budget.spent + 1)
        if len(counts) > max(affordable, 1):  # few of them bear on the variables: try all at once
            if _outline_of(run(dict(counts))) == outline:
                counts = []
        most = min(MAX_OTHER_SETTINGS, max(affordable, len(counts)))
        for flag, value in (counts + others)[:most]:
            m = run({flag: value})
            if m.record.nodes != first.record.nodes or _outline_of(m) != outline:
                yield m, Assumption(flag, value, beside=beside)

    def _looks_wrong(
        self, name: str, is_suspect: Callable[[Trace], bool], assumed: Assumption | None = None
    ) -> bool:
        outline, key = self._outline, (name, assumed)
        kept = self.project.clean_cache[self.path] if outline else {}
        if outline and key in kept and kept[key].holds(outline):
            self.entered |= kept[key].entered_in(outline)
            self.called_under_reuse |= kept[key].called_under_reuse_in(outline)
            return False
        entered, m = set(self.entered), self._run_function(name, SHALLOW_STEPS, assumed)
        if m.record.cut_short or ((m.record.accesses or m.record.uses) and is_suspect(trace_of(m))):
            self.entered = entered  # the full run may end before it gets as far
            return True
        if outline:
            kept[key] = Clean.of(m, name, outline)
        return False

    @cached_property
    def _outline(self) -> Outline | None:
        project = self.project
        if not (project.is_kept and project.reach):
            return None
        return Outline(project.workspace.file(self.path), project.reach)

    def again(self, trace: Trace) -> Interpreter | None:
        """The run that gave `trace`, on the source as it is now."""
        assumed = trace.assumption
        if trace.function:
            return self.run_function(trace.function, assumed)
        return self.run_script(assumed.values if assumed else {})

    def run_script(self, overrides: dict[str, Any], skims: bool = False) -> Interpreter:
        def start(m: Interpreter) -> None:
            file = self.project.workspace.file(self.path)
            self.project.note_use(m, self._location())
            module, body = self.project.modules.get(self._location()), file.tree.body
            if not module and not file.is_notebook and all(map(_only_defines, body)):
                module = self._load(m)
            if module:  # its definitions are known already
                body = [s for s in body if isinstance(s, ast.If) and "__main__" in ast.dump(s.test)]
                module.adopt(m)
                m.speculating += 1
                module.set(m, "__name__", "__main__")
            m.modules["__main__"] = module or Module(self._location(), self.path, "__main__")
            m.execute(body, m.modules["__main__"].env)

        m = Interpreter(self.project, self.path, SCRIPT_STEPS)
        m.overrides = overrides
        m.budget.skims_below = SCRIPT_STEPS - STEPS_BEFORE_SKIMMING if skims else 0
        return self._run(m, start)

    def inventory(self, lines: list[int] | None = None) -> Iterator[Trace]:
        """The script, and the functions that it does not enter: all, or those around `lines`."""
        self._is_exhaustive = True
        yield trace_of(self.run_script({}))

        def is_wanted(function: ast.FunctionDef) -> bool:
            span = range(function.lineno, (function.end_lineno or 0) + 1)
            return lines is None or any(line in span for line in lines)

        for name in self.functions(is_wanted):
            if m := self.run_function(name):
                yield trace_of(m, function=name)

    def functions(self, is_wanted: Callable[[ast.FunctionDef], bool]) -> Iterator[str]:
        """Each function, constructor and method that has not been entered, as `f` or `C.f`."""
        reaches = self.project.reaches_variables
        for node in self.project.workspace.file(self.path).tree.body:
            if not isinstance(node, ast.FunctionDef | ast.ClassDef):
                continue
            if not reaches(node.name) and not is_a_loss(node):
                continue
            members = node.body if isinstance(node, ast.ClassDef) else [node]
            for member in sorted(members, key=lambda n: getattr(n, "name", "") != "__init__"):
                if isinstance(member, ast.FunctionDef) and member not in self.entered:
                    if is_wanted(member):
                        name = node.name if member is node else f"{node.name}.{member.name}"
                        self.roots[name] = member
                        yield name

    def run_function(self, name: str, assumed: Assumption | None = None) -> Interpreter | None:
        m = self._run_function(name, 0, assumed)
        return m if m.record.accesses or m.record.uses else None

    def _run_function(
        self, name: str, shallow: int, assumed: Assumption | None = None
    ) -> Interpreter:
        def start(m: Interpreter) -> None:
            if shallow and self._imports:
                self._imports.restore(m)
            module = self._load(m) or self._as_module(m)
            owner, _, method = name.partition(".")
            target = module.get(m, owner)
            if isinstance(target, Class):
                instance = Instance(m, target)
                _call_with_unknowns(m, target.find("__init__"), [instance])
                if (
                    method != "__init__"
                    and getattr(target.find(method), "node", 0) not in m.record.entered
                ):
                    _forget_graph(m)
                    is_layer = isinstance(instance.base, Layer) and method == instance.base.entry
                    _call_with_unknowns(m, target.find(method), [instance], is_layer)
            else:
                _forget_graph(m)
                if isinstance(target, Function) and is_a_loss(target.node):
                    traced_by_fit(m, target, 2)
                else:
                    _call_with_unknowns(m, target, [])

        m = Interpreter(self.project, self.path, FUNCTION_STEPS)
        m.is_script, m.budget.shallow = False, shallow
        m.overrides = assumed.values if assumed else {}
        m.budget.skims_below = FUNCTION_STEPS - SHALLOW_STEPS if shallow else 0
        return self._run(m, start)

    def _may_hold_a_fault(self, function: ast.FunctionDef) -> bool:
        is_traced = "function" in map(last_name, function.decorator_list)
        if is_a_loss(function) or runs_repeatedly(function, self.project.workspace.file(self.path)):
            return True
        is_rerun = is_traced or function.name in ("call", "__call__")
        return may_hold_a_fault(self._text(function), self.project.reaches_variables, is_rerun)

    def _text(self, function: ast.FunctionDef) -> str:
        lines = self.project.workspace.file(self.path).lines
        code = function.body[isinstance(function.body[0], ast.Expr) and len(function.body) > 1]
        return "\n".join(
            lines[min(code.lineno, function.body[0].end_lineno or 0) - 1 : function.end_lineno]
        )

    def _load(self, m: Interpreter) -> Module | None:
        module = self.project.load(m, self._location())
        if not (self._imports or m.overrides):
            self._imports = ImportSnapshot.of(m)
        return module

    def _as_module(self, m: Interpreter) -> Module:
        module = Module(self._location(), self.path)
        m.execute(self.project.workspace.file(self.path).tree.body, module.env)
        return module

    def _location(self) -> str:
        stem = os.path.splitext(self.path)[0]
        if self.project.file_of(stem) == os.path.join(stem, "__init__.py"):
            return self.path  # beside a package of its name, it can only be run
        return os.path.dirname(stem) if os.path.basename(stem) == "__init__" else stem

    def _run(self, m: Interpreter, start: Callable[[Interpreter], None]) -> Interpreter:
        budget, m.is_exhaustive = m.budget.steps, self._is_exhaustive
        m.keeps_arguments = self._keeps_arguments
        self.project.flags.clear()  # modules hold on to this object, but its flags are the run's
        try:
            with contextlib.suppress(Raised):
                start(m)
        except OutOfSteps:
            m.record.cut_short = f"it needs more than {budget:,} steps"
        except RecursionError:
            m.record.cut_short = "it nests too deeply"
        except Exception as error:  # one odd construct must not cost the other files their report
            if os.environ.get("REUSEFIX_TRACEBACK"):
                raise
            m.record.cut_short = f"the analysis met code that it does not expect ({error!r})"
        m.undo_all()
        self.entered |= m.record.entered
        self.called_under_reuse |= m.record.called_under_reuse
        return m


def _may_hold_a_deep_fault(body: str) -> bool:
    """An optimizer that is applied twice may be made at the end of a long constructor."""
    applied = [part.split()[-1:] for part in body.split(".apply_gradients(")[:-1]]
    is_applied_twice = any(applied.count(optimizer) > 1 for optimizer in applied)
    return is_applied_twice or bool(_SHOWS_DEEP_FAULTS.search(body))


def _only_defines(statement: ast.stmt) -> bool:
    if isinstance(statement, ast.If):
        return "__main__" in ast.dump(statement.test)
    if isinstance(statement, ast.Assign | ast.Expr):
        return not any(isinstance(node, ast.Call) for node in ast.walk(statement))
    return isinstance(statement, ast.Import | ast.ImportFrom | ast.FunctionDef | ast.ClassDef)


def _forget_graph(m: Interpreter) -> None:
    """What ran so far only set the stage: the caller may well use another graph."""
    if graph := m.context.get("graph"):
        for held in (getattr(graph, "store", {}), getattr(graph, "variables", [])):
            held.clear()
    m.record.constructions += m.record.calls.values()
    m.record.calls.clear()
    m.context.clear()
    m.record.accesses.clear()
    m.record.uses.clear()


def _call_with_unknowns(
    m: Interpreter, function: Any, given: list[Any], is_layer: bool = False
) -> None:
    if not isinstance(function, Function):
        return
    plain = function.attributes.get("__wrapped__", function)
    given = [] if plain.binding == "static" else given
    keywords, required = {}, _refused_if_none(plain.node)
    for name in plain.names[len(given) :]:
        if name not in plain.defaults or (plain.defaults[name] is None and name in required):
            keywords[name] = Unknown(m.node(NodeKind.ARGUMENT, label=name), m.epoch)
            keywords[name].is_argument = True
        elif name in m.overrides:
            keywords[name] = m.overrides[name]
    if is_layer:
        given[0].call(m, Args((), keywords))
    elif runs_repeatedly(plain.node, m.project.workspace.file(plain.env.file)):
        plain.in_unknown_scope = False  # its decorators know nothing of TensorFlow
        m.same_answers = {test: Unknown() for test in tests_of_the_request(plain.node)}
        for _ in range(2):
            function.call(m, Args(given, keywords))
    else:
        function.call(m, Args(given, keywords))


def _refused_if_none(function: ast.FunctionDef | ast.Lambda) -> set[str]:
    """As with `if config is None: raise ...`, whose default no caller can mean."""
    found = set()
    for statement in function.body if isinstance(function, ast.FunctionDef) else ():
        match statement:
            case ast.If(
                test=ast.Compare(left=ast.Name(id=name), ops=[ast.Is() | ast.Eq()]),
                body=[ast.Raise()],
            ):
                found.add(name)
    return found


def _outline_of(m: Interpreter) -> list[object]:
    accesses = ((a.path, readable(a.name), a.outcome, a.shape) for a in m.record.accesses)
    return [*accesses, *(use.path for use in m.record.uses)]


def trace_of(
    m: Interpreter, function: str | None = None, assumption: Assumption | None = None
) -> Trace:
    return Trace(
        m.entry,
        tuple(m.record.nodes),
        tuple(access for access in m.record.accesses if access.path),  # a root's own have no place
        tuple(m.record.uses),
        m.record.arguments,
        complete=m.sees_all,
        function=function,
        assumption=assumption,
        cut_short=m.record.cut_short,
        has_all_passes=m.record.has_all_passes,
        fresh_graphs=m.record.fresh_graphs,
        failures=frozenset(m.record.failures),
    )
