"""The exceptions that front ends show to the user."""

from rewrite.model.finding import Report


class ReusefixError(Exception):
    """The tool cannot do its job. The message names the cause and the next step."""


class Interrupted(KeyboardInterrupt):
    """Ctrl-C during a repair. Nothing was written, and `report` has what was known by then."""

    def __init__(self, report: Report) -> None:
        super().__init__()
        self.report = report
