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


def trials(fixtures: list[Fixture]) -> list[tuple[str, bool]]:
    builders, results = Builders(), []
    with closing(builders):
        for fixture in fixtures:
            with suppress(pytest.skip.Exception):
                for kind, is_right, accepted in mutants.trial(fixture, builders):
                    results.append((kind, accepted))
                    if is_right != accepted:
                        verdict = "accepted" if accepted else "turned down"
                        print(f"{fixture.name}: {kind} was {verdict}", flush=True)
    return results


def main() -> None:
    workers = os.cpu_count() or 1
    with ProcessPoolExecutor(workers) as pool:
        parts = pool.map(trials, [BROKEN[start::workers] for start in range(workers)])
        results = [result for part in parts for result in part]
    offered, accepted = Counter(k for k, _ in results), Counter(k for k, yes in results if yes)
    for kind, number in offered.most_common():
        print(f"{kind:20}{accepted[kind]:4} of {number:4} accepted")
    wrong = accepted.total() - accepted["reference repair"]
    print(f"{wrong} of {offered.total() - offered['reference repair']} wrong repairs were accepted")
    sys.exit(wrong > 0)


if __name__ == "__main__":
    main()
