"""Declining is a result with a reason."""


class Declined(Exception):
    """The code has a form that this codemod cannot rewrite. The message says which."""
