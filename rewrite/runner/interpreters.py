"""Finds an interpreter that has the framework, without running any."""

from __future__ import annotations

import glob
import os
import re
import shutil
import sys
from typing import NamedTuple

from rewrite.model.errors import ReusefixError
from rewrite.model.trace import MXNET, TENSORFLOW
from rewrite.runner import environments
from rewrite.runner.needs import Needs

_DISTRIBUTION = re.compile(
    r"(tensorflow|mxnet)(?:_(?:cpu|gpu|macos|mkl|cu\d+\w*))?-(\d[\w.]*?)(?:-py.*)?\.(?:dist|egg)-info"
)


class Interpreter(NamedTuple):
    path: str
    found_as: str
    frameworks: dict[str, str]


def _inspect(python: str, found_as: str) -> Interpreter:
    prefix = glob.escape(os.path.dirname(os.path.dirname(python)))
    patterns = ("lib/python*/site-packages/*-info", "Lib/site-packages/*-info")
    names = (os.path.basename(p) for pattern in patterns for p in glob.glob(f"{prefix}/{pattern}"))
    versions = {m[1]: m[2] for name in names if (m := _DISTRIBUTION.fullmatch(name))}
    return Interpreter(python, found_as, versions)


def available(root: str) -> list[Interpreter]:
    """In order of preference."""
    prefixes = [(os.environ.get(name, ""), "active") for name in ("VIRTUAL_ENV", "CONDA_PREFIX")]
    prefixes += [(os.path.join(root, name), "project") for name in (".venv", "venv", "env")]
    prefixes += [(environments.folder(name), name) for name in environments.created()]
    found = {
        environments.python_in(prefix): found_as for prefix, found_as in prefixes[::-1] if prefix
    }
    pythons = {**dict(reversed(found.items()))}
    pythons.setdefault(sys.executable, "own")
    return [
        _inspect(python, found_as) for python, found_as in pythons.items() if os.path.isfile(python)
    ]


def choose(given: str | None, root: str, needs: Needs, active: str | None = None) -> str:
    if given:
        path = environments.python_in(given) if os.path.isdir(given) else shutil.which(given)
        if not path or not os.access(path, os.X_OK):
            raise ReusefixError(
                f"there is no interpreter at {given}; correct --python or the setting"
            )
        return os.path.abspath(path)
    offered = [*([_inspect(active, "active")] if active else []), *available(root)]
    fitting = [i for i in offered if any(name in i.frameworks for name in needs.frameworks)]
    if not fitting:
        raise ReusefixError(
            f"no interpreter with {framework_names(needs)} was found. {advice(needs)}"
        )
    is_old = "v1-source" in needs.features

    def misfit(interpreter: Interpreter) -> bool:
        """The user's own environment is right by definition; ours should suit the source."""
        is_version_1 = interpreter.frameworks.get(TENSORFLOW, "").startswith("1.")
        return interpreter.found_as not in ("active", "project") and is_version_1 != is_old

    return min(fitting, key=misfit).path


def framework_names(needs: Needs) -> str:
    return " or ".join({TENSORFLOW: "TensorFlow", MXNET: "MXNet"}[n] for n in needs.frameworks)


def advice(needs: Needs) -> str:
    name = (
        "mxnet"
        if needs.frameworks == (MXNET,)
        else "tf1.15"
        if "v1-source" in needs.features
        else "tf2"
    )
    return (
        f"Name one with --python, make one with `reusefix env create {name}`, or pass --no-verify."
    )
