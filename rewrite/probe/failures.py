"""Says why a program stopped."""

from __future__ import absolute_import

import errno
import re

MYPY = False
if MYPY:
    from .protocol import FailureKind

_ABSENT_DATA = re.compile(
    r"No such file|not found\.$|does not exist\.?$|may not use the network"
    r"|Failed to find any matching|URL fetch failure|Failed to open|not a valid checkpoint"
    r"|save_path when it is None"
)
_PREAMBLES = ("Exception encountered when calling", "in user code")
_DENIED = re.compile(r"Permission denied|Read-only file system|a build .*may not (write|start)")
# Marks on an exception: it arose in graph work; a stand-in may have caused it.
FATAL, MADE_UP = "reusefix_is_fatal", "reusefix_follows_from_stand_in"


class OutOfTime(BaseException):
    pass


class TooSlow(BaseException):
    """Its argument is the key of the statement to give up."""


class NeedsTheRealThing(Exception):
    """What is absent would have added to the model, so nothing can take its place."""


def mark(error, name):
    # type: (BaseException, str) -> None
    vars(error)[name] = True


def first_line(error):
    # type: (BaseException) -> str
    try:
        lines = [line.strip() for line in str(error).splitlines() if line.strip()]
    except UnicodeError:
        lines = [repr(error)]
    lines = [re.sub(r"\x1b\[\d+m", "", line) for line in lines if not line.startswith(_PREAMBLES)]
    telling = [
        line for line in lines if re.search(r"Check failed|Error in operator|^\w+Error: ", line)
    ]
    return (telling or lines or [""])[0].split(" Originally defined at")[0][:300]


def kind_of(error):
    # type: (BaseException) -> FailureKind
    message, number = first_line(error), getattr(error, "errno", None)
    if isinstance(error, ImportError):
        return "import"
    if isinstance(error, (OutOfTime, TooSlow, MemoryError)):
        return "limit"
    if _DENIED.search(message) or number == errno.EOVERFLOW:
        return "denied"
    is_absent = _ABSENT_DATA.search(message) and not re.search(r"Variable|Key ", message)
    return "data" if is_absent or isinstance(error, EOFError) or number == errno.ENOENT else "error"


def described(error):
    # type: (BaseException) -> tuple[str, str]
    """The type to show, if any, and the message."""
    message = first_line(error)
    if isinstance(error, SystemExit):
        return "", "it exited with " + (message if len(message) > 3 else "status " + message)
    if kind_of(error) == "limit":
        return "", message or "it ran out of memory"
    if isinstance(error, NeedsTheRealThing):
        return "", message
    name = type(error).__name__
    return name, re.sub("^{}: ".format(name), "", message)  # AutoGraph's message has it too
