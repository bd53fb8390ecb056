"""What a front end can ask of a run."""

from __future__ import annotations

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field

from rewrite.engine.cache import Cache
from rewrite.model.errors import ReusefixError
from rewrite.model.fault import Intent
from rewrite.model.finding import Finding
from rewrite.model.location import Location


@dataclass(frozen=True, kw_only=True)
class Options:
    """What is left empty comes from the project's settings.

    `buffers` holds unsaved text by path. `choose` is asked about each finding that needs a
    choice, and `consent` before running a script that nobody named where the system cannot
    confine it. `timeout` is for one build and `budget` for a whole repair, in seconds;
    `memory` is in bytes. `at` narrows a run to what stands on those lines.
    `active_python` is an interpreter to prefer, if it has the framework. With `disk_cache`, files
    that were found clean are not analysed again until they, or what they import, change,
    and the report on an unchanged project is not worked out again.
    `traceback` is the text of an error, and keeps the run to the fault that it shows.
    """

    python: str | None = None
    run: Sequence[str] = ()
    intent: Intent | None = None
    verify: bool = True
    select: Sequence[str] = ()
    ignore: Sequence[str] = ()
    exclude: Sequence[str] = ()
    timeout: float = 120
    budget: float | None = None
    memory: int | None = None
    allow_network: bool = False
    confinement: str = "overlay"
    force_exclude: bool = False
    at: Sequence[Location] = ()
    active_python: str | None = None
    cache: Cache | None = None
    disk_cache: bool = False
    traceback: str | None = None
    buffers: Mapping[str, bytes | str] = field(default_factory=dict)
    progress: Callable[[str], None] = lambda message: None
    choose: Callable[[Finding], Intent | None] | None = None
    consent: Callable[[str], bool] = lambda question: False

    def __post_init__(self) -> None:
        """An intent's name is as good as the intent, which is compared by identity."""
        if self.intent is not None:
            if self.intent not in tuple(Intent):
                raise ReusefixError(f"the intent {self.intent!r} is none of {', '.join(Intent)}")
            object.__setattr__(self, "intent", Intent(self.intent))
