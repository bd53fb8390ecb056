"""A helper that leaves the name it is given out of its variables' names fails wherever it is used.

That shows as a fault in each network, and the one edit that mends it renames them all.
"""

from __future__ import annotations

from collections import defaultdict

from rewrite.evidence import answers, resolve, words
from rewrite.model import pairing
from rewrite.model.duplicate import Duplicate
from rewrite.model.fault import Intent
from rewrite.model.flow import Flow
from rewrite.model.trace import Site, Trace, VariableAccess
from rewrite.rules.core.collisions import collisions
from rewrite.source.workspace import Workspace

IgnoredName = tuple[Site, str]  # a line of the helper, and the name that it was given


def doubled_by_the_same_helper(fault: Duplicate, workspace: Workspace) -> frozenset[VariableAccess]:
    """The variables of several faults, if all are surely meant to go by the names that are passed.

    A layer that is in no fault is not among them: something may load or share it by its name.
    """
    flow, lines = fault.flow, _lines_given_different_names(fault)

    def doubled() -> frozenset[VariableAccess]:
        by_line = flow.once(_faults_by_line, lambda: _faults_by_line(flow))
        faults = {other for line in lines for other in by_line.get(line, ())}
        is_sure = len(faults) > 1 and all(_goes_by_the_names(one, workspace) for one in faults)
        under = (r for one in faults for copy in one.copies for r in flow.accesses_under(copy))
        names = {r.name for r in under if is_sure and any(s.site in lines for s in r.path)}
        return frozenset(flow.named(names))

    return flow.once((doubled_by_the_same_helper, lines), doubled) if lines else frozenset()


def _ignored_name(trace: Trace, access: VariableAccess) -> IgnoredName | None:
    """By the innermost function on its way that is given a name which it does not bear."""
    for depth in reversed(range(len(access.path))):
        for parameter, given in trace.arguments.get(access.path[:depth], {}).items():
            if isinstance(given, str) and given not in access.name:
                if words.words_in(parameter) & words.NAME:
                    return access.path[depth].site, given
    return None


def _ignored_by_copy(fault: Duplicate) -> dict[Site | int, frozenset[IgnoredName]]:
    """The passes of a loop go by their number."""
    found: dict[Site | int, frozenset[IgnoredName]] = defaultdict(frozenset)
    for copy in fault.copies:
        ignored = filter(None, (_ignored_name(fault.trace, access) for access in copy.accesses))
        found[copy.step.iteration if fault.in_loop else copy.step.site] |= frozenset(ignored)
    return found


def _lines_given_different_names(fault: Duplicate) -> frozenset[Site]:
    each = list(_ignored_by_copy(fault).values())
    return frozenset(line for line, _ in frozenset.union(*each) - frozenset.intersection(*each))


def _faults_by_line(flow: Flow) -> dict[Site, list[Duplicate]]:
    found = defaultdict(list)
    for fault in collisions(flow):
        for line in _lines_given_different_names(fault):
            found[line].append(fault)
    return found


def _goes_by_the_names(fault: Duplicate, workspace: Workspace) -> bool:
    """Whether all copies that are given different names are meant to be separate."""
    decision = answers.for_copies(fault, resolve.decided(fault, workspace), workspace)
    if not decision or decision.intent is not Intent.SEPARATE or decision.is_mixed:
        return False
    groups = () if fault.in_loop else pairing.groups(fault, decision)
    given = _ignored_by_copy(fault)
    return all(len({given[site] for site in group}) == 1 for group in groups)
