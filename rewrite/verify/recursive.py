"""The check for splitting a recursive Fold model, whose one subtree no intervention can double."""

from __future__ import annotations

from collections import Counter

from rewrite.model.expectation import SplitRecursion
from rewrite.model.flow import Flow
from rewrite.model.kinds import NodeKind
from rewrite.model.trace import Trace
from rewrite.verify.isomorphism import Different
from rewrite.verify.variable_mapping import VariableMapping


def compare(expected: SplitRecursion, flow: Flow, after: Trace) -> str:
    """Each model has the split variables and a declaration of its own; the rest is as it was."""
    before, (scopes, split) = flow.trace, expected
    kept, doubled = Counter[object](), Counter[object]()
    for access in (r for r in before.accesses if r.creates and r.is_parameter):
        if access.owner and access.owner[-1].site in split:
            doubled.update(
                (scope, access.name.rpartition("/")[2], access.shape) for scope in scopes
            )
        else:
            kept[access.name, access.shape] += 1
    found = Counter[object]()
    for access in (r for r in after.accesses if r.creates and r.is_parameter):
        scope = next((s for s in scopes if access.name.startswith(f"{s}/")), None)
        leaf = access.name.rpartition("/")[2]
        found[(scope, leaf, access.shape) if scope else (access.name, access.shape)] += 1
    if found != kept + doubled:
        raise Different("the models do not each have the split variables, and share the rest")
    for kind in (NodeKind.DECLARATION, NodeKind.RESOLUTION):
        owners = Counter(after.nodes[node].label for node in Flow(after).of_kind(kind))
        if owners != dict.fromkeys(scopes, len(flow.of_kind(kind))):
            raise Different("the models do not each have a ForwardDeclaration of their own")
    return (
        f"each of {len(scopes)} models has its own variables and ForwardDeclaration; "
        "wiring, outputs and gradients were not compared"
    )


def mapping(before: Trace, after: Trace) -> VariableMapping:
    """A split variable has its old name under its model's scope."""
    old = {r.name: r.variable for r in before.accesses if r.creates and r.is_parameter}
    endings = {
        r.variable: [n for n in old if f"/{r.name}".endswith(f"/{n}")] for r in after.accesses
    }
    return {variable: (old[max(names, key=len)],) for variable, names in endings.items() if names}
