"""Whether each filter on variables' names, anywhere in the project, still gets the same ones."""

from __future__ import annotations

import ast
from collections import Counter, defaultdict
from collections.abc import Iterator
from itertools import pairwise

from rewrite.model.flow import Flow
from rewrite.model.pairing import vacant_beside
from rewrite.model.trace import Site, Trace
from rewrite.source.usage import Usage, place
from rewrite.source.workspace import Workspace
from rewrite.verify import lookups
from rewrite.verify.filters import Filter, filters_of, starts
from rewrite.verify.lookups import Renamed
from rewrite.verify.slips import Slips


def objection(names: Renamed, before: Trace, after: Trace, workspace: Workspace) -> str | None:
    changed = [(old, new) for old, new in names if old != new]
    if not changed:
        return None
    passed = _passed_to(changed, before)
    labels = (before.nodes[node].label for node in before.filters)
    named = (label for label in labels if _is_passed(label, passed, changed))
    given = [*named, *_left_and_vacant(changed, before)]
    wanted = tuple(s for s in given if not any(old.startswith(s) for old, _ in names))
    for scope in wanted:
        if not any(new.startswith(scope) for _, new in names):
            return f"the program collects the variables of `{scope}`, and would still find none"
    if problem := _taking_in_another(before, after):
        return problem
    usage, heirs = Usage(workspace), Counter(new for _, new in set(names))
    collected = (Filter("the program", s, starts) for s in _left_behind(names, before, after))
    followed, written = _followed(before, after, workspace), list(filters_of(before, usage))
    still = Counter((one.where, one.text) for one in written) - followed  # a line may have two
    filters = [*collected, *(one for one in written if still[one.where, one.text])]
    slips = Slips(names, before, filters, workspace)
    for one in slips.in_use:
        for old, new in changed:
            goes_home = one.text in given and new.startswith(wanted) and one.catches(old)
            is_merged = heirs[new] > 1 and one.catches(new)  # with one that it catches already
            is_named_so = any(
                f"_{one.text}" in f"_{w}" for w in passed if w in new and w not in old
            )
            is_meant = goes_home or is_merged or (is_named_so and one.catches(new))
            if one.catches(old) != one.catches(new) and not is_meant:
                if not slips.is_put_right(one, old, new):
                    return f"{one}, and would {'catch' if one.catches(new) else 'lose'} `{new}`"
    for one in filters:
        if strayed := slips.in_doubt(one):
            return f"{one}, which may be part of the slip in `{strayed}`"
    if left := slips.left_out():
        return f"every other variable is selected by its name, and `{left}` would be left out"
    return lookups.objection(names, before, usage)


def _collections(before: Trace, after: Trace) -> list[tuple[Site | None, str, str]]:
    """Where each is, with its scope before and after. The fault may have stopped the program."""
    old_ones, new_ones = ([trace.nodes[n] for n in trace.filters] for trace in (before, after))
    is_alike = len(new_ones) == len(old_ones) or (before.recorded and new_ones[len(old_ones) :])
    pairs = zip(old_ones, new_ones if is_alike else old_ones, strict=False)
    calls = ((one.path[-1].site if one.path else None, one.label, new.label) for one, new in pairs)
    return list(dict.fromkeys(calls))


def _followed(before: Trace, after: Trace, workspace: Workspace) -> Counter[tuple[str, str]]:
    """The written scopes that the repair has rewritten, by their place."""
    found = set()
    for site, was, now in _collections(before, after):
        if site and was != now and isinstance(call := workspace.node(site), ast.Call):
            if any(isinstance(n, ast.Constant) and n.value == was for n in ast.walk(call)):
                found.add((site, place(workspace.syntax(site.file), call), was))
    return Counter((where, scope) for _, where, scope in found)


def _taking_in_another(before: Trace, after: Trace) -> str | None:
    """Scopes are matched as prefixes, so once `member_1` is made, `member` finds it too."""
    heirs = defaultdict(set)
    for site, was, now in _collections(before, after):
        heirs[site, was].add(now)
    latest = {after.nodes[node].label: node for node in after.filters}
    for scopes in heirs.values():
        for scope, other in pairwise(sorted(scopes)):
            if other.startswith(scope):
                made = (r for r in after.accesses if r.time < latest[scope])
                if caught := next((r.name for r in made if r.name.startswith(other)), None):
                    return f"one copy collects by `{scope}`, and would get another's `{caught}`"
    return None


def _left_behind(names: Renamed, before: Trace, after: Trace) -> Iterator[str]:
    """The collected scopes, but for those that follow their variables, as `scope.name` does."""
    calls = _collections(before, after)
    parted = {(site, was) for site, was, now in calls if was != now}  # each copy collects its own
    for site, was, now in calls:
        caught = {old for old, _ in names if old.startswith(was)}
        if (site, was) not in parted or caught != {o for o, new in names if new.startswith(now)}:
            yield was


def _passed_to(changed: Renamed, before: Trace) -> set[str]:
    """The texts that the calls which make these variables are given."""
    old = {name for name, _ in changed}
    given = before.passed_along({r.path for r in before.accesses if r.name in old})
    return {text for text in given if isinstance(text, str) and text}


def _is_passed(scope: str, passed: set[str], changed: Renamed) -> bool:
    """As a whole, or as `eval` is for `critic/eval`, by a call that is made in `critic`."""
    outer, slash, own = scope.rpartition("/")
    is_inside = any(old.startswith(outer + slash) for old, _ in changed)
    return scope in passed or (own in passed and is_inside)


def _left_and_vacant(changed: Renamed, before: Trace) -> Iterator[str]:
    """A collected scope that variables leave, and then the one beside it that has none."""
    flow, renamed = Flow(before), dict(changed)
    for access in (access for access in before.accesses if access.name in renamed):
        for scope in flow.collected[access.graph]:
            stem = scope.rstrip("/") + "/"
            if access.name.startswith(stem) and not renamed[access.name].startswith(stem):
                outer, slash, part = stem[:-1].rpartition("/")
                if vacant := vacant_beside(flow, access, part):
                    yield from (scope, outer + slash + vacant)
