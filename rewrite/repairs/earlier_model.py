"""Whether a program is done with a model's graph, so that the next model may have a new one."""

from __future__ import annotations

import os
from collections.abc import Iterator
from itertools import chain
from types import UnionType

import libcst as cst

from codemods.core.code import Code
from codemods.core.imports import imported
from codemods.core.nodes import (
    Declined,
    Node,
    Statement,
    dotted,
    last_name,
    read_names,
    stores,
    targets_of,
    unpacked,
    value_of,
    walk,
)
from rewrite.frameworks import tensorflow
from rewrite.model.duplicate import Duplicate
from rewrite.model.flow import LOADS, Instance
from rewrite.model.kinds import NodeKind, StepKind
from rewrite.model.trace import Step
from rewrite.repairs.context import RepairContext

Context = RepairContext[Duplicate]
_GROUPS = cst.Arg | cst.Element | cst.List | cst.Tuple
_CONTAINERS = cst.Call | cst.AugAssign | cst.BaseComp


def require_complete(context: Context) -> None:
    """An initializer or a saver that is made for it later would land in the new graph."""
    first, second = context.violation.divergences[0][:2]
    if not context.flow.loads_between(first, second) and _runs_after(context, first, second):
        raise Declined("the first model is given its values only after the second is built")


def require_a_new_session(context: Context) -> None:
    """A session keeps the graph that it was opened on."""
    flow, (first, second) = context.flow, context.violation.divergences[0][:2]
    sessions = flow.of_kind(NodeKind.SESSION)
    if sessions and sessions[-1] < first.time and flow.follows(second.time, *LOADS):
        place = context.workspace.place(
            flow.nodes[sessions[-1]].path[-1].site, context.violation.site
        )
        raise Declined(f"the session from {place} would stay on the old graph")


def require_nothing_else_in_its_graph(context: Context) -> None:
    """Operations that have nothing to do with the model may be run after it."""
    flow, first = context.flow, context.violation.divergences[0][0]
    model = flow.below(flow.body(first))
    for node in flow.between(-1, flow.span(first.prefix, first.time).start, NodeKind.INPUT):
        path = flow.nodes[node].path
        if len(path) == 1 and flow.consumers[node] and model.isdisjoint(flow.below([node])):
            place = context.workspace.place(path[-1].site, context.violation.site)
            raise Declined(f"a reset would also drop the placeholder of {place}")


def _runs_after(context: Context, first: Instance, second: Instance) -> bool:
    return any(node > second.time for node in context.flow.runs_of(first))


def require_its_session_done(context: Context) -> None:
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
        if use := next(_reads_after(context, opening, later), None):
            raise Declined(f"{code.place(use)} still uses the first model's session")


def _reads_after(context: Context, binding: Statement, later: Statement) -> Iterator[Node]:
    """Where what `binding` has stored is used after `later`, other than to close it."""
    code, names = context.code, set(map(dotted, targets_of(binding)))
    scope, start = code.scope(later), code.start(later)
    again = [code.start(s) for s in stores(scope) if dotted(s) in names and code.start(s) >= start]
    uses = (n for n in walk(scope) if dotted(n) in names and code.start(n) > code.end(later))
    alive = (use for use in uses if not again or code.start(use) < min(again))
    return (use for use in alive if last_name(code.parent(use)) != "close")


def require_no_later_operations(context: Context) -> None:
    """What outlives its graph's turn as the default would be given another graph's operations."""
    code, (first, second) = context.code, context.violation.divergences[0][:2]
    path = first.accesses[0].path
    calls: list[Node] = []  # from the divergence inwards
    for edge in context.edges(path, len(first.prefix) - 1, len(path)):
        calls, callee = [*calls, edge.call], edge.callee
        if callee.name.value == "__init__":
            later = _methods_called_later(code, callee)
        elif _returns_a_session(context, callee):
            block = code.block(last := context.statement(second.step))
            later = block[block.index(last) + 1 :]
        else:
            continue
        own = (call for part in later for call in _on_the_default_graph(code, part))
        call = next(chain(own, _on_all_variables_afterwards(context)), None)
        if call and (_runs_after(context, first, second) or _is_kept(context, calls)):
            file = code.file(call).path
            of = "" if file == context.violation.site.file else f" of {os.path.basename(file)}"
            raise Declined(
                f"both models stay in use, and {code.place(call)}{of} would work on the other's "
                "graph; give each a `tf.Graph()`, and enter it wherever the model is used"
            )


def _on_all_variables_afterwards(context: Context) -> Iterator[cst.Call]:
    """As `Saver()` is: after the loop that makes the copies, or in a function called there."""
    if not context.violation.in_loop:
        return
    code, loop = context.code, context.statement(context.violation.divergences[0][1].step)
    later: list[Statement] = []
    called: set[str] = set()
    for part in code.block(loop)[code.block(loop).index(loop) + 1 :]:
        names = set(map(last_name, walk(part, cst.Call)))
        if tensorflow.RESET in names:
            break  # what follows is another model's
        later.append(part)
        called |= names
    ran = {step.site.file for node in context.trace.nodes for step in node.path}
    for syntax in map(context.workspace.syntax, sorted(ran)):
        for one in (
            c for name in tensorflow.ON_THE_WHOLE_GRAPH for c in syntax.calls.get(name, ())
        ):
            if getattr(syntax.function(one), "name", None) in called:
                later.append(context.statement(Step(StepKind.CALL, syntax.site(one))))
    for call in (call for part in later for call in _on_the_default_graph(code, part)):
        if last_name(call) in tensorflow.ON_THE_WHOLE_GRAPH and not call.args:
            yield call


def require_no_use_after_the_block(context: Context, function: cst.FunctionDef | None) -> None:
    """Its caller would give the session that it returns the operations of the default graph."""
    code, path = context.code, context.violation.divergences[0][1].accesses[0].path
    if not function or not _returns_a_session(context, function):
        return
    for edge in context.edges(path, 0, len(path)):
        around = code.statements(edge.call) if edge.callee is function else ()
        for statement in (s for s in around if code.scope(s) is code.scope(edge.call)):
            for later in code.block(statement)[code.block(statement).index(statement) + 1 :]:
                if call := next(_on_the_default_graph(code, later), None):
                    raise Declined(f"{code.place(call)} would not work on the model's own graph")


def _is_kept(context: Context, calls: list[Node]) -> bool:
    """Whether what the last of these nested calls returns is there when the next copy is made."""
    code, copies = context.code, context.violation.divergences[0][:2]
    if not all(_is_passed(code, call, cst.Return) for call in calls[1:]):
        return False  # it is some function's own
    if context.violation.in_loop:
        return _is_passed(code, calls[0], _CONTAINERS)
    uses = _reads_after(context, *(context.statement(copy.step) for copy in copies))
    return any(not _is_a_field(code, use) for use in uses)


def _is_passed(code: Code, call: Node, receivers: type | UnionType) -> bool:
    """Whether its result goes there, directly or by the name that it is given."""
    statement = code.statements(call)[0]
    targets = targets_of(statement) if value_of(statement) is call else []
    names = {dotted(part) for target in targets for part in unpacked(target)} - {""}
    if receivers is not cst.Return and any(isinstance(t, cst.Subscript) for t in targets):
        return True
    for use in (call, *(n for n in walk(code.scope(statement)) if dotted(n) in names)):
        holder = next(a for a in code.ancestors(use) if not isinstance(a, _GROUPS))
        if receivers is not cst.Return and use is not call and _is_picked(code, holder, call):
            return True
        if isinstance(holder, receivers):
            if not isinstance(holder, cst.Call) or last_name(holder) == "append":
                return True
    return False


def _is_picked(code: Code, holder: Node, call: Node) -> bool:
    """Whether only some passes of the loop give the result a second name, as the best so far."""
    if not isinstance(holder, cst.Assign):
        return isinstance(holder, cst.IfExp)
    around = list(code.ancestors(holder))
    is_tested = any(isinstance(a, cst.If) and not code.contains(a, call) for a in around)
    loop = next((a for a in around if isinstance(a, cst.For | cst.While)), holder)
    jumps = walk(loop, cst.Continue | cst.Break)
    return is_tested or any(code.start(call) < code.start(j) < code.start(holder) for j in jumps)


def _is_a_field(code: Code, use: Node) -> bool:
    """As in `model.score`, which makes no operation."""
    holder, outer, *_ = code.ancestors(use)
    return isinstance(holder, cst.Attribute) and getattr(outer, "func", None) is not holder


def _methods_called_later(code: Code, constructor: cst.FunctionDef) -> list[Statement]:
    """Those that the constructor does not call, and what they call."""
    siblings = (s for s in code.block(constructor) if isinstance(s, cst.FunctionDef))
    methods = {method.name.value: method for method in siblings}

    def with_callees(names: list[str]) -> list[str]:
        for name in names:
            called = set(map(last_name, walk(methods[name], cst.Call)))
            names += sorted(called.intersection(methods).difference(names))
        return names

    built = with_callees(["__init__"])
    return [methods[name] for name in with_callees([n for n in methods if n not in built])]


def _returns_a_session(context: Context, function: cst.FunctionDef) -> bool:
    opened = (context.trace.nodes[node] for node in context.flow.of_kind(NodeKind.SESSION))
    steps = (step for node in opened for step in node.path[-1:])
    calls = (context.node(s) for s in steps if s.site.file == context.code.file(function).path)
    own = [context.code.statements(c)[0] for c in calls if context.code.function(c) is function]
    sessions = {dotted(target) for statement in own for target in targets_of(statement)}
    return any(sessions & read_names(result) for result in walk(function, cst.Return))


def _on_the_default_graph(code: Code, statement: Statement) -> Iterator[cst.Call]:
    packages = imported(code.file(statement))
    for call in walk(statement, cst.Call):
        root, *parts = dotted(call.func).split(".")
        is_theirs = packages.get(root, "").partition(".")[0] in tensorflow.PACKAGES
        if is_theirs and tensorflow.GRAPH_FREE.isdisjoint(parts):
            blocks = (a for a in code.ancestors(call) if isinstance(a, cst.With))
            if all(last_name(i.item) != "as_default" for block in blocks for i in block.items):
                yield call
