"""Lines of JSON to and from another process, with a time limit on each answer."""

from __future__ import annotations

import contextlib
import json
import queue
import threading
from typing import IO, Any


class Channel:
    def __init__(self, reader: IO[bytes], writer: IO[bytes]) -> None:
        self._writer = writer
        self._lines: queue.Queue[bytes] = queue.Queue()
        threading.Thread(target=self._read, args=(reader,), daemon=True).start()

    def _read(self, reader: IO[bytes]) -> None:
        with contextlib.suppress(OSError, ValueError), reader:
            for line in reader:
                self._lines.put(line)
        self._lines.put(b"")

    def send(self, message: Any) -> None:
        with contextlib.suppress(OSError, ValueError):  # a dead peer shows when we next receive
            self._writer.write(json.dumps(message).encode() + b"\n")
            self._writer.flush()

    def receive(self, seconds: float) -> Any:
        """None if the other side has ended. Raises TimeoutError."""
        while True:
            try:
                line = self._lines.get(timeout=seconds)
            except queue.Empty:
                raise TimeoutError from None
            if not line:
                self._lines.put(b"")
                return None
            if line.startswith(b"{"):  # a start-up file may print before the probe takes over
                return json.loads(line)

    def close(self) -> None:
        with contextlib.suppress(OSError):
            self._writer.close()
