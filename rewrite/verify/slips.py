"""A filter was written for the names that the author meant, and a pasted name is none of them.

So to be selected as before is not always right for the copy that is renamed.
"""

from __future__ import annotations

import ast
import re
from collections.abc import Iterator, Sequence
from functools import cache
from itertools import chain, pairwise

from rewrite.frameworks import tensorflow
from rewrite.model.flow import Flow
from rewrite.model.kinds import NodeKind
from rewrite.model.trace import Site, Trace, common_prefix
from rewrite.source.syntax import last_name
from rewrite.source.workspace import Workspace
from rewrite.verify.filters import Filter
from rewrite.verify.lookups import Renamed, are_in_a_row

_NUMBER, _SECOND = re.compile(r"\d+"), re.compile(r"(?<!\d)2$")
_ROLE = re.compile(r"[/_][a-z]+$")  # as in `fc/kernel` and `fc_bias`
_ABBREVIATION = 3  # letters: `b2` may well be a bias
_MATRICES = {"weight", "weights", "kernel"}
_ROLES = {*_MATRICES, "bias", "biases", "gamma", "beta", "scale", "offset"}
_WORD = re.compile(r"[a-z]+\d*")


class Slips:
    def __init__(
        self, names: Renamed, before: Trace, filters: Sequence[Filter], workspace: Workspace
    ) -> None:
        self._names, self._flow, self._workspace = names, Flow(before), workspace
        self._heirs: dict[str, list[str]] = {}
        for old, new in names:
            self._heirs.setdefault(old, []).append(new)
        self._doubled = [(old, new) for old, new in names if old != new and self._heirs[old][1:]]
        self.in_use = [one for one in filters if any(map(one.catches, self._heirs))]
        self._empty = set(filters).difference(self.in_use)
        self._statements = cache(self._find_statements)  # each filter asks

    def is_put_right(self, one: Filter, old: str, new: str) -> bool:
        """The copy may leave the filter for a name that another waits for, or its result has."""
        if len(self._heirs[old]) < 2:
            return False
        if one.catches(new):
            return self._says_so(one, self._statements(old, new)[1])
        is_next = _NUMBER.sub("#", old) == _NUMBER.sub("#", new) and _NUMBER.search(one.text)
        is_called_so = _result(self._statements(old, new)[1]) & _words(new) - _words(old)
        return any(o.catches(new) for o in self._beside(one)) or bool(is_next and is_called_so)

    def in_doubt(self, one: Filter) -> str | None:
        """The old name of a copy that the filter may have been meant to treat otherwise."""
        numbered = self._among_others(one) if _NUMBER.search(one.text) else ()
        by_place = chain(self._in_a_gap(one), numbered) if one not in self._empty else ()
        return next(chain(by_place, self._named_alone(one), self._against_its_result(one)), None)

    def left_out(self) -> str | None:
        """A repaired layer that no filter catches, where filters deal out all the others.

        It has to feed one of those: a new head, or a network that lists its own, is another matter.
        """
        repaired = {name for old, new in self._names if old != new for name in (old, new)}
        filled = (one for one in self._empty if any(map(one.catches, repaired)))
        dealing = [one for one in (*self.in_use, *filled) if not (one.is_guessed or one.is_negated)]
        if len({one.text for one in dealing} - _ROLES) < 2:
            return None
        left, others = dict[str, int](), set[int]()
        for old, new in self._names:
            for access in (r for r in self._flow.by_name.get(old, ())[:1] if r.trainable):
                if not any(one.catches(new) for one in dealing):
                    if old not in repaired:
                        return None
                    left[new] = access.variable
                elif old not in repaired:
                    others.update(self._flow.readers(access.variable))
        is_inside = self._flow.leads(set(left.values()), others, (NodeKind.OPTIMIZE,))
        return next(iter(left)) if is_inside else None

    def _against_its_result(self, one: Filter) -> Iterator[str]:
        """Of two weights, one is assigned to `bias`, say, which `"bias"` then has to catch."""
        for old, new in self._doubled:
            keeper, own = self._statements(old, new)
            if self._says_so(one, keeper):
                is_its_name = len(_words(old.rpartition("/")[2])) == 1 and one.catches(new)
                roles = _result(own) & _ROLES - (
                    _MATRICES if _result(keeper) & _MATRICES else set()
                )
                if not one.catches(old) or (is_its_name and roles - _result(keeper)):
                    yield old
            elif self._says_so(one, own):
                is_another = any(len(word) > _ABBREVIATION for word in _result(keeper))
                if not one.catches(new) or (one.catches(old) and is_another):
                    yield old

    def _says_so(self, one: Filter, statement: ast.AST) -> bool:
        """A layer's result may be named after what reads it, so only a weight's counts."""
        is_a_word = len(one.text) >= _ABBREVIATION
        return _is_a_weight(statement) and is_a_word and any(map(one.catches, _result(statement)))

    def _among_others(self, one: Filter) -> Iterator[str]:
        """A pasted `block1_conv2` that follows `block2_conv1` would stay in `block1`."""
        latest: dict[str, str] = {}
        for (previous, _), (old, new) in pairwise([("", ""), *self._names]):
            alike, latest[_NUMBER.sub("#", old)] = latest.get(_NUMBER.sub("#", old), old), old
            for earlier in (previous, alike) if old != new else ():
                block = _own_block(old, earlier)
                if block and block in new and one.catches(new) != one.catches(earlier):
                    if len(_NUMBER.findall(block)) >= len(_NUMBER.findall(one.text)):
                        yield old

    def _in_a_gap(self, one: Filter) -> Iterator[str]:
        """A pasted `enc_2` before `dec_2` may be the `dec_1` that is missing, and no `enc_3`."""
        for (old, new), (later, _) in pairwise(self._names):
            if old != new and one.catches(_ROLE.sub("", new)) and not one.catches(later):
                layer = _ROLE.sub("", later)
                first = _SECOND.sub("1", layer) + later.removeprefix(layer)
                if first not in self._heirs and _ROLE.sub("", old)[-1:].isdigit():
                    yield old

    def _named_alone(self, one: Filter) -> Iterator[str]:
        """`actor` would still catch an `actor_2` that is the critic, and `fc1` a second layer."""
        said, is_counted = _words(one.text), any(len(n) == 1 for n in _NUMBER.findall(one.text))
        is_the_only = not any(o.is_like(one) and o.text != one.text for o in self.in_use)
        for old, new in self._doubled:
            keeper, own = self._statements(old, new)
            if said and one.catches(old) and one.catches(new) and said in _texts(own):
                is_one_sides = _result(own) and said <= _result(keeper) ^ _result(own)
                is_apart = is_one_sides and is_the_only and not _is_a_weight(own)
                is_awaited = any(not other.catches(new) for other in self._beside(one))
                if is_counted or ((is_apart or is_awaited) and not self._is_a_stack(old)):
                    yield old

    def _is_a_stack(self, old: str) -> bool:
        """Successive layers belong to one network, which the filter may well mean."""
        copies = self._flow.by_name.get(old, [])[:2]
        return len(copies) == 2 and are_in_a_row(self._flow, *copies)

    def _beside(self, one: Filter) -> Iterator[Filter]:
        """The filters that are written like it, and have caught nothing."""
        return (o for o in self._empty if o.is_like(one) and not o.is_guessed)

    def _find_statements(self, old: str, new: str) -> tuple[ast.AST, ast.AST]:
        """That of the copy which keeps the name, and this one's."""
        heirs, asked = self._heirs[old], self._flow.by_name.get(old, [])
        if len(heirs) != len(asked) or old not in heirs:
            return ast.Pass(), ast.Pass()
        keeper, own = (asked[heirs.index(name)].path for name in (old, new))
        depth = min(common_prefix(keeper, own), len(keeper) - 1, len(own) - 1)
        return self._statement(keeper[depth].site), self._statement(own[depth].site)

    def _statement(self, site: Site) -> ast.AST:
        node = self._workspace.node(site)
        return self._workspace.syntax(site.file).statement(node) if node else ast.Pass()


def _words(text: str) -> set[str]:
    return set(_WORD.findall(text.lower()))


def _is_a_weight(statement: ast.AST) -> bool:
    return last_name(getattr(statement, "value", statement)) == tensorflow.GET_VARIABLE


def _result(statement: ast.AST) -> set[str]:
    last = statement.body[-1] if isinstance(statement, ast.With) else statement
    return _words(" ".join(map(last_name, getattr(last, "targets", ()))))


def _texts(statement: ast.AST) -> Iterator[set[str]]:
    """The words of each that it is given."""
    heads = getattr(statement, "items", [] if hasattr(statement, "body") else [statement])
    written = (node for head in heads for node in ast.walk(head) if isinstance(node, ast.Constant))
    return (_words(node.value) for node in written if isinstance(node.value, str))


def _own_block(name: str, earlier: str) -> str:
    """Its start, as far as the number in which it first differs from the earlier name."""
    for own, other in zip(_NUMBER.finditer(name), _NUMBER.finditer(earlier), strict=False):
        if own[0] != other[0] and name[: own.start()] == earlier[: other.start()]:
            return name[: own.end()]
    return ""
