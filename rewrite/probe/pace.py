"""Cuts training short without ending the program, which may build more afterwards."""

from __future__ import absolute_import

import time

MYPY = False
if MYPY:
    from collections.abc import Callable

REAL_RUNS = 3  # of one fetch, before its last result is replayed
MOST_IDLE_RUNS = 1200  # enough to pass a "save every 1000 steps"
MOST_IDLE_SECONDS = 1.5
MOST_DRY_RUNS = 12
MOST_MADE_UP_PASSES = 200
MOST_GROWING_PASSES = 10
MOST_INTERLUDES = 3  # in which a training loop builds something, such as a sampler
MOST_EAGER_STEPS = 24
MOST_EAGER_CALLS = 200
LAST_RUN = 5000  # where even a loop inside the framework is told that its input has ended


class Pace(object):
    """While `is_dry`, sessions give back made-up results and run nothing."""

    def __init__(self):
        # type: () -> None
        self.accesses = self.operations = self.runs = self.idle_runs = 0
        self.steps = self.calls = self.touches = self.made_up_passes = 0
        self.idle_since = time.time()
        self.is_dry = self.is_fed_stand_ins = False

    def note_step(self, counts):
        # type: (bool) -> None
        self.steps += counts

    def note_call(self, counts):
        # type: (bool) -> None
        self.calls += counts

    def note_stand_in(self):
        # type: () -> None
        self.touches += 1

    def note_access(self):
        # type: () -> None
        self.accesses += 1
        self.idle_runs = self.made_up_passes = 0

    def note_run(self):
        # type: () -> None
        if not self.idle_runs:
            self.idle_since = time.time()
        self.runs += 1
        self.idle_runs += 1


class Loop(object):
    """A pass is idle if it runs the model and asks for no variable.

    `builds` tells whether the loop's source could add to the model.
    """

    def __init__(self, pace, builds):
        # type: (Pace, Callable[[], bool]) -> None
        self.pace, self.idle, self.grows, self.touches = pace, 0, False, pace.touches
        self.eager, self.busy, self.made_up = (pace.steps, pace.calls), 0, 0
        self.accesses, self.operations, self.runs = pace.accesses, pace.operations, pace.runs
        self.interludes = 0
        self._builds, self._may_build = builds, None  # type: Callable[[], bool], bool | None

    def _only_trains(self):
        # type: () -> bool
        if self._may_build is None:
            self._may_build = self._builds()
        return not self._may_build

    def has_had_enough(self):
        # type: () -> bool
        pace = self.pace
        if self.eager != (pace.steps, pace.calls):  # every operation counts here, so no clock may
            trains = self.eager[0] != pace.steps and pace.steps > MOST_EAGER_STEPS
            self.eager, self.busy = (pace.steps, pace.calls), self.busy + 1
            is_made_up = pace.is_dry or pace.is_fed_stand_ins
            return self.busy >= (2 if trains or is_made_up else MOST_EAGER_CALLS)
        if pace.runs == self.runs:
            return pace.touches != self.touches and self._has_idled_on_stand_ins()
        self.interludes += self.idle > 1 and pace.accesses != self.accesses
        if self.interludes >= MOST_INTERLUDES:
            return True
        self.idle = self.idle + 1 if pace.accesses == self.accesses else 0
        self.grows = self.grows or (self.idle > 1 and pace.operations != self.operations)
        self.accesses, self.operations, self.runs = pace.accesses, pace.operations, pace.runs
        if self.grows:  # the clock must not decide what the graph holds
            return self.idle >= MOST_GROWING_PASSES
        if self.idle < 2:
            return False
        if pace.is_dry:  # nor which statements fail on made-up results
            return pace.idle_runs > MOST_DRY_RUNS * (1 if self._only_trains() else 20)
        return time.time() - pace.idle_since > MOST_IDLE_SECONDS or pace.idle_runs > MOST_IDLE_RUNS

    def _has_idled_on_stand_ins(self):
        # type: () -> bool
        pace = self.pace
        is_idle = (pace.accesses, pace.operations) == (self.accesses, self.operations)
        self.touches, self.accesses, self.operations = pace.touches, pace.accesses, pace.operations
        self.made_up = self.made_up + 1 if is_idle else 0
        pace.made_up_passes += is_idle
        return self.made_up >= 2 and pace.made_up_passes > MOST_MADE_UP_PASSES
