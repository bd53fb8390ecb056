"""Separation: a scope, name or prefix for each copy."""

from __future__ import annotations

import itertools
import re
from collections.abc import Iterator
from functools import partial

import libcst as cst

from codemods.calls import set_argument, thread
from codemods.core import build
from codemods.core.build import Part, added, quoted
from codemods.core.editor import Editor
from codemods.core.names import (
    count_one_further,
    identifiers,
    loop_index,
    repeat_number,
    repeat_suffix,
)
from codemods.core.nodes import (
    Declined,
    dotted,
    is_constant,
    parameters,
    reads,
    term,
    text_of,
    walk,
)
from codemods.scope import add_scope, move_into_scope_above, swap_scope_kind
from rewrite.evidence import words
from rewrite.frameworks import tensorflow
from rewrite.model import pairing
from rewrite.model.duplicate import Duplicate
from rewrite.model.flow import Instance
from rewrite.model.kinds import StepKind
from rewrite.model.trace import TENSORFLOW, CallPath, Origin, Step, is_exact, readable
from rewrite.repairs import collecting, naming, objects, passed_names, passes
from rewrite.repairs.carriers import carriers, naming_path
from rewrite.repairs.context import RepairContext, Strategy, for_one_slip
from rewrite.repairs.naming import Label

Context = RepairContext[Duplicate]


def _moving(
    context: Context, editor: Editor, plain: bool = False
) -> Iterator[tuple[Instance, Label]]:
    """One copy for each site whose names change, with the label of its group."""
    groups = pairing.groups(context.violation, context.decision)
    copies = {
        c.step.site: c for divergence in context.violation.divergences[::-1] for c in divergence
    }
    labeller = naming.Labeller(context, editor)
    for number, group in enumerate(groups, 1):
        if number > 1 or context.violation.in_loop:
            label = labeller.label(copies[group[0]], number, plain)
            yield from ((copies[site], label) for site in group)


def rename_in_place(
    context: Context,
    editor: Editor,
    choice: int,
    plain: bool = False,
    keeps_first: bool = False,
    alone: bool = False,
) -> None:
    """Change a name argument that only this copy passes through."""
    everyone = [c for divergence in context.violation.divergences for c in divergence]
    for copy, label in _moving(context, editor, plain):
        others = {
            s.site
            for c in everyone
            if c.step.site != copy.step.site
            for r in c.accesses
            for s in naming_path(r)
        }
        for access in copy.accesses:
            path = naming_path(access)
            own = [
                carrier
                for carrier in carriers(context, access, copy)
                if path[carrier.depth].site not in others
                and not (label.is_index and context.edges(path, len(copy.prefix), carrier.depth))
            ]
            if not own:
                raise Declined("the name is written in code that every copy runs")
            chosen = own[min(choice, len(own) - 1)]
            if alone and not _is_a_networks_name(context, path, chosen.depth):
                raise Declined("the name is one layer's")
            own_label = label._replace(stands_alone=alone)
            new = naming.renamed(
                context, chosen.slot, chosen.default, own_label, chosen.is_whole_name
            )
            if keeps_first:
                index, first = loop_index(editor, context.node(copy.step))
                old = chosen.slot.given or quoted(context.file(copy.step), chosen.default)
                parts: dict[str, Part] = {
                    "old": term(old),
                    "index": index,
                    "first": first,
                    "new": new,
                }
                new = build.expression("{old} if {index} == {first} else {new}", **parts)
            set_argument(editor, chosen.slot, new)


def _is_a_networks_name(context: Context, path: CallPath, depth: int) -> bool:
    """It is passed to a function that may pick variables by it, and the copies are no stack."""
    first, second = map(context.flow.body, context.violation.divergences[0][:2])
    return bool(context.edge(path, depth)) and not context.flow.leads(first, second - first)


def count_on(context: Context, editor: Editor) -> None:
    """A loop's first pass takes the number that the statement before the loop has."""
    _, copy, *others = context.violation.divergences[0]
    if others or copy.step.iteration:
        raise Declined("the name is not taken by a loop's first pass")
    if _may_run_into_a_later_number(context, copy):
        raise Declined("a longer loop would reach a number that is written after it")
    for access in copy.accesses:
        near = (
            c.slot.given for c in carriers(context, access, copy) if c.depth == len(copy.prefix)
        )
        if not (name := next(near, None)):
            raise Declined("no name is written in the loop")
        count_one_further(editor, context.node(copy.step), name)


def _may_run_into_a_later_number(context: Context, copy: Instance) -> bool:
    bounds = getattr(getattr(context.node(copy.step), "iter", None), "args", ())
    if all(is_constant(bound.value) for bound in bounds):
        return False
    unnumbered = partial(re.sub, r"\d+", "#")
    stems = {unnumbered(access.name) for access in copy.accesses}
    own = {one.step.site for one in context.violation.divergences[0]}  # in an outer loop too
    return any(
        access.time > copy.accesses[0].time
        and unnumbered(access.name) in stems
        and own.isdisjoint(step.site for step in access.path)
        for access in context.trace.accesses
    )


def indent_into_scope(context: Context, editor: Editor) -> None:
    """Each copy opens a scope of its own, and makes the variable just after leaving it."""
    copy, reason = (
        context.violation.divergences[0][1],
        Declined("the variable is made by no callee"),
    )
    for step in copy.accesses[0].path[len(copy.prefix) :]:
        for statement in context.code.statements(context.node(step))[:2]:
            try:
                return move_into_scope_above(editor, statement)
            except Declined as declined:
                reason = declined
    raise reason


def number_the_repeats(context: Context, editor: Editor) -> None:
    """Only some passes make it, so the loop's index does not tell which of them is the first."""
    copy = context.violation.divergences[0][1]
    depth = len(copy.prefix)
    if copy.step.kind != StepKind.LOOP:
        raise Declined("the uses are no passes of a loop")
    run = context.run_between([access.path[depth] for access in copy.accesses])
    numbers = [_number_in_names(context, access.path, depth) for access in copy.accesses]
    if (first := numbers[0]) and all(n and n[1].value == first[1].value for n in numbers):
        count = repeat_number(editor, context.node(copy.step), run, *first)
        for _, number in filter(None, numbers):
            editor.replace(number, cst.Name(count))
        return
    suffix = repeat_suffix(editor, context.node(copy.step), run)
    for access in copy.accesses:
        near = [c for c in carriers(context, access, copy) if c.depth == depth]
        if not near or near[0].is_whole_name or not (given := near[0].slot.given):
            raise Declined("no name is written in the loop")
        set_argument(editor, near[0].slot, added(given, suffix))


def _number_in_names(
    context: Context, path: CallPath, depth: int
) -> tuple[str, cst.Integer] | None:
    """A parameter that goes into names and nothing else, and the number that the call gives."""
    if not (edge := context.edge(path, depth)):
        return None
    naming = (a for a in walk(edge.callee, cst.Arg) if dotted(a.keyword) in words.NAME)
    in_names = {read for item in naming for read in reads(item)}
    for name in edge.parameters:
        uses = {read for read in reads(edge.callee.body) if read.value == name}
        if isinstance(given := edge.slot(name).given, cst.Integer) and uses and uses <= in_names:
            return name, given
    return None


def honour_name_scopes(context: Context, editor: Editor) -> None:
    for copy, _ in _moving(context, Editor(context.code)):
        for access in copy.accesses:
            steps = access.path[len(copy.prefix) - 1 :]
            items = [call for step in steps for call in context.opened(step, tensorflow.NAME_SCOPE)]
            if not items:
                raise Declined("no name scope tells the copies apart")
            swap_scope_kind(editor, items[0], tensorflow.VARIABLE_SCOPE)


def pass_a_name(context: Context, editor: Editor, as_prefix: bool) -> None:
    """Make the name a parameter, whose default is the name that the first copy has."""
    for copy, label in _moving(context, editor):
        start = len(copy.prefix) - 1
        chosen = {}
        for access in copy.accesses:
            inner = [
                c
                for c in carriers(context, access, copy)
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
            usual = (word for word in ("prefix", "scope") if word in slot.keyword)
            stem = "prefix" if as_prefix else next(usual, "name")
            name = next(
                n
                for n in (stem, f"{edges[-1].name.strip('_')}_{stem}")
                if n not in taken or n != stem
            )
            file = context.code.file(slot.call)
            old = given or quoted(file, carrier.default)
            if as_prefix:
                label = (
                    label
                    if label.is_index or not label.text.isdigit()
                    else Label(edges[0].name.strip("_") + label.text)
                )
                thread(
                    editor,
                    edges,
                    name,
                    quoted(file, ""),
                    naming.literal(context, slot.call, "_", label),
                )
                set_argument(editor, slot, added(name, old))
                collecting.put_in_front(context, editor, edges[-1].callee, name)
            elif given is None or is_constant(given):
                new = naming.renamed(context, slot, carrier.default, label, carrier.is_whole_name)
                thread(editor, edges, name, old, new)
                set_argument(editor, slot, name)
                collecting.follow(context, editor, edges[-1].callee, text_of(old) or "", name)
            else:
                raise Declined("the name is computed")


def wrap_in_scope(context: Context, editor: Editor, plain: bool = False) -> None:
    for copy, label in _moving(context, editor, plain):
        depth = len(copy.prefix) - 1
        is_for = context.violation.in_loop and isinstance(context.node(copy.step), cst.For)
        if context.violation.in_loop and not is_for:
            raise Declined("a comprehension cannot hold a `with` block")
        while not is_for and context.opened(copy.accesses[0].path[depth], tensorflow.NAME_SCOPE):
            if len({access.path[depth] for access in copy.accesses}) > 1:
                break
            depth += 1  # the block may hold other layers, which need no new name
        run = context.run_between([access.path[depth + is_for] for access in copy.accesses])
        top = copy.accesses[0].name.split("/")[0] if label.text.isdigit() else ""
        top = top if is_exact(top) else readable(top).replace("…", "").strip("_") or "part"
        add_scope(
            editor,
            run,
            naming.literal(context, run[0], label.item if label.is_index else top, label),
        )


def open_name_scope(context: Context, editor: Editor) -> None:
    """A Gluon child takes its parent's prefix only inside the parent's `name_scope()`."""
    inside: dict[cst.FunctionDef, list[Step]] = {}
    copy = context.violation.divergences[0][1]
    for access in copy.accesses:
        edges = [
            (n, context.edge(access.path, n)) for n in range(len(copy.prefix) - 1, len(access.path))
        ]
        entries = [(n, edge) for n, edge in edges if edge and edge.name == "__init__"]
        if access.origin is not Origin.GLUON or not entries:
            raise Declined("the layer is not made in a block's constructor")
        depth, edge = entries[-1]
        inside.setdefault(edge.callee, []).append(access.path[depth + 1])
    for constructor, steps in inside.items():
        scope = build.call(f"{next(iter(parameters(constructor)))}.name_scope")
        editor.wrap(context.run_between(steps), build.opening(scope))


def strategies(context: Context) -> list[Strategy[Duplicate]]:
    title = "Give each its own weights: "
    renames = [
        Strategy(title + "name them apart", partial(rename_in_place, choice=n)) for n in (0, 1, 99)
    ]
    plainly = Strategy(title + "name them apart", partial(rename_in_place, choice=0, plain=True))
    follow = for_one_slip(
        title + "use the name that is passed", passed_names.follow_the_neighbours, True
    )
    passed = [
        Strategy(title + "pass a name", partial(pass_a_name, as_prefix=p)) for p in (False, True)
    ]
    alone = Strategy(title + "name them apart", partial(rename_in_place, choice=0, alone=True))
    renames += [plainly, alone]
    if not context.violation.in_loop and context.violation.copies[-1].step.kind == StepKind.LOOP:
        renames.insert(0, Strategy(title + "count on from the one before", count_on, True))
    if context.violation.in_loop:
        renames.insert(0, for_one_slip(title + "name them apart", passes.rename_in_table))
        renames.insert(
            0,
            for_one_slip(title + "do not rebind the scope", passes.drop_rebinding),
        )
        keeping = partial(rename_in_place, choice=0, keeps_first=True)
        renames.append(Strategy(title + "number the later ones", keeping))
        renames.append(for_one_slip(title + "number the later ones", number_the_repeats))
    # Both of these rename the first copy too, so they lead only where the author plainly wanted it.
    opened = for_one_slip(
        title + "open the scope that is passed", passed_names.open_ignored_argument, True
    )
    unread, followed = passed_names.how_it_is_used(context)
    twin = for_one_slip(title + "call the object that is left over", objects.call_the_twin, True)
    given = for_one_slip(title + "use the name that is passed", passed_names.use_the_passed_name)
    early = [twin, given, follow] if unread or followed else [twin, given]
    if context.violation.accesses[0].origin is Origin.OBJECT:
        counted = for_one_slip(
            title + "let Keras count the names", objects.drop_the_fixed_name, True
        )
        return [counted, *early, *renames, *passed, follow]
    if context.violation.framework != TENSORFLOW:
        nest = for_one_slip(title + "open `name_scope()`", open_name_scope, True)
        return [nest, *early, *renames, *passed, follow]
    honour = for_one_slip(
        title + "turn the name scope into a variable scope", honour_name_scopes, True
    )
    wraps = [
        Strategy(title + "open a scope for each", partial(wrap_in_scope, plain=p))
        for p in (False, True)
    ]
    wraps = [] if context.kept else wraps
    has_bystanders = not context.expectation.has_siblings and _name_scopes_hold_others(context)
    # In a loop the first copy is renamed anyway.
    collects = context.violation.in_loop and bool(context.expectation.collecting)
    opens = unread or (collects and passed_names.is_only_a_name(context))
    leading = itertools.compress((honour, opened, follow), (not has_bystanders, opens, followed))
    if context.violation.in_loop:
        renames.insert(
            1,
            for_one_slip(title + "let each object count its scope", passes.count_instances),
        )
    indent = for_one_slip(title + "make it inside the scope above", indent_into_scope, True)
    return [
        twin,
        given,
        *leading,
        *renames,
        indent,
        passed[0],
        *wraps,
        passed[1],
        honour,
        opened,
        follow,
    ]


def _name_scopes_hold_others(context: Context) -> bool:
    """Whether a variable that is no part of the fault would be renamed with them."""
    opened = {
        step.site
        for copy in context.violation.divergences[0][1:]
        for step in copy.accesses[0].path[len(copy.prefix) - 1 :]
        if context.opened(step, tensorflow.NAME_SCOPE)
    }
    first = context.violation.divergences[0][0].accesses[0].path
    by_the_caller = {step.site for step in first}  # both run it; its unnamed layers are theirs
    return bool(opened) and any(
        step.site in opened and not (access.numbered and step.site in by_the_caller)
        for access in context.trace.accesses
        if access.time < context.violation.time and access.name not in context.violation.names
        if access.origin is Origin.STORE
        for step in access.path
    )
