"""Cached environments with a framework, for people who no longer have its Python."""

from __future__ import annotations

import os
import platform
import shutil
import subprocess
import sys
from collections.abc import Callable

from rewrite.model.errors import ReusefixError
from rewrite.source.cache_folder import cache_folder

RECIPES = {
    "tf1.15": ("3.7", ("tensorflow==1.15.5", "protobuf<3.21")),
    "tf1.15-py2": ("2.7", ("tensorflow==1.15.0", "protobuf<3.18")),
    "tf2": ("3.11", ("tensorflow==2.22.0", "tf-keras==2.22.0", "tf-slim==1.1.0")),
    "mxnet": ("3.11", ("mxnet==1.9.1", "numpy==1.23.5")),
}
# By system and processor, the environments whose framework has no wheel there.
_UNPUBLISHED = {
    ("Darwin", "arm64"): ("tf1.15", "tf1.15-py2", "mxnet"),
    ("Darwin", "x86_64"): ("tf2",),
    ("Linux", "aarch64"): ("tf1.15", "tf1.15-py2"),
    ("Windows", "AMD64"): ("tf1.15-py2", "mxnet"),
}
_READY = "reusefix-ready"


def folder(name: str) -> str:
    return os.path.abspath(os.path.join(cache_folder(), "envs", name))


def python_in(prefix: str) -> str:
    if os.name != "nt":
        return os.path.join(prefix, "bin", "python")
    is_conda = os.path.isdir(os.path.join(prefix, "conda-meta"))
    return os.path.join(prefix, "python.exe" if is_conda else "Scripts\\python.exe")


def created() -> list[str]:
    return [name for name in RECIPES if os.path.exists(os.path.join(folder(name), _READY))]


def create(name: str, progress: Callable[[str], None]) -> str:
    """Python comes from conda-forge and the framework from PyPI. Returns the interpreter."""
    if name not in RECIPES:
        raise ReusefixError(f"there is no environment {name!r}; choose from {', '.join(RECIPES)}")
    prefix, (version, packages) = folder(name), RECIPES[name]
    if name not in created():
        if name in _UNPUBLISHED.get(here := (platform.system(), platform.machine()), ()):
            raise ReusefixError(
                f"{packages[0]} has no build for {' '.join(here)}. Run reusefix in an x86-64 Linux "
                "container, name your own interpreter with --python, or use --no-verify."
            )
        shutil.rmtree(prefix, ignore_errors=True)
        progress(f"Installing Python {version}")
        install_from_conda_forge(prefix, f"python={version}", "pip")
        progress(f"Installing {packages[0]}")
        _run(
            [python_in(prefix), "-m", "pip", "install", "--quiet", "--prefer-binary", *packages],
            packages[0],
        )
        with open(os.path.join(prefix, _READY), "w"):
            pass
    return python_in(prefix)


_INSTALLER = """
import asyncio, os, sys, rattler
async def main(prefix, *wanted):
    found = rattler.VirtualPackage.detect()
    records = await rattler.solve(["conda-forge"], wanted, virtual_packages=found)
    await rattler.install(records, prefix, show_progress=False)
asyncio.run(main(*sys.argv[1:]))
os._exit(0)
"""


def install_from_conda_forge(prefix: str, *packages: str) -> None:
    """In a process of its own, because rattler's threads must not be about when we fork."""
    _run([sys.executable, "-c", _INSTALLER, prefix, *packages], packages[0])


def _run(command: list[str], what: str) -> None:
    done = subprocess.run(command, capture_output=True, text=True, check=False)
    if done.returncode:
        cause = (done.stderr.strip().splitlines() or ["no message"])[-1]
        raise ReusefixError(
            f"could not install {what}: {cause}. Check the network, and that it is published "
            "for this platform; or name your own interpreter with --python."
        )
