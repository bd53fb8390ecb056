"""Sharing by object: make each variable, cell or layer once, and pass it to its uses."""

from __future__ import annotations

import ast
from collections import defaultdict
from functools import partial

from codemods import hoist
from codemods.calls import Hop, Slot
from codemods.declined import Declined
from codemods.editor import Editor
from codemods.lifting import Need
from codemods.wording import mxnet_variable, operand, quoted, suffixed
from rewrite.model.trace import Origin, Path, Request, is_exact, readable
from rewrite.repair.scene import Scene, Strategy
from rewrite.tables import mxnet

_MOST_PASSED_SINGLY = 2
Route = tuple[Path, Request]


def _maker(request: Request) -> Path:
    """The path of the call to make once: for a cell or layer object, its constructor."""
    by_object = request.origin in (Origin.CELL, Origin.KERAS, Origin.GLUON)
    return request.owner if by_object and request.owner else request.path


def _line(request: Request) -> str:
    """Stands for all that one line makes under computed names."""
    return f"{request.path[-1].site} {request.role}"


def _narrowed(need: Need, firsts: list[Request]) -> Need:
    """Each call of a helper stands for only some of the names that the helper computes."""
    line = need.key.partition("\n")[0]
    names = sorted({first.name for first in firsts if _line(first) == line})
    if not names:
        return need
    hint = names[0].rpartition("/")[2] if len(names) == 1 and is_exact(names[0]) else need.hint
    return need._replace(key="\n".join([line, *names]), hint=hint)


def _need(scene: Scene, editor: Editor, request: Request, first: Request) -> Need:
    step = _maker(request)[-1]
    source, call = scene.source(step), scene.call(step)
    name = readable(first.name).replace("…", "")
    names = {other.name for _, other in scene.shared if _line(other) == _line(first)}
    constant = is_exact(first.name) and len(names) == 1
    key = first.name if constant else _line(first)
    if request.origin is Origin.LOADED:
        raise Declined("the variable comes from a loaded symbol")
    if _maker(request) is not request.path or request.origin in (Origin.CELL, Origin.GLUON):
        hint = "cell" if request.origin is Origin.CELL else f"{name.split('/')[-2:][0]}_layer"
        inherits = request.origin is not Origin.KERAS  # it makes its weights when it is called
        return Need(call, None, source.text(call), hint, str(_maker(first)[-1].site), inherits)
    if request.origin is Origin.OBJECT:
        hint = name if constant and not first.numbered else request.api[6:].lower()
        return Need(call, None, source.text(call), hint, str(first.path[-1].site), False)
    if request.origin is not Origin.IMPLICIT:
        hint = name.rpartition("/")[2] if constant else "weight"
        return Need(call, None, source.text(call), hint, key)
    given = Slot(source, call, "name").given
    literal = given is None or isinstance(given, ast.Constant)
    if literal and not constant:
        raise Declined("one line makes several unnamed layers")
    parts = [
        quoted(source, first.name)
        if literal or not given
        else suffixed(source, given, f"_{request.role}")
    ]
    attributes = [k for k in call.keywords if k.arg in mxnet.INHERITED]
    parts += [f"{k.arg}={operand(source, k.value)}" for k in attributes if k.arg != "ctx_group"]
    expression = f"{mxnet_variable(editor, source)}({', '.join(parts)})"
    return Need(call, request.role, expression, name if literal else request.role, key)


def _needs(
    scene: Scene, editor: Editor, routes: list[Route], depth: int, singly: bool
) -> list[Need]:
    """The needs of the function at `depth`, once everything below it has been raised."""
    firsts = dict(scene.shared)
    found: dict[tuple[ast.Call, str | None], Need] = {}
    deeper: dict[Hop, list[tuple[Route, int]]] = defaultdict(list)
    for path, request in routes:
        level = next((n for n in range(depth, len(path)) if scene.hop(path, n)), None)
        if level is not None and (hop := scene.hop(path, level)):
            deeper[hop].append(((path, request), level + 1))
        else:
            need = _need(scene, editor, request, firsts.get(request, request))
            found.setdefault((need.call, need.keyword), need)
    for hop, below in deeper.items():
        inner = _needs(scene, editor, [route for route, _ in below], below[0][1], singly)
        raised = (
            hoist.pass_each(editor, hop, inner)
            if singly
            else hoist.pass_bundle(editor, hop, inner, scene.is_pure)
        )
        met = [firsts.get(request, request) for (_, request), _ in below]
        found.update({(need.call, need.keyword): _narrowed(need, met) for need in raised})
    return list(found.values())


def _routes(scene: Scene) -> tuple[list[Route], int]:
    first = scene.fault.partings[0][0]
    prefix = first.prefix[:-1]
    requests = dict.fromkeys(request for pair in scene.shared for request in pair[::-1])
    routes = [(_maker(r), r) for r in requests if _maker(r)[: len(prefix)] == prefix]
    if not routes or any(len(path) < len(first.prefix) for path, _ in routes):
        raise Declined("the object is constructed outside the repeated code")
    return routes, len(prefix)


def hoist_to_parting(scene: Scene, editor: Editor, singly: bool, most: int | None = None) -> None:
    routes, depth = _routes(scene)
    step = scene.fault.partings[0][0].step
    needs = _needs(scene, editor, routes, depth, singly)
    passed = {
        need.key
        for need in needs
        if any(len(path) > depth + 1 and scene.hops(path, depth, len(path)) for path, _ in routes)
        and need.keyword
    }
    if most is not None and len(passed) > most:
        raise Declined("there are too many variables to pass one by one")
    if not scene.fault.in_loop:
        hoist.before_first_use(editor, scene.source(step), needs)
    elif step.kind == "loop":
        hoist.out_of_loop(editor, scene.source(step), scene.node(step), needs, scene.is_pure)
    else:
        raise Declined("the function is called by `map` or by the framework")


def hoist_to_module(scene: Scene, editor: Editor) -> None:
    routes, depth = _routes(scene)
    entries = [next((n for n in range(depth, len(p)) if scene.hop(p, n)), None) for p, _ in routes]
    callees = {
        (hop := scene.hop(p, n or 0)) and hop.callee
        for n, (p, _) in zip(entries, routes, strict=True)
    }
    if entries[0] is None or len(set(entries)) > 1 or len(callees) > 1:
        raise Declined("the variables are not made in one function")
    needs = _needs(scene, editor, routes, entries[0] + 1, singly=False)
    hoist.to_module(editor, scene.source(routes[0][0][entries[0] + 1]), needs, scene.is_pure)


_TITLE = "Share these weights: make them once and pass them in"
STRATEGIES = [
    Strategy(_TITLE, partial(hoist_to_parting, singly=True, most=_MOST_PASSED_SINGLY)),
    Strategy(_TITLE, partial(hoist_to_parting, singly=False)),
    Strategy(_TITLE, partial(hoist_to_parting, singly=True)),
    Strategy("Share these weights: make them once, beside the function", hoist_to_module),
]
# Layers beside the function would be shared by every model that it builds.
FOR_ONE_MODEL = [Strategy(_TITLE, partial(hoist_to_parting, singly=True, most=1)), *STRATEGIES[1:3]]
