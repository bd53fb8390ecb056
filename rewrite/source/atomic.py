"""Replaces several files wholly or not at all."""

from __future__ import annotations

import contextlib
import os
import shutil
import signal
import tempfile
import threading
from collections.abc import Iterator, Mapping

from rewrite.model.errors import ReusefixError
from rewrite.model.finding import Change


def write_all(changes: Mapping[str, Change]) -> None:
    """Stage every new and old version first, so that a full disk stops us before any change."""
    staged: list[str] = []
    done: list[tuple[str, str]] = []
    path = ""
    try:
        plan = []
        for path, change in changes.items():
            target = os.path.realpath(path)
            if not os.stat(target).st_mode & 0o222 or not os.access(target, os.W_OK):
                raise ReusefixError(f"{path} is read-only; make it writable. Nothing was changed.")
            new, old = (_stage(target, data, staged) for data in (change.after, change.before))
            plan.append((target, new, old))
        for path, change in changes.items():
            with open(path, "rb") as stream:
                if stream.read() != change.before:
                    raise ReusefixError(
                        f"{path} changed after it was read; run again. Nothing was changed."
                    )
        with _uninterrupted():
            for path, new, old in plan:
                os.replace(new, path)
                done.append((old, path))
    except OSError as error:
        for old, target in done:
            os.replace(old, target)
        raise ReusefixError(
            f"cannot write {path}: {error.strerror}. Nothing was changed."
        ) from None
    finally:
        for leftover in staged:
            with contextlib.suppress(FileNotFoundError):
                os.unlink(leftover)


def _stage(target: str, data: bytes, staged: list[str]) -> str:
    handle, path = tempfile.mkstemp(prefix=".reusefix-", dir=os.path.dirname(target))
    staged.append(path)
    with os.fdopen(handle, "wb") as stream:
        stream.write(data)
        stream.flush()
        os.fsync(stream.fileno())
    if hasattr(os, "chown"):
        owner = os.stat(target)
        with contextlib.suppress(OSError):
            os.chown(path, owner.st_uid, owner.st_gid)
    shutil.copymode(target, path)
    return path


@contextlib.contextmanager
def _uninterrupted() -> Iterator[None]:
    if threading.current_thread() is not threading.main_thread():
        yield
        return
    handlers = {n: signal.signal(n, signal.SIG_IGN) for n in (signal.SIGINT, signal.SIGTERM)}
    try:
        yield
    finally:
        for number, handler in handlers.items():
            signal.signal(number, handler)
