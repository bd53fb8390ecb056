"""Feeds the verifier right and wrong repairs of every fixture that has one fault."""

import os
import sys
from collections import Counter
from concurrent.futures import ProcessPoolExecutor
from contextlib import closing, suppress

import pytest

from tests import mutants
from tests.building import Builders
from tests.support import BROKEN, Fixture


def trials(fixtures: list[Fixture], stands_in: bool) -> list[tuple[str, bool]]:
    builders, results = Builders(), []
    with closing(builders):
        for fixture in fixtures:
            workspace = mutants.without_data(fixture) if stands_in else None
            if stands_in and not workspace:
                continue
            with suppress(pytest.skip.Exception):
                for kind, is_right, accepted in mutants.trial(fixture, builders, workspace):
                    results.append((kind, accepted))
                    if is_right != accepted:
                        verdict = "accepted" if accepted else "turned down"
                        print(f"{fixture.name}: {kind} was {verdict}", flush=True)
    return results


def wrongly_accepted(fixtures: list[Fixture], stands_in: bool) -> int:
    workers = os.cpu_count() or 1
    with ProcessPoolExecutor(workers) as pool:
        shares = [fixtures[start::workers] for start in range(workers)]
        results = [r for part in pool.map(trials, shares, [stands_in] * workers) for r in part]
    offered, accepted = Counter(k for k, _ in results), Counter(k for k, yes in results if yes)
    for kind, number in offered.most_common():
        print(f"{kind:20}{accepted[kind]:4} of {number:4} accepted")
    wrong = accepted.total() - accepted["reference repair"]
    total = offered.total() - offered["reference repair"]
    how = " under stand-ins" if stands_in else ""
    print(f"{wrong} of {total} wrong repairs were accepted{how}", flush=True)
    return wrong


def comparisons(fixtures: list[Fixture]) -> list[tuple[bool, bool]]:
    results = []
    with closing(Builders()) as builders:
        for fixture in fixtures:
            with suppress(pytest.skip.Exception):
                for kind, is_same, is_told in mutants.compare_trial(fixture, builders):
                    results.append((is_same, is_told))
                    if is_same != is_told:
                        print(f"{fixture.name}: `compare` is wrong on {kind}", flush=True)
    return results


def wrongly_the_same() -> int:
    workers = os.cpu_count() or 1
    with ProcessPoolExecutor(workers) as pool:
        shares = [BROKEN[start::workers] for start in range(workers)]
        counts = Counter(result for part in pool.map(comparisons, shares) for result in part)
    for is_same, what in ((True, "equal or renamed models"), (False, "mutants")):
        total = counts[is_same, True] + counts[is_same, False]
        print(f"`compare` calls {counts[is_same, True]} of {total} {what} the same")
    return counts[False, True]


def main() -> None:
    """Every third fixture is also tried with a size read from an absent file."""
    if sys.argv[1:] == ["compare"]:
        sys.exit(wrongly_the_same() > 0)
    wrong = wrongly_accepted(BROKEN[::3], True) + wrongly_accepted(BROKEN, False)
    with closing(Builders()) as builders:
        large = list(
            mutants.large_trial(Fixture("tf-hashed-wide-and-deep"), builders, ":;+-*/|&@#")
        )
    aside = [row for fixture in BROKEN for row in mutants.off_the_path(fixture)]
    for what, rows in (("on large tensors", large), ("that break another script", aside)):
        accepted = [kind for kind, is_right, yes in rows if yes and not is_right]
        total = sum(not is_right for _, is_right, _ in rows)
        print(f"{len(accepted)} of {total} wrong repairs {what} were accepted", *accepted)
        wrong += len(accepted)
    sys.exit(wrong > 0)


if __name__ == "__main__":
    main()
