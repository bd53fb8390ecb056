"""Whether each filter on variables' names, anywhere in the project, still gets the same ones."""

from __future__ import annotations

import ast
import re
from collections import Counter
from collections.abc import Callable, Iterator, Sequence
from functools import partial
from itertools import pairwise

from rewrite.frameworks import mxnet, tensorflow
from rewrite.model.flow import Flow
from rewrite.model.kinds import NodeKind
from rewrite.model.pairing import vacant_beside
from rewrite.model.trace import MXNET, Trace, VariableAccess, common_prefix
from rewrite.source.syntax import Syntax, last_name
from rewrite.source.texts import texts_of
from rewrite.source.usage import Usage, place
from rewrite.source.workspace import Workspace
from rewrite.verify import lookups
from rewrite.verify.lookups import OUTPUT, Renamed

Test = Callable[[str, str], bool]  # of a text and a variable's name
_NUMBER, _SECOND = re.compile(r"\d+"), re.compile(r"(?<!\d)2(?=\D*$)")
_ROLE = re.compile(r"[/_][a-z]+$")  # as in `fc/kernel` and `fc_bias`


def objection(names: Renamed, before: Trace, after: Trace, workspace: Workspace) -> str | None:
    changed = [(old, new) for old, new in names if old != new]
    if not changed:
        return None
    passed = _passed_to(changed, before)
    labels = (node.label for node in before.nodes if node.kind == NodeKind.FILTER)
    given = [*(label for label in labels if label in passed), *_left_and_vacant(changed, before)]
    wanted = tuple(s for s in given if not any(old.startswith(s) for old, _ in names))
    for scope in wanted:
        if not any(new.startswith(scope) for _, new in names):
            return f"the program collects the variables of `{scope}`, and would still find none"
    usage, heirs = Usage(workspace), Counter(new for _, new in set(names))
    collected = (("the program", scope, _starts) for scope in _left_behind(names, before, after))
    for where, text, test in (*collected, *_filters(before, usage)):
        was_empty = not any(test(text, old) for old, _ in names)
        for old, new in () if was_empty else changed:
            goes_home = text in given and new.startswith(wanted) and test(text, old)
            is_merged = heirs[new] > 1 and test(text, new)  # with one that it catches already
            is_named_so = any(f"_{text}" in f"_{w}" for w in passed if w in new and w not in old)
            is_meant = goes_home or is_merged or (is_named_so and test(text, new))
            if test(text, old) != test(text, new) and not is_meant:
                verb = "catch" if test(text, new) else "lose"
                return f"{where} selects variables by `{text}`, and would {verb} `{new}`"
        if strayed := _among_others(names, text, test) or _in_a_gap(names, text, test):
            return f"{where} selects by `{text}`, which may be part of the slip in `{strayed}`"
    return lookups.objection(names, before, usage)


def _left_behind(names: Renamed, before: Trace, after: Trace) -> Iterator[str]:
    """The collected scopes, but for those that follow their variables, as `scope.name` does."""
    old_scopes, new_scopes = (
        [node.label for node in trace.nodes if node.kind == NodeKind.FILTER]
        for trace in (before, after)
    )
    heirs = new_scopes if len(new_scopes) == len(old_scopes) else old_scopes
    for was, now in dict.fromkeys(zip(old_scopes, heirs, strict=True)):
        caught = {old for old, _ in names if old.startswith(was)}
        if was == now or caught != {old for old, new in names if new.startswith(now)}:
            yield was


def _among_others(names: Renamed, text: str, test: Test) -> str | None:
    """A pasted `block1_conv2` that follows `block2_conv1` would still be caught by `block1`."""
    latest: dict[str, str] = {}
    for old, new in names if _NUMBER.search(text) else ():
        earlier, latest[_NUMBER.sub("#", old)] = latest.get(_NUMBER.sub("#", old), old), old
        if old != new and test(text, old) and test(text, new) and not test(text, earlier):
            if len(_NUMBER.findall(old)) > len(_NUMBER.findall(text)):
                return old
    return None


def _in_a_gap(names: Renamed, text: str, test: Test) -> str | None:
    """A pasted `enc_2` before `dec_2` may be the `dec_1` that is missing, and not an `enc_3`."""
    for (old, new), (later, _) in pairwise(names):
        if old != new and test(text, _ROLE.sub("", new)) and not test(text, later):
            if _SECOND.sub("1", later) not in dict(names):
                return old
    return None


def fixed_in_each_copy(
    copies: Sequence[VariableAccess], before: Workspace, after: Workspace
) -> str | None:
    """Code that each copy runs cannot pick its own variables by a scope that is written out."""
    firsts, functions = {access.name: access for access in reversed(copies)}, {}
    for access in (access for access in copies if access is not firsts[access.name]):
        other = firsts[access.name].path
        for step in set(access.path[common_prefix(access.path, other) + 1 :]).intersection(other):
            node = before.node(step.site)
            if node and (function := before.syntax(step.site.file).function(node)):
                functions[step.site.file, function.name] = access.name
    for (file, name), variable in sorted(functions.items()):
        syntax = after.syntax(file)
        for function in (f for f in syntax.every(ast.FunctionDef) if f.name == name):
            tested = (n for n in ast.walk(function) if isinstance(n, ast.Compare | ast.Call))
            for given, _ in (test for node in tested for test in _tests(syntax, node, False)):
                scope = given.value if isinstance(given, ast.Constant) else None
                if isinstance(scope, str) and variable.startswith(scope.rstrip("/") + "/"):
                    return f"{place(syntax, given)} selects by `{scope}` for every copy alike"
    return None


def _passed_to(changed: Renamed, before: Trace) -> set[str]:
    """The texts that the calls which make these variables are given."""
    old = {name for name, _ in changed}
    given = before.passed_along({r.path for r in before.accesses if r.name in old})
    return {text for text in given if isinstance(text, str) and text}


def _left_and_vacant(changed: Renamed, before: Trace) -> Iterator[str]:
    """A collected scope that variables leave, and then the one beside it that has none."""
    flow, renamed = Flow(before), dict(changed)
    for access in (access for access in before.accesses if access.name in renamed):
        for scope in flow.collected[access.graph]:
            stem = scope.rstrip("/") + "/"
            if access.name.startswith(stem) and not renamed[access.name].startswith(stem):
                outer, slash, part = stem[:-1].rpartition("/")
                if vacant := vacant_beside(flow, access, part):
                    yield from (scope, outer + slash + vacant)


def _starts(text: str, name: str) -> bool:
    return name.startswith(text)


def _is_inside(text: str, name: str) -> bool:
    return text in name


def _is_a_part(index: str, text: str, name: str) -> bool:
    """`index` is that in `name.split("/")[0]`."""
    if index.removeprefix("-").isdigit():
        return name.split("/")[int(index) :][:1] == [text]
    return f"/{text}/" in f"/{name}/"


def _matches(how: str, pattern: str, name: str) -> bool:
    try:
        return bool(getattr(re, how)(pattern, name))
    except re.error:
        return False


def _filters(trace: Trace, usage: Usage) -> Iterator[tuple[str, str, Test]]:
    is_mxnet = any(access.framework == MXNET for access in trace.accesses)
    key = "filters of MXNet" if is_mxnet else "filters"
    for syntax in lookups.related(trace, usage):
        if key not in syntax.file.derived:
            syntax.file.derived[key] = list(_filters_in(syntax, is_mxnet))
        yield from syntax.file.derived[key]


def _filters_in(syntax: Syntax, is_mxnet: bool) -> Iterator[tuple[str, str, Test]]:
    has_names = is_mxnet and any(word in syntax.file.text for word in mxnet.LISTING)
    for tested in syntax.parents:
        if isinstance(tested, ast.Compare | ast.Call):
            for given, test in _tests(syntax, tested, has_names):
                for text in texts_of(syntax, given, set()):
                    yield place(syntax, tested), OUTPUT.sub("", text), test


def _reads_a_name(node: ast.AST, has_names: bool) -> bool:
    """MXNet hands out the names themselves, so with `has_names` any plain name may hold one."""
    is_plain = (
        has_names
        and isinstance(getattr(node, "value", node), ast.Name)
        and not last_name(node).isupper()
    )
    return is_plain or any(
        isinstance(n, ast.Attribute) and n.attr == "name" for n in ast.walk(node)
    )


def _ends(text: str, name: str) -> bool:
    return name.endswith(text)


def _tests(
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
            index = ast.unparse(subject.slice) if isinstance(subject, ast.Subscript) else ""
            yield text, _is_inside if is_search and subject is right else partial(_is_a_part, index)
    elif (how := syntax.real_name(node)) in tensorflow.SELECTING:
        given = [*node.args[how == tensorflow.GET_COLLECTION :], *(k.value for k in node.keywords)]
        yield from ((value, _starts) for value in given)
    elif how in mxnet.SELECTING:
        yield from (
            (value, partial(_matches, "match"))
            for value in [*node.args, *(k.value for k in node.keywords)][:1]
        )
    elif node.args and is_name(node.func) and how in ("startswith", "endswith", "find"):
        yield node.args[0], {"startswith": _starts, "endswith": _ends}.get(how, _is_inside)
    elif how in ("match", "search") and node.args and is_name(node.args[-1]):
        pattern = node.args[0] if node.args[1:] else getattr(node.func, "value", node.func)
        yield pattern, partial(_matches, how)
