"""One Fold layer is used in two scopes, and ignores both."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Iterator, Sequence

from rewrite import repairs
from rewrite.evidence import answers
from rewrite.frameworks.fold import EMBEDDING, SCOPED_LAYER
from rewrite.model.expectation import Expectation, SplitRecursion
from rewrite.model.fault import Decision, Evidence, Intent, Rule, Weight
from rewrite.model.flow import Flow
from rewrite.model.kinds import NodeKind, StepKind
from rewrite.model.trace import CellUse, Site, Trace, both_happen, is_exact
from rewrite.model.violations import Tie
from rewrite.rules.core.checker import Checker
from rewrite.source.workspace import Workspace

_TUPLE = "a tuple gives each model its own item of the input; td.AllOf gives each the whole"
_HOW = "`# reusefix: separate` or `share` on a layer's constructor says whether it is split"


class SharedFoldLayer(Checker[Tie]):
    rule = Rule("RF115", "shared-fold-layer")
    may_be_silent = True

    def detect(self, flow: Flow) -> Iterator[Tie]:
        shared: dict[tuple[str, ...], list[tuple[CellUse, ...]]] = defaultdict(list)
        for uses in flow.uses_by_object("block").values():
            if scopes := _idle_scopes(flow.trace, uses):
                shared[scopes].append(tuple(use for use in uses if _outermost(use.scope, scopes)))
        return (_tie(flow, scopes, layers) for scopes, layers in shared.items())

    def decide(self, violation: Tie, workspace: Workspace) -> Decision | None:
        """Cells are split by default. An embedding or an output layer may be meant to stay."""
        kinds = {r.path[-1].site: r.api for r in violation.trace.accesses if r.role == "fold"}
        sites = [uses[0].made[-1].site for uses in violation.uses]
        said = answers.said_at(sites, workspace)
        free = [site for site in sites if said.get(site) != Intent.SHARE]
        chosen = [s for s in free if said.get(s) == Intent.SEPARATE or kinds.get(s) == SCOPED_LAYER]
        if chosen:
            reason = f"each model has a scope, so it gets its own cell; {_HOW}"
            return _split(Intent.SEPARATE, chosen, reason)
        dense = [site for site in free if kinds.get(site) != EMBEDDING]
        return _split(None, dense or free, _HOW) if free else None

    def expect(self, violation: Tie, decision: Decision, workspace: Workspace) -> Expectation:
        makers, flow = decision.groups[0], violation.flow
        split = tuple(use for use in violation.cells if use.made[-1].site in makers)
        names = tuple(sorted({use.scope for use in split}))
        scopes = frozenset(name for name in names if _outermost(name, names) == name)
        recursion = SplitRecursion(scopes, makers) if flow.of_kind(NodeKind.DECLARATION) else None
        return Expectation(
            violation,
            clone=dict.fromkeys(split),
            may_rename=flow.owned_by(makers),
            restructured=recursion,
        )

    def strategies(self, context: repairs.RepairContext[Tie]) -> Sequence[repairs.Strategy[Tie]]:
        return [repairs.fold.SPLIT_LAYERS]

    def answered(self, violation: Tie, decision: Decision, workspace: Workspace) -> Decision | None:
        said = answers.said_at([violation.site], workspace)
        return None if set(said.values()) == {Intent.SHARE} else answers.settled_by(said, decision)

    def answered_at(self, violation: Tie, workspace: Workspace) -> Sequence[Site]:
        return [violation.site, *(uses[0].made[-1].site for uses in violation.uses)]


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


def _tie(flow: Flow, scopes: tuple[str, ...], layers: list[tuple[CellUse, ...]]) -> Tie:
    uses = layers[0]
    second = next(
        u for u in uses if _outermost(u.scope, scopes) != _outermost(uses[0].scope, scopes)
    )
    site = next((step for step in second.path if step.kind == StepKind.WITH), second.made[-1]).site
    related = [(layer[0].made[-1].site, "constructed once, here") for layer in layers]
    related += [(flow.nodes[node].path[-1].site, _TUPLE) for node in flow.of_kind(NodeKind.RECORD)]
    listed = " and ".join(f"`{scope}`" for scope in scopes)
    message = f"{listed} have the same weights: a Fold layer ignores the scope that it is used in"
    return Tie(flow, message, site, tuple(related), tuple(layers))


def _split(intent: Intent | None, sites: list[Site], reason: str) -> Decision:
    evidence = Evidence(Intent.SEPARATE, Weight.STATED, reason)
    return Decision(intent, (evidence,), (tuple(sites),), (Intent.SEPARATE,))
