"""The check for splitting a recursive Fold model, whose one subtree no intervention can double."""

from __future__ import annotations

from collections import Counter

from rewrite.diagnosis import Diagnosis
from rewrite.model.flow import Flow
from rewrite.model.trace import Trace
from rewrite.verify.isomorphism import Different
from rewrite.verify.lineage import Lineage


def compare(diagnosis: Diagnosis, after: Trace) -> str:
    """Each model has the split variables and a declaration of its own; the rest is as it was."""
    before, split = diagnosis.fault.trace, diagnosis.decision.groups[0]
    layers = [uses for uses in diagnosis.fault.uses if uses[0].made[-1].site in split]
    scopes = {use.scope for uses in layers for use in uses}
    scopes = {s for s in scopes if not any(s.startswith(f"{other}/") for other in scopes)}
    kept, doubled = Counter[object](), Counter[object]()
    for request in (r for r in before.requests if r.creates and r.is_parameter):
        if request.owner and request.owner[-1].site in split:
            doubled.update(
                (scope, request.name.rpartition("/")[2], request.shape) for scope in scopes
            )
        else:
            kept[request.name, request.shape] += 1
    found = Counter[object]()
    for request in (r for r in after.requests if r.creates and r.is_parameter):
        scope = next((s for s in scopes if request.name.startswith(f"{s}/")), None)
        leaf = request.name.rpartition("/")[2]
        found[(scope, leaf, request.shape) if scope else (request.name, request.shape)] += 1
    if found != kept + doubled:
        raise Different("the models do not each have the split variables, and share the rest")
    for kind in ("declaration", "resolution"):
        owners = Counter(after.nodes[node].label for node in Flow(after).of_kind(kind))
        if owners != dict.fromkeys(scopes, len(diagnosis.flow.of_kind(kind))):
            raise Different("the models do not each have a ForwardDeclaration of their own")
    return (
        f"each of {len(scopes)} models has its own variables and ForwardDeclaration; "
        "wiring, outputs and gradients were not compared"
    )


def lineage(before: Trace, after: Trace) -> Lineage:
    """A split variable has its old name under its model's scope."""
    old = {r.name: r.variable for r in before.requests if r.creates and r.is_parameter}
    endings = {
        r.variable: [n for n in old if f"/{r.name}".endswith(f"/{n}")] for r in after.requests
    }
    return {variable: (old[max(names, key=len)],) for variable, names in endings.items() if names}
