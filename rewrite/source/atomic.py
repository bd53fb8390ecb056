"""Replaces several files wholly or not at all."""

from __future__ import annotations

import contextlib
import os
import shutil
import signal
import threading
import uuid
from collections.abc import Iterator, Mapping
from pathlib import Path

from rewrite.model.errors import ReusefixError
from rewrite.model.finding import Change


def write_all(changes: Mapping[str, Change], outputs: Mapping[str, bytes] = {}) -> None:
    """Stage every new and old version first, so that a full disk stops us before any change.

    `outputs` need not exist yet.
    """
    staged: list[str] = []
    done: list[tuple[str | None, str]] = []
    path = ""
    try:
        plan = []
        for path, data in {**outputs, **{p: change.after for p, change in changes.items()}}.items():
            target, old = os.path.realpath(path), None
            if path in changes or os.path.exists(target):
                if not os.stat(target).st_mode & 0o222 or not os.access(target, os.W_OK):
                    problem = f"{path} is read-only; make it writable. Nothing was changed."
                    raise ReusefixError(problem)
                old = _stage(target, Path(target).read_bytes(), staged)
            plan.append((target, _stage(target, data, staged), old))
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
            os.replace(old, target) if old else os.unlink(target)
        raise ReusefixError(
            f"cannot write {path}: {error.strerror}. Nothing was changed."
        ) from None
    finally:
        for leftover in staged:
            with contextlib.suppress(FileNotFoundError):
                os.unlink(leftover)


def _stage(target: str, data: bytes, staged: list[str]) -> str:
    path = os.path.join(os.path.dirname(target), f".reusefix-{uuid.uuid4().hex}")
    with open(path, "xb") as stream:
        staged.append(path)
        if os.path.exists(target):
            owner = os.stat(target)
            with contextlib.suppress(OSError, AttributeError):  # Windows has no chown
                os.chown(path, owner.st_uid, owner.st_gid)
            shutil.copymode(target, path)
        stream.write(data)
        stream.flush()
        os.fsync(stream.fileno())
    return path


@contextlib.contextmanager
def _uninterrupted() -> Iterator[None]:
    if threading.current_thread() is not threading.main_thread():
        yield
        return
    numbers = {signal.SIGINT, signal.SIGTERM, getattr(signal, "SIGHUP", signal.SIGTERM)}
    handlers = {number: signal.signal(number, signal.SIG_IGN) for number in numbers}
    try:
        yield
    finally:
        for number, handler in handlers.items():
            signal.signal(number, handler)
