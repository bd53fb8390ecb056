"""Whether a repair renames only what it may."""

from __future__ import annotations

import re
from collections import Counter
from collections.abc import Mapping, Sequence

from rewrite.model.expectation import Expectation
from rewrite.model.trace import Origin, Outcome, Trace, VariableAccess
from rewrite.source.workspace import Workspace
from rewrite.verify import selections

Renaming = tuple[VariableAccess, str]

_NAMED_BY_HAND = (Origin.PLAIN, Origin.STORE, Origin.UNSTORED)
_DEFAULT_NAME = re.compile(r"[Vv]ariable(_\d+)?")


def newly_doubled(
    expectations: Sequence[Expectation], reference: Trace, after: Trace, twins: Mapping[int, int]
) -> str | None:
    """A scope that is entered again counts its default names anew, also for the layers after it."""
    own = {r.key for e in expectations for r in (*e.share, *e.share.values(), *e.separate)}
    doubled = {r.variable: r.name for r in after.accesses if r.outcome is Outcome.COLLIDED}
    for access in reference.accesses:
        if access.numbered and access.outcome is Outcome.CREATED and access.key not in own:
            if name := doubled.get(twins.get(access.variable, -1)):
                return f"`{name}` would be created twice"
    return None


def lost_object(reference: Trace, after: Trace, allowed: set[str]) -> str | None:
    """A metric or optimizer is in no graph, and is known by the name that it was given."""
    named = [r for r in reference.accesses if r.origin is Origin.OBJECT and not r.numbered]
    kept = {r.name for r in after.accesses} | {r.name for r in named if r.key in allowed}
    lost = next((r.name for r in named if r.role != "layer" and r.name not in kept), None)
    return lost and f"`{lost}` has lost its name, and is no part of the fault"


def lost_eager_variable(reference: Trace, after: Trace, allowed: set[str]) -> str | None:
    """Only the last part of a name is given: the rest tells which layers were running."""

    def given(trace: Trace, exempt: set[str]) -> Counter[str]:
        made = (r for r in trace.accesses if r.creates and r.origin in _NAMED_BY_HAND)
        leaves = (r.name.rpartition("/")[2] for r in made if r.key not in exempt)
        return Counter(leaf for leaf in leaves if not _DEFAULT_NAME.fullmatch(leaf))

    lost = next(iter(given(reference, allowed) - given(after, set())), None)
    return lost and f"`{lost}` has lost its name, and is no part of the fault"


def objection(
    renamings: Sequence[Renaming],
    allowed: set[str],
    before: Trace,
    after: Trace,
    workspace: Workspace,
) -> str | None:
    known = {access.key for access in before.accesses}
    for access, new in renamings:
        if access.name != new and access.origin is not Origin.SLOT:
            if access.key not in allowed and access.key in known:
                return f"`{access.name}` is renamed to `{new}`, and is no part of the fault"
    names = [(r.name, new) for r, new in renamings if r.origin is not Origin.SLOT]
    return selections.objection(names, before, after, workspace)
