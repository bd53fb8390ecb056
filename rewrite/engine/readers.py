"""A script that restores one of two copies has to ask for it by the name that it is saved under."""

from __future__ import annotations

import ast
import os
from collections import defaultdict
from collections.abc import Collection, Iterator
from typing import NamedTuple

from rewrite.frameworks import mxnet
from rewrite.model.flow import Flow
from rewrite.model.kinds import NodeKind
from rewrite.model.trace import (
    MXNET,
    CallPath,
    Shape,
    Site,
    Trace,
    VariableAccess,
    common_suffix,
    shapes_differ,
)
from rewrite.source.workspace import Workspace
from rewrite.verify.intervention import weights_of
from rewrite.verify.variable_mapping import side_by_side

Change = tuple[Trace, Trace]  # a program before a repair, and after it


class Restored(NamedTuple):
    """A reader's variable, with the names that it is asked for and saved under after a repair."""

    access: VariableAccess
    asked: str
    saved: set[str]  # several, if it may be any of several copies


def restores_from(reader: Trace, writer: Trace, workspace: Workspace) -> bool:
    """It trains nothing, though its model may come with an optimizer."""
    flow, text = Flow(reader), workspace.file(reader.entry).text
    if any(access.framework == MXNET for access in reader.accesses[:1]):
        return any(w in text for w in mxnet.LOADING) and not any(w in text for w in mxnet.TRAINING)
    if NodeKind.RUN in flow.kinds(flow.below(flow.of_kind(NodeKind.OPTIMIZE))):
        return False
    read, written = _folders(reader, "restore", workspace), _folders(writer, "save", workspace)
    is_elsewhere = read and written and read.isdisjoint(written)
    return bool(flow.of_kind(NodeKind.RESTORE)) and not is_elsewhere


def _folders(script: Trace, method: str, workspace: Workspace) -> set[str]:
    """Those of the checkpoints whose paths the script writes out."""
    calls = workspace.syntax(script.entry).calls.get(method, ())
    paths = (path.value for call in calls for path in call.args if isinstance(path, ast.Constant))
    return {os.path.dirname(os.path.normpath(path)) for path in paths if isinstance(path, str)}


def restored(
    parted: Collection[str], writer: Change, reader: Change, workspace: Workspace
) -> Iterator[Restored]:
    """Each of the reader's variables is taken for the copies that are made most like it."""
    copies: dict[str, dict[VariableAccess, str]] = defaultdict(dict)
    for copy, name in new_names(writer).items():
        copies[copy.name][copy] = name
    ours, theirs = _layer_shapes(reader[0]), _layer_shapes(writer[0])

    def likeness(one: VariableAccess, copy: VariableAccess) -> tuple[bool, int, bool]:
        """By the layer's shapes, the code that both run, and the statement that leads into that."""
        shared = common_suffix(one.path, copy.path)
        callers = (access.path[-shared - 1 :][0].site for access in (one, copy))
        first, second = (statement_at(site, workspace) for site in callers)
        fits = not any(map(shapes_differ, ours[one.path], theirs[copy.path]))
        return fits, shared, first == second

    for access, asked in new_names(reader).items():
        if access.name in parted and (rivals := copies[access.name]):
            scores = {copy: likeness(access, copy) for copy in rivals}
            most = max(scores.values())
            yield Restored(access, asked, {rivals[c] for c in rivals if scores[c] == most})


def _layer_shapes(trace: Trace) -> dict[CallPath, list[Shape | None]]:
    shapes = defaultdict(list)
    for access in trace.accesses:
        shapes[access.path].append(access.shape)
    return shapes


def statement_at(site: Site, workspace: Workspace) -> str:
    """Its first line, whatever its layout and comments."""
    if not (node := workspace.node(site)):
        return ""
    return ast.unparse(workspace.syntax(site.file).statement(node)).partition("\n")[0]


def new_names(change: Change) -> dict[VariableAccess, str]:
    """Empty if a repair has added or dropped a request."""
    return {before: after.name for before, after in side_by_side(*map(weights_of, change))}
