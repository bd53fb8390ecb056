"""Explicit `reuse`: on a scope or layer, or around statements."""

from __future__ import annotations

from collections.abc import Sequence
from itertools import dropwhile

import libcst as cst

from codemods.calls import Argument, set_argument, without_keyword
from codemods.core import build
from codemods.core.build import Part
from codemods.core.code import Code
from codemods.core.editor import Editor, bare
from codemods.core.imports import tensorflow_name
from codemods.core.names import is_later_pass
from codemods.core.nodes import (
    Declined,
    Expression,
    Node,
    Statement,
    body_of,
    dotted,
    is_constant,
    last_name,
    parameters,
    read_names,
    replaced,
    stored_names,
    term,
    unpacked,
    value_of,
    walk,
)

_COUNTERS = ("range", "xrange", "enumerate")


def set_flag(editor: Editor, slot: Argument, flag: Part) -> None:
    """A flag that the author computes stays in force beside ours."""
    given, flag = slot.given, build.name(flag)
    if given is None or is_constant(given) or last_name(flag) in ("True", "AUTO_REUSE"):
        set_argument(editor, slot, flag)
    elif dotted(flag) not in read_names(given) and not _unbracketed(given).deep_equals(flag):
        set_argument(editor, slot, build.expression("{old} or {new}", old=term(given), new=flag))


def _unbracketed(value: Expression) -> Expression:
    return value.with_changes(lpar=(), rpar=())


def current_scope(editor: Editor, near: cst.CSTNode) -> Expression:
    return build.call(f"{tensorflow_name(editor, near)}.get_variable_scope")


def _reentry(editor: Editor, near: Statement, flag: Part | None) -> cst.With:
    """Re-entering the current scope changes no name, and ends any reuse when the block does."""
    opener = f"{tensorflow_name(editor, near)}.variable_scope"
    named = {"reuse": flag} if flag else {}
    return build.opening(build.call(opener, current_scope(editor, near), **named))


def reenter_scope(editor: Editor, run: Sequence[Statement], flag: Part | None = None) -> None:
    editor.wrap(run, _reentry(editor, run[0], flag))


def _guarded(code: Code, switch: cst.Call) -> tuple[Statement, Expression | None]:
    """The statement that does nothing but switch reuse on, and its condition."""
    statement = code.statement(switch)
    if value_of(statement) is not switch:
        raise Declined(f"{code.place(switch)} does more than switch reuse on")
    guard = code.holder(statement)
    if isinstance(guard, cst.If) and body_of(guard) == [statement] and not guard.orelse:
        test = guard.test.with_changes(lpar=(), rpar=()) if _is_plain(guard.test) else guard.test
        return code.statement(guard), test
    return statement, None


def function_switched_by(code: Code, switch: cst.Call, flag: str) -> cst.FunctionDef | None:
    """The function around the switch, if all that its parameter `flag` does is to guard that."""
    function, guard = code.function(switch), code.holder(code.statements(switch)[0])
    if not function or not isinstance(guard, cst.If) or code.holder(guard) is not function:
        return None
    mentions = [name for name in walk(function.body, cst.Name) if name.value == flag]
    is_plain = mentions == [guard.test] and len(body_of(guard)) == 1 and not guard.orelse
    return function if is_plain and flag in parameters(function) else None


def is_switched_by(code: Code, scope: cst.Call, flag: str) -> bool:
    """Whether the scope's block begins with `if flag: reuse_variables()`."""
    block = code.statements(scope)[0]
    guard = next(iter(body_of(block)), None) if isinstance(block, cst.With) else None
    if not isinstance(guard, cst.If) or dotted(guard.test) != flag:
        return False
    return "reuse_variables" in (last_name(value_of(statement)) for statement in body_of(guard))


def _is_plain(test: Expression) -> bool:
    is_one_line = not walk(test, cst.Newline, True)
    return is_one_line and isinstance(test, cst.Name | cst.Attribute | cst.Comparison)


def switch_to_block(editor: Editor, switch: cst.Call, run: Sequence[Statement]) -> bool:
    """If `run` starts with the switch, the rest becomes a block with a `reuse` argument."""
    try:
        statement, test = _guarded(editor.code, switch)
    except Declined:
        return False
    if statement is not run[0] or not run[1:] or (test and not _is_plain(test)):
        return False
    lines = getattr(run[1], "leading_lines", ())
    first = run[1].with_changes(leading_lines=list(dropwhile(lambda x: not x.comment, lines)))
    block = _reentry(editor, statement, test or "True")
    editor.rewrite(run, [block.with_changes(body=cst.IndentedBlock([first, *run[2:]]))])
    return True


def scopes_in(code: Code, loop: cst.For) -> dict[cst.With, cst.Call]:
    """The outermost `variable_scope` blocks."""
    found: dict[cst.With, cst.Call] = {}
    for block in walk(loop, cst.With):
        for call in (item.item for item in block.items):
            if isinstance(call, cst.Call) and last_name(call) == "variable_scope":
                if not any(code.contains(outer, block) for outer in found):
                    found[block] = call
    return found


def switch_to_flags(
    editor: Editor, switch: cst.Call, loop: cst.For, scopes: Sequence[Argument]
) -> None:
    """Each scope asks for reuse in just the passes in which the switch would be on."""
    code = editor.code
    statement, test = _guarded(code, switch)
    if any(branch is not statement for branch in walk(loop, cst.If | cst.IfExp)):
        raise Declined("a branch of the loop may rely on the reuse too")
    for scope in scopes:
        is_after = code.start(scope.call) > code.start(switch)
        if test and not (is_after and _stays_true(test, loop)):
            raise Declined("the switch stays on after its condition has ceased to hold")
        flag = (test or "True") if is_after else is_later_pass(editor, loop)
        set_flag(editor, scope, flag)
    editor.remove(statement)


def _stays_true(test: Expression, loop: cst.For) -> bool:
    """As `i > 0` does, for an `i` that counts up."""
    if not isinstance(test, cst.Comparison) or len(test.comparisons) > 1:
        return False
    (bound,), index = test.comparisons, dotted(unpacked(loop.target)[0])
    counts_up = last_name(loop.iter) in _COUNTERS and len(getattr(loop.iter, "args", ())) < 3
    is_above = isinstance(bound.operator, cst.GreaterThan | cst.GreaterThanEqual)
    return counts_up and is_above and dotted(test.left) == index and is_constant(bound.comparator)


def remove_switch(editor: Editor, switch: cst.Call) -> Expression | None:
    """Drop a `reuse_variables()`. Returns the condition under which it was called."""
    statement, test = _guarded(editor.code, switch)
    editor.remove(statement)
    return test


def use_store(editor: Editor, call: cst.Call, name: Expression) -> None:
    """Turn `tf.Variable(value, ...)` into `tf.get_variable(name, initializer=value, ...)`."""
    named = {"initializer": Argument(call, "initial_value", 0).given or build.name("None")}
    for position, item in enumerate(call.args):
        keyword = dotted(item.keyword) or {0: "initial_value", 1: "trainable"}.get(position)
        if not keyword or item.star:
            raise Declined("the arguments of tf.Variable are not all written by name")
        if keyword not in ("initial_value", "name"):
            named[keyword] = item.value
    editor.replace(call, build.call(f"{tensorflow_name(editor, call)}.get_variable", name, **named))


def flag_to_scope(editor: Editor, layers: Sequence[cst.Call]) -> None:
    """A layer that is given `reuse` asks for its bare default name; under a scope's, it counts."""
    code, flag = editor.code, Argument(layers[0], "reuse").given
    if not flag or not dotted(flag) or len(set(map(code.scope, layers))) > 1:
        raise Declined("the layers do not take one `reuse` in one function")
    run = code.run_between(layers)
    slots = [Argument(call, "reuse") for statement in run for call in walk(statement, cst.Call)]
    flagged = [slot for slot in slots if slot.given]
    is_set_inside = dotted(flag) in {name for s in run for name in stored_names(s)}
    if is_set_inside or any(dotted(slot.given) != dotted(flag) for slot in flagged):
        raise Declined("the layers do not take one `reuse` in one function")
    if other := _counted_beside(code, run, layers):
        raise Declined(f"the block would restart the count of default names before {other}")
    swaps: dict[Node, Node] = {}
    for slot in (slot for slot in flagged if slot.call in layers):
        swaps[slot.call] = without_keyword(slot.call, "reuse")
    block = _reentry(editor, run[0], flag)
    body = [bare(replaced(run[0], swaps)), *(replaced(s, swaps) for s in run[1:])]
    editor.rewrite(run, [block.with_changes(body=cst.IndentedBlock(body))])


def _counted_beside(code: Code, run: Sequence[Statement], layers: Sequence[cst.Call]) -> str:
    """Another unnamed layer of such a kind, which may be made in the same scope."""
    file, function = code.file(run[0]), code.function(run[0])
    blocks = (a for a in code.ancestors(run[0]) if isinstance(a, cst.With))
    own = (b for b in blocks if last_name(b.items[0].item) == "variable_scope")
    home = next((b for b in own if code.function(b) is function), None)
    if not home and function and code.project:
        if code.project.is_used_elsewhere(function.name.value, file.path):
            return "the layers of another file"
    kinds, inside = set(map(last_name, layers)), {n for s in run for n in walk(s, cst.Call)}
    for call in walk(home or file.module, cst.Call):
        if last_name(call) in kinds and call not in inside and not Argument(call, "name").given:
            return code.place(call)
    return ""
