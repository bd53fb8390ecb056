"""Making last what is made anew in code that runs again and again."""

from __future__ import annotations

import re
from collections import defaultdict
from collections.abc import Callable
from functools import partial

import libcst as cst

from codemods import attributes, fold, functions, hoist, lambdas, weights
from codemods.core import build
from codemods.core.editor import Editor
from codemods.core.imports import tensorflow_name
from codemods.core.nodes import (
    Declined,
    Expression,
    Node,
    dotted,
    keywords,
    last_name,
    positional,
    targets_of,
    value_of,
    walk,
)
from codemods.slicing import HoistTarget
from rewrite.evidence.running_state import is_assigned_to, restarts
from rewrite.frameworks import tensorflow
from rewrite.frameworks.fold import FUNCTION
from rewrite.model.fault import Intent
from rewrite.model.kinds import Repeat, StepKind
from rewrite.model.trace import CallPath, Origin, VariableAccess, readable
from rewrite.model.violations import Recreation
from rewrite.repairs.context import RepairContext, Strategy, for_one_slip

Context = RepairContext[Recreation]
Recast = Callable[[Context, HoistTarget], Expression]
_OF_KERAS = (Repeat.CALL, Repeat.FIT)
_OF_A_POLICY = ("mixed_precision", "float16", "dtype_policy", "set_floatx")
_IN_A_HELPER = "it would have to be reset in a helper"


def _target(context: Context, sample: VariableAccess, depth: int) -> HoistTarget:
    step = sample.path[depth]
    call = context.call(step)
    name = readable(sample.name).rpartition("/")[2].replace("…", "")
    is_named = not sample.numbered or "name" in keywords(call)
    kind = re.sub(r"(?<=[a-z])(?=[A-Z])", "_", last_name(call)).lower().removeprefix("make_")
    holder = context.code.statements(call)[0]
    if kind == tensorflow.ADD_WEIGHT:  # says nothing of this weight
        kind = next(map(last_name, targets_of(holder)), "") if value_of(holder) is call else ""
    hint = name if is_named and name else kind or "weight"
    inherits = sample.origin not in (Origin.OBJECT, Origin.PLAIN)
    return HoistTarget(call, None, call, hint, str(step.site), inherits)


def _raised(context: Context, editor: Editor, top: int, path: CallPath = ()) -> HoistTarget:
    """The target as the function that holds step `top` has it. `path` picks one of several ways."""
    recreation = context.violation
    target = _target(context, recreation.sample, recreation.maker)
    below = len(recreation.sample.path) - top  # the rounds may begin at different depths
    others = {
        tuple(s.site for s in r.path[-below:][: recreation.maker - top])
        for r in recreation.accesses
    }
    for level in reversed(range(top, recreation.maker)):
        if edge := context.edge(path or recreation.sample.path, level):
            if len(others) > 1 and not path:
                raise Declined("the helper that makes it is called from several places")
            (target,) = hoist.pass_each(editor, edge, [target])
    return target


def _passes(context: Context, target: HoistTarget) -> Node | None:
    """The loop whose passes get one each."""
    if context.decision.intent is not Intent.SEPARATE or not context.violation.inner:
        return None
    step = context.violation.inner[0].divergences[0][0].step
    loop = context.node(step)
    is_around = step.kind == StepKind.LOOP and context.code.scope(loop) is context.code.scope(
        target.call
    )
    if len(context.violation.inner) > 1 or not is_around:
        raise Declined("the copies to keep apart are not the passes of one loop")
    return loop


def _last_method(context: Context) -> int | None:
    """The first step in the innermost method on the way to the maker."""
    path, found, method = context.violation.sample.path, None, None
    for depth in range(context.violation.start, context.violation.maker + 1):
        function = context.code.function(context.node(path[depth]))
        if function and function is not method and context.code.owner(function):
            found, method = (
                (depth, function) if function.name.value != "__init__" else (found, method)
            )
    return found


def _restarts(context: Context) -> bool:
    restart = restarts(context.violation, context.decision, context.workspace)
    if restart is None:
        raise Declined("they may be meant to run on from call to call, or to be reset")
    return restart


def move_out(context: Context, editor: Editor, recast: Recast | None = None) -> None:
    in_method = _last_method(context)
    top = context.violation.start if in_method is None else in_method
    if in_method is None and context.expectation.is_frozen:
        top = context.violation.maker  # all callers may as well read one network
    inner = context.violation.inner if context.decision.intent is Intent.SEPARATE else ()
    top = min([top, *(copies.depth - 1 for copies in inner)])
    move = attributes.before_function if in_method is None else attributes.to_owner
    restart = _restarts(context)
    if len(inner) == 1 and not inner[0].in_loop:  # one for each call of the helper
        if restart or recast:
            raise Declined(_IN_A_HELPER)
        for copy in inner[0].divergences[0]:
            target = _raised(context, editor, top, copy.accesses[0].path)
            move(editor, target._replace(key=f"{target.key} {copy.step.site}"), None, False)
        return
    target = _raised(context, editor, top)
    if recast:
        target = target._replace(expression=recast(context, target))
    if restart and target.keyword:
        raise Declined(_IN_A_HELPER)
    move(editor, target, _passes(context, target), restart)


def make_a_layer(context: Context, editor: Editor, as_keras: bool = False) -> None:
    recreation = context.violation
    if recreation.inner or context.edges(
        recreation.sample.path, recreation.start, recreation.maker
    ):
        raise Declined("it is not made in the `Lambda`'s own function")
    target = _target(context, recreation.sample, recreation.maker)
    made = _tracked_by_keras(context, target) if as_keras else None
    lambdas.to_layer(editor, target._replace(expression=made or target.expression))


def _is_in_a_lambda(context: Context) -> bool:
    """A `Lambda` would not train what its function reads from outside."""
    maker = context.node(context.violation.sample.path[context.violation.start])
    around = (a for a in context.code.ancestors(maker) if isinstance(a, lambdas.Function))
    function = next(around, None)
    if name := dotted(getattr(function, "name", None)):
        return any(context.usage.matching(f"{tensorflow.LAMBDA}(", r"\b", rf"\s*(\w+\.)*{name}\b"))
    calls = (a for a in context.code.ancestors(maker) if isinstance(a, cst.Call))
    return any(last_name(c) == tensorflow.LAMBDA and function in positional(c)[:1] for c in calls)


def _is_run_by_keras(context: Context) -> bool:
    return any(callback.kind in _OF_KERAS for callback in context.violation.sample.callbacks)


def _as_a_weight(context: Context, target: HoistTarget) -> Expression:
    method = context.code.function(target.call)
    if not (_is_run_by_keras(context) and method and method.name.value in ("call", "train_step")):
        raise Declined("it is not made by a Keras layer")
    own = attributes.own_name(context.code, target).rpartition(".")[2]
    alike = (call for call in walk(method, cst.Call) if last_name(call) == last_name(target.call))
    if not own and len(list(alike)) < 2:  # or else two weights might get one name
        holder = context.code.statement(target.call)
        names = map(last_name, targets_of(holder) if value_of(holder) is target.call else ())
        own = next(names, "weight")
    weight = weights.as_a_weight(context.code, target.call, own)  # most stop here, with no search
    is_cast = any(any(context.usage.matching(word)) for word in _OF_A_POLICY)
    is_state = _restarts(context) or is_assigned_to(context.violation, context.workspace)
    if target.keyword or is_cast or is_state:
        raise Declined("a layer's weight might be cast, or trained where the variable is not")
    return weight


def _tracked_by_keras(context: Context, target: HoistTarget) -> Expression:
    """Keras 3 does not track a bare tf.Variable."""
    file, made = context.code.file(target.call), target.expression
    owners = (
        dotted(attribute.value) for attribute in sorted(file.every(cst.Attribute), key=file.extent)
    )
    keras = next((owner for owner in owners if owner in ("keras", "tf.keras")), None)
    if not keras or dotted(getattr(made, "func", None)) != "tf.Variable":
        raise Declined("it is no tf.Variable in a Keras layer")
    return made.with_changes(func=build.name(f"{keras}.Variable"))


def use_a_tensor(context: Context, editor: Editor) -> None:
    call, name = context.call(context.violation.sample.path[-1]), context.violation.sample.api
    package = tensorflow_name(editor, call).removesuffix(".compat.v1")
    editor.replace(call.func, build.name(f"{package}.{tensorflow.BACKEND_VARIABLES[name]}"))


def move_above_loop(context: Context, editor: Editor) -> None:
    if context.decision.intent is not Intent.SHARE:
        raise Declined("the copies to keep apart are made in a training loop")
    step = context.violation.sample.path[context.violation.outermost]
    target = _raised(context, editor, context.violation.outermost + 1)
    attributes.before_loop(editor, target, context.node(step))


def make_lazily(context: Context, editor: Editor) -> None:
    """For what needs its input's shape, in a class that has no `build`."""
    if _restarts(context):
        raise Declined("what starts afresh on each call cannot be made at its first use")
    target = _target(context, context.violation.sample, context.violation.maker)
    attributes.at_first_use(editor, target, _passes(context, target))


def move_all_above_loop(context: Context, editor: Editor) -> None:
    step, targets = context.violation.sample.path[context.violation.start - 1], []
    for first, *_ in context.violation.rounds:
        if step.kind != StepKind.LOOP or context.edges(
            first.path, context.violation.start, len(first.path)
        ):
            raise Declined("it is not made in the loop itself")
        targets.append(_target(context, first, -1))
    hoist.out_of_loop(editor, context.node(step), targets, context.is_pure)


def template(context: Context, editor: Editor, inward: int) -> None:
    path = context.violation.sample.path
    edges = context.edges(path, max(context.violation.start - 1, 0), len(path))
    # The function that opens the scope is the model; those above it run it.
    scoped = [
        number
        for number, edge in enumerate(edges)
        if any(last_name(node) == tensorflow.VARIABLE_SCOPE for node in walk(edge.callee))
    ]
    number = min(scoped, default=len(edges) - 1) + inward
    if not 0 <= number < len(edges):
        raise Declined("the variables are not made in a function")
    _require_the_same_variables(context, edges[number].callee)
    functions.make_template(editor, edges[number].callee)


def _require_the_same_variables(context: Context, function: cst.FunctionDef) -> None:
    """A template refuses one that its first call has not made."""
    sample, by_call = context.violation.sample, defaultdict(set)
    inside = next(s for s in sample.path if context.code.function(context.node(s)) is function)
    for access in context.flow.by_site[sample.path[-1].site]:
        if inside in access.path:
            by_call[access.path[: access.path.index(inside)]].add(access.name)
    first, *later = by_call.values()
    if not all(names <= first for names in later):
        raise Declined(f"`{function.name.value}` makes other variables from one call to the next")


def move_out_of_block(context: Context, editor: Editor) -> None:
    sample = context.violation.sample
    is_layer_function = sample.origin is Origin.STORE and sample.api != tensorflow.GET_VARIABLE
    if (
        is_layer_function
        or context.violation.inner
        or any(s.kind == StepKind.WITH for s in sample.path[context.violation.start :])
    ):
        raise Declined("what makes it cannot stand outside the function")
    move_out(context, editor)


def template_block(context: Context, editor: Editor) -> None:
    step = context.violation.sample.path[context.violation.start]
    holders = context.code.ancestors(context.node(step))
    body = next(n for n in holders if isinstance(n, cst.FunctionDef | cst.Lambda))
    calls = (call for call in context.file(step).every(cst.Call) if last_name(call) == FUNCTION)
    name = body.name.value if isinstance(body, cst.FunctionDef) else None
    own = [f for call in calls for f in positional(call)[:1] if f is body or last_name(f) == name]
    if len(own) != 1:
        raise Declined("the function is not given to exactly one td.Function in its file")
    fold.template_function(editor, own[0])


_ONCE = "Share these weights: make them once"
_FOR_KERAS_3 = " (Keras 3 trains it only if you write `keras.Variable`)"
_TEMPLATE = "Share these weights: make a template"


def _title(context: Context) -> str:
    if context.decision.intent is not Intent.SEPARATE:
        return _ONCE
    if context.violation.inner:
        reset = ", and reset it on each call" if _restarts(context) else ""
        return f"Give each its own weights: make one for each pass{reset}"
    return "Start afresh on each call: make it once, and reset it"


def _caveat(context: Context) -> str:
    """Only a build tells which Keras the program runs on."""
    sample = context.violation.sample
    if context.trace.recorded or not (_is_run_by_keras(context) and sample.trainable):
        return ""
    is_bare = dotted(getattr(context.node(sample.path[-1]), "func", None)) == "tf.Variable"
    is_a_weight = is_bare and not is_assigned_to(context.violation, context.workspace)
    return _FOR_KERAS_3 if is_a_weight else ""


def out_of_the_call(context: Context) -> list[Strategy[Recreation]]:
    if _is_in_a_lambda(context):
        title = "Share these weights: make the `Lambda` a layer"
        return [Strategy(title, partial(make_a_layer, as_keras=k), True) for k in (False, True)]
    return [
        for_one_slip(_title(context), partial(move_out, recast=_as_a_weight)),
        Strategy(_title(context) + _caveat(context), move_out),
        Strategy(_title(context), partial(move_out, recast=_tracked_by_keras)),
        Strategy(f"{_title(context)}, at the first call", make_lazily),
    ]


def out_of_the_loop(context: Context) -> list[Strategy[Recreation]]:
    return [Strategy(f"{_title(context)}, before the loop", move_above_loop)]


AS_A_TENSOR = [Strategy("Share these weights: use a tensor, and make no variable", use_a_tensor)]
OUT_OF_THE_BLOCK = [Strategy(_ONCE, move_out_of_block), Strategy(_TEMPLATE, template_block)]
AS_A_TEMPLATE = [
    *(Strategy(_TEMPLATE, partial(template, inward=n)) for n in (0, -1, 1)),
    Strategy(f"{_ONCE}, before the loop", move_all_above_loop),
]
