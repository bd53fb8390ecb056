"""Feeds the verifier right and wrong repairs of every fixture that has one fault."""

import sys
from collections import Counter

import pytest

from tests import mutants
from tests.building import Builders
from tests.support import BROKEN


def main() -> None:
    builders, offered, accepted = Builders(), Counter[str](), Counter[str]()
    try:
        for fixture in BROKEN:
            try:
                for kind, is_right, was_accepted in mutants.trial(fixture, builders):
                    offered[kind] += 1
                    accepted[kind] += was_accepted
                    if is_right != was_accepted:
                        print(
                            f"{fixture.name}: {kind} was {'accepted' if was_accepted else 'turned down'}",
                            flush=True,
                        )
            except pytest.skip.Exception:
                continue
    finally:
        builders.close()
    for kind, number in offered.most_common():
        print(f"{kind:20}{accepted[kind]:4} of {number:4} accepted")
    wrong = sum(number for kind, number in accepted.items() if kind != "reference repair")
    print(f"{wrong} of {offered.total() - offered['reference repair']} wrong repairs were accepted")
    sys.exit(wrong > 0)


if __name__ == "__main__":
    main()
