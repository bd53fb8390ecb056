"""Cuts training short without ending the program, which may build more afterwards."""

from __future__ import absolute_import

import time

REAL_RUNS = 3  # of one fetch, before its last result is replayed
MOST_IDLE_RUNS = 1200  # enough to pass a "save every 1000 steps"
MOST_IDLE_SECONDS = 1.5
MOST_GROWING_PASSES = 10
MOST_EAGER_STEPS = 24
MOST_EAGER_CALLS = 200
LAST_RUN = 5000  # where even a loop inside the framework is told that its input has ended


class Pace(object):
    def __init__(self):
        # type: () -> None
        self.accesses = self.operations = self.runs = self.idle_runs = 0
        self.steps = self.calls = 0
        self.idle_since = time.time()

    def note_step(self, counts):
        # type: (bool) -> None
        self.steps += counts

    def note_call(self, counts):
        # type: (bool) -> None
        self.calls += counts

    def note_access(self):
        # type: () -> None
        self.accesses += 1
        self.idle_runs = 0

    def note_run(self):
        # type: () -> None
        if not self.idle_runs:
            self.idle_since = time.time()
        self.runs += 1
        self.idle_runs += 1

    def loop(self):
        # type: () -> Loop
        return Loop(self)


class Loop(object):
    """A pass is idle if it runs the model and asks for no variable."""

    __slots__ = ("accesses", "busy", "eager", "grows", "idle", "operations", "pace", "runs")

    def __init__(self, pace):
        # type: (Pace) -> None
        self.pace, self.idle, self.grows = pace, 0, False
        self.eager, self.busy = (pace.steps, pace.calls), 0
        self.accesses, self.operations, self.runs = pace.accesses, pace.operations, pace.runs

    def has_had_enough(self):
        # type: () -> bool
        pace = self.pace
        if self.eager != (pace.steps, pace.calls):  # every operation counts here, so no clock may
            trains = self.eager[0] != pace.steps and pace.steps > MOST_EAGER_STEPS
            self.eager, self.busy = (pace.steps, pace.calls), self.busy + 1
            return self.busy >= (2 if trains else MOST_EAGER_CALLS)
        if pace.runs == self.runs:
            return False
        self.idle = self.idle + 1 if pace.accesses == self.accesses else 0
        self.grows = self.grows or (self.idle > 1 and pace.operations != self.operations)
        self.accesses, self.operations, self.runs = pace.accesses, pace.operations, pace.runs
        if self.grows:  # the clock must not decide what the graph holds
            enough = self.idle >= MOST_GROWING_PASSES
        else:
            slow = time.time() - pace.idle_since > MOST_IDLE_SECONDS
            enough = self.idle >= 2 and (slow or pace.idle_runs > MOST_IDLE_RUNS)
        return enough
