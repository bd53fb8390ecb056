"""Turns the statements that construct a cell into a function that does."""

from __future__ import annotations

from collections.abc import Sequence

import libcst as cst

from codemods.cells.chain import Chain, assigned_names
from codemods.core import build
from codemods.core.code import Code
from codemods.core.editor import Editor, detached, printed
from codemods.core.names import free_names, fresh
from codemods.core.nodes import Declined, Expression, Statement, stored_names, value_of, walk


def define_factory(
    editor: Editor, chain: Chain, results: set[str], kept: set[str], new: Sequence[str] = ()
) -> Expression:
    """Returns a call of it. The names in `kept` are still given a cell, and so are the `new`."""
    code, members = editor.code, chain.members()
    chain.require_alone()
    if len(results) > 1:
        raise Declined("the cell is repeated under several names")
    if kept - results:
        raise Declined("a part of the wrapped cell is used on its own")
    (result,), value = results, value_of(members[-1])
    is_unbroken = chain.block.index(members[-1]) - chain.block.index(members[0]) < len(members)
    place = members[0 if is_unbroken else -1]
    home = _outer_factory(code, chain) or place
    name = result.rpartition(".")[2].strip("_")
    title = f"make_{name}" if "cell" in name else "make_cell"
    scope = chain.scope if home is place else code.scope(home)
    factory = fresh(editor, scope, title, f"cell {code.row(members[0])}")
    body = [*map(detached, members), build.returning(result)]
    if value and assigned_names(members[-1]) == [result] and not _is_aligned(value):
        body[-2:] = [body[-2].with_changes(body=[cst.Return(value)])]
    gap = [] if home is code.block(home)[0] or _is_set_apart(home) else [cst.EmptyLine()]
    function = build.function(factory, (), body).with_changes(leading_lines=gap)
    editor.insert_before(home, [function], gap=1)
    if made := [build.assign(name, build.call(factory)) for name in (*kept, *new)]:
        # Between two empty lines, the last statement takes the second with it.
        after = chain.block[chain.block.index(members[-1]) + 1 :][:1]
        loses_gap = place is not members[-1] and all(map(_is_set_apart, (members[-1], *after)))
        editor.insert_before(place, made, gap=int(loses_gap))
    for member in members:
        is_inner = is_unbroken and (not (kept or new) or member is not members[-1])
        editor.remove(member, with_comments=True, with_gap=is_inner)
    return build.call(factory)


def _is_set_apart(statement: Statement) -> bool:
    return any(not line.comment for line in getattr(statement, "leading_lines", ()))


def _outer_factory(code: Code, chain: Chain) -> Statement | None:
    """The local function that holds the chain, if the chain takes nothing from it.

    A stack for both directions then gets two factories side by side, whichever is made first.
    """
    holder = chain.scope
    if not isinstance(holder, cst.FunctionDef) or walk(holder.params, cst.Param):
        return None
    defined = (f.name.value for f in walk(holder.body, cst.FunctionDef | cst.ClassDef, True))
    own = {*stored_names(holder), *defined} - chain.names
    is_local = code.function(holder) and not isinstance(code.holder(holder), cst.ClassDef)
    has_imports = walk(holder.body, cst.Import | cst.ImportFrom)
    is_free = not has_imports and own.isdisjoint(free_names(*chain.members()))
    return holder if is_local and is_free else None


def _is_aligned(value: Expression) -> bool:
    """Whether further lines line up with a column of the first, which `return` would shift."""
    hangs = isinstance(getattr(value, "whitespace_before_args", None), cst.ParenthesizedWhitespace)
    return "\n" in printed([value]) and not hangs
