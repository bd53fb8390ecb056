"""Sharing by object: make each variable, cell or layer once, and pass it to its uses."""

from __future__ import annotations

from collections import defaultdict
from functools import partial

import libcst as cst

from codemods import hoist
from codemods.calls import Argument, CallEdge, set_argument
from codemods.core import build
from codemods.core.build import quoted
from codemods.core.code import Code
from codemods.core.editor import Editor
from codemods.core.imports import mxnet_variable
from codemods.core.names import binder, free_names
from codemods.core.nodes import (
    Declined,
    Node,
    Statement,
    body_of,
    dotted,
    is_constant,
    keywords,
    stores,
    targets_of,
    text_of,
    unpacked,
    value_of,
    walk,
)
from codemods.slicing import HoistTarget
from codemods.templates import suffixed
from rewrite.frameworks import mxnet
from rewrite.model.duplicate import Duplicate
from rewrite.model.kinds import StepKind
from rewrite.model.trace import CallPath, Origin, VariableAccess, is_exact, readable
from rewrite.repairs.context import RepairContext, Strategy

Context = RepairContext[Duplicate]
_MOST_PASSED_SINGLY = 2
Route = tuple[CallPath, VariableAccess]


def _maker(access: VariableAccess) -> CallPath:
    """The path of the call to make once: for a cell or layer object, its constructor."""
    by_object = access.origin in (Origin.CELL, Origin.KERAS, Origin.GLUON)
    return access.owner if by_object and access.owner else access.path


def _line(access: VariableAccess) -> str:
    """Stands for all that one line makes under computed names."""
    return f"{access.path[-1].site} {access.role}"


def _narrowed(target: HoistTarget, firsts: list[VariableAccess]) -> HoistTarget:
    """Each call of a helper stands for only some of the names that the helper computes."""
    line = target.key.partition("\n")[0]
    names = sorted({first.name for first in firsts if _line(first) == line})
    if not names:
        return target
    hint = names[0].rpartition("/")[2] if len(names) == 1 and is_exact(names[0]) else target.hint
    return target._replace(key="\n".join([line, *names]), hint=hint)


def _target(
    context: Context, editor: Editor, access: VariableAccess, first: VariableAccess
) -> HoistTarget:
    step = _maker(access)[-1]
    file, call = context.file(step), context.call(step)
    name = readable(first.name).replace("…", "")
    names = {
        other.name for other in context.expectation.share.values() if _line(other) == _line(first)
    }
    constant = is_exact(first.name) and len(names) == 1
    key = first.name if constant else _line(first)
    if _maker(access) is not access.path or access.origin in (Origin.CELL, Origin.GLUON):
        hint = "cell" if access.origin is Origin.CELL else f"{name.split('/')[-2:][0]}_layer"
        inherits = access.origin is not Origin.KERAS  # it makes its weights when it is called
        return HoistTarget(call, None, call, hint, str(_maker(first)[-1].site), inherits)
    if access.origin is Origin.OBJECT:
        hint = name if constant and not first.numbered else access.api[6:].lower()
        return HoistTarget(call, None, call, hint, str(first.path[-1].site), False)
    if access.origin is not Origin.IMPLICIT:
        hint = name.rpartition("/")[2] if constant else "weight"
        return HoistTarget(call, None, call, hint, key)
    given = Argument(call, "name").given
    literal = given is None or is_constant(given)
    if literal and not constant:
        raise Declined("one line makes several unnamed layers")
    full = (
        quoted(file, first.name)
        if literal or not given
        else suffixed(file, given, f"_{access.role}")
    )
    inherited = keywords(call).keys() & set(mxnet.INHERITED) - {"ctx_group"}
    given_too = {key: item.value for key, item in keywords(call).items() if key in inherited}
    expression = build.call(mxnet_variable(editor, call), full, **given_too)
    hint = name if literal else f"{_layer_word(given)}_{access.role}"
    return HoistTarget(call, access.role, expression, hint, key)


def _layer_word(name: Node | None) -> str:
    """`i2h` for `"l%d_i2h" % layer`."""
    texts = [text_of(string) or "" for string in walk(name, cst.SimpleString)] if name else []
    word = texts[0].rpartition("_")[2] if len(texts) == 1 else ""
    return word if word.isidentifier() else ""


def _targets(
    context: Context, editor: Editor, routes: list[Route], depth: int, singly: bool
) -> list[HoistTarget]:
    """What the function at `depth` has to make, once everything below it has been raised."""
    firsts = context.expectation.share
    found: dict[tuple[cst.Call, str | None], HoistTarget] = {}
    deeper: dict[CallEdge, list[tuple[Route, int]]] = defaultdict(list)
    for path, access in routes:
        level = next((n for n in range(depth, len(path)) if context.edge(path, n)), None)
        if level is not None and (edge := context.edge(path, level)):
            deeper[edge].append(((path, access), level + 1))
        else:
            target = _target(context, editor, access, firsts.get(access, access))
            found.setdefault((target.call, target.keyword), target)
    for edge, below in deeper.items():
        inner = _targets(context, editor, [route for route, _ in below], below[0][1], singly)
        raised = (
            hoist.pass_each(editor, edge, inner)
            if singly
            else hoist.pass_bundle(editor, edge, inner, context.is_pure)
        )
        met = [firsts.get(access, access) for (_, access), _ in below]
        found.update({(target.call, target.keyword): _narrowed(target, met) for target in raised})
    return _outermost(context, list(found.values()))


def _outermost(context: Context, targets: list[HoistTarget]) -> list[HoistTarget]:
    """The `LSTM` in `Bidirectional(LSTM(8))` is moved with it."""
    whole = {target.call for target in targets if target.keyword is None}
    return [t for t in targets if whole.isdisjoint(context.code.ancestors(t.call))]


def _routes(context: Context) -> tuple[list[Route], int]:
    first = context.violation.divergences[0][0]
    prefix = first.prefix[:-1]
    accesses = dict.fromkeys(
        access for pair in context.expectation.share.items() for access in pair[::-1]
    )
    routes = [(_maker(r), r) for r in accesses if _maker(r)[: len(prefix)] == prefix]
    if not routes or any(len(path) < len(first.prefix) for path, _ in routes):
        raise Declined("the object is constructed outside the repeated code")
    return routes, len(prefix)


def hoist_to_divergence(
    context: Context, editor: Editor, singly: bool, most: int | None = None
) -> None:
    routes, depth = _routes(context)
    step = context.violation.divergences[0][0].step
    targets = _targets(context, editor, routes, depth, singly)
    is_deep = any(context.edges(path, depth, len(path)) for path, _ in routes)
    passed = {target.key for target in targets if is_deep and target.keyword}
    if most is not None and len(passed) > most:
        raise Declined("there are too many variables to pass one by one")
    if not context.violation.in_loop:
        hoist.before_first_use(editor, targets)
    elif step.kind == StepKind.LOOP:
        hoist.out_of_loop(editor, context.node(step), targets, context.is_pure)
    else:
        raise Declined("the function is called by `map` or by the framework")


def hoist_beside_function(context: Context, editor: Editor, innermost: bool = False) -> None:
    routes, depth = _routes(context)
    calls = ([n for n in range(depth, len(path)) if context.edge(path, n)] for path, _ in routes)
    entries = [found[-1 if innermost else 0] if found else None for found in calls]
    callees = {
        (edge := context.edge(p, n or 0)) and edge.callee
        for n, (p, _) in zip(entries, routes, strict=True)
    }
    if entries[0] is None or len(set(entries)) > 1 or len(callees) > 1:
        raise Declined("the variables are not made in one function")
    for step in (step for path, _ in routes for step in path[: entries[0]]):
        for block in context.opened(step, mxnet.ATTRIBUTE_SCOPE):
            raise Declined(f"it would lose the attributes of {context.code.place(block)}")
    targets = _targets(context, editor, routes, entries[0] + 1, singly=False)
    hoist.beside_function(editor, targets, context.is_pure)


def build_once(context: Context, editor: Editor) -> None:
    """Each copy is a call that builds a Keras model on inputs of its own."""
    code, calls = context.code, [context.call(copy.step) for copy in context.violation.copies]
    if not all(call.deep_equals(calls[0]) for call in calls):
        raise Declined("the models are not built by calls that read alike")
    if any(isinstance(t, cst.Tuple) for call in calls for t in targets_of(code.statement(call))):
        raise Declined("the function returns more than the model")
    under = context.flow.accesses_under(context.violation.copies[0])
    depth = len(context.violation.copies[0].prefix)
    inside = {code.function(context.node(step)) for r in under for step in r.path[depth:]}
    read = free_names(calls[0], *filter(None, inside))
    for statement in code.run_between(calls):
        names = [dotted(part) for target in targets_of(statement) for part in unpacked(target)]
        if not (names and all(map(str.isidentifier, names)) and read.isdisjoint(names)):
            if not code.contains(statement, calls[-1]):
                raise Declined(f"{code.place(statement)} may change how the next one is built")
    hint = readable(context.violation.names[0])
    hoist.before_first_use(editor, [HoistTarget(c, None, c, hint, hint, False) for c in calls])


def take_from_loaded(context: Context, editor: Editor) -> None:
    """A loaded symbol brings its own variables, and its file stays as it is."""
    for later, earlier in context.expectation.share.items():
        if (earlier.origin, later.origin) != (Origin.LOADED, Origin.EXPLICIT):
            raise Declined("only a declared variable can be taken from a symbol loaded before it")
        loading, call = context.statement(earlier.path[-1]), context.call(later.path[-1])
        symbol = next((dotted(unpacked(target)[0]) for target in targets_of(loading)), "")
        scope, name = context.code.scope(loading), Argument(call, "name", 0).given
        is_settled = sum(dotted(store) == symbol for store in stores(scope)) == 1
        if not symbol or not is_settled or context.code.scope(call) is not scope:
            raise Declined("the loaded symbol has no name where the variable is declared")
        if not name or call.args[1:]:
            raise Declined("the declared variable has attributes of its own")
        taken = build.expression("{symbol}.get_internals()[{name}]", symbol=symbol, name=name)
        editor.replace(call, taken)


def _is_set_for(code: Code, assignment: Statement, call: cst.Call) -> bool:
    """Whether it has surely run when the call does, and its name means the same there."""
    root, maker = dotted(targets_of(assignment)[0]).partition(".")[0], code.function(assignment)
    if code.file(call) is not code.file(assignment):
        return False
    if any(code.contains(later, call) for later in code.block(assignment)):
        return root == "self" or binder(code, root, call) is binder(code, root, assignment)
    user = code.function(call)
    if not (maker and user and root == "self" and maker.name.value == "__init__"):
        return False
    return assignment in body_of(maker) and code.owner(maker) is code.owner(user)


def take_the_declared(context: Context, editor: Editor) -> None:
    """A new variable of its name would lack its initialiser and its learning rate."""
    code = context.code
    for access, declared in context.expectation.share.items():
        making, call = context.call(declared.path[-1]), context.call(access.path[-1])
        statement = code.statement(making)
        name = "".join(map(dotted, targets_of(statement)[:1]))
        is_settled = sum(dotted(store) == name for store in stores(code.scope(statement))) == 1
        is_ready = (
            is_settled and value_of(statement) is making and _is_set_for(code, statement, call)
        )
        if declared in context.violation.accesses or not is_ready:
            raise Declined(
                f"pass the `{readable(declared.name)}` of {code.place(making)} to the layers"
            )
        set_argument(editor, Argument(call, access.role), name)


FROM_A_DECLARATION = [Strategy("Share this variable: pass the declared one", take_the_declared)]
FROM_A_LOADED_SYMBOL = [Strategy("Share this variable: take the loaded one", take_from_loaded)]
_TITLE = "Share these weights: make them once and pass them in"
_BESIDE = "Share these weights: make them once, beside the function"
STRATEGIES = [
    Strategy(_TITLE, partial(hoist_to_divergence, singly=True, most=_MOST_PASSED_SINGLY)),
    Strategy(_TITLE, partial(hoist_to_divergence, singly=False)),
    Strategy(_TITLE, partial(hoist_to_divergence, singly=True)),
    Strategy(_BESIDE, hoist_beside_function),
    Strategy(_BESIDE, partial(hoist_beside_function, innermost=True)),
]
# Layers beside the function would be shared by every model that it builds.
FOR_ONE_MODEL = [
    Strategy(_TITLE, partial(hoist_to_divergence, singly=True, most=1)),
    *STRATEGIES[1:3],
]
AS_A_WHOLE_MODEL = [Strategy("Share these weights: build the model once", build_once)]
