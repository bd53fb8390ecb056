"""Reads and writes the checkpoint in the user's interpreter, which has the framework."""

from __future__ import annotations

import glob
import json
import os
import re
import subprocess
import tempfile
from typing import Any

from rewrite import probe
from rewrite.checkpoints import name_map, planning
from rewrite.model.errors import ReusefixError
from rewrite.model.trace import MXNET, TENSORFLOW
from rewrite.rules import RULES
from rewrite.runner import interpreters
from rewrite.runner.builder import environment
from rewrite.runner.needs import Needs
from rewrite.source import discovery, settings

_PART = re.compile(r"\.(index|meta|data-\d+-of-\d+)$")
_STATE = "checkpoint"


def convert(
    old: str,
    new: str,
    map_path: str,
    python: str | None,
    merge: str | None,
    partial: bool,
    force: bool,
) -> planning.Plan:
    if merge not in (None, *planning.MERGES):
        raise ReusefixError(f"there is no merge {merge!r}; choose first or mean")
    framework = MXNET if old.endswith(".params") else TENSORFLOW
    old = old if framework == MXNET else _prefix(old)
    new = new if framework == MXNET else _PART.sub("", new)
    _check_paths(old, new, force)
    names, needs, here = name_map.load(map_path, framework), Needs((framework,), ()), os.getcwd()
    stored = settings.load(here, RULES)
    python = interpreters.choose(
        python or getattr(stored, "python", None), discovery.project_root(here), needs
    )
    job = {"framework": framework, "old": os.path.abspath(old)}
    tensors = {
        key: planning.Tensor(tuple(s), d) for key, (s, d) in _ask(python, needs, job).items()
    }
    if "_CHECKPOINTABLE_OBJECT_GRAPH" in tensors:
        raise ReusefixError(f"{old} is saved by object, not by name, so a name map does not apply")
    plan = planning.plan(names, tensors, merge, partial)
    folder, name = os.path.split(os.path.abspath(new))
    try:
        os.makedirs(folder, exist_ok=True)
        with tempfile.TemporaryDirectory(prefix=".reusefix-", dir=folder) as staging:
            _ask(python, needs, {**job, "new": os.path.join(staging, name), "plan": plan})
            for stale in (f for f in _files(new) if os.path.basename(f) not in os.listdir(staging)):
                os.unlink(stale)
            for part in sorted(os.listdir(staging)):  # the index comes last
                os.replace(os.path.join(staging, part), os.path.join(folder, part))
        if framework == TENSORFLOW and not os.path.lexists(state := os.path.join(folder, _STATE)):
            with open(state, "x", encoding="utf-8") as stream:
                stream.write(f"model_checkpoint_path: {json.dumps(name, ensure_ascii=False)}\n")
    except OSError as error:
        raise ReusefixError(f"cannot write {new}: {error.strerror}") from None
    return plan


def _prefix(given: str) -> str:
    """A folder stands for its latest checkpoint."""
    if not os.path.isdir(given):
        return _PART.sub("", given)
    try:
        with open(os.path.join(given, _STATE), encoding="utf-8") as stream:
            latest = re.findall(r'^model_checkpoint_path: "(.*)"', stream.read(), re.MULTILINE)
        return os.path.join(given, os.path.basename(latest[0]))
    except (OSError, ValueError, IndexError):
        raise ReusefixError(f"{given} names no latest checkpoint; give the prefix of one") from None


def _files(prefix: str) -> list[str]:
    found = glob.glob(glob.escape(prefix) + ".*")
    return [
        *([prefix] if os.path.lexists(prefix) else []),
        *(f for f in found if _PART.sub("", f) == prefix),
    ]


def _check_paths(old: str, new: str, force: bool) -> None:
    if not _files(old):
        raise ReusefixError(f"there is no checkpoint at {old}; give its prefix, or a .params file")
    if os.path.isdir(new) or not os.path.basename(new):
        raise ReusefixError(f"{new} is a folder; give the new checkpoint's name in it")
    if {os.path.realpath(f) for f in _files(old)} & {os.path.realpath(f) for f in _files(new)}:
        raise ReusefixError(
            f"{new} is the old checkpoint, which is never changed; give another name"
        )
    if _files(new) and not force:
        raise ReusefixError(f"{_files(new)[0]} exists; give another name, or pass --force")


def _ask(python: str, needs: Needs, job: dict[str, Any]) -> Any:
    start = os.path.join(os.path.dirname(probe.__file__), "start.py")
    done = subprocess.run(
        [python, start, "checkpoint"],
        input=json.dumps(job).encode(),
        capture_output=True,
        env=environment(),
        check=False,
    )
    lines = [line for line in done.stdout.splitlines() if line.startswith(b"{")]
    answer = json.loads(lines[-1]) if lines else {"absent": "it gave no answer"}
    if "absent" in answer:
        names = interpreters.framework_names(needs)
        raise ReusefixError(
            f"{python} cannot import {names} ({answer['absent']}); name one that can with --python"
        )
    if "error" in answer:
        what = f"write {os.path.basename(job['new'])}" if "new" in job else f"read {job['old']}"
        raise ReusefixError(f"cannot {what}: {answer['error']}")
    return answer["result"]
