"""Which of two separate copies keeps the name. As a rule it is the first."""

from __future__ import annotations

import ast
import re

from rewrite.evidence import words
from rewrite.evidence.pair import Pair
from rewrite.evidence.words import parts_in, words_in
from rewrite.model.flow import Instance
from rewrite.model.kinds import NodeKind
from rewrite.model.trace import REFUSED, Origin, Step
from rewrite.source.syntax import last_name

_FIELD = re.compile(r"%[\d.]*\w|\{.*?\}")


def is_the_second(pair: Pair) -> bool:
    if pair.flow.loads_between(pair.a, pair.b):
        return False
    return _only_the_first_is_optional(pair) or _was_pasted_above(pair)


def _only_the_first_is_optional(pair: Pair) -> bool:
    """Then the second keeps its names, which the checkpoints of runs without the first have."""

    def tests_around(step: Step) -> set[ast.If]:
        syntax, node = pair.workspace.syntax(step.site.file), pair.node(step)
        return {a for a in syntax.ancestors(node) if isinstance(a, ast.If)} if node else set()

    first, second = tests_around(pair.a.step), tests_around(pair.b.step)
    if not second < first:
        return False
    said = words_in(" ".join(map(ast.unparse, first - second)))
    return not said & words.LOADING and not any(test.orelse for test in first - second)


def _was_pasted_above(pair: Pair) -> bool:
    """As with `items = Embedding(name="users")` before `users = Embedding(name="users")`.

    Where no error stopped the program, its checkpoints may have the first under that name.
    """
    own = pair.b.accesses[0]
    if own.outcome not in REFUSED and own.origin is Origin.STORE:
        return False
    (first, ours), (second, theirs) = (_result_and_texts(pair, c) for c in (pair.a, pair.b))
    may_be_loaded = own.origin is not Origin.OBJECT or pair.flow.of_kind(NodeKind.RESTORE)
    if first.isdisjoint(second) and may_be_loaded:
        return False  # a new head may be named after a pretrained one, which is loaded by that name
    name = parts_in(" ".join(text for text in ours & theirs if text in own.name))
    return set() < second - first <= name and bool(first - second - name)


def _result_and_texts(pair: Pair, copy: Instance) -> tuple[set[str], set[str]]:
    """The words of what the copy is assigned to, and the texts that its call is given."""
    call = pair.node(copy.step)
    if not isinstance(call, ast.Call):
        return set(), set()
    statement = pair.workspace.syntax(copy.step.site.file).statement(call)
    given = (*call.args, *(keyword.value for keyword in call.keywords))
    written = (n.value for g in given for n in ast.walk(g) if isinstance(n, ast.Constant))
    texts = {part for text in written if isinstance(text, str) for part in _FIELD.split(text)}
    return parts_in(" ".join(map(last_name, getattr(statement, "targets", ())))), texts
