"""Keeps a build from changing anything: by overlay mounts, else Landlock, else guards."""

from __future__ import absolute_import

import os
import platform
import sys
import tempfile

from . import guards, habits, linux, mirror

MYPY = False
if MYPY:
    from typing import Any

    from ..protocol import Job

LEVELS = ("overlay", "landlock", "guards")


def end_with_parent():
    # type: () -> None
    if sys.platform.startswith("linux"):
        linux.end_with_parent()


def strongest(highest, root):
    # type: (str, str) -> str
    """Tries each level in a throwaway process, since a failed attempt cannot be undone."""
    for level in LEVELS[LEVELS.index(highest) : -1] if sys.platform.startswith("linux") else ():
        child = os.fork()
        if child == 0:
            try:
                if level == "overlay":
                    linux.overlay_everything(root, False)
                else:
                    linux.allow_writes_only_in(root, False)
            except BaseException:
                os._exit(1)
            os._exit(0)
        if os.waitpid(child, 0)[1] == 0:
            return level
    return LEVELS[-1]


def enter(level, job):
    # type: (str, Job) -> str
    """Returns the folder in which the program finds the project."""
    view = job["root"]
    if level == "overlay":
        linux.overlay_everything(view, job["network"])
        habits.rename_by_copying()
    else:
        scratch = os.path.realpath(tempfile.mkdtemp(dir=job["scratch"]))
        view = os.path.join(scratch, "project", os.path.basename(view))
        mirror.make(job["root"], view, may_link=level == "landlock")
        os.environ["TMPDIR"] = tempfile.tempdir = tempfile.mkdtemp(dir=scratch)
        if level == "landlock":
            linux.allow_writes_only_in(scratch, job["network"])
            habits.lock_without_files()
        else:
            guards.refuse_writes_outside(scratch)
    if not job["network"]:
        guards.refuse_connections()
    if sys.platform != "win32":
        import resource

        hard = resource.getrlimit(resource.RLIMIT_DATA)[1]
        limit = job["memory"] if hard == resource.RLIM_INFINITY else min(job["memory"], hard)
        if platform.system() != "Darwin":  # macOS rejects a limit of a few GB
            resource.setrlimit(resource.RLIMIT_DATA, (limit, hard))
        resource.setrlimit(resource.RLIMIT_CORE, (0, 0))
    return view
