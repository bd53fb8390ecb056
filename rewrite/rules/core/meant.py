"""A variable that reuse does not find may be meant to be one that exists, and no new one."""

from __future__ import annotations

import ast

from rewrite.evidence import words
from rewrite.frameworks import tensorflow
from rewrite.model.flow import Flow
from rewrite.model.kinds import NodeKind
from rewrite.model.trace import Origin, Outcome, VariableAccess, readable, shapes_differ
from rewrite.model.violations import Refusal
from rewrite.source.syntax import argument_of, last_name
from rewrite.source.workspace import Workspace

_SIZES = ("shape", "num_outputs", *words.SIZE_ARGUMENTS)


def why_not_new(violation: Refusal, is_a_leak: bool, workspace: Workspace) -> str | None:
    """Why it would be wrong to let the refused requests create their variables."""
    flow, asked = violation.flow, [r for r in violation.refused if r.origin is Origin.STORE]
    for access in (r for r in asked if _would_stay_untrained(flow, r)):
        return (
            f"nothing would train a new `{readable(access.name)}`; "
            "the code may mean a variable that is created under another name"
        )
    bare = [access for access in asked if _is_only_named(access, workspace)]
    is_by_a_leak = is_a_leak and not bare
    unscoped = (_without_a_scope(flow, access) for access in asked if is_by_a_leak)
    meant = next(filter(None, unscoped), None)
    if not meant and (not is_by_a_leak or all(_asks_outright(r, workspace) for r in asked)):
        each = [_like_it(violation, r, workspace) or _in_another_graph(flow, r) for r in asked]
        meant = each[0] if each and all(each) else None
    if meant:
        return _may_mean(asked[0], meant, workspace)
    if bare:
        return f"`{readable(bare[0].name)}` is given no shape, and so can only be looked up"
    if pasted := _doubled_beside(violation):
        place = workspace.place(pasted.path[-1].site, violation.site)
        return f"{place} repeats another layer's name, and may be meant to create this one"
    return None


def _may_mean(lookup: VariableAccess, meant: VariableAccess, workspace: Workspace) -> str:
    name, place = readable(meant.name), workspace.place(meant.path[-1].site, lookup.path[-1].site)
    sentence = f"the code may mean `{name}` of {place}, and not a new variable"
    if meant.graph != lookup.graph:
        return f"{sentence}; that is in another graph"
    is_plain = meant.origin is Origin.PLAIN
    return f"{sentence}; `get_variable` finds no `tf.Variable`" if is_plain else sentence


def _like_it(
    violation: Refusal, lookup: VariableAccess, workspace: Workspace
) -> VariableAccess | None:
    """What is asked for once may be fetched, or be a second tower that is named apart.

    Layers that are all given `reuse=True` may mean one that nothing else asks for.
    """
    flow, (scope, _, name) = violation.flow, lookup.name.rpartition("/")
    askers = [access for access in flow.by_name[lookup.name] if access.origin is Origin.STORE]
    is_fetched, readers = lookup.api == tensorflow.GET_VARIABLE, set(flow.readers(lookup.variable))
    is_asked_again = len({r.path[-1].site if is_fetched else r.path for r in askers}) > 1
    if is_asked_again and not all(_asks_outright(r, workspace) for r in askers):
        return None
    if NodeKind.ASSIGN in flow.kinds(readers):
        return None  # as a target network's is
    may_be_tied = is_fetched and len(violation.names) == 1  # a layer of its own has a bias too
    feeding = () if may_be_tied else flow.above(readers)
    for other in flow.by_graph[lookup.graph]:
        if other.outcome is Outcome.CREATED and other.is_parameter and other.time < lookup.time:
            its_scope, _, its_name = other.name.rpartition("/")
            is_its_layers = is_fetched and its_scope == scope and other.api in tensorflow.LAYERS
            is_a_namesake = its_name == name and other.variable not in feeding
            is_taken = is_asked_again and len(flow.by_name[other.name]) > 1
            if not (is_taken or shapes_differ(other.shape, lookup.shape)):
                if is_its_layers or (is_a_namesake and _is_sized_alike(lookup, other, workspace)):
                    return other
    return None


def _is_sized_alike(lookup: VariableAccess, other: VariableAccess, workspace: Workspace) -> bool:
    """Where the shapes are not known, by how the calls are written."""
    if lookup.shape and lookup.shape == other.shape and None not in lookup.shape:
        return True
    if other.origin is Origin.PLAIN or lookup.owner or _is_only_named(lookup, workspace):
        return True  # the call does not have the size
    sizes = []
    for call in (workspace.node(access.path[-1].site) for access in (lookup, other)):
        keywords = (k for k in getattr(call, "keywords", ()) if k.arg in _SIZES)
        sizes.append([ast.dump(part) for part in (*getattr(call, "args", ())[1:2], *keywords)])
    return sizes[0] == sizes[1]


def _without_a_scope(flow: Flow, lookup: VariableAccess) -> VariableAccess | None:
    """As a discriminator is, where a penalty runs it once more inside `variable_scope("loss")`."""
    parts = lookup.name.split("/")
    shorter = {"/".join(parts[:n] + parts[n + 1 :]) for n in range(len(parts) - 2)}
    reused = (r for name in sorted(shorter) for r in flow.by_name.get(name, ()))
    alike = (r for r in reused if r.outcome is Outcome.REUSED and r.graph == lookup.graph)
    return next((r for r in alike if r.path[-2:] == lookup.path[-2:]), None)


def _in_another_graph(flow: Flow, lookup: VariableAccess) -> VariableAccess | None:
    """Unless the new one is trained, or is given its values."""
    loads = (NodeKind.RESTORE, NodeKind.ASSIGN, NodeKind.OPTIMIZE)
    made = (r for r in flow.by_name[lookup.name] if r.outcome is Outcome.CREATED)
    found = next((r for r in made if r.time < lookup.time and r.graph != lookup.graph), None)
    return None if flow.follows(lookup.time, *loads) else found


def _is_only_named(access: VariableAccess, workspace: Workspace) -> bool:
    call = workspace.node(access.path[-1].site)
    if not isinstance(call, ast.Call) or last_name(call) != tensorflow.GET_VARIABLE:
        return False
    return len([*call.args, *call.keywords]) == 1 and argument_of(call, "name", 0) is not None


def _asks_outright(access: VariableAccess, workspace: Workspace) -> bool:
    """A layer that is itself given `reuse=True` is meant to be one that exists."""
    call = workspace.node(access.path[-1].site)
    given = argument_of(call, "reuse") if isinstance(call, ast.Call) else None
    return isinstance(given, ast.Constant) and given.value is True


def _doubled_beside(violation: Refusal) -> VariableAccess | None:
    own = violation.refused[0]
    for access in violation.flow.by_graph[own.graph]:
        if access.outcome is Outcome.COLLIDED and access.time < own.time and access.is_beside(own):
            return None if access.name in violation.names else access
    return None


def _would_stay_untrained(flow: Flow, access: VariableAccess) -> bool:
    """As in a sampler, after layers that are reused, or where values are loaded by name."""
    if not access.trainable or access.shape == ():
        return False
    if not flow.of_kind(NodeKind.OPTIMIZE) or flow.is_trained([access.variable]):
        return False
    readers = set(flow.readers(access.variable))
    if NodeKind.ASSIGN in (kinds := flow.kinds(readers)):
        return kinds == {NodeKind.ASSIGN}  # or else it is a target network's, or a counter
    # If those are not seen to be trained either, the loss comes from a collection.
    return flow.is_trained(flow.above(readers).intersection(r.variable for r in flow.reused))
