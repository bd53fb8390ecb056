"""Declining is a result with a reason."""


class Declined(Exception):  # noqa: N818 - a result, not an error
    """The code has a form that this codemod cannot rewrite. The message says which."""
