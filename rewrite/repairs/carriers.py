"""The arguments, on the way to a variable, that become part of its name."""

from __future__ import annotations

from string import digits
from typing import NamedTuple

import libcst as cst

from codemods.calls import Argument, CallEdge
from codemods.core.nodes import (
    dotted,
    keywords,
    last_name,
    read_names,
    reads,
    text_of,
    value_of,
    walk,
)
from rewrite.evidence import words
from rewrite.evidence.words import words_in
from rewrite.frameworks import mxnet, tensorflow
from rewrite.model.duplicate import Duplicate
from rewrite.model.flow import Instance
from rewrite.model.trace import TENSORFLOW, CallPath, Origin, VariableAccess, within
from rewrite.repairs.context import RepairContext
from rewrite.repairs.name_uses import as_data

Context = RepairContext[Duplicate]


class Carrier(NamedTuple):
    """An argument, at `depth` on a path, that becomes part of the variable's name."""

    depth: int
    slot: Argument
    default: str
    is_whole_name: bool = False


def naming_path(access: VariableAccess) -> CallPath:
    """A cell or layer that is called directly is named where it is constructed."""
    is_object = access.api in tensorflow.CELLS or access.api in tensorflow.LAYER_CLASSES
    return access.owner if is_object and access.owner else access.path


def carriers(context: Context, access: VariableAccess, copy: Instance) -> list[Carrier]:
    path, found = naming_path(access), []
    start = min(len(copy.prefix), len(path)) - 1
    for depth in range(start, len(path)):
        shared = [r.name for r in context.kept if within(r.path, path[: depth + 1])]
        scopes = () if shared else (tensorflow.VARIABLE_SCOPE, mxnet.PREFIX_SCOPE)
        for call in context.opened(path[depth], *scopes):
            keyword = "name_or_scope" if access.framework == TENSORFLOW else "prefix"
            found.append(Carrier(depth, Argument(call, keyword, 0), "scope"))
        for call in () if shared else context.opened(path[depth], tensorflow.NAME_SCOPE):
            if access.origin is Origin.GLUON and (block := _block_of(context, call)):
                found.append(Carrier(depth, Argument(block, "prefix"), "block_"))
        if edge := context.edge(path, depth):
            values = context.trace.arguments.get(path[: depth + 1], {})
            used = read_names(edge.callee.body)
            for name in (p for p in edge.parameters if p in used):
                value = values.get(name, 0)
                in_name = isinstance(value, str) and value and value in access.name
                is_name = in_name or (value is None and words_in(name) & words.NAME)
                is_name = is_name and not any(str(value) in other for other in shared)
                if is_name and not as_data(context.workspace, path, depth, name):
                    for at, giving in _calls_taking(context, path, range(start, depth + 1), name):
                        default = str(value or _name_after(context, giving))
                        found.append(Carrier(at, giving.slot(name), default, value == access.name))
            for name in _names_taken_from_keywords(edge):
                found.append(Carrier(depth, Argument(edge.call, name), last_name(edge.call)))
            if (
                access.origin is Origin.GLUON
                and edge.callee.params.star_kwarg
                and edge.name == "__init__"
            ):
                found.append(Carrier(depth, Argument(edge.call, "prefix"), "block_"))
    table = tensorflow if access.framework == TENSORFLOW else mxnet
    row = (
        ("name", None, access.name.split("/")[-2:][0])
        if path is not access.path
        else table.name_slot(access.api)
    )
    if row and access.origin is not Origin.LOADED:
        slot = Argument(context.call(path[-1]), row[0], row[1])
        default = row[2] or (
            access.name.removesuffix(f"_{access.role}").rstrip(digits if access.numbered else "")
            if access.role
            else "layer_"
        )
        found.append(Carrier(len(path) - 1, slot, default, access.origin is Origin.EXPLICIT))
    return found


def _calls_taking(
    context: Context, path: CallPath, depths: range, name: str
) -> list[tuple[int, CallEdge]]:
    """The call at the last depth, after those whose keywords reach it."""
    found: list[tuple[int, CallEdge]] = []
    for depth in reversed(depths):
        edge = context.edge(path, depth)
        if not edge or (found and not _hands_on(edge, found[0][1], name)):
            break
        found.insert(0, (depth, edge))
    return found


def _hands_on(caller: CallEdge, edge: CallEdge, name: str) -> bool:
    """Whether that keyword would reach the inner call alone, as it reaches a base class."""
    rest = caller.callee.params.star_kwarg
    if not rest or edge.slot(name).given or name in caller.parameters:
        return False
    spread = [item.value for item in edge.call.args if item.star == "**"]
    uses = [read for read in reads(caller.callee.body) if read.value == rest.name.value]
    return bool(spread) and spread == uses


def _name_after(context: Context, edge: CallEdge) -> str:
    owner = context.code.owner(edge.callee) if edge.name.startswith("__") else None
    return owner.name.value.lower() if owner else edge.name.strip("_")


def _block_of(context: Context, scope: cst.Call) -> cst.Call | None:
    """What constructs the Gluon block of `block.name_scope()`, if that gives it a prefix."""
    code, name = context.code, dotted(getattr(scope.func, "value", None))
    assigning = code.file(scope).assignments.get(name, ())
    made = [value_of(line) for line in assigning if code.scope(line) is code.scope(scope)]
    if len(made) == 1 and isinstance(block := made[0], cst.Call):
        prefix = Argument(block, "prefix").given
        return block if prefix and text_of(prefix) != "" else None
    return None


def _names_taken_from_keywords(edge: CallEdge) -> list[str]:
    """As by a decorator's `kwargs.pop("scope", ...)`, or by a layer that is handed `**kwargs`."""
    found: list[str | None] = []
    for call in walk(edge.callee, cst.Call) if edge.callee.params.star_kwarg else ():
        if last_name(call) in ("pop", "get") and call.args:
            found.append(text_of(call.args[0].value))
        if any(item.star == "**" for item in call.args):
            found += (key for key in keywords(edge.call) if key not in edge.parameters)
    return [key for key in dict.fromkeys(found) if key and key in words.NAME]
