"""The ways to carry out one intent, the most natural first."""

from __future__ import annotations

import os
from collections.abc import Iterator

from codemods.declined import Declined
from codemods.editor import Editor
from rewrite.evidence import expectation
from rewrite.model.fault import RAW_CELL, SHARED_FOLD_LAYER, Intent
from rewrite.model.trace import TENSORFLOW, Origin, readable
from rewrite.repairs import (
    create_once,
    first_use,
    fold,
    hoisting,
    limit_reuse,
    rebuild,
    reusing,
    separating,
    untie,
)
from rewrite.repairs.context import Fix, RepairContext, Strategy


def fixes(context: RepairContext, reasons: list[str]) -> Iterator[Fix]:
    """Each strategy that declines adds its reason to `reasons`."""
    seen = set()
    for strategy in _strategies(context, reasons):
        editor = Editor()
        try:
            strategy.apply(context, editor)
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
            yield Fix(strategy.title, edits, strategy.renames_first or context.violation.in_loop)


def _strategies(context: RepairContext, reasons: list[str]) -> list[Strategy]:
    violation, intent = context.violation, context.decision.intent
    if intent not in context.decision.options:
        reasons.append(f"`{intent}` does not apply to this fault")
        return []
    if violation.recreation:
        return create_once.strategies(context, violation.recreation)
    if violation.rule in (RAW_CELL, SHARED_FOLD_LAYER):
        return [fold.SCOPE_CELL if violation.rule is RAW_CELL else fold.SPLIT_LAYERS]
    if violation.uses:
        return untie.STRATEGIES
    if violation.refused:
        lists = [limit_reuse.STRATEGIES, first_use.STRATEGIES]
        return [
            s for part in lists[:: 1 if violation.rule.code == "RF104" else -1] for s in part
        ] + limit_reuse.LAST_RESORTS
    if intent is Intent.REBUILD:
        return rebuild.STRATEGIES
    if intent is Intent.SHARE and violation.accesses[0].origin is Origin.OBJECT:
        return hoisting.FOR_ONE_MODEL
    if intent is Intent.SHARE:
        return (
            reusing.strategies(context)
            if violation.framework == TENSORFLOW
            else hoisting.STRATEGIES
        )
    if stray := expectation.stray_lookups(violation, context.decision, context.flow):
        name, line = readable(stray[0].name), stray[0].path[-1].site.line
        reasons.append(f"line {line} also looks up `{name}`, and might mean either copy")
        return []
    return separating.strategies(context)
