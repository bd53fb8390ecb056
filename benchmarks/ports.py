"""Compares each TensorFlow 1.15 program of `fixtures/ports` with its right and wrong ports."""

import sys
import tempfile
from collections import Counter
from concurrent.futures import ProcessPoolExecutor
from pathlib import Path

from tests.support import FIXTURES, compared


def judged(port: Path) -> tuple[str, str]:
    old, new = port.with_name("old.py").read_text(), port.read_text()
    strict = "--strict-initializers" in sys.argv
    with tempfile.TemporaryDirectory() as folder:
        result = compared(Path(folder), old, new, sys.executable, strict_initializers=strict)
    return result.verdict, result.differences[0].message if result.differences else result.reason


def main() -> None:
    ports = sorted(path for path in FIXTURES.glob("ports/*/*.py") if path.stem != "old")
    counts: Counter[tuple[bool, bool]] = Counter()
    with ProcessPoolExecutor() as pool:
        for port, (verdict, why) in zip(ports, pool.map(judged, ports), strict=True):
            counts[port.stem == "new", verdict == "same"] += 1
            print(f"{port.parent.name:24}{port.stem:9}{verdict:10}{why}", flush=True)
    for is_right, what in ((True, "ports"), (False, "versions with a fault")):
        total = counts[is_right, True] + counts[is_right, False]
        print(f"`compare` calls {counts[is_right, True]} of {total} {what} the same")
    sys.exit(counts[False, True] > 0)


if __name__ == "__main__":
    main()
