"""The ways to carry out one intent, the most natural first."""

from __future__ import annotations

import os
from collections.abc import Iterator

from codemods.declined import Declined
from codemods.editor import Editor
from rewrite.intent import expectation
from rewrite.model.fault import RAW_CELL, SHARED_FOLD_LAYER, Intent
from rewrite.model.trace import TENSORFLOW, Origin, readable
from rewrite.repair import (
    confine,
    first_use,
    fold,
    hoisting,
    lasting,
    rebuild,
    reusing,
    separating,
    untie,
)
from rewrite.repair.scene import Plan, Scene, Strategy


def plans(scene: Scene, reasons: list[str]) -> Iterator[Plan]:
    """Each strategy that declines adds its reason to `reasons`."""
    seen = set()
    for strategy in _strategies(scene, reasons):
        editor = Editor()
        try:
            strategy.apply(scene, editor)
            edits = editor.edits()
        except Declined as declined:
            reasons.append(str(declined))
            continue
        except (LookupError, StopIteration, ValueError) as error:
            if os.environ.get("REUSEFIX_TRACEBACK"):
                raise
            reasons.append(f"“{strategy.title}” met code that it does not expect ({error!r})")
            continue
        if edits and edits not in seen:
            seen.add(edits)
            yield Plan(strategy.title, edits, strategy.renames_first or scene.fault.in_loop)


def _strategies(scene: Scene, reasons: list[str]) -> list[Strategy]:
    fault, intent = scene.fault, scene.decision.intent
    if intent not in scene.decision.options:
        reasons.append(f"`{intent}` does not apply to this fault")
        return []
    if fault.remaking:
        return lasting.strategies(scene, fault.remaking)
    if fault.rule in (RAW_CELL, SHARED_FOLD_LAYER):
        return [fold.SCOPE_CELL if fault.rule is RAW_CELL else fold.SPLIT_LAYERS]
    if fault.uses:
        return untie.STRATEGIES
    if fault.refused:
        lists = [confine.STRATEGIES, first_use.STRATEGIES]
        return [
            s for part in lists[:: 1 if fault.rule.code == "RF104" else -1] for s in part
        ] + confine.LAST_RESORTS
    if intent is Intent.REBUILD:
        return rebuild.STRATEGIES
    if intent is Intent.SHARE and fault.requests[0].origin is Origin.OBJECT:
        return hoisting.FOR_ONE_MODEL
    if intent is Intent.SHARE:
        return reusing.strategies(scene) if fault.framework == TENSORFLOW else hoisting.STRATEGIES
    if stray := expectation.stray_lookups(fault, scene.decision, scene.flow):
        name, line = readable(stray[0].name), stray[0].path[-1].site.line
        reasons.append(f"line {line} also looks up `{name}`, and might mean either copy")
        return []
    return separating.strategies(scene)
