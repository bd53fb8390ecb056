"""A filter was written for the names that the author meant, and a pasted name is none of them.

So to be selected as before is not always right for the copy that is renamed.
"""

from __future__ import annotations

import ast
import re
from collections.abc import Iterator, Sequence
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
_SHORTEST_WORD = 3  # the `d` of `d_` may mean anything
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

    def is_put_right(self, one: Filter, old: str, new: str) -> bool:
        """The copy may leave the filter for a name that another waits for, or its result has."""
        if len(self._heirs[old]) < 2:
            return False
        if one.catches(new) == self._is_meant_for(one, old, new):
            return True
        if one.catches(new):
            return False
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
        dealing = [one for one in self.in_use if not one.is_guessed]
        left, others = dict[str, int](), set[int]()
        for old, new in self._names if dealing else ():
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
        """A copy that is assigned to `bias`, say, and that `"bias"` would not catch."""
        for old, new in self._doubled:
            if self._is_meant_for(one, old, new) not in (None, one.catches(new)):
                yield old

    def _is_meant_for(self, one: Filter, old: str, new: str) -> bool | None:
        """By which of the two results has its word. A network's may lack it and yet belong."""
        said, (keeper, own) = _words(one.text), self._statements(old, new)
        if len(said) != 1 or len(one.text) < _SHORTEST_WORD or not _result(own):
            return None
        is_ours, is_theirs = (any(map(one.catches, _result(side))) for side in (own, keeper))
        is_a_weight = last_name(getattr(own, "value", own)) == tensorflow.GET_VARIABLE
        if is_ours == is_theirs or is_theirs != one.catches(old):
            return None
        return is_ours or (False if is_a_weight else None)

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
        for old, new in self._doubled:
            if one.catches(old) and one.catches(new):
                keeper, own = self._statements(old, new)
                if (said := _words(one.text)) and said in _texts(own):
                    is_one_sides = _result(own) and said <= _result(keeper) ^ _result(own)
                    waiting = (other for other in self._beside(one) if not other.catches(new))
                    is_a_rival = (is_one_sides or any(waiting)) and not self._is_a_stack(old)
                    if is_a_rival or any(len(n) == 1 for n in _NUMBER.findall(one.text)):
                        yield old

    def _is_a_stack(self, old: str) -> bool:
        """Successive layers belong to one network, which the filter may well mean."""
        copies = self._flow.by_name.get(old, [])[:2]
        return len(copies) == 2 and are_in_a_row(self._flow, *copies)

    def _beside(self, one: Filter) -> Iterator[Filter]:
        """The filters that are written like it, and have caught nothing."""
        return (o for o in self._empty if o.form == one.form and not o.is_guessed)

    def _statements(self, old: str, new: str) -> tuple[ast.AST, ast.AST]:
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
