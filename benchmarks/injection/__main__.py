"""Puts faults in, keeps those that a plain build shows, and scores `check` and `fix` on them."""

import ast
import contextlib
import json
import os
import random
import re
import shutil
import subprocess
import sys
import tempfile
from collections import Counter, defaultdict
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from typing import Any, NamedTuple

from benchmarks.corpus import CORPUS, KERAS_PINS, library
from benchmarks.injection.faults import KERAS_KINDS, KINDS
from rewrite.source.file import Splice, UnreadableError
from rewrite.source.workspace import Workspace
from tests.support import MX, TF1, reusefix

HERE, STORE = Path(__file__).parent, CORPUS.with_name("injection")
TRIED, KEPT = 10, 6  # of one kind, for one program
REFUSAL = re.compile(
    "already exists|does not exist|Trying to share|same name|Dimensions must be"
    "|new elements of state|names should be unique|names must be unique|singleton"
)
KERAS = sys.executable
PACKAGES = {
    KERAS: "--no-deps opencv-python-headless==4.12.0.88 scipy==1.16.2 validators pillow",
    TF1: "numpy==1.18.5 gym==0.15.7 pandas==1.1.5 matplotlib==3.3.4 joblib pyyaml rouge==0.3.1 "
    "opencv-python-headless==4.5.5.64 tensorflow-probability==0.7.0 pyonmttok funcsigs requests "
    "regex sentencepiece packaging",
    MX: "numpy==1.23.5 pyyaml portalocker tqdm matplotlib==3.7.5 opencv-python-headless==4.8.1.78 "
    "scipy==1.11.4 pandas==2.0.3 yacs autocfg",
}


class Program(NamedTuple):
    library: str
    name: str

    @property
    def python(self) -> str:
        if any(pin.startswith(f"{self.library}==") for pin in KERAS_PINS):
            return KERAS
        return MX if "mxnet" in (HERE / "programs" / self.library / self.name).read_text() else TF1

    @property
    def packages(self) -> Path:
        return STORE / Path(self.python).parent.parent.name

    @property
    def launcher(self) -> Path:
        """The interpreter, with what the libraries import."""
        return self.packages / "python"

    @property
    def root(self) -> Path:
        folder = library(self.library)
        return next(folder.glob("*/setup.py"), folder / "setup.py").parent


class Fault(NamedTuple):
    program: Program
    kind: str
    file: str
    splices: list[Splice]


@contextlib.contextmanager
def project(program: Program, fault: Fault | None = None) -> Iterator[Path]:
    with tempfile.TemporaryDirectory(dir=STORE) as scratch:
        root = shutil.copytree(program.root, Path(scratch) / "project", copy_function=os.link)
        shutil.copy(HERE / "programs" / program.library / program.name, root / "program.py")
        if fault:
            path = root / fault.file
            data = Workspace(str(root)).file(str(path)).saved_with(fault.splices)
            path.unlink()
            path.write_bytes(data)
        yield root


def observe(program: Program, root: Path, *words: str) -> dict[str, Any]:
    command = [program.launcher, "-B", str(HERE / "observe.py"), "program.py", *words]
    done = subprocess.run(command, cwd=root, capture_output=True, check=True)
    return json.loads(done.stdout.splitlines()[-1])


def candidates(program: Program, executed: list[tuple[str, int]]) -> dict[str, list[Fault]]:
    lines, found = defaultdict(set), defaultdict(list)
    for file, line in executed:
        lines[file].add(line)
    for file in lines:
        syntax = Workspace(str(program.root)).syntax(str(program.root / file))
        calls = [n for n in syntax.numbered if isinstance(n, ast.Call) and n.lineno in lines[file]]
        for kind in KERAS_KINDS if program.python == KERAS else KINDS:
            faults = (Fault(program, kind.__name__, file, s) for s in kind(syntax, calls))
            found[kind.__name__] += faults
    return found


def choose(program: Program) -> dict[str, Any]:
    """The faults that the framework refuses, or that change who shares what."""
    with project(program) as root:
        original = observe(program, root, "watch")
    kept: list[Fault] = []
    for kind, faults in candidates(program, original["lines"]).items():
        random.Random(kind).shuffle(faults)
        for fault in faults[:TRIED]:
            if sum(other.kind == kind for other in kept) < KEPT:
                with contextlib.suppress(UnreadableError), project(program, fault) as root:
                    seen = observe(program, root)
                    differs = seen.get("sharing", original["sharing"]) != original["sharing"]
                    kept += [fault] if differs or REFUSAL.search(seen.get("error", "")) else []
    return {"sharing": original["sharing"], "faults": [fault[1:] for fault in kept]}


def chosen(program: Program) -> list[tuple[Fault, list[Any]]]:
    stored = STORE / f"{program.library}-{program.name}.json"
    if not stored.exists():
        stored.write_text(json.dumps(choose(program)))
    content = json.loads(stored.read_text())
    return [(Fault(program, *fault), content["sharing"]) for fault in content["faults"]]


def score(fault: Fault, sharing: list[Any]) -> dict[str, bool]:
    program, files = fault.program, ("program.py", fault.file, "--format", "json")
    with project(program, fault) as root:
        run = ("--python", program.launcher, "--run", "program.py")
        checked = json.loads(reusefix(root, "check", *files).out)["findings"]
        done = reusefix(root, "fix", *files, *run)
        findings = json.loads(done.out or "{}").get("findings", [])
        changed = any(repair["applied"] for f in findings for repair in f["repairs"])
        is_right = changed and observe(program, root).get("sharing") == sharing
        line = (root / fault.file).read_text().count("\n", 0, fault.splices[-1][0]) + 1
    result = {
        "found by check": bool(checked),
        "found with --run": bool(findings),
        "repaired": is_right,
        "WRONG": changed and not is_right,
    }
    print(
        f"{fault.kind} {fault.file}:{line}:",
        ", ".join(filter(result.get, result)),
        flush=True,
    )
    return result


def main() -> None:
    paths = sorted(HERE.glob(f"programs/{(sys.argv[1:] or ['*'])[0]}/*.py"))
    programs = [Program(path.parent.name, path.name) for path in paths]
    for program in programs:
        library(program.library)
        if not program.packages.is_dir():
            install = [program.python, "-m", "pip", "-q", "install", "--target", program.packages]
            subprocess.run([*install, *PACKAGES[program.python].split()], check=True)
        script = f'PYTHONPATH="{program.packages}" exec "{program.python}" "$@"'
        program.launcher.write_text(f"#!/bin/sh\n{script}\n")
        program.launcher.chmod(0o755)
    with ThreadPoolExecutor(os.cpu_count()) as pool:
        faults = [fault for part in pool.map(chosen, programs) for fault in part]
        results = list(pool.map(lambda pair: score(*pair), faults))
    print(dict(Counter(fault.kind for fault, _ in faults)))
    print(dict(Counter(fault.program.library for fault, _ in faults)))
    for key in results[0]:
        print(f"{key:18}{sum(result[key] for result in results):4} of {len(results)}")
    sys.exit(any(result["WRONG"] for result in results))


if __name__ == "__main__":
    main()
