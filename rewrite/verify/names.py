"""Whether a repair renames only what it may, and the program's name filters survive it."""

from __future__ import annotations

import ast
import re
from collections import Counter
from collections.abc import Callable, Iterator, Sequence

from rewrite.model.kinds import NodeKind
from rewrite.model.trace import Origin, Trace, VariableAccess
from rewrite.source.syntax import last_name
from rewrite.source.workspace import Workspace

Renaming = tuple[VariableAccess, str]
Filter = tuple[str, Callable[[str], bool]]

_NAMED_BY_HAND = (Origin.PLAIN, Origin.STORE, Origin.UNSTORED)
_DEFAULT_NAME = re.compile(r"[Vv]ariable(_\d+)?")


def lost_object(reference: Trace, after: Trace, allowed: set[str]) -> str | None:
    """A metric or optimizer is in no graph, and is known by the name that it was given."""
    named = [r for r in reference.accesses if r.origin is Origin.OBJECT and not r.numbered]
    kept = {r.name for r in after.accesses} | {r.name for r in named if r.key in allowed}
    lost = next((r.name for r in named if r.role != "layer" and r.name not in kept), None)
    return lost and f"`{lost}` has lost its name, and is no part of the fault"


def lost_eager_variable(reference: Trace, after: Trace, allowed: set[str]) -> str | None:
    """Only the last part of a name is given: the rest tells which layers were running."""

    def given(trace: Trace, exempt: set[str]) -> Counter[str]:
        made = (r for r in trace.accesses if r.creates and r.origin in _NAMED_BY_HAND)
        leaves = (r.name.rpartition("/")[2] for r in made if r.key not in exempt)
        return Counter(leaf for leaf in leaves if not _DEFAULT_NAME.fullmatch(leaf))

    lost = next(iter(given(reference, allowed) - given(after, set())), None)
    return lost and f"`{lost}` has lost its name, and is no part of the fault"


def objection(
    renamings: Sequence[Renaming], allowed: set[str], before: Trace, workspace: Workspace
) -> str | None:
    changed = [(r, new) for r, new in renamings if r.name != new and r.origin is not Origin.SLOT]
    known = {access.key for access in before.accesses}
    for access, new in changed:
        if access.key not in allowed and access.key in known:
            return f"`{access.name}` is renamed to `{new}`, and is no part of the fault"
    for text, selects in _filters(before, workspace) if changed else ():
        was_empty = not any(selects(access.name) for access, _ in renamings)
        for access, new in () if was_empty else changed:
            if selects(access.name) != selects(new):
                verb = "catch" if selects(new) else "lose"
                return f"the program selects variables by `{text}`, and would {verb} `{new}`"
    return None


def _filters(trace: Trace, workspace: Workspace) -> Iterator[Filter]:
    for node in trace.nodes:
        if node.kind == NodeKind.FILTER:
            yield _test(node.label, "startswith")
    files = {step.site.file for node in trace.nodes for step in node.path}
    for syntax in (workspace.syntax(file) for file in sorted(files)):
        for tested in syntax.parents:
            if isinstance(tested, ast.Compare) and isinstance(tested.ops[0], ast.In | ast.NotIn):
                text, subject, how = tested.left, tested.comparators[0], "__contains__"
            elif (
                isinstance(tested, ast.Call)
                and last_name(tested) in ("startswith", "endswith")
                and tested.args
            ):
                text, subject, how = (
                    tested.args[0],
                    getattr(tested.func, "value", tested),
                    last_name(tested),
                )
            else:
                continue
            if (
                last_name(subject) == "name"
                and isinstance(text, ast.Constant)
                and isinstance(text.value, str)
            ):
                yield _test(text.value.removesuffix(":0"), how)


def _test(text: str, how: str) -> Filter:
    return text, lambda name: bool(getattr(name, how)(text))
