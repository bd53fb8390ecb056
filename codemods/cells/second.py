"""A second cell beside the first, for those of its uses that go on sharing with each other."""

from __future__ import annotations

from collections.abc import Sequence

import libcst as cst

from codemods.cells.chain import OF_ANY_CELL, Chain, backward_mention, is_in_a_loop
from codemods.cells.factory import define_factory
from codemods.cells.local import named_after, split_alias
from codemods.core import build
from codemods.core.code import Code
from codemods.core.editor import Editor
from codemods.core.names import fresh
from codemods.core.nodes import Declined, Expression, Node, dotted, last_name, targets_of


def cell_for_each_direction(editor: Editor, origin: cst.Call, users: Sequence[Node]) -> None:
    """Constructs a second cell beside the first, which all `users` get as the backward one."""
    code = editor.code
    chain = Chain(code, origin, min(users, key=code.start))
    users = list(dict.fromkeys([*users, *chain.two_way_calls()]))  # also in a branch not built
    given = [node for node in chain.loads() if code.parent(code.parent(node)) in users]
    backward = [backward_mention(user, chain.names) for user in users]
    forward = [node for node in given if node not in backward]
    names = [set(map(dotted, mentions)) for mentions in (forward, backward)]
    if list(map(len, names)) != [1, 1] or len(forward) != len(users) or chain.still_read():
        raise Declined("the RNNs do not take the cell by one name")
    (first,), (name,) = names
    if first != name and split_alias(editor, chain, name, first):
        return
    members = chain.members()
    if changed := chain.changed_before(members[-1]):
        raise Declined(f"`{min(changed)}` changes while the cell is constructed")
    is_spare = chain.is_read_only_at(given)
    cell_fw, cell_bw = (named_after(editor, backward[0], end) for end in ("_fw", "_bw"))
    construction = chain.inlined(name)
    if construction and len(members) == 1:
        renamed = [*targets_of(members[0]), *forward]
        editor.insert_after(members[0], [build.assign(cell_bw, construction)])
    else:
        renamed = forward
        kept = set() if is_spare else _still_wanted(chain)
        new = (cell_fw, cell_bw) if is_spare else (cell_bw,)
        define_factory(editor, chain, {name}, kept, list(map(dotted, new)))
    for mention in renamed if is_spare else ():
        editor.replace(mention, cell_fw)
    for mention in backward:
        editor.replace(mention, cell_bw)


def _still_wanted(chain: Chain) -> set[str]:
    return {*map(dotted, chain.loads()), *chain.read_unseen()}


def _serves(code: Code, read: Expression, user: Node) -> bool:
    """It is handed on, stepped after `user`, or asked what any such cell would answer."""
    holder = code.parent(read)
    if isinstance(holder, cst.Attribute):
        return holder.attr.value in OF_ANY_CELL
    is_stepped = isinstance(holder, cst.Call) and code.start(holder) >= code.start(user)
    return is_stepped or isinstance(holder, cst.Arg)


def cell_for_later_use(editor: Editor, origin: cst.Call, users: Sequence[Node], role: str) -> None:
    """All that comes after the first user gets a second cell, which is named after its `role`."""
    code, first = editor.code, users[0]
    chain = Chain(code, origin, first)
    later = [node for node in chain.loads() if code.start(node) > code.end(first)]
    holders = [code.parent(code.parent(n)) for n in later if isinstance(code.parent(n), cst.Arg)]
    if len(set(map(dotted, later))) != 1 or not holders or chain.still_read():
        raise Declined("the later use does not take the cell by its name")
    if holders[1:] and not all(last_name(holder).endswith("Decoder") for holder in holders):
        raise Declined("several later uses take the cell, and may or may not be meant to share")
    if unclear := [node for node in later if not _serves(code, node, users[-1])]:
        raise Declined(f"{code.place(unclear[0])} might mean either cell")
    name, members = dotted(later[0]), chain.members()
    if "." in name or is_in_a_loop(code, first, origin) or chain.changed_before(members[-1]):
        raise Declined("the cell cannot be constructed a second time beside the first")
    stem = f"{role}_{name}" if role else f"{name}_2"
    new = fresh(editor, chain.scope, stem, f"{name} {code.row(later[0])}")
    if (construction := chain.inlined(name)) and len(members) == 1:
        editor.insert_after(members[0], [build.assign(new, construction)])
    else:
        define_factory(editor, chain, {name}, _still_wanted(chain), [new])
    for mention in later:
        editor.replace(mention, cst.Name(new))
