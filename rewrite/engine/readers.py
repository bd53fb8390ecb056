"""A script that restores one of two copies has to ask for it by the name that it is saved under."""

from __future__ import annotations

import ast
import os
from collections.abc import Collection, Iterator
from typing import NamedTuple

from rewrite.frameworks import mxnet
from rewrite.model.flow import Flow
from rewrite.model.kinds import NodeKind
from rewrite.model.trace import MXNET, Trace, VariableAccess, common_suffix
from rewrite.source.workspace import Workspace
from rewrite.verify.intervention import weights_of

Change = tuple[Trace, Trace]  # a program before a repair, and after it


class Restored(NamedTuple):
    """A reader's variable, with the names that it is asked for and saved under after a repair."""

    access: VariableAccess
    asked: str
    saved: str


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


def restored(parted: Collection[str], writer: Change, reader: Change) -> Iterator[Restored]:
    """Those variables of the reader that are plainly one copy's, by the code that makes them."""
    copies = _new_names(writer, parted)
    for access, asked in _new_names(reader, parted).items():
        alike = {c: common_suffix(access.path, c.path) for c in copies if c.name == access.name}
        most = max(alike.values(), default=0)
        names = {copies[copy] for copy, length in alike.items() if length == most}
        if most and len(names) == 1:
            yield Restored(access, asked, names.pop())


def _new_names(change: Change, names: Collection[str]) -> dict[VariableAccess, str]:
    old, new = map(weights_of, change)
    pairs = zip(old, new, strict=True) if len(old) == len(new) else ()
    return {before: after.name for before, after in pairs if before.name in names}
