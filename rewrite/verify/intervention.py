"""From expectations to the intervention under which the original source builds the reference.

Who shares with whom comes from the intent alone. Only the labels of new variables, and the scopes
by which a copy collects them, are read from the repaired build; `names` and `copies` judge those.
"""

from __future__ import annotations

from collections.abc import Sequence

from rewrite.model.build import Intervention
from rewrite.model.expectation import Expectation
from rewrite.model.trace import MXNET, Origin, Trace, VariableAccess
from rewrite.verify.copies import scopes_collected


def weights_of(trace: Trace) -> list[VariableAccess]:
    return [access for access in trace.accesses if access.origin is not Origin.SLOT]


def intervene(expectations: Sequence[Expectation], after: Trace) -> Intervention:
    labels, create = _labels(expectations, after), dict[str, str]()
    for expected in expectations:
        create |= {r.key: r.name for r in expected.create if r.origin is not Origin.SLOT}
        for access in (r for r in expected.separate if r.origin is not Origin.LOADED):
            create[access.key] = labels.get(access.key) or f"copy{len(create)}_{access.name}"
        # MXNet takes two variables of one name without a word, so one that is displaced moves on.
        for access in sorted(r for r in expected.may_rename_first if r.framework == MXNET):
            if access.name in create.values() and access.key in labels:
                create.setdefault(access.key, labels[access.key])
    return Intervention(
        {later.key: earlier.key for e in expectations for later, earlier in e.share.items()},
        create,
        {use.key: label for e in expectations for use, label in e.clone.items()},
        tuple(once for expected in expectations for once in expected.once),
        scopes_collected(expectations, after),
    )


def _labels(expectations: Sequence[Expectation], after: Trace) -> dict[str, str]:
    """Renaming leaves the order of accesses as it was, apart from those that a hoist removes."""
    if not any(expected.separate for expected in expectations):
        return {}
    before, later = weights_of(expectations[0].violation.trace), weights_of(after)
    if len(before) != len(later) and not all(expected.separate for expected in expectations):
        return {}
    return {old.key: new.name for old, new in zip(before, later, strict=False)}
