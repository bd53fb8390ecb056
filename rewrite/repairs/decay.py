"""A helper that adds each variable's decay to a collection adds it again under reuse."""

from __future__ import annotations

import ast

from codemods.core.nodes import Declined
from rewrite.frameworks import tensorflow
from rewrite.model.duplicate import Duplicate
from rewrite.model.kinds import NodeKind
from rewrite.model.trace import Node, readable
from rewrite.repairs.context import RepairContext
from rewrite.source.syntax import Function, Syntax, argument_of, names_in
from rewrite.source.usage import place

Context = RepairContext[Duplicate]
_DATA = {NodeKind.INPUT, NodeKind.ARGUMENT, NodeKind.RANDOM, NodeKind.LAYER, NodeKind.RNN}


def require_none_doubled(context: Context) -> None:
    for later in context.expectation.share:
        for step in later.path[context.violation.depth - 1 :]:
            syntax, call = (
                context.workspace.syntax(step.site.file),
                context.workspace.node(step.site),
            )
            function = syntax.function(call) if call else None
            if not (call and function) or syntax.calls.keys().isdisjoint(tensorflow.COLLECTING):
                continue
            for adding in _additions(syntax, function, call):
                if _is_of_weights_alone(context, syntax, adding) and _is_summed_whole(
                    context, adding
                ):
                    raise Declined(
                        f"{place(syntax, adding)} would add the decay of `{readable(later.name)}` "
                        "once for each use; put it under `if not tf.get_variable_scope().reuse:`"
                    )


def _additions(syntax: Syntax, function: Function, making: ast.AST) -> list[ast.Call]:
    """Those that take what `making` gives, and run under reuse too."""
    derived = names_in(syntax.statement(making), ast.Store)
    for node in sorted(
        (n for n in ast.walk(function) if isinstance(n, ast.Assign)), key=syntax.extent
    ):
        derived |= names_in(node, ast.Store) if names_in(node.value) & derived else set()
    calls = (n for n in ast.walk(function) if isinstance(n, ast.Call) and names_in(n) & derived)
    return [
        call
        for call in calls
        if syntax.real_name(call) in tensorflow.COLLECTING
        if not any(
            "reuse" in syntax.text(a.test) for a in syntax.ancestors(call) if isinstance(a, ast.If)
        )
    ]


def _is_of_weights_alone(context: Context, syntax: Syntax, adding: ast.Call) -> bool:
    """It has run, on a term that no input enters."""

    def is_here(node: Node) -> bool:
        site = node.path[-1].site if node.path else None
        return bool(site and site.file == syntax.file.path and site.line in lines)

    function, flow = syntax.function(adding), context.flow
    terms = [n for n in ast.walk(function or adding) if isinstance(n, ast.Assign)]
    parts: list[ast.stmt | ast.expr] = [
        adding,
        *(n for n in terms if names_in(n, ast.Store) & names_in(adding)),
    ]
    lines = {line for part in parts for line in range(part.lineno, (part.end_lineno or 0) + 1)}
    nodes = [n for n, node in enumerate(flow.nodes) if is_here(node) and node.inputs]
    return bool(nodes) and not flow.kinds(flow.above(nodes)) & _DATA


def _is_summed_whole(context: Context, adding: ast.Call) -> bool:
    """Towers each read their own terms, by their name scope."""
    key = ast.dump(adding.args[0]) if len(adding.args) > 1 else ""
    files = {step.site.file for node in context.trace.nodes for step in node.path}
    readers = [
        call
        for file in sorted(files)
        for name in tensorflow.GATHERING
        for call in context.workspace.syntax(file).calls.get(name, ())
        if name != tensorflow.GET_COLLECTION or key in map(ast.dump, call.args[:1])
    ]
    return bool(readers) and not any(argument_of(call, "scope", 1) for call in readers)
