"""Ends a build at its limit, and cuts short the work and waits that are aside from the model."""

from __future__ import absolute_import

import signal
import sys
import threading
import time

from . import failures
from .patching import around

MYPY = False
if MYPY:
    from collections.abc import Callable
    from typing import Any

    from .protocol import Job
    from .recorder import Recorder
    from .stand_ins.runtime import StandIns

_TICK = 1.0
_LONG_WAIT = 10  # seconds; a shorter one may give a thread time to build its model


class Clock(object):
    def __init__(self, job, recorder, stand_ins):
        # type: (Job, Recorder, StandIns) -> None
        self._seconds, self._patience = job["seconds"], job["patience"]
        self._recorder, self._stand_ins = recorder, stand_ins
        self._progress = None  # type: Any
        self._started = self._last_progress = 0.0

    def start(self):
        # type: () -> None
        around(time, "sleep", self._sleep)
        around(signal, "pause", lambda original: time.sleep(_TICK))  # nobody will press Ctrl+C
        self._started = self._last_progress = time.time()
        if hasattr(signal, "setitimer"):
            signal.signal(signal.SIGALRM, self._ring)
            signal.setitimer(signal.ITIMER_REAL, _TICK if self._patience else self._seconds, _TICK)
            signal.siginterrupt(signal.SIGALRM, not self._patience)

    def stop(self):
        # type: () -> None
        if hasattr(signal, "setitimer"):
            signal.setitimer(signal.ITIMER_REAL, 0)

    def _ring(self, number, frame):
        # type: (int, Any) -> None
        now, recorder, passing = time.time(), self._recorder, self._stand_ins.passing
        if passing.is_unrepeatable():
            raise failures.OutOfTime("it took long to prepare its data")
        if now - self._started >= self._seconds:
            limit = round(self._seconds, 1)
            raise failures.OutOfTime("it was still running after {:g} s".format(limit))
        progress = (len(recorder.nodes), recorder.pace.operations, len(sys.modules))
        if progress != self._progress:
            self._progress, self._last_progress = progress, now
        elif self._patience and now - self._last_progress >= self._patience:
            self._last_progress, self._patience = now, _TICK  # the next is likely to be as slow
            passing.break_off(frame)

    def _sleep(self, original, *args):
        # type: (Callable[..., None], *Any) -> None
        """An evaluation script waits minutes for the next checkpoint, in a loop with no end."""
        is_long = isinstance(args[-1], (int, float)) and args[-1] >= _LONG_WAIT
        if is_long and self._polls_for_checkpoints():
            self._stand_ins.touch()
        else:
            original(args[-1])

    def _polls_for_checkpoints(self):
        # type: () -> bool
        position = self._recorder.position
        own, library = position.split()
        if library or not own or threading.current_thread().name != "MainThread":
            return False
        is_about_them = position.sources[own[-1].f_code.co_filename].mentions("checkpoint")
        return is_about_them and self._stand_ins.passing.is_in_a_while(own[-1])
