"""An optimizer for each set of weights."""

from __future__ import annotations

import ast
from collections import Counter, defaultdict
from collections.abc import Container, Iterator
from functools import lru_cache

import libcst as cst

from codemods.calls import Argument, set_argument, thread
from codemods.core import build
from codemods.core.code import Code
from codemods.core.editor import Editor
from codemods.core.names import free_names, fresh, identifiers
from codemods.core.nodes import (
    Declined,
    Expression,
    Node,
    Statement,
    dotted,
    last_name,
    reads,
    stores,
    targets_of,
    value_of,
    walk,
)
from rewrite.evidence import words
from rewrite.evidence.words import words_in
from rewrite.frameworks import tensorflow
from rewrite.model.kinds import StepKind
from rewrite.model.trace import Site, Step, common_prefix
from rewrite.model.violations import Tie
from rewrite.repairs.context import RepairContext, Strategy
from rewrite.source.syntax import Syntax
from rewrite.source.syntax import last_name as last_name_of
from rewrite.source.usage import place

Context = RepairContext[Tie]
_UPDATES = ("apply_gradients", "apply", "minimize")
_OPTIMIZER = "optimizer"  # a model's attribute, and the keyword of its `compile`


def construct_another(context: Context, editor: Editor) -> None:
    code, (first, use) = context.code, context.violation.uses[0][:2]
    call, origin = context.call(use.path[-1]), context.call(use.made[-1])
    making, receiver = code.statement(origin), _optimizer_in(call)
    names = list(map(dotted, targets_of(making)))
    if value_of(making) is not origin or len(names) != 1 or not dotted(receiver):
        raise Declined("the optimizer is not kept under one name")
    holder, _, kept = names[0].rpartition(".")
    models = {_model_in(call), _model_in(context.call(first.path[-1]))}
    saved = dict(_in_checkpoints(context, use.made[-1].site, names[0], models))
    aliases = {last_name(receiver), kept, *_through_the_model(call), *(k.arg or "" for k in saved)}
    _require_only_applied(context, aliases, {keyword.value for keyword in saved})
    owner = code.owner(code.function(making)) if holder else None
    if other := owner and context.usage.setter(kept, owner.name.value, False):
        raise Declined(f"{other} replaces `{names[0]}`, and would leave a second optimizer")
    taken = identifiers(code.file(call).module) | identifiers(code.file(origin).module)
    taken |= {*context.workspace.syntax(use.made[-1].site.file).reads, *code.file(origin).stores}
    model = _model_in(call)
    hint = f"{model.rpartition('.')[2] or 'other'}_optimizer"
    own = fresh(editor, code.file(origin).module, hint, model or str(use.path[-1].site), taken)
    held = f"{holder}.{own}" if holder else own
    for statement, value in _choices(context, making, names[0]):
        editor.insert_after(statement, [build.assign(held, value)])
    for checkpoint in saved.values():
        set_argument(editor, Argument(checkpoint, own), held)
    edges = context.edges(use.path, common_prefix(use.made, use.path), len(use.path))
    new: Expression = cst.Name(own)
    is_imported = code.file(call) is not code.file(origin) and last_name(receiver) == names[0]
    if isinstance(receiver, cst.Attribute) and (holder or is_imported):
        new = receiver.with_changes(attr=new)
    elif edges and last_name(receiver) in edges[-1].parameters:
        thread(editor, edges, own, "None", held)
        new = build.expression("({own} or {old})", own=own, old=receiver)
    for alike in _for_the_same_model(code, call, context.call(first.path[-1])):
        editor.replace(_optimizer_in(alike), new)


def _in_checkpoints(
    context: Context, made: Site, name: str, models: set[str]
) -> Iterator[tuple[ast.keyword, cst.Call]]:
    """Where a `tf.train.Checkpoint` beside it is given the optimizer and both models.

    An optimizer saves its model's weights too, so a checkpoint of one model must not get it.
    """
    syntax = context.workspace.syntax(made.file)
    kind = ast.ClassDef if name.startswith("self.") else ast.FunctionDef

    def home(node: ast.AST | None) -> ast.AST | None:
        return next((n for n in syntax.ancestors(node) if type(n) is kind), None) if node else None

    for call in syntax.calls.get(tensorflow.CHECKPOINT, ()):
        given = {ast.unparse(keyword.value): keyword for keyword in call.keywords if keyword.arg}
        if given.keys() >= {name, *models} and home(call) is home(syntax.node(made)):
            if not _is_handed_on(syntax, call):
                yield given[name], context.call(Step(StepKind.CALL, syntax.site(call)))


def _is_handed_on(syntax: Syntax, checkpoint: ast.AST) -> bool:
    """To code that may take the optimizer out of it."""
    holder = syntax.parents[checkpoint]
    if isinstance(holder, ast.Assign) and not isinstance(checkpoint, ast.Name | ast.Attribute):
        kept = (syntax.reads.get(last_name_of(target), ()) for target in holder.targets)
        is_plain = all(isinstance(target, ast.Name) for target in holder.targets)
        reads = (r for found in kept for r in found if isinstance(r, ast.Name) or not is_plain)
        return any(_is_handed_on(syntax, read) for read in reads)
    if isinstance(holder, ast.keyword):
        holder = syntax.parents[holder]
    is_managed = last_name_of(holder) == tensorflow.CHECKPOINT_MANAGER
    return not (is_managed or isinstance(holder, ast.Attribute | ast.Expr))


def _through_the_model(call: cst.Call) -> list[str]:
    """After `compile`, one model's `optimizer` has stood for the other's too."""
    return [_OPTIMIZER] if last_name(call) == tensorflow.COMPILE else []


def _model_in(call: cst.Call) -> str:
    of_models = (*tensorflow.TRAINED, tensorflow.COMPILE)
    models = (dotted(a.value) for a in walk(call, cst.Attribute) if a.attr.value in of_models)
    return next(models, "")


def _for_the_same_model(code: Code, call: cst.Call, first: cst.Call) -> Iterator[cst.Call]:
    """A model keeps one optimizer: in its other steps, and in a branch that was not built."""
    model, name, scope = _model_in(call), dotted(_optimizer_in(call)), code.scope(call)
    is_held = model.startswith("self.") and name.startswith("self.")
    home = (code.owner(code.function(call)) if is_held else None) or scope
    yield call
    for other in _by_model(home)[last_name(call), model] if model else ():
        is_later = model != _model_in(first) or code.start(other) > code.start(call)
        is_another = other not in (call, first) and (is_held or code.scope(other) is scope)
        if is_later and is_another and dotted(_optimizer_in(other)) == name:
            yield other


@lru_cache(maxsize=1)  # each repair in a scope asks
def _by_model(home: Node) -> dict[tuple[str, str], list[cst.Call]]:
    found = defaultdict(list)
    for call in walk(home, cst.Call):
        if last_name(call) in (*_UPDATES, tensorflow.COMPILE):
            found[last_name(call), _model_in(call)].append(call)
    return found


def construct_in_compile(context: Context, editor: Editor) -> None:
    """Where one line compiles several models, as for the folds of a cross-validation."""
    code, use = context.code, context.violation.uses[0][1]
    call, origin = context.call(use.path[-1]), context.call(use.made[-1])
    making, given, file = code.statement(origin), _optimizer_in(call), code.file(call)
    if last_name(call) != tensorflow.COMPILE or value_of(making) is not origin:
        raise Declined("one line updates several models; construct an optimizer with each")
    if code.file(making) is not file:
        raise Declined(f"{code.place(making)} constructs it once; construct it in this `compile`")
    name, scope = dotted(given), code.scope(making)
    is_only_there = [read for read in reads(scope) if read.value == name] == [given]
    is_exported = scope is file.module and context.usage.is_used_elsewhere(name, file.path)
    if list(map(dotted, targets_of(making))) != [name] or not is_only_there or is_exported:
        raise Declined("the optimizer is not kept in a name that only this `compile` reads")
    if len(code.block(making)) == 1:
        raise Declined(f"{code.place(making)} constructs it in a block of its own")
    _require_only_applied(context, {name})
    written = (s.value if isinstance(s, cst.Subscript) else s for s in stores(scope))
    bound = Counter(map(dotted, written))
    bound.update(parameter.name.value for parameter in walk(scope, cst.Param))
    settings = {part for part in map(dotted, walk(origin, cst.Attribute)) if part and bound[part]}
    if changing := settings | {part for part in free_names(origin) | {name} if bound[part] > 1}:
        raise Declined(f"`{min(changing)}` may have another value at `compile`")
    editor.replace(given, origin)
    editor.remove(making)


def _optimizer_in(call: cst.Call) -> Expression:
    if last_name(call) != tensorflow.COMPILE:
        return getattr(call.func, "value", call.func)
    if given := Argument(call, _OPTIMIZER, 0).given:
        return given
    raise Declined("the optimizer is not written in the call of `compile`")


def _choices(
    context: Context, making: Statement, name: str
) -> Iterator[tuple[Statement, cst.Call]]:
    """Each statement that constructs it: an option may choose another kind than the build saw."""
    code = context.code
    home = code.owner(code.function(making)) if name.startswith("self.") else None
    for target in (t for t in stores(home or code.scope(making)) if dotted(t) == name):
        statement = code.statement(target)
        if home or code.scope(statement) is code.scope(making):
            value = value_of(statement)
            if isinstance(value, cst.Call) and name not in map(dotted, walk(value)):
                yield statement, value
            elif dotted(value) != "None":
                raise Declined(f"{code.place(target)} gives `{name}` another value")


def _require_only_applied(
    context: Context, names: set[str], mended: Container[ast.AST] = ()
) -> None:
    """A learning rate that is set, or other code that holds it, would miss the new one."""
    workspace, uses = context.workspace, [use for tied in context.violation.uses for use in tied]
    sites = {step.site for use in uses for step in (*use.path, *use.made)}
    appliers = {last_name_of(node) for site in sites if (node := workspace.node(site))} - {""}
    files = sorted({site.file for site in sites})
    importers = context.usage.parsed(context.usage.importers(uses[0].made[-1].site.file))
    for syntax in dict.fromkeys([*map(workspace.syntax, files), *importers]):
        for node in (read for name in sorted(names) for read in syntax.reads.get(name, ())):
            is_in_reach = (
                not words_in(last_name_of(node.value)) & words.SETTINGS
                if isinstance(node, ast.Attribute)
                else syntax.file.path in files
            )
            is_seen_to = node in mended or _is_applied(syntax, node, appliers, names)
            if is_in_reach and not is_seen_to:
                raise Declined(f"{place(syntax, node)} would not reach a second optimizer")


def _is_applied(syntax: Syntax, read: ast.AST, appliers: set[str], names: set[str]) -> bool:
    """Or on its way there. Any other function, list or name that gets it may change it."""
    holder = syntax.parents[read]
    if isinstance(holder, ast.Attribute):
        return holder.attr in _UPDATES
    if isinstance(holder, ast.keyword | ast.BoolOp | ast.Tuple | ast.List):
        return _is_applied(syntax, holder, appliers, names)
    if isinstance(holder, ast.Call):
        return last_name_of(holder) in appliers or holder.func is read
    if isinstance(holder, ast.Assign):
        return all(last_name_of(target) in names for target in holder.targets)
    return isinstance(holder, ast.Compare | ast.If | ast.UnaryOp | ast.Assert)


def strategies(context: Context) -> list[Strategy[Tie]]:
    first, later = (use.path[-1].site for use in context.violation.uses[0][:2])
    way = construct_in_compile if first == later else construct_another
    return [Strategy("Give each its own weights: an optimizer for each model", way)]
