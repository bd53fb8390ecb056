"""A script that restores one of two copies has to ask for it by the name that it is saved under."""

from __future__ import annotations

from collections.abc import Collection

from rewrite.frameworks import mxnet
from rewrite.model.flow import Flow
from rewrite.model.kinds import NodeKind
from rewrite.model.trace import Trace, VariableAccess, common_suffix
from rewrite.source.workspace import Workspace
from rewrite.verify.intervention import weights_of

Change = tuple[Trace, Trace]  # a program before a repair, and after it


def only_restores(trace: Trace, workspace: Workspace) -> bool:
    flow, text = Flow(trace), workspace.file(trace.entry).text
    if flow.of_kind(NodeKind.OPTIMIZE) or any(word in text for word in mxnet.TRAINING):
        return False
    return bool(flow.of_kind(NodeKind.RESTORE)) or any(word in text for word in mxnet.LOADING)


def due_names(
    parted: Collection[str], repaired: Change, reader: Change
) -> list[tuple[VariableAccess, str, str]]:
    """Those of the reader that are plainly one copy's, with their new name and the copy's."""
    copies, found = _new_names(repaired, parted), []
    for access, name in _new_names(reader, parted).items():
        alike = [
            (common_suffix(access.path, c.path), new)
            for c, new in copies.items()
            if c.name == access.name
        ]
        most = max((length for length, _ in alike), default=0)
        due, *others = {new for length, new in alike if length == most} or {name}
        if most and not others:
            found.append((access, name, due))
    return found


def _new_names(change: Change, names: Collection[str]) -> dict[VariableAccess, str]:
    old, new = map(weights_of, change)
    pairs = zip(old, new, strict=True) if len(old) == len(new) else ()
    return {before: after.name for before, after in pairs if before.name in names}
