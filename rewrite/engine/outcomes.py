"""What verified repairs do to a program's variables: one by one, and all together."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass, replace
from itertools import pairwise
from typing import TYPE_CHECKING

from rewrite.engine.diagnose import Diagnostic
from rewrite.engine.inventory import model_of
from rewrite.model.expectation import Expectation
from rewrite.model.finding import Count, Repair
from rewrite.model.weights import Effect, NameMap, Saved
from rewrite.verify import variable_mapping
from rewrite.verify.counting import count, expected_count
from rewrite.verify.variable_mapping import VariableMapping

if TYPE_CHECKING:  # `check` comes here too, and builds nothing
    from rewrite.engine.builds import Baseline
    from rewrite.runner.command import Command


@dataclass(frozen=True, eq=False)
class Transition:
    """One command's builds before and after some repairs."""

    command: Command
    before: Baseline
    after: Baseline
    mapping: VariableMapping

    def variables(self, old: dict[int, tuple[str, ...]] | None = None) -> dict[int, Saved]:
        if old is None:
            names = variable_mapping.saved_names(self.before.facts.trace, self.before.build.graphs)
            old = {variable: (name,) for variable, (name, _) in names.items()}
        return variable_mapping.saved(
            self.mapping,
            old,
            variable_mapping.saved_names(self.after.facts.trace, self.after.build.graphs),
        )


def described(
    repair: Repair,
    diagnostic: Diagnostic,
    others: Sequence[Diagnostic],
    transition: Transition,
) -> Repair:
    """`others` were verified in the same builds; what belongs to them is left out."""
    own, sources = diagnostic.violation.variables, transition.mapping
    foreign = {variable for other in others for variable in other.violation.variables} - own
    variables = {
        variable: entry
        for variable, entry in transition.variables().items()
        if not foreign.intersection(sources.get(variable, ()))
    }
    if transition.after.build.execution:
        variables = {v: e for v, e in variables.items() if own.intersection(sources.get(v, ()))}
    changed = {
        variable
        for variable, entry in variables.items()
        if entry.sources != (entry.name,) or own.intersection(sources.get(variable, ()))
    }
    earlier = own.union(*(sources.get(variable, ()) for variable in changed))
    effect = variable_mapping.effect(variables.values())
    expected = diagnostic.expectation(transition.before.workspace)
    before, after = (count(side.facts.trace) for side in (transition.before, transition.after))
    if others and (alone := expected_count(expected)):
        before = _shifted(before, alone, after)
    return replace(
        repair,
        verdict=replace(repair.verdict, before=before, after=after),
        effect=by_object(expected, [variables[v] for v in sorted(changed)]) or effect,
        before=model_of(
            transition.before.facts.trace, transition.before.workspace, [diagnostic], earlier
        ).variables,
        after=model_of(
            transition.after.facts.trace, transition.after.workspace, [], changed
        ).variables,
    )


def _shifted(before: Count, alone: Count, after: Count) -> Count:
    """`before`, with the other repairs made: they take the program from `alone` to `after`."""
    variables = before.variables + after.variables - alone.variables
    if before.values is None or alone.values is None or after.values is None:
        return Count(variables)
    return Count(variables, before.values + after.values - alone.values)


def by_object(expected: Expectation, involved: Sequence[Saved]) -> Effect | None:
    """The effect on a program that saves its weights by object, and not by name."""
    if expected.unsaved is None:
        return None
    return Effect(tuple(replace(entry, sources=()) for entry in involved if expected.unsaved))


def has_real_names(command: Command, transitions: Sequence[Transition]) -> bool:
    """Whether its builds made the variables of the real program, and can be chained."""
    own = [transition for transition in transitions if transition.command == command]
    sizes = [(len(t.before.build.trace.nodes), len(t.after.build.trace.nodes)) for t in own]
    is_chain = all(earlier[1] == later[0] for earlier, later in pairwise(sizes))
    return (
        is_chain
        and not command.made_up
        and all(t.before.facts.is_whole and t.after.facts.is_whole for t in own)
    )


def name_maps(transitions: Sequence[Transition]) -> tuple[NameMap, ...]:
    """From the program as it was read to the last build. Eager programs save by object."""
    found: dict[str, dict[str, Saved]] = {}
    for command in dict.fromkeys(t.command for t in transitions if not t.after.build.execution):
        if not has_real_names(command, transitions):
            continue
        variables, old = dict[int, Saved](), None
        for transition in (t for t in transitions if t.command == command):
            variables = transition.variables(old)
            old = {variable: entry.sources for variable, entry in variables.items()}
        for access in (r for r in transition.after.facts.trace.accesses if r.variable in variables):
            entry = variables[access.variable]
            found.setdefault(access.framework, {}).setdefault(entry.name, entry)
    return tuple(NameMap(name, tuple(entries.values())) for name, entries in found.items())
