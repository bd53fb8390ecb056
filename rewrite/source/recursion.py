"""A tree is as deep as its longest chain of operators, and what walks it recurses."""

import sys
from collections.abc import Iterator
from contextlib import contextmanager

_LIMIT = 6000


@contextmanager
def deep_recursion() -> Iterator[None]:
    limit = sys.getrecursionlimit()
    sys.setrecursionlimit(max(limit, _LIMIT))
    try:
        yield
    finally:
        sys.setrecursionlimit(limit)
