"""A layer that is written out twice may be meant as one, which two hoists would not give."""

from __future__ import annotations

import ast
from collections import defaultdict
from collections.abc import Iterable
from functools import lru_cache

from rewrite.evidence import words
from rewrite.evidence.pair import loop_words
from rewrite.model.flow import Flow
from rewrite.model.kinds import NodeKind, Repeat
from rewrite.model.trace import Origin, VariableAccess
from rewrite.model.violations import Recreation
from rewrite.source.syntax import Syntax, argument_of, last_name, names_in, parameters_of
from rewrite.source.workspace import Workspace

_ADVICE = "if they are one layer, make it once for both"
_RUN_BY_KERAS = ("__init__", "build", "call")
_NEAREST = 2  # twins on each side, so that a long row of equal layers costs no more


def why_not_alone(violation: Recreation, workspace: Workspace) -> str | None:
    if violation.sample.origin is not Origin.OBJECT or violation.sample.role != "layer":
        return None
    if trained := _trained_twin(violation):
        place = workspace.place(trained.path[-1].site, violation.site)
        return (
            f"nothing trains this layer, but {place} makes one like it that is trained; {_ADVICE}"
        )
    site = violation.sample.path[-1].site
    syntax, call = workspace.syntax(site.file), workspace.node(site)
    if isinstance(call, ast.Call):
        for twin in _written_alike(syntax, call):
            if reason := _why_one(violation, syntax, call, twin):
                return f"{syntax.file.place(twin.lineno)} makes the same layer {reason}; {_ADVICE}"
    return None


def _trained_twin(violation: Recreation) -> VariableAccess | None:
    """A test step that repeats the training step's constructor means the trained layer."""
    flow, sample = violation.flow, violation.sample
    if violation.kind != Repeat.TRACED or flow.is_trained(r.variable for r in violation.accesses):
        return None
    alike = (r for r in flow.trace.accesses if (r.api, r.shape) == (sample.api, sample.shape))
    alike = (r for r in alike if r.name == sample.name or (r.numbered and sample.numbered))
    return next((r for r in alike if flow.is_trained([r.variable])), None)


def _written_alike(syntax: Syntax, call: ast.Call) -> list[ast.Call]:
    """The other constructors in its class, or else in its function, that read the same."""
    owner = next((a for a in syntax.ancestors(call) if isinstance(a, ast.ClassDef)), None)
    home = owner or syntax.function(call)
    alike = _calls_by_text(home)[ast.dump(call)] if home else [call]
    own = alike.index(call)
    return [*alike[max(own - _NEAREST, 0) : own], *alike[own + 1 :][:_NEAREST]]


@lru_cache(maxsize=1)  # each repair in a class asks
def _calls_by_text(home: ast.AST) -> dict[str, list[ast.Call]]:
    found = defaultdict(list)
    for call in (node for node in ast.walk(home) if isinstance(node, ast.Call)):
        found[ast.dump(call)].append(call)
    return found


def _why_one(violation: Recreation, syntax: Syntax, call: ast.Call, twin: ast.Call) -> str | None:
    made = violation.flow.by_site.get(syntax.site(twin))
    if (other := syntax.function(twin)) is not syntax.function(call):
        is_called = other and any(map(syntax.function, syntax.calls.get(other.name, ())))
        is_run_by_a_layer = any(access.callbacks for access in made or ())
        if not other or other.name in _RUN_BY_KERAS or is_called or is_run_by_a_layer:
            return None
        makes_no_other = _constructors([other]) <= _constructors([syntax.function(call)])
        return "in a method that is only called from outside" if makes_no_other else None
    if _are_modes(syntax, call, twin):
        return "for another value of an argument"
    if _is_a_first_step(syntax, call, twin) or _is_a_first_step(syntax, twin, call):
        return "for the other steps of one loop"
    if made and not _are_chained(violation.flow, violation.sample, made[0]):
        sides = words.twins_in(*(syntax.text(syntax.statement(one)) for one in (call, twin)))
        if sides and not _read_one_input(syntax, call, twin):
            return f"for the other side ({sides})"
    if not made or not _are_side_by_side(violation.flow, violation.sample, made[0]):
        return None
    if isinstance(argument_of(call, "name"), ast.Constant):
        return "under the same name"
    is_compared = _are_compared(violation.flow, violation.sample, made[0])
    return "for another input, and their results are compared" if is_compared else None


def _are_modes(syntax: Syntax, call: ast.Call, twin: ast.Call) -> bool:
    """As under `if training:` and its `else`."""
    function = syntax.function(call)
    arguments = parameters_of(function)[syntax.is_method(function) :] if function else []
    for one, other in ((call, twin), (twin, call)):
        for test in (a for a in syntax.ancestors(one) if isinstance(a, ast.If)):
            block, leaves = syntax.block(test), isinstance(test.body[-1], ast.Return)
            otherwise = test.orelse or (block[block.index(test) + 1 :] if leaves else [])
            if syntax.member(test.body, one) and syntax.member(otherwise, other):
                is_alike = _constructors(test.body) == _constructors(otherwise)
                return is_alike and not names_in(test.test).isdisjoint(arguments)
    return False


def _is_a_first_step(syntax: Syntax, call: ast.Call, twin: ast.Call) -> bool:
    """It stands before a loop over time that leaves the first step out."""
    for loop in (a for a in syntax.ancestors(twin) if isinstance(a, ast.For)):
        bounds = loop.iter.args if isinstance(loop.iter, ast.Call) else []
        starts_late = len(bounds) > 1 and getattr(bounds[0], "value", None) == 1
        if starts_late and call.lineno < loop.lineno and loop_words(loop) & words.TIME:
            return True
    return False


def _constructors(code: Iterable[ast.AST | None]) -> set[str]:
    calls = (n for part in code if part for n in ast.walk(part) if isinstance(n, ast.Call))
    return {ast.dump(call) for call in calls if _is_a_constructor(call)}


def _is_a_constructor(call: ast.Call) -> bool:
    return not isinstance(call.func, ast.Call) and last_name(call)[:1].isupper()


def _are_side_by_side(flow: Flow, *layers: VariableAccess) -> bool:
    """They read different inputs, and neither reads the other."""
    first, second = (set(flow.readers(layer.variable)) for layer in layers)
    inputs = [{n for reader in own for n in flow.nodes[reader].inputs} for own in (first, second)]
    return not _are_chained(flow, *layers) and inputs[0].isdisjoint(inputs[1])


def _read_one_input(syntax: Syntax, *layers: ast.Call) -> bool:
    """By the source, since the pieces of one split are one node. Nothing between may rebind it."""
    first, second = sorted(map(syntax.statement, layers), key=lambda one: one.lineno)
    applied = [syntax.parents[layer] for layer in layers]
    block = syntax.block(first)
    is_alike = isinstance(applied[0], ast.Call) and ast.dump(applied[0]) == ast.dump(applied[1])
    if second not in block or not is_alike:
        return False
    between = block[block.index(first) : block.index(second)]
    return not any(names_in(one, ast.Store) & names_in(applied[0]) for one in between)


def _are_chained(flow: Flow, *layers: VariableAccess) -> bool:
    first, second = (set(flow.readers(layer.variable)) for layer in layers)
    return flow.leads(first, second) or flow.leads(second, first)


def _are_compared(flow: Flow, *layers: VariableAccess) -> bool:
    first, second = (set(flow.readers(layer.variable)) for layer in layers)
    differences = flow.of_kind(NodeKind.SUBTRACT, NodeKind.DISTANCE)
    sides = (set(flow.nodes[node].inputs) for node in differences)
    return any(own & first and own & second for own in sides)
