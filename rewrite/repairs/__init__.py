"""Strategies: each chooses where to edit and what to write, and leaves the editing to a codemod.

A module here is imported when a rule first asks for it, so that `check` never loads libcst.
"""

from importlib import import_module
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from rewrite.repairs import (  # noqa: F401
        create_once,
        decay,
        first_use,
        fold,
        hoisting,
        limit_reuse,
        mixed,
        objects,
        optimizers,
        rebuild,
        retracing,
        reusing,
        separating,
        untie,
    )
    from rewrite.repairs.context import RepairContext as RepairContext
    from rewrite.repairs.context import Strategy as Strategy
else:

    def __getattr__(name: str) -> object:
        return import_module(f"{__name__}.{name}")
