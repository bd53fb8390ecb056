"""A tf.function for each model."""

from __future__ import annotations

import ast
from collections import defaultdict
from collections.abc import Iterator

import libcst as cst

from codemods import functions
from codemods.core.editor import Editor
from codemods.core.nodes import Declined, Statement, dotted, targets_of
from rewrite.model.kinds import StepKind
from rewrite.model.trace import CallPath, Step, VariableAccess, common_prefix
from rewrite.model.violations import Recreation
from rewrite.repairs.context import RepairContext, Strategy
from rewrite.source.captures import Capture, bound_beside, captures
from rewrite.source.syntax import Syntax
from rewrite.source.usage import place

Context = RepairContext[Recreation]
Places = dict[cst.Call, Statement | set[str]]


def trace_each(context: Context, editor: Editor) -> None:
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
    workspace, trace, keys = (
        context.workspace,
        context.flow.trace,
        defaultdict[Syntax, set[str]](set),
    )
    made = (access.owner or access.path for access in trace.accesses if access.creates)
    for site in {step.site for path in made for step in path if step.kind == StepKind.CALL}:
        if node := workspace.node(site):
            syntax = workspace.syntax(site.file)
            if isinstance(making := syntax.statement(node), ast.Assign):
                keys[syntax] |= bound_beside(syntax, making)
    files = {step.site.file for node in trace.nodes for step in node.path}
    for home in map(workspace.syntax, sorted(files)):
        for capture in captures(home, keys):
            for syntax in (home, *context.usage.parsed(context.usage.importers(home.file.path))):
                if places := dict(_places(context, syntax, capture, own)):
                    every = context.code.file(next(iter(places))).every(cst.FunctionDef)
                    named = [function for function in every if function.name.value == capture.name]
                    yield named[0] if len(named) == 1 and named[0].decorators else None, places


def _places(
    context: Context, syntax: Syntax, capture: Capture, own: Places
) -> Iterator[tuple[cst.Call, Statement | set[str]]]:
    """Each call, with the outermost statement around it that serves one model."""
    changes = capture.changes_in(syntax)
    for read in capture.mentions_in(syntax):
        stale = Declined(
            f"at {place(syntax, read)}, the tf.function `{capture.name}` would go on with the "
            f"first `{capture.key.lstrip('.')}`"
        )
        node = syntax.parents[read]
        if not isinstance(node, ast.Call) or node.func is not read:
            raise stale
        call, home = context.call(Step(StepKind.CALL, syntax.site(node))), syntax.function(node)
        around = (a for a in syntax.ancestors(node) if isinstance(a, ast.stmt))
        steady = [
            s for s in around if syntax.function(s) is home and changes.isdisjoint(ast.walk(s))
        ]
        # A helper that is called for each batch would trace for each.
        is_seldom = any(context.code.scope(call) is context.code.scope(other) for other in own)
        is_seldom |= not home or any(isinstance(s, ast.For | ast.While) for s in steady)
        if call in own:
            yield call, own[call]
        elif steady and is_seldom:
            yield call, context.code.statements(call)[len(steady) - 1]
        else:
            raise stale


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


FOR_EACH_MODEL = [Strategy("Build in a fresh graph: a tf.function for each model", trace_each)]
