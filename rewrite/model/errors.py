"""The one exception that front ends show to the user."""


class ReusefixError(Exception):
    """The tool cannot do its job. The message names the cause and the next step."""
