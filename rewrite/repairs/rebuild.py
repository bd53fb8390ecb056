"""A model that is built again gets a fresh graph, before its first placeholder or session."""

from __future__ import annotations

import ast
from collections.abc import Iterator
from functools import partial
from itertools import pairwise

import libcst as cst

from codemods.core import build
from codemods.core.code import Code
from codemods.core.editor import Editor
from codemods.core.imports import imported, tensorflow_name
from codemods.core.names import free_names, fresh, identifiers
from codemods.core.nodes import (
    Declined,
    Expression,
    Node,
    Statement,
    dotted,
    last_name,
    parameters,
    stored_names,
    stores,
    targets_of,
    walk,
)
from codemods.scope import own_graph, reset_graph
from rewrite.frameworks import tensorflow
from rewrite.model import pairing
from rewrite.model.duplicate import Duplicate
from rewrite.model.flow import Instance
from rewrite.model.kinds import NodeKind
from rewrite.model.trace import Step, common_prefix
from rewrite.repairs.context import RepairContext, Strategy
from rewrite.source.syntax import last_name as ast_name

Context = RepairContext[Duplicate]


def _beginnings(context: Context, outward: int) -> Iterator[Statement]:
    _require_the_old_model_complete(context)
    _require_no_later_operations(context)
    for divergence in context.violation.divergences:
        for earlier, copy in pairwise(divergence):
            start = pairing.beginning(context.flow, earlier, copy)
            if start is None:
                raise Declined("the second model reads tensors that were made for the first")
            path = context.trace.nodes[start].path
            depth = min(common_prefix(path, copy.accesses[0].path), len(path) - 1) - outward
            if depth < 0:
                raise Declined("there is no outer place for the new graph")
            statement, model = context.run_between([path[depth]])[0], copy.accesses[0].path
            built = context.node(model[min(depth, len(model) - 1)])
            for test in context.code.ancestors(statement):  # the model is built either way
                if isinstance(test, cst.If) and not context.code.contains(test, built):
                    statement = context.code.statement(test)
            yield statement


def _seeding(context: Context, editor: Editor, statement: Statement) -> list[Statement]:
    """The seed belongs to the graph, so a new graph has to be given it again."""
    code, seen = context.code, context.flow.of_kind(NodeKind.SEED)[:1]
    call = context.call(context.trace.nodes[seen[0]].path[-1]) if seen else None
    is_beside = call and code.scope(call) is code.scope(statement)
    if call and is_beside and code.line(call) >= code.line(statement):
        return []
    seed = _written_seed(context, call, statement) if call else None
    is_set_elsewhere = _may_be_seeded_elsewhere(context, statement)
    if not (call or is_set_elsewhere):
        return []
    tf = tensorflow_name(editor, statement)
    if seed is None or is_set_elsewhere:
        seed = cst.Name(fresh(editor, code.scope(statement), "graph_seed"))
        old = build.expression("{tf}.get_default_graph().seed", tf=tf)
        editor.insert_before(statement, [build.assign(seed, old)])
    return [build.line(build.call(f"{tf}.set_random_seed", seed))]


def _written_seed(context: Context, call: cst.Call, statement: Statement) -> Expression | None:
    """The call's argument, if it is set whenever the statement runs and can be read there."""
    code = context.code
    tests = (a for a in code.ancestors(call) if isinstance(a, cst.If))
    is_plain = last_name(call) == tensorflow.SET_SEED and call.args
    if not is_plain or not all(code.contains(test, statement) for test in tests):
        return None
    setter, seed = code.function(call), call.args[0].value
    is_apart = code.scope(call) is not code.scope(statement)
    hidden = {*stored_names(setter), *parameters(setter)} if setter and is_apart else set()
    return None if free_names(seed) - (identifiers(code.file(statement).module) - hidden) else seed


def _may_be_seeded_elsewhere(context: Context, statement: Statement) -> bool:
    """By a call that this run did not make: under an option, or in another script."""
    usage, nodes = context.usage, context.trace.nodes
    ran = {step.site.file for node in nodes for step in node.path}
    seen = {nodes[node].path[-1].site for node in context.flow.of_kind(NodeKind.SEED)}
    users = {file.path for file in usage.importers(context.code.file(statement).path)}
    return any(
        ast_name(call) == tensorflow.SET_SEED and syntax.site(call) not in seen
        for syntax in usage.matching(tensorflow.SET_SEED)
        if syntax.file.path in ran | users
        or any(file.path in ran | users for file in usage.importers(syntax.file.path))
        for call in syntax.parents
        if isinstance(call, ast.Call)
    )


def _require_the_old_model_complete(context: Context) -> None:
    """An initializer or a saver that is made for it later would land in the new graph."""
    first, second = context.violation.divergences[0][:2]
    if not context.flow.loads_between(first, second) and _runs_after(context, first, second):
        raise Declined("the first model is given its values only after the second is built")


def _runs_after(context: Context, first: Instance, second: Instance) -> bool:
    flow = context.flow
    runs = flow.below(flow.body(first)).intersection(flow.of_kind(NodeKind.RUN))
    return any(node > second.time for node in runs)


def _require_the_old_session_done(context: Context) -> None:
    """After a reset, what is made for the first model's session lands in the wrong graph."""
    code, (first, second) = context.code, context.violation.divergences[0][:2]
    later = context.statement(second.step)
    for node in context.flow.of_kind(NodeKind.SESSION):
        path = context.trace.nodes[node].path
        if node > second.time or context.violation.in_loop or len(path) < len(first.prefix):
            continue
        opening = context.statement(path[-1])
        if (
            code.scope(opening) is not code.scope(later)
            or path[: len(first.prefix)] == first.prefix
        ):
            continue
        if use := _read_after(context, opening, later):
            raise Declined(f"line {code.line(use)} still uses the first model's session")


def _read_after(context: Context, binding: Statement, later: Statement) -> Node | None:
    """Where what `binding` has stored is used after `later`, other than to close it."""
    code, names = context.code, set(map(dotted, targets_of(binding)))
    scope, start = code.scope(later), code.start(later)
    again = [code.start(s) for s in stores(scope) if dotted(s) in names and code.start(s) >= start]
    uses = (n for n in walk(scope) if dotted(n) in names and code.start(n) > code.end(later))
    alive = (use for use in uses if not again or code.start(use) < min(again))
    return next((use for use in alive if last_name(code.parent(use)) != "close"), None)


def _require_no_later_operations(context: Context) -> None:
    """An object that outlives its graph's turn would make them in the next one's graph."""
    code, (first, second) = context.code, context.violation.divergences[0][:2]
    path = first.accesses[0].path
    edges = ((path[n], context.edge(path, n)) for n in range(len(first.prefix) - 1, len(path)))
    made = next(((step, e.callee) for step, e in edges if e and e.name == "__init__"), None)
    if not made or not (call := next(_graph_calls_after(code, made[1]), None)):
        return
    if _runs_after(context, first, second) or _is_kept(context, first, second, made[0]):
        raise Declined(
            f"both models stay in use, and line {code.line(call)} would work on the other's "
            "graph; give each object a `tf.Graph()` that its methods enter"
        )


def _is_kept(context: Context, first: Instance, second: Instance, made: Step) -> bool:
    """`made` is the step that constructs it."""
    if not context.violation.in_loop:
        return bool(_read_after(context, *map(context.statement, (first.step, second.step))))
    loop, call = context.node(first.step), context.node(made)
    if not context.code.contains(context.statement(first.step), call):
        return False  # it is some function's own
    targets = targets_of(context.statement(made))
    appended = [a.value for c in walk(loop, cst.Call) if last_name(c) == "append" for a in c.args]
    is_listed = call in appended or bool({*map(dotted, targets)} & {*map(dotted, appended)} - {""})
    is_indexed = any(isinstance(target, cst.Subscript) for target in targets)
    return isinstance(loop, cst.CompFor) or is_listed or is_indexed


def _graph_calls_after(code: Code, constructor: cst.FunctionDef) -> Iterator[cst.Call]:
    """What the methods that the constructor does not call do to the default graph."""
    siblings = (s for s in code.block(constructor) if isinstance(s, cst.FunctionDef))
    methods = {method.name.value: method for method in siblings}

    def with_callees(names: list[str]) -> list[str]:
        for name in names:
            called = set(map(last_name, walk(methods[name], cst.Call)))
            names += sorted(called.intersection(methods).difference(names))
        return names

    built = with_callees(["__init__"])
    packages = imported(code.file(constructor))
    for name in with_callees([name for name in methods if name not in built]):
        for call in walk(methods[name], cst.Call):
            root, *parts = dotted(call.func).split(".")
            is_theirs = packages.get(root, "").partition(".")[0] in tensorflow.PACKAGES
            blocks = (a for a in code.ancestors(call) if isinstance(a, cst.With))
            if all(last_name(i.item) != "as_default" for block in blocks for i in block.items):
                if is_theirs and tensorflow.GRAPH_FREE.isdisjoint(parts):
                    yield call


def reset(context: Context, editor: Editor, outward: int) -> None:
    _require_the_old_session_done(context)
    for statement in _beginnings(context, outward):
        reset_graph(editor, statement, _seeding(context, editor, statement))


def enter_new_graph(context: Context, editor: Editor) -> None:
    for statement in _beginnings(context, 0):
        block = context.code.block(statement)
        own_graph(editor, block[block.index(statement) :], _seeding(context, editor, statement))


_TITLE = "Build in a fresh graph"
STRATEGIES = [
    Strategy(_TITLE, partial(reset, outward=0)),
    Strategy(_TITLE, enter_new_graph),
    Strategy(_TITLE, partial(reset, outward=1)),
    Strategy(_TITLE, partial(reset, outward=2)),
]
