"""A scratch copy of the project, for where no overlay can be mounted."""

from __future__ import absolute_import

import os
import shutil

_LARGEST_FILE = 1 << 20  # that is copied although it could be linked
_MOST_BYTES = 400 << 20
_LARGEST_FOLDER = 2000


def make(root, view, may_link):
    # type: (str, str, bool) -> None
    """Files are copied, the smallest first. What is too large is linked, or else left out.

    A link is a way to write to the real file, unless the system itself refuses that.
    """
    files, large, pending, seen = [], [], [(root, view)], set()
    for source, target in pending:
        os.makedirs(target)
        seen.add(source)
        for name in os.listdir(source):
            old, new = os.path.realpath(os.path.join(source, name)), os.path.join(target, name)
            is_link = old != os.path.join(source, name)
            if is_link and (old + os.sep).startswith(root + os.sep):
                os.symlink(view + old[len(root) :], new)
            elif os.path.isfile(old) and os.access(old, os.R_OK):
                files.append((os.path.getsize(old), old, new))
            elif _is_small_folder(old, view) and old not in seen and not (is_link and may_link):
                pending.append((old, new))
            else:
                large.append((old, new))
    total = 0
    for size, old, new in sorted(files):
        total += size
        if total > _MOST_BYTES or (may_link and size > _LARGEST_FILE):
            large.append((old, new))
        else:
            shutil.copy2(old, new)
    for old, new in large if may_link else ():
        os.symlink(old, new)


def _is_small_folder(path, view):
    # type: (str, str) -> bool
    if not (os.path.isdir(path) and os.access(path, os.R_OK)) or view.startswith(path + os.sep):
        return False
    names = os.listdir(path)
    is_environment = "pyvenv.cfg" in names or "conda-meta" in names
    is_tooling = is_environment or os.path.basename(path).startswith(".")
    return not is_tooling and len(names) <= _LARGEST_FOLDER
