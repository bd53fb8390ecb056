"""Names in the code: those in use, what they stand for, and new ones that clash with none."""

from __future__ import annotations

import builtins
import itertools
import keyword
from collections import Counter
from collections.abc import Container, Iterable, Mapping, Sequence
from functools import lru_cache

import libcst as cst
from libcst.metadata import BuiltinAssignment, MetadataWrapper, ScopeProvider

from codemods.core import build
from codemods.core.code import Code
from codemods.core.editor import Editor
from codemods.core.nodes import (
    Declined,
    Expression,
    Loop,
    Node,
    Statement,
    children,
    dotted,
    enclosed,
    fitted,
    last_name,
    parameters,
    reads,
    replaced,
    stored_names,
    stores,
    term,
    walk,
)

_DEFINITIONS = cst.FunctionDef | cst.ClassDef | cst.Param
_BINDING = cst.Lambda | cst.CompFor | cst.NamedExpr  # without these, no scopes need resolving
_BUILTINS = vars(builtins)


@lru_cache(maxsize=8)  # the many repairs of one file ask about one scope
def identifiers(node: Node) -> frozenset[str]:
    return frozenset(mentions(node))


@lru_cache(maxsize=8)
def mentions(node: Node) -> Counter[str]:
    found = Counter[str]()
    for inner in walk(node):
        named = inner.name if isinstance(inner, _DEFINITIONS) else inner
        if isinstance(inner, cst.ImportAlias) and not inner.asname:
            found[inner.evaluated_name.partition(".")[0]] += 1
        elif isinstance(named, cst.Name):
            found[named.value] += 1
    return found


def binder(code: Code, name: str, at: Node) -> cst.FunctionDef | None:
    """The function around `at` whose local variable the name is there; None for a global."""
    around = (node for node in code.ancestors(at) if isinstance(node, cst.FunctionDef))
    return next((function for function in around if name in _local_names(function)), None)


@lru_cache(maxsize=8)
def _local_names(function: cst.FunctionDef) -> set[str]:
    found, pending = set(parameters(function)), list[Node]([function.body])
    for node in pending:
        if isinstance(node, cst.FunctionDef | cst.ClassDef):
            found.add(node.name.value)
        elif isinstance(node, cst.ImportAlias):
            found.add(node.evaluated_alias or node.evaluated_name.partition(".")[0])
        elif not isinstance(node, cst.Lambda):
            pending += children(node)
    own = set(pending)
    found.update(dotted(target) for target in stores(function) if target in own)
    declared = (node for node in pending if isinstance(node, cst.Global | cst.Nonlocal))
    return found - {item.name.value for node in declared for item in node.names}


def unused(hint: str, taken: Container[str]) -> str:
    stem = (
        "_".join("".join(c if c.isascii() and c.isalnum() else " " for c in hint).split())
        or "shared"
    )
    stem = f"v{stem}" if stem[0].isdigit() else f"{stem}_" if keyword.iskeyword(stem) else stem
    options = itertools.chain([stem], (f"{stem}_{n}" for n in itertools.count(2)))
    return next(name for name in options if name not in taken)


def fresh(
    editor: Editor, scope: Node, hint: str, purpose: str = "", taken: Iterable[str] | None = None
) -> str:
    """An identifier unused in `scope`. The same `purpose` gets the same one again."""
    key = (scope, purpose or hint)
    if key not in editor.claimed:
        ours = {name for (home, _), name in editor.claimed.items() if home is scope}
        reserved = editor.code.reserved.get(scope, {})
        ours.update(name for name, served in reserved.items() if served != key[1])
        editor.claimed[key] = unused(
            hint, ours.union(identifiers(scope) if taken is None else taken)
        )
    return editor.claimed[key]


def _free_reads(*nodes: Node, builtins: bool) -> list[cst.Name]:
    """The names whose value comes from outside the nodes."""
    body = [build.line(node) if isinstance(node, Expression) else node for node in nodes]
    module = cst.Module([]).with_changes(body=body)
    if all(isinstance(node, Expression) for node in nodes) and not walk(module, _BINDING):
        return [name for name in reads(module) if builtins or name.value not in _BUILTINS]
    scopes = set(MetadataWrapper(module, True).resolve(ScopeProvider).values())
    known = {
        access.node
        for access in (access for scope in scopes if scope for access in scope.accesses)
        if any(not (builtins and isinstance(r, BuiltinAssignment)) for r in access.referents)
    }
    return [name for name in reads(module) if name not in known]


def free_names(*nodes: Node) -> set[str]:
    return {name.value for name in _free_reads(*nodes, builtins=False)} - {"xrange"}


def substituted(expression: Expression, values: Mapping[str, Expression]) -> Expression:
    """With each free name or `a.b` that is in `values` replaced. Strings and keywords stay."""
    free = set(_free_reads(expression, builtins=True))
    parents = {child: node for node in walk(expression) for child in children(node)}
    swaps: dict[Node, Node] = {
        node: fitted(values[dotted(node)], parents.get(node))
        for node in walk(expression)
        if dotted(node) in values and free.intersection(walk(node))
    }
    result: Expression = replaced(expression, swaps)
    return result


def loop_index(editor: Editor, loop: Node, hint: str = "i") -> tuple[str, Expression]:
    """The name of a number that counts the loop's passes, and its first value."""
    if not isinstance(loop, Loop):
        raise Declined("the loop has no index to tell its passes by")
    target, items, zero = loop.target, loop.iter, cst.Integer("0")
    given = [item.value for item in items.args] if isinstance(items, cst.Call) else []
    counter: Node | None = None
    first: Expression = zero
    steps_by_one = all(isinstance(step, cst.Integer) and step.value == "1" for step in given[2:])
    if last_name(items) in ("range", "xrange") and given and steps_by_one:
        counter, first = target, term(given[0]) if given[1:] else zero
    elif last_name(items) == "enumerate" and given and isinstance(target, cst.Tuple):
        counter, first = target.elements[0].value, term(given[1]) if given[1:] else zero
    if isinstance(loop, cst.For) and dotted(counter) in set(stored_names(loop.body)) - {"_"}:
        counter = None  # the body gives it other values
    if isinstance(counter, cst.Name) and counter.value != "_":
        return counter.value, first
    scope = editor.code.scope(loop)
    options = [name for name in (hint, "i", "index", "k") if name not in identifiers(scope)]
    index = fresh(editor, scope, (options or ["index"])[0], f"index {editor.code.start(target)}")
    if isinstance(counter, cst.Name):
        editor.replace(counter, cst.Name(index))
        return index, first
    editor.replace(target, build.expression("{index}, {item}", index=index, item=enclosed(target)))
    editor.replace(items, build.call("enumerate", fitted(items, None)))
    return index, zero


def _counter(
    editor: Editor, loop: Node, run: Sequence[Statement], hint: str, first: Expression
) -> tuple[str, Statement]:
    """A number that is set before the loop, and the statement that counts it up."""
    code = editor.code
    if not isinstance(loop, cst.For) or not isinstance(code.holder(run[0]), cst.If | cst.Else):
        raise Declined("each pass of the loop makes it")
    count = fresh(editor, code.scope(loop), hint, f"{hint} {code.start(run[0])}")
    editor.insert_before(loop, [build.assign(count, first)])
    step = cst.AugAssign(cst.Name(count), cst.AddAssign(), cst.Integer("1"))
    return count, cst.SimpleStatementLine([step])


def repeat_number(
    editor: Editor, loop: Node, run: Sequence[Statement], hint: str, first: Expression
) -> str:
    """The name of a number that is `first` the first time that `run` is reached, then one more."""
    count, counting = _counter(editor, loop, run, hint, first)
    editor.insert_after(run[-1], [counting])
    return count


def repeat_suffix(editor: Editor, loop: Node, run: Sequence[Statement]) -> str:
    """The name of a text that is empty the first time that `run` is reached, then `_1`, `_2`."""
    code = editor.code
    count, counting = _counter(editor, loop, run, "repeats", cst.Integer("0"))
    suffix = fresh(editor, code.scope(loop), "suffix", f"suffix {code.start(run[0])}")
    file = code.file(loop)
    text = build.expression(
        "{later} if {count} else {first}",
        later=build.numbered(file, "_", count),
        count=count,
        first=build.quoted(file, ""),
    )
    editor.insert_before(run[0], [build.assign(suffix, text), counting])
    return suffix


def is_later_pass(editor: Editor, loop: Node, use: Node | None = None) -> Expression:
    """True where an earlier pass has surely come by `use`, or by the end of the loop's body."""
    code = editor.code
    for jump in walk(loop, cst.Continue):
        home = next(a for a in code.ancestors(jump) if isinstance(a, cst.For | cst.While))
        if home is loop and code.start(jump) < code.end(use or loop):
            raise Declined(f"{code.place(jump)} may cut the loop's first pass short")
    index, first = loop_index(editor, loop)
    return build.expression("{index} > {first}", index=index, first=first)


def count_one_further(editor: Editor, loop: Node, name: Expression) -> None:
    """Add one to the loop's index, where it goes into `name`."""
    is_counted = isinstance(loop, cst.For) and last_name(loop.iter) in ("range", "xrange")
    index = dotted(getattr(loop, "target", None))
    mentions = [read for read in reads(name) if read.value == index] if is_counted else []
    if len(mentions) != 1:
        raise Declined("the name does not hold the loop's index")
    around = editor.code.parent(mentions[0])
    is_a_sum = isinstance(around, cst.BinaryOperation) and isinstance(around.operator, cst.Add)
    if is_a_sum and isinstance(step := getattr(around, "right", None), cst.Integer):
        editor.replace(step, cst.Integer(str(step.evaluated_value + 1)))
    else:
        editor.replace(mentions[0], fitted(build.expression("{i} + 1", i=index), around))
