"""Compares each TensorFlow 1.15 program of `fixtures/ports` with its right and wrong ports."""

import shutil
import sys
import tempfile
from collections import Counter
from concurrent.futures import ProcessPoolExecutor
from pathlib import Path

from rewrite import api
from tests.support import FIXTURES, TF1


def compared(port: Path) -> tuple[str, str]:
    """Each version is alone in a folder, so that neither can be taken for the other's module."""
    with tempfile.TemporaryDirectory() as old, tempfile.TemporaryDirectory() as new:
        shutil.copy(port.with_name("old.py"), Path(old, "model.py"))
        shutil.copy(port, Path(new, "model.py"))
        options = api.Options(python=sys.executable, run=["model.py"])
        strict = "--strict-initializers" in sys.argv
        result = api.compare(old, new, options, old_python=str(TF1), strict_initializers=strict)
    return result.verdict, result.differences[0].message if result.differences else result.reason


def main() -> None:
    ports = sorted(path for path in FIXTURES.glob("ports/*/*.py") if path.stem != "old")
    counts: Counter[tuple[bool, bool]] = Counter()
    with ProcessPoolExecutor() as pool:
        for port, (verdict, why) in zip(ports, pool.map(compared, ports), strict=True):
            counts[port.stem == "new", verdict == "same"] += 1
            print(f"{port.parent.name:24}{port.stem:9}{verdict:10}{why}", flush=True)
    for is_right, what in ((True, "ports"), (False, "versions with a fault")):
        total = counts[is_right, True] + counts[is_right, False]
        print(f"`compare` calls {counts[is_right, True]} of {total} {what} the same")
    sys.exit(counts[False, True] > 0)


if __name__ == "__main__":
    main()
