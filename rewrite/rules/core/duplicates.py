"""The base of the rules about two copies of one variable."""

from __future__ import annotations

from collections.abc import Iterable, Sequence
from dataclasses import replace
from functools import partial
from itertools import combinations

from rewrite import repairs
from rewrite.evidence import answers, resolve, untrained
from rewrite.evidence.words import parts_in
from rewrite.model import pairing
from rewrite.model.duplicate import Duplicate
from rewrite.model.expectation import Expectation
from rewrite.model.fault import Decision, Intent
from rewrite.model.half_sharing import left_apart
from rewrite.model.kinds import StepKind
from rewrite.model.trace import (
    MXNET,
    TENSORFLOW,
    Origin,
    Site,
    Step,
    VariableAccess,
    common_prefix,
    readable,
    within,
)
from rewrite.rules.core import ignored_names, whole_graph
from rewrite.rules.core.checker import Checker
from rewrite.source.syntax import last_name
from rewrite.source.workspace import Workspace


class DuplicateChecker(Checker[Duplicate]):
    def decide(self, violation: Duplicate, workspace: Workspace) -> Decision | None:
        return resolve.decided(violation, workspace)

    def expect(self, violation: Duplicate, decision: Decision, workspace: Workspace) -> Expectation:
        if decision.is_mixed:
            head, trunk = (
                self.expect(*part, workspace) for part in pairing.parts(violation, decision)
            )
            kept = frozenset(trunk.violation.accesses)
            renamed = (head.may_rename | trunk.may_rename) - kept
            share = {**head.share, **trunk.share}
            return replace(
                head,
                violation=violation,
                share=share,
                may_rename=renamed,
                may_rename_first=head.may_rename_first - kept,
            )
        shifting = _shifting(violation, decision)
        if decision.intent is Intent.SHARE:
            share = dict(pairing.sharing(violation, decision))
            for first in set(share.values()):
                declared = pairing.idle_declaration(violation.flow, first)
                if declared and getattr(workspace.node(declared.path[-1].site), "keywords", None):
                    share |= {r: declared for r in (first, *share) if share.get(r, r) is first}
            # `get_variable` takes no name scope, such as a tower's, into the name.
            plain = (r for r in share.values() if r.origin is Origin.PLAIN and violation.is_unsaved)
            return Expectation(violation, share, may_rename=_unless_loaded(shifting, plain))
        placed = pairing.separation(violation, decision)
        keepers = set(pairing.groups(violation, decision)[0])
        moved = [r for r in placed if keepers.isdisjoint(s.site for s in (placed[r] or r).path)]
        under = {copy: violation.flow.accesses_under(copy) for copy in violation.copies}
        refusal = violation.trace.first_refusal
        for copy in (copy for copy in under if copy.step.site not in keepers):
            moved += [r for r in under[copy] if r.numbered or r.time >= refusal]
        if violation.in_loop and refusal <= violation.time:  # no other pass was ever saved
            loop = violation.copies[0].step.site
            moved += [
                r
                for r in violation.trace.accesses
                if r.time >= refusal and any(s.site == loop for s in r.path)
            ]
        loops = {(c.prefix[:-1], c.step.site) for c in under if c.step.kind == StepKind.LOOP}
        passes = [
            r
            for caller, site in loops
            if site not in keepers
            for r in violation.trace.accesses
            if within(r.path, caller) and any(s.site == site for s in r.path)
        ]
        restored = {
            r for c in pairing.pretrained(violation.flow, violation.copies) for r in under[c]
        }
        siblings = ignored_names.doubled_by_the_same_helper(violation, workspace)
        return Expectation(
            violation,
            {access: earlier for access, earlier in placed.items() if earlier},
            tuple(access for access, earlier in placed.items() if not earlier),
            collecting=pairing.collecting(violation),
            may_rename=_unless_loaded(shifting, moved, _doubled_downstream(violation)),
            may_rename_first=_unless_loaded(placed, passes, siblings, *under.values()) - restored,
            has_siblings=bool(siblings),
            left_over=_still_colliding(violation, decision),
        )

    def strategies(
        self, context: repairs.RepairContext[Duplicate]
    ) -> Sequence[repairs.Strategy[Duplicate]]:
        if context.decision.is_mixed:
            parts = pairing.parts(context.violation, context.decision)
            head, trunk = (context.about(*p, self.expect(*p, context.workspace)) for p in parts)
            return repairs.mixed.strategies(head, trunk, self.strategies)
        if context.decision.intent is Intent.SEPARATE:
            return repairs.separating.strategies(context)
        repairs.decay.require_none_doubled(context)
        if context.violation.accesses[0].origin is Origin.OBJECT:
            return repairs.hoisting.FOR_ONE_MODEL
        if context.violation.framework == TENSORFLOW:
            return repairs.reusing.strategies(context)
        if any(access.origin is Origin.LOADED for access in context.violation.accesses):
            return repairs.hoisting.FROM_A_LOADED_SYMBOL
        share = context.expectation.share
        if any(pairing.idle_declaration(context.flow, r) is first for r, first in share.items()):
            return repairs.hoisting.FROM_A_DECLARATION
        return repairs.hoisting.STRATEGIES

    def obstacle(
        self, violation: Duplicate, decision: Decision, workspace: Workspace
    ) -> str | None:
        is_apart = decision.intent is Intent.SEPARATE
        place = partial(workspace.place, beside=violation.site)
        if is_apart and all(access.origin is Origin.LOADED for access in violation.accesses):
            return (
                "both have their names from saved files; call one symbol with a new variable for "
                "each of its arguments, and rename the keys of its parameters to match"
            )
        for stray in pairing.stray_lookups(violation, decision) if is_apart else ():
            if _is_named_after_the_keeper(violation, decision, stray, workspace):
                continue
            own = stray.path[max(common_prefix(stray.path, c.prefix) for c in violation.copies) :]
            call = next((step for step in own if step.kind == StepKind.CALL), stray.path[-1])
            name = readable(stray.name)
            return f"{place(call.site)} also looks up `{name}`, and might mean either copy"
        for copy in pairing.pretrained(violation.flow, violation.copies) if is_apart else ():
            if copy.step.site not in pairing.groups(violation, decision)[0]:
                return (
                    f"the frozen copy on {place(copy.step.site)} may be restored by the "
                    "names that it has; give a scope to the one that is not in the checkpoint"
                )
        if is_apart and pairing.is_an_ensemble(violation):
            return (
                "each copy may be restored from a checkpoint of its own, by the names that it has; "
                "give each a `tf.Graph()`, or its `Saver` a dictionary of the saved names"
            )
        is_shared = decision.intent is Intent.SHARE and not decision.is_mixed
        if is_shared and (apart := next(left_apart(violation, decision, place), None)):
            return apart
        return whole_graph.harm(violation, is_shared, workspace) if is_shared or is_apart else None

    def answered(
        self, violation: Duplicate, decision: Decision, workspace: Workspace
    ) -> Decision | None:
        return answers.for_copies(violation, decision, workspace)

    def answered_at(self, violation: Duplicate, workspace: Workspace) -> Sequence[Site]:
        return answers.places(violation, workspace)

    def offered(self, violation: Duplicate, decision: Decision) -> Sequence[Intent]:
        """A fresh graph only if the first copy is given its values before the second is made."""
        is_loaded = bool(violation.flow.loads_between(*violation.divergences[0][:2]))
        return [intent for intent in decision.options if is_loaded or intent is not Intent.REBUILD]

    def reconciled(self, violation: Duplicate, recorded: Decision, analysed: Decision) -> Decision:
        """A build knows shapes, but the analysis also sees what the build did not get to run."""
        if recorded.intent is analysed.intent:
            return recorded
        if recorded.apart or analysed.apart:
            is_confirmed = (
                recorded.apart and not recorded.intent and analysed.intent is Intent.SHARE
            )
            return replace(analysed, apart=recorded.apart) if is_confirmed else recorded
        flow, evidence = violation.flow, resolve.distinct((*recorded.evidence, *analysed.evidence))
        if all(flow.is_trained(flow.body(copy)) for copy in violation.copies):
            evidence = tuple(piece for piece in evidence if piece != untrained.NEVER_TRAINED)
        intent, sites = resolve.weigh(evidence), {copy.step.site for copy in violation.copies}
        fits = not analysed.groups or sites == {site for group in analysed.groups for site in group}
        for decision in (recorded, analysed) if fits else (recorded,):
            if decision.intent is intent:
                return replace(decision, evidence=evidence)
        return Decision(None, evidence, (), recorded.options)


def _is_named_after_the_keeper(
    violation: Duplicate, decision: Decision, lookup: VariableAccess, workspace: Workspace
) -> bool:
    """As `q1_pi` is after `q1`, and not after `q2`."""
    callers = (divergence[0].prefix[:-1] for divergence in violation.divergences)
    beside = max(callers, key=lambda caller: common_prefix(caller, lookup.path))

    def result(step: Step) -> str:
        node = workspace.node(step.site)
        statement = node and workspace.syntax(step.site.file).statement(node)
        return "".join(map(last_name, getattr(statement, "targets", ())[:1]))

    if violation.in_loop or not (within(lookup.path, beside) and lookup.path[len(beside) :]):
        return False
    own, keepers = result(lookup.path[len(beside)]), pairing.groups(violation, decision)[0]
    names = {copy.step.site: result(copy.step) for copy in violation.copies}
    leading = [site for site, name in names.items() if own.startswith(f"{name}_")]
    if len(leading) != 1 or leading[0] not in keepers or not all(names.values()):
        return False
    kept = parts_in(names.pop(leading[0]))
    others = parts_in(" ".join(names.values()))
    # `q` has nothing that `q2` lacks, so `q_pi` may be named after both.
    return bool(kept - others) and parts_in(own).isdisjoint(others - kept)


def _shifting(violation: Duplicate, decision: Decision) -> list[VariableAccess]:
    """A counted name shifts when an earlier one goes. That harms no checkpoint if the program
    stopped before making it, or if it only counted that far because of the fault."""
    time = violation.time
    later = [access for access in violation.flow.numbered if access.time >= time]
    return later if violation.is_unsaved or decision.intent is Intent.SHARE else []


def _doubled_downstream(violation: Duplicate) -> list[VariableAccess]:
    """MXNet layers are often named after the symbol that they read, and so are doubled with it."""
    flow, time = violation.flow, violation.time
    if violation.framework != MXNET:
        return []
    after = flow.below(node for copy in violation.copies for node in flow.body(copy))
    own = {access for copy in violation.copies for access in flow.accesses_under(copy)}
    read = (access for node in after & flow.repeats.keys() for access in flow.repeats[node])
    return [access for access in read if access.time > time and access not in own]


def _unless_loaded(*groups: Iterable[VariableAccess]) -> frozenset[VariableAccess]:
    return frozenset(r for group in groups for r in group if r.origin is not Origin.LOADED)


def _still_colliding(violation: Duplicate, decision: Decision) -> int:
    """The pairs of copies that stay together."""
    return sum(
        a.name == b.name
        for divergence in violation.divergences
        for group in decision.groups
        for one, other in combinations((c for c in divergence if c.step.site in group), 2)
        for a in one.accesses
        for b in other.accesses
    )
