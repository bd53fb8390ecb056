"""A cell that is constructed and repeated in one function."""

from __future__ import annotations

from collections.abc import Iterator, Sequence

import libcst as cst

from codemods.cells.chain import (
    COMPREHENSIONS,
    OF_ANY_CELL,
    Chain,
    assigned_names,
    is_in_a_loop,
    renew,
    repetition_around,
)
from codemods.cells.factory import define_factory
from codemods.core import build
from codemods.core.code import Code
from codemods.core.editor import Editor, detached
from codemods.core.lists import fits
from codemods.core.names import fresh
from codemods.core.nodes import (
    Declined,
    Expression,
    Node,
    Statement,
    dotted,
    last_name,
    targets_of,
    value_of,
    walk,
)


def cell_for_each_use(editor: Editor, origin: cst.Call, users: Sequence[Node]) -> None:
    """`origin` constructs the cell, and `users`, in the same function, put it to work."""
    code = editor.code
    if repetition_around(code, origin):
        renew(editor, origin, origin)
        return
    last = max(users, key=code.file(origin).extent)
    chain = Chain(code, origin, last)
    loads = [node for node in chain.loads() if code.start(node) < code.end(last)]
    passed = [node for node in loads if not isinstance(code.parent(node), cst.Attribute)]
    repeated = [n for n in passed if repetition_around(code, n) or is_in_a_loop(code, n, origin)]
    renewed = repeated or passed[1:]
    if not renewed:
        raise Declined("the cell is repeated in another function")
    if changed := chain.changed_before(renewed[-1]):
        raise Declined(f"`{min(changed)}` changes between constructing the cell and using it")
    if not repeated and split_alias(editor, chain, dotted(renewed[0]), dotted(passed[0])):
        return
    renewed = [*renewed, *_taken_otherwise(chain, renewed, origin)]
    kept = {dotted(node) for node in chain.loads() if node not in renewed}
    kept |= chain.read_unseen() | chain.still_read()
    results = set(map(dotted, renewed))
    if not kept and len(renewed) == 1 and _move_into_loop(editor, chain, renewed[0]):
        return
    inlined = {name: value for name in results if (value := chain.inlined(name))}
    in_place = {n: inlined.get(dotted(n), n) for n in renewed if not repetition_around(code, n)}
    is_short = len(results) > 1 or kept - results or fits(code, in_place)  # or no factory can serve
    is_spare = not repeated and chain.is_read_only_at(passed)
    if inlined and kept and not (repeated or renewed[1:]):
        (making, *wrapping), construction = chain.assignments, inlined[min(results)]
        if is_spare and not wrapping and _are_directions(code, passed):
            _name_both(editor, making, passed, construction)
            return
        if not is_short:
            _name_the_second(editor, renewed[0], construction)
            return
    if len(inlined) == len(results) and is_short:
        for statement in () if kept else chain.assignments:
            editor.remove(statement)
    else:
        renewed, kept = (passed, set()) if is_spare else (renewed, kept)
        inlined = dict.fromkeys(results, define_factory(editor, chain, results, kept))
    # A cell that is handed on, or asked for its weights, has to be one that is built.
    beside = (n for n in chain.loads() if not all(code.are_alternatives(n, r) for r in renewed))
    others = (code.parent(node) for node in beside if node not in renewed)
    is_needed = any(
        last_name(holder) not in OF_ANY_CELL or isinstance(holder, cst.Call) for holder in others
    )
    for node in renewed:
        renew(editor, node, inlined[dotted(node)], is_needed and len(passed) == 1)


def _taken_otherwise(
    chain: Chain, renewed: Sequence[Expression], origin: cst.Call
) -> list[Expression]:
    """The one other read, if it is in another branch. Else the first would throw a cell away."""
    code, others = chain.code, [node for node in chain.loads() if node not in renewed]
    if len(others) != 1 or not chain.is_read_only_at([*renewed, *others]):
        return []
    (other,) = others
    is_once = code.scope(other) is chain.scope and not is_in_a_loop(code, other, origin)
    is_whole = value_of(code.statements(other)[0]) is other and not chain.changed_before(other)
    is_apart = all(code.are_alternatives(other, node) for node in renewed)
    return others if is_once and is_whole and is_apart else []


def _are_directions(code: Code, uses: Sequence[Expression]) -> bool:
    call, *others = {
        next((a for a in code.ancestors(u) if isinstance(a, cst.Call)), u) for u in uses
    }
    return not others and "bidirectional" in last_name(call).lower()


def named_after(editor: Editor, use: Expression, ending: str) -> Expression:
    name, code = dotted(use).rpartition(".")[2] + ending, editor.code
    return cst.Name(fresh(editor, code.scope(use), name, f"{name} {code.row(use)}"))


def _name_both(
    editor: Editor, making: Statement, uses: Sequence[Expression], construction: Expression
) -> None:
    forward, backward = (named_after(editor, uses[0], end) for end in ("_fw", "_bw"))
    for mention in (*targets_of(making), uses[0]):
        editor.replace(mention, forward)
    editor.insert_after(making, [build.assign(backward, construction)])
    editor.replace(uses[1], backward)


def _name_the_second(editor: Editor, use: Expression, construction: Expression) -> None:
    second = named_after(editor, use, "_bw" if _are_directions(editor.code, [use]) else "_2")
    editor.insert_before(editor.code.statement(use), [build.assign(second, construction)])
    editor.replace(use, second)


def _move_into_loop(editor: Editor, chain: Chain, use: Expression) -> bool:
    code, members = editor.code, chain.members()
    statement = code.statements(use)[0]
    loop = code.holder(statement)
    in_expression = any(
        isinstance(a, COMPREHENSIONS | cst.SimpleStatementSuite) for a in code.ancestors(use)
    )
    if (
        not isinstance(loop, cst.For)
        or in_expression
        or repetition_around(code, use)
        or code.contains(loop, members[0])
    ):
        return False
    chain.require_alone()
    editor.insert_before(statement, list(map(detached, members)))
    for member in members:
        editor.remove(member, with_comments=True)
    return True


def split_alias(editor: Editor, chain: Chain, name: str, other: str) -> bool:
    """Where the author has two names for the cell, give the second a cell of its own."""
    construction = chain.inlined(name)
    for statement in chain.assignments if name != other else ():
        names, value = assigned_names(statement), value_of(statement)
        if value and names == [name] and dotted(value) in chain.names and construction:
            editor.replace(value, construction)
            return True
        if value and sorted(names) == sorted([name, other]) and statement is chain.assignments[0]:
            editor.rewrite([statement], [build.assign(target, value) for target in names])
            return True
    return False


def unused_twin(code: Code, origin: cst.Call, user: Node) -> tuple[Expression, Expression] | None:
    """The second mention of a cell in `user`, and the name of one like it that nothing reads."""
    scope, own = code.scope(origin), assigned_names(code.statements(origin)[0])
    mentions = [node for node in walk(user) if dotted(node) in own]
    if len(mentions) != 2 or code.scope(user) is not scope:
        return None
    for statement, name in unused_twins(code, code.statements(origin)[0]):
        if code.end(statement) < code.start(user):
            return max(mentions, key=code.start), build.name(name)
    return None


def unused_twins(code: Code, making: Statement) -> Iterator[tuple[Statement, str]]:
    """The objects of the same class that its block makes, and that at most are wrapped alike.

    One that another branch reads does not count: there the author chose between the two.
    """
    file, kind = code.file(making), last_name(value_of(making))
    for statement in (s for s in code.block(making) if kind and last_name(value_of(s)) == kind):
        for name in assigned_names(statement):
            home, last = file.module if "." in name else code.scope(making), name.rpartition(".")[2]
            is_wanted = code.project and code.project.is_used_elsewhere(last, file.path)
            is_alone = sum(dotted(node) == name for node in walk(home)) == 1
            if (is_alone or _is_only_wrapped_like(code, home, name, making)) and not is_wanted:
                yield statement, name


def _is_only_wrapped_like(code: Code, home: Node, twin: str, making: Statement) -> bool:
    def holders(name: str) -> list[Statement]:
        return list(dict.fromkeys(code.statements(n)[0] for n in walk(home) if dotted(n) == name))

    def kinds(name: str) -> list[str]:
        return [last_name(value_of(s)) for s in holders(name) if assigned_names(s) == [name]]

    is_unread = len(kinds(twin)) == len(holders(twin))
    return is_unread and any(kinds(own) == kinds(twin) for own in assigned_names(making))
