"""A variable that each call makes may be no weight. Made once, it would be trained as one."""

from __future__ import annotations

import ast

from rewrite.evidence import words
from rewrite.evidence.words import words_in
from rewrite.frameworks import tensorflow
from rewrite.model.trace import Origin
from rewrite.model.violations import Recreation
from rewrite.source.syntax import Syntax, argument_of, last_name, names_in
from rewrite.source.workspace import Workspace

_SEQUENCES = ("arange", "range", "linspace")
_CONVERSIONS = "array asarray constant convert_to_tensor cast reshape float32 sin cos exp".split()


def doubt(recreation: Recreation, workspace: Workspace) -> str | None:
    """What else it may be, unless its author has said whether to train it."""
    sample = recreation.sample
    syntax, call = workspace.syntax(sample.path[-1].site.file), workspace.node(sample.path[-1].site)
    if not isinstance(call, ast.Call) or argument_of(call, "trainable"):
        return None
    if sample.origin is Origin.OBJECT and any(map(_fixes_a_kernel, call.keywords)):
        return "its kernel is given; if that is to stay, pass `trainable=False`"
    if sample.origin is not Origin.PLAIN or not sample.trainable or sample.api == "add_weight":
        return None
    statement, first = syntax.statement(call), argument_of(call, "initial_value", 0)
    targets = getattr(syntax.parents[call], "targets", [])
    names = {last_name(target) for target in targets}
    if "random" in ast.unparse(spelt_out(syntax, call)):
        is_drawn = "random" in last_name(call) or isinstance(syntax.parents[call], ast.BinOp)
        is_noise = is_drawn or words_in(" ".join([*names, last_name(first or call)])) & words.NOISE
        return "it may be noise, which each call should draw anew" if is_noise else None
    if first and _is_a_table(syntax, first):
        return "it starts from a table of numbers; if they are to stay, pass `trainable=False`"
    if _is_rebound_in_a_loop(syntax, statement, names):
        return "a loop starts from it, as from a first state; `trainable=False` keeps that fixed"
    return None


def spelt_out(syntax: Syntax, call: ast.Call) -> ast.Call:
    """With the first value in its place, where `initial = tf.zeros(shape)` stands before it."""
    first = argument_of(call, "initial_value", 0)
    stores = syntax.bindings.get(first.id, []) if isinstance(first, ast.Name) else []
    own = [syntax.parents[s] for s in stores if syntax.function(s) is syntax.function(call)]
    if len(own) != 1 or not isinstance(own[0], ast.Assign) or call.args[:1] != [first]:
        return call
    value = own[0].value
    is_by_shape = isinstance(value, ast.Call) and last_name(value) in tensorflow.SHAPED
    return ast.Call(call.func, [value, *call.args[1:]], call.keywords) if is_by_shape else call


def _fixes_a_kernel(keyword: ast.keyword) -> bool:
    """As for an edge filter, or for word vectors."""
    values = getattr(keyword.value, "args", ())
    is_filled = any(isinstance(value, ast.Constant) for value in values)  # as with zeros
    is_of_a_kernel = keyword.arg in tensorflow.KERNEL_INITIALIZERS and not is_filled
    return is_of_a_kernel and last_name(keyword.value) in tensorflow.CONSTANT_INITIALIZERS


def _is_a_table(syntax: Syntax, value: ast.expr) -> bool:
    """Written out or counted: in the call, or where the name that it is given is assigned."""
    holders = map(syntax.parents.get, syntax.bindings.get(ast.unparse(value), []))
    assigned = (holder.value for holder in holders if isinstance(holder, ast.Assign))
    return any(map(_holds_a_table, (value, *assigned)))


def _holds_a_table(value: ast.expr) -> bool:
    if isinstance(value, ast.Call):
        if last_name(value) in _SEQUENCES:
            return True
        given = value.args[:1] if last_name(value) in _CONVERSIONS else []  # others take a shape
        return any(map(_holds_a_table, [getattr(value.func, "value", value.func), *given]))
    if isinstance(value, ast.BinOp):
        return _holds_a_table(value.left) or _holds_a_table(value.right)
    if isinstance(value, ast.List | ast.Tuple):
        return len({n.value for n in ast.walk(value) if isinstance(n, ast.Constant)}) > 1
    return False


def _is_rebound_in_a_loop(syntax: Syntax, making: ast.stmt, names: set[str]) -> bool:
    later = (s for s in syntax.block(making) if s.lineno > making.lineno)
    loops = (statement for statement in later if isinstance(statement, ast.For | ast.While))
    return any(names & names_in(loop, ast.Store) for loop in loops)
