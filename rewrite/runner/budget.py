"""The time that a whole run may take."""

from __future__ import annotations

import math
import time
from collections.abc import Iterator
from contextlib import contextmanager


class OutOfBudget(Exception):
    pass


class Budget:
    def __init__(self, seconds: float = math.inf) -> None:
        self.seconds = seconds
        self._started = time.monotonic()

    @property
    def spent(self) -> float:
        return time.monotonic() - self._started

    def check(self) -> None:
        self.allow(0)

    def allow(self, seconds: float) -> float:
        """As much of `seconds` as is left. Raises OutOfBudget if nothing is."""
        left = self.seconds - self.spent
        if left <= 0:
            raise OutOfBudget(f"the run's {self.seconds:g} s were used up; raise --budget")
        return min(seconds, left)

    @contextmanager
    def paused(self) -> Iterator[None]:
        """The user's time to answer a question is not the run's."""
        before = time.monotonic()
        try:
            yield
        finally:
            self._started += time.monotonic() - before
