"""Finds an interpreter that has the framework, without running any."""

from __future__ import annotations

import glob
import os
import re
import shutil
import sys
from pathlib import Path
from typing import NamedTuple

from rewrite.model.errors import ReusefixError
from rewrite.model.trace import MXNET, TENSORFLOW
from rewrite.runner import environments
from rewrite.runner.needs import KERAS_2, PYTHON_2, Needs

_GRAPH_MODE = ("0.", "1.")  # the versions of TensorFlow that start in it
_DISTRIBUTION = re.compile(
    r"(tensorflow|mxnet)(?:_(?:cpu|gpu|macos|mkl|cu\d+\w*))?-(\d[\w.]*?)(?:-py.*)?\.(?:dist|egg)-info"
)


class Interpreter(NamedTuple):
    path: str
    found_as: str
    frameworks: dict[str, str]


def _inspect(python: str, found_as: str) -> Interpreter:
    home = glob.escape(os.path.dirname(python))
    folders = ("../lib/python*", "../Lib", "Lib")  # POSIX; on Windows, a venv and conda
    sites = [Path(p) for folder in folders for p in glob.glob(f"{home}/{folder}/site-packages")]
    links = (link for site in sites for link in site.glob("*.pth"))
    sites += [k.parent / line for k in links for line in os.fsdecode(k.read_bytes()).splitlines()]
    names = (found.name for site in sites if os.path.isdir(site) for found in site.glob("*-info"))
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

    def misfit(interpreter: Interpreter) -> tuple[bool, bool, bool]:
        """The user's own environment is right by definition; ours should suit the source."""
        if interpreter.found_as in ("active", "project"):
            return False, False, False
        is_version_1 = interpreter.frameworks.get(TENSORFLOW, "").startswith(_GRAPH_MODE)
        is_python_2, wants_it = _is_python_2(interpreter.path), PYTHON_2 in needs.features
        return is_python_2 and not wants_it, is_version_1 != is_old, is_python_2 != wants_it

    return min(fitting, key=misfit).path


def _is_python_2(python: str) -> bool:
    return os.path.isdir(os.path.join(os.path.dirname(os.path.dirname(python)), "lib", "python2.7"))


def narrowed(needs: Needs, python: str) -> Needs:
    """Without what makes no difference to this interpreter, so that programs can share it."""
    if not _inspect(python, "").frameworks.get(TENSORFLOW, "").startswith(_GRAPH_MODE):
        return needs
    kept = (
        feature for feature in needs.features if feature not in ("tf_keras", "v1-layers", KERAS_2)
    )
    return Needs(needs.frameworks, tuple(kept))


def framework_names(needs: Needs) -> str:
    return " or ".join({TENSORFLOW: "TensorFlow", MXNET: "MXNet"}[n] for n in needs.frameworks)


def advice(needs: Needs) -> str:
    old = "tf1.15-py2" if PYTHON_2 in needs.features else "tf1.15"
    name = (
        "mxnet" if needs.frameworks == (MXNET,) else old if "v1-source" in needs.features else "tf2"
    )
    return (
        f"Name one with --python, make one with `reusefix env create {name}`, or pass --no-verify."
    )
