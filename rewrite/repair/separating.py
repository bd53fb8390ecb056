"""Separation: a scope, name or prefix for each copy."""

from __future__ import annotations

import ast
from collections.abc import Iterator
from functools import partial
from typing import NamedTuple

from codemods import blocks
from codemods.calls import Slot, set_argument, thread
from codemods.declined import Declined
from codemods.editor import Editor
from codemods.scope import add_scope, swap_scope_kind
from codemods.wording import identifiers, operand, quoted
from rewrite.intent import expectation
from rewrite.intent.pair import words_in
from rewrite.intent.separation import NAME_WORDS
from rewrite.model.fault import Copy
from rewrite.model.trace import TENSORFLOW, Origin, Path, Request
from rewrite.repair import naming, passes
from rewrite.repair.naming import Label
from rewrite.repair.scene import Scene, Strategy
from rewrite.source.syntax import Function, last_name, names_in
from rewrite.tables import mxnet, tensorflow


class _Carrier(NamedTuple):
    """An argument, at `depth` on a path, that becomes part of the variable's name."""

    depth: int
    slot: Slot
    default: str
    is_whole_name: bool = False


def _moving(scene: Scene, editor: Editor, plain: bool = False) -> Iterator[tuple[Copy, Label]]:
    """One copy for each site whose names change, with the label of its group."""
    groups = expectation.groups(scene.fault, scene.decision)
    copies = {c.step.site: c for parting in scene.fault.partings[::-1] for c in parting}
    for number, group in enumerate(groups, 1):
        if number > 1 or scene.fault.in_loop:
            label = naming.label_for(scene, editor, copies[group[0]], number, plain)
            yield from ((copies[site], label) for site in group)


def _path(request: Request) -> Path:
    """A cell or layer that is called directly is named where it is constructed."""
    is_object = request.api in tensorflow.CELLS or request.api in tensorflow.LAYER_CLASSES
    return request.owner if is_object and request.owner else request.path


def _carriers(scene: Scene, request: Request, copy: Copy) -> list[_Carrier]:
    path, found = _path(request), []
    for depth in range(min(len(copy.prefix), len(path)) - 1, len(path)):
        source = scene.source(path[depth])
        for item in scene.opened(path[depth], "variable_scope", "Prefix"):
            if isinstance(call := item.context_expr, ast.Call):
                keyword = "name_or_scope" if request.framework == TENSORFLOW else "prefix"
                found.append(_Carrier(depth, Slot(source, call, keyword, 0), "scope"))
        if hop := scene.hop(path, depth):
            values = scene.trace.arguments.get(path[: depth + 1], {})
            used = {name for statement in hop.callee.body for name in names_in(statement)}
            for name in (p for p in hop.parameters if p in used):
                value = values.get(name, 0)
                in_name = isinstance(value, str) and value and value in request.name
                if in_name or (value is None and words_in(name) & NAME_WORDS):
                    default = str(value or hop.callee.name.strip("_"))
                    found.append(_Carrier(depth, hop.slot(name), default, value == request.name))
            for name in _names_taken_from_keywords(hop.callee):
                found.append(_Carrier(depth, Slot(source, hop.call, name), last_name(hop.call)))
            if (
                request.origin is Origin.GLUON
                and hop.callee.args.kwarg
                and hop.callee.name == "__init__"
            ):
                found.append(_Carrier(depth, Slot(source, hop.call, "prefix"), "block_"))
    table = tensorflow if request.framework == TENSORFLOW else mxnet
    row = (
        ("name", None, request.name.split("/")[-2:][0])
        if path is not request.path
        else table.name_slot(request.api)
    )
    if row and request.origin is not Origin.LOADED:
        slot = Slot(scene.source(path[-1]), scene.call(path[-1]), row[0], row[1])
        default = row[2] or (
            request.name.removesuffix(f"_{request.role}").rstrip("0123456789")
            if request.role
            else "layer_"
        )
        found.append(_Carrier(len(path) - 1, slot, default, request.origin is Origin.EXPLICIT))
    return found


def _names_taken_from_keywords(function: Function) -> Iterator[str]:
    """As in a decorator's `kwargs.pop("scope", ...)`."""
    for call in ast.walk(function) if function.args.kwarg else ():
        if isinstance(call, ast.Call) and last_name(call) in ("pop", "get") and call.args:
            if (key := getattr(call.args[0], "value", None)) in NAME_WORDS:
                yield str(key)


def rename_in_place(scene: Scene, editor: Editor, choice: int, plain: bool = False) -> None:
    """Change a name argument that only this copy passes through."""
    everyone = [c for parting in scene.fault.partings for c in parting]
    for copy, label in _moving(scene, editor, plain):
        others = {
            s.site
            for c in everyone
            if c.step.site != copy.step.site
            for r in c.requests
            for s in _path(r)
        }
        for request in copy.requests:
            path = _path(request)
            own = [
                carrier
                for carrier in _carriers(scene, request, copy)
                if path[carrier.depth].site not in others
                and not (label.is_index and scene.hops(path, len(copy.prefix), carrier.depth))
            ]
            if not own:
                raise Declined("the name is written in code that every copy runs")
            chosen = own[min(choice, len(own) - 1)]
            set_argument(
                editor,
                chosen.slot,
                naming.renamed(scene, chosen.slot, chosen.default, label, chosen.is_whole_name),
            )


def honour_name_scopes(scene: Scene, editor: Editor) -> None:
    for copy, _ in _moving(scene, Editor()):
        for request in copy.requests:
            steps = request.path[len(copy.prefix) - 1 :]
            items = [(step, item) for step in steps for item in scene.opened(step, "name_scope")]
            if not items:
                raise Declined("no name scope tells the copies apart")
            swap_scope_kind(editor, scene.source(items[0][0]), items[0][1], "variable_scope")


def _differing_names(scene: Scene, request: Request) -> Iterator[tuple[int, str]]:
    """Where a string argument differs between the first two copies: depth and parameter."""
    first = scene.fault.partings[0][0]
    twin = next((r for r in first.requests if r.path[-1].site == request.path[-1].site), None)
    for depth in reversed(range(len(first.prefix), len(request.path) if twin else 0)):
        ours, theirs = (
            scene.trace.arguments.get(r.path[:depth], {}) for r in (request, twin or request)
        )
        named = [
            n
            for n, value in ours.items()
            if isinstance(value, str) and value != theirs.get(n, None)
        ]
        yield from ((depth, n) for n in sorted(named, key=lambda n: not words_in(n) & NAME_WORDS))


def open_ignored_argument(scene: Scene, editor: Editor) -> None:
    requests = scene.fault.partings[0][1].requests
    depth, name = next(_differing_names(scene, requests[0]), (0, ""))
    hop = scene.hop(requests[0].path, depth - 1) if name else None
    if not hop or not words_in(name) & NAME_WORDS:
        raise Declined("no name is passed and ignored")
    source = hop.callee_source
    nodes = [
        scene.node(r.path[depth]) for r in requests if r.path[:depth] == requests[0].path[:depth]
    ]
    defaults = hop.callee.args.defaults
    optional = name in hop.parameters[len(hop.parameters) - len(defaults) :]
    unnamed = (
        optional
        and getattr(defaults[hop.parameters.index(name) - len(hop.parameters)], "value", 0) is None
    )
    scope = f"{name} or {quoted(source, hop.callee.name.strip('_'))}" if unnamed else name
    add_scope(editor, source, blocks.run_between(source, nodes), scope)


def follow_the_neighbours(scene: Scene, editor: Editor) -> None:
    """Put the name that the function is given in front of the constant one."""
    copy = scene.fault.partings[0][1]
    for request in copy.requests:
        for depth, name in _differing_names(scene, request):
            near = [
                c
                for c in _carriers(scene, request, copy)
                if c.depth >= depth and not scene.hops(request.path, depth, c.depth)
            ]
            if near:
                slot, given = near[0].slot, near[0].slot.given
                gap = (
                    ""
                    if str(scene.trace.arguments[request.path[:depth]][name]).endswith(("_", "/"))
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


def pass_a_name(scene: Scene, editor: Editor, as_prefix: bool) -> None:
    """Make the name a parameter, whose default is the name that the first copy has."""
    for copy, label in _moving(scene, editor):
        start = len(copy.prefix) - 1
        chosen = {}
        for request in copy.requests:
            inner = [
                c
                for c in _carriers(scene, request, copy)
                if scene.hops(request.path, start, c.depth)
            ]
            if not inner:
                raise Declined("no argument names the variable")
            chosen[inner[0].slot] = (request.path, inner[0])
        if not as_prefix and len(chosen) > 1:
            raise Declined("the copy has several names")
        for slot, (path, carrier) in chosen.items():
            hops, given = scene.hops(path, start, carrier.depth), slot.given
            taken = {name for hop in hops for name in identifiers(hop.callee)}
            stem = "prefix" if as_prefix else "scope" if "scope" in slot.keyword else "name"
            name = next(
                n
                for n in (stem, f"{hops[-1].callee.name.strip('_')}_{stem}")
                if n not in taken or n != stem
            )
            old = operand(slot.source, given) if given else quoted(slot.source, carrier.default)
            if as_prefix:
                label = (
                    label
                    if label.is_index or not label.text.isdigit()
                    else Label(hops[0].callee.name.strip("_") + label.text)
                )
                thread(
                    editor,
                    hops,
                    name,
                    quoted(slot.source, ""),
                    naming.literal(scene, slot, "_", label, False),
                )
                set_argument(editor, slot, f"{name} + {old}")
            elif given is None or isinstance(given, ast.Constant):
                thread(
                    editor,
                    hops,
                    name,
                    old,
                    naming.renamed(scene, slot, carrier.default, label, carrier.is_whole_name),
                )
                set_argument(editor, slot, name)
            else:
                raise Declined("the name is computed")


def wrap_in_scope(scene: Scene, editor: Editor, plain: bool = False) -> None:
    for copy, label in _moving(scene, editor, plain):
        source, depth = scene.source(copy.step), len(copy.prefix) - 1
        is_for = scene.fault.in_loop and isinstance(scene.node(copy.step), ast.For)
        if scene.fault.in_loop and not is_for:
            raise Declined("a comprehension cannot hold a `with` block")
        nodes = [scene.node(request.path[depth + is_for]) for request in copy.requests]
        stem = (
            "layer"
            if label.is_index
            else ""
            if not label.text.isdigit()
            else copy.requests[0].name.split("/")[0]
        )
        name = naming.literal(
            scene, Slot(source, scene.call(copy.requests[0].path[-1]), ""), stem, label, False
        )
        add_scope(editor, source, blocks.run_between(source, nodes), name)


def open_name_scope(scene: Scene, editor: Editor) -> None:
    """A Gluon child takes its parent's prefix only inside the parent's `name_scope()`."""
    inside: dict[ast.AST, list[ast.AST]] = {}
    copy = scene.fault.partings[0][1]
    for request in copy.requests:
        hops = [
            (n, scene.hop(request.path, n)) for n in range(len(copy.prefix) - 1, len(request.path))
        ]
        entries = [(n, hop) for n, hop in hops if hop and hop.callee.name == "__init__"]
        if request.origin is not Origin.GLUON or not entries:
            raise Declined("the layer is not made in a block's constructor")
        depth, hop = entries[-1]
        inside.setdefault(hop.callee, []).append(scene.node(request.path[depth + 1]))
        source, receiver = hop.callee_source, hop.parameters[0]
    for nodes in inside.values():
        blocks.wrap(
            editor, source, blocks.run_between(source, nodes), f"with {receiver}.name_scope():"
        )


def strategies(scene: Scene) -> list[Strategy]:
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
    if scene.fault.in_loop:
        renames.insert(0, Strategy(title + "name them apart", passes.rename_in_table))
    # Both of these rename the first copy too, so they lead only where the author plainly wanted it.
    opened = Strategy(title + "open the scope that is passed", open_ignored_argument, True)
    unread, followed = _passed_name_is(scene)
    if scene.fault.requests[0].origin is Origin.OBJECT:
        return [*[follow] * (unread or followed), *renames, *passed, follow]
    if scene.fault.framework != TENSORFLOW:
        nest = Strategy(title + "open `name_scope()`", open_name_scope, True)
        return [nest, *[follow] * (unread or followed), *renames, *passed, follow]
    honour = Strategy(title + "turn the name scope into a variable scope", honour_name_scopes, True)
    wraps = [
        Strategy(title + "open a scope for each", partial(wrap_in_scope, plain=p))
        for p in (False, True)
    ]
    has_bystanders = _name_scopes_hold_others(scene)
    leading = [*[honour] * (not has_bystanders), *[opened] * unread, *[follow] * followed]
    if scene.fault.in_loop:
        renames.insert(
            1, Strategy(title + "let each object count its scope", passes.count_instances)
        )
    return [*leading, *renames, passed[0], *wraps, passed[1], honour, opened, follow]


def _name_scopes_hold_others(scene: Scene) -> bool:
    """Whether a variable that is no part of the fault would be renamed with them."""
    opened = {
        step.site
        for copy in scene.fault.partings[0][1:]
        for step in copy.requests[0].path[len(copy.prefix) - 1 :]
        if scene.opened(step, "name_scope")
    }
    return any(
        step.site in opened
        for request in scene.trace.requests
        if request.time < scene.fault.time and request.name not in scene.fault.names
        if request.origin is Origin.STORE
        for step in request.path
    )


def _passed_name_is(scene: Scene) -> tuple[bool, bool]:
    """Whether the name that the calls pass is never read, and whether other weights bear it."""
    copy = scene.fault.partings[0][1]
    path = copy.requests[0].path
    names = [r.name for r in scene.flow.requests_under(copy) if not r.is_input]
    unread = followed = False
    for depth, name in _differing_names(scene, copy.requests[0]):
        hop, value = scene.hop(path, depth - 1), str(scene.trace.arguments[path[:depth]][name])
        unread = unread or bool(hop and not any(name in names_in(s) for s in hop.callee.body))
        followed = followed or any(
            value in other and other not in scene.fault.names for other in names
        )
    return unread, followed
