"""A version of a program as a folder: one that is there, or a git revision written out."""

from __future__ import annotations

import os
import subprocess
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager

from rewrite.model.errors import ReusefixError


@contextmanager
def folder_of(version: str) -> Iterator[tuple[str, str]]:
    """The folder that stands for the working directory, and the top of what is written out."""
    if os.path.exists(version):
        yield os.path.realpath(version), ""
        return
    with tempfile.TemporaryDirectory(prefix="reusefix-") as scratch:
        top, index = os.path.realpath(scratch) + "/tree", {"GIT_INDEX_FILE": f"{scratch}/index"}
        try:
            tree = _git("rev-parse", "--verify", "--quiet", "--end-of-options", version + "^{tree}")
            home, inside = _git("rev-parse", "--show-toplevel"), _git("rev-parse", "--show-prefix")
            _git("-C", home, "read-tree", tree, **index)
            _git("-C", home, "checkout-index", "--all", f"--prefix={top}/", **index)
        except (OSError, subprocess.CalledProcessError):
            raise ReusefixError(f"{version} is neither a folder nor a git revision here") from None
        if not os.path.isdir(folder := os.path.normpath(os.path.join(top, inside))):
            raise ReusefixError(f"{version} does not have this folder")
        os.makedirs(os.path.join(top, ".git"))  # marks the top of the project
        yield folder, top


def _git(*words: str, **environment: str) -> str:
    done = subprocess.run(
        ["git", *words], env=os.environ | environment, capture_output=True, check=True
    )
    return os.fsdecode(done.stdout).removesuffix("\n")
