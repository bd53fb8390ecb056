"""Which of the Fold layers behind two scopes are to be split."""

from __future__ import annotations

from rewrite.model.fault import Decision, Evidence, Intent, Violation, Weight
from rewrite.model.trace import Site
from rewrite.source import comments
from rewrite.source.workspace import Workspace

_HOW = "`# reusefix: separate` or `share` on a layer's constructor says whether it is split"


def decide(violation: Violation, workspace: Workspace) -> Decision | None:
    """Cells by default. An embedding is often meant to stay shared, and an output layer may be."""
    kinds = {r.path[-1].site: r.api for r in violation.trace.accesses if r.role == "fold"}
    sites = [uses[0].made[-1].site for uses in violation.uses]
    said = {site: next(iter(comments.directives(workspace, [site])), None) for site in sites}
    free = [site for site in sites if said[site] != Intent.SHARE]
    chosen = [s for s in free if said[s] == Intent.SEPARATE or kinds.get(s) == "td.ScopedLayer"]
    if chosen:
        reason = f"each model has a scope, so it gets its own cell; {_HOW}"
        return _split(Intent.SEPARATE, chosen, reason)
    dense = [site for site in free if kinds.get(site) != "td.Embedding"]
    return _split(None, dense or free, _HOW) if free else None


def _split(intent: Intent | None, sites: list[Site], reason: str) -> Decision:
    evidence = Evidence(Intent.SEPARATE, Weight.STATED, reason)
    return Decision(intent, (evidence,), (tuple(sites),), (Intent.SEPARATE,))
