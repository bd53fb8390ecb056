"""Sharing in TensorFlow: an explicit `reuse`, threaded through to where it is needed."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Callable, Container, Iterable, Iterator
from contextlib import suppress
from functools import partial
from itertools import groupby, pairwise
from typing import Any

import libcst as cst

from codemods import reuse
from codemods.calls import Argument, set_argument, switch_flag_off, thread
from codemods.core.build import Part, quoted
from codemods.core.editor import Editor, spans_cells
from codemods.core.imports import tensorflow_name
from codemods.core.names import is_later_pass
from codemods.core.nodes import (
    Declined,
    Expression,
    Node,
    Statement,
    dotted,
    positional,
    read_names,
    text_of,
)
from codemods.scope import swap_scope_kind
from rewrite.evidence import words
from rewrite.evidence.words import words_in
from rewrite.frameworks import tensorflow
from rewrite.model.duplicate import Duplicate
from rewrite.model.flow import Instance
from rewrite.model.kinds import StepKind
from rewrite.model.trace import (
    CallPath,
    Origin,
    Reuse,
    Site,
    Step,
    VariableAccess,
    is_exact,
    within,
)
from rewrite.repairs import hoisting
from rewrite.repairs.context import RepairContext, Strategy

Context = RepairContext[Duplicate]
FLAG = "reuse"
_MOST_BETWEEN = 2  # statements that need no reuse, between two that one block covers
_MOST_THREADED = 6  # calls; for more, one block around the later use reads better
_LONG_BLOCK = 5  # lines; in a longer loop or `with`, only the statements that need it are wrapped
Use = tuple[Instance, list[CallPath], list[CallPath]]  # with what it reuses, and what it creates
Apply = Callable[[Context, Editor], None]


def flag_for(context: Context, editor: Editor, copy: Instance) -> Expression:
    """An expression, at the divergence, that is true for every copy but the first."""
    if context.violation.in_loop:
        if not (route := copy.accesses[0].path[len(copy.prefix) :]):
            raise Declined("no call or loop tells the uses apart")
        use = context.node(route[0])
        return is_later_pass(editor, context.node(copy.step), use)
    first = context.node(context.violation.divergences[0][0].step)
    for branch in context.code.ancestors(first):
        if isinstance(branch, cst.If) and not branch.orelse:
            if not context.code.contains(branch, context.node(copy.step)):
                raise Declined(f"the first use is made only if {context.code.place(branch)} holds")
    return cst.Name("True")


def automatic(editor: Editor, near: Node) -> str:
    return f"{tensorflow_name(editor, near)}.AUTO_REUSE"


def _later_copies(context: Context) -> Iterator[tuple[Instance, list[VariableAccess]]]:
    """The copies after the first, each with all of its accesses that should be shared."""
    for divergence in context.violation.divergences:
        for copy in divergence[1:]:
            span = context.flow.span(copy.prefix, copy.time)
            yield (
                copy,
                [r for r in context.expectation.share if r in copy.accesses or r.time in span],
            )


def flag_slot(context: Context, access: VariableAccess, start: int) -> tuple[int, Argument]:
    """The outermost scope or layer from `start` on that takes a `reuse` argument."""
    path = access.path
    for depth in range(start, len(path)):
        if any(within(other.path, path[: depth + 1]) for other in context.kept):
            continue
        for call in context.opened(path[depth], tensorflow.VARIABLE_SCOPE):
            return depth, Argument(call, *tensorflow.REUSE)
    if access.api not in tensorflow.LAYERS and access.api not in tensorflow.REPEATERS:
        raise Declined("no scope or layer on the way to the variable takes `reuse`")
    return len(path) - 1, Argument(context.call(path[-1]), FLAG)


def pass_flag(context: Context, editor: Editor) -> None:
    firsts = (*context.violation.divergences[0][0].accesses, *context.expectation.share.values())
    first_sites = {step.site for access in firsts for step in access.path}
    for copy, accesses in _later_copies(context):
        start = len(copy.prefix) - 1
        for access in accesses:
            depth, slot = flag_slot(context, access, start)
            if arrived := _unheeded_flag(context, access, start, depth):
                edges = context.edges(access.path, arrived[0], depth)
                thread(editor, edges, FLAG, "None", arrived[1])
                reuse.set_flag(editor, slot, FLAG if edges else arrived[1])
                continue
            edges, flag = context.edges(access.path, start, depth), flag_for(context, editor, copy)
            is_own = access.path[depth].site not in first_sites
            if (
                is_own
                and dotted(flag) == "True"
                and not any(FLAG in edge.parameters for edge in edges)
            ):
                edges = []
            if (
                edges
                and edges[0].slot(FLAG).given is not None
                and not _asks_for_reuse(context, access, start)
            ):
                reuse.set_flag(editor, edges[0].slot(FLAG), flag)
            thread(editor, edges, FLAG, "None", flag)
            if not (edges and reuse.is_switched_by(context.code, slot.call, FLAG)):
                reuse.set_flag(editor, slot, FLAG if edges else flag)
    first = context.violation.divergences[0][0]
    edge = context.edge(first.accesses[0].path, len(first.prefix) - 1)
    is_unheeded = first.accesses[0].reuse is Reuse.OFF
    if edge and is_unheeded and dotted(edge.slot(FLAG).given) == "True":
        switch_flag_off(editor, edge.slot(FLAG))


def _inner_calls_without_a_flag(context: Context) -> int:
    """How many would have to hand `reuse` on, below a function that does not take it yet.

    Inside a scope they are not counted: a block there would put the tensors in a further one.
    """
    calls, around = set(), context.violation.copies[0].prefix[:-1]
    if any(context.opened(step, tensorflow.VARIABLE_SCOPE) for step in around):
        return 0
    for copy, accesses in _later_copies(context):
        start = len(copy.prefix) - 1
        for access in accesses:
            with suppress(Declined):
                depth, slot = flag_slot(context, access, start)
                edges = context.edges(access.path, start, depth)
                if not (edges and FLAG in edges[0].parameters):
                    slots = (*(edge.slot(FLAG) for edge in edges), slot)
                    calls |= {one.call for one in slots[1:] if one.given is None}
    return len(calls)


def _unheeded_flag(
    context: Context, access: VariableAccess, start: int, end: int
) -> tuple[int, str] | None:
    """A parameter that says `reuse` to this copy alone, and is never read: its depth and name."""
    first = context.expectation.share[access].path
    earlier = [context.trace.arguments.get(first[:n], {}) for n in range(start + 1, len(first))]
    for depth in reversed(range(start, end)):
        edge = context.edge(access.path, depth)
        for name, value in context.trace.arguments.get(access.path[: depth + 1], {}).items():
            if edge and value is True and words_in(name) & words.REUSE:
                is_opt_in = dotted(edge.default(name)) != "True"  # or else all callers would reuse
                if is_opt_in and name not in read_names(edge.callee.body):
                    return None if any(given.get(name) for given in earlier) else (depth + 1, name)
    return None


def _asks_for_reuse(context: Context, access: VariableAccess, start: int) -> bool:
    given = (
        context.trace.arguments.get(access.path[:n], {}) for n in range(start + 1, len(access.path))
    )
    return bool(next((arguments[FLAG] for arguments in given if FLAG in arguments), False))


def cover(
    context: RepairContext[Any],
    editor: Editor,
    wanted: list[CallPath],
    unwanted: list[CallPath],
    depth: int,
    flag: Part,
    deeper: int = 0,
    flagged: Container[cst.FunctionDef] = (),
) -> None:
    """Put the statements that lead to `wanted`, and none that leads to `unwanted`, under reuse.

    A statement that leads to both is entered, and the flag goes along as a parameter.
    A function in `flagged` is given the flag: in TensorFlow 1.0 its own False cancels a scope's.
    """
    routes: dict[Site, list[CallPath]] = defaultdict(list)
    for path in wanted:
        routes[path[depth].site].append(path)
    avoided = [
        context.node(path[depth])
        for path in unwanted
        if len(path) > depth and path[depth].site.file == wanted[0][depth].site.file
    ]
    covered = []
    for site, paths in routes.items():
        step, edge = paths[0][depth], context.edge(paths[0], depth)
        statement = context.code.statements(context.node(step))[0]
        mixed = any(context.code.contains(statement, node) for node in avoided)
        goes_on = all(len(path) > depth + 1 for path in paths)
        is_long = statement is context.node(step) and context.length(statement) > _LONG_BLOCK
        wants_inside = (deeper and (edge or step.kind != StepKind.CALL)) or (is_long and goes_on)
        if not mixed and edge and edge.callee in flagged and edge.slot(FLAG).may_add:
            reuse.set_flag(editor, edge.slot(FLAG), flag)
        elif not mixed and not wants_inside:
            covered.append(statement)
        elif goes_on:
            thread(editor, [edge] if edge else [], FLAG, "None", flag)
            inside = [path for path in unwanted if len(path) > depth and path[depth].site == site]
            cover(
                context,
                editor,
                paths,
                inside,
                depth + 1,
                FLAG if edge else flag,
                deeper and deeper - bool(edge),
                flagged,
            )
        else:
            raise Declined("one statement both creates variables and reuses others")
    runs: list[list[Statement]] = []
    for statement in sorted(set(covered), key=context.code.start):
        joined = context.code.run_between([runs[-1][0], statement]) if runs else []
        is_mixed = any(context.code.contains(s, node) for s in joined for node in avoided)
        is_near = bool(joined) and len(joined) - len(runs[-1]) <= _MOST_BETWEEN + 1
        if is_near and not is_mixed and not spans_cells(joined):
            runs[-1] = joined
        else:
            runs.append(context.code.run_between([statement]))
    for run in runs:
        reuse.reenter_scope(editor, run, flag)


def reopen_scope(context: Context, editor: Editor, deeper: int = 0) -> None:
    by_site: dict[Site, Use] = {}
    for copy, accesses in _later_copies(context):
        span = context.flow.span(copy.prefix, copy.time)
        new = [
            r for r in context.trace.accesses if r.time in span and r.creates and r not in accesses
        ]
        entry = by_site.setdefault(copy.step.site, (copy, [], []))
        entry[1].extend(
            access.path for access in accesses if len(copy.prefix) == len(entry[0].prefix)
        )
        entry[2].extend(r.path for r in new if r.origin is not Origin.PLAIN)
    for copy, wanted, unwanted in _joined(context, list(by_site.values())):
        depth, flag = len(copy.prefix) - 1, flag_for(context, editor, copy)
        if isinstance(context.node(copy.step), cst.For) and context.violation.in_loop:
            cover(context, editor, wanted, unwanted, depth + 1, flag, deeper)
        elif context.violation.in_loop:
            cover(context, editor, wanted, unwanted, depth + 1, flag, 1)
        else:
            unwanted += _others_at(context, copy.step, depth)
            cover(context, editor, wanted, unwanted, depth, flag, deeper)


def _joined(context: Context, uses: list[Use]) -> list[Use]:
    """Uses that follow each other line by line go into one block."""
    joined, last = uses[:1], uses[0][0]
    for copy, wanted, unwanted in uses[1:]:
        earlier, later = (context.code.statements(context.node(c.step))[0] for c in (last, copy))
        if (earlier, later) in pairwise(context.code.block(earlier)) and last.prefix[
            :-1
        ] == copy.prefix[:-1]:
            others = _others_at(context, copy.step, len(copy.prefix) - 1)
            joined[-1] = (
                joined[-1][0],
                joined[-1][1] + wanted,
                [*joined[-1][2], *unwanted, *others],
            )
        else:
            joined.append((copy, wanted, unwanted))
        last = copy
    return joined


def _others_at(context: Context, step: Step, depth: int) -> Iterable[CallPath]:
    """Creations by other calls in the statement of `step`, such as the first copy's."""
    prefix = context.violation.divergences[0][0].prefix[:depth]
    statement = context.code.statements(context.node(step))[0]
    later = {
        copy.step.site for divergence in context.violation.divergences for copy in divergence[1:]
    }
    for access in context.trace.accesses:
        other = (
            access.path[depth]
            if access.path[:depth] == prefix and len(access.path) > depth
            else step
        )
        if access.creates and other.site not in later and other.site.file == step.site.file:
            if context.code.contains(statement, context.node(other)):
                yield access.path


def reuse_automatically(context: Context, editor: Editor) -> None:
    """For a number of calls that nothing counts, as under `map` or in a while loop."""
    code, bare = context.code, set[Statement]()
    for copy, accesses in _later_copies(context):
        for access in accesses:
            try:
                slot = flag_slot(context, access, len(copy.prefix) - 1)[1]
                reuse.set_flag(editor, slot, automatic(editor, slot.call))
            except Declined:
                bare.update(context.run_between(access.path[-1:]))
    for block in dict.fromkeys(tuple(code.block(s)) for s in sorted(bare, key=code.start)):
        for run in (list(run) for is_bare, run in groupby(block, bare.__contains__) if is_bare):
            reuse.reenter_scope(editor, run, automatic(editor, run[0]))


def use_store(context: Context, editor: Editor) -> None:
    """Make every `tf.Variable` among the shared ones obey reuse, under the name that it has."""
    for access in {r for r in context.expectation.share.values() if r.origin is Origin.PLAIN}:
        file, call = context.file(access.path[-1]), context.call(access.path[-1])
        for scope in (
            c for step in access.path for c in context.opened(step, tensorflow.VARIABLE_SCOPE)
        ):
            if Argument(scope, "regularizer").given:
                raise Declined(
                    f"`get_variable` would take the regularizer of {context.code.place(scope)}"
                )
        name = Argument(call, "name", 5).given or quoted(file, _only_name(context, access, -1))
        reuse.use_store(editor, call, name)


def pin_names(context: Context, editor: Editor) -> None:
    """Give each unnamed layer the name that it gets the first time."""
    for later, earlier in context.expectation.share.items():
        if later.name == earlier.name or earlier.origin is not Origin.STORE:
            continue
        if slots := [slot for r in (earlier, later) for slot in _unnamed_scopes(context, r)]:
            for slot, default in slots:
                set_argument(editor, slot, default)
        elif earlier.numbered:
            is_object = earlier.api not in tensorflow.LAYERS
            step = (earlier.owner if is_object and earlier.owner else earlier.path)[-1]
            keyword = "name" if is_object else tensorflow.LAYERS[earlier.api].name_argument
            slot = Argument(context.call(step), keyword)
            if slot.given is not None:
                raise Declined("the layer's name is counted by a scope around it")
            set_argument(editor, slot, quoted(context.file(step), _only_name(context, earlier, -2)))


def _unnamed_scopes(
    context: Context, access: VariableAccess
) -> Iterator[tuple[Argument, Expression]]:
    """Where the name would go that a scope in the copy is not given, with its default name."""
    path, start = access.path, context.violation.depth - 1
    for depth in range(start, len(path)):
        for call in context.opened(path[depth], tensorflow.VARIABLE_SCOPE):
            slot, default = Argument(call, "name_or_scope", 0), Argument(call, "default_name", 1)
            if not (text := text_of(default.given)):
                continue
            name = dotted(slot.given)
            edge = context.edge(path, depth - 1) if depth > start else None
            given = context.trace.arguments.get(path[:depth], {})
            if edge and given.get(name, "") is None:
                slot, name = edge.slot(name), dotted(edge.slot(name).given) or "None"
            if name == "None":
                yield slot, quoted(context.code.file(slot.call), text)


def _only_name(context: Context, access: VariableAccess, position: int) -> str:
    alike = [
        e for e in context.expectation.share.values() if e.path[-1].site == access.path[-1].site
    ]
    if len({e.path for e in alike}) > len(context.violation.divergences):
        raise Declined("one line makes several unnamed variables")
    return access.name.split("/")[position]


def restart_counting(context: Context, editor: Editor) -> None:
    """Default names count from where they did once the current scope is entered anew."""
    copy, accesses = next(_later_copies(context))
    depth = len(copy.prefix)
    steps = [access.path[depth] for access in accesses if len(access.path) > depth]
    if not steps:
        raise Declined("the layers are not in a function or loop of their own")
    reuse.reenter_scope(editor, context.run_between(steps))


def reuse_by_scope(context: Context, editor: Editor) -> None:
    """For unnamed layers that one line makes several of, and that no one name can pin."""
    first = context.violation.divergences[0][0]
    unnamed = (r for r in context.flow.accesses_under(first) if r.api in tensorflow.LAYERS)
    calls = dict.fromkeys(context.call(r.path[-1]) for r in unnamed if r.numbered)
    if not (flagged := [call for call in calls if Argument(call, FLAG).given]):
        raise Declined("no layer is given `reuse`")
    reuse.flag_to_scope(editor, flagged)


def use_the_first_scope(context: Context, editor: Editor) -> None:
    """The second use asks under a scope of its own: in place of the first's, or besides."""
    for later, earlier in context.expectation.share.items():
        extra = set(later.name.split("/")) - set(earlier.name.split("/"))
        lacking = set(earlier.name.split("/")) - set(later.name.split("/"))
        for step in later.path:
            for call in context.opened(step, tensorflow.VARIABLE_SCOPE):
                for name in (name for name in positional(call)[:1] if text_of(name) in extra):
                    if len(lacking) == 1 and is_exact(earlier.name):
                        editor.replace(name, quoted(context.file(step), min(lacking)))
                    elif len(call.args) == 1:
                        swap_scope_kind(editor, call, tensorflow.NAME_SCOPE)


def _together(*steps: Apply) -> Apply:
    def apply(context: Context, editor: Editor) -> None:
        for step in steps:
            step(context, editor)

    return apply


def strategies(context: Context) -> list[Strategy[Duplicate]]:
    origins = {later.origin for later in context.expectation.share}
    if Origin.KERAS in origins:
        return hoisting.STRATEGIES
    ways: list[tuple[str, Apply]] = [
        ("Share these weights: pass `reuse`", pass_flag),
        ("Share these weights: re-enter the scope with `reuse`", reopen_scope),
        ("Share these weights: re-enter the scope with `reuse`", partial(reopen_scope, deeper=1)),
        ("Share these weights with AUTO_REUSE", reuse_automatically),
    ]
    if all(later.reuse is not Reuse.OFF for later in context.expectation.share):
        ways = [("Share these weights: make them obey `reuse`", lambda context, editor: None)]
        ways.append(("Share these weights: count default names anew", restart_counting))
        ways.append(("Share these weights: give `reuse` to their scope", reuse_by_scope))
        ways.append(("Share these weights: ask in the first scope", use_the_first_scope))
    elif _inner_calls_without_a_flag(context) > _MOST_THREADED:
        ways[:2] = reversed(ways[:2])
    found = [Strategy(title, _together(way, use_store, pin_names)) for title, way in ways[:-1]]
    found += [Strategy(title, _together(way, use_store)) for title, way in ways[:-1]]
    last = Strategy(ways[-1][0], _together(ways[-1][1], use_store))
    depth = len(context.violation.divergences[0][0].prefix)
    direct = all(
        r.api == tensorflow.GET_VARIABLE and not context.edges(r.path, depth, len(r.path))
        for r in context.expectation.share
    )
    if context.violation.in_loop and direct:
        return [hoisting.STRATEGIES[0], *found, last]
    return [*found, *(hoisting.STRATEGIES if Origin.PLAIN in origins else ()), last]
