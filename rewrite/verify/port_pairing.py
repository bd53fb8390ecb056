"""Pairs the weights and inputs of two models whose graphs cannot be laid over each other."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Hashable, Iterator, Sequence
from itertools import islice, permutations, product
from math import factorial, prod
from typing import TYPE_CHECKING, NamedTuple

if TYPE_CHECKING:
    from rewrite.probe.protocol import Description, PortInput, PortWeight

MOST_TRIED = 48
Group = tuple[list[int], list[int]]  # what stands in one place: of the old model, and of the new


class Pairing(NamedTuple):
    """Each has, for a weight or input of the new model, its number in the old."""

    weights: dict[int, int]
    inputs: dict[int, int]


def _kind(weight: PortWeight, roles: set[str]) -> Hashable:
    sizes = tuple(size for size in weight["shape"] if size != 1)
    return sizes, weight["role"] in roles and weight["role"]


def weight_groups(old: Sequence[PortWeight], new: Sequence[PortWeight]) -> list[Group]:
    """Weights of one shape are told apart by how many like them the data has been through.

    Where the two models do not agree on that, any of them may be any other.
    """
    roles = {weight["role"] for weight in old} & {weight["role"] for weight in new} - {""}
    if "mean" in roles:  # both use the framework's batch norm, and so its names
        roles |= {"gamma", "beta"}
    kinds: dict[Hashable, tuple[dict[int, list[int]], ...]] = defaultdict(lambda: ({}, {}))
    for side, weights in enumerate((old, new)):
        for number, weight in enumerate(weights):
            kind = _kind(weight, roles)
            above = (n for n in weight["above"] if number not in weights[n]["above"])
            rank = sum(_kind(weights[n], roles) == kind for n in above)
            kinds[kind][side].setdefault(rank, []).append(number)
    groups: list[Group] = []
    for first, second in kinds.values():
        if {r: len(ns) for r, ns in first.items()} == {r: len(ns) for r, ns in second.items()}:
            groups += [(first[rank], second[rank]) for rank in first]
        else:
            groups.append((_in_order(first), _in_order(second)))
    return groups


def _in_order(by_rank: dict[int, list[int]]) -> list[int]:
    return [number for rank in sorted(by_rank) for number in by_rank[rank]]


def _fits(one: PortInput, other: PortInput) -> bool:
    sizes = zip(one[0][1:], other[0][1:], strict=False)
    return len(one[0]) == len(other[0]) and all(
        None in pair or pair[0] == pair[1] for pair in sizes
    )


def input_pairings(old: Description, new: Description) -> list[dict[int, int]]:
    """A graph also has inputs for its labels, which a model that is called does not take."""
    was, now = old["inputs"], new["inputs"]
    if len(now) > len(was):
        found = input_pairings(new, old) if new["is_graph"] else []
        return [{later: earlier for earlier, later in pairing.items()} for pairing in found]
    choices = islice(permutations(range(len(was)), len(now)), 1000)
    fitting = [c for c in choices if all(_fits(was[a], now[b]) for b, a in enumerate(c))]
    fitting.sort(key=lambda c: sum(was[a][1] != now[b][1] for b, a in enumerate(c)))
    is_whole = old["is_graph"] or len(was) == len(now)
    return [dict(enumerate(choice)) for choice in fitting if is_whole]


def pairings(groups: list[Group], inputs: list[dict[int, int]]) -> Iterator[Pairing]:
    """In the order of making first."""
    orders = (islice(permutations(first), MOST_TRIED) for first, _ in groups)
    for chosen in islice(product(*orders, inputs), MOST_TRIED):
        *olds, fed = chosen
        pairs = zip(olds, groups, strict=True)
        weights = {b: a for order, (_, new) in pairs for a, b in zip(order, new, strict=True)}
        yield Pairing(weights, dict(fed))  # type: ignore[arg-type]


def count(groups: list[Group], inputs: list[dict[int, int]]) -> int:
    return len(inputs) * prod(factorial(len(first)) for first, _ in groups)
