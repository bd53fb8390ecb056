"""Two layer objects of one name are members of one Keras model."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from dataclasses import replace

from rewrite import repairs
from rewrite.evidence.resolve import settled
from rewrite.frameworks import tensorflow
from rewrite.model.duplicate import Duplicate, by, by_model, duplicates
from rewrite.model.expectation import Expectation, Once
from rewrite.model.fault import Decision, Intent, Rule
from rewrite.model.flow import Flow
from rewrite.model.kinds import NodeKind, StepKind
from rewrite.model.trace import Origin, VariableAccess, both_happen, within
from rewrite.rules.core.duplicates import DuplicateChecker
from rewrite.source.workspace import Workspace


class DuplicateLayerName(DuplicateChecker):
    rule = Rule("RF112", "duplicate-layer-name")
    errors = (tensorflow.LAYER_NAME,)

    def detect(self, flow: Flow) -> Iterator[Duplicate]:
        named = (r for r in flow.trace.accesses if r.origin is Origin.OBJECT)
        # Only a build knows the name that Keras counts.
        named = (r for r in named if not r.numbered or flow.trace.recorded)
        groups = by((access for access in named if access.creates), lambda access: access.name)

        def models(access: VariableAccess) -> set[int]:
            return {
                n for n in flow.consumers[access.variable] if flow.nodes[n].kind == NodeKind.MODEL
            }

        def meet(earlier: VariableAccess, later: VariableAccess) -> bool:
            return both_happen(earlier.guard, later.guard) and bool(models(earlier) & models(later))

        links = ((r.variable, model) for group in groups for r in group for model in models(r))
        for layers in duplicates(flow, by_model(groups, links), meet):
            yield layers.stating("names two layers of one model")

    def decide(self, violation: Duplicate, workspace: Workspace) -> Decision | None:
        if _has_weights(violation):
            return super().decide(violation, workspace)
        return settled(Intent.SEPARATE, "the layers have no weights, so only the names matter")

    def expect(self, violation: Duplicate, decision: Decision, workspace: Workspace) -> Expectation:
        expected = super().expect(violation, decision, workspace)
        if decision.intent is not Intent.SHARE or not _are_whole_models(violation):
            return expected
        syntax, sites = (
            workspace.syntax(violation.site.file),
            {c.step.site for c in violation.copies},
        )
        calls = (n for n, node in enumerate(syntax.numbered) if syntax.site(node) in sites)
        return replace(expected, once=(Once(syntax.file.path, (), builders=tuple(calls)),))

    def strategies(
        self, context: repairs.RepairContext[Duplicate]
    ) -> Sequence[repairs.Strategy[Duplicate]]:
        if context.expectation.once:
            return repairs.hoisting.AS_A_WHOLE_MODEL
        return super().strategies(context)


def _are_whole_models(violation: Duplicate) -> bool:
    """Each copy is a call that builds a model on inputs of its own, for its caller to apply."""
    flow = violation.flow
    return not violation.in_loop and all(
        copy.step.kind == StepKind.CALL
        and copy.prefix in flow.making_inputs
        and model.api in tensorflow.KERAS_CONTAINERS
        and not any(within(flow.nodes[n].path, copy.prefix) for n in flow.readers(model.variable))
        for copy in violation.copies
        for model in copy.accesses
    )


def _has_weights(violation: Duplicate) -> bool:
    """In any copy, named or not. The analysis cannot tell for the user's own layers."""
    under = (r for copy in violation.divergences[0] for r in violation.flow.accesses_under(copy))
    return any(
        r.shape is not None or r.api in tensorflow.KERAS_CONTAINERS
        for r in (*violation.accesses, *under)
    )
