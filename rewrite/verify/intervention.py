"""From intents to the intervention under which the original source builds the reference.

Who shares with whom comes from the intent alone. Only the labels of new variables are read
from the repaired build, because programs look variables up by name; `names` judges those.
"""

from __future__ import annotations

from collections.abc import Sequence

from rewrite.engine.diagnose import Diagnostic
from rewrite.evidence import expectation
from rewrite.model.build import Intervention, Once
from rewrite.model.fault import SHARED_FOLD_LAYER, Intent
from rewrite.model.kinds import Repeat
from rewrite.model.trace import Origin, Trace, VariableAccess
from rewrite.source.workspace import Workspace
from rewrite.verify import eager


def weights_of(trace: Trace) -> list[VariableAccess]:
    return [access for access in trace.accesses if access.origin is not Origin.SLOT]


def intervene(
    diagnostics: Sequence[Diagnostic], after: Trace, workspace: Workspace
) -> Intervention:
    share: dict[str, str] = {}
    create: dict[str, str] = {}
    clone: set[str] = set()
    once: list[Once] = []
    labels = _labels(diagnostics, after) if diagnostics else {}
    for diagnostic in diagnostics:
        violation, decision, flow = diagnostic.violation, diagnostic.decision, diagnostic.flow
        if recreation := violation.recreation:
            if recreation.kind in (Repeat.LOOP, Repeat.UNSTORED, Repeat.BLOCK):
                share |= eager.sharing(diagnostic, recreation)
            elif (
                recreation.kind != Repeat.LATE
            ):  # run eagerly, a function serves any number of models
                once.append(eager.once(diagnostic, recreation, workspace))
        elif violation.rule is SHARED_FOLD_LAYER:
            split = (uses for uses in violation.uses if uses[0].made[-1].site in decision.groups[0])
            clone |= {use.key for uses in split for use in uses}
        elif violation.uses:
            clone |= {use.key for uses in violation.uses for use in uses[1:]}
        elif violation.refused:
            create |= {r.key: r.name for r in violation.refused if r.origin is not Origin.SLOT}
        elif decision.intent is Intent.SHARE:
            share |= {b.key: a.key for b, a in expectation.sharing(violation, decision, flow)}
        elif decision.intent is Intent.SEPARATE:
            for access, earlier in expectation.separation(violation, decision, flow).items():
                if earlier:
                    share[access.key] = earlier.key
                elif access.origin is not Origin.LOADED:
                    create[access.key] = (
                        labels.get(access.key) or f"copy{len(create)}_{access.name}"
                    )
    return Intervention(share, create, frozenset(clone), tuple(once))


def _labels(diagnostics: Sequence[Diagnostic], after: Trace) -> dict[str, str]:
    """Renaming leaves the order of requests as it was, apart from those that a hoist removes."""
    before, later = weights_of(diagnostics[0].violation.trace), weights_of(after)
    if any(diagnostic.decision.intent is not Intent.SEPARATE for diagnostic in diagnostics):
        if len(before) != len(later):
            return {}
    return {old.key: new.name for old, new in zip(before, later, strict=False)}
