"""Slices the code that makes variables out of a block, with all that it depends on."""

from __future__ import annotations

import ast
from collections.abc import Callable
from dataclasses import dataclass, field
from typing import NamedTuple

from codemods import blocks
from codemods.calls import Argument, set_argument
from codemods.declined import Declined
from codemods.editor import Editor, Source
from codemods.names import free_names, fresh, scope_of

IsPure = Callable[[Source, ast.stmt], bool]
_COMPREHENSIONS = (ast.ListComp, ast.SetComp, ast.DictComp, ast.GeneratorExp)
_MUTATORS = ("append", "extend", "update", "insert", "add", "setdefault", "pop")


class HoistTarget(NamedTuple):
    """`call` makes something anew each time, and should be given `expression`'s value instead.

    That goes in as the argument `keyword`, or without one, in place of the whole call. Needs of
    one `key` are for the same thing. One that `inherits` depends on its `with` blocks.
    """

    call: ast.Call
    keyword: str | None
    expression: str
    hint: str
    key: str
    inherits: bool = True


@dataclass
class Lifted:
    """`lines` define `names` for the rest of the block, which changes the `mutated` ones."""

    lines: list[str] = field(default_factory=list)
    names: list[str] = field(default_factory=list)
    mutated: list[str] = field(default_factory=list)


def satisfy(editor: Editor, source: Source, hoist_target: HoistTarget, value: str) -> None:
    if hoist_target.keyword:
        set_argument(editor, Argument(source, hoist_target.call, hoist_target.keyword), value)
    else:
        editor.splice(source, *source.extent(hoist_target.call), value)


def _stored(node: ast.AST) -> list[str]:
    local = {
        id(n)
        for c in ast.walk(node)
        if isinstance(c, ast.comprehension)
        for n in ast.walk(c.target)
    }
    names = [n for n in ast.walk(node) if isinstance(n, ast.Name) and isinstance(n.ctx, ast.Store)]
    return [
        n.id for n in sorted(names, key=lambda n: (n.lineno, n.col_offset)) if id(n) not in local
    ]


def _loaded(node: ast.AST) -> set[str]:
    return {n.id for n in ast.walk(node) if isinstance(n, ast.Name) and isinstance(n.ctx, ast.Load)}


def mutated(node: ast.AST) -> set[str]:
    found = set()
    for inner in ast.walk(node):
        stores = isinstance(inner, ast.Subscript | ast.Attribute) and isinstance(
            inner.ctx, ast.Store
        )
        if stores or (isinstance(inner, ast.Attribute) and inner.attr in _MUTATORS):
            found.add(getattr(getattr(inner, "value", None), "id", ""))
    return found - {""}


class _Lifter:
    def __init__(
        self, editor: Editor, source: Source, body: list[ast.stmt], is_pure: IsPure
    ) -> None:
        self.editor, self.source, self.body, self.is_pure = editor, source, body, is_pure
        self.moved: list[ast.stmt] = []
        self.copied: list[ast.stmt] = []
        self.added: dict[ast.stmt, list[str]] = {}
        self.tables: list[str] = []
        self.names: list[str] = []
        self.keeps_blocks = True

    def enclosing(self, node: ast.AST) -> list[ast.AST]:
        """The statements and comprehensions around a node, within the block."""
        top = self.source.member(self.body, node)
        around = [a for a in self.source.ancestors(node) if top and self.source.contains(top, a)]
        return around[::-1]

    def take(
        self, hoist_target: HoistTarget, others: list[HoistTarget], ignored: ast.AST | None
    ) -> None:
        around = self.enclosing(hoist_target.call)
        for depth, holder in enumerate(around):
            if isinstance(holder, ast.stmt) and self._can_move(
                holder, around[:depth], others, ignored
            ):
                self.moved += [holder] * (holder not in self.moved)
                return
        if any(isinstance(a, (*_COMPREHENSIONS, ast.While)) and a is not ignored for a in around):
            raise Declined("it is made inside a comprehension or a while loop")
        name = fresh(
            self.editor,
            scope_of(self.source, hoist_target.call),
            hoist_target.hint,
            hoist_target.key,
        )
        loops = [
            a
            for a in around
            if isinstance(a, ast.For) and self.source.member(a.body, hoist_target.call)
        ]
        index = ", ".join(_stored(loop.target)[0] for loop in loops)
        value = f"{name}[{index}]" if loops else name
        if name not in self.names:
            self.names.append(name)
            self.tables += [f"{name} = {{}}"] * bool(loops)
            statement = self.source.statement(hoist_target.call)
            self.added.setdefault(statement, []).append(f"{value} = {hoist_target.expression}")
        satisfy(self.editor, self.source, hoist_target, value)

    def _can_move(
        self,
        statement: ast.stmt,
        outside: list[ast.AST],
        needs: list[HoistTarget],
        ignored: ast.AST | None,
    ) -> bool:
        inside = [
            hoist_target
            for hoist_target in needs
            if self.source.contains(statement, hoist_target.call)
        ]
        stays = any(
            isinstance(n, ast.Return | ast.Yield) or n is ignored for n in ast.walk(statement)
        )
        alone = outside and len(self.source.block(statement)) == 1
        repeats = any(isinstance(a, ast.For | ast.While | ast.If) for a in outside)
        if stays or alone or repeats or any(hoist_target.keyword for hoist_target in inside):
            return False
        stores = [
            n
            for n in ast.walk(statement)
            if isinstance(n, ast.Attribute) and isinstance(n.ctx, ast.Store)
        ]
        return not stores and self.is_pure(self.source, statement)

    def follow_dependencies(self) -> None:
        pending = [(s, _loaded(s) - set(_stored(s))) for s in self.moved]
        pending += [(s, free_names("\n".join(lines))) for s, lines in self.added.items()]
        while pending:
            statement, wanted = pending.pop()
            for holder in self.enclosing(statement):
                if isinstance(holder, ast.With) and not self.keeps_blocks:
                    continue
                wanted |= {name for part in _header_parts(holder) for name in _loaded(part)}
                wanted -= set(_stored(holder.target)) if isinstance(holder, ast.For) else set()
            for earlier in self._before(statement):
                touched = (set(_stored(earlier)) | mutated(earlier) - {"self"}) & wanted
                if touched and earlier not in self.moved + self.copied:
                    if not self.is_pure(self.source, earlier):
                        raise Declined(f"making it depends on `{min(touched)}`, part of the graph")
                    filled = any(touched & mutated(moved) for moved in self.moved)
                    (self.moved if filled else self.copied).append(earlier)
                    pending.append((earlier, _loaded(earlier) - set(_stored(earlier))))

    def _before(self, statement: ast.stmt) -> list[ast.stmt]:
        holders = [h for h in (*self.enclosing(statement), statement) if isinstance(h, ast.stmt)]
        siblings = [self.body] + [self.source.block(holder) for holder in holders[1:]]
        return [
            s for h, block in zip(holders, siblings, strict=True) for s in block[: block.index(h)]
        ]

    def render(self, body: list[ast.stmt]) -> list[str]:
        lines: list[str] = []
        unit = blocks.indent_unit(self.source)
        for statement in body:
            lines += self.added.get(statement, [])
            if statement in self.moved or statement in self.copied:
                lines += blocks.lines_of(self.source, statement)
            elif isinstance(statement, ast.With) and not self.keeps_blocks:
                lines += self.render(statement.body)
            elif isinstance(statement, ast.If):  # a symbol that nothing uses costs nothing
                lines += self.render(statement.body) + self.render(statement.orelse)
            elif isinstance(statement, ast.For | ast.With) and (
                inner := self.render(statement.body)
            ):
                lines += blocks.header_of(self.source, statement) + blocks.indented(inner, unit)
        return lines

    def rest(self) -> list[ast.AST]:
        """The nodes that stay behind, in the whole function."""
        gone = {id(node) for statement in self.moved for node in ast.walk(statement)}
        return [
            node for node in ast.walk(scope_of(self.source, self.body[0])) if id(node) not in gone
        ]


def _header_parts(statement: ast.AST) -> list[ast.AST]:
    if isinstance(statement, ast.With):
        return list(statement.items)
    return [statement.iter] if isinstance(statement, ast.For) else []


def lift(
    editor: Editor,
    source: Source,
    body: list[ast.stmt],
    needs: list[HoistTarget],
    is_pure: IsPure,
    ignored: ast.AST | None = None,
) -> Lifted:
    """Take what `needs` make out of `body`. `ignored` is a comprehension to lift out of."""
    lifter = _Lifter(editor, source, body, is_pure)
    lifter.keeps_blocks = any(hoist_target.inherits for hoist_target in needs)
    for hoist_target in sorted(needs, key=lambda hoist_target: source.extent(hoist_target.call)):
        lifter.take(hoist_target, needs, ignored)
    lifter.follow_dependencies()
    lines = lifter.tables + lifter.render(body)
    if all(statement in lifter.moved for statement in body):
        raise Declined("nothing would be left of the block")
    for statement in lifter.moved:
        blocks.remove(editor, source, statement, comments=True)
    rest = lifter.rest()
    used = {n.id for n in rest if isinstance(n, ast.Name) and isinstance(n.ctx, ast.Load)}
    moved = sorted(lifter.moved, key=source.extent)
    counters = {
        n for s in moved for f in ast.walk(s) if isinstance(f, ast.For) for n in _stored(f.target)
    }
    names = [name for s in moved for name in _stored(s) if name in used - counters]
    changed = {
        name
        for n in rest
        if isinstance(n, ast.Assign | ast.AugAssign | ast.Expr)
        for name in mutated(n)
    }
    names = list(dict.fromkeys(names + lifter.names))
    return Lifted(lines, names, [name for name in names if name in changed])
