"""Wall times of `check` beside its peers, and of a verified `fix` beside a plain run."""

import compileall
import os
import shutil
import statistics
import subprocess
import sys
import tempfile
import time
from collections.abc import Iterable
from pathlib import Path

import psutil

from benchmarks.corpus import library
from tests.support import ROOT, TF1, Fixture

BIN = Path(sys.executable).parent
COLD = (BIN / "reusefix", "check", "--no-cache")
ROUNDS = 7
PARSE = (
    "import ast, pathlib; [ast.parse(p.read_bytes()) and 0 for p in pathlib.Path().rglob('*.py')]"
)
FAULT = """
def embed{0}(x):
    return tf.layers.dense(x, 2, name="embed{0}")
gap{0} = embed{0}(tf.random_normal([1, 3])) - embed{0}(tf.random_normal([1, 3]))
"""


def timed(folder: Path, *command: object) -> float:
    start = time.perf_counter()
    subprocess.run(list(map(str, command)), cwd=folder, capture_output=True, check=False)
    return time.perf_counter() - start


def median(label: str, times: Iterable[float]) -> float:
    middle = statistics.median(times)
    print(f"{label:48}{middle:7.2f} s", flush=True)
    return middle


def seconds(label: str, folder: Path, *command: object, repeats: int = 3) -> float:
    return median(label, (timed(folder, *command) for _ in range(repeats)))


def beside_pyflakes(tree: Path) -> None:
    """In turns, so that a slow spell of a shared machine falls on both."""
    rounds = [(timed(tree, BIN / "pyflakes", "."), timed(tree, *COLD)) for _ in range(ROUNDS)]
    peer = median("tensor2tensor: pyflakes", (peer for peer, _ in rounds))
    ours = median("tensor2tensor: reusefix check", (ours for _, ours in rounds))
    ratios = [ours / peer for peer, ours in rounds]
    print(f"  {ours / peer:.2f} times pyflakes; by round, {min(ratios):.2f} to {max(ratios):.2f}")


def peak_memory(label: str, folder: Path) -> None:
    """The sum over all processes, sampled."""
    process, peak = (
        psutil.Popen(COLD, cwd=folder, stdout=subprocess.DEVNULL),
        0,
    )
    while process.poll() is None:
        try:
            peak = max(peak, sum(p.memory_info().rss for p in (process, *process.children())))
        except psutil.Error:
            continue
        time.sleep(0.1)
    print(f"{label:48}{peak >> 20:7} MB", flush=True)


def checking(scratch: Path) -> None:
    tree = shutil.copytree(library("tensor2tensor"), scratch / "large" / "0")
    seconds("tensor2tensor: ruff", tree, BIN / "ruff", "check", "--no-cache", "--isolated")
    seconds("tensor2tensor: ast.parse", tree, sys.executable, "-c", PARSE)
    beside_pyflakes(tree)
    seconds("tensor2tensor: with --format concise", tree, *COLD, "--format", "concise")
    timed(tree, BIN / "reusefix", "check")
    seconds("tensor2tensor: a second check", tree, BIN / "reusefix", "check")
    peak_memory("tensor2tensor: memory", tree)
    for number in range(1, 10):
        shutil.copytree(tree, tree.with_name(str(number)), copy_function=os.link)
    seconds("ten times that: reusefix check", tree.parent, *COLD, repeats=1)
    peak_memory("ten times that: memory", tree.parent)
    small = Fixture("core-tf-forward-backward-lstm").src
    seconds("one small file: reusefix check", small, *COLD, "tagger.py", repeats=9)


def fixing(scratch: Path) -> None:
    fix = (BIN / "reusefix", "fix", "--diff", "--python", TF1, "--run")
    project = Fixture("tf-gan-real-fake").copy(scratch)
    ours = seconds("small GAN: verified fix", project, *fix, "train.py")
    subprocess.run(
        [BIN / "reusefix", "fix", "--python", TF1], cwd=project, capture_output=True, check=True
    )
    plain = seconds("small GAN: plain run of the repaired program", project, TF1, "-B", "train.py")
    print(f"  {ours / plain:.2f} times a plain run")
    times = []
    for count in (1, 20):
        folder = scratch / str(count)
        folder.mkdir()
        (folder / "main.py").write_text(
            "import tensorflow as tf\n" + "".join(map(FAULT.format, range(count)))
        )
        times.append(seconds(f"{count} independent repairs", folder, *fix, "main.py"))
    print(f"  {times[1] / times[0]:.2f} times one")


def main() -> None:
    for package in ("rewrite", "codemods"):  # as installing does
        compileall.compile_dir(ROOT / package, quiet=1)
    for part in (fixing, checking):
        if part.__name__ in (sys.argv[1:] or [part.__name__]):
            with tempfile.TemporaryDirectory() as scratch:
                part(Path(scratch))


if __name__ == "__main__":
    main()
