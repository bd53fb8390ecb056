"""Evidence from which variables each optimizer is told to train."""

from __future__ import annotations

import ast

from rewrite.evidence.pair import Heuristic, Pair, share
from rewrite.model.fault import Evidence, Weight
from rewrite.model.kinds import NodeKind
from rewrite.model.trace import CallPath, Step
from rewrite.source.syntax import Syntax, last_name
from rewrite.source.usage import Usage

_GROWING = ("append", "extend", "insert")


def only_passes_on_a_gradient(pair: Pair) -> Evidence | None:
    """As a critic does that is run on its actor's output. Untrained, it would teach nothing."""
    flow, accesses = pair.flow, [access for twins in pair.twins for access in twins]
    if not pair.same_code or pair.loop or pair.chained or pair.settings:
        return None
    if not flow.of_kind(NodeKind.FILTER) or flow.of_kind(NodeKind.RESTORE):
        return None
    steps = {node for node in flow.of_kind(NodeKind.OPTIMIZE) if _may_train(pair, node)}
    own, others = (flow.below(flow.body(c), (NodeKind.UPDATE,)) & steps for c in (pair.b, pair.a))
    if not (own and others - own):
        return None
    first, second = flow.inputs(pair.a), flow.inputs(pair.b)
    sources = flow.above(second) - flow.above(first)
    # It is asked about the same state, and the network's answer stands where data stood.
    if not flow.below(first & second) & sources or flow.kinds(first - second) != {NodeKind.INPUT}:
        return None
    feeding = [access.name for access in pair.trace.accesses if access.variable in sources]
    for scope in (_trained_scope(pair, step) for step in own):
        is_upstream = scope and any(name.startswith(scope) for name in feeding)
        if not scope or not is_upstream or any(r.name.startswith(scope) for r in accesses):
            return None
    assigned = flow.above(flow.of_kind(NodeKind.ASSIGN), stop_at=(NodeKind.LAYER,))
    if any(access.variable in assigned for access in pair.b.accesses):
        return None
    return share(Weight.FIRM, "one copy is never trained, and only trains what feeds it")


def restored_and_kept_frozen(pair: Pair) -> Evidence | None:
    """As the network of a perceptual loss is. The checkpoint has no values for a second name."""
    flow, names = pair.flow, set(pair.violation.names)
    steps = [node for node in flow.of_kind(NodeKind.OPTIMIZE) if _may_train(pair, node)]
    if not pair.same_code or pair.feeds or not steps or len(flow.of_kind(NodeKind.RESTORE)) != 1:
        return None
    scope, slash, _ = pair.b.accesses[0].name.partition("/")
    whole = {r.name for r in pair.trace.accesses if r.is_parameter and r.name.startswith(scope)}
    if not slash or whole != names or flow.of_kind(NodeKind.ASSIGN):
        return None  # a part of a frozen network may just lack its name
    collected = {flow.nodes[node].label.rstrip("/") for node in flow.of_kind(NodeKind.FILTER)}
    if scope not in collected or pair.is_lookup_table:
        return None  # the checkpoint may be the run's own, saved from two sets of first values
    scopes = [_trained_scope(pair, step) for step in steps]
    is_left_out = all(s and not any(name.startswith(s) for name in names) for s in scopes)
    if is_left_out or not any(access.trainable for twins in pair.twins for access in twins):
        return share(Weight.FIRM, f"`{scope}` is restored from one checkpoint, and never trained")
    return None


def _call(pair: Pair, step: int) -> ast.AST | None:
    path = pair.flow.nodes[step].path
    return pair.node(path[-1]) if path else None


def _may_train(pair: Pair, step: int) -> bool:
    """Gradients may be taken only to be looked at."""
    call = _call(pair, step)
    if not call or last_name(call) != "gradients":
        return True
    search = Usage(pair.workspace).matching
    return any(search("apply_gradients")) or any(search("assign", r"\b", r"(_sub)?\("))


def _trained_scope(pair: Pair, step: int) -> str | None:
    """That of a `var_list` which is all the variables of one scope."""
    path, call = pair.flow.nodes[step].path, _call(pair, step)
    given = next((k.value for k in getattr(call, "keywords", ()) if k.arg == "var_list"), None)
    for node in reversed(pair.flow.of_kind(NodeKind.FILTER)) if given else ():
        last = _giving_its_result(pair, pair.flow.nodes[node].path)
        if node < step and (collecting := pair.node(last)) and last.site.file == path[-1].site.file:
            syntax = pair.workspace.syntax(last.site.file)
            holder = syntax.parents[collecting]
            targets = holder.targets if isinstance(holder, ast.Assign) else []
            if given and (given is collecting or ast.unparse(given) in map(ast.unparse, targets)):
                is_more = given is not collecting and _may_change(syntax, given, collecting)
                return None if is_more else pair.flow.nodes[node].label
    return None


def _may_change(syntax: Syntax, listed: ast.expr, collecting: ast.AST) -> bool:
    """Whether it may hold other variables than that statement gave it, by the time it is read."""
    name = ast.unparse(listed)
    methods = (call.func for word in _GROWING for call in syntax.calls.get(word, ()))
    grown = (method.value for method in methods if isinstance(method, ast.Attribute))
    bound = syntax.bindings.get(name, [])
    outer = (n for kind in (ast.Global, ast.Nonlocal) for n in syntax.every(kind))
    sharing = {syntax.function(n) for n in outer if name in getattr(n, "names", ())}
    homes = {syntax.function(node) for node in bound} - sharing
    own, others = syntax.statement(collecting), [n for n in grown if ast.unparse(n) == name]
    for node in (*bound, *others):
        statement, home = syntax.statement(node), syntax.function(node)
        if home is syntax.function(own):
            is_replaced = statement.lineno <= own.lineno and syntax.member(syntax.block(own), node)
            is_later = home is syntax.function(listed) and statement.lineno >= listed.lineno
            if not (is_replaced or is_later or isinstance(node, ast.arg)):
                return True
        elif "." in name or home not in homes:  # or else it is that function's own
            return True
    return False


def _giving_its_result(pair: Pair, path: CallPath) -> Step:
    """The call at the end of the path, or that of a helper which only returns it."""
    call = pair.node(path[-1])
    function = pair.function_at(path[-1].site)
    last = function.body[-1] if function else None
    is_returned = isinstance(last, ast.Return) and last.value is call
    return _giving_its_result(pair, path[:-1]) if is_returned and path[1:] else path[-1]


HEURISTICS: tuple[Heuristic, ...] = (only_passes_on_a_gradient, restored_and_kept_frozen)
