"""The rules. Each module here defines the checkers of one, and has its page beside it."""

from __future__ import annotations

import pkgutil
from importlib import import_module

from rewrite.model.fault import Rule
from rewrite.rules.core.checker import AnyChecker, Checker

CHECKERS: tuple[AnyChecker, ...] = tuple(
    sorted(
        (
            kind()
            for module in pkgutil.iter_modules(__path__)
            for kind in vars(import_module(f"{__name__}.{module.name}")).values()
            if isinstance(kind, type) and issubclass(kind, Checker) and hasattr(kind, "rule")
        ),
        key=lambda checker: checker.rule,
    )
)
RULES = tuple(dict.fromkeys(checker.rule for checker in CHECKERS))


def page(rule: Rule) -> str:
    from importlib.resources import files

    return files(__name__).joinpath(f"{rule.name.replace('-', '_')}.md").read_text("utf-8")
