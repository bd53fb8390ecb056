"""Verification in a process of its own, so that cancelling it ends every build."""

from __future__ import annotations

import asyncio
import contextlib
import os
import pickle
import signal
import sys
from collections.abc import Callable
from dataclasses import replace
from typing import Any

from rewrite import api

_HEADER = 8


async def verify(
    path: str, options: dict[str, Any], progress: Callable[[str], None]
) -> api.Report | str:
    """The report, or why there is none."""
    pipe = asyncio.subprocess.PIPE
    # With -P, no module of the user's can pass for one of ours.
    process = await asyncio.create_subprocess_exec(
        sys.executable, "-P", "-m", __name__, stdin=pipe, stdout=pipe
    )
    assert process.stdin and process.stdout
    try:
        process.stdin.write(pickle.dumps((path, options)))
        process.stdin.close()
        while True:
            size = int.from_bytes(await process.stdout.readexactly(_HEADER))
            is_last, message = pickle.loads(await process.stdout.readexactly(size))
            if is_last:
                return message  # type: ignore[no-any-return]
            progress(message)
    except asyncio.IncompleteReadError:
        return "the verification ended abruptly; see the server's log"
    finally:
        with contextlib.suppress(ProcessLookupError):
            process.terminate()


def _send(is_last: bool, message: object) -> None:
    data = pickle.dumps((is_last, message))
    sys.stdout.buffer.write(len(data).to_bytes(_HEADER) + data)
    sys.stdout.buffer.flush()


def _main() -> None:
    signal.signal(signal.SIGTERM, signal.default_int_handler)
    path, keywords = pickle.load(sys.stdin.buffer)
    options = replace(api.Options(**keywords), progress=lambda step: _send(False, step))
    try:
        result: object = api.verify([path], options)
    except api.ReusefixError as error:
        result = str(error)
    signal.signal(signal.SIGTERM, signal.SIG_DFL)
    _send(True, result)


if __name__ == "__main__":
    with contextlib.suppress(KeyboardInterrupt, BrokenPipeError):
        _main()
    os._exit(0)
