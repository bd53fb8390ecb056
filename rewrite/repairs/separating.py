"""Separation: a scope, name or prefix for each copy."""

from __future__ import annotations

import ast
from collections.abc import Iterator
from functools import partial
from typing import NamedTuple

from codemods import blocks
from codemods.calls import Argument, set_argument, thread
from codemods.declined import Declined
from codemods.editor import Editor
from codemods.literals import operand, quoted
from codemods.names import identifiers
from codemods.scope import add_scope, swap_scope_kind
from rewrite.evidence import expectation
from rewrite.evidence.pair import words_in
from rewrite.evidence.separation import NAME_WORDS
from rewrite.frameworks import mxnet, tensorflow
from rewrite.model.fault import Instance
from rewrite.model.trace import TENSORFLOW, CallPath, Origin, VariableAccess
from rewrite.repairs import naming, passes
from rewrite.repairs.context import RepairContext, Strategy
from rewrite.repairs.naming import Label
from rewrite.source.syntax import Function, last_name, names_in


class _Carrier(NamedTuple):
    """An argument, at `depth` on a path, that becomes part of the variable's name."""

    depth: int
    slot: Argument
    default: str
    is_whole_name: bool = False


def _moving(
    context: RepairContext, editor: Editor, plain: bool = False
) -> Iterator[tuple[Instance, Label]]:
    """One copy for each site whose names change, with the label of its group."""
    groups = expectation.groups(context.violation, context.decision)
    copies = {
        c.step.site: c for divergence in context.violation.divergences[::-1] for c in divergence
    }
    for number, group in enumerate(groups, 1):
        if number > 1 or context.violation.in_loop:
            label = naming.label_for(context, editor, copies[group[0]], number, plain)
            yield from ((copies[site], label) for site in group)


def _path(access: VariableAccess) -> CallPath:
    """A cell or layer that is called directly is named where it is constructed."""
    is_object = access.api in tensorflow.CELLS or access.api in tensorflow.LAYER_CLASSES
    return access.owner if is_object and access.owner else access.path


def _carriers(context: RepairContext, access: VariableAccess, copy: Instance) -> list[_Carrier]:
    path, found = _path(access), []
    for depth in range(min(len(copy.prefix), len(path)) - 1, len(path)):
        source = context.source(path[depth])
        for item in context.opened(path[depth], "variable_scope", "Prefix"):
            if isinstance(call := item.context_expr, ast.Call):
                keyword = "name_or_scope" if access.framework == TENSORFLOW else "prefix"
                found.append(_Carrier(depth, Argument(source, call, keyword, 0), "scope"))
        if edge := context.edge(path, depth):
            values = context.trace.arguments.get(path[: depth + 1], {})
            used = {name for statement in edge.callee.body for name in names_in(statement)}
            for name in (p for p in edge.parameters if p in used):
                value = values.get(name, 0)
                in_name = isinstance(value, str) and value and value in access.name
                if in_name or (value is None and words_in(name) & NAME_WORDS):
                    default = str(value or edge.callee.name.strip("_"))
                    found.append(_Carrier(depth, edge.slot(name), default, value == access.name))
            for name in _names_taken_from_keywords(edge.callee):
                found.append(
                    _Carrier(depth, Argument(source, edge.call, name), last_name(edge.call))
                )
            if (
                access.origin is Origin.GLUON
                and edge.callee.args.kwarg
                and edge.callee.name == "__init__"
            ):
                found.append(_Carrier(depth, Argument(source, edge.call, "prefix"), "block_"))
    table = tensorflow if access.framework == TENSORFLOW else mxnet
    row = (
        ("name", None, access.name.split("/")[-2:][0])
        if path is not access.path
        else table.name_slot(access.api)
    )
    if row and access.origin is not Origin.LOADED:
        slot = Argument(context.source(path[-1]), context.call(path[-1]), row[0], row[1])
        default = row[2] or (
            access.name.removesuffix(f"_{access.role}").rstrip("0123456789")
            if access.role
            else "layer_"
        )
        found.append(_Carrier(len(path) - 1, slot, default, access.origin is Origin.EXPLICIT))
    return found


def _names_taken_from_keywords(function: Function) -> Iterator[str]:
    """As in a decorator's `kwargs.pop("scope", ...)`."""
    for call in ast.walk(function) if function.args.kwarg else ():
        if isinstance(call, ast.Call) and last_name(call) in ("pop", "get") and call.args:
            if (key := getattr(call.args[0], "value", None)) in NAME_WORDS:
                yield str(key)


def rename_in_place(
    context: RepairContext, editor: Editor, choice: int, plain: bool = False
) -> None:
    """Change a name argument that only this copy passes through."""
    everyone = [c for divergence in context.violation.divergences for c in divergence]
    for copy, label in _moving(context, editor, plain):
        others = {
            s.site
            for c in everyone
            if c.step.site != copy.step.site
            for r in c.accesses
            for s in _path(r)
        }
        for access in copy.accesses:
            path = _path(access)
            own = [
                carrier
                for carrier in _carriers(context, access, copy)
                if path[carrier.depth].site not in others
                and not (label.is_index and context.edges(path, len(copy.prefix), carrier.depth))
            ]
            if not own:
                raise Declined("the name is written in code that every copy runs")
            chosen = own[min(choice, len(own) - 1)]
            set_argument(
                editor,
                chosen.slot,
                naming.renamed(context, chosen.slot, chosen.default, label, chosen.is_whole_name),
            )


def honour_name_scopes(context: RepairContext, editor: Editor) -> None:
    for copy, _ in _moving(context, Editor()):
        for access in copy.accesses:
            steps = access.path[len(copy.prefix) - 1 :]
            items = [(step, item) for step in steps for item in context.opened(step, "name_scope")]
            if not items:
                raise Declined("no name scope tells the copies apart")
            swap_scope_kind(editor, context.source(items[0][0]), items[0][1], "variable_scope")


def _differing_names(context: RepairContext, access: VariableAccess) -> Iterator[tuple[int, str]]:
    """Where a string argument differs between the first two copies: depth and parameter."""
    first = context.violation.divergences[0][0]
    twin = next((r for r in first.accesses if r.path[-1].site == access.path[-1].site), None)
    for depth in reversed(range(len(first.prefix), len(access.path) if twin else 0)):
        ours, theirs = (
            context.trace.arguments.get(r.path[:depth], {}) for r in (access, twin or access)
        )
        named = [
            n
            for n, value in ours.items()
            if isinstance(value, str) and value != theirs.get(n, None)
        ]
        yield from ((depth, n) for n in sorted(named, key=lambda n: not words_in(n) & NAME_WORDS))


def open_ignored_argument(context: RepairContext, editor: Editor) -> None:
    accesses = context.violation.divergences[0][1].accesses
    depth, name = next(_differing_names(context, accesses[0]), (0, ""))
    edge = context.edge(accesses[0].path, depth - 1) if name else None
    if not edge or not words_in(name) & NAME_WORDS:
        raise Declined("no name is passed and ignored")
    source = edge.callee_source
    nodes = [
        context.node(r.path[depth]) for r in accesses if r.path[:depth] == accesses[0].path[:depth]
    ]
    defaults = edge.callee.args.defaults
    optional = name in edge.parameters[len(edge.parameters) - len(defaults) :]
    unnamed = (
        optional
        and getattr(defaults[edge.parameters.index(name) - len(edge.parameters)], "value", 0)
        is None
    )
    scope = f"{name} or {quoted(source, edge.callee.name.strip('_'))}" if unnamed else name
    add_scope(editor, source, blocks.run_between(source, nodes), scope)


def follow_the_neighbours(context: RepairContext, editor: Editor) -> None:
    """Put the name that the function is given in front of the constant one."""
    copy = context.violation.divergences[0][1]
    for access in copy.accesses:
        for depth, name in _differing_names(context, access):
            near = [
                c
                for c in _carriers(context, access, copy)
                if c.depth >= depth and not context.edges(access.path, depth, c.depth)
            ]
            if near:
                slot, given = near[0].slot, near[0].slot.given
                gap = (
                    ""
                    if str(context.trace.arguments[access.path[:depth]][name]).endswith(("_", "/"))
                    else "_"
                )
                old = getattr(given, "value", None) if given else near[0].default
                tail = (
                    quoted(slot.source, f"{gap}{old}")
                    if isinstance(old, str) or not given
                    else f"{quoted(slot.source, '_')} + {operand(slot.source, given)}"
                )
                set_argument(editor, slot, f"{name} + {tail}")
                break
        else:
            raise Declined("the function is given no name to build on")


def pass_a_name(context: RepairContext, editor: Editor, as_prefix: bool) -> None:
    """Make the name a parameter, whose default is the name that the first copy has."""
    for copy, label in _moving(context, editor):
        start = len(copy.prefix) - 1
        chosen = {}
        for access in copy.accesses:
            inner = [
                c
                for c in _carriers(context, access, copy)
                if context.edges(access.path, start, c.depth)
            ]
            if not inner:
                raise Declined("no argument names the variable")
            chosen[inner[0].slot] = (access.path, inner[0])
        if not as_prefix and len(chosen) > 1:
            raise Declined("the copy has several names")
        for slot, (path, carrier) in chosen.items():
            edges, given = context.edges(path, start, carrier.depth), slot.given
            taken = {name for edge in edges for name in identifiers(edge.callee)}
            stem = "prefix" if as_prefix else "scope" if "scope" in slot.keyword else "name"
            name = next(
                n
                for n in (stem, f"{edges[-1].callee.name.strip('_')}_{stem}")
                if n not in taken or n != stem
            )
            old = operand(slot.source, given) if given else quoted(slot.source, carrier.default)
            if as_prefix:
                label = (
                    label
                    if label.is_index or not label.text.isdigit()
                    else Label(edges[0].callee.name.strip("_") + label.text)
                )
                thread(
                    editor,
                    edges,
                    name,
                    quoted(slot.source, ""),
                    naming.literal(context, slot, "_", label, False),
                )
                set_argument(editor, slot, f"{name} + {old}")
            elif given is None or isinstance(given, ast.Constant):
                thread(
                    editor,
                    edges,
                    name,
                    old,
                    naming.renamed(context, slot, carrier.default, label, carrier.is_whole_name),
                )
                set_argument(editor, slot, name)
            else:
                raise Declined("the name is computed")


def wrap_in_scope(context: RepairContext, editor: Editor, plain: bool = False) -> None:
    for copy, label in _moving(context, editor, plain):
        source, depth = context.source(copy.step), len(copy.prefix) - 1
        is_for = context.violation.in_loop and isinstance(context.node(copy.step), ast.For)
        if context.violation.in_loop and not is_for:
            raise Declined("a comprehension cannot hold a `with` block")
        nodes = [context.node(access.path[depth + is_for]) for access in copy.accesses]
        stem = (
            "layer"
            if label.is_index
            else ""
            if not label.text.isdigit()
            else copy.accesses[0].name.split("/")[0]
        )
        name = naming.literal(
            context,
            Argument(source, context.call(copy.accesses[0].path[-1]), ""),
            stem,
            label,
            False,
        )
        add_scope(editor, source, blocks.run_between(source, nodes), name)


def open_name_scope(context: RepairContext, editor: Editor) -> None:
    """A Gluon child takes its parent's prefix only inside the parent's `name_scope()`."""
    inside: dict[ast.AST, list[ast.AST]] = {}
    copy = context.violation.divergences[0][1]
    for access in copy.accesses:
        edges = [
            (n, context.edge(access.path, n)) for n in range(len(copy.prefix) - 1, len(access.path))
        ]
        entries = [(n, edge) for n, edge in edges if edge and edge.callee.name == "__init__"]
        if access.origin is not Origin.GLUON or not entries:
            raise Declined("the layer is not made in a block's constructor")
        depth, edge = entries[-1]
        inside.setdefault(edge.callee, []).append(context.node(access.path[depth + 1]))
        source, receiver = edge.callee_source, edge.parameters[0]
    for nodes in inside.values():
        blocks.wrap(
            editor, source, blocks.run_between(source, nodes), f"with {receiver}.name_scope():"
        )


def strategies(context: RepairContext) -> list[Strategy]:
    title = "Give each its own weights: "
    renames = [
        Strategy(title + "name them apart", partial(rename_in_place, choice=n)) for n in (0, 1, 99)
    ]
    plainly = Strategy(title + "name them apart", partial(rename_in_place, choice=0, plain=True))
    follow = Strategy(title + "use the name that is passed", follow_the_neighbours, True)
    passed = [
        Strategy(title + "pass a name", partial(pass_a_name, as_prefix=p)) for p in (False, True)
    ]
    renames.append(plainly)
    if context.violation.in_loop:
        renames.insert(0, Strategy(title + "name them apart", passes.rename_in_table))
    # Both of these rename the first copy too, so they lead only where the author plainly wanted it.
    opened = Strategy(title + "open the scope that is passed", open_ignored_argument, True)
    unread, followed = _passed_name_is(context)
    if context.violation.accesses[0].origin is Origin.OBJECT:
        return [*[follow] * (unread or followed), *renames, *passed, follow]
    if context.violation.framework != TENSORFLOW:
        nest = Strategy(title + "open `name_scope()`", open_name_scope, True)
        return [nest, *[follow] * (unread or followed), *renames, *passed, follow]
    honour = Strategy(title + "turn the name scope into a variable scope", honour_name_scopes, True)
    wraps = [
        Strategy(title + "open a scope for each", partial(wrap_in_scope, plain=p))
        for p in (False, True)
    ]
    has_bystanders = _name_scopes_hold_others(context)
    leading = [*[honour] * (not has_bystanders), *[opened] * unread, *[follow] * followed]
    if context.violation.in_loop:
        renames.insert(
            1, Strategy(title + "let each object count its scope", passes.count_instances)
        )
    return [*leading, *renames, passed[0], *wraps, passed[1], honour, opened, follow]


def _name_scopes_hold_others(context: RepairContext) -> bool:
    """Whether a variable that is no part of the fault would be renamed with them."""
    opened = {
        step.site
        for copy in context.violation.divergences[0][1:]
        for step in copy.accesses[0].path[len(copy.prefix) - 1 :]
        if context.opened(step, "name_scope")
    }
    return any(
        step.site in opened
        for access in context.trace.accesses
        if access.time < context.violation.time and access.name not in context.violation.names
        if access.origin is Origin.STORE
        for step in access.path
    )


def _passed_name_is(context: RepairContext) -> tuple[bool, bool]:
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
        unread = unread or bool(edge and not any(name in names_in(s) for s in edge.callee.body))
        followed = followed or any(
            value in other and other not in context.violation.names for other in names
        )
    return unread, followed
