"""RF114 and RF115: a raw cell as a Fold block, and one Fold layer behind two scopes."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Iterator

from rewrite.model.fault import RAW_CELL, SHARED_FOLD_LAYER, Violation
from rewrite.model.flow import Flow
from rewrite.model.kinds import NodeKind, StepKind
from rewrite.model.trace import CallPath, CellUse, Trace, both_happen, is_exact

_TUPLE = "a tuple gives each model its own item of the input; td.AllOf gives each the whole"


def find(flow: Flow) -> Iterator[Violation]:
    trace, by_object = flow.trace, defaultdict[tuple[str, CallPath], list[CellUse]](list)
    for use in trace.uses:
        by_object[use.role, use.made].append(use)
    shared: dict[tuple[str, ...], list[tuple[CellUse, ...]]] = defaultdict(list)
    for (role, made), uses in by_object.items():
        if role == "raw" and made:
            message = "this cell is used as a Fold block, which needs a td.ScopedLayer around it"
            related = tuple((step.site, "used here") for step in uses[0].path[-1:])
            yield Violation(RAW_CELL, trace, message, made[-1].site, related, uses=(tuple(uses),))
        elif role == "block" and made and (scopes := _idle_scopes(trace, uses)):
            shared[scopes].append(tuple(use for use in uses if _outermost(use.scope, scopes)))
    for scopes, layers in shared.items():
        yield _violation(flow, scopes, layers)


def _outermost(name: str, scopes: tuple[str, ...]) -> str | None:
    return next((scope for scope in scopes if f"{name}/".startswith(f"{scope}/")), None)


def _idle_scopes(trace: Trace, uses: list[CellUse]) -> tuple[str, ...]:
    """The scopes around a layer's uses, if there are several and nothing is made in any."""
    together = (use for use in uses if both_happen(use.guard, uses[0].guard))
    names = sorted({use.scope for use in together if use.scope and is_exact(use.scope)})
    made = [access.scope for access in trace.accesses]
    idle = tuple(name for name in names if not any(_outermost(m, (name,)) for m in made))
    outer = tuple(name for name in idle if _outermost(name, idle) == name)
    return outer if len(outer) > 1 else ()


def _violation(flow: Flow, scopes: tuple[str, ...], layers: list[tuple[CellUse, ...]]) -> Violation:
    uses = layers[0]
    second = next(
        u for u in uses if _outermost(u.scope, scopes) != _outermost(uses[0].scope, scopes)
    )
    site = next((step for step in second.path if step.kind == StepKind.WITH), second.made[-1]).site
    related = [(layer[0].made[-1].site, "constructed once, here") for layer in layers]
    related += [(flow.nodes[node].path[-1].site, _TUPLE) for node in flow.of_kind(NodeKind.RECORD)]
    listed = " and ".join(f"`{scope}`" for scope in scopes)
    message = f"{listed} have the same weights: a Fold layer ignores the scope that it is used in"
    return Violation(
        SHARED_FOLD_LAYER, flow.trace, message, site, tuple(related), uses=tuple(layers)
    )
