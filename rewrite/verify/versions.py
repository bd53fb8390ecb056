"""One of the two builds that are compared, and the source lines of what is in it."""

from __future__ import annotations

import ast
from dataclasses import dataclass
from functools import cached_property

from rewrite.model.kinds import NodeKind
from rewrite.model.location import Location
from rewrite.model.trace import CallPath, VariableAccess
from rewrite.runner.build import Build
from rewrite.source.workspace import Workspace


@dataclass(frozen=True, eq=False)
class Version:
    build: Build
    workspace: Workspace

    @cached_property
    def creations(self) -> dict[int, VariableAccess]:
        return {access.variable: access for access in reversed(self.build.trace.accesses)}

    @cached_property
    def loss_nodes(self) -> list[int]:
        """Those of each statement whose result is minimised."""
        nodes = self.build.trace.nodes
        losses = (n for node in nodes if node.kind is NodeKind.OPTIMIZE for n in node.inputs)
        statements = {self._statement(nodes[n].path) for n in losses} - {None}
        return [n for n, node in enumerate(nodes) if self._statement(node.path) in statements]

    def _statement(self, path: CallPath) -> ast.stmt | None:
        node = self.workspace.node(path[-1].site) if path else None
        return self.workspace.syntax(path[-1].site.file).statement(node) if node else None

    def place(self, path: CallPath) -> Location | None:
        return self.workspace.location(path[-1].site) if path else None

    def place_of_variable(self, node: int) -> Location | None:
        access = self.creations.get(node)
        return self.place(access.owner or access.path) if access else None

    def place_at(self, time: int) -> Location | None:
        nodes = self.build.trace.nodes
        return self.place(nodes[min(time, len(nodes) - 1)].path) if nodes and time >= 0 else None
