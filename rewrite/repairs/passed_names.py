"""Separating by a name that the calls already pass, and that does not reach the variable."""

from __future__ import annotations

import re
from collections.abc import Iterator, Mapping
from itertools import islice

import libcst as cst

from codemods.calls import set_argument
from codemods.core import build
from codemods.core.build import Part, added, quoted
from codemods.core.editor import Editor
from codemods.core.nodes import (
    Declined,
    dotted,
    read_names,
    text_of,
)
from codemods.scope import add_scope
from rewrite.evidence import words
from rewrite.evidence.words import words_in
from rewrite.model.duplicate import Duplicate
from rewrite.model.trace import Plain, VariableAccess, is_exact
from rewrite.repairs import collecting
from rewrite.repairs.carriers import carriers
from rewrite.repairs.context import RepairContext

Context = RepairContext[Duplicate]
_SCOPE_NAME = re.compile(r"[\w./-]*", re.ASCII)


def _given_to_the_first(
    context: Context, access: VariableAccess, depth: int
) -> Mapping[str, Plain]:
    """What the first copy passes to the same function. Its way there may be longer or shorter."""
    inside, first = access.path[depth].site, context.violation.divergences[0][0]
    twins = (r.path for r in first.accesses if r.path[-1].site == access.path[-1].site)
    path = next(twins, ())
    depths = [n for n, step in enumerate(path) if step.site == inside]
    return context.trace.arguments.get(
        path[: depth if depth in depths or not depths else depths[0]], {}
    )


def _differing_names(context: Context, access: VariableAccess) -> Iterator[tuple[int, str]]:
    """Where a string argument differs between the first two copies: depth and parameter."""
    first = context.violation.divergences[0][0]
    has_twin = any(r.path[-1].site == access.path[-1].site for r in first.accesses)
    for depth in reversed(range(len(first.prefix), len(access.path) if has_twin else 0)):
        ours = context.trace.arguments.get(access.path[:depth], {})
        theirs = _given_to_the_first(context, access, depth)
        named = [
            n
            for n, value in ours.items()
            if isinstance(value, str) and value != theirs.get(n, None)
        ]
        yield from ((depth, n) for n in sorted(named, key=lambda n: not words_in(n) & words.NAME))


def open_ignored_argument(context: Context, editor: Editor) -> None:
    accesses = context.violation.divergences[0][1].accesses
    depth, name = next(_differing_names(context, accesses[0]), (0, ""))
    edge = context.edge(accesses[0].path, depth - 1) if name else None
    if not edge or not words_in(name) & words.NAME:
        raise Declined("no name is passed and ignored")
    for copy in context.violation.divergences[0]:
        given = context.trace.arguments.get(copy.accesses[0].path[:depth], {}).get(name)
        if isinstance(given, str) and is_exact(given) and not _SCOPE_NAME.fullmatch(given):
            raise Declined(f"TensorFlow takes no scope named `{given}`")
    steps = [r.path[depth] for r in accesses if r.path[:depth] == accesses[0].path[:depth]]
    scope: Part = name
    if dotted(edge.default(name)) == "None":
        default = quoted(context.file(steps[0]), edge.name.strip("_"))
        scope = build.expression("{name} or {default}", name=name, default=default)
    add_scope(editor, context.run_between(steps), scope)
    collecting.put_in_front(context, editor, edge.callee, scope, "/")


def use_the_passed_name(context: Context, editor: Editor) -> None:
    """The function spells out the name that its first call passes."""
    copy = context.violation.divergences[0][1]
    for access in copy.accesses:
        slots = (
            (carrier.slot, name)
            for depth, name in _differing_names(context, access)
            for carrier in carriers(context, access, copy)
            if carrier.depth >= depth and not context.edges(access.path, depth, carrier.depth)
            if (text := text_of(carrier.slot.given))
            if text == _given_to_the_first(context, access, depth).get(name)
        )
        if not (found := next(slots, None)):
            raise Declined("the name that is written is not the first one passed")
        set_argument(editor, *found)


def follow_the_neighbours(context: Context, editor: Editor) -> None:
    """Put the name that the function is given in front of the constant one."""
    copy = context.violation.divergences[0][1]
    for access in copy.accesses:
        for depth, name in _differing_names(context, access):
            near = [
                c
                for c in carriers(context, access, copy)
                if c.depth >= depth and not context.edges(access.path, depth, c.depth)
            ]
            if near:
                slot, given = near[0].slot, near[0].slot.given
                file, value = (
                    context.code.file(slot.call),
                    context.trace.arguments[access.path[:depth]][name],
                )
                gap, old = (
                    "" if str(value).endswith(("_", "/")) else "_",
                    text_of(given) if given else near[0].default,
                )
                is_formatted = not given and access.name.startswith("None")  # it adds its own part
                tail = "" if is_formatted else gap + (old or "")
                joined = added(name, quoted(file, tail)) if tail else cst.Name(name)
                set_argument(
                    editor, slot, added(joined, given) if given and old is None else joined
                )
                break
        else:
            raise Declined("the function is given no name to build on")


def is_only_a_name(context: Context) -> bool:
    """Whether the calls pass a `name` or `scope`. An `env_name` is data, and may be repeated."""
    differing = _differing_names(context, context.violation.divergences[0][1].accesses[0])
    return any(words_in(name) <= words.NAME for _, name in islice(differing, 1))


def how_it_is_used(context: Context) -> tuple[bool, bool]:
    """Whether the name that the calls pass is never read, and whether other weights bear it."""
    copy = context.violation.divergences[0][1]
    path = copy.accesses[0].path
    names = [r.name for r in context.flow.accesses_under(copy) if not r.is_input]
    unread = followed = False
    for depth, name in _differing_names(context, copy.accesses[0]):
        edge, value = (
            context.edge(path, depth - 1),
            str(context.trace.arguments[path[:depth]][name]),
        )
        unread = unread or bool(edge and name not in read_names(edge.callee.body))
        followed = followed or any(
            value in other and other not in context.violation.names for other in names
        )
    return unread, followed
