"""A helper that leaves the name it is given out of its variables' names fails wherever it is used.

That shows as a fault in each network, and the one edit that mends it renames them all.
"""

from __future__ import annotations

from collections import defaultdict
from functools import lru_cache

from rewrite.evidence import answers, resolve, words
from rewrite.model import pairing
from rewrite.model.duplicate import Duplicate
from rewrite.model.fault import Intent
from rewrite.model.flow import Flow
from rewrite.model.trace import Site, Trace, VariableAccess
from rewrite.rules.core.collisions import collisions
from rewrite.source.workspace import Workspace

Ignored = tuple[Site, str]  # a line of the helper, and the name that it was given


def made_alike(violation: Duplicate, workspace: Workspace) -> frozenset[VariableAccess]:
    """All that its helper makes, if the helper doubles other names that are surely meant apart."""
    lines = _telling_apart(violation)
    return _parted(violation.flow, lines, workspace) if lines else frozenset()


def _ignored(trace: Trace, access: VariableAccess) -> Ignored | None:
    """By the innermost function on its way that is given a name which it does not bear."""
    for depth in reversed(range(len(access.path))):
        for parameter, given in trace.arguments.get(access.path[:depth], {}).items():
            if isinstance(given, str) and given not in access.name:
                if words.words_in(parameter) & words.NAME:
                    return access.path[depth].site, given
    return None


def _by_copy(fault: Duplicate) -> dict[Site | int, frozenset[Ignored]]:
    """The passes of a loop go by their number."""
    found: dict[Site | int, frozenset[Ignored]] = defaultdict(frozenset)
    for copy in fault.copies:
        ignored = filter(None, (_ignored(fault.trace, access) for access in copy.accesses))
        found[copy.step.iteration if fault.in_loop else copy.step.site] |= frozenset(ignored)
    return found


def _telling_apart(fault: Duplicate) -> frozenset[Site]:
    """The lines at which its copies ignore different names."""
    each = list(_by_copy(fault).values())
    return frozenset(line for line, _ in frozenset.union(*each) - frozenset.intersection(*each))


@lru_cache(maxsize=2)  # each fault of a trace asks
def _by_line(flow: Flow) -> dict[Site, list[Duplicate]]:
    found = defaultdict(list)
    for fault in collisions(flow):
        for line in _telling_apart(fault):
            found[line].append(fault)
    return found


@lru_cache(maxsize=8)
def _parted(flow: Flow, lines: frozenset[Site], workspace: Workspace) -> frozenset[VariableAccess]:
    faults = {fault for line in lines for fault in _by_line(flow).get(line, ())}
    if len(faults) < 2 or not all(_goes_by_the_names(fault, workspace) for fault in faults):
        return frozenset()
    return frozenset(r for r in flow.trace.accesses if any(s.site in lines for s in r.path))


def _goes_by_the_names(fault: Duplicate, workspace: Workspace) -> bool:
    """Whether all copies that are given different names are meant to be separate."""
    decision = answers.for_copies(fault, resolve.decided(fault, workspace), workspace)
    if not decision or decision.intent is not Intent.SEPARATE or decision.is_mixed:
        return False
    given, groups = _by_copy(fault), () if fault.in_loop else pairing.groups(fault, decision)
    return all(len({given[site] for site in group}) == 1 for group in groups)
