"""Code that acts on the whole graph, and was written for a graph with one copy in it.

It follows the error, so it has never run. After a repair it would spoil the first copy unnoticed.
"""

from __future__ import annotations

import ast
import re
from collections.abc import Container, Iterator
from functools import partial
from itertools import pairwise, takewhile
from operator import is_not

from rewrite.frameworks import tensorflow
from rewrite.model.duplicate import Duplicate
from rewrite.model.flow import Flow, Instance
from rewrite.model.kinds import NodeKind
from rewrite.model.trace import Origin, Site
from rewrite.rules.core.wiping import initialised_again
from rewrite.source.spread import reaches, spread
from rewrite.source.syntax import Syntax, argument_of, last_name, names_in
from rewrite.source.usage import place
from rewrite.source.workspace import Workspace

_OF_LOSSES = re.compile("loss|decay", re.IGNORECASE)
_OF_A_ROLE = re.compile("bias|kernel|weight|norm|gamma|beta", re.IGNORECASE)
# A collection of the program's own may hold them.
_OF_VARIABLES = re.compile(r"^(?!.*GraphKeys\.)|VARIABLES|WEIGHTS|BIASES")
_OF_UPDATES = re.compile("update_ops", re.IGNORECASE)


def harm(violation: Duplicate, is_shared: bool, workspace: Workspace) -> str | None:
    flow = violation.flow
    if violation.accesses[0].origin is not Origin.STORE:
        return None
    for first, second in pairwise(violation.divergences[0][:3]):
        if at := initialised_again(flow, first, second, is_shared, workspace):
            return (
                f"{at} initialises all variables again, and would wipe the first copy's values "
                "before they are used; give `tf.variables_initializer` only the new ones"
            )
        if not is_shared and (why := next(_spanning(flow, first, second, workspace), None)):
            return why
    return None


def _spanning(flow: Flow, first: Instance, second: Instance, workspace: Workspace) -> Iterator[str]:
    """Where each copy is a model with an optimizer of its own, what would take in both."""
    if not (flow.trainers_of(first, second.time) and (own := flow.trainers_of(second))):
        return
    span = flow.span(second.prefix, second.time)
    is_confined = flow.between(span.start, own[0], NodeKind.FILTER) or any(
        _lists_its_variables(step.site, workspace) for step in flow.nodes[own[0]].path[-1:]
    )
    has_statistics = any("moving_" in access.name for access in flow.accesses_under(first))
    is_restored = len(flow.between(second.time, len(flow.nodes), NodeKind.RESTORE)) > 1
    theirs = {ast.dump(call) for _, call in _calls_of(flow, first, span.start, workspace)}
    for syntax, call in _calls_of(flow, second, max(own[0] + 1, span.stop), workspace):
        if ast.dump(call) not in theirs:
            continue
        at, name = place(syntax, call), syntax.real_name(call)
        if name == tensorflow.GLOBAL_STEP_GETTER:
            yield f"{at} would give both copies one global step; make a `tf.Variable` for each"
        elif name == tensorflow.SAVER and is_restored and not argument_of(call, "var_list", 0):
            yield f"{at} would restore one copy along with the other; give it the copy's variables"
        elif (
            (not is_confined and _takes_every_term(syntax, call))
            or (has_statistics and _gets_all(syntax, call, _OF_UPDATES))
            or _takes_every_weight(syntax, call, tensorflow.ASSIGNING)
            or (
                _gets_all(syntax, call, _OF_VARIABLES)
                and reaches(syntax, call, tensorflow.ASSIGNING)
            )
        ):
            yield (
                f"{at} takes from the whole graph, so that training one copy would change the "
                "other; give it the copy's scope"
            )


def _calls_of(
    flow: Flow, copy: Instance, end: int, workspace: Workspace
) -> Iterator[tuple[Syntax, ast.Call]]:
    """Those in the code that builds it. Many leave no trace, and are found in the source."""
    start, depth = flow.span(copy.prefix, copy.time).start, len(copy.prefix) - 1
    sites = {step.site for node in flow.nodes[start:end] for step in node.path[depth:]}
    home, ran, code = workspace.node(copy.step.site), set(), {}
    for site in sorted(sites):
        if isinstance(call := workspace.node(site), ast.Call):
            syntax = workspace.syntax(site.file)
            function, statement = syntax.function(call), syntax.statement(call)
            is_entered = function and not (home and syntax.contains(function, home))
            code[function if function and is_entered else statement] = syntax
            ran.add(statement)
    for piece, syntax in code.items():
        for call in (node for node in ast.walk(piece) if isinstance(node, ast.Call)):
            around = takewhile(partial(is_not, piece), syntax.ancestors(call))
            if syntax.statement(call) in ran or not any(isinstance(a, ast.If) for a in around):
                yield syntax, call


def _lists_its_variables(site: Site, workspace: Workspace) -> bool:
    syntax, call = workspace.syntax(site.file), workspace.node(site)
    given = argument_of(call, "var_list") if isinstance(call, ast.Call) else None
    return given is not None and syntax.real_name(given) != tensorflow.TRAINABLE_VARIABLES


def _takes_every_term(syntax: Syntax, call: ast.Call) -> bool:
    if (
        name := syntax.real_name(call)
    ) in tensorflow.GATHERING and name != tensorflow.GET_COLLECTION:
        return not (call.args or argument_of(call, "scope") or _empties_one(syntax))
    is_decay = _takes_every_weight(syntax, call, tensorflow.DECAYING)
    return is_decay or _gets_all(syntax, call, _OF_LOSSES)


def _gets_all(syntax: Syntax, call: ast.Call, kind: re.Pattern[str]) -> bool:
    """Of a collection whose key is the same for each copy."""
    if syntax.real_name(call) != tensorflow.GET_COLLECTION or argument_of(call, "scope", 1):
        return False
    key = argument_of(call, "key", 0)
    if not isinstance(key, ast.Constant | ast.Attribute) or "self" in names_in(key):
        return False
    return bool(kind.search(ast.unparse(key))) and not (
        _empties_one(syntax) or _is_picked_from(syntax, call)
    )


def _takes_every_weight(syntax: Syntax, call: ast.Call, operations: Container[str]) -> bool:
    """For one of the `operations`."""
    if syntax.real_name(call) != tensorflow.TRAINABLE_VARIABLES or argument_of(call, "scope", 0):
        return False
    return reaches(syntax, call, operations) and not _is_picked_from(syntax, call)


def _is_picked_from(syntax: Syntax, call: ast.Call) -> bool:
    """By position, or by a test of names. A test for `bias` picks from both copies."""
    holder, statement = syntax.parents[call], syntax.statement(call)
    is_part = last_name(holder) == "set"  # from which the earlier ones are taken away
    readers = (n for s in (statement, *spread(syntax, call)[:1]) for n in ast.walk(s))
    later = (
        n for s in syntax.block(statement) if s.lineno >= statement.lineno for n in ast.walk(s)
    )
    tests = (t for n in later for t in ([n.test] if type(n) is ast.If else getattr(n, "ifs", ())))
    by_name = (text for text in map(ast.unparse, tests) if ".name" in text)
    is_sliced = any(isinstance(node, ast.Slice) for node in readers)
    return is_part or is_sliced or any(not _OF_A_ROLE.search(text) for text in by_name)


def _empties_one(syntax: Syntax) -> bool:
    return not syntax.calls.keys().isdisjoint(tensorflow.EMPTYING)
