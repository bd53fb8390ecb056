"""A fault's paths as syntax, which is what the strategies work on."""

from __future__ import annotations

import ast
from collections import defaultdict
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from functools import cache, cached_property
from typing import Generic, NamedTuple, TypeVar

import libcst as cst

from codemods.calls import CallEdge
from codemods.core.code import Code, File, NewNames
from codemods.core.editor import Edit, Editor
from codemods.core.nodes import Declined, Node, Statement, last_name
from rewrite.model.expectation import Expectation
from rewrite.model.fault import Decision, Violation
from rewrite.model.kinds import NodeKind, StepKind
from rewrite.model.trace import CallPath, Site, Step, VariableAccess, is_exact
from rewrite.probe.syntax import MADE_UP_TEXT
from rewrite.source.file import UnreadableError
from rewrite.source.recursion import deep_recursion
from rewrite.source.unfolding import Unfolded
from rewrite.source.usage import Usage
from rewrite.source.workspace import Workspace

V = TypeVar("V", bound=Violation)
W = TypeVar("W", bound=Violation)
_MAKING = (
    NodeKind.VARIABLE,
    NodeKind.LOOKUP_VARIABLE,
    NodeKind.WEIGHTS,
    NodeKind.BLOCK,
    NodeKind.MODEL,
)
_KINDS = {
    ast.Call: cst.Call,
    ast.With: cst.With,
    ast.For: cst.For,
    ast.While: cst.While,
    ast.comprehension: cst.CompFor,
    ast.BinOp: cst.BinaryOperation,
}


@dataclass(frozen=True)
class Fix:
    """`renames_first` declares that the first copy's names change too, as indexing a loop does."""

    title: str
    edits: tuple[Edit, ...]
    renames_first: bool = False


class Strategy(NamedTuple, Generic[V]):
    """`is_for_one_slip`: it mends one particular slip, and why it does not fit is no news."""

    title: str
    apply: Callable[[RepairContext[V], Editor], None]
    renames_first: bool = False
    is_for_one_slip: bool = False


def for_one_slip(
    title: str, apply: Callable[[RepairContext[V], Editor], None], renames_first: bool = False
) -> Strategy[V]:
    return Strategy(title, apply, renames_first, is_for_one_slip=True)


class _Parsed(NamedTuple):
    unfolded: Unfolded
    file: File
    nodes: dict[ast.AST, Node]


class RepairContext(Generic[V]):
    def __init__(
        self,
        violation: V,
        decision: Decision,
        expectation: Expectation,
        workspace: Workspace,
        reserved: NewNames | None = None,
    ) -> None:
        self.violation, self.decision, self.expectation = violation, decision, expectation
        self.workspace, self.flow, self.trace = workspace, violation.flow, violation.trace
        self.usage, self._accepted_once = Usage(workspace), cache(self._accepted)
        self.kept: Sequence[
            VariableAccess
        ] = ()  # another part of the fault, that is repaired apart
        self.code = Code(project=self.usage, reserved=reserved)

    def about(self, violation: W, decision: Decision, expectation: Expectation) -> RepairContext[W]:
        """Another view of the fault, whose edits can go with this one's."""
        other = RepairContext(violation, decision, expectation, self.workspace)
        other.code = self.code
        return other

    def fixes(
        self, strategies: Callable[[RepairContext[V]], Sequence[Strategy[V]]], reasons: list[str]
    ) -> Iterator[Fix]:
        """Each strategy that declines adds its reason to `reasons`."""
        seen = set()
        try:
            chosen = strategies(self)
        except Declined as declined:
            reasons.append(str(declined))
            return
        for strategy in chosen:
            try:
                strategy.apply(self, editor := Editor(self.code))
                edits = self._as_saved(editor.edits())
            except Declined as declined:
                reasons += [] if strategy.is_for_one_slip else [str(declined)]
                continue
            if not all(map(self._is_told_by_the_source, edits)):
                reasons.append("the new name would hold a part that the source does not tell")
            elif edits and edits not in seen:
                seen.add(edits)
                editor.reserve_names()
                yield Fix(strategy.title, edits, strategy.renames_first or self.violation.in_loop)

    def _is_told_by_the_source(self, edit: Edit) -> bool:
        """A name may come from a trace, and have a part that is unknown or a stand-in's."""
        written = self.workspace.file(edit.path).text
        return is_exact(edit.text) and (MADE_UP_TEXT in written or MADE_UP_TEXT not in edit.text)

    def _as_saved(self, edits: Sequence[Edit]) -> tuple[Edit, ...]:
        found: list[Edit] = []
        for path in dict.fromkeys(edit.path for edit in edits):
            own = [edit[1:] for edit in edits if edit.path == path]
            try:
                found += (Edit(path, *splice) for splice in self._parsed(path).unfolded.folded(own))
            except UnreadableError as error:
                raise Declined(f"the edit cannot be made: {error}") from None
        return tuple(found)

    def _parsed(self, path: str) -> _Parsed:
        source = self.workspace.file(path)
        if "libcst" not in source.derived:
            unfolded = Unfolded(source)
            with deep_recursion():
                file = File(path, unfolded.text, unfolded.code, unfolded.added_lines, source.place)
            source.derived["libcst"] = _Parsed(unfolded, file, {})
        parsed: _Parsed = source.derived["libcst"]
        return parsed

    def file(self, step: Step) -> File:
        return self.code.files.setdefault(step.site.file, self._parsed(step.site.file).file)

    def node(self, step: Step) -> Node:
        if (found := self.workspace.node(step.site)) is None:
            raise Declined("the build went through code that is not in the source")
        file, (unfolded, _, known) = self.file(step), self._parsed(step.site.file)
        if found not in known:
            start, end = map(unfolded.offset, self.workspace.file(file.path).extent(step.site))
            known[found] = file.at(start, end, _KINDS[type(found)])
        return known[found]

    def call(self, step: Step) -> cst.Call:
        node = self.node(step)
        if not isinstance(node, cst.Call):
            raise Declined("the variable is not made by a call")
        return node

    def statement(self, step: Step) -> Statement:
        return self.code.statement(self.node(step))

    def length(self, node: Node) -> int:
        """In lines, after the first."""
        place = self.code.file(node).positions[node]
        return place.end.line - place.start.line

    def run_between(self, steps: Sequence[Step]) -> list[Statement]:
        return self.code.run_between([self.node(step) for step in steps])

    def opened(self, step: Step, *names: str) -> list[cst.Call]:
        """The calls of a `with` step to one of `names`."""
        managers = (item.item for item in getattr(self.node(step), "items", ()))
        return [
            call for call in managers if isinstance(call, cst.Call) and last_name(call) in names
        ]

    def edge(self, path: CallPath, depth: int) -> CallEdge | None:
        """The entry into a function at `path[depth]`. A closure's own body needs none."""
        if path[depth].kind != StepKind.CALL or depth + 1 >= len(path):
            return None
        callee, call = self.code.function(self.node(path[depth + 1])), self.call(path[depth])
        if callee is None or self.code.contains(callee, call):
            return None
        return CallEdge.of(self.code, call, callee)._replace(
            accepted=self._accepted_once(*path[depth : depth + 2])
        )

    def _accepted(self, call: Step, inside: Step) -> frozenset[str] | None:
        node, inner = self.workspace.node(call.site), self.workspace.node(inside.site)
        callee = self.workspace.syntax(inside.site.file).function(inner) if inner else None
        assert isinstance(node, ast.Call) and callee
        found = self.usage.keywords_of_rivals(self.workspace.syntax(call.site.file), node, callee)
        return None if found is None else frozenset(found)

    def edges(self, path: CallPath, start: int, end: int) -> list[CallEdge]:
        return [edge for depth in range(start, end) if (edge := self.edge(path, depth))]

    def is_pure(self, statement: Statement) -> bool:
        """Whether a statement makes variables at most, and computes nothing with tensors."""
        file = self.code.file(statement)
        start, end = map(file.in_text, file.extent(statement))
        source, unfolded = self.workspace.file(file.path), self._parsed(file.path).unfolded
        lines = range(self.code.line(statement), file.line(file.positions[statement].end.line) + 1)
        calls = (site for line in lines for site in self._computing[file.path, line])
        return not any(start <= unfolded.offset(source.extent(site)[0]) < end for site in calls)

    @cached_property
    def _computing(self) -> dict[tuple[str, int], set[Site]]:
        """The calls that compute with tensors, by their line."""
        fed = self.flow.below(
            self.flow.of_kind(NodeKind.VARIABLE, NodeKind.INPUT, NodeKind.ARGUMENT)
        )
        nodes = (self.trace.nodes[n] for n in fed if self.trace.nodes[n].kind not in _MAKING)
        found = defaultdict(set)
        for step in (step for node in nodes for step in node.path if step.kind == StepKind.CALL):
            found[step.site.file, step.site.line].add(step.site)
        return found
