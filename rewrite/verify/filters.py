"""The filters on variables' names that a project's source spells out."""

from __future__ import annotations

import ast
import re
from collections.abc import Callable, Iterable, Iterator
from functools import partial
from typing import NamedTuple

from rewrite.frameworks import mxnet, tensorflow
from rewrite.model.trace import MXNET, Trace
from rewrite.source.syntax import Syntax, argument_of, last_name, parameters_of
from rewrite.source.texts import texts_of
from rewrite.source.usage import Usage, place
from rewrite.verify import lookups

Test = Callable[[str, str], bool]  # of a text and a variable's name


class Filter(NamedTuple):
    """`form` is its file and its way of testing. A text that is computed is only a guess."""

    where: str
    text: str
    test: Test
    form: str = ""
    is_negated: bool = False
    is_guessed: bool = False

    def catches(self, name: str) -> bool:
        return self.test(self.text, name)

    def is_like(self, other: Filter) -> bool:
        return (self.form, self.is_negated) == (other.form, other.is_negated)

    def __str__(self) -> str:
        return f"{self.where} selects variables by `{self.text}`"


def starts(text: str, name: str) -> bool:
    return name.startswith(text)


def _is_inside(text: str, name: str) -> bool:
    return text in name


def _is_a_part(subject: ast.expr, text: str, name: str) -> bool:
    """`subject` is what the text is compared with, such as `v.name.split("/")[0]`."""
    match subject:
        case ast.Subscript(ast.Call(ast.Attribute(attr="split"), [ast.Constant(str(by)), *_]), at):
            if by and (index := ast.unparse(at)).removeprefix("-").isdigit():
                return name.split(by)[int(index) :][:1] == [text]
        case ast.Subscript(ast.Attribute(attr="name"), ast.Constant(0) | ast.Slice(None)):
            return name.startswith(text)
    return f"/{text}/" in f"/{name}/"


def _matches(how: str, pattern: str, name: str) -> bool:
    try:
        return bool(getattr(re, how)(pattern, name))
    except re.error:
        return False


def filters_of(trace: Trace, usage: Usage) -> Iterator[Filter]:
    is_mxnet = any(access.framework == MXNET for access in trace.accesses)
    key = "filters of MXNet" if is_mxnet else "filters"
    for syntax in lookups.related(trace, usage):
        if key not in syntax.file.derived:
            syntax.file.derived[key] = list(_filters_in(syntax, is_mxnet))
        yield from syntax.file.derived[key]
    for syntax, function in lookups.helpers(trace, usage, (".name", *tensorflow.SELECTING)):
        for tested, given, test in tests_among(syntax, ast.walk(function)):
            yield from _filters_by(syntax, tested, given, test)
    for syntax, call, given, test in tests_by_helpers(trace, usage):
        yield from _filters_by(syntax, call, given, test)


def tests_by_helpers(
    trace: Trace, usage: Usage
) -> Iterator[tuple[Syntax, ast.Call, ast.expr, Test]]:
    """Calls such as `get_vars("main")`, of a function that holds names against its argument."""
    files = lookups.related(trace, usage)
    imported = usage.imported_with(".name", (syntax.file for syntax in files))
    for home in dict.fromkeys([*files, *imported]):
        if "filtering helpers" not in home.file.derived:
            home.file.derived["filtering helpers"] = list(_helpers_in(home))
        for name, parameter, position, test in home.file.derived["filtering helpers"]:
            for syntax, call in ((s, call) for s in files for call in s.calls.get(name, ())):
                if given := argument_of(call, parameter, position):
                    yield syntax, call, given, test


def _helpers_in(syntax: Syntax) -> Iterator[tuple[str, str, int, Test]]:
    """A run tells what `get_collection` and its like are given, so only other tests count."""
    for tested, given, test in tests_among(syntax, syntax.parents):
        function = syntax.function(tested)
        if not function or syntax.real_name(tested) in tensorflow.SELECTING:
            continue
        is_method = syntax.is_method(function)
        names = parameters_of(function)[is_method:]
        if isinstance(given, ast.Name) and given.id in names:
            # Calls are matched by name, and a method may test the names of other things.
            used = map(syntax.real_name, ast.walk(syntax.parents[function]))
            if not is_method or any(name in tensorflow.SELECTING for name in used):
                yield function.name, given.id, names.index(given.id), test


def _filters_in(syntax: Syntax, is_mxnet: bool) -> Iterator[Filter]:
    has_names = is_mxnet and any(word in syntax.file.text for word in mxnet.LISTING)
    for tested, given, test in tests_among(syntax, syntax.parents, has_names):
        yield from _filters_by(syntax, tested, given, test)


def tests_among(
    syntax: Syntax, nodes: Iterable[ast.AST], has_names: bool = False
) -> Iterator[tuple[ast.Compare | ast.Call, ast.expr, Test]]:
    for node in nodes:
        if isinstance(node, ast.Compare | ast.Call):
            yield from ((node, given, test) for given, test in tests_in(syntax, node, has_names))


def _filters_by(
    syntax: Syntax, tested: ast.Compare | ast.Call, given: ast.expr, test: Test
) -> Iterator[Filter]:
    form = syntax.file.path + last_name(tested), _is_negated(syntax, tested)
    for text in texts_of(syntax, given, set()):
        name, is_guessed = lookups.OUTPUT.sub("", text), text not in syntax.file.text
        yield Filter(place(syntax, tested), name, test, *form, is_guessed)


def _is_negated(syntax: Syntax, tested: ast.Compare | ast.Call) -> bool:
    operators = (*getattr(tested, "ops", ()), getattr(syntax.parents[tested], "op", None))
    return sum(isinstance(op, ast.Not | ast.NotIn | ast.NotEq) for op in operators) == 1


def _reads_a_name(node: ast.AST, has_names: bool) -> bool:
    """MXNet hands out the names themselves, so with `has_names` any plain name may hold one."""
    is_plain = (
        has_names
        and isinstance(getattr(node, "value", node), ast.Name)
        and not last_name(node).isupper()
    )
    read = (n for n in ast.walk(node) if isinstance(n, ast.Attribute) and n.attr == "name")
    return is_plain or any(last_name(name.value) != "self" for name in read)


def _ends(text: str, name: str) -> bool:
    return name.endswith(text)


def tests_in(
    syntax: Syntax, node: ast.Compare | ast.Call, has_names: bool
) -> Iterator[tuple[ast.expr, Test]]:
    """What a variable's name is held against, and how."""
    is_name = partial(_reads_a_name, has_names=has_names)
    if isinstance(node, ast.Compare):
        left, right = node.left, node.comparators[0]
        is_search = isinstance(node.ops[0], ast.In | ast.NotIn) and isinstance(
            right, ast.Name | ast.Attribute
        )
        if is_name(left) != is_name(right):
            text, subject = (right, left) if is_name(left) else (left, right)
            yield (
                text,
                _is_inside if is_search and subject is right else partial(_is_a_part, subject),
            )
    elif (how := syntax.real_name(node)) in tensorflow.SELECTING:
        given = [*node.args[how == tensorflow.GET_COLLECTION :], *(k.value for k in node.keywords)]
        yield from ((value, starts) for value in given)
    elif how in mxnet.SELECTING:
        yield from (
            (value, partial(_matches, "match"))
            for value in [*node.args, *(k.value for k in node.keywords)][:1]
        )
    elif node.args and is_name(node.func) and how in ("startswith", "endswith", "find"):
        yield node.args[0], {"startswith": starts, "endswith": _ends}.get(how, _is_inside)
    elif how in ("match", "search") and node.args and is_name(node.args[-1]):
        pattern = node.args[0] if node.args[1:] else getattr(node.func, "value", node.func)
        yield pattern, partial(_matches, how)
