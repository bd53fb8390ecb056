"""What verified repairs do to a program's variables: one by one, and all together."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import TYPE_CHECKING

from rewrite.diagnosis import Diagnosis
from rewrite.inventory import model_of
from rewrite.model.finding import Repair
from rewrite.model.trace import Origin
from rewrite.model.weights import Effect, NameMap, Saved
from rewrite.source.workspace import Workspace
from rewrite.verify import lineage
from rewrite.verify.lineage import Lineage

if TYPE_CHECKING:  # `check` comes here too, and builds nothing
    from rewrite.verify.builder import Build
    from rewrite.verify.command import Command


@dataclass(frozen=True, eq=False)
class Transition:
    """One command's builds before and after some repairs."""

    command: Command
    before: Build
    after: Build
    lineage: Lineage

    def variables(self, old: dict[int, tuple[str, ...]] | None = None) -> dict[int, Saved]:
        if old is None:
            names = lineage.saved_names(self.before.trace, self.before.graphs)
            old = {variable: (name,) for variable, (name, _) in names.items()}
        return lineage.saved(
            self.lineage, old, lineage.saved_names(self.after.trace, self.after.graphs)
        )


def described(
    repair: Repair,
    diagnosis: Diagnosis,
    others: Sequence[Diagnosis],
    transition: Transition,
    workspaces: tuple[Workspace, Workspace],
) -> Repair:
    """`others` were verified in the same builds; what belongs to them is left out."""
    own, sources = _involved(diagnosis), transition.lineage
    foreign = {variable for other in others for variable in _involved(other)} - own
    variables = {
        variable: entry
        for variable, entry in transition.variables().items()
        if not foreign.intersection(sources.get(variable, ()))
    }
    if transition.after.execution:
        variables = {v: e for v, e in variables.items() if own.intersection(sources.get(v, ()))}
    changed = {
        variable
        for variable, entry in variables.items()
        if entry.sources != (entry.name,) or own.intersection(sources.get(variable, ()))
    }
    earlier = own.union(*(sources.get(variable, ()) for variable in changed))
    effect = lineage.effect(variables.values())
    return replace(
        repair,
        effect=by_object(diagnosis, [variables[v] for v in sorted(changed)]) or effect,
        before=model_of(transition.before.trace, workspaces[0], [diagnosis], earlier).variables,
        after=model_of(transition.after.trace, workspaces[1], [], changed).variables,
    )


def by_object(diagnosis: Diagnosis, involved: Sequence[Saved]) -> Effect | None:
    """What was made anew each time was never saved, whatever its copies were called."""
    remaking = diagnosis.fault.remaking
    if not remaking or remaking.kind == "block":
        return None
    return Effect(tuple(replace(e, sources=()) for e in involved if remaking.kind != "late"))


def _involved(diagnosis: Diagnosis) -> set[int]:
    fault = diagnosis.fault
    owners = {request.path for request in fault.requests if request.origin is Origin.OBJECT}
    owners |= {uses[0].made for uses in fault.uses}
    owned = (request for request in fault.trace.requests if request.owner in owners)
    return {request.variable for request in (*fault.requests, *owned)}


def name_maps(transitions: Sequence[Transition]) -> tuple[NameMap, ...]:
    """From the program as it was read to the last build. Eager programs save by object."""
    found: dict[str, dict[str, Saved]] = {}
    for command in dict.fromkeys(t.command for t in transitions if not t.after.execution):
        variables, old = dict[int, Saved](), None
        for transition in (t for t in transitions if t.command == command):
            variables = transition.variables(old)
            old = {variable: entry.sources for variable, entry in variables.items()}
        for request in (r for r in transition.after.trace.requests if r.variable in variables):
            entry = variables[request.variable]
            found.setdefault(request.framework, {}).setdefault(entry.name, entry)
    return tuple(NameMap(name, tuple(entries.values())) for name, entries in found.items())
