"""A list of weights, each kept under the name that it is given, in which one line was pasted."""

from __future__ import annotations

import ast
from collections.abc import Iterator

from rewrite.evidence.pair import Heuristic, Pair, separate
from rewrite.evidence.words import parts_in
from rewrite.frameworks import tensorflow
from rewrite.model.fault import Evidence, Weight
from rewrite.source.syntax import Syntax, last_name


def kept_under_another_name(pair: Pair) -> Evidence | None:
    """As in `w1 = get_variable("w1")` and then `w2 = get_variable("w1")`.

    To share, the second line would only have had to say `w1`.
    """
    first, second = pair.node(pair.a.step), pair.node(pair.b.step)
    is_a_weight = [access.api for access in pair.b.accesses] == [tensorflow.GET_VARIABLE]
    if not (is_a_weight and first and second) or pair.loop or pair.is_lookup_table:
        return None
    entries = dict(_entries(pair.workspace.syntax(pair.b.step.site.file), second))
    if first not in entries or second not in entries:
        return None
    alike = {call for call, key in entries.items() if parts_in(key) == _name_in(call)}
    ours, theirs = parts_in(entries[first]), parts_in(entries[second])
    is_counted = all(part.isdigit() or len(part) == 1 for part in ours ^ theirs)  # not `w_again`
    is_a_sibling = is_counted and ours & theirs and ours - theirs and theirs - ours
    if is_a_sibling and len(alike & {first, second}) == 1 and alike - {first, second}:
        return separate(
            Weight.WEAK, "the weights beside it are named as they are kept, and it is not"
        )
    return None


def _entries(syntax: Syntax, call: ast.AST) -> Iterator[tuple[ast.AST, str]]:
    """The values of its dictionary with their keys, or of its block with their targets."""
    if isinstance(holder := syntax.parents[call], ast.Dict):
        for key, value in zip(holder.keys, holder.values, strict=True):
            yield value, str(getattr(key, "value", ""))
    elif isinstance(holder, ast.Assign):
        for line in (s for s in syntax.block(holder) if isinstance(s, ast.Assign)):
            yield line.value, last_name(line.targets[0])


def _name_in(call: ast.AST) -> set[str] | None:
    given = (*getattr(call, "args", ()), *(k.value for k in getattr(call, "keywords", ())))
    texts = (g.value for g in given if isinstance(g, ast.Constant) and isinstance(g.value, str))
    return next(map(parts_in, texts), None)


HEURISTICS: tuple[Heuristic, ...] = (kept_under_another_name,)
