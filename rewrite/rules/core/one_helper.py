"""A helper that leaves the name it is given out of its variables' names fails wherever it is used.

That shows as a fault in each network, and the one edit that mends it renames them all.
"""

from __future__ import annotations

from collections import Counter, defaultdict
from functools import lru_cache

from rewrite.evidence import answers, resolve
from rewrite.model import pairing
from rewrite.model.duplicate import Duplicate
from rewrite.model.fault import Intent
from rewrite.model.flow import Flow
from rewrite.model.trace import Site, VariableAccess
from rewrite.rules.core.collisions import collisions
from rewrite.source.workspace import Workspace


def made_alike(violation: Duplicate, workspace: Workspace) -> frozenset[VariableAccess]:
    """All that its helper makes, if the helper doubles other names that are surely meant apart."""
    sites = _in_the_helper(violation)
    faults = _by_helper(violation.flow).get(sites, ()) if sites else ()
    return _parted(violation.flow, sites, workspace) if len(faults) > 1 else frozenset()


def _in_the_helper(violation: Duplicate) -> frozenset[Site]:
    """The outermost lines that several copies run, with other texts for arguments."""
    trace, runs, texts = violation.trace, Counter[Site](), set()
    for copy in violation.divergences[0]:
        runs.update({step.site for r in copy.accesses for step in r.path[len(copy.prefix) :][:1]})
        given = trace.arguments.get(copy.prefix, {}).values()
        texts.add(tuple(value for value in given if isinstance(value, str)))
    return frozenset(site for site, copies in runs.items() if copies > 1 and len(texts) > 1)


@lru_cache(maxsize=2)  # each fault of a trace asks
def _by_helper(flow: Flow) -> dict[frozenset[Site], list[Duplicate]]:
    found = defaultdict(list)
    for fault in collisions(flow):
        found[_in_the_helper(fault)].append(fault)
    return found


@lru_cache(maxsize=8)
def _parted(flow: Flow, sites: frozenset[Site], workspace: Workspace) -> frozenset[VariableAccess]:
    near = (faults for own, faults in _by_helper(flow).items() if own & sites)
    if not all(_is_wholly_apart(fault, workspace) for faults in near for fault in faults):
        return frozenset()
    return frozenset(r for r in flow.trace.accesses if any(s.site in sites for s in r.path))


def _is_wholly_apart(fault: Duplicate, workspace: Workspace) -> bool:
    decision = answers.for_copies(fault, resolve.decided(fault, workspace), workspace)
    if not decision or decision.intent is not Intent.SEPARATE or decision.is_mixed:
        return False
    return all(len(group) == 1 for group in pairing.groups(fault, decision))
