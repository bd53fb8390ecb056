"""A cell for each use, wrappers included."""

from __future__ import annotations

import ast
import re

from codemods import blocks
from codemods.declined import Declined
from codemods.editor import Editor, Source
from codemods.imports import add_import
from codemods.names import fresh, identifiers, scope_of

_STACKS = ("MultiRNNCell", "SequentialRNNCell", "BidirectionalCell")
_LONGEST_INLINED = 72
_LOOPS = (ast.For, ast.While, ast.ListComp, ast.GeneratorExp)


def _repetition(source: Source, node: ast.AST) -> tuple[ast.BinOp, ast.expr, ast.expr] | None:
    """`[item] * count` around a node, with its item and count."""
    for product in source.ancestors(node):
        if isinstance(product, ast.BinOp) and isinstance(product.op, ast.Mult):
            for listed, count in ((product.left, product.right), (product.right, product.left)):
                if isinstance(listed, ast.List | ast.Tuple) and len(listed.elts) == 1:
                    if source.contains(listed, node):
                        return product, listed.elts[0], count
    return None


def _renew(editor: Editor, source: Source, use: ast.expr, construction: str) -> None:
    """Evaluate `construction` in place of `use`, and once for each item of a repeated list."""
    repetition = _repetition(source, use)
    if repetition is None:
        editor.splice(source, *source.extent(use), construction)
        return
    product, item, count = repetition
    (start, end), (inner, inner_end), text = (
        source.extent(item),
        source.extent(use),
        source.file.text,
    )
    each = text[start:inner] + construction + text[inner_end:end]
    editor.splice(source, *source.extent(product), f"[{each} for _ in range({source.text(count)})]")


class _Chain:
    """The statements that construct a cell, wrap it and give it other names."""

    def __init__(self, source: Source, origin: ast.Call, last_use: ast.AST) -> None:
        self.source = source
        first = source.statement(origin)
        if not isinstance(first, ast.Assign):
            raise Declined("the cell is not assigned to a name")
        self.assignments, self.names = [first], {source.text(t) for t in first.targets}
        self.block = source.block(blocks.run_between(source, [first, last_use])[0])
        self.later = [
            node
            for node in sorted(_positioned(scope_of(source, origin)), key=source.extent)
            if source.extent(node)[0] > source.extent(first)[0]
        ]
        for node in self.later:
            if isinstance(node, ast.Assign) and source.extent(node)[1] < source.extent(last_use)[1]:
                if self._continues(node):
                    self.assignments.append(node)
                    self.names |= {source.text(target) for target in node.targets}

    def _continues(self, statement: ast.Assign) -> bool:
        value, first = statement.value, self.assignments[0]
        if any(
            isinstance(a, _LOOPS) and not self.source.contains(a, first)
            for a in self.source.ancestors(statement)
        ):
            return False
        if self.source.member(self.block, statement) is self.source.member(self.block, first):
            return True  # another branch of the choice of cell
        while isinstance(value, ast.Call) and _is_wrapper(self.source, value):
            value = [*value.args, *(keyword.value for keyword in value.keywords)][0]
        return self.source.text(value) in self.names

    def loads(self) -> list[ast.expr]:
        """Where the names are read, outside the chain and before they mean something else."""
        found: list[ast.expr] = []
        names, rebound = set(self.names), dict[str, int]()
        for node in self.later:
            if isinstance(node, ast.Assign) and node not in self.assignments:
                rebound.update(
                    {
                        self.source.text(t): self.source.extent(node)[1]
                        for t in node.targets
                        if self.source.text(t) not in rebound
                    }
                )
            if isinstance(node, ast.Name | ast.Attribute) and isinstance(node.ctx, ast.Load):
                text, start = self.source.text(node), self.source.extent(node)[0]
                if text in names and start < rebound.get(text, start + 1):
                    if self.source.statement(node) not in self.assignments:
                        found.append(node)
        return found

    def inlined(self, name: str) -> str | None:
        """One expression for the cell, where the chain is short and has no branches."""
        values: dict[str, str] = {}
        for statement in self.assignments:
            if statement not in self.block:
                return None
            text = self.source.text(statement.value)
            for known, value in values.items():
                text = re.sub(
                    rf"(?<![\w.]){re.escape(known)}\b(?!\s*=[^=])",
                    value.replace("\\", "\\\\"),
                    text,
                )
            values.update({self.source.text(target): text for target in statement.targets})
        text = values[name]
        return text if len(text) <= _LONGEST_INLINED and "\n" not in text else None

    def changed_before(self, use: ast.AST) -> set[str]:
        """The names that the construction reads, and that have another value at `use`."""
        nodes = [n for s in self.assignments for n in ast.walk(s.value) if isinstance(n, ast.Name)]
        earlier = (
            n
            for n in self.later
            if self.source.extent(n)[1] < self.source.extent(self.source.statement(use))[0]
        )
        stored = [n for n in earlier if isinstance(n, ast.Name) and isinstance(n.ctx, ast.Store)]
        return {
            s.id for s in stored for n in nodes if n.id == s.id and n.lineno < s.lineno
        } - self.names

    def members(self) -> list[ast.stmt]:
        found = (self.source.member(self.block, statement) for statement in self.assignments)
        return list(dict.fromkeys(member for member in found if member))


def _positioned(scope: ast.AST) -> list[ast.AST]:
    return [node for node in ast.walk(scope) if isinstance(node, ast.stmt | ast.expr)]


def _is_wrapper(source: Source, call: ast.Call) -> bool:
    name = source.text(call.func)
    is_cell = re.search("Wrapper$|Cell$|[dD]ropout", name) and not name.endswith(_STACKS)
    return bool(is_cell and (call.args or call.keywords))


def cell_for_each_use(
    editor: Editor, source: Source, origin: ast.Call, users: list[ast.AST]
) -> None:
    """`origin` constructs the cell, and `users`, in the same function, put it to work."""
    if _repetition(source, origin):
        _renew(editor, source, origin, source.text(origin))
        return
    last = max(users, key=source.extent)
    chain = _Chain(source, origin, last)
    loads = [n for n in chain.loads() if source.extent(n)[0] < source.extent(last)[1]]
    passed = [n for n in loads if not isinstance(source.parents[n], ast.Attribute)]
    repeated = [n for n in passed if _repetition(source, n) or _is_in_a_loop(source, n, origin)]
    renewed = repeated or passed[1:]
    if not renewed:
        raise Declined("the cell is repeated in another function")
    if changed := chain.changed_before(renewed[-1]):
        raise Declined(f"`{min(changed)}` changes between constructing the cell and using it")
    if not repeated and _split_alias(
        editor, chain, source.text(renewed[0]), source.text(passed[0])
    ):
        return
    kept = {source.text(n) for n in chain.loads() if n not in renewed}
    kept |= {name for name in chain.names if "." in name}
    results = {source.text(node) for node in renewed}
    if not kept and len(renewed) == 1 and _move_into_loop(editor, chain, renewed[0]):
        return
    inlined = {name: chain.inlined(name) for name in results}
    if all(inlined.values()):
        for statement in () if kept else chain.assignments:
            blocks.remove(editor, source, statement)
    else:
        inlined = dict.fromkeys(results, _define_factory(editor, chain, results, kept))
    for node in renewed:
        _renew(editor, source, node, inlined[source.text(node)] or "")


def _is_in_a_loop(source: Source, node: ast.AST, origin: ast.AST) -> bool:
    return any(
        isinstance(a, _LOOPS) and not source.contains(a, origin) for a in source.ancestors(node)
    )


def _move_into_loop(editor: Editor, chain: _Chain, use: ast.expr) -> bool:
    source, members = chain.source, chain.members()
    statement = source.statement(use)
    loop = source.parents[statement]
    in_expression = any(
        isinstance(a, ast.ListComp | ast.GeneratorExp) for a in source.ancestors(use)
    )
    if not isinstance(loop, ast.For) or in_expression or _repetition(source, use):
        return False
    if source.contains(loop, members[0]) or statement.lineno == loop.lineno:
        return False
    lines = [line for member in members for line in blocks.lines_of(source, member)]
    blocks.insert_before(editor, source, statement, lines)
    for member in members:
        blocks.remove(editor, source, member, comments=True)
    return True


def _split_alias(editor: Editor, chain: _Chain, name: str, other: str) -> bool:
    """Where the author has two names for the cell, give the second a cell of its own."""
    source, construction = chain.source, chain.inlined(name)
    for statement in chain.assignments if name != other else ():
        targets = [source.text(target) for target in statement.targets]
        if targets == [name] and source.text(statement.value) in chain.names and construction:
            editor.splice(source, *source.extent(statement.value), construction)
            return True
        if sorted(targets) == sorted([name, other]) and statement is chain.assignments[0]:
            value = source.text(statement.value)
            editor.replace(source, statement, f"{targets[0]} = {value}")
            blocks.insert_after(editor, source, statement, [f"{targets[1]} = {value}"])
            return True
    return False


def _define_factory(editor: Editor, chain: _Chain, results: set[str], kept: set[str]) -> str:
    source, members = chain.source, chain.members()
    if len(results) > 1:
        raise Declined("the cell is repeated under several names")
    factory = fresh(editor, scope_of(source, members[0]), "make_cell", f"cell {members[0].lineno}")
    lines = [line for member in members for line in blocks.lines_of(source, member)]
    lines = blocks.indented([*lines, f"return {min(results)}"], blocks.indent_unit(source))
    restored = [f"{name} = {factory}()" for name in sorted(kept)]
    if kept - results:
        raise Declined("a part of the wrapped cell is used on its own")
    blocks.insert_before(editor, source, members[-1], [f"def {factory}():", *lines, "", *restored])
    for member in members:
        blocks.remove(editor, source, member, comments=True)
    return f"{factory}()"


def copy_for_each_use(editor: Editor, source: Source, user: ast.Call) -> None:
    """For a cell that arrives as an argument: one that is not yet built can be copied."""
    scope = scope_of(source, user)
    given = [*user.args, *(keyword.value for keyword in user.keywords)]
    cells = [n for n in ast.walk(scope) if isinstance(n, ast.Name | ast.Attribute)]
    renewed: list[ast.expr] = [
        n
        for n in cells
        if (r := _repetition(source, n))
        and r[1] is n
        and (
            source.contains(user, n)
            or (len(given) and source.text(given[0]) in identifiers(source.statement(n)))
        )
    ]
    if not renewed and len(given) > 1 and source.text(given[0]) == source.text(given[1]):
        renewed = [given[1]]
    if not renewed and given and _is_in_a_loop(source, user, scope):
        renewed = [given[0]]
    if not renewed:
        raise Declined("the cell is not repeated where it is used")
    if not re.search(r"^import copy$", source.file.text, re.MULTILINE):
        add_import(editor, source, "import copy")
    for node in renewed:
        _renew(editor, source, node, f"copy.deepcopy({source.text(node)})")
