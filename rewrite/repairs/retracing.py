"""A tf.function for each model."""

from __future__ import annotations

import ast
from collections import defaultdict
from collections.abc import Container, Iterator
from itertools import pairwise

import libcst as cst

from codemods import functions
from codemods.core.editor import Editor
from codemods.core.nodes import Declined, Statement, dotted, targets_of
from rewrite.model.kinds import StepKind
from rewrite.model.trace import CallPath, Site, Step, VariableAccess, common_prefix
from rewrite.model.violations import Recreation
from rewrite.repairs.context import RepairContext, Strategy
from rewrite.source.captures import Capture, Key, bound_beside, captures
from rewrite.source.syntax import Syntax
from rewrite.source.usage import place

Context = RepairContext[Recreation]
Places = dict[cst.Call, Statement | set[str]]


def renew_for_each_model(context: Context, editor: Editor) -> None:
    holder = next(
        r.holder for r in context.violation.sample.callbacks if r.depth == context.violation.start
    )
    calls: dict[CallPath, VariableAccess] = {}
    for access in context.violation.accesses:
        depth = next(r.depth for r in access.callbacks if r.holder == holder)
        calls[access.path[:depth]] = access
    file = context.violation.site.file
    if any(path[-1].site.file != file for path in calls):
        raise Declined("the function is called from several files")
    own: Places = {context.call(path[-1]): _own_stretch(context, path, calls) for path in calls}
    edge = context.edge(context.violation.sample.path, context.violation.maker)
    stale = list(_left_with_the_first_model(context, own))
    every = next((places for _, places in stale if not places.keys().isdisjoint(own)), own)
    functions.trace_each(editor, every, edge.callee if edge else None)
    for function, places in stale:
        if places is not every:
            functions.trace_each(editor, places, function)


def _left_with_the_first_model(
    context: Context, own: Places
) -> Iterator[tuple[cst.FunctionDef | None, Places]]:
    """A test step that reads a global `model` makes no variable, and so would raise no error."""
    keys = _bound_with_the_models(context)
    last_made = max(access.time for access in context.violation.accesses)
    files = {step.site.file for node in context.trace.nodes for step in node.path}
    for home in map(context.workspace.syntax, sorted(files)):
        for capture in captures(home, keys):
            entries = _entries(context, home, capture)
            if entries and min(entries.values()) > last_made:
                continue  # it is first traced with the last model
            for syntax in (home, *context.usage.parsed(context.usage.importers(home.file.path))):
                if places := _places(context, syntax, capture, entries, own):
                    every = context.code.file(next(iter(places))).every(cst.FunctionDef)
                    named = [f for f in every if f.name.value == capture.key.name]
                    yield named[0] if len(named) == 1 and named[0].decorators else None, places


def _bound_with_the_models(context: Context) -> dict[Syntax, set[Key]]:
    workspace, keys = context.workspace, defaultdict[Syntax, set[Key]](set)
    made = (access.owner or access.path for access in context.trace.accesses if access.creates)
    for site in {step.site for path in made for step in path if step.kind == StepKind.CALL}:
        if node := workspace.node(site):
            syntax = workspace.syntax(site.file)
            if isinstance(making := syntax.statement(node), ast.Assign):
                keys[syntax] |= bound_beside(syntax, making)
    return keys


def _entries(context: Context, home: Syntax, capture: Capture) -> dict[Site, int]:
    """The calls that are seen to run the function, each with when it first did."""
    inside = {home.site(n) for n in ast.walk(capture.function) if isinstance(n, ast.Call)}
    found: dict[Site, int] = {}
    for time, node in enumerate(context.trace.nodes):
        for step, inner in pairwise(node.path):
            if inner.site in inside and step.site not in inside:
                found.setdefault(step.site, time)
    return found


def _places(
    context: Context, syntax: Syntax, capture: Capture, entries: Container[Site], own: Places
) -> Places:
    """Each call, with the first statement of the stretch around it that serves one model."""
    changes, places, starts = capture.changes_in(syntax), Places(), dict[object, Statement]()
    seen = {step.site for node in context.trace.nodes for step in node.path}
    for read in sorted(capture.mentions_in(syntax), key=syntax.extent):
        node = syntax.parents[read]
        site = syntax.site(node) if isinstance(node, ast.Call) and node.func is read else None
        is_doubtful = capture.key.is_attribute and isinstance(capture.function, ast.FunctionDef)
        is_doubtful = is_doubtful and site not in entries
        if is_doubtful and site in seen:
            continue  # a method of another class
        if not entries and _follows_every_change(syntax, read, changes):
            continue
        stale = Declined(
            f"at {place(syntax, read)}, the tf.function `{capture.key.name}` would go on with "
            f"the first `{capture.held.name}`"
        )
        if not site or (is_doubtful and ast.unparse(read) != f"self.{capture.key.name}"):
            raise stale
        call, home = context.call(Step(StepKind.CALL, site)), syntax.function(node)
        around = (a for a in syntax.ancestors(node) if isinstance(a, ast.stmt))
        steady = [
            s for s in around if syntax.function(s) is home and changes.isdisjoint(ast.walk(s))
        ]
        # A helper that is called for each batch would trace for each.
        is_seldom = any(context.code.scope(call) is context.code.scope(other) for other in own)
        is_seldom |= not home or any(isinstance(s, ast.For | ast.While) for s in steady)
        if call in own:
            places[call] = own[call]
        elif steady and is_seldom:
            block = syntax.block(steady[-1])
            before = [s for s in block[: block.index(steady[-1])] if changes & set(ast.walk(s))]
            stretch = ast.unparse(read), block[0], len(before)
            places[call] = starts.setdefault(
                stretch, context.code.statements(call)[len(steady) - 1]
            )
        else:
            raise stale
    return places


def _follows_every_change(syntax: Syntax, read: ast.expr, changes: set[ast.AST]) -> bool:
    """As the export of the last model does."""
    if any(isinstance(a, ast.For | ast.While) for a in syntax.ancestors(read)):
        return False
    home = syntax.function(read)
    return all(
        syntax.function(c) is home and syntax.extent(c) < syntax.extent(read) for c in changes
    )


def _own_stretch(
    context: Context, path: CallPath, calls: dict[CallPath, VariableAccess]
) -> Statement | set[str]:
    """The outermost statement around a call, in its function, that serves one model alone.

    For a method that passes what its object holds, the attributes that the model went into.
    """
    scope, owner = context.code.scope(context.call(path[-1])), calls[path].owner or ()
    rivals = (other for other in calls if other != path and other[-1].site == path[-1].site)
    depth = max([common_prefix(path, owner), *(common_prefix(path, r) + 1 for r in rivals)])
    given = (dotted(item.value) for item in context.call(path[-1]).args)
    held = {name for name in given if name.startswith("self.")}
    if held and any(context.edges(path, common_prefix(path, owner), len(path) - 1)):
        making = (context.statement(step) for step in owner if step.kind == StepKind.CALL)
        return {dotted(target) for made in making for target in targets_of(made)} & held
    nodes = map(context.node, path[min(depth, len(path) - 1) :])
    return context.code.run_between([next(n for n in nodes if context.code.scope(n) is scope)])[0]


FOR_EACH_MODEL = [
    Strategy("Build in a fresh graph: a tf.function for each model", renew_for_each_model)
]
