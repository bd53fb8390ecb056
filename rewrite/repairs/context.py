"""A fault's paths as syntax, which is what the strategies work on."""

from __future__ import annotations

import ast
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

from codemods.calls import CallEdge
from codemods.declined import Declined
from codemods.editor import Edit, Editor, Source
from rewrite.evidence import expectation
from rewrite.model.fault import Decision, Instance, Violation
from rewrite.model.flow import Flow
from rewrite.model.kinds import NodeKind, StepKind
from rewrite.model.trace import CallPath, Step, VariableAccess
from rewrite.source.syntax import Syntax, last_name
from rewrite.source.workspace import Workspace

_MAKING = (
    NodeKind.VARIABLE,
    NodeKind.LOOKUP_VARIABLE,
    NodeKind.WEIGHTS,
    NodeKind.BLOCK,
    NodeKind.MODEL,
)


@dataclass(frozen=True)
class Fix:
    """`renames_first` declares that the first copy's names change too, as indexing a loop does."""

    title: str
    edits: tuple[Edit, ...]
    renames_first: bool = False


class Strategy(NamedTuple):
    title: str
    apply: Callable[[RepairContext, Editor], None]
    renames_first: bool = False


class RepairContext:
    def __init__(
        self, violation: Violation, decision: Decision, flow: Flow, workspace: Workspace
    ) -> None:
        self.violation, self.decision, self.flow, self.workspace = (
            violation,
            decision,
            flow,
            workspace,
        )
        self.trace = flow.trace

    def source(self, step: Step) -> Syntax:
        return self.workspace.syntax(step.site.file)

    def node(self, step: Step) -> ast.AST:
        node = self.workspace.node(step.site)
        if node is None:
            raise Declined("the build went through code that is not in the source")
        return node

    def call(self, step: Step) -> ast.Call:
        node = self.node(step)
        if not isinstance(node, ast.Call):
            raise Declined("the variable is not made by a call")
        return node

    def opened(self, step: Step, *names: str) -> list[ast.withitem]:
        """The items of a `with` step that call one of `names`."""
        node = self.node(step)
        items = node.items if isinstance(node, ast.With) else []
        calls = (item for item in items if isinstance(item.context_expr, ast.Call))
        return [item for item in calls if last_name(item.context_expr) in names]

    def edge(self, path: CallPath, depth: int) -> CallEdge | None:
        """The entry into a function at `path[depth]`. A closure's own body needs none."""
        if path[depth].kind != StepKind.CALL or depth + 1 >= len(path):
            return None
        source, inner = self.source(path[depth]), self.source(path[depth + 1])
        callee, call = inner.function(self.node(path[depth + 1])), self.call(path[depth])
        if callee is None or (inner is source and source.contains(callee, call)):
            return None
        return CallEdge(source, call, inner, callee)

    def edges(self, path: CallPath, start: int, end: int) -> list[CallEdge]:
        return [edge for depth in range(start, end) if (edge := self.edge(path, depth))]

    @cached_property
    def shared(self) -> list[tuple[VariableAccess, VariableAccess]]:
        return expectation.sharing(self.violation, self.decision, self.flow)

    def later_copies(self) -> Iterator[tuple[Instance, list[VariableAccess]]]:
        """The copies after the first, each with all of its requests that should be shared."""
        for divergence in self.violation.divergences:
            for copy in divergence[1:]:
                span = self.flow.span(copy.prefix, copy.time)
                yield copy, [r for r, _ in self.shared if r in copy.accesses or r.time in span]

    def is_pure(self, source: Source, statement: ast.stmt) -> bool:
        """Whether a statement makes variables at most, and computes nothing with tensors."""
        lines = range(statement.lineno, (statement.end_lineno or 0) + 1)
        return not any((source.file.path, line) in self._computing for line in lines)

    @cached_property
    def _computing(self) -> set[tuple[str, int]]:
        fed = self.flow.below(
            self.flow.of_kind(NodeKind.VARIABLE, NodeKind.INPUT, NodeKind.ARGUMENT)
        )
        nodes = (self.trace.nodes[n] for n in fed if self.trace.nodes[n].kind not in _MAKING)
        calls = {step.site for node in nodes for step in node.path if step.kind == StepKind.CALL}
        return {(site.file, site.line) for site in calls}
