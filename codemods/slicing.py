"""Slices the code that makes variables out of a block, with all that it depends on."""

from __future__ import annotations

from collections.abc import Callable
from typing import NamedTuple

import libcst as cst

from codemods.calls import Argument, set_argument
from codemods.core import build
from codemods.core.build import Part
from codemods.core.code import Code
from codemods.core.editor import Editor, bare, detached
from codemods.core.names import free_names, fresh
from codemods.core.nodes import (
    Declined,
    Expression,
    Node,
    Statement,
    body_of,
    dotted,
    parameters,
    read_names,
    reads,
    stores,
    unpacked,
    walk,
)

IsPure = Callable[[Statement], bool]
_MUTATORS = ("append", "extend", "update", "insert", "add", "setdefault", "pop")


class HoistTarget(NamedTuple):
    """`call` makes something anew each time, and should be given `expression`'s value instead.

    That goes in as the argument `keyword`, or without one, in place of the whole call. Targets of
    one `key` are for the same thing. One that `inherits` depends on its `with` blocks.
    """

    call: cst.Call
    keyword: str | None
    expression: Expression
    hint: str
    key: str
    inherits: bool = True


class Lifted(NamedTuple):
    """`statements` define `names` for the rest of the block, which changes the `mutated` ones."""

    statements: list[Statement]
    names: list[str]
    mutated: list[str]


def satisfy(editor: Editor, target: HoistTarget, value: Part) -> None:
    if target.keyword:
        set_argument(editor, Argument(target.call, target.keyword), value)
    else:
        editor.replace(target.call, build.name(value))


def mutated(node: Node) -> set[str]:
    methods = (a for a in walk(node, cst.Attribute) if a.attr.value in _MUTATORS)
    holders = (getattr(target, "value", None) for target in (*stores(node), *methods))
    return {holder.value for holder in holders if isinstance(holder, cst.Name)}


def around(block: Statement, statements: list[Statement]) -> Statement:
    """Another `for` or `with` block of the same header."""
    is_loop = isinstance(block, cst.For)
    copy: Statement = bare(block).with_changes(body=cst.IndentedBlock(statements))
    return copy.with_changes(orelse=None) if is_loop else copy


def owns_comments(code: Code, statement: Statement) -> bool:
    """A function's opening comment is the function's if it names a parameter not read here."""
    function = code.holder(statement)
    if not isinstance(function, cst.FunctionDef) or body_of(function)[0] is not statement:
        return True
    text = " ".join(line.comment.value for line in detached(statement).leading_lines)
    others = parameters(function).keys() - read_names(statement)
    words = "".join(c if c.isalnum() or c == "_" else " " for c in text).split()
    return others.isdisjoint(words)


class _Lifter:
    def __init__(
        self, editor: Editor, body: list[Statement], is_pure: IsPure, keeps_blocks: bool
    ) -> None:
        self.editor, self.code, self.body = editor, editor.code, body
        self.is_pure, self.keeps_blocks = is_pure, keeps_blocks
        self.moved: list[Statement] = []
        self.copied: list[Statement] = []
        self.added: dict[Statement, list[Statement]] = {}
        self.tables: list[Statement] = []
        self.names: list[str] = []

    def stored(self, node: Node) -> list[str]:
        """In the order of the text, without the variables of comprehensions."""
        local = {part for loop in walk(node, cst.CompFor) for part in unpacked(loop.target)}
        names = (
            target
            for target in stores(node)
            if isinstance(target, cst.Name) and target not in local
        )
        return [name.value for name in sorted(names, key=self.code.start)]

    def enclosing(self, node: Node) -> list[Node]:
        """What stands around a node, within the block, the outermost first."""
        top = self.code.member(self.body, node)
        return [a for a in self.code.ancestors(node) if top and self.code.contains(top, a)][::-1]

    def take(self, target: HoistTarget, others: list[HoistTarget], ignored: Node | None) -> None:
        outer = self.enclosing(target.call)
        for depth, holder in enumerate(outer):
            if isinstance(holder, Statement) and self._can_move(
                holder, outer[:depth], others, ignored
            ):
                self.moved = list(dict.fromkeys([*self.moved, holder]))
                return
        if any(isinstance(a, cst.BaseComp | cst.While) and a is not ignored for a in outer):
            raise Declined("it is made inside a comprehension or a while loop")
        name = fresh(self.editor, self.code.scope(target.call), target.hint, target.key)
        loops = (
            a for a in outer if isinstance(a, cst.For) and self.code.contains(a.body, target.call)
        )
        indices = [dotted(unpacked(loop.target)[0]) for loop in loops]
        value = (
            build.expression("{table}[{index}]", table=name, index=build.listed(indices))
            if indices
            else name
        )
        if name not in self.names:
            self.names.append(name)
            self.tables += [build.assign(name, cst.Dict([]))] if indices else []
            making = build.assign(value, target.expression)
            self.added.setdefault(self.code.statement(target.call), []).append(making)
        satisfy(self.editor, target, value)

    def _can_move(
        self,
        statement: Statement,
        outside: list[Node],
        targets: list[HoistTarget],
        ignored: Node | None,
    ) -> bool:
        is_passed = any(t.keyword and self.code.contains(statement, t.call) for t in targets)
        stays = any(isinstance(n, cst.Return | cst.Yield) or n is ignored for n in walk(statement))
        alone = outside and len(self.code.block(statement)) == 1
        repeats = any(isinstance(a, cst.For | cst.While | cst.If) for a in outside)
        sets_attribute = any(isinstance(target, cst.Attribute) for target in stores(statement))
        fills_outer = (filled := mutated(statement)) and not filled.issubset(
            name for line in self.body for name in self.stored(line)
        )
        is_tied_down = stays or alone or repeats or is_passed or sets_attribute or fills_outer
        return not (is_tied_down or self._is_overwritten(statement)) and self.is_pure(statement)

    def _is_overwritten(self, statement: Statement) -> bool:
        """By a line that stays: one before it, or in a loop any, which the next pass would see."""
        holder = self.code.holder(self.body[0])
        others = self.body if isinstance(holder, cst.For | cst.While) else self._before(statement)
        own = set(stores(statement))
        staying = (name for line in others for name in stores(line) if name not in own)
        return not set(map(dotted, staying)).isdisjoint(self.stored(statement))

    def follow_dependencies(self) -> None:
        pending = [(s, read_names(s) - set(self.stored(s))) for s in self.moved]
        pending += [(statement, free_names(*new)) for statement, new in self.added.items()]
        while pending:
            statement, wanted = pending.pop()
            for holder in self.enclosing(statement):
                if isinstance(holder, cst.With) and self.keeps_blocks:
                    wanted = wanted.union(*map(read_names, holder.items))
                elif isinstance(holder, cst.For):
                    wanted = (wanted | read_names(holder.iter)) - set(
                        map(dotted, unpacked(holder.target))
                    )
            for earlier in self._before(statement):
                touched = (set(self.stored(earlier)) | mutated(earlier) - {"self"}) & wanted
                if touched and earlier not in self.moved + self.copied:
                    if not self.is_pure(earlier):
                        raise Declined(f"making it depends on `{min(touched)}`, part of the graph")
                    filled = any(touched & mutated(moved) for moved in self.moved)
                    (self.moved if filled else self.copied).append(earlier)
                    pending.append((earlier, read_names(earlier) - set(self.stored(earlier))))

    def _before(self, statement: Statement) -> list[Statement]:
        holders = [h for h in (*self.enclosing(statement), statement) if isinstance(h, Statement)]
        siblings = [self.body, *map(self.code.block, holders[1:])]
        return [
            s for h, block in zip(holders, siblings, strict=True) for s in block[: block.index(h)]
        ]

    def render(self, body: list[Statement]) -> list[Statement]:
        found: list[Statement] = []
        for statement in body:
            found += self.added.get(statement, [])
            if statement in self.moved or statement in self.copied:
                found.append(
                    detached(statement) if owns_comments(self.code, statement) else bare(statement)
                )
            elif isinstance(statement, cst.If):  # a symbol that nothing uses costs nothing
                other = statement.orelse
                found += self.render(
                    body_of(statement) + ([other] if isinstance(other, cst.If) else body_of(other))
                )
            elif isinstance(statement, cst.For | cst.With) and (
                inner := self.render(body_of(statement))
            ):
                is_dropped = isinstance(statement, cst.With) and not self.keeps_blocks
                found += inner if is_dropped else [around(statement, inner)]
        return found


def lift(
    editor: Editor,
    body: list[Statement],
    targets: list[HoistTarget],
    is_pure: IsPure,
    ignored: Node | None = None,
) -> Lifted:
    """Take what `targets` make out of `body`. `ignored` is a comprehension to lift out of."""
    code, lifter = editor.code, _Lifter(editor, body, is_pure, any(t.inherits for t in targets))
    for target in sorted(targets, key=lambda target: code.file(target.call).extent(target.call)):
        lifter.take(target, targets, ignored)
    lifter.follow_dependencies()
    if all(statement in lifter.moved for statement in body):
        raise Declined("nothing would be left of the block")
    moved, scope = sorted(lifter.moved, key=code.start), code.scope(body[0])
    for statement in moved:
        editor.remove(statement, with_comments=owns_comments(code, statement))
    gone = {node for statement in moved for node in walk(statement)}
    used = {name.value for name in reads(scope) if name not in gone}
    used -= {
        dotted(part) for loop in gone if isinstance(loop, cst.For) for part in unpacked(loop.target)
    }
    names = list(
        dict.fromkeys([n for s in moved for n in lifter.stored(s) if n in used] + lifter.names)
    )
    changed = {
        n
        for s in walk(scope, cst.Assign | cst.AugAssign | cst.Expr)
        if s not in gone
        for n in mutated(s)
    }
    return Lifted(lifter.tables + lifter.render(body), names, [n for n in names if n in changed])
