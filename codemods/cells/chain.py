"""Where a cell is constructed and wrapped, and where it is repeated."""

from __future__ import annotations

from bisect import bisect_left, bisect_right
from collections import Counter, defaultdict
from collections.abc import Iterable, Sequence
from functools import lru_cache
from typing import NamedTuple

import libcst as cst

from codemods.core import build
from codemods.core.code import Code, File
from codemods.core.editor import Editor, printed
from codemods.core.lists import broken_before_for, fits
from codemods.core.names import identifiers, substituted, unused
from codemods.core.nodes import (
    Declined,
    Expression,
    Node,
    Statement,
    dotted,
    last_name,
    parameters,
    read_names,
    reads,
    replaced,
    stores,
    targets_of,
    term,
    value_of,
    walk,
)

_STACKS = ("MultiRNNCell", "SequentialRNNCell", "BidirectionalCell")
_BACKWARD = ("cell_bw", "r_cell")
OWN_WEIGHTS = ("trainable_weights", "trainable_variables", "collect_params", "initialize")
_LONGEST_INLINED = 72
_BRANCHES = cst.If | cst.For | cst.While | cst.Try
_MAY_NOT_RUN = _BRANCHES | cst.IfExp | cst.FunctionDef | cst.Lambda
COMPREHENSIONS = cst.ListComp | cst.GeneratorExp
OF_ANY_CELL = ("zero_state", "state_size", "output_size", "begin_state")


class Repetition(NamedTuple):
    """`[item] * times`."""

    product: Expression
    listed: cst.List | cst.Tuple
    times: Expression


def repetition_around(code: Code, node: Node) -> Repetition | None:
    """Of a list of several items, only where they are constructed in place."""
    for product in code.ancestors(node):
        if isinstance(product, cst.BinaryOperation) and isinstance(product.operator, cst.Multiply):
            for listed, times in ((product.left, product.right), (product.right, product.left)):
                if isinstance(listed, cst.List | cst.Tuple) and code.contains(listed, node):
                    if len(listed.elements) == 1 or isinstance(node, cst.Call):
                        return Repetition(product, listed, times)
    return None


def renew(
    editor: Editor, use: Expression, construction: Expression, keeps_one: bool = False
) -> None:
    """Evaluate `construction` in place of `use`, and once for each item of a repeated list."""
    if not (repetition := repetition_around(editor.code, use)):
        editor.replace(use, construction)
        return
    product, listed, times = repetition
    item, *others = (element.value for element in listed.elements)
    each = replaced(listed if others else item, {use: construction})
    times, template = times.with_changes(lpar=(), rpar=()), "[{each} for _ in range({times})]"
    if others:
        template = "[{layer} for _ in range({times}) for {layer} in {each}]"
    elif keeps_one:
        template, times = "[{item}] + [{each} for _ in range({times} - 1)]", term(times)
    layer = unused("layer", identifiers(product))
    new = build.expression(template, item=item, each=each, times=times, layer=layer)
    if isinstance(new, cst.ListComp) and not fits(editor.code, {product: new}):
        new = broken_before_for(editor.code, product, new)
    editor.replace(product, new)


def assigned_names(statement: Statement) -> list[str]:
    return [name for target in targets_of(statement) if (name := dotted(target))]


def backward_mention(user: Node, names: set[str]) -> Expression:
    """Of a call that is given one of `names` for both directions."""
    given = [item for item in getattr(user, "args", ()) if dotted(item.value) in names]
    if len(given) != 2:
        raise Declined("the cell is not given for both directions by its name")
    backward: Expression = given[dotted(given[0].keyword) not in _BACKWARD].value
    return backward


class _Names:
    """Where a scope has each name, such as `cell` or `self.cell`."""

    def __init__(self, file: File, scope: Node) -> None:
        stored, self._file = set(stores(scope)), file
        self._places: dict[tuple[str, bool], list[Expression]] = defaultdict(list)
        for node in walk(scope, cst.Name | cst.Attribute):
            self._places[dotted(node), node in stored].append(node)
        lines = (line for line in walk(scope, cst.SimpleStatementLine) if targets_of(line))
        self._assignments: list[Statement] = sorted(lines, key=file.extent)

    def reads(self, names: Iterable[str]) -> list[Expression]:
        return sorted(
            (n for name in names for n in self._places[name, False]), key=self._file.extent
        )

    def stores(self, names: Iterable[str]) -> list[Expression]:
        return sorted(
            (n for name in names for n in self._places[name, True]), key=self._file.extent
        )

    def assignments_between(self, first: Node, last: Node) -> list[Statement]:
        extent, lines = self._file.extent, self._assignments
        start = bisect_right(lines, extent(first)[0], key=lambda line: extent(line)[0])
        return lines[start : bisect_left(lines, extent(last)[1], key=lambda line: extent(line)[1])]


_names_in = lru_cache(maxsize=1)(_Names)  # each repair in a scope asks


class Chain:
    """The statements that construct a cell, wrap it and give it other names."""

    def __init__(self, code: Code, origin: cst.Call, last_use: Node) -> None:
        self.code, self.scope, first = code, code.scope(origin), code.statement(origin)
        if not assigned_names(first):
            raise Declined("the cell is not assigned to a name")
        self.assignments, self.names = [first], set(assigned_names(first))
        self.block = code.block(code.run_between([first, last_use])[0])
        self._known = _names_in(code.file(origin), self.scope)
        for statement in self._known.assignments_between(first, last_use):
            is_a_new_name = self.names.isdisjoint(assigned_names(statement))
            if is_a_new_name and code.are_alternatives(statement, last_use):
                continue  # another branch uses the cell, and this one never sees that name
            if self._continues(statement):
                self.assignments.append(statement)
                self.names.update(assigned_names(statement))
        self._require_whole(last_use)

    def _require_whole(self, last_use: Node) -> None:
        """A name may also be set by unpacking, or in a magic."""
        code, start = self.code, self.code.end(self.assignments[0])
        for target in self._known.stores(self.names):
            statement = code.statements(target)[0]
            if start < code.start(target) and code.end(statement) < code.end(last_use):
                if target not in targets_of(statement):
                    raise Declined(f"{code.place(target)} may wrap the cell, or replace it")

    def _later_setters(self) -> list[Statement]:
        """Those after its beginning that give one of its names another value."""
        code, start = self.code, self.code.start(self.assignments[0])
        holders = dict.fromkeys(
            code.statements(target)[0] for target in self._known.stores(self.names)
        )
        return [s for s in holders if code.start(s) > start and s not in self.assignments]

    def _continues(self, statement: Statement) -> bool:
        value, first = value_of(statement), self.assignments[0]
        if is_in_a_loop(self.code, statement, first):
            return False
        if self.code.member(self.block, statement) is self.code.member(self.block, first):
            return True  # another branch of the choice of cell
        if self.names.intersection(assigned_names(statement)) and self._may_be_skipped(statement):
            return True  # under some option, another cell takes its place
        if isinstance(value, cst.Call) and last_name(value).endswith(_STACKS):
            stacked = self.names.intersection(map(dotted, walk(value)))
            return not stacked.isdisjoint(assigned_names(statement))  # it takes the cell's place
        while isinstance(value, cst.Call) and _is_wrapper(value):
            value = value.args[0].value
        return dotted(value) in self.names

    def _may_be_skipped(self, statement: Statement, before: Node | None = None) -> bool:
        branches = (a for a in self.code.ancestors(statement) if isinstance(a, _BRANCHES))
        reached = [node for node in (self.assignments[0], before) if node]
        return any(not any(self.code.contains(b, node) for node in reached) for b in branches)

    def still_read(self) -> set[str]:
        """The names that later code may find unchanged, since only a branch sets them again."""
        code, setters, found = self.code, self._later_setters(), set()
        for node in self._known.reads(self.names):
            since = [
                s
                for s in setters
                if dotted(node) in assigned_names(s) and code.end(s) < code.start(node)
            ]
            if since and all(self._may_be_skipped(statement, node) for statement in since):
                found.add(dotted(node))
        return found

    def loads(self) -> list[Expression]:
        """Where the names are read, outside the chain and before they mean something else."""
        code, others = self.code, reversed(self._later_setters())
        rebound = {
            name: code.end(statement) for statement in others for name in assigned_names(statement)
        }
        return [
            node
            for node in self._known.reads(self.names)
            if code.start(self.assignments[0])
            < code.start(node)
            < rebound.get(dotted(node), code.end(node))
            and code.statements(node)[0] not in self.assignments
        ]

    def read_unseen(self) -> set[str]:
        """Its names that a magic mentions, or that any code may read from an object."""
        is_global = isinstance(self.scope, cst.Module)
        hidden = self.code.file(self.scope).hidden_words if is_global else ()
        return {name for name in self.names if "." in name or name in hidden}

    def two_way_calls(self) -> list[Node]:
        """Those that are given the cell twice."""
        given = (self.code.parent(node) for node in self.loads())
        calls = Counter(self.code.parent(item) for item in given if isinstance(item, cst.Arg))
        return [call for call, count in calls.items() if count == 2]

    def unclear_reads(self, built: Sequence[Node]) -> list[Expression]:
        """Where the cell is handed on, but by no `built` call and none that is sure to follow."""
        code, first = self.code, self.assignments[0]

        def is_sure_to_follow(node: Node) -> bool:
            conditional = (a for a in code.ancestors(node) if isinstance(a, _MAY_NOT_RUN))
            is_later = isinstance(code.parent(node), cst.Arg) and code.start(node) > end
            return is_later and all(code.contains(holder, first) for holder in conditional)

        end = max(map(code.end, built))
        whole = (node for node in self.loads() if not isinstance(code.parent(node), cst.Attribute))
        others = (node for node in whole if not any(code.contains(call, node) for call in built))
        return [node for node in others if not is_sure_to_follow(node)]

    def is_read_only_at(self, uses: Sequence[Expression]) -> bool:
        """Whether these go by one local name, which nothing else wants."""
        (name, *others), inside = set(map(dotted, uses)), self.assignments
        mentions = (*self._known.reads(self.names), *self._known.stores(self.names))
        return (
            isinstance(self.scope, cst.FunctionDef)
            and not (others or self.read_unseen() or name in parameters(self.scope))
            and all(node in uses or self.code.statements(node)[0] in inside for node in mentions)
        )

    def inlined(self, name: str) -> Expression | None:
        """One expression for the cell, where the chain is short and has no branches."""
        values: dict[str, Expression] = {}
        for statement in self.assignments:
            if statement not in self.block or not (value := value_of(statement)):
                return None
            values |= dict.fromkeys(assigned_names(statement), substituted(value, values))
        text = printed([values[name]])
        return values[name] if len(text) <= _LONGEST_INLINED and "\n" not in text else None

    def changed_before(self, use: Node | None = None) -> set[str]:
        """What the construction reads that has another value at `use`, or when its scope ends."""
        code = self.code
        parts = (n for statement in self.assignments for n in walk(statement, cst.Attribute))
        read = [*(name for statement in self.assignments for name in reads(statement)), *parts]
        end = code.start(code.statements(use)[0]) if use else code.end(self.scope)
        stored = [
            t for t in self._known.stores(set(map(dotted, read)) - {""}) if code.start(t) < end
        ]
        changed = (
            n for n in read for s in stored if dotted(s) == dotted(n) and code.row(n) < code.row(s)
        )
        return set(map(dotted, changed)) - self.names

    def listed_for_training(self) -> list[Expression]:
        """Where its weights are picked, which would leave out those of another cell."""
        return [n for n in self.loads() if last_name(self.code.parent(n)) in OWN_WEIGHTS]

    def members(self) -> list[Statement]:
        found = (self.code.member(self.block, statement) for statement in self.assignments)
        return list(dict.fromkeys(member for member in found if member))

    def require_alone(self) -> None:
        """Its statements are to run anew for each cell, and in a scope of their own."""
        code, members = self.code, self.members()
        inside = {node for member in members for node in walk(member)}
        outside = [node for node in walk(self.scope) if node not in inside]
        earlier = {dotted(n) for n in stores(self.scope) if code.start(n) < code.start(members[0])}
        earlier.update(parameters(self.scope) if isinstance(self.scope, cst.FunctionDef) else ())
        is_sure = self.assignments[0] is members[0]
        indices = {
            n for member in members for loop in walk(member, cst.CompFor) for n in walk(loop.target)
        }
        for name in (dotted(t) for member in members for t in stores(member) if t not in indices):
            if name not in self.names:
                if not name.isidentifier() or name in map(dotted, outside):
                    raise Declined(f"the cell is constructed together with `{name or 'another'}`")
            elif name in earlier and not is_sure and name in read_names(members[0]):
                raise Declined(f"`{name}` may hold a cell that was constructed before")


def _is_wrapper(call: cst.Call) -> bool:
    name = last_name(call)
    is_cell = name.endswith(("Wrapper", "Cell")) or "dropout" in name.lower()
    return is_cell and not name.endswith(_STACKS) and bool(call.args)


def is_in_a_loop(code: Code, node: Node, origin: Node) -> bool:
    loops = (a for a in code.ancestors(node) if isinstance(a, cst.For | cst.While | COMPREHENSIONS))
    return any(not code.contains(loop, origin) for loop in loops)
