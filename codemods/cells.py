"""A cell for each use, wrappers included."""

from __future__ import annotations

from collections.abc import Iterator, Sequence

import libcst as cst

from codemods.attributes import drop_unread
from codemods.core import build
from codemods.core.code import Code
from codemods.core.editor import Editor, detached, printed
from codemods.core.imports import add_import, imported
from codemods.core.layout import laid_out
from codemods.core.lists import broken_before_for, fits
from codemods.core.names import fresh, identifiers, substituted
from codemods.core.nodes import (
    Declined,
    Expression,
    Node,
    Statement,
    body_of,
    dotted,
    last_name,
    parameters,
    reads,
    replaced,
    stored_names,
    stores,
    targets_of,
    term,
    value_of,
    walk,
)
from codemods.standalone import require_no_argument, require_settled, set_from_outside, written_out

_STACKS = ("MultiRNNCell", "SequentialRNNCell", "BidirectionalCell")
_OF_ANY_CELL = ("zero_state", "state_size", "output_size", "begin_state")
_LONGEST_INLINED = 72
_COMPREHENSIONS = cst.ListComp | cst.GeneratorExp


def _repetition(code: Code, node: Node) -> tuple[Expression, Expression, Expression] | None:
    """`[item] * count` around a node, with its item and count."""
    for product in code.ancestors(node):
        if isinstance(product, cst.BinaryOperation) and isinstance(product.operator, cst.Multiply):
            for listed, count in ((product.left, product.right), (product.right, product.left)):
                if isinstance(listed, cst.List | cst.Tuple) and len(listed.elements) == 1:
                    if code.contains(listed, node):
                        return product, listed.elements[0].value, count
    return None


def _renew(
    editor: Editor, use: Expression, construction: Expression, keeps_one: bool = False
) -> None:
    """Evaluate `construction` in place of `use`, and once for each item of a repeated list."""
    if repetition := _repetition(editor.code, use):
        product, item, count = repetition
        each, count = replaced(item, {use: construction}), count.with_changes(lpar=(), rpar=())
        template = "[{each} for _ in range({count})]"
        if keeps_one:
            template = "[{item}] + [{each} for _ in range({count} - 1)]"
            count = term(count)
        new = build.expression(template, item=item, each=each, count=count)
        if isinstance(new, cst.ListComp) and not fits(editor.code, {product: new}):
            new = broken_before_for(editor.code, product, new)
        editor.replace(product, new)
    else:
        editor.replace(use, construction)


def _names(statement: Statement) -> list[str]:
    return [name for target in targets_of(statement) if (name := dotted(target))]


class _Chain:
    """The statements that construct a cell, wrap it and give it other names."""

    def __init__(self, code: Code, origin: cst.Call, last_use: Node) -> None:
        self.code, self.scope, first = code, code.scope(origin), code.statement(origin)
        if not _names(first):
            raise Declined("the cell is not assigned to a name")
        self.assignments, self.names = [first], set(_names(first))
        self.block = code.block(code.run_between([first, last_use])[0])
        lines = sorted(walk(self.scope, cst.SimpleStatementLine), key=code.start)
        self.later = [s for s in lines if code.start(s) > code.start(first) and targets_of(s)]
        for statement in self.later:
            if code.end(statement) < code.end(last_use) and self._continues(statement):
                self.assignments.append(statement)
                self.names.update(_names(statement))

    def _continues(self, statement: Statement) -> bool:
        value, first = value_of(statement), self.assignments[0]
        if _is_in_a_loop(self.code, statement, first):
            return False
        if self.code.member(self.block, statement) is self.code.member(self.block, first):
            return True  # another branch of the choice of cell
        if isinstance(value, cst.Call) and last_name(value).endswith(_STACKS):
            stacked = self.names.intersection(map(dotted, walk(value)))
            return bool(stacked.intersection(_names(statement)))  # it takes the cell's place
        while isinstance(value, cst.Call) and _is_wrapper(value):
            value = value.args[0].value
        return dotted(value) in self.names

    def loads(self) -> list[Expression]:
        """Where the names are read, outside the chain and before they mean something else."""
        code, stored = self.code, set(stores(self.scope))
        others = (
            statement for statement in reversed(self.later) if statement not in self.assignments
        )
        rebound = {name: code.end(statement) for statement in others for name in _names(statement)}
        named = (n for n in walk(self.scope) if dotted(n) in self.names and n not in stored)
        return [
            node
            for node in sorted(named, key=code.start)
            if code.start(self.assignments[0])
            < code.start(node)
            < rebound.get(dotted(node), code.end(node))
            and code.statements(node)[0] not in self.assignments
        ]

    def is_read_only_at(self, uses: Sequence[Expression]) -> bool:
        """Whether these go by one local name, which nothing else wants."""
        (name, *others), inside = set(map(dotted, uses)), self.assignments
        mentions = (node for node in walk(self.scope) if dotted(node) in self.names)
        return (
            isinstance(self.scope, cst.FunctionDef)
            and not (others or "." in "".join(self.names) or name in parameters(self.scope))
            and all(node in uses or self.code.statements(node)[0] in inside for node in mentions)
        )

    def inlined(self, name: str) -> Expression | None:
        """One expression for the cell, where the chain is short and has no branches."""
        values: dict[str, Expression] = {}
        for statement in self.assignments:
            if statement not in self.block or not (value := value_of(statement)):
                return None
            values |= dict.fromkeys(_names(statement), substituted(value, values))
        text = printed([values[name]])
        return values[name] if len(text) <= _LONGEST_INLINED and "\n" not in text else None

    def changed_before(self, use: Node) -> set[str]:
        """The names that the construction reads, and that have another value at `use`."""
        code, read = (
            self.code,
            [name for statement in self.assignments for name in reads(statement)],
        )
        end = code.start(code.statements(use)[0])
        stored = [target for target in stores(self.scope) if code.start(target) < end]
        changed = (
            n for n in read for s in stored if dotted(s) == n.value and code.line(n) < code.line(s)
        )
        return {name.value for name in changed} - self.names

    def members(self) -> list[Statement]:
        found = (self.code.member(self.block, statement) for statement in self.assignments)
        return list(dict.fromkeys(member for member in found if member))


def _is_wrapper(call: cst.Call) -> bool:
    name = last_name(call)
    is_cell = name.endswith(("Wrapper", "Cell")) or "dropout" in name.lower()
    return is_cell and not name.endswith(_STACKS) and bool(call.args)


def _is_in_a_loop(code: Code, node: Node, origin: Node) -> bool:
    loops = (
        a for a in code.ancestors(node) if isinstance(a, cst.For | cst.While | _COMPREHENSIONS)
    )
    return any(not code.contains(loop, origin) for loop in loops)


def cell_for_each_use(editor: Editor, origin: cst.Call, users: Sequence[Node]) -> None:
    """`origin` constructs the cell, and `users`, in the same function, put it to work."""
    code = editor.code
    if _repetition(code, origin):
        _renew(editor, origin, origin)
        return
    last = max(users, key=code.file(origin).extent)
    chain = _Chain(code, origin, last)
    loads = [node for node in chain.loads() if code.start(node) < code.end(last)]
    passed = [node for node in loads if not isinstance(code.parent(node), cst.Attribute)]
    repeated = [n for n in passed if _repetition(code, n) or _is_in_a_loop(code, n, origin)]
    renewed = repeated or passed[1:]
    if not renewed:
        raise Declined("the cell is repeated in another function")
    if changed := chain.changed_before(renewed[-1]):
        raise Declined(f"`{min(changed)}` changes between constructing the cell and using it")
    if not repeated and _split_alias(editor, chain, dotted(renewed[0]), dotted(passed[0])):
        return
    kept = {dotted(node) for node in chain.loads() if node not in renewed}
    kept |= {name for name in chain.names if "." in name}
    results = set(map(dotted, renewed))
    if not kept and len(renewed) == 1 and _move_into_loop(editor, chain, renewed[0]):
        return
    inlined = {name: value for name in results if (value := chain.inlined(name))}
    in_place = {n: inlined.get(dotted(n), n) for n in renewed if not _repetition(code, n)}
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
        inlined = dict.fromkeys(results, _define_factory(editor, chain, results, kept))
    # A cell that is handed on, or asked for its weights, has to be one that is built.
    others = (code.parent(node) for node in chain.loads() if node not in renewed)
    is_needed = any(
        last_name(holder) not in _OF_ANY_CELL or isinstance(holder, cst.Call) for holder in others
    )
    for node in renewed:
        _renew(editor, node, inlined[dotted(node)], is_needed and len(passed) == 1)


def _are_directions(code: Code, uses: Sequence[Expression]) -> bool:
    call, *others = {
        next((a for a in code.ancestors(u) if isinstance(a, cst.Call)), u) for u in uses
    }
    return not others and "bidirectional" in last_name(call).lower()


def _named_after(editor: Editor, use: Expression, ending: str) -> Expression:
    name, code = dotted(use).rpartition(".")[2] + ending, editor.code
    return cst.Name(fresh(editor, code.scope(use), name, f"{name} {code.line(use)}"))


def _name_both(
    editor: Editor, making: Statement, uses: Sequence[Expression], construction: Expression
) -> None:
    forward, backward = (_named_after(editor, uses[0], end) for end in ("_fw", "_bw"))
    for mention in (*targets_of(making), uses[0]):
        editor.replace(mention, forward)
    editor.insert_after(making, [build.assign(backward, construction)])
    editor.replace(uses[1], backward)


def _name_the_second(editor: Editor, use: Expression, construction: Expression) -> None:
    second = _named_after(editor, use, "_bw" if _are_directions(editor.code, [use]) else "_2")
    editor.insert_before(editor.code.statement(use), [build.assign(second, construction)])
    editor.replace(use, second)


def _move_into_loop(editor: Editor, chain: _Chain, use: Expression) -> bool:
    code, members = editor.code, chain.members()
    statement = code.statements(use)[0]
    loop = code.holder(statement)
    in_expression = any(
        isinstance(a, _COMPREHENSIONS | cst.SimpleStatementSuite) for a in code.ancestors(use)
    )
    if (
        not isinstance(loop, cst.For)
        or in_expression
        or _repetition(code, use)
        or code.contains(loop, members[0])
    ):
        return False
    editor.insert_before(statement, list(map(detached, members)))
    for member in members:
        editor.remove(member, with_comments=True)
    return True


def _split_alias(editor: Editor, chain: _Chain, name: str, other: str) -> bool:
    """Where the author has two names for the cell, give the second a cell of its own."""
    construction = chain.inlined(name)
    for statement in chain.assignments if name != other else ():
        names, value = _names(statement), value_of(statement)
        if value and names == [name] and dotted(value) in chain.names and construction:
            editor.replace(value, construction)
            return True
        if value and sorted(names) == sorted([name, other]) and statement is chain.assignments[0]:
            editor.rewrite([statement], [build.assign(target, value) for target in names])
            return True
    return False


def _define_factory(editor: Editor, chain: _Chain, results: set[str], kept: set[str]) -> Expression:
    members = chain.members()
    if len(results) > 1:
        raise Declined("the cell is repeated under several names")
    if kept - results:
        raise Declined("a part of the wrapped cell is used on its own")
    (result,), value = results, value_of(members[-1])
    name = result.rpartition(".")[2].strip("_")
    title = f"make_{name}" if "cell" in name else "make_cell"
    factory = fresh(editor, chain.scope, title, f"cell {editor.code.line(members[0])}")
    body = [*map(detached, members), build.returning(result)]
    if value and _names(members[-1]) == [result] and "\n" not in printed([value]):
        body[-2:] = [body[-2].with_changes(body=[cst.Return(value)])]
    is_unbroken = chain.block.index(members[-1]) - chain.block.index(members[0]) < len(members)
    place = members[0 if is_unbroken else -1]
    is_apart = place is chain.block[0] or any(
        not line.comment for line in getattr(place, "leading_lines", ())
    )
    gap = [] if is_apart else [cst.EmptyLine()]
    function = build.function(factory, (), body).with_changes(leading_lines=gap)
    editor.insert_before(place, [function], gap=1)
    for name in kept:
        editor.insert_before(place, [build.assign(name, build.call(factory))])
    for member in members:
        editor.remove(member, with_comments=True)
    return build.call(factory)


def unused_twin(code: Code, origin: cst.Call, user: Node) -> tuple[Expression, Expression] | None:
    """The second mention of a cell in `user`, and the name of one like it that nothing reads."""
    scope, own = code.scope(origin), _names(code.statements(origin)[0])
    mentions = [node for node in walk(user) if dotted(node) in own]
    if len(mentions) != 2 or code.scope(user) is not scope:
        return None
    for statement, name in unused_twins(code, code.statements(origin)[0]):
        if code.end(statement) < code.start(user):
            return max(mentions, key=code.start), build.name(name)
    return None


def unused_twins(code: Code, making: Statement) -> Iterator[tuple[Statement, str]]:
    """The objects of the same class that its block makes, and that nothing reads."""
    file, kind = code.file(making), last_name(value_of(making))
    for statement in (s for s in code.block(making) if kind and last_name(value_of(s)) == kind):
        for name in _names(statement):
            home, last = file.module if "." in name else code.scope(making), name.rpartition(".")[2]
            is_wanted = code.project and code.project.is_used_elsewhere(last, file.path)
            if sum(dotted(node) == name for node in walk(home)) == 1 and not is_wanted:
                yield statement, name


def is_kept_on_the_object(code: Code, origin: cst.Call) -> bool:
    names = _names(code.statements(origin)[0])
    return len(names) == 1 and names[0].startswith("self.")


def construct_in_user(
    editor: Editor, origin: cst.Call, user: cst.Call, is_each_new: bool = False
) -> None:
    code, (name,) = editor.code, _names(editor.code.statement(origin))
    maker, module = code.scope(origin), code.file(origin).module
    chain = _Chain(code, origin, body_of(maker)[-1])
    mentions = [node for node in walk(module) if dotted(node) == name]
    outside = [node for node in mentions if code.statements(node)[0] not in chain.assignments]
    passed = [node for node in outside if code.contains(user, node)]
    renewed = passed if is_each_new else _repeated_in(code, user)
    if code.file(user) is not code.file(origin) or not set(renewed) <= set(outside):
        raise Declined("the cell is repeated under another name")
    is_plain = is_each_new and len(chain.assignments) == 1  # on a line of its own, at any length
    construction = origin if is_plain else chain.inlined(name)
    if (
        not construction
        or set(outside) & set(stores(module))
        or not isinstance(maker, cst.FunctionDef)
    ):
        raise Declined("the cell is not constructed by one expression")
    kept = {
        dotted(value_of(s)): targets_of(s)[0]
        for s in body_of(maker)
        if "".join(_names(s)).startswith("self.")
    }
    local = {*stored_names(maker), *parameters(maker)} - {"self"}
    construction = substituted(construction, {key: kept[key] for key in local & kept.keys()})
    construction = written_out(code, maker, construction)
    require_no_argument(construction, local)
    require_settled(code, construction, maker)
    if (owner := code.owner(maker)) and (changed := set_from_outside(code, construction, owner)):
        raise Declined(f"constructing the cell reads {changed}")
    is_spare = len(passed) == len(outside) and len(body_of(maker)) > len(chain.assignments)
    is_dropped = is_spare and not (
        code.project and code.project.is_used_elsewhere(name[5:], code.file(origin).path)
    )
    if is_dropped:
        renewed = passed
        for statement in chain.assignments:
            editor.remove(statement)
    if is_each_new and renewed[1:] and "\n" in printed([construction]) and owner:
        making = _define_method(editor, owner, user, name, construction)
        for node in renewed:
            editor.replace(node, making)
        if not is_dropped:
            editor.replace(origin, making)
            drop_unread(editor, maker, origin, written=True)
    elif is_each_new:
        stem, statement = name.removeprefix("self."), code.statement(user)
        for node, end in zip(renewed, ("_fw", "_bw") if renewed[1:] else ("",), strict=False):
            own = fresh(editor, code.scope(user), stem + end, name + end)
            editor.insert_before(statement, [laid_out(code, build.assign(own, construction), user)])
            editor.replace(node, build.name(own))
    for node in () if is_each_new else renewed:
        _renew(editor, node, construction)


def _define_method(
    editor: Editor, owner: cst.ClassDef, user: cst.Call, name: str, construction: Expression
) -> Expression:
    code, method = editor.code, editor.code.function(user)
    if not method or code.owner(method) is not owner:
        raise Declined("the cell is used outside the class that constructs it")
    title = "_" + fresh(editor, owner, f"make_{name.removeprefix('self.').strip('_')}", name)
    if title in _taken(code, owner):
        raise Declined(f"`{title}` is taken")
    body = [laid_out(code, build.returning(construction), method, 1)]
    editor.insert_before(method, [build.function(title, ["self"], body)], gap=1)
    return build.call(f"self.{title}")


def _taken(code: Code, owner: cst.ClassDef) -> set[str]:
    inherited = code.project.attributes(owner.name.value) if code.project else set()
    return identifiers(code.file(owner).module) | inherited


def second_on_the_object(editor: Editor, origin: cst.Call, user: cst.Call) -> None:
    """The backward direction gets an attribute of its own, constructed beside the first."""
    code, statement = editor.code, editor.code.statement(origin)
    (name,), module = _names(statement), code.file(origin).module
    owner, users = (code.owner(code.function(call)) for call in (origin, user))
    given = [item.value for item in user.args[:2]]
    if not owner or users is not owner or list(map(dotted, given)) != [name, name]:
        raise Declined("the cell is not given for both directions by its own class")
    is_set_again = sum(dotted(store) == name for store in stores(module)) > 1
    if is_set_again or set_from_outside(code, given[1], owner):
        raise Declined(f"`{name}` is set in more than one place")
    taken = _taken(code, owner)
    second = "self." + fresh(editor, owner, name.removeprefix("self.") + "_bw", name, taken)
    making = build.assign(second, value_of(statement) or origin)
    editor.insert_after(statement, [laid_out(code, making, statement)])
    editor.replace(given[1], build.name(second))


def _repeated_in(code: Code, user: cst.Call) -> list[Expression]:
    given = [item.value for item in user.args]
    scope, first = code.scope(user), "".join(map(dotted, given[:1]))
    renewed = [
        node
        for node in walk(scope, cst.Name | cst.Attribute)
        if (repetition := _repetition(code, node)) and repetition[1] is node
        if code.contains(user, node) or first in identifiers(code.statements(node)[0])
    ]
    if not renewed and len(given) > 1 and given[0].deep_equals(given[1]):
        renewed = [given[1]]
    if not renewed and given and _is_in_a_loop(code, user, scope):
        renewed = [given[0]]
    if not renewed:
        raise Declined("the cell is not repeated where it is used")
    return renewed


def copy_for_each_use(editor: Editor, user: cst.Call) -> None:
    """For a cell that arrives as an argument: one that is not yet built can be copied."""
    code, renewed = editor.code, _repeated_in(editor.code, user)
    if imported(code.file(user)).get("copy") != "copy":
        add_import(editor, code.file(user), "import copy")
    for node in renewed:
        _renew(editor, node, build.call("copy.deepcopy", node))
