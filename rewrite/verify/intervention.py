"""From intents to the intervention under which the original source builds the reference.

Who shares with whom comes from the intent alone. Only the labels of new variables are read
from the repaired build, because programs look variables up by name; `names` judges those.
"""

from __future__ import annotations

from collections.abc import Sequence

from rewrite.diagnosis import Diagnosis
from rewrite.intent import expectation
from rewrite.model.build import Intervention, Once
from rewrite.model.fault import SHARED_FOLD_LAYER, Intent
from rewrite.model.trace import Origin, Request, Trace
from rewrite.source.workspace import Workspace
from rewrite.verify import eager


def weights_of(trace: Trace) -> list[Request]:
    return [request for request in trace.requests if request.origin is not Origin.SLOT]


def intervene(diagnoses: Sequence[Diagnosis], after: Trace, workspace: Workspace) -> Intervention:
    share: dict[str, str] = {}
    create: dict[str, str] = {}
    clone: set[str] = set()
    once: list[Once] = []
    labels = _labels(diagnoses, after) if diagnoses else {}
    for diagnosis in diagnoses:
        fault, decision, flow = diagnosis.fault, diagnosis.decision, diagnosis.flow
        if remaking := fault.remaking:
            if remaking.kind in ("loop", "unstored", "block"):
                share |= eager.sharing(diagnosis, remaking)
            elif remaking.kind != "late":  # run eagerly, a function serves any number of models
                once.append(eager.once(diagnosis, remaking, workspace))
        elif fault.rule is SHARED_FOLD_LAYER:
            split = (uses for uses in fault.uses if uses[0].made[-1].site in decision.groups[0])
            clone |= {use.key for uses in split for use in uses}
        elif fault.uses:
            clone |= {use.key for uses in fault.uses for use in uses[1:]}
        elif fault.refused:
            create |= {r.key: r.name for r in fault.refused if r.origin is not Origin.SLOT}
        elif decision.intent is Intent.SHARE:
            share |= {b.key: a.key for b, a in expectation.sharing(fault, decision, flow)}
        elif decision.intent is Intent.SEPARATE:
            for request, earlier in expectation.separation(fault, decision, flow).items():
                if earlier:
                    share[request.key] = earlier.key
                elif request.origin is not Origin.LOADED:
                    create[request.key] = (
                        labels.get(request.key) or f"copy{len(create)}_{request.name}"
                    )
    return Intervention(share, create, frozenset(clone), tuple(once))


def _labels(diagnoses: Sequence[Diagnosis], after: Trace) -> dict[str, str]:
    """Renaming leaves the order of requests as it was, apart from those that a hoist removes."""
    before, later = weights_of(diagnoses[0].fault.trace), weights_of(after)
    if any(diagnosis.decision.intent is not Intent.SEPARATE for diagnosis in diagnoses):
        if len(before) != len(later):
            return {}
    return {old.key: new.name for old, new in zip(before, later, strict=False)}
