"""Code that collects its own copy's variables spells out their scope, and has to follow it."""

from __future__ import annotations

import ast
from collections.abc import Iterator

import libcst as cst

from codemods.core.build import Part, added, name, quoted
from codemods.core.editor import Editor
from codemods.core.names import free_names
from codemods.core.nodes import Declined, Expression, dotted, text_of, walk
from rewrite.frameworks import tensorflow
from rewrite.model.duplicate import Duplicate
from rewrite.model.kinds import NodeKind
from rewrite.model.trace import Step
from rewrite.repairs.context import RepairContext
from rewrite.source.spread import spread
from rewrite.source.syntax import last_name

Context = RepairContext[Duplicate]


def follow(
    context: Context, editor: Editor, function: cst.FunctionDef, old: str, new: Part
) -> None:
    """The outermost scope `old` is now the value of `new`."""
    for given, scope in _written_scopes(context, function):
        if scope == old or scope.startswith(f"{old}/"):
            rest = quoted(context.code.file(given), scope.removeprefix(old))
            editor.replace(given, name(new) if scope == old else added(new, rest))


def put_in_front(
    context: Context, editor: Editor, function: cst.FunctionDef, prefix: Part, gap: str = ""
) -> None:
    for given, scope in _written_scopes(context, function):
        rest = quoted(context.code.file(given), gap + scope) if gap else given
        editor.replace(given, added(prefix, rest))


def _written_scopes(
    context: Context, function: cst.FunctionDef
) -> Iterator[tuple[Expression, str]]:
    for node in (context.trace.nodes[number] for number in context.expectation.collecting):
        if context.code.contains(function, call := context.call(node.path[-1])):
            if context.flow.of_kind(NodeKind.RESTORE) and _reads_old_names(context, node.path[-1]):
                raise Declined(f"a checkpoint may hold each copy's variables as `{node.label}`")
            given = (item.value for item in call.args)
            yield from ((value, node.label) for value in given if text_of(value) == node.label)


def _reads_old_names(context: Context, step: Step) -> bool:
    """Whether they go to a `Saver` whose checkpoint this program has not written."""
    syntax, call = context.workspace.syntax(step.site.file), context.workspace.node(step.site)
    for reader in (syntax.statement(call), *spread(syntax, call)) if call else ():
        if any(syntax.real_name(node) == tensorflow.SAVER for node in ast.walk(reader)):
            targets = getattr(reader, "targets", ())
            holders = ("." * isinstance(t, ast.Attribute) + last_name(t) for t in targets)
            saves = "save" in map(last_name, ast.walk(reader))
            if not (saves or any(any(context.usage.matching(f"{h}.save(")) for h in holders)):
                return True
            if _starts_from_a_checkpoint(context):
                return True
    return False


def _starts_from_a_checkpoint(context: Context) -> bool:
    """It restores before the model is run or saved, and with no test of whether there is one."""
    flow, first = context.flow, context.flow.of_kind(NodeKind.RESTORE)[0]
    around = (
        holder
        for step in flow.nodes[first].path
        for holder in context.code.ancestors(context.node(step))
    )
    is_tested = any(
        isinstance(holder, cst.Try)
        or (isinstance(holder, cst.If) and "__name__" not in free_names(holder.test))
        for holder in around
    )
    fetched = (n for run in flow.between(-1, first, NodeKind.RUN) for n in flow.nodes[run].inputs)
    has_run = flow.kinds(fetched) - {NodeKind.INITIALIZE}
    restoring = context.node(flow.nodes[first].path[-1])
    beside = walk(context.code.scope(restoring), cst.Call)
    saver = dotted(getattr(restoring, "func", None)).split(".")[-2:-1]
    saves = (call for call in beside if dotted(call.func).split(".")[-2:] == [*saver, "save"])
    has_saved = any(context.code.start(call) < context.code.start(restoring) for call in saves)
    return not (is_tested or has_run or has_saved)
