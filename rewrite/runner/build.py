"""What one run of a program under the probe gave."""

from __future__ import annotations

from collections.abc import Callable, Mapping
from concurrent.futures import Future
from dataclasses import dataclass, field
from typing import TYPE_CHECKING, Any

from rewrite.model.build import Choices, Execution, Failure, Graph, MadeUp
from rewrite.model.kinds import NodeKind
from rewrite.model.trace import REFUSED, Trace
from rewrite.runner.budget import Budget
from rewrite.runner.channel import Channel
from rewrite.runner.command import Command

if TYPE_CHECKING:
    from rewrite.probe import protocol

_MEASURE_SECONDS = 90


@dataclass(eq=False)
class Build:
    """Its process stays, to take measurements, until `close`.

    `adapted` has the place of each call that the interpreter rejects, `unrestored` the variables
    that a checkpoint of the user's lacks, and `children` the scripts that it would have started.
    """

    trace: Trace
    graphs: tuple[Graph, ...] = ()
    failure: Failure | None = None
    choices: Choices = field(default_factory=Choices)
    made_up: MadeUp = field(default_factory=MadeUp)
    adapted: Mapping[str, str] = field(default_factory=dict)
    unrestored: tuple[str, ...] = ()
    files: tuple[str, ...] = ()
    entered: frozenset[tuple[str, str]] = frozenset()  # each function that ran, with its file
    children: tuple[Command, ...] = ()
    channel: Channel | None = field(default=None, repr=False)
    close: Callable[[], None] = lambda: None
    budget: Budget = field(default_factory=Budget)
    seconds: float = 0

    @property
    def needed_help(self) -> bool:
        refused = any(node.kind == NodeKind.REFUSAL for node in self.trace.nodes)
        return refused or any(access.outcome in REFUSED for access in self.trace.accesses)

    @property
    def execution(self) -> Execution | None:
        return next((graph.execution for graph in self.graphs if graph.execution), None)

    def ask(self, request: protocol.Measure | protocol.Chunk | dict[str, Any]) -> None:
        if self.channel:
            self.channel.send(request)

    def answer(self) -> protocol.Measurement:
        found: protocol.Measurement | None
        try:
            found = (
                self.channel.receive(self.budget.allow(_MEASURE_SECONDS)) if self.channel else None
            )
        except TimeoutError:
            self.close()
            self.budget.check()
            return {"skipped": f"running the model took more than {_MEASURE_SECONDS} s"}
        return (
            {"skipped": "the interpreter ended while running the model"} if found is None else found
        )


def discard(pending: Future[Build]) -> None:
    """Ends the process of a build that ran in the background. What it recorded stays."""
    if not pending.cancelled() and not pending.exception():
        pending.result().close()
