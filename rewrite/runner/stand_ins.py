"""Chooses the made-up values under which a program builds, and keeps them out of the facts."""

from __future__ import annotations

import re
import time
from collections import defaultdict
from collections.abc import Callable, Iterator
from dataclasses import replace
from typing import NamedTuple

from rewrite.frameworks.data_apis import REUSE_ERRORS
from rewrite.model.build import Choices, FailureKind
from rewrite.model.trace import CallPath, Outcome, Trace, VariableAccess
from rewrite.runner.build import Build
from rewrite.runner.needs import KERAS_2_SOURCE

_MOST_REVISIONS = 8
_REVISING_SECONDS = 20
_MOST_LISTED = 6
_RANKS = (
    re.compile(r"must be (?:at least )?rank (?P<wanted>\d+) but is rank (?P<found>\d+)"),
    re.compile(r"expected (?:min_)?ndim=(?P<wanted>\d+), found ndim=(?P<found>\d+)"),
    re.compile(r"must have rank (?:at least )?(?P<wanted>\d+)"),
    re.compile(r"not enough values to unpack \(expected (?P<wanted>\d+), got (?P<found>\d+)"),
)
_EQUAL_SIZES = re.compile(
    r"(?:must be equal, but are|Dimensions) (\d+) and (\d+)|value (\d+), but .*?(\d+)\)"
)
_BY_ROW = re.compile(r"(labels|target)\.shape|(except for|up until) the last dimension")
_LABELS_OF_ONE_RANK_LESS = re.compile(r"except for the last dimension|target\.ndim - 1")
_SHAPE = re.compile(r"[(\[]((?:(?:\d+|\?|None), ?)*(?:\d+|\?|None)),?[)\]]")


class Facts(NamedTuple):
    """What a build shows whatever values are made up.

    `trace` has no size that depends on them. `other` is the build under other values, if one was
    needed; `is_whole` says that it has the same variables under the same names.
    """

    trace: Trace
    other: Trace | None = None
    is_whole: bool = True


def settled(build_with: Callable[[Choices], Build], choices: Choices) -> Build:
    """The build that gets furthest, as the choices are revised after each failure.

    The clock may pick the statements to skip, but has no say in the builds that follow.
    """
    deadline, builds = time.monotonic() + _REVISING_SECONDS, [build_with(choices)]
    while revision := revised(last := builds[-1]):
        is_last = len(builds) > _MOST_REVISIONS or time.monotonic() > deadline
        if not last.made_up.is_unrepeatable and (
            is_last or any(_is_blind_repeat(b, last) for b in builds[:-2])
        ):
            break
        builds.append(build_with(replace(revision, patience=0) if is_last else revision))
    best = max(
        builds,
        key=lambda build: (not build.made_up.is_unrepeatable, progress(build), not build.failure),
    )
    for build in builds:
        if build is not best:
            build.close()
    best.choices = replace(_skipping_the_slow(best), patience=0)
    return best


def _is_blind_repeat(earlier: Build, later: Build) -> bool:
    return later.failure is not None and earlier.failure == later.failure


def _skipping_the_slow(build: Build) -> Choices:
    slow = (entry.key for entry in build.made_up.passed if entry.cause == "slow")
    return replace(build.choices, skipped=tuple(dict.fromkeys((*build.choices.skipped, *slow))))


def progress(build: Build) -> tuple[bool, int, int, int]:
    """A build that ends well by passing over the whole model has got nowhere."""
    accesses = build.trace.accesses
    mismatches = sum(access.outcome is Outcome.MISMATCHED for access in accesses)
    return bool(accesses) and not build.failure, len(accesses), -mismatches, len(build.trace.nodes)


def revised(build: Build) -> Choices | None:
    """What to try next, if the build's trouble may come from what was made up."""
    choices, failure, made_up = _skipping_the_slow(build), build.failure, build.made_up
    if made_up.is_unrepeatable or (
        choices != build.choices and failure and failure.kind is FailureKind.LIMIT
    ):
        return choices
    may_equalise = bool(made_up.sizes) and not choices.uniform
    refused = (a.shape or () for a in build.trace.accesses if a.outcome is Outcome.MISMATCHED)
    if may_equalise and any(size in made_up.sizes.values() for shape in refused for size in shape):
        return replace(choices, uniform=True)
    if not failure or failure.kind not in (FailureKind.MADE_UP, FailureKind.ERROR):
        return None
    if failure.kind is FailureKind.ERROR and (
        build.needed_help or re.search(REUSE_ERRORS, failure.message)
    ):
        return None  # the fault itself is the likelier cause
    if made_up.sizes and (
        learnt := _fitted_rank(build, failure.message) or _fitted_size(build, failure.message)
    ):
        return learnt
    if may_equalise and re.search(r"\d", failure.message):
        return replace(choices, uniform=True)
    return (
        replace(choices, broad=True, uniform=False)
        if made_up.has_missed and not choices.broad
        else None
    )


def _fitted_rank(build: Build, message: str) -> Choices | None:
    """Of the last array that looks most like the one in the message."""
    match = next(filter(None, (pattern.search(message) for pattern in _RANKS)), None)
    shapes = [shape.replace(",", " ").split() for shape in _SHAPE.findall(message)] or [[]]
    is_one_rank = len(shapes) > 1 and len(shapes[0]) == len(shapes[1])
    has_wide_labels = is_one_rank and _LABELS_OF_ONE_RANK_LESS.search(message)
    if not build.made_up.arrays or not (match or has_wide_labels):
        return None
    shown = shapes[0]

    def likeness(array: tuple[str, int]) -> tuple[bool, bool]:
        width = build.made_up.sizes.get(f"{array[0]}[{array[1] - 1}]")
        return str(width) in shown, len(shown) == array[1]

    key, rank = max(reversed(build.made_up.arrays), key=likeness)
    wanted = rank - 1
    if match:
        wanted = rank + int(match["wanted"]) - int(match.groupdict().get("found", rank))
    is_new = wanted >= 0 and wanted not in (rank, build.choices.ranks.get(key))
    return replace(build.choices, ranks={**build.choices.ranks, key: wanted}) if is_new else None


def _fitted_size(build: Build, message: str) -> Choices | None:
    """The framework says which two sizes have to agree, and a made-up one gives way."""
    choices = build.choices
    free = {key: size for key, size in build.made_up.sizes.items() if key not in choices.fixed}
    for pair in () if choices.uniform else _unequal_sizes(message):
        for own, other in (pair[::-1], pair):
            if keys := [key for key, size in free.items() if size == own]:
                return replace(choices, fixed={**choices.fixed, keys[-1]: other})
    return None


def _unequal_sizes(message: str) -> Iterator[tuple[int, int]]:
    if match := _EQUAL_SIZES.search(message):
        first, second = map(int, filter(None, match.groups()))
        yield first, second
    shapes = [re.split(r", ?", shape) for shape in _SHAPE.findall(message)][:2]
    aligned = shapes if _BY_ROW.search(message) else [shape[::-1] for shape in shapes]
    for one, other in zip(*aligned, strict=False) if len(shapes) == 2 else ():
        if one != other and one.isdigit() and other.isdigit():
            yield int(one), int(other)


def facts(build: Build, other: Build) -> Facts:
    """`other` was built with every made-up value changed: what changes with them is no fact."""
    twins: dict[CallPath, list[VariableAccess]] = defaultdict(list)
    for access in reversed(other.trace.accesses):
        twins[access.path].append(access)
    pairs = [(a, twins[a.path].pop() if twins[a.path] else None) for a in build.trace.accesses]
    is_whole = not any(twins.values()) and all(b and a.name == b.name for a, b in pairs)
    accesses = tuple(_agreed(*pair) for pair in pairs)
    return Facts(replace(build.trace, accesses=accesses), other.trace, is_whole)


def without_shapes(build: Build) -> Facts:
    """For a build whose sizes are not worth a second one."""
    accesses = tuple(access._replace(shape=None) for access in build.trace.accesses)
    return Facts(replace(build.trace, accesses=accesses))


def _agreed(access: VariableAccess, twin: VariableAccess | None) -> VariableAccess:
    if twin and twin.shape == access.shape:
        return access
    shape = None
    if twin and access.shape and twin.shape and len(access.shape) == len(twin.shape):
        shape = tuple(a if a == b else None for a, b in zip(access.shape, twin.shape, strict=True))
    outcome = Outcome.UNKNOWN if access.outcome is Outcome.MISMATCHED else access.outcome
    return access._replace(shape=shape, outcome=outcome)


def notes(build: Build) -> list[str]:
    """What the user has to know about how their program was built."""
    found, passed = [], build.made_up.passed
    absent = list(dict.fromkeys(entry.what for entry in passed if entry.what))
    places = list(dict.fromkeys(entry.where for entry in passed if entry.where and not entry.what))
    parts = [f"stood in for the absent {_listed(absent)}"] if absent else []
    parts += [f"passed over {_listed(places, 3)}"] if places else []
    parts += (
        ["all made-up sizes were equal"]
        if build.choices.uniform and len(build.made_up.sizes) > 1
        else []
    )
    found += ["; ".join(parts)] if parts else []
    if KERAS_2_SOURCE in build.adapted:  # a guess: a made-up value may have stopped Keras 3
        found.append("built with tf-keras, since the program seems to need Keras 2")
    if rejected := [
        f"{name} ({at})" for name, at in build.adapted.items() if name != KERAS_2_SOURCE
    ]:
        found.append(
            "old code was adapted for the build only; run as it is, this interpreter rejects "
            + _listed(rejected, 12)
        )
    if build.unrestored:
        found.append(
            f"a checkpoint was not restored, since it has no `{build.unrestored[0]}`; "
            "convert it with --name-map and `reusefix checkpoint`"
        )
    return found


def _listed(items: list[str], most: int = _MOST_LISTED) -> str:
    more = f" and {len(items) - most} more" if len(items) > most else ""
    return ", ".join(items[:most]) + more
